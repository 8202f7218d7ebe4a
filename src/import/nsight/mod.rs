//! The SQLite export of NVIDIA Nsight Systems, as its User Guide's "SQLite Schema Reference" describes it.
//!
//! A table with no rows is usually absent, and columns come and go between versions, so each is read by its name. Slices
//! get the categories and arguments that PyTorch's profiler gives the same things, so that one analysis reads both.

mod cpu;
mod device;
mod host;

use std::fmt::Write;

use rustc_hash::FxHashMap;
use tracedrop_base::table::Cell;
use tracedrop_model::build::{RunBuilder, is_in_range};
use tracedrop_model::{ArgsId, Label, LabelId, OsId, Pace, ProcessIx, ThreadIx};

use crate::sqlite::producer::{DatabaseReader, Producer};
use crate::sqlite::tables::{BAD_ROW, Tables, time};

pub const DATABASE: Producer = Producer {
    name: "nsys-sqlite",
    may_hide_commands: true,
    recognises,
    reader: DatabaseReader::Each(|tables, builder, pace| Box::pin(read(tables, builder, pace))),
};

/// The table of the export's own details was renamed in 2023.3, and people who trim a file often drop it.
fn recognises(tables: &Tables) -> bool {
    let own = ["META_DATA_EXPORT", "EXPORT_META_DATA", "CUPTI_ACTIVITY_KIND_KERNEL", "NVTX_EVENTS"];
    tables.has("StringIds", &["id", "value"]) && own.iter().any(|table| tables.has(table, &[]))
}

async fn read(tables: &Tables, builder: &mut RunBuilder, pace: &Pace) {
    let mut strings = FxHashMap::default();
    let add_string = |[id, text]: [Cell; 2]| strings.extend(id.integer().map(|id| (id, text.text().into())));
    tables.scan("StringIds", ["id", "value"], pace, add_string).await;
    let start = tables.sample("TARGET_INFO_SESSION_START_TIME", ["utcEpochNs"], 1, 1);
    builder.clock_offset = start.first().and_then(|[start]| time(start)).unwrap_or(0);

    let strings = Strings(strings);
    let mut reader =
        Reader { tables, builder, pace, strings: &strings, labels: FxHashMap::default(), json: String::new() };
    let launched = reader.read_ops().await;
    reader.read_calls(launched).await;
    reader.read_ranges().await;
    reader.read_system_calls().await;
    reader.read_samples().await;
    reader.read_switches().await;
    reader.read_names().await;
}

/// `StringIds`.
struct Strings(FxHashMap<i64, Box<str>>);

impl Strings {
    fn text(&self, id: &Cell) -> &str {
        id.integer().and_then(|id| self.0.get(&id)).map_or("", |text| text)
    }
}

/// A `globalTid` or `globalPid` has the thread in its lowest 24 bits, and the process in the next 24.
#[derive(Clone, Copy)]
struct GlobalId {
    pid: i32,
    tid: i32,
}

impl GlobalId {
    fn of(cell: &Cell) -> Option<Self> {
        const FIELD: i64 = (1 << 24) - 1;
        cell.integer().map(|id| Self { pid: (id >> 24 & FIELD) as i32, tid: (id & FIELD) as i32 })
    }
}

/// Times count from the start of the recording, and a few lie before it.
fn moment(cell: &Cell) -> Option<i64> {
    cell.integer().filter(|&ts| is_in_range(ts))
}

struct Reader<'a> {
    tables: &'a Tables,
    builder: &'a mut RunBuilder,
    pace: &'a Pace,
    strings: &'a Strings,
    /// By the id of a name, and a category. A kernel's name may be thousands of bytes long.
    labels: FxHashMap<(Option<i64>, &'static str), LabelId>,
    /// The members of the arguments that are being written, each after a comma.
    json: String,
}

