//! The tables and columns of a database.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};
use tracedrop_base::Failure;

use crate::{Database, failure};

pub struct TableColumn {
    pub name: String,
    /// As declared; it may be empty.
    pub kind: String,
}

impl Database {
    /// The names of the tables and views, sorted.
    pub fn tables(&self) -> Result<Vec<String>, Failure> {
        let sql = r"SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
                    ORDER BY name COLLATE NOCASE";
        self.prepare(sql)
            .and_then(|mut statement| statement.query_map([], |row| row.get(0))?.collect())
            .map_err(failure)
    }

    /// Fails for a view that refers to something missing. No row is read.
    pub fn columns(&self, table: &str) -> Result<Vec<TableColumn>, Failure> {
        let statement = self.prepare(&format!("SELECT * FROM {}", quote(table))).map_err(failure)?;
        let columns = statement.columns().map(|column| TableColumn {
            name: column.name().to_owned(),
            kind: column.decl_type().unwrap_or_default().to_owned(),
        });
        Ok(columns.collect())
    }
}

/// `name` as an identifier, in quotes if it needs them.
pub fn quote(name: &str) -> String {
    let is_word = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    // SAFETY: it reads `len` bytes from the pointer, and no more.
    let is_keyword = || unsafe { ffi::sqlite3_keyword_check(name.as_ptr().cast(), name.len() as i32) } != 0;
    if is_word && !is_keyword() { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// Makes SQLite parse the schema. rusqlite panics on a name that is not UTF-8, so such a schema is refused here.
pub(crate) fn check(connection: &Connection) -> Result<(), Failure> {
    let mut statement = connection.prepare("SELECT name, sql FROM sqlite_schema").map_err(failure)?;
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next().map_err(failure)? {
        for value in [row.get_ref(0), row.get_ref(1)] {
            if let Ok(ValueRef::Text(text) | ValueRef::Blob(text)) = value
                && str::from_utf8(text).is_err()
            {
                return Err(Failure::new("the database's schema holds text that is not valid UTF-8"));
            }
        }
    }
    Ok(())
}
