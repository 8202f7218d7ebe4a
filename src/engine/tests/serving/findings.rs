use crate::requests::check_requests;
use crate::support::{Capture, Session};

const MS: i64 = 1_000_000;
const FLAVOURS: [&str; 2] = ["vllm", "mindie"];

/// Checks that the one finding other than prefill's is the planted one, on top, and returns its start, length and pid.
fn planted(capture: &Capture, kind: &str) -> [i64; 3] {
    let session = Session::open(capture.files.clone());
    check_requests(&session, capture);
    assert_eq!(session.lines("select kind from finding where kind != 'prefill_interference'"), [kind]);
    let top =
        &session.rows("select kind, ts, dur, pid from finding join process using (upid) order by impact_ns desc")[0];
    assert_eq!(top[0].text(), kind);
    [
        top[1].integer().unwrap() - capture.number("/anomaly/start_ns"),
        top[2].integer().unwrap(),
        top[3].integer().unwrap(),
    ]
}

fn check_stall(capture: &Capture, length_ms: i64) {
    let [late, dur, _] = planted(capture, "stall");
    assert!(late.abs() < 2 * MS && (dur - length_ms * MS).abs() < 2 * MS, "{late} ns late, {dur} ns long");
}

fn check_kv_pressure(capture: &Capture) {
    let [late, ..] = planted(capture, "kv_pressure");
    assert!(late.abs() < 100 * MS, "{late} ns late");
}

#[test]
fn a_stall_is_found_at_its_time() {
    for (flavour, length) in FLAVOURS.into_iter().zip([60, 250]) {
        check_stall(
            &Capture::simulated(&format!("--flavour {flavour} --seed 21 --requests 100 --at 2 --amount {length}")),
            length,
        );
    }
}

#[test]
fn a_burst_that_fills_the_cache_is_kv_pressure() {
    for flavour in FLAVOURS {
        let options = "--anomaly burst --seed 22 --requests 80 --rate 10 --at 3 --amount 50 --blocks 90 --max-batch 48";
        check_kv_pressure(&Capture::simulated(&format!("--flavour {flavour} {options}")));
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_has_its_stall_and_its_kv_pressure() {
    check_stall(&Capture::recorded("vllm-stall"), 300);
    let burst = Capture::recorded("mindie-burst");
    check_kv_pressure(&burst);
    let requests = burst.truth["requests"].as_array().unwrap().iter();
    // MindIE enqueues a request 0.4 ms after it arrives.
    let waits = requests
        .map(|it| ["arrival_ms", "queue_wait_ms"].map(|key| it[key].as_f64().unwrap()))
        .map(|[at, wait]| at..at + 0.4 + wait);
    let longest =
        waits.clone().map(|wait| waits.clone().filter(|other| other.contains(&wait.start)).count()).max().unwrap();
    let titles = Session::open(burst.files.clone()).lines("select title from finding where kind = 'kv_pressure'");
    assert!(titles[0].contains(&format!("up to {longest} requests")), "{titles:?}");
}

#[test]
fn a_burst_that_only_fills_the_batch_is_not() {
    let capture = Capture::simulated(
        "--anomaly burst --seed 23 --requests 80 --rate 10 --at 3 --amount 60 --blocks 1000 --max-batch 16",
    );
    let [late, ..] = planted(&capture, "request_burst");
    assert!(late.abs() < 150 * MS, "{late} ns late");
}

#[test]
fn a_slow_worker_is_named_with_its_period_even_without_peers() {
    for (flavour, workers) in [("vllm", 4), ("mindie", 2), ("vllm", 1)] {
        let options = "--anomaly slow-rank --seed 24 --requests 100 --rate 12 --at 3 --amount 2.5 --steps 15";
        let capture = Capture::simulated(&format!("--flavour {flavour} --workers {workers} {options}"));
        let length = capture.number("/anomaly/end_ns") - capture.number("/anomaly/start_ns");
        assert_eq!(planted(&capture, "slow_worker"), [0, length, capture.number("/anomaly/pid")]);
    }
}

#[test]
fn a_healthy_or_idle_server_has_no_fault() {
    let simulated = ["--rate 2", "--rate 20 --workers 1", "--rate 2 --flavour mindie", "--rate 14 --flavour mindie"];
    let simulated =
        simulated.map(|options| Capture::simulated(&format!("--anomaly none --seed 25 --requests 80 {options}")));
    for capture in simulated.into_iter().chain(["vllm-tiny", "mindie-tiny"].map(Capture::fixture)) {
        assert_eq!(
            Session::open(capture.files).lines("select title from finding where kind != 'prefill_interference'"),
            [""; 0]
        );
    }
}

#[test]
fn long_prompts_hold_up_decoding() {
    for flavour in FLAVOURS {
        let options = "--anomaly none --seed 26 --requests 150 --rate 14 --prompt 1800 --blocks 2000 --max-batch 64";
        let session = Session::open(Capture::simulated(&format!("--flavour {flavour} {options}")).files);
        assert_eq!(session.lines("select kind from finding"), ["prefill_interference"]);
        let steps = "select min(prefills) from serving_step s, finding f where s.ts >= f.ts and s.ts < f.ts + f.dur";
        assert!(session.number(steps) > 0);
    }
}
