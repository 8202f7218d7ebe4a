//! The page's side of the engine, which runs in a worker.

mod client;
mod query;

pub use client::Client;
pub use query::{Query, create_query};
