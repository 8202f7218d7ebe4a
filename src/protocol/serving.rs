//! The requests of an LLM server: their latencies, and where their time went.

use serde::{Deserialize, Serialize};
use tracedrop_base::{RunId, SessionRange, SessionTime, SliceRef};

use crate::curve::Plot;
use crate::search::TextSearch;
use crate::slice::ArgumentPlace;
use crate::sql::DatabaseTable;
use crate::{call, table_request};

pub const PAGE: &str = "Serving";
/// The figure that a comparison is judged by when more of a benchmark's requests fail.
pub const SENT_FOR_REPLIES: &str = "Requests sent for 1,000 replies";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Latency {
    FirstToken,
    PerToken,
    InterToken,
    EndToEnd,
}

impl Latency {
    pub const ALL: [Self; 4] = [Self::FirstToken, Self::PerToken, Self::InterToken, Self::EndToEnd];

    pub const fn name(self) -> &'static str {
        match self {
            Self::FirstToken => "TTFT",
            Self::PerToken => "TPOT",
            Self::InterToken => "Inter-token",
            Self::EndToEnd => "End to end",
        }
    }

    pub const fn definition(self) -> &'static str {
        match self {
            Self::FirstToken => "Time to first token: from a request's arrival to its first token",
            Self::PerToken => {
                "Time per output token: from the first token to the last, over the tokens after the first"
            }
            Self::InterToken => "The wait from one token of a request to its next",
            Self::EndToEnd => "From a request's arrival to the end of its reply",
        }
    }
}

/// The parts of a request's life. Stalls are taken out of the phases that they fall in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Outside,
    BeforeEnqueue,
    Queue,
    Prefill,
    ToFirstToken,
    Decode,
    InFlight,
    Stalled,
    Failed,
}

impl Phase {
    pub const ALL: [Self; 9] = [
        Self::Outside,
        Self::BeforeEnqueue,
        Self::Queue,
        Self::Prefill,
        Self::ToFirstToken,
        Self::Decode,
        Self::InFlight,
        Self::Stalled,
        Self::Failed,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::BeforeEnqueue => "Before enqueue",
            Self::Queue => "Queue",
            Self::Prefill => "Prefill",
            Self::Decode => "Decode",
            Self::Stalled => "Stalled",
            Self::Outside => "Outside the server",
            Self::ToFirstToken => "To first token",
            Self::InFlight => "In flight",
            Self::Failed => "Failed",
        }
    }

    pub const fn definition(self) -> &'static str {
        match self {
            Self::BeforeEnqueue => "From arrival until the scheduler took it into its queue, less stalls",
            Self::Queue => "In the scheduler's queue, less stalls",
            Self::Prefill => "From admission to the first token, less stalls",
            Self::Decode => "From the first token to the end of the reply, less stalls",
            Self::Stalled => "Waiting while the server ran nothing",
            Self::Outside => {
                "What the client waited beyond the server's own time: the network, proxies and HTTP handling"
            }
            Self::ToFirstToken => "Queue and prefill, which this source does not tell apart, less stalls",
            Self::InFlight => "The whole of a request whose first token has no known time",
            Self::Failed => "Until the request failed or was cancelled",
        }
    }
}

/// Requests that were in flight during `range`, and whose ids match `search`. As a table it has a row for each, with
/// its number in a hidden last column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestFilter {
    pub run: RunId,
    pub range: Option<SessionRange>,
    pub search: TextSearch,
    pub only_failed: bool,
}
table_request!(RequestFilter);

#[derive(Serialize, Deserialize)]
pub struct GetServingSummary {
    pub run: RunId,
    pub range: Option<SessionRange>,
    pub targets: Vec<(Latency, i64)>,
}
call!(GetServingSummary => ServingSummary);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServingSummary {
    /// With those that failed.
    pub requests: u64,
    pub failed: u64,
    /// In the order of [`Latency::ALL`].
    pub latencies: [Option<Percentiles>; 4],
    /// The rates are NaN if nothing says how long the requests took together.
    pub replies_per_second: f64,
    pub tokens_per_second: f64,
    /// Requests that meet every target, and those that can be judged.
    pub meeting_targets: (u64, u64),
}

/// Where a result has only its summary, the count is 0 and the figures that it does not state are NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Percentiles {
    pub count: u64,
    pub mean: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Statistic {
    Median,
    P90,
    P99,
    Mean,
}

impl Statistic {
    pub const ALL: [Self; 4] = [Self::Median, Self::P90, Self::P99, Self::Mean];

    pub const fn name(self) -> &'static str {
        ["median", "p90", "p99", "mean"][self as usize]
    }

    pub fn of(self, all: Option<Percentiles>) -> Option<f64> {
        all.map(|all| [all.p50, all.p90, all.p99, all.mean][self as usize]).filter(|figure| !figure.is_nan())
    }
}

#[derive(Serialize, Deserialize)]
pub struct GetServingSource(pub RunId);
call!(GetServingSource => ServingSource);

/// What a run's requests were recorded by, and so what can be shown of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServingSource {
    /// It is of msServiceProfiler, and has steps and the KV cache.
    pub is_capture: bool,
    /// It counts the KV cache's free blocks, but does not tell what share of the cache they are.
    pub lacks_kv_size: bool,
    pub has_times: bool,
    /// False for a result that has only its summary.
    pub has_requests: bool,
    /// How many benchmarks are open in all.
    pub benchmarks: u32,
    /// The runs whose spans have joined its requests.
    pub servers: Vec<RunId>,
    /// What it does not record, each with what follows from that or how to record it.
    pub unknown: Vec<(String, String)>,
}

