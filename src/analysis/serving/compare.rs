//! A server's latencies.

use tracedrop_base::table::{ColumnInfo, Unit};
use tracedrop_model::Pace;
use tracedrop_model::serving::is_capture;
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::compare::{Change, Total};
use tracedrop_protocol::serving::Latency;

use super::Serving;
use super::latency::percentiles;
use crate::compare::{Durations, Measure, Part, Sheet, Topic, named};

pub const REQUESTS: Topic = Topic {
    name: "Requests",
    row_name: "Latency",
    holds: "a server's requests",
    applies: |_, run| is_capture(run),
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
    for name in Latency::ALL.map(|latency| named(latency.name())) {
        for (side, part) in parts.iter().enumerate() {
            if let Some(all) = percentiles(latencies(part, &name, pace).await) {
                sheet.add(side, name.clone(), &[all.p50, all.p90, all.p99, all.max, all.mean, all.count as f64]);
            }
        }
    }
    let (mut requests, mut tokens) = ([0.0; 2], [0.0; 2]);
    for (side, part) in parts.iter().enumerate() {
        for run in part.runs() {
            let summary = Serving::of(&part.trace, run, pace).await.summary(part.range(run), &[]);
            requests[side] += summary.requests as f64;
            tokens[side] += summary.tokens_per_second.round();
        }
    }
    let totals = [
        ("Requests", "Those in flight at any time in the range", requests),
        ("Tokens per second", "Reply tokens", tokens),
    ];
    sheet.more_totals.extend(totals.map(|(name, meaning, [before, after])| Total {
        info: ColumnInfo::new(name, Unit::Count, meaning),
        change: Change::exact(before, after),
    }));
    sheet
}

async fn latencies(part: &Part, name: &Frame, pace: &Pace) -> Vec<i64> {
    let mut values = Vec::new();
    for latency in Latency::ALL.into_iter().filter(|latency| latency.name() == name.name) {
        for run in part.runs() {
            values.extend(Serving::of(&part.trace, run, pace).await.latencies(latency, part.range(run)));
            pace.breathe().await;
        }
    }
    values
}
