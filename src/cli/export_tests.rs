//! `tracedrop export`. The browser tests open its page and its picture.

use std::fs::{self, File};

use parquet::file::reader::{FileReader, SerializedFileReader};
use rusqlite::Connection;
use serde_json::{Value, json};
use tracedrop_testing::fixture;

use super::Folder;

impl Folder {
    fn export(&self, arguments: &[&str]) -> String {
        let outcome = self.run(&[&["export", "--no-local-symbols"], arguments].concat());
        assert_eq!(outcome.status, 0, "{}", outcome.errors);
        outcome.output
    }

    /// The schema of each of a table's files, and these columns of all their rows, sorted.
    fn parquet(&self, table: &str, columns: &[&str]) -> (Vec<String>, Vec<String>) {
        let (mut schemas, mut rows) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(self.0.path().join("lake").join(table)).unwrap() {
            let reader = SerializedFileReader::new(File::open(entry.unwrap().path()).unwrap()).unwrap();
            schemas.push(format!("{:?}", reader.metadata().file_metadata().schema()));
            for row in reader.get_row_iter(None).unwrap() {
                let cells = row.unwrap().into_columns().into_iter().filter(|(name, _)| columns.contains(&&**name));
                rows.push(Vec::from_iter(cells.map(|(_, cell)| cell.to_string())).join(" "));
            }
        }
        rows.sort();
        (schemas, rows)
    }
}

#[test]
fn sqlite_has_the_tables_with_rows_and_the_arguments_as_json() {
    let folder = Folder::with_trace();
    folder.export(&["trace.json", "-o", "out.db"]);
    let database = Connection::open(folder.0.path().join("out.db")).unwrap();
    let text = |sql: &str| database.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
    let slices = "SELECT json_group_array(json_array(ts, dur, args ->> '$.a.b', tid))
                  FROM slice JOIN track ON track.id = track_id JOIN thread USING (utid)";
    let expected =
        "[[1700000000000000001,10000,7,2],[1700000000000002001,3500,null,2],[1700000000000020001,null,null,3]]";
    assert_eq!(text(slices), expected);
    assert_eq!(text("SELECT group_concat(name) FROM sqlite_schema WHERE name IN ('counter', 'sample')"), "counter");
}

#[test]
fn parquet_files_of_different_recordings_add_up_with_one_schema() {
    let folder = Folder::with_trace();
    // It has the first one's name, words for ids, and JSON that only lenient readers take.
    let other =
        r#"[{"ph": "X", "name": "kernel", "pid": "GPU", "tid": "stream 7", "ts": 1, "dur": 2, "args": {"loss": NaN}}]"#;
    fs::create_dir(folder.0.path().join("other")).unwrap();
    fs::write(folder.0.path().join("other/trace.json"), other).unwrap();
    for input in ["trace.json", "other/trace.json", "trace.json"] {
        folder.export(&[input, "-o", "lake/"]);
    }
    let (schemas, slices) = folder.parquet("slice", &["ts", "dur", "args"]);
    let expected = [
        r#"1000 2000 "{"loss":"NaN"}""#,
        r#"1700000000000000001 10000 "{"a":{"b":7}}""#,
        "1700000000000002001 3500 null",
        "1700000000000020001 null null",
    ];
    assert_eq!((slices, schemas.len(), &schemas[0]), (expected.map(String::from).into(), 2, &schemas[1]));
    assert_eq!(folder.parquet("thread", &["tid", "tid_text"]).1, [r#"2 "2""#, r#"3 "3""#, r#"null "stream 7""#]);
    let mut keys = folder.parquet("slice", &["run_key"]).1;
    keys.dedup();
    assert_eq!(keys, folder.parquet("run", &["key"]).1);
}

/// A column that SQL leaves untyped becomes text in Parquet, unless the export lists it as holding numbers.
#[test]
fn no_column_of_numbers_becomes_text_in_parquet() {
    let folder = Folder::with_trace();
    let inputs =
        ["hotspots/slow.perf.data.gz", "sched/stock.perf-script.txt.gz", "mesh/corners/tasks.csv", "vllm-tiny/raw"];
    let inputs = inputs.map(|input| fixture(input).to_str().unwrap().to_owned());
    for output in ["lake/", "all.db"] {
        folder.export(&[&["-o", output][..], &inputs.each_ref().map(String::as_str)].concat());
    }
    let database = Connection::open(folder.0.path().join("all.db")).unwrap();
    let mut untyped = database
        .prepare("SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE c.type = ''")
        .unwrap();
    let untyped = untyped.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?))).unwrap();
    let mut checked = 0;
    for (table, column) in untyped.map(Result::unwrap).filter(|(_, column)| !["rid", "value"].contains(&&**column)) {
        if database
            .prepare(&format!("SELECT 1 FROM {table} WHERE typeof({column}) IN ('integer', 'real')"))
            .unwrap()
            .exists([])
            .unwrap()
        {
            assert!(!folder.parquet(&table, &[&column]).1.iter().any(|cell| cell.starts_with('"')), "{table}.{column}");
            checked += 1;
        }
    }
    assert!(checked > 0);
}

#[test]
fn folded_stacks_and_chrome_json_hold_what_was_recorded() {
    let folder = Folder::with_trace();
    let [data, binaries] =
        ["hotspots/slow.perf.data.gz", "hotspots/bin"].map(|path| fixture(path).to_str().unwrap().to_owned());
    let folded = folder.export(&[&data, "--symbols", &binaries, "-o", "-", "--format", "folded"]);
    let lines = folded.lines().filter_map(|line| line.split_once(";init_jitter_buffer "));
    // perf report has 1443 samples there, each with a period of 10,101,010 ns.
    assert_eq!(lines.map(|(_, weight)| weight.parse::<u64>().unwrap()).sum::<u64>(), 1443 * 10_101_010);

    let trace: Value = serde_json::from_str(&folder.export(&["trace.json", "-o", "-", "--format", "json"])).unwrap();
    let outer = trace["traceEvents"].as_array().unwrap().iter().find(|event| event["name"] == "outer").unwrap();
    assert_eq!((outer["dur"].as_f64(), &outer["args"]), (Some(10.0), &json!({"a": {"b": 7}})));
}

#[test]
fn an_export_that_fails_replaces_nothing() {
    let folder = Folder::with_files(&[("trace.json", super::TRACE), ("table.csv", "a,b\n1,2\n"), ("old.svg", "old")]);
    let cases: [(&[&str], &str); 5] = [
        (&["trace.json", "-o", "./trace.json"], "is not replaced"),
        (&["table.csv", "-o", "old.svg"], "no flame graph"),
        (&["trace.json", "-o", "out.png"], "--format"),
        (&["trace.json", "-o", "missing/out.json"], "Cannot write missing/out.json"),
        (&["trace.json", "-o", "out.html", "--page", "old.svg"], "not a release's tracedrop.html"),
    ];
    for (arguments, cause) in cases {
        let outcome = folder.run(&[&["export"], arguments].concat());
        assert!(outcome.status == 2 && outcome.errors.contains(cause), "{arguments:?}: {}", outcome.errors);
    }
    let read = |name| fs::read_to_string(folder.0.path().join(name)).unwrap();
    assert_eq!((&*read("trace.json"), &*read("old.svg")), (super::TRACE, "old"));
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 3);
}
