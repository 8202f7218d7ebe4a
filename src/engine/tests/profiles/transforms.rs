//! Transforms of sampled stacks, in the tables as well as the graph.

use futures_lite::future::block_on;
use tracedrop_base::RunId;
use tracedrop_protocol::call_tree::{Frame, TreeSource};
use tracedrop_protocol::grid::{Fill, GetRows, Slot};
use tracedrop_protocol::hotspots::{BottomUp, GetCode, GetHotspots, Grouping};
use tracedrop_protocol::profile::Samples;
use tracedrop_protocol::transform::Transform;

use crate::support::*;

const STACKS: &str = "\
main (app.py:1);price (app.py:3) 5
main (app.py:1);price (app.py:4);dot (site-packages/numpy/a.py:1);check (site-packages/numpy/b.py:1) 7
main (app.py:1);ship (app.py:6);dot (site-packages/numpy/a.py:1);check (site-packages/numpy/b.py:1);key (app.py:8) 2
main (app.py:2) 1
";

fn named(name: &str) -> Frame {
    Frame { name: name.into(), detail: None }
}

fn after(steps: &[Transform]) -> TreeSource {
    TreeSource::Samples(Samples::of_run(RunId(0))).transformed(steps.into())
}

#[test]
fn each_step_changes_the_stacks_the_summary_and_the_table_alike() {
    let session = Session::of(STACKS);
    for (steps, stacks, rows) in [
        (
            vec![Transform::CollapseLibrary("numpy".into())],
            "main 1, main;price 5, main;price;[numpy] 7, main;ship;[numpy];key 2",
            "[numpy] 7, price 5, key 2, main 1",
        ),
        (vec![Transform::Drop(named("dot"))], "main 1, main;price 5", "price 5, main 1"),
        (
            vec![Transform::Focus(named("price")), Transform::Collapse(named("dot"))],
            "price 5, price;dot 7",
            "dot 7, price 5",
        ),
        (vec![Transform::FocusOnCallers(named("dot"))], "main;price;dot 7, main;ship;dot 2", "dot 9"),
        (
            ["main", "check", "dot"].map(|name| Transform::Merge(named(name))).into(),
            "[no caller] 1, price 12, ship;key 2",
            "price 12, key 2, [no caller] 1",
        ),
    ] {
        assert_eq!(session.exported_stacks(after(&steps)).join(", "), stacks);
        let fill = Fill { slot: Slot(0), request: BottomUp(after(&steps), Grouping::Function) };
        let table = block_on(session.0.ask(fill)).unwrap().id;
        let page =
            block_on(session.0.ask(GetRows { table, arrangement: Default::default(), places: 0..9 })).unwrap().unwrap();
        let shown = page.rows.iter().map(|row| format!("{} {}", row.cells[0].text(), row.cells[2].text()));
        assert_eq!(Vec::from_iter(shown).join(", "), rows);
        let total = stacks.split(", ").map(|stack| stack.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum();
        assert_eq!(block_on(session.0.ask(GetHotspots(after(&steps)))).unwrap().samples, Some(total));
    }
}

#[test]
fn the_source_has_the_lines_of_the_whole_file_without_dropped_stacks() {
    let session = Session::of(STACKS).add([("app.py", "pass\n".repeat(8).into_bytes())]);
    let lines = |steps: &[Transform]| {
        let code = block_on(session.0.ask(GetCode { source: after(steps), function: named("price") })).unwrap();
        let hot = code.source.unwrap().lines.into_iter().filter(|line| line.heat.total > 0.0);
        Vec::from_iter(hot.map(|line| (line.number, line.heat.own, line.heat.total, line.is_elsewhere)))
    };
    let expected = [
        (1, 0.0, 14.0, true),
        (2, 1.0, 1.0, true),
        (3, 5.0, 5.0, false),
        (4, 0.0, 7.0, false),
        (6, 0.0, 2.0, true),
        (8, 2.0, 2.0, true),
    ];
    assert_eq!(lines(&[]), expected);
    assert_eq!(lines(&[Transform::Drop(named("dot"))]), [(1, 0.0, 5.0, true), expected[1], expected[2]]);
}
