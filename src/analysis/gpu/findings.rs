//! The findings `late_rank`, `gpu_idle`, `blocking_sync` and `exposed_communication`.
//!
//! The ranks of a job mostly share their faults, so each kind is reported once for a job, on its worst device. A late
//! rank leaves its own device idle and makes the others' collectives long, and neither is then reported again.

use std::cmp::Reverse;

use tracedrop_base::TimeRange;
use tracedrop_base::format::{counted, duration, share};
use tracedrop_model::{Pace, SliceIx};
use tracedrop_protocol::finding::Finding;
use tracedrop_protocol::gpu::{DeviceTime, PAGE};
use tracedrop_trace::Trace;

use super::blocking::call_sites;
use super::collectives::Collectives;
use super::device::OpKind;
use super::idle::{Blame, HOST_LATE, IN_GRAPH, LAUNCHING, QUEUED, blame};
use super::kernels::by_kernel;
use super::names::{is_graph_launch, spoken, spoken_with_caller};
use super::ranks::{Activity, Excess, Standing, excess, is_slow_everywhere};
use super::{OpenDevice, devices};

const MOST_OF_A_KIND: usize = 3;
/// Nothing that cost less is reported, however short the trace.
const LEAST_COST: i64 = 1_000_000;

// Shares of a device's span.
const IDLE_FROM: f64 = 0.15;
/// Less idle time is reported when one host function accounts for this much.
const CULPRIT_FROM: f64 = 0.08;
const BLOCKING_FROM: f64 = 0.05;
/// A device with less idle time is healthy, however its host waits for it.
const BLOCKING_IDLE_FROM: f64 = 0.1;
const EXPOSED_FROM: f64 = 0.1;
const LATE_FROM: f64 = 0.04;

/// Some rank is always last. A late one causes this many times the mean delay of the others.
const LATE_FACTOR: f64 = 3.0;

/// One device, over the whole recording.
struct Subject<'a> {
    open: &'a OpenDevice,
    /// In the list of the trace's devices.
    place: usize,
    time: DeviceTime,
    standing: Standing<'a>,
}

impl Subject<'_> {
    fn share_of_span(&self, time: i64) -> f64 {
        time as f64 / self.time.span().max(1) as f64
    }

    fn is_costly(&self, cost: i64, from: f64) -> bool {
        cost >= LEAST_COST && self.share_of_span(cost) >= from
    }

    fn blocking_cost(&self) -> i64 {
        self.open.blocking_calls.iter().map(|call| call.cost).sum()
    }

    fn finding(
        &self,
        kind: &str,
        cost: i64,
        title: String,
        detail: String,
        at: Option<(SliceIx, TimeRange)>,
    ) -> Finding {
        let run = &self.open.run;
        Finding {
            time: at.map(|(_, time)| run.shift().to_session(time)),
            slice: at.map(|(slice, _)| run.slice_ref(slice)),
            process: self.open.process.map(|process| run.process_id(process)),
            ..Finding::new(run.id, kind, PAGE, cost, title, detail)
        }
    }

    fn python_caveat(&self) -> &'static str {
        const CAVEAT: &str = " Python stacks were recorded, which slows the host. To confirm it, set with_stack=False.";
        if self.open.has_python_stacks { CAVEAT } else { "" }
    }
}

pub async fn findings(trace: &Trace, pace: &Pace) -> Vec<Finding> {
    let devices = devices(trace, pace).await;
    let collectives = Collectives::of(trace, &devices, pace).await;
    let mut subjects = Vec::new();
    for (place, (open, standing)) in devices.iter().zip(collectives.standings(&devices, None)).enumerate() {
        subjects.push(Subject { open, place, time: open.time_in(TimeRange::ALL), standing });
        pace.advance(open.ops.len(), place, devices.len()).await;
    }
    subjects.sort_by_key(|subject| collectives.jobs[subject.place]);
    let mut found = Vec::new();
    for members in subjects.chunk_by(|a, b| collectives.jobs[a.place] == collectives.jobs[b.place]) {
        let mut job = Job { devices: &devices, collectives: &collectives, members, late: Vec::new() };
        for suspect in job.suspects() {
            if let Some(finding) = job.late_rank(suspect, pace).await {
                found.push(finding);
                job.late.push(suspect);
            }
        }
        found.extend(job.idle(pace).await);
        found.extend(job.blocking());
        found.extend(job.exposed_communication(pace).await);
    }
    found.sort_by_key(|finding| Reverse(finding.impact_ns));
    let mut kept = Vec::<Finding>::new();
    for finding in found {
        if kept.iter().filter(|other| other.kind == finding.kind).count() < MOST_OF_A_KIND {
            kept.push(finding);
        }
    }
    kept
}

