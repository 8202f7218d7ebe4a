//! What each of the kernel's records means. They arrive in time order.

use rustc_hash::FxHashMap;
use tracedrop_model::build::EventKey;
use tracedrop_model::{ProblemKind, Source, State};

use super::attribute::Attribute;
use super::callchain::Callchains;
use super::fields::{Fields, Record, kind};
use super::memory::{Memory, NewMapping};
use crate::perf::recording::{Context, EventFacts, Recording};

pub const MALFORMED_RECORD: ProblemKind = ProblemKind {
    name: "malformed_record",
    message: "A record is too short for its kind, or belongs to no event. It was skipped.",
};
const UNKNOWN_REGISTERS: ProblemKind = ProblemKind {
    name: "unsupported_architecture",
    message: "Copied stacks are unwound only for x86-64 and AArch64, so callers are missing. Open the output of perf script.",
};

/// One bit of `misc`, whose meaning depends on the record: not executable, exec, switch out, or made up by perf.
const MISC_VARIANT: u16 = 1 << 13;
const MISC_PREEMPTED: u16 = 1 << 14;
const MISC_BUILD_ID: u16 = 1 << 14;
const PROT_EXEC: u32 = 4;

pub struct Event {
    pub attribute: Attribute,
    pub name: Option<String>,
    key: Option<EventKey>,
}

pub struct Records<'a> {
    pub recording: Recording<'a>,
    pub memory: Memory,
    pub events: Vec<Event>,
    event_of_id: FxHashMap<u64, usize>,
    callchains: Callchains,
    /// The latest count of each member of a group, by id.
    counts: FxHashMap<u64, u64>,
    has_lost_records: bool,
}

impl<'a> Records<'a> {
    pub fn new(recording: Recording<'a>, sources: &[Source]) -> Self {
        let (memory, events, event_of_id, counts) = Default::default();
        Self {
            recording,
            memory,
            events,
            event_of_id,
            callchains: Callchains::new(sources),
            counts,
            has_lost_records: false,
        }
    }

    pub fn add_event(&mut self, attribute: Attribute, ids: impl Iterator<Item = u64>) {
        if attribute.copies_stacks() && attribute.architecture().is_none() {
            self.recording.builder.problems.add(UNKNOWN_REGISTERS, None);
        }
        self.event_of_id.extend(ids.map(|id| (id, self.events.len())));
        self.events.push(Event { attribute, name: None, key: None });
    }

    pub fn event_with_id(&mut self, id: u64) -> Option<&mut Event> {
        self.events.get_mut(*self.event_of_id.get(&id)?)
    }

    /// What perf makes up has id 0, and is laid out for the first event.
    #[inline]
    fn event_of(&self, record: Record) -> Option<usize> {
        match &self.events[..] {
            [] => None,
            [_] => Some(0),
            [first, ..] => match first.attribute.id_of(record) {
                None | Some(0) => Some(0),
                Some(id) => self.event_of_id.get(&id).copied().or((record.kind != kind::SAMPLE).then_some(0)),
            },
        }
    }

    #[inline]
    pub fn time_of(&self, record: Record) -> Option<i64> {
        self.events[self.event_of(record)?].attribute.time_of(record)
    }

    #[inline]
    pub fn add(&mut self, record: Record, offset: u64) {
        let outcome = self.event_of(record).and_then(|event| match record.kind {
            kind::SAMPLE => self.sample(event, record),
            _ => self.other(self.events[event].attribute.context_of(record), record, offset),
        });
        if outcome.is_none() {
            self.recording.builder.problems.add(MALFORMED_RECORD, offset);
        }
    }

    /// A pipe names its events after describing them, so they are added at the first sample, all in the file's order.
    #[inline]
    fn key(&mut self, event: usize) -> Option<EventKey> {
        if self.events[event].key.is_none() {
            for Event { attribute, name, key } in self.events.iter_mut().filter(|event| event.key.is_none()) {
                *key = Some(self.recording.add_event(EventFacts {
                    name: name.get_or_insert_with(|| attribute.default_name()),
                    is_tracepoint: attribute.is_tracepoint(),
                    has_times: attribute.has_times(),
                    has_periods: attribute.has_periods(),
                    frequency: attribute.frequency(),
                }));
            }
        }
        self.events[event].key
    }

