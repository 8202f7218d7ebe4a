//! Every format against the values that an independent script worked out.

use std::collections::BTreeMap;
use std::path::Path;

use futures_lite::future::block_on;
use serde_json::Value;
use tracedrop_protocol::call_tree::{Tree, TreeShape, TreeSource};
use tracedrop_protocol::sched::{ColdStacks, ColdWeight};
use tracedrop_protocol::share::WriteExport;
use tracedrop_testing::corpus;

use crate::support::{Session, WHOLE, example, fixture, read};

const NODES: &str = "0:0-1 1:2-3";
const EXACT: i64 = 0;
/// For each switch that a figure is made of.
const MICROSECOND: i64 = 1000;

fn table(session: &Session, sql: &str) -> Vec<Vec<String>> {
    session.rows(sql).iter().map(|row| row.split('|').map(str::to_owned).collect()).collect()
}

fn assert_near(actual: &str, expected: &Value, tolerance: i64, what: &str) {
    let is_near = match (actual.parse::<i64>(), expected.as_i64()) {
        (Ok(actual), Some(expected)) => (actual - expected).abs() <= tolerance,
        _ => actual == expected.as_str().unwrap_or("NULL") && !expected.is_number(),
    };
    assert!(is_near, "{what}: {actual} is not {expected}");
}

