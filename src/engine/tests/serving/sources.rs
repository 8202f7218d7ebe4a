//! Requests from servers' spans and from benchmarks' results.

use serde_json::Value as Json;
use tracedrop_base::RunId;
use tracedrop_engine::native::files_at;
use tracedrop_model::Bytes;
use tracedrop_protocol::compare::{Compare, Comparison, Side};
use tracedrop_protocol::curve::{CurveSource, GetPlot};
use tracedrop_protocol::serving::{
    GetRequest, GetServingSource, GetServingSummary, GetSweep, Latency, Phase, SENT_FOR_REPLIES, ServingCurve,
    Statistic,
};
use tracedrop_testing::{corpus, fixture};

use crate::support::{Capture, Files, Session, content, moved};

const FORMATS: [&str; 6] = ["vllm-spans", "sglang-spans", "vllm-bench", "sglang-bench", "aiperf", "guidellm"];
/// GuideLLM writes times since 1970 as floats, which hold a quarter of a microsecond.
const TOLERANCE_NS: f64 = 1000.0;

/// `columns` of the requests that succeeded, by arrival, must be what `expected` makes of the simulator's.
fn check(session: &Session, simulated: &Capture, columns: &str, expected: impl Fn(&dyn Fn(&str) -> f64) -> Vec<f64>) {
    let rows = session.rows(&format!("select {columns} from request where error is null order by ts, rowid"));
    let truth = simulated.truth["requests"].as_array().unwrap();
    assert_eq!(rows.len(), truth.len());
    for (row, request) in rows.iter().zip(truth) {
        for (found, wanted) in row.iter().zip(expected(&|key| request[key].as_f64().unwrap())) {
            let tolerance = if wanted < 1e4 { 0.0 } else { TOLERANCE_NS };
            assert!(found.real().is_some_and(|found| (found - wanted).abs() <= tolerance), "{row:?} for {request}");
        }
    }
}

fn findings(session: &Session) -> Vec<String> {
    session.lines("select kind from finding order by impact_ns desc")
}

#[test]
fn every_source_gives_the_simulators_values() {
    let simulated = Capture::benchmark("--requests 60 --fail-every 20");
    for format in FORMATS {
        let (session, is_server) = (Session::open(simulated.only(format)), format.ends_with("spans"));
        let outside = if is_server { 0.0 } else { simulated.number("/outside") as f64 };
        check(&session, &simulated, "prompt_tokens, reply_tokens, ttft_ns, e2e_ns, tpot_ns", |of| {
            let tpot = (of("e2e") - of("ttft")) / (of("reply") - 1.0);
            vec![of("prompt"), of("reply"), of("ttft") + outside, of("e2e") + outside, tpot]
        });
        let known = session.lines("select count(ts) > 0, count(queue_ns) > 0, count(max_itl_ns) > 0 from request");
        let has_gaps = !matches!(format, "vllm-spans" | "guidellm");
        assert_eq!(
            known,
            [[format != "sglang-bench", is_server, has_gaps].map(|is| u8::from(is).to_string()).join(" ")]
        );
        if is_server {
            let before = simulated.number("/before_enqueue") as f64;
            check(&session, &simulated, "ts, queue_ns, before_enqueue_ns, prefill_ns", |of| {
                vec![of("arrival"), of("queue"), before, of("ttft") - of("queue") - before]
            });
        }
        if has_gaps {
            check(&session, &simulated, "max_itl_ns", |of| vec![of("longest_gap")]);
        }
        let failed = session.lines(
            "select error, count(*), count(ttft_ns), count(e2e_ns) from request where error not null group by 1",
        );
        assert_eq!(failed, Vec::from_iter((format != "vllm-spans").then_some("Input too long 3 0 0")), "{format}");

        let trace = session.0.trace();
        let run = &trace.runs()[0];
        let slices = run.tracks.iter().filter_map(|track| track.slices()).flat_map(|track| track.slices.iter());
        let mut kept = slices.map(|slice| slice.args).chain(run.metadata.iter().map(|&(_, value)| value));
        assert!(kept.all(|args| !run.args.read(args).value().text().contains("private")), "{format}");
    }
}

