//! Several benchmarks side by side, as from a sweep of request rates.

use tracedrop_base::TimeRange;
use tracedrop_model::Pace;
use tracedrop_model::serving::benchmark::is_benchmark;
use tracedrop_protocol::serving::{GetSweep, ServingSummary, Sweep, SweepPoint};
use tracedrop_trace::Trace;

use super::Serving;

/// A run in which a larger share of the requests failed meets no target, however fast the others were.
const MOST_FAILURES: f64 = 0.01;

pub async fn sweep(trace: &Trace, wanted: &GetSweep, pace: &Pace) -> Sweep {
    let mut points = Vec::new();
    for run in trace.runs().iter().filter(|run| is_benchmark(run)) {
        let serving = Serving::of(trace, run, pace).await;
        let summary = serving.summary(TimeRange::ALL, &wanted.targets);
        let load = serving.benchmark().and_then(|benchmark| benchmark.load.clone());
        points.push(SweepPoint {
            run: run.id,
            name: run.name.clone(),
            load,
            meets_targets: meets(&summary, wanted),
            summary,
        });
        pace.breathe().await;
    }
    points.sort_by(|a, b| a.summary.replies_per_second.total_cmp(&b.summary.replies_per_second));
    let best =
        points.iter().rfind(|point| point.meets_targets == Some(true) && !point.summary.replies_per_second.is_nan());
    Sweep { best: best.map(|point| point.run), points }
}

fn meets(summary: &ServingSummary, wanted: &GetSweep) -> Option<bool> {
    let verdicts = wanted
        .targets
        .iter()
        .map(|&(latency, target)| Some(wanted.statistic.of(summary.latencies[latency as usize])? <= target as f64));
    let verdicts: Vec<_> = verdicts.collect();
    let has_failed = verdicts.contains(&Some(false)) || summary.failed as f64 > summary.requests as f64 * MOST_FAILURES;
    (!verdicts.is_empty() && (has_failed || !verdicts.contains(&None))).then_some(!has_failed)
}
