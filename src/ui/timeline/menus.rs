//! The context menus of the canvas and of the track headers.

use tracedrop_base::{Selection, SessionRange, SessionTime, SliceRef, TrackId};
use tracedrop_protocol::curve::CurveSource;
use tracedrop_protocol::session::{Close, TrackShape};
use tracedrop_protocol::timeline::{LocateSlice, Node};
use tracedrop_render::Point;
use tracedrop_render::timeline::{Content, CounterMode, Hit, Item};

use super::board::Board;
use super::details::SLICE_LIST;
use super::{Timeline, markers};
use crate::curves::show_curve;
use crate::parts::menu::MenuItem;

pub fn for_canvas(board: Board, at: Point) -> Vec<MenuItem> {
    let timeline = board.timeline;
    let ts = board.scale().time_at(at.x);
    let mut items = match board.hit(at) {
        Some(Hit::Slice { slice, .. }) => for_slice(board, slice),
        Some(Hit::Marker(number)) => vec![
            MenuItem::new("Edit markers…", move || markers::open_list(timeline)),
            MenuItem::new("Delete marker", move || markers::delete(timeline, number)),
        ],
        _ => Vec::new(),
    };
    let selected = board.app.selection.with(|selection| selection.tracks.clone()).unwrap_or_default();
    items.extend(combining(
        timeline,
        counters_among(timeline, |track| selected.binary_search(&track).is_ok()),
        "the selected counters",
    ));
    let selected_time = board.selected_time();
    items.extend([
        MenuItem::new("Zoom into selection", move || board.zoom_to_selection())
            .key("F")
            .enabled(selected_time.is_some())
            .starts_group(),
        MenuItem::new("Undo zoom", move || timeline.undo_zoom())
            .key("Backspace")
            .enabled(timeline.history.with(|history| history.can_undo())),
        MenuItem::new("Reset zoom", move || timeline.reset_zoom()).key("0"),
        MenuItem::new("Mark this time", move || markers::add(board, SessionRange::new(ts, ts))).starts_group(),
        MenuItem::new("Mark selection", move || selected_time.into_iter().for_each(|time| markers::add(board, time)))
            .key("K")
            .enabled(selected_time.is_some()),
    ]);
    items
}

fn for_slice(board: Board, slice: SliceRef) -> Vec<MenuItem> {
    let (app, timeline) = (board.app, board.timeline);
    let mut items = vec![MenuItem::new("Fit to screen", move || timeline.zoom_to_slice(slice))];
    let holds_slice = |run| {
        let summary = app.summary.get_clone();
        summary.run(Some(run)).is_some_and(|run| run.tracks().any(|track| track.id == slice.track))
    };
    if let Some(selected) = board.selected().filter(|selected| !holds_slice(selected.run)) {
        let start = selected.time.start;
        items.push(MenuItem::new("Align with the selected slice", move || align(timeline, slice, start)));
    }
    items.extend([
        MenuItem::new("Duration chart by block", move || show_curve(app, CurveSource::Durations(slice))).starts_group(),
        MenuItem::new("Bubble chart by block", move || show_curve(app, CurveSource::Bubbles(slice))),
    ]);
    items
}

/// Shifts the run of `slice` so that the slice starts at `start`.
fn align(timeline: Timeline, slice: SliceRef, start: SessionTime) {
    let app = timeline.app;
    timeline.in_turn(async move {
        let located = app.call(&LocateSlice(slice)).await?;
        timeline.shift_run(located.run, start - located.time.start).await
    });
}

/// In display order.
fn counters_among(timeline: Timeline, is_among: impl Fn(TrackId) -> bool) -> Vec<TrackId> {
    let summary = timeline.app.summary.get_clone();
    let tracks = summary.tracks();
    tracks
        .filter(|track| matches!(track.shape, TrackShape::Counter { .. }) && is_among(track.id))
        .map(|track| track.id)
        .collect()
}

fn combining(timeline: Timeline, counters: Vec<TrackId>, what: &str) -> Vec<MenuItem> {
    let item = |verb: &str, mode| {
        let counters = counters.clone();
        MenuItem::new(format!("{verb} {what}"), move || {
            timeline.arrange(|tracks, _| tracks.combine(counters.clone(), mode))
        })
    };
    if counters.len() < 2 {
        return Vec::new();
    }
    vec![item("Overlay", CounterMode::Overlaid).starts_group(), item("Stack", CounterMode::Stacked)]
}

pub fn for_header(timeline: Timeline, item: &Item) -> Vec<MenuItem> {
    let (node, layout) = (item.node, timeline.layout.get_clone());
    let mut items = Vec::new();
    if let Node::Track(track) = node {
        let pin = move || timeline.arrange(|tracks, _| tracks.toggle_pinned(track));
        items.push(MenuItem::new(if item.is_pinned { "Unpin" } else { "Pin to top" }, pin));
    }
    if !item.tracks.is_empty() {
        let mut tracks = item.tracks.clone();
        tracks.sort_unstable();
        items.push(MenuItem::new("Select", move || {
            let range = Some(
                timeline.app.summary.with(|summary| SessionRange::new(summary.range.start, summary.range.end + 1)),
            );
            timeline.app.selection.set(Selection { range, tracks: Some(tracks.clone()) });
            timeline.details.show(SLICE_LIST);
        }));
    }
    for (text, key, step) in [("Move up", "Alt+ArrowUp", -1), ("Move down", "Alt+ArrowDown", 1)] {
        let target = layout.sibling(item, step).map(|sibling| sibling.node);
        let action =
            move || target.into_iter().for_each(|target| timeline.arrange(|tracks, _| tracks.move_to(node, target)));
        items.push(MenuItem::new(text, action).key(key).enabled(target.is_some()));
    }
    items.extend([
        MenuItem::new("Hide", move || timeline.arrange(|tracks, _| tracks.hide(node))).starts_group(),
        MenuItem::new("Show only this", move || timeline.arrange(|tracks, summary| tracks.show_only(summary, node))),
        MenuItem::new("Show all", move || timeline.arrange(|tracks, _| tracks.show_all()))
            .enabled(timeline.arrangement.with(|tracks| tracks.is_filtered())),
    ]);
    if let Content::Counters(series, _) = &item.content {
        let above = layout.sibling(item, -1).filter(|above| matches!(above.content, Content::Counters(..)));
        items.extend(
            above.into_iter().flat_map(|above| {
                combining(timeline, [&above.tracks[..], &item.tracks].concat(), "on the counter above")
            }),
        );
        if series.len() > 1 {
            let counters = item.tracks.clone();
            items.extend(combining(timeline, counters.clone(), "these counters"));
            items.push(MenuItem::new("Separate", move || timeline.arrange(|tracks, _| tracks.separate(&counters))));
        }
    }
    if let Node::Run(run) = node {
        let query = timeline.app.summary.with(|summary| Some(format!("Remove {}", summary.run(run)?.query_name()?)));
        items.push(
            MenuItem::new(query.unwrap_or("Close this run".to_owned()), move || timeline.closer.close(Close::Run(run)))
                .starts_group(),
        );
    }
    items
}