#[test]
fn a_clients_records_join_the_servers_spans_whatever_their_clocks() {
    let simulated = Capture::benchmark("--requests 40 --skew-ms 700");
    let outside = simulated.number("/outside");
    for (client, server) in [("aiperf", "vllm-spans"), ("guidellm", "vllm-spans"), ("aiperf", "sglang-spans")] {
        let session = Session::open(simulated.only(client));
        assert_eq!(session.number("select count(outside_ns) from request"), 0);
        session.add(simulated.only(server));
        check(&session, &simulated, "ttft_ns, server_ttft_ns, queue_ns, outside_ns", |of| {
            vec![of("ttft") + outside as f64, of("ttft"), of("queue"), outside as f64]
        });
        let account = session.ask(GetRequest::Numbered(RunId(0), 7)).unwrap();
        assert!((account.bar.phases[Phase::Outside as usize] - outside).abs() < 1000 && account.server_span.is_some());
        assert_eq!(account.bar.phases.iter().sum::<i64>(), account.bar.time.duration());
    }
}

#[test]
fn each_source_finds_the_faults_that_it_can_prove_and_no_others() {
    let cases = [
        ("", [None; 6]),
        ("--fault stall", [Some("stall"), Some("stall"), Some("stall"), None, Some("stall"), None]),
        (
            "--fault burst --amount 90",
            [
                Some("request_burst"),
                Some("request_burst"),
                Some("request_burst"),
                None,
                Some("request_burst"),
                Some("request_burst"),
            ],
        ),
        (
            "--fault long-prompt --amount 20000",
            [
                Some("prefill_interference"),
                Some("prefill_interference"),
                Some("prefill_interference"),
                None,
                Some("prefill_interference"),
                None,
            ],
        ),
        ("--max-batch 6 --formats vllm-spans", [Some("queueing"); 6]),
    ];
    for (options, expected) in cases {
        let simulated = Capture::benchmark(options);
        for (format, expected) in
            FORMATS.into_iter().zip(expected).filter(|(format, _)| !simulated.only(format).is_empty())
        {
            let session = Session::open(simulated.only(format));
            let found = findings(&session);
            assert_eq!(found.first().map(String::as_str), expected, "{format} {options}: {found:?}");
            assert_eq!(found.contains(&"stall".into()), expected == Some("stall"), "{format} {options}");
            if expected == Some("stall") {
                let length = simulated.number("/fault/end") - simulated.number("/fault/start");
                let found = session.number("select dur from finding where kind = 'stall'");
                assert!((found - length).abs() < length / 10, "{format}: {found}");
            }
        }
    }
}

#[test]
fn a_stall_that_both_the_client_and_the_server_saw_is_one_finding() {
    let session = Session::open(Capture::benchmark("--fault stall --formats aiperf vllm-spans").files);
    assert_eq!(findings(&session), ["stall"]);
}

#[test]
fn load_is_derived_from_the_requests_times() {
    let simulated = Capture::benchmark("--fault burst --amount 90");
    let truth = simulated.truth["requests"].as_array().unwrap();
    let of = |request: &Json, key: &str| request[key].as_i64().unwrap();
    let waits = truth
        .iter()
        .map(|it| of(it, "arrival")..of(it, "arrival") + simulated.number("/before_enqueue") + of(it, "queue"));
    let longest =
        waits.clone().map(|wait| waits.clone().filter(|other| other.contains(&wait.start)).count()).max().unwrap();
    let session = Session::open(simulated.only("vllm-spans"));
    let plot = |curve: ServingCurve| {
        session.ask(GetPlot {
            curve: CurveSource::Domain(RunId(0), curve.name().into()).into(),
            span: None,
            buckets: 100_000,
        })
    };
    let peaks = plot(ServingCurve::Queue).series.into_iter().map(|series| series.ys.into_iter().fold(0.0, f64::max));
    assert_eq!(peaks.collect::<Vec<_>>(), [32.0, longest as f64]);
    assert!(session.lines("select title from finding")[0].contains(&format!("up to {longest} requests")));
    let rates = plot(ServingCurve::Throughput);
    let tokens = rates.series[0].ys.iter().sum::<f64>() * (rates.xs[1] - rates.xs[0]) / 1e9;
    assert!((tokens / truth.iter().map(|request| of(request, "reply")).sum::<i64>() as f64 - 1.0).abs() < 0.002);
}

