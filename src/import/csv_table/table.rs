//! Puts the rows into a database.

use rusqlite::Connection;
use tracedrop_database::quote;
use tracedrop_model::Pace;

use super::dialect::Rows;
use super::numbers::ColumnType;

/// Starting and ending a statement costs SQLite more than a row does.
const CELLS_PER_STATEMENT: usize = 512;

pub struct Table<'a> {
    pub name: &'a str,
    pub columns: &'a [String],
    /// For each column, the place of its cell in a row, and how that is read.
    pub types: &'a [(usize, ColumnType)],
    pub row_count: usize,
}

impl Table<'_> {
    pub async fn in_memory(&self, mut rows: Rows<'_>, pace: &Pace) -> rusqlite::Result<Connection> {
        let (table, width) = (quote(self.name), self.types.len());
        let columns =
            self.columns.iter().zip(self.types).map(|(name, (_, kind))| format!("{} {}", quote(name), kind.sql()));
        let columns = columns.collect::<Vec<_>>().join(", ");
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(&format!("pragma journal_mode = off; begin; create table {table} ({columns})"))?;
        let (blanks, batch) = (format!("({})", vec!["?"; width].join(",")), CELLS_PER_STATEMENT.div_ceil(width));
        for (length, repeats) in [(batch, self.row_count / batch), (1, self.row_count % batch)] {
            let values = vec![&*blanks; length].join(",");
            let mut insert = connection.prepare(&format!("insert into {table} values {values}"))?;
            for _ in 0..repeats {
                for first in (1..).step_by(width).take(length) {
                    let (_, row) = rows.next_row().expect("they were counted");
                    for (column, (cell, kind)) in self.types.iter().enumerate() {
                        insert.raw_bind_parameter(first + column, kind.value(row.get(*cell).unwrap_or_default()))?;
                    }
                }
                insert.raw_execute()?;
                if pace.is_due(4 * length * width) {
                    pace.pause().await;
                }
            }
        }
        connection.execute_batch("commit")?;
        Ok(connection)
    }
}
