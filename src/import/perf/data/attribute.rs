//! `perf_event_attr`, and the layout that it gives an event's records. See `man perf_event_open`.

use tracedrop_model::build::TIME_LIMIT;
use tracedrop_symbols::{Architecture, Registers};

use super::fields::{Fields, Record, Words, kind};
use crate::perf::recording::{Context, OFF_CPU_TIMES};
use crate::perf::threads::UNKNOWN;

const IP: u64 = 1 << 0;
const TID: u64 = 1 << 1;
const TIME: u64 = 1 << 2;
const ADDR: u64 = 1 << 3;
const READ: u64 = 1 << 4;
const CALLCHAIN: u64 = 1 << 5;
const ID: u64 = 1 << 6;
const CPU: u64 = 1 << 7;
const PERIOD: u64 = 1 << 8;
const STREAM_ID: u64 = 1 << 9;
const RAW: u64 = 1 << 10;
const BRANCH_STACK: u64 = 1 << 11;
const REGS_USER: u64 = 1 << 12;
const STACK_USER: u64 = 1 << 13;
const IDENTIFIER: u64 = 1 << 16;

const READ_TIMES: u64 = 0b11;
const READ_ID: u64 = 1 << 2;
const READ_GROUP: u64 = 1 << 3;
const READ_LOST: u64 = 1 << 4;

const FLAG_INHERIT: u64 = 1 << 1;
const FLAG_FREQUENCY: u64 = 1 << 10;
const FLAG_SAMPLE_ID_ALL: u64 = 1 << 18;
const FLAG_WRITE_BACKWARD: u64 = 1 << 27;

const BRANCH_CALL_STACK: u64 = 1 << 11;
const BRANCH_HARDWARE_INDEX: u64 = 1 << 17;

const TYPE_HARDWARE: u32 = 0;
const TYPE_SOFTWARE: u32 = 1;
const TYPE_TRACEPOINT: u32 = 2;

/// `perf record -g` adds this register alone on AArch64.
const ONLY_LINK_REGISTER: u64 = 1 << 30;
/// The default of the sysctl `kernel.perf_event_max_stack`.
const USUAL_MAX_STACK: usize = 127;

#[derive(Clone, Copy)]
pub struct Attribute {
    event_type: u32,
    /// For a tracepoint, its id in the tracing data.
    pub config: u64,
    period_or_frequency: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    branch_type: u64,
    user_registers: u64,
    /// 0 stands for the kernel's limit.
    max_stack: u16,
}

pub struct SampleRecord<'a> {
    pub at: Context,
    pub ip: Option<u64>,
    pub period: Option<u64>,
    /// With `-e '{a,b}:S'`.
    pub counters: Option<Counters<'a>>,
    pub chain: Words<'a>,
    /// A tracepoint's fields.
    pub raw: &'a [u8],
    /// From, to and flags of each call, innermost first, with `--call-graph lbr`.
    pub calls: Words<'a>,
    registers: Words<'a>,
    /// With `--call-graph dwarf`.
    pub stack: &'a [u8],
}

/// The events that were read at a sample.
#[derive(Clone, Copy)]
pub struct Counters<'a> {
    words: Words<'a>,
    /// How many words each has, and which of them is its id. The first is its count.
    stride: usize,
    id_at: usize,
}

impl Counters<'_> {
    /// The id and the running count of each.
    pub fn iter(&self) -> impl Iterator<Item = (u64, u64)> {
        self.words.iter().skip(self.id_at).step_by(self.stride).zip(self.words.iter().step_by(self.stride))
    }
}

impl SampleRecord<'_> {
    /// Since perf 6.16, an off-CPU sample has its thread, period and stack in its raw data. See `__set_offcpu_sample` in
    /// tools/perf/util/evsel.c.
    pub fn into_off_cpu(mut self) -> Option<Self> {
        if !self.raw.is_empty() {
            let mut fields = Fields(self.raw);
            (self.at.pid, self.at.tid, self.period) = (fields.i32()?, fields.i32()?, Some(fields.u64()?));
            let length = fields.u64()?;
            self.chain = fields.words(length)?;
            self.ip = self.chain.get(1);
        }
        Some(Self { at: self.at.without_moment(), registers: Words::default(), ..self })
    }
}

impl Attribute {
    /// Also returns what follows it.
    pub fn parse(bytes: &[u8]) -> Option<(Self, Fields<'_>)> {
        let mut fields = Fields(bytes);
        let (event_type, size) = (fields.u32()?, fields.u32()?.max(64));
        let words = fields.words(u64::from(size / 8 - 1))?;
        let word = |offset: usize| words.get(offset / 8 - 1).unwrap_or(0);
        let attribute = Self {
            event_type,
            config: word(8),
            period_or_frequency: word(16),
            sample_type: word(24),
            read_format: word(32),
            flags: word(40),
            branch_type: word(72),
            user_registers: word(80),
            max_stack: (word(104) >> 32) as u16,
        };
        Some((attribute, fields))
    }

