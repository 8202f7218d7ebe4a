//! What decoded events become: a kernel's go to [`Tracepoints`], and a program's are instants on its threads.

use rustc_hash::FxHashMap;
use tracedrop_base::TrackKind;
use tracedrop_model::build::kernel::UNKNOWN_ID;
use tracedrop_model::build::{RunBuilder, TrackKey};
use tracedrop_model::{ArgsId, Label, LabelId, OsId, TrackIx};

use super::arguments::describe;
use super::decoder::{Decoder, Value};
use super::layout::{EventLayout, Node, TraceLayout};
use super::schema::{Role, Schema, Scope};
use crate::kernel::{EventIx, Field, Header, Payload, Tracepoints, cpu_number};

/// Who wrote the trace, which decides what its names mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    LttngKernel,
    /// `perf data convert --to-ctf`, which keeps the kernel's own names.
    Perf,
    /// LTTng's tracer for user space, barectf, and any other.
    Program,
}

impl Dialect {
    pub fn of(schema: &Schema) -> Self {
        let has_switches = || schema.events.iter().any(|event| event.name == "sched_switch");
        match (schema.variable("tracer_name"), schema.variable("domain")) {
            (Some("perf"), _) => Self::Perf,
            (_, Some("kernel")) => Self::LttngKernel,
            _ if has_switches() => Self::LttngKernel,
            _ => Self::Program,
        }
    }

    /// perf puts a tracepoint's system before its name.
    pub fn event_name(self, name: &str) -> &str {
        name.split_once(':').filter(|_| self == Self::Perf).map_or(name, |(_, name)| name)
    }

    /// Of the fields that say which thread was running. With LTTng, `lttng add-context` adds them.
    pub fn thread_role(self, scope: Scope, name: &str) -> Option<Role> {
        match (self, scope, name) {
            (Self::Perf, Scope::Payload, "perf_tid")
            | (Self::Program, Scope::CommonContext | Scope::SpecificContext, "vtid")
            | (_, Scope::CommonContext | Scope::SpecificContext, "tid") => Some(Role::Tid),
            (Self::Perf, Scope::Payload, "perf_pid")
            | (Self::Program, Scope::CommonContext | Scope::SpecificContext, "vpid")
            | (_, Scope::CommonContext | Scope::SpecificContext, "pid") => Some(Role::Pid),
            _ => None,
        }
    }
}

/// LTTng says `tid` where the kernel says `pid`, and its own `pid` is the process.
pub fn field_named(name: &str, dialect: Dialect) -> Option<Field> {
    match name {
        _ if dialect == Dialect::Perf => Field::of(name.as_bytes()),
        "tid" => Some(Field::Tid),
        "prev_tid" => Some(Field::PrevTid),
        "next_tid" => Some(Field::NextTid),
        "child_tid" => Some(Field::ChildTid),
        "pid" => Some(Field::Pid),
        "child_pid" => Some(Field::ChildPid),
        _ => Field::of(name.as_bytes()),
    }
}

pub struct Events<'a> {
    pub builder: &'a mut RunBuilder,
    dialect: Dialect,
    tracepoints: &'a mut Tracepoints,
    /// Both by [`EventLayout::index`], for a kernel's events and for a program's.
    kinds: Vec<Option<EventIx>>,
    labels: Vec<Option<LabelId>>,
    /// By pid and tid, or by CPU for the events that have no thread.
    tracks: FxHashMap<(i32, i32, Option<u16>), TrackIx>,
    json: String,
}

impl<'a> Events<'a> {
    pub fn new(layout: &TraceLayout, tracepoints: &'a mut Tracepoints, builder: &'a mut RunBuilder) -> Self {
        let (kinds, labels) = (vec![None; layout.event_count], vec![None; layout.event_count]);
        let (tracks, json) = Default::default();
        Self { builder, dialect: layout.dialect, tracepoints, kinds, labels, tracks, json }
    }

