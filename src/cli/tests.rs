//! Runs the built command as a user does.

mod diff_tests;
mod export_tests;
mod gate_tests;
#[cfg(unix)]
mod serve_tests;
#[cfg(target_os = "linux")]
mod symbol_tests;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;
use tracedrop_testing::fixture;

const TRACE: &str = r#"{"baseTimeNanoseconds": 1700000000000000001, "traceEvents": [
{"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "main"}},
{"ph": "X", "name": "outer", "cat": "c", "pid": 1, "tid": 2, "ts": 0, "dur": 10, "args": {"a": {"b": 7}}},
{"ph": "X", "name": "=1+1\u001b[2J\u009b", "pid": 1, "tid": 2, "ts": 2, "dur": 3.5},
{"ph": "s", "name": "send", "cat": "f", "id": 1, "pid": 1, "tid": 2, "ts": 1},
{"ph": "f", "name": "send", "cat": "f", "id": 1, "pid": 1, "tid": 3, "ts": 20, "bp": "e"},
{"ph": "B", "name": "open", "pid": 1, "tid": 3, "ts": 20},
{"ph": "C", "name": "load", "pid": 1, "ts": 30, "args": {"value": 0.5}},
{"ph": "X", "name": "timeless", "pid": 1, "tid": 2, "dur": 1}
]}"#;

struct Folder(TempDir);

struct Outcome {
    status: i32,
    output: String,
    errors: String,
}

impl Folder {
    fn with_trace() -> Self {
        Self::with_files(&[("trace.json", TRACE)])
    }

    fn with_files(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| fs::write(folder.0.path().join(name), text).unwrap());
        folder
    }

    fn database(&self, name: &str, script: &str) -> Connection {
        let connection = Connection::open(self.0.path().join(name)).unwrap();
        connection.execute_batch(script).unwrap();
        connection
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracedrop"));
        command.args(arguments).current_dir(self.0.path()).env("HOME", self.0.path());
        command
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        let done = self.command(arguments).output().unwrap();
        let [output, errors] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: done.status.code().unwrap(), output, errors }
    }

    fn query(&self, sql: &str) -> Value {
        let outcome = self.run(&["sql", sql, ".", "--format", "json"]);
        assert_eq!(outcome.status, 0, "{}", outcome.errors);
        serde_json::from_str(&outcome.output).unwrap()
    }
}

#[test]
fn json_has_exact_integers_and_the_tables_join() {
    let folder = Folder::with_trace();
    let sql = "SELECT s.ts, s.dur, s.self_dur, arg(s.id, 'a.b') AS b, thread.name, pid, i.name, i.dur, i.kind
               FROM flow JOIN slice s ON s.id = slice_out JOIN slice i ON i.id = slice_in
               JOIN track ON track.id = s.track_id JOIN thread USING (utid) JOIN process ON process.upid = thread.upid";
    let expected = json!([{
        "ts": 1_700_000_000_000_000_001_i64, "dur": 10_000, "self_dur": 6500, "b": 7, "name": "main", "pid": 1,
        "name:1": "open", "dur:1": null, "kind": "unfinished",
    }]);
    assert_eq!(folder.query(sql), expected);
    assert_eq!(folder.query("-- none\nSELECT value FROM counter WHERE value > 1"), json!([]));
}

