//! System-tuning data of Ascend NPUs: the databases of msprof and of the PyTorch profiler.
//!
//! The processes and tracks are those of `trace_view.json`, which is the same data as a Chrome trace.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use tracedrop_base::table::Cell;
use tracedrop_json::quote_into;
use tracedrop_model::build::{FlowId, FlowPhase, RunBuilder};
use tracedrop_model::{ArgsId, Label, OsId, Pace, ProcessIx, Run, ThreadIx};

use crate::sqlite::producer::{DatabaseReader, Producer};
use crate::sqlite::tables::{BAD_ROW, Tables, add_slice, time};
use crate::sqlite::timeline::counter_track;

pub const DATABASE: Producer = Producer {
    name: "ascend-db",
    may_hide_commands: false,
    recognises,
    reader: DatabaseReader::Each(|tables, builder, pace| Box::pin(read(tables, builder, pace))),
};

const HARDWARE: &str = "Ascend Hardware";
/// In display order.
const LAYERS: [&str; 9] =
    ["Python", "CANN", "MSTX", HARDWARE, "Communication", "AI Core Freq", "NPU MEM", "HBM", "LLC"];

/// Table, layer, the columns that tell its series apart, and the columns of values with their titles.
type Counters = (&'static str, &'static str, [&'static str; 2], [(&'static str, &'static str); 2]);
const COUNTERS: [Counters; 4] = [
    ("AICORE_FREQ", "AI Core Freq", ["", ""], [("freq", "MHz"), ("", "")]),
    ("NPU_MEM", "NPU MEM", ["", "type"], [("hbm", "HBM bytes"), ("ddr", "DDR bytes")]),
    ("HBM", "HBM", ["hbmId", "type"], [("bandwidth", "bytes/s"), ("", "")]),
    ("LLC", "LLC", ["llcId", "mode"], [("hitRate", "hit rate %"), ("throughput", "bytes/s")]),
];

fn recognises(tables: &Tables) -> bool {
    let events = ["TASK", "CANN_API", "PYTORCH_API", "MSTX_EVENTS", "COMMUNICATION_OP"];
    tables.has("STRING_IDS", &["id", "value"]) && events.iter().any(|table| tables.has(table, &["startNs", "endNs"]))
}

/// The processes that hold the NPUs' tasks, whatever the file that they came from.
pub fn hardware(run: &Run) -> impl Iterator<Item = ProcessIx> {
    let is_hardware = |(ix, process): (u32, &tracedrop_model::Process)| {
        run.text(process.name).filter(|name| name.starts_with(HARDWARE)).map(|_| ProcessIx(ix))
    };
    (0..).zip(&run.processes).filter_map(is_hardware)
}

/// Every rank's files have the same names, so a run is called after the folder of its rank.
pub fn rank_folder(path: &str) -> Option<&str> {
    let mut folders = path.rsplit_once('/')?.0.split('/');
    folders.find(|name| name.ends_with("_ascend_pt") || name.ends_with("_ascend_ms") || name.starts_with("PROF_"))
}

/// Names a rank's run after its folder. `trace_view.json` does not hold the rank, but the name of a file beside it does.
pub fn refine(run: &mut Run, path: &str, neighbours: &[String]) -> bool {
    let Some(folder) = rank_folder(path).filter(|_| run.range.is_some() && run.encoding.is_none()) else {
        return false;
    };
    let root = path.split_inclusive('/').take_while(|part| part.strip_suffix('/') != Some(folder)).collect::<String>();
    let info = format!("{root}{folder}/profiler_info_");
    let rank_in_name = |path: &String| path.strip_prefix(&info)?.strip_suffix(".json")?.parse().ok();
    (run.name, run.rank) = (folder.to_owned(), run.rank.or_else(|| neighbours.iter().find_map(rank_in_name)));
    true
}

async fn read(tables: &Tables, builder: &mut RunBuilder, pace: &Pace) {
    let mut reader = Reader {
        tables,
        builder,
        pace,
        strings: pairs(tables, "STRING_IDS", "value", pace).await,
        calls: FxHashMap::default(),
        operators: FxHashMap::default(),
        flows: 0,
    };
    reader.builder.run.host = tables.sample("HOST_INFO", ["hostName"], 1, 1).first().map(|[name]| name.text().into());
    // A job that is not distributed has the rank -1.
    let ranks = tables.sample("RANK_DEVICE_MAP", ["rankId"], 1, 1);
    reader.builder.run.rank = ranks.first().and_then(|[rank]| rank.integer()?.try_into().ok());
    reader.read_host_calls().await;
    reader.read_tasks().await;
    reader.read_marks().await;
    for counters in COUNTERS {
        reader.read_counters(counters).await;
    }
}

async fn pairs(tables: &Tables, table: &str, column: &str, pace: &Pace) -> FxHashMap<i64, String> {
    let mut pairs = FxHashMap::default();
    tables
        .scan(table, ["id", column], pace, |[id, text]| pairs.extend(id.integer().zip(Some(text.text().into()))))
        .await;
    pairs
}

/// Where a slice starts.
type Place = (ThreadIx, i64);

struct Reader<'a> {
    tables: &'a Tables,
    builder: &'a mut RunBuilder,
    pace: &'a Pace,
    strings: FxHashMap<i64, String>,
    /// By connection id: CANN's calls, and PyTorch's operators.
    calls: FxHashMap<i64, Place>,
    operators: FxHashMap<i64, Place>,
    flows: usize,
}

impl Reader<'_> {
    fn text(&self, id: &Cell) -> String {
        id.integer().and_then(|id| self.strings.get(&id)).map_or_else(|| id.text(), Cow::from).into_owned()
    }

    /// A layer of the host, or of one device.
    fn process(&mut self, layer: &str, device: Option<i64>) -> ProcessIx {
        let name = device.map_or(layer.to_owned(), |device| format!("{layer} · NPU {device}"));
        let pid = OsId::Text(self.builder.run.strings.intern(&name));
        let process = self.builder.process(pid);
        self.builder.run.processes[process.index()].sort_index =
            LAYERS.iter().position(|&known| known == layer).map(|index| index as i64);
        process
    }

    fn thread(&mut self, layer: &str, device: Option<i64>, tid: OsId) -> ThreadIx {
        let process = self.process(layer, device);
        self.builder.thread(self.builder.run.processes[process.index()].pid, tid)
    }

    fn host_thread(&mut self, layer: &str, global_tid: &Cell) -> ThreadIx {
        self.thread(layer, None, OsId::Number(global_tid.integer().unwrap_or(0) & 0xffff_ffff))
    }

    /// `texts` are ids of strings.
    fn args(&mut self, texts: &[(&str, Cell)], numbers: &[(&str, &Cell)]) -> ArgsId {
        let mut members = Vec::new();
        for (key, id) in texts.iter().filter(|(_, id)| *id != Cell::Null) {
            let mut member = format!("\"{key}\":");
            quote_into(&mut member, &self.text(id));
            members.push(member);
        }
        members.extend(numbers.iter().filter_map(|(key, number)| Some(format!("\"{key}\":{}", number.integer()?))));
        if members.is_empty() {
            ArgsId::NONE
        } else {
            self.builder.run.args.add(format!("{{{}}}", members.join(",")).as_bytes())
        }
    }

    fn label(&mut self, name: &str, category: Option<&str>) -> tracedrop_model::LabelId {
        let run = &mut self.builder.run;
        let category = category.map(|category| run.strings.intern(category));
        run.labels.intern(Label { category, ..Label::named(run.strings.intern(name)) })
    }

    fn slice(
        &mut self,
        thread: ThreadIx,
        [start, end]: [Cell; 2],
        name: &Cell,
        category: Option<&str>,
        args: ArgsId,
    ) -> Option<Place> {
        let Some(start) = time(&start) else {
            self.builder.problems.add(BAD_ROW, None);
            return None;
        };
        let (label, track) = (self.label(&self.text(name), category), self.builder.thread_track(thread));
        // A mark has no end.
        add_slice(self.builder, track, start, time(&end).or(Some(start)), label, args);
        Some((thread, start))
    }

    fn flow(&mut self, category: &str, from: Option<Place>, to: Option<Place>) {
        let (Some(from), Some(to)) = (from, to) else { return };
        let (id, label) = (FlowId::made_up(self.flows), self.label(category, Some(category)));
        self.flows += 1;
        let [from, to] = if from.1 <= to.1 { [from, to] } else { [to, from] };
        self.builder.flow_point(from.0, from.1, id, label, FlowPhase::Start, 0);
        self.builder.flow_point(to.0, to.1, id, label, FlowPhase::EndWithin, 0);
    }

    async fn read_host_calls(&mut self) {
        let (tables, pace) = (self.tables, self.pace);
        let kinds = pairs(tables, "ENUM_API_TYPE", "name", pace).await;
        let kind_of = |kind: &Cell| kinds.get(&kind.integer()?).map(String::as_str);
        let mut connections = FxHashMap::<_, Vec<_>>::default();
        let connect =
            |[id, connection]: [Cell; 2]| connections.entry(id.integer()).or_default().extend(connection.integer());
        tables.scan("CONNECTION_IDS", ["id", "connectionId"], pace, connect).await;

        let add_operator = |[start, end, tid, name, kind, connection, types, shapes]: [Cell; 8]| {
            let (thread, kind) = (self.host_thread("Python", &tid), kind_of(&kind));
            let args = self.args(&[("inputDtypes", types), ("inputShapes", shapes)], &[]);
            let Some(place) = self.slice(thread, [start, end], &name, kind, args) else { return };
            for &connection in connections.get(&connection.integer()).into_iter().flatten() {
                let partner = self.operators.insert(connection, place);
                self.flow(if kind == Some("queue") { "async_task_queue" } else { "fwdbwd" }, partner, Some(place));
            }
        };
        let columns = ["startNs", "endNs", "globalTid", "name", "type", "connectionId", "inputDtypes", "inputShapes"];
        tables.scan("PYTORCH_API", columns, pace, add_operator).await;

        let add_call = |[start, end, tid, name, kind, connection]: [Cell; 6]| {
            let (thread, args) = (self.host_thread("CANN", &tid), self.args(&[], &[("connectionId", &connection)]));
            let place = self.slice(thread, [start, end], &name, kind_of(&kind), args);
            self.calls.extend(connection.integer().zip(place));
        };
        tables
            .scan("CANN_API", ["startNs", "endNs", "globalTid", "name", "type", "connectionId"], pace, add_call)
            .await;
    }

    async fn read_tasks(&mut self) {
        let (tables, pace) = (self.tables, self.pace);
        let mut described = FxHashMap::default();
        for table in ["COMPUTE_TASK_INFO", "COMMUNICATION_TASK_INFO"] {
            let describe = |[task, name, op, inputs, types, outputs, group, size]: [Cell; 8]| {
                let texts = [
                    ("opType", op),
                    ("inputShapes", inputs),
                    ("inputDataTypes", types),
                    ("outputShapes", outputs),
                    ("groupName", group),
                ];
                described.insert(task.integer(), (name.into_owned(), self.args(&texts, &[("size", &size)])));
            };
            let columns = [
                "globalTaskId",
                "name",
                "opType",
                "inputShapes",
                "inputDataTypes",
                "outputShapes",
                "groupName",
                "size",
            ];
            tables.scan(table, columns, pace, describe).await;
        }
        let add_task = |[start, end, device, stream, task, kind, connection]: [Cell; 7]| {
            let stream = stream.integer().unwrap_or(0);
            let thread = self.thread(HARDWARE, device.integer(), OsId::Number(stream));
            let track = self.builder.thread_track(thread);
            self.builder.keep_unnested(track);
            let run = &mut self.builder.run;
            run.threads[thread.index()].name.get_or_insert_with(|| run.strings.intern(&format!("Stream {stream}")));
            let (name, args) =
                described.get(&task.integer()).map_or((&kind, ArgsId::NONE), |(name, args)| (name, *args));
            let place = self.slice(thread, [start, end], name, Some(&self.text(&kind)), args);
            let Some(connection) = connection.integer() else { return };
            self.flow("HostToDevice", self.calls.get(&connection).copied(), place);
            self.flow("async_npu", self.operators.get(&connection).copied(), place);
        };
        let columns = ["startNs", "endNs", "deviceId", "streamId", "globalTaskId", "taskType", "connectionId"];
        tables.scan("TASK", columns, pace, add_task).await;

        let elements = pairs(tables, "ENUM_HCCL_DATA_TYPE", "name", pace).await;
        let add_operation = |[start, end, name, group, connection, op, count, element]: [Cell; 8]| {
            let group = format!("Group {}", self.text(&group));
            let group = OsId::Text(self.builder.run.strings.intern(&group));
            let element = element.integer().and_then(|id| elements.get(&id)).cloned();
            let args = self.args(&[("opType", op), ("data_type", element.into())], &[("count", &count)]);
            let thread = self.thread("Communication", None, group);
            let place = self.slice(thread, [start, end], &name, None, args);
            self.flow("HostToDevice", connection.integer().and_then(|id| self.calls.get(&id).copied()), place);
        };
        let columns = ["startNs", "endNs", "opName", "groupName", "connectionId", "opType", "count", "dataType"];
        tables.scan("COMMUNICATION_OP", columns, pace, add_operation).await;
    }

    async fn read_marks(&mut self) {
        let (tables, pace) = (self.tables, self.pace);
        let add = |[start, end, tid, message, domain]: [Cell; 5]| {
            let (thread, domain) = (self.host_thread("MSTX", &tid), (domain != Cell::Null).then(|| self.text(&domain)));
            self.slice(thread, [start, end], &message, domain.as_deref(), ArgsId::NONE);
        };
        tables.scan("MSTX_EVENTS", ["startNs", "endNs", "globalTid", "message", "domainId"], pace, add).await;
    }

    async fn read_counters(&mut self, (table, layer, [unit, kind], values): Counters) {
        let (tables, pace) = (self.tables, self.pace);
        let add = |[ts, device, unit, kind, first, second]: [Cell; 6]| {
            let Some(ts) = time(&ts) else { return self.builder.problems.add(BAD_ROW, None) };
            let name = [layer, &unit.text(), &self.text(&kind)].join(" ");
            let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
            let process = self.process(layer, device.integer());
            for (value, (_, title)) in [first, second].iter().zip(values) {
                let Some(value) = value.real() else { continue };
                let track = counter_track(self.builder, process, &name, title);
                self.builder.counter(track, ts, value);
            }
        };
        tables.scan(table, ["timestampNs", "deviceId", unit, kind, values[0].0, values[1].0], pace, add).await;
    }
}
