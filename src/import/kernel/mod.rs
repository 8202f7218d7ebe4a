//! Linux tracepoints, for every tracer that records them: ftrace, trace-cmd, perf and LTTng.
//!
//! A tracer's module finds each event's header and [`Payload`]. What the events are is decided here, once.

mod binary;
mod marker;
mod payload;
mod printk;
mod text;
mod tracing_data;

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use tracedrop_base::TrackKind;
use tracedrop_model::build::kernel::{KernelEvent, Level, Task, UNKNOWN_ID, WakeKind, What, Wide};
use tracedrop_model::build::{RunBuilder, TrackKey};
use tracedrop_model::{
    ArgsId, Encoding, FrameText, Label, LabelId, Location, LocationIx, ProblemKind, Provenance, StackId, State, StrId,
    TrackIx,
};

pub use self::binary::{Symbols, unsigned};
pub use self::marker::ClockSyncs;
pub use self::payload::{Field, Kind, Payload, add_member};
pub use self::text::integer;
pub use self::tracing_data::{Cursor, TRACING_MAGIC, TracingData};

const MALFORMED_PAYLOAD: ProblemKind = ProblemKind {
    name: "malformed_event",
    message: "A kernel event lacks a field that it needs. It was skipped; around a switch, the CPU's time is unknown.",
};

const COUNTER_CLOCK: ProblemKind = ProblemKind {
    name: "counter_clock",
    message: "The trace clock counts cycles or events, and each count is shown as a nanosecond. For true times, set trace_clock to mono.",
};

/// The most that Linux can be built for.
const MOST_CPUS: i64 = 8192;
/// The flag of `clone` that makes a thread in the caller's process, from include/uapi/linux/sched.h.
const CLONE_THREAD: i64 = 0x10000;
const KERNEL_MODULE: &str = "[kernel.kallsyms]";
const SOFT_INTERRUPTS: [&str; 10] =
    ["HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU"];

pub fn cpu_number(number: i64) -> Option<u16> {
    (0..MOST_CPUS).contains(&number).then_some(number as u16)
}

pub fn warn_of_counter_clock(offset: Option<u64>, builder: &mut RunBuilder) {
    builder.problems.add(COUNTER_CLOCK, offset);
}

/// What every event has.
#[derive(Clone, Copy)]
pub struct Header {
    pub ts: i64,
    pub cpu: Option<u16>,
    /// Of the running thread; either may be [`UNKNOWN_ID`].
    pub tid: i32,
    pub pid: i32,
    pub in_interrupt: bool,
    /// In the file.
    pub offset: u64,
}

impl Header {
    #[inline]
    fn push(&self, what: What, builder: &mut RunBuilder) {
        builder.kernel.push(KernelEvent { ts: self.ts, cpu: self.cpu, tid: self.tid, pid: self.pid, what });
    }
}

/// An event's name, as [`Tracepoints::event`] has looked it up.
#[derive(Clone, Copy)]
pub struct EventIx(usize);

struct EventType {
    name: StrId,
    kind: Kind,
    label: LabelId,
    count: u64,
}

/// What is carried from one of a CPU's events to its next.
#[derive(Default)]
struct Carried {
    /// Events were dropped, which only the next event gives a time.
    lost: Option<u32>,
    /// If the latest event was a switch, the thread that it took off the CPU.
    switched_out: Option<i32>,
    /// The stack events that followed that switch: the first one's header, and their frames, leaf first.
    stack: Option<Header>,
    frames: Vec<LocationIx>,
}

#[derive(Default)]
pub struct Tracepoints {
    pub clock_syncs: ClockSyncs,
    /// Their names by number, if the recording says what kind of machine it is of.
    pub system_calls: FxHashMap<i64, &'static str>,
    events: Vec<EventType>,
    /// By the name's string.
    event_of_name: Vec<Option<EventIx>>,
    cpus: Vec<Carried>,
    json: String,
    fingerprint: u64,
}

impl Tracepoints {
    /// `name` is without its system, as in `sched_switch`.
    #[inline]
    pub fn event(&mut self, name: &[u8], builder: &mut RunBuilder) -> EventIx {
        let name = builder.run.strings.intern_bytes(name);
        self.event_of_name.get(name.index()).copied().flatten().unwrap_or_else(|| self.add_event_type(name, builder))
    }

