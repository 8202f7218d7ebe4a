//! What went wrong, as far as the requests' own times prove it. These rules are for sources that record no steps.

use tracedrop_base::TimeRange;
use tracedrop_protocol::serving::Latency;

use super::load::Coverage;
use super::prefill::{CHRONIC_SHARE, ENOUGH_TO_TELL, STANDS_OUT, UNUSUAL};
use super::queueing::burst;
use super::request::Request;
use super::{Serving, median};
use crate::distribution::percentile;

/// A silence is a stall from this many steps on, and this long. Less is within a client's own jitter.
const STALL_STEPS: i64 = 10;
const SHORTEST_STALL_NS: i64 = 100_000_000;
/// Without the times of tokens the evidence is coarser.
const SHORTEST_INFERRED_STALL_NS: i64 = 500_000_000;
/// A queue is a backlog when a request waits in it for this many steps, and for two usual prefills.
const BACKLOG_STEPS: i64 = 10;
/// A request that holds others up is looked for among this many that arrived before them.
const MOST_RUNNING: usize = 256;
/// How many requests it takes to say what is usual for them.
const FEWEST_REQUESTS: usize = 5;
/// Decoding beside others' prefills is reported when its median TPOT is this many times that of undisturbed decoding.
const SLOWED_BY_PREFILL: f64 = 1.5;

pub enum Kind {
    Stall,
    /// With the arrivals that were too dense for chance, and the time that they came within.
    Backlog {
        burst: Option<(usize, i64)>,
        sees_queue: bool,
    },
    /// A backlog that lasted as long as the prefill of one prompt, of this many tokens.
    BehindPrefill {
        tokens: u32,
    },
    /// One pause of all decoding, which ended with the first tokens of this many prompts.
    PrefillPause {
        prompts: u32,
    },
    /// The median TPOT of the requests that decoded beside others' prefills, and of those that did not.
    PrefillBeside {
        disturbed: i64,
        undisturbed: i64,
    },
}

pub struct Trouble {
    pub kind: Kind,
    pub time: TimeRange,
    /// The requests that it held up. Of a backlog, the most at once.
    pub requests: u32,
    pub delay: i64,
}

/// The medians that the rules measure against.
struct Usual {
    step: i64,
    /// For a client, the whole TTFT.
    prefill: i64,
    prompt_tokens: i64,
}

impl Usual {
    fn prefill_of(&self, prompt_tokens: i64) -> i64 {
        (self.prefill as f64 * (prompt_tokens as f64 / self.prompt_tokens as f64).max(1.0)) as i64
    }
}

fn decoding(request: &Request) -> Option<TimeRange> {
    Some(TimeRange::new(request.first_token()?, request.end?))
}

fn prefilling(request: &Request) -> Option<TimeRange> {
    Some(TimeRange::new(request.admitted.unwrap_or(request.start), request.first_token()?))
}

fn total(delays: impl Iterator<Item = i64>) -> i64 {
    delays.fold(0, i64::saturating_add)
}

/// The time of a step: the usual wait for a token.
pub fn usual_step(requests: &[Request]) -> Option<i64> {
    // A chunk may hold several tokens, and then chunks are what can be missed.
    let pace = |request: &Request| match request.tokens[..] {
        [first, .., last] => Some((last - first) / (request.tokens.len() as i64 - 1)),
        _ => request.latency(Latency::PerToken),
    };
    median(requests.iter().filter_map(pace).filter(|&pace| pace > 0))
}

pub fn find(serving: &Serving) -> Vec<Trouble> {
    let requests = &serving.requests;
    let (Some(step), Some(prefill)) =
        (usual_step(requests), median(requests.iter().filter_map(prefilling).map(TimeRange::duration)))
    else {
        return Vec::new();
    };
    let prompt_tokens =
        median(requests.iter().filter_map(|request| request.prompt_tokens.map(i64::from))).unwrap_or(1).max(1);
    let usual = Usual { step, prefill, prompt_tokens };
    let mut found = if serving.has_token_times() {
        silences(requests, &usual)
    } else {
        let stalls = inferred_stalls(requests, &usual);
        let prefills = prefill_beside(requests, &stalls);
        stalls.into_iter().chain(prefills).collect()
    };
    let stalled = Coverage::new(found.iter().filter(|found| matches!(found.kind, Kind::Stall)).map(|stall| stall.time));
    // What a stall dams up is that stall's doing.
    found.extend(backlogs(serving, &usual).into_iter().filter(|backlog| {
        stalled.next_from(backlog.time.start).is_none_or(|ts| ts - backlog.time.start > backlog.time.duration() / 4)
    }));
    found
}

