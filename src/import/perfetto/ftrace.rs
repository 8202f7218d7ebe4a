//! The kernel's tracepoints, in bundles for each CPU.

use rustc_hash::FxHashMap;
use tracedrop_model::ProblemKind;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::build::kernel::UNKNOWN_ID;

use super::Importer;
use super::clocks::{BOOT_TIME, MONOTONIC_RAW};
use crate::kernel::{Field, Header, Payload, Tracepoints, cpu_number};
use crate::protobuf::{Wire, or_default};

const UNREAD_TRACEPOINT: ProblemKind = ProblemKind {
    name: "unsupported_tracepoint",
    message: "Kernel events other than those of the scheduler, interrupts, markers, CPU frequency and idle state are not shown.",
};

/// The fields of an event's message, by number from 1.
type Layout = &'static [Option<Field>];

const SWITCH: (&str, Layout) = {
    use Field::*;
    (
        "sched_switch",
        &[
            Some(PrevComm),
            Some(PrevTid),
            Some(PrevPriority),
            Some(PrevState),
            Some(NextComm),
            Some(NextTid),
            Some(NextPriority),
        ],
    )
};
const WAKE: Layout = &[Some(Field::Comm), Some(Field::Tid), None, None, Some(Field::TargetCpu)];
const WAKING: (&str, Layout) = ("sched_waking", WAKE);

/// The tracepoint in `FtraceEvent`'s field `number`.
fn tracepoint(number: u32) -> Option<(&'static str, Layout)> {
    use Field::*;
    Some(match number {
        3 => ("print", &[None, Some(Message)]),
        4 => SWITCH,
        11 => ("cpu_frequency", &[Some(Level), Some(Cpu)]),
        13 => ("cpu_idle", &[Some(Level), Some(Cpu)]),
        17 => ("sched_wakeup", WAKE),
        20 => WAKING,
        24 => ("softirq_entry", &[Some(Vector)]),
        25 => ("softirq_exit", &[]),
        36 => ("irq_handler_entry", &[Some(Irq), Some(Name)]),
        37 => ("irq_handler_exit", &[]),
        114 => ("sched_wakeup_new", WAKE),
        238 => ("sched_process_exit", &[Some(Comm), Some(Tid), Some(Pid)]),
        239 => ("sched_process_fork", &[Some(Comm), Some(Tid), Some(ChildComm), Some(ChildTid)]),
        491 => ("sched_migrate_task", &[Some(Comm), Some(Tid), None, None, Some(DestCpu)]),
        _ => return None,
    })
}

struct Message<'a> {
    layout: Layout,
    /// By field number.
    values: [Option<Wire<'a>>; 8],
}

impl Message<'_> {
    #[inline]
    fn get(&self, field: Field) -> Option<Option<Wire<'_>>> {
        self.layout.iter().position(|&known| known == Some(field)).map(|place| self.values[place + 1])
    }
}

impl Payload for Message<'_> {
    #[inline]
    fn integer(&self, field: Field) -> Option<i64> {
        self.get(field).map(|value| or_default(value).signed())
    }

    #[inline]
    fn text(&self, field: Field) -> Option<&[u8]> {
        Some(self.get(field)??.bytes()).map(|text| text.strip_suffix(b"\n").unwrap_or(text))
    }

    fn describe(&self, _: &mut String) {}
}

#[derive(Default)]
pub struct Ftrace {
    tracepoints: Tracepoints,
    /// The tid and the priority that each CPU last switched to, which the compact form leaves out.
    running: FxHashMap<u16, (i64, i64)>,
}

impl Ftrace {
    pub fn finish(self, builder: &mut RunBuilder) {
        self.tracepoints.finish(builder);
    }
}

/// Where a bundle's events happened.
#[derive(Clone, Copy)]
struct Origin {
    cpu: u16,
    clock: u64,
    /// From an ftrace clock that no snapshot reads to the boot clock.
    offset: i64,
}

