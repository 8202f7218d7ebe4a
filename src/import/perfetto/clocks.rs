//! From each clock to the trace's own, by the snapshots that read several clocks at one moment.

use rustc_hash::FxHashMap;

use crate::protobuf::{Wire, or_default};

pub const MONOTONIC: u64 = 3;
pub const MONOTONIC_RAW: u64 = 5;
pub const BOOT_TIME: u64 = 6;
/// Clocks with these ids belong to one sequence.
pub const OF_SEQUENCE: std::ops::Range<u64> = 64..128;

#[derive(Clone, Copy)]
pub struct Reading {
    pub clock: u64,
    /// In nanoseconds.
    pub ts: i64,
    pub unit: i64,
    pub is_incremental: bool,
}

pub fn readings(snapshot: Wire<'_>) -> impl Iterator<Item = Reading> {
    snapshot.fields().filter(|&(number, _)| number == 1).map(|(_, clock)| {
        let [_, clock, ts, is_incremental, unit] = clock.by_number().map(|value| or_default(value).signed());
        let unit = unit.max(1);
        Reading { clock: clock as u64, ts: ts.saturating_mul(unit), unit, is_incremental: is_incremental != 0 }
    })
}

#[derive(Default)]
pub struct Clocks {
    primary: Option<u64>,
    /// For each clock, by time: from when on what to add.
    offsets: FxHashMap<u64, Vec<(i64, i64)>>,
}

impl Clocks {
    pub fn add(&mut self, snapshot: Wire) {
        self.primary = self.primary.or(snapshot.by_number::<3>()[2].map(Wire::unsigned));
        let primary = self.primary.unwrap_or(BOOT_TIME);
        let shared: Vec<_> = readings(snapshot).filter(|reading| !OF_SEQUENCE.contains(&reading.clock)).collect();
        let direct = shared.iter().find(|reading| reading.clock == primary);
        let Some(known) = direct.or_else(|| shared.iter().find(|reading| self.offsets.contains_key(&reading.clock)))
        else {
            return;
        };
        let (known_clock, now) = (known.clock, self.trace_time(known.clock, known.ts));
        for reading in shared.iter().filter(|reading| reading.clock != known_clock) {
            let offsets = self.offsets.entry(reading.clock).or_default();
            let place = offsets.partition_point(|&(from, _)| from <= reading.ts);
            offsets.insert(place, (reading.ts, now.saturating_sub(reading.ts)));
        }
    }

    /// A clock that no snapshot ties to the others is taken as it is.
    #[inline]
    pub fn trace_time(&self, clock: u64, ts: i64) -> i64 {
        let Some(offsets) = self.offsets.get(&clock) else { return ts };
        let (_, offset) = offsets[offsets.partition_point(|&(from, _)| from <= ts).saturating_sub(1)];
        ts.saturating_add(offset)
    }
}
