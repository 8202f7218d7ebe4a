//! SQL queries and the schema.
