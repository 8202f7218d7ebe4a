//! The detectors' results in words. A finding's impact is the delay that it caused, summed over requests.

use std::cmp::Reverse;

use tracedrop_base::TimeRange;
use tracedrop_base::format::{count, counted, duration, share};
use tracedrop_model::{Pace, ProcessIx};
use tracedrop_protocol::finding::Finding;
use tracedrop_protocol::serving::PAGE;
use tracedrop_trace::{OpenRun, Trace};

use super::load::Coverage;
use super::prefill::{self, HoldUp};
use super::queueing::{self, Backlog, Cause};
use super::slow_workers::SlowPeriod;
use super::stalls::Stall;
use super::troubles::{Kind, Trouble, usual_step};
use super::{Serving, request::Request};

const MOST_OF_A_KIND: usize = 10;
/// The prefills that a stall or a backlog has dammed up run within this many steps of its end.
const AFTERMATH_STEPS: i64 = 8;

pub async fn findings(trace: &Trace, run: &OpenRun, pace: &Pace) -> Vec<Finding> {
    let serving = Serving::of(trace, run, pace).await;
    let in_flight = Coverage::new(serving.requests.iter().map(Request::time));
    let mut found: Vec<_> =
        serving.slow_periods.iter().map(|period| slow_worker(run, &serving, &in_flight, period)).collect();
    for scheduler in &serving.schedulers {
        found.extend(scheduler.stalls.iter().map(|found| stall(run, scheduler.process, found)));
        let backlogs = queueing::backlogs(&serving, scheduler);
        found.extend(backlogs.iter().map(|found| backlog(run, &serving, scheduler.process, found)));
        let aftermath = scheduler.usual_step.saturating_mul(AFTERMATH_STEPS);
        let troubled = found.iter().filter_map(|finding| finding.time).map(|time| run.shift().to_own(time));
        let troubled =
            Coverage::new(troubled.map(|time| TimeRange::new(time.start, time.end.saturating_add(aftermath))));
        let worst =
            prefill::worst(&serving, scheduler, |time| troubled.next_from(time.start).is_some_and(|ts| ts < time.end));
        found.extend(worst.map(|found| hold_up(run, scheduler.process, &found)));
        pace.breathe().await;
    }
    let step = if serving.troubles.is_empty() { None } else { usual_step(&serving.requests) };
    // A stall that the server's spans show too is reported once, in the server's run.
    let servers = serving.requests.iter().filter_map(|request| request.server.as_ref());
    let reported = Coverage::new(servers.flat_map(|server| server.request.stalls.iter().copied()));
    let troubles = serving.troubles.iter().filter(|found| reported.peak(found.time) == 0);
    found.extend(troubles.map(|found| trouble(run, found, step.unwrap_or(0))));
    found.sort_by(|a, b| (&a.kind, Reverse(a.impact_ns)).cmp(&(&b.kind, Reverse(b.impact_ns))));
    found.chunk_by(|a, b| a.kind == b.kind).flat_map(costliest).collect()
}

/// The last one that is kept says what was left out.
fn costliest(of_kind: &[Finding]) -> Vec<Finding> {
    let (kept, rest) = of_kind.split_at(of_kind.len().min(MOST_OF_A_KIND));
    let mut kept = kept.to_vec();
    if let Some(last) = kept.last_mut().filter(|_| !rest.is_empty()) {
        let delay = rest.iter().map(|finding| finding.impact_ns).fold(0, i64::saturating_add);
        last.detail +=
            &format!(" {} smaller ones of this kind cost {} in all.", count(rest.len() as u64), duration(delay));
    }
    kept
}

fn finding(
    run: &OpenRun,
    kind: &str,
    process: Option<ProcessIx>,
    time: TimeRange,
    delay: i64,
    text: [String; 2],
) -> Finding {
    let [title, detail] = text;
    let detail = format!("{detail} The cost is the delay summed over requests.");
    Finding {
        time: Some(run.shift().to_session(time)),
        process: process.map(|process| run.process_id(process)),
        ..Finding::new(run.id, kind, PAGE, delay, title, detail)
    }
}

fn stall(run: &OpenRun, scheduler: ProcessIx, stall: &Stall) -> Finding {
    let title = format!(
        "The server stalled for {} with {} waiting",
        duration(stall.time.duration()),
        counted(stall.requests, "request")
    );
    let detail = format!(
        "No batch ran{}, where the usual gap between steps is {}. Look at what the scheduler's process did instead: \
         garbage collection, logging or a lock are common.",
        if stall.lasts_to_end { " from then to the end of the capture" } else { "" },
        duration(stall.usual_gap),
    );
    finding(run, "stall", Some(scheduler), stall.time, stall.delay, [title, detail])
}

