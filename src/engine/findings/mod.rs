//! Gathers the findings of every domain, and ranks them.

mod table;

use std::cmp::Reverse;
use std::rc::Rc;

use tracedrop_base::{Failure, SortFew};
use tracedrop_model::Pace;
use tracedrop_protocol::finding::{Finding, GetFindings};
use tracedrop_trace::{Footprint, Inputs, Trace};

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
        found.sort_few_by_key(|finding| (Reverse(finding.impact_ns), finding.run));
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
