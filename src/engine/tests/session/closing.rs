use futures_lite::future::block_on;
use tracedrop_analysis::tables::Order;
use tracedrop_base::{RunId, SessionTime, Shift};
use tracedrop_engine::Engine;
use tracedrop_engine::native::files_at;
use tracedrop_protocol::call_tree::{GetFlame, Room, Step, Tree, TreeSource};
use tracedrop_protocol::session::SetShift;

use crate::support::*;

const SLICES: &str =
    "SELECT s.id, s.name, s.track_id, t.utid, t.upid, s.run_id FROM slice s JOIN track t ON t.id = s.track_id";
const FUNCTIONS: &str = "SELECT name, module, self_samples, total_samples FROM function_stats ORDER BY 1, 2";

fn hotspots(name: &str) -> (&str, Vec<u8>) {
    (name, fixture(&format!("hotspots/{name}")))
}

#[test]
fn the_other_runs_keep_their_ids_shifts_and_places_and_the_baseline_stays() {
    let session = Session::of([("a", trace("a", 100)), ("b", trace("b", 500)), ("c", trace("c", 900))]);
    block_on(session.0.open_baseline(vec![("old".into(), tracedrop_model::Bytes::new(trace("old", 1)))], |_| {}));
    let shift = Shift::placing(900_000, SessionTime(77));
    let before = block_on(session.0.ask(SetShift { run: RunId(2), shift })).unwrap();
    let slices = session.rows(SLICES);

    // The first run is the one whose start is the zero of the axis.
    let after = session.close_run(0);
    assert_eq!((&after.runs[..], &after.sources[..]), (&before.runs[1..], &before.sources[1..]));
    assert!(after.baseline.is_some() && after.baseline == before.baseline);
    assert_eq!(session.rows(SLICES), slices[1..]);
    assert_eq!(session.close_file("b").runs, before.runs[2..]);

    session.add([("a", trace("a", 100))]);
    assert_eq!(session.rows("SELECT id, name, run_id FROM source"), ["2 c 2", "3 a 3"]);
}

#[test]
fn closing_a_binary_unnames_its_functions_and_undoes_its_unwinding() {
    for recording in ["slow.perf.data.gz", "dwarf.perf.data.gz"] {
        let bare = Session::of([hotspots(recording)]).rows(FUNCTIONS);
        let session = Session::of([hotspots(recording), hotspots("bin/render-slow")]);
        assert!(session.rows(FUNCTIONS).iter().any(|row| row.starts_with("hit_sphere")));
        let tracks = session.rows("SELECT id, name FROM track");
        session.close_file("render-slow");
        assert_eq!(session.rows(FUNCTIONS), bare, "{recording}");
        assert_eq!(session.rows("SELECT id, name FROM track"), tracks);
    }
}

#[test]
fn closing_a_run_leaves_its_binary_for_the_next() {
    let session = Session::of([hotspots("slow.perf.data.gz"), hotspots("bin/render-slow")]);
    let named = session.rows(FUNCTIONS);
    session.close_run(0);
    assert_eq!(session.rows("SELECT name, role, quote(run_id) FROM source"), ["bin/render-slow skipped NULL"]);
    session.add([hotspots("slow.perf.data.gz")]);
    assert_eq!(session.rows(FUNCTIONS), named);
}

#[test]
fn closing_either_encoding_leaves_what_the_other_gives_alone() {
    let names = ["slow.perf.data.gz", "slow.perf-script-full.txt.gz"];
    for (closed, kept) in [(0, 1), (1, 0)] {
        let (session, alone) = (Session::of(names.map(hotspots)), Session::of([hotspots(names[kept])]));
        let shift = Shift::placing(5, SessionTime(77));
        block_on(session.0.ask(SetShift { run: RunId(0), shift })).unwrap();
        assert_eq!(session.close_file(names[closed]).runs[0].shift, shift);
        for sql in [FUNCTIONS, "SELECT id, name, key FROM run", "SELECT name, role, run_id FROM source"] {
            assert_eq!(session.rows(sql), alone.rows(sql), "{sql}");
        }
    }
}

#[test]
fn a_copy_takes_over_with_the_same_ids() {
    let session = Session::of([("a", trace("a", 1)), ("a.gz", gzip(&trace("a", 1))), ("b", trace("b", 1))]);
    let slices = session.rows(SLICES);
    session.close_file("a");
    assert_eq!((session.rows(SLICES), session.titles()), (slices, vec!["a.gz".into(), "b".into()]));
}

#[test]
fn a_capture_without_one_file_is_what_the_other_files_give() {
    let mut files = files_at(&tracedrop_testing::fixture("mindie-tiny")).unwrap();
    files.retain(|(name, _)| !name.ends_with("expected.json"));
    let facts = [
        "SELECT count(*), sum(dur) FROM slice",
        "SELECT id, name, key FROM run",
        "SELECT name, role, sql_schema, run_id FROM source ORDER BY 1",
    ];
    for (closed, _) in &files {
        let (session, without) = (Session::of([]), Session::of([]));
        session.add_bytes(files.clone());
        session.close_file(closed);
        without.add_bytes(files.iter().filter(|(name, _)| name != closed).cloned().collect());
        facts.iter().for_each(|sql| assert_eq!(session.rows(sql), without.rows(sql), "{closed}: {sql}"));
    }
}