/// The devices that were recorded together.
struct Job<'a> {
    devices: &'a [OpenDevice],
    collectives: &'a Collectives,
    members: &'a [Subject<'a>],
    late: Vec<&'a Subject<'a>>,
}

impl<'a> Job<'a> {
    fn is_doubtful(&self) -> bool {
        self.collectives.doubts.contains_key(&self.collectives.jobs[self.members[0].place])
    }

    /// The ranks that caused far more delay than the others.
    fn suspects(&self) -> Vec<&'a Subject<'a>> {
        let members = self.members;
        let all = members.iter().map(|it| it.standing.caused as f64).sum::<f64>();
        let others = members.iter().filter(|it| it.standing.collectives > 0).count().saturating_sub(1).max(1) as f64;
        let is_late = |it: &&Subject| {
            let caused = it.standing.caused as f64;
            // Among hundreds of ranks, one that was last once by chance is far above the mean.
            let stands_out = caused >= LATE_FACTOR * (all - caused) / others && caused >= all / 4.0;
            stands_out && it.is_costly(it.standing.caused, LATE_FROM)
        };
        members.iter().filter(|_| !self.is_doubtful()).filter(is_late).collect()
    }

    /// Says how common a fault is, when the job has several devices.
    fn how_many(&self, count: usize) -> String {
        match (count, self.members.len()) {
            (..=1, _) => String::new(),
            (count, all) if count == all => format!(" Every device has this, and this is the worst of the {all}."),
            (count, all) => format!(" This is the worst of {count} such devices among the {all}."),
        }
    }

    /// `None` if nobody loses by it, or if what holds the rank up is a fault of every rank.
    async fn late_rank(&self, late: &Subject<'_>, pace: &Pace) -> Option<Finding> {
        let Standing { collectives, times_last, caused, worst, .. } = late.standing;
        let longer = excess(self.devices, &self.collectives.jobs, late.place, None, pace).await;
        let first = |wanted: &[Activity]| longer.iter().find(|excess| wanted.contains(&excess.activity));
        let whole = first(&[Activity::AllIdle, Activity::AllKernels]).filter(|whole| whole.amount() >= caused / 10);
        // A rank that is a little behind by chance is last at every collective of that step, while the others compute on.
        let exposed = caused as f64 * self.collectives.exposed_share(self.devices, late.place);
        if !late.is_costly((exposed as i64).max(whole.map_or(0, Excess::amount)), LATE_FROM) {
            return None;
        }
        if let Some(idle) = whole.filter(|whole| whole.activity == Activity::AllIdle)
            && let Some(function) = first(&[Activity::Host]).filter(|function| function.amount() >= idle.amount() / 2)
            && late.is_costly(function.own, CULPRIT_FROM)
            && is_slow_everywhere(self.devices, &self.collectives.jobs, late.place, &function.name, pace).await
        {
            return None;
        }
        let reason = whole.map_or("Nothing that was recorded took it much longer than its peers.".into(), |whole| {
            let (what, part, advice) = match whole.activity {
                Activity::AllIdle => {
                    ("device was idle", Activity::Host, "Look at that rank's host: its input, CPU and other work.")
                }
                _ => ("kernels took", Activity::Kernel, "Look for uneven work, or a slow or throttled device."),
            };
            let most = first(&[part])
                .map(|part| format!(", most of all in {} (+{})", spoken(&part.name), duration(part.amount())));
            format!(
                "Its {what} {} longer than its median peer's{}. {advice}",
                duration(whole.amount()),
                most.unwrap_or_default()
            )
        });
        let title = format!("{} kept the other ranks waiting for {}", late.open.title, duration(caused));
        let worst = worst.map(|worst| (worst.last.find(self.devices).1, worst.delay));
        let first_op = late.open.ops.iter().find(|op| op.kind() == OpKind::Communication).map(|op| op.slice);
        let at_first =
            worst.filter(|&(op, delay)| Some(op.slice) == first_op && collectives > 1 && delay >= caused / 2);
        let at_first = at_first.map_or(String::new(), |(_, delay)| {
            format!(" The first of them cost {}, so the cause may lie before the recording.", duration(delay))
        });
        let collectives = counted(collectives, "collective");
        let detail = format!("It arrived last at {times_last} of {collectives}.{at_first} {reason}");
        let at = worst.map(|(op, delay)| (op.slice, TimeRange::new(op.time.start.saturating_sub(delay), op.time.end)));
        Some(late.finding("late_rank", caused, title, detail, at))
    }

