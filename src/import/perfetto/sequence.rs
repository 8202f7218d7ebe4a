//! What one writer's packets leave behind for its later ones: interned text, defaults and running clocks.

use rustc_hash::FxHashMap;
use tracedrop_model::{StrId, Strings};

use super::clocks::{self, BOOT_TIME, Clocks, OF_SEQUENCE, Reading};
use super::packets::{Packet, field};
use crate::protobuf::{Wire, or_default};

/// The fields of `InternedData` that are read.
pub mod interned {
    pub const CATEGORY: u32 = 1;
    pub const EVENT_NAME: u32 = 2;
    pub const ARGUMENT_NAME: u32 = 3;
    pub const SOURCE_LOCATION: u32 = 4;
    pub const LOG_MESSAGE: u32 = 20;
    pub const ARGUMENT_TEXT: u32 = 29;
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
    pub default_track: Option<u64>,
    /// The tracks of an event's extra whole and fractional counter values.
    pub default_counters: [Vec<u64>; 2],
    /// The running totals of incremental counters, by track.
    pub totals: FxHashMap<u64, f64>,
    /// Before there were tracks, a sequence was one thread, as (pid, tid), and times were microseconds since the last.
    pub thread: Option<(i64, i64)>,
    pub thread_clock_us: i64,
    default_clock: Option<u64>,
    clocks: Vec<OwnClock>,
    texts: FxHashMap<(u32, u64), StrId>,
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

    #[inline]
    pub fn update(&mut self, packet: &Packet, strings: &mut Strings) {
        self.is_lost |= packet.follows_loss;
        if packet.clears_state() {
            *self = Self { clocks: std::mem::take(&mut self.clocks), thread: self.thread, ..Self::default() };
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
                _ => continue,
            };
            self.texts.insert((kind, id.unsigned()), text);
        }
        match packet.data {
            Some((field::CLOCK_SNAPSHOT, snapshot)) => self.set_clocks(snapshot),
            Some((field::THREAD_DESCRIPTOR, thread)) => {
                let [_, pid, tid, _, _, _, now] = thread.by_number().map(|value| or_default(value).signed());
                (self.thread, self.thread_clock_us) = (Some((pid, tid)), now);
            }
            _ => {}
        }
    }

    fn set_defaults(&mut self, defaults: Wire) {
        let by_number = defaults.by_number::<59>();
        self.default_clock = by_number[58].map(Wire::unsigned);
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

    fn set_clocks(&mut self, snapshot: Wire) {
        let shared = clocks::readings(snapshot).find(|reading| !OF_SEQUENCE.contains(&reading.clock));
        for latest in clocks::readings(snapshot).filter(|reading| OF_SEQUENCE.contains(&reading.clock)) {
            self.clocks.retain(|own| own.latest.clock != latest.clock);
            self.clocks.push(OwnClock {
                latest,
                tie: shared.map(|shared| (shared.clock, shared.ts.saturating_sub(latest.ts))),
            });
        }
    }

    /// `None` for a clock of this sequence whose snapshot was lost.
    #[inline]
    pub fn trace_time(&mut self, timestamp: u64, clock: Option<u64>, clocks: &Clocks) -> Option<i64> {
        let (clock, timestamp) = (clock.or(self.default_clock).unwrap_or(BOOT_TIME), i64::try_from(timestamp).ok()?);
        if !OF_SEQUENCE.contains(&clock) {
            return Some(clocks.trace_time(clock, timestamp));
        }
        let OwnClock { latest, tie } = self.clocks.iter_mut().find(|own| own.latest.clock == clock)?;
        let from = if latest.is_incremental { latest.ts } else { 0 };
        latest.ts = from.saturating_add(timestamp.saturating_mul(latest.unit));
        Some(tie.map_or(latest.ts, |(shared, offset)| clocks.trace_time(shared, latest.ts.saturating_add(offset))))
    }
}