/// Every open benchmark, judged by whether this statistic of each latency is within its target.
#[derive(Clone, Serialize, Deserialize)]
pub struct GetSweep {
    pub targets: Vec<(Latency, i64)>,
    pub statistic: Statistic,
}
call!(GetSweep => Sweep);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sweep {
    /// By replies per second.
    pub points: Vec<SweepPoint>,
    /// The fastest that meets the targets.
    pub best: Option<RunId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepPoint {
    pub run: RunId,
    pub name: String,
    /// The load that was asked for, in words.
    pub load: Option<String>,
    pub summary: ServingSummary,
    /// `None` if there are no targets, or the result lacks a figure that one is about.
    pub meets_targets: Option<bool>,
}

/// A curve over time, for [`crate::curve::CurveSource::Domain`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ServingCurve {
    Latency(Latency),
    KvCache,
    FreeBlocks,
    Queue,
    BatchSize,
    Throughput,
}

impl ServingCurve {
    pub const LOAD: [Self; 5] = [Self::KvCache, Self::FreeBlocks, Self::Queue, Self::BatchSize, Self::Throughput];

    pub fn all() -> impl Iterator<Item = Self> {
        Latency::ALL.map(Self::Latency).into_iter().chain(Self::LOAD)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Latency(latency) => latency.name(),
            Self::KvCache => "KV-cache use",
            Self::FreeBlocks => "Free KV-cache blocks",
            Self::Queue => "Queue depth",
            Self::BatchSize => "Batch size",
            Self::Throughput => "Throughput",
        }
    }

    pub fn definition(self) -> &'static str {
        match self {
            Self::Latency(Latency::InterToken) => "Each request's longest wait between two tokens, at its arrival",
            Self::Latency(latency) => latency.definition(),
            Self::KvCache => "The share of the KV cache's blocks in use; of several pools, the fullest",
            Self::FreeBlocks => "The blocks of the KV cache that no request holds; of several pools, the fewest",
            Self::Queue => {
                "Requests that have arrived and are not admitted, and those that are admitted and not answered. A client can tell them apart only by the first token"
            }
            Self::BatchSize => "The requests in each step's batch",
            Self::Throughput => "Reply tokens per second",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ServingChart {
    Distribution(Latency),
    StepBySize,
    StepByTokens,
}

#[derive(Serialize, Deserialize)]
pub struct GetServingChart {
    pub run: RunId,
    pub range: Option<SessionRange>,
    pub chart: ServingChart,
}
call!(GetServingChart => Plot);

/// With more requests than `rows`, each bar is the slowest of its neighbours, or else `selected`.
#[derive(Serialize, Deserialize)]
pub struct GetWaterfall {
    pub filter: RequestFilter,
    pub rows: u32,
    pub selected: Option<u32>,
}
call!(GetWaterfall => Waterfall);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waterfall {
    pub requests: u32,
    /// By arrival.
    pub bars: Vec<Bar>,
}

/// One request's life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    /// Its place among the requests of its run.
    pub number: u32,
    pub id: String,
    pub time: SessionRange,
    /// In order, and then the stalls, which lie over the others.
    pub parts: Vec<(Phase, SessionRange)>,
    /// The time in each of [`Phase::ALL`].
    pub phases: [i64; Phase::ALL.len()],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum GetRequest {
    Numbered(RunId, u32),
    /// The one that arrived nearest to this time.
    ArrivedAt(RunId, SessionTime),
    /// Of those in flight then, the one with the most of this latency.
    SlowestAt(RunId, SessionTime, Latency),
    /// A row of a slice's `res_list`.
    Listed(ArgumentPlace),
    /// The latest with this id.
    WithId(RunId, String),
}
call!(GetRequest => Option<Account>);

/// Where one request's time went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub run: RunId,
    pub bar: Bar,
    /// The start of its chain of flows. A request with no start time has no slice.
    pub first_slice: Option<SliceRef>,
    /// Of a client's request, the server's span of it.
    pub server_span: Option<SliceRef>,
    /// The client's TTFT less the server's.
    pub outside_before_first_token: Option<i64>,
    pub error: Option<String>,
    pub engine_steps: Option<EngineSteps>,
    /// False if it began before the capture or ended after it.
    pub is_whole: bool,
    /// In the order of [`Latency::ALL`]: its own, and the share of the run's requests that had less.
    pub latencies: [Option<(i64, f64)>; 4],
    pub prompt_tokens: Option<u32>,
    pub reply_tokens: Option<u32>,
    pub steps: Option<u32>,
    /// What held it up, and for how long; the longest first.
    pub causes: Vec<(String, i64)>,
}

/// The steps of a device trace that ran during a request.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EngineSteps {
    /// The part of the request that the device was recorded in.
    pub time: SessionRange,
    pub count: u32,
    pub with_prefill: u32,
    pub first: Option<SliceRef>,
    /// With its length.
    pub longest: Option<(SliceRef, i64)>,
}

/// The tabs of a run's `profiler.db`.
#[derive(Serialize, Deserialize)]
pub struct GetSystemView(pub RunId);
call!(GetSystemView => Vec<SystemTable>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SystemTable {
    pub name: String,
    pub description: String,
    pub table: DatabaseTable,
    /// The place of the column that says when a row began.
    pub time_column: Option<usize>,
}
