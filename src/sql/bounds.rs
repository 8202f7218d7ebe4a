//! The integers that comparisons leave.

use std::ops::RangeInclusive;

use tracedrop_base::table::Cell;

use crate::plan::Operator;

/// It may hold more than the comparisons allow, never less: SQLite checks every row again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub low: i64,
    pub high: i64,
}

impl Bounds {
    pub const ALL: Self = Self { low: i64::MIN, high: i64::MAX };

    /// Narrows it to the numbers that may compare so with `value`.
    pub fn narrow(&mut self, operator: Operator, value: &Cell) {
        let around: RangeInclusive<i64> = match value.number() {
            Some(Cell::Integer(integer)) => integer..=integer,
            Some(Cell::Real(real)) => real.floor() as i64..=real.ceil() as i64,
            _ => return,
        };
        if matches!(operator, Operator::Equal | Operator::AtLeast) {
            self.low = self.low.max(*around.start());
        }
        if matches!(operator, Operator::Equal | Operator::AtMost) {
            self.high = self.high.min(*around.end());
        }
    }
}
