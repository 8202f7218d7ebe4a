//! The domain of distributed traces, and the requests of its page.

use tracedrop_analysis::spans::{TraceRows, Traces, tables};
use tracedrop_base::Failure;
use tracedrop_base::table::{Rows, Unit};
use tracedrop_model::spans::has_spans;
use tracedrop_protocol::domain::Relevance;
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::spans::{GetTrace, ListTraces, PAGE, SpanTree};

use super::{Domain, MainTable};
use crate::grid::MakeTable;
use crate::{Answer, Context};

pub(super) const DOMAIN: Domain = Domain {
    name: PAGE,
    relevance: |_, run| if has_spans(run) { Relevance::Main } else { Relevance::Absent },
    tables,
    main_table: MainTable {
        title: "Longest traces",
        table: "span_trace",
        ranked_by: Some("dur"),
        columns: &[
            ("name", "Root span", Unit::Plain),
            ("service", "Service", Unit::Plain),
            ("dur", "Duration", Unit::Duration),
            ("spans", "Spans", Unit::Count),
            ("errors", "Errors", Unit::Count),
            ("trace_id", "Trace", Unit::Plain),
        ],
    },
    report_tables: &[],
    glance: |run, context| Box::pin(super::glance::spans(run, context)),
    findings: |_, _| Box::pin(async { Vec::new() }),
    topics: &[],
    curves: None,
    settings: None,
    explain_table: None,
    routes: |router| {
        router.add::<Fill<ListTraces>>();
        router.add::<GetTrace>();
    },
};

impl MakeTable for ListTraces {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        let traces = Traces::of(&context.trace, &context.pace).await;
        let numbers = traces.matching(&self)?;
        Ok(TraceRows::listed(traces, numbers))
    }
}

impl Answer for GetTrace {
    async fn answer(self, context: &Context) -> Result<Option<SpanTree>, Failure> {
        Traces::of(&context.trace, &context.pace).await.find(&context.trace, &self)
    }
}
