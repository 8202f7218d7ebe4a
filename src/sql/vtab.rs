//! The virtual table module through which SQLite reads every one of our tables.

use std::borrow::Cow;
use std::cell::{Cell as Shared, RefCell};
use std::ffi::{CStr, CString, c_int};
use std::ops::Range;
use std::rc::Rc;

use rusqlite::types::{Assign, ToSql};
use rusqlite::vtab::{
    Context, CreateVTab, Filters, IndexInfo, Module, VTab, VTabConfig, VTabConnection, VTabCursor, VTabKind,
    sqlite3_vtab, sqlite3_vtab_cursor,
};
use rusqlite::{Connection, Error, Result, ffi};
use tracedrop_database::{cell, quote};
use tracedrop_model::Trace;
use tracedrop_protocol::table::{Cell, Value};

use crate::connection::OneThread;
use crate::definition::{Column, Definition, Kind};
use crate::index::Index;
use crate::plan::{Plan, plan_function, plan_table};
use crate::relation::Relation;
use crate::scan::Scan;
use crate::tables::TABLES;

/// Tables are made in `main`, since an attached table of the same name would hide an eponymous one.
pub fn create_tables(connection: &Connection, trace: &Rc<Trace>) -> Result<()> {
    const MODULE: Module<VirtualTable> = Module::read_only_module();
    connection.create_module("tracedrop", &MODULE, Some(OneThread(trace.clone())))?;
    TABLES.iter().try_for_each(|table| {
        connection.execute_batch(&format!("CREATE VIRTUAL TABLE main.{} USING tracedrop", table.name))
    })
}

/// The column of ours that has this declared type. SQLite carries the type through aliases, views and subqueries.
pub fn origin(declared_type: &str) -> Option<(&'static Definition, &'static Column)> {
    let (table, column) = declared_type.split_once(" tracedrop(")?.1.strip_suffix(')')?.split_once(',')?;
    let table = TABLES.get(table.parse::<usize>().ok()?)?;
    Some((table, table.columns.get(column.parse::<usize>().ok()?)?))
}

#[repr(C)]
struct VirtualTable {
    base: sqlite3_vtab,
    definition: &'static Definition,
    trace: Rc<Trace>,
    /// SQLite knows a plan by its place here.
    plans: RefCell<Vec<Rc<Plan>>>,
}

// SAFETY: as for `OneThread`.
unsafe impl Send for VirtualTable {}

impl VirtualTable {
    fn load(&self, arguments: &[Value]) -> Result<Rc<Relation>> {
        Relation::load(self.definition, &self.trace, arguments).map_err(|failure| Error::ModuleError(failure.message))
    }
}

// SAFETY: it is `repr(C)` and starts with `sqlite3_vtab`.
unsafe impl VTab for VirtualTable {
    type Aux = OneThread<Rc<Trace>>;
    type Cursor<'a> = Cursor<'a>;

    fn connect(
        connection: &mut VTabConnection,
        trace: Option<&Self::Aux>,
        _module: &str,
        _database: &str,
        name: &str,
        _arguments: &[&str],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        let found = TABLES.iter().enumerate().find(|(_, table)| table.name == name).zip(trace);
        let ((number, definition), trace) =
            found.ok_or_else(|| Error::ModuleError(format!("no such table: {name}")))?;
        let columns = definition.columns.iter().enumerate().map(|(place, column)| {
            format!("{} {} tracedrop({number},{place})", quote(&column.name), column.kind.sql())
        });
        // The sign keeps a parameter's name apart from those of the columns that a query joins it to.
        let parameters = definition.parameters.iter().map(|name| format!("\"${name}\" HIDDEN"));
        let schema = format!("CREATE TABLE x({})", columns.chain(parameters).collect::<Vec<_>>().join(", "));
        connection.config(VTabConfig::Innocuous)?;
        let table = Self { base: Default::default(), definition, trace: trace.0.clone(), plans: RefCell::default() };
        Ok((CString::new(schema)?.into(), table))
    }

    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        let plan = match self.definition.parameters {
            [] => Some(plan_table(&*self.load(&[])?, info)),
            _ => plan_function(self.definition, info)?,
        };
        let Some(plan) = plan else { return Ok(false) };
        info.set_idx_num(self.plans.borrow().len() as c_int);
        self.plans.borrow_mut().push(Rc::new(plan));
        Ok(true)
    }

    fn open(&self) -> Result<Cursor<'_>> {
        Ok(Cursor {
            base: Default::default(),
            table: self,
            relation: None,
            arguments: Vec::new(),
            current: 0..0,
            later: Vec::new().into_iter(),
            index: None,
            span: Shared::new(0),
            key_span: Shared::new(0),
            ahead: Shared::new(0),
            scanned: 0,
        })
    }
}

