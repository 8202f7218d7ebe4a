//! A snapshot of a run gives the rows that the run's own files give, and a crop those of its range.

use std::collections::BTreeSet;
use std::io::Read;
use std::rc::Rc;

use futures_lite::future::block_on;
use tracedrop_base::{RunId, Selection, SessionRange};
use tracedrop_engine::Engine;
use tracedrop_engine::native::{NativeHost, files_at};
use tracedrop_model::snapshot::{self, Part};
use tracedrop_model::{Bytes, Pace};
use tracedrop_protocol::share::{Kind, ListSavable, Saving, WriteExport};
use tracedrop_protocol::sql::Query;
use tracedrop_testing::{checkout, fixture};

fn open(files: Vec<(String, Bytes)>) -> Rc<Engine> {
    let engine = Engine::new(NativeHost::default());
    assert_eq!(block_on(engine.open(files, Default::default(), |_| {})).error, None);
    engine
}

fn open_fixtures(paths: &[&str]) -> Rc<Engine> {
    open(paths.iter().flat_map(|path| files_at(&fixture(path)).unwrap()).collect())
}

/// Saves every run as a snapshot with all of its metadata, and opens that page.
fn cropped(engine: &Rc<Engine>, range: Option<SessionRange>) -> Rc<Engine> {
    let crop = Some(Selection { range, tracks: None });
    let list = block_on(engine.ask(ListSavable(crop.clone()))).unwrap();
    let is_wanted = |kind| matches!(kind, Kind::Recording | Kind::Contents);
    let items = list.items.iter().filter(|it| is_wanted(it.kind)).map(|it| it.item).collect();
    saved(engine, Saving { items, crop, without_tracks: BTreeSet::new() })
}

/// Saves a page that is expected to hold only snapshots, and opens it.
fn saved(engine: &Rc<Engine>, saving: Saving) -> Rc<Engine> {
    let mut page = format!("{}\n{{\"version\":2}}\n", tracedrop_base::saved::BLOCK_START).into_bytes();
    block_on(engine.export(WriteExport::PageFiles(saving), |_| {})).unwrap().reader().read_to_end(&mut page).unwrap();
    page.extend(tracedrop_base::saved::BLOCK_END.bytes());
    let reopened = open(vec![("page.html".into(), Bytes::new(page))]);
    assert_eq!(rows(&reopened, "select distinct format from source"), ["snapshot"]);
    reopened
}

/// Sorted, since a snapshot may number threads in another order.
fn rows(engine: &Rc<Engine>, sql: &str) -> Vec<String> {
    let table = block_on(engine.ask(Query(sql.into()))).unwrap_or_else(|error| panic!("{sql}: {}", error.message));
    let mut rows: Vec<_> =
        table.rows.iter().map(|row| row.iter().map(|cell| cell.text()).collect::<Vec<_>>().join("|")).collect();
    rows.sort();
    rows
}

/// Every column but those that hold ids.
fn rows_without_ids(engine: &Rc<Engine>, table: &str) -> Vec<String> {
    let columns = block_on(engine.ask(Query(format!("select * from {table} limit 0")))).unwrap().columns;
    let is_id = |name: &str| name == "id" || name.ends_with("_id") || name.ends_with("utid") || name.ends_with("upid");
    let names: Vec<_> = columns.iter().filter(|it| !is_id(&it.name)).map(|it| format!("\"{}\"", it.name)).collect();
    rows(engine, &format!("select {} from {table}", names.join(", ")))
}

#[test]
fn a_snapshot_of_all_time_has_the_rows_of_its_files() {
    let cases: [(&[&str], &[&str]); _] = [
        (&["small/chrome.json"], &["slice", "counter", "flow", "metadata"]),
        (&["small/trace.pftrace"], &["slice", "counter"]),
        (
            &["hotspots/slow.perf.data.gz", "hotspots/bin/render-slow"],
            &["sample", "function_stats", "line_stats", "finding"],
        ),
        (&["languages/java/shop.jfr.gz"], &["sample", "function_stats", "slice"]),
        (&["gpu/training"], &["gpu_time", "gpu_op", "gpu_step", "collective", "finding"]),
        (&["spans/shop.otlp.jsonl"], &["slice", "flow"]),
        (&["gpu/serving"], &["gpu_time", "gpu_step"]),
        (&["small/firefox.json"], &["sample", "function_stats", "slice"]),
        (&["sched/ftrace-tgid.txt.gz"], &["thread_sched", "cpu_sched", "sched", "thread_wait", "finding"]),
        (&["vllm-tiny/chrome_tracing.json.gz"], &["slice", "request", "counter"]),
        (&["mesh/corners/tasks.csv"], &["mesh_link", "mesh_traffic", "slice"]),
    ];
    for (files, tables) in cases {
        let original = open_fixtures(files);
        let snapshot = cropped(&original, None);
        for table in tables {
            let expected = rows_without_ids(&original, table);
            assert!(!expected.is_empty(), "{table} of {files:?}");
            assert_eq!(rows_without_ids(&snapshot, table), expected, "{table} of {files:?}");
        }
    }
}

