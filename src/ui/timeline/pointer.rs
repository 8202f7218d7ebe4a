//! The pointer and the wheel on the tracks.

use gloo::events::EventListenerPhase;
use sycamore::web::tags::HtmlCanvas;
use tracedrop_base::{Selection, SessionRange, SessionTime, SliceRef};
use tracedrop_render::Point;
use tracedrop_render::timeline::{Hit, RULER_HEIGHT, Viewport};
use web_sys::{MouseEvent, PointerEvent, WheelEvent};

use super::board::Board;
use super::details::{SLICE_DETAIL, SLICE_LIST};
use super::{markers, menus};
use crate::dom::listen_in;
use crate::dom::prelude::*;
use crate::parts::menu::open_menu;

/// A press that moves less than this is a click.
const CLICK_SLACK: f64 = 4.0;
const ZOOM_PER_WHEEL_PIXEL: f64 = 0.004;

#[derive(Clone, Copy)]
struct Press {
    from: Point,
    last: Point,
    is_drag: bool,
    gesture: Gesture,
}

#[derive(Clone, Copy)]
enum Gesture {
    /// From a time, and from the item at this place unless it covers all tracks.
    Select(SessionTime, Option<usize>),
    Zoom(SessionTime),
    Pan,
}

pub fn attach(board: Board, canvas: HtmlCanvas) -> HtmlCanvas {
    let press = transient(None::<Press>);
    let clicked = zoom_on_double_click(board, press);
    let position = move |event: &MouseEvent| board.canvas.position(event);
    let cursor = create_selector(move || match press.get() {
        Some(Press { is_drag: true, gesture: Gesture::Pan, .. }) => "grabbing",
        Some(Press { is_drag: true, .. }) => "col-resize",
        _ if board.hovered_slice.get().is_some() => "pointer",
        _ if board.pointer.get().is_some_and(|at| at.y < RULER_HEIGHT) => "text",
        _ => "default",
    });
    canvas
        .prop("style", move || format!("cursor:{}", cursor.get()))
        .on(events::pointerdown, move |event: PointerEvent| {
            if let Some(gesture) = gesture_of(board, &event) {
                board.canvas.element().set_pointer_capture(event.pointer_id()).unwrap_or_default();
                press.set(Some(Press { from: position(&event), last: position(&event), is_drag: false, gesture }));
            }
        })
        .on(events::pointermove, move |event: PointerEvent| {
            let at = position(&event);
            let is_far = |press: &Press| (at.x - press.from.x).hypot(at.y - press.from.y) >= CLICK_SLACK;
            let dragging = press.get().filter(|press| press.is_drag || is_far(press));
            board.pointer.set(dragging.is_none().then_some(at));
            if let Some(dragging) = dragging {
                drag(board, dragging, at);
                press.set(Some(Press { last: at, is_drag: true, ..dragging }));
            }
        })
        .on(events::pointerup, move |event: PointerEvent| match press.take() {
            Some(Press { is_drag: true, gesture, .. }) => finish_drag(board, gesture),
            Some(Press { from, .. }) if event.button() == 0 => {
                clicked.set(match board.hit(from) {
                    Some(Hit::Slice { slice, .. }) => Some(slice),
                    _ => None,
                });
                click(board, from);
            }
            _ => {}
        })
        .on(events::pointercancel, move |_| {
            press.set(None);
            board.draft.set(None);
        })
        .on(events::pointerleave, move |_| board.pointer.set(None))
        .on(events::dblclick, move |event: MouseEvent| {
            if let Some(Hit::Marker(_)) = board.hit(position(&event)) {
                markers::open_list(board.timeline);
            }
        })
        .on(events::contextmenu, move |event: MouseEvent| {
            let items = menus::for_canvas(board, position(&event));
            board.pointer.set(None);
            open_menu(&event, items);
        })
        .on(events::wheel, move |event: WheelEvent| wheel(board, &event))
}

/// The first click on a slice may open the details pane under the pointer, or scroll the slice away. So the second is
/// taken wherever it lands. Returns the place for the slice that the first click hit.
fn zoom_on_double_click(board: Board, press: Signal<Option<Press>>) -> Signal<Option<SliceRef>> {
    let clicked = transient(None);
    for name in ["mousedown", "click", "dblclick"] {
        listen_in(EventListenerPhase::Capture, &window(), name, move |event: MouseEvent| match clicked.get() {
            Some(slice) if event.detail() == 2 => {
                event.prevent_default();
                event.stop_propagation();
                press.set(None);
                if name == "mousedown" {
                    board.timeline.zoom_to_slice(slice);
                }
            }
            _ if name == "mousedown" => clicked.set(None),
            _ => {}
        });
    }
    clicked
}

