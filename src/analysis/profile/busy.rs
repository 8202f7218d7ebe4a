//! How many CPUs were busy at each moment.

use std::rc::Rc;

use tracedrop_base::{ProcessId, TimeRange};
use tracedrop_model::Pace;
use tracedrop_trace::{Footprint, Inputs, OpenRun, Trace};

pub struct Busy {
    /// On the run's own clock. Each number holds until the next step, and the last until `window` ends.
    steps: Vec<(i64, u32)>,
    pub window: TimeRange,
    pub peak: u32,
    /// From switch records, and not estimated from samples.
    pub is_measured: bool,
    /// Of the machine, if the recording says.
    cpus: Option<u32>,
    /// One thread did next to all the work, so more CPUs could not have been busy.
    pub is_single_threaded: bool,
}

impl Footprint for Busy {
    fn bytes(&self) -> usize {
        self.steps.bytes()
    }
}

impl Busy {
    /// Counts the threads of `process`, or all.
    pub async fn of(trace: &Trace, run: &OpenRun, process: Option<ProcessId>, pace: &Pace) -> Rc<Self> {
        trace.cache.get((run.id, process), Inputs::EVENTS.of_run(run.id), Self::new(run, process, pace)).await
    }

    async fn new(run: &OpenRun, process: Option<ProcessId>, pace: &Pace) -> Self {
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        let add = |thread: tracedrop_model::ThreadIx, time: TimeRange| {
            if process.is_none() || process == run.threads[thread.index()].process.map(|ix| run.process_id(ix)) {
                starts.push(time.start);
                ends.push(time.end);
            }
        };
        let is_measured = run.each_stint(add, pace).await;
        for times in [&mut starts, &mut ends] {
            times.sort_unstable();
            pace.breathe().await;
        }
        let (window, cpus) = (run.range.unwrap_or_default(), cpu_count(run));
        // Estimated stints of threads that take turns on one CPU overlap.
        let steps = steps(window.start, &starts, &ends, cpus.filter(|_| !is_measured).unwrap_or(u32::MAX));
        let peak = steps.iter().map(|&(_, busy)| busy).max().unwrap_or(0);
        let scopes = run.single_threaded(pace).await;
        let is_single_threaded = scopes.into_iter().any(|scope| scope.map(|ix| run.process_id(ix)) == process);
        Self { steps, window, peak, is_measured, cpus, is_single_threaded }
    }

    /// The number of busy CPUs that is ideal, unless the user has `chosen` one.
    pub fn target(&self, chosen: Option<u32>) -> u32 {
        chosen.or(self.is_single_threaded.then_some(1)).or(self.cpus).unwrap_or(self.peak).max(1)
    }

    /// The stretches within `range`, with their numbers of busy CPUs.
    pub fn within(&self, range: TimeRange) -> impl Iterator<Item = (TimeRange, u32)> {
        let steps = &self.steps[self.steps.partition_point(|&(ts, _)| ts <= range.start).saturating_sub(1)..];
        let ends = steps.iter().skip(1).map(|&(ts, _)| ts).chain([self.window.end]);
        let stretches = steps.iter().zip(ends).take_while(move |&(&(start, _), _)| start < range.end);
        let clipped = stretches.map(move |(&(start, busy), end)| (TimeRange::new(start, end).clipped(range), busy));
        clipped.filter(|(time, _)| time.duration() > 0)
    }

    /// The time within `range`, by the number of busy CPUs.
    pub fn histogram(&self, range: TimeRange) -> Vec<i64> {
        let mut times = vec![0; self.peak as usize + 1];
        self.within(range).for_each(|(time, busy)| times[busy as usize] += time.duration());
        times
    }

    /// Gives the number at times that do not descend.
    pub(super) fn cursor(&self) -> impl FnMut(i64) -> u32 {
        let mut at = 0;
        move |ts| {
            while self.steps.get(at + 1).is_some_and(|&(next, _)| next <= ts) {
                at += 1;
            }
            self.steps[at].1
        }
    }
}

/// Never empty. `starts` and `ends` ascend.
fn steps(first: i64, starts: &[i64], ends: &[i64], most: u32) -> Vec<(i64, u32)> {
    let (mut steps, mut started, mut ended) = (vec![(first, 0)], 0, 0);
    while let Some(&end) = ends.get(ended) {
        let ts = starts.get(started).map_or(end, |&start| start.min(end));
        started += starts[started..].iter().take_while(|&&start| start == ts).count();
        ended += ends[ended..].iter().take_while(|&&end| end == ts).count();
        let busy = (started.saturating_sub(ended) as u32).min(most);
        if steps.last().is_some_and(|&(_, before)| before != busy) {
            steps.push((ts, busy));
        }
    }
    steps
}

fn cpu_count(run: &OpenRun) -> Option<u32> {
    let (_, value) = run.metadata.iter().find(|(key, _)| key.starts_with("nrcpus"))?;
    run.args.read(*value).value().text().trim().parse().ok().filter(|&count| count > 0)
}
