//! Steps through the rows of a selection, and hands their cells to SQLite.

use std::borrow::Cow;
use std::cell::{Cell as Shared, OnceCell};
use std::ffi::{CStr, c_int};
use std::mem::transmute;
use std::rc::Rc;

use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::vtab::{Context, Filters, VTabCursor, sqlite3_vtab_cursor};
use rusqlite::{Result, ffi};
use tracedrop_base::table::{Cell, Value};
use tracedrop_database::cell;

use crate::groups::Groups;
use crate::hidden::Hidden;
use crate::plan::Plan;
use crate::relation::{BATCH_ROWS, Relation};
use crate::selection::Selection;
use crate::vtab::VirtualTable;
use crate::window::Partitions;

/// Many loops end at their first row, so batches start small and then grow.
const FIRST_BATCH_ROWS: usize = 4;

#[repr(C)]
pub struct Cursor<'a> {
    base: sqlite3_vtab_cursor,
    table: &'a VirtualTable,
    current: Option<Current>,
    /// What the rows were selected with. The arguments of a table-valued function come first.
    values: Vec<Value>,
    /// `None` once its last rows are in `batch`.
    selection: Option<Selection>,
    batch: Vec<u32>,
    /// The place of the current row in `batch`.
    at: usize,
    batch_rows: usize,
    /// Whether `batch` has all the rows for `values`, and so answers the same question again.
    is_whole: bool,
    /// By column, the cells of the whole batch. They borrow from `current`, so they are cleared before that changes.
    cells: Vec<OnceCell<Vec<Value>>>,
    has_cells: Shared<bool>,
    /// The number of rows in earlier batches.
    passed: usize,
    span: Shared<usize>,
    examined: usize,
}

struct Current {
    /// What SQLite knows the plan by.
    number: c_int,
    plan: Rc<Plan>,
    table: Rc<Relation>,
    /// What the rows of the batch are numbered in: `table`, or the first rows of `groups`.
    relation: Rc<Relation>,
    groups: Option<Rc<Groups>>,
    partitions: Option<Rc<Partitions>>,
}

impl<'a> Cursor<'a> {
    pub fn new(table: &'a VirtualTable) -> Self {
        Self {
            base: Default::default(),
            table,
            current: None,
            values: Vec::new(),
            selection: None,
            batch: Vec::new(),
            at: 0,
            batch_rows: 0,
            is_whole: false,
            cells: vec![OnceCell::new(); table.definition.columns.len()],
            has_cells: Shared::new(false),
            passed: 0,
            span: Shared::new(0),
            examined: 0,
        }
    }

    #[inline]
    fn clear_batch(&mut self) {
        self.at = 0;
        self.batch.clear();
        if self.has_cells.take() {
            self.cells.fill(OnceCell::new());
        }
    }

