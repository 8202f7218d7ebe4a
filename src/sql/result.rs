//! A query's rows as a table for the grid. They are read only as far as someone looks, so the first rows of a huge
//! table come at once.

use std::cell::RefCell;
use std::rc::Rc;

use tracedrop_base::table::{Cell, ColumnInfo, Rows};
use tracedrop_base::{Failure, format};
use tracedrop_model::{Column, Host, Pace, StrId, Strings};
use tracedrop_protocol::sql::SqlError;

use crate::Query;

const STEP_MS: f64 = 20.0;
/// Most results are whole by then, and so come with their number of rows.
const FIRST_READING_MS: f64 = 250.0;
/// In a browser, reading the clock takes longer than a row does.
const ROWS_BETWEEN_CLOCKS: usize = 16;
const FIRST_ROWS: usize = 200;
const FIRST_ROWS_UNDER_CURVE: usize = 20_000;
const MOST_BYTES: usize = 1_000_000_000;

enum Stored {
    Null,
    Integer(i64),
    Real(f64),
    Text(StrId),
    Blob(u32),
}

#[derive(Default)]
struct Store {
    /// Row by row.
    cells: Column<Stored>,
    strings: Strings,
    blobs: Vec<Vec<u8>>,
    bytes: usize,
}

impl Store {
    fn push(&mut self, cell: Cell) {
        let stored = match cell {
            Cell::Null => Stored::Null,
            Cell::Integer(integer) => Stored::Integer(integer),
            Cell::Real(real) => Stored::Real(real),
            Cell::Text(text) => Stored::Text(self.strings.find(&text).unwrap_or_else(|| {
                // Their buffer doubles as it grows.
                self.bytes = self.bytes.saturating_add(2 * text.len() + 16);
                self.strings.intern(&text)
            })),
            Cell::Blob(blob) => {
                self.bytes = self.bytes.saturating_add(blob.len() + 32);
                self.blobs.push(blob.into_owned());
                Stored::Blob(self.blobs.len() as u32 - 1)
            }
        };
        self.bytes = self.bytes.saturating_add(size_of::<Stored>());
        self.cells.push(stored);
    }
}

/// Is asked about each row in turn.
type RowFilter = Box<dyn FnMut(&[Cell]) -> bool>;

pub struct QueryResult {
    columns: Vec<ColumnInfo>,
    origins: Vec<Option<(&'static str, &'static str)>>,
    host: Rc<dyn Host>,
    /// `None` after the last row.
    query: RefCell<Option<Query>>,
    keep: RefCell<Option<RowFilter>>,
    store: RefCell<Store>,
}

impl QueryResult {
    /// Reads the first rows.
    pub async fn new(query: Query, pace: &Pace) -> Result<Self, SqlError> {
        Self::start(query, None, usize::MAX, pace).await
    }

    /// As [`Self::new`], with only the rows that `keep` accepts. It is for the table under a curve, which reads few rows
    /// at first, since the curve itself is waiting to read them all.
    pub async fn under_curve(query: Query, keep: RowFilter, pace: &Pace) -> Result<Self, SqlError> {
        Self::start(query, Some(keep), FIRST_ROWS_UNDER_CURVE, pace).await
    }

    async fn start(query: Query, keep: Option<RowFilter>, enough_rows: usize, pace: &Pace) -> Result<Self, SqlError> {
        let host = pace.host();
        let result = Self {
            columns: query.columns().to_vec(),
            origins: query.origins().to_vec(),
            host: host.clone(),
            query: RefCell::new(Some(query)),
            keep: RefCell::new(keep),
            store: RefCell::default(),
        };
        let until = host.now_ms() + FIRST_READING_MS;
        let wants_more = |rows| rows < FIRST_ROWS || rows < enough_rows && host.now_ms() < until;
        while !result.is_complete() && wants_more(result.row_count()) {
            result.step()?;
            pace.breathe().await;
        }
        Ok(result)
    }

    /// The first column that passes on `column` of our `table`.
    pub fn column_from(&self, table: &str, column: &str) -> Option<usize> {
        self.origins.iter().position(|&origin| origin == Some((table, column)))
    }

    pub fn column_named(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }

    fn step(&self) -> Result<(), SqlError> {
        let mut running = self.query.borrow_mut();
        let Some(query) = running.as_mut() else { return Ok(()) };
        if self.store.borrow().bytes > MOST_BYTES {
            let rows = format::count(self.row_count() as u64);
            let advice = "Filter, sort or sum it in the query, or use the command line.";
            return Err(SqlError::new(format!("There is no room for more than {rows} rows of this result. {advice}")));
        }
        let (mut store, until) = (self.store.borrow_mut(), self.host.now_ms() + STEP_MS);
        let mut rows_read = 0;
        let has_more = query.read(|row| {
            match &mut *self.keep.borrow_mut() {
                Some(keep) => {
                    let cells: Vec<_> = row.collect();
                    if keep(&cells) {
                        cells.into_iter().for_each(|cell| store.push(cell));
                    }
                }
                None => row.for_each(|cell| store.push(cell)),
            }
            rows_read += 1;
            store.bytes <= MOST_BYTES && (rows_read % ROWS_BETWEEN_CLOCKS != 0 || self.host.now_ms() < until)
        })?;
        if !has_more {
            *running = None;
        }
        Ok(())
    }
}

impl Rows for QueryResult {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.store.borrow().cells.len() / self.columns.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let store = self.store.borrow();
        match store.cells[row * self.columns.len() + column] {
            Stored::Null => Cell::Null,
            Stored::Integer(integer) => Cell::Integer(integer),
            Stored::Real(real) => Cell::Real(real),
            Stored::Text(text) => store.strings[text].to_owned().into(),
            Stored::Blob(blob) => Cell::Blob(store.blobs[blob as usize].clone().into()),
        }
    }

    fn is_complete(&self) -> bool {
        self.query.borrow().is_none()
    }

    fn read_more(&self) -> Result<(), Failure> {
        self.query.borrow().iter().for_each(Query::renew_deadline);
        self.step().map_err(|error| Failure::new(error.message))
    }
}