impl CreateVTab for VirtualTable {
    const KIND: VTabKind = VTabKind::Default;
}

#[repr(C)]
struct Cursor<'a> {
    base: sqlite3_vtab_cursor,
    table: &'a VirtualTable,
    relation: Option<Rc<Relation>>,
    arguments: Vec<Value>,
    /// What is left of a [`Scan`].
    current: Range<u32>,
    later: std::vec::IntoIter<Range<u32>>,
    index: Option<Rc<Index>>,
    span: Shared<usize>,
    key_span: Shared<usize>,
    /// The place in `index` up to which rows have been read ahead.
    ahead: Shared<u32>,
    scanned: usize,
}

impl Cursor<'_> {
    #[inline]
    fn row(&self) -> u32 {
        self.index.as_ref().map_or(self.current.start, |index| index.rows[self.current.start as usize])
    }

    fn next_range(&mut self) {
        self.current = self.later.find(|range| !range.is_empty()).unwrap_or(0..0);
        self.ahead.set(self.current.start);
    }

    /// An index leaps through memory. In a tight loop the processor waits for many rows at once, and not for each.
    #[inline]
    fn read_ahead(&self, relation: &Relation, index: &Index, column: usize) {
        const ROWS: u32 = 32;
        if self.current.start >= self.ahead.get() && self.current.len() > 1 {
            self.ahead.set(self.current.end.min(self.current.start.saturating_add(ROWS)));
            let near = self.span.clone();
            for &row in &index.rows[self.current.start as usize..self.ahead.get() as usize] {
                std::hint::black_box(relation.cell_near(&near, row, column));
            }
        }
    }
}

// SAFETY: it is `repr(C)` and starts with `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(&mut self, plan: c_int, _: Option<&CStr>, values: &Filters<'_>) -> Result<()> {
        let values: Vec<Cell> = values.iter().map(cell).collect();
        let (arguments, values) = values.split_at(self.table.definition.parameters.len());
        let relation = match self.relation.take() {
            Some(relation) if self.arguments == arguments => relation,
            _ => {
                self.arguments = arguments.iter().map(|argument| argument.borrowed().into_owned()).collect();
                self.table.load(&self.arguments)?
            }
        };
        let plan = self.table.plans.borrow()[plan as usize].clone();
        let scan = Scan::new(&relation, &plan, values, self.scanned);
        self.scanned = self.scanned.saturating_add(scan.len());
        (self.later, self.index, self.relation) = (scan.ranges.into_iter(), scan.index, Some(relation));
        self.next_range();
        Ok(())
    }

    #[inline]
    fn next(&mut self) -> Result<()> {
        self.current.start += 1;
        if self.current.is_empty() {
            self.next_range();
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
        if let Some(parameter) = column.checked_sub(relation.definition.columns.len()) {
            return context.set_result(Output::copied(self.arguments[parameter].borrowed()));
        }
        let cell = match &self.index {
            // The range has one text, and its last row is in the processor's cache after the first time.
            Some(index) if index.column == column && relation.definition.columns[column].kind == Kind::Text => {
                relation.cell_near(&self.key_span, index.rows[self.current.end as usize - 1], column)
            }
            Some(index) => {
                self.read_ahead(relation, index, column);
                relation.cell_near(&self.span, self.row(), column)
            }
            None => relation.cell_near(&self.span, self.row(), column),
        };
        context.set_result(Output { cell, outlives_connection: self.arguments.is_empty() })
    }

    fn rowid(&self) -> Result<i64> {
        Ok(self.row().into())
    }
}

/// A cell on its way to SQLite.
pub struct Output<'a> {
    cell: Cell<'a>,
    /// True of what a table without parameters lends: the trace keeps that table, and the connection keeps the trace.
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