/// The names at the foot of the flame graph of all slices, with their times.
fn outermost_names(session: &Session) -> Vec<(String, f64)> {
    let tree = Tree { source: TreeSource::Slices(Default::default()), shape: Default::default() };
    let request = GetFlame { tree, zoom: Vec::new(), room: Room { columns: u32::MAX, depth: 1 }, search: None };
    let flame = block_on(session.0.ask(request)).unwrap();
    let named = flame.boxes.iter().filter_map(|it| match &flame.steps[it.step? as usize] {
        Step::Frame(frame) => Some((frame.to_string(), it.weights.total)),
        _ => None,
    });
    named.collect()
}

#[test]
fn a_run_that_is_numbered_anew_does_not_swap_names_with_the_runs_after_it() {
    let mut files = files_at(&tracedrop_testing::fixture("mindie-tiny")).unwrap();
    files.retain(|(name, _)| !name.ends_with("expected.json"));
    let mut was_numbered_anew = false;
    for (closed, _) in &files {
        let (session, without) = (Session::of([]), Session::of([]));
        session.add_bytes(files.clone());
        without.add_bytes(files.iter().filter(|(name, _)| name != closed).cloned().collect());
        [&session, &without].iter().for_each(|it| _ = it.add([("later", trace("later", 1))]));
        let runs = session.close_file(closed).runs;
        was_numbered_anew |= !session.0.trace().runs().is_sorted_by_key(|run| run.id);

        assert!(outermost_names(&session).contains(&("later".into(), 10_000.0)), "{closed}");
        assert_eq!(outermost_names(&session), outermost_names(&without), "{closed}");
        let id = runs.iter().find(|run| run.name == "later").unwrap().id.0;
        for rows in ["run WHERE id", "slice WHERE run_id"] {
            assert_eq!(session.rows(&format!("SELECT name FROM {rows} = {id}")), ["later"], "{closed}: {rows}");
        }
    }
    assert!(was_numbered_anew);
}

#[test]
fn a_run_that_is_numbered_anew_is_listed_where_it_was_and_ids_still_ascend_in_sql() {
    let session = Session::of(["fixed.perf.data.gz", "fixed.perf-script.txt.gz"].map(hotspots));
    session.add([hotspots("slow.perf-script-full.txt.gz")]);
    session.add([("chrome.json", fixture("small/chrome.json"))]);
    let joined = "SELECT count(*) FROM sample s JOIN stack ON stack.id = stack_id JOIN frame f ON f.id = frame_id
        WHERE s.run_id = 1";
    let samples = session.rows("SELECT count(stack_id) FROM sample WHERE run_id = 1");

    let listed = session.close_file("fixed.perf.data.gz").runs;
    assert_eq!(Vec::from_iter(session.0.trace().runs().iter().map(|run| run.id.0)), [1, 2, 0]);
    assert_eq!(Vec::from_iter(listed.iter().map(|run| run.id.0)), [0, 1, 2]);
    assert_eq!(session.rows(joined), samples);
    // SQL searches such columns without an index, and would miss rows that are out of order.
    for table in Engine::sql_tables() {
        for column in table.columns.iter().filter(|column| matches!(column.order, Order::Id | Order::Ascending)) {
            let stored = session.rows(&format!("SELECT {} + 0 FROM {}", column.name, table.name));
            assert!(stored.is_sorted_by_key(|id| id.parse::<i64>().unwrap()), "{}.{}", table.name, column.name);
        }
    }
}

#[test]
fn a_closed_databases_schema_and_log_go_and_the_others_keep_their_names() {
    let session = Session::of([
        ("a/shop.db", fixture("sqlite/shop.db")),
        ("a/shop.db-wal", fixture("sqlite/shop.db-wal")),
        ("b/shop.csv", b"name,n\nx,1\ny,2\n".to_vec()),
    ]);
    assert!(session.try_rows("SELECT * FROM shop.sqlite_schema").is_ok());
    session.close_file("shop.db");
    assert!(session.try_rows("SELECT * FROM shop.sqlite_schema").unwrap_err().contains("no such table"));
    assert_eq!(session.rows("SELECT name, (SELECT sum(n) FROM shop_2.shop) FROM source"), ["b/shop.csv 3"]);
    assert_eq!(session.titles(), ["shop.csv"]);
}

#[test]
fn closing_a_simulations_tasks_leaves_its_folder() {
    let files = ["tasks.csv", "meshmetrics.tar.gz"].map(|name| (name, fixture(&format!("mesh/corners/{name}"))));
    let (session, alone) = (Session::of(files.clone()), Session::of([files[1].clone()]));
    session.close_file("tasks.csv");
    for sql in ["SELECT id, key FROM run", "SELECT count(*) FROM slice", "SELECT sum(flits) FROM mesh_traffic"] {
        assert_eq!(session.rows(sql), alone.rows(sql), "{sql}");
    }
}

#[test]
fn closing_a_list_of_numa_nodes_takes_its_setting_back() {
    let session = Session::of([("a", trace("a", 1))]);
    assert_eq!(session.add([("lscpu", b"NUMA node0 CPU(s): 0-3\n".to_vec())]).settings.len(), 1);
    assert!(session.close_file("lscpu").settings.is_empty());
}