    async fn idle(&self, pace: &Pace) -> Option<Finding> {
        let is_told = |it: &Subject| {
            self.late.iter().any(|late| late.place == it.place && it.standing.caused >= it.time.idle() / 2)
        };
        let mut idle: Vec<_> =
            self.members.iter().filter(|it| it.is_costly(it.time.idle(), CULPRIT_FROM) && !is_told(it)).collect();
        idle.sort_by_key(|it| Reverse(it.time.idle()));
        let count = idle.iter().filter(|it| it.is_costly(it.time.idle(), IDLE_FROM)).count();
        for subject in idle {
            let blamed = blame(&[(subject.open, TimeRange::ALL)], pace).await;
            let culprit = blamed.iter().find(|blame| blame.longest.3.is_some());
            let has_culprit = culprit.is_some_and(|culprit| subject.is_costly(culprit.idle, CULPRIT_FROM));
            // Short gaps that nearly all follow blocking calls are that finding's to tell.
            let follows_blocking = subject.blocking_cost() >= subject.time.idle() / 4 * 3
                && !(has_culprit && culprit.is_some_and(|culprit| culprit.longest.0 >= LEAST_COST));
            if (has_culprit || subject.is_costly(subject.time.idle(), IDLE_FROM)) && !follows_blocking {
                return Some(idle_finding(subject, culprit, &self.how_many(count)));
            }
        }
        None
    }

    fn blocking(&self) -> Option<Finding> {
        let idle = || self.members.iter().filter(|it| it.is_costly(it.time.idle(), BLOCKING_IDLE_FROM));
        let costly = || idle().filter(|it| it.is_costly(it.blocking_cost(), BLOCKING_FROM));
        let subject = costly().max_by_key(|it| it.blocking_cost())?;
        let (cost, sites) = (subject.blocking_cost(), call_sites(&[(subject.open, TimeRange::ALL)]));
        let (site, call) = sites.first().map(|site| (site, site.costliest.1))?;
        let title = format!(
            "{} left {} idle for {}",
            site.operator.unwrap_or(site.call),
            subject.open.title,
            duration(site.cost)
        );
        let advice = match call.is_copy {
            true => "Keep values on the device, or copy through pinned memory with non_blocking=True.",
            false => "Wait less often, or later, so that the host stays ahead.",
        };
        let detail = format!(
            "The host waited {} in {} to {}{}, and the device then had nothing queued. All blocking calls cost {}, {} of \
             its time.{} {advice}{}",
            duration(site.blocked),
            counted(site.count, "call"),
            site.call,
            site.own_code.map(|name| format!(", under {}", spoken(name))).unwrap_or_default(),
            duration(cost),
            share(subject.share_of_span(cost)),
            self.how_many(costly().count()),
            subject.python_caveat(),
        );
        let time = TimeRange::new(call.time.start, call.time.end.saturating_add(call.cost));
        Some(subject.finding("blocking_sync", cost, title, detail, Some((call.slice, time))))
    }

