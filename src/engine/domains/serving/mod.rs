//! The serving domain, and the requests of its page.

mod profiler_db;

use std::rc::Rc;

use tracedrop_analysis::serving::{REQUESTS, RequestRows, Serving, findings, sweep, tables};
use tracedrop_base::table::{Rows, Unit};
use tracedrop_base::{Failure, RunId};
use tracedrop_model::Source;
use tracedrop_model::serving::{has_requests, members};
use tracedrop_protocol::curve::Plot;
use tracedrop_protocol::domain::Relevance;
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::serving::{
    Account, GetRequest, GetServingChart, GetServingSource, GetServingSummary, GetSweep, GetSystemView, GetWaterfall,
    PAGE, RequestFilter, ServingCurve, ServingSource, ServingSummary, Sweep, SystemTable, Waterfall,
};
use tracedrop_protocol::slice::ArgumentPlace;
use tracedrop_protocol::sql::DatabaseTable;
use tracedrop_trace::OpenRun;

use self::profiler_db::ProfilerDb;
use super::{Curves, Domain, MainTable, TableExplanation, in_each_run};
use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context};

pub(super) const DOMAIN: Domain = Domain {
    name: PAGE,
    relevance: |_, run| if has_requests(run) { Relevance::Main } else { Relevance::Absent },
    tables,
    main_table: MainTable {
        title: "Latencies",
        table: "serving_latency",
        ranked_by: None,
        columns: &[
            ("name", "Latency", Unit::Plain),
            ("p50_ns", "Median", Unit::Duration),
            ("p90_ns", "p90", Unit::Duration),
            ("p99_ns", "p99", Unit::Duration),
            ("max_ns", "Max", Unit::Duration),
            ("count", "Count", Unit::Count),
        ],
    },
    report_tables: &[],
    glance: |run, context| Box::pin(super::glance::serving(run, context)),
    findings: |trace, pace| Box::pin(in_each_run(trace, pace, findings)),
    topics: &[&REQUESTS],
    curves: Some(Curves {
        names: || ServingCurve::all().map(ServingCurve::name).collect(),
        rows: |trace, run, place, pace| {
            let curve = ServingCurve::all().nth(place).expect("it is a place among the names");
            Box::pin(async move { Ok(Serving::of(trace, run, pace).await.curve(run, curve)) })
        },
    }),
    settings: None,
    explain_table: Some(explain_table),
    routes,
};

fn routes(router: &mut Router) {
    router.add::<GetServingSummary>();
    router.add::<GetServingSource>();
    router.add::<GetSweep>();
    router.add::<GetServingChart>();
    router.add::<GetWaterfall>();
    router.add::<Fill<RequestFilter>>();
    router.add::<GetRequest>();
    router.add::<GetSystemView>();
}

fn explain_table(source: &Source, table: &str) -> Option<TableExplanation> {
    let database = ProfilerDb::open(source)?;
    let correction = database.correction(table);
    Some(TableExplanation {
        description: database.describe(table),
        is_stepped: correction.as_ref().is_some_and(|correction| correction.is_stepped),
        repair: correction.map(|correction| correction.sql),
    })
}

async fn analysed(context: &Context, run: RunId) -> Result<(Rc<Serving>, &OpenRun), Failure> {
    let open = context.trace.run(run).ok_or_else(|| Failure::new("That run is no longer open."))?;
    Ok((Serving::of(&context.trace, open, &context.pace).await, open))
}

impl Answer for GetServingSummary {
    async fn answer(self, context: &Context) -> Result<ServingSummary, Failure> {
        let (serving, run) = analysed(context, self.run).await?;
        Ok(serving.summary(run.own_time(self.range), &self.targets))
    }
}

impl Answer for GetServingSource {
    async fn answer(self, context: &Context) -> Result<ServingSource, Failure> {
        Ok(analysed(context, self.0).await?.0.source(&context.trace))
    }
}

impl Answer for GetSweep {
    async fn answer(self, context: &Context) -> Result<Sweep, Failure> {
        Ok(sweep(&context.trace, &self, &context.pace).await)
    }
}

impl Answer for GetServingChart {
    async fn answer(self, context: &Context) -> Result<Plot, Failure> {
        let (serving, run) = analysed(context, self.run).await?;
        Ok(serving.chart(self.chart, run.own_time(self.range)))
    }
}

impl Answer for GetWaterfall {
    async fn answer(self, context: &Context) -> Result<Waterfall, Failure> {
        let (serving, run) = analysed(context, self.filter.run).await?;
        Ok(serving.waterfall(run, &serving.matching(run, &self.filter)?, self.rows, self.selected))
    }
}

impl MakeTable for RequestFilter {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        let (serving, run) = analysed(context, self.run).await?;
        let numbers = serving.matching(run, &self)?;
        Ok(RequestRows::listed(serving, run, numbers))
    }
}

/// The run, the time and the id that a row of a slice's `res_list` stands for.
fn listed(context: &Context, place: &ArgumentPlace) -> Option<(RunId, i64, String)> {
    let ((open, slice), &[list, row]) = (context.trace.slice(place.slice)?, place.path.as_array()?);
    let args = open.run.args.read(slice.args);
    args.value().raw_members().nth(list as usize).filter(|(key, _)| key == b"res_list")?;
    Some((open.run.id, slice.start, members(args.value()).nth(row as usize)?.0.into_owned()))
}

impl Answer for GetRequest {
    async fn answer(self, context: &Context) -> Result<Option<Account>, Failure> {
        let (run, listed) = match &self {
            Self::Numbered(run, _) | Self::ArrivedAt(run, _) | Self::SlowestAt(run, ..) => (*run, None),
            Self::WithId(run, id) => (*run, Some((i64::MAX, id.clone()))),
            Self::Listed(place) => match listed(context, place) {
                Some((run, ts, id)) => (run, Some((ts, id))),
                None => return Ok(None),
            },
        };
        let (serving, run) = analysed(context, run).await?;
        let number = match self {
            Self::Numbered(_, number) => Some(number),
            Self::ArrivedAt(_, ts) => serving.arrived_at(run.shift().to_own(ts)),
            Self::SlowestAt(_, ts, latency) => serving.slowest_at(run.shift().to_own(ts), latency),
            Self::Listed(_) | Self::WithId(..) => listed.and_then(|(ts, id)| serving.with_id(&id, ts)),
        };
        let Some(number) = number else { return Ok(None) };
        Ok(serving.account(&context.trace, run, number, &context.pace).await)
    }
}

impl Answer for GetSystemView {
    async fn answer(self, context: &Context) -> Result<Self::Reply, Failure> {
        let mut own = context.trace.sources().filter(|(_, source)| source.run == Some(self.0));
        let Some((source, database)) = own.find_map(|(id, source)| Some((id, ProfilerDb::open(source)?))) else {
            return Ok(Vec::new());
        };
        let tab = |(name, table): (String, String)| SystemTable {
            description: database.describe(&name),
            name,
            time_column: database.time_column(&table),
            table: DatabaseTable { source, table },
        };
        Ok(database.tabs().into_iter().map(tab).collect())
    }
}
