//! CPU usage over time, above two trees of the selected range.

use std::rc::Rc;

use tracedrop_protocol::curve::{Mark, Span};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::sched::{GetUsagePlot, Grouping, Scope, Stacking, UsageTree};

use super::THREADS;
use super::state::{Sched, thread_in};
use crate::dom::prelude::*;
use crate::dom::root_element;
use crate::engine::create_query;
use crate::parts::chart::{Brush, Chart, ChartAxis};
use crate::parts::controls::picker;
use crate::parts::grid::Grid;
use crate::parts::pane::{Side, pane};
use crate::state::kept_choice;

const PIXELS_PER_BIN: u32 = 8;

pub fn view(sched: Sched) -> View {
    let stackings = [(Stacking::Process, "By process"), (Stacking::Thread, "By thread"), (Stacking::Cpu, "By CPU")];
    let picked = kept_choice("scheduling.stack_by", None, &stackings.map(|(stacking, name)| (Some(stacking), name)));
    let chart = Chart::new(ChartAxis::default());
    let stacking = create_selector(move || {
        let has_processes = sched.info.get_clone().is_some_and(|info| info.has_processes);
        picked.get().unwrap_or(if has_processes { Stacking::Process } else { Stacking::Thread })
    });
    let selected = create_selector(move || sched.scope()?.range.map(Span::from));
    let select =
        Rc::new(move |span: Span| sched.app.select_range(Some(span.time()).filter(|range| range.duration() > 0)));
    chart.brush.set(Some(Brush { selected, select }));
    create_effect(on(sched.run, move || chart.axis.reset(None)));
    let plot = create_query(move || {
        let scope = Scope { run: sched.run.get()?, range: chart.axis.zoom().map(Span::time) };
        Some(GetUsagePlot { scope, stacking: stacking.get(), buckets: chart.buckets()? / PIXELS_PER_BIN })
    });
    let stackings = stackings.map(|(stacking, name)| (stacking, name.to_owned())).into();
    let bar = div().class("toolbar sched-heading").children((
        strong().children("Share of all CPUs"),
        span().class("muted ellipsis spacer").children("Drag to select a range, with Shift to zoom"),
        picker("Stack by", stackings, move || stacking.get(), move |stacking| picked.set(Some(stacking))),
    ));
    let picture = chart.view("CPU usage", move || Some((plot.reply()?, Mark::Columns)));
    let height = kept("scheduling.usage_height", (f64::from(root_element().client_height()) * 0.36).round());
    let trees = [("Usage by process", Grouping::ByProcess), ("Usage by CPU", Grouping::ByCpu)];
    let trees =
        trees.map(|(name, grouping)| usage_grid(sched, name, move || Some(UsageTree(sched.scope()?, grouping))));
    (
        pane(Side::Top, "the chart", height, (bar, picture, plot.status())),
        div().class("fill sched-split sched-trees").children(Vec::from(trees)),
    )
        .into()
}

pub fn usage_grid(sched: Sched, name: &'static str, request: impl FnMut() -> Option<UsageTree> + 'static) -> View {
    let follow = move |row: &Row| {
        if let Some(thread) = thread_in(row) {
            sched.followed.set(Some(thread));
            sched.tab.set(THREADS);
        }
    };
    div()
        .class("fill")
        .children(Grid::new(name).when_empty("Nothing ran in this range").on_activate(follow).view(request))
        .into()
}
