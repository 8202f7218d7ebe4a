//! Slices as the source of a call tree.

use std::cmp::Reverse;

use tracedrop_base::table::Unit;
use tracedrop_base::{Failure, Selection, SliceKind, SliceRef, TrackId};
use tracedrop_model::spans::{has_spans, is_span_track};
use tracedrop_model::{Ancestors, Covered, Pace};
use tracedrop_protocol::call_tree::{Frame, Measure, Weights};
use tracedrop_trace::{OpenTrack, Trace};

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
#[derive(Default)]
struct Walk {
    thread: u32,
    ancestors: Ancestors<Caller>,
    unfinished: Vec<Unfinished>,
}

pub async fn calls_of_slices(trace: &Trace, selection: &Selection, pace: &Pace) -> Result<Calls, Failure> {
    let (names, count) = (Names::of(trace, pace).await, Piece::count(trace, selection));
    let mut calls = CallsBuilder::new(names.clone(), Measure { unit: Unit::Duration, counted: "Calls".into() });
    let mut walk = Walk::default();
    for piece in Piece::all(trace, selection).filter(|piece| !is_span_track(piece.open.run, piece.open.track)) {
        if piece.starts_track {
            std::mem::take(&mut walk).finish(&mut calls);
            walk.thread = calls.thread(thread_title(trace, piece.open), piece.open.id.0);
        }
        walk.add(&piece, names.numbers(piece.open.run.id), &mut calls)?;
        pace.advance(piece.slices.len(), piece.earlier, count).await;
    }
    walk.finish(&mut calls);
    for run in trace.runs().iter().filter(|run| has_spans(run)) {
        add_spans(trace, run, selection, names.numbers(run.id), &mut calls, pace).await?;
    }
    Ok(calls.finish())
}

impl Walk {
    /// It is a function of its own because WebAssembly is optimised only between calls.
    #[inline(never)]
    fn add(&mut self, piece: &Piece, frames: &[u32], calls: &mut CallsBuilder) -> Result<(), Failure> {
        let Self { thread, ancestors, unfinished } = self;
        for (index, slice) in (piece.first..).zip(piece.slices).filter(|(_, slice)| slice.kind() != SliceKind::Instant)
        {
            let (time, is_span) = (slice.time().clipped(piece.range), slice.kind() == SliceKind::Span);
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
    let slices = node.calls().filter(|&call| calls.get(call).parent().is_some()).filter_map(|call| {
        // Threads were added in order, each just before its calls.
        let thread = calls.threads[calls.threads.partition_point(|&thread| thread < call) - 1];
        let (open, origin) = (trace.track(TrackId(calls.get(thread).origin))?, calls.get(call).origin);
        let slice = match is_span_track(open.run, open.track) {
            true => span_at(trace, open.run, origin)?,
            false => SliceRef { track: open.id, index: origin },
        };
        Some((Reverse(trace.slice(slice)?.1.dur), slice))
    });
    slices.min().map(|(_, slice)| slice)
}
