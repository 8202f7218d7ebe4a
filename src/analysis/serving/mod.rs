//! What an LLM server did with each request.
//!
//! There is one model of a request, with three sources: [`read`] takes requests and steps from a capture of
//! msServiceProfiler, [`servers`] takes requests from vLLM's and SGLang's spans, and [`clients`] from a benchmark's result.
//! The detectors then mark what went wrong on those, and both the findings and the account of a single request read the
//! marks. Times here are on the run's own clock.

mod account;
mod clients;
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
mod servers;
mod slow_workers;
mod source;
mod stalls;
mod sweep;
mod tables;
mod troubles;
mod waterfall;

use std::cell::OnceCell;
use std::rc::Rc;

use tracedrop_base::TimeRange;
use tracedrop_json::Value;
use tracedrop_model::serving::benchmark::{Benchmark, is_benchmark};
use tracedrop_model::serving::{RequestIds, has_request_spans, is_capture};
use tracedrop_model::{Pace, ProcessIx, Run, SliceIx};
use tracedrop_protocol::serving::{Latency, Percentiles};
use tracedrop_trace::{Footprint, Inputs, OpenRun, Trace};

pub use self::compare::REQUESTS;
pub use self::findings::findings;
use self::load::Coverage;
use self::request::{AtServer, Request};
pub use self::sweep::sweep;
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

#[derive(Default)]
enum Origin {
    #[default]
    Capture,
    Spans,
    Benchmark(Box<Benchmark>),
}

#[derive(Default)]
pub struct Serving {
    origin: Origin,
    /// False for a benchmark that did not record when it sent its requests.
    has_times: bool,
    /// From the first request to the end of the last.
    busy_time: TimeRange,
    ids: RequestIds,
    /// By start.
    requests: Vec<Request>,
    /// By start.
    steps: Vec<Step>,
    schedulers: Vec<Scheduler>,
    kv_cache: kv_cache::KvCache,
    slow_periods: Vec<slow_workers::SlowPeriod>,
    /// Where there are no steps to look at.
    troubles: Vec<troubles::Trouble>,
    /// Of all requests. Many views ask for them, and there may be millions of tokens.
    whole_percentiles: [OnceCell<Option<Percentiles>>; Latency::ALL.len()],
}

impl Footprint for Serving {
    fn bytes(&self) -> usize {
        let own = |request: &Request| {
            let joined =
                request.server.as_ref().map_or(0, |server| size_of::<AtServer>() + server.request.tokens.bytes());
            size_of::<Request>() + request.steps.bytes() + request.tokens.bytes() + joined
        };
        self.requests.iter().map(own).sum::<usize>() + size_of_val(&self.steps[..])
    }
}

impl Serving {
    /// It has no requests if the run is of none of the three sources.
    pub async fn of(trace: &Trace, run: &OpenRun, pace: &Pace) -> Rc<Self> {
        if is_benchmark(run) {
            // It depends on the other runs too, since their spans join it.
            trace.cache.get(run.id, Inputs::EVENTS, Self::of_benchmark(trace, run, pace)).await
        } else if has_request_spans(run) {
            Self::of_spans(trace, run, pace).await
        } else if is_capture(run) {
            trace.cache.get(run.id, Inputs::EVENTS.of_run(run.id), Self::of_capture(run, pace)).await
        } else {
            Rc::default()
        }
    }

    async fn of_capture(run: &Run, pace: &Pace) -> Self {
        let read::Recorded { ids, mut requests, mut steps, forwards, end } = read::read(run, pace).await;
        let kv_cache = kv_cache::KvCache::new(run, &load::lulls(&requests, &steps));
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
        Self { steps, schedulers, kv_cache, slow_periods, ..Self::with_requests(Origin::Capture, ids, requests, true) }
    }

    async fn of_spans(trace: &Trace, run: &OpenRun, pace: &Pace) -> Rc<Self> {
        let read = async {
            let mut ids = RequestIds::default();
            let requests = servers::read(run, &mut ids, pace).await;
            Self::with_requests(Origin::Spans, ids, requests, true).with_troubles()
        };
        trace.cache.get(run.id, Inputs::EVENTS.of_run(run.id), read).await
    }

    async fn of_benchmark(trace: &Trace, run: &OpenRun, pace: &Pace) -> Self {
        let mut ids = RequestIds::default();
        let mut requests = clients::read(run, &mut ids, pace).await;
        let mut servers = Vec::new();
        for run in trace.runs().iter().filter(|run| has_request_spans(run) && !is_benchmark(run)) {
            servers.push((run.id, Self::of_spans(trace, run, pace).await));
        }
        let servers: Vec<_> = servers.iter().map(|(run, serving)| (*run, &**serving)).collect();
        clients::join(&mut requests, &ids, &servers, pace).await;
        let origin = Origin::Benchmark(Benchmark::of(run).into());
        Self::with_requests(origin, ids, requests, run.range.is_some()).with_troubles()
    }

    fn with_requests(origin: Origin, ids: RequestIds, requests: Vec<Request>, has_times: bool) -> Self {
        let busy_time = requests.iter().map(Request::time).reduce(TimeRange::union).unwrap_or_default();
        Self { origin, has_times, busy_time, ids, requests, ..Self::default() }
    }

    fn with_troubles(mut self) -> Self {
        if self.has_times {
            self.troubles = troubles::find(&self);
        }
        // The server's run reports what its spans show. A client adds only what the times of its tokens do.
        if self.requests.iter().any(|request| request.server.is_some()) {
            let has_token_times = self.has_token_times();
            self.troubles.retain(|trouble| {
                has_token_times
                    && !matches!(trouble.kind, troubles::Kind::Backlog { .. } | troubles::Kind::BehindPrefill { .. })
            });
            if !has_token_times {
                self.requests.iter_mut().for_each(|request| request.stalls = request.at_server().stalls.clone());
            }
        }
        troubles::mark_stalls(&mut self.troubles, &mut self.requests);
        self
    }

    fn benchmark(&self) -> Option<&Benchmark> {
        match &self.origin {
            Origin::Benchmark(benchmark) => Some(benchmark),
            _ => None,
        }
    }

    fn has_token_times(&self) -> bool {
        self.requests.iter().any(|request| request.tokens.len() > 1)
    }

    /// When the `wanted` requests had arrived and were not admitted or, for all that a client knows, had no token yet.
    fn unserved(&self, wanted: impl Fn(&Request) -> bool) -> Coverage {
        let requests = self.requests.iter().filter(|request| request.error.is_none() && wanted(request));
        Coverage::new(
            requests.map(|request| request.at_server().edges()).map(|edges| TimeRange::new(edges[0], edges[2])),
        )
    }

    fn id_of(&self, request: &Request) -> &str {
        &self.ids.names[request.id]
    }

    /// The requests in flight during `range`, with their numbers.
    fn requests_in(&self, range: TimeRange) -> impl Iterator<Item = (u32, &Request)> + Clone {
        let range = if self.has_times { range } else { TimeRange::ALL };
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

/// A request that a saved page has cut at the edge of a range still states the latencies of the whole.
fn is_cropped(args: Value) -> bool {
    args.raw_members().any(|(key, _)| key == b"cut_by_crop")
}

fn median(values: impl IntoIterator<Item = i64>) -> Option<i64> {
    percentile(&mut Vec::from_iter(values), 0.5).map(|median| median as i64)
}