#[test]
fn text_from_a_file_stays_text_in_every_format() {
    let folder = Folder::with_trace();
    let print = |format| folder.run(&["sql", "SELECT name, dur FROM slice LIMIT 2", ".", "--format", format]).output;
    let table = [
        "name                 dur",
        "-------------------  -----",
        "outer                10000",
        "=1+1\\u{1b}[2J\\u{9b}   3500\n",
    ];
    assert_eq!(print("table"), table.join("\n"));
    assert_eq!(print("csv"), "name,dur\nouter,10000\n'=1+1\u{1b}[2J\u{9b},3500\n");
    assert!(print("json").contains(r#""=1+1\u001b[2J\u009b""#));
}

#[test]
fn a_report_has_sources_problems_and_totals() {
    let folder = Folder::with_trace();
    fs::write(folder.0.path().join("notes\u{1b}[2J.txt"), "Remember the milk.\n").unwrap();
    let outcome = folder.run(&["report", ".", "--format", "json", "--set", "frame=2us"]);
    let report: Value = serde_json::from_str(&outcome.output).unwrap();
    assert_eq!([&report["sources"][0]["role"], &report["sources"][1]["role"]], ["events", "skipped"]);
    assert_eq!(["slices", "flows", "counter_points"].map(|name| report["totals"][name].clone()), [3, 1, 1]);
    let offset = TRACE.find(r#"{"ph": "X", "name": "timeless""#).unwrap();
    assert!(report["import_problems"].as_array().unwrap().iter().any(|problem| problem["first_offset"] == offset));
    assert!(outcome.errors.contains(&format!("first at byte {offset}")), "{}", outcome.errors);

    let text = folder.run(&["report", "."]);
    assert!(text.output.contains("3 slices") && text.output.contains("notes\\u{1b}[2J.txt"), "{}", text.output);
    assert!(!(text.output + &text.errors).contains('\u{1b}'));
}

#[test]
fn a_report_ranks_functions_and_slices() {
    let folder = Folder::with_trace();
    let [data, binaries] = ["slow.perf.data.gz", "perf-archive.tar.bz2"].map(|name| fixture("hotspots").join(name));
    let report = |format| {
        let (data, binaries) = (data.to_str().unwrap(), binaries.to_str().unwrap());
        folder
            .run(&["report", data, "--symbols", binaries, "--no-local-symbols", "--rows=2", "--format", format])
            .output
    };
    // These are perf report's first two rows.
    let tables = serde_json::from_str::<Value>(&report("json")).unwrap()["tables"].take();
    let rows = tables[0]["rows"].as_array().unwrap().iter().map(|row| json!([row["function"], row["self_samples"]]));
    assert_eq!(Value::from_iter(rows), json!([["init_jitter_buffer", 1443], ["hit_sphere", 518]]));
    assert!(report("markdown").contains("| `hit_sphere` | `render-slow` | 24.2% |"), "{}", report("markdown"));

    let slices = folder.run(&["report", "trace.json", "--rows=1"]).output;
    let words = Vec::from_iter(slices.split_once("Top slices").unwrap().1.split_whitespace()).join(" ");
    assert_eq!(words, "(1 of 3) Name Self Total Count outer 6.5 µs 10 µs 1");
}

#[test]
fn a_report_calls_no_stack_a_sample_unless_the_file_counts_samples() {
    let folder = Folder::with_files(&[("two.folded", "a;b 3\na;c 4\n")]);
    assert!(folder.run(&["report", "two.folded"]).output.contains(" 7 samples\n"));
    // cProfile counts calls, and takes no samples.
    let profile = fixture("languages/python/shop.prof");
    let report = folder.run(&["report", profile.to_str().unwrap()]).output;
    assert!(report.contains(" stacks\n") && !report.contains("samples"), "{report}");
}

#[test]
fn completions_offer_the_options() {
    assert!(Folder::with_trace().run(&["completions", "bash"]).output.contains("--fail-any-above"));
}

#[test]
fn failures_exit_with_2_and_name_their_cause() {
    let folder = Folder::with_trace();
    fs::write(folder.0.path().join("cut.db"), b"SQLite format 3\0 and no more").unwrap();
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
    let cases: [(&[&str], &str); 7] = [
        (&["sql", "SELECT 1,\n  nmae FROM slice", "trace.json"], "(line 2, column 3)\n    nmae FROM slice\n    ^^^^\n"),
        (&["sql", "ATTACH 'new.db' AS new; SELECT 1", "trace.json"], "not allowed"),
        (&["sql", endless, "trace.json", "--time-limit", "0"], "time limit"),
        (&["report", "missing.json"], "missing.json"),
        (&["report", "cut.db"], "cut short"),
        (&["report", "trace.json", "--set", "numa"], "KEY=VALUE"),
        (&["report"], "PATH"),
    ];
    for (arguments, cause) in cases {
        let outcome = folder.run(arguments);
        assert_eq!((outcome.status, &*outcome.output), (2, ""), "{arguments:?}");
        assert!(outcome.errors.contains(cause), "{}", outcome.errors);
    }
}

#[test]
fn many_databases_are_read_under_their_own_names_and_never_written() {
    let folder = Folder::with_trace();
    for number in 0..14 {
        folder.database(
            &format!("part{number}.db"),
            &format!("CREATE TABLE slice(n); INSERT INTO slice VALUES ({number})"),
        );
    }
    folder.database("wide.db", "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t(a); INSERT INTO t VALUES ('é')");
    let _still_open =
        folder.database("live.db", "PRAGMA journal_mode = wal; CREATE TABLE u(a); INSERT INTO u VALUES (5)");

    let sql = "SELECT (SELECT count(*) FROM slice) AS ours, a.n + b.n + u.a AS sum FROM part13.slice a, [PART2].slice b, live.u";
    assert_eq!(folder.query(sql), json!([{ "ours": 3, "sum": 20 }]));
    assert_eq!(folder.query("SELECT a, name FROM wide.t, slice LIMIT 1"), json!([{ "a": "é", "name": "outer" }]));
    assert!(folder.run(&["sql", "SELECT * FROM u", "."]).errors.contains("Did you mean live.u?"));

    let before = fs::read(folder.0.path().join("part1.db")).unwrap();
    let outcome = folder.run(&["sql", "DELETE FROM part1.slice RETURNING n", "."]);
    assert!(outcome.status == 2 && outcome.errors.contains("never written"), "{}", outcome.errors);
    assert_eq!(fs::read(folder.0.path().join("part1.db")).unwrap(), before);
}

#[test]
fn a_reader_that_stops_early_is_no_failure() {
    let folder = Folder::with_trace();
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    for format in ["table", "csv", "json"] {
        let mut command = folder.command(&["sql", endless, ".", "--format", format]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(0));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn csv_cannot_steer_a_terminal() {
    use std::os::fd::FromRawFd;
    use std::ptr::{null, null_mut};

    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the two descriptors are written before they are used, and nothing else owns them.
    let [screen, terminal] = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null(), null()), 0);
        [fs::File::from_raw_fd(screen), fs::File::from_raw_fd(terminal)]
    };
    let folder = Folder::with_trace();
    let mut command = folder.command(&["sql", "SELECT name FROM slice WHERE dur = 3500", ".", "--format", "csv"]);
    assert!(command.stdout(terminal).stderr(Stdio::null()).status().unwrap().success());
    let lines = Vec::from_iter(BufReader::new(screen).lines().take(2).map(Result::unwrap));
    assert_eq!(lines, ["name", "'=1+1\\u{1b}[2J\\u{9b}"]);
}
