//! Answers the Compare page and `tracedrop diff`.

use std::rc::Rc;

use tracedrop_analysis::compare::{ChangeTable, Pair, SLICES, Sheet};
use tracedrop_base::Failure;
use tracedrop_base::table::Rows;
use tracedrop_protocol::compare::{
    ChangeDetail, Changes, CloseBaseline, Compare, Compared, Comparison, DescribeChange, ListChanges,
};
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::session::Summary;
use tracedrop_trace::Inputs;

use crate::domains::DOMAINS;
use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context};

pub(crate) fn routes(router: &mut Router) {
    router.add::<CloseBaseline>();
    router.add::<Compare>();
    router.add::<Fill<Changes>>();
    router.add::<DescribeChange>();
}

pub(crate) fn pair(comparison: &Comparison, context: &Context) -> Result<Pair, Failure> {
    let topics: Vec<_> = DOMAINS.iter().flat_map(|domain| domain.topics).copied().chain([&SLICES]).collect();
    Pair::new(&context.trace, comparison, &topics)
}

async fn sheet(comparison: &Comparison, context: &Context) -> Result<(Pair, Rc<Sheet>), Failure> {
    context.pace.set_activity("Comparing");
    let pair = pair(comparison, context)?;
    let sheet = context.trace.cache.try_get(pair.key(), Inputs::ALL, pair.sheet(&context.pace)).await?;
    Ok((pair, sheet))
}

async fn table(changes: &Changes, context: &Context) -> Result<(Pair, Rc<ChangeTable>), Failure> {
    let (pair, sheet) = sheet(&changes.comparison, context).await?;
    let table = context.trace.cache.try_get_now(changes.clone(), Inputs::ALL, || pair.table(sheet, changes.measure))?;
    Ok((pair, table))
}

impl Answer for CloseBaseline {
    async fn answer(self, context: &Context) -> Result<Summary, Failure> {
        Ok(context.engine.change(async |trace| trace.baseline = None).await)
    }
}

impl Answer for Compare {
    async fn answer(self, context: &Context) -> Result<Compared, Failure> {
        let (pair, sheet) = sheet(&self.0, context).await?;
        Ok(pair.describe(&sheet, &context.pace).await)
    }
}

impl MakeTable for Changes {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(table(&self, context).await?.1)
    }
}

impl Answer for ListChanges {
    async fn answer(self, context: &Context) -> Result<Self::Reply, Failure> {
        Ok(table(&self.0, context).await?.1.list())
    }
}

impl Answer for DescribeChange {
    async fn answer(self, context: &Context) -> Result<Option<ChangeDetail>, Failure> {
        let (pair, table) = table(&self.changes, context).await?;
        Ok(pair.detail(&table, self.name.as_ref(), &context.pace).await)
    }
}
