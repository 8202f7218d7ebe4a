//! Flits in each frame, over the saturation of the busiest link. Its brush is the time selection.

use std::ops::Range;
use std::rc::Rc;

use tracedrop_base::SessionTime;
use tracedrop_base::format;
use tracedrop_base::mesh::{Facet, Part};
use tracedrop_base::table::Unit;
use tracedrop_protocol::curve::{Axis, Mark, Plot, Series, Span};
use tracedrop_protocol::mesh::{GetTrafficHistory, History, MeshInfo, Period};
use tracedrop_render::mesh::Level;
use tracedrop_render::{Align, Point, Rect, Surface, TextStyle};
use web_sys::PointerEvent;

use super::playback::Playback;
use super::state::Mesh;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::canvas::Canvas;
use crate::parts::chart::{Brush, Chart, ChartAxis};
use crate::parts::controls::{icon_button, picker};
use crate::parts::icons::Icon;
use crate::parts::tooltip::{Tip, hide_tooltip, pointer_position, show_tooltip};

const PIXELS_PER_BAR: u32 = 4;

/// A chart of the traffic on one part or on the whole mesh, whose brush selects frames.
#[derive(Clone, Copy)]
pub struct HistoryChart {
    mesh: Mesh,
    chart: Chart,
    history: ReadSignal<Option<Rc<History>>>,
}

fn frames_in(info: &MeshInfo, span: Option<Span>) -> Range<u32> {
    info.frames_in(span.map(Span::time))
}

impl HistoryChart {
    pub fn new(mesh: Mesh, part: Option<Part>, on_brush: impl Fn() + 'static) -> Self {
        let chart = Chart::new(ChartAxis::default());
        create_effect(on(mesh.run, move || chart.axis.reset(None)));
        let query = create_query(move || {
            let (info, traffic) = mesh.info.get_clone().zip(mesh.traffic.get_clone())?;
            let period = Period { traffic, frames: frames_in(&info, chart.axis.zoom()) };
            let most_bars = chart.buckets()? / PIXELS_PER_BAR;
            Some(GetTrafficHistory { period, part, stacked_by: mesh.stacked_by.get(), most_bars })
        });
        let selected = create_selector(move || {
            let (frames, info) = (mesh.frames.get_clone(), mesh.info.get_clone()?);
            mesh.app.selection.with(|selection| selection.range).map(|_| Span::from(info.time_of(&frames)))
        });
        let select = Rc::new(move |span| {
            on_brush();
            mesh.info.get_clone().inspect(|info| mesh.select_frames(frames_in(info, Some(span))));
        });
        chart.brush.set(Some(Brush { selected, select }));
        Self { mesh, chart, history: create_selector(move || query.reply()) }
    }

    /// In flits a frame, or with [`Unit::Share`] as utilisation.
    pub fn view(self, name: &'static str, unit: Unit) -> View {
        self.chart.view(name, move || {
            let (history, info) = self.history.get_clone().zip(self.mesh.info.get_clone())?;
            let starts = (0..history.saturation.len()).map(|bar| info.time_of(&history.bar_frames(bar)).start);
            let xs = starts.chain([info.time_of(&history.frames).end]).map(SessionTime::x).collect();
            let scale = if unit == Unit::Share { history.capacity } else { 1.0 };
            let series = history.layers.iter().map(|layer| {
                let ys = layer.flits.iter().map(|flits| flits / scale).chain([f64::NAN]).collect();
                Series { name: layer.name.clone(), unit, is_reference: false, ys }
            });
            Some((Rc::new(Plot::new(Axis::TIME, "Time", xs, series.collect())), Mark::Columns))
        })
    }

    /// Makes the legend the filter of whatever the bars are stacked by.
    fn filter_by_legend(self) {
        let (mesh, hidden) = (self.mesh, self.chart.hidden);
        let filtered = create_selector(move || {
            let entries = mesh.filter.get_clone().0.into_iter();
            entries.filter(|(facet, _)| *facet == mesh.stacked_by.get()).map(|(_, value)| value).collect::<Vec<_>>()
        });
        create_effect(move || hidden.set(filtered.get_clone()));
        self.chart.on_legend.set(Some(Rc::new(move |name, shown| {
            let facet = mesh.stacked_by.get();
            mesh.filter.update(|filter| filter.show(facet, name, shown));
        })));
    }

