//! Reads a producer's tables by the names of their columns, since any table or column may be missing.

use std::cell::RefCell;

use tracedrop_base::Failure;
use tracedrop_base::table::{Cell, Value};
use tracedrop_database::{Database, cell, failure, quote};
use tracedrop_model::build::{RunBuilder, TIME_LIMIT};
use tracedrop_model::{ArgsId, DatabaseFiles, LabelId, Pace, ProblemKind, Problems, ReadAhead, TrackIx};

const DAMAGED_TABLE: ProblemKind = ProblemKind {
    name: "damaged_table",
    message: "A table could not be read to its end. The rows before the damage are loaded.",
};
const CUT_OFF: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "The database is cut short. The rows before the cut can be read, and a query that needs others fails.",
};
pub const BAD_ROW: ProblemKind =
    ProblemKind { name: "bad_row", message: "A row had no usable time or track, and was left out." };

pub struct Tables {
    database: Database,
    /// Views are left out: reading one may never end.
    names: Vec<String>,
    damage: RefCell<Vec<String>>,
}

impl Tables {
    pub fn open(files: &DatabaseFiles) -> Result<Self, Failure> {
        let database = Database::open(files)?;
        let names = database
            .prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0")
            .and_then(|mut statement| statement.query_map([], |row| row.get(0))?.collect())
            .map_err(failure)?;
        Ok(Self { database, names, damage: RefCell::default() })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    fn columns(&self, table: &str) -> Vec<String> {
        let exists = self.names.iter().any(|name| name.eq_ignore_ascii_case(table));
        let columns = exists.then(|| self.database.columns(table).ok()).flatten().unwrap_or_default();
        columns.into_iter().map(|column| column.name).collect()
    }

    pub fn has(&self, table: &str, columns: &[&str]) -> bool {
        let present = self.columns(table);
        !present.is_empty() && columns.iter().all(|column| present.iter().any(|name| name.eq_ignore_ascii_case(column)))
    }

    /// `None` if the table is missing. A missing column is NULL.
    fn select(&self, table: &str, columns: &[&str]) -> Option<String> {
        let column = |&name: &&str| if self.has(table, &[name]) { quote(name) } else { "NULL".to_owned() };
        let columns: Vec<_> = columns.iter().map(column).collect();
        self.has(table, &[]).then(|| format!("SELECT {} FROM {}", columns.join(","), quote(table)))
    }

    fn last_row(&self, table: &str) -> i64 {
        let sql = format!("SELECT max(rowid) FROM {}", quote(table));
        self.database.query_row(&sql, [], |row| row.get(0)).unwrap_or(0)
    }

    pub async fn scan<const N: usize>(
        &self,
        table: &str,
        columns: [&str; N],
        pace: &Pace,
        mut each: impl FnMut([Cell; N]),
    ) {
        let Some(sql) = self.select(table, &columns) else { return };
        let (mut done, total) = (0, self.last_row(table).max(0) as u64);
        let mut read = async || {
            let mut statement = self.database.prepare(&sql)?;
            let (mut rows, mut ahead) = (statement.raw_query(), ReadAhead::default());
            while let Some(row) = rows.next()? {
                each(cells(row));
                done += 1;
                self.database.read_ahead(&mut ahead).await;
                if pace.is_due(32) {
                    pace.set_done(done, total);
                    pace.pause().await;
                }
            }
            Ok(())
        };
        if let Err(error) = read().await {
            self.damage.borrow_mut().push(format!("The first is {table}: {}", failure(error)));
        }
    }

    /// `length` rows from each of `places` evenly spread places, the two ends among them.
    pub fn sample<const N: usize>(&self, table: &str, columns: [&str; N], places: i64, length: i64) -> Vec<[Value; N]> {
        let sql = self.select(table, &columns).map(|select| format!("{select} WHERE rowid > ? LIMIT {length}"));
        let Some(mut statement) = sql.and_then(|sql| self.database.prepare(&sql).ok()) else { return Vec::new() };
        let span = i128::from(self.last_row(table).saturating_sub(length).max(0));
        let mut found = Vec::new();
        for place in 0..places {
            let after = (span * i128::from(place) / i128::from((places - 1).max(1))) as i64;
            let rows = statement.query_map([after], |row| Ok(cells(row).map(Cell::into_owned)));
            found.extend(rows.into_iter().flatten().map_while(Result::ok));
        }
        found
    }

    pub fn report_cut(&self, problems: &mut Problems) {
        if let Some(shortfall) = self.database.shortfall() {
            problems.add_many(CUT_OFF, 1, None, || format!("It {shortfall}."));
        }
    }

    pub fn report_damage(&self, problems: &mut Problems) {
        for cause in self.damage.take() {
            problems.add_many(DAMAGED_TABLE, 1, None, || cause);
        }
    }
}

fn cells<'a, const N: usize>(row: &'a rusqlite::Row) -> [Cell<'a>; N] {
    std::array::from_fn(|column| row.get_ref(column).map_or(Cell::Null, cell))
}

/// Nanoseconds that the builders can take.
pub fn time(cell: &Cell) -> Option<i64> {
    cell.integer().filter(|ts| (0..=TIME_LIMIT).contains(ts))
}

/// Adds a span, or an instant if it has no length. Without an end it never ended.
pub fn add_slice(builder: &mut RunBuilder, track: TrackIx, start: i64, end: Option<i64>, label: LabelId, args: ArgsId) {
    match end.map(|end| end.min(TIME_LIMIT).saturating_sub(start)) {
        Some(..=0) => builder.instant(track, start, label, args),
        dur => builder.span(track, start, dur, label, args),
    }
}
