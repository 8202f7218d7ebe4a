//! The forms of ftrace text, and what it is wrapped in.

use crate::support::{Session, fixture, ftrace, read};

const SLICES: &str = "SELECT name, ts, dur FROM slice ORDER BY ts";

#[test]
fn every_layout_of_a_switch_gives_the_same_threads() {
    let name = "q ==> 7 [002] x";
    let kernel = format!(
        "prev_comm={name} prev_pid=7 prev_prio=120 prev_state=R+ ==> next_comm=a prev_pid=1 next_pid=8 next_prio=49"
    );
    let raw = kernel.replace("R+ ==>", "4096");
    let plugin = format!("{name}:7 [120] R ==> a prev_pid=1:8 [49]");
    for (columns, payload) in [
        ("(      7) [001] d..2. 5.000001", &kernel),
        ("(-----) [001] dNLh1.2 5.000001", &kernel),
        ("[001] 5.000001000", &raw),
        ("[001] 5.000001", &plugin),
        ("1d..2. 5.000001", &plugin),
        ("1d..2. 5000001us+", &kernel),
    ] {
        let session = Session::of(format!("cpus=2\r\n {name}-7   {columns}: sched_switch:    {payload}\r\n"));
        assert_eq!(
            session.rows("SELECT tid, name, policy FROM thread_sched"),
            [&format!("7|{name}|normal"), "8|a prev_pid=1|realtime"],
            "{columns}"
        );
        assert_eq!(session.rows("SELECT ts, cpu FROM sched"), ["5000001000|1"]);
    }
}

const MARKERS: &str = "\
    servo-loop-820 [000] ....... 52.000100: tracing_mark_write: B|800|step \"a|b\"
    servo-loop-820 [000] 52.000130: print: tracing_mark_write: S|800|load|7
         other-821 [001] ...1 52.000170: tracing_mark_write: F|800|load|7
    servo-loop-820 [000] ...1 52.000200: tracing_mark_write: C|800|error|-7.5
    servo-loop-820 [000] ...1 52.000300: sys_read(fd: 3)
    servo-loop-820 [000] ...1 52.000400: tracing_mark_write: E
    servo-loop-820 [000] ...1 52.000450: sys_read -> 0x1\n";
const MARKED: [&str; 3] = ["step \"a|b\"|52000100000|300000", "load|52000130000|40000", "read|52000300000|150000"];

#[test]
fn markers_and_system_calls_become_slices_and_counters() {
    let page = format!(
        "<!DOCTYPE html>\n<script>\nviewer();\n</script>\n  <script class=\"trace-data\" type=\"application/text\">\n{MARKERS}  </script>\n</html>"
    );
    for text in [MARKERS, &page] {
        let session = Session::of(text);
        assert_eq!(session.rows(SLICES), MARKED);
        assert_eq!(session.rows("SELECT name, value FROM counter JOIN track ON track.id = track_id"), ["error|-7.5"]);
        assert_eq!(session.rows("SELECT thread.name, pid FROM thread JOIN process USING (upid)"), ["servo-loop|800"]);
        assert_eq!(session.problems(), [""; 0]);
    }
}

#[test]
fn a_system_trace_in_json_joins_its_threads_on_its_clock() {
    let switches = ftrace(
        &"10 0 0 R 7\n30 0 7 S 0\n"
            .repeat(2000)
            .lines()
            .enumerate()
            .map(|(index, line)| format!("{} {}\n", 100 + 10 * index, &line[3..]))
            .collect::<String>(),
    );
    for sync in ["parent_ts=3.000000", "name=abc"] {
        let text =
            format!("# tracer: nop\nt9-9 [0] 1.000000: tracing_mark_write: trace_event_clock_sync: {sync}\n{switches}");
        let json = serde_json::json!({"systemTraceEvents": text, "traceEvents": [
            {"ph": "X", "name": "work", "pid": 5, "tid": 7, "ts": 3_000_100, "dur": 10},
            {"ph": "M", "name": "thread_name", "pid": 5, "tid": 7, "args": {"name": "Renderer"}},
            {"ph": "c", "name": "clock_sync", "pid": 5, "tid": 7, "ts": 3_000_002, "args": {"sync_id": "abc", "issue_ts": 2_999_998}},
        ]});
        let session = Session::of(json.to_string());
        assert_eq!(session.rows("SELECT name, on_cpu_ns FROM thread_sched"), ["Renderer|20000000"]);
        assert_eq!(session.rows("SELECT min(ts), (SELECT count(*) FROM thread) FROM sched"), ["3000100000|1"]);
        assert_eq!(session.problems(), [""; 0]);
    }
}

