//! The heat map of ranks by steps. The tables below it hold the same figures for the keyboard.

use tracedrop_base::format;
use tracedrop_protocol::gpu::{GetRankMap, StepMeasure};
use tracedrop_render::rank_map::RankMapLayout;
use web_sys::MouseEvent;

use super::Gpu;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::canvas::Canvas;
use crate::parts::tooltip::{Tip, hide_tooltip, pointer_position, show_tooltip};

pub(super) fn view(gpu: Gpu, measure: ReadSignal<StepMeasure>) -> View {
    let canvas = Canvas::default();
    let query = create_query(move || {
        let (rows, columns) = RankMapLayout::room(Some(canvas.size()).filter(|size| !size.is_empty())?);
        Some(GetRankMap { range: gpu.scope.get().range, measure: measure.get(), rows, columns })
    });
    let cell_at =
        move |event: &MouseEvent| RankMapLayout::new(&*query.reply()?, canvas.size()).cell_at(canvas.position(event));
    let hover = move |event: MouseEvent| {
        let Some(cell) = cell_at(&event) else { return hide_tooltip() };
        let title = gpu.all_devices().iter().find(|info| info.id == cell.device).map(|info| info.title.clone());
        let tip = Tip::new(title.unwrap_or_default())
            .row("Step", cell.step.map_or("not marked".into(), |step| step.to_string()))
            .row(measure.get().name(), format::duration(cell.value))
            .row("Double-click", "shows it on the timeline");
        show_tooltip(pointer_position(&event), tip);
    };
    let picture = canvas
        .view("Heat map of ranks by steps", move |surface| {
            if let Some(map) = query.reply() {
                RankMapLayout::new(&map, canvas.size()).draw(surface, &gpu.app.theme.get(), gpu.scope.get().device);
            }
        })
        .on(events::mousemove, hover)
        .on(events::mouseleave, |_| hide_tooltip())
        .on(events::click, move |event: MouseEvent| gpu.pick(cell_at(&event).map(|cell| cell.device)))
        .on(events::dblclick, move |event: MouseEvent| {
            cell_at(&event).inspect(|cell| gpu.app.reveal(cell.place.into()));
        });
    div().class("fill").children((picture, query.status())).into()
}
