//! A running query.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::rc::Rc;

use rusqlite::{ErrorCode, Statement};
use rustc_hash::FxHashSet;
use self_cell::self_cell;
use tracedrop_analysis::tables::{Definition, Kind};
use tracedrop_base::format;
use tracedrop_base::table::{Cell, ColumnInfo, Unit};
use tracedrop_database::{cell, failure};
use tracedrop_model::Pace;
use tracedrop_protocol::sql::SqlError;
use tracedrop_protocol::sql_text::{statements, tokens};
use tracedrop_trace::Trace;

use crate::catalog::Catalog;
use crate::connection::Session;
use crate::deadline::Deadline;
use crate::pushdown::Pushdown;
use crate::rewrite::Rewriter;
use crate::schema::qualified_names;

self_cell!(
    struct Prepared {
        owner: Session,
        #[covariant]
        dependent: Statement,
    }
);

/// Gives a row's cells by column.
pub type Cells<'a> = &'a dyn Fn(usize) -> Cell<'a>;

pub struct Query {
    prepared: Prepared,
    columns: Vec<ColumnInfo>,
    origins: Vec<Option<(&'static str, &'static str)>>,
    catalog: Rc<Catalog>,
    /// Set by the last row or by an error. A statement that is stepped after that starts again.
    ending: Option<Result<(), SqlError>>,
}

impl Query {
    /// Runs all of the statements in `sql` but the last, whose rows can then be read. The analyses behind the `tables`
    /// that it reads run first, pause, and count towards the time limit, which may be infinite.
    pub async fn start(
        tables: &'static [Definition],
        trace: &Rc<Trace>,
        sql: &str,
        time_limit_ms: f64,
        pace: &Pace,
    ) -> Result<Self, SqlError> {
        let mut statements = statements(sql);
        let last = statements.pop().ok_or_else(|| SqlError::new("The query is empty."))?;
        // An earlier statement may have made a table of the same name.
        let pushdown = statements.is_empty().then(|| Pushdown::of(tables, trace, &sql[last.clone()])).flatten();
        let catalog =
            Rc::new(Catalog::new(tables, trace.clone(), pushdown, Deadline::new(pace.host().clone(), time_limit_ms)));
        let mut session = Session::new(&catalog, sql).map_err(|failure| SqlError::new(failure.message))?;
        let deadline_ms = catalog.deadline.restart();
        // A statement that fails for lack of an analysis has done nothing yet, and is tried again after it.
        let recover =
            async |error, place: &Range<usize>| match pace.until(deadline_ms, catalog.analyse_wanted(pace)).await {
                Some(Ok(true)) if !catalog.deadline.has_passed() => Ok(()),
                Some(Ok(true)) | None => Err(timed_out(time_limit_ms)),
                Some(Ok(false)) => Err(explain_in(error, time_limit_ms, sql, place.clone(), trace)),
                Some(Err(failure)) => Err(SqlError::new(failure.message)),
            };
        let rewriter = Rewriter::new(&session, sql);
        for place in statements {
            while let Err(error) = rewriter.execute(&session.connection, &sql[place.clone()]) {
                recover(error, &place).await?;
            }
            pace.breathe().await;
        }
        let mut prepared = loop {
            match Prepared::try_new_or_recover(session, |session| session.connection.prepare(&sql[last.clone()])) {
                Ok(prepared) => break prepared,
                Err((unused, error)) => {
                    session = unused;
                    recover(error, &last).await?;
                }
            }
        };

        let statement = prepared.borrow_dependent();
        if statement.column_count() == 0 {
            let message = "A query has to end in a statement that returns rows, such as SELECT. Databases are never \
                           written, and what a query creates lasts only until its end.";
            return Err(SqlError { place: Some(last), ..SqlError::new(message) });
        }
        let is_all_ours = !prepared.borrow_owner().reads_a_database();
        let (mut columns, origins): (Vec<_>, _) =
            statement.columns().map(|column| describe(&column, &catalog, is_all_ours)).unzip();
        make_names_unique(&mut columns);
        // The user's own text gives the errors and the columns' names.
        prepared.with_dependent_mut(|session, statement| {
            if let Some(quicker) = rewriter.prepare(&session.connection, &catalog, &sql[last]) {
                *statement = quicker;
            }
        });
        Ok(Self { prepared, columns, origins, catalog, ending: None })
    }

    pub fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    /// For each column, the (table, column) of ours that it passes on unchanged.
    pub fn origins(&self) -> &[Option<(&'static str, &'static str)>] {
        &self.origins
    }

    #[cfg(test)]
    pub(crate) fn is_pushed_down(&self) -> bool {
        self.catalog.is_pushed_down.get()
    }

    /// After any rewriting.
    #[cfg(test)]
    pub(crate) fn text(&self) -> String {
        self.prepared.borrow_dependent().expanded_sql().unwrap_or_default()
    }

    /// Allows the whole time limit again, from now.
    pub fn renew_deadline(&self) {
        self.catalog.deadline.restart();
    }

