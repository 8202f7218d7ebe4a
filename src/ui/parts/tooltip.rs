//! The tooltip that follows the pointer over a canvas.

use tracedrop_render::{Color, Point};
use web_sys::{HtmlElement, MouseEvent};

use crate::app::use_app;
use crate::dom::prelude::*;
use crate::dom::{element, root_element};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tip {
    pub title: String,
    pub swatch: Option<Color>,
    /// (name, value)
    pub rows: Vec<(String, String)>,
}

impl Tip {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn swatch(self, color: Color) -> Self {
        Self { swatch: Some(color), ..self }
    }

    pub fn row(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.rows.push((name.into(), value.into()));
        self
    }
}

#[derive(Clone, Copy)]
struct Tooltip(Signal<Option<(Point, Tip)>>);

/// Where an event is in the window.
pub fn pointer_position(event: &MouseEvent) -> Point {
    Point::new(event.client_x() as f64, event.client_y() as f64)
}

/// Shows `tip` beside a [`pointer_position`].
pub fn show_tooltip(at: Point, tip: Tip) {
    use_context::<Tooltip>().0.set(Some((at, tip)));
}

pub fn hide_tooltip() {
    let Tooltip(shown) = use_context();
    if shown.with_untracked(Option::is_some) {
        shown.set(None);
    }
}

pub fn swatch(color: Color) -> View {
    span().class("swatch").prop("style", format!("background:{color}")).into()
}

/// Provides the tooltip to the current scope, and returns its element.
pub fn tooltip_layer() -> View {
    let shown = transient(None::<(Point, Tip)>);
    provide_context(Tooltip(shown));
    create_effect(on(use_app().tab, hide_tooltip));
    let tip = create_selector(move || shown.get_clone().map(|(_, tip)| tip));
    let node = create_node_ref();
    let content = move || tip.get_clone().map(content);
    let hidden = move || tip.with(Option::is_none);
    let view = div().class("tooltip floating").role("tooltip").r#ref(node).hidden(hidden).children(content);
    create_effect(move || {
        if let Some(at) = shown.with(|shown| shown.as_ref().map(|(at, _)| *at)) {
            // Its size is known once the content has changed too.
            on_mount(move || place_near(&element(node), at, 14.0));
        }
    });
    view.into()
}

fn content(tip: Tip) -> View {
    let rows = tip.rows.into_iter().map(|(name, value)| (dt().children(name), dd().children(value)).into());
    let title = div().class("tooltip-title").children((tip.swatch.map(swatch), span().children(tip.title)));
    (title, dl().children(rows.collect::<Vec<View>>())).into()
}

/// Puts a floating element `gap` below and right of a point, or on the other side where the window ends.
pub(super) fn place_near(floating: &HtmlElement, at: Point, gap: f64) {
    let place = |at: f64, size: i32, room: i32| {
        if at + gap + f64::from(size) < f64::from(room) { at + gap } else { (at - gap - f64::from(size)).max(4.0) }
    };
    let x = place(at.x, floating.offset_width(), root_element().client_width());
    let y = place(at.y, floating.offset_height(), root_element().client_height());
    floating.style().set_css_text(&format!("translate:{}px {}px", x.round(), y.round()));
}
