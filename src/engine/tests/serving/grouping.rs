use tracedrop_engine::native::files_at;
use tracedrop_model::Bytes;
use tracedrop_testing::corpus;

use crate::requests::check_requests;
use crate::support::{Capture, Session, moved};

const SLICES: &str =
    "select s.id, s.ts, s.name, s.track_id, t.utid, t.upid, s.run_id from slice s join track t on t.id = s.track_id";
const REQUESTS_BY_RUN: &str = "select count(*), sum(e2e_ns) from request group by run_id order by 2";

#[test]
fn files_that_come_one_by_one_make_one_run_and_keep_their_ids() {
    let other = vec![(
        "other.json".to_owned(),
        Bytes::new(br#"[{"ph":"X","name":"a","ts":1,"dur":1,"pid":1,"tid":1}]"#.to_vec()),
    )];
    for capture in ["vllm-tiny", "mindie-tiny"].map(Capture::fixture) {
        for first in 0..capture.files.len() {
            let mut files = moved(&capture.files, "");
            files.rotate_left(first);
            let session = Session::open(vec![files.remove(0)]);
            session.add(other.clone());
            for file in files {
                let before = session.lines(SLICES);
                session.add(vec![file]);
                let after = session.lines(SLICES);
                assert!(before.iter().all(|slice| after.contains(slice)));
            }
            assert_eq!(session.lines("select count(*), (select count(distinct run_id) from source) from run"), ["2 2"]);
            assert_eq!(
                session.number("select count(distinct id) - 1 from slice"),
                capture.number("/files/db_rows/slice")
            );
            check_requests(&session, &capture);
        }
    }
}

#[test]
fn raw_files_supply_the_events_and_the_rest_stay_readable() {
    let session = Session::open(Capture::fixture("mindie-tiny").files);
    assert_eq!(session.lines("select name, host from run"), ["mindie-tiny node-d"]);
    assert_eq!(
        session.lines("select format, role, count(*) from source group by 1, 2"),
        ["chrome-json other_encoding 1", "csv tables 1", "serving-db other_encoding 1", "serving-raw events 2"]
    );
    assert_eq!(session.number("select count(*) from profiler.request join main.request on rid = http_rid"), 10);
}

#[test]
fn replays_of_one_workload_never_merge() {
    let simulate = |options| Capture::simulated(&format!("--seed 5 --requests 40 --at 1.6 {options}")).files;
    let healthy = simulate("--anomaly none");
    // Alike until near the end; alike but for their pids; and different requests in the same processes.
    for other in ["--anomaly stall", "--anomaly none --pid 900", "--anomaly none --seed 6"].map(simulate) {
        let mut alone = [&healthy, &other].map(|files| Session::open(files.clone()).lines(REQUESTS_BY_RUN).remove(0));
        alone.sort_by_key(|line| line.split(' ').nth(1).unwrap().parse::<i64>().unwrap());

        let together = Session::open([moved(&healthy, "all/a/"), moved(&other, "all/b/")].concat());
        let in_turn = Session::open(moved(&healthy, ""));
        moved(&other, "").into_iter().rev().for_each(|file| in_turn.add(vec![file]));
        for session in [together, in_turn] {
            assert_eq!(session.lines(REQUESTS_BY_RUN), alone);
            assert_eq!(session.lines("select count(*) from process group by run_id"), ["4", "4"]);
        }
    }
}

#[test]
fn two_captures_in_one_folder_are_told_apart_and_a_copy_counts_once() {
    let [first, second] =
        ["--seed 7", "--seed 8 --pid 900"].map(|options| Capture::simulated(&format!("--requests 20 {options}")).files);
    let session = Session::open([moved(&first, "mixed/"), moved(&second, "mixed/"), moved(&first, "copy/")].concat());
    assert_eq!(
        session.lines("select count(*), min(pid) from process group by run_id order by 2"),
        ["4 900", "4 41200"]
    );
}

#[test]
fn a_whole_file_takes_the_place_of_one_that_was_cut_off() {
    let capture = Capture::fixture("vllm-tiny");
    let (name, whole) = capture.only("chrome_tracing").remove(0);
    let session = Session::open(vec![(name, whole.slice(0, whole.size() / 4))]);
    assert!(session.number("select count(*) from slice") < capture.number("/files/db_rows/slice"));
    session.add(capture.only("profiler.db"));
    assert_eq!(
        session.lines("select role, run_id = (select id from run) from source"),
        ["other_encoding 1", "events 1"]
    );
    check_requests(&session, &capture);
}

#[test]
#[ignore = "needs the corpus"]
fn system_traces_line_up_and_count_once() {
    let public = corpus("public/serving");
    let open = |folder: &str| files_at(&public.join(folder)).unwrap();
    let raw = Capture::fixture("vllm-tiny").only("ms_service_");
    let session = Session::open([raw, open("vllm-tiny-with-system"), open("system-text")].concat());
    // Rank 0 is embedded in the capture's JSON and database, and rank 1 is not.
    assert_eq!(session.lines("select name from run"), ["vllm-tiny", "rank1_ascend_pt"]);
    assert_eq!(session.number("select count(*) from slice where run_id = 0"), 4844);
    assert!(session.0.trace().runs().iter().all(|run| run.clock == 0));

    let session = Session::open(open("system-db/rank0_ascend_pt"));
    let layers =
        "select p.name, count(*) from slice s join track t on t.id = s.track_id join process p using (upid) group by 1";
    assert_eq!(session.lines(layers), ["Ascend Hardware · NPU 0 552", "CANN 710", "Communication 4", "Python 2460"]);
    let launched = "select (select count(*) from ascend_pytorch_profiler_0.TASK where connectionId in (select connectionId from ascend_pytorch_profiler_0.CANN_API)) + 4";
    assert_eq!(session.number("select count(*) from flow where category = 'HostToDevice'"), session.number(launched));
}
