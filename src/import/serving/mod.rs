//! msServiceProfiler's captures of LLM servers.
//!
//! A capture comes as raw files, as `profiler.db`, as `chrome_tracing.json`, or as any mix of them, and is one run. Each
//! of its processes is supplied by the first file that has it, and files are read from the richest to the poorest.

pub mod exports;
mod grouping;
mod identity;
mod raw;
mod repair;

use tracedrop_base::format::unique_name;
use tracedrop_base::{Role, RunId};
use tracedrop_model::build::RunBuilder;
pub use tracedrop_model::serving::RAW_FORMAT;
use tracedrop_model::serving::{KV_BLOCKS, is_capture};
use tracedrop_model::{OsId, Pace, Run, Trace};

use self::grouping::Sketch;
pub use self::identity::holds_system_trace;
pub use self::raw::RawFile;
use crate::sqlite::tables::Tables;

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Every capture's files have the same names, so its run is called after their folder. This is its Rank ID.
fn run_name(trace: &Trace, path: &str, without_folder: &str) -> String {
    let mut folders = folder(path).rsplit('/');
    let name = folders.find(|name| !matches!(*name, "" | "Trace_Service" | "raw")).unwrap_or(without_folder);
    unique_name(name, &mut |name| trace.runs().iter().all(|run| run.name != name))
}

/// The open capture that has all of a `profiler.db`'s events already.
pub fn holder_of(trace: &Trace, tables: &Tables) -> Option<RunId> {
    trace.runs().iter().find(|open| is_capture(open) && identity::holds_database(open, tables)).map(|open| open.id)
}

/// The events of `profiler.db` lack the size of the KV cache, and its `kvcache` table has it.
pub fn read_kv_size(tables: &Tables, run: &mut Run) {
    let rows = tables.sample("kvcache", ["total_blocks", "device_kvcache_left", "kvcache_usage_rate"], 1, 100);
    let sizes = rows
        .iter()
        .filter_map(|[total, left, used]| total.real().or_else(|| Some(left.real()? / (1.0 - used.real()?))));
    if let Some(blocks) = sizes.filter(|blocks| blocks.is_normal()).reduce(f64::max) {
        run.metadata.push((KV_BLOCKS.to_owned(), run.args.add(blocks.round().to_string().as_bytes())));
    }
}

/// Adds a capture that the parser wrote, as far as it is not open already.
pub async fn add_parsed(trace: &mut Trace, mut run: Run, path: &str, pace: &Pace) -> (RunId, Role) {
    repair::remove_false_zeros(&mut run);
    if let Some(open) = same_capture(trace, &run) {
        let added = complete(trace, open, &run, pace).await;
        return (open, if added.is_empty() { Role::OtherEncoding } else { Role::Events });
    }
    run.name = run_name(trace, path, &run.name);
    run.host = hosts(&run);
    (trace.add_run(run), Role::Events)
}

fn same_capture(trace: &Trace, run: &Run) -> Option<RunId> {
    trace.runs().iter().find(|open| is_capture(open) && identity::is_same_capture(open, run)).map(|open| open.id)
}

/// Gives an open run the processes that only `part` has, or has whole, and returns their pids in `part`.
async fn complete(trace: &mut Trace, id: RunId, part: &Run, pace: &Pace) -> Vec<OsId> {
    let Some(open) = trace.run(id) else { return Vec::new() };
    if identity::is_cut_short(open, part) {
        let mut whole = Run { name: open.name.clone(), ..part.clone() };
        whole.absorb(open, &identity::missing_processes(part, open));
        whole.host = hosts(&whole);
        repair::link_requests(&mut whole, pace).await;
        let superseded =
            trace.sources.iter_mut().filter(|source| source.run == Some(id) && source.role == Role::Events);
        superseded
            .filter(|source| source.format != Some(RAW_FORMAT))
            .for_each(|source| source.role = Role::OtherEncoding);
        trace.renew_run(id, whole);
        return part.processes.iter().map(|process| process.pid).collect();
    }
    let missing = identity::missing_processes(open, part);
    if missing.is_empty() {
        return Vec::new();
    }
    let mut whole = Run::clone(open);
    whole.absorb(part, &missing);
    whole.host = hosts(&whole);
    repair::link_requests(&mut whole, pace).await;
    trace.grow_run(id, whole);
    missing.iter().map(|process| part.processes[process.index()].pid).collect()
}

