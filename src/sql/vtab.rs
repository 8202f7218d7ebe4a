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
use crate::groups::Measure;
use crate::plan::{Plan, plan_function, plan_merged, plan_table, reads};
use crate::relation::Relation;

/// Tables are made in `main`, since an attached table of the same name would hide an eponymous one.
pub fn create_tables(connection: &Connection, catalog: &Rc<Catalog>) -> Result<()> {
    // SAFETY: `Module` is a transparent wrapper of `sqlite3_module`, and the cursors of this one are those that
    // `write_cell` expects.
    const MODULE: Module<VirtualTable> = unsafe {
        let standard = transmute::<Module<VirtualTable>, sqlite3_module>(Module::read_only_module());
        transmute::<sqlite3_module, Module<VirtualTable>>(sqlite3_module { xColumn: Some(write_cell), ..standard })
    };
    connection.create_module("tracedrop", &MODULE, Some(OneThread(catalog.clone())))?;
    catalog.tables.iter().try_for_each(|table| {
        connection.execute_batch(&format!("CREATE VIRTUAL TABLE main.{} USING tracedrop", table.name))
    })
}

#[repr(C)]
pub struct VirtualTable {
    base: sqlite3_vtab,
    pub definition: &'static Definition,
    pub catalog: Rc<Catalog>,
    /// Its hidden columns, unless it has parameters.
    measures: Vec<Measure>,
    /// SQLite knows a plan by its place here.
    pub plans: RefCell<Vec<Rc<Plan>>>,
}

// SAFETY: as for `OneThread`.
unsafe impl Send for VirtualTable {}

impl VirtualTable {
    pub fn load(&self, arguments: &[Value]) -> Result<Rc<Relation>> {
        self.catalog.relation(self.definition, arguments).map_err(|failure| Error::ModuleError(failure.message))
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
        let sums = catalog.sums.as_ref().filter(|sums| sums.table.name == name);
        let measures = sums.map(|sums| sums.measures.clone()).unwrap_or_default();
        let hidden = parameters.chain((0..measures.len()).map(|place| format!("\"${place}\" HIDDEN")));
        let schema = format!("CREATE TABLE x({})", columns.chain(hidden).collect::<Vec<_>>().join(", "));
        connection.config(VTabConfig::Innocuous)?;
        let table = Self {
            base: Default::default(),
            definition,
            catalog: catalog.clone(),
            measures,
            plans: RefCell::default(),
        };
        Ok((CString::new(schema)?.into(), table))
    }

    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        for (_, column) in self.definition.columns.iter().enumerate().filter(|&(place, _)| reads(info, place)) {
            self.catalog.check_prepared(column).map_err(|failure| Error::ModuleError(failure.message))?;
        }
        let plan = match self.definition.parameters {
            [] if !self.measures.is_empty() && reads(info, self.definition.columns.len()) => {
                let plan = plan_merged(&*self.load(&[])?, &self.measures, info);
                Some(plan.ok_or_else(|| Error::ModuleError("these rows are not worth merging".into()))?)
            }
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
