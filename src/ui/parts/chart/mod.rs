//! The one chart: a legend above a plot that zooms by dragging. It fills a flex column.

mod axis;
mod gestures;

use std::rc::Rc;

use plotters_canvas::CanvasBackend;
use tracedrop_protocol::curve::{Mark, Plot, Span};
use tracedrop_render::chart::{ChartLayout, X_LABEL_HEIGHT, series_color};
use tracedrop_render::{Color, Rect, Size, Surface};
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement};

pub use self::axis::ChartAxis;
use self::gestures::Gestures;
use super::canvas::Canvas;
use super::controls::text_button;
use super::exports::offer_svg;
use super::tooltip::swatch;
use crate::app::use_app;
use crate::dom::aria;
use crate::dom::prelude::*;
use crate::state::{kept_in_parts, key_in_panel, once, remember, value_in, words_of};

/// Bucket counts are rounded up to this, so that resizing a window asks again only now and then.
const BUCKET_STEP: f64 = 256.0;

pub type FindPoint = Rc<dyn Fn(f64)>;
pub type ShowSeries = Rc<dyn Fn(&str, bool)>;

/// Makes a drag or a click select, as it goes. A drag with Shift still zooms.
#[derive(Clone)]
pub struct Brush {
    pub selected: ReadSignal<Option<Span>>,
    pub select: Rc<dyn Fn(Span)>,
}

#[derive(Clone, Copy)]
pub struct Chart {
    pub axis: ChartAxis,
    /// While it is set, points offer "Find in Timeline", which calls it with their x.
    pub find: Signal<Option<FindPoint>>,
    /// While it is set, a click or Enter calls it with the x of the point that is meant.
    pub pick: Signal<Option<FindPoint>>,
    /// Stretches of the x axis to tint.
    pub bands: Signal<Vec<(Span, Color)>>,
    pub brush: Signal<Option<Brush>>,
    /// It lies between charts on the same axis, and takes the room of its own x labels.
    pub is_between: bool,
    canvas: Canvas,
    layout: Signal<Option<Rc<ChartLayout>>>,
    /// The names of the series that the user has switched off.
    pub hidden: Signal<Vec<String>>,
    /// While it is set, the legend tells it which series to show or hide, and leaves `hidden` alone.
    pub on_legend: Signal<Option<ShowSeries>>,
}

impl Chart {
    pub fn new(axis: ChartAxis) -> Self {
        Self {
            axis,
            find: transient(None),
            pick: transient(None),
            bands: transient(Vec::new()),
            brush: transient(None),
            layout: transient(None),
            on_legend: transient(None),
            is_between: false,
            canvas: Canvas::default(),
            hidden: kept_in_parts(Vec::new()),
        }
    }

    /// How finely a plot should be reduced for this chart; `None` until it has a size.
    pub fn buckets(self) -> Option<u32> {
        Some(((self.canvas.size().width / BUCKET_STEP).ceil() * BUCKET_STEP) as u32).filter(|&buckets| buckets > 0)
    }

    /// With the x labels, which may lie below the canvas.
    fn size(self) -> Size {
        let size = self.canvas.size();
        Size { height: size.height + if self.is_between { X_LABEL_HEIGHT } else { 0.0 }, ..size }
    }

    /// For what is drawn in line with the chart.
    pub fn layout(self) -> Option<Rc<ChartLayout>> {
        self.layout.get_clone()
    }

    /// `shown` may read signals. `name` is the chart's accessible name.
    pub fn view(self, name: &'static str, shown: impl Fn() -> Option<(Rc<Plot>, Mark)> + 'static) -> View {
        let (theme, shown) = (use_app().theme, create_memo(shown));
        self.remember_once_drawn(name, create_selector(move || shown.with(Option::is_some)));
        let layout = create_memo(move || {
            let (plot, mark) = shown.get_clone().filter(|(plot, _)| !plot.xs.is_empty())?;
            Some(Rc::new(ChartLayout::new(plot, mark, &self.hidden.get_clone(), self.axis.span(), self.size())))
        });
        create_effect(move || self.layout.set(layout.get_clone()));
        let picture = self.canvas.view(name, move |surface| {
            if let Some(layout) = layout.get_clone() {
                self.draw_bands(&layout, surface);
                layout.draw_axes(surface, &theme.get());
                self.draw_marks(&layout, surface);
            }
        });
        offer_svg(
            name,
            move || layout.with(Option::is_some),
            move || {
                let layout = layout.get_clone()?;
                Some(layout.to_svg(self.size(), &theme.get(), |surface| self.draw_bands(&layout, surface)))
            },
        );
        let plot = div().class("fill").children((picture, Gestures::new(self, layout).view()));
        div().class("chart").children((self.legend(shown), plot)).into()
    }

