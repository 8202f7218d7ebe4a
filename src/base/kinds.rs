//! The kinds of tracks and slices, and the counts of what a run holds.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TrackKind {
    /// Instants and objects of a process or of the whole run.
    Events,
    Counter,
    ThreadState,
    Thread,
    Async,
}

impl TrackKind {
    /// SQL's `track.kind`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Events => "events",
            Self::Counter => "counter",
            Self::ThreadState => "thread_state",
            Self::Thread => "thread",
            Self::Async => "async",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SliceKind {
    Span,
    Instant,
    /// It began and never ended: drawn to the end of the run, and left out of duration statistics.
    Unfinished,
}

impl SliceKind {
    /// SQL's `slice.kind`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Span => "span",
            Self::Instant => "instant",
            Self::Unfinished => "unfinished",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    /// Instants and unfinished slices too.
    pub slices: u64,
    pub counter_points: u64,
    pub flows: u64,
    /// Of all events.
    pub samples: u64,
}
