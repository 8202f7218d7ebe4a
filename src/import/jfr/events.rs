//! The events that Tracedrop reads: samples of execution, allocation and waiting, and garbage collections.
//!
//! Their fields are defined in src/hotspot/share/jfr/metadata/metadata.xml of OpenJDK, and in async-profiler's
//! src/jfrMetadata.cpp.

use rustc_hash::FxHashMap;
use tracedrop_base::TrackKind;
use tracedrop_base::table::Unit;
use tracedrop_model::build::{EventKey, RunBuilder, TrackKey, is_in_range};
use tracedrop_model::{ArgsId, CpuTime, Label, OsId, ProblemKind, Sample, SampleCounts, SampledEvent, ThreadIx};

use super::chunk::{Header, Value};
use super::stacks::ChunkStacks;

const LOST_EVENTS: ProblemKind = ProblemKind {
    name: "lost_events",
    message: "The recorder dropped events because its buffers were full, so the figures are too low.",
};

/// What a sample's weight is, with the field that holds it.
#[derive(Clone, Copy)]
enum Weight {
    /// async-profiler merges a sleeping thread's samples. Any other event lacks the field and counts once.
    Samples,
    CpuTime(&'static str),
    Duration,
    /// The first of these that is not zero.
    Bytes(&'static str, &'static str),
}

/// Each event here, with the types of the recording that it is made of. The first that has any samples is the default.
const SAMPLED: [(&str, &[&str], Weight); 9] = [
    ("execution", &["jdk.ExecutionSample"], Weight::Samples),
    ("cpu", &["jdk.CPUTimeSample"], Weight::CpuTime("samplingPeriod")),
    ("wall", &["profiler.WallClockSample"], Weight::Samples),
    ("allocation", &["jdk.ObjectAllocationSample"], Weight::Bytes("weight", "")),
    // The object that needed a new buffer (TLAB) stands for all that fill the buffer.
    (
        "TLAB allocation",
        &["jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB"],
        Weight::Bytes("tlabSize", "allocationSize"),
    ),
    ("lock", &["jdk.JavaMonitorEnter"], Weight::Duration),
    ("native", &["jdk.NativeMethodSample"], Weight::Samples),
    ("park", &["jdk.ThreadPark"], Weight::Duration),
    ("monitor wait", &["jdk.JavaMonitorWait"], Weight::Duration),
];

#[derive(Clone, Copy)]
pub enum Meaning {
    /// A place in [`SAMPLED`].
    Sample(usize),
    /// A slice on the track of this name.
    Slice(&'static str),
    Loss,
}

impl Meaning {
    pub fn of(class: &str) -> Option<Self> {
        match class {
            "jdk.GCPhasePause" => Some(Self::Slice("GC pauses")),
            "jdk.GarbageCollection" => Some(Self::Slice("Garbage collections")),
            "jdk.DataLoss" | "jdk.CPUTimeSamplesLost" => Some(Self::Loss),
            _ => SAMPLED.iter().position(|(_, classes, _)| classes.contains(&class)).map(Self::Sample),
        }
    }
}

pub struct Events<'a> {
    pub builder: &'a mut RunBuilder,
    keys: [EventKey; SAMPLED.len()],
    /// By the ids that the system and Java give them.
    threads: FxHashMap<[i64; 2], ThreadIx>,
}

/// What has been read of one chunk. Keys mean something else in each.
#[derive(Default)]
pub struct KnownKeys<'a> {
    threads: FxHashMap<Option<i64>, ThreadIx>,
    stacks: ChunkStacks<'a>,
}

impl<'a> Events<'a> {
    pub fn new(builder: &'a mut RunBuilder) -> Self {
        let keys = SAMPLED.map(|(name, _, weight)| {
            let event = SampledEvent { name: name.into(), has_times: true, ..SampledEvent::default() };
            match weight {
                // The recorder samples a few of the runnable threads on a timer, and async-profiler may sample sleeping ones.
                Weight::Samples => builder.add_wall_clock_event(SampledEvent {
                    unit: Unit::Count,
                    counts: SampleCounts::Weights,
                    ..event
                }),
                Weight::CpuTime(_) => {
                    builder.add_event(SampledEvent { unit: Unit::Duration, cpu_time: CpuTime::Weight, ..event })
                }
                Weight::Duration => builder.add_event(SampledEvent { unit: Unit::Duration, ..event }),
                Weight::Bytes(..) => builder.add_event(SampledEvent { unit: Unit::Bytes, ..event }),
            }
        });
        Self { builder, keys, threads: FxHashMap::default() }
    }

