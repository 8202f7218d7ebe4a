//! How full the KV cache was.

use tracedrop_model::serving::{KV_BLOCKS, is_kv_counter};
use tracedrop_model::{Point, ProcessIx, Run};

struct Pool {
    process: Option<ProcessIx>,
    /// The share of blocks in use.
    used: Vec<Point>,
}

#[derive(Default)]
pub struct KvCache {
    /// One for each counter; with data parallelism each group has its own.
    pools: Vec<Pool>,
    pub has_guessed_size: bool,
}

impl KvCache {
    pub fn new(run: &Run) -> Self {
        let stated = run.metadata.iter().filter(|(key, _)| key == KV_BLOCKS);
        let stated = stated.filter_map(|&(_, blocks)| run.args.read(blocks).value().real()).fold(1.0, f64::max);
        let pools = run.tracks.iter().filter(|track| is_kv_counter(run, track)).filter_map(|track| {
            let free = track.points()?.iter().filter(|point| !point.value.is_nan());
            // Where no file states the size, the most blocks that were ever free stand for it.
            let size = free.clone().map(|point| point.value).fold(stated, f64::max);
            let used = free.map(|point| Point { value: 1.0 - point.value / size, ..*point }).collect();
            Some(Pool { process: track.process, used })
        });
        let pools: Vec<_> = pools.collect();
        Self { has_guessed_size: stated <= 1.0 && !pools.is_empty(), pools }
    }

    /// `chrome_tracing.json` has no readings for vLLM's frees, so its last reading would hold while the server is idle.
    pub fn empty_at(&mut self, idle_from: impl Iterator<Item = i64> + Clone) {
        for pool in &mut self.pools {
            pool.used.extend(idle_from.clone().map(|ts| Point { ts, value: 0.0 }));
            pool.used.sort_by_key(|point| point.ts);
        }
    }

    /// The share in use of the fullest pool: of those of `scheduler`, if it has any.
    pub fn used_at(&self, scheduler: Option<ProcessIx>, ts: i64) -> Option<f64> {
        let has_own = self.pools.iter().any(|pool| pool.process == scheduler);
        let pools = self.pools.iter().filter(|pool| !has_own || pool.process == scheduler);
        let latest = pools.filter_map(|pool| pool.used[..pool.used.partition_point(|point| point.ts <= ts)].last());
        latest.map(|point| point.value).reduce(f64::max)
    }

    /// Pool by pool.
    pub fn readings(&self) -> impl Iterator<Item = Point> {
        self.pools.iter().flat_map(|pool| pool.used.iter().copied())
    }

    /// When any pool was measured, in order.
    pub fn times(&self) -> Vec<i64> {
        let mut times: Vec<_> = self.readings().map(|point| point.ts).collect();
        times.sort_unstable();
        times
    }
}