    async fn exposed_communication(&self, pace: &Pace) -> Option<Finding> {
        let mut for_late_ranks = vec![0_i64; self.devices.len()];
        // Waiting for a rank that is late, or whose device is idle, is the cost of that rank's own finding.
        let mut is_at_fault = vec![false; self.devices.len()];
        let idle = self.members.iter().filter(|it| !self.is_doubtful() && it.is_costly(it.time.idle(), IDLE_FROM));
        idle.chain(self.late.iter().copied()).for_each(|it| is_at_fault[it.place] = true);
        for collective in self.collectives.all.iter().filter(|collective| is_at_fault[collective.last.device as usize])
        {
            for part in self.collectives.parts_of(collective) {
                for_late_ranks[part.device as usize] = for_late_ranks[part.device as usize].saturating_add(part.wait);
            }
        }
        let cost = |it: &Subject| it.time.exposed_communication - for_late_ranks[it.place];
        let costly = || self.members.iter().filter(|it| it.is_costly(cost(it), EXPOSED_FROM));
        let subject = costly().max_by_key(|it| cost(it))?;
        let kernels = by_kernel(&[(subject.open, TimeRange::ALL)], pace).await;
        let main = kernels.iter().find(|group| group.tally.longest.1.kind() == OpKind::Communication)?;
        let (time, waited) = (subject.time, subject.standing.waited);
        let waits = match (subject.standing.collectives, for_late_ranks[subject.place]) {
            (0, _) => "Open the other ranks' traces with it, to tell transfer from waiting.".into(),
            _ if self.is_doubtful() => {
                "The ranks' parts do not end together, so transfer cannot be told from waiting.".into()
            }
            (_, 0) => format!("Waiting for other ranks was {} of it.", duration(waited)),
            (_, late) => format!("The cost leaves out {} of waiting for ranks that were late or idle.", duration(late)),
        };
        let title = format!(
            "{} spent {} of its time on communication with no compute",
            subject.open.title,
            share(subject.share_of_span(time.exposed_communication))
        );
        let detail = format!(
            "Compute overlapped {} of its {} of communication, of which most was {}. {waits}{} Overlap it with compute, or send less.",
            share(time.overlap().unwrap_or(0.0)),
            duration(time.communication),
            spoken(&main.name),
            self.how_many(costly().count()),
        );
        let (_, longest) = main.tally.longest;
        Some(subject.finding(
            "exposed_communication",
            cost(subject),
            title,
            detail,
            Some((longest.slice, longest.time)),
        ))
    }
}

fn idle_finding(subject: &Subject, culprit: Option<&Blame>, how_many: &str) -> Finding {
    let (open, causes, idle) = (subject.open, subject.time.idle_causes, subject.time.idle());
    let for_host = causes[HOST_LATE] + causes[LAUNCHING];
    let culprit = culprit.filter(|culprit| culprit.idle >= idle / 10);
    let mut title = format!("{} was idle {} of the time", open.title, share(subject.share_of_span(idle)));
    let mut detail = String::new();
    if for_host >= idle / 10 {
        detail += &format!("It waited {} for the host. ", duration(for_host));
    }
    if let Some(Blame { function, idle: blamed, gaps, longest: (_, _, gap, Some(slice)), .. }) = culprit {
        title += &format!(", {} of it during {}", duration(*blamed), spoken(function));
        let (longest, place) = (duration(gap.time.duration()), spoken_with_caller(&open.run, *slice));
        let among = if *gaps > 1 { format!("The longest of {}", counted(*gaps, "such gap")) } else { "One gap".into() };
        detail += &format!("{among} lasts {longest}, with the host in {place}. ");
    }
    let main_cause = (0..causes.len()).max_by_key(|&cause| if cause <= LAUNCHING { for_host } else { causes[cause] });
    let main = duration(main_cause.map_or(0, |cause| causes[cause]));
    let stands_out = |culprit: &Blame| culprit.idle >= for_host / 2 || culprit.idle / culprit.gaps as i64 >= LEAST_COST;
    detail += &match main_cause {
        Some(HOST_LATE | LAUNCHING)
            if culprit.is_some_and(|it| it.cause == LAUNCHING && is_graph_launch(&it.function)) =>
        {
            "Launch each graph while the device still runs the one before.".into()
        }
        Some(HOST_LATE | LAUNCHING) if culprit.is_some_and(stands_out) => {
            "Make that faster, or run it beside the device's work.".into()
        }
        Some(HOST_LATE | LAUNCHING) => {
            "The host launches ops more slowly than they run. Use larger batches, fused kernels or graphs.".into()
        }
        Some(QUEUED) => format!(
            "For {main} its next op was launched and did not start: it waited for an event, or for another process on the \
             device, or the trace was cut and lacks the ops that ran."
        ),
        Some(IN_GRAPH) => format!("{main} lies between the ops of one graph launch. Fuse the graph's small kernels."),
        _ => format!(
            "The launches that would explain {main} were not recorded. Record the host too, with ProfilerActivity.CPU or nsys -t cuda,nvtx."
        ),
    };
    detail += how_many;
    if for_host >= idle / 10 {
        detail += subject.python_caveat();
    }
    let longest = || open.gaps.iter().max_by_key(|gap| gap.time.duration());
    let gap = culprit.map(|culprit| culprit.longest.2).or_else(longest);
    subject.finding("gpu_idle", idle, title, detail, gap.map(|gap| (open.slice_behind(gap), gap.time)))
}
