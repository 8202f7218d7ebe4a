//! Finds the rows that may meet a plan's constraints, by whichever way leaves the fewest.

use std::ops::Range;
use std::rc::Rc;

use tracedrop_analysis::tables::Order;
use tracedrop_base::table::Cell;

use crate::arg::ArgReader;
use crate::arg_joins::Hint;
use crate::bounds::Bounds;
use crate::index::Index;
use crate::plan::{Operator, Plan};
use crate::relation::Relation;

/// Checking this many rows costs no more than looking for fewer.
const FEW_ROWS: usize = 16;

/// Candidates: every row that meets the constraints, and perhaps others.
#[derive(Default)]
pub struct Scan {
    /// Row numbers, or places in `index`, each range of one value.
    pub ranges: Vec<Range<u32>>,
    pub index: Option<Rc<Index>>,
}

impl Scan {
    pub fn len(&self) -> usize {
        self.ranges.iter().map(Range::len).sum()
    }

    /// Whether its rows ascend.
    pub fn is_as_stored(&self) -> bool {
        self.index.is_none() || self.ranges.len() <= 1
    }

    pub fn row_at(&self, place: u32) -> u32 {
        self.index.as_ref().map_or(place, |index| index.rows[place as usize])
    }

    fn or_fewer(self, mut other: Self, keeps_order: bool) -> Self {
        other.ranges.retain(|range| !range.is_empty());
        if other.len() < self.len() && (other.is_as_stored() || !keeps_order) { other } else { self }
    }
}

pub struct Search<'a> {
    relation: &'a Relation,
    plan: &'a Plan,
    values: &'a [Cell<'a>],
    args: &'a ArgReader,
    /// What binary searches in the ordered columns leave.
    pub rows: Range<u32>,
}

