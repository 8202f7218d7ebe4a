//! A counter's values.

use serde::{Deserialize, Serialize};
use tracedrop_base::TimeRange;

use crate::Column;

/// A value holds until the next point, and the last until the run ends. NaN is a gap.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Point {
    pub ts: i64,
    pub value: f64,
}

/// By bits, so that a gap equals a gap.
impl PartialEq for Point {
    fn eq(&self, other: &Self) -> bool {
        (self.ts, self.value.to_bits()) == (other.ts, other.value.to_bits())
    }
}

impl Column<Point> {
    /// The points in `range`, after the value that holds at its start, which is moved there.
    pub fn within(&self, range: TimeRange) -> impl Iterator<Item = Point> + Clone {
        let [first, end] = [range.start, range.end].map(|edge| self.partition_point(|point| point.ts < edge));
        let starts_on_edge = self.get(first).is_some_and(|point| point.ts == range.start);
        let first = if starts_on_edge { first } else { first.saturating_sub(1) };
        self.pieces(first..end).flatten().map(move |point| Point { ts: point.ts.max(range.start), ..*point })
    }
}
