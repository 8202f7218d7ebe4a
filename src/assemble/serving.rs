//! A serving capture is one run, whichever of its files are opened and in whatever order. Each of its processes is
//! supplied by the first file that has it.

use tracedrop_base::{Role, RunId, RunKey, SourceId};
use tracedrop_import::Detail;
use tracedrop_import::serving::exports::Export;
use tracedrop_import::serving::{folder, identity, raw_capture_among, tie_processes};
use tracedrop_model::serving::{KV_BLOCKS, RAW_FORMAT, is_capture};
use tracedrop_model::{Pace, Run, Source};
use tracedrop_trace::Trace;

use crate::sameness::{Arrival, Likeness, Match, Open};

/// Some tables round their times down to the second.
const SLACK_NS: i64 = 1_000_000_000;

pub fn same_capture(open: &Open, arrival: &mut Arrival) -> Match {
    let is_raw = matches!(arrival.detail, Detail::Processes(_));
    if !is_raw && !is_capture(&arrival.run) {
        return None;
    }
    let known = match is_raw.then(|| capture_of_raw_files(open, arrival)).flatten() {
        Some(run) => open.trace.run(run).inspect(|known| identity::tell_hosts_apart(known, &mut arrival.run))?,
        None => open.runs().find(|known| is_capture(known) && identity::is_same_capture(known, &arrival.run))?,
    };
    let new = &arrival.run;
    let likeness = if identity::is_cut_short(known, new) || !identity::missing_processes(known, new).is_empty() {
        Likeness::Completes
    } else if new.range.is_some() && known.totals().slices == new.totals().slices {
        Likeness::Equal
    } else {
        Likeness::Poorer
    };
    Some((known.id, likeness))
}

/// The reader has grouped the raw files that came together, so only those that came earlier are asked.
fn capture_of_raw_files(open: &Open, arrival: &Arrival) -> Option<RunId> {
    let earlier = open.trace.sources().filter(|(id, source)| source.run.is_some() && !open.changed.contains(id));
    let new: Vec<_> = arrival.files.iter().map(|&id| open.source(id)).collect();
    raw_capture_among(&earlier.map(|(_, source)| source).collect::<Vec<_>>(), &new)
}

/// An Ascend rank's trace may be embedded in a capture, or exported twice.
pub fn same_system_trace(open: &Open, arrival: &mut Arrival) -> Match {
    let new = Some(&arrival.run).filter(|run| !is_capture(run) && identity::is_system_trace(run))?;
    let known = open.runs().find(|known| identity::holds_system_trace(known, new))?;
    Some((known.id, new.totals().slices.cmp(&known.totals().slices).into()))
}

/// Gives the capture `id` the processes that only `part` has, or has whole. `files` are those of `part`.
pub async fn complete(trace: &mut Trace, id: RunId, part: &Run, files: &[SourceId], detail: &Detail, pace: &Pace) {
    let Some(open) = trace.run(id).map(|open| open.run.clone()) else { return };
    let mut whole;
    let mut superseded = Vec::new();
    if identity::is_cut_short(&open, part) {
        whole = Run { name: open.name.clone(), ..part.clone() };
        whole.absorb(&open, &identity::missing_processes(part, &open));
        let parsed = trace.sources().filter(|(_, source)| source.run == Some(id) && source.format != Some(RAW_FORMAT));
        superseded.extend(parsed.map(|(file, _)| file));
    } else {
        let missing = identity::missing_processes(&open, part);
        whole = Run::clone(&open);
        whole.absorb(part, &missing);
        if let Detail::Processes(processes) = detail {
            let known = files.iter().zip(processes).filter(|(_, own)| own.is_some_and(|own| !missing.contains(&own)));
            superseded.extend(known.map(|(file, _)| file));
        }
    }
    for file in superseded {
        let role = &mut trace.sources[file.0 as usize].role;
        if *role == Role::Events {
            *role = Role::OtherEncoding;
        }
    }
    let own = trace.sources().filter(|(file, source)| source.run == Some(id) || files.contains(file));
    let digests = own.filter(|(_, source)| source.role == Role::Events).filter_map(|(_, source)| source.digest);
    whole.key = digests.fold(RunKey::default(), |sum, digest| sum + digest).into();
    tie_processes(&mut whole, pace).await;
    trace.replace_run(id, whole);
}

/// `chrome_tracing.json` has all the events of its capture, but only the `other` files state the KV cache's size.
pub fn take_kv_size(trace: &mut Trace, id: RunId, other: &Run) {
    let states_size = |run: &Run| run.metadata.iter().any(|(key, _)| key == KV_BLOCKS);
    let Some(open) = trace.run(id).filter(|open| states_size(other) && !states_size(open)) else { return };
    let mut run = Run::clone(&open.run);
    run.absorb(other, &[]);
    trace.replace_run(id, run);
}

/// Moves the parser's tables that hold no timeline from runs of their own to their captures, whichever was opened first.
pub fn place_tables(trace: &mut Trace) {
    if !trace.runs().iter().any(|run| is_capture(run)) {
        return;
    }
    for index in 0..trace.sources.len() {
        let source = &trace.sources[index];
        let is_bare = |&run: &RunId| trace.run(run).is_some_and(|run| run.tracks.is_empty());
        let Some(own) = source.run.filter(|run| source.role == Role::Tables && is_bare(run)) else { continue };
        let Some(capture) = Export::of(source).and_then(|export| capture_of(trace, &source.name, export.time)) else {
            continue;
        };
        // Captures may each have a copy of one empty table, and those share a run until now.
        let name = source.name.clone();
        let is_moved = |(place, source): &(usize, &mut Source)| {
            source.run == Some(own) && (*place == index || tracedrop_import::is_log_of(&source.name, &name))
        };
        trace.sources.iter_mut().enumerate().filter(is_moved).for_each(|(_, source)| source.run = Some(capture));
        if trace.sources.iter().all(|source| source.run != Some(own)) {
            trace.remove_run(own);
        }
    }
}

/// Of the captures that were recording at `time`, the one with a file nearest to `path`. A table with no rows, and so no
/// time, needs one in its own folder.
fn capture_of(trace: &Trace, path: &str, time: Option<i64>) -> Option<RunId> {
    let fits = |source: &&Source| {
        let range = source.run.and_then(|run| trace.run(run).filter(|run| is_capture(run))?.range);
        range.is_some_and(|range| match time {
            Some(time) => (range.start - SLACK_NS..=range.end).contains(&time),
            None => folder(&source.name) == folder(path),
        })
    };
    let nearness = |source: &&Source| {
        let (ours, theirs) = (folder(path), folder(&source.name));
        (ours == theirs, ours.split('/').zip(theirs.split('/')).take_while(|(a, b)| a == b).count())
    };
    trace.sources.iter().filter(fits).max_by_key(nearness)?.run
}
