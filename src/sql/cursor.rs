//! Steps through the rows of a scan, and hands their cells to SQLite.

use std::borrow::Cow;
use std::cell::Cell as Shared;
use std::ffi::{CStr, c_int};
use std::hint::black_box;
use std::ops::Range;
use std::rc::Rc;

use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::vtab::{Context, Filters, VTabCursor, sqlite3_vtab_cursor};
use rusqlite::{Result, ffi};
use tracedrop_analysis::tables::Kind;
use tracedrop_base::table::{Cell, Value};
use tracedrop_database::cell;

use crate::groups::{Figures, figure};
use crate::index::Index;
use crate::relation::Relation;
use crate::scan::Scan;
use crate::vtab::VirtualTable;

const NO_PLAN: c_int = -1;

#[repr(C)]
pub struct Cursor<'a> {
    base: sqlite3_vtab_cursor,
    table: &'a VirtualTable,
    relation: Option<Rc<Relation>>,
    /// The hidden columns of merged rows.
    figures: Vec<Figures>,
    /// The plan and the values that `scan` is for. The arguments of a table-valued function come first.
    asked: (c_int, Vec<Value>),
    scan: Scan,
    /// What is left of one of the scan's ranges, and the place of the next.
    current: Range<u32>,
    next_range: usize,
    /// The text that the rows of the current range have in the index's column. The index lends it.
    key: Shared<Option<*const str>>,
    span: Shared<usize>,
    /// The place in the index up to which rows have been read ahead.
    ahead: Shared<u32>,
    scanned: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(table: &'a VirtualTable) -> Self {
        Self {
            base: Default::default(),
            table,
            relation: None,
            figures: Vec::new(),
            asked: (NO_PLAN, Vec::new()),
            scan: Scan::default(),
            current: 0..0,
            next_range: 0,
            key: Shared::new(None),
            span: Shared::new(0),
            ahead: Shared::new(0),
            scanned: 0,
        }
    }

    #[inline]
    fn row(&self) -> u32 {
        self.scan.index.as_ref().map_or(self.current.start, |index| index.rows[self.current.start as usize])
    }

    fn enter_next_range(&mut self) {
        self.current = 0..0;
        while let Some(range) = self.scan.ranges.get(self.next_range).filter(|_| self.current.is_empty()) {
            (self.current, self.next_range) = (range.clone(), self.next_range + 1);
        }
        self.key.set(None);
    }

    /// An index leaps through memory. In a tight loop the processor waits for many rows at once, and not for each.
    #[inline]
    fn read_ahead(&self, relation: &Relation, index: &Index, column: usize) {
        const ROWS: u32 = 32;
        let (place, goes_on) = (self.current.start, self.current.len() > 1 || self.scan.ranges.len() > 1);
        if goes_on && !(1..=ROWS).contains(&self.ahead.get().wrapping_sub(place)) {
            let last = if self.scan.ranges.len() > 1 { index.rows.len() as u32 } else { self.current.end };
            self.ahead.set(last.min(place.saturating_add(ROWS)));
            let near = self.span.clone();
            for &row in &index.rows[place as usize..self.ahead.get() as usize] {
                if column < relation.definition.columns.len() {
                    black_box(relation.cell_near(&near, row, column));
                }
                black_box(self.figures.iter().fold(0, |all, figures| all ^ figures[row as usize]));
            }
        }
    }

    /// Joins by id are the most common, and need no scan.
    fn go_to_id(&mut self, plan: c_int, values: &Filters<'_>) -> Option<()> {
        let plan = &self.table.plans.borrow()[plan as usize];
        let place = plan.by_id?;
        let ValueRef::Integer(id) = values.iter().nth(place)? else { return None };
        self.current = self.relation.as_ref()?.row_with_id(&self.span, plan.constraints[place].0, id);
        if self.asked.0 != NO_PLAN {
            (self.asked.0, self.scan) = (NO_PLAN, Scan::default());
        }
        Some(())
    }
}