/// Notes each stall on the requests that were in flight, and counts them.
pub fn mark_stalls(troubles: &mut [Trouble], requests: &mut [Request]) {
    let mut stalls: Vec<_> = troubles.iter_mut().filter(|trouble| matches!(trouble.kind, Kind::Stall)).collect();
    for request in requests.iter_mut().filter(|request| request.error.is_none()) {
        let (first, time) = (stalls.partition_point(|stall| stall.time.end <= request.start), request.time());
        for stall in stalls[first..].iter_mut().take_while(|stall| stall.time.start < time.end) {
            let held = stall.time.clipped(time);
            (stall.requests, stall.delay) = (stall.requests + 1, stall.delay.saturating_add(held.duration()));
            request.stalls.push(held);
        }
    }
}

/// The times in which requests were decoding and none got a token: all stalls, and the costliest wait for a prefill.
fn silences(requests: &[Request], usual: &Usual) -> Vec<Trouble> {
    let streaming =
        requests.iter().filter_map(|request| Some(TimeRange::new(request.first_token()?, *request.tokens.last()?)));
    let streaming = Coverage::new(streaming);
    let mut firsts: Vec<_> = requests.iter().filter_map(|request| Some((request.first_token()?, request))).collect();
    firsts.sort_unstable_by_key(|&(ts, _)| ts);
    let waiting = Coverage::new(requests.iter().filter_map(prefilling));
    let (mut stalls, mut pauses) = (Vec::new(), Vec::new());
    for time in gaps_between_tokens(requests, usual.step.saturating_mul(2)) {
        let (decoders, lost) = (streaming.at(time.start), time.duration() - usual.step);
        if decoders == 0 {
            continue;
        }
        let step_began = time.start + usual.step;
        let ending = firsts[firsts.partition_point(|&(ts, _)| ts < time.end)..].iter();
        let ending = ending.take_while(|&&(ts, _)| ts <= time.end + usual.step / 2).map(|&(_, request)| request);
        let prefilled: Vec<_> = ending.filter(|request| request.start <= step_began).collect();
        let tokens =
            total(prefilled.iter().map(|request| request.prompt_tokens.map_or(usual.prompt_tokens, i64::from)));
        // A long prompt is prefilled in chunks, of which only the last gives a token.
        let may_be_prefill =
            (!prefilled.is_empty() || waiting.at(step_began) > 0) && lost <= usual.prefill_of(tokens).saturating_mul(2);
        if may_be_prefill && !prefilled.is_empty() {
            let kind = Kind::PrefillPause { prompts: prefilled.len() as u32 };
            pauses.push(Trouble { kind, time, requests: decoders, delay: lost.saturating_mul(decoders.into()) });
        } else if !may_be_prefill && lost >= SHORTEST_STALL_NS.max(usual.step.saturating_mul(STALL_STEPS)) {
            stalls.push(Trouble {
                kind: Kind::Stall,
                time: TimeRange::new(step_began, time.end),
                requests: 0,
                delay: 0,
            });
        }
    }
    let decoded = total(requests.iter().filter_map(decoding).map(TimeRange::duration));
    let is_chronic = pauses.len() >= ENOUGH_TO_TELL
        && total(pauses.iter().map(|pause| pause.delay)) as f64 >= decoded as f64 * CHRONIC_SHARE;
    // The other prompts were prefilled with no pause to speak of.
    let unnoticed = std::iter::repeat_n(usual.step, firsts.len().saturating_sub(pauses.len()));
    let mut lengths: Vec<_> = pauses.iter().map(|pause| pause.time.duration()).chain(unnoticed).collect();
    let normal = percentile(&mut lengths, 1.0 - UNUSUAL).unwrap_or(0.0) as i64;
    let least = if is_chronic { 0 } else { normal.saturating_add(usual.step.saturating_mul(STANDS_OUT)) };
    // The prompts that arrived during a stall are prefilled right after it.
    let aftermath = Coverage::new(
        stalls.iter().map(|stall| TimeRange::new(stall.time.end, stall.time.end.saturating_add(stall.time.duration()))),
    );
    let unusual =
        pauses.into_iter().filter(|pause| pause.time.duration() > least && aftermath.at(pause.time.start) == 0);
    stalls.extend(unusual.max_by_key(|pause| pause.delay));
    stalls
}

