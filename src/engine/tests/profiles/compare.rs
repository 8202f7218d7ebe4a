//! Comparisons with a baseline.

use std::collections::BTreeMap;
use std::path::Path;

use futures_lite::future::block_on;
use serde_json::Value;
use tracedrop_model::Bytes;
use tracedrop_protocol::call_tree::{FindInTimeline, Frame, GetFlame, Room, Tree, TreeShape, TreeSource};
use tracedrop_protocol::compare::{Change, Changes, Comparison, DescribeChange, ListChanges, Side};
use tracedrop_testing::corpus;

use crate::support::{Session, fixtures, hotspots, read};

fn about(topic: &str) -> Comparison {
    Comparison { sides: [Side::BASELINE, Side::OPEN], topic: Some(topic.into()), event: 0, is_normalised: false }
}

impl Session {
    pub fn against(self, name: &str, content: impl Into<Vec<u8>>) -> Self {
        let opened = block_on(self.0.open_baseline(vec![(name.into(), Bytes::new(content.into()))], |_| {}));
        assert_eq!(opened.error, None);
        self
    }

    fn of_pair(before: &Path, after: &Path) -> Self {
        Self::of(read(after)).against("before", read(before))
    }

    pub fn changes(&self, topic: &str) -> BTreeMap<String, Vec<Change>> {
        let rows = block_on(self.0.ask(ListChanges(Changes { comparison: about(topic), measure: 0 }))).unwrap();
        rows.into_iter().map(|(name, changes)| (name.to_string(), changes)).collect()
    }
}

fn expected(folder: &str) -> Value {
    serde_json::from_slice(&read(&fixtures().join(folder).join("expected.json"))).unwrap()
}

#[test]
fn a_baseline_takes_its_symbols_from_either_side_at_any_time() {
    let (slow, binary) = (|| hotspots("slow.perf.data.gz"), "bin/render-slow");
    let fixed = || Session::new().add_hotspots(&["fixed.perf.data.gz", "bin/render-fixed"]);
    let samples = |session: Session| session.changes("Functions")["init_jitter_buffer"][2].before;
    assert_eq!(samples(fixed().against("slow", slow())), Some(0.0));
    assert_eq!(samples(fixed().against("slow", slow()).against(binary, hotspots(binary))), Some(1443.0));
    assert_eq!(samples(fixed().against("slow", slow()).add_hotspots(&[binary])), Some(1443.0));
    assert_eq!(samples(fixed().add_hotspots(&[binary]).against("slow", slow())), Some(1443.0));
}

#[test]
fn every_shape_of_the_flame_graph_keeps_the_sides_apart() {
    let session = Session::of("a;b 30\na;new 5\n").against("before", "a;b;a;b 7\na;b 3\na;old 20\n");
    let boxes = |shape: TreeShape, is_normalised| {
        let tree = Tree { source: TreeSource::Difference(Comparison { is_normalised, ..about("Functions") }), shape };
        let flame =
            block_on(session.0.ask(GetFlame { tree, zoom: Vec::new(), room: Room::across(1000), search: None }))
                .unwrap();
        let text = |index: usize| {
            let [before, after, ..] = flame.boxes[index].change.unwrap().texts(flame.measure.unit);
            format!("{} {before} {after}", flame.boxes[index].depth)
        };
        (1..flame.boxes.len()).map(text).collect::<Vec<_>>()
    };
    assert_eq!(boxes(TreeShape::default(), false), ["1 30 35", "2 10 30", "2 20 0", "2 0 5", "3 7 0", "4 7 0"]);
    let folded = TreeShape { fold_recursion: true, ..TreeShape::default() };
    assert_eq!(boxes(folded.clone(), false), ["1 30 35", "2 10 30", "2 20 0", "2 0 5"]);
    assert_eq!(boxes(folded, true), ["1 100.0% 100.0%", "2 33.3% 85.7%", "2 66.7% 0.0%", "2 0.0% 14.3%"]);
    let inverted = TreeShape { inverted: true, ..TreeShape::default() };
    assert_eq!(boxes(inverted, false)[..3], ["1 10 30", "1 20 0", "1 0 5"]);
    assert_eq!(session.changes("Functions")["b"][1].before, Some(10.0), "recursion counts once");
}