fn check(session: &Session, oracle: &Path, rounding: i64, name: &str) {
    let expected: Value = serde_json::from_slice(&read(oracle)).unwrap();
    let list = |key: &str| expected[key].as_array().unwrap();
    let life = "row_number() OVER (PARTITION BY tid ORDER BY utid) - 1";
    let threads = table(session, &format!(
        "SELECT tid, {life}, name, policy, priority, scheduling_times, cpu_switchovers, numa_switchovers, delay_count, on_cpu_ns,
         off_cpu_ns, max_off_cpu_ns, coalesce(delay_total_ns, 0), coalesce(delay_max_ns, 0), coalesce(delay_avg_ns, 0)
         FROM thread_sched ORDER BY 1, 2"));
    let mut wanted = list("threads").clone();
    wanted.sort_by_key(|thread| (thread["tid"].as_i64(), thread["life"].as_i64()));
    assert_eq!(threads.len(), wanted.len(), "{name}");
    let counts = [
        "tid",
        "life",
        "comm",
        "policy",
        "prio",
        "scheduling_times",
        "cpu_switchovers",
        "numa_switchovers",
        "delay/count",
    ];
    let times = ["on_cpu_ns", "off_cpu_ns", "max_off_cpu_ns", "delay/total_ns", "delay/max_ns", "delay/avg_ns"];
    for (row, thread) in threads.iter().zip(&wanted) {
        let slack = rounding * (thread["scheduling_times"].as_i64().unwrap() + 4);
        let keys = counts.iter().map(|key| (key, 0)).chain(times.iter().map(|key| (key, slack)));
        for (cell, (key, tolerance)) in row.iter().zip(keys) {
            assert_near(
                cell,
                thread.pointer(&format!("/{key}")).unwrap(),
                tolerance,
                &format!("{name}, thread {}, {key}", row[0]),
            );
        }
    }

    let keys = ["cpu", "node", "switches", "runq_max", "runq_min", "on_cpu_ns", "off_cpu_ns", "unknown_ns"];
    let cpus = table(session, &format!("SELECT {}, runq_avg FROM cpu_sched ORDER BY 1", keys.join(", ")));
    assert_eq!(cpus.len(), list("cpus").len(), "{name}");
    for (row, cpu) in cpus.iter().zip(list("cpus")) {
        for (cell, key) in row.iter().zip(keys) {
            let tolerance = if key.ends_with("_ns") { rounding * cpu["switches"].as_i64().unwrap() } else { 0 };
            assert_near(cell, &cpu[key], tolerance, &format!("{name}, CPU {}, {key}", row[0]));
        }
        let error = (row[keys.len()].parse::<f64>().unwrap() - cpu["runq_avg"].as_f64().unwrap()).abs();
        assert!(
            error < if rounding == EXACT { 6e-7 } else { 1e-3 },
            "{name}, CPU {}: runq_avg is off by {error}",
            row[0]
        );
    }

    for range in list("ranges") {
        let usage = session.counts(&format!(
            "SELECT tid || iif(life, '#' || life, ''), cpu, on_cpu_ns FROM cpu_usage({}, {})
             JOIN (SELECT utid, {life} AS life FROM thread_sched) USING (utid)",
            range["start_ns"], range["end_ns"]
        ));
        let threads = range["thread_cpu_ns"].as_object().unwrap().iter();
        let wanted: Vec<_> = threads
            .flat_map(|(tid, cpus)| {
                cpus.as_object().unwrap().iter().map(move |(cpu, time)| (format!("{tid}|{cpu}"), time))
            })
            .collect();
        assert_eq!(usage.len(), wanted.len(), "{name}");
        wanted.iter().for_each(|(key, time)| {
            assert_near(&usage[key].to_string(), time, 100 * rounding, &format!("{name}, usage of {key}"))
        });
    }
}

#[test]
fn the_fixtures_give_their_expected_values() {
    check(&Session::of(example()), &fixture("expected.json.gz"), EXACT, "the example");
    for (name, oracle, rounding) in [
        ("ftrace-tgid.txt.gz", "ftrace", MICROSECOND),
        ("stock.perf-script.txt.gz", "stock", EXACT),
        ("pipe.perf.data.gz", "pipe", EXACT),
        ("stacks.trace-cmd-report.txt.gz", "stacks", EXACT),
        ("stacks.trace.dat", "stacks", EXACT),
    ] {
        let session = Session::of(read(&fixture(name))).with_nodes(NODES);
        check(&session, &fixture(&format!("{oracle}.expected.json.gz")), rounding, name);
    }
}

/// systrace needs an Android device, so this is a recording of ours within what its `output_generator.py` writes.
#[test]
fn a_systrace_page_gives_the_expected_values_of_its_text() {
    let block =
        |data: &[u8]| [b"  <script class=\"trace-data\" type=\"application/text\">\n", data, b"  </script>\n"].concat();
    let page = [
        b"<!DOCTYPE html>\n<html>\n<body>\n<!-- BEGIN TRACE -->\n".to_vec(),
        block(&read(&fixture("ftrace-tgid.txt.gz"))),
        block(br#"{"traceEvents": [], "metadata": {"clock-domain": "SYSTRACE"}}"#),
        b"<!-- END TRACE -->\n</body>\n</html>\n".to_vec(),
    ];
    let session = Session::of(page.concat()).with_nodes(NODES);
    check(&session, &fixture("ftrace.expected.json.gz"), MICROSECOND, "the page");
    assert_eq!(session.problems(), [""; 0]);
}

#[test]
#[ignore = "needs the corpus"]
fn every_recorded_format_gives_its_expected_values() {
    let folder = corpus("recorded/sched");
    for (oracle, rounding, names) in [
        ("", EXACT, "perf.data perf-script-header-ns.txt.gz perf-script-pid.txt.gz"),
        ("", MICROSECOND, "perf-script.txt.gz perf-script-plugin.txt.gz"),
        ("ftrace.", EXACT, "trace.dat trace-v6.dat.gz trace-v7-plain.dat.gz trace-cmd-report-ns-noplugin.txt.gz"),
        ("ftrace.", MICROSECOND, "ftrace.txt.gz trace-cmd-report.txt.gz"),
        ("stock.", EXACT, "stock.perf.data"),
        ("lost.", EXACT, "lost.perf.data lost.perf-script.txt.gz"),
        ("pipe.", EXACT, "pipe.perf-script.txt.gz"),
    ] {
        for name in names.split(' ') {
            let session = Session::of(read(&folder.join(name))).with_nodes(NODES);
            check(&session, &folder.join(format!("oracle/{oracle}expected.json")), rounding, name);
            assert!(oracle == "lost." || session.problems().is_empty(), "{name}: {:?}", session.problems());
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_lttng_trace_gives_its_expected_values() {
    let folder = corpus("public/ctf");
    let session = Session::new();
    let files = tracedrop_engine::native::files_at(&folder.join("lttng-arm-4cpu")).unwrap();
    futures_lite::future::block_on(session.0.open(files, Default::default(), |_| {}));
    check(&session, &folder.join("oracle/expected.json"), EXACT, "LTTng");
    let trace = session.0.trace();
    assert_eq!(
        trace.runs()[0].schedule.as_ref().unwrap().event_counts.iter().map(|(_, count)| count).sum::<u64>(),
        31556
    );
}

#[test]
#[ignore = "needs the corpus"]
fn each_public_text_has_the_switches_that_a_search_finds() {
    let folder = corpus("public/ftrace");
    for path in
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("SOURCES.md"))
    {
        let text = read(&path);
        let switches = String::from_utf8_lossy(&text).matches(" sched_switch: ").count();
        let session = Session::of(text);
        assert_eq!(
            (session.refusal("input"), session.rows("SELECT count(*) FROM sched")),
            (None, vec![switches.to_string()]),
            "{path:?}"
        );
        // That one ends in the middle of a switch.
        let is_damaged = session.problems().iter().any(|problem| problem.starts_with("malformed"));
        assert_eq!(is_damaged, path.ends_with("idle-unsorted.txt"), "{path:?}: {:?}", session.problems());
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_binary_recording_and_its_text_agree_on_losses_and_stacks_and_count_once() {
    let folder = corpus("recorded/sched");
    for names in
        [["lost.trace-cmd-report.txt.gz", "lost.trace.dat"], ["stacks.trace-cmd-report.txt.gz", "stacks.trace.dat"]]
    {
        let files = names.map(|name| (name, read(&folder.join(name))));
        let [text, binary] = files.clone().map(|file| Session::new().add([file]));
        assert_eq!(text.rows("SELECT * FROM cpu_sched"), binary.rows("SELECT * FROM cpu_sched"));
        assert_eq!(
            (text.problems(), cold(&text, ColdWeight::Time, |_| true)),
            (binary.problems(), cold(&binary, ColdWeight::Time, |_| true))
        );
        assert_eq!(Session::new().add(files).rows("SELECT name FROM run"), [names[1]]);
    }
}

fn sums<'a>(stacks: impl Iterator<Item = (&'a str, &'a str)>, keeps: fn(&str) -> bool) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for (stack, weight) in stacks {
        let frames = stack
            .split(';')
            .map(|frame| frame.replace(" (tid ", "-").trim_end_matches(')').split(" (").next().unwrap().to_owned());
        let frames: Vec<_> =
            frames.enumerate().filter(|(depth, frame)| *depth == 0 || keeps(frame)).map(|(_, frame)| frame).collect();
        *sums.entry(frames.join(";")).or_default() += weight.parse::<u64>().unwrap();
    }
    sums
}

fn cold(session: &Session, weight: ColdWeight, keeps: fn(&str) -> bool) -> BTreeMap<String, u64> {
    let source = TreeSource::from(ColdStacks { scope: WHOLE, thread: None, state: None, weight });
    let tree = Tree { source, shape: TreeShape { by_thread: true, ..Default::default() } };
    let file = block_on(session.0.export(WriteExport::Folded(tree.into(), Vec::new()), |_| {})).unwrap();
    let folded = std::io::read_to_string(file.reader()).unwrap();
    sums(folded.lines().map(|line| line.rsplit_once(' ').unwrap()), keeps)
}

fn check_cold(session: &Session, oracle: &Path, keeps: fn(&str) -> bool) {
    let oracle = String::from_utf8(read(oracle)).unwrap();
    for (weight, column) in [(ColdWeight::Switches, 1), (ColdWeight::Time, 2)] {
        let rows = oracle.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let (actual, expected) =
            (cold(session, weight, keeps), sums(rows.map(|cells| (cells[0], cells[column])), keeps));
        assert_eq!(actual.iter().zip(&expected).find(|(actual, expected)| actual != expected), None);
        assert_eq!(actual.len(), expected.len());
    }
}

#[test]
fn the_cold_graph_of_the_example_has_the_expected_stacks() {
    check_cold(&Session::of(example()), &fixture("cold-stacks.tsv.gz"), |_| true);
}

#[test]
#[ignore = "needs the corpus"]
fn the_cold_graph_has_the_expected_stacks() {
    let folder = corpus("recorded/sched");
    let files = ["perf.data", "kallsyms.gz", "bin/server"].map(|name| (name, read(&folder.join(name))));
    // The recorded program also ran as a copy named `job`.
    let copy = ("job", files[2].1.clone());
    check_cold(&Session::new().add(files.into_iter().chain([copy])), &folder.join("oracle/cold-stacks.tsv"), |frame| {
        !LIBC.split(' ').any(|name| name == frame)
    });
}

/// The C library was not kept, so only the text has names for its frames.
const LIBC: &str = "[unknown] _Fork __close __libc_fork __madvise __mmap __mprotect __poll __sched_setscheduler _dl_allocate_tls_init clock_nanosleep execve fsync read sched_setaffinity wait4 write";
