//! One file, and what became of it.

use tracedrop_protocol::RunId;
use tracedrop_protocol::session::Role;

use crate::{Bytes, Problems};

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub format: Option<&'static str>,
    pub bytes: u64,
    pub run: Option<RunId>,
    pub role: Role,
    pub problems: Problems,
    pub database: Option<DatabaseFiles>,
}

impl Source {
    /// The last part of the name.
    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }
}

/// A SQLite database, read in place.
#[derive(Clone)]
pub struct DatabaseFiles {
    /// The name that SQL knows it by.
    pub schema: String,
    pub main: Bytes,
    pub wal: Option<Bytes>,
}
