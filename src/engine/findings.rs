//! The ranked findings.

use tracedrop_analysis::findings::findings;
use tracedrop_base::Failure;
use tracedrop_protocol::finding::{Finding, GetFindings};

use crate::router::Router;
use crate::{Answer, Context};

pub(crate) fn routes(router: &mut Router) {
    router.add::<GetFindings>();
}

impl Answer for GetFindings {
    async fn answer(self, context: &Context) -> Result<Vec<Finding>, Failure> {
        context.pace.set_activity("Looking for what cost time");
        // The Serving page asks for these together with its charts, and would otherwise have a capture analysed twice.
        for run in context.trace.runs().iter().filter(|run| tracedrop_model::serving::is_capture(run)) {
            crate::domains::serving::analysed(context, run.id).await?;
        }
        Ok(findings(&context.trace, &context.pace).await.0.clone())
    }
}
