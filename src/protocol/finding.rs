//! What the analyses found wrong, ranked by the time that it cost.

use serde::{Deserialize, Serialize};
use tracedrop_base::table::Unit;
use tracedrop_base::{ProcessId, RunId, SessionRange, SliceRef, ThreadId, format};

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
    /// What it cost, if that is bytes or a count and no time. `impact_ns` is then 0.
    pub amount: Option<(f64, Unit)>,
    /// In a profile, the number of the sampled event that it is about.
    pub event: u32,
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
        Self {
            run,
            kind,
            page,
            impact_ns,
            amount: None,
            event: 0,
            title,
            detail,
            time: None,
            slice: None,
            process: None,
            thread: None,
        }
    }

    /// `None` if its cost is no time.
    pub fn time_cost(&self) -> Option<i64> {
        self.amount.is_none().then_some(self.impact_ns)
    }

    pub fn bytes_cost(&self) -> Option<i64> {
        self.amount.filter(|&(_, unit)| unit == Unit::Bytes).map(|(bytes, _)| bytes as i64)
    }

    pub fn cost(&self) -> (f64, Unit) {
        self.amount.unwrap_or((self.impact_ns as f64, Unit::Duration))
    }

    pub fn cost_text(&self) -> String {
        format::quantity(self.cost().0, self.cost().1)
    }
}
