//! Statistics of a selected area.

use std::rc::Rc;

use tracedrop_analysis::area::{AreaStatistics, OccurrenceRows};
use tracedrop_base::table::Rows;
use tracedrop_base::{Failure, SliceRef};
use tracedrop_protocol::area::{Area, AreaSummary, GetAreaSummary, GetHistogram, GetLongest, Histogram, Occurrences};
use tracedrop_protocol::grid::Fill;
use tracedrop_trace::Inputs;

use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context};

pub(crate) fn routes(router: &mut Router) {
    router.add::<Fill<Area>>();
    router.add::<Fill<Occurrences>>();
    router.add::<GetAreaSummary>();
    router.add::<GetHistogram>();
    router.add::<GetLongest>();
}

pub(crate) async fn statistics(area: &Area, context: &Context) -> Rc<AreaStatistics> {
    context.pace.set_activity("Adding up slices");
    let make = AreaStatistics::of(&context.trace, area, &context.pace);
    context.trace.cache.get(area.clone(), Inputs::DRAWN.and(Inputs::SHIFTS), make).await
}

impl MakeTable for Area {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(statistics(&self, context).await)
    }
}

impl MakeTable for Occurrences {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        let statistics = statistics(&self.area, context).await;
        Ok(OccurrenceRows::of(context.trace.clone(), &statistics, self.group, &context.pace).await)
    }
}

impl Answer for GetAreaSummary {
    async fn answer(self, context: &Context) -> Result<AreaSummary, Failure> {
        Ok(statistics(&self.0, context).await.summary(&context.trace))
    }
}

impl Answer for GetHistogram {
    async fn answer(self, context: &Context) -> Result<Histogram, Failure> {
        Ok(statistics(&self.0.area, context).await.histogram(self.0.group))
    }
}

impl Answer for GetLongest {
    async fn answer(self, context: &Context) -> Result<Option<SliceRef>, Failure> {
        let statistics = statistics(&self.0.area, context).await;
        Ok(OccurrenceRows::of(context.trace.clone(), &statistics, self.0.group, &context.pace).await.longest())
    }
}
