//! How a device's time divides, in all and over time, and how far the host's launches ran ahead of it.

use tracedrop_base::table::Unit;
use tracedrop_base::{Buckets, SessionRange, TimeRange};
use tracedrop_model::{Covered, Pace};
use tracedrop_protocol::curve::{Axis, Plot, Series};
use tracedrop_protocol::gpu::{DeviceTime, Launches, TIME_PARTS};

use super::device::{Device, OpKind};
use super::{OpenDevice, Scoped, series};
use crate::distribution::{histogram, percentile};

impl Device {
    /// Calls `add` with the stretches of `range` that make up three unions: 0 of compute, 1 of compute and communication,
    /// and 2 of all ops. Their differences are the exposed times.
    fn unions(&self, range: TimeRange, mut add: impl FnMut(usize, TimeRange)) {
        let mut unions = [Covered::default(); 3];
        for op in self.near(range) {
            let time = op.time.clipped(range);
            for (level, union) in unions.iter_mut().enumerate().skip(op.kind() as usize) {
                let fresh = union.add(time);
                if fresh > 0 {
                    add(level, TimeRange::new(time.end - fresh, time.end));
                }
            }
        }
    }

    pub fn time_in(&self, range: TimeRange) -> DeviceTime {
        match range.union(self.extent) == range {
            true => *self.whole_time.get_or_init(|| self.add_up(range)),
            false => self.add_up(range),
        }
    }

    fn add_up(&self, range: TimeRange) -> DeviceTime {
        let (mut lengths, mut union) = ([0; 3], Covered::default());
        self.unions(range, |level, time| lengths[level] += time.duration());
        let communicating = self.near(range).iter().filter(|op| op.kind() == OpKind::Communication);
        let mut idle_causes = [0; 5];
        for gap in self.gaps_in(range) {
            idle_causes.iter_mut().zip(self.causes(gap, range)).for_each(|(sum, part)| *sum += part);
        }
        DeviceTime {
            compute: lengths[0],
            exposed_communication: lengths[1] - lengths[0],
            exposed_memory: lengths[2] - lengths[1],
            communication: communicating.map(|op| union.add(op.time.clipped(range))).sum(),
            idle_causes,
        }
    }
}

/// Adds up how much of each bucket some intervals cover, at a constant cost for each interval however long it is.
struct Coverage {
    /// The nanoseconds from each edge within a bucket to that bucket's end: positive for a start, negative for an end.
    partial: Vec<f64>,
    /// How many more intervals start than end in each bucket.
    changes: Vec<f64>,
}

impl Coverage {
    fn new(buckets: Buckets) -> Self {
        Self { partial: vec![0.0; buckets.count as usize + 1], changes: vec![0.0; buckets.count as usize + 1] }
    }

    fn add(&mut self, buckets: Buckets<i64>, time: TimeRange) {
        let time = time.clipped(buckets.range());
        for (ts, sign) in [(time.start, 1.0), (time.end, -1.0)].into_iter().filter(|_| time.start < time.end) {
            let offset = ts.saturating_sub(buckets.start);
            let bucket = (offset / buckets.width) as usize;
            self.partial[bucket] += sign * (buckets.width - offset % buckets.width) as f64;
            self.changes[bucket] += sign;
        }
    }

    /// For each bucket, the mean number of intervals that cover it, divided by `devices`. A NaN ends the last bucket.
    fn means(&self, buckets: Buckets, devices: usize) -> Vec<f64> {
        let mut open = 0.0;
        let means = self.partial.iter().zip(&self.changes).take(buckets.count as usize).map(|(partial, change)| {
            let mean = open + partial / buckets.width as f64;
            open += change;
            mean / devices.max(1) as f64
        });
        means.chain([f64::NAN]).collect()
    }
}