fn at_rate(rate: u32, more: &str) -> (Files, Capture) {
    let simulated = Capture::benchmark(&format!("--formats sglang-bench --max-batch 8 --rate {rate} {more}"));
    (moved(&simulated.files, &format!("{rate}{more}/")), simulated)
}

#[test]
fn a_sweep_has_the_highest_rate_that_meets_the_targets() {
    // Eight requests at once, of 40 steps of 17 ms, make about 11 a second.
    let runs = [at_rate(2, ""), at_rate(5, ""), at_rate(6, "--fail-every 10"), at_rate(30, "")];
    let session = Session::open(runs.iter().flat_map(|(files, _)| files.clone()).collect());
    let sweep =
        session.ask(GetSweep { targets: vec![(Latency::FirstToken, 1_000_000_000)], statistic: Statistic::P99 });
    assert_eq!(
        Vec::from_iter(sweep.points.iter().map(|point| point.meets_targets)),
        [true, true, false, false].map(Some)
    );
    assert_eq!((sweep.best, sweep.points[1].load.as_deref()), (Some(sweep.points[1].run), Some("5 requests/s")));
    let rate = 200.0 / runs[1].1.truth["duration"].as_f64().unwrap();
    assert!((sweep.points[1].summary.replies_per_second - rate).abs() < 1e-6);

    let judged_by = |after: usize| {
        let sides = [1, after].map(|point| Side { run: Some(sweep.points[point].run), ..Side::OPEN });
        let overall =
            session.ask(Compare(Comparison { sides, topic: None, event: 0, is_normalised: false })).overall.unwrap();
        (overall.info.name, overall.change.relative().unwrap() > 0.1)
    };
    assert_eq!([judged_by(3), judged_by(2)], [("Median TTFT".into(), true), (SENT_FOR_REPLIES.into(), true)]);
}

#[test]
fn a_result_with_only_its_summary_has_the_figures_that_it_states() {
    let result = r#"{"num_prompts": 10, "request_rate": "inf", "duration": 4.0, "completed": 8, "total_output_tokens": 100,
        "request_throughput": 2.0, "latencies": [1, 2], "mean_ttft_ms": 30.5, "median_ttft_ms": 20.0, "p99_ttft_ms": 90.0}"#;
    let session = Session::open(vec![("result.json".into(), Bytes::new(result.as_bytes().to_vec()))]);
    assert_eq!(
        session.lines("select name, count, mean_ns, p50_ns, p90_ns, p99_ns from serving_latency"),
        ["TTFT null 30500000 20000000 null 90000000"]
    );
    let summary = session.ask(GetServingSummary { run: RunId(0), range: None, targets: Vec::new() });
    assert_eq!(
        (summary.requests, summary.failed, summary.replies_per_second, summary.tokens_per_second),
        (10, 2, 2.0, 25.0)
    );
    let source = session.ask(GetServingSource(RunId(0)));
    assert!(!source.has_requests && source.unknown[0].1.contains("--save-detailed"));
}

#[test]
fn a_cut_file_has_what_came_before_the_cut() {
    let simulated = Capture::benchmark("--requests 50");
    for format in FORMATS {
        let (name, bytes) = simulated.only(format).remove(0);
        let (whole, sql) = (content(&bytes), "select ttft_ns from request where ttft_ns not null order by ts, rowid");
        let all = Session::open(vec![(name.clone(), bytes)]).lines(sql);
        let session = Session::open(vec![(name, Bytes::new(whole[..whole.len() / 2].to_vec()))]);
        let found = session.lines(sql);
        assert!(found.len() >= 20 && found.iter().all(|ttft| all.contains(ttft)), "{format}");
        assert_eq!(session.lines("select kind from import_problem"), ["cut_off"], "{format}");
    }
}

