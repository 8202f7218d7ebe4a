//! What an LLM server did with each request, worked out from a capture's slices alone.
//!
//! [`read`] turns the slices into requests and steps. The detectors then mark what went wrong on those, and both the
//! findings and the account of a single request read the marks. Times here are on the run's own clock.

mod account;
mod compare;
mod curves;
mod findings;
mod kv_cache;
mod latency;
mod load;
mod prefill;
mod queueing;
mod read;
mod request;
mod slow_workers;
mod stalls;
mod tables;
mod waterfall;

use std::rc::Rc;

use tracedrop_base::TimeRange;
use tracedrop_model::serving::{RequestIds, is_capture};
use tracedrop_model::{Pace, ProcessIx, Run, SliceIx};
use tracedrop_trace::{Footprint, Inputs, OpenRun, Trace};

pub use self::compare::REQUESTS;
pub use self::findings::findings;
use self::request::Request;
pub use self::tables::{RequestRows, tables};
use crate::distribution::percentile;

/// One batch, from its scheduling to the end of its run.
struct Step {
    slice: SliceIx,
    scheduler: ProcessIx,
    scheduling: TimeRange,
    /// `None` when only its scheduling was recorded.
    running: Option<TimeRange>,
    size: u32,
    prefills: u32,
    tokens: Option<u32>,
    load: load::Load,
    /// Whether requests were passed over because the KV cache was full.
    lacks_blocks: bool,
    /// How much longer it took for a slow worker.
    slowed_by: i64,
    /// How long its prefills kept decoding requests from their next token.
    holds_decode: i64,
}

impl Step {
    fn time(&self) -> TimeRange {
        self.running.map_or(self.scheduling, |running| running.union(self.scheduling))
    }

    fn duration(&self) -> i64 {
        self.running.unwrap_or(self.scheduling).duration()
    }
}

/// One worker's part of a step.
struct Forward {
    step: u32,
    slice: SliceIx,
    time: TimeRange,
}

/// A process that forms batches. With data parallelism, or prefill split from decode, a capture has several.
struct Scheduler {
    process: ProcessIx,
    /// Indexes of its steps, by time.
    steps: Vec<u32>,
    /// The median time from one step's end to the next one's.
    usual_step: i64,
    stalls: Vec<stalls::Stall>,
}

pub struct Serving {
    ids: RequestIds,
    /// By start.
    requests: Vec<Request>,
    /// By start.
    steps: Vec<Step>,
    schedulers: Vec<Scheduler>,
    kv_cache: kv_cache::KvCache,
    slow_periods: Vec<slow_workers::SlowPeriod>,
}

impl Footprint for Serving {
    fn bytes(&self) -> usize {
        let own = |request: &Request| size_of::<Request>() + request.steps.bytes() + request.tokens.bytes();
        self.requests.iter().map(own).sum::<usize>() + size_of_val(&self.steps[..])
    }
}

impl Serving {
    /// It has no requests if the run is no capture.
    pub async fn of(trace: &Trace, run: &OpenRun, pace: &Pace) -> Rc<Self> {
        if !is_capture(run) {
            return Rc::new(Self::new(&Run::default(), pace).await);
        }
        trace.cache.get(run.id, Inputs::EVENTS.of_run(run.id), Self::new(run, pace)).await
    }

    async fn new(run: &Run, pace: &Pace) -> Self {
        let read::Recorded { ids, mut requests, mut steps, forwards, end } = read::read(run, pace).await;
        let kv_cache = kv_cache::KvCache::new(run);
        let mut schedulers = schedulers(&steps);
        let slow_periods = slow_workers::find(run, &forwards, &mut steps);
        pace.breathe().await;
        let is_alone = schedulers.len() == 1;
        for scheduler in &mut schedulers {
            let stays = load::stays(scheduler, is_alone, &requests, &steps, end);
            load::measure(scheduler, &stays, &kv_cache, &mut steps);
            pace.breathe().await;
            scheduler.stalls = stalls::find(scheduler, &stays, &steps, &mut requests, end);
            queueing::mark(scheduler, &mut steps);
            prefill::mark(scheduler, &mut steps);
            pace.breathe().await;
        }
        Self { ids, requests, steps, schedulers, kv_cache, slow_periods }
    }

    fn id_of(&self, request: &Request) -> &str {
        &self.ids.names[request.id]
    }

    /// The requests in flight during `range`, with their numbers.
    fn requests_in(&self, range: TimeRange) -> impl Iterator<Item = (u32, &Request)> + Clone {
        let begun = &self.requests[..self.requests.partition_point(|request| request.start < range.end)];
        (0..).zip(begun).filter(move |(_, request)| request.last_seen >= range.start)
    }
}

impl Scheduler {
    fn own<'a>(&'a self, steps: &'a [Step]) -> impl Iterator<Item = &'a Step> + Clone {
        self.steps.iter().map(|&step| &steps[step as usize])
    }
}

fn schedulers(steps: &[Step]) -> Vec<Scheduler> {
    let mut by_process = std::collections::BTreeMap::<_, Vec<u32>>::new();
    for (index, step) in (0..).zip(steps) {
        by_process.entry(step.scheduler).or_default().push(index);
    }
    let scheduler = |(process, own): (_, Vec<u32>)| {
        let periods =
            own.windows(2).map(|pair| steps[pair[1] as usize].time().end - steps[pair[0] as usize].time().end);
        let usual_step = median(periods).unwrap_or_else(|| steps[own[0] as usize].duration());
        Scheduler { process, steps: own, usual_step, stalls: Vec::new() }
    };
    by_process.into_iter().map(scheduler).collect()
}

fn median(values: impl IntoIterator<Item = i64>) -> Option<i64> {
    percentile(&mut Vec::from_iter(values), 0.5).map(|median| median as i64)
}
