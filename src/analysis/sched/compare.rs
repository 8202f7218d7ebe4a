//! The scheduling figures of threads. Those of one name are taken together, since ids change from run to run.

use tracedrop_base::table::Unit;
use tracedrop_model::{Pace, ThreadSchedule};
use tracedrop_protocol::call_tree::Frame;
use tracedrop_trace::OpenRun;

use super::Subject;
use super::threads::ThreadStats;
use crate::compare::{Durations, Measure, Part, Sheet, Topic, named};

pub const THREADS: Topic = Topic {
    name: "Threads",
    row_name: "Thread",
    holds: "scheduler events",
    applies: |_, run| run.schedule.is_some(),
    sheet: |pair, pace| Box::pin(async { Ok(sheet(&pair.parts, pace).await) }),
    durations: Some(Durations {
        title: "Scheduling delays",
        of_row: |row, pace| Box::pin(delays(row.part, row.name, pace)),
    }),
    stacks: None,
};

fn name_of<'a>(run: &'a OpenRun, thread: &ThreadSchedule) -> &'a str {
    run.text(run.threads[thread.thread.index()].name).unwrap_or("[unnamed]")
}

fn subjects(part: &Part) -> impl Iterator<Item = Subject> {
    part.runs().filter_map(|run| Subject::new(&part.trace, run, part.range(run)))
}

async fn sheet(parts: &[Part; 2], pace: &Pace) -> Sheet {
    use Unit::{Count, Duration};
    let mut sheet = Sheet::new(vec![
        Measure::amount("On-CPU", Duration, "Time that they ran", 0),
        Measure::amount("Delay", Duration, "Time that they were runnable and waited for a CPU", 1).headline("Delay"),
        Measure::level("Max delay", Duration, "Their longest scheduling delay"),
        Measure::amount("Off-CPU", Duration, "Time from their switch-outs to their next switch-ins", 3),
        Measure::amount("Runs", Count, "How often they were switched in", 4).headline("Switch-ins"),
        Measure::amount("CPU moves", Count, "How often they next ran on another CPU", 5),
        Measure::amount("NUMA moves", Count, "How often they next ran on another node; needs a NUMA map", 6),
    ]);
    for (side, part) in parts.iter().enumerate() {
        for subject in subjects(part) {
            for thread in &subject.schedule().threads {
                let stats = ThreadStats::new(&subject, thread);
                let delay = |value: i64| (stats.delay.count > 0).then_some(value as f64);
                let values = [
                    Some(stats.on_cpu as f64),
                    delay(stats.delay.total),
                    delay(stats.delay.max),
                    Some(stats.off_cpu.total as f64),
                    Some(stats.switch_ins as f64),
                    stats.cpu_switchovers.map(|count| count as f64),
                    stats.numa_switchovers.map(|count| count as f64),
                ];
                if stats.on_cpu + stats.off_cpu.total + stats.delay.total > 0 {
                    sheet.add(side, named(name_of(&subject.run, thread)), &values.map(|it| it.unwrap_or(f64::NAN)));
                }
                pace.spend(thread.waits.len()).await;
            }
        }
    }
    sheet
}

async fn delays(part: &Part, name: &Frame, pace: &Pace) -> Vec<i64> {
    let mut delays = Vec::new();
    for subject in subjects(part) {
        let threads = subject.schedule().threads.iter().filter(|thread| name_of(&subject.run, thread) == name.name);
        let times = threads.flat_map(|thread| thread.waits_in(subject.range)).filter_map(|wait| wait.delay());
        delays.extend(times.filter(|time| time.start < subject.range.end).map(|time| time.overlap(subject.range)));
        pace.breathe().await;
    }
    delays
}
