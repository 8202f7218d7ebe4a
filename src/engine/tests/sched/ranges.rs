//! Usage from running totals, against a plain scan of the switches.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracedrop_base::ThreadId;
use tracedrop_engine::Answer;
use tracedrop_protocol::call_tree::{GetFlame, Room, Tree};
use tracedrop_protocol::grid::{Fill, GetRows, HeldTable, Slot, TableRequest};
use tracedrop_protocol::sched::{ColdStacks, ColdWeight, GetUsagePlot, Grouping, Stacking, UsageTree};

use crate::support::{Session, WHOLE, ftrace};

const CPUS: usize = 3;
const START: i64 = 1_000_000_000;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), cases: 64, ..Default::default() })]

    #[test]
    fn the_usage_of_any_range_equals_a_scan(
        steps in prop::collection::vec((0..4_i64, 0..CPUS, 0..6_u32), 1..80),
        ranges in prop::collection::vec((-2000..250_000_i64, 0..250_000_i64), 8),
    ) {
        let (mut script, mut now, mut running) = (String::from("0 0 0 R 9\n0 0 9 S 0\n"), 0, [(0, 0); CPUS]);
        let mut slices = Vec::new();
        for (pause, cpu, next) in steps.into_iter().chain((0..CPUS).map(|cpu| (1, cpu, 0))) {
            now += pause;
            let next = if running.iter().any(|&(tid, _)| tid == next) { 0 } else { next };
            let (prev, since) = std::mem::replace(&mut running[cpu], (next, now));
            script += &format!("{now} {cpu} {prev} S {next}\n");
            slices.push((prev, cpu, START + since * 1000, START + now * 1000));
        }
        slices.retain(|&(tid, ..)| tid != 0);
        let session = Session::of(ftrace(&script));
        for (start, length) in ranges {
            let (start, end) = (START + start, START + start + length);
            let mut scanned = BTreeMap::<String, u64>::new();
            for &(tid, cpu, from, to) in slices.iter().filter(|slice| slice.2.max(start) < slice.3.min(end)) {
                *scanned.entry(format!("{tid}|{cpu}")).or_default() += (to.min(end) - from.max(start)) as u64;
            }
            prop_assert_eq!(session.counts(&format!("SELECT tid, cpu, on_cpu_ns FROM cpu_usage({start}, {end})")), scanned);
        }
        let plot = session.ask(GetUsagePlot { scope: WHOLE, stacking: Stacking::Thread, buckets: 7 });
        let bins = plot.series.iter().flat_map(|series| series.ys.iter().zip(plot.xs.windows(2)));
        let drawn: f64 = bins.map(|(share, edges)| share * (edges[1] - edges[0]) * CPUS as f64).sum();
        prop_assert_eq!(drawn.round() as i64, slices.iter().map(|&(.., from, to)| to - from).sum::<i64>());
    }
}

/// The text of the cells of a table's top rows.
fn rows_of<Request: TableRequest>(session: &Session, request: Request) -> Vec<Vec<String>>
where
    Fill<Request>: Answer<Reply = HeldTable>,
{
    let table = session.ask(Fill { slot: Slot(0), request }).id;
    let page = session.ask(GetRows { table, arrangement: Default::default(), places: 0..99 }).unwrap();
    page.rows.iter().map(|row| row.cells.iter().map(|cell| cell.text().into_owned()).collect()).collect()
}

#[test]
fn usage_has_a_row_for_the_time_in_which_nothing_ran() {
    let session = Session::of(ftrace("0 0 0 R 1\n10 0 1 S 0\n70 0 0 R 1\n100 0 1 S 0"));
    let rows = rows_of(&session, UsageTree(WHOLE, Grouping::ByCpu));
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row[1..3].join(" "))), ["CPU 0 40000", "Idle 60000"]);
}

#[test]
fn a_new_threads_cold_graph_has_its_wait_for_its_first_run() {
    let script =
        ftrace("0 0 0 R 1\n10 0 1 wakes 2 0\n30 0 1 S 2\n40 0 2 S 1\n45 0 1 wakes 2 0\n47 0 1 S 2\n50 0 2 S 0");
    let session = Session::of(script.replacen("sched_wakeup", "sched_wakeup_new", 1));
    let row = &session.rows("SELECT utid, off_cpu_ns FROM thread_sched WHERE tid = 2")[0];
    let (utid, off_cpu) = row.split_once('|').unwrap();
    let thread = Some(ThreadId(utid.parse().unwrap()));
    let source = ColdStacks { scope: WHOLE, thread, state: None, weight: ColdWeight::Time }.into();
    let tree = Tree { source, shape: Default::default() };
    let flame = session.ask(GetFlame { tree, zoom: Vec::new(), room: Room::across(100), search: None });
    assert_eq!((off_cpu, flame.boxes[0].weights.total), ("27000", 27_000.0));
}
