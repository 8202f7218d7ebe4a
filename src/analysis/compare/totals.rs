//! The figures of whole sides.

use tracedrop_base::table::{ColumnInfo, Unit};
use tracedrop_base::{Failure, SessionRange};
use tracedrop_model::Pace;
use tracedrop_protocol::compare::{Change, Total};
use tracedrop_protocol::profile::Weighting;
use tracedrop_trace::OpenRun;

use super::functions::{EventPair, Weight, grains};
use super::{Pair, Part};

/// A file in one of these formats is a trace when it has slices. In any other, slices only mark the samples.
const TRACE_FORMATS: [&str; 2] = ["chrome-json", "perfetto"];

impl Part {
    pub(super) fn is_profile(&self) -> bool {
        let is_trace = |run: &OpenRun| {
            let mut formats = self.trace.sources.iter().filter(|it| it.run == Some(run.id)).filter_map(|it| it.format);
            run.sampled.first().is_none_or(|event| event.name.starts_with("sched:"))
                || run.totals().slices > 0 && formats.any(|format| TRACE_FORMATS.contains(&format))
        };
        self.runs().any(|run| !is_trace(run))
    }

    fn elapsed(&self) -> Option<f64> {
        let whole =
            self.runs().filter_map(|run| Some(run.shift().to_session(run.range?))).reduce(SessionRange::union)?;
        Some(whole.overlap(self.side.range.unwrap_or(SessionRange::ALL)) as f64)
    }

    async fn scheduled_time(&self, pace: &Pace) -> Option<f64> {
        let mut sum = None;
        for run in self.runs().filter(|run| run.schedule.is_some()) {
            let (sum, range) = (sum.get_or_insert(0.0), self.range(run));
            run.each_stint(|_, time| *sum += time.overlap(range) as f64, pace).await;
        }
        sum
    }
}

/// Chance decides which function a sample hits, but not how many samples there are: a timer or a counter fires at even
/// steps. A total is therefore off only by the part of a step that each thread ends with, whose variance is at most a
/// quarter. Heap profilers take random steps, so their totals are Poisson counts as their rows are.
fn sampled(info: ColumnInfo, weights: [Weight; 2]) -> Total {
    let share_of_poisson = |Weight { samples, threads, .. }: Weight| match info.unit {
        Unit::Bytes => 1.0,
        _ => (threads.max(1) as f64 / samples.unwrap_or(0.0)).min(1.0) / 4.0,
    };
    let grains = grains(weights).map(|grains| [0, 1].map(|side| grains[side] * share_of_poisson(weights[side])));
    Total { change: Change::sampled(weights[0].sum, weights[1].sum, grains), info }
}

fn sampled_cpu_time(pair: &Pair, events: &EventPair) -> Total {
    let info = ColumnInfo::new("CPU time", Unit::Duration, "The time on a CPU that the samples stand for");
    sampled(info, events.weights(&pair.parts, Weighting::CpuTime))
}

/// Both sides are measured in the same way, or the difference between two ways would pass for a change.
async fn cpu_time(pair: &Pair, pace: &Pace) -> Option<Total> {
    if let Some(events) = pair.events.iter().find(|events| events.has_cpu_time) {
        return Some(sampled_cpu_time(pair, events));
    }
    let change = Change::exact(pair.parts[0].scheduled_time(pace).await?, pair.parts[1].scheduled_time(pace).await?);
    Some(Total { info: ColumnInfo::new("CPU time", Unit::Duration, "The time that threads were on a CPU"), change })
}

fn weight(pair: &Pair, events: &EventPair) -> Option<Total> {
    let info = ColumnInfo::new("Sample weight", events.unit?, format!("The summed weight of {}", events.title()));
    Some(sampled(info, events.weights(&pair.parts, Weighting::Recorded)))
}

/// Those to show, and the one that tells whether the whole got worse.
pub(super) async fn of(pair: &Pair, pace: &Pace) -> (Vec<Total>, Result<Total, Failure>) {
    let [before, after] = pair.parts.each_ref().map(Part::elapsed);
    let info = ColumnInfo::new("Elapsed time", Unit::Duration, "From the first event to the end of the last");
    let elapsed = Total { info, change: Change { before, after, is_noise: false } };
    let events = pair.events.get(pair.event);
    let overall = match (pair.parts.each_ref().map(Part::is_profile), events) {
        ([true, true], Some(events)) => weight(pair, events)
            .or_else(|| events.has_cpu_time.then(|| sampled_cpu_time(pair, events)))
            .ok_or_else(|| format!("The sample weights have no unit in common: {}.", events.title())),
        ([false, false], _) if before.and(after).is_some() => Ok(elapsed.clone()),
        ([false, false], _) => Err("One side has no events with times.".into()),
        _ => Err("One side is a profile, which is judged by its sample weight, and the other is not.".into()),
    };
    let weight = events.filter(|events| events.weighting == Weighting::Recorded).and_then(|it| weight(pair, it));
    let totals = [before.or(after).map(|_| elapsed), cpu_time(pair, pace).await, weight];
    (totals.into_iter().flatten().collect(), overall.map_err(Failure::new))
}
