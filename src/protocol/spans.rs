//! Distributed traces: the list of them, and the waterfall of one.

use serde::{Deserialize, Serialize};
use tracedrop_base::{SessionRange, SliceRef};

use crate::search::TextSearch;
use crate::{call, table_request};

pub const PAGE: &str = "Traces";

/// The traces that touch `range`, and whose id, or one of whose spans' names or services, matches `search`. As a table
/// it has a row for each, with the trace's id in the last column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ListTraces {
    pub range: Option<SessionRange>,
    pub search: TextSearch,
    pub only_errors: bool,
}
table_request!(ListTraces);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum GetTrace {
    WithId(String),
    /// The one that this slice is a span of.
    Around(SliceRef),
    Longest(ListTraces),
}
call!(GetTrace => Option<SpanTree>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpanTree {
    pub id: String,
    pub time: SessionRange,
    pub spans: u32,
    pub errors: u32,
    /// Each parent is followed by its children, by start. Of a large trace, the errors and the longest spans.
    pub rows: Vec<SpanRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpanRow {
    pub slice: SliceRef,
    pub depth: u32,
    pub name: String,
    pub service: String,
    pub time: SessionRange,
    /// The time that none of its children covers.
    pub own: i64,
    pub is_error: bool,
    /// It names a parent that is in no open file.
    pub lacks_parent: bool,
}
