//! A pane that the user resizes by its edge, with the pointer or the arrow keys.

use sycamore::web::tags::HtmlDiv;
use web_sys::{HtmlElement, KeyboardEvent, PointerEvent};

use crate::dom::handler_element;
use crate::dom::prelude::*;

const SMALLEST: f64 = 96.0;
const KEY_STEP: f64 = 24.0;

/// The side of its parent at which a pane sits.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Top,
    Bottom,
    Left,
    Right,
}

impl Side {
    fn is_horizontal(self) -> bool {
        matches!(self, Self::Left | Self::Right)
    }

    /// The size at which the pane's free edge is under the pointer.
    fn size_at(self, pane: &web_sys::DomRect, event: &PointerEvent) -> f64 {
        let (x, y) = (event.client_x() as f64, event.client_y() as f64);
        match self {
            Self::Top => y - pane.top(),
            Self::Bottom => pane.bottom() - y,
            Self::Left => x - pane.left(),
            Self::Right => pane.right() - x,
        }
    }
}

/// A pane of `size` pixels, for a parent that is a flex column (top, bottom) or row (left, right).
pub fn pane(side: Side, name: &'static str, size: Signal<f64>, content: impl Into<View>) -> HtmlDiv {
    let class = match side {
        Side::Top => "pane at-top",
        Side::Bottom => "pane at-bottom",
        Side::Left => "pane at-left",
        Side::Right => "pane at-right",
    };
    div()
        .class(class)
        .prop("style", move || format!("flex-basis:{}px", size.get()))
        .children((content.into(), resize_handle(side, name, size)))
}

/// The edge of a positioned parent that sits at `side` and is `size` pixels across.
pub fn resize_handle(side: Side, name: &'static str, size: Signal<f64>) -> HtmlDiv {
    let resize = move |handle: &HtmlElement, wanted: f64| {
        let Some(room) = handle.parent_element().and_then(|pane| pane.parent_element()) else { return };
        let room = f64::from(if side.is_horizontal() { room.client_width() } else { room.client_height() });
        size.set(wanted.min(room - SMALLEST).max(SMALLEST).round());
    };
    div()
        .class("resize-handle")
        .role("separator")
        .tabindex("0")
        .attr("aria-label", format!("Resize {name}"))
        .attr("aria-orientation", if side.is_horizontal() { "vertical" } else { "horizontal" })
        .attr("aria-valuenow", move || size.get().to_string())
        .on(events::pointerdown, |event: PointerEvent| {
            event.prevent_default();
            handler_element(&event).set_pointer_capture(event.pointer_id()).unwrap_or_default();
        })
        .on(events::pointermove, move |event: PointerEvent| {
            let handle = handler_element(&event);
            if let Some(pane) = handle.parent_element().filter(|_| handle.has_pointer_capture(event.pointer_id())) {
                resize(&handle, side.size_at(&pane.get_bounding_client_rect(), &event));
            }
        })
        .on(events::keydown, move |event: KeyboardEvent| {
            let toward_end = match (event.key().as_str(), side.is_horizontal()) {
                ("ArrowRight", true) | ("ArrowDown", false) => KEY_STEP,
                ("ArrowLeft", true) | ("ArrowUp", false) => -KEY_STEP,
                _ => return,
            };
            event.prevent_default();
            let growth = if matches!(side, Side::Top | Side::Left) { toward_end } else { -toward_end };
            resize(&handler_element(&event), size.get() + growth);
        })
}
