//! Sampled stacks, by the event that triggered them.

use std::ops::Range;

use tracedrop_base::TimeRange;
use tracedrop_base::table::Unit;

use crate::{CallGraph, Column, StackId, ThreadIx};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// 0 where the event has no times.
    pub ts: i64,
    /// The period (perf), the value (folded stacks, pprof) or 1. Finite.
    pub weight: f64,
    /// `None` when not even the sampled address is known.
    pub stack: Option<StackId>,
    pub thread: ThreadIx,
    pub cpu: Option<u16>,
    /// It caught the kernel's idle task, or a runtime with nothing to do, and so stands for no CPU time.
    pub is_idle: bool,
}

/// How much CPU time a sample stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CpuTime {
    /// None that is known, as for page faults, allocations and folded stacks.
    #[default]
    Unknown,
    /// Its weight is nanoseconds.
    Weight,
    /// So many nanoseconds each.
    PerSample(f64),
    /// The profiler read the thread's CPU clock: see [`SampledEvent::measured`].
    Measured,
}

/// How many samples each [`Sample`] stands for. Many formats merge equal samples into one row.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum SampleCounts {
    /// One each, or a number that the file does not tell.
    #[default]
    One,
    /// Its weight. The builder turns this into `One` when the weights cannot be numbers of samples.
    Weights,
    /// By the sample's index, for an event with no times, whose samples stay in the order in which they were added.
    Listed(Vec<u32>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SampledEvent {
    /// SQL's `sample.event`, such as `cpu-clock:u`.
    pub name: String,
    /// Of the weights.
    pub unit: Unit,
    pub counts: SampleCounts,
    pub cpu_time: CpuTime,
    /// In nanoseconds, of a profiler that samples threads whether they run or sleep.
    pub wall_interval: Option<f64>,
    /// Ascending: the CPU time of each of a thread's samples at one moment, where it is not zero. Few formats have it,
    /// and a field in [`Sample`] would cost all the others a quarter more memory.
    pub measured: Vec<((ThreadIx, i64), f64)>,
    /// Folded stacks and pprof say how much, but not when.
    pub has_times: bool,
    /// Its samples add to a balance or, with negative weights, take back an earlier one of the same stack. Views then show
    /// what makes up the balance at its [peak](Self::peak_in).
    pub is_balance: bool,
    /// It is one of several measures of the same samples, as each of pprof's sample types is.
    pub shares_samples: bool,
    /// What a profiler recorded in place of stacks, such as Python's cProfile. The samples are an estimate from it.
    pub call_graph: Option<CallGraph>,
    /// By time.
    pub samples: Column<Sample>,
}

impl SampledEvent {
    /// The indexes of the samples in `range`, on the run's own clock. Samples with no times are in every range.
    pub fn indexes_in(&self, range: TimeRange) -> Range<usize> {
        let before = |ts| self.samples.partition_point(|sample| sample.ts < ts);
        if self.has_times { before(range.start)..before(range.end) } else { 0..self.samples.len() }
    }

    pub fn samples_in(&self, range: TimeRange) -> impl Iterator<Item = &Sample> + Clone {
        self.samples.pieces(self.indexes_in(range)).flatten()
    }

    /// Whether the numbers of samples are known. Without times, a row usually merges many samples.
    pub fn has_counts(&self) -> bool {
        self.has_times || self.counts != SampleCounts::One
    }

    /// Whether the weights say nothing but how many samples there were.
    pub fn weighs_by_count(&self) -> bool {
        self.counts == SampleCounts::Weights || self.has_times && self.samples.iter().all(|sample| sample.weight == 1.0)
    }

    /// The number of samples that `sample`, which is at `index`, stands for.
    #[inline]
    pub fn count_at(&self, index: usize, sample: &Sample) -> f64 {
        match &self.counts {
            SampleCounts::One => 1.0,
            SampleCounts::Weights => sample.weight,
            SampleCounts::Listed(counts) => counts.get(index).map_or(1.0, |&count| count.into()),
        }
    }

    /// The samples in `range`, each with the number that it stands for.
    pub fn counted_in(&self, range: TimeRange) -> impl Iterator<Item = (&Sample, f64)> {
        self.indexes_in(range).zip(self.samples_in(range)).map(|(index, sample)| (sample, self.count_at(index, sample)))
    }

    /// The number of samples that all the rows stand for.
    pub fn total_count(&self) -> u64 {
        match &self.counts {
            SampleCounts::One => self.samples.len() as u64,
            _ => {
                let mut total = 0;
                crate::for_each_in_batches(self.counted_in(TimeRange::ALL), |(_, count)| total += count as u64);
                total
            }
        }
    }

    /// Whether wall time is the only time that the samples are known to stand for.
    pub fn has_only_wall_time(&self) -> bool {
        self.wall_interval.is_some() && self.cpu_time == CpuTime::Unknown
    }

    /// The nanoseconds of its thread's life that `sample` stands for, whether the thread ran or slept.
    #[inline]
    pub fn wall_time_of(&self, sample: &Sample) -> Option<f64> {
        let count = if matches!(self.counts, SampleCounts::Weights) { sample.weight } else { 1.0 };
        self.wall_interval.map(|interval| if sample.is_idle { 0.0 } else { interval * count })
    }

    /// In nanoseconds.
    #[inline]
    pub fn cpu_time_of(&self, sample: &Sample) -> Option<f64> {
        match self.cpu_time {
            CpuTime::Unknown => None,
            _ if sample.is_idle => Some(0.0),
            CpuTime::Weight => Some(sample.weight),
            CpuTime::PerSample(interval) => Some(interval),
            CpuTime::Measured => Some(self.measured_time_of(sample)),
        }
    }

    fn measured_time_of(&self, sample: &Sample) -> f64 {
        let place = self.measured.binary_search_by_key(&(sample.thread, sample.ts), |&(moment, _)| moment);
        place.map_or(0.0, |place| self.measured[place].1)
    }
}
