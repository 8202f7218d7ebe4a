//! Events whose samples are changes to a balance, such as the bytes that are allocated and freed.

use rustc_hash::FxHashMap;
use tracedrop_base::TimeRange;

use crate::{Sample, SampledEvent};

/// The name of the event whose samples are the allocations that failed.
pub const OUT_OF_MEMORY: &str = "out of memory";

/// The name of the one frame of a block whose allocation was not recorded.
pub const BEFORE_HISTORY: &str = "[allocated before the history]";

/// The moment in a range at which a balance was highest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peak {
    /// How many of the event's samples make it up.
    pub samples: usize,
    pub ts: i64,
    pub level: f64,
}

impl SampledEvent {
    /// The first peak of the samples that `is_chosen`. It may be the balance with which `range` begins.
    pub fn peak_in(&self, range: TimeRange, is_chosen: impl Fn(&Sample) -> bool) -> Peak {
        let indexes = self.indexes_in(range);
        let earlier = self.samples.pieces(0..indexes.start).flatten().filter(|sample| is_chosen(sample));
        let mut level = earlier.fold(0.0, |level, sample| level + sample.weight);
        let ts = self.samples.get(0).map_or(range.start, |first| first.ts.max(range.start));
        let mut peak = Peak { samples: indexes.start, ts, level };
        for (index, sample) in indexes.zip(self.samples_in(range)).filter(|(_, sample)| is_chosen(sample)) {
            level += sample.weight;
            if level > peak.level {
                peak = Peak { samples: index + 1, ts: sample.ts, level };
            }
        }
        peak
    }

    /// The additions before `ts` that have not been taken back by then, each moved to `ts`.
    pub fn carried_to(&self, ts: i64) -> Vec<Sample> {
        let (mut taken_back, mut carried) = (FxHashMap::<_, u32>::default(), Vec::new());
        for index in (0..self.samples.partition_point(|sample| sample.ts < ts)).rev() {
            let sample = self.samples[index];
            let count = taken_back.entry((sample.thread, sample.stack, sample.weight.abs().to_bits())).or_default();
            match (sample.weight.is_sign_negative(), *count) {
                (true, _) => *count += 1,
                (false, 0) => carried.push(Sample { ts, ..sample }),
                (false, _) => *count -= 1,
            }
        }
        carried
    }
}
