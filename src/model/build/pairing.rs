//! Pairs begins with ends.

use super::nesting::Interval;
use super::unsorted::Keyed;
use crate::{ArgsId, Column, LabelId, ProblemKind, Problems, Run, StrId};

const UNMATCHED_END: ProblemKind = ProblemKind {
    name: "unmatched_end",
    message: "An end had no open begin, as when a ring buffer wraps. It made no slice.",
};
const MISNAMED_END: ProblemKind =
    ProblemKind { name: "misnamed_end", message: "An end named no open slice. It closed the innermost one." };
pub const UNFINISHED: ProblemKind = ProblemKind {
    name: "unfinished_slice",
    message: "A slice never ended. It is drawn to the end of the trace and left out of duration statistics.",
};

/// A begin or an end. An end whose label has an empty name closes the innermost slice.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub ts: i64,
    pub label: LabelId,
    pub args: ArgsId,
    /// The byte offset, above two flags.
    origin: u64,
}

impl Edge {
    const END: u64 = 1;
    const ONLY_OF_ITS_NAME: u64 = 2;

    #[inline]
    pub fn begin(ts: i64, label: LabelId, args: ArgsId, offset: u64) -> Self {
        Self { ts, label, args, origin: offset << 2 }
    }

    #[inline]
    pub fn end(ts: i64, label: LabelId, args: ArgsId, offset: u64) -> Self {
        Self { ts, label, args, origin: offset << 2 | Self::END }
    }

    /// An end that closes nothing, and not the innermost slice, when no slice of its name is open.
    pub fn only_of_its_name(self) -> Self {
        Self { origin: self.origin | Self::ONLY_OF_ITS_NAME, ..self }
    }

    #[inline]
    pub(super) fn is_end(&self) -> bool {
        self.origin & Self::END != 0
    }

    fn offset(&self) -> u64 {
        self.origin >> 2
    }

    #[inline]
    pub(super) fn open_interval(&self) -> Interval {
        Interval { start: self.ts, dur: Interval::UNFINISHED, label: self.label, args: self.args }
    }

    #[inline]
    pub(super) fn close(&self, interval: &mut Interval, run: &mut Run) {
        interval.dur = self.ts - interval.start;
        interval.args = run.args.merge(interval.args, self.args);
    }
}

impl Keyed for Edge {
    type Key = i64;

    #[inline]
    fn key(&self) -> i64 {
        self.ts
    }
}

struct Open {
    interval: usize,
    name: StrId,
    offset: u64,
    /// The place on the stack of the open slice with the same name below this one.
    namesake: Option<u32>,
    /// Closed by name from under others, and waiting to be popped.
    closed: bool,
}

/// One stack after another. Any open slice is found by name in constant time, for there may be millions.
pub(super) struct Pairing {
    stack: Vec<Open>,
    innermost_by_name: Vec<Option<u32>>,
    string_count: usize,
}

impl Pairing {
    pub fn new(string_count: usize) -> Self {
        Self { stack: Vec::new(), innermost_by_name: Vec::new(), string_count }
    }

    /// Takes one stack's edges in time order. A begin appends to `intervals`, and its end completes that entry.
    #[inline]
    pub fn add(&mut self, edge: Edge, intervals: &mut Column<Interval>, run: &mut Run, problems: &mut Problems) {
        if self.innermost_by_name.is_empty() {
            self.innermost_by_name.resize(self.string_count, None);
        }
        let name = run.labels[edge.label].name;
        if !edge.is_end() {
            let namesake = self.innermost_by_name[name.index()].replace(self.stack.len() as u32);
            self.stack.push(Open { interval: intervals.len(), name, offset: edge.offset(), namesake, closed: false });
            return intervals.push(edge.open_interval());
        }
        let Some(top) = self.stack.len().checked_sub(1) else { return problems.add(UNMATCHED_END, edge.offset()) };
        let place = match self.innermost_by_name[name.index()] {
            _ if name == StrId::EMPTY => top,
            Some(place) => place as usize,
            None if edge.origin & Edge::ONLY_OF_ITS_NAME != 0 => return problems.add(UNMATCHED_END, edge.offset()),
            None => {
                problems.add(MISNAMED_END, edge.offset());
                top
            }
        };
        let open = &mut self.stack[place];
        open.closed = true;
        self.innermost_by_name[open.name.index()] = open.namesake;
        edge.close(&mut intervals[open.interval], run);
        while self.stack.pop_if(|open| open.closed).is_some() {}
    }

    /// Leaves what is still open unfinished, and is then ready for another stack.
    pub fn end_stack(&mut self, problems: &mut Problems) {
        for open in self.stack.drain(..).filter(|open| !open.closed) {
            self.innermost_by_name[open.name.index()] = None;
            problems.add(UNFINISHED, open.offset);
        }
    }
}
