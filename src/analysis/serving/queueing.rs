//! Periods in which a scheduler left requests in its queue, and whether a full KV cache or a burst was why.

use tracedrop_base::TimeRange;

use super::{Scheduler, Serving, Step};

/// Schedulers keep blocks back for running requests to grow, so admission stops well before the last block is gone.
const KV_TIGHT: f64 = 0.75;
/// From here on the cache is the limit even if the batch is as large as it ever gets.
const KV_FULL: f64 = 0.95;
/// The cache is blamed for a backlog when it explains this share of the waiting.
const KV_SHARE: f64 = 0.25;
/// It is also blamed when a burst fills it this far while requests wait.
const KV_FILLED_BY_BURST: f64 = 0.9;
/// A backlog shorter than this many steps is the normal wait for the next batch.
const FEWEST_STEPS: usize = 5;
/// A backlog goes on when the queue is empty for fewer steps than this.
const STEPS_BRIDGED: usize = 10;
/// Arrivals are a burst when they exceed the mean by this many deviations of random arrivals.
const BURST_DEVIATIONS: f64 = 6.0;

pub enum Cause {
    KvCache { fullest: f64 },
    Burst { arrivals: usize, within: i64 },
}

pub struct Backlog {
    pub cause: Cause,
    pub time: TimeRange,
    /// The most requests that had arrived and were not admitted, as the chart of queue depth counts them.
    pub longest_queue: u32,
    /// The summed waiting that the cause explains.
    pub delay: i64,
}

pub fn mark(scheduler: &Scheduler, steps: &mut [Step]) {
    let batch_limit = scheduler.own(steps).map(|step| step.load.admitted).max().unwrap_or(0);
    for &step in &scheduler.steps {
        let step = &mut steps[step as usize];
        let limit = if step.load.admitted < batch_limit { KV_TIGHT } else { KV_FULL };
        step.lacks_blocks = step.load.passed_over > 0 && step.load.least_kv_used.is_some_and(|used| used >= limit);
    }
}

/// The waiting during a step, less what a slow worker answers for.
fn waiting(step: &Step) -> i64 {
    (step.time().duration() - step.slowed_by).saturating_mul(step.load.passed_over.into())
}

pub fn backlogs(serving: &Serving, scheduler: &Scheduler) -> Vec<Backlog> {
    let steps: Vec<_> = scheduler.own(&serving.steps).collect();
    let queueing: Vec<_> = (0..steps.len()).filter(|&step| steps[step].load.passed_over > 0).collect();
    let periods = queueing.chunk_by(|a, b| b - a <= STEPS_BRIDGED).filter(|period| period.len() >= FEWEST_STEPS);
    let periods = periods.map(|period| &steps[period[0]..=period[period.len() - 1]]);
    let unserved = serving.unserved(|request| {
        request.steps.first().is_none_or(|&first| serving.steps[first as usize].scheduler == scheduler.process)
    });
    let backlog = |period: &[&Step]| {
        let sum = |steps: &[&Step]| steps.iter().map(|step| waiting(step)).fold(0, i64::saturating_add);
        let short_of_blocks: Vec<_> = period.iter().copied().filter(|step| step.lacks_blocks).collect();
        let (all, for_blocks) = (sum(period), sum(&short_of_blocks));
        let time = TimeRange::new(first_passed_over(serving, period[0]), period[period.len() - 1].time().end);
        let burst = burst(serving, time, scheduler.usual_step);
        let fullest = short_of_blocks.iter().filter_map(|step| step.load.least_kv_used).fold(0.0, f64::max);
        let explains_enough = short_of_blocks.len() >= FEWEST_STEPS && for_blocks as f64 >= all as f64 * KV_SHARE;
        if explains_enough || burst.is_some() && fullest >= KV_FILLED_BY_BURST {
            return Some(Backlog {
                cause: Cause::KvCache { fullest },
                time,
                longest_queue: unserved.peak(time),
                delay: for_blocks,
            });
        }
        let (start, arrivals, within) = burst?;
        let since = &period[period.partition_point(|step| step.time().end < start)..];
        let time = TimeRange::new(start, time.end);
        Some(Backlog {
            cause: Cause::Burst { arrivals, within },
            time,
            longest_queue: unserved.peak(time),
            delay: sum(since),
        })
    };
    periods.filter_map(backlog).collect()
}

/// The arrival of the oldest request that a step left in the queue.
fn first_passed_over(serving: &Serving, step: &Step) -> i64 {
    let TimeRange { start, end } = step.scheduling;
    let before = &serving.requests[..serving.requests.partition_point(|request| request.start < start)];
    let latest = before.iter().rev().take((step.load.passed_over + step.load.admitted) as usize);
    latest.filter(|request| request.admitted > Some(end)).map(|request| request.start).min().unwrap_or(start)
}

/// The densest arrivals in `range`, if they are too dense to be chance: their start, number and length.
pub fn burst(serving: &Serving, range: TimeRange, step: i64) -> Option<(i64, usize, i64)> {
    let all = &serving.requests;
    let window = step.saturating_mul(FEWEST_STEPS as i64);
    let mean = all.len() as f64 * window as f64 / (all.last()?.start - all.first()?.start).max(1) as f64;
    let before = |ts: i64| all.partition_point(|request| request.start < ts);
    let windows = (before(range.start)..before(range.end))
        .map(|first| &all[first..before(all[first].start.saturating_add(window.max(1)))]);
    let densest = windows.max_by_key(|requests| requests.len())?;
    let is_burst = densest.len() as f64 > mean + BURST_DEVIATIONS * (mean.sqrt() + 1.0);
    is_burst.then(|| (densest[0].start, densest.len(), densest[densest.len() - 1].start - densest[0].start))
}
