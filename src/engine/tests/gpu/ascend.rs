use serde_json::json;
use tracedrop_model::Bytes;
use tracedrop_testing::corpus;

use crate::support::{Session, traces_at};

/// The vendor's Free is our idle time and exposed memory together.
const OURS: &str = "select compute_ns, comm_ns, exposed_comm_ns, idle_ns + exposed_memory_ns from gpu_time";

#[test]
fn waits_and_a_collectives_own_tasks_are_no_ops() {
    let named = |what: &str, pid: i64, tid: i64, name: &str| json!({"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}});
    let slice = |pid: i64, tid: i64, name: &str, ts: i64, dur: i64, args| json!({"ph": "X", "name": name, "pid": pid, "tid": tid, "ts": ts.to_string(), "dur": dur, "args": args});
    let task = |name, ts, dur, kind: &str, id: i64| {
        slice(803, 2, name, ts, dur, json!({"Task Type": kind, "connection_id": id}))
    };
    let events = json!([
        named("process_name", 803, 0, "Ascend Hardware"),
        named("process_name", 835, 0, "HCCL"),
        named("process_name", 867, 0, "Overlap Analysis"),
        named("process_name", 50, 0, "CANN"),
        named("thread_name", 835, 0, "Group 0 Communication"),
        named("thread_name", 835, 1, "Plane 0"),
        task("MatMulAllReduce", 100, 50, "AI_CORE", 1),
        task("EVENT_WAIT", 150, 300, "EVENT_WAIT_SQE", 2),
        task("Notify Wait", 160, 20, "Notify Wait", 3),
        task("MEMCPY_ASYNC", 210, 10, "PCIE_DMA_SQE", 4),
        task("aclnnAdd_AddAiCore_Add", 300, 10, "Other", 5),
        slice(835, 0, "hcom_allReduce__586_0_1", 140, 60, json!({"data_type": "FP32", "count": 10})),
        slice(835, 1, "Notify_Wait", 140, 100, json!({})),
        slice(867, 0, "Computing", 100, 50, json!({})),
        slice(50, 9, "Node@launch", 280, 5, json!({"connection_id": 5})),
    ]);
    let session = Session::open(vec![("trace_view.json".into(), Bytes::new(events.to_string().into_bytes()))]);
    assert_eq!(session.lines(OURS), ["60000 60000 50000 100000"]);
    assert_eq!(
        session.lines("select device, host_late_ns, launching_ns, queued_ns from gpu_time"),
        ["3 60000 5000 15000"]
    );
    assert_eq!(session.number("select bytes from gpu_op where kind = 'communication'"), 40);
}

fn assert_close(session: &Session, theirs: [&str; 4], name: &str) {
    for (ours, theirs) in session.rows(OURS)[0].iter().zip(theirs) {
        let (ours, theirs) = (ours.integer().unwrap(), session.number(&format!("select coalesce(({theirs}), 0)")));
        // The vendor rounds each stretch by itself, and counts a copy as compute in its older files.
        assert!((ours - theirs).abs() <= theirs / 500, "{name}: {ours} is not {theirs}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn real_traces_agree_with_their_own_overlap_analysis() {
    let names = ["Computing", "Communication", "Communication(Not Overlapped)", "Free"];
    let theirs = names.map(|name| format!("select sum(dur) from slice where name = '{name}'"));
    let files = [
        "gpu/ascend",
        "serving/system-text/rank0_ascend_pt",
        "serving/system-text/rank1_ascend_pt",
        "misread/ascend-flow-ends-first.json.gz",
    ];
    for name in files {
        let session = Session::open(traces_at(&corpus("public").join(name)));
        assert_close(&session, theirs.each_ref().map(String::as_str), name);
        assert!(session.number("select 100 * count(operator_id) / count(*) from gpu_op") >= 95, "{name}");
    }
    let session = Session::open(traces_at(&corpus("public/serving/system-db/rank0_ascend_pt")));
    let theirs = [0, 1, 2, 3].map(|kind| {
        format!("select sum(endNs - startNs) from ascend_pytorch_profiler_0.OVERLAP_ANALYSIS where type = {kind}")
    });
    assert_close(&session, theirs.each_ref().map(String::as_str), "the database");

    let both = Session::open(traces_at(&corpus("public/serving/system-text")));
    assert_eq!(both.lines("select count(distinct id), count(*), name from collective"), ["4 8 hcom_allReduce"]);
}
