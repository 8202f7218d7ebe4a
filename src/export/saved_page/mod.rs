//! The files in a saved page. A run goes in as its own files if all that they hold may go out, and otherwise as a snapshot.

mod lines;
mod list;
mod metadata;

use std::collections::BTreeSet;
use std::io::{self, Write};

use futures_lite::AsyncReadExt;
use tracedrop_base::{RunId, Selection};
use tracedrop_database::{is_database, is_log, write_scrubbed};
use tracedrop_model::snapshot::{self, Part};
use tracedrop_model::{Attachment, Content, Pace, Source};
use tracedrop_protocol::share::{Item, Saving, snapshot_ending};
use tracedrop_symbols::{saved_frames, write_unwind_tables};
use tracedrop_trace::{OpenRun, Trace};

use self::lines::Lines;
pub use self::list::list;
use self::list::{Side, is_touched};

const STEP_BYTES: usize = 256 << 10;
const HEAD_BYTES: u64 = 512;

pub async fn write_files(open: &Trace, saving: &Saving, output: &mut dyn Write, pace: &Pace) -> io::Result<()> {
    let mut lines = Lines::new(output);
    for side in Side::both(open) {
        lines.is_baseline = side.is_baseline;
        write_side(&side, &for_side(saving, &side), &mut lines, pace).await?;
    }
    Ok(())
}

/// The runs that [`write_files`] would write as snapshots.
pub fn snapshots(open: &Trace, saving: &Saving) -> BTreeSet<Item> {
    let of_side = |side: Side| {
        let as_files = runs_kept_as_files(&side, &for_side(saving, &side));
        let others =
            side.trace.runs().iter().filter(|run| !as_files.contains(&run.id)).map(|run| side.run_item(run.id));
        others.filter(|item| saving.items.contains(item)).collect::<Vec<_>>()
    };
    Side::both(open).flat_map(of_side).collect()
}

/// A baseline is never cropped, and has no tracks on screen that could be hidden.
fn for_side(saving: &Saving, side: &Side) -> Saving {
    if side.is_baseline { Saving { items: saving.items.clone(), ..Saving::default() } } else { saving.clone() }
}

fn crop_of<'a>(run: &OpenRun, saving: &'a Saving) -> Option<&'a Selection> {
    saving.crop.as_ref().filter(|crop| run.range.is_some() && is_touched(run, crop))
}

/// The chosen runs whose own files hold nothing that is to stay out.
fn runs_kept_as_files(side: &Side, saving: &Saving) -> BTreeSet<RunId> {
    let is_chosen_whole = |run: &&OpenRun| {
        saving.items.contains(&side.run_item(run.id))
            && !run.is_from_query
            && crop_of(run, saving).is_none()
            && run.open_tracks().all(|open| !saving.without_tracks.contains(&open.id))
            && side.contents_of(run).all(|(item, _)| saving.items.contains(&item))
    };
    let whole: BTreeSet<_> = side.trace.runs().iter().filter(is_chosen_whole).map(|run| run.id).collect();
    // A file may hold several runs.
    let has_only_those =
        |source: &Source| source.closed_runs.is_empty() && source.runs().all(|run| whole.contains(&run));
    let runs = side.trace.runs().iter().filter(|run| whole.contains(&run.id));
    runs.filter(|run| side.files_of(run).iter().all(|(_, source)| has_only_those(source))).map(|run| run.id).collect()
}

