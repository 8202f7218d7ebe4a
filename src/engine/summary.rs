//! Describes what is open, in the order and with the titles that the page shows.

use std::rc::Rc;

use tracedrop_analysis::explanations::explain_track;
use tracedrop_analysis::sched::Prominence;
use tracedrop_analysis::titles::{process_title, track_title};
use tracedrop_base::{Failure, Role, SessionRange, SourceId, TrackKind};
use tracedrop_model::{OsId, Provenance, Source, TrackData, serving};
use tracedrop_protocol::session::{
    ArrangeRuns, ChangeSettings, Close, Follow, GetMetadata, ProcessInfo, RunInfo, SetShift, SourceInfo, Summary,
    TrackInfo, TrackShape,
};
use tracedrop_trace::{OpenRun, OpenTrack, Trace};

use crate::router::Router;
use crate::{Answer, Context};

/// VizTracer's metadata holds whole source files.
const LONGEST_METADATA: usize = 4000;

pub(crate) fn routes(router: &mut Router) {
    router.add::<Close>();
    router.add::<SetShift>();
    router.add::<Follow>();
    router.add::<ArrangeRuns>();
    router.add::<ChangeSettings>();
    router.add::<GetMetadata>();
}

impl Answer for Close {
    async fn answer(self, context: &Context) -> Result<Summary, Failure> {
        let close = async |trace: &mut Trace| match self {
            Self::Run(run) => {
                let query = trace.run(run).and_then(OpenRun::query_name);
                let goes = |open: &&OpenRun| open.id == run || query.is_some() && open.query_name() == query;
                for run in Vec::from_iter(trace.runs().iter().filter(goes).map(|open| open.id)) {
                    tracedrop_assemble::close_run(trace, run, &context.pace).await;
                }
            }
            Self::File(file) => tracedrop_assemble::close_file(trace, file, &context.pace).await,
        };
        Ok(context.engine.change(close).await)
    }
}

impl Answer for ArrangeRuns {
    async fn answer(self, context: &Context) -> Result<Summary, Failure> {
        Ok(context.engine.change(async |trace| trace.arrange_runs(&self.0)).await)
    }
}

impl Answer for SetShift {
    async fn answer(self, context: &Context) -> Result<Summary, Failure> {
        Ok(context.engine.change(async |trace| trace.set_shift(self.run, self.shift)).await)
    }
}

impl Answer for Follow {
    async fn answer(self, context: &Context) -> Result<Summary, Failure> {
        Ok(context.engine.change(async |trace| trace.follow(self.run, self.leader)).await)
    }
}

impl Answer for ChangeSettings {
    async fn answer(self, context: &Context) -> Result<Summary, Failure> {
        crate::domains::settings::check(&self.0)?;
        let apply = |trace: &mut Trace| {
            trace.settings.extend(self.0.clone());
            trace.settings.retain(|_, value| !value.is_empty());
        };
        let change = async |trace: &mut Trace| {
            apply(trace);
            trace.baseline.iter_mut().map(Rc::make_mut).for_each(apply);
        };
        Ok(context.engine.change(change).await)
    }
}

impl Answer for GetMetadata {
    async fn answer(self, context: &Context) -> Result<Vec<(String, String)>, Failure> {
        let run = context.trace.run(self.0).ok_or_else(|| Failure::new("That run is no longer open."))?;
        let entries = run.metadata.iter().map(|(key, value)| {
            let value = run.args.read(*value);
            let text = value.value().text();
            let shown = &text[..text.floor_char_boundary(LONGEST_METADATA)];
            (key.clone(), if shown.len() < text.len() { format!("{shown}…") } else { shown.to_owned() })
        });
        Ok(entries.collect())
    }
}

pub(crate) fn summarize(trace: &Trace) -> Summary {
    let range = trace.range().unwrap_or_default();
    let starts = trace
        .runs()
        .iter()
        .filter_map(|run| Some(run.shift().to_session(run.recording_start.or(Some(run.range?.start))?)));
    let focus_start = starts.min().filter(|&start| start < range.end).unwrap_or(range.start);
    let mut runs = Vec::from_iter(trace.runs());
    runs.sort_by_key(|run| run.listed_at);
    Summary {
        range,
        focus: SessionRange::new(focus_start, range.end),
        runs: runs.into_iter().map(|run| describe_run(trace, run)).collect(),
        sources: trace.sources().map(describe_source).collect(),
        settings: trace.settings.clone(),
        baseline: trace.baseline.as_ref().map(|baseline| Box::new(summarize(baseline))),
    }
}

fn describe_source((id, source): (SourceId, &Source)) -> SourceInfo {
    SourceInfo {
        id,
        run: source.run,
        further_runs: source.further_runs.clone(),
        name: source.name.clone(),
        format: source.format.map(str::to_owned),
        bytes: source.bytes,
        batch: source.batch,
        role: source.role.clone(),
        is_recording: source.is_recording(),
        is_waiting: tracedrop_assemble::is_waiting(source),
        sql_schema: source.database.as_ref().map(|database| database.schema.clone()),
        has_curves: source.database.is_some() && source.format != Some(serving::RAW_FORMAT),
        problems: source.problems.list().to_vec(),
    }
}

