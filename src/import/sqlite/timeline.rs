//! The timeline tables of `profiler.db`, which hold what `chrome_tracing.json` does.

use rustc_hash::FxHashMap;
use tracedrop_base::TrackKind;
use tracedrop_base::table::Cell;
use tracedrop_json::{Kind, Value};
use tracedrop_model::build::{FlowId, FlowPhase, RunBuilder, TrackKey};
use tracedrop_model::{ArgsId, Label, OsId, Pace, ProcessIx, StrId, ThreadIx, TrackIx};

use super::tables::{BAD_ROW, Tables, add_slice, time};

pub fn recognises(tables: &Tables) -> bool {
    tables.has("slice", &["timestamp", "duration", "name", "track_id"])
        && tables.has("thread", &["track_id", "tid", "pid"])
}

fn text(builder: &mut RunBuilder, cell: &Cell) -> Option<StrId> {
    Some(builder.run.strings.intern(&cell.text())).filter(|&text| text != StrId::EMPTY)
}

fn os_id(builder: &mut RunBuilder, cell: &Cell) -> OsId {
    cell.text().parse().map_or_else(|_| OsId::Text(builder.run.strings.intern(&cell.text())), OsId::Number)
}

/// The rows of `thread`, by `track_id`. Most describe no track with events, so a thread is made when it is first used.
struct Threads(FxHashMap<i64, (OsId, OsId, Option<StrId>, Option<i64>)>);

impl Threads {
    fn get(&self, builder: &mut RunBuilder, track: &Cell) -> Option<ThreadIx> {
        let &(pid, tid, name, sort_index) = self.0.get(&track.integer()?)?;
        let ix = builder.thread(pid, tid);
        let thread = &mut builder.run.threads[ix.index()];
        (thread.name, thread.sort_index) = (name.or(thread.name), sort_index);
        Some(ix)
    }
}

pub async fn read(tables: &Tables, builder: &mut RunBuilder, pace: &Pace) {
    let mut threads = Threads(FxHashMap::default());
    let columns = ["track_id", "pid", "tid", "thread_name", "thread_sort_index"];
    let add_thread = |[track, pid, tid, name, sort_index]: [Cell; 5]| {
        if let Some(track) = track.integer().filter(|_| pid != Cell::Null) {
            let row = (os_id(builder, &pid), os_id(builder, &tid), text(builder, &name), sort_index.integer());
            threads.0.insert(track, row);
        }
    };
    tables.scan("thread", columns, pace, add_thread).await;
    read_slices(tables, &threads, builder, pace).await;
    read_counters(tables, builder, pace, |builder, pid| {
        let pid = os_id(builder, pid);
        builder.process(pid)
    })
    .await;
    read_flows(tables, &threads, builder, pace).await;
    let describe = |[pid, name, labels, sort_index]: [Cell; 4]| {
        let (pid, name, labels) =
            (os_id(builder, &pid), text(builder, &name).filter(|_| name != pid), text(builder, &labels));
        if let Some(process) = builder.find_process(pid) {
            let process = &mut builder.run.processes[process.index()];
            (process.name, process.labels, process.sort_index) = (name.or(process.name), labels, sort_index.integer());
        }
    };
    tables.scan("process", ["pid", "process_name", "label", "process_sort_index"], pace, describe).await;
}

async fn read_slices(tables: &Tables, threads: &Threads, builder: &mut RunBuilder, pace: &Pace) {
    let add = |[start, dur, name, track, category, color, args]: [Cell; 7]| {
        // The parser turns a request's events into flow points, and leaves a lone one behind as a slice.
        if dur.integer().unwrap_or(0) == 0 && name.text().starts_with("flow_") {
            return;
        }
        let Some((start, thread)) = time(&start).and_then(|start| Some((start, threads.get(builder, &track)?))) else {
            return builder.problems.add(BAD_ROW, None);
        };
        let [name, category, color] = [name, category, color].map(|cell| text(builder, &cell));
        let label = builder.run.labels.intern(Label { category, color, ..Label::named(name.unwrap_or(StrId::EMPTY)) });
        let args = args.text();
        let args = Value::new(args.as_bytes());
        let args = if args.kind() == Kind::Object { builder.run.args.add(args.raw()) } else { ArgsId::NONE };
        let track = builder.thread_track(thread);
        add_slice(builder, track, start, dur.integer().map(|dur| start.saturating_add(dur)), label, args);
    };
    tables.scan("slice", ["timestamp", "duration", "name", "track_id", "cat", "cname", "args"], pace, add).await;
}

/// The track of one key of a counter's arguments, named as it is in a Chrome trace.
pub fn counter_track(builder: &mut RunBuilder, process: ProcessIx, name: &str, key: &str) -> TrackIx {
    let name = builder.run.strings.intern(format!("{name} {key}").trim());
    builder.track(TrackKey::new(TrackKind::Counter, name, Some(process)))
}

pub async fn read_counters(
    tables: &Tables,
    builder: &mut RunBuilder,
    pace: &Pace,
    mut process: impl FnMut(&mut RunBuilder, &Cell) -> ProcessIx,
) {
    let add = |[ts, pid, name, args]: [Cell; 4]| {
        let Some(ts) = time(&ts) else { return builder.problems.add(BAD_ROW, None) };
        let process = process(builder, &pid);
        for (key, value) in Value::new(args.text().as_bytes()).members() {
            let Some(value) = value.real() else { continue };
            let track = counter_track(builder, process, &name.text(), &key);
            builder.counter(track, ts, value);
        }
    };
    tables.scan("counter", ["timestamp", "pid", "name", "args"], pace, add).await;
}

async fn read_flows(tables: &Tables, threads: &Threads, builder: &mut RunBuilder, pace: &Pace) {
    let add = |[ts, track, id, name, category, phase]: [Cell; 6]| {
        let Some((ts, thread)) = time(&ts).and_then(|ts| Some((ts, threads.get(builder, &track)?))) else {
            return builder.problems.add(BAD_ROW, None);
        };
        let [id, name] = [id, name].map(|cell| builder.run.strings.intern(&cell.text()));
        let label = Label { category: text(builder, &category), ..Label::named(name) };
        let phase = match &*phase.text() {
            "s" => FlowPhase::Start,
            "t" => FlowPhase::Step,
            _ => FlowPhase::EndWithin,
        };
        let label = builder.run.labels.intern(label);
        builder.flow_point(thread, ts, FlowId::text(id), label, phase, 0);
    };
    tables.scan("flow", ["timestamp", "track_id", "flow_id", "name", "cat", "type"], pace, add).await;
}
