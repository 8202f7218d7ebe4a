//! Periods in which one worker's forward passes took longer than they should, and the whole step waited for it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use tracedrop_base::TimeRange;
use tracedrop_model::{Run, TrackIx};

use super::{Forward, Step, median};

/// Against its peers in the same step. They do the same work, so they differ by little.
const SLOWER_THAN_PEERS: f64 = 1.15;
/// Against steps of like size, when it has no peers.
const SLOWER_THAN_USUAL: f64 = 1.4;
const LEAST_EXCESS_NS: i64 = 1_000_000;
/// Fewer slow steps than this are jitter, unless they add up to more than [`GLARING`] times the expected.
const FEWEST_STEPS: usize = 3;
const GLARING: f64 = 3.0;
/// A period goes on over this many steps that look normal.
const STEPS_BRIDGED: usize = 2;
const LIKE_STEPS: usize = 61;

pub struct SlowPeriod {
    pub worker: TrackIx,
    pub time: TimeRange,
    pub steps: Vec<u32>,
    /// The time that it took over the time expected.
    pub factor: f64,
    pub has_peers: bool,
}

/// A worker's time in a step, and what it should have been.
#[derive(Clone, Copy)]
struct Pass {
    step: u32,
    worker: TrackIx,
    time: TimeRange,
    taken: i64,
    expected: Option<i64>,
    has_peers: bool,
}

impl Pass {
    fn excess(&self) -> Option<i64> {
        let (expected, ratio) = (self.expected?, if self.has_peers { SLOWER_THAN_PEERS } else { SLOWER_THAN_USUAL });
        let excess = self.taken - expected;
        (excess >= LEAST_EXCESS_NS && self.taken as f64 >= expected as f64 * ratio).then_some(excess)
    }
}

/// Notes the delay on the steps.
pub fn find(run: &Run, forwards: &[Forward], steps: &mut [Step]) -> Vec<SlowPeriod> {
    let mut passes = passes(run, forwards);
    compare_with_peers(&mut passes);
    compare_with_like_steps(&mut passes, steps);
    passes.sort_by_key(|pass| pass.worker);
    let mut periods = Vec::new();
    for own in passes.chunk_by(|a, b| a.worker == b.worker) {
        let slow: Vec<_> =
            own.iter().enumerate().filter_map(|(place, pass)| Some((place, pass, pass.excess()?))).collect();
        for period in slow.chunk_by(|a, b| b.0 - a.0 <= STEPS_BRIDGED + 1) {
            let sum = |part: fn(&Pass, i64) -> i64| {
                period.iter().map(|&(_, pass, excess)| part(pass, excess) as f64).sum::<f64>()
            };
            let factor = sum(|pass, _| pass.taken) / sum(|pass, excess| pass.taken - excess).max(1.0);
            let (first, last) = (period[0].1, period[period.len() - 1].1);
            if period.len() < FEWEST_STEPS && factor < GLARING {
                continue;
            }
            for &(_, pass, excess) in period {
                let step = &mut steps[pass.step as usize];
                step.slowed_by = step.slowed_by.max(excess);
            }
            let steps = period.iter().map(|(_, pass, _)| pass.step).collect();
            periods.push(SlowPeriod {
                worker: first.worker,
                time: first.time.union(last.time),
                steps,
                factor,
                has_peers: first.has_peers,
            });
        }
    }
    periods
}

/// By step. A worker may pass through the model more than once in a step, as for speculative decoding.
fn passes(run: &Run, forwards: &[Forward]) -> Vec<Pass> {
    let mut passes = BTreeMap::new();
    for forward in forwards {
        let (step, worker, time) = (forward.step, forward.slice.track, forward.time);
        let key = (step, run.tracks[worker.index()].process);
        let pass = passes.entry(key).or_insert(Pass { step, worker, time, taken: 0, expected: None, has_peers: false });
        // A `forward` inside another is no further work.
        pass.taken += if pass.taken == 0 { time.duration() } else { (time.end - time.start.max(pass.time.end)).max(0) };
        pass.time = pass.time.union(time);
    }
    passes.into_values().collect()
}

fn compare_with_peers(passes: &mut [Pass]) {
    for peers in passes.chunk_by_mut(|a, b| a.step == b.step).filter(|peers| peers.len() > 1) {
        let mut taken: Vec<_> = peers.iter().map(|pass| pass.taken).collect();
        // The lower median, so that of two workers the faster sets the pace.
        let expected = *taken.select_nth_unstable((peers.len() - 1) / 2).1;
        peers.iter_mut().for_each(|pass| (pass.expected, pass.has_peers) = (Some(expected), true));
    }
}

fn compare_with_like_steps(passes: &mut [Pass], steps: &[Step]) {
    let alone = passes.iter_mut().filter(|pass| !pass.has_peers);
    let mut alone: Vec<_> = alone.filter_map(|pass| Some((steps[pass.step as usize].tokens?.max(1), pass))).collect();
    // Equals are shuffled, or a slow step's neighbours would be the slow steps around it.
    alone.sort_by_key(|(tokens, pass)| (*tokens, FxBuildHasher.hash_one(pass.step)));
    for index in 0..alone.len() {
        let first = index.saturating_sub(LIKE_STEPS / 2).min(alone.len().saturating_sub(LIKE_STEPS));
        let like = &alone[first..alone.len().min(first + LIKE_STEPS)];
        // Time grows at most in proportion to tokens, which bounds a step that is larger than its neighbours.
        let larger = (f64::from(alone[index].0) / f64::from(like[like.len() / 2].0)).max(1.0);
        let usual = median(like.iter().map(|(_, pass)| pass.taken));
        alone[index].1.expected = usual.map(|usual| (usual as f64 * larger) as i64);
    }
}