fn hosts(run: &Run) -> Option<String> {
    // Embedded system traces label their processes with the kind of processor.
    let labels = run.processes.iter().filter_map(|process| run.text(process.labels)?.split(',').next());
    let mut hosts: Vec<_> = labels.filter(|label| !label.starts_with("NPU") && *label != "CPU").collect();
    hosts.sort_unstable();
    hosts.dedup();
    (!hosts.is_empty()).then(|| hosts.join(", "))
}

/// Reads raw files, each given with the index of its source, into the runs of their captures.
pub async fn add_raw(trace: &mut Trace, new: Vec<(usize, RawFile)>, pace: &Pace) {
    if new.is_empty() {
        return;
    }
    let earlier = trace
        .sources
        .iter()
        .enumerate()
        .filter(|(_, source)| source.format == Some(RAW_FORMAT) && source.run.is_some());
    let earlier = earlier
        .filter_map(|(index, source)| Some((index, RawFile::new(Tables::open(source.database.as_ref()?).ok()?))));
    let files: Vec<_> = earlier.chain(new).collect();
    let mut sketches = Vec::new();
    for (source, file) in &files {
        sketches.push(Sketch::new(file, &trace.sources[*source].name, trace.sources[*source].run));
        pace.breathe().await;
    }
    for group in grouping::group(&sketches) {
        let (old, new): (Vec<_>, Vec<_>) = group.iter().partition(|&&file| sketches[file].run.is_some());
        let open = old.first().and_then(|&&file| trace.sources[files[file].0].run);
        let mut pids: Vec<_> = old.iter().map(|&&file| sketches[file].pid).collect();
        let mut builder = RunBuilder::default();
        let mut read = Vec::new();
        for &file in new {
            let ((index, raw), sketch) = (&files[file], &sketches[file]);
            let source = &mut trace.sources[*index];
            pace.set_activity(format!("Reading {}", source.file_name()));
            let pid = match sketch.pid {
                pid if pids.contains(&pid) => OsId::Text(builder.run.strings.intern(&format!("{pid}-{}", raw.host))),
                pid => OsId::Number(pid),
            };
            if sketch.time.is_some() {
                pids.push(sketch.pid);
                raw.read(pid, &mut builder, pace).await;
            }
            source.problems.append(std::mem::take(&mut builder.problems));
            raw.tables.report_damage(&mut source.problems);
            read.push((*index, pid));
        }
        if !read.is_empty() {
            add_processes(trace, builder, open, &read, pace).await;
        }
    }
}

/// `sources` has the index and the pid of each file that `builder` was filled from.
async fn add_processes(
    trace: &mut Trace,
    builder: RunBuilder,
    open: Option<RunId>,
    sources: &[(usize, OsId)],
    pace: &Pace,
) {
    pace.set_activity("Following the requests");
    let (mut run, _) = builder.finish(pace).await;
    let (id, supplied) = match open.or_else(|| same_capture(trace, &run)) {
        Some(open) => (open, complete(trace, open, &run, pace).await),
        None => {
            repair::link_requests(&mut run, pace).await;
            run.host = hosts(&run);
            run.name = run_name(trace, &trace.sources[sources[0].0].name, run.host.as_deref().unwrap_or("ms_service"));
            let supplied = run.processes.iter().map(|process| process.pid).collect();
            let id = trace.add_run(run);
            trace.leave_room();
            (id, supplied)
        }
    };
    let has_events = trace.run(id).is_some_and(|run| run.range.is_some());
    for (source, pid) in sources {
        let source = &mut trace.sources[*source];
        source.run = Some(id);
        source.role = match supplied.contains(pid) {
            true => Role::Events,
            false if has_events && *pid != OsId::Number(0) => Role::OtherEncoding,
            false => Role::Tables,
        };
    }
}
