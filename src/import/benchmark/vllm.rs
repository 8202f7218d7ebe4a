//! The results of `vllm bench serve` (`vllm/benchmarks/serve.py`) and of SGLang's benchmark, which descends from it.
//!
//! A result is an object with a summary and, if details were asked for, a list for each property of the requests, in
//! seconds. Both tools can append results to one file.

use tracedrop_json::scan::Scan;
use tracedrop_json::{Kind, Value};
use tracedrop_model::serving::benchmark::{Benchmark, ClientRecord, count, length};

use super::{NO_REASON, Outcome, between, last_chunk, load, reason};
use crate::json_walk::{Cursor, Visitor, has_key};

const SGLANG_KEYS: [&str; 2] = ["server_info", "total_output_tokens_retokenized"];

pub fn recognises(head: &[u8]) -> bool {
    let pairs = [["completed", "request_throughput"], ["completed", "input_lens"], ["ttfts", "output_lens"]];
    pairs.iter().any(|pair| pair.iter().all(|key| has_key(head, key)))
}

pub fn is_of_sglang(head: &[u8]) -> bool {
    SGLANG_KEYS.iter().any(|key| has_key(head, key)) && (recognises(head) || has_key(head, "request_rate"))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Results,
    Result,
    List(List),
}

#[derive(Clone, Copy, PartialEq)]
pub enum List {
    PromptTokens,
    ReplyTokens,
    FirstTokens,
    Gaps,
    Latencies,
    Starts,
    ServerQueues,
    Errors,
    /// It is gone into all the same, since the generated texts may be too long to skip at once.
    Unwanted,
}

#[derive(Default)]
pub struct Reader {
    done: Vec<Outcome>,
    current: Outcome,
    is_of_sglang: bool,
    /// How many items of each list have been read.
    lengths: [usize; List::Unwanted as usize],
}

impl From<Reader> for Vec<Outcome> {
    fn from(reader: Reader) -> Self {
        reader.done
    }
}

impl Visitor for Reader {
    type Place = Place;
    const FILE: Place = Place::Results;

    fn enter(&mut self, within: Place, key: &[u8], is_array: bool) -> Option<Place> {
        match (within, is_array) {
            (Place::Results, true) => Some(Place::Results),
            (Place::Results, false) => Some(Place::Result),
            (Place::Result, true) => Some(Place::List(match key {
                b"input_lens" => List::PromptTokens,
                b"output_lens" => List::ReplyTokens,
                b"ttfts" => List::FirstTokens,
                b"itls" => List::Gaps,
                b"latencies" => List::Latencies,
                b"start_times" => List::Starts,
                b"server_queue_times" => List::ServerQueues,
                b"errors" => List::Errors,
                _ => List::Unwanted,
            })),
            _ => None,
        }
    }

    fn read(&mut self, within: Place, key: &[u8], cursor: &mut Cursor, _: u64) -> Scan<()> {
        let value = cursor.value()?;
        match within {
            Place::Result => {
                self.is_of_sglang |= SGLANG_KEYS.iter().any(|own| own.as_bytes() == key);
                // SGLang's `server_info` is an object that has the server's API key.
                if value.is_present() && value.kind() != Kind::Object {
                    self.current.metadata.push((String::from_utf8_lossy(key).into(), value.raw().into()));
                }
            }
            Place::List(list) if list != List::Unwanted => self.add_item(list, value),
            _ => {}
        }
        Ok(())
    }

    fn leave(&mut self, place: Place) {
        if place == Place::Result {
            self.current.summary = self.summary();
            self.settle_requests();
            self.done.push(std::mem::take(&mut self.current));
            (self.is_of_sglang, self.lengths) = Default::default();
        }
    }
}

/// The tools write 0 for a latency that they did not measure.
fn measured(value: Value, decimals: u32) -> Option<i64> {
    length(value, decimals).filter(|&length| length > 0)
}

impl Reader {
    fn add_item(&mut self, list: List, value: Value) {
        let (place, requests) = (self.lengths[list as usize], &mut self.current.requests);
        self.lengths[list as usize] += 1;
        if place == requests.len() {
            requests.push((None, ClientRecord::default()));
        }
        let (start, record) = &mut requests[place];
        match list {
            List::PromptTokens => record.prompt_tokens = count(value),
            List::ReplyTokens => record.reply_tokens = count(value),
            List::FirstTokens => record.first_token = measured(value, 9),
            List::Gaps => record.gaps = value.items().filter_map(|gap| length(gap, 9)).collect(),
            List::Latencies => record.end_to_end = measured(value, 9),
            List::Starts => *start = value.scaled(9),
            List::ServerQueues => record.server_queue = length(value, 9),
            List::Errors => record.error = reason(value),
            List::Unwanted => {}
        }
    }

    fn summary(&self) -> Benchmark {
        let stated = |key: &str| {
            let found = self.current.metadata.iter().find(|(own, _)| own == key);
            found.map_or(Value::NULL, |(_, value)| Value::new(value))
        };
        let latency = |name| {
            let names: &[&str] = if name == "e2e" { &["e2el", "e2e_latency"] } else { &[name] };
            Benchmark::FIGURES
                .map(|figure| names.iter().find_map(|name| measured(stated(&format!("{figure}_{name}_ms")), 6)))
        };
        let completed = count(stated("completed"));
        let unaccounted = || count(stated("num_prompts"))?.checked_sub(completed?);
        Benchmark {
            tool: if self.is_of_sglang { Benchmark::SGLANG } else { Benchmark::VLLM }.into(),
            load: load(stated("request_rate"), stated("max_concurrency")),
            duration: measured(stated("duration"), 9),
            completed,
            failed: count(stated("failed")).or_else(unaccounted),
            reply_tokens: stated("total_output_tokens").integer(),
            has_summed_latencies: self.lengths[List::Latencies as usize] == 0 && self.lengths[List::Gaps as usize] > 0,
            latencies: Benchmark::LATENCIES.map(latency),
        }
    }

    fn settle_requests(&mut self) {
        let Outcome { summary, requests, .. } = &mut self.current;
        // Without `--save-detailed`, vLLM leaves `latencies` in the file, but nothing that tells which requests failed.
        if [List::PromptTokens, List::FirstTokens].iter().all(|&list| self.lengths[list as usize] == 0) {
            requests.clear();
        }
        // A request that gets an HTTP error with no reason has an empty error, and so have all if that list is cut off.
        let unblamed = requests.iter().filter(|(_, record)| record.error.is_none()).count();
        let has_silent_failures = summary.completed.is_some_and(|completed| unblamed > completed as usize);
        for (place, (start, record)) in requests.iter_mut().enumerate() {
            if has_silent_failures && record.reply_tokens == Some(0) {
                record.error.get_or_insert_with(|| NO_REASON.into());
            }
            start.take_if(|start| *start == 0 && record.error.is_some());
            if summary.has_summed_latencies && place < self.lengths[List::Gaps as usize] {
                record.end_to_end = last_chunk(record);
            }
            record.generation = between(record.first_token, record.end_to_end);
        }
    }
}