#[test]
fn a_box_leads_to_the_timeline_only_if_the_open_run_has_it() {
    let trace = |name| format!(r#"[{{"ph":"X","name":"{name}","pid":1,"tid":1,"ts":0,"dur":{}}}]"#, str::len(name));
    let session = Session::of(trace("new")).against("before", trace("older"));
    let tree = Tree { source: TreeSource::Difference(about("Slices")), shape: TreeShape::default() };
    let request = GetFlame { tree: tree.clone(), zoom: Vec::new(), room: Room::across(100), search: None };
    let flame = block_on(session.0.ask(request)).unwrap();
    let find = |index| block_on(session.0.ask(FindInTimeline { tree: tree.clone(), path: flame.path(index) })).unwrap();
    assert_eq!([find(1).is_some(), find(2).is_some()], [false, true]);
}

#[test]
fn latencies_are_those_that_the_simulated_servers_had() {
    let folders = ["vllm-tiny", "mindie-tiny"];
    let [before, after] = folders.map(|folder| fixtures().join(folder).join("chrome_tracing.json.gz"));
    let session = Session::of_pair(&before, &after);
    let changes = &session.changes("Requests")["End to end"];
    for (change, figure) in changes.iter().zip(["p50", "p90", "p99", "max", "mean"]) {
        for (ours, folder) in [change.before, change.after].into_iter().zip(folders) {
            let theirs = expected(folder)["e2e_ms"][figure].as_f64().unwrap();
            assert!((ours.unwrap() / 1e6 - theirs).abs() < 0.002, "{folder} {figure}: {ours:?}, not {theirs}");
        }
    }
    let name = Some(Frame { name: "End to end".into(), detail: None });
    let changes = Changes { comparison: about("Requests"), measure: 0 };
    let plot = block_on(session.0.ask(DescribeChange { changes, name })).unwrap().unwrap().durations;
    let counts = plot.series.iter().map(|series| series.ys.iter().filter(|count| !count.is_nan()).sum::<f64>());
    assert!(counts.eq(folders.map(|folder| expected(folder)["request_count"].as_f64().unwrap())));
}

#[test]
fn link_loads_add_up_to_the_hops_of_each_side() {
    let folders = ["mesh/corners", "mesh/idle-gap"];
    let [before, after] = folders.map(|folder| fixtures().join(folder).join("tasks.csv"));
    let links = Session::of_pair(&before, &after).changes("Links");
    let sum = |side: fn(Change) -> Option<f64>| links.values().map(|changes| side(changes[0])).sum::<Option<f64>>();
    assert_eq!([sum(|it| it.before), sum(|it| it.after)], folders.map(|it| expected(it)["physical"]["total"].as_f64()));
}

#[test]
fn threads_of_one_name_add_up() {
    let path = |name| fixtures().join("sched").join(name);
    let threads = Session::of_pair(&path("pipe.perf.data.gz"), &path("stock.perf-script.txt.gz")).changes("Threads");
    let oracles = ["pipe.expected.json.gz", "stock.expected.json.gz"];
    let oracles = oracles.map(|name| serde_json::from_slice::<Value>(&read(&path(name))).unwrap());
    assert!(threads.len() > 10);
    for (name, changes) in &threads {
        let runs = oracles.each_ref().map(|oracle| {
            let own = oracle["threads"].as_array().unwrap().iter().filter(|thread| thread["comm"] == **name);
            Some(own.map(|thread| thread["scheduling_times"].as_f64().unwrap()).sum::<f64>())
        });
        assert_eq!([changes[4].before, changes[4].after], runs, "{name}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn pytorch_traces_give_the_plain_sums_of_each_name() {
    let corpus = corpus("");
    let paths = ["control", "test"].map(|side| corpus.join(format!("public/chrome-json/pytorch-diff-{side}.json.gz")));
    let mut sums = BTreeMap::<String, [[f64; 2]; 2]>::new();
    for (side, path) in paths.iter().enumerate() {
        let trace: Value = serde_json::from_slice(&read(path)).unwrap();
        for event in trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] == "X" || it["ph"] == "i") {
            let [total, count] = sums.entry(event["name"].as_str().unwrap().into()).or_default();
            total[side] += (event["dur"].as_f64().unwrap_or(0.0) * 1e3).round();
            count[side] += 1.0;
        }
    }
    // The span of the whole recording is no work.
    sums.remove("PyTorch Profiler (0)");
    let pair = |change: Change| [change.before.unwrap(), change.after.unwrap()];
    let ours = Session::of_pair(&paths[0], &paths[1]).changes("Slices");
    assert_eq!(ours.len(), sums.len());
    ours.iter().for_each(|(name, changes)| assert_eq!([pair(changes[1]), pair(changes[2])], sums[name], "{name}"));
}