impl<'a> Search<'a> {
    pub fn new(relation: &'a Relation, plan: &'a Plan, values: &'a [Cell<'a>], args: &'a ArgReader) -> Self {
        let mut this = Self { relation, plan, values, args, rows: 0..relation.row_count() };
        let mut given = plan.constraints.iter().zip(values);
        if given.any(|((_, operator), value)| !operator.is_null_test() && matches!(value, Cell::Null)) {
            this.rows = 0..0;
        }
        for column in this.columns(|order| matches!(order, Order::Id | Order::Ascending)) {
            this.rows = overlap(&this.rows, &relation.search(column, this.bounds(column)));
        }
        if let Some(column) = this.window().filter(|_| !this.rows.is_empty() && relation.is_in_one_part(&this.rows)) {
            let span = &relation.spans[relation.span_of(this.rows.start)];
            this.rows = overlap(&this.rows, &relation.search_part(span, column, this.bounds(column)));
        }
        this
    }

    /// `examined` counts the rows that this loop of the query has looked at so far. An index costs about one scan of
    /// the table, so it is made once that much has gone by without one. With `keeps_order`, the rows ascend.
    pub fn scan(&self, examined: usize, keeps_order: bool) -> Scan {
        if self.rows.is_empty() {
            return Scan::default();
        }
        let (relation, all) = (self.relation, self.relation.row_count() as usize);
        let mut best = Scan { ranges: Vec::from([self.rows.clone()]), index: None };
        for (&(column, operator), value) in self.plan.constraints.iter().zip(self.values) {
            if let Some(Hint { path, hash }) = Hint::of(value).filter(|_| operator == Operator::HasArg)
                && (examined >= all || relation.has_arg_index(column, path))
            {
                let index = relation.arg_index(column, path, self.args);
                best = best.or_fewer(self.within_rows(Vec::from([index.places_of(hash)]), &index.rows), keeps_order);
            }
        }
        // Equality goes first: it is quick, and what it leaves often makes the other searches needless.
        for wants_equality in [true, false] {
            let window = self.window().filter(|_| !wants_equality);
            if let Some(column) = window {
                best = self.by_window(column, best);
            }
            for column in self.columns(|order| order != Order::Id && order != Order::Ascending) {
                let count = best.len();
                if count <= FEW_ROWS || self.value(column, Operator::Equal).is_some() != wants_equality {
                    continue;
                }
                let has_index = relation.has_index(column) || examined >= all;
                if !has_index || window == Some(column) {
                    continue;
                }
                // An index gives a range for each value, and its rows lie all over the table. So it is worth using if it
                // has few values, or if few of them match a pattern, which it can try on texts that lie side by side.
                let values = relation.index(column).key_count();
                let is_plainly_better = wants_equality || values <= count / 2;
                if is_plainly_better || values <= count && self.pattern(column).is_some() {
                    let found = self.by_index(column);
                    if is_plainly_better || found.len() <= count / 4 {
                        best = best.or_fewer(found, keeps_order);
                    }
                }
            }
        }
        best
    }

    /// The columns that have such an order and a constraint that narrows a search, each once.
    fn columns<F: Fn(Order) -> bool>(&self, wanted: F) -> impl Iterator<Item = usize> + use<'a, F> {
        let (relation, constraints) = (self.relation, &self.plan.constraints);
        let searched = constraints.iter().filter(|(_, operator)| operator.narrows()).map(|&(column, _)| column);
        let earlier = searched.clone();
        let firsts =
            searched.enumerate().filter(move |&(place, column)| earlier.clone().take(place).all(|it| it != column));
        firsts.map(|(_, column)| column).filter(move |&column| wanted(relation.order(column)))
    }

    /// The constrained column that ascends within each part, which is a time.
    fn window(&self) -> Option<usize> {
        self.columns(|order| order == Order::AscendingInPart).next()
    }

    fn value(&self, column: usize, operator: Operator) -> Option<&Cell<'a>> {
        Some(&self.values[self.plan.constraints.iter().position(|&constraint| constraint == (column, operator))?])
    }

    fn pattern(&self, column: usize) -> Option<(Operator, &Cell<'a>)> {
        [Operator::Glob, Operator::Like].into_iter().find_map(|how| Some((how, self.value(column, how)?)))
    }

    fn bounds(&self, column: usize) -> Bounds {
        let mut bounds = Bounds::ALL;
        for (&(_, operator), value) in
            self.plan.constraints.iter().zip(self.values).filter(|((of, _), _)| *of == column)
        {
            bounds.narrow(operator, value);
        }
        bounds
    }

    fn by_index(&self, column: usize) -> Scan {
        let index = self.relation.index(column);
        let ranges = match (self.value(column, Operator::Equal), self.pattern(column), self.bounds(column)) {
            (Some(value), ..) => index.equal_to(value),
            (_, Some((operator, pattern)), _) => index.matching(operator, pattern),
            (.., Bounds::ALL) => index.all(),
            (.., bounds) => index.within(bounds),
        };
        self.within_rows(ranges, index)
    }

    fn within_rows(&self, mut ranges: Vec<Range<u32>>, index: &Rc<Index>) -> Scan {
        if self.rows.len() < self.relation.row_count() as usize {
            ranges.iter_mut().for_each(|places| *places = index.restrict(places, &self.rows));
        }
        Scan { ranges, index: Some(index.clone()) }
    }

    /// Searches each part, unless `best` has fewer rows than that would visit.
    fn by_window(&self, column: usize, best: Scan) -> Scan {
        let relation = self.relation;
        let spans = &relation.spans[relation.span_of(self.rows.start)..=relation.span_of(self.rows.end - 1)];
        if spans.len() == 1 || best.len() <= spans.len() * FEW_ROWS {
            return best;
        }
        let bounds = self.bounds(column);
        let ranges = spans.iter().map(|span| overlap(&relation.search_part(span, column, bounds), &self.rows));
        best.or_fewer(Scan { ranges: ranges.collect(), index: None }, true)
    }
}

fn overlap(left: &Range<u32>, right: &Range<u32>) -> Range<u32> {
    left.start.max(right.start)..left.end.min(right.end)
}
