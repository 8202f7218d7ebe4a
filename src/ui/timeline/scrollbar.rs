//! The scroll bar of a section of tracks. A browser's own cannot span the height of 100,000 deep tracks.

use tracedrop_render::timeline::Section;
use web_sys::{PointerEvent, WheelEvent};

use super::board::Board;
use super::pointer;
use crate::dom::handler_element;
use crate::dom::prelude::*;

const SHORTEST_THUMB: f64 = 28.0;

/// The thumb's length, and the pixels of content for each pixel that it moves.
fn thumb(section: &Section) -> (f64, f64) {
    let length = (section.height * section.height / section.content_height).max(SHORTEST_THUMB);
    (length, section.furthest_scroll() / (section.height - length).max(1.0))
}

pub fn view(board: Board, number: usize) -> View {
    let section = create_selector(move || board.stage.with(|stage| stage.sections[number].clone()));
    // Where on the thumb it is held.
    let held_at = transient(0.0);
    let along = move |event: &PointerEvent| board.canvas.position(event).y - section.with(|section| section.top);
    let follow = move |event: &PointerEvent| {
        let section = section.get_clone();
        let offset = (along(event) - held_at.get()) * thumb(&section).1;
        board.timeline.scroll_to(board.stage.get_clone().scrolled(&section, offset));
    };
    let thumb_style = move || {
        let section = section.get_clone();
        let (length, speed) = thumb(&section);
        format!("height:{length}px;top:{}px", section.scroll / speed)
    };
    div()
        .class("track-scrollbar")
        .hidden(move || section.with(|section| section.furthest_scroll() == 0.0))
        .prop("style", move || section.with(|section| format!("top:{}px;height:{}px", section.top, section.height)))
        .children(div().prop("style", thumb_style))
        .on(events::pointerdown, move |event: PointerEvent| {
            event.prevent_default();
            handler_element(&event).set_pointer_capture(event.pointer_id()).unwrap_or_default();
            let section = section.get_clone();
            let (length, speed) = thumb(&section);
            let on_thumb = along(&event) - section.scroll / speed;
            held_at.set(if (0.0..length).contains(&on_thumb) { on_thumb } else { length / 2.0 });
            follow(&event);
        })
        .on(events::pointermove, move |event: PointerEvent| {
            if handler_element(&event).has_pointer_capture(event.pointer_id()) {
                follow(&event);
            }
        })
        .on(events::wheel, move |event: WheelEvent| pointer::wheel(board, &event))
        .into()
}