#[test]
fn a_request_that_is_split_over_a_prefill_and_a_decode_instance_is_one() {
    let span = |id: u32, start: u64, tokens: u32, [ttft, queue, prefill, e2e]: [f64; 4]| {
        let attributes = [
            ("request.id", r#""cmpl-a-0""#.to_owned()),
            ("usage.completion_tokens", tokens.to_string()),
            ("latency.time_to_first_token", ttft.to_string()),
            ("latency.time_in_queue", queue.to_string()),
            ("latency.time_in_model_prefill", prefill.to_string()),
            ("latency.e2e", e2e.to_string()),
        ];
        let attributes =
            attributes.map(|(key, value)| format!(r#"{{"key":"gen_ai.{key}","value":{{"stringValue":{value}}}}}"#));
        format!(
            r#"{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{{"traceId":"0{id}","spanId":"01","name":"llm_request",
            "startTimeUnixNano":{start}000000,"endTimeUnixNano":9000000000,"attributes":[{}]}}]}}]}}]}}"#,
            attributes.join(",")
        )
    };
    let file = span(1, 1000, 1, [0.3, 0.1, 0.15, 0.3]) + &span(2, 1310, 11, [0.09, 0.05, 0.03, 1.09]);
    let session = Session::open(vec![("split.json".into(), Bytes::new(file.into_bytes()))]);
    let sql = "select ts / 1e6, ttft_ns / 1e6, queue_ns / 1e6, tpot_ns / 1e6, e2e_ns / 1e6, reply_tokens from request";
    assert_eq!(session.lines(sql), ["1000.0 400.0 100.0 100.0 1400.0 11"]);
}

#[test]
fn a_request_leads_to_the_engine_steps_that_ran_during_it() {
    let session = Session::open(files_at(&fixture("gpu/serving/rank0.pt.trace.json.gz")).unwrap());
    let steps = "select ts from slice where name like 'execute_%context%' and category = 'user_annotation' order by ts";
    let starts: Vec<_> = session.rows(steps).iter().map(|row| row[0].integer().unwrap()).collect();
    let record = format!(
        r#"{{"metadata": {{"request_start_ns": {}}}, "metrics": {{"request_latency": {{"value": {}, "unit": "ns"}}}}}}"#,
        starts[0] - 1000,
        starts[3] - starts[0]
    );
    session.add(vec![("profile_export.jsonl".into(), Bytes::new(record.into_bytes()))]);
    assert_eq!(session.ask(GetRequest::Numbered(RunId(1), 0)).unwrap().engine_steps.unwrap().count, 3);
}

/// The count, mean, median and 99th percentile of a column, in milliseconds.
fn figures(session: &Session, column: &str) -> Vec<f64> {
    let sql =
        format!("select count(x), avg(x), median(x), percentile(x, 99) from (select {column} / 1e6 as x from request)");
    session.rows(&sql)[0].iter().map(|cell| cell.real().unwrap()).collect()
}

fn assert_close(found: &[f64], expected: [&Json; 4], what: &str) {
    for (found, expected) in
        found.iter().zip(expected).filter_map(|(found, expected)| Some((found, expected.as_f64()?)))
    {
        assert!((found - expected).abs() < 0.001, "{what}: {found} for {expected}");
    }
}

fn of_oracle(oracle: &Json) -> [&Json; 4] {
    assert!(oracle.is_object());
    ["n", "mean_ms", "median_ms", "p99_ms"].map(|key| &oracle[key])
}

#[test]
fn a_real_run_of_aiperf_has_the_figures_of_its_own_summary() {
    let session = Session::open(files_at(&fixture("benchmarks/aiperf.jsonl.gz")).unwrap());
    let own: Json = serde_json::from_slice(&std::fs::read(fixture("benchmarks/aiperf-summary.json")).unwrap()).unwrap();
    for (column, key) in
        [("ttft_ns", "time_to_first_token"), ("tpot_ns", "inter_token_latency"), ("e2e_ns", "request_latency")]
    {
        let expected = [&own["request_count"]["avg"], &own[key]["avg"], &own[key]["p50"], &own[key]["p99"]];
        assert_close(&figures(&session, column), expected, key);
    }
    assert_eq!(own["error_request_count"]["avg"], session.number("select count(error) from request") as f64);
}

fn public(name: &str) -> Files {
    files_at(&corpus("public/gpu").join(name)).unwrap()
}

