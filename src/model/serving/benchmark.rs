//! How the result of a load generator is kept in a run, whichever tool wrote it.
//!
//! A request is a slice whose arguments are a [`ClientRecord`]. A result with no start times has no slices and no place
//! on the time axis, and lists its records in its metadata.

use std::fmt::Write;

use tracedrop_json::{Value, quote_into};

use crate::{Run, Track};

/// The name of the track of requests.
pub const TRACK: &str = "Benchmark requests";
/// The key in [`Run::metadata`] of a [`Benchmark`].
pub const SUMMARY: &str = "Benchmark";
/// The key in [`Run::metadata`] of the list of records that have no start times.
pub const UNTIMED_REQUESTS: &str = "Benchmark requests";
/// A latency of more than eleven days is damage. The limit keeps sums of latencies and times within an `i64`.
const LONGEST_NS: i64 = 1_000_000_000_000_000;

pub fn is_benchmark(run: &Run) -> bool {
    run.metadata.iter().any(|(key, _)| key == SUMMARY) || run.tracks.iter().any(|track| is_request_track(run, track))
}

/// Whether this entry of [`Run::metadata`] is the recording itself, and no remark about it.
pub fn holds_recording(key: &str) -> bool {
    [SUMMARY, UNTIMED_REQUESTS].contains(&key)
}

pub fn is_request_track(run: &Run, track: &Track) -> bool {
    track.thread.is_none() && run.text(track.name) == Some(TRACK)
}

/// A length of time in nanoseconds, from a number that has `decimals` digits more in those.
pub fn length(value: Value, decimals: u32) -> Option<i64> {
    value.scaled(decimals).filter(is_length)
}

pub fn is_length(nanoseconds: &i64) -> bool {
    (0..=LONGEST_NS).contains(nanoseconds)
}

pub fn count(value: Value) -> Option<u32> {
    value.integer()?.try_into().ok()
}

/// One request as its client saw it. Lengths are in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClientRecord {
    /// Its place in the file.
    pub number: u32,
    /// The id that the server knows it by.
    pub id: Option<String>,
    pub error: Option<String>,
    /// It failed before it was sent, and lies where the request before it does.
    pub was_not_sent: bool,
    pub prompt_tokens: Option<u32>,
    pub reply_tokens: Option<u32>,
    pub first_token: Option<i64>,
    pub end_to_end: Option<i64>,
    /// From the first token to the last, as the tool measures it for TPOT.
    pub generation: Option<i64>,
    /// What the server told the client about its queue.
    pub server_queue: Option<i64>,
    /// Between the chunks of the reply.
    pub gaps: Vec<i64>,
}

/// Writes the members of an object, and leaves out those that are not known.
struct Members<'a>(&'a mut String);

impl Members<'_> {
    fn key(&mut self, key: &str) -> &mut String {
        if !self.0.ends_with('{') {
            self.0.push(',');
        }
        self.0.extend(["\"", key, "\":"]);
        self.0
    }

    fn plain(&mut self, key: &str, value: Option<impl std::fmt::Display>) {
        if let Some(value) = value {
            write!(self.key(key), "{value}").expect("a String takes any text");
        }
    }

    fn text(&mut self, key: &str, text: Option<&str>) {
        if let Some(text) = text {
            quote_into(self.key(key), text);
        }
    }
}

fn write_object(json: &mut String, write: impl FnOnce(&mut Members)) {
    json.push('{');
    write(&mut Members(json));
    json.push('}');
}

impl ClientRecord {
    pub fn write(&self, json: &mut String) {
        write_object(json, |members| {
            members.plain("number", Some(self.number));
            members.text("rid", self.id.as_deref());
            members.text("error", self.error.as_deref());
            members.plain("was_not_sent", self.was_not_sent.then_some(true));
            members.plain("prompt_tokens", self.prompt_tokens);
            members.plain("reply_tokens", self.reply_tokens);
            members.plain("ttft_ns", self.first_token);
            members.plain("e2e_ns", self.end_to_end);
            members.plain("decode_ns", self.generation);
            members.plain("server_queue_ns", self.server_queue);
            members.plain("gaps_ns", (!self.gaps.is_empty()).then_some(format_args!("{:?}", self.gaps)));
        });
    }

