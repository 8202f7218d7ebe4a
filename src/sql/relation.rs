//! A loaded table: its parts under one numbering of rows, and the indexes that queries have needed so far.

use std::cell::{Cell as Shared, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_analysis::tables::{Batch, Definition, Load, Order, Part, Parts, shape};
use tracedrop_base::table::{Cell, Value};
use tracedrop_base::{Failure, RunId};
use tracedrop_model::Pace;
use tracedrop_trace::{Footprint, Trace};

use crate::arg::ArgReader;
use crate::arg_index::ArgIndex;
use crate::bounds::Bounds;
use crate::formula::Formula;
use crate::groups::{Groups, Measure};
use crate::index::Index;
use crate::walk::Walk;

/// The most rows that are read at once. Their slices and cells fit in the processor's cache.
pub const BATCH_ROWS: usize = 256;
const GROUPS_KEPT: usize = 3;
/// A guess, since a table does not tell how it holds its rows.
const BYTES_PER_ANALYSED_CELL: usize = 8;

pub struct Relation {
    pub definition: &'static Definition,
    parts: Rc<dyn Parts>,
    /// Only those that have rows.
    pub spans: Vec<PartSpan>,
    runs_ascend: bool,
    /// For each span, the first value of the column that is an [`Order::Id`].
    first_ids: OnceCell<Vec<i64>>,
    indexes: Vec<OnceCell<Rc<Index>>>,
    /// By column and path.
    arg_indexes: RefCell<FxHashMap<(usize, String), Rc<ArgIndex>>>,
    /// The latest index of several columns.
    grouping: RefCell<Option<(Vec<usize>, Rc<Index>)>>,
    /// The latest first.
    groups: RefCell<Vec<Rc<Groups>>>,
}

pub struct PartSpan {
    part: usize,
    run: Option<RunId>,
    pub rows: Range<u32>,
}

impl PartSpan {
    /// How many of `rows` come before the first that is not in this span.
    fn count_leading(&self, rows: &[u32]) -> usize {
        rows.iter().position(|row| !self.rows.contains(row)).unwrap_or(rows.len())
    }
}

type ReadBatch<'a> = fn(&'a (dyn Parts + 'static), usize, Batch, usize, &mut Vec<Cell<'a>>);

impl Footprint for Relation {
    fn bytes(&self) -> usize {
        let cells = match self.definition.load {
            Load::InPlace(_) => 0,
            Load::Analysed(_) => {
                (self.row_count() as usize).saturating_mul(self.indexes.len() * BYTES_PER_ANALYSED_CELL)
            }
        };
        let (grouping, groups) = (self.grouping.borrow(), self.groups.borrow());
        let indexes = self.indexes.iter().filter_map(OnceCell::get).chain(grouping.iter().map(|(_, index)| index));
        indexes
            .map(|index| index.bytes())
            .chain(groups.iter().map(|groups| groups.bytes()))
            .chain(self.arg_indexes.borrow().values().map(|index| index.bytes()))
            .fold(cells, usize::saturating_add)
    }
}

impl Relation {
    /// `None` for a table that takes an analysis, which is for [`Self::analyse`].
    pub fn in_place(
        definition: &'static Definition,
        trace: &Trace,
        arguments: &[Value],
    ) -> Option<Result<Rc<Self>, Failure>> {
        let Load::InPlace(load) = &definition.load else { return None };
        let load = || Self::of_parts(definition, load(trace, arguments)?.into());
        Some(match definition.parameters {
            [] => trace.cache.try_get_now(definition.name, definition.inputs, load),
            _ => load().map(Rc::new),
        })
    }

    /// Loads any table that has no parameters.
    pub async fn analyse(definition: &'static Definition, trace: &Trace, pace: &Pace) -> Result<Rc<Self>, Failure> {
        let load = async {
            let parts = match &definition.load {
                Load::InPlace(load) => load(trace, &[])?,
                Load::Analysed(analyse) => analyse(trace, pace).await?,
            };
            Self::of_parts(definition, parts.into())
        };
        trace.cache.try_get(definition.name, definition.inputs, load).await
    }

    fn of_parts(definition: &'static Definition, parts: Rc<dyn Parts>) -> Result<Self, Failure> {
        let mut spans: Vec<PartSpan> = Vec::new();
        for (part, (run, rows)) in parts.shape().into_iter().enumerate().filter(|(_, (_, rows))| *rows > 0) {
            let start = spans.last().map_or(0, |span| span.rows.end);
            let end = u32::try_from(start as usize + rows)
                .map_err(|_| Failure::new(format!("{} has more than 4 billion rows.", definition.name)))?;
            spans.push(PartSpan { part, run, rows: start..end });
        }
        let runs_ascend = spans.iter().all(|span| span.run.is_some()) && spans.is_sorted_by_key(|span| span.run);
        let indexes = definition.columns.iter().map(|_| OnceCell::new()).collect();
        Ok(Self {
            first_ids: OnceCell::new(),
            definition,
            parts,
            spans,
            runs_ascend,
            indexes,
            arg_indexes: RefCell::default(),
            grouping: RefCell::default(),
            groups: RefCell::default(),
        })
    }

    pub fn without_indexes(&self) -> Self {
        Self::of_parts(self.definition, self.parts.clone()).expect("it has as many rows as this")
    }

    pub fn has_several_runs(&self) -> bool {
        self.spans.first().map(|span| span.run) != self.spans.last().map(|span| span.run)
    }

    pub fn has_rows_of(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.parts, &other.parts)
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

    /// `rows` is not empty.
    pub fn is_in_one_part(&self, rows: &Range<u32>) -> bool {
        rows.end <= self.spans[self.span_of(rows.start)].rows.end
    }

    /// Whether a column that ascends through the table has one value in each part that `rows` touch, and another in the next.
    pub fn tells_parts_apart(&self, column: usize, rows: &Range<u32>) -> bool {
        let spans = &self.spans[self.span_of(rows.start)..=self.span_of(rows.end - 1)];
        let first = |span: &PartSpan| self.integer(span, span.rows.start, column);
        spans.iter().all(|span| first(span) == self.integer(span, span.rows.end - 1, column))
            && spans.is_sorted_by(|left, right| first(left) < first(right))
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

    /// The cells of many rows, which is several times as quick as reading each.
    pub fn cells(&self, rows: &[u32], column: usize) -> Vec<Cell<'_>> {
        self.read(rows, column, <dyn Parts>::cells)
    }

    /// As [`Self::cells`], with the [`Parts::marks`].
    pub fn marks(&self, rows: &[u32], column: usize) -> Vec<Cell<'_>> {
        self.read(rows, column, <dyn Parts>::marks)
    }

    fn read<'a>(&'a self, mut rows: &[u32], column: usize, read: ReadBatch<'a>) -> Vec<Cell<'a>> {
        let mut cells = Vec::with_capacity(rows.len());
        while let Some(&first) = rows.first() {
            let span = &self.spans[self.span_of(first)];
            let (inside, later) = rows.split_at(span.count_leading(rows));
            if self.is_run_id(column) {
                cells.resize(cells.len() + inside.len(), self.cell(span, first, column));
            } else {
                read(&*self.parts, span.part, Batch { rows: inside, first_row: span.rows.start }, column, &mut cells);
            }
            rows = later;
        }
        cells
    }

    pub fn integer(&self, span: &PartSpan, row: u32, column: usize) -> i64 {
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

    /// As [`Self::search`] for one value of an [`Order::Id`], which is likely to be in the span at `near`.
    #[inline(always)]
    pub fn row_with_id(&self, near: &Shared<usize>, column: usize, id: i64) -> Option<u32> {
        let first_id = |span: &PartSpan| self.integer(span, span.rows.start, column);
        let first_ids = self.first_ids.get_or_init(|| self.spans.iter().map(first_id).collect());
        let in_span = |place: usize| {
            let index = u32::try_from(id.checked_sub(*first_ids.get(place)?)?).ok()?;
            let rows = &self.spans[place].rows;
            (index < rows.end - rows.start).then(|| rows.start + index)
        };
        in_span(near.get()).or_else(|| {
            near.set(first_ids.partition_point(|&first| first <= id).max(1) - 1);
            in_span(near.get())
        })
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

    /// The index of one or more columns.
    pub fn grouping(&self, columns: &[usize]) -> Rc<Index> {
        let (first, others) = (columns[0], &columns[1..]);
        if others.is_empty() {
            return self.index(first).clone();
        }
        let kept = self.grouping.take().filter(|(known, _)| known == columns).map(|(_, index)| index);
        let refine = |outer: Rc<Index>, &column| Rc::new(outer.refined_by(self.index(column)));
        let index = kept.unwrap_or_else(|| others.iter().fold(self.index(first).clone(), refine));
        self.grouping.replace(Some((columns.to_vec(), index.clone())));
        index
    }

    pub fn index(&self, column: usize) -> &Rc<Index> {
        self.indexes[column].get_or_init(|| Rc::new(Index::new(self, column)))
    }

    pub fn has_arg_index(&self, column: usize, path: &str) -> bool {
        self.arg_indexes.borrow().keys().any(|key| (key.0, key.1.as_str()) == (column, path))
    }

    pub fn arg_index(&self, column: usize, path: &str, args: &ArgReader) -> Rc<ArgIndex> {
        let make = || Rc::new(ArgIndex::new(self, column, path, args));
        self.arg_indexes.borrow_mut().entry((column, path.to_owned())).or_insert_with(make).clone()
    }

    /// Passes `each` all the rows, a batch at a time. A browser optimises WebAssembly only between calls, so it is `dyn`.
    #[inline(never)]
    pub fn scan(&self, each: &mut dyn FnMut(&[u32])) {
        let mut batch = Vec::new();
        for start in (0..self.row_count()).step_by(BATCH_ROWS) {
            batch.clear();
            batch.extend(start..self.row_count().min(start.saturating_add(BATCH_ROWS as u32)));
            each(&batch);
        }
    }

    /// All the rows merged by `keys`, if that is worth it. The result is kept for later queries.
    pub fn groups(&self, keys: &[Formula], measures: &[Measure]) -> Option<Rc<Groups>> {
        let mut kept = self.groups.borrow_mut();
        let groups = match kept.iter().position(|groups| groups.answers(keys, measures)) {
            Some(place) => kept.remove(place),
            None if keys.is_empty() && measures == [Measure::Rows] => Rc::new(Groups::counting(self)),
            None => Rc::new(Groups::new(self, &mut Walk::over_all(self), keys, measures, &mut 0)?),
        };
        kept.truncate(GROUPS_KEPT - 1);
        kept.insert(0, groups.clone());
        Some(groups)
    }

    /// A table of these `rows`, which ascend. Its [`Order::Id`] column cannot be searched.
    pub fn only(&self, mut rows: &[u32]) -> Self {
        let mut parts = Vec::new();
        while let Some(&first) = rows.first() {
            let span = &self.spans[self.span_of(first)];
            let (inside, later) = rows.split_at(span.count_leading(rows));
            let indexes = inside.iter().map(|row| row - span.rows.start).collect();
            parts.push(Part { run: span.run, rows: inside.len(), data: (span.part, indexes) });
            rows = later;
        }
        let some = SomeRows { all: self.parts.clone(), parts };
        Self::of_parts(self.definition, Rc::new(some)).expect("it has no more rows than this")
    }
}

struct SomeRows {
    all: Rc<dyn Parts>,
    /// For each, its part of `all` and the indexes of its rows there.
    parts: Vec<Part<(usize, Vec<u32>)>>,
}

impl Parts for SomeRows {
    fn shape(&self) -> Vec<(Option<RunId>, usize)> {
        shape(&self.parts)
    }

    fn cell(&self, part: usize, index: usize, column: usize) -> Cell<'_> {
        let (part, indexes) = &self.parts[part].data;
        self.all.cell(*part, indexes[index] as usize, column)
    }

    fn marks<'a>(&'a self, part: usize, batch: Batch, column: usize, marks: &mut Vec<Cell<'a>>) {
        let (part, indexes) = &self.parts[part].data;
        let rows = Vec::from_iter(batch.indexes().map(|index| indexes[index]));
        self.all.marks(*part, Batch { rows: &rows, first_row: 0 }, column, marks);
    }
}
