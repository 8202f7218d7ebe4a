//! Says what a run's source can show, what it lacks, and how to record that.

use tracedrop_base::TimeRange;
use tracedrop_base::format::{count, counted, duration};
use tracedrop_model::serving::benchmark::{Benchmark, is_benchmark};
use tracedrop_protocol::serving::{Latency, ServingSource};
use tracedrop_trace::Trace;

use super::{Origin, Serving};

const RECORD_SPANS: &str =
    "Start vLLM with --otlp-traces-endpoint, or SGLang with --enable-trace, and add the collector's file.";

impl Serving {
    pub fn source(&self, trace: &Trace) -> ServingSource {
        let mut servers: Vec<_> =
            self.requests.iter().filter_map(|request| Some(request.server.as_ref()?.run)).collect();
        let joined = servers.len();
        servers.sort_unstable();
        servers.dedup();
        let unknown = match &self.origin {
            Origin::Capture => self.unknown_to_capture(),
            Origin::Spans => self.unknown_to_server(),
            Origin::Benchmark(benchmark) => self.unknown_to_client(benchmark, joined),
        };
        ServingSource {
            is_capture: matches!(self.origin, Origin::Capture),
            lacks_kv_size: self.kv_cache.lacks_size,
            has_times: self.has_times,
            has_requests: !self.requests.is_empty(),
            benchmarks: trace.runs().iter().filter(|run| is_benchmark(run)).count() as u32,
            servers,
            unknown: unknown.into_iter().flatten().map(|(what, advice)| (what.to_owned(), advice)).collect(),
        }
    }

    fn unknown_to_capture(&self) -> Vec<Option<(&'static str, String)>> {
        let advice = "This file does not state it, so the chart counts free blocks. To see the share in use, add the capture's \
                      profiler.db or its ms_service files.";
        vec![self.kv_cache.lacks_size.then(|| ("The KV cache's size", advice.into()))]
    }

    fn unknown_to_server(&self) -> Vec<Option<(&'static str, String)>> {
        let tokens = "The spans have only the first token's time. AIPerf and vllm bench serve --save-detailed record every \
                      token, and so does SGLang at trace level 3.";
        let steps = "Spans have neither. Add a PyTorch trace of the same time to see the steps that a request ran in.";
        let failures =
            "vLLM writes a span only for a request that finishes. A benchmark's result lists those that did not.";
        let queue = "These spans do not say when a request left the queue. SGLang does in its prefill_waiting spans.";
        vec![
            self.requests.iter().all(|request| !request.sees_scheduler).then(|| ("Queue and prefill", queue.into())),
            (!self.has_token_times()).then(|| ("Gaps between tokens", tokens.into())),
            Some(("Batches and KV-cache use", steps.into())),
            self.requests.iter().all(|request| request.error.is_none()).then(|| ("Failed requests", failures.into())),
        ]
    }

    fn unknown_to_client(&self, benchmark: &Benchmark, joined: usize) -> Vec<Option<(&'static str, String)>> {
        let (tool, listed) = (benchmark.tool.as_str(), self.requests.len());
        let details = match tool {
            Benchmark::VLLM => " Run vllm bench serve with --save-detailed to list each.",
            Benchmark::SGLANG => " Run the benchmark with --output-details to list each.",
            _ => "",
        };
        let requests = self.stated(TimeRange::ALL).map(|_| match listed {
            0 => format!("The file has only its summary, so the figures are the tool's own.{details}"),
            _ => format!(
                "The file lists only {}, so the figures for the whole run are the tool's own.",
                counted(listed as u64, "request")
            ),
        });
        let times = "The file has no start times, so there is no time axis and there are no findings. AIPerf, GuideLLM and \
                     newer versions of vllm bench serve record them.";
        let queue = match (joined, tool) {
            (0, Benchmark::VLLM | Benchmark::SGLANG) => format!(
                "A client sees only their sum. {RECORD_SPANS} This tool saves no request ids, so the spans are a run of \
                 their own; GuideLLM's and AIPerf's requests join them."
            ),
            (0, _) => format!("A client sees only their sum. {RECORD_SPANS} Its spans join these requests by id."),
            _ => format!(
                "The server's spans have {} of these {}.",
                count(joined as u64),
                counted(listed as u64, "request")
            ),
        };
        let succeeded = self.requests.iter().filter(|request| request.error.is_none());
        let unmeasured = succeeded.filter(|request| request.latency(Latency::FirstToken).is_none()).count() as u64;
        let own_mean = benchmark.latencies[Latency::FirstToken as usize][0];
        let first_token = format!(
            "The file has no TTFT, or 0, for {} with no error. They are in no TTFT here.{}",
            counted(unmeasured, "request"),
            own_mean
                .map(|mean| format!(" The tool's own mean, {}, may count them as 0.", duration(mean)))
                .unwrap_or_default()
        );
        let stated_mean = benchmark.latencies[Latency::PerToken as usize][0];
        let summed = format!(
            "The file has no end-to-end times, so a request ends with its last chunk of text here. The tool measured to the \
             end of the stream, so its TPOT can be longer{}.",
            stated_mean.map(|mean| format!(": it gives a mean of {}", duration(mean))).unwrap_or_default()
        );
        let gaps =
            "The file has only the first and last token's times. AIPerf and vllm bench serve record every chunk.";
        let has_latencies = self.requests.iter().any(|request| request.end.is_some());
        vec![
            requests.map(|advice| ("Single requests", advice)),
            (listed > 0 && !self.has_times).then(|| ("When requests were sent", times.into())),
            (unmeasured > 0).then_some(("Some first tokens", first_token)),
            (listed == 0 || joined < listed).then_some(("Queue and prefill", queue)),
            (tool == Benchmark::GUIDELLM).then(|| ("Gaps between tokens", gaps.into())),
            (benchmark.has_summed_latencies && has_latencies).then_some(("The end of each reply", summed)),
        ]
    }
}
