//! Firefox Profiler's processed profiles, which samply writes too, and Gecko's raw ones.
//!
//! Both hold, for each thread, tables of samples, stacks, frames and markers. Times are milliseconds from `startTime`.
//! The reference is firefox-devtools/profiler: docs-developer/CHANGELOG-formats.md, and the upgraders in src/profile-logic.
//! Where that program upgrades a file step by step, this one looks at which tables and columns it has.

mod frames;
mod libraries;
mod markers;
mod raw_frames;
mod samples;
mod slabs;
mod table;

use memchr::memmem;
use rustc_hash::FxHashMap;
use tracedrop_base::TrackKind;
use tracedrop_json::{Kind, Object, Value};
use tracedrop_model::build::{EventKey, RunBuilder, TIME_LIMIT, TrackKey};
use tracedrop_model::{OsId, ProblemKind, ProcessIx, ThreadIx};

use self::libraries::Library;
use self::markers::StringFields;
use self::table::Table;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::json_start::{json_in, whole_object};

pub const FORMAT: Format = Format {
    name: "firefox",
    may_hide_commands: false,
    recognises,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

const MILLISECOND_DECIMALS: u32 = 6;
const NEWEST_PROCESSED_VERSION: i64 = 77;

const NEWER_VERSION: ProblemKind = ProblemKind {
    name: "newer_version",
    message: "The profile is in a newer version of Firefox Profiler's format than Tracedrop knows. Parts of it may be missing or wrong.",
};
const BAD_ROW: ProblemKind = ProblemKind {
    name: "bad_row",
    message: "A sample, marker or counter value has no usable time or value. It was skipped.",
};

fn recognises(head: &[u8]) -> bool {
    let has = |text: &str| memmem::find(head, text.as_bytes()).is_some();
    let own_keys =
        ["\"preprocessedProfileVersion\"", "\"stackTable\"", "\"frameTable\"", "\"breakpadId\"", "\"stackwalk\""];
    slabs::starts(head) || json_in(head).starts_with(b"{") && !has("\"traceEvents\"") && own_keys.into_iter().any(has)
}

/// Half the limit, so that a subprocess's start can be added.
fn time(value: Value) -> Option<i64> {
    value.scaled(MILLISECOND_DECIMALS).filter(|ts| (-TIME_LIMIT / 2..=TIME_LIMIT / 2).contains(ts))
}

/// A table's `time` column, which newer versions give as `timeDeltas`.
fn times(table: &Table) -> Vec<Option<i64>> {
    let mut sum = 0i64;
    let summed = table.column("timeDeltas").map(|delta| {
        sum = (sum + time(delta)?).clamp(-TIME_LIMIT / 2, TIME_LIMIT / 2);
        Some(sum)
    });
    table.column("time").map(time).chain(summed).collect()
}

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let text = input.whole(job, &mut builder.problems).await?;
    let text = if slabs::starts(&text) { slabs::to_json(&text)? } else { text };
    let file = whole_object(&text, &mut builder.problems);
    // Firefox's developer tools used to wrap the profile.
    let profile = file.get("profile").map_or(file, Value::object);
    let (Some(meta), Some(_)) = (profile.get("meta"), profile.get("threads")) else {
        return Err(Error::Unreadable("it is a Firefox profile that lacks its threads, or is cut off".into()));
    };
    builder.clock_offset = time(meta.object().value("startTime")).unwrap_or(0);
    builder.run.metadata.push(("meta".into(), builder.run.args.add(meta.raw())));
    let (events, string_fields) = Default::default();
    let mut importer =
        Importer { builder, job, events, string_fields, delay: 0, has_times: true, interval: None, cpu_unit: None };
    // In a raw profile each subprocess is a profile of its own. Before version 5 it is a string among the threads.
    let is_string = |thread: &Value| thread.kind() == Kind::String;
    let is_oldest = meta.get("version").and_then(Value::integer).is_some_and(|version| version < 5);
    let embedded: Vec<_> =
        profile.value("threads").items().take_while(|_| is_oldest).filter(is_string).map(Value::text).collect();
    let embedded = embedded.iter().map(|text| Value::new(text.as_bytes()));
    let subprocesses: Vec<_> = profile.value("processes").items().chain(embedded).map(Value::object).collect();
    for (number, process) in (1..).zip([&profile].into_iter().chain(&subprocesses)) {
        importer.read_process(process, number).await?;
    }
    Ok(())
}

struct Importer<'a> {
    builder: &'a mut RunBuilder,
    job: &'a Job<'a>,
    /// By name.
    events: FxHashMap<String, EventKey>,
    string_fields: StringFields,
    /// How much later than the profile the current process's clock starts.
    delay: i64,
    /// In a profile of sizes, a sample's `time` is an offset in a file.
    has_times: bool,
    interval: Option<f64>,
    /// The nanoseconds in one of `threadCPUDelta`, which on Windows counts cycles and no time.
    cpu_unit: Option<f64>,
}

/// What a thread's tables refer to. Newer versions keep it under the profile's `shared`, older ones in each thread.
struct Context<'a> {
    strings: Vec<Value<'a>>,
    /// Of the processed format.
    version: Option<i64>,
    libs: Vec<Library>,
    /// For each source file, the index of its name among the strings.
    sources: Vec<Value<'a>>,
    categories: Vec<Value<'a>>,
}

