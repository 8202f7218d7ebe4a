//! msServiceProfiler's captures of LLM servers.
//!
//! A capture comes as raw files, as `profiler.db`, as `chrome_tracing.json`, or as any mix of them. These readers make
//! a run of each, and the assembler joins those of one capture with the help of [`identity`] and [`raw_capture_among`].

pub mod exports;
mod grouping;
pub mod identity;
mod raw;
mod repair;

use tracedrop_base::{Role, RunId};
use tracedrop_model::build::RunBuilder;
use tracedrop_model::serving::{KV_BLOCKS, RAW_FORMAT, is_capture};
use tracedrop_model::{OsId, Pace, Run, Source};

use self::grouping::Sketch;
use self::raw::RawFile;
use crate::decoded::{Detail, FileIx};
use crate::decoder::Decoder;
use crate::sqlite::producer::{self, DatabaseReader, Producer};
use crate::sqlite::tables::Tables;
use crate::sqlite::timeline;

pub const RAW: Producer = Producer {
    name: RAW_FORMAT,
    may_hide_commands: false,
    recognises: RawFile::recognises,
    reader: DatabaseReader::All(|files, decoder| Box::pin(read_raw(files, decoder))),
};

pub const PARSED: Producer = Producer {
    name: "serving-db",
    may_hide_commands: false,
    recognises: timeline::recognises,
    reader: DatabaseReader::All(|files, decoder| Box::pin(read_parsed(files, decoder))),
};

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Every capture's files have the same names, so its run is called after their folder. This is its Rank ID.
fn run_name(path: &str, without_folder: &str) -> String {
    let mut folders = folder(path).rsplit('/');
    folders.find(|name| !matches!(*name, "" | "Trace_Service" | "raw")).unwrap_or(without_folder).to_owned()
}

/// Mends and names a capture that the parser wrote, as JSON or as a database.
pub fn refine(run: &mut Run, path: &str, _: &[String]) -> bool {
    let is_ours = is_capture(run);
    if is_ours {
        repair::remove_false_zeros(run);
        (run.name, run.host) = (run_name(path, &run.name), hosts(run));
    }
    is_ours
}

/// Works out what depends on all the processes of a capture together.
pub async fn tie_processes(run: &mut Run, pace: &Pace) {
    pace.set_activity("Following the requests");
    run.host = hosts(run);
    repair::link_requests(run, pace).await;
}

fn hosts(run: &Run) -> Option<String> {
    // Embedded system traces label their processes with the kind of processor.
    let labels = run.processes.iter().filter_map(|process| identity::host_of(run, process));
    let mut hosts: Vec<_> = labels.filter(|label| !label.starts_with("NPU") && *label != "CPU").collect();
    hosts.sort_unstable();
    hosts.dedup();
    (!hosts.is_empty()).then(|| hosts.join(", "))
}

async fn read_parsed(files: Vec<FileIx>, decoder: &mut Decoder<'_>) {
    let pace = decoder.job.pace;
    for file in files {
        let Some(tables) = producer::open(file, decoder) else { continue };
        // The raw files that came with it mostly have all its events, and then it need not be read.
        let mut captures = decoder.recordings().iter_mut().filter(|recording| is_capture(&recording.run));
        if let Some(capture) = captures.find(|recording| identity::holds_database(&recording.run, &tables)) {
            capture.files.push(file);
            decoder.source(file).role = Role::OtherEncoding;
            continue;
        }
        let read = async |builder: &mut RunBuilder| {
            timeline::read(&tables, builder, pace).await;
            read_kv_size(&tables, &mut builder.run);
            read_kv_frees(&tables, &mut builder.run);
        };
        producer::add_run(file, &tables, decoder, read).await;
    }
}

