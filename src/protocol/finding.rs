//! What the analyses found wrong, ranked by the time that it cost.

use serde::{Deserialize, Serialize};
use tracedrop_base::{ProcessId, RunId, SessionRange, SliceRef, ThreadId};

use crate::call;

/// Every run's findings, the costliest first.
#[derive(Serialize, Deserialize)]
pub struct GetFindings;
call!(GetFindings => Vec<Finding>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub run: RunId,
    /// SQL's `finding.kind`, such as `stall`.
    pub kind: String,
    /// The name of the page that explains it.
    pub page: String,
    /// The time that it cost.
    pub impact_ns: i64,
    /// One short line that says what happened.
    pub title: String,
    /// A sentence or two with the evidence, and what to try.
    pub detail: String,
    /// `None` when it is about the whole run.
    pub time: Option<SessionRange>,
    /// The slice to look at, which lies at `time`.
    pub slice: Option<SliceRef>,
    pub process: Option<ProcessId>,
    pub thread: Option<ThreadId>,
}

impl Finding {
    /// A finding about the whole run. Set `time`, `process` and `thread` where they are known.
    pub fn new(run: RunId, kind: &str, page: &str, impact_ns: i64, title: String, detail: String) -> Self {
        let (kind, page) = (kind.to_owned(), page.to_owned());
        Self { run, kind, page, impact_ns, title, detail, time: None, slice: None, process: None, thread: None }
    }
}
