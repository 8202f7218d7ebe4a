//! Finds the rows that may meet a plan's constraints, by whichever way leaves the fewest.

use std::ops::Range;
use std::rc::Rc;

use tracedrop_analysis::tables::{Kind, Order};
use tracedrop_base::table::Cell;

use crate::bounds::Bounds;
use crate::index::Index;
use crate::plan::{Delivery, Operator, Plan};
use crate::relation::Relation;

/// Checking this many rows costs no more than looking for fewer.
const FEW_ROWS: usize = 16;

#[derive(Default)]
pub struct Scan {
    /// Row numbers, or places in `index`, each range of one value.
    pub ranges: Vec<Range<u32>>,
    pub index: Option<Rc<Index>>,
}

struct Search<'a> {
    relation: &'a Relation,
    plan: &'a Plan,
    values: &'a [Cell<'a>],
    /// What the columns that ascend through the table leave.
    rows: Range<u32>,
}

impl Scan {
    pub fn len(&self) -> usize {
        self.ranges.iter().map(Range::len).sum()
    }

    /// `scanned` counts the rows that this loop of the query has read so far. An index costs about one scan of the
    /// table, so it is made once that much has gone by without one.
    pub fn new(relation: &Relation, plan: &Plan, values: &[Cell], scanned: usize) -> Self {
        if values.contains(&Cell::Null) {
            return Self::default();
        }
        let mut search = Search { relation, plan, values, rows: 0..relation.row_count() };
        for column in search.columns(|order| matches!(order, Order::Id | Order::Ascending)) {
            let found = relation.search(column, search.bounds(column));
            search.rows = search.rows.start.max(found.start)..search.rows.end.min(found.end);
        }
        if search.rows.is_empty() {
            return Self::default();
        }
        if let Delivery::ByIndex { column, descending } = plan.delivery {
            let mut scan = search.by_index(column);
            if descending {
                scan.ranges.reverse();
            }
            return scan;
        } else if let Delivery::Grouped { first, others } = &plan.delivery {
            let index = relation.grouping(*first, others);
            return search.within_rows(index.all(), &index);
        }

        let all = relation.row_count() as usize;
        let window = search.columns(|order| order == Order::AscendingInPart).next();
        let mut best = Self { ranges: Vec::from([search.rows.clone()]), index: None };
        // Equality goes first: it is quick, and what it leaves often makes the other searches needless.
        for wants_equality in [true, false] {
            if let Some(column) = window.filter(|_| !wants_equality) {
                best = search.by_window(column, best);
            }
            for column in search.columns(|order| order != Order::Id && order != Order::Ascending) {
                let count = best.len();
                if count <= FEW_ROWS || search.value(column, Operator::Equal).is_some() != wants_equality {
                    continue;
                }
                // Names are few, and the next query is likely to ask by name again.
                let is_text = relation.definition.columns[column].kind == Kind::Text;
                let has_index = relation.has_index(column) || scanned >= all || is_text && count == all;
                let is_window = window == Some(column) && !wants_equality;
                if has_index && !is_window && (wants_equality || relation.index(column).key_count() <= count) {
                    best = best.or_fewer(search.by_index(column), plan);
                }
            }
        }
        best
    }

    fn or_fewer(self, mut other: Self, plan: &Plan) -> Self {
        other.ranges.retain(|range| !range.is_empty());
        let is_as_stored = other.index.is_none() || other.ranges.len() <= 1;
        if other.len() < self.len() && (is_as_stored || plan.delivery == Delivery::AnyOrder) { other } else { self }
    }
}

impl<'a> Search<'a> {
    /// The constrained columns with such an order, each once.
    fn columns<F: Fn(Order) -> bool>(&self, wanted: F) -> impl Iterator<Item = usize> + use<'a, F> {
        let (relation, constraints) = (self.relation, &self.plan.constraints);
        let firsts = constraints
            .iter()
            .enumerate()
            .filter(|&(place, &(column, _))| constraints[..place].iter().all(|&(earlier, _)| earlier != column));
        firsts.map(|(_, &(column, _))| column).filter(move |&column| wanted(relation.order(column)))
    }

    fn value(&self, column: usize, operator: Operator) -> Option<&Cell<'a>> {
        Some(&self.values[self.plan.constraints.iter().position(|&constraint| constraint == (column, operator))?])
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
        let pattern =
            [Operator::Glob, Operator::Like].into_iter().find_map(|how| Some((how, self.value(column, how)?)));
        let ranges = match (self.value(column, Operator::Equal), pattern, self.bounds(column)) {
            (Some(value), ..) => index.equal_to(value),
            (_, Some((operator, pattern)), _) => index.matching(operator, pattern),
            (.., Bounds::ALL) => index.all(),
            (.., bounds) => index.within(bounds),
        };
        self.within_rows(ranges, index)
    }

    fn within_rows(&self, mut ranges: Vec<Range<u32>>, index: &Rc<Index>) -> Scan {
        if self.rows.len() < index.rows.len() {
            ranges.iter_mut().for_each(|places| *places = index.restrict(places, &self.rows));
        }
        Scan { ranges, index: Some(index.clone()) }
    }

    /// Searches each part, unless `best` has fewer rows than that would visit.
    fn by_window(&self, column: usize, best: Scan) -> Scan {
        let relation = self.relation;
        let spans = &relation.spans[relation.span_of(self.rows.start)..=relation.span_of(self.rows.end - 1)];
        if best.len() <= spans.len() * FEW_ROWS {
            return best;
        }
        let bounds = self.bounds(column);
        let found = spans.iter().map(|span| relation.search_part(span, column, bounds));
        let ranges = found.map(|rows| rows.start.max(self.rows.start)..rows.end.min(self.rows.end)).collect();
        best.or_fewer(Scan { ranges, index: None }, self.plan)
    }
}
