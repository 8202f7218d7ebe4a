//! Analyses of a [`Schedule`]. The page and SQL read the same rows, so they cannot disagree.

mod cold;
mod compare;
mod cpus;
mod findings;
mod info;
mod listing;
mod prominence;
mod story;
mod tables;
mod threads;
mod usage;
mod waits;

pub use cold::{calls_of_waits, longest_wait_behind};
pub use compare::THREADS;
pub use cpus::cpu_table;
pub use findings::findings;
pub use info::describe;
pub use listing::{Audience, Listing};
pub use prominence::Prominence;
pub use story::explain;
pub use tables::tables;
pub use threads::{links, thread_table};
pub use usage::{usage_plot, usage_tree};
pub use waits::{wait_histogram, wait_table, wake_table};

use std::rc::Rc;

use tracedrop_base::sched::NUMA_SETTING;
use tracedrop_base::{Failure, Settings, ThreadId, TimeRange};
use tracedrop_model::{NumaMap, ProcessIx, Run, Schedule, ThreadIx, ThreadSchedule};
use tracedrop_protocol::sched::Scope;
use tracedrop_trace::{OpenRun, Trace};

/// A run that has a schedule, and the part of it that is looked at.
#[derive(Clone)]
pub struct Subject {
    pub run: OpenRun,
    /// On the run's own clock. It may reach beyond the window, which keeps the window's last moment in it.
    pub range: TimeRange,
    /// The recording's own, or else the user's.
    numa: Option<Rc<NumaMap>>,
}

impl Subject {
    /// `None` for a run with no schedule.
    pub fn new(trace: &Trace, run: &OpenRun, range: TimeRange) -> Option<Self> {
        let supplied = || trace.settings.get(NUMA_SETTING)?.parse().ok();
        let numa = run.schedule.as_ref()?.numa.clone().or_else(supplied);
        Some(Self { run: run.clone(), range, numa: numa.map(Rc::new) })
    }

    pub fn of(trace: &Trace, scope: Scope) -> Result<Self, Failure> {
        let subject = trace.run(scope.run).and_then(|run| Self::new(trace, run, run.own_time(scope.range)));
        subject.ok_or_else(|| Failure::new("That recording is no longer open."))
    }

    pub fn schedule(&self) -> &Schedule {
        self.run.schedule.as_ref().expect("a subject is made only of a run that has one")
    }

    /// The part of the range that was recorded.
    fn recorded(&self) -> TimeRange {
        let window = self.schedule().window;
        let start = self.range.start.clamp(window.start, window.end);
        TimeRange::new(start, self.range.end.clamp(start, window.end))
    }

    fn has_processes(&self) -> bool {
        self.threads(None).any(|thread| self.run.threads[thread.thread.index()].process.is_some())
    }

    fn numa(&self) -> Option<&NumaMap> {
        self.numa.as_deref()
    }

    fn node_of(&self, cpu: u16) -> Option<u16> {
        self.numa()?.node_of(cpu)
    }

    /// What is wrong with a NUMA map that the user gave, if it leaves out CPUs of the recording.
    pub fn numa_fault(&self) -> Option<String> {
        let map = self.numa().filter(|_| self.schedule().numa.is_none())?;
        let cpus = self.schedule().cpus.iter().map(|cpu| cpu.number);
        let missing: Vec<_> = cpus.filter(|&cpu| map.node_of(cpu).is_none()).map(|cpu| cpu.to_string()).collect();
        let list = NumaMap::from_nodes([(0, missing.join(","))]).filter(|_| !missing.is_empty())?.nodes().remove(&0)?;
        let (noun, name) = (if missing.len() == 1 { "CPU" } else { "CPUs" }, &self.run.name);
        Some(format!("The NUMA map has no node for {noun} {list} of {name}, so moves between nodes cannot be counted."))
    }

    /// Only `wanted`, or else all.
    fn threads(&self, wanted: Option<ThreadId>) -> impl Iterator<Item = &ThreadSchedule> {
        let threads = self.schedule().threads.iter();
        threads.filter(move |thread| wanted.is_none_or(|wanted| self.run.thread_id(thread.thread) == wanted))
    }
}

pub fn check_settings(settings: &Settings) -> Result<(), Failure> {
    let map = settings.get(NUMA_SETTING).filter(|text| !text.is_empty());
    map.map_or(Ok(()), |text| text.parse::<NumaMap>().map(drop).map_err(Failure::new))
}

/// Whether the schedule is what the run was recorded for: it has no program's slices, and no samples of CPU time.
pub fn is_about_scheduling(run: &Run) -> bool {
    let has_markers = run.tracks.iter().any(|track| {
        let spans = track.slices().filter(|_| track.is_in_tables() && track.name.is_none());
        spans.is_some_and(|track| track.slices.iter().any(|slice| slice.dur > 0))
    });
    let is_tracepoint = |name: &str| ["sched:", "irq:", "power:"].iter().any(|system| name.starts_with(system));
    run.schedule.is_some() && !has_markers && run.sampled.first().is_none_or(|event| is_tracepoint(&event.name))
}

/// A thread's name with its tid.
fn title(run: &Run, thread: ThreadIx) -> String {
    let thread = &run.threads[thread.index()];
    format!("{} ({})", run.text(thread.name).unwrap_or("Thread"), run.os_id_text(thread.tid))
}

/// A process's name with its pid.
fn process_title(run: &Run, process: ProcessIx) -> String {
    let process = &run.processes[process.index()];
    format!("{} ({})", run.text(process.name).unwrap_or("Process"), run.os_id_text(process.pid))
}