/// About `count` buckets over the selected range, or else over all the scope's ops.
fn buckets_over(scope: &Scoped, range: Option<SessionRange>, count: u32) -> Buckets {
    const MOST_BUCKETS: u32 = 8192;
    let range = range.or_else(|| scope.iter().map(|(open, _)| open.session_extent()).reduce(SessionRange::union));
    let (range, count) = (range.unwrap_or_default(), count.clamp(1, MOST_BUCKETS));
    let length = range.duration().max(1) as u64;
    let width = length.div_ceil(count.into());
    Buckets { start: range.start, width: width as i64, count: length.div_ceil(width) as u32 }
}

fn plot_over_time(buckets: Buckets, series: Vec<Series>) -> Plot {
    Plot::new(Axis::TIME, "Time", (0..=buckets.count).map(|edge| buckets.edge(edge).x()).collect(), series)
}

/// The shares of compute, exposed communication and exposed memory. What is left above them is idle.
pub async fn use_over_time(scope: &Scoped<'_>, range: Option<SessionRange>, count: u32, pace: &Pace) -> Plot {
    let buckets = buckets_over(scope, range, count);
    let mut unions = [(); 3].map(|()| Coverage::new(buckets));
    for (done, &(open, range)) in scope.iter().enumerate() {
        let own = open.run.shift().to_own(buckets);
        open.unions(range, |level, time| unions[level].add(own, time));
        pace.advance(open.near(range).len(), done, scope.len()).await;
    }
    let mut below = vec![0.0; buckets.count as usize + 1];
    let parts = unions.iter().zip(TIME_PARTS).map(|(union, part)| {
        let level = union.means(buckets, scope.len());
        let shares = level.iter().zip(&below).map(|(level, below): (&f64, &f64)| (level - below).abs()).collect();
        below = level;
        series(part.name, Unit::Share, shares)
    });
    Plot { colors: TIME_PARTS.map(|part| part.color)[..3].into(), ..plot_over_time(buckets, parts.collect()) }
}

pub async fn queue_depth(scope: &Scoped<'_>, range: Option<SessionRange>, count: u32, pace: &Pace) -> Plot {
    let buckets = buckets_over(scope, range, count);
    let mut queued = Coverage::new(buckets);
    for (done, &(open, range)) in scope.iter().enumerate() {
        let own = open.run.shift().to_own(buckets);
        let later = &open.ops[open.starting_in(TimeRange::new(range.start, i64::MAX))];
        for (op, launch) in later.iter().filter_map(|op| Some((op, open.launch_of(op)?))) {
            queued.add(own, TimeRange::new(open.time_of(launch).start, op.time.start));
        }
        pace.advance(later.len(), done, scope.len()).await;
    }
    plot_over_time(buckets, vec![series("Queued ops", Unit::Count, queued.means(buckets, scope.len()))])
}

/// The figures, and each call's delay.
fn count_launches(scope: &[(&OpenDevice, TimeRange)]) -> (Launches, Vec<i64>) {
    let (mut counted, mut delays) = (Launches::default(), Vec::new());
    for &(open, range) in scope {
        for op in &open.ops[open.starting_in(range)] {
            counted.ops += 1;
            let Some(launch) = open.launch_of(op) else {
                counted.ops_without_launch += 1;
                continue;
            };
            counted.ops_in_graphs += u64::from(launch.is_graph());
            if op.is_first() {
                counted.calls += 1;
                counted.graph_calls += u64::from(launch.is_graph());
                counted.call_time = counted.call_time.saturating_add(open.time_of(launch).duration());
                delays.push((op.time.start - open.time_of(launch).end).max(0));
            }
        }
    }
    (counted, delays)
}

pub fn launches(scope: &Scoped) -> Launches {
    let (counted, mut delays) = count_launches(scope);
    let delay = delays.iter().copied().fold(0, i64::saturating_add);
    Launches { delay, median_delay: percentile(&mut delays, 0.5), ..counted }
}

pub fn launch_delays(scope: &Scoped) -> Plot {
    Plot::histogram(&histogram(&count_launches(scope).1), "Launches")
}
