//! The requests of an LLM server: their latencies, and where their time went.

use serde::{Deserialize, Serialize};
use tracedrop_base::{RunId, SessionRange, SessionTime, SliceRef};

use crate::curve::Plot;
use crate::search::TextSearch;
use crate::slice::ArgumentPlace;
use crate::sql::DatabaseTable;
use crate::{call, table_request};

pub const PAGE: &str = "Serving";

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    BeforeEnqueue,
    Queue,
    Prefill,
    Decode,
    Stalled,
}

impl Phase {
    pub const ALL: [Self; 5] = [Self::BeforeEnqueue, Self::Queue, Self::Prefill, Self::Decode, Self::Stalled];

    pub const fn name(self) -> &'static str {
        match self {
            Self::BeforeEnqueue => "Before enqueue",
            Self::Queue => "Queue",
            Self::Prefill => "Prefill",
            Self::Decode => "Decode",
            Self::Stalled => "Stalled",
        }
    }

    pub const fn definition(self) -> &'static str {
        match self {
            Self::BeforeEnqueue => "From arrival until the scheduler took it into its queue, less stalls",
            Self::Queue => "In the scheduler's queue, less stalls",
            Self::Prefill => "From admission to the first token, less stalls",
            Self::Decode => "From the first token to the end of the reply, less stalls",
            Self::Stalled => "Waiting while the server ran nothing",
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
    pub requests: u64,
    /// In the order of [`Latency::ALL`].
    pub latencies: [Option<Percentiles>; 4],
    pub replies_per_second: f64,
    pub tokens_per_second: f64,
    /// Requests that meet every target, and those that can be judged.
    pub meeting_targets: (u64, u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Percentiles {
    pub count: u64,
    pub mean: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

/// A curve over time, for [`crate::curve::CurveSource::Domain`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ServingCurve {
    Latency(Latency),
    KvCache,
    Queue,
    BatchSize,
    Throughput,
}

impl ServingCurve {
    pub const LOAD: [Self; 4] = [Self::KvCache, Self::Queue, Self::BatchSize, Self::Throughput];

    pub fn all() -> impl Iterator<Item = Self> {
        Latency::ALL.map(Self::Latency).into_iter().chain(Self::LOAD)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Latency(latency) => latency.name(),
            Self::KvCache => "KV-cache use",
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
            Self::Queue => {
                "Requests that have arrived and are not admitted, and those that are admitted and not answered"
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
    /// Where the phases before [`Phase::Stalled`] start, and where the last ends.
    pub edges: [SessionTime; 5],
    pub stalls: Vec<SessionRange>,
    /// The time in each of [`Phase::ALL`].
    pub phases: [i64; 5],
}

impl Bar {
    pub fn time(&self) -> SessionRange {
        SessionRange::new(self.edges[0], self.edges[4])
    }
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
}
call!(GetRequest => Option<Account>);

/// Where one request's time went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub run: RunId,
    pub bar: Bar,
    /// The start of its chain of flows.
    pub first_slice: SliceRef,
    /// False if it began before the capture or ended after it.
    pub is_whole: bool,
    /// In the order of [`Latency::ALL`]: its own, and the share of the run's requests that had less.
    pub latencies: [Option<(i64, f64)>; 4],
    pub prompt_tokens: Option<u32>,
    pub reply_tokens: Option<u32>,
    pub steps: u32,
    /// What held it up, and for how long; the longest first.
    pub causes: Vec<(String, i64)>,
}

/// The tabs of a run's `profiler.db`: each one's name, its description and its table.
#[derive(Serialize, Deserialize)]
pub struct GetSystemView(pub RunId);
call!(GetSystemView => Vec<(String, String, DatabaseTable)>);