// SAFETY: it is `repr(C)` and starts with `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(&mut self, plan: c_int, _: Option<&CStr>, values: &Filters<'_>) -> Result<()> {
        if self.go_to_id(plan, values).is_some() {
            return Ok(());
        }
        let (last_plan, last) = &mut self.asked;
        let same = values.iter().zip(&*last).take_while(|&(value, last)| cell(value) == *last).count();
        // A large scan is not repeated as it is, since an index may be worth making by now.
        if *last_plan != plan || same < values.len() || self.scan.len() > 1 {
            last.clear();
            last.extend(values.iter().map(|value| cell(value).into_owned()));
            let (arguments, values) = last.split_at(self.table.definition.parameters.len());
            let planned = &self.table.plans.borrow()[plan as usize];
            let relation = match (self.relation.take(), &planned.merged) {
                (Some(relation), _) if same >= arguments.len() => relation,
                (_, Some((merged, figures))) => {
                    self.figures.clone_from(figures);
                    merged.clone()
                }
                _ => self.table.load(arguments)?,
            };
            self.scan = Scan::new(&relation, planned, values, self.scanned);
            self.scanned = self.scanned.saturating_add(self.scan.len());
            (*last_plan, self.relation) = (plan, Some(relation));
        }
        self.next_range = 0;
        self.enter_next_range();
        Ok(())
    }

    #[inline]
    fn next(&mut self) -> Result<()> {
        self.current.start += 1;
        if self.current.is_empty() {
            self.enter_next_range();
        }
        Ok(())
    }

    #[inline]
    fn eof(&self) -> bool {
        self.current.is_empty()
    }

    #[inline]
    fn column(&self, context: &mut Context, column: c_int) -> Result<()> {
        let Some(relation) = &self.relation else { return Ok(()) };
        let column = column as usize;
        let mut key = None;
        match &self.scan.index {
            Some(index) if index.column == column && relation.definition.columns[column].kind == Kind::Text => {
                key = self.key.get().or_else(|| index.text_at(self.current.start).map(std::ptr::from_ref));
                self.key.set(key);
            }
            Some(index) => self.read_ahead(relation, index, column),
            None => {}
        }
        let cell = match (column.checked_sub(relation.definition.columns.len()), key) {
            (Some(hidden), _) => match self.figures.get(hidden) {
                Some(figures) => figure(figures, self.row()),
                None => self.asked.1.get(hidden).map_or(Cell::Null, Cell::borrowed),
            },
            // SAFETY: an index that has keys lasts as long as its relation.
            (_, Some(key)) => unsafe { &*key }.into(),
            _ => relation.cell_near(&self.span, self.row(), column),
        };
        context.set_result(Output { cell, outlives_connection: relation.definition.parameters.is_empty() })
    }

    fn rowid(&self) -> Result<i64> {
        Ok(self.row().into())
    }
}

/// A cell on its way to SQLite.
pub struct Output<'a> {
    cell: Cell<'a>,
    /// True of what a table without parameters lends: the connection keeps that table, through its catalog or a plan.
    outlives_connection: bool,
}

impl<'a> Output<'a> {
    pub fn copied(cell: Cell<'a>) -> Self {
        Self { cell, outlives_connection: false }
    }
}

impl ToSql for Output<'_> {
    #[inline]
    fn to_sql(&self, output: Assign) -> Result<()> {
        match &self.cell {
            Cell::Null => output.assign_null(),
            Cell::Integer(integer) => output.assign_int(*integer),
            Cell::Real(real) => output.assign_real(*real),
            // SAFETY: the text stays where it is for as long as SQLite can read it.
            Cell::Text(Cow::Borrowed(text)) if self.outlives_connection => unsafe {
                output.assign_text(text, ffi::SQLITE_STATIC())
            },
            Cell::Text(text) => output.assign_transient_text(text),
            Cell::Blob(blob) => output.assign_transient_blob(blob),
        }
    }
}
