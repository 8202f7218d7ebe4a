//! Exports, and what the page needs to bring a saved view back.

mod chrome_json;
mod origins;
mod page_files;

use std::io::{self, BufWriter};

use tracedrop_model::Bytes;
use tracedrop_protocol::share::{FindSlice, GetOrigins, GetSavableFiles, ReadExport, WriteExport};
use tracedrop_protocol::{Failure, SliceRef, TimeRange};

use self::chrome_json::Crop;
use crate::router::Router;
use crate::{Answer, Context};

const PIECE_BYTES: usize = 4 << 20;

pub(crate) fn routes(router: &mut Router) {
    router.add::<GetSavableFiles>();
    router.add::<WriteExport>();
    router.add::<ReadExport>();
    router.add::<GetOrigins>();
    router.add::<FindSlice>();
}

struct Export(Bytes);

fn failed(error: io::Error) -> Failure {
    Failure::new(format!("Nothing was saved: {error}."))
}

async fn write(request: WriteExport, Context { trace, pace, .. }: &Context) -> io::Result<Bytes> {
    let mut output = BufWriter::new(pace.host().spill()?);
    match &request {
        WriteExport::ChromeJson(selection) => {
            chrome_json::write(&Crop::of_runs(trace, selection)?, &mut output, pace).await?;
        }
        WriteExport::Files(kinds) => page_files::write_whole(trace, kinds, &mut output, pace).await?,
        WriteExport::CroppedFiles(selection) => {
            page_files::write_crops(&Crop::of_runs(trace, selection)?, &mut output, pace).await?;
        }
    }
    output.into_inner().map_err(io::IntoInnerError::into_error)?.finish()
}

impl Answer for WriteExport {
    async fn answer(self, context: &Context) -> Result<(), Failure> {
        context.engine.kept.keep(Export(write(self, context).await.map_err(failed)?));
        Ok(())
    }
}

impl Answer for ReadExport {
    async fn answer(self, context: &Context) -> Result<String, Failure> {
        let kept = &context.engine.kept;
        let Some(export) = kept.get::<Export>() else { return Ok(String::new()) };
        let mut piece = vec![0; PIECE_BYTES];
        let length = export.0.read_at(self.0, &mut piece).map_err(failed)?;
        if length == 0 {
            kept.keep(Export(Bytes::new(Vec::new())));
        }
        // A character that the piece cuts in two starts the next.
        Ok(piece[..length].utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned())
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
