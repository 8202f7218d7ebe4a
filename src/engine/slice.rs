//! One slice's details and arguments.

use tracedrop_analysis::arguments;
use tracedrop_analysis::slice_detail::{slice_detail, slice_rank};
use tracedrop_base::Failure;
use tracedrop_base::table::Rows;
use tracedrop_json::Value;
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::slice::{
    Argument, ArgumentPlace, ArgumentTable, GetArgumentText, GetArguments, GetSliceDetail, GetSliceRank, SliceDetail,
    SliceRank,
};

use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context};

pub(crate) fn routes(router: &mut Router) {
    router.add::<GetSliceDetail>();
    router.add::<GetSliceRank>();
    router.add::<GetArguments>();
    router.add::<GetArgumentText>();
    router.add::<Fill<ArgumentTable>>();
}

fn gone() -> Failure {
    Failure::new("That slice is no longer open.")
}

fn with_argument<T>(place: &ArgumentPlace, context: &Context, read: impl FnOnce(Value) -> T) -> Result<T, Failure> {
    let (open, slice) = context.trace.slice(place.slice).ok_or_else(gone)?;
    arguments::descendant(open.run.args.read(slice.args).value(), &place.path).map(read).ok_or_else(gone)
}

impl Answer for GetSliceDetail {
    async fn answer(self, context: &Context) -> Result<SliceDetail, Failure> {
        slice_detail(&context.trace, self.0).ok_or_else(gone)
    }
}

impl Answer for GetSliceRank {
    async fn answer(self, context: &Context) -> Result<Option<SliceRank>, Failure> {
        Ok(slice_rank(&context.trace, self.0, &context.pace).await)
    }
}

impl Answer for GetArguments {
    async fn answer(self, context: &Context) -> Result<Vec<Argument>, Failure> {
        with_argument(&self.place, context, |value| arguments::page(value, self.first))
    }
}

impl Answer for GetArgumentText {
    async fn answer(self, context: &Context) -> Result<String, Failure> {
        with_argument(&self.0, context, |value| value.text().into_owned())
    }
}

impl MakeTable for ArgumentTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        with_argument(&self.0, context, arguments::table)
    }
}
