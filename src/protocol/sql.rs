//! SQL queries and the schema.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tracedrop_base::table::Table;
use tracedrop_base::{Failure, RunId, SessionRange, SliceRef, SourceId, ThreadId};

use crate::grid::{Arrangement, HeldTable, Slot, TableId};
use crate::session::Summary;
use crate::{call, table_request};

/// Every row of a query at once, for scripts.
#[derive(Serialize, Deserialize)]
pub struct Query(pub String);
call!(Query => Table);

/// Runs a query and keeps its result in `slot`, for a grid.
#[derive(Serialize, Deserialize)]
pub struct RunSql {
    pub slot: Slot,
    pub sql: String,
    pub time_limit_s: u32,
}
call!(RunSql => Result<SqlResult, SqlError>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SqlResult {
    pub table: HeldTable,
    pub elapsed_ms: f64,
    /// Whether its rows have a place on the timeline.
    pub locatable: bool,
    /// Whether it has `ts` and `dur`, and so can become a track.
    pub has_spans: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SqlError {
    pub message: String,
    /// The bytes of the query that it is about.
    pub place: Option<Range<usize>>,
    pub timed_out: bool,
}

impl SqlError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, timed_out: false }
    }

    /// The line and column where the place starts in `sql`, both from 1.
    pub fn line_and_column(&self, sql: &str) -> Option<(usize, usize)> {
        let before = sql.get(..self.place.as_ref()?.start)?;
        Some((before.matches('\n').count() + 1, before.rsplit('\n').next()?.chars().count() + 1))
    }

    /// The message with its place in `sql`.
    pub fn describe(&self, sql: &str) -> Failure {
        Failure::new(match self.line_and_column(sql) {
            Some((line, column)) => format!("{} (line {line}, column {column})", self.message),
            None => self.message.clone(),
        })
    }
}

/// Where a row of a query's result is on the timeline.
#[derive(Serialize, Deserialize)]
pub struct LocateRow {
    pub table: TableId,
    pub row: u32,
}
call!(LocateRow => Place);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    Slice(SliceRef),
    Time(SessionRange),
    /// A time on the tracks of one thread.
    Thread(ThreadId, SessionRange),
    /// A time, with the slice that explains it.
    Both(SliceRef, SessionRange),
}

/// Makes timeline tracks of a result with `ts` and `dur`, one for each recording. The reply has the run of the first.
#[derive(Serialize, Deserialize)]
pub struct AddTrack {
    pub table: TableId,
    /// Only the rows that pass its filters are drawn.
    pub arrangement: Arrangement,
    pub name: String,
}
call!(AddTrack => (Summary, RunId));

/// A table or view of a user's database. It is read only as far as the user scrolls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DatabaseTable {
    pub source: SourceId,
    pub table: String,
}
table_request!(DatabaseTable);

/// The tables of a user's database, or with `None` our own.
#[derive(Serialize, Deserialize)]
pub struct GetSchema(pub Option<SourceId>);
call!(GetSchema => Vec<TableSchema>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableSchema {
    pub name: String,
    /// What follows `FROM` to read it, quoted as needed.
    pub reference: String,
    /// For a view that cannot be read, the reason.
    pub description: String,
    pub columns: Vec<ColumnSchema>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnSchema {
    pub name: String,
    /// The name, quoted as needed.
    pub reference: String,
    pub kind: String,
    pub description: String,
}
