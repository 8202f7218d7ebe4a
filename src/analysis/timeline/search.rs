//! The slices that a search finds. They stay by track; their order in time is worked out for one hit at a time.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::{Failure, SessionTime, SliceRef, TimeRange, TrackId};
use tracedrop_json::{Kind, Value};
use tracedrop_model::{Pace, Slice, gallop};
use tracedrop_protocol::search::{SliceSearch, WhichHit};
use tracedrop_trace::{Footprint, Inputs, OpenRun, Trace};

use super::styles::display_name;
use crate::matcher::Matcher;

/// Arguments that nest deeper are searched as they are written, since each level reads its contents again.
const DEEPEST_WALK: u32 = 32;

type Indexes = Rc<[u32]>;

pub struct Hits {
    /// By track, and only tracks that have any.
    tracks: Vec<TrackHits>,
    /// By track and row, for the rows that have been drawn.
    rows: RefCell<FxHashMap<(TrackId, u32), Indexes>>,
}

impl Footprint for Hits {
    fn bytes(&self) -> usize {
        (self.count() + self.rows.borrow().values().map(|row| row.len()).sum::<usize>()) * size_of::<u32>()
    }
}

struct TrackHits {
    id: TrackId,
    /// How many the tracks before it have.
    earlier: usize,
    indexes: Vec<u32>,
}

/// It is a function of its own because WebAssembly is optimised only between calls.
#[inline(never)]
fn add_hits(first: u32, slices: &[Slice], is_hit: impl Fn(&Slice) -> bool, indexes: &mut Vec<u32>) {
    for (index, slice) in (first..).zip(slices) {
        if is_hit(slice) {
            indexes.push(index);
        }
    }
}

impl Hits {
    pub async fn of(trace: &Trace, search: &SliceSearch, pace: &Pace) -> Result<Rc<Self>, Failure> {
        trace.cache.try_get(search.clone(), Inputs::DRAWN, Self::find(trace, search, pace)).await
    }

    async fn find(trace: &Trace, search: &SliceSearch, pace: &Pace) -> Result<Self, Failure> {
        let matcher = Matcher::new(&search.text)?;
        let mut hits = Self { tracks: Vec::new(), rows: RefCell::default() };
        let (mut done, total) = (0, trace.runs().iter().map(|run| run.totals().slices as usize).sum());
        let is_in = |value: Value| (search.text.regex || may_hold(value, &matcher)) && holds(value, &matcher, 0);
        pace.set_activity("Searching");
        for run in trace.runs() {
            let by_label = matching_labels(run, &matcher, pace).await;
            let by_arguments = if search.in_arguments { Some(run.args.search(&is_in, pace).await) } else { None };
            if !search.in_arguments && !by_label.contains(&true) {
                continue;
            }
            let is_hit = |slice: &Slice| {
                by_label[slice.label.index()] || by_arguments.as_ref().is_some_and(|all| all.has(slice.args, &is_in))
            };
            for (id, track) in run.open_tracks().filter_map(|open| Some((open.id, open.track.slices()?))) {
                let mut indexes = Vec::new();
                for (first, slices) in track.pieces_touching(TimeRange::ALL) {
                    add_hits(first, slices, is_hit, &mut indexes);
                    done += slices.len();
                    pace.advance(slices.len(), done, total).await;
                }
                if !indexes.is_empty() {
                    indexes.shrink_to_fit();
                    hits.tracks.push(TrackHits { id, earlier: hits.count(), indexes });
                }
            }
        }
        Ok(hits)
    }

    pub fn count(&self) -> usize {
        self.tracks.last().map_or(0, |track| track.earlier + track.indexes.len())
    }

    /// Counting track by track, which is cheap, and not by time.
    pub(super) fn at_place(&self, place: usize) -> Option<SliceRef> {
        let hits = self.tracks[..self.tracks.partition_point(|hits| hits.earlier <= place)].last()?;
        Some(SliceRef { track: hits.id, index: *hits.indexes.get(place - hits.earlier)? })
    }

    fn on_track(&self, id: TrackId) -> &[u32] {
        self.tracks.binary_search_by_key(&id, |track| track.id).map_or(&[], |place| &self.tracks[place].indexes)
    }

    /// Those of a row's slices that are hits.
    pub(super) fn in_row(&self, track: TrackId, number: u32, row: &[u32]) -> Indexes {
        let (hits, mut at) = (self.on_track(track), 0);
        let is_hit = move |&index: &u32| {
            at = gallop(at..hits.len(), |place| hits[place] < index);
            hits.get(at) == Some(&index)
        };
        self.rows
            .borrow_mut()
            .entry((track, number))
            .or_insert_with(|| row.iter().copied().filter(is_hit).collect())
            .clone()
    }