fn slow_worker(run: &OpenRun, serving: &Serving, in_flight: &Coverage, period: &SlowPeriod) -> Finding {
    let track = &run.tracks[period.worker.index()];
    let pid = track.process.map(|process| run.os_id_text(run.processes[process.index()].pid)).unwrap_or_default();
    let steps = || period.steps.iter().map(|&step| &serving.steps[step as usize]);
    let middle = |time: TimeRange| time.start + time.duration() / 2;
    let delay = steps()
        .map(|step| step.slowed_by.saturating_mul(in_flight.at(middle(step.time())).into()))
        .fold(0, i64::saturating_add);
    let title =
        format!("Worker {pid} was {:.1}× slower for {}", period.factor, counted(period.steps.len() as u64, "step"));
    let detail = format!(
        "Its forward passes took {} longer in all than {}, and each step waits for its slowest worker. Check its device \
         for throttling or another tenant.",
        duration(steps().map(|step| step.slowed_by).fold(0, i64::saturating_add)),
        if period.has_peers { "those of the other workers" } else { "its own in steps of like size" },
    );
    let found = finding(run, "slow_worker", track.process, period.time, delay, [title, detail]);
    Finding { thread: track.thread.map(|thread| run.thread_id(thread)), ..found }
}

fn backlog(run: &OpenRun, serving: &Serving, scheduler: ProcessIx, backlog: &Backlog) -> Finding {
    let lacks_size = serving.kv_cache.lacks_size;
    let (length, queue) = (duration(backlog.time.duration()), counted(backlog.longest_queue, "request"));
    let (kind, title, detail) = match backlog.cause {
        Cause::KvCache { fullest } => (
            "kv_pressure",
            format!("A full KV cache kept up to {queue} queued for {length}"),
            format!(
                "The cache was {} {} full, and requests were admitted only as others freed blocks. Give the cache more \
                 memory, or spread the load.",
                if lacks_size { "at least" } else { "up to" },
                share(fullest)
            ),
        ),
        Cause::Burst { arrivals, within } => (
            "request_burst",
            format!("A burst kept up to {queue} queued for {length}"),
            format!(
                "{} arrived within {}. {} the limits on a batch's requests and tokens.",
                counted(arrivals as u64, "request"),
                duration(within),
                match lacks_size {
                    true => "Look at the KV cache's free blocks, and at",
                    false => "The KV cache was not what held them back, so look at",
                }
            ),
        ),
    };
    finding(run, kind, Some(scheduler), backlog.time, backlog.delay, [title, detail])
}

fn hold_up(run: &OpenRun, scheduler: ProcessIx, found: &HoldUp) -> Finding {
    let title =
        format!("Prefill held up {} for {}", counted(found.requests, "decoding request"), duration(found.length));
    let detail = format!(
        "They got no token while the server prefilled {}; a decode step takes {}. Over the whole capture prefill takes {} \
         of decoding requests' time. Chunked prefill or a smaller token budget evens it out.",
        counted(found.prompts, "prompt"),
        duration(found.decode_step),
        share(found.share_of_decoding),
    );
    finding(run, "prefill_interference", Some(scheduler), found.time, found.delay, [title, detail])
}

fn trouble(run: &OpenRun, trouble: &Trouble, step: i64) -> Finding {
    let (length, requests, step) =
        (duration(trouble.time.duration()), counted(trouble.requests, "request"), duration(step));
    let (kind, title, detail) = match trouble.kind {
        Kind::Stall => (
            "stall",
            format!("The server stalled for {length} with {requests} waiting"),
            format!(
                "No request made progress, where a token usually takes {step}, and no prompt in this recording explains it. \
                 Garbage collection, compilation, a lock or other clients' prompts are common causes."
            ),
        ),
        Kind::Backlog { burst: Some((arrivals, within)), sees_queue } => (
            "request_burst",
            format!("A burst kept up to {requests} {} for {length}", if sees_queue { "queued" } else { "without a first token" }),
            format!(
                "{} arrived within {}. Look at the limits on a batch's requests and tokens, and at the size of the KV cache.",
                counted(arrivals as u64, "request"),
                duration(within)
            ),
        ),
        Kind::Backlog { burst: None, .. } => (
            "queueing",
            format!("Up to {requests} were queued for {length}"),
            "Requests came faster than the server admitted them, and not in a burst. The limit may be the KV cache, or that on \
             a batch's requests or tokens; the server's metrics tell which."
                .into(),
        ),
        Kind::BehindPrefill { tokens } => (
            "prefill_interference",
            format!("A long prefill kept up to {requests} queued for {length}"),
            format!(
                "They were admitted when a prompt of {} had been prefilled. Limit the tokens that one prompt may take of a \
                 step, or send long prompts to other instances.",
                counted(tokens, "token")
            ),
        ),
        Kind::PrefillPause { prompts } => (
            "prefill_interference",
            format!("Prefill held up {} for {length}", counted(trouble.requests, "decoding request")),
            format!(
                "They got no token until {} had been prefilled; a token usually takes {step}. Chunked prefill or a smaller \
                 token budget evens it out.",
                counted(prompts, "prompt")
            ),
        ),
        Kind::PrefillBeside { disturbed, undisturbed } => (
            "prefill_interference",
            format!("{requests} decoded {:.1}× slower beside others' prefills", disturbed as f64 / undisturbed.max(1) as f64),
            format!(
                "Their median TPOT is {}, against {} for requests that decoded with almost no prefill under way. The time \
                 shown is that of the one that lost most. A smaller token budget, or splitting prefill from decode, evens it out.",
                duration(disturbed),
                duration(undisturbed)
            ),
        ),
    };
    finding(run, kind, None, trouble.time, trouble.delay, [title, detail])
}
