//! Finds the first free row for intervals that arrive in order of start.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// Nested slices get the row they ask for at once. Only overlaps search, and then each row is in one of two sets that
/// are corrected as they are used, so that ten thousand open requests do not cost ten thousand steps each.
#[derive(Default)]
pub(super) struct RowEnds {
    ends: Vec<i64>,
    /// Rows by the end they had when last looked at, which is no later than their true end.
    busy: BinaryHeap<Reverse<(i64, usize)>>,
    maybe_free: BTreeSet<usize>,
}

impl RowEnds {
    /// Takes the first row from `from` on that is free at `start`, until `end`. `from` is at most the number of rows.
    #[inline]
    pub fn occupy(&mut self, from: usize, start: i64, end: i64) -> usize {
        let row = if self.ends.get(from).is_some_and(|&busy_until| busy_until > start) {
            self.search(from, start)
        } else {
            from
        };
        match self.ends.get_mut(row) {
            Some(row_end) => *row_end = end,
            None => self.ends.push(end),
        }
        row
    }

    fn search(&mut self, from: usize, start: i64) -> usize {
        let known = self.busy.len() + self.maybe_free.len();
        self.maybe_free.extend(known..self.ends.len());
        while let Some(&Reverse((_, row))) = self.busy.peek().filter(|Reverse((end, _))| *end <= start) {
            self.busy.pop();
            self.maybe_free.insert(row);
        }
        while let Some(&row) = self.maybe_free.range(from..).next() {
            if self.ends[row] <= start {
                return row;
            }
            self.maybe_free.remove(&row);
            self.busy.push(Reverse((self.ends[row], row)));
        }
        self.ends.len()
    }
}
