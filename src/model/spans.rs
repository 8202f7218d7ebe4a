//! How the spans of a distributed trace are kept in a run.
//!
//! Each service is a process with a track of spans. A span's ids are the first of its arguments. It is nested under its
//! parent if that is on the same track and contains it. Any other parent in the run has a flow to it.

use std::sync::OnceLock;

use tracedrop_base::{TimeRange, TrackKind};
use tracedrop_json::Value;

use crate::{Covered, LabelId, Run, Shared, Slice, SliceIx, Track, TrackIx};

/// The name of every track of spans starts with this.
pub const TRACK: &str = "OpenTelemetry spans";
/// The name of the flows from parents to children. They are in the order of the children.
pub const PARENT_FLOW: &str = "Parent span";
/// The [`crate::Label::color`] of a span or request that failed.
pub const ERROR_COLOR: &str = "terrible";
/// The category of a span that stands for one request to an LLM server.
pub const LLM_REQUEST: &str = "LLM request";
/// The argument that says why a span failed. OpenTelemetry names it so in its mapping to other formats.
pub const STATUS_MESSAGE: &str = "otel.status_description";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SpanIds {
    /// The high half, and the low. A `u128` would be padded to 16 bytes.
    pub trace: [u64; 2],
    pub span: u64,
    /// 0 for none.
    pub parent: u64,
}

impl SpanIds {
    pub const KEYS: [&str; 3] = ["trace_id", "span_id", "parent_span_id"];

    pub fn in_arguments(args: Value) -> Option<Self> {
        let mut members = args.raw_members().zip(Self::KEYS);
        let mut next = || {
            members
                .next()
                .filter(|((key, _), wanted)| *key == wanted.as_bytes())
                .and_then(|((_, id), _)| from_hex(id.bare()))
        };
        Some(Self { trace: halves(next()?), span: next()? as u64, parent: next().unwrap_or(0) as u64 })
    }
}

pub fn halves(id: u128) -> [u64; 2] {
    [(id >> 64) as u64, id as u64]
}

/// An id of up to 32 hexadecimal digits.
pub fn from_hex(digits: &[u8]) -> Option<u128> {
    let half = |digits: &[u8]| {
        digits.iter().try_fold(0, |id, &digit| Some(id << 4 | u64::from(char::from(digit).to_digit(16)?)))
    };
    let (high, low) = digits.split_at(digits.len().saturating_sub(16));
    (high.len() <= 16).then_some(u128::from(half(high)?) << 64 | u128::from(half(low)?))
}

pub fn is_span_track(run: &Run, track: &Track) -> bool {
    track.kind == TrackKind::Async && run.text(track.name).is_some_and(|name| name.starts_with(TRACK))
}

pub fn has_spans(run: &Run) -> bool {
    run.tracks.iter().any(|track| is_span_track(run, track))
}

pub fn is_error(run: &Run, label: LabelId) -> bool {
    run.text(run.labels[label].color) == Some(ERROR_COLOR)
}

/// The slice that `child` is nested in. For a span that is nested in none, its parent elsewhere in the run.
#[inline]
pub fn parent_of(run: &Run, child: SliceIx) -> Option<SliceIx> {
    let track = &run.tracks[child.track.index()];
    match track.slices()?.get(child.index)?.parent() {
        Some(index) => Some(SliceIx { index, ..child }),
        None if is_span_track(run, track) => {
            let flow = run.flows.get(run.flows.partition_point(|flow| flow.to < child))?;
            (flow.to == child).then_some(flow.from)
        }
        None => None,
    }
}

/// Every parent among a run's spans with each of its children, by parent and then by the child's start. It is worked out
/// when first asked for.
#[derive(Clone, Default)]
pub struct Families(OnceLock<Shared<Vec<(SliceIx, SliceIx)>>>);

fn span(run: &Run, place: SliceIx) -> Option<&Slice> {
    run.tracks[place.track.index()].slices()?.get(place.index)
}

