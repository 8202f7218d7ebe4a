//! The requests of the timeline and its search.

use tracedrop_analysis::timeline::search::Hits;
use tracedrop_analysis::timeline::{HitTable, depths, flows, lanes, neighbours};
use tracedrop_base::table::Rows;
use tracedrop_base::{Failure, SliceRef, TrackId};
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::search::{CountHits, GetHit, HitCount, ListHits};
use tracedrop_protocol::timeline::{
    Arrows, Depth, FlowCategories, FlowEnds, GetArrows, GetDepths, GetFlowCategories, GetFlowEnds, GetLanes,
    GetNeighbour, Lanes, LocateSlice, LocatedSlice, Neighbour,
};

use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context};

pub(crate) fn routes(router: &mut Router) {
    router.add::<GetLanes>();
    router.add::<LocateSlice>();
    router.add::<GetNeighbour>();
    router.add::<GetDepths>();
    router.add::<GetFlowEnds>();
    router.add::<GetArrows>();
    router.add::<GetFlowCategories>();
    router.add::<CountHits>();
    router.add::<GetHit>();
    router.add::<Fill<ListHits>>();
}

impl Answer for GetLanes {
    async fn answer(self, context: &Context) -> Result<Lanes, Failure> {
        lanes(&context.trace, &self, &context.pace).await
    }
}

impl Answer for LocateSlice {
    async fn answer(self, context: &Context) -> Result<LocatedSlice, Failure> {
        neighbours::locate(&context.trace, self.0).ok_or_else(|| Failure::new("That slice is no longer open."))
    }
}

impl Answer for GetNeighbour {
    async fn answer(self, context: &Context) -> Result<Option<Neighbour>, Failure> {
        Ok(neighbours::neighbour(&context.trace, &self))
    }
}

impl Answer for GetDepths {
    async fn answer(self, context: &Context) -> Result<Vec<(TrackId, Depth)>, Failure> {
        Ok(depths(&context.trace, &self, &context.pace).await)
    }
}

impl Answer for GetFlowEnds {
    async fn answer(self, context: &Context) -> Result<FlowEnds, Failure> {
        Ok(neighbours::flow_ends(&context.trace, self.0, &context.pace).await)
    }
}

impl Answer for GetArrows {
    async fn answer(self, context: &Context) -> Result<Arrows, Failure> {
        Ok(flows::arrows(&context.trace, &self, &context.pace).await)
    }
}

impl Answer for GetFlowCategories {
    async fn answer(self, context: &Context) -> Result<FlowCategories, Failure> {
        Ok(flows::categories(&context.trace, &self.0, &context.pace).await)
    }
}

impl Answer for CountHits {
    async fn answer(self, context: &Context) -> Result<HitCount, Failure> {
        let hits = Hits::of(&context.trace, &self.search, &context.pace).await?;
        let selected = self.selected.and_then(|slice| hits.number_of(&context.trace, slice));
        Ok(HitCount { total: hits.count() as u64, selected: selected.map(|number| number as u64) })
    }
}

impl Answer for GetHit {
    async fn answer(self, context: &Context) -> Result<Option<SliceRef>, Failure> {
        Ok(Hits::of(&context.trace, &self.search, &context.pace).await?.pick(&context.trace, self.which))
    }
}

impl MakeTable for ListHits {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(HitTable::new(context.trace.clone(), Hits::of(&context.trace, &self.0, &context.pace).await?))
    }
}