    #[inline(never)]
    fn next_batch(&mut self) -> Result<()> {
        self.passed += self.batch.len();
        self.clear_batch();
        while let Some(selection) = self.selection.as_mut().filter(|_| self.batch.is_empty()) {
            let before = self.examined;
            selection.fill(&mut self.batch, self.batch_rows, &mut self.examined);
            self.batch_rows = BATCH_ROWS.min(2 * self.batch_rows);
            self.selection.take_if(|selection| selection.has_ended());
            self.table.catalog.deadline.spend(self.examined - before)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn select(&mut self, number: c_int, values: &Filters<'_>) -> Result<()> {
        let same = values.iter().zip(&self.values).take_while(|&(value, last)| cell(value) == *last).count();
        let is_same_plan = self.current.as_ref().is_some_and(|current| current.number == number);
        if is_same_plan && self.is_whole && same == values.len() {
            self.at = 0;
            return Ok(());
        }
        self.clear_batch();
        self.passed = 0;
        self.values.clear();
        self.values.extend(values.iter().map(|value| cell(value).into_owned()));
        let (arguments, values) = self.values.split_at(self.table.definition.parameters.len());
        let (plan, table) = match self.current.take().filter(|_| is_same_plan) {
            Some(current) if same >= arguments.len() => (current.plan, current.table),
            _ => (self.table.plans.borrow()[number as usize].clone(), self.table.load(arguments)?),
        };
        let (catalog, before) = (&self.table.catalog, self.examined);
        let selection = Selection::new(&table, &plan, values, &catalog.args, &mut self.examined);
        let (relation, groups, partitions) =
            (selection.relation.clone(), selection.groups.clone(), selection.partitions.clone());
        self.current = Some(Current { number, plan, table, relation, groups, partitions });
        (self.selection, self.batch_rows) = (Some(selection), FIRST_BATCH_ROWS);
        catalog.deadline.spend(self.examined - before)?;
        self.next_batch()?;
        self.is_whole = self.selection.is_none();
        Ok(())
    }

    /// The cell, if its column was read for the whole batch.
    #[inline]
    fn ready_cell(&self, column: usize) -> Option<&Cell<'_>> {
        self.cells.get(column)?.get()?.get(self.at)
    }

    #[inline]
    fn cell(&self, column: usize) -> Cell<'_> {
        let (Some(current), Some(&row)) = (&self.current, self.batch.get(self.at)) else { return Cell::Null };
        if let Some(hidden) = column.checked_sub(self.cells.len()) {
            self.hidden_cell(current, hidden, row)
        } else if self.at == 0 && self.batch.len() > FIRST_BATCH_ROWS {
            // Not `borrowed`, as text that the batch owns is freed with it and so has to be copied by SQLite.
            self.read_batch(&current.relation, column)[0].clone()
        } else {
            current.relation.cell_near(&self.span, row, column)
        }
    }

    /// A column that the first row of a batch is asked for is likely to be asked of the others too. In a tight loop the
    /// processor also waits for the memory of many rows at once, and not for each in turn.
    #[inline(never)]
    fn read_batch(&self, relation: &Relation, column: usize) -> &[Cell<'_>] {
        self.has_cells.set(true);
        // SAFETY: the cells borrow from the relation of `current`. `clear_batch` drops them before that is replaced,
        // and they are lent only for as long as the cursor is.
        self.cells[column]
            .get_or_init(|| unsafe { transmute::<Vec<Cell>, Vec<Value>>(relation.cells(&self.batch, column)) })
    }

    #[inline(never)]
    fn hidden_cell<'b>(&'b self, current: &'b Current, hidden: usize, row: u32) -> Cell<'b> {
        let Current { relation, groups, partitions, .. } = current;
        match (self.table.hidden.get(hidden), groups, partitions) {
            (None, ..) => self.values.get(hidden).map_or(Cell::Null, Cell::borrowed),
            (Some(Hidden::Mark), ..) => Cell::Integer(1),
            (Some(Hidden::Formula(formula)), ..) => formula.cell(relation, &self.span, row),
            (Some(Hidden::Figure(measure)), Some(groups), _) => groups.figure(measure, row),
            (Some(Hidden::Figure(measure)), None, _) => measure.of_row(relation, &self.span, row),
            (Some(Hidden::Window(_, function)), _, Some(partitions)) => {
                partitions.cell(function, relation, &self.span, self.passed + self.at)
            }
            (Some(Hidden::Rows | Hidden::Window(..)), ..) => Cell::Null,
        }
    }

    /// Joins by id are the most common, and need no selection.
    #[inline]
    fn go_to_id(&mut self, number: c_int, values: &Filters<'_>) -> Option<()> {
        let Current { plan, relation, .. } = self.current.as_ref().filter(|current| current.number == number)?;
        let column = plan.by_id?;
        let ValueRef::Integer(id) = values.iter().next()? else { return None };
        let row = relation.row_with_id(&self.span, column, id);
        self.clear_batch();
        self.batch.extend(row);
        self.is_whole = false;
        Some(())
    }
}

