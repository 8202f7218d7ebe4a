//! Gathers the findings of every analysis, and ranks them.

use std::cmp::Reverse;
use std::pin::Pin;
use std::rc::Rc;

use tracedrop_base::SortFew;
use tracedrop_model::{OpenRun, Pace, Trace};
use tracedrop_protocol::finding::Finding;

/// Looks at one run, and returns at once if it is not of its kind. Times are session time.
type Finder = for<'a> fn(&'a Trace, &'a OpenRun, &'a Pace) -> Pin<Box<dyn Future<Output = Vec<Finding>> + 'a>>;

/// An entry for each analysis.
const FINDERS: &[Finder] = &[
    |trace, run, pace| Box::pin(crate::sched::findings(trace, run, pace)),
    |trace, run, pace| Box::pin(crate::profile::findings(trace, run, pace)),
    |trace, run, pace| Box::pin(crate::serving::findings(trace, run, pace)),
    |trace, run, _| Box::pin(crate::mesh::findings::hot_links(trace, run)),
];

/// Every run's findings, the costliest first.
pub struct Findings(pub Vec<Finding>);

pub async fn findings(trace: &Trace, pace: &Pace) -> Rc<Findings> {
    if let Some(known) = trace.memo.get() {
        return known;
    }
    let mut found = Vec::new();
    for run in trace.runs() {
        for find in FINDERS {
            found.extend(find(trace, run, pace).await);
        }
    }
    found.sort_few_by_key(|finding| Reverse(finding.impact_ns));
    trace.memo.keep(Findings(found))
}
