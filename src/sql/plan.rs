//! Tells SQLite's planner which constraints and orders a table can serve, and at what cost.

use std::cmp::Ordering;

use rusqlite::vtab::{DistinctMode, IndexConstraintOp, IndexInfo};
use tracedrop_analysis::tables::{Definition, Kind, Order};
use tracedrop_base::table::Cell;
use tracedrop_database::cell;

use crate::filter::Filter;
use crate::merging::Merging;
use crate::relation::Relation;
use crate::window::Window;

/// A guess for a table-valued function, whose rows are unknown until it has its arguments.
const FUNCTION_ROWS: f64 = 25.0;
/// A guess at the rows that merging leaves. It is also charged for each search, so that SQLite searches once: in the
/// outermost loop, and not for each side of an `OR`.
const MERGED_ROWS: f64 = 1000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Above,
    AtLeast,
    Below,
    AtMost,
    Glob,
    Like,
    IsNull,
    IsNotNull,
    /// The `MATCH` of [`crate::arg_joins`].
    HasArg,
}

impl Operator {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual | Self::Above | Self::AtLeast | Self::Below | Self::AtMost)
    }

    pub fn is_null_test(self) -> bool {
        matches!(self, Self::IsNull | Self::IsNotNull)
    }

    /// Whether a search in its column, or that column's index, can find the rows that meet it.
    pub fn narrows(self) -> bool {
        self.is_comparison() && self != Self::NotEqual || matches!(self, Self::Glob | Self::Like)
    }

    /// For a comparison, whether it holds of a cell that stands so to the value.
    #[inline]
    pub fn allows(self, ordering: Ordering) -> bool {
        let below = ordering.is_lt() & matches!(self, Self::Below | Self::AtMost | Self::NotEqual);
        let above = ordering.is_gt() & matches!(self, Self::Above | Self::AtLeast | Self::NotEqual);
        below | above | ordering.is_eq() & matches!(self, Self::Equal | Self::AtLeast | Self::AtMost)
    }
}

/// One column of an `ORDER BY` or a `GROUP BY`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub column: usize,
    pub descending: bool,
}

#[derive(Default)]
pub struct Plan {
    /// (column, operator) for each of a scan's arguments that follow those of a table-valued function.
    pub constraints: Vec<(usize, Operator)>,
    /// The order in which rows were promised.
    pub order: Vec<Term>,
    /// Whether the order is that of a `GROUP BY` or a `DISTINCT`, so that values are likely to repeat.
    pub is_grouping: bool,
    /// The column of ids, if the only constraint names a row by it.
    pub by_id: Option<usize>,
    /// How rows that the query cannot tell apart are merged.
    pub merging: Option<Merging>,
    /// With this, the first argument lists the rows.
    pub window: Option<Window>,
}

fn operator(operator: IndexConstraintOp) -> Option<Operator> {
    use IndexConstraintOp::*;
    Some(match operator {
        SQLITE_INDEX_CONSTRAINT_EQ => Operator::Equal,
        SQLITE_INDEX_CONSTRAINT_NE => Operator::NotEqual,
        SQLITE_INDEX_CONSTRAINT_GT => Operator::Above,
        SQLITE_INDEX_CONSTRAINT_GE => Operator::AtLeast,
        SQLITE_INDEX_CONSTRAINT_LT => Operator::Below,
        SQLITE_INDEX_CONSTRAINT_LE => Operator::AtMost,
        SQLITE_INDEX_CONSTRAINT_GLOB => Operator::Glob,
        SQLITE_INDEX_CONSTRAINT_LIKE => Operator::Like,
        SQLITE_INDEX_CONSTRAINT_ISNULL => Operator::IsNull,
        SQLITE_INDEX_CONSTRAINT_ISNOTNULL => Operator::IsNotNull,
        SQLITE_INDEX_CONSTRAINT_MATCH => Operator::HasArg,
        _ => return None,
    })
}

struct Offered {
    number: usize,
    column: usize,
    operator: Operator,
    usable: bool,
}

/// The constraints on the first `columns` columns. SQLite checks any others itself.
fn offered(info: &IndexInfo, columns: usize) -> Vec<Offered> {
    let constraints = info.constraints().enumerate().filter_map(|(number, constraint)| {
        let (column, operator) = (constraint.column().try_into().ok()?, operator(constraint.operator())?);
        Some(Offered { number, column, operator, usable: constraint.is_usable() })
    });
    constraints.filter(|offer| offer.column < columns).collect()
}

/// For a table-valued function. `None` when an argument comes from a table that is joined later.
pub fn plan_function(definition: &Definition, info: &mut IndexInfo) -> rusqlite::Result<Option<Plan>> {
    let offered = offered(info, definition.columns.len() + definition.parameters.len());
    for parameter in 0..definition.parameters.len() {
        let column = definition.columns.len() + parameter;
        let given = offered.iter().filter(|offer| offer.column == column && offer.operator == Operator::Equal);
        let Some(argument) = given.max_by_key(|offer| offer.usable) else {
            let (name, parameters) = (definition.name, definition.parameters.join(", "));
            return Err(rusqlite::Error::ModuleError(format!("{name} needs its arguments: {name}({parameters})")));
        };
        if !argument.usable {
            return Ok(None);
        }
        let mut usage = info.constraint_usage(argument.number);
        usage.set_argv_index(parameter as i32 + 1);
        usage.set_omit(true);
    }
    // It is costly to call, so it belongs in the outer loop when its arguments allow that.
    info.set_estimated_cost(FUNCTION_ROWS * 1000.0);
    info.set_estimated_rows(FUNCTION_ROWS as i64);
    Ok(Some(Plan::default()))
}