fn json_in(name: &str) -> Json {
    let bytes = content(&public(name)[0].1);
    if name.ends_with(".gz") {
        serde_json::from_reader(std::io::BufReader::new(flate2::read::GzDecoder::new(&bytes[..])))
    } else {
        serde_json::from_slice(&bytes)
    }
    .unwrap()
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_spans_equal_the_oracle() {
    for (name, ending) in [("prefill", "traces.json"), ("prefill", "converted.pb"), ("train", "traces.json")] {
        let session = Session::open(public(&format!("otlp/vllm-llama7b-{name}.{ending}")));
        let oracle = json_in(&format!("otlp/vllm-llama7b-{name}.oracle.json"));
        for (column, key) in [
            ("ttft_ns", "time_to_first_token"),
            ("e2e_ns", "e2e"),
            ("queue_ns", "time_in_queue"),
            ("prefill_ns", "time_in_model_prefill"),
            ("decode_ns", "time_in_model_decode"),
            ("before_enqueue_ns", "before_enqueue"),
            ("tpot_ns", "tpot"),
        ] {
            assert_close(&figures(&session, column), of_oracle(&oracle[key]), key);
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_results_equal_the_oracle_and_their_own_summaries() {
    let session = Session::open(public("bench/vllm-h100-16qps.json.gz"));
    let (oracle, own) = (json_in("bench/vllm-h100-16qps.oracle.json"), json_in("bench/vllm-h100-16qps.json.gz"));
    // 379 requests got no token and no error. Both the oracle and the file count their latencies as 0.
    assert_eq!(session.lines("select count(ttft_ns), count(error) from request"), ["621 0"]);
    for (column, key) in [("coalesce(ttft_ns, 0)", "ttft"), ("coalesce(e2e_ns, 0)", "e2e"), ("tpot_ns", "tpot")] {
        assert_close(&figures(&session, column), of_oracle(&oracle[key]), key);
    }
    let summary = session.ask(GetServingSummary { run: RunId(0), range: None, targets: Vec::new() });
    let gaps = summary.latencies[Latency::InterToken as usize].unwrap();
    let gaps = vec![gaps.count as f64, gaps.mean / 1e6, gaps.p50 / 1e6, gaps.p99 / 1e6];
    for (found, key) in [(figures(&session, "coalesce(ttft_ns, 0)"), "ttft"), (gaps, "itl")] {
        let [mean, median, p99] = ["mean", "median", "p99"].map(|figure| &own[format!("{figure}_{key}_ms")]);
        assert_close(&found, [&oracle[key]["n"], mean, median, p99], key);
    }
    let stated = [&own["request_throughput"], &own["output_throughput"], &Json::Null, &Json::Null];
    assert_close(&[summary.replies_per_second, summary.tokens_per_second], stated, "rates");
    assert_eq!(session.number("select count(ts) from request"), 0);

    let failures = Session::open(public("bench/vllm-mi300x-failures.json.gz"));
    assert_eq!(
        failures.lines("select count(*), count(error), count(ttft_ns), count(e2e_ns) from request"),
        ["1000 983 0 0"]
    );
}

#[test]
#[ignore = "needs the corpus"]
fn every_guidellm_request_joins_its_span() {
    const RESULT: &str = "bench/guidellm-llama7b-prefill.json.gz";
    let session = Session::open(public(RESULT));
    let means = session.rows(
        "select count(*), avg(ttft_ns) / 1e6, avg(e2e_ns) / 1e9 from request where error is null group by run_id",
    );
    let report = json_in(RESULT);
    assert_eq!(means.len(), 5);
    for (row, benchmark) in means.iter().zip(report["benchmarks"].as_array().unwrap()) {
        let [first_token, whole] =
            ["time_to_first_token_ms", "request_latency"].map(|name| &benchmark["metrics"][name]["successful"]);
        let found: Vec<_> = row.iter().map(|cell| cell.real().unwrap()).collect();
        assert_close(&found, [&whole["count"], &first_token["mean"], &whole["mean"], &Json::Null], "GuideLLM");
    }
    session.add(public("otlp/vllm-llama7b-prefill.traces.json"));
    let sql = "select count(*), count(outside_ns), round(median(ttft_ns - server_ttft_ns) / 1e6) from request where error is null";
    assert_eq!(session.lines(sql), ["197 197 10.0"]);
}