    /// The name that the context, which the decoder has just read, gives a program's thread.
    #[inline]
    pub fn thread_name<'p>(&self, decoder: &Decoder<'p>) -> Option<&'p [u8]> {
        let values = if self.dialect == Dialect::Program { &decoder.values[..] } else { &[] };
        values.iter().find_map(|&(node, value)| match value {
            Value::Bytes(name) if &*node.name == "procname" => Some(name),
            _ => None,
        })
    }

    /// The decoder has just read the event's payload.
    #[inline]
    pub fn add(&mut self, event: &EventLayout, ts: i64, decoder: &Decoder, thread_name: Option<&[u8]>, offset: u64) {
        let id = |role| decoder.role(role).map_or(UNKNOWN_ID, |id| id as i32);
        let cpu = decoder.role(Role::Cpu).and_then(|cpu| cpu_number(cpu.cast_signed()));
        let header = Header { ts, cpu, tid: id(Role::Tid), pid: id(Role::Pid), in_interrupt: false, offset };
        if self.dialect == Dialect::Program {
            return self.add_instant(event, header, &decoder.values, thread_name);
        }
        let kind = &mut self.kinds[event.index];
        let kind = *kind.get_or_insert_with(|| self.tracepoints.event(event.name.as_bytes(), self.builder));
        let payload = KernelPayload { values: &decoder.values, dialect: self.dialect };
        self.tracepoints.add(header, kind, &payload, None, self.builder);
    }

    fn add_instant(&mut self, event: &EventLayout, header: Header, values: &[(&Node, Value)], name: Option<&[u8]>) {
        let (builder, Header { pid, tid, .. }) = (&mut *self.builder, header);
        let label = *self.labels[event.index]
            .get_or_insert_with(|| builder.run.labels.intern(Label::named(builder.run.strings.intern(&event.name))));
        let cpu = header.cpu.filter(|_| tid == UNKNOWN_ID);
        let track = *self.tracks.entry((pid, tid, cpu)).or_insert_with(|| {
            let process = (pid != UNKNOWN_ID).then(|| builder.process(OsId::Number(pid.into())));
            if tid == UNKNOWN_ID {
                let name = builder.run.strings.intern(&cpu.map_or("Events".into(), |cpu| format!("CPU {cpu} events")));
                return builder.track(TrackKey::new(TrackKind::Events, name, process));
            }
            // Without a pid, a thread stands for its process.
            let [pid, tid] = [if process.is_some() { pid } else { tid }, tid].map(|id| OsId::Number(id.into()));
            let thread = builder.thread(pid, tid);
            builder.run.threads[thread.index()].name = name.map(|name| builder.run.strings.intern_bytes(name));
            builder.thread_track(thread)
        });
        self.json.clear();
        describe(values, &mut self.json);
        let mut args = ArgsId::NONE;
        if !self.json.is_empty() {
            self.json.push('}');
            args = builder.run.args.add(self.json.as_bytes());
        }
        builder.instant(track, header.ts, label, args);
    }
}

struct KernelPayload<'a> {
    values: &'a [(&'a Node, Value<'a>)],
    dialect: Dialect,
}

impl KernelPayload<'_> {
    #[inline]
    fn get(&self, field: Field) -> Option<Value<'_>> {
        self.values.iter().find(|(node, _)| node.field == Some(field)).map(|&(_, value)| value)
    }
}

impl Payload for KernelPayload<'_> {
    #[inline]
    fn integer(&self, field: Field) -> Option<i64> {
        /// LTTng writes the kernel's priority less this.
        const REAL_TIME_LEVELS: i64 = 100;
        let Value::Number(bits) = self.get(field)? else { return None };
        let is_offset =
            self.dialect == Dialect::LttngKernel && matches!(field, Field::PrevPriority | Field::NextPriority);
        bits.cast_signed().checked_add(if is_offset { REAL_TIME_LEVELS } else { 0 })
    }

    #[inline]
    fn text(&self, field: Field) -> Option<&[u8]> {
        if let Value::Bytes(text) = self.get(field)? { Some(text) } else { None }
    }

    fn describe(&self, json: &mut String) {
        describe(self.values, json);
    }
}
