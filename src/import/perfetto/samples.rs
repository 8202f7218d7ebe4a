//! Sampled stacks: those of perf events, of Chrome's own sampler, and of any other profiler.
//!
//! See profile_packet.proto and stack_sample.proto in protos/perfetto/trace/profiling, and Perfetto's profile_module.cc.

use rustc_hash::FxHashMap;
use tracedrop_base::table::Unit;
use tracedrop_model::build::{EventKey, RunBuilder};
use tracedrop_model::{CpuTime, FrameText, Location, OsId, ProblemKind, Sample, SampledEvent, StackId};

use super::callstacks::inline_stack;
use super::packets::field;
use super::sequence::{Sequence, interned};
use super::{Importer, LOST_STATE};
use crate::kernel::cpu_number;
use crate::protobuf::{Wire, or_default};

const LOST_SAMPLES: ProblemKind = ProblemKind {
    name: "lost_samples",
    message: "The kernel dropped samples. Record at a lower rate, or with more ring_buffer_pages.",
};
const STACK_NOT_RECORDED: ProblemKind = ProblemKind {
    name: "sample_without_stack",
    message: "The profiler could not unwind a sample, or its stack was lost. It counts, with no stack.",
};

/// The `SampleSkipReason` of a sample in a process that was not to be profiled.
const NOT_IN_SCOPE: u64 = 4;

/// By `PerfEvents.Counter`, as perf calls them.
const PERF_COUNTERS: [&str; 21] = [
    "cpu-clock",
    "cpu-clock",
    "page-faults",
    "task-clock",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
    "dummy",
];

/// The events that have been added, by the field of `TracePacket` that holds their samples and the message that describes them.
#[derive(Default)]
pub struct Events(FxHashMap<u32, FxHashMap<Box<[u8]>, Event>>);

#[derive(Clone, Copy)]
struct Event {
    key: EventKey,
    /// What each sample's weight is multiplied by.
    weight: f64,
    is_clock: bool,
}

impl Events {
    fn get(&mut self, field: u32, description: Wire, add: impl FnOnce() -> Event) -> Event {
        let known = self.0.entry(field).or_default();
        known
            .get(description.bytes())
            .copied()
            .unwrap_or_else(|| *known.entry(description.bytes().into()).or_insert(add()))
    }
}

fn timed_event(name: String, unit: Unit) -> SampledEvent {
    SampledEvent { name, unit, has_times: true, ..SampledEvent::default() }
}

/// Of a `Timebase` or a `FollowerEvent`, from its fields.
fn perf_event_name([name, counter, tracepoint, raw]: [Option<Wire>; 4]) -> String {
    let name = name.or_else(|| tracepoint?.by_number::<2>()[1]).map(|name| name.text().into_owned());
    let raw = raw.map(|raw| format!("r{:x}", or_default(raw.by_number::<3>()[2]).unsigned()));
    let counter = or_default(counter).unsigned();
    let known = usize::try_from(counter).ok().and_then(|counter| PERF_COUNTERS.get(counter));
    name.or(raw).unwrap_or_else(|| known.map_or(format!("counter {counter}"), |&name| name.to_owned()))
}

fn timebase_name(timebase: Wire) -> String {
    let [_, _, _, tracepoint, counter, raw, .., name] = timebase.by_number::<11>();
    perf_event_name([name, counter, tracepoint, raw])
}

/// A sample weighs the event's period where that is fixed or is a time. At a fixed frequency the kernel varies the period, which
/// the samples do not hold, and each weighs 1.
fn add_perf_event(timebase: Wire, builder: &mut RunBuilder) -> Event {
    let [_, period, frequency, tracepoint, counter, raw] = timebase.by_number();
    let [period, frequency] =
        [period, frequency].map(|rate| rate.map(|rate| rate.unsigned() as f64).filter(|&rate| rate > 0.0));
    let counter = tracepoint.or(raw).is_none().then(|| or_default(counter).unsigned());
    let (is_clock, is_cycles) = (matches!(counter, Some(0 | 1 | 3)), matches!(counter, Some(10 | 19)));
    let interval = frequency.map(|frequency| (1e9 / frequency).round()).or(period.filter(|_| is_clock));
    let event = timed_event(timebase_name(timebase), Unit::Count);
    let (key, weight) = match interval {
        Some(interval) if is_clock => (
            builder.add_event(SampledEvent { unit: Unit::Duration, cpu_time: CpuTime::Weight, ..event }),
            Some(interval),
        ),
        Some(interval) if is_cycles => {
            (builder.add_event(SampledEvent { cpu_time: CpuTime::PerSample(interval), ..event }), None)
        }
        _ if is_clock || is_cycles => (builder.add_periodic_event(event), period),
        _ => (builder.add_event(event), period),
    };
    Event { key, weight: weight.unwrap_or(1.0), is_clock }
}

/// Of a `StackSample.CounterDescriptor`. Nanoseconds may be wall time, so they count as CPU time only if the name says so.
fn add_described_event(descriptor: Wire, builder: &mut RunBuilder) -> Event {
    let [_, _, name, unit, _, multiplier] = descriptor.by_number();
    let name = name.map_or("samples".to_owned(), |name| name.text().into_owned());
    let unit = match or_default(unit).unsigned() {
        1 => Unit::Duration,
        4 => Unit::Bytes,
        _ => Unit::Count,
    };
    let is_cpu_time = unit == Unit::Duration && name.to_ascii_lowercase().starts_with("cpu");
    let cpu_time = if is_cpu_time { CpuTime::Weight } else { CpuTime::Unknown };
    let key = builder.add_event(SampledEvent { cpu_time, ..timed_event(name, unit) });
    Event { key, weight: or_default(multiplier).unsigned().max(1) as f64, is_clock: false }
}

