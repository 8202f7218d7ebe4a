//! A server's latencies.

use tracedrop_base::Failure;
use tracedrop_base::table::{ColumnInfo, Unit};
use tracedrop_model::Pace;
use tracedrop_model::serving::benchmark::is_benchmark;
use tracedrop_model::serving::{has_requests, is_capture};
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::compare::{Change, SIDES, Total};
use tracedrop_protocol::serving::{Latency, Percentiles, SENT_FOR_REPLIES, Statistic};
use tracedrop_trace::OpenRun;

use super::Serving;
use super::latency::percentiles;
use crate::compare::{Durations, Measure, Part, Sheet, Topic, named};

pub const REQUESTS: Topic = Topic {
    name: "Requests",
    row_name: "Latency",
    holds: "a server's requests",
    applies: |_, run| has_requests(run),
    sheet: |pair, pace| Box::pin(async { Ok(sheet(&pair.parts, pace).await) }),
    durations: Some(Durations {
        title: "Latencies",
        of_row: |row, pace| Box::pin(latencies(row.part, row.name, pace)),
    }),
    stacks: None,
};

async fn sheet(parts: &[Part; 2], pace: &Pace) -> Sheet {
    let latency = |name, meaning| Measure::level(name, Unit::Duration, meaning);
    let mut sheet = Sheet::new(vec![
        latency("Median", "Half of the latencies are no longer than this"),
        latency("p90", "90% of the latencies are no longer than this"),
        latency("p99", "99% of the latencies are no longer than this"),
        latency("Max", "The longest latency"),
        latency("Mean", "The sum of the latencies over their number"),
        Measure::level("Count", Unit::Count, "The number of requests, or of gaps between tokens"),
    ]);
    let mut verdicts = Vec::new();
    for latency in Latency::ALL {
        let sides = [of_side(&parts[0], latency, pace).await, of_side(&parts[1], latency, pace).await];
        for (side, all) in sides.into_iter().enumerate().filter_map(|(side, all)| Some((side, all?))) {
            let count = if all.count > 0 { all.count as f64 } else { f64::NAN };
            sheet.add(side, named(latency.name()), &[all.p50, all.p90, all.p99, all.max, all.mean, count]);
        }
        if let [Some(before), Some(after)] = sides.map(|all| Statistic::Median.of(all)) {
            let info = ColumnInfo::new(
                format!("Median {}", latency.name()),
                Unit::Duration,
                "The median latency that changed most for the worse",
            );
            verdicts.push(Total { info, change: Change::exact(before, after) });
        }
    }
    let (mut requests, mut failed, mut tokens) = ([0.0; 2], [0.0; 2], [0.0; 2]);
    for (side, part) in parts.iter().enumerate() {
        for run in measured_runs(part) {
            let summary = Serving::of(&part.trace, run, pace).await.summary(part.range(run), &[]);
            requests[side] += summary.requests as f64;
            failed[side] += summary.failed as f64;
            tokens[side] += summary.tokens_per_second.round();
        }
        let benchmarks = part.runs().filter(|run| is_benchmark(run)).count();
        if benchmarks > 1 {
            // They ran one after another, so their rates do not add up.
            tokens[side] = f64::NAN;
            sheet
                .notes
                .push(format!("{} has {benchmarks} benchmarks, whose requests are taken together.", SIDES[side]));
        }
    }
    let total = |name, meaning, sides: [f64; 2]| {
        let [before, after] = sides.map(|value| (!value.is_nan()).then_some(value));
        Total { info: ColumnInfo::new(name, Unit::Count, meaning), change: Change { before, after, is_noise: false } }
    };
    sheet.more_totals.push(total("Requests", "Those in flight at any time in the range", requests));
    sheet.more_totals.push(total("Tokens per second", "Reply tokens", tokens));
    if failed != [0.0; 2] {
        sheet.more_totals.push(total(
            "Failed requests",
            "With those that were cancelled. They are in no latency",
            failed,
        ));
        let sent = [0, 1].map(|side| 1000.0 * requests[side] / (requests[side] - failed[side]).max(0.5));
        verdicts.push(total(SENT_FOR_REPLIES, "It grows with the share of requests that fail", sent));
    }
    // A benchmark lasts as long as it was told to, so its elapsed time says nothing.
    if !parts.iter().flat_map(Part::runs).any(|run| is_capture(run)) {
        let growth = |total: &Total| total.change.relative().unwrap_or(f64::INFINITY);
        let worst = verdicts.into_iter().max_by(|a, b| growth(a).total_cmp(&growth(b)));
        sheet.overall = Some(worst.ok_or_else(|| Failure::new("The two sides have no latency in common.")));
    }
    sheet
}

/// A side's clients if it has any, since their requests are in the server's spans too.
fn measured_runs(part: &Part) -> impl Iterator<Item = &OpenRun> {
    let has_clients = part.runs().any(|run| is_benchmark(run));
    part.runs().filter(move |run| if has_clients { is_benchmark(run) } else { has_requests(run) })
}

/// One run may state its figures without listing its requests. Those of several can only be had from their requests.
async fn of_side(part: &Part, latency: Latency, pace: &Pace) -> Option<Percentiles> {
    match Vec::from_iter(measured_runs(part))[..] {
        [run] => Serving::of(&part.trace, run, pace).await.percentiles(latency, part.range(run)),
        _ => percentiles(latencies(part, &named(latency.name()), pace).await),
    }
}

async fn latencies(part: &Part, name: &Frame, pace: &Pace) -> Vec<i64> {
    let mut values = Vec::new();
    for latency in Latency::ALL.into_iter().filter(|latency| latency.name() == name.name) {
        for run in measured_runs(part) {
            values.extend(Serving::of(&part.trace, run, pace).await.latencies(latency, part.range(run)));
            pace.breathe().await;
        }
    }
    values
}