fn describe_run(trace: &Trace, run: &OpenRun) -> RunInfo {
    let is_empty = |open: &OpenTrack| open.track.slices().is_some_and(|track| track.slices.is_empty());
    let mut tracks: Vec<_> =
        run.open_tracks().filter(|open| !is_empty(open) && open.track.provenance != Provenance::Superseded).collect();
    let prominence = Prominence::of(run);
    tracks.sort_by_cached_key(|open| display_order(open, &prominence));
    let processes = tracks.chunk_by(|a, b| a.track.process == b.track.process).map(|tracks| {
        let process = tracks[0].track.process;
        ProcessInfo {
            id: process.map(|process| run.process_id(process)),
            title: process
                .map_or("Whole run".to_owned(), |process| process_title(run, &run.processes[process.index()])),
            tracks: tracks.iter().map(describe_track).collect(),
        }
    });
    let files = trace.sources.iter().filter(|source| source.run == Some(run.id) && source.role == Role::OtherEncoding);
    let other_keys = files.filter_map(|source| source.digest).filter(|&digest| Some(digest) != run.key.known());
    RunInfo {
        id: run.id,
        name: run.name.clone(),
        plain_name: run.run.name.clone(),
        key: run.key.known().filter(|_| !run.is_from_query),
        other_keys: other_keys.collect(),
        is_from_query: run.is_from_query,
        follows: run.follows,
        rank: run.rank,
        host: run.host.clone(),
        shift: run.shift(),
        clock: run.clock,
        range: run.range.map(|range| run.shift().to_session(range)),
        totals: run.totals(),
        has_stacks_to_draw: run.has_stacks_to_draw(),
        counts_stacks: !run.sampled.iter().any(|event| event.has_counts()),
        domains: crate::domains::of_run(trace, run),
        processes: processes.collect(),
    }
}

/// Sort indexes come first, as the producer asked; then the busiest of a scheduler trace; then numbers before names,
/// each ascending.
fn display_order<'a>(open: &OpenTrack<'a>, prominence: &Prominence) -> impl Ord + use<'a> {
    let (run, track) = (open.run, open.track);
    let id_order = |id| match id {
        OsId::Number(number) => Ok(number),
        OsId::Text(text) => Err(&run.strings[text]),
    };
    let process = track.process.map(|process| &run.processes[process.index()]);
    let thread = track.thread.map(|thread| &run.threads[thread.index()]);
    // A thread's tracks stay together, above the process's async tracks and counters, of which there may be hundreds.
    let section = match track.kind {
        // Threads of unknown processes come after the CPUs' tracks.
        _ if thread.is_some() && process.is_none() => 4,
        _ if thread.is_some() => 1,
        TrackKind::Async => 2,
        TrackKind::Counter => 3,
        _ => 0,
    };
    (
        process.map(|process| {
            (
                process.sort_index.unwrap_or(0),
                track.process.map(|it| prominence.of_process(it)),
                id_order(process.pid),
                track.process,
            )
        }),
        section,
        thread.map(|thread| {
            (
                thread.sort_index.unwrap_or(0),
                track.thread.map(|it| prominence.of_thread(it)),
                id_order(thread.tid),
                track.thread,
            )
        }),
        track.kind,
        // All tracks of one kind stay together, with CPU 2 before CPU 10.
        run.text(track.name)
            .and_then(|name| name.strip_prefix("CPU "))
            .map(|name| name.split_once(' ').unwrap_or((name, "")))
            .map(|(number, kind)| (kind, number.len(), number)),
        run.text(track.name).filter(|_| matches!(section, 2 | 3)),
    )
}

fn describe_track(open: &OpenTrack) -> TrackInfo {
    let (run, track) = (open.run, open.track);
    let explanation = explain_track(run, track).map(str::to_owned);
    let shape = match &track.data {
        TrackData::Slices(track) => {
            TrackShape::Slices { count: track.slices.len() as u32, rows: track.rows.len() as u32 }
        }
        TrackData::Counter(points) => {
            let values = points.iter().map(|point| point.value).filter(|value| !value.is_nan());
            let (min, max) = (values.clone().reduce(f64::min), values.reduce(f64::max));
            TrackShape::Counter { count: points.len() as u32, min: min.unwrap_or(0.0), max: max.unwrap_or(0.0) }
        }
    };
    TrackInfo {
        id: open.id,
        title: track_title(run, track),
        explanation,
        kind: track.kind,
        thread: track.thread.map(|thread| run.thread_id(thread)),
        shape,
        is_in_statistics: track.provenance == Provenance::Recorded && track.slices().is_some(),
    }
}