    pub fn read(json: Value) -> Self {
        let mut record = Self::default();
        for (key, value) in json.raw_members() {
            match key {
                b"number" => record.number = count(value).unwrap_or(0),
                b"rid" => record.id = Some(value.text().into()),
                b"error" => record.error = Some(value.text().into()),
                b"was_not_sent" => record.was_not_sent = true,
                b"prompt_tokens" => record.prompt_tokens = count(value),
                b"reply_tokens" => record.reply_tokens = count(value),
                b"ttft_ns" => record.first_token = length(value, 0),
                b"e2e_ns" => record.end_to_end = length(value, 0),
                b"decode_ns" => record.generation = length(value, 0),
                b"server_queue_ns" => record.server_queue = length(value, 0),
                b"gaps_ns" => record.gaps = value.items().filter_map(|gap| length(gap, 0)).collect(),
                _ => {}
            }
        }
        record
    }
}

/// The mean, the median, the 90th and 99th percentiles and the largest of a latency.
pub type StatedLatency = [Option<i64>; 5];

/// What a result says of itself as a whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Benchmark {
    pub tool: String,
    /// The load that was asked for, in words: `4 requests/s`.
    pub load: Option<String>,
    pub duration: Option<i64>,
    pub completed: Option<u32>,
    pub failed: Option<u32>,
    pub reply_tokens: Option<i64>,
    /// The file has no end-to-end latencies, so each is a sum of gaps.
    pub has_summed_latencies: bool,
    /// In the order of [`Self::LATENCIES`].
    pub latencies: [StatedLatency; 4],
}

impl Benchmark {
    pub const VLLM: &str = "vllm bench serve";
    pub const SGLANG: &str = "SGLang's benchmark";
    pub const GUIDELLM: &str = "GuideLLM";
    pub const AIPERF: &str = "AIPerf";
    pub const LATENCIES: [&str; 4] = ["ttft", "tpot", "itl", "e2e"];
    pub const FIGURES: [&str; 5] = ["mean", "median", "p90", "p99", "max"];

    pub fn write(&self, json: &mut String) {
        write_object(json, |members| {
            members.text("tool", Some(&self.tool));
            members.text("load", self.load.as_deref());
            members.plain("duration_ns", self.duration);
            members.plain("completed", self.completed);
            members.plain("failed", self.failed);
            members.plain("reply_tokens", self.reply_tokens);
            members.plain("has_summed_latencies", self.has_summed_latencies.then_some(true));
            for (latency, figures) in Self::LATENCIES.iter().zip(self.latencies) {
                for (figure, value) in Self::FIGURES.iter().zip(figures) {
                    members.plain(&format!("{figure}_{latency}_ns"), value);
                }
            }
        });
    }

    /// It states nothing if the run has no summary, as after a crop.
    pub fn of(run: &Run) -> Self {
        let Some(&(_, json)) = run.metadata.iter().find(|(key, _)| key == SUMMARY) else { return Self::default() };
        let json = run.args.read(json);
        let members = json.value().object();
        let stated = |latency| Self::FIGURES.map(|figure| length(members.value(&format!("{figure}_{latency}_ns")), 0));
        Self {
            tool: members.get("tool").map(|tool| tool.text().into()).unwrap_or_default(),
            load: members.get("load").map(|load| load.text().into()),
            duration: length(members.value("duration_ns"), 0),
            completed: count(members.value("completed")),
            failed: count(members.value("failed")),
            reply_tokens: members.value("reply_tokens").integer(),
            has_summed_latencies: members.get("has_summed_latencies").is_some(),
            latencies: Self::LATENCIES.map(stated),
        }
    }
}
