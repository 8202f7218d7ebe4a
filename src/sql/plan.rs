//! Tells SQLite's planner which constraints and orders a table can serve, and at what cost.

use std::rc::Rc;

use rusqlite::vtab::{DistinctMode, IndexConstraintOp, IndexInfo};
use tracedrop_analysis::tables::{Definition, Kind, Order};

use crate::groups::{Figures, Measure};
use crate::relation::Relation;

/// A guess for a table-valued function, whose rows are unknown until it has its arguments.
const FUNCTION_ROWS: f64 = 25.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    AtLeast,
    AtMost,
    Glob,
    Like,
}

/// The order in which rows were promised.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Delivery {
    #[default]
    AnyOrder,
    AsStored,
    ByIndex {
        column: usize,
        descending: bool,
    },
    /// Ascending by two or more columns.
    Grouped {
        first: usize,
        others: Vec<usize>,
    },
}

#[derive(Default)]
pub struct Plan {
    /// (column, operator) for each of a scan's arguments that follow those of a table-valued function.
    pub constraints: Vec<(usize, Operator)>,
    pub delivery: Delivery,
    /// The place in `constraints` of one that names a row by its id.
    pub by_id: Option<usize>,
    /// The merged rows to read in place of the table's own, and their hidden columns.
    pub merged: Option<(Rc<Relation>, Vec<Figures>)>,
}

fn operator(operator: IndexConstraintOp) -> Option<Operator> {
    use IndexConstraintOp::*;
    Some(match operator {
        SQLITE_INDEX_CONSTRAINT_EQ => Operator::Equal,
        SQLITE_INDEX_CONSTRAINT_GT | SQLITE_INDEX_CONSTRAINT_GE => Operator::AtLeast,
        SQLITE_INDEX_CONSTRAINT_LT | SQLITE_INDEX_CONSTRAINT_LE => Operator::AtMost,
        SQLITE_INDEX_CONSTRAINT_GLOB => Operator::Glob,
        SQLITE_INDEX_CONSTRAINT_LIKE => Operator::Like,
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

/// For a query that reads the hidden columns of `measures`. `None` when it is better off reading every row.
pub fn plan_merged(relation: &Relation, measures: &[Measure], info: &mut IndexInfo) -> Option<Plan> {
    let columns = &relation.definition.columns;
    let keys: Vec<_> = (0..columns.len()).filter(|&column| reads(info, column)).collect();
    let seldom_repeats = |&column: &usize| {
        columns[column].kind == Kind::Duration || matches!(columns[column].order, Order::Id | Order::AscendingInPart)
    };
    let picks_a_part = |offer: &Offered| {
        columns[offer.column].order == Order::Ascending && info.rhs_value(offer.number).is_ok_and(|is| is.is_some())
    };
    if keys.iter().any(seldom_repeats) || offered(info, columns.len()).iter().any(picks_a_part) {
        return None;
    }
    let groups = relation.groups(keys)?;
    let figures = measures.iter().map(|&measure| groups.figures(relation, measure)).collect::<Option<_>>()?;
    Some(Plan { merged: Some((groups.firsts.clone(), figures)), ..plan_table(&groups.firsts, info) })
}

/// SQLite has one bit for all the columns from the 64th on.
pub fn reads(info: &IndexInfo, column: usize) -> bool {
    info.col_used() >> column.min(63) & 1 == 1
}

pub fn plan_table(relation: &Relation, info: &mut IndexInfo) -> Plan {
    let all = f64::from(relation.row_count().max(1));
    let mut plan = Plan::default();
    let (mut rows, mut is_selective) = (all, false);
    for Offered { number, column, operator, usable } in offered(info, relation.definition.columns.len()) {
        let (kind, order) = (relation.definition.columns[column].kind, relation.order(column));
        let is_served = match operator {
            Operator::Equal => true,
            Operator::AtLeast | Operator::AtMost => !matches!(kind, Kind::Text | Kind::Any),
            Operator::Glob | Operator::Like => matches!(kind, Kind::Text | Kind::Any),
        };
        if !usable || !is_served || !info.collation(number).is_ok_and(|name| name.eq_ignore_ascii_case("binary")) {
            continue;
        }
        let is_constant = info.rhs_value(number).is_ok_and(|value| value.is_some());
        rows = match (operator, order) {
            (Operator::Equal, Order::Id) => 1.0,
            (Operator::Equal, Order::Ascending) => rows / (relation.spread(column) as f64).min(all),
            // A constant such as `depth = 0` may leave most rows. Two tables that both seemed tiny would be crossed.
            (Operator::Equal, _) if is_constant => rows / 10.0,
            (Operator::Equal, _) => rows.min(10.0),
            _ if is_constant => rows / 2.0,
            _ => rows / 8.0,
        };
        is_selective |= match order {
            Order::Unordered => operator == Operator::Equal,
            Order::Ascending => false,
            Order::Id | Order::AscendingInPart => true,
        };
        if (operator, order) == (Operator::Equal, Order::Id) {
            plan.by_id = Some(plan.constraints.len());
        }
        plan.constraints.push((column, operator));
        info.constraint_usage(number).set_argv_index(plan.constraints.len() as i32);
    }
    plan.delivery = delivery(relation, info, is_selective);
    info.set_order_by_consumed(plan.delivery != Delivery::AnyOrder);
    info.set_estimated_rows(rows.ceil() as i64);
    info.set_estimated_cost(rows.max(1.0) + all.log2());
    plan
}

fn delivery(relation: &Relation, info: &IndexInfo, is_selective: bool) -> Delivery {
    let declared = |column| usize::try_from(column).ok().filter(|&column| column < relation.definition.columns.len());
    let terms: Vec<_> = info.order_bys().map(|term| (declared(term.column()), term.is_order_by_desc())).collect();
    // SQLite copies the direction of any `ORDER BY` to its `GROUP BY`, where it means nothing.
    let only_groups = matches!(info.distinct(), DistinctMode::Grouped | DistinctMode::Distinct);
    let [(Some(column), descending)] = terms[..] else {
        let columns = terms.iter().map(|&(column, descending)| column.filter(|_| only_groups || !descending));
        // A column with a value for each row makes groups too small to be worth it.
        let columns = columns.map(|column| {
            column.filter(|&column| matches!(relation.order(column), Order::Unordered | Order::Ascending))
        });
        return match columns.collect::<Option<Vec<_>>>().as_deref() {
            Some([first, others @ ..]) if info.distinct() != DistinctMode::Ordered && !is_selective => {
                Delivery::Grouped { first: *first, others: others.to_vec() }
            }
            _ => Delivery::AnyOrder,
        };
    };
    let descending = descending && !only_groups;
    let is_worth_an_index =
        info.distinct() != DistinctMode::Ordered || relation.definition.columns[column].kind == Kind::Text;
    match relation.order(column) {
        Order::Id | Order::Ascending if descending => Delivery::AnyOrder,
        Order::Id | Order::Ascending => Delivery::AsStored,
        _ if is_worth_an_index && !is_selective => Delivery::ByIndex { column, descending },
        _ => Delivery::AnyOrder,
    }
}
