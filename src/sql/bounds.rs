//! The range of integers that a query's `<`, `=` and `>` constraints on one column allow.

use std::ops::RangeInclusive;

use tracedrop_base::table::Cell;

use crate::plan::Operator;

/// It may hold more than the comparisons allow, never less: each row is checked afterwards.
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
        if matches!(operator, Operator::Equal | Operator::Above | Operator::AtLeast) {
            self.low = self.low.max(*around.start());
        }
        if matches!(operator, Operator::Equal | Operator::Below | Operator::AtMost) {
            self.high = self.high.min(*around.end());
        }
    }
}
