//! Small random traces for property tests, and plain ways to read them.

use futures_lite::future::block_on;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracedrop_base::{Selection, SessionRange, SessionTime, SliceKind, SliceRef, TrackId};
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{Label, OsId, Pace, Slice};
use tracedrop_trace::{OpenTrack, Trace};

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() }
}

#[derive(Clone, Debug)]
pub struct Event {
    pub run: usize,
    pub tid: i64,
    pub start: i64,
    pub dur: i64,
    pub kind: SliceKind,
    pub name: String,
    pub detail: Option<String>,
    pub args: String,
}

impl Event {
    pub fn span(name: &str, start: i64, dur: i64) -> Self {
        Self { run: 0, tid: 0, start, dur, kind: SliceKind::Span, name: name.into(), detail: None, args: "{}".into() }
    }
}

/// Slices that nest, overlap, have no length or never end, on two threads of two runs.
pub fn any_events() -> impl Strategy<Value = Vec<Event>> {
    let kind = prop_oneof![8 => Just(SliceKind::Span), 1 => Just(SliceKind::Instant), 1 => Just(SliceKind::Unfinished)];
    let dur = prop_oneof![0..8i64, 0..80i64];
    let event = (0..2usize, 0..2i64, 0..100i64, dur, kind, "[a-c]", prop::option::weighted(0.1, "x"), 0..3u8);
    let event = event.prop_map(|(run, tid, start, dur, kind, name, detail, n)| {
        let args = if n == 0 { "{}".into() } else { format!(r#"{{"n":{n}}}"#) };
        Event { run, tid, start, dur, kind, name, detail, args }
    });
    prop::collection::vec(event, 1..80)
}

pub fn any_selection() -> impl Strategy<Value = Selection> {
    let range = (0..100i64, 1..100i64)
        .prop_map(|(start, length)| SessionRange::new(SessionTime(start), SessionTime(start + length)));
    let tracks = prop::sample::subsequence((0..4).map(TrackId).collect::<Vec<_>>(), 1..4);
    (prop::option::of(range), prop::option::of(tracks)).prop_map(|(range, tracks)| Selection { range, tracks })
}

pub fn trace_of(events: &[Event]) -> Trace {
    let mut trace = Trace::default();
    for run in 0..=events.iter().map(|event| event.run).max().unwrap_or(0) {
        let mut builder = RunBuilder::default();
        builder.run.name = format!("run {run}");
        // Far from zero, so that a missing shift shows.
        builder.clock_offset = 1_000_000;
        for event in events.iter().filter(|event| event.run == run) {
            let thread = builder.thread(OsId::Number(1), OsId::Number(event.tid));
            let track = builder.thread_track(thread);
            let strings = &mut builder.run.strings;
            let (name, detail) = (strings.intern(&event.name), event.detail.as_ref().map(|text| strings.intern(text)));
            let category = Some(strings.intern(&(event.start % 2).to_string()));
            let label = builder.run.labels.intern(Label { detail, category, ..Label::named(name) });
            let args = builder.run.args.add(event.args.as_bytes());
            match event.kind {
                SliceKind::Instant => builder.instant(track, event.start, label, args),
                kind => builder.span(track, event.start, (kind == SliceKind::Span).then_some(event.dur), label, args),
            }
        }
        trace.add_run(block_on(builder.finish(&Pace::uninterrupted())).0);
    }
    trace.line_up();
    trace
}

/// A selected slice, measured a nanosecond at a time.
pub struct Measured {
    pub slice: SliceRef,
    pub kind: SliceKind,
    /// From the outermost ancestor to the slice itself.
    pub stack: Vec<String>,
    pub wall: i64,
    pub own: i64,
}

pub fn measured(trace: &Trace, selection: &Selection) -> Vec<Measured> {
    let mut found = Vec::new();
    for (open, track) in trace.selected_tracks(selection) {
        let range = selection.range.unwrap_or(SessionRange::ALL);
        let is_selected = |ts: &i64| range.contains(open.run.shift().to_session(*ts));
        for (index, slice) in (0..).zip(track.slices.iter()) {
            let moments: Vec<_> = (slice.start..slice.end()).filter(is_selected).collect();
            if moments.is_empty() && !is_selected(&slice.start) {
                continue;
            }
            let children: Vec<_> = track.slices.iter().filter(|child| child.parent() == Some(index)).collect();
            let own = moments.iter().filter(|&&ts| !children.iter().any(|child| child.time().contains(ts))).count();
            let ancestors = std::iter::successors(Some(slice), |slice| track.get(slice.parent()?));
            let mut stack: Vec<_> = ancestors.map(|slice| full_name(open, slice)).collect();
            stack.reverse();
            let (wall, own) = if slice.kind() == SliceKind::Span { (moments.len() as i64, own as i64) } else { (0, 0) };
            found.push(Measured { slice: SliceRef { track: open.id, index }, kind: slice.kind(), stack, wall, own });
        }
    }
    found
}

fn full_name(open: OpenTrack, slice: &Slice) -> String {
    let detail = open.run.text(open.run.labels[slice.label].detail);
    [open.run.name_of(slice.label)].into_iter().chain(detail).collect::<Vec<_>>().join(" ")
}
