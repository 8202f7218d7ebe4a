//! Threads that wait too long for a CPU, and threads that keep changing NUMA node.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use tracedrop_base::{TimeRange, format};
use tracedrop_model::{Pace, ThreadSchedule};
use tracedrop_protocol::finding::Finding;
use tracedrop_protocol::sched::PAGE;
use tracedrop_trace::{OpenRun, Trace};

use super::story::main_holder;
use super::threads::{Lengths, ThreadStats};
use super::{Subject, title};

const MOST_OF_A_KIND: usize = 3;
/// A few time slices, which a healthy run queue does not reach.
const LONG_DELAY: i64 = 10_000_000;
const LONG_REAL_TIME_DELAY: i64 = 1_000_000;
/// Many short delays matter when they add up to this share of the recording.
const LARGE_SHARE: f64 = 0.1;
const FEWEST_NODE_CHANGES: u64 = 5;
/// Of a thread's runs.
const BOUNCING_SHARE: f64 = 0.1;

pub async fn findings(trace: &Trace, run: &OpenRun, pace: &Pace) -> Vec<Finding> {
    let Some(subject) = Subject::new(trace, run, TimeRange::ALL) else { return Vec::new() };
    let mut threads = Vec::new();
    for thread in subject.threads(None) {
        let delay = certain_delays(&subject, thread);
        threads.push((thread, ThreadStats { delay, ..ThreadStats::new(&subject, thread) }));
        if pace.is_due(thread.waits.len()) {
            pace.pause().await;
        }
    }
    let window = subject.schedule().window.duration() as f64;
    let is_delayed = |stats: &ThreadStats| {
        let long =
            if stats.policy().is_some_and(|policy| policy != "normal") { LONG_REAL_TIME_DELAY } else { LONG_DELAY };
        stats.delay.max >= long || stats.delay.total >= long && stats.delay.total as f64 >= LARGE_SHARE * window
    };
    threads.sort_by_key(|(_, stats)| Reverse(stats.delay.total));
    let delayed = threads.iter().filter(|(_, stats)| is_delayed(stats)).take(MOST_OF_A_KIND);
    let mut found: Vec<_> = delayed.map(|(thread, stats)| delay(&subject, thread, stats)).collect();

    let share = |stats: &ThreadStats| stats.numa_switchovers.unwrap_or(0) as f64 / stats.switch_ins.max(1) as f64;
    threads.retain(|(_, stats)| stats.numa_switchovers >= Some(FEWEST_NODE_CHANGES) && share(stats) >= BOUNCING_SHARE);
    threads.sort_by(|(_, a), (_, b)| share(b).total_cmp(&share(a)));
    found.extend(threads.iter().take(MOST_OF_A_KIND).map(|(thread, stats)| bouncing(&subject, thread, stats)));
    found
}

/// Without those that lost events may have lengthened.
fn certain_delays(subject: &Subject, thread: &ThreadSchedule) -> Lengths {
    let mut delays = Lengths::default();
    for wait in thread.waits.iter() {
        delays.add(wait.delay().filter(|&time| !subject.schedule().has_gap_in(time)), subject.range);
    }
    delays
}

fn about(subject: &Subject, stats: &ThreadStats, finding: Finding) -> Finding {
    let run = &subject.run;
    let process = run.threads[stats.thread.index()].process.map(|process| run.process_id(process));
    Finding { thread: Some(run.thread_id(stats.thread)), process, ..finding }
}

fn delay(subject: &Subject, thread: &ThreadSchedule, stats: &ThreadStats) -> Finding {
    let (run, delay) = (&subject.run, stats.delay);
    let longest = delay.longest.and_then(|time| thread.waits_in(time).find(|wait| wait.delay() == Some(time)));
    let holder = longest.and_then(|wait| main_holder(subject, thread, wait));
    let title = format!("{} waited {} for a CPU", title(run, thread.thread), format::duration(delay.total));
    let detail = format!(
        "It ran for {}. The longest of its {} was {}{}. Raise its priority, or give it CPUs that others do not use.",
        format::duration(stats.on_cpu),
        format::counted(delay.count, "delay"),
        format::duration(delay.max),
        holder.map_or(String::new(), |holder| format!(", most of all behind {} on CPU {}", holder.name, holder.cpu)),
    );
    let finding = Finding::new(run.id, "scheduling_delay", PAGE, delay.total, title, detail);
    about(subject, stats, Finding { time: delay.longest.map(|time| run.shift().to_session(time)), ..finding })
}

/// Its cost is not recorded, so the time spent away from the main node stands for it.
fn bouncing(subject: &Subject, thread: &ThreadSchedule, stats: &ThreadStats) -> Finding {
    let mut by_node = FxHashMap::<Option<u16>, i64>::default();
    for stint in thread.stints.iter() {
        *by_node.entry(stint.cpu.and_then(|cpu| subject.node_of(cpu))).or_default() += stint.time.duration();
    }
    let (at_home, home) = by_node.into_iter().map(|(node, time)| (time, node.unwrap_or(0))).max().unwrap_or_default();
    let moves = format::counted(stats.numa_switchovers.unwrap_or(0), "time");
    let title = format!("{} changed NUMA node {moves}", title(&subject.run, thread.thread));
    let detail = format!(
        "In {} it spent {} of its {} away from node {home}, where it ran most. Keep it near its memory, as with \
         numactl --cpunodebind={home} --membind={home}.",
        format::counted(stats.switch_ins, "run"),
        format::duration(stats.on_cpu - at_home),
        format::duration(stats.on_cpu),
    );
    about(subject, stats, Finding::new(subject.run.id, "numa_bouncing", PAGE, stats.on_cpu - at_home, title, detail))
}
