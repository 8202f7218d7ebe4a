//! Arithmetic on a row's times, such as `ts / 1000`, with the results that SQLite would give
//! (<https://sqlite.org/lang_expr.html>). A table can then merge its rows by such a value, or add it up.

use std::cell::{Cell as Shared, OnceCell};

use tracedrop_analysis::tables::{Column, Definition, Kind};
use tracedrop_base::table::{Cell, Value};

use crate::filter::compare_with_affinity;
use crate::lookup::Lookup;
use crate::plan::Operator;
use crate::relation::Relation;

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    /// Within a larger formula, it holds only numbers and NULL.
    Column(usize),
    /// As [`Self::Column`], in a table that is joined by its id.
    Lookup(Lookup),
    Constant(Value),
    /// Its text, and its value once [`Self::run_subqueries`] has found it.
    Subquery(String, OnceCell<Value>),
    /// `CAST(x AS INTEGER)`
    Whole(Box<Formula>),
    Binary(Operation, Box<[Formula; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Compare(Operator),
}

impl Formula {
    fn operands(&self) -> &[Self] {
        match self {
            Self::Column(_) | Self::Lookup(_) | Self::Constant(_) | Self::Subquery(..) => &[],
            Self::Whole(operand) => std::slice::from_ref(operand),
            Self::Binary(_, operands) => &operands[..],
        }
    }

    /// The column that it is, if it is no more than that.
    pub fn plain_column(&self, table: &'static Definition) -> Option<&'static Column> {
        match self {
            Self::Column(column) => Some(&table.columns[*column]),
            Self::Lookup(lookup) => Some(lookup.column()),
            _ => None,
        }
    }

    pub fn columns(&self, table: &'static Definition) -> Vec<&'static Column> {
        let inner = self.operands().iter().flat_map(|operand| operand.columns(table));
        self.plain_column(table).into_iter().chain(inner).collect()
    }

    /// Whether it is known to give floats, whose sum depends on the order of adding.
    pub fn is_real(&self, table: &'static Definition) -> bool {
        match self {
            Self::Column(_) | Self::Lookup(_) => {
                self.plain_column(table).is_some_and(|column| column.kind == Kind::Real)
            }
            Self::Constant(value) => matches!(value, Cell::Real(_)),
            Self::Subquery(..) | Self::Whole(_) | Self::Binary(Operation::Compare(_), _) => false,
            Self::Binary(_, operands) => operands.iter().any(|operand| operand.is_real(table)),
        }
    }

    /// `None` if `run` gives that for any of them.
    pub fn run_subqueries(&self, run: &dyn Fn(&str) -> Option<Value>) -> Option<()> {
        match self {
            Self::Subquery(sql, value) => value.set(run(sql)?).ok(),
            _ => self.operands().iter().try_for_each(|operand| operand.run_subqueries(run)),
        }
    }

    pub fn cell<'a>(&'a self, relation: &'a Relation, near: &Shared<usize>, row: u32) -> Cell<'a> {
        let of = |operand: &'a Self| operand.cell(relation, near, row);
        match self {
            Self::Column(column) => relation.cell_near(near, row, *column),
            Self::Lookup(lookup) => lookup.cell(relation, near, row),
            Self::Constant(value) => value.borrowed(),
            Self::Subquery(_, value) => value.get().map_or(Cell::Null, Cell::borrowed),
            Self::Whole(operand) => whole(&of(operand)),
            Self::Binary(operation, operands) => operation.apply(&of(&operands[0]), &of(&operands[1])),
        }
    }

    /// As [`Relation::marks`].
    pub fn marks<'a>(&'a self, relation: &'a Relation, rows: &[u32]) -> Vec<Cell<'a>> {
        match self {
            Self::Column(column) => relation.marks(rows, *column),
            Self::Lookup(lookup) => lookup.read(relation, rows, Relation::marks),
            _ => self.cells(relation, rows),
        }
    }

    /// As [`Self::cell`] for each of `rows`.
    pub fn cells<'a>(&'a self, relation: &'a Relation, rows: &[u32]) -> Vec<Cell<'a>> {
        let Some(&first) = rows.first() else { return Vec::new() };
        let constant = |formula: &'a Self| formula.cell(relation, &Shared::new(0), first);
        match self {
            Self::Column(column) => relation.cells(rows, *column),
            Self::Lookup(lookup) => lookup.read(relation, rows, Relation::cells),
            Self::Constant(_) | Self::Subquery(..) => vec![constant(self); rows.len()],
            Self::Whole(operand) => operand.cells(relation, rows).iter().map(whole).collect(),
            Self::Binary(operation, operands) => match &**operands {
                [left, right @ (Self::Constant(_) | Self::Subquery(..))] => {
                    let right = constant(right);
                    left.cells(relation, rows).iter().map(|left| operation.apply(left, &right)).collect()
                }
                [left, right] => {
                    let (left, right) = (left.cells(relation, rows), right.cells(relation, rows));
                    left.iter().zip(&right).map(|(left, right)| operation.apply(left, right)).collect()
                }
            },
        }
    }
}

fn whole(cell: &Cell) -> Value {
    as_integer(cell).into()
}

/// Towards zero, and to the nearest integer that there is.
fn as_integer(cell: &Cell) -> Option<i64> {
    match *cell {
        Cell::Integer(integer) => Some(integer),
        Cell::Real(real) => Some(real as i64),
        _ => None,
    }
}

impl Operation {
    #[inline(always)]
    fn apply(self, left: &Cell, right: &Cell) -> Value {
        if let (&Cell::Integer(left), &Cell::Integer(right)) = (left, right)
            && let Some(result) = self.on_integers(left, right)
        {
            return Cell::Integer(result);
        }
        self.on_reals(left, right).into()
    }

    /// `None` if the result is no integer, as it overflows or has a divisor of zero.
    #[inline]
    fn on_integers(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => left.checked_div(right),
            Self::Remainder => (right != 0).then(|| left.wrapping_rem(right)),
            Self::Compare(operator) => Some(operator.allows(left.cmp(&right)).into()),
        }
    }

    fn on_reals(self, left: &Cell, right: &Cell) -> Option<Value> {
        let (left_real, right_real) = (left.real()?, right.real()?);
        Some(match self {
            Self::Add => (left_real + right_real).into(),
            Self::Subtract => (left_real - right_real).into(),
            Self::Multiply => (left_real * right_real).into(),
            Self::Divide => (right_real != 0.0).then(|| left_real / right_real).into(),
            Self::Remainder => (self.on_integers(as_integer(left)?, as_integer(right)?)? as f64).into(),
            Self::Compare(operator) => i64::from(operator.allows(compare_with_affinity(left, right))).into(),
        })
    }
}
