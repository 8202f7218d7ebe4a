//! What one writer's packets leave behind for its later ones: interned text, defaults and running clocks.

use rustc_hash::FxHashMap;
use tracedrop_model::{StrId, Strings};

use super::callstacks::StackCache;
use super::clocks::{self, Clocks, MONOTONIC, OF_SEQUENCE, Reading};
use super::gpu;
use super::packets::{Packet, field};
use crate::protobuf::{Wire, or_default};

/// The fields of `InternedData` that are read.
pub mod interned {
    pub const CATEGORY: u32 = 1;
    pub const EVENT_NAME: u32 = 2;
    pub const ARGUMENT_NAME: u32 = 3;
    pub const SOURCE_LOCATION: u32 = 4;
    pub const FUNCTION_NAME: u32 = 5;
    pub const FRAME: u32 = 6;
    pub const CALLSTACK: u32 = 7;
    pub const BUILD_ID: u32 = 16;
    pub const MAPPING_PATH: u32 = 17;
    pub const SOURCE_PATH: u32 = 18;
    pub const MAPPING: u32 = 19;
    pub const LOG_MESSAGE: u32 = 20;
    pub const GPU_SPECIFICATION: u32 = 24;
    pub const KERNEL_SYMBOL: u32 = 26;
    pub const ARGUMENT_TEXT: u32 = 29;
    pub const GPU_COUNTERS: u32 = 47;
    pub const TASK_CONTEXT: u32 = 48;
    pub const EXECUTION_CONTEXT: u32 = 49;
    pub const COUNTER_DESCRIPTOR: u32 = 50;
}

struct OwnClock {
    latest: Reading,
    /// A shared clock, and what to add to reach it.
    tie: Option<(u64, i64)>,
}

#[derive(Default)]
pub struct Sequence {
    /// Whether packets were lost since the state was last cleared.
    pub is_lost: bool,
    /// How often packets were lost.
    pub losses: u64,
    pub default_track: Option<u64>,
    /// The tracks of an event's extra whole and fractional counter values.
    pub default_counters: [Vec<u64>; 2],
    /// The running totals of incremental counters, by track.
    pub totals: FxHashMap<u64, f64>,
    /// The (pid, tid) of its writer, to which its events with no track belong.
    pub thread: Option<(i64, i64)>,
    pub stack_cache: StackCache,
    /// By the id of their interned descriptor.
    pub gpu_counters: FxHashMap<u64, gpu::Counters>,
    /// Before there were clocks, a time was the microseconds since the last, from one that the thread's descriptor gave.
    thread_clock_us: Option<i64>,
    default_clock: Option<u64>,
    defaults: Box<[u8]>,
    clocks: Vec<OwnClock>,
    texts: FxHashMap<(u32, u64), StrId>,
    /// Interned entries that stay as they were written until they are used.
    messages: FxHashMap<(u32, u64), Box<[u8]>>,
}

/// `function (file:line)`, of a `SourceLocation`.
pub fn source_location(location: Wire) -> String {
    let [_, _, file, function, line] = location.by_number();
    let line = line.map_or(String::new(), |line| format!(":{}", line.unsigned()));
    format!("{} ({}{line})", or_default(function).text(), or_default(file).text()).trim_start().to_owned()
}

impl Sequence {
    #[inline]
    pub fn text(&self, kind: u32, id: Wire) -> Option<StrId> {
        self.texts.get(&(kind, id.unsigned())).copied()
    }

