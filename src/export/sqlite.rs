//! Writes every SQL table that has rows into one SQLite database.

use std::io::{self, Write};
use std::rc::Rc;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, MAIN_DB, params_from_iter};
use tracedrop_analysis::tables::Definition;
use tracedrop_base::table::Cell;
use tracedrop_database::{failure, quote};
use tracedrop_model::Pace;
use tracedrop_trace::Trace;

use crate::tables::{ColumnType, ExportedTable};

fn failed(error: rusqlite::Error) -> io::Error {
    io::Error::other(failure(error).message)
}

/// For a browser, where SQLite has no files: the database is built in memory and then copied to `output`.
pub async fn write(
    tables: &'static [Definition],
    trace: &Rc<Trace>,
    output: &mut dyn Write,
    pace: &Pace,
) -> io::Result<()> {
    let mut database = Connection::open_in_memory().map_err(failed)?;
    let too_large =
        |error| io::Error::other(format!("{error}. The command tracedrop export writes databases of any size"));
    fill(&database, tables, trace, pace).await.map_err(too_large)?;
    output.write_all(&database.serialize(MAIN_DB).map_err(failed).map_err(too_large)?)
}

/// `database` is empty, and is to be thrown away if this fails.
pub async fn fill(
    database: &Connection,
    tables: &'static [Definition],
    trace: &Rc<Trace>,
    pace: &Pace,
) -> io::Result<()> {
    database.execute_batch("PRAGMA journal_mode = off; BEGIN").map_err(failed)?;
    for table in ExportedTable::all(tables) {
        let name = quote(&table.name);
        let columns = table.columns.iter().map(|(name, kind)| format!("{} {}", quote(name), declared_type(*kind)));
        let create = format!("CREATE TABLE {name} ({})", Vec::from_iter(columns).join(", "));
        let insert = format!("INSERT INTO {name} VALUES ({})", vec!["?"; table.columns.len()].join(", "));
        let mut prepared = None;
        let mut add = |row: &[Cell]| {
            let insert = match &mut prepared {
                Some(insert) => insert,
                None => prepared.insert(database.execute_batch(&create).and_then(|()| database.prepare(&insert))?),
            };
            insert.execute(params_from_iter(row.iter().map(parameter))).map(drop)
        };
        table.read(trace, "true", pace, |row| add(row).map_err(failed)).await?;
    }
    database.execute_batch("COMMIT").map_err(failed)
}

fn declared_type(kind: ColumnType) -> &'static str {
    match kind {
        ColumnType::Integer => "INTEGER",
        ColumnType::Real => "REAL",
        ColumnType::Text | ColumnType::Json => "TEXT",
        // With no type, SQLite keeps each value as it is given.
        ColumnType::Any => "",
    }
}

fn parameter<'a>(cell: &'a Cell) -> ValueRef<'a> {
    match cell {
        Cell::Null => ValueRef::Null,
        Cell::Integer(integer) => ValueRef::Integer(*integer),
        Cell::Real(real) => ValueRef::Real(*real),
        Cell::Text(text) => ValueRef::Text(text.as_bytes()),
        Cell::Blob(blob) => ValueRef::Blob(blob),
    }
}