    fn add_event_type(&mut self, name: StrId, builder: &mut RunBuilder) -> EventIx {
        let (kind, shown) = Kind::of(&builder.run.strings[name]);
        let label = label(shown.to_owned().as_bytes(), kind.category(), builder);
        self.events.push(EventType { name, kind, label, count: 0 });
        self.event_of_name.resize(self.event_of_name.len().max(name.index() + 1), None);
        *self.event_of_name[name.index()].insert(EventIx(self.events.len() - 1))
    }

    #[inline]
    pub fn kind(&self, event: EventIx) -> Kind {
        self.events[event.0].kind
    }

    fn carried(&mut self, cpu: Option<u16>) -> &mut Carried {
        let place = cpu.map_or(0, |cpu| usize::from(cpu) + 1);
        if place >= self.cpus.len() {
            self.cpus.resize_with(place + 1, Carried::default);
        }
        &mut self.cpus[place]
    }

    /// Events were dropped before the next one of `cpu`; with `count` 0 it is not known how many.
    pub fn lose(&mut self, cpu: u16, count: u64) {
        let lost = self.carried(Some(cpu)).lost.get_or_insert(0);
        *lost = lost.saturating_add(count.try_into().unwrap_or(u32::MAX));
    }

    /// Takes back what [`Self::lose`] has said of `cpu` since its latest event.
    pub fn take_loss(&mut self, cpu: u16) -> Option<u64> {
        self.carried(Some(cpu)).lost.take().map(u64::from)
    }

    /// Adds a caller to the stack event that `cpu` recorded last.
    pub fn add_frame(&mut self, cpu: Option<u16>, function: &str, builder: &mut RunBuilder) {
        let carried = self.carried(cpu);
        if carried.stack.is_some() {
            carried.frames.push(kernel_location(function, builder));
        }
    }

    /// An event whose payload is as the kernel, perf or trace-cmd prints it.
    #[inline]
    pub fn add_text(
        &mut self,
        header: Header,
        event: EventIx,
        text: &[u8],
        stack: Option<StackId>,
        builder: &mut RunBuilder,
    ) {
        let mut payload = text::TextPayload::new(text);
        payload.split(self.kind(event));
        self.add(header, event, &payload, stack, builder);
    }

    /// Each CPU's events come in the order in which they were recorded. `stack` is the running thread's.
    #[inline]
    pub fn add(
        &mut self,
        header: Header,
        event: EventIx,
        payload: &impl Payload,
        stack: Option<StackId>,
        builder: &mut RunBuilder,
    ) {
        let EventType { kind, label, count, .. } = &mut self.events[event.0];
        let (kind, label) = (*kind, *label);
        *count += 1;
        builder.kernel.cover(header.ts);
        // Text rounds to whole microseconds.
        let hash = FxBuildHasher.hash_one(((header.ts + 500) / 1000, header.tid, header.cpu));
        self.fingerprint = self.fingerprint.wrapping_add(hash ^ hash >> 29);
        let carried = self.carried(header.cpu);
        if let Some(count) = carried.lost.take() {
            carried.switched_out = None;
            header.push(What::Lost(count), builder);
        }
        if kind == Kind::Stack {
            carried.stack = carried.stack.or(carried.switched_out.map(|_| header));
            if carried.stack.is_some() {
                payload.callers(|function| carried.frames.push(kernel_location(function, builder)));
            }
            return;
        }
        carried.end_stack(builder);
        let whole = match scheduler_event(kind, header, payload, stack, builder) {
            Ok(what) => what.map(|what| {
                if let What::Switch { prev, .. } = what {
                    carried.switched_out = Some(prev.tid);
                }
                header.push(what, builder);
            }),
            Err(NotOfScheduler) => self.add_activity(kind, label, header, payload, builder),
        };
        if whole.is_none() {
            if kind == Kind::Switch {
                // The CPU did switch, so neither slice beside it can be credited.
                let nobody = Task { tid: UNKNOWN_ID, name: None };
                header.push(
                    What::Switch { prev: nobody, next: nobody, priorities: [0; 2], state: State::Sleeping, stack },
                    builder,
                );
            }
            builder.problems.add(MALFORMED_PAYLOAD, header.offset);
        }
    }

