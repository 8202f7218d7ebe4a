//! Gathers the findings of every domain, and ranks them.

mod table;

use std::cmp::Reverse;
use std::rc::Rc;

use tracedrop_analysis::slow_slices;
use tracedrop_base::Failure;
use tracedrop_model::Pace;
use tracedrop_protocol::domain::Relevance;
use tracedrop_protocol::finding::{Finding, GetFindings};
use tracedrop_trace::{Footprint, Inputs, OpenRun, Trace};

pub(crate) use self::table::table;
use crate::domains::DOMAINS;
use crate::router::Router;
use crate::{Answer, Context};

const INPUTS: Inputs = Inputs::SYMBOLS.and(Inputs::SHIFTS).and(Inputs::SETTINGS);

pub(crate) fn routes(router: &mut Router) {
    router.add::<GetFindings>();
}

/// The costliest first.
struct Findings(Vec<Finding>);

impl Footprint for Findings {
    fn bytes(&self) -> usize {
        self.0.iter().map(|finding| size_of::<Finding>() + finding.title.len() + finding.detail.len()).sum()
    }
}

async fn findings(trace: &Trace, pace: &Pace) -> Rc<Findings> {
    let find = async {
        let mut found = Vec::new();
        for domain in DOMAINS {
            found.extend((domain.findings)(trace, pace).await);
        }
        // A domain knows better what is unusual in a run that was recorded for it.
        let is_plain = |run: &&OpenRun| DOMAINS.iter().all(|domain| (domain.relevance)(trace, run) != Relevance::Main);
        let with_slices = trace.runs().iter().filter(|run| !run.is_from_query && run.totals().slices > 0);
        found.extend(slow_slices::findings(trace, &Vec::from_iter(with_slices.filter(is_plain)), pace).await);
        // Running out of memory ends a program, whatever its size.
        found.sort_by_key(|it| (it.kind != "out_of_memory", Reverse((it.impact_ns, it.bytes_cost())), it.run));
        Findings(found)
    };
    trace.cache.get((), INPUTS, find).await
}

impl Answer for GetFindings {
    async fn answer(self, context: &Context) -> Result<Vec<Finding>, Failure> {
        context.pace.set_activity("Looking for what cost time");
        Ok(findings(&context.trace, &context.pace).await.0.clone())
    }
}
