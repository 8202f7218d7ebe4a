//! GuideLLM's report: `GenerativeBenchmarksReport` in its source. Times are seconds since 1970.

use tracedrop_json::Value;
use tracedrop_json::scan::Scan;
use tracedrop_model::serving::benchmark::{Benchmark, ClientRecord, StatedLatency, count, length};

use super::{CANCELLED, NO_REASON, Outcome, between, load, reason};
use crate::json_walk::{Cursor, Visitor, has_key};

pub fn recognises(head: &[u8]) -> bool {
    has_key(head, "guidellm_version")
        || has_key(head, "benchmarks") && memchr::memmem::find(head, b"\"generative_benchmark\"").is_some()
}

#[derive(Clone, Copy)]
pub enum Place {
    File,
    Report,
    Benchmarks,
    Benchmark,
    Requests,
    /// With what went wrong, for the requests that do not say it themselves.
    List(Option<&'static str>),
}

#[derive(Default)]
pub struct Reader {
    done: Vec<Outcome>,
    current: Outcome,
}

impl From<Reader> for Vec<Outcome> {
    fn from(reader: Reader) -> Self {
        reader.done
    }
}

impl Visitor for Reader {
    type Place = Place;
    const FILE: Place = Place::File;

    fn enter(&mut self, within: Place, key: &[u8], is_array: bool) -> Option<Place> {
        Some(match (within, key, is_array) {
            (Place::File, _, false) => Place::Report,
            (Place::Report, b"benchmarks", true) => Place::Benchmarks,
            (Place::Benchmarks, _, false) => Place::Benchmark,
            (Place::Benchmark, b"requests", false) => Place::Requests,
            (Place::Requests, b"successful", true) => Place::List(None),
            (Place::Requests, b"errored", true) => Place::List(Some(NO_REASON)),
            (Place::Requests, b"incomplete", true) => Place::List(Some(CANCELLED)),
            _ => return None,
        })
    }

    fn read(&mut self, within: Place, key: &[u8], cursor: &mut Cursor, _: u64) -> Scan<()> {
        let (value, summary) = (cursor.value()?, &mut self.current.summary);
        match (within, key) {
            (Place::List(failure), _) => self.current.requests.push(request(value, failure)),
            // `args` and `request_totals` are here in reports from before version 0.4.
            (Place::Benchmark, b"config" | b"args") => summary.load = value.get("strategy").and_then(strategy),
            (Place::Benchmark, b"request_totals") => add_totals(summary, value),
            (Place::Benchmark, b"duration") => summary.duration = length(value, 9),
            (Place::Benchmark, b"metrics") => add_metrics(summary, value),
            _ => {}
        }
        Ok(())
    }

    fn leave(&mut self, place: Place) {
        if matches!(place, Place::Benchmark) {
            self.current.summary.tool = Benchmark::GUIDELLM.into();
            self.done.push(std::mem::take(&mut self.current));
        }
    }
}

fn strategy(strategy: Value) -> Option<String> {
    let members = strategy.object();
    match members.value("type_").bare() {
        b"synchronous" => Some("1 at once".into()),
        b"throughput" => load(Value::new(b"inf"), members.value("max_concurrency")),
        _ => {
            load(members.value("rate"), members.value("streams")).or_else(|| Some(members.get("type_")?.text().into()))
        }
    }
}

fn add_totals(summary: &mut Benchmark, totals: Value) {
    let [completed, errored, incomplete] =
        ["successful", "errored", "incomplete"].map(|key| totals.get(key).and_then(count));
    (summary.completed, summary.failed) = (completed, errored.and_then(|errored| errored.checked_add(incomplete?)));
}

fn add_metrics(summary: &mut Benchmark, metrics: Value) {
    let metrics = metrics.object();
    metrics.get("request_totals").inspect(|&totals| add_totals(summary, totals));
    let stated = |name: &str, decimals| -> StatedLatency {
        let successful = metrics.value(name).get("successful").unwrap_or(Value::NULL);
        let figure = |path| length(successful.at(path)?, decimals).filter(|&length| length > 0);
        ["mean", "median", "percentiles.p90", "percentiles.p99", "max"].map(figure)
    };
    // Its `inter_token_latency` is what others call TPOT. Its `time_per_output_token` counts the first token too.
    summary.latencies = [
        stated("time_to_first_token_ms", 6),
        stated("inter_token_latency_ms", 6),
        [None; 5],
        stated("request_latency", 9),
    ];
    summary.reply_tokens = metrics.value("output_token_count").at("successful.total_sum").and_then(Value::integer);
}

fn request(request: Value, failure: Option<&'static str>) -> (Option<i64>, ClientRecord) {
    let members = request.object();
    let info = members.value("info").object();
    let timings = info.value("timings").object();
    // Before version 0.4 the times were members of the request itself.
    let time = |key, older| timings.get(key).or(members.get(older))?.scaled(9).filter(|&ts| ts > 0);
    let (start, first_token) = (time("request_start", "start_time"), time("first_token_iteration", "first_token_time"));
    let stated_reason = || reason(info.get("error").or(members.get("error"))?).filter(|_| failure != Some(CANCELLED));
    let record = ClientRecord {
        id: members.get("response_id").or(members.get("request_id")).map(|id| id.text().into()),
        error: failure.map(|failure| stated_reason().unwrap_or(failure.into())),
        prompt_tokens: count(members.value("prompt_tokens")),
        reply_tokens: count(members.value("output_tokens")),
        first_token: between(start, first_token).filter(|&length| length > 0),
        end_to_end: between(start, time("request_end", "end_time").or(failure.and(time("resolve_end", "end_time")))),
        generation: between(first_token, time("last_token_iteration", "last_token_time")),
        ..ClientRecord::default()
    };
    (start, record)
}