    fn draw_saturation(self, surface: &mut dyn Surface) {
        let (Some(history), Some(info), Some(layout)) =
            (self.history.get_clone(), self.mesh.info.get_clone(), self.chart.layout())
        else {
            return;
        };
        let (theme, height) = (self.mesh.app.theme.get(), surface.size().height);
        surface.text(
            "Busiest",
            Point::new(layout.area.x - 8.0, height / 2.0),
            TextStyle::label(theme.muted).aligned(Align::Right),
        );
        for (bar, &saturation) in history.saturation.iter().enumerate() {
            let Span { low, high } = Span::from(info.time_of(&history.bar_frames(bar)));
            let [left, right] = [low, high].map(|x| layout.pixel_of(x).clamp(layout.area.x, layout.area.right()));
            let cell = Rect::new(left, 0.0, right - left - if right - left >= 6.0 { 1.0 } else { 0.0 }, height);
            let color = if saturation == 0.0 { theme.grid } else { Level::of(saturation).color(&theme) };
            surface.fill_rect(cell, color);
            if cell.width >= 30.0 && saturation > 0.0 {
                let style = TextStyle { size: 10.0, ..TextStyle::label(color.ink()).aligned(Align::Center) };
                surface.text(&format!("{:.0}%", saturation * 100.0), cell.center(), style);
            }
        }
    }

    fn saturation_tip(self, pixel: f64) -> Option<Tip> {
        let (history, layout) = (self.history.get_clone()?, self.chart.layout()?);
        let bar = layout.point_at(layout.x_at(pixel))?;
        Some(
            Tip::new(describe(&history.bar_frames(bar)))
                .row("Busiest link in one frame", format::share(*history.saturation.get(bar)?)),
        )
    }
}

fn describe(frames: &Range<u32>) -> String {
    match frames.len() {
        0 => "No frames with traffic".to_owned(),
        1 => format!("Frame {}", format::count(frames.start)),
        _ => format!("Frames {}–{}", format::count(frames.start), format::count(frames.end - 1)),
    }
}

pub fn view(mesh: Mesh) -> View {
    let playback = Playback::new(mesh);
    let bars = HistoryChart::new(mesh, None, move || playback.is_playing.set(false));
    bars.filter_by_legend();
    let stacking = move || {
        let facets = mesh
            .info
            .get_clone()
            .map(|info| Facet::ALL.into_iter().filter(move |&facet| !info.classes.values(facet).is_empty()));
        let choices =
            facets.into_iter().flatten().map(|facet| (facet, format!("Flits by {}", facet.name().to_lowercase())));
        picker("Stack by", choices.collect(), move || mesh.stacked_by.get(), move |facet| mesh.stacked_by.set(facet))
    };
    let selection = move || {
        let frames = mesh.frames.get_clone();
        let time = mesh.info.get_clone().map(|info| info.time_of(&frames)).unwrap_or_default();
        format!("{} · {} to {}", describe(&frames), time.start, time.end)
    };
    let has_selection = create_selector(move || mesh.app.selection.with(|selection| selection.range.is_some()));
    let controls = div().class("toolbar").children((
        playback.view(),
        span().class("mesh-selection").attr("aria-label", "Selected frames").children(selection),
        icon_button(Icon::CLOSE, "Select all frames (Esc)", move || playback.clear())
            .disabled(move || !has_selection.get()),
        stacking,
    ));

    let strip = Canvas::default();
    let saturation = strip
        .view("Saturation of the busiest link", move |surface| bars.draw_saturation(surface))
        .on(events::pointermove, move |event: PointerEvent| {
            bars.saturation_tip(strip.position(&event).x)
                .map_or_else(hide_tooltip, |tip| show_tooltip(pointer_position(&event), tip));
        })
        .on(events::pointerleave, |_| hide_tooltip());
    let chart = div().class("mesh-time").children(bars.view("Flits per frame", Unit::Count));
    (controls, chart, div().class("mesh-saturation").children(saturation)).into()
}
