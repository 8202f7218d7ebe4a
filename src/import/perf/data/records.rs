//! What each of the kernel's records means. They arrive in time order.

use rustc_hash::FxHashMap;
use tracedrop_model::build::EventKey;
use tracedrop_model::{ProblemKind, Source, State};

use super::attribute::{Attribute, SampleRecord};
use super::callchain::{Callchains, Mode, UserChain};
use super::deferred::{Waiting, WaitingSample, cookie_of};
use super::fields::{Fields, Record, Words, kind};
use super::memory::{Memory, NewMapping};
use crate::perf::event_name::OFF_CPU;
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
    is_off_cpu: bool,
}

pub struct Records<'a> {
    pub recording: Recording<'a>,
    pub memory: Memory,
    pub events: Vec<Event>,
    event_of_id: FxHashMap<u64, usize>,
    callchains: Callchains,
    /// The latest count of each member of a group, by its id and, where threads count apart, the tid.
    counts: FxHashMap<(u64, Option<i32>), u64>,
    /// The events that the current sample counts for, with its period in each.
    periods: Vec<(EventKey, Option<u64>)>,
    waiting: Waiting,
    has_lost_records: bool,
}

impl<'a> Records<'a> {
    pub fn new(recording: Recording<'a>, sources: &[Source]) -> Self {
        let (memory, events, event_of_id, counts, periods, waiting) = Default::default();
        Self {
            recording,
            memory,
            events,
            event_of_id,
            callchains: Callchains::new(sources),
            counts,
            periods,
            waiting,
            has_lost_records: false,
        }
    }

    pub fn add_event(&mut self, attribute: Attribute, ids: impl Iterator<Item = u64>) {
        if attribute.copies_stacks() && attribute.architecture().is_none() {
            self.recording.builder.problems.add(UNKNOWN_REGISTERS, None);
        }
        self.recording.builder.kernel.lacks_beginnings |= attribute.overwrites();
        self.event_of_id.extend(ids.map(|id| (id, self.events.len())));
        self.events.push(Event { attribute, name: None, key: None, is_off_cpu: false });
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
            for Event { attribute, name, key, is_off_cpu } in self.events.iter_mut().filter(|event| event.key.is_none())
            {
                *is_off_cpu = name.as_deref() == Some(OFF_CPU);
                *key = Some(self.recording.add_event(EventFacts {
                    name: name.get_or_insert_with(|| attribute.default_name()),
                    generic_name: attribute.generic_name(),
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
        let Event { attribute, is_off_cpu, .. } = &self.events[event];
        let (mut sample, mut mode) = (attribute.sample(record.body)?, Mode::of(record.misc));
        if *is_off_cpu {
            (sample, mode) = (sample.into_off_cpu()?, Mode::User);
        } else if attribute.has_times() {
            sample.at.ts?;
        }
        self.periods.clear();
        match sample.counters {
            None => self.periods.push((key, sample.period)),
            Some(counters) => {
                let thread = attribute.counts_by_thread().then_some(sample.at.tid);
                for (id, count) in counters.iter() {
                    let key = self.key(*self.event_of_id.get(&id)?)?;
                    // A count that has fallen is that of a new thread with an old one's tid.
                    let period =
                        count.checked_sub(self.counts.insert((id, thread), count).unwrap_or(0)).unwrap_or(count);
                    self.periods.extend((period > 0).then_some((key, Some(period))));
                }
            }
        }
        let Some(cookie) = cookie_of(sample.chain) else {
            return self.deliver(event, &sample, (mode, UserChain::InSample));
        };
        let periods = std::mem::take(&mut self.periods);
        let waiting = WaitingSample { cookie, event, misc: record.misc, body: record.body.into(), periods };
        self.waiting.entry(sample.at.tid).or_default().push(waiting);
        Some(())
    }

    /// Adds a sample to each event in `self.periods`.
    #[inline]
    fn deliver(&mut self, event: usize, sample: &SampleRecord, chain: (Mode, UserChain)) -> Option<()> {
        let (Event { attribute, name, .. }, recording) = (&self.events[event], &mut self.recording);
        let stack = self.callchains.stack(attribute, sample, chain, &mut self.memory, &mut recording.builder.stacks);
        for &(key, period) in &self.periods {
            recording.notice(sample.at);
            recording.sample(key, sample.at, period, stack);
        }
        recording.scheduler.add_raw(name.as_deref()?.as_bytes(), sample.at, sample.raw, stack, recording.builder)
    }

    /// Adds the samples of a thread that waited for a user stack. `arrived` is one, with its cookie.
    #[cold]
    fn release(&mut self, tid: i32, arrived: Option<(u64, Words)>) {
        for WaitingSample { cookie, event, misc, body, periods } in self.waiting.remove(&tid).unwrap_or_default() {
            let own = arrived.filter(|&(arrived, _)| arrived == cookie);
            let chain = (Mode::of(misc), own.map_or(UserChain::Lost, |(_, chain)| UserChain::Deferred(chain)));
            self.periods = periods;
            let sample = self.events[event].attribute.sample(&body);
            if sample.and_then(|sample| self.deliver(event, &sample, chain)).is_none() {
                self.recording.builder.problems.add(MALFORMED_RECORD, None);
            }
        }
    }

    /// Adds the samples whose user stack never came.
    pub fn release_all(&mut self) {
        while let Some((&tid, _)) = self.waiting.first_key_value() {
            self.release(tid, None);
        }
    }

    #[inline(never)]
    fn other(&mut self, at: Context, record: Record, offset: u64) -> Option<()> {
        // A thread that ends, or whose program does, never returns to its user stack.
        if record.kind == kind::EXIT || record.kind == kind::COMM && record.misc & MISC_VARIANT != 0 {
            self.release(at.tid, None);
        }
        let (recording, mut fields) = (&mut self.recording, Fields(record.body));
        let is_variant = record.misc & MISC_VARIANT != 0;
        match record.kind {
            kind::MMAP | kind::MMAP2 => self.map(record)?,
            kind::COMM => {
                let (pid, tid) = (fields.i32()?, fields.i32()?);
                recording.threads.rename(pid, tid, fields.name(), recording.builder);
                if is_variant {
                    self.memory.exec(pid);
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
            kind::CALLCHAIN_DEFERRED => {
                let (cookie, length) = (fields.u64()?, fields.u64()?);
                self.release(at.tid, Some((cookie, fields.words(length)?)));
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
