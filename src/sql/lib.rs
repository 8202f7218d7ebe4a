//! SQLite over the model, the analyses and the users' databases.
//!
//! A table is declared once, with [`tracedrop_analysis::tables`]. The same planner and cursor then serve every table, reading its cells in
//! place. Each [`Query`] has a connection of its own, so nothing that it makes or attaches outlives it.

mod arg;
mod arg_index;
mod arg_joins;
mod bounds;
mod catalog;
mod connection;
mod cursor;
mod deadline;
mod distinct;
mod filter;
mod formula;
mod formula_text;
mod groups;
mod hidden;
mod index;
mod lookup;
mod merging;
mod numbering;
mod partial_sums;
mod percentile;
mod plan;
mod pushdown;
mod query;
mod relation;
mod result;
mod rewrite;
mod scan;
mod schema;
mod select_text;
mod selection;
mod sort;
mod tables;
mod vtab;
mod walk;
mod window;
mod window_text;
mod words;

pub use query::{Cells, Query};
pub use result::QueryResult;
pub use schema::{database_schema, qualified, schema_of, select_all, select_some};
pub use tables::with_model_tables;

#[cfg(test)]
mod tests;
