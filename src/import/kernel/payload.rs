//! The events and fields that we know, by the names that the tracers give them.

use std::borrow::Cow;

use tracedrop_json::quote_into;
use tracedrop_model::State;
use tracedrop_model::build::kernel::WakeKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Switch,
    Wake(WakeKind),
    Migrate,
    Fork,
    NewTask,
    /// It only names a thread, in this field.
    Identity(Field),
    BlockedReason,
    /// The call stack of the CPU's previous event.
    Stack,
    Marker,
    InterruptEntry,
    SoftInterruptEntry,
    InterruptExit,
    Frequency,
    IdleState,
    Temperature,
    SystemCallEntry,
    NumberedSystemCall,
    SystemCallExit,
    FunctionEntry,
    FunctionExit,
    Other,
}

impl Kind {
    /// With the name of the event's slice. An end has none, and so closes the innermost.
    pub fn of(name: &str) -> (Self, &str) {
        let after = |prefixes: &[&str]| {
            let name = name.trim_start_matches("compat_");
            prefixes.iter().find_map(|prefix| name.strip_prefix(prefix))
        };
        let kind = match name {
            "sched_switch" => Self::Switch,
            "sched_waking" => Self::Wake(WakeKind::Waking),
            "sched_wakeup" => Self::Wake(WakeKind::Wakeup),
            "sched_wakeup_new" => Self::Wake(WakeKind::New),
            "sched_migrate_task" => Self::Migrate,
            "sched_process_fork" => Self::Fork,
            "sched_process_exit" | "sched_stat_runtime" | "sched_process_exec" => Self::Identity(Field::Comm),
            "task_newtask" => Self::NewTask,
            "task_rename" => Self::Identity(Field::NewComm),
            "lttng_statedump_process_state" => Self::Identity(Field::Name),
            "sched_blocked_reason" => Self::BlockedReason,
            "kernel_stack" | "user_stack" => Self::Stack,
            // Old kernels print a marker's origin as 0.
            "tracing_mark_write" | "print" | "0" => Self::Marker,
            "irq_handler_entry" => Self::InterruptEntry,
            "softirq_entry" | "irq_softirq_entry" => Self::SoftInterruptEntry,
            "irq_handler_exit" | "softirq_exit" | "irq_softirq_exit" => Self::InterruptExit,
            "cpu_frequency" | "power_cpu_frequency" => Self::Frequency,
            "cpu_idle" | "power_cpu_idle" => Self::IdleState,
            "thermal_temperature" => Self::Temperature,
            "funcgraph_entry" => Self::FunctionEntry,
            "funcgraph_exit" => return (Self::FunctionExit, ""),
            "sys_enter" => Self::NumberedSystemCall,
            "sys_exit" | "exit_syscall" => return (Self::SystemCallExit, ""),
            "sys_exit_group" => return (Self::SystemCallEntry, "exit_group"),
            _ if after(&["sys_exit_", "syscall_exit_"]).is_some() => return (Self::SystemCallExit, ""),
            _ => match after(&["sys_enter_", "syscall_entry_", "sys_"]) {
                Some(call) => return (Self::SystemCallEntry, call),
                None => Self::Other,
            },
        };
        (kind, name)
    }

    pub fn category(self) -> &'static str {
        match self {
            Self::SystemCallEntry | Self::NumberedSystemCall => "syscall",
            _ => "kernel",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Comm,
    Tid,
    Pid,
    PrevComm,
    PrevTid,
    PrevPriority,
    PrevState,
    NextComm,
    NextTid,
    NextPriority,
    TargetCpu,
    DestCpu,
    ChildComm,
    ChildTid,
    ChildPid,
    CloneFlags,
    NewComm,
    Caller,
    Function,
    Message,
    Name,
    Irq,
    Vector,
    Cpu,
    Level,
    Zone,
    Temperature,
    Id,
}

impl Field {
    pub const COUNT: usize = Self::Id as usize + 1;

