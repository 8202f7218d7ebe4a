//! Waits by their length, and by who ended them.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use tracedrop_base::TimeRange;
use tracedrop_base::table::{Cell, Rows, Unit};
use tracedrop_model::{Pace, ThreadIx, Wait, Waker};
use tracedrop_protocol::area::Histogram;
use tracedrop_protocol::sched::Waits;

use super::listing::{Audience, Columns, number_cell};
use super::{Subject, title};
use crate::distribution::histogram;

/// The table is for the worst cases; SQL's `thread_wait` has them all.
const MOST_WAITS: usize = 10_000;

/// What `pick` makes of each wait's length, its thread and the wait itself.
async fn measured<'a, Picked>(
    subject: &'a Subject,
    waits: Waits,
    pick: impl Fn(i64, ThreadIx, &'a Wait) -> Option<Picked>,
    pace: &Pace,
) -> Vec<Picked> {
    let mut picked = Vec::new();
    for thread in subject.threads(waits.thread) {
        picked.extend(thread.waits_in(subject.range).filter_map(|wait| {
            let time = if waits.by_delay { wait.delay() } else { wait.off_cpu() };
            pick(time.filter(|time| time.start < subject.range.end)?.duration(), thread.thread, wait)
        }));
        pace.spend(thread.waits.len()).await;
    }
    picked
}

pub async fn wait_histogram(subject: &Subject, waits: Waits, pace: &Pace) -> Histogram {
    histogram(&measured(subject, waits, |length, _, _| Some(length), pace).await)
}

pub(super) fn waker_title(subject: &Subject, waker: Waker) -> Option<String> {
    match waker {
        Waker::Thread(thread) => Some(title(&subject.run, thread)),
        Waker::Interrupt => Some("An interrupt".into()),
        Waker::None => None,
    }
}

fn length_cell(time: Option<TimeRange>) -> Cell<'static> {
    time.map(TimeRange::duration).into()
}

/// The longest first.
pub async fn wait_table(subject: Subject, waits: Waits, lengths: Option<(i64, i64)>, pace: &Pace) -> impl Rows + use<> {
    let is_wanted = |length| lengths.is_none_or(|(low, high)| (low..=high).contains(&length));
    let mut rows =
        measured(&subject, waits, |length, thread, wait| is_wanted(length).then_some((length, thread, wait)), pace)
            .await;
    let order = |&(length, thread, wait): &(i64, ThreadIx, &Wait)| (Reverse(length), wait.end, thread);
    if rows.len() > MOST_WAITS {
        rows.select_nth_unstable_by_key(MOST_WAITS, order);
        rows.truncate(MOST_WAITS);
    }
    rows.sort_unstable_by_key(order);
    let rows = rows.into_iter().map(|(_, thread, wait)| (thread, *wait)).collect();
    Columns::<(ThreadIx, Wait)>::new(Audience::Page)
        .hidden("thread", |subject, (thread, _)| subject.run.thread_id(*thread).0.into())
        .hidden("end", |subject, (_, wait)| subject.run.shift().to_session(wait.end).into())
        .shown("Thread", Unit::Plain, "Who waited", |subject, (thread, _)| title(&subject.run, *thread).into())
        .shown("Delay", Unit::Duration, "The part in which it was runnable", |_, (_, wait)| length_cell(wait.delay()))
        .shown("Off-CPU", Unit::Duration, "The whole wait", |_, (_, wait)| length_cell(wait.off_cpu()))
        .shown("State", Unit::Plain, "As it left the CPU", |_, (_, wait)| {
            wait.off_cpu().map(|_| wait.state.name()).into()
        })
        .shown("Woken by", Unit::Plain, "Who ended the wait", |subject, (_, wait)| {
            waker_title(subject, wait.waker).into()
        })
        .shown("CPU", Unit::Plain, "Where it ran next", |_, (_, wait)| number_cell(wait.cpu))
        .shown("Ran at", Unit::Time, "When the wait ended", |subject, (_, wait)| {
            subject.run.shift().to_session(wait.end).into()
        })
        .of(subject, rows)
}

#[derive(Default)]
struct Wakes {
    count: u64,
    blocked: i64,
    delay: i64,
    /// The length and the end of the longest wait.
    longest: (i64, i64),
}

/// Of the wakes in the range.
pub async fn wake_table(subject: Subject, pace: &Pace) -> impl Rows + use<> {
    let mut rows = Vec::new();
    for thread in subject.threads(None) {
        let mut by_waker = FxHashMap::<Waker, Wakes>::default();
        for wait in thread.waits_in(subject.range).filter(|wait| wait.waker != Waker::None) {
            let Some(delay) = wait.delay().filter(|delay| subject.range.contains(delay.start)) else { continue };
            let wakes = by_waker.entry(wait.waker).or_default();
            wakes.count += 1;
            wakes.blocked += delay.start - wait.time().start;
            wakes.delay += delay.duration();
            wakes.longest = wakes.longest.max((wait.time().duration(), wait.end));
        }
        rows.extend(by_waker.into_iter().map(|(waker, wakes)| (waker, thread.thread, wakes)));
        pace.spend(4 * thread.waits.len()).await;
    }
    Columns::<(Waker, ThreadIx, Wakes)>::new(Audience::Page)
        .hidden("thread", |subject, (_, thread, _)| subject.run.thread_id(*thread).0.into())
        .hidden("longest", |subject, (.., wakes)| subject.run.shift().to_session(wakes.longest.1).into())
        .shown("Waker", Unit::Plain, "Who made the thread runnable", |subject, (waker, ..)| {
            waker_title(subject, *waker).into()
        })
        .shown("Woken", Unit::Plain, "Who had been waiting", |subject, (_, thread, _)| {
            title(&subject.run, *thread).into()
        })
        .shown("Wake-ups", Unit::Count, "How often", |_, (.., wakes)| wakes.count.into())
        .shown("Blocked", Unit::Duration, "Time that it had waited for these wake-ups", |_, (.., wakes)| {
            wakes.blocked.into()
        })
        .shown("Delay", Unit::Duration, "Time that it then waited for a CPU", |_, (.., wakes)| wakes.delay.into())
        .of(subject, rows)
}