    /// The number of `slice` among the hits, if it is one.
    pub fn number_of(&self, trace: &Trace, slice: SliceRef) -> Option<usize> {
        self.on_track(slice.track).binary_search(&slice.index).ok().map(|_| self.count_before_slice(trace, slice))
    }

    pub fn pick(&self, trace: &Trace, which: WhichHit) -> Option<SliceRef> {
        let before_time = |ts| self.count_before(trace, |start, _| start < ts);
        let number = match which {
            WhichHit::Numbered(number) => return self.numbered(trace, number.try_into().ok()?),
            WhichHit::After(slice) => {
                self.number_of(trace, slice).map_or_else(|| self.count_before_slice(trace, slice), |number| number + 1)
            }
            WhichHit::Before(slice) => self.count_before_slice(trace, slice) + self.count().checked_sub(1)?,
            WhichHit::FirstFrom(ts) => before_time(ts),
            WhichHit::LastBefore(ts) => before_time(ts) + self.count().checked_sub(1)?,
        };
        self.numbered(trace, number.checked_rem(self.count())?)
    }

    fn count_before_slice(&self, trace: &Trace, slice: SliceRef) -> usize {
        let key = trace.slice(slice).map(|(open, found)| (open.run.shift().to_session(found.start), slice));
        self.count_before(trace, |start, other| Some((start, other)) < key)
    }

    /// `is_before` gets a hit and its start.
    fn count_before(&self, trace: &Trace, is_before: impl Fn(SessionTime, SliceRef) -> bool) -> usize {
        self.tracks.iter().map(|hits| count_before(trace, hits.id, &hits.indexes, &is_before)).sum()
    }

    /// Bisects time for the hit's start, and then counts through the hits that start just then.
    fn numbered(&self, trace: &Trace, mut number: usize) -> Option<SliceRef> {
        let range = trace.range()?;
        let (mut low, mut high) = (range.start, range.end);
        // Each track's hits from `low` to `high`, and how many of them are in the first half.
        let mut left: Vec<_> = self.tracks.iter().map(|hits| (hits.id, &hits.indexes[..], 0)).collect();
        while low < high {
            let middle = SessionTime(low.0.saturating_add_unsigned(high.0.abs_diff(low.0) / 2));
            let mut early = 0;
            for (id, indexes, count) in &mut left {
                *count = count_before(trace, *id, indexes, &|start, _| start <= middle);
                early += *count;
            }
            let is_early = number < early;
            (low, high, number) = if is_early { (low, middle, number) } else { (middle + 1, high, number - early) };
            left.retain_mut(|(_, indexes, count)| {
                *indexes = if is_early { &indexes[..*count] } else { &indexes[*count..] };
                !indexes.is_empty()
            });
        }
        left.into_iter().flat_map(|(track, all, _)| all.iter().map(move |&index| SliceRef { track, index })).nth(number)
    }
}

fn count_before(
    trace: &Trace,
    id: TrackId,
    indexes: &[u32],
    is_before: &impl Fn(SessionTime, SliceRef) -> bool,
) -> usize {
    let Some((open, track)) = trace.track(id).and_then(|open| Some((open, open.track.slices()?))) else { return 0 };
    let start = |index: u32| open.run.shift().to_session(track.slices[index as usize].start);
    indexes.partition_point(|&index| is_before(start(index), SliceRef { track: id, index }))
}

async fn matching_labels(run: &OpenRun, matcher: &Matcher, pace: &Pace) -> Vec<bool> {
    let mut matches = Vec::with_capacity(run.labels.count());
    for (id, label) in run.labels.iter() {
        let with_detail = |detail| matcher.is_match(detail) || matcher.is_match(&display_name(run, id));
        let by_name = matcher.is_match(run.name_of(id)) || run.text(label.detail).is_some_and(with_detail);
        let category = run.text(label.category).filter(|category| !category.is_empty());
        matches.push(by_name || category.is_some_and(|category| matcher.is_match(category)));
        if pace.is_due(8) {
            pace.pause().await;
        }
    }
    matches
}

/// Plain text that is in a key or a value is also in the whole as it is written, unless that has escapes.
fn may_hold(value: Value, matcher: &Matcher) -> bool {
    value.raw().contains(&b'\\') || str::from_utf8(value.raw()).ok().is_none_or(|text| matcher.is_match(text))
}

fn holds(value: Value, matcher: &Matcher, depth: u32) -> bool {
    match value.kind() {
        Kind::Object if depth < DEEPEST_WALK => {
            value.members().any(|(key, member)| matcher.is_match(&key) || holds(member, matcher, depth + 1))
        }
        Kind::Array if depth < DEEPEST_WALK => value.items().any(|item| holds(item, matcher, depth + 1)),
        _ => matcher.is_match(&value.text()),
    }
}