    #[inline(never)]
    fn add_activity(
        &mut self,
        kind: Kind,
        named: LabelId,
        header: Header,
        payload: &impl Payload,
        builder: &mut RunBuilder,
    ) -> Option<()> {
        let edge = |level, begins, label, args| What::Edge { level, begins, label, args, offset: Wide(header.offset) };
        let what = match kind {
            Kind::Marker => return self.clock_syncs.add_marker(header, payload.text(Field::Message)?, builder),
            Kind::InterruptEntry => {
                let name = String::from_utf8_lossy(payload.text(Field::Name).unwrap_or_default());
                let name = format!("IRQ {} {name}", payload.integer(Field::Irq)?);
                What::InterruptEntry(label(name.trim_end().as_bytes(), "irq", builder))
            }
            Kind::SoftInterruptEntry => {
                let name = SOFT_INTERRUPTS.get(payload.integer(Field::Vector)? as usize).unwrap_or(&"soft interrupt");
                What::InterruptEntry(label(name.as_bytes(), "softirq", builder))
            }
            Kind::InterruptExit => What::InterruptExit,
            Kind::Frequency | Kind::IdleState => {
                let (cpu, state) = (payload.integer(Field::Cpu)?, payload.integer(Field::Level)?);
                let (name, value) = match kind {
                    Kind::Frequency => ("frequency (MHz)", state as f64 / 1e3),
                    // Leaving idle is written as an unsigned -1.
                    _ => ("idle state", if state as i32 == -1 { f64::NAN } else { state as f64 }),
                };
                What::Counter { track: derived_counter(&format!("CPU {cpu} {name}"), builder), value: Wide(value) }
            }
            Kind::Temperature => {
                let name = format!("{} (°C)", String::from_utf8_lossy(payload.text(Field::Zone)?));
                let value = Wide(payload.integer(Field::Temperature)? as f64 / 1e3);
                What::Counter { track: derived_counter(&name, builder), value }
            }
            Kind::SystemCallEntry => edge(Level::SystemCall, true, named, self.arguments(payload, builder)),
            Kind::NumberedSystemCall => {
                let id = payload.integer(Field::Id)?;
                let name = self.system_calls.get(&id).map_or_else(|| format!("sys_{id}"), |&name| name.to_owned());
                let label = label(name.as_bytes(), kind.category(), builder);
                edge(Level::SystemCall, true, label, self.arguments(payload, builder))
            }
            Kind::SystemCallExit => edge(Level::SystemCall, false, named, self.arguments(payload, builder)),
            Kind::FunctionEntry => {
                let function = label(payload.symbol(Field::Function)?.as_bytes(), kind.category(), builder);
                header.push(edge(Level::KernelFunction, true, function, ArgsId::NONE), builder);
                // trace-cmd prints a call with no callees as one line.
                if let Some(duration) = payload.leaf_duration() {
                    let end = Header { ts: header.ts + duration, ..header };
                    end.push(edge(Level::KernelFunction, false, function, ArgsId::NONE), builder);
                }
                return Some(());
            }
            Kind::FunctionExit => edge(Level::KernelFunction, false, named, ArgsId::NONE),
            Kind::BlockedReason => {
                let location = kernel_location(&payload.symbol(Field::Caller)?, builder);
                What::WaitStack { tid: id(payload, Field::Tid)?, stack: builder.stacks.push(None, location) }
            }
            _ => What::Other { label: named, args: self.arguments(payload, builder) },
        };
        header.push(what, builder);
        Some(())
    }

    fn arguments(&mut self, payload: &impl Payload, builder: &mut RunBuilder) -> ArgsId {
        self.json.clear();
        payload.describe(&mut self.json);
        if self.json.is_empty() {
            return ArgsId::NONE;
        }
        self.json.push('}');
        builder.run.args.add(self.json.as_bytes())
    }

    /// What lets a binary recording and the texts printed from it count once.
    pub fn encoding(&self, richness: u32) -> Option<Encoding> {
        (self.fingerprint != 0).then_some(Encoding { fingerprint: self.fingerprint, richness })
    }

    pub fn finish(mut self, builder: &mut RunBuilder) -> ClockSyncs {
        for (place, carried) in self.cpus.iter_mut().enumerate() {
            carried.end_stack(builder);
            if let Some(count) = carried.lost {
                builder.kernel.lose_end(place.checked_sub(1).map(|cpu| cpu as u16), count.into());
            }
        }
        let seen = self.events.iter().filter(|event| event.count > 0);
        builder.kernel.event_counts.extend(seen.map(|event| (builder.run.strings[event.name].to_owned(), event.count)));
        self.clock_syncs
    }
}

