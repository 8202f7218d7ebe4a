//! AIPerf's `profile_export.jsonl`, with a `MetricRecordInfo` of its source on each line.

use std::collections::BTreeMap;

use tracedrop_json::scan::Scan;
use tracedrop_json::{Object, Value};
use tracedrop_model::serving::benchmark::{Benchmark, ClientRecord, count, length};

use super::{CANCELLED, NO_REASON, Outcome, between, reason};
use crate::json_walk::{Cursor, Visitor, has_key};

pub fn recognises(head: &[u8]) -> bool {
    ["metadata", "request_start_ns", "metrics"].iter().all(|key| has_key(head, key))
}

#[derive(Default)]
pub struct Reader {
    /// By the number of the phase.
    phases: BTreeMap<Option<i64>, Outcome>,
    /// AIPerf leaves these out of its own summary too.
    warm_ups: u64,
}

impl From<Reader> for Vec<Outcome> {
    fn from(Reader { phases, warm_ups }: Reader) -> Self {
        let finish = |mut outcome: Outcome| {
            outcome.summary.tool = Benchmark::AIPERF.into();
            outcome.metadata.push(("Warm-up requests left out".into(), warm_ups.to_string().into()));
            outcome
        };
        phases.into_values().map(finish).collect()
    }
}

impl Visitor for Reader {
    type Place = ();
    const FILE: () = ();

    fn enter(&mut self, (): (), _: &[u8], is_array: bool) -> Option<()> {
        is_array.then_some(())
    }

    fn read(&mut self, (): (), _: &[u8], cursor: &mut Cursor, _: u64) -> Scan<()> {
        let line = cursor.value()?.object();
        let metadata = line.value("metadata").object();
        if metadata.value("benchmark_phase").bare() == b"warmup" {
            self.warm_ups += 1;
        } else if let Some(start) = metadata.value("request_start_ns").scaled(0) {
            let outcome = self.phases.entry(metadata.value("phase_index").integer()).or_default();
            let own_name = metadata.get("phase_name").filter(|name| name.bare() != b"profiling");
            outcome.summary.load = own_name.map(|name| name.text().into());
            outcome.requests.push((Some(start), request(&line, &metadata, start)));
        }
        Ok(())
    }

    fn leave(&mut self, (): ()) {}
}

/// A metric's value, and the digits that it has more in nanoseconds.
fn timed(metric: Value) -> Option<(Value, u32)> {
    let decimals = match metric.get("unit")?.bare() {
        b"ns" => 0,
        b"us" => 3,
        b"ms" => 6,
        b"s" | b"sec" => 9,
        _ => return None,
    };
    Some((metric.get("value")?, decimals))
}

fn request(line: &Object, metadata: &Object, start: i64) -> ClientRecord {
    let metrics = line.value("metrics").object();
    let latency = |name| timed(metrics.value(name)).and_then(|(value, decimals)| length(value, decimals));
    let tokens = |name| metrics.value(name).get("value").and_then(count);
    let failure = line.get("error").map(|error| error.get("message").and_then(reason).unwrap_or(NO_REASON.into()));
    // A request that AIPerf cancels on purpose has an error with the code 499.
    let was_cancelled = metadata.value("was_cancelled").bare() == b"true"
        || line.value("error").get("code").and_then(Value::integer) == Some(499);
    let (first_token, end_to_end) =
        (latency("time_to_first_token").filter(|&length| length > 0), latency("request_latency"));
    let gaps = timed(metrics.value("inter_chunk_latency"));
    ClientRecord {
        id: metadata.get("x_request_id").map(|id| id.text().into()),
        error: if was_cancelled { Some(CANCELLED.into()) } else { failure },
        prompt_tokens: tokens("input_sequence_length"),
        reply_tokens: tokens("output_sequence_length"),
        first_token,
        end_to_end: end_to_end.or_else(|| between(Some(start), metadata.value("request_end_ns").scaled(0))),
        generation: between(first_token, end_to_end),
        gaps: gaps
            .iter()
            .flat_map(|&(gaps, decimals)| gaps.items().filter_map(move |gap| length(gap, decimals)))
            .collect(),
        ..ClientRecord::default()
    }
}