/// The gaps of at least `shortest` in the tokens of all requests together. Only a request's long gaps need sorting.
fn gaps_between_tokens(requests: &[Request], shortest: i64) -> Vec<TimeRange> {
    let runs = requests.iter().flat_map(|request| request.tokens.chunk_by(|a, b| b - a < shortest));
    let mut runs: Vec<_> = runs.map(|run| (run[0], run[run.len() - 1])).collect();
    runs.sort_unstable();
    let mut latest = runs.first().map_or(0, |run| run.1);
    let gaps = runs.into_iter().map(|(first, last)| {
        let gap = TimeRange::new(latest, first);
        latest = latest.max(last);
        gap
    });
    gaps.filter(|gap| gap.duration() >= shortest).collect()
}

/// Without tokens: a time in which no request was admitted, began its reply or ended it, although one had arrived and
/// there was room for it, and which all the running requests lost.
fn inferred_stalls(requests: &[Request], usual: &Usual) -> Vec<Trouble> {
    let known = || {
        requests.iter().filter_map(|request| Some((request, request.admitted?, request.first_token()?, request.end?)))
    };
    let mut milestones: Vec<_> = known().flat_map(|(_, admitted, first, end)| [admitted, first, end]).collect();
    milestones.sort_unstable();
    let running = Coverage::new(known().map(|(_, admitted, _, end)| TimeRange::new(admitted, end)));
    let longest = requests.iter().map(|request| request.time().duration()).max().unwrap_or(0);
    let before = |ts: i64| requests.partition_point(|request| request.start < ts);
    let shortest = SHORTEST_INFERRED_STALL_NS.max(usual.step.saturating_mul(2 * STALL_STEPS));
    let lost_by = |request: &Request| {
        let steps = i64::from(request.reply_tokens?.saturating_sub(1));
        let expected = usual.prefill_of(request.prompt_tokens?.into()).saturating_add(usual.step.saturating_mul(steps));
        Some((request.end? - request.admitted?).saturating_sub(expected))
    };
    let stall = |pair: &[i64]| {
        let (gap, held) = (TimeRange::new(pair[0], pair[1]), running.at(pair[0]));
        let arrived =
            requests[before(gap.start)..before(gap.end)].iter().find(|request| request.admitted >= Some(gap.end))?;
        let waited = gap.end - arrived.start;
        let had_room = running.peak(TimeRange::new(gap.end, gap.end.saturating_add(usual.step + usual.prefill))) > held;
        if waited < shortest || !had_room {
            return None;
        }
        let earlier = &requests[before(gap.start.saturating_sub(longest))..before(gap.start)];
        let in_flight =
            earlier.iter().filter(|request| request.admitted <= Some(gap.start) && request.end > Some(gap.start));
        let lost = in_flight.map(|request| lost_by(request).unwrap_or(0)).min().unwrap_or(waited);
        let time = TimeRange::new(gap.end - lost.clamp(waited, gap.duration()), gap.end);
        (lost >= waited / 4 * 3).then_some(Trouble { kind: Kind::Stall, time, requests: 0, delay: 0 })
    };
    milestones.windows(2).filter(|pair| pair[1] - pair[0] >= shortest).filter_map(stall).collect()
}