    /// By the kernel's name, in which `pid` means a tid.
    #[inline]
    pub fn of(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"comm" => Self::Comm,
            b"pid" => Self::Tid,
            b"prev_comm" => Self::PrevComm,
            b"prev_pid" => Self::PrevTid,
            b"prev_prio" => Self::PrevPriority,
            b"prev_state" => Self::PrevState,
            b"next_comm" => Self::NextComm,
            b"next_pid" => Self::NextTid,
            b"next_prio" => Self::NextPriority,
            b"target_cpu" => Self::TargetCpu,
            b"dest_cpu" => Self::DestCpu,
            b"child_comm" => Self::ChildComm,
            b"child_pid" => Self::ChildTid,
            b"clone_flags" => Self::CloneFlags,
            b"newcomm" => Self::NewComm,
            b"caller" => Self::Caller,
            b"func" => Self::Function,
            b"buf" => Self::Message,
            b"name" => Self::Name,
            b"irq" => Self::Irq,
            b"vec" => Self::Vector,
            b"cpu_id" => Self::Cpu,
            b"state" => Self::Level,
            b"thermal_zone" => Self::Zone,
            b"temp" => Self::Temperature,
            b"id" => Self::Id,
            _ => return None,
        })
    }
}

/// An event's fields, however they are encoded.
pub trait Payload {
    fn integer(&self, field: Field) -> Option<i64>;

    fn text(&self, field: Field) -> Option<&[u8]>;

    /// Every field, through [`add_member`].
    fn describe(&self, json: &mut String);

    /// A field of bits, which text has in hexadecimal.
    fn flags(&self, field: Field) -> Option<i64> {
        self.integer(field)
    }

    /// The kernel function that a field points into.
    fn symbol(&self, field: Field) -> Option<Cow<'_, str>> {
        self.integer(field).map(|address| format!("{address:#x}").into())
    }

    /// The functions of a stack event, leaf first.
    fn callers(&self, _each: impl FnMut(&str)) {}

    /// Of a function's entry that stands for its exit too.
    fn leaf_duration(&self) -> Option<i64> {
        None
    }
}

/// Appends to a JSON object that is not closed yet. The value is a number, or else text.
pub fn add_member(json: &mut String, key: &str, value: Result<i128, &[u8]>) {
    json.push(if json.is_empty() { '{' } else { ',' });
    quote_into(json, key);
    json.push(':');
    match value {
        Ok(number) => json.push_str(&number.to_string()),
        Err(text) => quote_into(json, &String::from_utf8_lossy(text)),
    }
}

/// A switch's `prev_state`, as letters or as a number.
///
/// The numbers changed with Linux 4.14, and files seldom say which kernel wrote them. Those of the two eras clash only
/// where one means parked, and only the kernel's per-CPU threads, named as `migration/2` is, are ever parked.
#[inline]
pub fn end_state(payload: &impl Payload) -> Option<State> {
    let parked_or = |other| {
        let name = payload.text(Field::PrevComm).unwrap_or_default();
        if name.contains(&b'/') && !name.contains(&b':') { State::Parked } else { other }
    };
    const NO_LOAD: i64 = 0x400;
    Some(match (payload.integer(Field::PrevState), payload.text(Field::PrevState).unwrap_or_default()) {
        (Some(0), _) | (None, b"R") => State::Runnable,
        (Some(bits), _) => match bits.trailing_zeros() {
            0 => State::Sleeping,
            1 if bits & NO_LOAD != 0 => State::Idle,
            1 => State::Uninterruptible,
            2 => State::Stopped,
            3 => State::Traced,
            4 => State::Dead,
            5 => State::Zombie,
            6 => parked_or(State::Dead),
            7 => State::Idle,
            9 => parked_or(State::Preempted),
            _ => State::Preempted,
        },
        (None, [b'R', ..]) => State::Preempted,
        (None, [b'S', ..]) => State::Sleeping,
        // The sched_switch plugin has an outdated table, and prints `W` for `I` and `x` for `P`.
        (None, [b'I' | b'W' | b'K', ..] | [b'D', .., b'N']) => State::Idle,
        (None, [b'D', ..]) => State::Uninterruptible,
        (None, [b'T', ..]) => State::Stopped,
        (None, [b't', ..]) => State::Traced,
        (None, [b'P', ..]) => State::Parked,
        (None, [b'X', ..]) => State::Dead,
        (None, [b'Z', ..]) => State::Zombie,
        (None, [b'x', ..]) => parked_or(State::Dead),
        _ => return None,
    })
}
