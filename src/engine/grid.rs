//! The requests of the page's grids, which `tracedrop_grid` serves.

use tracedrop_base::Failure;
use tracedrop_base::table::{Rows, Table};
use tracedrop_protocol::grid::{ExportRows, Fill, FindRow, GetRows, HeldTable, Release, RowsPage, TableRequest};

use crate::router::Router;
use crate::{Answer, Context};

pub(crate) fn routes(router: &mut Router) {
    router.add::<Fill<Table>>();
    router.add::<Release>();
    router.add::<GetRows>();
    router.add::<FindRow>();
    router.add::<ExportRows>();
}

/// All that a feature supplies for a grid. Its route is `router.add::<Fill<Request>>()`.
pub trait MakeTable: TableRequest {
    fn table(self, context: &Context) -> impl Future<Output = Result<impl Rows + 'static, Failure>>;
}

impl MakeTable for Table {
    async fn table(self, _: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(self)
    }
}

impl<Request: MakeTable> Answer for Fill<Request> {
    async fn answer(self, context: &Context) -> Result<HeldTable, Failure> {
        Ok(context.engine.grids.hold(self.slot, self.request.table(context).await?))
    }
}

impl Answer for Release {
    async fn answer(self, context: &Context) -> Result<(), Failure> {
        context.engine.grids.release(self.0);
        Ok(())
    }
}

impl Answer for GetRows {
    async fn answer(self, context: &Context) -> Result<Option<RowsPage>, Failure> {
        context.engine.grids.page(self, &context.pace).await
    }
}

impl Answer for FindRow {
    async fn answer(self, context: &Context) -> Result<Option<u32>, Failure> {
        context.engine.grids.place_of(self, &context.pace).await
    }
}

impl Answer for ExportRows {
    async fn answer(self, context: &Context) -> Result<String, Failure> {
        context.engine.grids.export(self, &context.pace).await
    }
}
