//! A loaded table: its parts under one numbering of rows, and the indexes that queries have needed so far.

use std::cell::{Cell as Shared, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_model::Trace;
use tracedrop_protocol::table::{Cell, Value};
use tracedrop_protocol::{Failure, RunId};

use crate::bounds::Bounds;
use crate::definition::{Definition, Order, Parts};
use crate::index::Index;

pub struct Relation {
    pub definition: &'static Definition,
    parts: Box<dyn Parts>,
    /// Only those that have rows.
    pub spans: Vec<PartSpan>,
    runs_ascend: bool,
    indexes: Vec<OnceCell<Rc<Index>>>,
    /// The latest index of several columns.
    grouping: RefCell<Option<(Vec<usize>, Rc<Index>)>>,
}

pub struct PartSpan {
    part: usize,
    run: Option<RunId>,
    pub rows: Range<u32>,
}

#[derive(Default)]
struct Loaded(RefCell<FxHashMap<&'static str, Rc<Relation>>>);

impl Relation {
    pub fn load(definition: &'static Definition, trace: &Trace, arguments: &[Value]) -> Result<Rc<Self>, Failure> {
        if !definition.parameters.is_empty() {
            return Self::new(definition, trace, arguments).map(Rc::new);
        }
        let loaded = trace.memo.get_or_make(Loaded::default);
        if let Some(relation) = loaded.0.borrow().get(definition.name) {
            return Ok(relation.clone());
        }
        let relation = Rc::new(Self::new(definition, trace, &[])?);
        loaded.0.borrow_mut().insert(definition.name, relation.clone());
        Ok(relation)
    }

    fn new(definition: &'static Definition, trace: &Trace, arguments: &[Value]) -> Result<Self, Failure> {
        let parts = (definition.load)(trace, arguments)?;
        let mut spans: Vec<PartSpan> = Vec::new();
        for (part, (run, rows)) in parts.shape().into_iter().enumerate().filter(|(_, (_, rows))| *rows > 0) {
            let start = spans.last().map_or(0, |span| span.rows.end);
            let end = u32::try_from(start as usize + rows)
                .map_err(|_| Failure::new(format!("{} has more than 4 billion rows.", definition.name)))?;
            spans.push(PartSpan { part, run, rows: start..end });
        }
        let runs_ascend = spans.iter().all(|span| span.run.is_some()) && spans.is_sorted_by_key(|span| span.run);
        let indexes = definition.columns.iter().map(|_| OnceCell::new()).collect();
        Ok(Self { definition, parts, spans, runs_ascend, indexes, grouping: RefCell::default() })
    }

    pub fn row_count(&self) -> u32 {
        self.spans.last().map_or(0, |span| span.rows.end)
    }

    fn is_run_id(&self, column: usize) -> bool {
        column + 1 == self.indexes.len()
    }

    pub fn order(&self, column: usize) -> Order {
        if self.is_run_id(column) && self.runs_ascend {
            Order::Ascending
        } else {
            self.definition.columns[column].order
        }
    }

    /// The place in `spans` of the part that holds `row`.
    pub fn span_of(&self, row: u32) -> usize {
        self.spans.partition_point(|span| span.rows.end <= row)
    }

    #[inline]
    pub fn cell(&self, span: &PartSpan, row: u32, column: usize) -> Cell<'_> {
        if self.is_run_id(column) {
            return span.run.map(|run| run.0).into();
        }
        self.parts.cell(span.part, (row - span.rows.start) as usize, column)
    }

    /// `near` is the place in `spans` that was read last, which most often holds the next row too.
    #[inline]
    pub fn cell_near(&self, near: &Shared<usize>, row: u32, column: usize) -> Cell<'_> {
        if !self.spans.get(near.get()).is_some_and(|span| span.rows.contains(&row)) {
            near.set(self.span_of(row));
        }
        self.cell(&self.spans[near.get()], row, column)
    }

    fn integer(&self, span: &PartSpan, row: u32, column: usize) -> i64 {
        match self.cell(span, row, column) {
            Cell::Integer(integer) => integer,
            _ => i64::MIN,
        }
    }

    /// How many different values a column that ascends through the table can have.
    pub fn spread(&self, column: usize) -> u64 {
        let ends = self.spans.first().zip(self.spans.last());
        ends.map_or(1, |(first, last)| {
            let highest = self.integer(last, last.rows.end - 1, column);
            highest.abs_diff(self.integer(first, 0, column)).saturating_add(1)
        })
    }

    /// The rows within `bounds` of a column that ascends through the table.
    pub fn search(&self, column: usize, bounds: Bounds) -> Range<u32> {
        let first_from = |value| {
            let before = self.spans.partition_point(|span| self.integer(span, span.rows.start, column) < value);
            before.checked_sub(1).map_or(0, |span| self.first_from(&self.spans[span], column, value))
        };
        first_from(bounds.low)..bounds.high.checked_add(1).map_or(self.row_count(), first_from)
    }

    /// The rows of one part within `bounds` of a column that ascends in it.
    pub fn search_part(&self, span: &PartSpan, column: usize, bounds: Bounds) -> Range<u32> {
        let first_from = |value| self.first_from(span, column, value);
        first_from(bounds.low)..bounds.high.checked_add(1).map_or(span.rows.end, first_from)
    }

    fn first_from(&self, span: &PartSpan, column: usize, value: i64) -> u32 {
        let Range { mut start, mut end } = span.rows;
        if self.order(column) == Order::Id {
            return start
                + value.saturating_sub(self.integer(span, start, column)).clamp(0, (end - start).into()) as u32;
        }
        // Many such columns are the same throughout a part.
        if self.integer(span, end - 1, column) < value {
            return end;
        }
        while start < end {
            let middle = start + (end - start) / 2;
            if self.integer(span, middle, column) < value { start = middle + 1 } else { end = middle }
        }
        start
    }

    pub fn has_index(&self, column: usize) -> bool {
        self.indexes[column].get().is_some()
    }

    pub fn grouping(&self, first: usize, others: &[usize]) -> Rc<Index> {
        let columns = [&[first], others].concat();
        let kept = self.grouping.take().filter(|(known, _)| *known == columns).map(|(_, index)| index);
        let refine = |outer: Rc<Index>, &column| Rc::new(outer.refined_by(self.index(column)));
        let index = kept.unwrap_or_else(|| others.iter().fold(self.index(first).clone(), refine));
        self.grouping.replace(Some((columns, index.clone())));
        index
    }

    pub fn index(&self, column: usize) -> &Rc<Index> {
        self.indexes[column].get_or_init(|| {
            let cells =
                self.spans.iter().flat_map(|span| span.rows.clone().map(move |row| self.cell(span, row, column)));
            Rc::new(Index::new(column, cells, self.row_count() as usize))
        })
    }
}
