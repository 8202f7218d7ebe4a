//! Carries a decoded file from one of the page's workers to another, as they share no memory.
//!
//! A parcel is what became of the file, then its run's arguments as they are stored, and then the run's snapshot, in
//! which a slice has the id of its arguments. Unpacking and packing those again would cost as much as parsing the file.
//! Only this program writes parcels, and none is ever saved.

use serde::{Deserialize, Serialize};
use tracedrop_base::{Role, RunKey};

use super::write::write_for_parcel;
use super::{MAGIC, SnapshotReader};
use crate::args::StoredArgs;
use crate::{Pace, Problems, Run, Source};

#[derive(Serialize, Deserialize)]
struct Head<'a> {
    role: Role,
    problems: Problems,
    digest: Option<RunKey>,
    #[serde(borrow)]
    run: Option<(RunKey, StoredArgs<'a>)>,
}

/// `None` for a run that would not arrive exactly as it is: a snapshot numbers stacks anew, and has no fingerprint.
pub async fn pack(source: &Source, runs: &[Run], pace: &Pace) -> Option<Vec<u8>> {
    let has_only_events = |run: &Run| {
        run.sampled.is_empty() && run.schedule.is_none() && run.stacks.locations.is_empty() && run.encoding.is_none()
    };
    let run = match runs {
        [] => None,
        [run] if has_only_events(run) && !run.may_grow => Some((run.key.known()?, run.args.stored())),
        _ => return None,
    };
    let head = Head { role: source.role.clone(), problems: source.problems.clone(), digest: source.digest, run };
    let mut parcel = postcard::to_stdvec(&head).ok()?;
    for run in runs {
        write_for_parcel(run, &mut parcel, pace).await.ok()?;
    }
    Some(parcel)
}

/// `file` is the source as it was before it was decoded. `None` if the snapshot's reader refuses the run.
pub async fn unpack(file: &Source, parcel: &[u8], pace: &Pace) -> Option<(Source, Vec<Run>)> {
    let (Head { role, problems, digest, run }, snapshot) = postcard::take_from_bytes(parcel).ok()?;
    let format = file.format.filter(|_| !matches!(role, Role::Skipped(_)));
    let source = Source { role, problems, digest, format, ..file.clone() };
    let Some((key, args)) = run else { return Some((source, Vec::new())) };
    let (mut reader, mut blocks) = (SnapshotReader::with_arguments(args.into()), snapshot.strip_prefix(MAGIC)?);
    while let Some((length, rest)) = blocks.split_first_chunk() {
        let block;
        (block, blocks) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        reader.read_block(block).ok()?;
        pace.breathe().await;
    }
    Some((source, vec![Run { key: key.into(), ..reader.finish(pace).await.ok()?.run }]))
}
