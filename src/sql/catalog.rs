//! Our tables as one query sees them.
//!
//! SQLite asks for a table while it plans a statement, and cannot pause there. So a table or column that takes long
//! work is refused at first and noted as wanted. The query then awaits that work, and has the statement planned again.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_analysis::tables::{Column, Definition, Prepare};
use tracedrop_base::Failure;
use tracedrop_base::table::Value;
use tracedrop_model::Pace;
use tracedrop_trace::Trace;

use crate::arg::ArgReader;
use crate::deadline::Deadline;
use crate::pushdown::Pushdown;
use crate::relation::Relation;

pub struct Catalog {
    pub tables: &'static [Definition],
    pub trace: Rc<Trace>,
    pub pushdown: Option<Pushdown>,
    /// See [`crate::merging::columns_read`].
    pub columns_read: RefCell<FxHashMap<String, u64>>,
    /// Whether any plan so far merges its rows or works out a window function.
    pub is_pushed_down: Cell<bool>,
    pub args: ArgReader,
    pub deadline: Deadline,
    /// SQLite borrows text from these, so they are held here, where no eviction from the cache can free them.
    loaded: RefCell<Vec<Rc<Relation>>>,
    prepared: RefCell<Vec<&'static Column>>,
    wanted: Cell<Option<Wanted>>,
}

enum Wanted {
    Table(&'static Definition),
    Column(&'static Column, Prepare),
}

impl Catalog {
    pub fn new(
        tables: &'static [Definition],
        trace: Rc<Trace>,
        pushdown: Option<Pushdown>,
        deadline: Deadline,
    ) -> Self {
        let args = ArgReader::new(trace.clone());
        let (columns_read, is_pushed_down, loaded, prepared, wanted) = Default::default();
        Self { tables, trace, pushdown, columns_read, is_pushed_down, args, deadline, loaded, prepared, wanted }
    }

    /// `arguments` are those of a table-valued function.
    pub fn relation(&self, table: &'static Definition, arguments: &[Value]) -> Result<Rc<Relation>, Failure> {
        if let Some(loaded) = self.loaded.borrow().iter().find(|loaded| std::ptr::eq(loaded.definition, table)) {
            return Ok(loaded.clone());
        }
        let Some(relation) = Relation::in_place(table, &self.trace, arguments).transpose()? else {
            self.wanted.set(Some(Wanted::Table(table)));
            return Err(Failure::new(format!("{} has not been worked out yet.", table.name)));
        };
        self.loaded.borrow_mut().extend(table.parameters.is_empty().then(|| relation.clone()));
        Ok(relation)
    }

    /// Refuses a column that has to be prepared and is not yet.
    pub fn check_prepared(&self, column: &'static Column) -> Result<(), Failure> {
        let is_prepared = || self.prepared.borrow().iter().any(|&prepared| std::ptr::eq(prepared, column));
        let Some(prepare) = column.prepare.filter(|_| !is_prepared()) else { return Ok(()) };
        self.wanted.set(Some(Wanted::Column(column, prepare)));
        Err(Failure::new(format!("{} has not been worked out yet.", column.name)))
    }

    /// Works out what was last refused. Returns whether there was anything.
    pub async fn analyse_wanted(&self, pace: &Pace) -> Result<bool, Failure> {
        match self.wanted.take() {
            None => return Ok(false),
            Some(Wanted::Table(table)) => {
                pace.set_activity(format!("Working out {}", table.name));
                let relation = Relation::analyse(table, &self.trace, pace).await?;
                self.loaded.borrow_mut().push(relation);
            }
            Some(Wanted::Column(column, prepare)) => {
                prepare(&self.trace, pace).await;
                self.prepared.borrow_mut().push(column);
            }
        }
        Ok(true)
    }

    /// The column of ours that has this declared type. SQLite carries the type through aliases, views and subqueries.
    pub fn origin(&self, declared_type: &str) -> Option<(&'static Definition, &'static Column)> {
        let (table, column) = declared_type.split_once(" tracedrop(")?.1.strip_suffix(')')?.split_once(',')?;
        let table = self.tables.get(table.parse::<usize>().ok()?)?;
        Some((table, table.columns.get(column.parse::<usize>().ok()?)?))
    }
}
