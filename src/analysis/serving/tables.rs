//! Requests and steps as tables, for SQL and for the page.

use std::rc::Rc;

use tracedrop_base::TimeRange;
use tracedrop_base::table::Unit::{self, Count, Duration, Plain, Share, Time};
use tracedrop_base::table::{Cell, ColumnInfo, Rows};
use tracedrop_model::Pace;
use tracedrop_model::serving::benchmark::is_benchmark;
use tracedrop_protocol::serving::{Latency, Percentiles, Phase};
use tracedrop_trace::{Inputs, OpenRun, Trace};

use super::kv_cache::Reading;
use super::request::Request;
use super::{Origin, Serving, Step};
use crate::tables::{Definition, Kind, Part, analysed, of_each_run};

pub fn tables() -> Vec<Definition> {
    let description = "The requests of an LLM server, from a capture, its spans or a benchmark's result. One that both a client and the server recorded has one row, in the client's run";
    let requests = of_each_run("request", description, sql_columns(REQUEST), async |trace, run, pace| {
        Ok(RequestRows::all(trace, run, pace).await)
    });
    let description = "The batches that an LLM server ran";
    let steps = of_each_run("serving_step", description, sql_columns(STEP), async |trace, run, pace| {
        Ok(StepRows { serving: Serving::of(trace, run, pace).await, run: run.clone(), columns: sql_columns(STEP) })
    });
    [requests, steps, latencies(), kv_readings()].map(|table| table.made_from(Inputs::EVENTS)).into()
}

fn kv_readings() -> Definition {
    let description = "How full an LLM server's KV cache was at each change, without the parser's false zeros";
    analysed::<Vec<Reading>>("serving_kv_cache", description, async |trace, pace| {
        let mut parts = Vec::new();
        for run in trace.runs() {
            let readings: Vec<_> = Serving::of(trace, run, pace).await.kv_cache.readings().collect();
            parts.push(Part { run: Some(run.id), rows: readings.len(), data: readings });
        }
        Ok(parts)
    })
    .column("ts", Kind::Integer, "When it was read", |readings, row| readings[row].ts.into())
    .column("used", Kind::Real, "The share of one pool's blocks in use, from 0 to 1", |readings, row| {
        readings[row].used.into()
    })
    .column("free_blocks", Kind::Integer, "The free blocks of that pool", |readings, row| {
        (readings[row].free as i64).into()
    })
    .finish()
}

fn latencies() -> Definition {
    fn rounded(nanoseconds: f64) -> Cell<'static> {
        (!nanoseconds.is_nan()).then(|| nanoseconds.round() as i64).into()
    }
    let description = "The distribution of each latency of an LLM server";
    analysed::<(Latency, Percentiles)>("serving_latency", description, async |trace, pace| {
        let mut parts = Vec::new();
        for run in trace.runs() {
            let serving = Serving::of(trace, run, pace).await;
            for latency in Latency::ALL {
                let figures = serving.percentiles(latency, TimeRange::ALL);
                parts.extend(figures.map(|figures| Part { run: Some(run.id), rows: 1, data: (latency, figures) }));
                pace.breathe().await;
            }
        }
        Ok(parts)
    })
    .column("name", Kind::Text, "The latency, as the Serving page names it", |(latency, _), _| latency.name().into())
    .column("count", Kind::Integer, "The number of requests, or of gaps between tokens", |(_, all), _| {
        (all.count > 0).then_some(all.count).into()
    })
    .column("mean_ns", Kind::Duration, "Their mean", |(_, all), _| rounded(all.mean))
    .column("p50_ns", Kind::Duration, "Their median", |(_, all), _| rounded(all.p50))
    .column("p90_ns", Kind::Duration, "90% of them are no longer than this", |(_, all), _| rounded(all.p90))
    .column("p99_ns", Kind::Duration, "99% of them are no longer than this", |(_, all), _| rounded(all.p99))
    .column("max_ns", Kind::Duration, "The longest", |(_, all), _| rounded(all.max))
    .finish()
}

/// A column's name in SQL and on the page, its unit, its definition and its cells.
type Column<Row> = (&'static str, &'static str, Unit, &'static str, for<'a> fn(&Context<'a>, &'a Row) -> Cell<'a>);

struct Context<'a> {
    serving: &'a Serving,
    run: &'a OpenRun,
}

macro_rules! latency {
    ($name:literal, $title:literal, $latency:ident, $definition:expr) => {
        ($name, $title, Duration, $definition, |_, request| request.latency(Latency::$latency).into())
    };
}

fn between(from: Option<i64>, to: Option<i64>) -> Cell<'static> {
    from.zip(to).map(|(from, to)| (to - from).max(0)).into()
}