// SAFETY: it is `repr(C)` and starts with `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for Cursor<'_> {
    #[inline]
    fn filter(&mut self, plan: c_int, _: Option<&CStr>, values: &Filters<'_>) -> Result<()> {
        if self.selection.is_none() && self.go_to_id(plan, values).is_some() {
            Ok(())
        } else {
            self.select(plan, values)
        }
    }

    #[inline]
    fn next(&mut self) -> Result<()> {
        self.at += 1;
        if self.at >= self.batch.len() && self.selection.is_some() { self.next_batch() } else { Ok(()) }
    }

    #[inline]
    fn eof(&self) -> bool {
        self.at >= self.batch.len()
    }

    /// SQLite calls [`write_cell`] in place of this.
    fn column(&self, context: &mut Context, column: c_int) -> Result<()> {
        context.set_result(Output(self.cell(column as usize)))
    }

    fn rowid(&self) -> Result<i64> {
        Ok(self.batch.get(self.at).map_or(0, |&row| row.into()))
    }
}

/// Our `xColumn`. rusqlite's goes through several layers that convert values and errors, which doubles the cost of a cell.
///
/// # Safety
///
/// `cursor` is a [`Cursor`], and `context` is the one that SQLite passed with it.
pub unsafe extern "C" fn write_cell(
    cursor: *mut sqlite3_vtab_cursor,
    context: *mut ffi::sqlite3_context,
    column: c_int,
) -> c_int {
    // SAFETY: the caller promises both pointers.
    unsafe {
        let cursor = &*cursor.cast::<Cursor>();
        match cursor.ready_cell(column as usize) {
            Some(ready) => set_result(cursor, context, ready),
            None => write_single_cell(cursor, context, column as usize),
        }
    }
    ffi::SQLITE_OK
}

/// Apart from [`write_cell`], so that the path of a ready cell stays short.
#[inline(never)]
unsafe fn write_single_cell(cursor: &Cursor, context: *mut ffi::sqlite3_context, column: usize) {
    // SAFETY: the caller promises the pointer.
    unsafe { set_result(cursor, context, &cursor.cell(column)) }
}

#[inline(always)]
unsafe fn set_result(cursor: &Cursor, context: *mut ffi::sqlite3_context, cell: &Cell) {
    // SAFETY: the caller promises the pointer. SQLite copies text and blobs, except the text that a table without
    // parameters lends, and the connection keeps such a table through its catalog.
    unsafe {
        match cell {
            Cell::Null => {}
            Cell::Integer(integer) => ffi::sqlite3_result_int64(context, *integer),
            Cell::Real(real) => ffi::sqlite3_result_double(context, *real),
            Cell::Text(text) => {
                let lasts = matches!(text, Cow::Borrowed(_)) && cursor.table.definition.parameters.is_empty();
                let keeping = if lasts { ffi::SQLITE_STATIC() } else { ffi::SQLITE_TRANSIENT() };
                // The address of an empty string need not be readable.
                let start = if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() };
                ffi::sqlite3_result_text64(context, start, text.len() as u64, keeping, ffi::SQLITE_UTF8 as u8);
            }
            Cell::Blob(blob) if blob.is_empty() => ffi::sqlite3_result_zeroblob(context, 0),
            Cell::Blob(blob) => {
                ffi::sqlite3_result_blob64(context, blob.as_ptr().cast(), blob.len() as u64, ffi::SQLITE_TRANSIENT());
            }
        }
    }
}

/// A cell as the result of a function. SQLite copies it.
pub struct Output<'a>(pub Cell<'a>);

impl ToSql for Output<'_> {
    #[inline]
    fn to_sql(&self, output: Assign) -> Result<()> {
        match &self.0 {
            Cell::Null => output.assign_null(),
            Cell::Integer(integer) => output.assign_int(*integer),
            Cell::Real(real) => output.assign_real(*real),
            Cell::Text(text) => output.assign_transient_text(text),
            Cell::Blob(blob) => output.assign_transient_blob(blob),
        }
    }
}
