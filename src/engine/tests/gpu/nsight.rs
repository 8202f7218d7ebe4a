use tracedrop_base::RunId;
use tracedrop_protocol::gpu::{GpuList, Scope};
use tracedrop_protocol::profile::{GetStackAdvice, ProfileId};
use tracedrop_protocol::slice::GetSliceDetail;
use tracedrop_testing::corpus;

use crate::support::{Session, nsight_export, traces_at};

const START: i64 = 1_767_225_600_000_000_000;

#[test]
fn host_ranges_nest_around_calls_and_lose_pytorchs_suffixes() {
    let session = Session::open(nsight_export(""));
    let first = "select op.ts, call.name, operator.name, arg(operator.id, 'op_id'), arg(operator.id, 'Input Dims[0][1]')
                 from gpu_op op join slice call on call.id = launch_id join slice operator on operator.id = operator_id";
    assert_eq!(session.lines(first), [format!("{} cudaLaunchKernel aten::mul 9 3", START + 1300)]);
    assert_eq!(session.lines("select pid, name from process order by 1"), ["100 app", "101 app"]);
    assert_eq!(session.lines("select name from thread order by tid"), ["worker", "named by NVTX"]);
    assert_eq!(session.lines("select kind from slice where name = 'checkpoint'"), ["instant"]);
    let flows = "select count(*) from flow join gpu_op on slice_in = slice_id and slice_out = launch_id";
    assert_eq!(session.number(flows), 5);
    let blocking = session.listed(Scope::default(), GpuList::BlockingCalls, &["Call", "Kind", "Blocked"]);
    assert_eq!(blocking, ["cudaMemcpyAsync | Blocking copy | 1.1 µs"]);
    assert_eq!(session.listed(Scope::default(), GpuList::LongestGaps, &["Idle", "Host function"])[0], "4.2 µs | read");
}

#[test]
fn samples_switches_and_system_calls_keep_their_stacks() {
    let session = Session::open(nsight_export(""));
    let leaves = "select frame.name, cpu from sample join stack on stack.id = stack_id join frame on frame.id = frame_id order by ts";
    assert_eq!(session.lines(leaves), ["load 3", "[unknown] 3"]);
    assert_eq!(session.number("select on_cpu_ns from thread_sched where tid = 100"), (2200 - 900) + (9200 - 5800));
    let read =
        session.0.trace().slice_by_id(session.number("select id from slice where name = 'read'") as u64).unwrap();
    assert_eq!(session.ask(GetSliceDetail(read)).stacks[0].1, ["load", "main"]);
}

#[test]
fn a_switch_with_no_state_is_no_sleep() {
    let waits = "select state, end_state from thread_wait, sched where state is not null order by sched.ts limit 1";
    assert_eq!(Session::open(nsight_export("")).lines(waits), ["Off CPU null"]);
    let interruptible = nsight_export("UPDATE SCHED_EVENTS SET threadState = 2 WHERE start = 2200");
    assert_eq!(Session::open(interruptible).lines(waits), ["Sleeping S"]);
}

#[test]
fn no_binary_is_asked_for_where_it_could_not_help() {
    let session = Session::open(nsight_export("UPDATE SAMPLING_CALLCHAINS SET unresolved = 1"));
    let advice = session.ask(GetStackAdvice(ProfileId { run: RunId(0), event: 0 })).remove(0).1;
    assert!(
        advice.contains("no addresses") && !advice.contains("Drop") && !advice.contains("tracedrop open"),
        "{advice}"
    );
}

#[test]
fn a_graph_that_is_one_row_counts_as_busy() {
    let graph = "CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE(start, end, deviceId, streamId, correlationId, globalPid, graphId);
                 INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (8000, 9500, 1, 7, 3, 281476671209472, 12);";
    let session = Session::open(nsight_export(graph));
    assert_eq!(session.number("select compute_ns from gpu_time where device = 1"), 650 + 1500);
}

#[test]
fn a_bad_row_is_counted_and_a_lone_process_has_its_launchers_rank() {
    let changes = "DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE deviceId = 1;
                   INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (9, 5, 0, 7, 8, 281476654432256, 2), ('x', 5, 0, 7, 8, NULL, 2);
                   CREATE TABLE META_DATA_CAPTURE(name, value);
                   INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ENVIRONMENT_VARIABLE', 'RANK=\"6\"');";
    let session = Session::open(nsight_export(changes));
    assert_eq!(session.lines("select kind, count from import_problem"), ["bad_row 2"]);
    assert_eq!(session.lines("select rank, (select count(*) from gpu_op) from run"), ["6 3"]);
}

#[test]
#[ignore = "needs the corpus"]
fn a_real_export_has_each_of_its_samples_and_system_calls() {
    let session = Session::open(traces_at(&corpus("public/gpu/nsys/testcuda_report2.sqlite.gz")));
    let pairs = [
        ("count(*) from sample", "count(*) from testcuda_report2.COMPOSITE_EVENTS"),
        ("sum(dur) from slice where category = 'os_runtime'", "sum(end - start) from testcuda_report2.OSRT_API"),
        ("sum(scheduling_times) from thread_sched", "sum(isSchedIn) from testcuda_report2.SCHED_EVENTS"),
    ];
    for (ours, theirs) in pairs {
        assert_eq!(session.number(&format!("select {ours}")), session.number(&format!("select {theirs}")), "{ours}");
    }
}
