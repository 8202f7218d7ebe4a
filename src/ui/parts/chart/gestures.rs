//! A chart's pointer and keys. They have a canvas of their own, so that moving the pointer redraws no series.

use std::rc::Rc;

use tracedrop_base::format;
use tracedrop_protocol::curve::{Axis, Mark, Span};
use tracedrop_render::chart::{ChartLayout, value_text, x_text};
use tracedrop_render::{Point, Rect, Surface, Theme};
use web_sys::{KeyboardEvent, MouseEvent, PointerEvent};

use super::{Brush, Chart, FindPoint};
use crate::app::use_app;
use crate::dom::handler_element;
use crate::dom::prelude::*;
use crate::parts::canvas::Canvas;
use crate::parts::keys::Keys;
use crate::parts::menu::{MenuItem, open_menu};
use crate::parts::tooltip::{Tip, hide_tooltip, pointer_position, show_tooltip};

const SHORTEST_DRAG: f64 = 4.0;
/// A point this near the pointer is the one that it means.
const REACH: f64 = 10.0;

#[derive(Clone, Copy)]
pub(super) struct Gestures {
    chart: Chart,
    layout: ReadSignal<Option<Rc<ChartLayout>>>,
    canvas: Canvas,
    /// From and to, in pixels.
    drag: Signal<Option<(f64, f64)>>,
    /// Whether the drag selects.
    is_brushing: Signal<bool>,
    /// Under this chart's own pointer. Other charts on the axis go by the cursor's x.
    point: Signal<Option<usize>>,
}

impl Gestures {
    pub fn new(chart: Chart, layout: ReadSignal<Option<Rc<ChartLayout>>>) -> Self {
        let point = transient(None);
        create_effect(on(layout, move || point.set(None)));
        Self { chart, layout, canvas: Canvas::default(), drag: transient(None), is_brushing: transient(false), point }
    }

    pub fn view(self) -> View {
        let has_brush = self.chart.brush.with_untracked(Option::is_some);
        if has_brush {
            Keys("Chart").describe(&["Drag"], "Select");
        }
        Keys("Chart")
            .describe(if has_brush { &["Shift+Drag", "+"] } else { &["Drag", "+"] }, "Zoom in")
            .describe(&["Right-click", "-"], "Zoom out")
            .describe(&["ArrowLeft", "ArrowRight"], "Read the previous or next point")
            .describe(&["Enter"], "Find that point in the timeline");
        let overlay = self
            .canvas
            .view("Crosshair", move |surface| self.draw(surface))
            .class("canvas chart-overlay")
            .tabindex("0");
        overlay
            .on(events::pointerdown, move |event: PointerEvent| {
                if event.button() == 0 {
                    handler_element(&event).set_pointer_capture(event.pointer_id()).unwrap_or_default();
                    let x = self.canvas.position(&event).x;
                    self.is_brushing.set(has_brush && !event.shift_key());
                    self.drag_to(x, x);
                }
            })
            .on(events::pointermove, move |event: PointerEvent| self.on_move(&event))
            .on(events::pointerup, move |_| self.end_drag())
            .on(events::pointercancel, move |_| self.drag.set(None))
            .on(events::pointerleave, move |_| self.leave())
            .on(events::blur, move |_| self.leave())
            .on(events::contextmenu, move |event: MouseEvent| self.on_right_click(&event))
            .on(events::keydown, move |event: KeyboardEvent| self.on_key(&event))
            .into()
    }

    fn draw(self, surface: &mut dyn Surface) {
        let (Some(layout), theme) = (self.layout.get_clone(), use_app().theme.get()) else { return };
        let selected = self.chart.brush.get_clone().and_then(|brush| brush.selected.get());
        selected.inspect(|&span| draw_selection(surface, &layout, span, &theme));
        if let Some((from, to)) = self.dragged().filter(|_| !self.is_brushing.get()) {
            let [from, to] = [from, to].map(|x| x.clamp(layout.area.x, layout.area.right()));
            let band = Rect::between(Point::new(from, layout.area.y), Point::new(to, layout.area.bottom()));
            surface.fill_rect(band, theme.accent.with_alpha(0.14));
            [from, to].into_iter().for_each(|x| surface.fill_rect(Rect { x, width: 1.0, ..band }, theme.accent));
        } else if let Some(x) = self.chart.axis.cursor.get() {
            layout.draw_crosshair(surface, &theme, x, self.point.get().or_else(|| layout.point_at(x)));
        }
    }

    fn dragged(self) -> Option<(f64, f64)> {
        self.drag.get().filter(|(from, to)| (from - to).abs() >= SHORTEST_DRAG)
    }

    fn drag_to(self, from: f64, to: f64) {
        self.drag.set(Some((from, to)));
        let brush = self.chart.brush.get_clone().filter(|_| self.is_brushing.get());
        if let Some((Brush { select, .. }, layout)) = brush.zip(self.layout.get_clone()) {
            select(Span::new(layout.x_at(from.min(to)), layout.x_at(from.max(to))));
        }
    }