/// The events of `profiler.db` lack the size of the KV cache, and its `kvcache` table has it.
fn read_kv_size(tables: &Tables, run: &mut Run) {
    let rows = tables.sample("kvcache", ["total_blocks", "device_kvcache_left", "kvcache_usage_rate"], 1, 100);
    let sizes = rows
        .iter()
        .filter_map(|[total, left, used]| total.real().or_else(|| Some(left.real()? / (1.0 - used.real()?))));
    if let Some(blocks) = sizes.filter(|blocks| blocks.is_normal()).reduce(f64::max) {
        run.metadata.push((KV_BLOCKS.to_owned(), run.args.add(blocks.round().to_string().as_bytes())));
    }
}

/// vLLM's `Free` events have lost their readings too. The table has those in order, but only to the second.
fn read_kv_frees(tables: &Tables, run: &mut Run) {
    let rows = tables.sample("kvcache", ["name", "total_blocks", "kvcache_usage_rate"], 1, i64::MAX);
    let frees = rows.iter().filter(|[name, total, _]| name.text() == repair::FREE && total.real().is_some());
    let shares: Vec<_> = frees.filter_map(|[.., used]| used.real()).collect();
    if !shares.is_empty() {
        run.metadata.push((repair::USE_AFTER_FREES.to_owned(), run.args.add(format!("{shares:?}").as_bytes())));
    }
}

/// Makes a run of each set of raw files that are the processes of one capture.
async fn read_raw(files: Vec<FileIx>, decoder: &mut Decoder<'_>) {
    let pace = decoder.job.pace;
    let (mut raws, mut sketches) = (Vec::new(), Vec::new());
    for file in files {
        let Some(raw) = producer::open(file, decoder).map(RawFile::new) else { continue };
        sketches.push(Sketch::new(&raw, &decoder.source(file).name, None));
        raws.push((file, raw));
        pace.breathe().await;
    }
    for group in grouping::group(&sketches) {
        let (mut builder, mut pids, mut processes) = (RunBuilder::default(), Vec::new(), Vec::new());
        for &index in &group {
            let ((file, raw), sketch) = (&raws[index], &sketches[index]);
            let source = decoder.source(*file);
            pace.set_activity(format!("Reading {}", source.file_name()));
            let pid = match sketch.pid {
                pid if pids.contains(&pid) => identity::pid_on_host(&mut builder.run, pid, &raw.host),
                pid => OsId::Number(pid),
            };
            if sketch.time.is_some() {
                pids.push(sketch.pid);
                raw.read(pid, &mut builder, pace).await;
                source.role = Role::Events;
            }
            processes.push(builder.find_process(pid).filter(|_| sketch.time.is_some()));
            source.problems.append(std::mem::take(&mut builder.problems));
            raw.tables.report_damage(&mut source.problems);
        }
        let (mut run, _) = builder.finish(pace).await;
        tie_processes(&mut run, pace).await;
        let files: Vec<_> = group.iter().map(|&index| raws[index].0).collect();
        run.name = run_name(&decoder.source(files[0]).name, run.host.as_deref().unwrap_or("ms_service"));
        run.may_grow = true;
        decoder.add(run, files, Detail::Processes(processes));
    }
}

/// Of raw files that each belong to a run already, the run that the raw files `new` are further processes of.
pub fn raw_capture_among(earlier: &[&Source], new: &[&Source]) -> Option<RunId> {
    let sketch = |source: &Source, run| {
        let database = source.database.as_ref().filter(|_| source.format == Some(RAW_FORMAT))?;
        Some(Sketch::new(&RawFile::new(Tables::open(database).ok()?), &source.name, run))
    };
    let mut sketches: Vec<_> = earlier.iter().filter_map(|source| sketch(source, source.run)).collect();
    let first_new = Some(sketches.len()).filter(|&count| count > 0)?;
    sketches.extend(new.iter().filter_map(|source| sketch(source, None)));
    // A group's files are in order, so those that have a run come first.
    let joined = grouping::group(&sketches).into_iter().filter(|group| group.last() >= Some(&first_new));
    joined.into_iter().find_map(|group| sketches[group[0]].run)
}
