//! SQLite over the model, the analyses and the users' databases.
//!
//! A table is declared once, in [`tables`]. The same planner and cursor then serve every table, reading its cells in
//! place. Each [`Query`] has a connection of its own, so nothing that it makes or attaches outlives it.

mod arg;
mod bounds;
mod connection;
mod cursor;
mod definition;
mod groups;
mod index;
mod numbering;
mod partial_sums;
mod plan;
mod query;
mod relation;
mod result;
mod scan;
mod schema;
mod tables;
mod vtab;

pub use query::Query;
pub use result::QueryResult;
pub use schema::{database_schema, own_schema, qualified, select_all};

#[cfg(test)]
mod tests;