impl<'a> Context<'a> {
    fn text(&self, index: Value) -> std::borrow::Cow<'a, str> {
        index.index().and_then(|index| self.strings.get(index)).map_or("".into(), |text| text.text())
    }
}

impl Importer<'_> {
    async fn read_process(&mut self, profile: &Object<'_>, number: i64) -> Result<()> {
        let (meta, shared) = (profile.value("meta").object(), profile.value("shared").object());
        let start = time(meta.value("startTime")).unwrap_or(self.builder.clock_offset);
        self.delay = (start - self.builder.clock_offset).clamp(-TIME_LIMIT / 2, TIME_LIMIT / 2);
        self.interval = time(meta.value("interval")).filter(|&interval| interval > 0).map(|interval| interval as f64);
        self.string_fields.add(meta.value("markerSchema"));
        let units = meta.value("sampleUnits").object();
        self.has_times = units.value("time").bare() != b"bytes";
        self.cpu_unit = match &*units.value("threadCPUDelta").text() {
            "ns" => Some(1.0),
            "µs" => Some(1e3),
            _ => None,
        };
        let mut context = Context {
            strings: shared.value("stringArray").items().collect(),
            version: meta.value("preprocessedProfileVersion").integer(),
            libs: Library::list(profile.value("libs")),
            sources: Table::new(shared.value("sources")).column("filename").collect(),
            categories: meta.value("categories").items().map(|category| category.object().value("name")).collect(),
        };
        if context.version > Some(NEWEST_PROCESSED_VERSION) {
            self.builder.problems.add(NEWER_VERSION, None);
        }
        let shared_stacks = shared
            .get("stackTable")
            .map(|_| frames::stacks(&shared, &context, &mut self.builder.stacks))
            .transpose()?;
        let mut first_process = None;
        for thread in profile.value("threads").items().filter(|thread| thread.kind() == Kind::Object).map(Value::object)
        {
            if let Some(strings) = thread.get("stringArray").or(thread.get("stringTable")) {
                context.strings = strings.items().collect();
            }
            if let Some(libs) = thread.get("libs") {
                context.libs = Library::list(libs);
            }
            let (process, own) = self.add_thread(&thread, number);
            first_process.get_or_insert(process);
            let stacks = match &shared_stacks {
                Some(stacks) => stacks,
                None => &frames::stacks(&thread, &context, &mut self.builder.stacks)?,
            };
            self.read_samples(&Table::new(thread.value("samples")), stacks, own).await;
            self.read_allocations(&thread, stacks, own);
            self.read_markers(&Table::new(thread.value("markers")), &context, stacks, own).await;
        }
        for counter in profile.value("counters").items().map(Value::object) {
            let process = self.os_id(counter.value("pid")).map(|pid| self.builder.process(pid)).or(first_process);
            self.read_counter(&counter, process);
        }
        Ok(())
    }

    fn os_id(&mut self, id: Value) -> Option<OsId> {
        let text = || id.is_present().then(|| OsId::Text(self.builder.run.strings.intern(&id.text())));
        id.integer().map(OsId::Number).or_else(text)
    }

    fn add_thread(&mut self, thread: &Object, process_number: i64) -> (ProcessIx, ThreadIx) {
        let pid = self.os_id(thread.value("pid")).unwrap_or(OsId::Number(process_number));
        let tid = self.os_id(thread.value("tid")).unwrap_or(OsId::Number(self.builder.run.threads.len() as i64 + 1));
        let process = self.builder.process(pid);
        let own = self.builder.add_thread(Some(process), tid);
        let run = &mut self.builder.run;
        let mut text = |key| thread.get(key).map(|text| run.strings.intern(&text.text()));
        run.threads[own.index()].name = text("name");
        let name = &mut run.processes[process.index()].name;
        *name = text("processName").or(*name);
        (process, own)
    }

    /// Each `count` is a change. Memory is drawn as their running total, as Firefox Profiler draws it.
    fn read_counter(&mut self, counter: &Object, process: Option<ProcessIx>) {
        let groups = counter.get("sampleGroups").or(counter.get("sample_groups"));
        let group = groups.map(|groups| groups.items().next().unwrap_or(groups).object());
        let samples = Table::new(group.as_ref().unwrap_or(counter).value("samples"));
        let is_total = match counter.value("display").get("graphType") {
            Some(graph) => graph.bare() == b"line-accumulated",
            None => counter.value("category").bare() == b"Memory",
        };
        let name = self.builder.run.strings.intern(&counter.value("name").text());
        let track = self.builder.add_track(TrackKey::new(TrackKind::Counter, name, process));
        let mut value = 0.0;
        for (ts, count) in times(&samples).into_iter().zip(samples.column("count")) {
            let Some((ts, count)) = ts.zip(count.real()) else {
                self.builder.problems.add(BAD_ROW, None);
                continue;
            };
            value = if is_total { value + count } else { count };
            self.builder.counter(track, ts + self.delay, value);
        }
    }
}
