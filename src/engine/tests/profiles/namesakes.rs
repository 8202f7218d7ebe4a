//! Functions of one name: in SQL, on screen, in comparisons and in saved views.

use futures_lite::future::block_on;
use serde_json::json;
use tracedrop_base::RunId;
use tracedrop_protocol::call_tree::{Frame, GetFlame, Room, Step, Tree, TreeShape, TreeSource};
use tracedrop_protocol::hotspots::{GetCode, GetHotspots};
use tracedrop_protocol::profile::Samples;

use crate::support::*;

const STEPS: &str = "SELECT file, self_samples FROM function_stats WHERE name = 'step' ORDER BY 2 DESC";

fn native(names: &[&str]) -> Session {
    Session::new().add(names.iter().map(|&name| (name, read(&fixtures().join("namesakes").join(name)))))
}

/// A `.cpuprofile` in which each function, given as its name, file and first line, has so many samples.
fn script(functions: &[(&str, &str, u32, u32)]) -> String {
    let nodes = functions.iter().map(|(name, file, line, samples)| {
        json!({"functionName": name, "url": file, "lineNumber": line, "hitCount": samples, "children": []})
    });
    json!({"head": {"functionName": "(root)", "children": Vec::from_iter(nodes)}}).to_string()
}

pub fn samples() -> TreeSource {
    TreeSource::Samples(Samples::of_run(RunId(0)))
}

fn hottest(session: &Session, source: TreeSource) -> Vec<String> {
    block_on(session.0.ask(GetHotspots(source))).unwrap().top.iter().map(|it| it.function.to_string()).collect()
}

/// Each row with its self weight before and after.
fn compared(session: &Session) -> Vec<String> {
    let rows = session.changes("Functions").into_iter();
    let weights = rows.map(|(name, changes)| (name, [changes[0].before, changes[0].after].map(|it| it.unwrap_or(0.0))));
    weights
        .filter(|(_, both)| *both != [0.0; 2])
        .map(|(name, [before, after])| format!("{name} {before} {after}"))
        .collect()
}

#[test]
fn static_functions_of_one_name_have_the_counts_of_perf_report() {
    for recording in ["app.perf.data.gz", "app.perf-script.txt.gz"] {
        let session = native(&[recording, "app"]);
        assert_eq!(session.rows(STEPS), ["/src/demo/net/util.c|38", "/src/demo/disk/util.c|13"], "{recording}");
        assert_eq!(hottest(&session, samples()), ["step (net/util.c)", "step (disk/util.c)"]);
    }
}

#[test]
fn the_files_of_its_lines_do_not_split_a_function() {
    let text = native(&["app.perf-script.txt.gz"]);
    assert_eq!(text.rows("SELECT self_samples FROM function_stats WHERE name = 'step'"), ["51"]);
    let mut inlined = Samples::of_run(RunId(0));
    inlined.options.splits_inlined = true;
    let names = hottest(&native(&["app.perf.data.gz", "app"]), TreeSource::Samples(inlined));
    assert_eq!(Vec::from_iter(names.iter().filter(|name| name.starts_with("mix"))), ["mix"]);
}

#[test]
fn namesakes_say_as_much_of_their_place_as_tells_them_apart() {
    let functions =
        [("f", "/x/a/index.js", 1, 5), ("f", "/x/b/index.js", 1, 4), ("f", "/x/c.js", 1, 3), ("f", "/x/c.js", 9, 2)];
    let session = Session::of(script(&[&functions[..], &[("g", "/x/c.js", 20, 1)]].concat()));
    assert_eq!(
        hottest(&session, samples()),
        ["f (a/index.js:2)", "f (b/index.js:2)", "f (c.js:2)", "f (c.js:10)", "g"]
    );
}

#[test]
fn rows_match_when_folders_and_lines_have_moved() {
    let before = [
        ("f", "/old/a/u.js", 1, 1),
        ("f", "/old/b/u.js", 5, 2),
        ("g", "/old/g.1f3.js", 1, 3),
        ("h", "/old/h.js", 1, 4),
    ];
    let after = [
        ("f", "/new/a/u.js", 5, 10),
        ("f", "/new/b/u.js", 7, 20),
        ("g", "/new/g.9c2.js", 2, 30),
        ("h", "/new/h.js", 3, 40),
    ];
    let added = [("h", "/new/more.js", 1, 50)];
    let session = Session::of(script(&[&after[..], &added].concat())).against("before", script(&before));
    assert_eq!(
        compared(&session),
        ["f (a/u.js) 1 10", "f (b/u.js) 2 20", "g 3 30", "h (h.js) 4 40", "h (more.js:2) 0 50"]
    );
}

#[test]
fn a_side_that_cannot_tell_namesakes_apart_is_compared_with_their_sum() {
    let text = read(&fixtures().join("namesakes/app.perf-script.txt.gz"));
    let renamed = String::from_utf8(text.clone()).unwrap().replace("/app)", "/older)");
    let after = || native(&["app.perf.data.gz", "app"]);
    // A sample stands for 2 ms.
    assert_eq!(compared(&after().against("before", renamed)), ["step 102000000 102000000"]);
    assert_eq!(
        compared(&after().against("before", text).against("app", read(&fixtures().join("namesakes/app")))),
        ["step (disk/util.c) 26000000 26000000", "step (net/util.c) 76000000 76000000"]
    );
}

#[test]
fn a_view_that_names_a_function_without_its_file_opens_on_the_heaviest() {
    let session = native(&["app.perf.data.gz", "app"]);
    let step = Frame { name: "step".into(), detail: None };
    let code = block_on(session.0.ask(GetCode { source: samples(), function: step.clone() })).unwrap();
    assert_eq!(code.heat.own, 38.0 * 2e6);
    let flame = |shape, zoom| {
        let request = GetFlame { tree: Tree { source: samples(), shape }, zoom, room: Room::across(100), search: None };
        block_on(session.0.ask(request)).unwrap()
    };
    let focused = flame(TreeShape { focus: Some(step.clone()), ..TreeShape::default() }, Vec::new());
    assert_eq!(focused.boxes[0].weights.count, 38);
    let zoomed = flame(TreeShape { inverted: true, ..TreeShape::default() }, vec![Step::Frame(step.clone())]);
    assert_eq!(zoomed.zoom, [Step::Frame(Frame { detail: Some("(net/util.c)".into()), ..step })]);
}
