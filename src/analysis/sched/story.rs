//! Why one wait took so long: who ended it, and who had the CPU meanwhile.

use std::cmp::Reverse;

use tracedrop_base::TimeRange;
use tracedrop_model::{Occupant, SliceIx, ThreadSchedule, Wait, Waker};
use tracedrop_protocol::sched::{Holder, WaitFacts, WaitRef, WaitStory, WakeLink};
use tracedrop_trace::Trace;

use super::waits::waker_title;
use super::{Subject, title};

const MOST_WAKERS: usize = 12;
const MOST_HOLDERS: usize = 12;
const UNKNOWN: &str = "Unknown";

pub fn explain(trace: &Trace, wanted: WaitRef) -> Option<WaitStory> {
    let run = match wanted {
        WaitRef::Ending { run, .. } => trace.run(run)?,
        WaitRef::Behind(slice) => trace.track(slice.track)?.run,
    };
    let subject = Subject::new(trace, run, TimeRange::ALL)?;
    let (thread, wait) = match wanted {
        WaitRef::Ending { thread, at, .. } => {
            let thread = subject.threads(Some(thread)).next()?;
            let ending = thread.waits_in(TimeRange::new(run.shift().to_own(at), run.shift().to_own(at) + 1));
            (
                thread,
                ending
                    .filter(|wait| run.shift().to_session(wait.end) == at)
                    .max_by_key(|wait| wait.time().duration())?,
            )
        }
        WaitRef::Behind(slice) => {
            let (open, slice) = trace.slice(slice)?;
            let schedule = subject.schedule();
            let on_cpu = || {
                let cpu = schedule.cpus.iter().find(|cpu| cpu.track == Some(open.ix()))?;
                match cpu.known_in(TimeRange::new(slice.start, slice.start + 1), schedule.window).last()? {
                    (_, Occupant::Thread(thread)) => Some(thread),
                    _ => None,
                }
            };
            let thread = schedule.thread(open.track.thread.or_else(on_cpu)?)?;
            let next = thread.waits.get(thread.waits.partition_point(|wait| wait.end <= slice.start));
            let around = next.or(thread.last_wait.as_ref()).filter(|wait| wait.time().start <= slice.start);
            (thread, around.or_else(|| thread.wait_ended_by(slice.start))?)
        }
    };
    let stack = run.stacks.names_of(wait.stack).map(str::to_owned).collect();
    Some(WaitStory {
        wait: facts(&subject, thread, wait),
        stack,
        wakers: wakers(&subject, wait),
        holders: holders(&subject, thread, wait),
    })
}

fn facts(subject: &Subject, thread: &ThreadSchedule, wait: &Wait) -> WaitFacts {
    let run = &subject.run;
    let slice = thread.track.filter(|_| wait.time().duration() > 0).and_then(|track| {
        let index = run.tracks[track.index()].slices()?.first_from(wait.end).checked_sub(1)?;
        Some(run.slice_ref(SliceIx { track, index }))
    });
    WaitFacts {
        thread: title(run, thread.thread),
        state: wait.off_cpu().map(|_| wait.state),
        time: run.shift().to_session(wait.time()),
        delay: wait.delay().map(TimeRange::duration),
        spans_gap: subject.schedule().has_gap_in(wait.time()),
        cpu: wait.cpu,
        slice,
    }
}

/// A waker that was itself woken while `first` waited, and before it sent its own wake-up, passes the blame on.
fn wakers(subject: &Subject, first: &Wait) -> Vec<WakeLink> {
    let (mut links, mut next) = (Vec::new(), Some(first));
    while let Some(wait) = next.take().filter(|_| links.len() < MOST_WAKERS) {
        let (Some(sent), Some(waker)) = (wait.wake_sent(), waker_title(subject, wait.waker)) else { break };
        let thread = if let Waker::Thread(thread) = wait.waker { subject.schedule().thread(thread) } else { None };
        let after = thread.and_then(|thread| {
            let meanwhile = thread.waits_in(TimeRange::new(first.time().start, sent));
            next = meanwhile.filter(|own| own.end <= sent && own.waker != Waker::None).last();
            let run = &subject.run;
            let place = WaitRef::Ending {
                run: run.id,
                thread: run.thread_id(thread.thread),
                at: run.shift().to_session(next?.end),
            };
            Some((place, facts(subject, thread, next?)))
        });
        links.push(WakeLink { ts: subject.run.shift().to_session(sent), waker, after });
    }
    links
}

fn holders(subject: &Subject, thread: &ThreadSchedule, wait: &Wait) -> Vec<Holder> {
    let schedule = subject.schedule();
    let mut held = indexmap::IndexMap::<(u16, Option<Occupant>), i64>::new();
    for (queued, number) in thread.queues_of(wait) {
        let mut unknown = queued.duration();
        for (time, occupant) in schedule.cpu(number).into_iter().flat_map(|cpu| cpu.known_in(queued, schedule.window)) {
            *held.entry((number, Some(occupant))).or_default() += time.overlap(queued);
            unknown -= time.overlap(queued);
        }
        *held.entry((number, None)).or_default() += unknown;
    }
    let mut held: Vec<_> = held.into_iter().filter(|&(_, time)| time > 0).collect();
    held.sort_by_key(|&(_, time)| Reverse(time));
    let holders = held.into_iter().take(MOST_HOLDERS).map(|((cpu, occupant), time)| {
        let name = match occupant {
            Some(Occupant::Thread(thread)) => title(&subject.run, thread),
            Some(Occupant::Idle) => "Idle".into(),
            _ => UNKNOWN.into(),
        };
        Holder { name, cpu, time }
    });
    holders.collect()
}

/// Who had the CPU for most of `wait`'s delay, if that is known.
pub(super) fn main_holder(subject: &Subject, thread: &ThreadSchedule, wait: &Wait) -> Option<Holder> {
    holders(subject, thread, wait).into_iter().next().filter(|holder| holder.name != UNKNOWN)
}
