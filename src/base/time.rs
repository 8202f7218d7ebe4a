//! Ranges of time, and their division into pixels.

use serde::{Deserialize, Serialize};

use crate::TrackId;

/// Nanoseconds, half-open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TimeRange {
    pub start: i64,
    pub end: i64,
}

impl TimeRange {
    pub const ALL: Self = Self { start: i64::MIN, end: i64::MAX };

    pub const fn new(start: i64, end: i64) -> Self {
        Self { start, end }
    }

    pub fn duration(self) -> i64 {
        self.end.saturating_sub(self.start)
    }

    pub fn contains(self, ts: i64) -> bool {
        self.start <= ts && ts < self.end
    }

    /// The length that both ranges cover.
    pub fn overlap(self, other: Self) -> i64 {
        self.clipped(other).duration().max(0)
    }

    /// The part that lies within `other`. It ends before it starts when there is none.
    pub fn clipped(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    pub fn shifted(self, by: i64) -> Self {
        Self::new(self.start.saturating_add(by), self.end.saturating_add(by))
    }
}

/// `count` equal steps of time. A view asks at the resolution of its pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Buckets {
    pub start: i64,
    /// At least 1.
    pub width: i64,
    pub count: u32,
}

impl Buckets {
    /// Where bucket `index` starts; `edge(count)` is where the last ends.
    pub fn edge(self, index: u32) -> i64 {
        self.start.saturating_add(self.width.saturating_mul(index.into()))
    }

    pub fn range(self) -> TimeRange {
        TimeRange::new(self.start, self.edge(self.count))
    }

    pub fn shifted(self, by: i64) -> Self {
        Self { start: self.start.saturating_add(by), ..self }
    }
}

/// What the user has selected; `None` means everything. One selection drives every page.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Selection {
    pub range: Option<TimeRange>,
    pub tracks: Option<Vec<TrackId>>,
}
