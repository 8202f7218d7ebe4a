//! The rows that a plan asks for, filtered and in its order. They are worked out a batch at a time, so a `LIMIT`, a
//! `min()` or a reader who looks only at the first rows does not pay for the rest.

use std::cell::Cell as Shared;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;
use std::rc::Rc;

use tracedrop_analysis::tables::{Kind, Order};
use tracedrop_base::table::Cell;

use crate::arg::ArgReader;
use crate::filter::Filter;
use crate::groups::Groups;
use crate::merging::Merging;
use crate::plan::{Plan, Term};
use crate::relation::Relation;
use crate::scan::{Scan, Search};
use crate::sort::{Leaders, sort_rows};
use crate::walk::Walk;
use crate::window::Partitions;

/// How many rows the first pass of a sort picks.
const FIRST_SORTED_ROWS: usize = if cfg!(test) { 2 } else { 1024 };
/// Sorting a row takes about as long as passing over this many in an index.
const INDEXED_PER_SORTED: usize = 16;

pub struct Selection {
    /// The table that the rows are numbered in. If they were merged, it has the first row of each of `groups`.
    pub relation: Rc<Relation>,
    pub groups: Option<Rc<Groups>>,
    /// For window functions, all its rows.
    pub partitions: Option<Rc<Partitions>>,
    source: Source,
}

enum Source {
    Walk(Walk),
    Merge(Merge),
    Sort(Box<Sort>),
    /// The places in `partitions` that are left.
    Window(Range<usize>),
}

/// How a plan's order follows from the order in which rows are stored.
#[derive(Clone, Copy)]
enum Stored {
    Throughout { descending: bool },
    InEachPart(Term),
}

impl Selection {
    /// `examined` counts the rows that this loop of the query has looked at, and includes this selection's from now on.
    pub fn new(relation: &Rc<Relation>, plan: &Plan, values: &[Cell], args: &ArgReader, examined: &mut usize) -> Self {
        if let Some(window) = &plan.window {
            let partitions = Rc::new(Partitions::new(relation, window, &values[0]));
            let source = Source::Window(0..partitions.rows.len());
            return Self { relation: relation.clone(), groups: None, partitions: Some(partitions), source };
        }
        match plan.merging.as_ref().and_then(|merging| merging.of_whole_table(relation)) {
            Some(groups) => Self::among(&groups.firsts, plan, None, values, args, examined).standing_for(groups),
            None => Self::among(relation, plan, plan.merging.as_ref(), values, args, examined),
        }
    }

    fn standing_for(self, groups: Rc<Groups>) -> Self {
        Self { groups: Some(groups), ..self }
    }

    fn among(
        relation: &Rc<Relation>,
        plan: &Plan,
        merging: Option<&Merging>,
        values: &[Cell],
        args: &ArgReader,
        examined: &mut usize,
    ) -> Self {
        let search = Search::new(relation, plan, values, args);
        let stored = stored_order(relation, &search.rows, &plan.order);
        // In a loop that asks for the first row in some order, sorting each time would be quadratic.
        let scan = search.scan(*examined, stored.is_some() && !plan.order.is_empty() && *examined > 0);
        let filters = plan.constraints.iter().zip(values).filter_map(|(&(column, operator), value)| {
            Filter::new(column, relation.definition.columns[column].kind, operator, value)
        });
        let mut walk = Walk::new(scan, filters.collect());
        if let Some(groups) = merging.and_then(|merging| merging.of_walk(relation, &mut walk, examined)) {
            let in_order = Plan { order: plan.order.clone(), ..Plan::default() };
            return Self::among(&groups.firsts, &in_order, None, &[], args, &mut 0).standing_for(groups);
        }
        let index_column = walk.scan.index.as_ref().map(|index| index.column);
        let source = match (stored.filter(|_| walk.scan.is_as_stored()), &plan.order[..]) {
            (_, []) => Source::Walk(walk),
            (Some(Stored::Throughout { descending }), _) => {
                walk.backwards = descending;
                Source::Walk(walk)
            }
            (Some(Stored::InEachPart(term)), _) => Source::Merge(Merge::new(relation, walk, term, examined)),
            (None, [only]) if index_column == Some(only.column) => {
                if only.descending {
                    walk.scan.ranges.reverse();
                }
                Source::Walk(walk)
            }
            _ if is_worth_an_index(relation, plan, &walk.scan) => Source::Walk(walk.by_index(relation, plan, examined)),
            (_, [first, ..]) => {
                let leaders = Some(Leaders::new(*first, FIRST_SORTED_ROWS, None));
                Source::Sort(Box::new(Sort { walk, terms: plan.order.clone(), leaders, sorted: Default::default() }))
            }
        };
        Self { relation: relation.clone(), groups: None, partitions: None, source }
    }

