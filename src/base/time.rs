//! The two kinds of time, ranges of them, and their division into pixels.
//!
//! A time on a run's own clock is an `i64` of nanoseconds, as its file and SQL have it. A time on the axis that all open
//! runs share is a [`SessionTime`]. Only the run's [`Shift`] turns one into the other, so the compiler refuses to compare
//! or store a time on the wrong clock. A length of time belongs to no clock, and is an `i64` too.

use std::fmt;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

use crate::{TrackId, format};

/// Nanoseconds on the shared axis, which starts near the first event. It displays as people read it, such as `1.5 ms`.
///
/// What it points at changes when runs are opened or moved, so anything that is kept holds a run's own time instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionTime(pub i64);

impl SessionTime {
    pub const ZERO: Self = Self(0);

    /// The time at `x` on a chart's axis of time.
    pub fn at_x(x: f64) -> Self {
        Self(x.round() as i64)
    }

    /// Its place on a chart's axis of time.
    pub fn x(self) -> f64 {
        self.0 as f64
    }
}

impl fmt::Display for SessionTime {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format::rounded_time(self.0))
    }
}

impl Add<i64> for SessionTime {
    type Output = Self;

    #[inline]
    fn add(self, length: i64) -> Self {
        self.later(length)
    }
}

impl Sub<i64> for SessionTime {
    type Output = Self;

    #[inline]
    fn sub(self, length: i64) -> Self {
        Self(self.0.saturating_sub(length))
    }
}

impl Sub for SessionTime {
    type Output = i64;

    #[inline]
    fn sub(self, earlier: Self) -> i64 {
        self.since(earlier)
    }
}

/// A time on either clock. Its arithmetic saturates, since files can hold any number.
pub trait Moment: Copy + Ord {
    const EARLIEST: Self;
    const LATEST: Self;

    fn later(self, length: i64) -> Self;

    fn since(self, earlier: Self) -> i64;
}

impl Moment for i64 {
    const EARLIEST: Self = Self::MIN;
    const LATEST: Self = Self::MAX;

    #[inline]
    fn later(self, length: i64) -> Self {
        self.saturating_add(length)
    }

    #[inline]
    fn since(self, earlier: Self) -> i64 {
        self.saturating_sub(earlier)
    }
}

impl Moment for SessionTime {
    const EARLIEST: Self = Self(i64::MIN);
    const LATEST: Self = Self(i64::MAX);

    #[inline]
    fn later(self, length: i64) -> Self {
        Self(self.0.later(length))
    }

    #[inline]
    fn since(self, earlier: Self) -> i64 {
        self.0.since(earlier.0)
    }
}

/// From `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interval<Time> {
    pub start: Time,
    pub end: Time,
}

/// A range on a run's own clock.
pub type TimeRange = Interval<i64>;

/// A range on the shared axis.
pub type SessionRange = Interval<SessionTime>;

impl<Time: Moment> Interval<Time> {
    pub const ALL: Self = Self { start: Time::EARLIEST, end: Time::LATEST };

    pub const fn new(start: Time, end: Time) -> Self {
        Self { start, end }
    }

    #[inline]
    pub fn duration(self) -> i64 {
        self.end.since(self.start)
    }

    #[inline]
    pub fn contains(self, ts: Time) -> bool {
        self.start <= ts && ts < self.end
    }

    /// The length that both ranges cover.
    #[inline]
    pub fn overlap(self, other: Self) -> i64 {
        self.clipped(other).duration().max(0)
    }

    /// The part that lies within `other`. It ends before it starts when there is none.
    #[inline]
    pub fn clipped(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    /// The same length of time, `by` later on the same clock.
    pub fn shifted(self, by: i64) -> Self {
        Self::new(self.start.later(by), self.end.later(by))
    }
}

/// `count` equal steps of time. A view asks at the resolution of its pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Buckets<Time = SessionTime> {
    pub start: Time,
    /// At least 1.
    pub width: i64,
    pub count: u32,
}

impl<Time: Moment> Buckets<Time> {
    /// Where bucket `index` starts; `edge(count)` is where the last ends.
    #[inline]
    pub fn edge(self, index: u32) -> Time {
        self.start.later(self.width.saturating_mul(index.into()))
    }

    pub fn range(self) -> Interval<Time> {
        Interval::new(self.start, self.edge(self.count))
    }
}

/// Where a run lies on the shared axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shift(i64);

impl Shift {
    /// Draws a clock's zero at the axis's zero.
    pub const NONE: Self = Self(0);

    /// The shift that draws the time `own` of a run's clock at `at`.
    pub fn placing(own: i64, at: SessionTime) -> Self {
        Self(at.0.saturating_sub(own))
    }

    /// The shift that draws the run `by` later.
    pub fn moved(self, by: i64) -> Self {
        Self(self.0.saturating_add(by))
    }

    /// How much later this draws a run than `other` does.
    pub fn since(self, other: Self) -> i64 {
        self.0.saturating_sub(other.0)
    }

    /// Puts a time or a range of the run's own clock on the shared axis.
    #[inline]
    pub fn to_session<Own: Retime<i64, SessionTime>>(self, own: Own) -> Own::Retimed {
        own.retime(|ts| SessionTime(ts.saturating_add(self.0)))
    }

    /// Puts a time, a range or buckets of the shared axis on the run's own clock.
    #[inline]
    pub fn to_own<Session: Retime<SessionTime, i64>>(self, session: Session) -> Session::Retimed {
        session.retime(|ts| ts.0.saturating_sub(self.0))
    }
}

/// What a [`Shift`] can carry from one clock to the other.
pub trait Retime<From, To> {
    type Retimed;

    fn retime(self, convert: impl Fn(From) -> To) -> Self::Retimed;
}

impl<From: Moment, To> Retime<From, To> for From {
    type Retimed = To;

    #[inline]
    fn retime(self, convert: impl Fn(From) -> To) -> To {
        convert(self)
    }
}

impl<From, To> Retime<From, To> for Interval<From> {
    type Retimed = Interval<To>;

    #[inline]
    fn retime(self, convert: impl Fn(From) -> To) -> Interval<To> {
        Interval { start: convert(self.start), end: convert(self.end) }
    }
}

impl<From, To> Retime<From, To> for Buckets<From> {
    type Retimed = Buckets<To>;

    fn retime(self, convert: impl Fn(From) -> To) -> Buckets<To> {
        Buckets { start: convert(self.start), width: self.width, count: self.count }
    }
}

/// What the user has selected; `None` means everything. One selection drives every page.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Selection {
    pub range: Option<SessionRange>,
    pub tracks: Option<Vec<TrackId>>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shift_carries_times_both_ways() {
        let shift = Shift::placing(1_700_000_000_000_000_000, SessionTime(40)).moved(2);
        let own = TimeRange::new(1_700_000_000_000_000_001, 1_700_000_000_000_000_011);
        assert_eq!(shift.to_session(own), SessionRange::new(SessionTime(43), SessionTime(53)));
        assert_eq!(shift.to_own(SessionTime::ZERO), 1_699_999_999_999_999_958);
    }

    #[test]
    fn all_time_covers_a_shifted_run_without_overflow() {
        for own in [i64::MIN / 2, 0, i64::MAX / 2] {
            assert!(Shift::placing(own, SessionTime::ZERO).to_own(SessionRange::ALL).contains(own));
        }
    }
}
