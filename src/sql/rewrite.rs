//! Applies the rewrites that make a statement quicker and leave its result as it is.
//!
//! A rewritten statement that does not compile is dropped, so every error is about the user's own text.

use rusqlite::{Connection, Statement};
use tracedrop_base::table::{Cell, Value};
use tracedrop_database::cell;
use tracedrop_protocol::sql_text::tokens;

use crate::catalog::Catalog;
use crate::connection::Session;
use crate::merging::columns_read;
use crate::words::is_keyword;
use crate::{arg_joins, distinct};

pub struct Rewriter {
    /// Whether all text compares byte by byte. A column of a user's database may have another collation.
    is_all_binary: bool,
}

impl Rewriter {
    /// `sql` has all the statements of the query.
    pub fn new(session: &Session, sql: &str) -> Self {
        Self { is_all_binary: !session.reads_a_database() && !tokens(sql).any(|token| is_keyword(&token, "collate")) }
    }

    /// Runs a statement before the last.
    pub fn execute(&self, connection: &Connection, sql: &str) -> rusqlite::Result<()> {
        let rewritten = arg_joins::rewrite(sql).filter(|rewritten| connection.prepare(rewritten).is_ok());
        connection.execute_batch(rewritten.as_deref().unwrap_or(sql))
    }

    /// A quicker form of the last statement, if it has one.
    pub fn prepare<'a>(&self, connection: &'a Connection, catalog: &Catalog, sql: &str) -> Option<Statement<'a>> {
        self.pushed_down(connection, catalog).or_else(|| connection.prepare(&self.with_hashing(sql)?).ok())
    }

    fn pushed_down<'a>(&self, connection: &'a Connection, catalog: &Catalog) -> Option<Statement<'a>> {
        let pushdown = catalog.pushdown.as_ref()?;
        pushdown.run_subqueries(&|subquery| number_from(connection, subquery))?;
        let sql = self.with_hashing(&pushdown.sql).unwrap_or_else(|| pushdown.sql.clone());
        catalog.columns_read.replace(columns_read(connection, &sql).ok()?);
        connection.prepare(&sql).ok().filter(|_| catalog.is_pushed_down.get())
    }

    fn with_hashing(&self, sql: &str) -> Option<String> {
        let counted = self.is_all_binary.then(|| distinct::rewrite(sql)).flatten();
        arg_joins::rewrite(counted.as_deref().unwrap_or(sql)).or(counted)
    }
}

/// `None` if the subquery needs a row of the outer query, or gives neither a number nor NULL.
fn number_from(connection: &Connection, subquery: &str) -> Option<Value> {
    let value = connection.query_row(&format!("SELECT {subquery}"), [], |row| Ok(cell(row.get_ref(0)?).into_owned()));
    value.ok().filter(|value| !matches!(value, Cell::Text(_) | Cell::Blob(_)))
}
