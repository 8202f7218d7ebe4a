//! Slices as the source of a call tree.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use tracedrop_base::table::Unit;
use tracedrop_base::{Failure, Selection, SliceKind, SliceRef, TimeRange, TrackId};
use tracedrop_model::spans::{has_spans, is_span_track};
use tracedrop_model::{Ancestors, Covered, Pace, Slice, SliceTrack, TrackData};
use tracedrop_protocol::call_tree::{Frame, Measure, Weights};
use tracedrop_trace::{OpenTrack, Trace};

use super::in_place::InPlace;
use super::spans::{add_spans, span_at};
use super::{Calls, CallsBuilder, Frames, Node};
use crate::names::Names;
use crate::pieces::Piece;

impl Frames for Names {
    fn count(&self) -> usize {
        self.count()
    }

    fn text(&self, frame: u32) -> (&str, Option<&str>) {
        self.text(frame)
    }
}

enum Caller {
    Span(u32, Covered),
    /// By its place in the list of unfinished slices.
    Unfinished(usize),
}

/// Its length is unknown, so it has no time of its own and weighs what its children weigh.
struct Unfinished {
    call: u32,
    parent: Option<usize>,
    total: f64,
}

/// The way through one track.
struct Walk {
    thread: u32,
    range: TimeRange,
    ancestors: Ancestors<Caller>,
    unfinished: Vec<Unfinished>,
}

/// Tells from a stretch in the middle of a track whether merging it would gain anything.
struct Probe {
    /// Hashes of the stacks that were seen lately. It remembers as many as a [`CallsBuilder`] does.
    recent: Vec<u64>,
}

impl Probe {
    /// A shorter track is not worth the question.
    const LEAST_SLICES: u32 = 1024;
    const LONGEST_STRETCH: u32 = 2 << CallsBuilder::RECENT_BITS;

    #[inline(never)]
    fn has_mostly_new_stacks(&mut self, open: OpenTrack, track: &SliceTrack, frames: &[u32], range: TimeRange) -> bool {
        let first = track.first_from(range.start);
        let count = track.first_from(range.end).saturating_sub(first);
        if count < Self::LEAST_SLICES {
            return false;
        }
        let middle = TimeRange::new(track.slices[(first + count / 2) as usize].start, range.end);
        let (length, mut new, mut ancestors) = ((count / 8).min(Self::LONGEST_STRETCH), 0, Ancestors::default());
        for (index, slice) in track.touching(middle).take(length as usize) {
            let caller = ancestors.parent(slice).map_or(u64::from(open.id.0), |hash| *hash);
            let hash = FxBuildHasher.hash_one((caller, frames[slice.label.index()]));
            let slot = hash as usize % self.recent.len();
            new += u32::from(std::mem::replace(&mut self.recent[slot], hash) != hash);
            ancestors.enter(index, slice, hash);
        }
        new > length / 4 * 3
    }
}

pub async fn calls_of_slices(trace: &Trace, selection: &Selection, pace: &Pace) -> Result<Calls, Failure> {
    let mut probe = Probe { recent: vec![0; 1 << CallsBuilder::RECENT_BITS] };
    merge_unless(
        trace,
        selection,
        |open, track, frames, range| probe.has_mostly_new_stacks(open, track, frames, range),
        pace,
    )
    .await
}

/// A track that `suits_in_place` is read in place, if its slices allow that. The weights are the same either way.
pub(super) async fn merge_unless(
    trace: &Trace,
    selection: &Selection,
    mut suits_in_place: impl FnMut(OpenTrack, &SliceTrack, &[u32], TimeRange) -> bool,
    pace: &Pace,
) -> Result<Calls, Failure> {
    let (names, count) = (Names::of(trace, pace).await, Piece::count(trace, selection));
    let mut calls = CallsBuilder::new(names.clone(), Measure { unit: Unit::Duration, counted: "Calls".into() });
    let (mut in_place, mut done) = (Vec::new(), 0);
    for (open, _) in
        trace.selected_tracks(selection).into_iter().filter(|(open, _)| !is_span_track(open.run, open.track))
    {
        let TrackData::Slices(track) = &open.track.data else { continue };
        let (frames, range) = (names.numbers(open.run.id), open.run.own_time(selection.range));
        if suits_in_place(open, track, frames, range)
            && let Some(thread) = InPlace::new(track, frames, range, pace).await
        {
            done += thread.calls().len() - 1;
            pace.set_done(done as u64, count as u64);
            in_place.push((open, thread));
            continue;
        }
        let mut walk = None;
        for (first, slices) in track.pieces_touching(range) {
            let start = || Walk::new(calls.thread(thread_title(trace, open), open.id.0), range);
            walk.get_or_insert_with(start).add(first, slices, frames, &mut calls)?;
            done += slices.len();
            pace.advance(slices.len(), done, count).await;
        }
        walk.into_iter().for_each(|walk| walk.finish(&mut calls));
    }
    for run in trace.runs().iter().filter(|run| has_spans(run)) {
        add_spans(trace, run, selection, names.numbers(run.id), &mut calls, pace).await?;
    }
    let mut calls = calls.finish();
    for (open, thread) in in_place {
        calls.add_in_place(thread_title(trace, open), open.id.0, thread);
    }
    Ok(calls)
}