impl Importer<'_> {
    pub(super) fn read_ftrace(&mut self, bundle: Wire) {
        let [_, cpu, _, lost, compact, clock, ftrace_time, boot_time] = bundle.by_number();
        let Some(cpu) = cpu_number(or_default(cpu).signed()) else { return self.problem(UNREAD_TRACEPOINT) };
        let offset = or_default(boot_time).signed().saturating_sub(or_default(ftrace_time).signed());
        let is_raw = or_default(clock).unsigned() == 4 && boot_time.is_none();
        let origin = Origin { cpu, clock: if is_raw { MONOTONIC_RAW } else { BOOT_TIME }, offset };
        // A CPU's first bundle may say so only because the kernel's buffer was full before the trace began.
        if or_default(lost).unsigned() != 0 && self.ftrace.running.remove(&cpu).is_some() {
            self.ftrace.tracepoints.lose(cpu, 0);
        }
        if let Some(compact) = compact {
            self.read_compact(origin, compact);
        }
        for (_, event) in bundle.fields().filter(|&(number, _)| number == 2) {
            let [_, ts, tid] = event.by_number().map(|value| or_default(value).signed());
            let Some((number, message)) = event.fields().find(|(_, value)| matches!(value, Wire::Bytes(_))) else {
                continue;
            };
            match tracepoint(number) {
                Some(tracepoint) => self.add_tracepoint(origin, ts, tid, tracepoint, message.by_number()),
                None => {
                    let example = || format!("The first is field {number} of FtraceEvent.");
                    self.events.builder.problems.add_many(UNREAD_TRACEPOINT, 1, Some(self.offset), example);
                }
            }
        }
    }

    fn add_tracepoint(
        &mut self,
        origin: Origin,
        ts: i64,
        tid: i64,
        (name, layout): (&str, Layout),
        values: [Option<Wire>; 8],
    ) {
        let Some(ts) = self.usable(Some(self.clocks.trace_time(origin.clock, ts.saturating_add(origin.offset)))) else {
            return;
        };
        if name == SWITCH.0 {
            self.ftrace.running.insert(origin.cpu, (or_default(values[6]).signed(), or_default(values[7]).signed()));
        }
        let (tid, builder) = (tid as i32, &mut *self.events.builder);
        let pid = self.tracks.process_of(tid).unwrap_or(UNKNOWN_ID);
        let header = Header { ts, cpu: Some(origin.cpu), tid, pid, in_interrupt: false, offset: self.offset };
        let event = self.ftrace.tracepoints.event(name.as_bytes(), builder);
        self.ftrace.tracepoints.add(header, event, &Message { layout, values }, None, builder);
    }

    /// A `CompactSched`: a column for each field, with times as steps.
    fn read_compact(&mut self, origin: Origin, compact: Wire) {
        let column = |wanted| {
            let parts = compact.fields().filter(move |&(number, _)| number == wanted);
            parts.flat_map(|(_, values)| values.varints())
        };
        let times = |number| {
            column(number).scan(0u64, |now, step| {
                *now = now.wrapping_add(step);
                Some(*now)
            })
        };
        let names: Vec<_> = compact.fields().filter(|&(number, _)| number == 5).map(|(_, name)| name).collect();
        let name = |index: u64| names.get(usize::try_from(index).ok()?).copied();
        let number = |value: u64| Some(Wire::Varint(value));

        for ((((ts, state), tid), priority), comm) in
            times(1).zip(column(2)).zip(column(3)).zip(column(4)).zip(column(6))
        {
            let (prev, prev_priority) = self.ftrace.running.get(&origin.cpu).copied().unwrap_or((UNKNOWN_ID.into(), 0));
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
            self.add_tracepoint(origin, ts as i64, prev, SWITCH, values);
        }
        for (((ts, tid), target), comm) in times(7).zip(column(8)).zip(column(9)).zip(column(11)) {
            let values = [None, name(comm), number(tid), None, None, number(target), None, None];
            self.add_tracepoint(origin, ts as i64, UNKNOWN_ID.into(), WAKING, values);
        }
    }
}