fn families(run: &Run) -> &[(SliceIx, SliceIx)] {
    run.span_families.0.get_or_init(|| {
        let tracks = (0..).map(TrackIx).zip(&run.tracks).filter(|(_, track)| is_span_track(run, track));
        let spans =
            tracks.flat_map(|(track, data)| (0..data.slice_rows() as u32).map(move |index| SliceIx { track, index }));
        let mut pairs: Vec<_> = spans.filter_map(|child| Some((parent_of(run, child)?, child))).collect();
        pairs.sort_unstable_by_key(|&(parent, child)| (parent, span(run, child).map(|it| it.start)));
        pairs.into()
    })
}

/// The spans that name `parent` as theirs, in any service of the run, by start.
pub fn children_of(run: &Run, parent: SliceIx) -> impl Iterator<Item = (SliceIx, &Slice)> {
    let all = families(run);
    let own = all[all.partition_point(|pair| pair.0 < parent)..].iter().take_while(move |pair| pair.0 == parent);
    own.filter_map(|&(_, child)| Some((child, span(run, child)?)))
}

/// The time of a span within `range` that none of its children covers, wherever they are drawn.
pub fn self_time(run: &Run, place: SliceIx, range: TimeRange) -> i64 {
    let Some(time) = span(run, place).map(|span| span.time().clipped(range)) else { return 0 };
    let mut covered = Covered::default();
    let of_children = children_of(run, place).map(|(_, child)| covered.add(child.time().clipped(time)));
    time.duration().max(0) - of_children.sum::<i64>()
}

/// A span's place in the tree of its trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinship {
    /// An index into the list of spans.
    pub parent: Option<u32>,
    pub depth: u32,
}

/// Finds the parents of `spans`, which are sorted by their ids. Where ids form a circle, one span becomes a root.
pub fn kinships<Span>(spans: &[Span], ids: impl Fn(&Span) -> SpanIds) -> Vec<Kinship> {
    const UNSEEN: u32 = u32::MAX;
    const ON_PATH: u32 = u32::MAX - 1;
    let mut all = Vec::with_capacity(spans.len());
    for trace in spans.chunk_by(|a, b| ids(a).trace == ids(b).trace) {
        let first = all.len();
        all.extend(trace.iter().map(|span| {
            let wanted = ids(span).parent;
            let place = trace.partition_point(|other| ids(other).span <= wanted).checked_sub(1);
            let place = place.filter(|&place| wanted != 0 && ids(&trace[place]).span == wanted);
            Kinship { parent: place.map(|place| (first + place) as u32), depth: UNSEEN }
        }));
    }
    let mut path = Vec::new();
    for start in 0..all.len() {
        let mut next = Some(start);
        while let Some(at) = next.filter(|&at| all[at].depth == UNSEEN) {
            all[at].depth = ON_PATH;
            path.push(at);
            next = all[at].parent.map(|parent| parent as usize);
        }
        while let Some(at) = path.pop() {
            let parent = all[at].parent.filter(|&parent| all[parent as usize].depth != ON_PATH);
            all[at] = Kinship { parent, depth: parent.map_or(0, |parent| all[parent as usize].depth + 1) };
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parents_are_found_within_a_trace_and_circles_are_cut() {
        let spans = [(1, 1, 3), (1, 2, 0), (1, 3, 2), (2, 1, 3), (3, 1, 2), (3, 2, 1), (3, 5, 5)];
        let found = kinships(&spans, |&(trace, span, parent)| SpanIds { trace: [0, trace], span, parent });
        let found: Vec<_> = found.iter().map(|kinship| (kinship.parent, kinship.depth)).collect();
        assert_eq!(found, [(Some(2), 2), (None, 0), (Some(1), 1), (None, 0), (Some(5), 1), (None, 0), (None, 0)]);
    }
}
