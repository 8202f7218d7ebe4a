//! The Serving page's requests.

mod profiler_db;

use std::rc::Rc;

use tracedrop_analysis::serving::{RequestRows, Serving};
use tracedrop_base::table::Rows;
use tracedrop_base::{Failure, RunId};
use tracedrop_model::OpenRun;
use tracedrop_model::serving::members;
use tracedrop_protocol::curve::Plot;
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::serving::{
    Account, GetRequest, GetServingChart, GetServingSummary, GetSystemView, GetWaterfall, RequestFilter,
    ServingSummary, Waterfall,
};
use tracedrop_protocol::slice::ArgumentPlace;
use tracedrop_protocol::sql::DatabaseTable;

pub(crate) use self::profiler_db::ProfilerDb;
use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context};

pub(crate) fn routes(router: &mut Router) {
    router.add::<GetServingSummary>();
    router.add::<GetServingChart>();
    router.add::<GetWaterfall>();
    router.add::<Fill<RequestFilter>>();
    router.add::<GetRequest>();
    router.add::<GetSystemView>();
}

pub(crate) async fn analysed(context: &Context, run: RunId) -> Result<(Rc<Serving>, &OpenRun), Failure> {
    let open = context.trace.run(run).ok_or_else(|| Failure::new("That run is no longer open."))?;
    // A page's requests arrive together, and this has them wait for one analysis.
    let serving = context.recent(run, |_| 0.0, async { Ok(Serving::of(&context.trace, open, &context.pace).await) });
    Ok((Rc::clone(&*serving.await?), open))
}

impl Answer for GetServingSummary {
    async fn answer(self, context: &Context) -> Result<ServingSummary, Failure> {
        let (serving, run) = analysed(context, self.run).await?;
        Ok(serving.summary(run.own_time(self.range), &self.targets))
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
            Self::Listed(_) => listed.and_then(|(ts, id)| serving.with_id(&id, ts)),
        };
        Ok(number.and_then(|number| serving.account(run, number)))
    }
}

impl Answer for GetSystemView {
    async fn answer(self, context: &Context) -> Result<Self::Reply, Failure> {
        let mut own = context.trace.sources().filter(|(_, source)| source.run == Some(self.0));
        let Some((source, database)) = own.find_map(|(id, source)| Some((id, ProfilerDb::open(source)?))) else {
            return Ok(Vec::new());
        };
        let tab =
            |(name, table): (String, String)| (name.clone(), database.describe(&name), DatabaseTable { source, table });
        Ok(database.tabs().into_iter().map(tab).collect())
    }
}
