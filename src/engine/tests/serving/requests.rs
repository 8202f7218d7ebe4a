use tracedrop_base::RunId;
use tracedrop_protocol::serving::{GetRequest, GetServingSummary, GetWaterfall, Latency, Phase, RequestFilter};
use tracedrop_testing::corpus;

use crate::support::{Capture, Session};

const TOLERANCE_MS: f64 = 0.002;

pub fn check_requests(session: &Session, capture: &Capture) {
    let origin = capture.number("/origin_ns");
    let rows = session.rows(&format!(
        "select rid, prompt_tokens, reply_tokens, ts - {origin}, ttft_ns, tpot_ns, e2e_ns, queue_ns from request order by ts"
    ));
    let expected = capture.truth["requests"].as_array().unwrap();
    assert_eq!(rows.len(), expected.len());
    for (row, request) in rows.iter().zip(expected) {
        assert_eq!(request["rid"], *row[0].text());
        assert_eq!(
            [row[1].integer(), row[2].integer()],
            ["prompt_tokens", "reply_tokens"].map(|key| request[key].as_i64())
        );
        for (found, key) in row[3..].iter().zip(["arrival_ms", "ttft_ms", "tpot_ms", "e2e_ms", "queue_wait_ms"]) {
            let error = found.real().unwrap() / 1e6 - request[key].as_f64().unwrap();
            assert!(error.abs() <= TOLERANCE_MS, "{key} is {error} off for {request}");
        }
    }
    assert_eq!(session.number("select count(*) from serving_step"), capture.number("/batch_count"));
}

fn check_each_route(capture: &Capture) {
    for route in ["chrome_tracing", "profiler.db", "ms_service_", ""].map(|part| capture.only(part)) {
        if !route.is_empty() {
            let session = Session::open(route);
            check_requests(&session, capture);
            assert_eq!(session.number("select count(*) from slice"), capture.number("/files/db_rows/slice"));
        }
    }
}

#[test]
fn every_route_gives_the_simulators_values() {
    ["vllm-tiny", "mindie-tiny"].map(Capture::fixture).iter().for_each(check_each_route);
}

#[test]
#[ignore = "needs the corpus"]
fn so_does_every_route_through_the_corpus() {
    ["vllm-stall", "mindie-burst"].map(Capture::recorded).iter().for_each(check_each_route);
}

#[test]
#[ignore = "needs the corpus"]
fn the_oldest_format_has_a_reply_that_is_not_streamed() {
    let folder = corpus("public/serving/mindie-2024");
    let session = Session::open(tracedrop_engine::native::files_at(&folder).unwrap());
    // From the file: httpReq, then ReqState after the prefill at 80.327 ms, and httpRes at 5222.622 ms.
    assert_eq!(
        session.lines("select rid, round(ttft_ns / 1e6, 2), round(e2e_ns / 1e6, 2) from request"),
        ["0 80.33 5222.62"]
    );
    assert_eq!(session.lines("select count(*), (select count(*) from finding) from serving_step"), ["250 0"]);
}

#[test]
fn percentiles_and_targets_agree_with_the_simulator() {
    let capture = Capture::fixture("vllm-tiny");
    let targets = vec![(Latency::FirstToken, 40_000_000), (Latency::EndToEnd, 300_000_000)];
    let summary = Session::open(capture.files.clone()).ask(GetServingSummary { run: RunId(0), range: None, targets });
    for (latency, key) in
        [(Latency::FirstToken, "ttft_ms"), (Latency::PerToken, "tpot_ms"), (Latency::EndToEnd, "e2e_ms")]
    {
        let all = summary.latencies[latency as usize].unwrap();
        for (found, name) in
            [(all.mean, "mean"), (all.p50, "p50"), (all.p90, "p90"), (all.p99, "p99"), (all.max, "max")]
        {
            assert!((found / 1e6 - capture.truth[key][name].as_f64().unwrap()).abs() <= TOLERANCE_MS, "{key} {name}");
        }
    }
    let requests = capture.truth["requests"].as_array().unwrap();
    let meeting = requests
        .iter()
        .filter(|request| request["ttft_ms"].as_f64() <= Some(40.0) && request["e2e_ms"].as_f64() <= Some(300.0));
    assert_eq!(summary.meeting_targets, (meeting.count() as u64, 12));
    assert_eq!(
        summary.latencies[Latency::InterToken as usize].unwrap().count as i64,
        capture.number("/reply_tokens") - 12
    );
}

#[test]
fn a_stall_is_taken_out_of_the_phases_of_the_requests_that_it_held_up() {
    let capture = Capture::simulated("--seed 11 --requests 60 --at 1 --amount 200");
    let session = Session::open(capture.files.clone());
    let filter = RequestFilter { run: RunId(0), range: None, search: Default::default(), only_failed: false };
    let bars = session.ask(GetWaterfall { filter: filter.clone(), rows: 1000, selected: None }).bars;
    assert_eq!(bars.len(), 60);
    for (bar, request) in bars.iter().zip(capture.truth["requests"].as_array().unwrap()) {
        let (arrival, length) = (request["arrival_ms"].as_f64().unwrap(), request["e2e_ms"].as_f64().unwrap());
        let start = capture.truth["anomaly"]["start_ms"].as_f64().unwrap();
        let stalled = ((arrival + length).min(start + 200.0) - arrival.max(start)).max(0.0);
        assert!((bar.phases[Phase::Stalled as usize] as f64 / 1e6 - stalled).abs() < 2.0, "{bar:?}");
        assert!((bar.phases.iter().sum::<i64>() as f64 / 1e6 - length).abs() <= TOLERANCE_MS);
    }

    let slowest = bars.iter().max_by_key(|bar| bar.time.duration()).unwrap();
    let few = session.ask(GetWaterfall { filter, rows: 5, selected: Some(0) }).bars;
    assert!(few.len() == 5 && few[0].number == 0 && few.contains(slowest));
    let stalled = bars.iter().max_by_key(|bar| bar.phases[Phase::Stalled as usize]).unwrap();
    let account = session.ask(GetRequest::Numbered(RunId(0), stalled.number)).unwrap();
    assert_eq!(account.causes[0].0, "The server had stalled");
}

#[test]
fn data_parallel_and_split_captures_give_the_simulators_values_and_blame_the_right_scheduler() {
    for layout in ["data-parallel", "split"] {
        let capture = Capture::simulated(&format!("--layout {layout} --requests 60 --at 1 --anomaly none"));
        let session = Session::open(capture.files.clone());
        assert_eq!(session.number("select count(*) from run"), 1, "{layout}");
        check_requests(&session, &capture);
        assert_eq!(
            session.number("select count(*) from finding where kind in ('stall', 'slow_worker')"),
            0,
            "{layout}"
        );
    }
    let session = Session::open(Capture::simulated("--layout data-parallel --requests 60 --at 1").files);
    assert_eq!(session.lines("select pid from finding join process using (upid) where kind = 'stall'"), ["41340"]);
}