    #[inline]
    fn sample(&mut self, event: usize, record: Record) -> Option<()> {
        let key = self.key(event)?;
        let attribute = &self.events[event].attribute;
        let sample = attribute.sample(record.body)?;
        let stacks = &mut self.recording.builder.stacks;
        let stack = self.callchains.stack(attribute, &sample, record.is_in_kernel(), &mut self.memory, stacks);
        let Some((counters, stride)) = sample.counters else {
            self.recording.notice(sample.at);
            self.recording.sample(key, sample.at, sample.period, stack);
            let (name, Recording { scheduler, builder, .. }) =
                (self.events[event].name.as_deref()?, &mut self.recording);
            return scheduler.add_raw(name.as_bytes(), sample.at, sample.raw, stack, builder);
        };
        for (count, id) in counters.iter().step_by(stride).zip(counters.iter().skip(1).step_by(stride)) {
            let key = self.key(*self.event_of_id.get(&id)?)?;
            if let period @ 1.. = count.saturating_sub(self.counts.insert(id, count).unwrap_or(0)) {
                self.recording.notice(sample.at);
                self.recording.sample(key, sample.at, Some(period), stack);
            }
        }
        Some(())
    }

    #[inline(never)]
    fn other(&mut self, at: Context, record: Record, offset: u64) -> Option<()> {
        let (recording, mut fields) = (&mut self.recording, Fields(record.body));
        let is_variant = record.misc & MISC_VARIANT != 0;
        match record.kind {
            kind::MMAP | kind::MMAP2 => self.map(record)?,
            kind::COMM => {
                let (pid, tid) = (fields.i32()?, fields.i32()?);
                recording.threads.rename(pid, tid, fields.name(), recording.builder);
                if is_variant {
                    self.memory.fork(pid, None);
                    recording.exec(Context { pid, tid, ..at });
                }
            }
            kind::FORK | kind::EXIT => {
                let (pid, parent_pid, tid, parent_tid) = (fields.i32()?, fields.i32()?, fields.i32()?, fields.i32()?);
                match (record.kind, pid == tid) {
                    (kind::FORK, true) => self.memory.fork(pid, (!is_variant).then_some(parent_pid)),
                    (kind::EXIT, true) => self.memory.exit(pid),
                    _ => {}
                }
                match record.kind {
                    kind::FORK => recording.threads.fork(pid, tid, parent_tid),
                    _ => recording.exit(Context { pid, tid, ..at }),
                }
            }
            kind::SWITCH | kind::SWITCH_CPU_WIDE => {
                let state = if record.misc & MISC_PREEMPTED != 0 { State::Preempted } else { State::Sleeping };
                recording.switch(at, is_variant.then_some(state));
            }
            kind::LOST => {
                self.has_lost_records = true;
                recording.lost(at, fields.words(2)?.get(1)?, offset);
            }
            // Since 6.1, perf ends by repeating the total of the other kind in these.
            kind::LOST_SAMPLES if !self.has_lost_records => recording.lost(at, fields.u64()?, offset),
            kind::KSYMBOL => {
                const UNREGISTERED: u16 = 1;
                let (start, length, _, flags) = (fields.u64()?, fields.u32()?, fields.u16()?, fields.u16()?);
                if flags & UNREGISTERED == 0 {
                    let (addresses, name) =
                        (start..start.saturating_add(length.into()), String::from_utf8_lossy(fields.name()));
                    self.memory.map_kernel_function(addresses, &name, &mut recording.builder.stacks);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn map(&mut self, record: Record) -> Option<()> {
        let mut fields = Fields(record.body);
        let (pid, _, start, length, offset) =
            (fields.i32()?, fields.i32()?, fields.u64()?, fields.u64()?, fields.u64()?);
        let (mut build_id, mut inode, mut is_code) = (&[][..], None, record.misc & MISC_VARIANT == 0);
        if record.kind == kind::MMAP2 {
            let identity = fields.bytes(24)?;
            if record.misc & MISC_BUILD_ID != 0 {
                build_id = identity[4..].get(..identity[0].into())?;
            } else {
                let mut after_device = Fields(&identity[8..]);
                inode = Some(tracedrop_model::Inode { number: after_device.u64()?, generation: after_device.u64()? });
            }
            is_code = fields.u64()? as u32 & PROT_EXEC != 0;
        }
        let path = String::from_utf8_lossy(fields.name());
        let mapping =
            NewMapping { pid, addresses: start..start.saturating_add(length), offset, path: &path, build_id, inode };
        let stacks = &mut self.recording.builder.stacks;
        if record.is_in_kernel() {
            self.memory.map_kernel(mapping, stacks);
        } else if is_code {
            self.memory.map(mapping, stacks);
        }
        Some(())
    }
}