    fn on_move(self, event: &PointerEvent) {
        let (Some(layout), at) = (self.layout.get_clone(), self.canvas.position(event)) else { return };
        if let Some((from, _)) = self.drag.get() {
            self.drag_to(from, at.x);
        }
        let x = layout.x_at(at.x);
        let near = layout.point_near(at, REACH).filter(|_| !layout.mark().has_bins());
        match near.or_else(|| layout.point_at(x)).filter(|_| self.dragged().is_none()) {
            Some(point) => {
                self.read(&layout, near.map_or(x, |near| layout.plot().xs[near]), point, pointer_position(event))
            }
            None => self.leave(),
        }
    }

    fn read(self, layout: &ChartLayout, x: f64, point: usize, in_window: Point) {
        let plot = layout.plot();
        let title = match (layout.mark(), plot.axis) {
            (Mark::Histogram | Mark::Columns, Axis::Linear(unit) | Axis::Logarithmic(unit)) => plot.xs[point..]
                .iter()
                .take(2)
                .map(|&edge| format::quantity(edge, unit))
                .collect::<Vec<_>>()
                .join(" to "),
            _ => x_text(plot, point),
        };
        let series = layout.shown().map(|series| &plot.series[series]);
        show_tooltip(
            in_window,
            series
                .fold(Tip::new(title), |tip, series| tip.row(&series.name, value_text(series.ys[point], series.unit))),
        );
        self.point.set(Some(point));
        self.chart.axis.cursor.set(Some(x));
    }

    fn leave(self) {
        hide_tooltip();
        self.point.set(None);
        self.chart.axis.cursor.set(None);
    }

    /// Calls the first of `actions` that is set with the x of the point that is being read.
    fn act_on_point(self, actions: &[Signal<Option<FindPoint>>]) {
        let x = self.layout.get_clone().zip(self.point.get()).map(|(layout, point)| layout.plot().xs[point]);
        if let Some((action, x)) = actions.iter().find_map(|action| action.get_clone()).zip(x) {
            action(x);
        }
    }

    fn end_drag(self) {
        if self.drag.get().is_some() && self.dragged().is_none() {
            self.act_on_point(&[self.chart.pick]);
        }
        if let Some((layout, (from, to))) =
            self.layout.get_clone().zip(self.dragged()).filter(|_| !self.is_brushing.get())
        {
            self.chart.axis.zoom_to(Span::new(layout.x_at(from.min(to)), layout.x_at(from.max(to))));
        }
        self.drag.set(None);
    }

    /// On a point it opens a menu, and anywhere else it zooms out.
    fn on_right_click(self, event: &MouseEvent) {
        let axis = self.chart.axis;
        let x = self
            .layout
            .get_clone()
            .and_then(|layout| Some(layout.plot().xs[layout.point_near(self.canvas.position(event), REACH)?]));
        if let Some((find, x)) = self.chart.find.get_clone().zip(x) {
            let zoom_out = MenuItem::new("Zoom out", move || axis.zoom_out()).enabled(axis.zoom().is_some());
            open_menu(event, vec![MenuItem::new("Find in Timeline", move || find(x)), zoom_out]);
        } else {
            event.prevent_default();
            self.leave();
            axis.zoom_out();
        }
    }

    fn on_key(self, event: &KeyboardEvent) {
        let Some(layout) = self.layout.get_clone().filter(|_| !event.ctrl_key() && !event.meta_key()) else { return };
        let (xs, area) = (&layout.plot().xs, layout.area);
        let in_view = |point: &usize| layout.span.contains(xs[*point]) && layout.point_at(xs[*point]) >= Some(*point);
        let go_to = |point: Option<usize>| {
            let bounds = handler_element(event).get_bounding_client_rect();
            if let Some(point) = point {
                self.read(
                    &layout,
                    xs[point],
                    point,
                    Point::new(bounds.left() + layout.pixel_of(xs[point]), bounds.top() + area.y),
                );
            }
        };
        match event.key().as_str() {
            "ArrowRight" => go_to((self.point.get().map_or(0, |point| point + 1)..xs.len()).find(in_view)),
            "ArrowLeft" => go_to((0..self.point.get().unwrap_or(xs.len())).rfind(in_view)),
            "+" | "=" => {
                let center = self.chart.axis.cursor.get().map_or(area.center().x, |x| layout.pixel_of(x));
                self.chart.axis.zoom_to(Span::new(
                    layout.x_at((area.x + center) / 2.0),
                    layout.x_at((center + area.right()) / 2.0),
                ));
            }
            "-" => self.chart.axis.zoom_out(),
            "Enter" => self.act_on_point(&[self.chart.pick, self.chart.find]),
            _ => return,
        }
        event.prevent_default();
    }
}

/// Fades what is not selected.
fn draw_selection(surface: &mut dyn Surface, layout: &ChartLayout, span: Span, theme: &Theme) {
    let area = layout.area;
    let [from, to] = [span.low, span.high].map(|x| layout.pixel_of(x).clamp(area.x, area.right()));
    let band = |from: f64, to: f64| Rect { x: from, width: to - from, ..area };
    surface.fill_rect(band(area.x, from), theme.background.with_alpha(0.62));
    surface.fill_rect(band(to, area.right()), theme.background.with_alpha(0.62));
    surface.fill_rect(band(from, to), theme.accent.with_alpha(0.08));
    surface.outline(band(from, to), theme.accent, 1.0);
}
