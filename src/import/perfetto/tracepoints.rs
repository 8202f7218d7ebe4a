//! The messages of `FtraceEvent` (protos/perfetto/trace/ftrace), as the payloads that all kernel tracers share.

use std::borrow::Cow;

use super::sequence::{Sequence, interned};
use crate::kernel::{Field, Payload};
use crate::protobuf::{Wire, or_default};

/// A tracepoint's name, and the fields of its message by number from 1.
pub type Layout = (&'static str, &'static [Option<Field>]);

pub const SWITCH: Layout = {
    use Field::*;
    let fields = &[
        Some(PrevComm),
        Some(PrevTid),
        Some(PrevPriority),
        Some(PrevState),
        Some(NextComm),
        Some(NextTid),
        Some(NextPriority),
    ];
    ("sched_switch", fields)
};
const WAKE_FIELDS: &[Option<Field>] = &[Some(Field::Comm), Some(Field::Tid), None, None, Some(Field::TargetCpu)];
pub const WAKING: Layout = ("sched_waking", WAKE_FIELDS);
pub const MARKER: Layout = ("print", &[None, Some(Field::Message)]);

/// The numbers of the fields of `FtraceEvent` that need more than a layout.
pub mod number {
    pub const SWITCH: u32 = 4;
    pub const NEW_TASK: u32 = 235;
    pub const FORK: u32 = 239;
    /// A task's memory is freed, which adds nothing to the switch that ended it.
    pub const PROCESS_FREE: u32 = 240;
    pub const GENERIC: u32 = 327;
    pub const GPU_FREQUENCY: u32 = 332;
    pub const GPU_MEMORY: u32 = 340;
}

/// The tracepoint in `FtraceEvent`'s field `number`.
pub fn layout(number: u32) -> Option<Layout> {
    use Field::*;
    Some(match number {
        3 => MARKER,
        number::SWITCH => SWITCH,
        11 => ("cpu_frequency", &[Some(Level), Some(Cpu)]),
        13 => ("cpu_idle", &[Some(Level), Some(Cpu)]),
        17 => ("sched_wakeup", WAKE_FIELDS),
        18 => ("sched_blocked_reason", &[Some(Tid), Some(Caller)]),
        20 => WAKING,
        24 => ("softirq_entry", &[Some(Vector)]),
        25 => ("softirq_exit", &[]),
        36 => ("irq_handler_entry", &[Some(Irq), Some(Name)]),
        37 => ("irq_handler_exit", &[]),
        114 => ("sched_wakeup_new", WAKE_FIELDS),
        number::NEW_TASK => ("task_newtask", &[Some(Tid), Some(Comm), Some(CloneFlags)]),
        236 => ("task_rename", &[Some(Tid), None, Some(NewComm)]),
        237 => ("sched_process_exec", &[None, Some(Tid)]),
        238 => ("sched_process_exit", &[Some(Comm), Some(Tid), Some(Pid)]),
        number::FORK => ("sched_process_fork", &[Some(Comm), Some(Tid), Some(ChildComm), Some(ChildTid)]),
        329 => ("sys_enter", &[Some(Id)]),
        330 => ("sys_exit", &[]),
        341 => ("thermal_temperature", &[None, Some(Temperature), None, Some(Zone)]),
        437 => ("funcgraph_entry", &[None, Some(Function)]),
        438 => ("funcgraph_exit", &[]),
        491 => ("sched_migrate_task", &[Some(Comm), Some(Tid), None, None, Some(DestCpu)]),
        _ => return None,
    })
}

/// Android's display and GPU drivers have tracepoints of their own for markers. This gives the text that a program would have written.
pub fn driver_marker(number: u32, message: Wire) -> Option<String> {
    let fields = message.by_number::<7>();
    if number == 331 {
        let [_, flags, name, pid, value, ..] = fields.map(or_default);
        let (pid, name) = (pid.signed(), name.text());
        // Its flags are for a begin, an end and a counter.
        return match flags.unsigned().trailing_zeros() {
            0 => Some(format!("B|{pid}|{name}")),
            1 => Some("E".to_owned()),
            2 => Some(format!("C|{pid}|{name}|{}", value.signed())),
            _ => None,
        };
    }
    // The numbers of the pid, the name, the phase, the value, and the flag that older kernels have in place of a phase.
    let places = match number {
        80 => [1, 2, 0, 0, 3],
        333 => [1, 2, 3, 4, 5],
        348 if fields[5].is_none() => [1, 2, 5, 6, 3],
        348 | 349 => [1, 4, 5, 6, 0],
        350 => [2, 1, 3, 4, 0],
        467 => [3, 4, 2, 5, 0],
        484 => [1, 2, 4, 5, 3],
        _ => return None,
    };
    let [pid, name, phase, value, begins] = places.map(|place| or_default(fields[place]));
    let (pid, name) = (pid.signed(), name.text());
    Some(match (phase.unsigned() as u8, begins.unsigned()) {
        (b'B', _) | (0, 1..) => format!("B|{pid}|{name}"),
        (b'I', _) => format!("I|{pid}|{name}"),
        (b'E' | 0, _) => "E".to_owned(),
        (phase, _) => format!("{}|{pid}|{name}|{}", char::from(phase), value.signed()),
    })
}

pub struct Message<'a> {
    pub fields: &'static [Option<Field>],
    /// By field number.
    pub values: [Option<Wire<'a>>; 8],
    pub sequence: &'a Sequence,
}

impl Message<'_> {
    #[inline]
    fn get(&self, field: Field) -> Option<Option<Wire<'_>>> {
        self.fields.iter().position(|&known| known == Some(field)).map(|place| self.values[place + 1])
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

    /// Perfetto never writes the kernel's addresses. It numbers the functions, and names them only with `symbolize_ksyms`.
    fn symbol(&self, field: Field) -> Option<Cow<'_, str>> {
        let name = self.sequence.string(interned::KERNEL_SYMBOL, or_default(self.get(field)?));
        Some(name.map_or("[unknown]".into(), Wire::text))
    }
}
