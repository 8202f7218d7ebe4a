//! Charts of steps: each step's time, and device time against batch size.

use std::collections::BTreeMap;

use tracedrop_base::table::Unit;
use tracedrop_protocol::curve::{Axis, Plot};
use tracedrop_protocol::gpu::{GpuChart, IDLE_CAUSES, TIME_PARTS};
use tracedrop_protocol::sql::Place;

use super::idle::HOST_LATE;
use super::steps::{Phase, Step};
use super::{OpenDevice, Scoped, series};

fn steps_of<'a>(scope: &'a Scoped) -> impl Iterator<Item = (&'a OpenDevice, u32, &'a Step)> {
    scope.iter().flat_map(|&(open, range)| open.steps_in(range).map(move |(number, step)| (open, number, step)))
}

/// A column for each step, with the mean over the devices.
pub fn time_by_step(scope: &Scoped) -> Plot {
    let mut sums = BTreeMap::<u32, ([f64; 3], f64)>::new();
    for (_, number, step) in steps_of(scope) {
        let (parts, devices) = sums.entry(number).or_default();
        let own = [step.busy, step.idle_for_host, step.idle - step.idle_for_host];
        parts.iter_mut().zip(own).for_each(|(sum, part)| *sum += part as f64);
        *devices += 1.0;
    }
    // Each column is centred on its step's number.
    let edges =
        sums.keys().copied().chain(sums.keys().last().map(|last| last + 1)).map(|number| f64::from(number) - 0.5);
    let parts = ["Busy", "Idle for the host", "Otherwise idle"].into_iter().enumerate().map(|(part, name)| {
        let means = sums.values().map(|(parts, devices)| parts[part] / devices);
        series(name, Unit::Duration, means.chain(sums.keys().last().map(|_| f64::NAN)).collect())
    });
    let colors = vec![TIME_PARTS[0].color, IDLE_CAUSES[HOST_LATE].color, None];
    Plot { colors, ..Plot::new(Axis::Linear(Unit::Count), "Step", edges.collect(), parts.collect()) }
}

/// Prefill's time follows its tokens, but not every engine states them.
fn is_by_tokens(scope: &Scoped, chart: GpuChart) -> bool {
    chart == GpuChart::Prefill && steps_of(scope).any(|(_, _, step)| size_in(chart, true, step).is_some())
}

/// Where a step lies on a chart of batch sizes, if it belongs there.
fn size_in(chart: GpuChart, is_by_tokens: bool, step: &Step) -> Option<u32> {
    let batch = step.batch?;
    let belongs = (batch.phase? == Phase::Decode) == (chart == GpuChart::Decode) && step.ops > 0;
    if is_by_tokens { batch.tokens } else { Some(batch.requests) }.filter(|_| belongs)
}

/// A dot for each step. Host-bound steps are a series of their own.
pub fn time_by_batch(scope: &Scoped, chart: GpuChart) -> Plot {
    let is_by_tokens = is_by_tokens(scope, chart);
    let mut dots: Vec<_> =
        steps_of(scope).filter_map(|(_, _, step)| Some((size_in(chart, is_by_tokens, step)?, step))).collect();
    dots.sort_by_key(|&(size, _)| size);
    let kinds = [("Device-bound", false), ("Host-bound", true)].map(|(name, is_host_bound)| {
        let times = dots
            .iter()
            .map(|(_, step)| if step.is_host_bound() == is_host_bound { step.busy as f64 } else { f64::NAN });
        series(name, Unit::Duration, times.collect())
    });
    let (sizes, x_name) =
        (dots.iter().map(|&(size, _)| size.into()).collect(), if is_by_tokens { "Tokens" } else { "Requests" });
    let colors = vec![TIME_PARTS[0].color, IDLE_CAUSES[HOST_LATE].color];
    Plot { colors, ..Plot::new(Axis::Linear(Unit::Count), x_name, sizes, kinds.into()) }
}

/// The slowest step at `x`, which is a dot's batch size or the left edge of a column.
pub fn find_step(scope: &Scoped, chart: GpuChart, x: f64) -> Option<Place> {
    let is_by_tokens = is_by_tokens(scope, chart);
    let at = |number, step| if chart == GpuChart::Steps { Some(number) } else { size_in(chart, is_by_tokens, step) };
    let there = steps_of(scope).filter(|&(_, number, step)| at(number, step) == Some((x + 0.5) as u32));
    let (open, _, step) = there.max_by_key(|(_, _, step)| step.busy + step.idle)?;
    Some(open.place_of_step(step))
}
