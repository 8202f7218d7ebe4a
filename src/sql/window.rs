//! `lag()`, `lead()` and `row_number()` over a list of rows. SQLite copies each row into a B-tree for these, and
//! searches that for the neighbour.

use std::cell::Cell as Shared;

use rusqlite::functions::{Aggregate, Context};
use rusqlite::{Connection, Result};
use tracedrop_base::table::Cell;

use crate::arg::PURE_FUNCTION;
use crate::connection::out_of_memory;
use crate::formula::Formula;
use crate::plan::Term;
use crate::relation::{BATCH_ROWS, Relation};
use crate::sort::sort_rows;

/// What follows `OVER`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    pub partition: Vec<Term>,
    pub order: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WindowFunction {
    RowNumber,
    Lag(Formula),
    Lead(Formula),
}

/// Rows in the order of a window.
pub struct Partitions {
    pub rows: Vec<u32>,
    /// For each of `rows`, its number in its partition, from 1.
    numbers: Vec<u32>,
}

impl Partitions {
    /// `list` is a result of `row_list()`.
    pub fn new(relation: &Relation, window: &Window, list: &Cell) -> Self {
        let bytes: &[u8] = if let Cell::Blob(bytes) = list { bytes } else { &[] };
        let mut rows = Vec::from_iter(bytes.as_chunks().0.iter().map(|&row| u32::from_le_bytes(row)));
        sort_rows(relation, &mut rows, &[&window.partition[..], &window.order].concat());
        let mut numbers = vec![0; rows.len()];
        for term in &window.partition {
            let mut previous = Cell::Null;
            for (rows, numbers) in rows.chunks(BATCH_ROWS).zip(numbers.chunks_mut(BATCH_ROWS)) {
                for (cell, number) in relation.cells(rows, term.column).into_iter().zip(numbers) {
                    *number |= u32::from(cell != previous);
                    previous = cell;
                }
            }
        }
        let mut previous = 0;
        for number in &mut numbers {
            previous = if *number == 1 { 1 } else { previous + 1 };
            *number = previous;
        }
        Self { rows, numbers }
    }

    /// For the row at `place` in [`Self::rows`].
    pub fn cell<'a>(
        &self,
        function: &'a WindowFunction,
        relation: &'a Relation,
        near: &Shared<usize>,
        place: usize,
    ) -> Cell<'a> {
        let follows_another = |place: usize| self.numbers.get(place).is_some_and(|&number| number > 1);
        match function {
            WindowFunction::RowNumber => self.numbers[place].into(),
            WindowFunction::Lag(formula) if follows_another(place) => {
                formula.cell(relation, near, self.rows[place - 1])
            }
            WindowFunction::Lead(formula) if follows_another(place + 1) => {
                formula.cell(relation, near, self.rows[place + 1])
            }
            WindowFunction::Lag(_) | WindowFunction::Lead(_) => Cell::Null,
        }
    }
}

/// `row_list(rowid)` is an aggregate that packs its rows into a blob.
pub fn create_function(connection: &Connection) -> Result<()> {
    connection.create_aggregate_function("row_list", 1, PURE_FUNCTION, RowList)
}

struct RowList;

impl Aggregate<Vec<u8>, Vec<u8>> for RowList {
    fn init(&self, _: &mut Context) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn step(&self, call: &mut Context, list: &mut Vec<u8>) -> Result<()> {
        let row = call.get::<u32>(0)?.to_le_bytes();
        list.try_reserve(row.len()).map_err(|_| out_of_memory())?;
        list.extend_from_slice(&row);
        Ok(())
    }

    fn finalize(&self, _: &mut Context, list: Option<Vec<u8>>) -> Result<Vec<u8>> {
        Ok(list.unwrap_or_default())
    }
}
