//! The collector's own files, one for each process, in both layouts.
//!
//! Events get the tracks, names and arguments that the producer's parser gives them, so that a capture looks the same
//! by every route.

use std::borrow::Cow;

use tracedrop_base::table::Cell;
use tracedrop_json::{Kind, Value};
use tracedrop_model::build::RunBuilder;
use tracedrop_model::serving::{Event, KV_BLOCKS, LINK};
use tracedrop_model::{Label, OsId, Pace, ProblemKind, ProcessIx};

use crate::sqlite::tables::{BAD_ROW, Tables, add_slice, time};
use crate::sqlite::timeline::{counter_track, read_counters};

const UNNAMED_EVENT: ProblemKind = ProblemKind {
    name: "unnamed_event",
    message: "An event had no name, or its message was damaged. It was left out.",
};

/// MindIE's request states, by number.
const STATES: [&str; 16] = [
    "WAITING",
    "PENDING",
    "RUNNING",
    "RUNNING2",
    "SWAPPED",
    "RECOMPUTE",
    "SUSPENDED",
    "END",
    "STOP",
    "PREFILL_HOLD",
    "END_PRE",
    "STOP_PRE",
    "WAITING_PULL",
    "PULLING",
    "PULLED",
    "D2D_PULLING",
];
/// The domains whose threads share one track.
const SHARED_DOMAINS: [&str; 4] = ["Request", "RequestState", "KVCache", "Schedule.KVCache"];
const LINK_TYPE: i64 = 3;

pub struct RawFile {
    pub tables: Tables,
    table: &'static str,
    columns: [&'static str; 7],
    pub host: String,
    pub parent: Option<i64>,
    dp_rank: Option<i64>,
}

/// One row of either layout.
pub struct Row<'a> {
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub pid: i64,
    tid: i64,
    name: Cow<'a, str>,
    domain: Cow<'a, str>,
    attributes: Cow<'a, str>,
}

impl<'a> Row<'a> {
    fn new([start, end, pid, tid, name, domain, attributes]: &'a [Cell; 7]) -> Self {
        let (mut name, mut domain, mut attributes) = (name.text(), domain.text(), attributes.text());
        if name.is_empty() && domain.is_empty() {
            // The older layout has all in one message: JSON with `^` for quotes, and often without its braces.
            let message = attributes.replace('^', "\"");
            attributes = if message.trim_start().starts_with('{') { message } else { format!("{{{message}}}") }.into();
            for (key, value) in Value::new(attributes.as_bytes()).raw_members() {
                match key {
                    b"name" => name = value.text().into_owned().into(),
                    b"domain" => domain = value.text().into_owned().into(),
                    _ => {}
                }
            }
        }
        let (pid, tid) = (pid.integer().unwrap_or(0), tid.integer().unwrap_or(0));
        Self { start: time(start), end: time(end), pid, tid, name, domain, attributes }
    }

    pub fn attributes(&self) -> Value<'_> {
        Value::new(self.attributes.as_bytes())
    }

    pub fn event(&self) -> Option<Event> {
        Event::named(&self.name)
    }
}

impl RawFile {
    pub fn recognises(tables: &Tables) -> bool {
        tables.has("Meta", &["name", "value"])
            && (tables.has("Mstx", &["message", "timestamp"])
                || tables.has("slice", &["timestamp", "pid", "tid", "args"]))
    }

    pub fn new(tables: Tables) -> Self {
        let meta = tables.sample("Meta", ["name", "value"], 1, 1000);
        let value = |wanted: &str| meta.iter().rfind(|[name, _]| name.text() == wanted).map(|[_, value]| value);
        let (table, columns) = if tables.sample("Mstx", ["timestamp"], 1, 1).is_empty() {
            ("slice", ["timestamp", "end_time", "pid", "tid", "name", "cat", "args"])
        } else {
            ("Mstx", ["timestamp", "endTimestamp", "pid", "tid", "", "", "message"])
        };
        Self {
            table,
            columns,
            host: value("hostname").map(|host| host.text().into()).unwrap_or_default(),
            parent: value("ppid").and_then(Cell::integer),
            dp_rank: value("dpRankId").and_then(Cell::integer).filter(|&rank| rank >= 0),
            tables,
        }
    }

    /// Visits the first and the last `length` rows.
    pub fn sample(&self, length: i64, mut each: impl FnMut(Row)) {
        self.tables.sample(self.table, self.columns, 2, length).iter().for_each(|cells| each(Row::new(cells)));
    }

    /// `pid` is the one that the file's process has in the run.
    pub async fn read(&self, pid: OsId, builder: &mut RunBuilder, pace: &Pace) {
        let process = builder.process(pid);
        let (args, tid, track_name) = (Vec::new(), (0, "0".into()), String::new());
        let mut reader = Reader { builder, pid, process, args, tid, track_name, role: None, kv_blocks: None };
        self.tables.scan(self.table, self.columns, pace, |cells| reader.add(&Row::new(&cells))).await;
        let Reader { builder, role, kv_blocks, .. } = reader;
        read_counters(&self.tables, builder, pace, |_, _| process).await;

        let run = &mut builder.run;
        let labels = self.dp_rank.map_or(self.host.clone(), |rank| format!("{},dp{rank}", self.host));
        let process = &mut run.processes[process.index()];
        process.labels = (!labels.is_empty()).then(|| run.strings.intern(&labels));
        process.name = role.map(|role| run.strings.intern(role.name()));
        process.sort_index = role.map(|role| role as i64);
        if let Some(blocks) = kv_blocks {
            run.metadata.push((KV_BLOCKS.to_owned(), run.args.add(blocks.to_string().as_bytes())));
        }
    }
}