async fn write_side(side: &Side<'_>, saving: &Saving, lines: &mut Lines<'_>, pace: &Pace) -> io::Result<()> {
    let (trace, as_files) = (side.trace, runs_kept_as_files(side, saving));
    let is_kept = |source: &Source| source.is_recording() && source.runs().all(|run| as_files.contains(&run));
    let unwinds =
        trace.sources().any(|(_, it)| is_kept(it) && matches!(it.attachment, Some(Attachment::StackCopies(_))));
    for (id, source) in trace.sources().filter(|(_, source)| source.role.refusal().is_none()) {
        pace.set_activity(format!("Packing {}", source.file_name()));
        // What only describes a run comes first, so that the tables that unwind its stacks are there when it is read.
        lines.batch = if source.is_recording() { source.batch } else { 0 };
        let outcome = match &source.attachment {
            _ if is_kept(source) || saving.items.contains(&side.file_item(id)) => write_file(source, lines, pace).await,
            Some(Attachment::Binary { content, .. }) if unwinds => {
                lines.add(&source.name, true, async |output| write_unwind_tables(content, output)).await
            }
            Some(Attachment::UnwindTables { .. }) if unwinds => write_file(source, lines, pace).await,
            _ => Ok(()),
        };
        outcome.map_err(|error| io::Error::other(format!("at {}, {error}", source.name)))?;
    }
    for run in trace.runs().iter().filter(|run| saving.items.contains(&side.run_item(run.id))) {
        // A query's track has no files, and comes last.
        lines.batch =
            side.files_of(run).iter().map(|(_, source)| source.batch).max().unwrap_or(trace.sources.len() as u32);
        if !as_files.contains(&run.id) {
            write_snapshot(side, run, saving, lines, pace).await?;
        } else if let Some(json) = saved_frames(run, &trace.sources) {
            let name = format!("{}.frames.json", run.name);
            lines.add(&name, true, async |output| output.write_all(json.as_bytes())).await?;
        }
    }
    Ok(())
}

async fn write_file(source: &Source, lines: &mut Lines<'_>, pace: &Pace) -> io::Result<()> {
    let Some(content) = &source.content else { return Ok(()) };
    let mut head = Vec::new();
    content.stream().take(HEAD_BYTES).read_to_end(&mut head).await?;
    match &source.database {
        // A CSV file is read into a database too.
        Some(database) if is_database(&head) => {
            lines.add(&source.name, true, async |output| write_scrubbed(database, output, pace).await).await
        }
        // A log holds earlier versions of rows. What it committed is in the copy of its database.
        _ if is_log(&head) => Ok(()),
        _ => lines.add(&source.name, !content.is_compressed(), async |output| copy(content, output, pace).await).await,
    }
}

async fn copy(content: &Content, output: &mut dyn Write, pace: &Pace) -> io::Result<()> {
    let mut stream = if content.is_compressed() { content.stored.stream() } else { content.stream() };
    let (mut piece, mut done) = (vec![0; STEP_BYTES], 0);
    while let length @ 1.. = stream.read(&mut piece).await? {
        output.write_all(&piece[..length])?;
        done += length as u64;
        pace.set_done(done.min(content.stored.size()), content.stored.size());
        pace.breathe().await;
    }
    Ok(())
}

async fn write_snapshot(
    side: &Side<'_>,
    run: &OpenRun,
    saving: &Saving,
    lines: &mut Lines<'_>,
    pace: &Pace,
) -> io::Result<()> {
    pace.set_activity(format!("Packing {}", run.name));
    let selected = crop_of(run, saving).and_then(|crop| crop.tracks.as_ref()).map(BTreeSet::from_iter);
    let has_track = |track| {
        let id = run.track(track).id;
        !saving.without_tracks.contains(&id) && selected.as_ref().is_none_or(|selected| selected.contains(&id))
    };
    let is_chosen = |entry: &&_| metadata::item_of(run, entry).is_none_or(|item| saving.items.contains(&item));
    let part = Part {
        range: crop_of(run, saving).and_then(|crop| crop.range).map(|range| run.shift().to_own(range)),
        has_track: &has_track,
        metadata: run.metadata.iter().filter(is_chosen).collect(),
        has_host: saving.items.contains(&Item::OtherMetadata),
    };
    let path = side.files_of(run).first().map_or(&run.name, |(_, source)| &source.name);
    let ending = snapshot_ending(run.key.known().unwrap_or_default());
    // The snapshot of a snapshot takes its place, and does not grow its name.
    let stem = path.strip_suffix(".snapshot").and_then(|rest| rest.rsplit_once('.')).map_or(&**path, |(stem, _)| stem);
    let mesh = side.trace.meshes.get(&run.id);
    lines
        .add(&format!("{stem}{ending}"), true, async |output| snapshot::write(run, mesh, part, output, pace).await)
        .await
}