/// For a table whose rows may be merged, as its first hidden column says.
pub fn plan_mergeable(relation: &Relation, info: &mut IndexInfo) -> Plan {
    let columns = &relation.definition.columns;
    let offers = offered(info, columns.len() + 1);
    let is_only_constrained = |column| offers.iter().any(|offer| offer.usable && offer.column == column);
    let stays_long = (0..columns.len())
        .any(|column| columns[column].seldom_repeats() && reads(info, column) && !is_only_constrained(column));
    let (all, cost) = (f64::from(relation.row_count()), if stays_long { 0.0 } else { MERGED_ROWS });
    let plan = plan_rows(relation, if stays_long { all } else { all.min(MERGED_ROWS) }, cost, info);
    if let Some(flag) = offers.iter().find(|offer| offer.usable && offer.column == columns.len()) {
        let mut usage = info.constraint_usage(flag.number);
        usage.set_argv_index(plan.constraints.len() as i32 + 1);
        usage.set_omit(true);
    }
    plan
}

/// For a table whose second hidden column is given its rows. `None` while SQLite cannot give those yet.
pub fn plan_window(relation: &Relation, window: Window, info: &mut IndexInfo) -> Option<Plan> {
    let mark = relation.definition.columns.len();
    let offers = offered(info, mark + 2);
    for (column, argument) in [(mark + 1, 1), (mark, 2)] {
        let mut usage =
            info.constraint_usage(offers.iter().find(|offer| offer.usable && offer.column == column)?.number);
        usage.set_argv_index(argument);
        usage.set_omit(true);
    }
    info.set_estimated_rows(relation.row_count().into());
    info.set_estimated_cost(relation.row_count().into());
    Some(Plan { window: Some(window), ..Plan::default() })
}

/// SQLite has one bit for all the columns from the 64th on.
pub fn reads(info: &IndexInfo, column: usize) -> bool {
    info.col_used() >> column.min(63) & 1 == 1
}

pub fn plan_table(relation: &Relation, info: &mut IndexInfo) -> Plan {
    plan_rows(relation, relation.row_count().into(), 0.0, info)
}

/// Plans as if the table had `all` rows, and each search in it had a further `search_cost`.
fn plan_rows(relation: &Relation, all: f64, search_cost: f64, info: &mut IndexInfo) -> Plan {
    let all = all.max(1.0);
    let (mut plan, mut rows) = (Plan::default(), all);
    let mut served = offered(info, relation.definition.columns.len());
    served.retain(|offer| is_served(offer, relation.definition.columns[offer.column].kind, info));
    let names_a_row = |offer: &Offered| (offer.operator, relation.order(offer.column)) == (Operator::Equal, Order::Id);
    if let Some(place) = served.iter().position(names_a_row) {
        plan.by_id = Some(served[place].column);
        served = Vec::from([served.swap_remove(place)]);
    }
    for Offered { number, column, operator, .. } in served {
        let constant = info.rhs_value(number).ok().flatten().map(cell);
        rows = match (operator, relation.order(column)) {
            (Operator::NotEqual, _) => rows,
            (Operator::Equal, Order::Id) => 1.0,
            (Operator::Equal, Order::Ascending) => rows / (relation.spread(column) as f64).min(all),
            // A constant such as `depth = 0` may leave most rows. Two tables that both seemed tiny would be crossed.
            (Operator::Equal, _) if constant.is_some() => rows / 10.0,
            (Operator::Equal | Operator::HasArg, _) => rows.min(10.0),
            _ if constant.is_some() || operator.is_null_test() => rows / 2.0,
            _ => rows / 8.0,
        };
        // A filter that can be made for NULL can be made for any value that a variable may take.
        let kind = relation.definition.columns[column].kind;
        let is_filtered = Filter::new(column, kind, operator, &constant.unwrap_or(Cell::Null)).is_some();
        plan.constraints.push((column, operator));
        let mut usage = info.constraint_usage(number);
        usage.set_argv_index(plan.constraints.len() as i32);
        usage.set_omit(is_filtered);
    }
    plan.order = order(relation, info).unwrap_or_default();
    plan.is_grouping = info.distinct() != DistinctMode::Ordered;
    info.set_order_by_consumed(!plan.order.is_empty());
    info.set_estimated_rows(rows.ceil() as i64);
    info.set_estimated_cost(rows.max(1.0) + all.log2() + if plan.by_id.is_some() { 0.0 } else { search_cost });
    plan
}

fn is_served(offer: &Offered, kind: Kind, info: &IndexInfo) -> bool {
    let suits_column = match offer.operator {
        Operator::Equal | Operator::IsNull | Operator::IsNotNull | Operator::HasArg => true,
        Operator::Glob | Operator::Like => matches!(kind, Kind::Text | Kind::Any),
        _ => !matches!(kind, Kind::Text | Kind::Any),
    };
    offer.usable && suits_column && info.collation(offer.number).is_ok_and(|name| name.eq_ignore_ascii_case("binary"))
}

/// `None` if it has a term that is not one of the table's own columns.
fn order(relation: &Relation, info: &IndexInfo) -> Option<Vec<Term>> {
    // SQLite copies the direction of any `ORDER BY` to its `GROUP BY`, where it means nothing.
    let only_groups = matches!(info.distinct(), DistinctMode::Grouped | DistinctMode::Distinct);
    let terms = info.order_bys().map(|term| {
        let column =
            usize::try_from(term.column()).ok().filter(|&column| column < relation.definition.columns.len())?;
        Some(Term { column, descending: term.is_order_by_desc() && !only_groups })
    });
    terms.collect()
}
