//! `.cpuprofile` files, and the samples inside Chrome traces.

use crate::support::*;

const TIMES: &str = "SELECT ts, name, module, line FROM sample JOIN stack ON stack.id = stack_id JOIN frame ON frame.id = frame_id ORDER BY ts";

#[test]
fn deltas_are_summed_before_samples_are_ordered() {
    let session = Session::of(read(&fixtures().join("quirks/negative-deltas.cpuprofile")));
    assert_eq!(
        session.rows("SELECT ts / 1000 FROM sample"),
        ["5500", "6500", "7500", "8500", "9500", "10500", "11500"]
    );
    assert_eq!(session.rows(TIMES)[3], "8500000|paint|app.js|NULL");
    assert_eq!(session.folded(), ["tick;layout|5|5", "tick;paint|2|2"]);
    assert_eq!(session.rows("SELECT format FROM source"), ["cpuprofile"]);
}

#[test]
fn the_oldest_form_nests_its_nodes() {
    let head = r#""head": {"functionName": "(root)", "id": 1, "children": [{"functionName": "", "id": 2, "hitCount": 3, "children": []}]}"#;
    let timed = Session::of(format!(
        r#"{{{head}, "startTime": 1, "endTime": 2, "samples": [2, 2], "timestamps": [1000000, 1000100, 1000200]}}"#
    ));
    assert_eq!(timed.rows(TIMES), ["1000100000|(anonymous)|NULL|NULL", "1000200000|(anonymous)|NULL|NULL"]);
    assert_eq!(Session::of(format!("{{{head}}}")).rows("SELECT ts, weight FROM sample"), ["NULL|3"]);
}

#[test]
fn nested_nodes_may_have_their_own_members_after_their_children() {
    let node = |name, hits, children: &str| {
        format!(r#"{{"children": [{children}], "functionName": "{name}", "hitCount": {hits}}}"#)
    };
    let inner = [node("b", 2, &node("c", 3, "")), node("d", 4, "")].join(", ");
    let session = Session::of(format!(r#"{{"head": {}}}"#, node("(root)", 0, &node("a", 1, &inner))));
    assert_eq!(session.folded(), ["a|1|1", "a;b|1|2", "a;b;c|1|3", "a;d|1|4"]);
}

#[test]
fn chunks_belong_to_the_thread_that_started_their_profile() {
    let session = Session::of(
        r#"[{"ph": "P", "name": "ProfileChunk", "id": "0x1", "pid": 1, "tid": 9, "ts": 50, "args": {"data": {"timeDeltas": [10],
             "cpuProfile": {"nodes": [{"id": 1, "callFrame": {"functionName": "(root)"}}, {"id": 2, "parent": 1, "callFrame": {"functionName": "f"}}], "samples": [2]}}}},
            {"ph": "P", "name": "Profile", "id": "0x1", "pid": 1, "tid": 2, "ts": 7, "args": {"data": {"startTime": 5}}},
            {"ph": "P", "name": "ProfileChunk", "id": "0x1", "pid": 1, "tid": 9, "ts": 60, "args": {"data": {"timeDeltas": [-2, 7],
             "cpuProfile": {"nodes": [{"id": 3, "parent": 2, "callFrame": {"functionName": "g"}}], "samples": [3, 4]}}}}]"#,
    );
    assert_eq!(session.rows("SELECT ts, tid FROM sample JOIN thread USING (utid)"), ["13000|2", "15000|2", "20000|2"]);
    assert_eq!(session.folded(), ["NULL|1|1", "f|1|1", "f;g|1|1"]);
    assert_eq!(session.problems(), ["unknown_frame|1"]);
}

#[test]
fn a_start_time_from_another_clock_does_not_move_the_samples() {
    for (of_profile, of_chunk) in [(0, 470_030_000), (470_030_000, 0)] {
        let session = Session::of(format!(
            r#"[{{"ph": "P", "name": "Profile", "id": 1, "pid": 1, "tid": 1, "ts": 270000, "args": {{"data": {{"startTime": {of_profile}}}}}}},
                {{"ph": "P", "name": "ProfileChunk", "id": 1, "pid": 1, "tid": 1, "ts": 270900, "args": {{"data": {{"timeDeltas": [10],
                 "cpuProfile": {{"startTime": {of_chunk}, "nodes": [{{"id": 1, "callFrame": {{"functionName": "f"}}}}], "samples": [1]}}}}}}}}]"#
        ));
        assert_eq!(session.rows("SELECT ts FROM sample"), ["270010000"]);
    }
}

#[test]
fn a_chunk_gives_each_sample_its_own_line() {
    let chunk = |lines| {
        format!(
            r#"{{"ph": "P", "name": "ProfileChunk", "id": 1, "pid": 1, "tid": 1, "ts": 1, "args": {{"data": {{{lines} "timeDeltas": [1, 1],
                "cpuProfile": {{"nodes": [{{"id": 1, "callFrame": {{"functionName": "f", "url": "a.js", "lineNumber": 0}}}}], "samples": [1, 1]}}}}}}}}"#
        )
    };
    let session = Session::of(format!("[{}, {}]", chunk(""), chunk(r#""lines": [7, 9],"#)));
    assert_eq!(session.rows(TIMES), ["2000|f|a.js|NULL", "3000|f|a.js|NULL", "4000|f|a.js|7", "5000|f|a.js|9"]);
}

#[test]
fn samples_may_precede_their_frames_and_lack_a_pid() {
    let session = Session::of(
        r#"{"samples": [{"ts": "2.5", "tid": "4", "sf": 2, "weight": "3", "name": "cycles", "cpu": 1}],
            "traceEvents": [{"ph": "P", "name": "cycles", "pid": 3, "tid": 4, "ts": 1, "sf": "1"},
                            {"ph": "P", "name": "cycles", "pid": 3, "tid": 4, "ts": 4, "stack": ["x", "y"]}],
            "stackFrames": {"2": {"name": "b", "parent": 1}, "1": {"name": "a"}}}"#,
    );
    assert_eq!(session.folded(), ["a|1|1", "a;b|1|3", "x;y|1|1"]);
    let rows = session.rows("SELECT ts, cpu, pid FROM sample JOIN thread USING (utid) JOIN process USING (upid)");
    assert_eq!(rows, ["1000|NULL|3", "2500|1|3", "4000|NULL|3"]);
}