/// In display order. A process that has several is called after the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ProcessRole {
    Server,
    FrontEnd,
    Scheduler,
    Worker,
}

impl ProcessRole {
    fn name(self) -> &'static str {
        match self {
            Self::Server => "Server",
            Self::FrontEnd => "Front end",
            Self::Scheduler => "Scheduler",
            Self::Worker => "Worker",
        }
    }
}

struct Reader<'a> {
    builder: &'a mut RunBuilder,
    pid: OsId,
    process: ProcessIx,
    args: Vec<u8>,
    /// The latest row's thread, also as text. It seldom changes.
    tid: (i64, String),
    track_name: String,
    role: Option<ProcessRole>,
    kv_blocks: Option<i64>,
}

impl Reader<'_> {
    fn add(&mut self, row: &Row) {
        let Some(start) = row.start else { return self.builder.problems.add(BAD_ROW, None) };
        if row.domain.ends_with("KVCache") {
            self.add_kv_reading(row, start);
            if row.end.is_none_or(|end| end <= start) {
                return;
            }
        }
        if self.tid.0 != row.tid {
            self.tid = (row.tid, row.tid.to_string());
        }
        let (is_link, new_state) = self.rewrite_attributes(row);
        let (name, domain) = match (&*row.name, new_state) {
            ("ReqState", Some(state)) => (state, "RequestState"),
            _ if is_link => (LINK, "Request"),
            ("", _) => return self.builder.problems.add(UNNAMED_EVENT, None),
            (name, _) => (name, if row.domain.is_empty() { name } else { &row.domain }),
        };
        self.note_role(row.event());
        let run = &mut self.builder.run;
        domain.clone_into(&mut self.track_name);
        if !SHARED_DOMAINS.contains(&domain) {
            self.track_name.extend(["(", &self.tid.1, ")"]);
        }
        let tid = OsId::Text(run.strings.intern(&self.track_name));
        let (label, args) = (run.labels.intern(Label::named(run.strings.intern(name))), run.args.add(&self.args));
        let thread = self.builder.thread(self.pid, tid);
        let track = self.builder.thread_track(thread);
        add_slice(self.builder, track, start, row.end.or(Some(start)), label, args);
    }

    fn note_role(&mut self, event: Option<Event>) {
        use ProcessRole::*;
        self.role = match (self.role, event) {
            (Some(Scheduler), Some(Event::Arrival)) | (Some(FrontEnd), Some(Event::Schedule)) => Some(Server),
            (None | Some(Worker), Some(Event::Arrival)) => Some(FrontEnd),
            (None | Some(Worker), Some(Event::Schedule)) => Some(Scheduler),
            (None, Some(Event::Forward)) => Some(Worker),
            (role, _) => role,
        };
    }

    fn add_kv_reading(&mut self, row: &Row, ts: i64) {
        let (mut free, mut name) = (None, Cow::from(&*row.domain));
        for (key, value) in row.attributes().raw_members() {
            match key {
                b"FreeBlocks=" | b"deviceBlock=" => free = value.real(),
                b"TotalBlocks=" => self.kv_blocks = value.integer().max(self.kv_blocks),
                b"scope#dp" if value.kind() != Kind::Null => name = format!("{}-dp{}", row.domain, value.text()).into(),
                _ => {}
            }
        }
        if let Some(free) = free {
            let track = counter_track(self.builder, self.process, &name, "Device Block");
            self.builder.counter(track, ts, free);
        }
    }

    /// Fills `args`, and returns whether the row is a link and the state that it enters.
    fn rewrite_attributes(&mut self, row: &Row) -> (bool, Option<&'static str>) {
        let (mut is_link, mut new_state) = (false, None);
        self.args.clear();
        self.args.push(b'{');
        for (key, value) in row.attributes().raw_members() {
            let state = key.strip_suffix(b"+").and_then(|state| {
                let state = str::from_utf8(state).ok()?;
                state
                    .parse()
                    .map_or_else(|_| STATES.iter().find(|&&name| name == state), |number: usize| STATES.get(number))
            });
            let (key, suffix) = match (key, state) {
                (b"name" | b"domain" | b"tid", _) => continue,
                (b"type", _) => {
                    is_link = value.integer() == Some(LINK_TYPE);
                    continue;
                }
                (b"rid", _) => (&b"res_list"[..], ""),
                (_, Some(&state)) => {
                    new_state = value.integer().filter(|&change| change > 0).map(|_| state).or(new_state);
                    (state.as_bytes(), "+")
                }
                (key, None) => (key, ""),
            };
            for part in [b"\"", key, suffix.as_bytes(), b"\":", value.raw(), b","] {
                self.args.extend_from_slice(part);
            }
        }
        ["\"tid\":", &self.tid.1, "}"].iter().for_each(|part| self.args.extend_from_slice(part.as_bytes()));
        (is_link, new_state)
    }
}