    /// A chart's owner may reset the zoom when it learns what to draw, so a saved zoom is taken only after that.
    fn remember_once_drawn(self, name: &'static str, has_plot: ReadSignal<bool>) {
        once(has_plot, move || {
            remember(
                &key_in_panel(&format!("{name}.hidden")),
                move |names| {
                    if self.on_legend.with(Option::is_none) {
                        words_of(names, &self.hidden.get_clone())
                    } else {
                        Vec::new()
                    }
                },
                move |_, words| self.hidden.set(words.to_vec()),
            );
            if !self.axis.is_selection {
                remember(
                    &key_in_panel(&format!("{name}.zoom")),
                    move |names| words_of(names, &self.axis.zoom()),
                    move |names, words| self.axis.reset(value_in(names, words)),
                );
            }
        });
    }

    fn draw_bands(self, layout: &ChartLayout, surface: &mut dyn Surface) {
        for (span, color) in self.bands.get_clone() {
            let area = layout.area;
            let [left, right] = [span.low, span.high].map(|x| layout.pixel_of(x).clamp(area.x, area.right()));
            if left < right {
                surface.fill_rect(Rect { x: left, width: right - left, ..area }, color.with_alpha(0.13));
            }
        }
    }

    fn draw_marks(self, layout: &ChartLayout, surface: &dyn Surface) {
        let canvas: HtmlCanvasElement = self.canvas.element().unchecked_into();
        let Ok(Some(context)) = canvas.get_context("2d") else { return };
        // `plotters` counts in whole pixels, so it gets the device's.
        context.unchecked_into::<CanvasRenderingContext2d>().reset_transform().unwrap_or_default();
        let app = use_app();
        let drawn = CanvasBackend::with_canvas_object(canvas)
            .map(|backend| layout.draw_marks(backend, surface.pixel_ratio(), &app.theme.get()));
        if let Some(Err(error)) = drawn {
            app.notices.error(format!("The chart could not be drawn: {error}"));
        }
    }

    fn legend(self, shown: ReadSignal<Option<(Rc<Plot>, Mark)>>) -> View {
        let theme = use_app().theme;
        let entries = create_selector(move || {
            let Some((plot, _)) =
                shown.get_clone().filter(|(plot, mark)| *mark != Mark::Histogram || plot.series.len() > 1)
            else {
                return Vec::new();
            };
            let entries = plot.series.iter().enumerate();
            entries.map(|(index, series)| (series.name.clone(), series_color(&plot, index, &theme.get()))).collect()
        });
        let entry = move |(name, color): (String, _)| -> View {
            let (content, toggled) = ((swatch(color), span().class("ellipsis").children(name.clone())), name.clone());
            let toggle = move || {
                if let Some(show) = self.on_legend.get_clone() {
                    return show(&toggled, self.hidden.with(|hidden| hidden.contains(&toggled)));
                }
                self.hidden.update(|hidden| match hidden.iter().position(|other| *other == toggled) {
                    Some(place) => drop(hidden.remove(place)),
                    None => hidden.push(toggled.clone()),
                });
            };
            let is_shown = move || aria(self.hidden.with(|hidden| !hidden.contains(&name)));
            text_button(content, toggle)
                .class("legend-entry")
                .title("Hide or show this series")
                .attr("aria-pressed", is_shown)
                .into()
        };
        let entries = move || entries.get_clone().into_iter().map(entry).collect::<Vec<View>>();
        div().class("legend").role("group").attr("aria-label", "Legend").children(entries).into()
    }
}