#[test]
fn a_line_that_is_cut_off_is_counted_and_the_rest_loads() {
    let text = ftrace("0 0 0 R 1\n10 0 1 S 0\n20 0 0 R 1");
    let session = Session::of(&text[..text.len() - 20]);
    assert_eq!(
        (session.rows("SELECT count(*), count(dur) FROM sched"), session.problems()),
        (vec!["3|1".into()], vec!["malformed_event|1".into()])
    );
    assert!(Session::of("# tracer: nop\n#\n").refusal("input").unwrap().contains("no events"));
}

#[test]
fn a_new_task_joins_its_creators_process_or_leads_its_own() {
    let births = "\
        app-7 (5) [0] 1.000000: task_newtask: pid=8 comm=a b clone_flags=3d0f00 oom_score_adj=0
        app-7 (5) [0] 1.000001: sched_process_fork: comm=app pid=7 child_comm=a b child_pid=8
        app-7 (5) [0] 1.000002: task_newtask: pid=9 comm=app clone_flags=1200000 oom_score_adj=0\n";
    let rename = "app-7 (5) [0] 1.000040: task_rename: pid=9 oldcomm=t9 newcomm=log writer oom_score_adj=0\n";
    let session = Session::of(births.to_owned() + &ftrace("10 1 8 S 9\n20 1 9 S 0") + rename);
    let threads = "SELECT tid, pid, thread.name FROM thread JOIN process USING (upid) ORDER BY 1";
    assert_eq!(session.rows(threads), ["8|5|t8", "9|9|log writer"]);
}

#[test]
fn a_systrace_pages_list_of_threads_gives_them_their_processes() {
    let block = |text: &str| format!("<script class=\"trace-data\" type=\"application/text\">\n{text}</script>\n");
    let list = "PROCESS DUMP\nUSER PID PPID VSZ RSS WCHAN PC S NAME COMM\nroot 5 1 10 10 0 0 S app app\n\
        USER PID TID CMD\nroot 5 5 main app\nroot 5 7 t7\n";
    let session = Session::of(format!("<html>\n{}{}", block(list), block(&ftrace("0 0 0 R 7\n10 0 7 S 0"))));
    let threads = "SELECT tid, pid, process.name FROM thread JOIN process USING (upid)";
    assert_eq!(session.rows(threads), ["7|5|main app"]);
}

#[test]
fn trace_cmd_may_put_an_instances_name_before_any_line() {
    let session = Session::of(
        "\
net:           server-7   [001] 1.000000: print: tracing_mark_write: hello
net: CPU:1 [3 EVENTS DROPPED]
net:           server-7   [001] 1.000010: sched_switch: t8:8 [120] S ==> t9:9 [120]\n",
    );
    assert_eq!(session.rows("SELECT name FROM thread WHERE tid = 7"), ["server"]);
    assert_eq!(session.problems(), ["lost_events|3"]);
}

#[test]
fn dropped_topology_supplies_the_nodes() {
    let trace = ftrace("0 0 0 R 1\n10 0 1 R 0\n20 1 0 R 1\n30 1 1 S 0");
    let moves = "SELECT cpu_switchovers, numa_switchovers FROM thread_sched";
    assert_eq!(Session::of(&*trace).rows(moves), ["1|NULL"]);
    for topology in [
        "Architecture:  x86_64\nNUMA:\n  NUMA node(s):  2\n  NUMA node0 CPU(s):   0,2\n  NUMA node1 CPU(s):   1,3\n",
        "架构： aarch64\nNUMA 节点： 2\nNUMA 节点0 CPU： 0\nNUMA 节点1 CPU： 1\n",
        "available: 2 nodes (0-1)\nnode 0 cpus: 0 2\nnode 0 size: 100 MB\nnode 1 cpus: 1 3\n",
        "# The following is the parsable format\n# CPU,Core,Socket,Node,,L1d\n0,0,0,0,,0\n1,1,1,1,,1\n",
        "CPU NODE SOCKET\n  0    0      0\n  1    1      1\n",
    ] {
        assert_eq!(Session::of(&*trace).add([("topology", topology.into())]).rows(moves), ["1|1"], "{topology}");
    }
}

#[test]
fn each_real_listing_of_a_machine_puts_both_of_its_cpus_on_one_node() {
    let trace = ftrace("0 0 0 R 1\n10 0 1 R 0\n20 1 0 R 1\n30 1 1 S 0");
    for name in ["lscpu.txt", "lscpu-e.txt", "lscpu-p.txt", "numactl.txt"] {
        let session = Session::of(&*trace).add([(name, read(&fixture("topology").join(name)))]);
        assert_eq!(session.rows("SELECT cpu_switchovers, numa_switchovers FROM thread_sched"), ["1|0"], "{name}");
    }
}
