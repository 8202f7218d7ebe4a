//! Point and range markers, and their list.

use std::collections::BTreeSet;

use tracedrop_base::{SessionRange, format};
use tracedrop_protocol::session::RunInfo;

use super::Timeline;
use super::board::Board;
use super::keys::time_to_mark;
use super::toolbar::panel_button;
use crate::dom::input_value;
use crate::dom::prelude::*;
use crate::parts::controls::{icon_button, text_button};
use crate::parts::icons::Icon;
use crate::parts::tooltip::swatch;

/// A marker on the selected slice, or on an area of one run's tracks, is that run's. On a query's track it is the recording's.
pub fn add(board: Board, time: SessionRange) {
    let (app, slice) = (board.app, board.selected().filter(|slice| slice.time == time));
    let tracks = app.selection.with(|selection| selection.tracks.clone().filter(|_| selection.range == Some(time)));
    let summary = app.summary.get_clone();
    let holds_area = |run: &&RunInfo| {
        let own: BTreeSet<_> = run.tracks().map(|track| track.id).collect();
        tracks.as_ref().is_some_and(|tracks| tracks.iter().all(|track| own.contains(track)))
    };
    let about = slice.map(|slice| slice.run).or_else(|| summary.runs.iter().find(holds_area).map(|run| run.id));
    board.timeline.annotations.add_marker(time, summary.run(about).and_then(|run| run.follows).or(about));
}

pub fn delete(timeline: Timeline, number: usize) {
    timeline.annotations.delete_markers(|other| other == number);
}

/// Makes a range marker the selection.
pub fn select(timeline: Timeline, number: usize) {
    let time = timeline.markers.with(|markers| markers.get(number).map(|marker| marker.time));
    time.filter(|time| time.duration() > 0).inspect(|&time| timeline.app.select_range(Some(time)));
}

pub fn open_list(timeline: Timeline) {
    timeline.marker_list.set_open(true);
}

pub fn button(board: Board) -> View {
    let timeline = board.timeline;
    let count = create_selector(move || timeline.markers.with(Vec::len));
    let trigger = panel_button(Icon::FLAG, "Markers", move || (count.get() > 0).then(|| count.get().to_string()));
    timeline.marker_list.view(trigger, "Markers", move || {
        let rows = move || match count.get() {
            0 => p()
                .class("muted")
                .children("Click the ruler to mark a time, or press K to mark what is selected.")
                .into(),
            count => View::from(
                ul().class("marker-list").children((0..count).map(|number| row(timeline, number)).collect::<Vec<_>>()),
            ),
        };
        let commands = div().class("row").children((
            text_button("Add marker", move || add(board, time_to_mark(board))),
            text_button("Delete all", move || timeline.annotations.delete_markers(|_| true))
                .disabled(move || count.get() == 0),
            text_button("Undo delete", move || timeline.annotations.undo_deleting())
                .hidden(move || !timeline.annotations.can_undo_deleting()),
        ));
        div().class("panel").children((rows, commands)).into()
    })
}

fn row(timeline: Timeline, number: usize) -> View {
    let marker = create_selector(move || timeline.markers.with(|markers| markers.get(number).cloned()));
    let time = move || marker.get_clone().map(|marker| marker.time).unwrap_or_default();
    let annotations = timeline.annotations;
    let owners = move || {
        let shown = annotations.markers.with(|markers| markers.get(number).cloned());
        let has_several = timeline.app.summary.with(|summary| summary.recordings().count() > 1);
        shown.filter(|_| has_several).map(|shown| annotations.titles(shown.marker.runs())).unwrap_or_default()
    };
    let color = move || swatch(timeline.app.theme.get().series(marker.get_clone().map_or(0, |marker| marker.color)));
    li().children((
        text_button(color, move || {
            annotations.edit_marker(number, |marker| marker.color = marker.color.wrapping_add(1))
        })
        .class("button quiet square")
        .title("Change colour")
        .attr("aria-label", "Change colour"),
        input()
            .attr("aria-label", "Marker name")
            .prop("value", move || marker.get_clone().map(|marker| marker.name).unwrap_or_default())
            .on(events::input, move |event: web_sys::Event| {
                annotations.edit_marker(number, |marker| marker.name = input_value(&event))
            }),
        span().title("Start").children(move || time().start.to_string()),
        span()
            .class("muted")
            .title("Length")
            .children(move || if time().duration() > 0 { format::time(time().duration()) } else { String::new() }),
        span()
            .class("muted ellipsis marker-owner")
            .title(move || format!("Shown while this is open: {}", owners()))
            .children(owners),
        icon_button(Icon::TARGET, "Jump to marker", move || {
            timeline.zoom_to(time());
            select(timeline, number);
        }),
        icon_button(Icon::CLOSE, "Delete marker", move || delete(timeline, number)),
    ))
    .into()
}
