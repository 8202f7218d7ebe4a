//! Sampled stacks: the `samples` list, `P` events and V8's profiles. Frames may be defined last, so all wait until then.

use rustc_hash::FxHashMap;
use tracedrop_base::table::Unit;
use tracedrop_json::Value;
use tracedrop_model::build::{FlowId, RunBuilder, is_in_range};
use tracedrop_model::{Column, FrameText, Location, OsId, ProcessIx, Sample, SampledEvent, StackId, StrId, ThreadIx};

use super::event::{Event, Id};
use super::phases::Importer;
use super::problems::BAD_TIMESTAMP;
use crate::v8::{self, Profile, UNKNOWN_FRAME};

#[derive(Clone, Copy)]
enum StackRef {
    Frame(StrId),
    Inline(Option<StackId>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Owner {
    pid: Option<OsId>,
    tid: OsId,
    thread_name: Option<StrId>,
}

struct Waiting {
    ts: i64,
    weight: f64,
    stack: StackRef,
    event: StrId,
    /// Its number in [`Samples::owners`].
    owner: u32,
    cpu: Option<u16>,
}

struct ThreadProfile {
    profile: Profile,
    thread: ThreadIx,
    start: i64,
}

#[derive(Default)]
pub struct Samples {
    waiting: Column<Waiting>,
    owners: FxHashMap<Owner, u32>,
    profiles: Vec<ThreadProfile>,
    latest_profile: FxHashMap<(ProcessIx, Option<FlowId>), usize>,
    /// The document itself, when it is a `.cpuprofile`.
    pub whole: Profile,
}

impl Importer<'_> {
    /// An item of the `samples` list. Returns whether it is a sample at all.
    pub(super) fn listed_sample(&mut self, sample: Value) -> bool {
        let [mut ts, mut pid, mut tid, mut name, mut comm, mut frame] = [None; 6];
        for (key, value) in sample.raw_members() {
            *match key {
                b"ts" => &mut ts,
                b"pid" => &mut pid,
                b"tid" => &mut tid,
                b"name" => &mut name,
                b"comm" => &mut comm,
                b"sf" | b"stack" => &mut frame,
                _ => continue,
            } = Some(value);
        }
        if frame.is_none() {
            return false;
        }
        let Some(ts) = ts.and_then(|ts| ts.scaled(3)).filter(|&ts| is_in_range(ts)) else {
            self.problem(BAD_TIMESTAMP);
            return true;
        };
        let [pid, tid] = [pid, tid].map(|id| id.map(|id| self.os_id(Id::Other(id))));
        let [name, thread_name] =
            [name, comm].map(|text| text.map(|text| self.builder.run.strings.intern(&text.text())));
        self.add_sample(
            ts,
            name.unwrap_or(StrId::EMPTY),
            Owner { pid, tid: tid.unwrap_or(OsId::Number(0)), thread_name },
            sample,
        );
        true
    }

    fn add_sample(&mut self, ts: i64, event: StrId, owner: Owner, fields: Value) {
        let count = self.samples.owners.len() as u32;
        let owner = *self.samples.owners.entry(owner).or_insert(count);
        let mut sample = Waiting { ts, weight: 1.0, stack: StackRef::Inline(None), event, owner, cpu: None };
        let RunBuilder { run, stacks, .. } = self.builder;
        for (key, value) in fields.raw_members() {
            match key {
                b"weight" => {
                    sample.weight = value.real().filter(|weight| weight.is_finite() && *weight >= 0.0).unwrap_or(1.0)
                }
                b"cpu" => sample.cpu = value.integer().and_then(|cpu| cpu.try_into().ok()),
                b"sf" => sample.stack = StackRef::Frame(run.strings.intern(&value.text())),
                b"stack" => {
                    sample.stack = StackRef::Inline(value.items().fold(None, |parent, name| {
                        let location = stacks.location(Location::default(), &[FrameText::named(&name.text())]);
                        Some(stacks.push(parent, location))
                    }));
                }
                _ => {}
            }
        }
        self.samples.waiting.push(sample);
    }

    /// A `P` event, or the instant in which an old Chrome put a whole profile.
    pub(super) fn profile_event(&mut self, event: &Event, ts: i64) {
        if !matches!(event.name.raw, b"Profile" | b"ProfileChunk" | b"CpuProfile") {
            let owner = Owner { pid: Some(self.os_id(event.pid)), tid: self.os_id(event.tid), thread_name: None };
            let (name, fields) = (self.text(event.name), [b"{", &self.extras[..], b"}"].concat());
            return self.add_sample(ts, name, owner, Value::new(&fields));
        }
        let (key, thread) = ((self.process(event), self.scoped_id(event)), self.thread(event));
        let Samples { profiles, latest_profile, .. } = &mut self.samples;
        let starts = event.name.raw != b"ProfileChunk";
        // An id is used again after its profile ends, while a chunk that precedes its start has no time of its own.
        let known = latest_profile.get(&key).copied().filter(|&known| !starts || profiles[known].start > ts);
        let index = known.unwrap_or(profiles.len());
        if known.is_none() {
            profiles.push(ThreadProfile { profile: Profile::default(), thread, start: ts });
            latest_profile.insert(key, index);
        } else if starts {
            // Chunks are written by another thread than the one that is sampled.
            (profiles[index].thread, profiles[index].start) = (thread, ts);
        }
        let Some(data) = event.args.and_then(|args| args.get("data")) else { return };
        let (profile, stacks) = (&mut profiles[index].profile, &mut self.builder.stacks);
        match event.name.raw {
            b"ProfileChunk" => profile.add_chunk(data, stacks),
            b"Profile" => {
                profile.add_members(data, stacks);
                profile.start_near(ts);
            }
            _ => profile.add_members(data, stacks),
        }
    }
}

impl Samples {
    pub fn finish(self, builder: &mut RunBuilder) {
        if self.whole.has_nodes() {
            let name = builder.run.strings.intern("Main thread");
            self.whole.finish_file(builder.add_thread(None, OsId::Text(name)), builder);
        }
        let event = v8::add_event(builder);
        for ThreadProfile { profile, thread, start } in
            self.profiles.into_iter().filter(|known| known.profile.has_times())
        {
            profile.finish(event, thread, start, builder);
        }
        let mut owners: Vec<_> = self.owners.into_iter().collect();
        owners.sort_by_key(|&(_, number)| number);
        for (pid, tid) in owners.iter().filter_map(|(owner, _)| Some((owner.pid?, owner.tid))) {
            builder.thread(pid, tid);
        }
        let mut by_tid: FxHashMap<_, _> =
            (0..).zip(&builder.run.threads).map(|(index, thread)| (thread.tid, ThreadIx(index))).collect();
        let threads: Vec<_> = owners.into_iter().map(|(owner, _)| thread_of(owner, &mut by_tid, builder)).collect();
        let mut events = FxHashMap::default();
        for &Waiting { ts, weight, stack, event, owner, cpu } in self.waiting.iter() {
            let event = *events.entry(event).or_insert_with(|| {
                let name = if event == StrId::EMPTY { "samples" } else { &builder.run.strings[event] }.to_owned();
                let add =
                    if is_cpu_clock(&name) { RunBuilder::add_periodic_event } else { RunBuilder::add_wall_clock_event };
                add(builder, SampledEvent { name, unit: Unit::Count, has_times: true, ..SampledEvent::default() })
            });
            let stack = match stack {
                StackRef::Inline(stack) => stack,
                StackRef::Frame(id) => builder.stacks.built.named.get(&id).copied().or_else(|| {
                    builder.problems.add(UNKNOWN_FRAME, None);
                    None
                }),
            };
            builder.sample(event, Sample { ts, weight, stack, thread: threads[owner as usize], cpu, is_idle: false });
        }
    }
}

/// The format names no clock, so only the name of one of perf's events tells that a thread was sampled while it ran.
fn is_cpu_clock(event: &str) -> bool {
    event.split([':', '/']).any(|part| matches!(part, "cpu-clock" | "task-clock" | "cycles" | "cpu-cycles"))
}

fn thread_of(owner: Owner, by_tid: &mut FxHashMap<OsId, ThreadIx>, builder: &mut RunBuilder) -> ThreadIx {
    let thread = match owner.pid {
        Some(pid) => builder.thread(pid, owner.tid),
        None => *by_tid.entry(owner.tid).or_insert_with(|| builder.add_thread(None, owner.tid)),
    };
    let name = &mut builder.run.threads[thread.index()].name;
    *name = name.or(owner.thread_name);
    thread
}