const REQUEST: &[Column<Request>] = &[
    ("rid", "Request", Plain, "The request's id", |context, request| context.serving.id_of(request).into()),
    (
        "ts",
        "Arrival",
        Time,
        "When it arrived or was sent; unknown if that was before the capture, or the file has no start times",
        |context, request| {
            request.arrival.filter(|_| context.serving.has_times).map(|ts| context.run.shift().to_session(ts)).into()
        },
    ),
    latency!("ttft_ns", "TTFT", FirstToken, Latency::FirstToken.definition()),
    latency!("tpot_ns", "TPOT", PerToken, Latency::PerToken.definition()),
    latency!("e2e_ns", "End to end", EndToEnd, Latency::EndToEnd.definition()),
    ("queue_ns", "Queue", Duration, "From entering the scheduler's queue to being admitted", |_, request| {
        let known = request.at_server();
        if known.admitted.is_some() { between(known.enqueued, known.admitted) } else { request.stated_queue.into() }
    }),
    ("prompt_tokens", "Prompt", Count, "Tokens in the prompt", |_, request| request.prompt_tokens.into()),
    ("reply_tokens", "Reply", Count, "Tokens in the reply", |_, request| request.reply_tokens.into()),
    latency!("max_itl_ns", "Longest gap", InterToken, "The longest wait from one token to the next"),
    (
        "before_enqueue_ns",
        "Before enqueue",
        Duration,
        "From arrival to entering the scheduler's queue",
        |_, request| between(request.at_server().arrival, request.at_server().enqueued),
    ),
    ("prefill_ns", "Prefill", Duration, "From admission to the first token", |_, request| {
        between(request.at_server().admitted, request.at_server().first_token())
    }),
    ("decode_ns", "Decode", Duration, "From the first token to the end of the reply", |_, request| {
        let known = request.at_server();
        known.generation.map_or_else(|| between(known.arrival.and(known.first_token()), known.end), Cell::from)
    }),
    ("stalled_ns", "Stalled", Duration, "How much of all these fell in stalls of the server", |context, request| {
        let is_known = context.serving.has_times && request.error.is_none();
        is_known.then(|| request.phases()[Phase::Stalled as usize]).into()
    }),
    (
        "outside_ns",
        "Outside server",
        Duration,
        "The client's end-to-end time less the server's, if both recorded it",
        |_, request| request.outside(Latency::EndToEnd).into(),
    ),
    ("server_ttft_ns", "Server's TTFT", Duration, "The server's own TTFT, if both recorded it", |_, request| {
        request.server.as_ref().and_then(|server| server.request.latency(Latency::FirstToken)).into()
    }),
    ("error", "Error", Plain, "Why it failed, or that it was cancelled. It then has no latencies", |_, request| {
        request.error.as_deref().into()
    }),
];

const STEP: &[Column<Step>] = &[
    ("ts", "", Time, "When its scheduling began", |context, step| {
        context.run.shift().to_session(step.scheduling.start).into()
    }),
    ("dur", "", Duration, "From then to the end of its run", |_, step| step.time().duration().into()),
    ("batch_size", "", Count, "Requests in the batch", |_, step| step.size.into()),
    ("prefills", "", Count, "Those of them that were prefilled", |_, step| step.prefills.into()),
    ("tokens", "", Count, "Tokens that it processed", |_, step| step.tokens.into()),
    ("queued", "", Count, "Requests that it left in the queue", |_, step| step.load.passed_over.into()),
    ("kv_used", "", Share, "The share of the KV cache in use, from 0 to 1", |context, step| {
        step.load.least_kv_used.filter(|_| !context.serving.kv_cache.lacks_size).into()
    }),
    ("slice_id", "", Count, "The slice that formed it: slice.id", |context, step| {
        context.run.slice_id(step.slice).into()
    }),
];

fn sql_columns<Row>(columns: &[Column<Row>]) -> Vec<ColumnInfo> {
    columns.iter().map(|&(name, _, unit, definition, _)| ColumnInfo::new(name, unit, definition)).collect()
}

pub struct RequestRows {
    serving: Rc<Serving>,
    run: OpenRun,
    numbers: Vec<u32>,
    columns: Vec<ColumnInfo>,
}

impl RequestRows {
    /// Less those that are part of a client's request.
    async fn all(trace: &Trace, run: &OpenRun, pace: &Pace) -> Self {
        let serving = Serving::of(trace, run, pace).await;
        let mut is_joined = vec![false; serving.requests.len()];
        for client in
            trace.runs().iter().filter(|client| matches!(serving.origin, Origin::Spans) && is_benchmark(client))
        {
            let client = Serving::of(trace, client, pace).await;
            let joined = client.requests.iter().filter_map(|request| request.server.as_ref());
            joined.filter(|server| server.run == run.id).for_each(|server| is_joined[server.number as usize] = true);
        }
        let numbers = (0..).zip(is_joined).filter(|&(_, is_joined)| !is_joined).map(|(number, _)| number).collect();
        Self { numbers, serving, run: run.clone(), columns: sql_columns(REQUEST) }
    }

    /// With titles for people, and each request's number in a hidden last column. What the source lacks is hidden too.
    pub fn listed(serving: Rc<Serving>, run: &OpenRun, numbers: Vec<u32>) -> Self {
        let context = Context { serving: &serving, run };
        let columns = REQUEST.iter().map(|&(name, title, unit, definition, cell)| ColumnInfo {
            hidden: name != "ttft_ns" && serving.requests.iter().all(|request| cell(&context, request) == Cell::Null),
            bar: matches!(name, "ttft_ns" | "e2e_ns"),
            ..ColumnInfo::new(title, unit, definition)
        });
        let columns = columns.chain([ColumnInfo::hidden("number")]).collect();
        Self { numbers, serving, run: run.clone(), columns }
    }
}

impl Rows for RequestRows {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.numbers.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let (number, context) = (self.numbers[row], Context { serving: &self.serving, run: &self.run });
        REQUEST.get(column).map_or(number.into(), |(.., cell)| cell(&context, &self.serving.requests[number as usize]))
    }
}

struct StepRows {
    serving: Rc<Serving>,
    run: OpenRun,
    columns: Vec<ColumnInfo>,
}

impl Rows for StepRows {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.serving.steps.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        (STEP[column].4)(&Context { serving: &self.serving, run: &self.run }, &self.serving.steps[row])
    }
}
