//! Steps through the rows of a selection, and hands their cells to SQLite.

use std::borrow::Cow;
use std::cell::Cell as Shared;
use std::ffi::{CStr, c_int};
use std::hint::black_box;
use std::rc::Rc;

use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::vtab::{Context, Filters, VTabCursor, sqlite3_vtab_cursor};
use rusqlite::{Result, ffi};
use tracedrop_base::table::{Cell, Value};
use tracedrop_database::cell;

use crate::groups::figure;
use crate::plan::Plan;
use crate::relation::Relation;
use crate::selection::{BATCH_ROWS, Selection};
use crate::vtab::VirtualTable;

/// Many loops end at their first row, so batches start small and then grow.
const FIRST_BATCH_ROWS: usize = 4;

#[repr(C)]
pub struct Cursor<'a> {
    base: sqlite3_vtab_cursor,
    table: &'a VirtualTable,
    /// The plan, with the number that SQLite knows it by, and the table that it reads.
    current: Option<(c_int, Rc<Plan>, Rc<Relation>)>,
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
    needs_prefetch: Shared<bool>,
    span: Shared<usize>,
    examined: usize,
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
            needs_prefetch: Shared::new(false),
            span: Shared::new(0),
            examined: 0,
        }
    }

    #[inline(never)]
    fn next_batch(&mut self) -> Result<()> {
        self.at = 0;
        self.batch.clear();
        while let Some(selection) = self.selection.as_mut().filter(|_| self.batch.is_empty()) {
            let before = self.examined;
            selection.fill(&mut self.batch, self.batch_rows, &mut self.examined);
            self.batch_rows = BATCH_ROWS.min(2 * self.batch_rows);
            self.needs_prefetch.set(selection.is_scattered() && self.batch.len() > FIRST_BATCH_ROWS);
            self.selection.take_if(|selection| selection.has_ended());
            self.table.catalog.deadline.spend(self.examined - before)?;
        }
        Ok(())
    }

    /// In a tight loop the processor waits for the memory of many rows at once, and not for each in turn.
    #[cold]
    fn prefetch(&self, relation: &Relation, column: usize) {
        self.needs_prefetch.set(false);
        let near = self.span.clone();
        self.batch.iter().for_each(|&row| drop(black_box(relation.cell_near(&near, row, column))));
    }

    #[inline(never)]
    fn select(&mut self, number: c_int, values: &Filters<'_>) -> Result<()> {
        let same = values.iter().zip(&self.values).take_while(|&(value, last)| cell(value) == *last).count();
        let current = self.current.take().filter(|&(current, ..)| current == number);
        if current.is_some() && self.is_whole && same == values.len() {
            (self.current, self.at) = (current, 0);
            return Ok(());
        }
        self.values.clear();
        self.values.extend(values.iter().map(|value| cell(value).into_owned()));
        let (arguments, values) = self.values.split_at(self.table.definition.parameters.len());
        let (_, plan, relation) = match current {
            Some(current) if same >= arguments.len() => current,
            _ => {
                let plan = self.table.plans.borrow()[number as usize].clone();
                let merged = plan.merged.as_ref().map(|(merged, _)| Ok(merged.clone()));
                (number, plan, merged.unwrap_or_else(|| self.table.load(arguments))?)
            }
        };
        let (catalog, before) = (&self.table.catalog, self.examined);
        self.selection = Some(Selection::new(&relation, &plan, values, &catalog.args, &mut self.examined));
        (self.current, self.batch_rows) = (Some((number, plan, relation)), FIRST_BATCH_ROWS);
        catalog.deadline.spend(self.examined - before)?;
        self.next_batch()?;
        self.is_whole = self.selection.is_none();
        Ok(())
    }

    #[inline]
    fn cell(&self, column: usize) -> Cell<'_> {
        let (Some((_, plan, relation)), Some(&row)) = (&self.current, self.batch.get(self.at)) else {
            return Cell::Null;
        };
        let Some(hidden) = column.checked_sub(self.table.definition.columns.len()) else {
            if self.needs_prefetch.get() {
                self.prefetch(relation, column);
            }
            return relation.cell_near(&self.span, row, column);
        };
        match &plan.merged {
            Some((_, figures)) => figure(&figures[hidden], row),
            None => self.values.get(hidden).map_or(Cell::Null, Cell::borrowed),
        }
    }

    /// Joins by id are the most common, and need no selection.
    #[inline]
    fn go_to_id(&mut self, number: c_int, values: &Filters<'_>) -> Option<()> {
        let (_, plan, relation) = self.current.as_ref().filter(|(current, ..)| *current == number)?;
        let column = plan.by_id?;
        let ValueRef::Integer(id) = values.iter().next()? else { return None };
        self.batch.clear();
        self.batch.extend(relation.row_with_id(&self.span, column, id));
        (self.at, self.is_whole) = (0, false);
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
    // SAFETY: the caller promises both pointers. SQLite copies text and blobs, except the text that a table without
    // parameters lends, and the connection keeps such a table through its catalog or a plan.
    unsafe {
        let cursor = &*cursor.cast::<Cursor>();
        match cursor.cell(column as usize) {
            Cell::Null => {}
            Cell::Integer(integer) => ffi::sqlite3_result_int64(context, integer),
            Cell::Real(real) => ffi::sqlite3_result_double(context, real),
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
    ffi::SQLITE_OK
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