fn gesture_of(board: Board, event: &PointerEvent) -> Option<Gesture> {
    let at = board.canvas.position(event);
    match event.button() {
        1 => Some(Gesture::Pan),
        0 if event.shift_key() || event.pointer_type() == "touch" => Some(Gesture::Pan),
        0 if event.alt_key() => Some(Gesture::Zoom(time_at(board, at))),
        0 => Some(Gesture::Select(
            time_at(board, at),
            board.stage.get_clone().place_near(at.y).filter(|_| at.y >= RULER_HEIGHT),
        )),
        _ => None,
    }
}

fn time_at(board: Board, at: Point) -> SessionTime {
    let at = Point { x: at.x.clamp(0.0, board.canvas.size().width), ..at };
    let ts = if board.timeline.options.with(|options| options.drags_freely) {
        board.scale().time_at(at.x)
    } else {
        board.with_scene(|scene| scene.snapped_time(at, &board.timeline.markers.get_clone()))
    };
    // A range leaves out its end, so it may reach just past the last event.
    board.app.summary.with(|summary| ts.clamp(summary.range.start, summary.range.end + 1))
}

fn drag(board: Board, press: Press, at: Point) {
    let range = |from: SessionTime| {
        let to = time_at(board, at);
        Some(SessionRange::new(from.min(to), from.max(to)))
    };
    match press.gesture {
        Gesture::Pan => {
            board.timeline.pan((press.last.x - at.x) / board.canvas.size().width);
            board.scroll_by(press.from.y, press.last.y - at.y);
        }
        Gesture::Zoom(from) => board.draft.set(Some(Selection { range: range(from), tracks: None })),
        Gesture::Select(from, place) => {
            let stage = board.stage.get_clone();
            let places = place.zip(stage.place_near(at.y.max(RULER_HEIGHT)));
            let tracks =
                places.map(|(from, to)| stage.layout.tracks_between(from, to)).filter(|tracks| !tracks.is_empty());
            board.draft.set(Some(Selection { range: range(from), tracks }));
        }
    }
}

fn finish_drag(board: Board, gesture: Gesture) {
    let Some(draft) = board.draft.take() else { return };
    let Some(range) = draft.range.filter(|range| range.duration() > 0) else { return };
    if let Gesture::Zoom(_) = gesture {
        board.timeline.jump(Viewport::around(range, 0.0));
    } else {
        board.app.selected_slice.set(None);
        board.app.selection.set(draft);
        board.timeline.details.show(SLICE_LIST);
    }
}

fn click(board: Board, at: Point) {
    match board.hit(at) {
        Some(Hit::Slice { slice, .. }) => {
            board.app.selected_slice.set(Some(slice));
            board.timeline.details.show(SLICE_DETAIL);
            board.timeline.kept_in_view.set(board.with_scene(|scene| scene.row_at(at.y)));
        }
        Some(Hit::Marker(number)) => markers::select(board.timeline, number),
        _ if at.y < RULER_HEIGHT => {
            let ts = board.scale().time_at(at.x);
            markers::add(board, SessionRange::new(ts, ts));
        }
        _ => board.clear_selection(),
    }
}

/// The pixels that a wheel event asks for, across and down.
fn wheel_pixels(event: &WheelEvent) -> (f64, f64) {
    let unit = match event.delta_mode() {
        WheelEvent::DOM_DELTA_LINE => 32.0,
        WheelEvent::DOM_DELTA_PAGE => 400.0,
        _ => 1.0,
    };
    (event.delta_x() * unit, event.delta_y() * unit)
}

pub fn wheel(board: Board, event: &WheelEvent) {
    event.prevent_default();
    let ((across, down), at, width) = (wheel_pixels(event), board.canvas.position(event), board.canvas.size().width);
    if event.shift_key() || across.abs() > down.abs() {
        board.timeline.pan((across + if event.shift_key() { down } else { 0.0 }) / width);
    } else if event.ctrl_key() || event.meta_key() || at.y < RULER_HEIGHT {
        board.timeline.glide((down * ZOOM_PER_WHEEL_PIXEL).exp(), (at.x / width).max(0.0));
    } else {
        board.scroll_by(at.y, down);
    }
}