    pub fn message(&self, kind: u32, id: Wire) -> Option<Wire<'_>> {
        self.messages.get(&(kind, id.unsigned())).map(|message| Wire::Bytes(message))
    }

    /// The text of an `InternedString`, or of another message that has a name in its place.
    pub fn string(&self, kind: u32, id: Wire) -> Option<Wire<'_>> {
        self.message(kind, id)?.by_number::<3>()[2]
    }

    /// The field `number` of its `TracePacketDefaults`.
    pub fn defaults_for(&self, number: u32) -> Wire<'_> {
        or_default(Wire::Bytes(&self.defaults).repeated(number).last())
    }

    #[inline]
    pub fn update(&mut self, packet: &Packet, clocks: &Clocks, strings: &mut Strings) {
        if packet.follows_loss {
            (self.is_lost, self.thread_clock_us) = (true, None);
            self.losses += 1;
        }
        if packet.clears_state() {
            let Self { clocks, thread, losses, .. } = std::mem::take(self);
            *self = Self { clocks, thread, losses, ..Self::default() };
        }
        if let Some(defaults) = packet.defaults {
            self.set_defaults(defaults);
        }
        for (kind, entry) in or_default(packet.interned).fields() {
            let [_, id, text] = entry.by_number().map(or_default);
            let text = match kind {
                interned::SOURCE_LOCATION => strings.intern(&source_location(entry)),
                interned::CATEGORY..=interned::ARGUMENT_NAME | interned::LOG_MESSAGE | interned::ARGUMENT_TEXT => {
                    strings.intern_bytes(text.bytes())
                }
                interned::FUNCTION_NAME..=interned::MAPPING
                | interned::GPU_SPECIFICATION
                | interned::KERNEL_SYMBOL
                | interned::GPU_COUNTERS..=interned::COUNTER_DESCRIPTOR => {
                    self.messages.insert((kind, id.unsigned()), entry.bytes().into());
                    continue;
                }
                _ => continue,
            };
            self.texts.insert((kind, id.unsigned()), text);
        }
        match packet.data {
            Some((field::CLOCK_SNAPSHOT, snapshot)) => self.set_clocks(snapshot, clocks),
            Some((field::THREAD_DESCRIPTOR, thread)) => self.set_thread(thread),
            Some((field::TRACK_DESCRIPTOR, track)) => {
                // Chrome also describes other threads than the writer, whose own track is its default one.
                if let [_, uuid, _, _, Some(thread)] = track.by_number()
                    && (self.thread.is_none()
                        || self.default_track.is_none_or(|own| own == or_default(uuid).unsigned()))
                {
                    self.set_thread(thread);
                }
            }
            _ => {}
        }
    }

    fn set_thread(&mut self, thread: Wire) {
        let [_, pid, tid, _, _, _, now] = thread.by_number().map(|value| or_default(value).signed());
        (self.thread, self.thread_clock_us) = (Some((pid, tid)), Some(now));
    }

    /// `None` if the steps before this one were lost.
    pub fn advance_thread_clock(&mut self, step_us: i64, clocks: &Clocks) -> Option<i64> {
        let now = self.thread_clock_us.as_mut()?;
        *now = now.saturating_add(step_us);
        Some(clocks.trace_time(MONOTONIC, now.saturating_mul(1000)))
    }

    fn set_defaults(&mut self, defaults: Wire) {
        let by_number = defaults.by_number::<59>();
        self.defaults = defaults.bytes().into();
        self.default_clock = by_number[58].map(Wire::unsigned).filter(|&clock| clock != 0);
        (self.default_track, self.default_counters) = Default::default();
        for (number, value) in or_default(by_number[11]).fields() {
            match number {
                11 => self.default_track = Some(value.unsigned()),
                31 => self.default_counters[0].extend(value.varints()),
                45 => self.default_counters[1].extend(value.varints()),
                _ => {}
            }
        }
    }

    /// The sequence's own clocks are tied to a shared one in the snapshot, or else through one of its own that is.
    fn set_clocks(&mut self, snapshot: Wire, clocks: &Clocks) {
        let readings =
            |are_own| clocks::readings(snapshot).filter(move |one| OF_SEQUENCE.contains(&one.clock) == are_own);
        let shared = clocks.nearest(readings(false)).or(readings(false).next()).map(|shared| (shared.clock, shared.ts));
        let now = shared.or_else(|| {
            readings(true).find_map(|reading| {
                let (clock, offset) = self.clocks.iter().find(|own| own.latest.clock == reading.clock)?.tie?;
                Some((clock, reading.ts.saturating_add(offset)))
            })
        });
        for latest in readings(true) {
            self.clocks.retain(|own| own.latest.clock != latest.clock);
            self.clocks.push(OwnClock { latest, tie: now.map(|(clock, ts)| (clock, ts.saturating_sub(latest.ts))) });
        }
    }

    /// Whether the packet's time is on a shared clock that nothing ties to the trace's.
    #[inline]
    pub fn is_adrift(&self, packet: &Packet, clocks: &Clocks) -> bool {
        packet
            .clock
            .or(self.default_clock)
            .is_some_and(|clock| !OF_SEQUENCE.contains(&clock) && clocks.is_adrift(clock))
    }

    /// `None` for a clock of this sequence whose snapshot was lost. A time that names no clock is on the trace's already.
    #[inline]
    pub fn trace_time(&mut self, timestamp: u64, clock: Option<u64>, clocks: &Clocks) -> Option<i64> {
        let timestamp = i64::try_from(timestamp).ok()?;
        let Some(clock) = clock.or(self.default_clock) else { return Some(timestamp) };
        if !OF_SEQUENCE.contains(&clock) {
            return Some(clocks.trace_time(clock, clocks.nanoseconds(clock, timestamp)));
        }
        let OwnClock { latest, tie } = self.clocks.iter_mut().find(|own| own.latest.clock == clock)?;
        let from = if latest.is_incremental { latest.ts } else { 0 };
        latest.ts = from.saturating_add(timestamp.saturating_mul(latest.unit));
        Some(tie.map_or(latest.ts, |(shared, offset)| clocks.trace_time(shared, latest.ts.saturating_add(offset))))
    }
}