    /// Replaces `batch` with up to `most` further rows, which may be none although more follow.
    pub fn fill(&mut self, batch: &mut Vec<u32>, most: usize, examined: &mut usize) {
        batch.clear();
        match &mut self.source {
            Source::Walk(walk) => walk.fill(&self.relation, batch, most, examined),
            Source::Merge(merge) => merge.fill(&self.relation, batch, most, examined),
            Source::Sort(sort) => sort.fill(&self.relation, batch, most, examined),
            Source::Window(places) => {
                let rows = self.partitions.as_ref().map_or(&[][..], |partitions| &partitions.rows);
                batch.extend(places.take(most).map(|place| rows[place]));
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        match &self.source {
            Source::Walk(walk) => walk.has_ended(),
            Source::Merge(merge) => merge.parts.is_empty(),
            Source::Sort(sort) => sort.leaders.is_none() && sort.sorted.len() == 0,
            Source::Window(places) => places.start == places.end,
        }
    }
}

fn stored_order(relation: &Relation, rows: &Range<u32>, terms: &[Term]) -> Option<Stored> {
    if rows.len() <= 1 || terms.is_empty() {
        return Some(Stored::Throughout { descending: false });
    }
    let (order, near) = (|term: &Term| relation.order(term.column), Shared::new(0));
    let is_constant = |term: &&Term| {
        let [first, last] = [rows.start, rows.end - 1].map(|row| relation.cell_near(&near, row, term.column));
        order(term) == Order::Ascending && first == last
    };
    let mut terms = &terms[terms.iter().take_while(is_constant).count()..];
    let descending = terms.first().is_some_and(|first| first.descending);
    // Ids leave no ties for later terms, and stored rows that tie come by their ids.
    if let Some(id) = terms.iter().position(|term| order(term) == Order::Id && term.descending == descending) {
        terms = &terms[..id];
    }
    let throughout = Some(Stored::Throughout { descending });
    match *terms {
        [] => throughout,
        [only] if order(&only) == Order::Ascending => throughout,
        [only] if order(&only) == Order::AscendingInPart && relation.is_in_one_part(rows) => throughout,
        [only] if order(&only) == Order::AscendingInPart => Some(Stored::InEachPart(only)),
        [outer, inner] if [order(&outer), order(&inner)] == [Order::Ascending, Order::AscendingInPart] => {
            throughout.filter(|_| inner.descending == descending && relation.tells_parts_apart(outer.column, rows))
        }
        _ => None,
    }
}

/// An index is kept for later queries, but takes the whole table.
fn is_worth_an_index(relation: &Relation, plan: &Plan, scan: &Scan) -> bool {
    let repeats = |term: &Term| matches!(relation.order(term.column), Order::Unordered | Order::Ascending);
    let has_few_values = match &plan.order[..] {
        [only] => plan.is_grouping || relation.definition.columns[only.column].kind == Kind::Text,
        terms => plan.is_grouping && terms.iter().all(|term| repeats(term) && !term.descending),
    };
    has_few_values && scan.len() >= relation.row_count() as usize / INDEXED_PER_SORTED
}

/// Merges the parts of a table, such as its tracks, by a column that ascends within each.
struct Merge {
    scan: Scan,
    filters: Vec<Filter>,
    term: Term,
    /// For each part that has rows left: the key of its next row, its span, and its places in the scan.
    parts: BinaryHeap<Reverse<(MergeKey, usize, u32, u32)>>,
}

/// A value and its row, both inverted for a descending order.
type MergeKey = (i64, u32);

impl Merge {
    fn new(relation: &Relation, Walk { scan, filters, .. }: Walk, term: Term, examined: &mut usize) -> Self {
        let (mut this, mut parts) = (Self { scan, filters, term, parts: BinaryHeap::new() }, Vec::new());
        for mut rest in this.scan.ranges.iter().cloned() {
            while !rest.is_empty() {
                let span = relation.span_of(this.scan.row_at(rest.start));
                let end = match &this.scan.index {
                    Some(index) => index.restrict(&rest, &relation.spans[span].rows).end,
                    None => rest.end.min(relation.spans[span].rows.end),
                };
                parts.push(Reverse((
                    merge_key(relation, &this.scan, term, span, rest.start..end),
                    span,
                    rest.start,
                    end,
                )));
                rest.start = end;
            }
        }
        *examined = examined.saturating_add(parts.len());
        this.parts = parts.into();
        this
    }

    fn fill(&mut self, relation: &Relation, batch: &mut Vec<u32>, most: usize, examined: &mut usize) {
        while batch.len() < most
            && let Some(mut first) = self.parts.peek_mut()
        {
            let Reverse(((_, row), span, start, end)) = *first;
            let (row, rest) = if self.term.descending { (!row, start..end - 1) } else { (row, start + 1..end) };
            batch.push(row);
            if rest.is_empty() {
                PeekMut::pop(first);
            } else {
                *first = Reverse((
                    merge_key(relation, &self.scan, self.term, span, rest.clone()),
                    span,
                    rest.start,
                    rest.end,
                ));
            }
        }
        *examined = examined.saturating_add(batch.len());
        self.filters.iter_mut().for_each(|filter| filter.keep_accepted(relation, batch));
    }
}

fn merge_key(relation: &Relation, scan: &Scan, term: Term, span: usize, places: Range<u32>) -> MergeKey {
    let row = scan.row_at(if term.descending { places.end - 1 } else { places.start });
    let value = relation.integer(&relation.spans[span], row, term.column);
    if term.descending { (!value, !row) } else { (value, row) }
}

/// Sorts in passes, each of which picks many more of the following rows than the pass before.
struct Sort {
    walk: Walk,
    terms: Vec<Term>,
    /// For the next pass.
    leaders: Option<Leaders>,
    sorted: std::vec::IntoIter<u32>,
}

impl Sort {
    fn fill(&mut self, relation: &Relation, batch: &mut Vec<u32>, most: usize, examined: &mut usize) {
        if let Some(mut leaders) = self.leaders.take_if(|_| self.sorted.len() == 0) {
            self.walk.for_each(relation, examined, &mut |rows| {
                leaders.offer(relation, rows);
                Some(())
            });
            let (mut rows, next) = leaders.finish();
            sort_rows(relation, &mut rows, &self.terms);
            (self.sorted, self.leaders) = (rows.into_iter(), next);
        }
        batch.extend(self.sorted.by_ref().take(most));
    }
}
