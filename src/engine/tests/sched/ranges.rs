//! Usage from running totals, against a plain scan of the switches.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracedrop_protocol::sched::{GetUsagePlot, Stacking};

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