/// Without tokens: compares the requests that decoded while others were being prefilled with those that did not.
fn prefill_beside(requests: &[Request], stalls: &[Trouble]) -> Option<Trouble> {
    let scheduled = requests.iter().map(Request::at_server).filter(|request| request.admitted.is_some());
    let mut prefills: Vec<_> = scheduled.clone().filter_map(prefilling).collect();
    prefills.sort_unstable_by_key(|time| time.start);
    // Each stretch of time with a prefill, and how much such time came before it.
    let mut stretches = Vec::<(TimeRange, i64)>::new();
    for time in prefills.into_iter().filter(|time| time.duration() > 0) {
        match stretches.last_mut() {
            Some((last, _)) if time.start <= last.end => *last = last.union(time),
            last => {
                let earlier = last.map_or(0, |(last, earlier)| *earlier + last.duration());
                stretches.push((time, earlier));
            }
        }
    }
    let prefilled_by = |ts: i64| {
        let latest = stretches[..stretches.partition_point(|(time, _)| time.start < ts)].last();
        latest.map_or(0, |(time, earlier)| earlier + ts.min(time.end) - time.start)
    };
    let stalled = Coverage::new(stalls.iter().map(|stall| stall.time));
    let decodes = scheduled.filter_map(|request| {
        let time = decoding(request).filter(|time| stalled.peak(*time) == 0)?;
        Some((time, request.latency(Latency::PerToken)?, prefilled_by(time.end) - prefilled_by(time.start)))
    });
    let (disturbed, others): (Vec<_>, Vec<_>) =
        decodes.partition(|&(time, _, beside)| beside as f64 >= time.duration().max(1) as f64 * CHRONIC_SHARE);
    let undisturbed: Vec<_> =
        others.iter().filter(|&&(time, _, beside)| beside <= time.duration() / 20).map(|&(_, pace, _)| pace).collect();
    if disturbed.len().min(undisturbed.len()) < FEWEST_REQUESTS {
        return None;
    }
    let (slow, normal) = (median(disturbed.iter().map(|&(_, pace, _)| pace))?, median(undisturbed)?);
    let lost = |&(time, pace, beside): &(TimeRange, i64, i64)| {
        ((time.duration() as f64 * (1.0 - normal as f64 / pace.max(1) as f64)) as i64).clamp(0, beside.max(0))
    };
    (slow as f64 >= normal as f64 * SLOWED_BY_PREFILL).then_some(Trouble {
        kind: Kind::PrefillBeside { disturbed: slow, undisturbed: normal },
        time: disturbed.iter().max_by_key(|decode| lost(decode))?.0,
        requests: disturbed.len() as u32,
        delay: total(disturbed.iter().map(lost)),
    })
}

/// A client cannot see the queue. It sees a wait beyond the usual TTFT, and that counts only after a burst.
fn backlogs(serving: &Serving, usual: &Usual) -> Vec<Trouble> {
    let sees_queue = serving.requests.iter().any(|request| request.admitted.is_some());
    let wait = |request: &Request| match sees_queue {
        true => Some(TimeRange::new(request.enqueued?, request.admitted?)),
        false => Some(TimeRange::new(
            request.start.saturating_add(usual.prefill_of(request.prompt_tokens.unwrap_or(0).into())),
            request.first_token()?,
        )),
    };
    let waits = serving.requests.iter().filter_map(|request| Some((wait(request)?, request)));
    let mut waits: Vec<_> = waits.filter(|(wait, _)| wait.duration() > usual.step).collect();
    waits.sort_unstable_by_key(|(wait, _)| wait.start);
    let unserved = serving.unserved(|_| true);
    let least =
        usual.step.saturating_mul(BACKLOG_STEPS).max(usual.prefill.saturating_mul(if sees_queue { 2 } else { 1 }));
    let (mut found, mut rest) = (Vec::new(), &waits[..]);
    while let Some(&(mut time, first)) = rest.first() {
        time.start = first.start;
        let overlaps = |(wait, request): &&(TimeRange, &Request)| {
            let goes_on = wait.start <= time.end;
            if goes_on {
                time = time.union(TimeRange::new(request.start, wait.end));
            }
            goes_on
        };
        let period;
        (period, rest) = rest.split_at(rest.iter().take_while(overlaps).count());
        if period.iter().all(|(wait, _)| wait.duration() < least) {
            continue;
        }
        let burst = burst(serving, time, usual.step).map(|(_, arrivals, within)| (arrivals, within));
        let earlier = &serving.requests[..serving.requests.partition_point(|request| request.start <= time.start)];
        let explains = |request: &&Request| {
            prefilling(request)
                .is_some_and(|prefill| request.admitted.is_some() && prefill.overlap(time) >= time.duration() / 5 * 4)
        };
        let blocker =
            earlier.iter().rev().take(MOST_RUNNING).filter(explains).filter_map(|request| request.prompt_tokens).max();
        if sees_queue || burst.is_some() {
            let delay = total(period.iter().map(|(wait, _)| wait.duration()));
            found.push(Trouble {
                kind: blocker
                    .filter(|_| burst.is_none())
                    .map_or(Kind::Backlog { burst, sees_queue }, |tokens| Kind::BehindPrefill { tokens }),
                time,
                requests: unserved.peak(time),
                delay,
            });
        }
    }
    found
}
