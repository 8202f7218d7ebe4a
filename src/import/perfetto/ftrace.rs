//! The kernel's tracepoints, in bundles for each CPU (protos/perfetto/trace/ftrace/ftrace_event_bundle.proto).

use rustc_hash::FxHashMap;
use tracedrop_model::build::kernel::UNKNOWN_ID;
use tracedrop_model::build::{RunBuilder, is_in_range};

use super::Importer;
use super::clocks::{BOOT_TIME, FTRACE_OWN, MONOTONIC_RAW};
use super::generic::{Descriptor, Generic};
use super::names::Names;
use super::packets::{Packet, field};
use super::sequence::Sequence;
use super::tracepoints::{Layout, MARKER, Message, SWITCH, WAKING, driver_marker, layout, number};
use super::unread::Part;
use crate::kernel::{Header, Payload, Tracepoints, cpu_number};
use crate::protobuf::{Wire, or_default};

/// The bits of an event's `common_flags` for a hard, a soft and a non-maskable interrupt, from the kernel's `enum trace_flag_type`.
const IN_INTERRUPT: u64 = 0x08 | 0x10 | 0x40;

/// Of a bundle's `ftrace_clock`.
pub fn clock_of(ftrace_clock: Wire) -> u64 {
    match ftrace_clock.unsigned() {
        0 => BOOT_TIME,
        4 => MONOTONIC_RAW,
        _ => FTRACE_OWN,
    }
}

/// What one of a CPU's bundles leaves for the next.
#[derive(Clone, Copy, Default)]
struct Cpu {
    /// The tid and the priority that it last switched to, which the compact form leaves out.
    running: Option<(i64, i64)>,
    /// The time of its latest event, on ftrace's clock.
    latest: i64,
    /// How many losses its sequence had had.
    losses: u64,
}

pub struct Ftrace {
    tracepoints: Tracepoints,
    /// By sequence and number.
    cpus: FxHashMap<(u64, u16), Cpu>,
}

impl Ftrace {
    pub fn new(system_calls: Option<Names>) -> Self {
        let mut tracepoints = Tracepoints::default();
        tracepoints.system_calls.extend(system_calls.into_iter().flat_map(Names::all));
        Self { tracepoints, cpus: FxHashMap::default() }
    }

    /// With `lacks_ends`, the tracer's buffer filled up, which ends each CPU's record at another time.
    pub fn finish(mut self, lacks_ends: bool, builder: &mut RunBuilder) {
        for &(_, cpu) in self.cpus.keys().filter(|_| lacks_ends) {
            self.tracepoints.lose(cpu, 0);
        }
        self.tracepoints.finish(builder);
    }
}

/// The bundle that is being read.
struct Bundle<'a> {
    number: u16,
    clock: u64,
    cpu: Cpu,
    sequence: &'a Sequence,
    /// Of the tracepoints that the tracer did not know, by their field in `FtraceEvent`.
    descriptors: FxHashMap<u64, Descriptor<'a>>,
}

/// What every event has, as it is written.
#[derive(Clone, Copy)]
struct Common {
    ts: i64,
    tid: i64,
    flags: u64,
}

