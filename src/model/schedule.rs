//! Who ran where, and who waited. Every scheduler format ends up as one [`Schedule`].
//!
//! ```text
//!            switch-out        wake           switch-in      switch-out
//! a thread   |---- blocked ----|---- delay ---|==== stint ====|
//!            |------------- wait -------------|
//! ```

use std::sync::OnceLock;

use tracedrop_base::TimeRange;
pub use tracedrop_base::sched::State;

use crate::{Column, NumaMap, StackId, ThreadIx, TrackIx};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schedule {
    /// From the kernel's first event to its last, of any kind.
    pub window: TimeRange,
    /// By number.
    pub cpus: Vec<CpuSchedule>,
    /// By [`ThreadSchedule::thread`]. The idle tasks are not among them.
    pub threads: Vec<ThreadSchedule>,
    /// Only switch records were kept, so idle time and run queues are not known.
    pub is_partial: bool,
    /// If the file has one.
    pub numa: Option<NumaMap>,
    /// How often each kind of event was recorded, the most frequent first.
    pub event_counts: Vec<(String, u64)>,
    pub losses: Losses,
    /// When switches may be missing on some CPU; ascending and apart.
    pub gaps: Vec<TimeRange>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Losses {
    /// Places where the tracer says that it dropped events.
    pub gaps: u64,
    /// As far as it says how many.
    pub events: u64,
    /// Switches away from another thread than the one last switched to.
    pub broken_chains: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CpuSchedule {
    pub number: u16,
    /// The time before the first switch, as far as it is known whose it is.
    pub head: Option<(TimeRange, Occupant)>,
    /// By time. Each starts a slice that lasts until the next, and the last until the window ends.
    pub switches: Column<Switch>,
    /// Its slices on the timeline.
    pub track: Option<TrackIx>,
    /// The counter track of the threads running or queued here.
    pub run_queue: Option<TrackIx>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Occupant {
    Idle,
    Thread(ThreadIx),
    /// The recording follows only some threads.
    Unrecorded,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Switch {
    pub ts: i64,
    pub next: Occupant,
    pub priority: Option<i16>,
    /// The state that `next` left the CPU in.
    pub end_state: Option<State>,
    /// False if events were lost in the slice, which is then nobody's.
    pub is_known: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ThreadSchedule {
    pub thread: ThreadIx,
    /// The kernel's number, at the last switch.
    pub priority: Option<i16>,
    /// By time.
    pub stints: Column<Stint>,
    /// One for each switch-in, by time.
    pub waits: Column<Wait>,
    /// The wait that the end of the window cut short.
    pub last_wait: Option<Wait>,
    /// When it left a run queue without running there, and which CPU's.
    pub(crate) moves: Vec<(i64, u16)>,
    pub has_exited: bool,
    /// Its states on the timeline.
    pub track: Option<TrackIx>,
    totals: Lazy<Vec<RunningTotal>>,
}

/// A stretch on a CPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stint {
    pub time: TimeRange,
    pub cpu: Option<u16>,
}

/// What led up to a switch-in. Either of its starts may not have been recorded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait {
    start: i64,
    runnable: i64,
    pub end: i64,
    pub waker: Waker,
    /// How long before `runnable` the waker acted, in nanoseconds.
    wake_latency: u32,
    /// Of the switch-out.
    pub stack: Option<StackId>,
    /// Where the thread ran next, or is queued.
    pub cpu: Option<u16>,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Waker {
    /// The thread was preempted, or its wake was not recorded.
    None,
    Thread(ThreadIx),
    /// A timer or a device, whichever thread it happened to interrupt.
    Interrupt,
}

impl Wait {
    const UNRECORDED: i64 = i64::MIN;

    pub(crate) fn since(start: Option<i64>, state: State) -> Self {
        let start = start.unwrap_or(Self::UNRECORDED);
        let (runnable, waker) = (Self::UNRECORDED, Waker::None);
        Self { start, runnable, end: start, waker, wake_latency: 0, stack: None, cpu: None, state }
    }

    pub(crate) fn become_runnable(&mut self, ts: i64) {
        self.runnable = ts;
    }

    /// `waker` acted at `sent`, and the thread was runnable from `arrived`.
    pub(crate) fn wake(&mut self, waker: Waker, sent: i64, arrived: i64) {
        let wake_latency = (arrived - sent).clamp(0, u32::MAX.into()) as u32;
        (self.waker, self.wake_latency, self.runnable) = (waker, wake_latency, arrived);
    }

    /// When the waker acted: the time of `sched_waking` if that was recorded, and otherwise the start of the delay. A
    /// wake-up for another CPU arrives there later, when the waker may already have slept and been woken again.
    pub fn wake_sent(&self) -> Option<i64> {
        self.delay().map(|delay| delay.start - i64::from(self.wake_latency))
    }

    /// From the switch-out, or from the thread's creation.
    #[inline]
    pub fn off_cpu(&self) -> Option<TimeRange> {
        (self.start != Self::UNRECORDED).then(|| TimeRange::new(self.start, self.end))
    }

    /// The part in which the thread was runnable.
    #[inline]
    pub fn delay(&self) -> Option<TimeRange> {
        (self.runnable != Self::UNRECORDED).then(|| TimeRange::new(self.runnable, self.end))
    }

    /// As much of it as is known.
    #[inline]
    pub fn time(&self) -> TimeRange {
        self.off_cpu().or(self.delay()).unwrap_or(TimeRange::new(self.end, self.end))
    }
}

impl Schedule {
    pub fn thread(&self, thread: ThreadIx) -> Option<&ThreadSchedule> {
        Some(&self.threads[self.threads.binary_search_by_key(&thread, |known| known.thread).ok()?])
    }

    /// A thread that seems to wait across a gap may have run in it, on any CPU.
    pub fn has_gap_in(&self, time: TimeRange) -> bool {
        let next = self.gaps.get(self.gaps.partition_point(|gap| gap.end <= time.start));
        next.is_some_and(|gap| gap.start < time.end)
    }

    pub fn cpu(&self, number: u16) -> Option<&CpuSchedule> {
        Some(&self.cpus[self.cpus.binary_search_by_key(&number, |cpu| cpu.number).ok()?])
    }
}

impl CpuSchedule {
    /// The slice that switch `index` starts.
    #[inline]
    pub fn slice_time(&self, index: usize, window: TimeRange) -> TimeRange {
        TimeRange::new(self.switches[index].ts, self.switches.get(index + 1).map_or(window.end, |next| next.ts))
    }

    /// The stretches whose occupant is known and that reach into `range`, in order and not clipped.
    pub fn known_in(&self, range: TimeRange, window: TimeRange) -> impl Iterator<Item = (TimeRange, Occupant)> {
        let first = self.switches.partition_point(|switch| switch.ts < range.start).saturating_sub(1);
        let end = self.switches.partition_point(|switch| switch.ts < range.end);
        let known = (first..end).filter(|&index| self.switches[index].is_known);
        let slices = known.map(move |index| (self.slice_time(index, window), self.switches[index].next));
        self.head.into_iter().chain(slices).filter(move |&(time, _)| touches(time, range))
    }
}

/// An empty stretch counts where it lies.
#[inline]
fn touches(time: TimeRange, range: TimeRange) -> bool {
    time.start < range.end && (time.end > range.start || time.start >= range.start)
}

impl ThreadSchedule {
    pub(crate) fn new(thread: ThreadIx) -> Self {
        let (stints, waits, moves, totals) = Default::default();
        Self { thread, priority: None, stints, waits, last_wait: None, moves, has_exited: false, track: None, totals }
    }

    /// Not clipped.
    pub fn stints_in(&self, range: TimeRange) -> impl Iterator<Item = &Stint> {
        let first = self.stints.partition_point(|stint| stint.time.end < range.start);
        let later = self.stints.pieces(first..usize::MAX).flatten();
        later.take_while(move |stint| stint.time.start < range.end).filter(move |stint| touches(stint.time, range))
    }

    /// The finished waits that reach into `range` or end at its start; not clipped.
    pub fn waits_in(&self, range: TimeRange) -> impl Iterator<Item = &Wait> {
        let first = self.waits.partition_point(|wait| wait.end < range.start);
        self.waits.pieces(first..usize::MAX).flatten().take_while(move |wait| wait.time().start < range.end)
    }

    /// The latest wait that ended by `ts`.
    pub fn wait_ended_by(&self, ts: i64) -> Option<&Wait> {
        self.waits.get(self.waits.partition_point(|wait| wait.end <= ts).checked_sub(1)?)
    }

    /// The parts of `wait`'s delay, each with the CPU that it was spent queued for.
    pub fn queues_of(&self, wait: &Wait) -> impl Iterator<Item = (TimeRange, u16)> {
        let TimeRange { mut start, end } = wait.delay().unwrap_or_default();
        let moves = self.moves[self.moves.partition_point(|&(ts, _)| ts <= start)..].iter().copied();
        let ends = moves.take_while(move |&(ts, _)| ts <= end).chain(wait.cpu.map(|cpu| (end, cpu)));
        ends.map(move |(end, cpu)| (TimeRange::new(std::mem::replace(&mut start, end), end), cpu))
    }

    /// One for each CPU that the thread ran on, by CPU. Worked out when first asked for.
    pub fn running_totals(&self) -> &[RunningTotal] {
        self.totals.0.get_or_init(|| {
            let mut totals: Vec<RunningTotal> = Vec::new();
            for stint in self.stints.iter() {
                let place = totals.binary_search_by_key(&stint.cpu, |total| total.cpu).unwrap_or_else(|place| {
                    totals.insert(place, RunningTotal { cpu: stint.cpu, span: stint.time, steps: Vec::new() });
                    place
                });
                totals[place].add(stint.time);
            }
            totals.iter_mut().for_each(|total| total.steps.shrink_to_fit());
            totals
        })
    }
}

/// One thread's time on one CPU so far, from which that of any range follows by two look-ups.
#[derive(Clone, Debug)]
pub struct RunningTotal {
    pub cpu: Option<u16>,
    /// From the first stint to the end of the last.
    pub span: TimeRange,
    /// Each stint's end, and the total by then.
    steps: Vec<(i64, i64)>,
}

impl RunningTotal {
    fn add(&mut self, time: TimeRange) {
        self.steps.push((time.end, self.total() + time.duration()));
        self.span.end = time.end;
    }

    fn total(&self) -> i64 {
        self.steps.last().map_or(0, |&(_, total)| total)
    }

    #[inline]
    pub fn until(&self, ts: i64) -> i64 {
        if ts <= self.span.start {
            return 0;
        } else if ts >= self.span.end {
            return self.total();
        }
        let next = self.steps.partition_point(|&(end, _)| end <= ts);
        let before = next.checked_sub(1).map_or(0, |step| self.steps[step].1);
        self.steps.get(next).map_or(before, |&(end, total)| before.max(total - (end - ts)))
    }

    #[inline]
    pub fn within(&self, range: TimeRange) -> i64 {
        (self.until(range.end) - self.until(range.start)).max(0)
    }
}

/// A cache, which makes no difference between its owners.
#[derive(Clone, Debug, Default)]
struct Lazy<T>(OnceLock<T>);

impl<T> PartialEq for Lazy<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
