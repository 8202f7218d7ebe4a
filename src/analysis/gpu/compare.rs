//! Compare's topics of devices' work. Recordings differ in their numbers of steps and ranks, so each figure is for one
//! step on one device, or for one device where a side has no steps.

use tracedrop_base::TimeRange;
use tracedrop_base::table::Unit::{Count, Duration};
use tracedrop_model::Pace;
use tracedrop_protocol::gpu::{DeviceTime, TIME_PARTS};

use super::kernels::{Group, by_kernel, by_operator};
use super::names::short_op_name;
use super::{OpenDevice, devices, has_device_ops};
use crate::compare::{Durations, Measure, Part, Sheet, Topic, named};

pub const KERNELS: Topic = Topic {
    name: "Kernels",
    row_name: "Kernel",
    holds: "GPU kernels",
    applies: |_, run| has_device_ops(run),
    sheet: |pair, pace| Box::pin(async { Ok(groups(&pair.parts, false, pace).await) }),
    durations: Some(Durations {
        title: "Kernel durations",
        of_row: |row, pace| Box::pin(durations(row.part, &row.name.name, pace)),
    }),
    stacks: None,
};

pub const OPERATORS: Topic = Topic {
    name: "Operators",
    row_name: "Operator",
    sheet: |pair, pace| Box::pin(async { Ok(groups(&pair.parts, true, pace).await) }),
    durations: None,
    ..KERNELS
};

pub const DEVICE_TIME: Topic = Topic {
    name: "Device time",
    row_name: "Part",
    sheet: |pair, pace| Box::pin(async { Ok(device_time(&pair.parts, pace).await) }),
    durations: None,
    ..KERNELS
};

/// A side's devices, each with its range.
struct Side(Vec<(OpenDevice, TimeRange)>);

impl Side {
    async fn of(part: &Part, pace: &Pace) -> Self {
        let all = devices(&part.trace, pace).await.into_iter();
        let own = all.filter(|open| part.runs().any(|run| run.id == open.run.id));
        Self(own.map(|open| (open.clone(), part.range(&open.run))).collect())
    }

    fn scope(&self) -> Vec<(&OpenDevice, TimeRange)> {
        self.0.iter().map(|(open, range)| (open, *range)).collect()
    }

    /// A step that the range cuts counts by the share of its device time that lies within.
    fn steps(&self) -> f64 {
        let shares = self.0.iter().flat_map(|(open, range)| {
            let times = open.steps_in(*range).filter_map(|(_, step)| step.device_time);
            times.map(|time| time.overlap(*range) as f64 / time.duration().max(1) as f64)
        });
        shares.sum()
    }
}

/// Both sides, what to divide each one's sums by, and the words for that.
async fn sides(parts: &[Part; 2], pace: &Pace) -> ([(Side, f64); 2], &'static str) {
    let sides = [Side::of(&parts[0], pace).await, Side::of(&parts[1], pace).await];
    let has_steps = sides.iter().all(|side| side.steps() > 0.0);
    let with_divisor = |side: Side| {
        let divisor = if has_steps { side.steps() } else { side.0.len().max(1) as f64 };
        (side, divisor)
    };
    (sides.map(with_divisor), if has_steps { "per step" } else { "per device" })
}

async fn groups(parts: &[Part; 2], is_by_operator: bool, pace: &Pace) -> Sheet {
    let (sides, each) = sides(parts, pace).await;
    let mut sheet = Sheet::new(vec![
        Measure::amount(&format!("Time {each}"), Duration, "The sum of the ops' lengths, on the mean device", 0),
        Measure::amount(&format!("Ops {each}"), Count, "The ops that ran, on the mean device", 1),
        Measure::level("Mean", Duration, "The mean length of an op"),
    ]);
    for (place, (part, (side, divisor))) in parts.iter().zip(&sides).enumerate() {
        let scope = side.scope();
        let groups =
            if is_by_operator { by_operator(&part.trace, &scope, pace).await } else { by_kernel(&scope, pace).await };
        for Group { name, tally, .. } in groups {
            let (time, ops) = (tally.time as f64, tally.ops as f64);
            sheet.add(place, named(name), &[time / divisor, ops / divisor, time / ops]);
        }
    }
    sheet
}

async fn device_time(parts: &[Part; 2], pace: &Pace) -> Sheet {
    let (sides, each) = sides(parts, pace).await;
    let measure = Measure::amount(&format!("Time {each}"), Duration, "A part of the mean device's span", 0);
    let mut sheet =
        Sheet::new(vec![measure.headline(if each == "per step" { "Device span per step" } else { "Device span" })]);
    for (place, (side, divisor)) in sides.iter().enumerate() {
        let time =
            side.0.iter().map(|(open, range)| open.time_in(*range)).fold(DeviceTime::default(), DeviceTime::plus);
        for (part, time) in TIME_PARTS.iter().zip(time.parts()) {
            sheet.add(place, named(part.name), &[time as f64 / divisor]);
        }
        pace.breathe().await;
    }
    sheet
}

async fn durations(part: &Part, kernel: &str, pace: &Pace) -> Vec<i64> {
    let mut lengths = Vec::new();
    for (open, range) in Side::of(part, pace).await.0 {
        let mut is_wanted = vec![None; open.run.labels.count()];
        for op in &open.ops[open.starting_in(range)] {
            let is_named = || short_op_name(&open.run, &open.run.labels[op.label]) == kernel;
            lengths.extend(is_wanted[op.label.index()].get_or_insert_with(is_named).then(|| op.time.duration()));
        }
        pace.breathe().await;
    }
    lengths
}