impl Walk {
    fn new(thread: u32, range: TimeRange) -> Self {
        Self { thread, range, ancestors: Ancestors::default(), unfinished: Vec::new() }
    }

    /// It is a function of its own because WebAssembly is optimised only between calls.
    #[inline(never)]
    fn add(&mut self, first: u32, slices: &[Slice], frames: &[u32], calls: &mut CallsBuilder) -> Result<(), Failure> {
        let Self { thread, range, ancestors, unfinished } = self;
        for (index, slice) in (first..).zip(slices).filter(|(_, slice)| slice.kind() != SliceKind::Instant) {
            let (time, is_span) = (slice.time().clipped(*range), slice.kind() == SliceKind::Span);
            let total = if is_span { time.duration() as f64 } else { 0.0 };
            let (parent, unfinished_parent) = match ancestors.parent(slice) {
                None => (*thread, None),
                Some(Caller::Span(parent, covered)) => {
                    calls.add_weights(*parent, Weights { own: -covered.add(time) as f64, ..Weights::default() });
                    (*parent, None)
                }
                Some(&mut Caller::Unfinished(place)) => {
                    unfinished[place].total += total;
                    (unfinished[place].call, Some(place))
                }
            };
            let call =
                calls.call(parent, frames[slice.label.index()], Weights { total, own: total, count: 1 }, index)?;
            if is_span {
                ancestors.enter(index, slice, Caller::Span(call, Covered::default()));
            } else {
                ancestors.enter(index, slice, Caller::Unfinished(unfinished.len()));
                unfinished.push(Unfinished { call, parent: unfinished_parent, total: 0.0 });
            }
        }
        Ok(())
    }

    fn finish(mut self, calls: &mut CallsBuilder) {
        while let Some(Unfinished { call, parent, total }) = self.unfinished.pop() {
            calls.add_total(call, total);
            if let Some(parent) = parent {
                self.unfinished[parent].total += total;
            }
        }
    }
}

fn thread_title(trace: &Trace, open: OpenTrack) -> Frame {
    let run = open.run;
    let ids = [
        open.track.process.map(|process| format!("pid {}", run.os_id_text(run.processes[process.index()].pid))),
        open.track.thread.map(|thread| format!("tid {}", run.os_id_text(run.threads[thread.index()].tid))),
        (trace.runs().len() > 1).then(|| run.name.clone()),
    ];
    let ids: Vec<_> = ids.into_iter().flatten().collect();
    Frame {
        name: run.track_name(open.track).into(),
        detail: (!ids.is_empty()).then(|| format!("({})", ids.join(", "))),
    }
}

/// The longest of the slices that `node` stands for. `calls` come from [`calls_of_slices`].
pub fn longest_slice(trace: &Trace, calls: &Calls, node: &Node) -> Option<SliceRef> {
    let slices = node.calls().filter(|&call| calls.parent_of(call).is_some()).filter_map(|call| {
        let thread = calls.thread_of(call);
        let (open, origin) = (trace.track(TrackId(calls.get(thread).origin))?, calls.get(call).origin);
        let slice = match is_span_track(open.run, open.track) {
            true => span_at(trace, open.run, origin)?,
            false => SliceRef { track: open.id, index: origin },
        };
        Some((Reverse(trace.slice(slice)?.1.dur), slice))
    });
    slices.min().map(|(_, slice)| slice)
}