impl Reader<'_> {
    fn process(&mut self, id: GlobalId) -> ProcessIx {
        self.builder.process(OsId::Number(id.pid.into()))
    }

    fn thread(&mut self, id: GlobalId) -> ThreadIx {
        self.builder.thread(OsId::Number(id.pid.into()), OsId::Number(id.tid.into()))
    }

    /// A row's start, length and owner. A row without them is counted as a problem.
    fn placed(&mut self, start: &Cell, end: &Cell, owner: &Cell) -> Option<(i64, i64, GlobalId)> {
        let read = || {
            let start = moment(start)?;
            Some((start, moment(end)?.checked_sub(start).filter(|&dur| dur >= 0)?, GlobalId::of(owner)?))
        };
        read().or_else(|| {
            self.builder.problems.add(BAD_ROW, None);
            None
        })
    }

    fn label(&mut self, name: &str, category: &str, detail: Option<&str>) -> LabelId {
        let run = &mut self.builder.run;
        let (category, detail) = (Some(run.strings.intern(category)), detail.map(|text| run.strings.intern(text)));
        run.labels.intern(Label { category, detail, ..Label::named(run.strings.intern(name)) })
    }

    /// The label of the string `id`, as `tidy` shortens it.
    fn label_by_id(&mut self, id: &Cell, category: &'static str, tidy: fn(&str) -> &str) -> LabelId {
        self.labels.get(&(id.integer(), category)).copied().unwrap_or_else(|| {
            let label = self.label(tidy(self.strings.text(id)), category, None);
            self.labels.insert((id.integer(), category), label);
            label
        })
    }

    /// Adds a member to the next [`Self::args`]. `value` is JSON.
    fn member(&mut self, key: &str, value: impl std::fmt::Display) {
        write!(self.json, ",\"{key}\":{value}").expect("a string takes any text");
    }

    fn number(&mut self, key: &str, cell: &Cell) {
        cell.integer().inspect(|number| self.member(key, number));
    }

    fn text_member(&mut self, key: &str, text: &str) {
        self.member(key, "");
        tracedrop_json::quote_into(&mut self.json, text);
    }

    fn args(&mut self) -> ArgsId {
        if self.json.is_empty() {
            return ArgsId::NONE;
        }
        self.json.replace_range(..1, "{");
        self.json.push('}');
        let args = self.builder.run.args.add(self.json.as_bytes());
        self.json.clear();
        args
    }

    /// The tables of names list every process on the machine, so only those with events are looked up.
    async fn read_names(&mut self) {
        let (tables, pace, strings, builder) = (self.tables, self.pace, self.strings, &mut *self.builder);
        let name_process = |[id, name]: [Cell; 2]| {
            if let Some(process) = GlobalId::of(&id).and_then(|id| builder.find_process(OsId::Number(id.pid.into()))) {
                builder.run.processes[process.index()].name = Some(builder.run.strings.intern(&name.text()));
            }
        };
        tables.scan("PROCESSES", ["globalPid", "name"], pace, name_process).await;
        let name_thread = |[id, name]: [Cell; 2]| {
            let ids = GlobalId::of(&id).map(|id| [id.pid, id.tid].map(|id| OsId::Number(id.into())));
            if let Some(thread) = ids.and_then(|[pid, tid]| builder.find_thread(pid, tid)) {
                let run = &mut builder.run;
                // A name that the program gave through NVTX is better than the kernel's 15 bytes.
                run.threads[thread.index()].name.get_or_insert_with(|| run.strings.intern(strings.text(&name)));
            }
        };
        tables.scan("ThreadNames", ["globalTid", "nameId"], pace, name_thread).await;
        builder.kernel.keeps_names = true;
        let find_host = |[name, value]: [Cell; 2]| {
            if name.text() == "Hostname" {
                builder.run.host = Some(value.text().into_owned());
            }
        };
        tables.scan("TARGET_INFO_SYSTEM_ENV", ["name", "value"], pace, find_host).await;
    }
}
