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
use crate::plan::{Plan, Term};
use crate::relation::Relation;
use crate::scan::{Scan, Search};
use crate::sort::{Leaders, sort_rows};

/// The most rows in a batch. Their slices fit in the processor's cache.
pub const BATCH_ROWS: usize = 256;
/// How many rows the first pass of a sort picks.
const FIRST_SORTED_ROWS: usize = if cfg!(test) { 2 } else { 1024 };
/// Sorting a row takes about as long as passing over this many in an index.
const INDEXED_PER_SORTED: usize = 16;

pub struct Selection {
    relation: Rc<Relation>,
    source: Source,
}

enum Source {
    Walk(Walk),
    Merge(Merge),
    Sort(Box<Sort>),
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
        let search = Search::new(relation, plan, values, args);
        let stored = stored_order(relation, &search.rows, &plan.order);
        // In a loop that asks for the first row in some order, sorting each time would be quadratic.
        let scan = search.scan(*examined, stored.is_some() && !plan.order.is_empty() && *examined > 0);
        let filters = plan.constraints.iter().zip(values).filter_map(|(&(column, operator), value)| {
            Filter::new(column, relation.definition.columns[column].kind, operator, value)
        });
        let mut walk = Walk::new(scan, filters.collect());
        let index_column = walk.scan.index.as_ref().map(|index| index.column);
        let source = match (stored.filter(|_| walk.scan.is_as_stored()), &plan.order[..]) {
            (_, []) => Source::Walk(walk),
            (Some(Stored::Throughout { descending }), _) => Source::Walk(Walk { backwards: descending, ..walk }),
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
        Self { relation: relation.clone(), source }
    }

    /// Replaces `batch` with up to `most` further rows, which may be none although more follow.
    pub fn fill(&mut self, batch: &mut Vec<u32>, most: usize, examined: &mut usize) {
        batch.clear();
        match &mut self.source {
            Source::Walk(walk) => walk.fill(&self.relation, batch, most, examined),
            Source::Merge(merge) => merge.fill(&self.relation, batch, most, examined),
            Source::Sort(sort) => sort.fill(&self.relation, batch, most, examined),
        }
    }

    pub fn has_ended(&self) -> bool {
        match &self.source {
            Source::Walk(walk) => walk.has_ended(),
            Source::Merge(merge) => merge.parts.is_empty(),
            Source::Sort(sort) => sort.leaders.is_none() && sort.sorted.len() == 0,
        }
    }

    /// Whether consecutive rows are likely to lie far apart in memory.
    pub fn is_scattered(&self) -> bool {
        match &self.source {
            Source::Walk(walk) => walk.scan.index.is_some(),
            Source::Merge(_) => false,
            Source::Sort(_) => true,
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

/// Goes through the ranges of a scan.
struct Walk {
    scan: Scan,
    backwards: bool,
    filters: Vec<Filter>,
    /// If only some of the scan's rows are wanted, a bit for each row of the table.
    wanted: Option<Vec<u64>>,
    /// What is left of one range, and the number of ranges that have been entered.
    current: Range<u32>,
    entered: usize,
}

impl Walk {
    fn new(scan: Scan, filters: Vec<Filter>) -> Self {
        Self { scan, backwards: false, filters, wanted: None, current: 0..0, entered: 0 }
    }

    fn has_ended(&self) -> bool {
        self.current.is_empty() && self.entered == self.scan.ranges.len()
    }

    fn fill(&mut self, relation: &Relation, batch: &mut Vec<u32>, most: usize, examined: &mut usize) {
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
            keep_accepted(relation, filter, batch);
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

    /// Passes `each` all the rows, a batch at a time.
    fn for_each(&mut self, relation: &Relation, examined: &mut usize, mut each: impl FnMut(&[u32])) {
        let mut batch = Vec::new();
        (self.current, self.entered) = (0..0, 0);
        while !self.has_ended() {
            batch.clear();
            self.fill(relation, &mut batch, BATCH_ROWS, examined);
            each(&batch);
        }
    }

    /// The same rows, in the order of the index of the plan's terms. They are filtered first, where they lie in sequence.
    fn by_index(mut self, relation: &Relation, plan: &Plan, examined: &mut usize) -> Self {
        let wanted = (!plan.constraints.is_empty()).then(|| {
            let mut wanted = vec![0; relation.row_count() as usize / 64 + 1];
            self.for_each(relation, examined, |rows| {
                rows.iter().for_each(|&row| wanted[row as usize / 64] |= 1_u64 << (row % 64));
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

fn keep_accepted(relation: &Relation, filter: &mut Filter, rows: &mut Vec<u32>) {
    let (near, column, mut kept) = (Shared::new(0), filter.column, 0);
    // With no branch on the verdict, which the processor could not predict.
    for place in 0..rows.len() {
        let row = rows[place];
        rows[kept] = row;
        kept += usize::from(filter.accepts(&relation.cell_near(&near, row, column)));
    }
    rows.truncate(kept);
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
        self.filters.iter_mut().for_each(|filter| keep_accepted(relation, filter, batch));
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
            self.walk.for_each(relation, examined, |rows| leaders.offer(relation, rows));
            let (mut rows, next) = leaders.finish();
            sort_rows(relation, &mut rows, &self.terms);
            (self.sorted, self.leaders) = (rows.into_iter(), next);
        }
        batch.extend(self.sorted.by_ref().take(most));
    }
}
