//! Tables with a schema. The page's grid, CSV export, SQL and the command line all read these.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
    Blob(Vec<u8>),
}

/// What a column's numbers mean, and so how the page shows them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unit {
    /// Shown as it is: text, ids, and columns of unknown meaning.
    #[default]
    Plain,
    Count,
    /// Nanoseconds of length.
    Duration,
    /// Nanoseconds of session time.
    Time,
    Bytes,
    /// From 0 to 1.
    Share,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnInfo {
    pub name: String,
    /// A one-line definition, shown on hover and in the schema browser.
    pub description: String,
    pub unit: Unit,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<ColumnInfo>,
    pub rows: Vec<Vec<Value>>,
}
