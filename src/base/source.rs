//! What became of a file that was opened.

use serde::{Deserialize, Serialize};

/// What became of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It supplies its run's events.
    Events,
    /// It supplies tables for SQL and curves.
    Tables,
    /// It completes another source, as a write-ahead log does its database.
    Companion,
    /// It holds a run that is open already, so its events are not counted again.
    OtherEncoding,
    /// It is no trace; with the reason.
    Skipped(String),
    /// It looks like a known format and could not be read; with the cause.
    Unreadable(String),
}

impl Role {
    /// SQL's `source.role`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Events => "events",
            Self::Tables => "tables",
            Self::Companion => "companion",
            Self::OtherEncoding => "other_encoding",
            Self::Skipped(_) => "skipped",
            Self::Unreadable(_) => "unreadable",
        }
    }

    /// Why the file is not used, if it is not.
    pub fn refusal(&self) -> Option<&str> {
        match self {
            Self::Skipped(cause) | Self::Unreadable(cause) => Some(cause),
            _ => None,
        }
    }
}

/// One kind of damage or repair in one source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub kind: String,
    pub count: u64,
    /// Of the first example, in bytes of the decompressed file (of its UTF-8 form, if it is UTF-16).
    pub first_offset: Option<u64>,
    pub message: String,
}
