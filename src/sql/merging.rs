//! Decides how a table merges its rows for a statement that [`crate::partial_sums`] has rewritten.
//!
//! Merging is never needed for a right answer. When it would not pay, each row is a group of its own.

use std::cell::OnceCell;
use std::rc::Rc;

use rusqlite::Connection;
use rustc_hash::FxHashMap;
use tracedrop_analysis::tables::{Definition, Order};
use tracedrop_database::cell;

use crate::formula::Formula;
use crate::groups::{Groups, Measure};
use crate::hidden::Hidden;
use crate::plan::Plan;
use crate::relation::Relation;
use crate::walk::Walk;

/// SQLite steps through this many rows in the time that it takes to begin merging.
const FEW_ROWS: usize = if cfg!(test) { 8 } else { 64 };

/// Among [`columns_read`], it stands for the `rowid`.
const TELLS_ROWS_APART: u64 = u64::MAX;

/// By the `idxStr` of a plan, a bit for each column that the compiled statement reads through it.
///
/// The planner's own list also has the columns of constraints that the table checks itself. In `WHERE dur > 5 GROUP BY
/// name` only the program shows that rows of different `dur` may merge. See <https://sqlite.org/opcode.html>.
pub fn columns_read(connection: &Connection, sql: &str) -> rusqlite::Result<FxHashMap<String, u64>> {
    let (mut by_cursor, mut labels) = (FxHashMap::<i64, u64>::default(), Vec::new());
    let mut program = connection.prepare(&format!("EXPLAIN {sql}"))?;
    let mut instructions = program.raw_query();
    while let Some(instruction) = instructions.next()? {
        let (cursor, column): (i64, i64) = (instruction.get(2)?, instruction.get(3)?);
        match &*cell(instruction.get_ref(1)?).text() {
            "VFilter" => labels.push((cursor, cell(instruction.get_ref(5)?).text().into_owned())),
            "VColumn" => *by_cursor.entry(cursor).or_default() |= 1 << column.clamp(0, 63),
            "Rowid" => *by_cursor.entry(cursor).or_default() = TELLS_ROWS_APART,
            _ => {}
        }
    }
    let mut by_label = FxHashMap::default();
    for (cursor, label) in labels {
        *by_label.entry(label).or_default() |= by_cursor.get(&cursor).unwrap_or(&0);
    }
    Ok(by_label)
}

pub struct Merging {
    keys: Vec<Formula>,
    measures: Vec<Measure>,
    /// Unless a constraint picks times, ids or parts, the whole table is merged once and the groups are then filtered.
    /// They serve every search of this plan, and later queries too.
    whole_table: Option<OnceCell<Option<Rc<Groups>>>>,
}

impl Merging {
    /// `read` is from [`columns_read`]. `None` when hardly any rows would agree.
    pub fn new(table: &Definition, hidden: &[Hidden], read: u64, plan: &Plan) -> Option<Self> {
        let is_read = |column: usize| read >> column & 1 == 1;
        let is_constrained = |column: usize| plan.constraints.iter().any(|&(of, _)| of == column);
        let narrows = plan.constraints.iter().any(|&(column, _)| {
            table.columns[column].seldom_repeats() || table.columns[column].order != Order::Unordered
        });
        let is_key = |&column: &usize| {
            is_read(column) || !narrows && is_constrained(column) || plan.order.iter().any(|term| term.column == column)
        };
        let columns: Vec<_> = (0..table.columns.len()).filter(is_key).collect();
        if read == TELLS_ROWS_APART
            || plan.by_id.is_some()
            || columns.iter().any(|&column| table.columns[column].seldom_repeats())
        {
            return None;
        }
        let (mut keys, mut measures) = (Vec::from_iter(columns.into_iter().map(Formula::Column)), Vec::new());
        for (_, hidden) in (table.columns.len()..).zip(hidden).filter(|&(column, _)| is_read(column)) {
            match hidden {
                Hidden::Mark | Hidden::Rows | Hidden::Window(..) => {}
                Hidden::Formula(formula) => keys.push(formula.clone()),
                Hidden::Figure(measure) => measures.push(measure.clone()),
            }
        }
        Some(Self { keys, measures, whole_table: (!narrows).then(OnceCell::new) })
    }

    pub fn of_whole_table(&self, relation: &Relation) -> Option<Rc<Groups>> {
        self.whole_table.as_ref()?.get_or_init(|| relation.groups(&self.keys, &self.measures)).clone()
    }

    /// For the rows that one search has found.
    pub fn of_walk(&self, relation: &Relation, walk: &mut Walk, examined: &mut usize) -> Option<Rc<Groups>> {
        let is_worth_it = self.whole_table.is_none() && walk.scan.len() > FEW_ROWS;
        is_worth_it.then(|| Groups::new(relation, walk, &self.keys, &self.measures, examined))?.map(Rc::new)
    }
}
