//! From each clock to the trace's own, by the snapshots that read several clocks at one moment.
//!
//! See Perfetto's docs/concepts/clock-sync.md, and `ParseClockSnapshot` and `CalculateClockOffsets` in its proto_trace_reader.cc.

use rustc_hash::FxHashMap;

use crate::protobuf::{Wire, or_default};

pub const MONOTONIC: u64 = 3;
pub const MONOTONIC_RAW: u64 = 5;
pub const BOOT_TIME: u64 = 6;
/// Our id for ftrace's `local` and `global` clocks, which have none in Perfetto.
pub const FTRACE_OWN: u64 = u64::MAX;
/// Clocks with these ids belong to one sequence.
pub const OF_SEQUENCE: std::ops::Range<u64> = 64..128;

/// Of the snapshots that lead from a clock to the primary one.
const LONGEST_CHAIN: usize = 8;
/// Exchanges between two machines that are further apart than this belong to different rounds.
const LONGEST_ROUND: i64 = 30_000_000_000;

#[derive(Clone, Copy)]
pub struct Reading {
    pub clock: u64,
    /// In nanoseconds.
    pub ts: i64,
    /// The nanoseconds in one of the clock's ticks.
    pub unit: i64,
    pub is_incremental: bool,
}

pub fn readings(snapshot: Wire<'_>) -> impl Iterator<Item = Reading> {
    snapshot.repeated(1).map(|clock| {
        let [_, clock, ts, is_incremental, unit] = clock.by_number().map(|value| or_default(value).signed());
        let unit = unit.max(1);
        Reading { clock: clock as u64, ts: ts.saturating_mul(unit), unit, is_incremental: is_incremental != 0 }
    })
}

/// The snapshots of one machine, as the first pass finds them.
#[derive(Default)]
pub struct Snapshots {
    primary: Option<u64>,
    list: Vec<Vec<Reading>>,
    /// For each clock, estimates of how far this machine's is ahead of that of the machine that wrote the trace.
    leads: FxHashMap<u64, Vec<i64>>,
}

impl Snapshots {
    pub fn add(&mut self, snapshot: Wire) {
        self.primary = self.primary.or(snapshot.by_number::<3>()[2].map(Wire::unsigned).filter(|&clock| clock != 0));
        let shared: Vec<_> = readings(snapshot).filter(|reading| !OF_SEQUENCE.contains(&reading.clock)).collect();
        self.list.push(shared);
    }

    /// Only the bundles of the first CPU tie ftrace's clock to the boot clock, and they do so for all.
    pub fn add_ftrace_pair(&mut self, clock: u64, ts: i64, boot_time: i64) {
        let reading = |clock, ts| Reading { clock, ts, unit: 1, is_incremental: false };
        self.list.push(vec![reading(clock, ts), reading(BOOT_TIME, boot_time)]);
    }

    /// A `RemoteClockSync`. In each exchange this machine reads its clocks and then the host reads its own, so every reading lies
    /// about midway between two of the other side's.
    pub fn add_exchanges(&mut self, sync: Wire) {
        let exchanges: Vec<_> = sync.repeated(1).map(|exchange| exchange.by_number::<4>().map(or_default)).collect();
        exchanges.iter().for_each(|[.., own, _]| self.add(*own));
        for pair in exchanges.windows(2) {
            let snapshots = [pair[0][2], pair[0][3], pair[1][2], pair[1][3]];
            let times = snapshots.map(|all| readings(all).map(|one| (one.clock, one.ts)).collect::<FxHashMap<_, _>>());
            for (&clock, &own) in &times[0] {
                let [_, Some(&host), Some(&next_own), Some(&next_host)] = times.each_ref().map(|of| of.get(&clock))
                else {
                    continue;
                };
                if next_own.saturating_sub(own) < LONGEST_ROUND {
                    let leads = [
                        own.midpoint(next_own).saturating_sub(host),
                        next_own.saturating_sub(host.midpoint(next_host)),
                    ];
                    self.leads.entry(clock).or_default().extend(leads);
                }
            }
        }
    }

    /// The clock that the file names as its own.
    pub fn primary(&self) -> Option<u64> {
        self.primary
    }

    /// What to add to this machine's `clock` to reach the same clock of the host.
    pub fn offset_to_host(&self, clock: u64) -> i64 {
        let Some(leads) = self.leads.get(&clock) else { return 0 };
        let sum: i128 = leads.iter().map(|&lead| i128::from(lead)).sum();
        ((sum / leads.len() as i128) as i64).saturating_neg()
    }

    /// Ties each clock to `primary` by the shortest chain of snapshots, in whatever order those were written.
    pub fn into_clocks(self, primary: u64) -> Clocks {
        let mut clocks = Clocks { primary, ..Clocks::default() };
        for reading in self.list.iter().flatten() {
            clocks.reads_primary |= reading.clock == primary;
            clocks.units.extend((reading.unit != 1).then_some((reading.clock, reading.unit)));
        }
        for _ in 0..LONGEST_CHAIN {
            let mut found = FxHashMap::<u64, Vec<_>>::default();
            for snapshot in &self.list {
                let Some(known) = clocks.nearest(snapshot.iter().copied()) else { continue };
                let now = clocks.trace_time(known.clock, known.ts);
                for new in snapshot.iter().filter(|reading| !clocks.is_tied(reading.clock)) {
                    found.entry(new.clock).or_default().push((new.ts, now.saturating_sub(new.ts)));
                }
            }
            if found.is_empty() {
                break;
            }
            found.values_mut().for_each(|offsets| offsets.sort_unstable());
            clocks.offsets.extend(found);
        }
        clocks
    }
}

#[derive(Default)]
pub struct Clocks {
    primary: u64,
    reads_primary: bool,
    /// For each clock, by time: from when on what to add.
    offsets: FxHashMap<u64, Vec<(i64, i64)>>,
    /// Of the clocks that do not tick in nanoseconds.
    units: FxHashMap<u64, i64>,
}

impl Clocks {
    fn is_tied(&self, clock: u64) -> bool {
        clock == self.primary || self.offsets.contains_key(&clock)
    }

    /// Whether times on this clock cannot be put beside the others, in a trace that does describe its clocks.
    #[inline]
    pub fn is_adrift(&self, clock: u64) -> bool {
        self.reads_primary && !self.is_tied(clock)
    }

    /// The reading of the primary clock, or else the first of a clock that is tied to it.
    pub fn nearest(&self, readings: impl Iterator<Item = Reading>) -> Option<Reading> {
        readings.filter(|reading| self.is_tied(reading.clock)).min_by_key(|reading| reading.clock != self.primary)
    }

    #[inline]
    pub fn nanoseconds(&self, clock: u64, ticks: i64) -> i64 {
        self.units.get(&clock).map_or(ticks, |&unit| ticks.saturating_mul(unit))
    }

    /// `ts` is in nanoseconds. A clock that no snapshot ties to the primary one is taken as it is.
    #[inline]
    pub fn trace_time(&self, clock: u64, ts: i64) -> i64 {
        let Some(offsets) = self.offsets.get(&clock) else { return ts };
        let (_, offset) = offsets[offsets.partition_point(|&(from, _)| from <= ts).saturating_sub(1)];
        ts.saturating_add(offset)
    }
}
