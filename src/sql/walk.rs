//! Goes through the ranges of a scan, a batch at a time, and keeps the rows that pass the filters.

use std::cell::Cell as Shared;
use std::ops::Range;

use crate::filter::Filter;
use crate::plan::Plan;
use crate::relation::{BATCH_ROWS, Relation};
use crate::scan::Scan;

pub struct Walk {
    pub scan: Scan,
    pub backwards: bool,
    pub filters: Vec<Filter>,
    /// If only some of the scan's rows are wanted, a bit for each row of the table.
    wanted: Option<Vec<u64>>,
    /// What is left of one range, and the number of ranges that have been entered.
    current: Range<u32>,
    entered: usize,
}

impl Walk {
    pub fn new(scan: Scan, filters: Vec<Filter>) -> Self {
        Self { scan, backwards: false, filters, wanted: None, current: 0..0, entered: 0 }
    }

    pub fn over_all(relation: &Relation) -> Self {
        Self::new(Scan { ranges: Vec::from_iter(std::iter::once(0..relation.row_count())), index: None }, Vec::new())
    }

    pub fn has_ended(&self) -> bool {
        self.current.is_empty() && self.entered == self.scan.ranges.len()
    }

    pub fn fill(&mut self, relation: &Relation, batch: &mut Vec<u32>, most: usize, examined: &mut usize) {
        while batch.len() < most && !self.has_ended() {
            if self.current.is_empty() {
                self.enter_next_range(relation);
            }
            let Range { start, end } = self.current;
            let count = self.current.len().min(most - batch.len()) as u32;
            let (places, before) = (if self.backwards { end - count..end } else { start..start + count }, batch.len());
            self.current = if self.backwards { start..places.start } else { places.end..end };
            match &self.scan.index {
                Some(index) => batch.extend_from_slice(&index.rows[places.start as usize..places.end as usize]),
                None => batch.extend(places),
            }
            if self.backwards {
                batch[before..].reverse();
            }
        }
        *examined = examined.saturating_add(batch.len());
        if let Some(wanted) = &self.wanted {
            batch.retain(|&row| wanted[row as usize / 64] >> (row % 64) & 1 == 1);
        }
        let checked = self.scan.index.as_ref().map(|index| index.column);
        for filter in self.filters.iter_mut().filter(|filter| Some(filter.column) != checked) {
            filter.keep_accepted(relation, batch);
        }
    }

    /// The rows of an index's range have one value in its column, so the first stands for them all there.
    fn enter_next_range(&mut self, relation: &Relation) {
        let place = if self.backwards { self.scan.ranges.len() - 1 - self.entered } else { self.entered };
        (self.current, self.entered) = (self.scan.ranges[place].clone(), self.entered + 1);
        let Some(index) = self.scan.index.as_ref().filter(|_| !self.current.is_empty()) else { return };
        let cell = || relation.cell_near(&Shared::new(0), index.rows[self.current.start as usize], index.column);
        if !self.filters.iter_mut().all(|filter| filter.column != index.column || filter.accepts(&cell())) {
            self.current = 0..0;
        }
    }

    /// Passes `each` all the rows, a batch at a time, until it gives `None`. The walk is then at its start again.
    #[inline(never)]
    pub fn for_each(
        &mut self,
        relation: &Relation,
        examined: &mut usize,
        each: &mut dyn FnMut(&[u32]) -> Option<()>,
    ) -> Option<()> {
        let (mut batch, mut outcome) = (Vec::new(), Some(()));
        while outcome.is_some() && !self.has_ended() {
            batch.clear();
            self.fill(relation, &mut batch, BATCH_ROWS, examined);
            outcome = each(&batch);
        }
        (self.current, self.entered) = (0..0, 0);
        outcome
    }

    /// The same rows, in the order of the index of the plan's terms. They are filtered first, where they lie in sequence.
    pub fn by_index(mut self, relation: &Relation, plan: &Plan, examined: &mut usize) -> Self {
        let wanted = (!plan.constraints.is_empty()).then(|| {
            let mut wanted = vec![0; relation.row_count() as usize / 64 + 1];
            self.for_each(relation, examined, &mut |rows| {
                rows.iter().for_each(|&row| wanted[row as usize / 64] |= 1_u64 << (row % 64));
                Some(())
            });
            wanted
        });
        let index = relation.grouping(&Vec::from_iter(plan.order.iter().map(|term| term.column)));
        let mut ranges = index.all();
        if plan.order[0].descending {
            ranges.reverse();
        }
        Self { wanted, ..Self::new(Scan { ranges, index: Some(index) }, Vec::new()) }
    }
}
