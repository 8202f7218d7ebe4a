//! Gaps in which a scheduler ran nothing although requests were waiting. An idle server has gaps too, and no stall.

use tracedrop_base::TimeRange;

use super::load::{Coverage, Stay};
use super::request::Request;
use super::{Scheduler, Step, median};

const SHORTEST_NS: i64 = 10_000_000;
const USUAL_GAPS: i64 = 5;

pub struct Stall {
    pub time: TimeRange,
    /// How many requests it held up, and their summed delay.
    pub requests: u32,
    pub delay: i64,
    pub usual_gap: i64,
    pub lasts_to_end: bool,
}

/// Notes each stall on the requests that it held up.
pub fn find(scheduler: &Scheduler, stays: &[Stay], steps: &[Step], requests: &mut [Request], end: i64) -> Vec<Stall> {
    let waiting = Coverage::new(stays.iter().map(|stay| TimeRange::new(stay.due, stay.steps.end)));
    let busy =
        scheduler.own(steps).map(|step| step.running.unwrap_or(step.scheduling)).chain([TimeRange::new(end, end)]);
    let (mut gaps, mut busy_until) = (Vec::new(), i64::MIN);
    for time in busy {
        gaps.extend(
            waiting
                .next_from(busy_until)
                .filter(|&from| from < time.start)
                .map(|from| TimeRange::new(from, time.start)),
        );
        busy_until = busy_until.max(time.end);
    }
    // Steps that overlap leave no gap, and count as such.
    let overlapping = std::iter::repeat_n(0, scheduler.steps.len().saturating_sub(gaps.len()));
    let usual_gap = median(gaps.iter().map(|gap| gap.duration()).chain(overlapping)).unwrap_or(0);
    let shortest = SHORTEST_NS.max(usual_gap.saturating_mul(USUAL_GAPS)).max(scheduler.usual_step / 2);
    // Processes stop recording one after another, so a short silence at the end means nothing.
    let is_stall = |gap: &TimeRange| gap.duration() >= shortest.saturating_mul(if gap.end == end { 20 } else { 1 });
    let stall = |time: TimeRange| Stall { time, requests: 0, delay: 0, usual_gap, lasts_to_end: time.end == end };
    let mut stalls: Vec<_> = gaps.into_iter().filter(is_stall).map(stall).collect();

    for stay in stays {
        let request = &mut requests[stay.request];
        let from = if stay.due < stay.steps.start { request.start.min(stay.due) } else { stay.due };
        let first = stalls.partition_point(|stall| stall.time.end <= from);
        for stall in stalls[first..].iter_mut().take_while(|stall| stall.time.start < stay.steps.end) {
            let held = TimeRange::new(stall.time.start.max(from), stall.time.end);
            (stall.requests, stall.delay) = (stall.requests + 1, stall.delay.saturating_add(held.duration()));
            request.last_seen = request.last_seen.max(held.end);
            request.stalls.push(held);
        }
    }
    stalls
}
