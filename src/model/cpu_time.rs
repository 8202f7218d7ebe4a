//! When threads were on a CPU, from the best that a run has.

use std::collections::BTreeMap;

use tracedrop_base::TimeRange;

use crate::{CpuTime, Pace, ProcessIx, Run, Sample, SampledEvent, ThreadIx};

/// A timer is not exact, so a sample that comes this many intervals after the last still follows on from it.
const SLACK: f64 = 1.3;

/// The time that the samples of one thread stand for: each lasts until the next, or for one interval.
#[derive(Clone, Copy)]
pub struct Streak {
    pub time: TimeRange,
    /// The latest time at which a sample still follows on from it.
    pub(crate) reach: i64,
}

impl Streak {
    #[inline]
    pub fn new(ts: i64, interval: f64) -> Self {
        let after = |length: f64| ts.saturating_add(length as i64);
        Self { time: TimeRange::new(ts, after(interval)), reach: after(interval * SLACK) }
    }

    /// From its own start to the end of `last`.
    #[inline]
    pub fn until(self, last: Self) -> Self {
        Self { time: TimeRange::new(self.time.start, last.time.end), reach: last.reach }
    }

    #[inline]
    fn of(event: &SampledEvent, sample: &Sample, length: Option<f64>) -> Self {
        let streak = Self::new(sample.ts, length.unwrap_or(0.0).max(0.0));
        if event.cpu_time == CpuTime::Measured { Self { reach: streak.time.end, ..streak } } else { streak }
    }

    /// Lengthens it by the thread's next sample, unless there is a gap before that.
    #[inline]
    pub fn join(&mut self, next: Self) -> bool {
        let follows = next.time.start <= self.reach;
        if follows {
            *self = self.until(next);
        }
        follows
    }
}

impl Run {
    /// The first event whose samples say when the CPUs were busy.
    pub fn cpu_event(&self) -> Option<&SampledEvent> {
        self.sampled.iter().find(|event| event.has_times && event.cpu_time != CpuTime::Unknown)
    }

    /// By [`ThreadIx`], before the first sample.
    fn first_streaks(&self) -> Vec<Option<Streak>> {
        let mut streaks = vec![None; self.threads.len()];
        self.lead_in.iter().for_each(|&(thread, streak)| streaks[thread.index()] = Some(streak));
        streaks
    }

    /// The threads that samples before `ts` have on a CPU at that time.
    pub(crate) fn streaks_reaching(&self, ts: i64) -> impl Iterator<Item = (ThreadIx, Streak)> {
        let mut latest = self.first_streaks();
        if let Some(event) = self.cpu_event() {
            for sample in event.samples_in(TimeRange::new(i64::MIN, ts)).filter(|sample| !sample.is_idle) {
                latest[sample.thread.index()] = Some(Streak::of(event, sample, event.cpu_time_of(sample)));
            }
        }
        (0..)
            .map(ThreadIx)
            .zip(latest)
            .filter_map(move |(thread, streak)| Some((thread, streak.filter(|it| it.reach >= ts)?)))
    }

    /// Visits the stretches that threads spent on a CPU, each thread's in order. Returns whether they were measured,
    /// and not estimated from samples.
    pub async fn each_stint(&self, mut visit: impl FnMut(ThreadIx, TimeRange), pace: &Pace) -> bool {
        if let Some(schedule) = &*self.schedule {
            for thread in &schedule.threads {
                thread.stints.iter().for_each(|stint| visit(thread.thread, stint.time));
                if pace.is_due(thread.stints.len()) {
                    pace.pause().await;
                }
            }
            return true;
        }
        if let Some(event) = self.cpu_event() {
            self.each_streak(event, |sample| event.cpu_time_of(sample), visit, pace).await;
        }
        false
    }

    /// The processes in which one thread did next to all the work, and `None` if that holds for the run as a whole.
    pub async fn single_threaded(&self, pace: &Pace) -> Vec<Option<ProcessIx>> {
        /// Of the CPU time. The rest is left to the helper threads that runtimes start.
        const ONLY_THREAD_SHARE: f64 = 0.99;
        if let Some(known) = &self.single_threaded_when_whole {
            return known.clone();
        }
        let mut by_thread = vec![0.0; self.threads.len()];
        self.each_stint(|thread, time| by_thread[thread.index()] += time.duration() as f64, pace).await;
        let mut totals = BTreeMap::<_, (f64, f64)>::new();
        for (thread, time) in self.threads.iter().zip(by_thread) {
            for scope in [None].into_iter().chain(thread.process.map(Some)) {
                let (all, busiest) = totals.entry(scope).or_default();
                (*all, *busiest) = (*all + time, busiest.max(time));
            }
        }
        totals
            .into_iter()
            .filter(|(_, (all, busiest))| *busiest > ONLY_THREAD_SHARE * all)
            .map(|(scope, _)| scope)
            .collect()
    }

    /// Visits the stretches that `event`'s samples stand for, where each lasts as long as `length_of` says.
    pub(crate) async fn each_streak(
        &self,
        event: &SampledEvent,
        length_of: impl Fn(&Sample) -> Option<f64>,
        mut visit: impl FnMut(ThreadIx, TimeRange),
        pace: &Pace,
    ) {
        let Some(range) = self.range else { return };
        let mut streaks = self.first_streaks();
        for piece in event.samples.pieces(0..usize::MAX) {
            for sample @ Sample { thread, .. } in piece.iter().filter(|sample| !sample.is_idle) {
                let next = Streak::of(event, sample, length_of(sample));
                let streak = &mut streaks[thread.index()];
                if !streak.as_mut().is_some_and(|streak| streak.join(next))
                    && let Some(ended) = streak.replace(next)
                {
                    visit(*thread, ended.time);
                }
            }
            if pace.is_due(piece.len()) {
                pace.pause().await;
            }
        }
        for (thread, streak) in (0..).map(ThreadIx).zip(streaks) {
            streak.inspect(|streak| visit(thread, streak.time.clipped(range)));
        }
    }
}
