//! How full the KV cache was.

use tracedrop_base::TimeRange;
use tracedrop_model::serving::{KV_BLOCKS, is_kv_counter};
use tracedrop_model::{Point, ProcessIx, Run};

struct Pool {
    process: Option<ProcessIx>,
    /// The free blocks. NaN while they are not known.
    free: Vec<Point>,
    /// The stated size, or else the most blocks that were ever free.
    least_size: f64,
}

impl Pool {
    fn reading_at(&self, ts: i64) -> Option<&Point> {
        self.free[..self.free.partition_point(|point| point.ts <= ts)].last().filter(|point| !point.value.is_nan())
    }

    /// The last one.
    fn reading_in(&self, time: TimeRange) -> Option<&Point> {
        self.reading_at(time.end).filter(|reading| reading.ts >= time.start)
    }

    fn least_used(&self, reading: &Point) -> f64 {
        1.0 - reading.value / self.least_size
    }
}

pub struct Reading {
    pub ts: i64,
    pub free: f64,
    /// The share of its pool's blocks in use.
    pub used: Option<f64>,
}

#[derive(Default)]
pub struct KvCache {
    /// One for each counter; with data parallelism each group has its own.
    pools: Vec<Pool>,
    /// No file states the size, and the cache was never read while it was empty.
    pub lacks_size: bool,
}

impl KvCache {
    /// Each of `lulls` runs from the end of a step to the reply after which no request was left.
    pub fn new(run: &Run, lulls: &[TimeRange]) -> Self {
        let stated = run.metadata.iter().filter(|(key, _)| key == KV_BLOCKS);
        let stated = stated.filter_map(|&(_, blocks)| run.args.read(blocks).value().real()).fold(1.0, f64::max);
        let pools = run.tracks.iter().filter(|track| is_kv_counter(run, track)).filter_map(|track| {
            let free: Vec<_> = track.points()?.iter().filter(|point| !point.value.is_nan()).copied().collect();
            let least_size = free.iter().map(|point| point.value).fold(stated, f64::max);
            Some(Pool { process: track.process, free, least_size })
        });
        let mut pools: Vec<_> = pools.collect();
        let was_read_empty = |pool: &Pool| {
            lulls.iter().filter_map(|&lull| pool.reading_in(lull)).any(|reading| reading.value == pool.least_size)
        };
        let lacks_size = stated <= 1.0 && !pools.iter().all(was_read_empty);
        // `chrome_tracing.json` has no readings for vLLM's frees, so its last reading would hold while the server is idle.
        for pool in &mut pools {
            let value = if lacks_size { f64::NAN } else { pool.least_size };
            let unread = lulls.iter().filter(|&&lull| pool.reading_in(lull).is_none());
            let emptied: Vec<_> = unread.map(|lull| Point { ts: lull.end, value }).collect();
            pool.free.extend(emptied);
            pool.free.sort_by_key(|point| point.ts);
        }
        Self { pools, lacks_size }
    }

    /// The share in use of the fullest pool: of those of `scheduler`, if it has any. Without the size it is a lower bound.
    pub fn least_used_at(&self, scheduler: Option<ProcessIx>, ts: i64) -> Option<f64> {
        let has_own = self.pools.iter().any(|pool| pool.process == scheduler);
        let pools = self.pools.iter().filter(|pool| !has_own || pool.process == scheduler);
        pools.filter_map(|pool| Some(pool.least_used(pool.reading_at(ts)?))).reduce(f64::max)
    }

    /// The free blocks of the pool that has the fewest.
    pub fn free_at(&self, ts: i64) -> Option<f64> {
        self.pools.iter().filter_map(|pool| Some(pool.reading_at(ts)?.value)).reduce(f64::min)
    }

    /// Pool by pool.
    pub fn readings(&self) -> impl Iterator<Item = Reading> {
        self.pools.iter().flat_map(move |pool| {
            pool.free.iter().filter(|point| !point.value.is_nan()).map(move |point| Reading {
                ts: point.ts,
                free: point.value,
                used: (!self.lacks_size).then(|| pool.least_used(point)),
            })
        })
    }

    /// When any pool changed, in order.
    pub fn times(&self) -> Vec<i64> {
        let mut times: Vec<_> = self.pools.iter().flat_map(|pool| &pool.free).map(|point| point.ts).collect();
        times.sort_unstable();
        times
    }
}
