//! The virtual table module through which SQLite reads every one of our tables.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_int};
use std::mem::transmute;
use std::rc::Rc;

use rusqlite::ffi::sqlite3_module;
use rusqlite::vtab::{CreateVTab, IndexInfo, Module, VTab, VTabConfig, VTabConnection, VTabKind, sqlite3_vtab};
use rusqlite::{Connection, Error, Result};
use tracedrop_analysis::tables::{Definition, Order};
use tracedrop_base::table::Value;
use tracedrop_database::quote;

use crate::catalog::Catalog;
use crate::connection::OneThread;
use crate::cursor::{Cursor, write_cell};
use crate::hidden::Hidden;
use crate::merging::Merging;
use crate::plan::{Plan, plan_function, plan_mergeable, plan_table, plan_window, reads};
use crate::relation::Relation;

/// Tables are made in `main`, since an attached table of the same name would hide an eponymous one. Making them all takes
/// longer than most queries do, so only those are made that `sql` may mean.
pub fn create_tables(connection: &Connection, catalog: &Rc<Catalog>, sql: &str) -> Result<()> {
    // SAFETY: `Module` is a transparent wrapper of `sqlite3_module`, and the cursors of this one are those that
    // `write_cell` expects.
    const MODULE: Module<VirtualTable> = unsafe {
        let standard = transmute::<Module<VirtualTable>, sqlite3_module>(Module::read_only_module());
        transmute::<sqlite3_module, Module<VirtualTable>>(sqlite3_module { xColumn: Some(write_cell), ..standard })
    };
    connection.create_module("tracedrop", &MODULE, Some(OneThread(catalog.clone())))?;
    let sql = sql.to_ascii_lowercase();
    let may_list_tables = sql.contains("sqlite_") || sql.contains("pragma");
    catalog.tables.iter().filter(|table| may_list_tables || sql.contains(table.name)).try_for_each(|table| {
        connection.execute_batch(&format!("CREATE VIRTUAL TABLE main.{} USING tracedrop", table.name))
    })
}

#[repr(C)]
pub struct VirtualTable {
    base: sqlite3_vtab,
    pub definition: &'static Definition,
    pub catalog: Rc<Catalog>,
    /// Its hidden columns, unless it has parameters.
    pub hidden: Rc<[Hidden]>,
    /// SQLite knows a plan by its place here.
    pub plans: RefCell<Vec<Rc<Plan>>>,
}

// SAFETY: as for `OneThread`.
unsafe impl Send for VirtualTable {}

impl VirtualTable {
    pub fn load(&self, arguments: &[Value]) -> Result<Rc<Relation>> {
        self.catalog.relation(self.definition, arguments).map_err(|failure| Error::ModuleError(failure.message))
    }

    /// For a `SELECT` that [`crate::pushdown`] has marked.
    fn plan_pushdown(&self, info: &mut IndexInfo) -> Result<Option<Plan>> {
        let (relation, catalog) = (self.load(&[])?, &self.catalog);
        let hidden = (self.definition.columns.len()..).zip(self.hidden.iter());
        let used: Vec<_> = hidden.filter(|&(column, _)| reads(info, column)).map(|(_, hidden)| hidden).collect();
        if used.contains(&&Hidden::Rows) {
            let window =
                used.iter().find_map(|hidden| if let Hidden::Window(window, _) = hidden { Some(window) } else { None });
            catalog.is_pushed_down.set(true);
            return Ok(plan_window(&relation, window.cloned().unwrap_or_default(), info));
        }
        let (plan, label) = (plan_mergeable(&relation, info), format!("{} {}", self.definition.name, info.col_used()));
        info.set_idx_str(&label)?;
        let read = catalog.columns_read.borrow().get(&label).copied();
        let merging = read.and_then(|read| Merging::new(self.definition, &self.hidden, read, &plan));
        catalog.is_pushed_down.update(|is_any| is_any || merging.is_some());
        Ok(Some(Plan { merging, ..plan }))
    }
}

// SAFETY: it is `repr(C)` and starts with `sqlite3_vtab`.
unsafe impl VTab for VirtualTable {
    type Aux = OneThread<Rc<Catalog>>;
    type Cursor<'a> = Cursor<'a>;

    fn connect(
        connection: &mut VTabConnection,
        shared: Option<&Self::Aux>,
        _module: &str,
        _database: &str,
        name: &str,
        _arguments: &[&str],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        let missing = || Error::ModuleError(format!("no such table: {name}"));
        let OneThread(catalog) = shared.ok_or_else(missing)?;
        let (number, definition) =
            catalog.tables.iter().enumerate().find(|(_, table)| table.name == name).ok_or_else(missing)?;
        let columns = definition.columns.iter().enumerate().map(|(place, column)| {
            // Only for a column that is never NULL does SQLite ask for `min()` as the first row of an order.
            let constraint = if column.order == Order::Unordered { "" } else { " NOT NULL" };
            format!("{} {} tracedrop({number},{place}){constraint}", quote(&column.name), column.kind.sql())
        });
        // The sign keeps a parameter's name apart from those of the columns that a query joins it to.
        let parameters = definition.parameters.iter().map(|name| format!("\"${name}\" HIDDEN"));
        let hidden = catalog.pushdown.as_ref().map(|pushdown| pushdown.hidden_columns(definition)).unwrap_or_default();
        let others = parameters.chain(
            hidden.iter().enumerate().map(|(place, column)| format!("\"${place}\" {} HIDDEN", column.kind().sql())),
        );
        let schema = format!("CREATE TABLE x({})", columns.chain(others).collect::<Vec<_>>().join(", "));
        connection.config(VTabConfig::Innocuous)?;
        let table =
            Self { base: Default::default(), definition, catalog: catalog.clone(), hidden, plans: RefCell::default() };
        Ok((CString::new(schema)?.into(), table))
    }

    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        for (_, column) in self.definition.columns.iter().enumerate().filter(|&(place, _)| reads(info, place)) {
            self.catalog.check_prepared(column).map_err(|failure| Error::ModuleError(failure.message))?;
        }
        let plan = match self.definition.parameters {
            [] if !self.hidden.is_empty() && reads(info, self.definition.columns.len()) => self.plan_pushdown(info)?,
            [] => Some(plan_table(&*self.load(&[])?, info)),
            _ => plan_function(self.definition, info)?,
        };
        let Some(plan) = plan else { return Ok(false) };
        info.set_idx_num(self.plans.borrow().len() as c_int);
        self.plans.borrow_mut().push(Rc::new(plan));
        Ok(true)
    }

    fn open(&self) -> Result<Cursor<'_>> {
        Ok(Cursor::new(self))
    }
}

impl CreateVTab for VirtualTable {
    const KIND: VTabKind = VTabKind::Default;
}