    /// Passes rows to `each` while it returns true. Returns whether there may be more to read.
    pub fn read(&mut self, mut each: impl FnMut(&mut dyn Iterator<Item = Cell<'_>>) -> bool) -> Result<bool, SqlError> {
        let width = self.columns.len();
        self.step(|row| each(&mut (0..width).map(|column| row.get_ref(column).map_or(Cell::Null, cell))))
    }

    /// As [`Self::read`], but `each` asks for the columns that it needs.
    pub fn read_columns(&mut self, each: &mut dyn FnMut(Cells) -> bool) -> Result<bool, SqlError> {
        self.step(|row| each(&|column| row.get_ref(column).map_or(Cell::Null, cell)))
    }

    fn step(&mut self, mut each: impl FnMut(&rusqlite::Row) -> bool) -> Result<bool, SqlError> {
        if self.ending.is_none() {
            let outcome = self.prepared.with_dependent_mut(|_, statement| {
                // Dropping the rows would reset the statement, and the next read goes on from here.
                let mut rows = ManuallyDrop::new(statement.raw_query());
                while let Some(row) = rows.next()? {
                    if !each(row) {
                        return Ok(None);
                    }
                }
                Ok(Some(()))
            });
            self.ending = outcome.map_err(|error| explain(error, self.catalog.deadline.limit_ms)).transpose();
        }
        self.ending.clone().transpose().map(|ended| ended.is_none())
    }
}

fn describe(
    column: &rusqlite::Column,
    catalog: &Catalog,
    is_all_ours: bool,
) -> (ColumnInfo, Option<(&'static str, &'static str)>) {
    let name = column.name();
    let Some((table, ours)) = column.decl_type().and_then(|declared| catalog.origin(declared)) else {
        // Only a name that leaves no doubt gives a unit: `dur / 1e6 AS dur` must not read as nanoseconds.
        let lower = name.to_ascii_lowercase();
        let is_total = lower.strip_suffix(')').and_then(|call| call.split_once('(')).is_some_and(|(function, of)| {
            let of = of.split_once('.').filter(|(table, _)| is_word(table)).map_or(of, |(_, column)| column);
            ["sum", "total", "avg", "min", "max"].contains(&function) && ["dur", "self_dur"].contains(&of)
        });
        let is_duration = is_all_ours && (is_total || is_word(name) && lower.ends_with("_ns"));
        return (ColumnInfo::new(name, if is_duration { Unit::Duration } else { Unit::Plain }, ""), None);
    };
    let unit = if ours.kind == Kind::Duration { Unit::Duration } else { Unit::Plain };
    (ColumnInfo::new(name, unit, &ours.description), Some((table.name, &ours.name)))
}

/// A row becomes an object in JSON and JavaScript, where a repeated name would lose a column.
fn make_names_unique(columns: &mut [ColumnInfo]) {
    let mut taken = FxHashSet::default();
    for column in columns {
        let numbered = (1..).map(|number| format!("{}:{number}", column.name));
        let unique = std::iter::once(column.name.clone()).chain(numbered).find(|name| taken.insert(name.clone()));
        column.name = unique.unwrap_or_default();
    }
}

fn is_word(text: &str) -> bool {
    text.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

fn explain(error: rusqlite::Error, time_limit_ms: f64) -> SqlError {
    if error.sqlite_error_code() != Some(ErrorCode::OperationInterrupted) {
        return SqlError::new(failure(error).message);
    }
    timed_out(time_limit_ms)
}

fn timed_out(time_limit_ms: f64) -> SqlError {
    let limit = format::fractional_duration(time_limit_ms * 1e6);
    SqlError { timed_out: true, ..SqlError::new(format!("The query was stopped at its time limit of {limit}.")) }
}

/// Explains an error of the statement at `place` in `sql`, and finds the words that it is about.
fn explain_in(error: rusqlite::Error, time_limit_ms: f64, sql: &str, place: Range<usize>, trace: &Trace) -> SqlError {
    let offset = match &error {
        rusqlite::Error::SqlInputError { offset, .. } => usize::try_from(*offset).ok(),
        _ => None,
    };
    let mut error = explain(error, time_limit_ms);
    let code: Vec<_> = tokens(&sql[place.clone()]).filter(|token| token.is_code()).collect();
    let missing_table = error.message.strip_prefix("no such table: ").map(str::to_owned);
    // SQLite gives no offset for a missing table or for a statement that stops early.
    let first = match (offset, &missing_table) {
        (Some(offset), _) => code.iter().position(|token| token.range().contains(&offset)),
        (_, Some(table)) => code.iter().position(|token| table.rsplit('.').next() == Some(&token.unquoted())),
        _ => code.len().checked_sub(1).filter(|_| error.message == "incomplete input"),
    };
    error.place = first.map(|first| {
        let qualifiers = code[first + 1..].chunks_exact(2).take_while(|pair| pair[0].text == ".").count();
        place.start + code[first].start..place.start + code[first + 2 * qualifiers].range().end
    });
    if let Some(table) = missing_table.and_then(|table| qualified_names(trace, &table).next()) {
        error.message += &format!(". Did you mean {table}?");
    }
    error
}
