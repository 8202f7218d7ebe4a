//! Collects samples in any order.

use rustc_hash::FxHashMap;
use tracedrop_base::TimeRange;

use super::{Keyed, RunBuilder, Unsorted};
use crate::{CpuTime, OsId, Pace, Sample, SampleCounts, SampledEvent, ThreadIx};

/// An event's place among those that its builder was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EventKey(usize);

pub(super) struct PendingEvent {
    event: SampledEvent,
    samples: Unsorted<Sample>,
    /// What the usual gap between a thread's samples measures, if the event is sampled at a steady rate.
    clock: Option<Clock>,
    is_secondary: bool,
}

#[derive(Clone, Copy)]
enum Clock {
    Cpu,
    Wall,
}

impl Keyed for Sample {
    type Key = i64;

    #[inline]
    fn key(&self) -> i64 {
        self.ts
    }
}

impl RunBuilder {
    /// The first event that gets any samples is the run's default.
    pub fn add_event(&mut self, event: SampledEvent) -> EventKey {
        self.events.push(PendingEvent { event, samples: Unsorted::default(), clock: None, is_secondary: false });
        EventKey(self.events.len() - 1)
    }

    /// For an event that is sampled at a steady rate of CPU time which the file does not state. The rate is then taken
    /// from the usual gap between a thread's samples.
    pub fn add_periodic_event(&mut self, event: SampledEvent) -> EventKey {
        let key = self.add_event(event);
        self.events[key.0].clock = Some(Clock::Cpu);
        key
    }

    /// As [`Self::add_periodic_event`], for a profiler that samples a thread whether it runs or is blocked.
    pub fn add_wall_clock_event(&mut self, event: SampledEvent) -> EventKey {
        let key = self.add_event(event);
        self.events[key.0].clock = Some(Clock::Wall);
        key
    }

    /// For an event that is the default only if no other has samples, such as a tracepoint.
    pub fn add_secondary_event(&mut self, event: SampledEvent) -> EventKey {
        let key = self.add_event(event);
        self.events[key.0].is_secondary = true;
        key
    }

    /// For a profile that does not tell its threads apart.
    pub fn add_merged_thread(&mut self) -> ThreadIx {
        let name = self.run.strings.intern("All threads");
        self.add_thread(None, OsId::Text(name))
    }

    #[inline]
    pub fn sample(&mut self, event: EventKey, sample: Sample) {
        if self.events[event.0].event.has_times {
            self.cover(sample.ts);
        }
        self.events[event.0].samples.push(sample);
    }

    /// As [`Self::sample`], for a row that merges `count` samples, in an event whose counts are listed.
    pub fn merged_sample(&mut self, event: EventKey, sample: Sample, count: u32) {
        if let SampleCounts::Listed(counts) = &mut self.events[event.0].event.counts {
            counts.push(count);
        }
        self.sample(event, sample);
    }

    /// Says how many nanoseconds the thread of a sample ran since its last.
    pub fn measure_sample(&mut self, event: EventKey, sample: &Sample, cpu_time: f64) {
        let event = &mut self.events[event.0].event;
        event.cpu_time = CpuTime::Measured;
        event.measured.push(((sample.thread, sample.ts), cpu_time));
    }
}

pub(super) async fn finish(mut pending: Vec<PendingEvent>, offset: i64, pace: &Pace) -> Vec<SampledEvent> {
    pending.sort_by_key(|pending| pending.is_secondary);
    let mut events = Vec::new();
    for PendingEvent { mut event, samples, clock, .. } in pending {
        let offset = if event.has_times { offset } else { 0 };
        for sample in samples.into_sorted() {
            event.samples.push(Sample { ts: sample.ts + offset, ..sample });
            if pace.is_due(1) {
                pace.pause().await;
            }
        }
        event.samples.shrink_to_fit();
        share_out_measured(&mut event, offset);
        if !has_sound_counts(&event) {
            event.counts = SampleCounts::One;
        }
        match clock {
            Some(Clock::Cpu) => event.cpu_time = usual_gap(&event).map_or(event.cpu_time, CpuTime::PerSample),
            Some(Clock::Wall) if event.weighs_by_count() => event.wall_interval = usual_gap(&event),
            _ => {}
        }
        if !event.samples.is_empty() {
            events.push(event);
        }
    }
    events
}

/// Formats whose weights usually count samples also carry fractions, differences, and periods in cycles or nanoseconds.
/// The last are told by their sum, as no profile has four billion samples.
fn has_sound_counts(event: &SampledEvent) -> bool {
    let counts = || event.counted_in(TimeRange::ALL).map(|(_, count)| count);
    event.counts == SampleCounts::One
        || counts().all(|count| count >= 0.0 && count.fract() == 0.0) && counts().sum::<f64>() <= u32::MAX.into()
}

/// Samples that a coarse clock puts at one moment get equal shares of their CPU time.
fn share_out_measured(event: &mut SampledEvent, offset: i64) {
    event.measured.sort_by_key(|&(moment, _)| moment);
    let shares = event.measured.chunk_by(|one, other| one.0 == other.0).map(|together| {
        let (thread, ts) = together[0].0;
        ((thread, ts + offset), together.iter().map(|(_, time)| time).sum::<f64>() / together.len() as f64)
    });
    event.measured = shares.filter(|&(_, time)| time > 0.0).collect();
}

/// The mean of the gaps near the median: a long one is a sleep, and perf starts with a burst of short ones.
fn usual_gap(event: &SampledEvent) -> Option<f64> {
    const ENOUGH: usize = 100_000;
    let mut latest = FxHashMap::default();
    let gaps = event.samples.iter().filter_map(|sample| Some(sample.ts - latest.insert(sample.thread, sample.ts)?));
    let mut gaps: Vec<_> = gaps.filter(|&gap| gap > 0).take(ENOUGH).collect();
    gaps.sort_unstable();
    let median = *gaps.get(gaps.len() / 2)?;
    gaps.retain(|&gap| gap >= median / 2 && gap / 2 < median);
    Some(gaps.iter().map(|&gap| gap as f64).sum::<f64>() / gaps.len() as f64)
}