impl Importer<'_> {
    fn interned_stack(&mut self, id: Wire, sequence: &mut Sequence) -> Option<StackId> {
        self.callstacks.interned(id.unsigned(), None, sequence, &mut self.events.builder.stacks)
    }

    fn add_sample(&mut self, event: Event, ts: i64, (pid, tid): (i64, i64), cpu: Option<Wire>, stack: Option<StackId>) {
        if stack.is_none() {
            self.problem(STACK_NOT_RECORDED);
        }
        let builder = &mut *self.events.builder;
        let (thread, cpu) =
            (builder.thread_at(OsId::Number(pid), OsId::Number(tid), ts), cpu.and_then(|cpu| cpu_number(cpu.signed())));
        let is_idle = (pid, tid) == (0, 0) && cpu.is_some();
        builder.sample(event.key, Sample { ts, weight: event.weight, stack, thread, cpu, is_idle });
    }

    /// A `PerfSample`. Where unwinding failed, the profiler has given the stack a root that is named `ERROR`.
    pub(super) fn read_perf_sample(&mut self, sample: Wire, ts: i64, sequence: &mut Sequence) {
        let [_, cpu, pid, tid, callstack, _, count, .., lost, skipped, notice] = sample.by_number::<20>();
        if let Some(lost @ 1..) = lost.map(Wire::unsigned) {
            return self.events.builder.problems.add_many(LOST_SAMPLES, lost, Some(self.offset), String::new);
        }
        let defaults = sequence.defaults_for(12);
        let timebase = or_default(defaults.by_number::<2>()[1]);
        let event = self.sampled.get(field::PERF_SAMPLE, timebase, || add_perf_event(timebase, self.events.builder));

        // A clock's count only repeats the time.
        let own_count = count.filter(|_| !event.is_clock).map(|count| (timebase_name(timebase), count.unsigned()));
        let followers = defaults.repeated(4).map(|follower| {
            let [_, counter, tracepoint, raw, name] = follower.by_number();
            perf_event_name([name, counter, tracepoint, raw])
        });
        for (name, count) in own_count.into_iter().chain(followers.zip(sample.repeated(7).flat_map(Wire::varints))) {
            self.count(&format!("CPU {} {name}", or_default(cpu).unsigned()), None, ts, count as f64);
        }

        // With neither a stack nor a reason for its lack, the profiler only read the counters.
        let skipped = skipped.map(Wire::unsigned);
        if notice.is_none() && skipped != Some(NOT_IN_SCOPE) && (callstack.is_some() || skipped.is_some()) {
            let stack = callstack.and_then(|id| self.interned_stack(id, sequence));
            self.add_sample(event, ts, (or_default(pid).signed(), or_default(tid).signed()), cpu, stack);
        }
    }

    /// A `StreamingProfilePacket`. Chrome samples a thread whether it runs or sleeps, so these are no CPU time.
    pub(super) fn read_streaming_profile(&mut self, profile: Wire, sequence: &mut Sequence) {
        let Some(thread) = sequence.thread.filter(|_| !sequence.is_lost) else { return self.problem(LOST_STATE) };
        let event = self.sampled.get(field::STREAMING_PROFILE, Wire::Varint(0), || {
            add_described_event(Wire::Varint(0), self.events.builder)
        });
        let mut callstacks = profile.repeated(1).flat_map(Wire::varints);
        for step in profile.repeated(2).flat_map(Wire::varints) {
            let ts = sequence.advance_thread_clock(step as i64, &self.clocks);
            if let Some((id, ts)) = callstacks.next().zip(self.usable(ts)) {
                let stack = self.interned_stack(Wire::Varint(id), sequence);
                self.add_sample(event, ts, thread, None, stack);
            }
        }
    }

    /// A `StackSample`, whose every part is either given in place or interned.
    pub(super) fn read_stack_sample(&mut self, sample: Wire, ts: i64, sequence: &mut Sequence) {
        let fields = sample.by_number::<12>();
        let stacks = &mut self.events.builder.stacks;
        let root = fields[7].or(fields[8]).map(|_| {
            let location = stacks.location(Location::default(), &[FrameText::named("[stack cut: unwinding failed]")]);
            stacks.push(None, location)
        });
        let stack = match fields[6] {
            Some(id) => self.callstacks.interned(id.unsigned(), root, sequence, stacks),
            None => inline_stack(or_default(fields[5]), root, stacks),
        };
        let part = |number: usize, kind| fields[number].or_else(|| sequence.message(kind, fields[number + 1]?));
        let [_, _, pid, tid] = or_default(part(1, interned::TASK_CONTEXT)).by_number();
        let cpu = or_default(part(3, interned::EXECUTION_CONTEXT)).by_number::<3>()[2];
        let descriptor =
            or_default(part(9, interned::COUNTER_DESCRIPTOR).or(sequence.defaults_for(100).by_number::<3>()[2]));
        let event =
            self.sampled.get(field::STACK_SAMPLE, descriptor, || add_described_event(descriptor, self.events.builder));
        let weight = event.weight * fields[11].map_or(1.0, |weight| weight.unsigned() as f64);
        let ids = (or_default(pid).signed(), or_default(tid.or(pid)).signed());
        self.add_sample(Event { weight, ..event }, ts, ids, cpu, stack);
    }
}