impl Carried {
    #[inline]
    fn end_stack(&mut self, builder: &mut RunBuilder) {
        if let (Some(tid), Some(header)) = (self.switched_out.take(), self.stack.take())
            && let Some(stack) = builder.stacks.stack(self.frames.drain(..).rev())
        {
            header.push(What::WaitStack { tid, stack }, builder);
        }
    }
}

struct NotOfScheduler;

/// `Ok(None)` if a field is missing.
#[inline(always)]
fn scheduler_event(
    kind: Kind,
    header: Header,
    payload: &impl Payload,
    stack: Option<StackId>,
    builder: &mut RunBuilder,
) -> Result<Option<What>, NotOfScheduler> {
    let mut task = |tid, name| {
        Some(Task {
            tid: id(payload, tid)?,
            name: payload.text(name).map(|name| builder.run.strings.intern_bytes(name)),
        })
    };
    let cpu = |field| cpu_number(payload.integer(field)?);
    let pid = |field| id(payload, field).unwrap_or(UNKNOWN_ID);
    Ok(match kind {
        Kind::Switch => (|| {
            let (prev, next) = (task(Field::PrevTid, Field::PrevComm)?, task(Field::NextTid, Field::NextComm)?);
            let priority = |field| i16::try_from(payload.integer(field)?).ok();
            let priorities = [priority(Field::PrevPriority)?, priority(Field::NextPriority)?];
            Some(What::Switch { prev, next, priorities, state: payload::end_state(payload)?, stack })
        })(),
        Kind::Wake(kind) => task(Field::Tid, Field::Comm).map(|task| {
            let in_interrupt = header.in_interrupt && kind != WakeKind::New;
            What::Wake { kind, task, target: cpu(Field::TargetCpu), in_interrupt }
        }),
        Kind::Migrate => {
            task(Field::Tid, Field::Comm).zip(cpu(Field::DestCpu)).map(|(task, to)| What::Migrate { task, to })
        }
        Kind::Fork => {
            task(Field::ChildTid, Field::ChildComm).map(|child| What::Fork { child, child_pid: pid(Field::ChildPid) })
        }
        Kind::NewTask => task(Field::Tid, Field::Comm)
            .zip(payload.flags(Field::CloneFlags))
            .map(|(child, flags)| What::NewTask { child, is_in_own_process: flags & CLONE_THREAD == 0 }),
        // Without a `pid` field, the event does not say whose name it is.
        Kind::Identity(Field::NewComm) if payload.integer(Field::Tid).is_none() => return Err(NotOfScheduler),
        Kind::Identity(name) => task(Field::Tid, name).map(|task| What::Identity { task, pid: pid(Field::Pid) }),
        _ => return Err(NotOfScheduler),
    })
}

#[inline]
fn id(payload: &impl Payload, field: Field) -> Option<i32> {
    payload.integer(field)?.try_into().ok()
}

fn label(name: &[u8], category: &str, builder: &mut RunBuilder) -> LabelId {
    let strings = &mut builder.run.strings;
    let category = (!category.is_empty()).then(|| strings.intern(category));
    builder.run.labels.intern(Label { category, ..Label::named(strings.intern_bytes(name)) })
}

fn derived_counter(name: &str, builder: &mut RunBuilder) -> TrackIx {
    let name = builder.run.strings.intern(name);
    builder.track(TrackKey { provenance: Provenance::Derived, ..TrackKey::new(TrackKind::Counter, name, None) })
}

fn kernel_location(function: &str, builder: &mut RunBuilder) -> LocationIx {
    let module = Some(builder.stacks.module(KERNEL_MODULE, &[]));
    builder.stacks.location(Location { module, ..Location::default() }, &[FrameText::named(function)])
}

/// Adds a fact about the recording to the run's metadata.
pub fn note(key: &str, value: &str, builder: &mut RunBuilder) {
    let mut json = String::new();
    tracedrop_json::quote_into(&mut json, value.trim());
    let value = builder.run.args.add(json.as_bytes());
    builder.run.metadata.push((key.to_owned(), value));
}
