//! Decoding that waits for other requests' prefills, whether those run in batches of their own or in mixed ones.

use tracedrop_base::TimeRange;

use super::{Scheduler, Serving, Step, median};
use crate::distribution::percentile;

/// Every server prefills. What all but this share of its hold-ups stay under is its normal cost, and no finding's.
pub const UNUSUAL: f64 = 0.02;
/// A hold-up stands out when it is this many decode steps longer than normal.
pub const STANDS_OUT: i64 = 2;
/// The longest is reported in any case when prefill takes this share of decoding time, over enough hold-ups to tell.
pub const CHRONIC_SHARE: f64 = 1.0 / 3.0;
pub const ENOUGH_TO_TELL: usize = 20;

pub struct HoldUp {
    pub time: TimeRange,
    pub length: i64,
    pub decode_step: i64,
    pub requests: u32,
    pub prompts: u32,
    /// The summed delay beyond that of a normal hold-up.
    pub delay: i64,
    /// Of all the time that requests spent decoding, how much went to others' prefills.
    pub share_of_decoding: f64,
}

fn decode_step(scheduler: &Scheduler, steps: &[Step]) -> Option<i64> {
    median(scheduler.own(steps).filter(|step| step.prefills == 0).map(Step::duration))
}

fn decoding(step: &Step) -> u32 {
    step.load.admitted.saturating_sub(step.prefills)
}

pub fn mark(scheduler: &Scheduler, steps: &mut [Step]) {
    let Some(decode_step) = decode_step(scheduler, steps) else { return };
    for &step in &scheduler.steps {
        let step = &mut steps[step as usize];
        if step.prefills > 0 && decoding(step) > 0 {
            let own_decode = if step.prefills < step.size { decode_step } else { 0 };
            step.holds_decode = (step.duration() - step.slowed_by).saturating_sub(own_decode).max(0);
        }
    }
}

/// The costliest pause between two tokens, among those that are not `explained` by something else.
pub fn worst(serving: &Serving, scheduler: &Scheduler, explained: impl Fn(TimeRange) -> bool) -> Option<HoldUp> {
    let decode_step = decode_step(scheduler, &serving.steps)?;
    let steps: Vec<_> = scheduler.own(&serving.steps).collect();
    let length = |pause: &[&Step]| pause.iter().map(|step| step.holds_decode).fold(0, i64::saturating_add);
    let pauses: Vec<_> =
        steps.split_inclusive(|step| step.prefills < step.size).filter(|pause| length(pause) > 0).collect();
    let normal = percentile(&mut Vec::from_iter(pauses.iter().map(|pause| length(pause))), 1.0 - UNUSUAL)? as i64;
    let weighted =
        |part: fn(&Step) -> i64| steps.iter().map(|step| part(step) as f64 * f64::from(decoding(step))).sum::<f64>();
    let share_of_decoding = weighted(|step| step.holds_decode) / weighted(Step::duration).max(1.0);
    let hold_up = |pause: &&[&Step]| {
        let holding = || pause.iter().filter(|step| step.holds_decode > 0);
        let (length, requests) = (length(pause), decoding(holding().next()?));
        Some(HoldUp {
            time: holding().map(|step| step.time()).reduce(TimeRange::union)?,
            length,
            decode_step,
            requests,
            prompts: holding().map(|step| step.prefills).sum(),
            delay: (length - normal).saturating_mul(requests.into()),
            share_of_decoding,
        })
    };
    let is_chronic = share_of_decoding >= CHRONIC_SHARE && pauses.len() >= ENOUGH_TO_TELL;
    let least = normal.saturating_add(if is_chronic { 0 } else { decode_step.saturating_mul(STANDS_OUT) });
    let long = pauses.iter().filter_map(hold_up).filter(|found| found.length > least);
    long.filter(|found| !explained(found.time)).max_by_key(|found| found.delay)
}
