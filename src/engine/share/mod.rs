//! Exports, and what the page needs to bring a saved view back.

mod origins;

use std::collections::BTreeSet;
use std::io::{self, BufWriter};

use tracedrop_analysis::call_tree::{View, write_folded};
use tracedrop_base::{Failure, SliceRef, TimeRange};
use tracedrop_export::chrome_json::{self, Crop};
use tracedrop_export::saved_page;
use tracedrop_model::Bytes;
use tracedrop_protocol::share::{
    FindSlice, GetFormat1Fingerprints, GetSavedViews, Item, ListSavable, ListSnapshots, ReadKeys, SavableList,
    WriteExport,
};

use crate::router::Router;
use crate::{Answer, Context, Engine};

pub(crate) fn routes(router: &mut Router) {
    router.add::<ListSavable>();
    router.add::<ListSnapshots>();
    router.add::<ReadKeys>();
    router.add::<GetSavedViews>();
    router.add::<GetFormat1Fingerprints>();
    router.add::<FindSlice>();
}

pub(crate) async fn write(request: WriteExport, context: &Context) -> io::Result<Bytes> {
    let Context { trace, pace, .. } = context;
    let mut output = BufWriter::new(pace.host().spill()?);
    match &request {
        WriteExport::ChromeJson(selection) => {
            chrome_json::write(&Crop::of_runs(trace, selection)?, &mut output, pace).await?;
        }
        WriteExport::PageFiles(saving) => saved_page::write_files(trace, saving, &mut output, pace).await?,
        WriteExport::Sqlite => tracedrop_export::sqlite::write(Engine::sql_tables(), trace, &mut output, pace).await?,
        WriteExport::Folded(tree, zoom) => {
            let calls = crate::call_tree::calls(tree, context).await.map_err(io::Error::other)?;
            write_folded(&mut View::new(&calls, &tree.shape), zoom, &mut output, pace).await?;
        }
    }
    output.into_inner().map_err(io::IntoInnerError::into_error)?.finish()
}

impl Answer for ListSavable {
    async fn answer(self, context: &Context) -> Result<SavableList, Failure> {
        Ok(saved_page::list(&context.trace, self.0.as_ref()))
    }
}

impl Answer for ListSnapshots {
    async fn answer(self, context: &Context) -> Result<BTreeSet<Item>, Failure> {
        Ok(saved_page::snapshots(&context.trace, &self.0))
    }
}

impl Answer for FindSlice {
    async fn answer(self, context: &Context) -> Result<Option<SliceRef>, Failure> {
        let Some(open) = context.trace.track(self.track) else { return Ok(None) };
        let time = open.run.own_time(Some(self.time));
        let around = TimeRange::new(time.start, time.end.saturating_add(1));
        let named = (open.track.slices().into_iter().flat_map(|track| track.touching(around)))
            .filter(|(_, slice)| self.name.starts_with(open.run.name_of(slice.label)));
        let nearest = named.min_by_key(|(_, slice)| {
            let distance = slice.start.abs_diff(time.start).saturating_add(slice.end().abs_diff(time.end));
            (distance, self.name.len() - open.run.name_of(slice.label).len())
        });
        Ok(nearest.map(|(index, _)| SliceRef { track: self.track, index }))
    }
}
