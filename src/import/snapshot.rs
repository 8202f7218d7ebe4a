//! Tracedrop's own snapshots, which saved pages hold. `tracedrop_model::snapshot` has the format.

use futures_lite::AsyncReadExt;
use tracedrop_base::Role;
use tracedrop_model::ProblemKind;
use tracedrop_model::snapshot::{Damaged, MAGIC, SavedMesh, Snapshot, SnapshotReader};

use crate::decoded::Detail;
use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;

pub const FORMAT: Format = Format {
    name: "snapshot",
    may_hide_commands: false,
    recognises: |head| head.starts_with(MAGIC),
    reader: Reader::EachFileWith(|input, decoder| Box::pin(read(input, decoder))),
};

const CUT_BY_CROP: ProblemKind = ProblemKind {
    name: "cut_by_crop",
    message: "A slice crosses the edge of this crop, so a step or request that it is part of counts only in part.",
};

async fn read(input: Input, decoder: &mut Decoder<'_>) {
    match decode(&input, decoder.job).await {
        Ok(Snapshot { run, mesh, cut_slices }) => {
            let detail = match mesh {
                Some(SavedMesh::Tasks(tasks)) => Detail::MeshTasks(tasks),
                Some(SavedMesh::Metrics(metrics)) => Detail::MeshMetrics(metrics),
                None => Detail::None,
            };
            let file = decoder.list(input.source(Role::Events));
            if cut_slices > 0 {
                decoder.source(file).problems.add_many(CUT_BY_CROP, cut_slices, None, String::new);
            }
            decoder.add(run, vec![file], detail);
        }
        Err(error) => _ = decoder.list(input.source(error.into())),
    }
}

async fn decode(input: &Input, job: &Job<'_>) -> Result<Snapshot> {
    let damaged = |Damaged| Error::Unreadable("it is damaged or cut off, or was changed after it was saved".into());
    let (mut stream, mut reader, mut block) = (input.stream(job), SnapshotReader::default(), Vec::new());
    stream.read_exact(&mut [0; MAGIC.len()]).await?;
    loop {
        let mut length = [0; size_of::<u32>()];
        if stream.read(&mut length[..1]).await? == 0 {
            return reader.finish(job.pace).await.map_err(damaged);
        }
        stream.read_exact(&mut length[1..]).await?;
        block.clear();
        (&mut stream).take(u32::from_le_bytes(length).into()).read_to_end(&mut block).await?;
        reader.read_block(&block).map_err(damaged)?;
        job.breathe().await;
    }
}