    pub fn is_tracepoint(&self) -> bool {
        self.event_type == TYPE_TRACEPOINT
    }

    pub fn has_times(&self) -> bool {
        self.has(TIME)
    }

    pub fn frequency(&self) -> Option<u64> {
        (self.flags & FLAG_FREQUENCY != 0).then_some(self.period_or_frequency)
    }

    pub fn has_periods(&self) -> bool {
        self.has(PERIOD) || self.frequency().is_none()
    }

    /// Whether each thread counts from zero, under the id of the event that it inherited.
    pub fn counts_by_thread(&self) -> bool {
        self.flags & FLAG_INHERIT != 0
    }

    /// With `--overwrite`, the newest records replace the oldest.
    pub fn overwrites(&self) -> bool {
        self.flags & FLAG_WRITE_BACKWARD != 0
    }

    /// The number of addresses at which the kernel ends a call chain.
    #[inline]
    pub fn max_stack(&self) -> usize {
        if self.max_stack == 0 { USUAL_MAX_STACK } else { self.max_stack.into() }
    }

    /// Of an event that every machine has.
    pub fn generic_name(&self) -> Option<&'static str> {
        const HARDWARE: [&str; 10] = [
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
        ];
        const SOFTWARE: [&str; 7] = [
            "cpu-clock",
            "task-clock",
            "page-faults",
            "context-switches",
            "cpu-migrations",
            "minor-faults",
            "major-faults",
        ];
        // On a hybrid processor, the upper half of `config` is the kind of core.
        match self.event_type {
            TYPE_HARDWARE => HARDWARE.get(self.config as u32 as usize).copied(),
            TYPE_SOFTWARE => SOFTWARE.get(self.config as u32 as usize).copied(),
            _ => None,
        }
    }

    /// For a file that was cut off before the names at its end.
    pub fn default_name(&self) -> String {
        match self.generic_name() {
            // The kinds of core must still be seen to share the event, and which kind it is does not matter then.
            Some(name) if self.config >> 32 != 0 => format!("cpu_core/{name}/"),
            Some(name) => name.into(),
            None => format!("event {}:{:#x}", self.event_type, self.config),
        }
    }

    #[inline]
    fn has(&self, field: u64) -> bool {
        self.sample_type & field != 0
    }

    #[inline]
    fn count(&self, fields: u64) -> usize {
        (self.sample_type & fields).count_ones() as usize
    }

    /// The id that tells whose record this is. All events of a file keep it in the same place.
    #[inline]
    pub fn id_of(&self, record: Record) -> Option<u64> {
        let words = Words(record.body.as_chunks().0);
        match record.kind {
            _ if !self.has(IDENTIFIER | ID) => None,
            kind::SAMPLE if self.has(IDENTIFIER) => words.get(0),
            kind::SAMPLE => words.get(self.count(IP | TID | TIME | ADDR)),
            _ if self.flags & FLAG_SAMPLE_ID_ALL == 0 => None,
            _ if self.has(IDENTIFIER) => words.get(words.0.len().checked_sub(1)?),
            _ => words.get(words.0.len().checked_sub(self.count(ID | STREAM_ID | CPU))?),
        }
    }

    /// For putting records in order.
    #[inline]
    pub fn time_of(&self, record: Record) -> Option<i64> {
        if record.kind != kind::SAMPLE {
            return self.context_of(record).ts;
        }
        let time = Words(record.body.as_chunks().0).get(self.count(IDENTIFIER | IP | TID));
        time.filter(|_| self.has(TIME))
            .and_then(|time| checked_time(time).or((time >= OFF_CPU_TIMES).then_some(i64::MAX)))
    }

    /// Records other than samples end with this.
    pub fn context_of(&self, record: Record) -> Context {
        let length = 8 * self.count(TID | TIME | ID | STREAM_ID | CPU | IDENTIFIER);
        let start = record.body.len().checked_sub(length).filter(|_| self.flags & FLAG_SAMPLE_ID_ALL != 0);
        let context = start.and_then(|start| self.context(&mut Fields(&record.body[start..]), ID | STREAM_ID));
        context.unwrap_or(Context { ts: None, cpu: None, pid: UNKNOWN, tid: UNKNOWN })
    }

    /// `skipped` are the fields between the time and the CPU.
    #[inline]
    fn context(&self, fields: &mut Fields, skipped: u64) -> Option<Context> {
        let (pid, tid) = if self.has(TID) { (fields.i32()?, fields.i32()?) } else { (UNKNOWN, UNKNOWN) };
        let ts = if self.has(TIME) { checked_time(fields.u64()?) } else { None };
        fields.words(self.count(skipped) as u64)?;
        let cpu = if self.has(CPU) { (fields.u64()? as u32).try_into().ok() } else { None };
        Some(Context { ts, cpu, pid, tid })
    }

    #[inline]
    pub fn sample<'a>(&self, body: &'a [u8]) -> Option<SampleRecord<'a>> {
        let mut fields = Fields(body);
        fields.words(self.count(IDENTIFIER) as u64)?;
        let ip = if self.has(IP) { Some(fields.u64()?) } else { None };
        let at = self.context(&mut fields, ADDR | ID | STREAM_ID)?;
        let fixed_period = self.frequency().is_none().then_some(self.period_or_frequency);
        let period = if self.has(PERIOD) { Some(fields.u64()?) } else { fixed_period };
        let counters = if self.has(READ) { self.counters(&mut fields)? } else { None };
        let (mut chain, mut calls, mut registers, mut stack) = Default::default();
        if self.has(CALLCHAIN) {
            let length = fields.u64()?;
            chain = fields.words(length)?;
        }
        let mut raw = &[][..];
        if self.has(RAW) {
            let length = fields.u32()?;
            raw = fields.bytes(length.into())?;
        }
        if self.has(BRANCH_STACK) {
            let count = fields.u64()?;
            fields.words((self.branch_type & BRANCH_HARDWARE_INDEX != 0).into())?;
            let branches = fields.words(count.checked_mul(3)?)?;
            if self.branch_type & BRANCH_CALL_STACK != 0 {
                calls = branches;
            }
        }
        if self.has(REGS_USER) && fields.u64()? != 0 {
            registers = fields.words(self.user_registers.count_ones().into())?;
        }
        if self.has(STACK_USER)
            && let length @ 1.. = fields.u64()?
        {
            let copy = fields.bytes(length)?;
            stack = &copy[..fields.u64()?.min(length) as usize];
        }
        Some(SampleRecord { at, ip, period, counters, chain, raw, calls, registers, stack })
    }

    fn counters<'a>(&self, fields: &mut Fields<'a>) -> Option<Option<Counters<'a>>> {
        let times = (self.read_format & READ_TIMES).count_ones() as usize;
        let own = 1 + (self.read_format & (READ_ID | READ_LOST)).count_ones() as usize;
        let (members, stride, id_at) = match self.read_format & READ_GROUP {
            0 => (1, own + times, 1 + times),
            _ => (fields.u64().filter(|_| fields.words(times as u64).is_some())?, own, 1),
        };
        let words = fields.words(members.checked_mul(stride as u64)?)?;
        Some((self.read_format & READ_ID != 0).then_some(Counters { words, stride, id_at }))
    }

    /// By the registers that perf copies for each, if this event copies stacks at all.
    pub fn architecture(&self) -> Option<Architecture> {
        const X86_64: u64 = 0xff_0fff;
        const AARCH64: u64 = (1 << 33) - 1;
        match self.user_registers {
            _ if !self.copies_stacks() => None,
            mask if mask & AARCH64 == AARCH64 && mask & (1 << 33) == 0 => Some(Architecture::AArch64),
            mask if mask & !0xf000 | X86_64 == X86_64 && mask & 0x1c0 == 0x1c0 => Some(Architecture::X86_64),
            _ => None,
        }
    }

    pub fn copies_stacks(&self) -> bool {
        self.has(STACK_USER)
    }

    /// Whether its stacks depend on the binaries.
    pub fn needs_unwinding(&self) -> bool {
        self.copies_stacks() || self.has(CALLCHAIN) && self.user_registers == ONLY_LINK_REGISTER
    }

    #[inline]
    pub fn link_register(&self, sample: &SampleRecord) -> Option<u64> {
        sample.registers.get(0).filter(|_| self.user_registers == ONLY_LINK_REGISTER)
    }

    /// `None` for a thread that has no user side. perf's numbers are in arch/*/include/uapi/asm/perf_regs.h.
    pub fn registers(&self, architecture: Architecture, sample: &SampleRecord) -> Option<Registers> {
        const X86_64_BY_DWARF_NUMBER: [usize; 17] = [0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8];
        sample.registers.get(0)?;
        let mut recorded: Registers = [0; _];
        let slots = recorded.iter_mut().enumerate().filter(|(number, _)| self.user_registers >> number & 1 == 1);
        slots.zip(sample.registers.iter()).for_each(|((_, slot), value)| *slot = value);
        Some(match architecture {
            Architecture::AArch64 => recorded,
            Architecture::X86_64 => {
                std::array::from_fn(|at| X86_64_BY_DWARF_NUMBER.get(at).map_or(0, |&own| recorded[own]))
            }
        })
    }
}

#[inline]
fn checked_time(time: u64) -> Option<i64> {
    (time <= TIME_LIMIT as u64).then_some(time as i64)
}