#[test]
fn a_snapshot_keeps_every_value_of_a_counter_exactly() {
    let values = [7.0, 9.0, -3.0, 0.5, 2.0, -0.0, 0.0, 4e18, -4e18, 9.3e18, 1e300, 9_007_199_254_740_994.0, 1.0];
    let point = |(ts, value)| format!(r#"{{"ph":"C","name":"c","pid":1,"ts":{ts},"args":{{"v":{value:?}}}}}"#);
    let events = Vec::from_iter(values.iter().enumerate().map(point)).join(",");
    let snapshot = cropped(&open(vec![("c.json".into(), Bytes::new(format!("[{events}]").into_bytes()))]), None);
    let trace = snapshot.trace();
    let points = trace.tracks().find_map(|open| open.track.points()).unwrap();
    let expected = (0..).step_by(1000).zip(values.map(f64::to_bits));
    assert_eq!(Vec::from_iter(points.iter().map(|it| (it.ts, it.value.to_bits()))), Vec::from_iter(expected));
}

#[test]
fn a_benchmark_is_saved_with_its_requests_and_without_its_own_file() {
    for name in ["simulated-vllm-bench.json.gz", "simulated-sglang-bench.json.gz", "simulated-guidellm.json.gz"] {
        let original = open_fixtures(&[&format!("benchmarks/{name}")]);
        let usual = block_on(original.ask(ListSavable(None))).unwrap().items.into_iter().filter(|it| it.is_usual);
        let reopened = saved(&original, Saving { items: usual.map(|it| it.item).collect(), ..Saving::default() });
        let expected = rows_without_ids(&original, "request");
        assert!(!expected.is_empty(), "{name}");
        assert_eq!(rows_without_ids(&reopened, "request"), expected, "{name}");
    }
}

#[test]
fn a_snapshot_keeps_the_call_counts_of_a_profile_without_stacks() {
    let (original, mut file) = (open_fixtures(&["languages/python/shop.prof"]), Vec::new());
    let part = Part { range: None, has_track: &|_| true, metadata: Vec::new(), has_host: false };
    let (trace, pace) = (original.trace(), Pace::uninterrupted());
    block_on(snapshot::write(&trace.runs()[0], None, part, &mut file, &pace)).unwrap();
    let reopened = open(vec![("shop.snapshot".into(), Bytes::new(file))]);
    assert_eq!(rows_without_ids(&reopened, "function_stats"), rows_without_ids(&original, "function_stats"));
}

/// Users keep snapshots in their saved pages, so these files must never be written anew.
#[test]
fn the_snapshots_of_format_2_still_open() {
    let cases: [(&str, &[&str], &str); 4] = [
        ("slices", &["small/chrome.json"], "select name, ts, dur from slice"),
        ("samples", &["hotspots/zstd.perf.data", "hotspots/bin/render-slow"], "select ts, event, weight from sample"),
        ("schedule", &["small/ftrace.txt"], "select ts, dur, cpu from sched"),
        ("mesh", &["mesh/window/tasks.csv"], "select name, ts, dur from slice"),
    ];
    for (name, files, sql) in cases {
        let expected = rows(&open_fixtures(files), sql);
        assert!(!expected.is_empty(), "{name}");
        assert_eq!(rows(&open_fixtures(&[&format!("saved/version-2-{name}.snapshot")]), sql), expected, "{name}");
    }
}

#[test]
fn a_crop_has_the_samples_and_the_cpu_time_of_its_range() {
    let original = open(files_at(&checkout("www/examples/busy-server")).unwrap());
    let run = original.trace().run(RunId(0)).unwrap().clone();
    let whole = run.range.unwrap();
    let (from, to) = (whole.start + whole.duration() / 3, whole.start + whole.duration() * 9 / 20);
    let crop = cropped(&original, Some(run.shift().to_session(tracedrop_base::TimeRange::new(from, to))));
    let on_cpu = format!(
        "select tid, sum(min(ts + dur, {to}) - max(ts, {from})) from sched join thread using (utid)
         where ts < {to} and ts + dur > {from} group by tid"
    );
    let expected = rows(&original, &on_cpu);
    assert!(expected.len() > 10);
    let of_crop = "select tid, sum(on_cpu_ns) from thread_sched where on_cpu_ns > 0 group by tid";
    assert_eq!(rows(&crop, of_crop), expected);
    let samples = format!("select ts, event, cpu from sample where ts >= {from} and ts < {to}");
    assert_eq!(rows(&crop, "select ts, event, cpu from sample"), rows(&original, &samples));
    assert_eq!(rows(&crop, &format!("select count(*) from sched where ts < {from} or ts + dur > {to}")), ["0"]);
}

#[test]
fn a_crop_of_memory_starts_with_the_blocks_that_were_live() {
    // From 65 µs on, as `make_small.py` has it: three blocks are live, the third is freed, and one of 20 bytes comes.
    let original = open_fixtures(&["languages/pytorch/small.pickle"]);
    let time = tracedrop_base::TimeRange::new(1_700_000_000_000_065_000, 1_700_000_000_000_090_000);
    let crop = cropped(&original, Some(original.trace().runs()[0].shift().to_session(time)));
    let at_peak = rows(&crop, "select name, self_weight from function_stats where self_weight > 0");
    assert_eq!(at_peak, ["at::_ops::mm::call|300", "forward|400", "load|100"]);
    assert_eq!(rows(&crop, "select count(*), sum(weight) from sample where event = 'live bytes'"), ["5|520"]);
}
