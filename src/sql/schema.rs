//! Describes the tables that a query can read.

use tracedrop_analysis::tables::{Definition, Kind};
use tracedrop_base::Failure;
use tracedrop_database::{Database, quote};
use tracedrop_model::DatabaseFiles;
use tracedrop_protocol::sql::{ColumnSchema, TableSchema};
use tracedrop_trace::Trace;

/// A folder may hold thousands, and a hint is not worth opening them all.
const MOST_DATABASES_SEARCHED: usize = 32;

pub fn schema_of(tables: &[Definition]) -> Vec<TableSchema> {
    tables.iter().map(describe).collect()
}

fn describe(table: &Definition) -> TableSchema {
    let columns = table.columns.iter().map(|column| ColumnSchema {
        name: column.name.clone(),
        reference: quote(&column.name),
        kind: if column.kind == Kind::Any { "any".to_owned() } else { column.kind.sql().to_lowercase() },
        description: column.description.clone(),
    });
    let reference = match table.parameters {
        [] => table.name.to_owned(),
        parameters => format!("{}({})", table.name, parameters.join(", ")),
    };
    TableSchema {
        name: reference.clone(),
        reference,
        description: table.description.into(),
        columns: columns.collect(),
    }
}

/// How a query names a table of a user's database.
pub fn qualified(files: &DatabaseFiles, table: &str) -> String {
    format!("{}.{}", quote(&files.schema), quote(table))
}

/// The query that reads a whole table of a user's database.
pub fn select_all(files: &DatabaseFiles, table: &str) -> String {
    format!("SELECT * FROM {}", qualified(files, table))
}

/// As [`select_all`], with the rows in the same order and NULL for each column that has no name in `columns`. `None` for a
/// view, whose order may depend on which columns are read.
pub fn select_some(files: &DatabaseFiles, table: &str, columns: &[Option<&str>]) -> Option<String> {
    let is_stored = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 AND name = ?";
    Database::open(files).ok()?.query_row(is_stored, [table], |_| Ok(())).ok()?;
    let columns: Vec<_> = columns.iter().map(|name| name.map_or("NULL".to_owned(), quote)).collect();
    Some(format!("SELECT {} FROM {} NOT INDEXED", columns.join(", "), qualified(files, table)))
}

pub fn database_schema(files: &DatabaseFiles) -> Result<Vec<TableSchema>, Failure> {
    let database = Database::open(files)?;
    let describe = |name: String| {
        let (columns, description) = match database.columns(&name) {
            Ok(columns) => (columns, String::new()),
            Err(failure) => (Vec::new(), format!("It cannot be read: {failure}")),
        };
        let columns = columns.into_iter().map(|column| ColumnSchema {
            reference: quote(&column.name),
            name: column.name,
            kind: column.kind.to_lowercase(),
            description: String::new(),
        });
        TableSchema { reference: qualified(files, &name), name, description, columns: columns.collect() }
    };
    Ok(database.tables()?.into_iter().map(describe).collect())
}

/// How to write `table` for each of the users' databases that has it.
pub(crate) fn qualified_names<'a>(trace: &'a Trace, table: &'a str) -> impl Iterator<Item = String> + 'a {
    let databases = trace.sources.iter().filter_map(|source| source.database.as_ref());
    databases.take(MOST_DATABASES_SEARCHED).filter_map(|files| {
        let tables = Database::open(files).ok()?.tables().ok()?;
        Some(qualified(files, tables.iter().find(|name| name.eq_ignore_ascii_case(table))?))
    })
}