impl Importer<'_> {
    pub(super) fn read_ftrace(&mut self, packet: &Packet, events: Wire, sequence: &Sequence) {
        let [_, cpu, _, lost, compact, clock, _, _, _, last_read, previous_end, descriptor] = events.by_number();
        let Some(number) = cpu_number(or_default(cpu).signed()) else {
            return self.unread(Part::Packet, field::FTRACE_EVENTS);
        };
        let known = self.ftrace.cpus.get(&(packet.sequence, number)).copied();
        // Since v47 a bundle says where the one before it ended, which is 0 if there was none. Since v44 the first says as much.
        let follows_gap = match (known, previous_end) {
            (None, _) => or_default(previous_end.or(last_read)).signed() > 0,
            (Some(cpu), Some(end)) => end.signed() > cpu.latest,
            (Some(cpu), None) => cpu.losses < sequence.losses,
        };
        let cpu = Cpu { losses: sequence.losses, ..known.unwrap_or_default() };
        let descriptors =
            descriptor.map(|_| events.repeated(11).map(Descriptor::with_field).collect()).unwrap_or_default();
        let mut bundle = Bundle { number, clock: clock_of(or_default(clock)), cpu, sequence, descriptors };
        bundle.cpu.latest = cpu.latest.max(or_default(previous_end).signed());
        if follows_gap || or_default(lost).unsigned() != 0 {
            self.lose_before(&mut bundle, events, or_default(compact));
        }
        if let Some(compact) = compact {
            self.read_compact(&mut bundle, compact);
        }
        events.repeated(2).for_each(|event| self.read_event(&mut bundle, event));
        self.ftrace.cpus.insert((packet.sequence, number), bundle.cpu);
    }

    /// Marks a loss before the earliest of the bundle's events, which are in three lists.
    fn lose_before(&mut self, bundle: &mut Bundle, events: Wire, compact: Wire) {
        bundle.cpu.running = None;
        let whole = events.repeated(2).next().and_then(|event| event.by_number::<2>()[1]).map(Wire::unsigned);
        let [switch, waking] = [1, 7].map(|times| compact.repeated(times).flat_map(Wire::varints).next());
        let first = [whole, switch, waking].into_iter().flatten().min();
        match first.map(|ts| self.clocks.trace_time(bundle.clock, ts as i64)).filter(|&ts| is_in_range(ts)) {
            Some(ts) => self.events.builder.kernel.lose(Some(bundle.number), ts, 0),
            None => self.ftrace.tracepoints.lose(bundle.number, 0),
        }
    }

    /// An `FtraceEvent`.
    #[inline]
    fn read_event(&mut self, bundle: &mut Bundle, event: Wire) {
        let (mut common, mut payload) = (Common { ts: 0, tid: 0, flags: 0 }, None);
        for (number, value) in event.fields() {
            match (number, value) {
                (_, Wire::Bytes(_)) => payload = Some((number, value)),
                (1, _) => common.ts = value.signed(),
                (2, _) => common.tid = value.signed(),
                (5, _) => common.flags = value.unsigned(),
                _ => {}
            }
        }
        bundle.cpu.latest = bundle.cpu.latest.max(common.ts);
        let Some((number, message)) = payload.filter(|&(number, _)| number != number::PROCESS_FREE) else { return };
        if let Some(layout) = layout(number) {
            let values = message.by_number();
            if number == number::SWITCH {
                bundle.cpu.running = Some((or_default(values[6]).signed(), or_default(values[7]).signed()));
            }
            self.add_message(bundle, common, layout, values);
        } else if number == number::GENERIC {
            let (name, payload) = Generic::with_names(message);
            self.add_tracepoint(bundle, common, name, &payload);
        } else if let Some(descriptor) = bundle.descriptors.get(&number.into()) {
            self.add_tracepoint(bundle, common, descriptor.name, &descriptor.read(message));
        } else if matches!(number, number::GPU_FREQUENCY | number::GPU_MEMORY) {
            let Some(ts) = self.usable(Some(self.clocks.trace_time(bundle.clock, common.ts))) else { return };
            self.read_gpu_tracepoint(number, message, ts);
        } else if let Some(text) = driver_marker(number, message) {
            self.add_message(
                bundle,
                common,
                MARKER,
                [None, None, Some(Wire::Bytes(text.as_bytes())), None, None, None, None, None],
            );
        } else {
            self.unread(Part::Tracepoint, number);
        }
    }

    fn add_message(&mut self, bundle: &Bundle, common: Common, (name, fields): Layout, values: [Option<Wire>; 8]) {
        self.add_tracepoint(bundle, common, name.as_bytes(), &Message { fields, values, sequence: bundle.sequence });
    }

    #[inline]
    fn add_tracepoint(&mut self, bundle: &Bundle, common: Common, name: &[u8], payload: &impl Payload) {
        let Some(ts) = self.usable(Some(self.clocks.trace_time(bundle.clock, common.ts))) else { return };
        let (tid, builder) = (common.tid as i32, &mut *self.events.builder);
        let pid = self.tasks.process_of(tid, ts).unwrap_or(UNKNOWN_ID);
        let in_interrupt = common.flags & IN_INTERRUPT != 0;
        let header = Header { ts, cpu: Some(bundle.number), tid, pid, in_interrupt, offset: self.offset };
        let event = self.ftrace.tracepoints.event(name, builder);
        self.ftrace.tracepoints.add(header, event, payload, None, builder);
    }

    /// A `CompactSched`: a column for each field, with times as steps.
    fn read_compact(&mut self, bundle: &mut Bundle, compact: Wire) {
        let column = |number| compact.repeated(number).flat_map(Wire::varints);
        let times = |number| {
            column(number).scan(0i64, |now, step| {
                *now = now.wrapping_add(step as i64);
                Some(*now)
            })
        };
        let names: Vec<_> = compact.repeated(5).collect();
        let name = |index: u64| names.get(usize::try_from(index).ok()?).copied();
        let number = |value: u64| Some(Wire::Varint(value));

        for ((((ts, state), tid), priority), comm) in
            times(1).zip(column(2)).zip(column(3)).zip(column(4)).zip(column(6))
        {
            let earlier = bundle.cpu.running.replace((tid as i64, priority as i64));
            let (prev, prev_priority) = earlier.unwrap_or((UNKNOWN_ID.into(), 0));
            let values = [
                None,
                None,
                number(prev as u64),
                number(prev_priority as u64),
                number(state),
                name(comm),
                number(tid),
                number(priority),
            ];
            bundle.cpu.latest = bundle.cpu.latest.max(ts);
            self.add_message(bundle, Common { ts, tid: prev, flags: 0 }, SWITCH, values);
        }
        // Older tracers leave the flags out.
        let flags = column(12).chain(std::iter::repeat(0));
        for ((((ts, tid), target), comm), flags) in times(7).zip(column(8)).zip(column(9)).zip(column(11)).zip(flags) {
            let values = [None, name(comm), number(tid), None, None, number(target), None, None];
            bundle.cpu.latest = bundle.cpu.latest.max(ts);
            self.add_message(bundle, Common { ts, tid: UNKNOWN_ID.into(), flags }, WAKING, values);
        }
    }
}
