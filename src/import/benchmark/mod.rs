//! The results of load generators for LLM servers. Each benchmark in a file is a run. Prompts and replies are not kept.

mod aiperf;
mod guidellm;
mod vllm;

use tracedrop_base::format::{compact, shortened};
use tracedrop_base::{Role, TrackKind};
use tracedrop_json::Value;
use tracedrop_model::build::{RunBuilder, TrackKey, is_in_range};
use tracedrop_model::serving::benchmark::{Benchmark, ClientRecord, SUMMARY, TRACK, UNTIMED_REQUESTS, is_length};
use tracedrop_model::spans::ERROR_COLOR;
use tracedrop_model::{Label, OsId, Pace, Run, Source};

use crate::decoded::Detail;
use crate::decoder::Decoder;
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::json_walk::{Visitor, walk};
use crate::window::Window;

const LONGEST_ERROR: usize = 300;
const NO_REASON: &str = "Failed, with no reason given";
const CANCELLED: &str = "Cancelled";

pub const SGLANG: Format = Format { name: "sglang-bench", recognises: vllm::is_of_sglang, ..VLLM };
pub const VLLM: Format = Format {
    name: "vllm-bench",
    may_hide_commands: true,
    recognises: vllm::recognises,
    reader: Reader::EachFileWith(|input, decoder| Box::pin(read::<vllm::Reader>(input, decoder))),
};
pub const GUIDELLM: Format = Format {
    name: "guidellm",
    may_hide_commands: true,
    recognises: guidellm::recognises,
    reader: Reader::EachFileWith(|input, decoder| Box::pin(read::<guidellm::Reader>(input, decoder))),
};
pub const AIPERF: Format = Format {
    name: "aiperf",
    may_hide_commands: false,
    recognises: aiperf::recognises,
    reader: Reader::EachFileWith(|input, decoder| Box::pin(read::<aiperf::Reader>(input, decoder))),
};

/// One benchmark.
#[derive(Default)]
struct Outcome {
    summary: Benchmark,
    /// Each with the time at which it was sent.
    requests: Vec<(Option<i64>, ClientRecord)>,
    /// Keys, and values as JSON.
    metadata: Vec<(String, Vec<u8>)>,
}

async fn read<Tool: Visitor + Default + Into<Vec<Outcome>>>(input: Input, decoder: &mut Decoder<'_>) {
    let (mut tool, job) = (Tool::default(), decoder.job);
    let problems = walk(Window::over_text(input.stream(job), job).await, &mut tool).await;
    let mut outcomes: Vec<Outcome> = tool.into();
    outcomes.retain(|outcome| !outcome.requests.is_empty() || outcome.summary.completed.is_some());
    if outcomes.is_empty() && problems.list().is_empty() {
        decoder.list(input.source(Role::Skipped("it is JSON with no trace events and no requests".into())));
        return;
    }
    let (file, count) = (decoder.list(Source { problems, ..input.source(Role::Events) }), outcomes.len());
    if count == 0 {
        decoder.refuse_as_empty(file, "requests");
    }
    for (number, outcome) in (1..).zip(outcomes) {
        let name = match &outcome.summary.load {
            _ if count == 1 => input.file_name().into(),
            Some(load) => format!("{number}: {load} · {}", input.file_name()),
            None => format!("{number} · {}", input.file_name()),
        };
        decoder.add(Run { name, ..outcome.into_run(job.pace).await }, vec![file], Detail::None);
    }
}

impl Outcome {
    async fn into_run(mut self, pace: &Pace) -> Run {
        let (mut builder, mut json) = (RunBuilder::default(), String::new());
        self.summary.write(&mut json);
        for (key, value) in
            [(SUMMARY.to_owned(), json.into_bytes())].into_iter().chain(std::mem::take(&mut self.metadata))
        {
            builder.run.metadata.push((key, builder.run.args.add(&value)));
        }
        for (number, (start, record)) in (0..).zip(&mut self.requests) {
            record.number = number;
            start.take_if(|start| !is_in_range(*start) || !is_in_range(start.saturating_add(length_of(record))));
        }
        let is_placed = |(start, record): &(Option<i64>, ClientRecord)| start.is_some() || record.error.is_some();
        match self.requests.iter().find_map(|(start, _)| *start).filter(|_| self.requests.iter().all(is_placed)) {
            Some(first) => self.add_slices(first, &mut builder, pace).await,
            None => self.add_list(&mut builder.run, pace).await,
        }
        builder.finish(pace).await.0
    }

    async fn add_slices(self, mut latest_start: i64, builder: &mut RunBuilder, pace: &Pace) {
        let [tool, track, request, failed, red] = [&self.summary.tool, TRACK, "request", "failed request", ERROR_COLOR]
            .map(|text| builder.run.strings.intern(text));
        let process = builder.process(OsId::Text(tool));
        let track = builder.track(TrackKey::new(TrackKind::Async, track, Some(process)));
        builder.keep_unnested(track);
        let labels = [Label::named(request), Label { color: Some(red), ..Label::named(failed) }];
        let (labels, mut json) = (labels.map(|label| builder.run.labels.intern(label)), String::new());
        for (start, mut record) in self.requests {
            (latest_start, record.was_not_sent) = (start.unwrap_or(latest_start), start.is_none());
            json.clear();
            record.write(&mut json);
            let (label, args) = (labels[usize::from(record.error.is_some())], builder.run.args.add(json.as_bytes()));
            builder.span(track, latest_start, Some(start.map_or(0, |_| length_of(&record))), label, args);
            pace.spend(8 + record.gaps.len()).await;
        }
    }

    async fn add_list(self, run: &mut Run, pace: &Pace) {
        let mut json = String::new();
        for (_, record) in self.requests {
            json.push(if json.is_empty() { '[' } else { ',' });
            record.write(&mut json);
            pace.spend(8 + record.gaps.len()).await;
        }
        if !json.is_empty() {
            json.push(']');
            run.metadata.push((UNTIMED_REQUESTS.into(), run.args.add(json.as_bytes())));
        }
    }
}

/// For how long a request was seen.
fn length_of(record: &ClientRecord) -> i64 {
    record.end_to_end.or_else(|| last_chunk(record)).unwrap_or(0)
}

fn last_chunk(record: &ClientRecord) -> Option<i64> {
    record.gaps.iter().try_fold(record.first_token?, |sum, &gap| Some(sum + gap).filter(is_length))
}

fn between(from: Option<i64>, to: Option<i64>) -> Option<i64> {
    to?.checked_sub(from?).filter(is_length)
}

/// What went wrong, in one line. A Python traceback says that last.
fn reason(error: Value) -> Option<String> {
    let text = Some(error).filter(|error| error.is_present())?.text();
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let line = if text.starts_with("Traceback") { lines.next_back() } else { lines.next() };
    line.map(|line| shortened(line, LONGEST_ERROR))
}

/// The load that was asked for, in words.
fn load(rate: Value, concurrency: Value) -> Option<String> {
    let limited_rate = rate.real().filter(|rate| rate.is_finite()).map(|rate| format!("{} requests/s", compact(rate)));
    match (limited_rate, concurrency.integer()) {
        (Some(rate), Some(most)) => Some(format!("{rate}, at most {most} at once")),
        (None, Some(most)) => Some(format!("{most} at once")),
        (None, None) => rate.real().map(|_| "all at once".into()),
        (rate, None) => rate,
    }
}
