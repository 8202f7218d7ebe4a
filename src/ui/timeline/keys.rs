//! The timeline's keys.

use tracedrop_base::SessionRange;
use tracedrop_protocol::timeline::{GetNeighbour, Toward};
use web_sys::KeyboardEvent;

use super::board::Board;
use super::details::SLICE_DETAIL;
use super::{markers, search};
use crate::dom::prelude::*;
use crate::dom::{keep, listen, next_frame, now_ms, spawn};
use crate::parts::busy::Busy;
use crate::parts::keys::Keys;

/// A tap moves as far as a key that is held this long.
const TAP_MS: f64 = 110.0;
const ZOOM_DOUBLES_IN_MS: f64 = 170.0;
const PAN_CROSSES_IN_MS: f64 = 900.0;
const SCROLL_STEP: f64 = 54.0;

/// A key that moves the view for as long as it is down.
#[derive(Clone, Copy)]
struct Held {
    key: &'static str,
    /// The time up to which its movement has been made.
    done_ms: f64,
    earliest_end_ms: f64,
    is_down: bool,
}

pub fn bind(board: Board) {
    let timeline = board.timeline;
    let hold = held_keys(board);
    let scroll = move |pixels| board.scroll_by(f64::INFINITY, pixels);
    let page = move || board.stage.with(|stage| stage.sections[1].height * 0.9);
    let chain = transient(None);
    let has_slice = move || board.app.selected_slice.get().is_some();
    let step = move |toward| {
        timeline.in_turn(async move {
            let Some(slice) = board.app.selected_slice.get() else { return Ok(()) };
            let Some(next) = board.app.call(&GetNeighbour { slice, toward, chain: chain.get() }).await? else {
                return Ok(());
            };
            chain.set(next.chain);
            timeline.go_to(next.slice).await
        });
    };
    Keys("Move")
        .bind(&["W"], "Zoom in", move || hold("w"))
        .bind(&["S"], "Zoom out", move || hold("s"))
        .bind(&["A"], "Pan left", move || hold("a"))
        .bind(&["D"], "Pan right", move || hold("d"))
        .describe(&["Ctrl+wheel"], "Zoom")
        .describe(&["Shift+wheel", "Shift+drag"], "Pan")
        .describe(&["Alt+drag"], "Zoom to a range")
        .bind(&["F"], "Zoom into the selection", move || board.zoom_to_selection())
        .bind(&["Backspace", "Ctrl+Z"], "Undo zoom", move || timeline.undo_zoom())
        .bind(&["0"], "Reset zoom", move || timeline.reset_zoom())
        .bind(&["PageUp"], "Scroll up", move || scroll(-page()))
        .bind(&["PageDown"], "Scroll down", move || scroll(page()))
        .bind(&["Home"], "First track", move || scroll(f64::NEG_INFINITY))
        .bind(&["End"], "Last track", move || scroll(f64::INFINITY));
    Keys("Select")
        .describe(&["Drag"], "Select an area")
        .bind(&["Enter"], "Select a slice in view", move || select_in_view(board))
        .bind(&["ArrowUp"], "Parent, or scroll up", move || {
            if has_slice() { step(Toward::Parent) } else { scroll(-SCROLL_STEP) }
        })
        .bind(&["ArrowDown"], "First child, or scroll down", move || {
            if has_slice() { step(Toward::FirstChild) } else { scroll(SCROLL_STEP) }
        })
        .bind(&["ArrowLeft"], "Previous in the row, or pan", move || {
            if has_slice() { step(Toward::Previous) } else { timeline.pan(-0.1) }
        })
        .bind(&["ArrowRight"], "Next in the row, or pan", move || {
            if has_slice() { step(Toward::Next) } else { timeline.pan(0.1) }
        })
        .bind(&["["], "Follow a flow back", move || step(Toward::FlowSource))
        .bind(&["]"], "Follow a flow on", move || step(Toward::FlowTarget))
        .bind(&["N"], "Next hit", move || search::step(board, 1))
        .bind(&["Shift+N"], "Previous hit", move || search::step(board, -1))
        .bind(&["R"], "Select the slice's time", move || {
            board.app.select_range(board.selected_time().filter(|time| time.duration() > 0))
        })
        .bind(&["K", "M"], "Add a marker", move || markers::add(board, time_to_mark(board)))
        .bind(&["Q"], "Show or hide the details", move || timeline.details.toggle())
        .bind(&["Escape"], "Select nothing", move || board.clear_selection());
}

pub fn time_to_mark(board: Board) -> SessionRange {
    let ts = board.scale().viewport.time_at(board.zoom_anchor());
    board.selected_time().unwrap_or(SessionRange::new(ts, ts))
}

fn select_in_view(board: Board) {
    if let Some(slice) = board.app.selected_slice.get().or_else(|| board.with_scene(|scene| scene.first_slice())) {
        board.app.selected_slice.set(Some(slice));
        board.timeline.details.show(SLICE_DETAIL);
    }
}

/// Returns the function to call when one of W, A, S and D goes down.
fn held_keys(board: Board) -> impl Fn(&'static str) + Copy {
    let held = transient(Vec::<Held>::new());
    let release = move |key: Option<String>| {
        let is_meant = |each: &Held| key.as_ref().is_none_or(|key| key.eq_ignore_ascii_case(each.key));
        held.update(|held| held.iter_mut().filter(|each| is_meant(each)).for_each(|each| each.is_down = false));
    };
    listen(&window(), "keyup", move |event: KeyboardEvent| release(Some(event.key())));
    listen(&window(), "blur", move |_: web_sys::Event| release(None));
    let is_moving = create_selector(move || held.with(|held| !held.is_empty()));
    create_effect(move || {
        if is_moving.get() {
            keep(Busy::begin());
            spawn(async move {
                loop {
                    next_frame().await;
                    held.set(held.get_clone().into_iter().filter_map(|key| advance(board, key)).collect());
                }
            });
        }
    });
    move |key| {
        held.update(|held| match held.iter_mut().find(|each| each.key == key) {
            Some(each) if each.is_down => {}
            Some(each) => (each.is_down, each.earliest_end_ms) = (true, each.earliest_end_ms.max(now_ms()) + TAP_MS),
            None => held.push(Held { key, done_ms: now_ms(), earliest_end_ms: now_ms() + TAP_MS, is_down: true }),
        });
    }
}

/// Makes a key's movement up to now, and returns the key if there is more to come.
fn advance(board: Board, held: Held) -> Option<Held> {
    let until = if held.is_down { now_ms() } else { now_ms().min(held.earliest_end_ms) };
    let elapsed = (until - held.done_ms).max(0.0) * if matches!(held.key, "w" | "a") { -1.0 } else { 1.0 };
    match held.key {
        "w" | "s" => board.timeline.glide((elapsed / ZOOM_DOUBLES_IN_MS).exp2(), board.zoom_anchor()),
        _ => board.timeline.pan(elapsed / PAN_CROSSES_IN_MS),
    }
    (held.is_down || until < held.earliest_end_ms).then_some(Held { done_ms: until, ..held })
}