    /// `None` if the event is damaged.
    pub fn add<'c>(
        &mut self,
        meaning: Meaning,
        event: Value<'c>,
        header: &Header,
        known: &mut KnownKeys<'c>,
    ) -> Option<()> {
        match meaning {
            Meaning::Sample(place) => self.add_sample(place, event, header, known),
            Meaning::Slice(track) => self.add_slice(track, event, header),
            Meaning::Loss => {
                let count = event.fields(["lostSamples"])[0].and_then(Value::integer).unwrap_or(1);
                self.builder.problems.add_many(LOST_EVENTS, count.unsigned_abs(), None, String::new);
                Some(())
            }
        }
    }

    fn add_sample<'c>(
        &mut self,
        place: usize,
        event: Value<'c>,
        header: &Header,
        known: &mut KnownKeys<'c>,
    ) -> Option<()> {
        let weight = SAMPLED[place].2;
        let (first, second) = match weight {
            Weight::Samples => ("samples", ""),
            Weight::CpuTime(field) => (field, ""),
            Weight::Duration => ("duration", ""),
            Weight::Bytes(first, second) => (first, second),
        };
        let [start, sampled_thread, own_thread, stack, first, second] =
            event.fields(["startTime", "sampledThread", "eventThread", "stackTrace", first, second]);
        let ts = header.time(start?.integer()?).filter(|&ts| is_in_range(ts))?;
        let amount = [first, second].into_iter().filter_map(|field| field?.integer()).find(|&amount| amount > 0);
        let weight = match weight {
            Weight::Samples => amount.unwrap_or(1),
            Weight::CpuTime(_) | Weight::Duration => header.duration(amount.unwrap_or(0))?,
            Weight::Bytes(..) => amount.unwrap_or(0),
        };
        let thread = self.thread(sampled_thread.or(own_thread)?, known);
        let stack = stack.and_then(|stack| known.stacks.stack(stack, &mut self.builder.stacks));
        self.builder
            .sample(self.keys[place], Sample { ts, weight: weight as f64, stack, thread, cpu: None, is_idle: false });
        Some(())
    }

    fn thread(&mut self, thread: Value, known: &mut KnownKeys) -> ThreadIx {
        *known.threads.entry(thread.key()).or_insert_with(|| {
            let [os_id, java_id, os_name, java_name] =
                thread.fields(["osThreadId", "javaThreadId", "osName", "javaName"]);
            let ids @ [os_id, java_id] = [os_id, java_id].map(|id| id.and_then(Value::integer).unwrap_or(0));
            // A virtual thread has only Java's id.
            let tid = OsId::Number(if os_id == 0 { java_id } else { os_id });
            let thread = *self.threads.entry(ids).or_insert_with(|| self.builder.add_thread(None, tid));
            let name = [java_name, os_name].into_iter().filter_map(|name| name?.text()).find(|name| !name.is_empty());
            let run = &mut self.builder.run;
            run.threads[thread.index()].name = name.map(|name| run.strings.intern(&name));
            thread
        })
    }

    fn add_slice(&mut self, track: &str, event: Value, header: &Header) -> Option<()> {
        let [start, duration, name, id, cause] = event.fields(["startTime", "duration", "name", "gcId", "cause"]);
        let (start, duration) = (header.time(start?.integer()?)?, header.duration(duration?.integer()?)?.max(0));
        start.checked_add(duration).filter(|&end| is_in_range(start) && is_in_range(end))?;
        let run = &mut self.builder.run;
        let name = run.strings.intern(&name.and_then(Value::text).unwrap_or(track.into()));
        let args = id.and_then(Value::integer).map_or(ArgsId::NONE, |id| {
            let mut json = format!(r#"{{"gcId":{id}"#);
            if let Some(cause) = cause.and_then(Value::text) {
                json.push_str(r#","cause":"#);
                tracedrop_json::quote_into(&mut json, &cause);
            }
            run.args.add((json + "}").as_bytes())
        });
        let (label, track) = (run.labels.intern(Label::named(name)), run.strings.intern(track));
        let track = self.builder.track(TrackKey::new(TrackKind::Async, track, None));
        self.builder.span(track, start, Some(duration), label, args);
        Some(())
    }
}
