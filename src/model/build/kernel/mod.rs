//! The Linux kernel's events, whichever tracer recorded them.
//!
//! They are collected in any order and replayed by time, because only then is it known which thread a tid means: tids
//! are reused. `tasks` keeps that identity, `scheduler` makes the [`crate::Schedule`], `activity` adds markers, calls and
//! interrupts, and `tracks` draws the schedule.

mod activity;
mod scheduler;
mod tasks;
pub(super) mod tracks;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tracedrop_base::TimeRange;

use self::activity::Activity;
use self::scheduler::{QueueChanges, Scheduler};
use self::tasks::Tasks;
use super::nesting::Frame;
use super::{Keyed, RunBuilder, TIME_LIMIT, Unsorted};
use crate::{ArgsId, LabelId, NumaMap, Pace, ProblemKind, ProcessIx, StackId, State, StrId, TrackIx};

/// For a tid or a pid that was not recorded. Tid 0 is each CPU's idle task.
pub const UNKNOWN_ID: i32 = -1;

const LOST_EVENTS: ProblemKind = ProblemKind {
    name: "lost_events",
    message: "The tracer dropped or overwrote events. The time around them is unknown, and credited to nobody. Record with a larger buffer.",
};
const BROKEN_CHAIN: ProblemKind = ProblemKind {
    name: "broken_switch_chain",
    message: "A CPU switched away from another thread than the one it last switched to, so switches are missing. The time between is unknown. Record the whole system, with a larger buffer.",
};

#[derive(Clone, Copy, Debug)]
pub struct KernelEvent {
    /// Within [`TIME_LIMIT`] of zero.
    pub ts: i64,
    pub cpu: Option<u16>,
    /// Of the thread that was running.
    pub tid: i32,
    pub pid: i32,
    pub what: What,
}

const _: () = assert!(size_of::<KernelEvent>() <= 48);

/// A thread that an event is about.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub tid: i32,
    pub name: Option<StrId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WakeKind {
    /// In the waker, before a CPU is chosen.
    Waking,
    /// When the thread is queued.
    Wakeup,
    /// The first of a new thread.
    New,
}

/// Which of its tracks a thread's slice goes on. They do not nest in each other: a marker is written by a system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    Marker,
    SystemCall,
    KernelFunction,
}

/// A 64-bit value that does not widen the events around it.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
pub struct Wide<T: Copy>(pub T);

#[derive(Clone, Copy, Debug)]
pub enum What {
    /// Priorities are the kernel's, with 120 for nice 0.
    Switch {
        prev: Task,
        next: Task,
        priorities: [i16; 2],
        state: State,
        stack: Option<StackId>,
    },
    /// Half a switch, of the event's own thread, from a recording that follows only some threads.
    SwitchIn,
    SwitchOut(State),
    Wake {
        kind: WakeKind,
        task: Task,
        target: Option<u16>,
        in_interrupt: bool,
    },
    Migrate {
        task: Task,
        to: u16,
    },
    Fork {
        child: Task,
        child_pid: i32,
    },
    /// The running thread has made another (`task_newtask`). A [`Self::Fork`] for the same child may follow.
    NewTask {
        child: Task,
        is_in_own_process: bool,
    },
    /// Only tells a thread's name, or its process.
    Identity {
        task: Task,
        pid: i32,
    },
    /// Where thread `tid` last left a CPU, unless its switch told.
    WaitStack {
        tid: i32,
        stack: StackId,
    },
    /// So many of this CPU's events, or with 0 an unknown number, were dropped just before.
    Lost(u32),
    InterruptEntry(LabelId),
    InterruptExit,
    Edge {
        level: Level,
        begins: bool,
        label: LabelId,
        args: ArgsId,
        offset: Wide<u64>,
    },
    /// Joins others of the same name and id.
    AsyncEdge {
        begins: bool,
        label: LabelId,
        id: StrId,
        process: ProcessIx,
        offset: Wide<u64>,
    },
    Marker(LabelId),
    /// An event that means nothing to us. It is shown beside its CPU.
    Other {
        label: LabelId,
        args: ArgsId,
    },
    Counter {
        track: TrackIx,
        value: Wide<f64>,
    },
}

impl Keyed for KernelEvent {
    type Key = i64;

    #[inline]
    fn key(&self) -> i64 {
        self.ts
    }
}

#[derive(Default)]
pub struct KernelEvents {
    pub numa: Option<NumaMap>,
    pub event_counts: Vec<(String, u64)>,
    /// Names for the tids that no event names.
    pub fallback_names: FxHashMap<i32, StrId>,
    /// The processes of the tids that no event places in one.
    pub fallback_pids: FxHashMap<i32, i32>,
    /// Dropped events that no [`What::Lost`] counts.
    pub overwritten: u64,
    /// Ring buffers have wrapped, and the file does not say on which CPUs. Each CPU's time before its first event is
    /// then nobody's.
    pub lacks_beginnings: bool,
    /// Threads that have a name keep it: an application knows more than the kernel's 15 bytes.
    pub keeps_names: bool,
    /// Leads from the kernel's clock to that of the run's other events.
    pub clock_offset: i64,
    events: Unsorted<KernelEvent>,
    window: Option<TimeRange>,
    has_switches: bool,
    has_wakeups: bool,
}

impl KernelEvents {
    /// Widens the window to include `ts`, for an event that is not pushed.
    #[inline]
    pub fn cover(&mut self, ts: i64) {
        let window = self.window.get_or_insert(TimeRange::new(ts, ts));
        *window = window.union(TimeRange::new(ts, ts));
    }

    /// From the earliest event so far to the latest.
    pub fn window(&self) -> Option<TimeRange> {
        self.window
    }

    /// Says that `count` events, or with 0 an unknown number, are missing just before the event at `ts`. With no `cpu`
    /// they may be any CPU's.
    pub fn lose(&mut self, cpu: Option<u16>, ts: i64, count: u64) {
        // One nanosecond earlier sorts it before that event, and the window stays that of the recorded events.
        self.cover(ts);
        let what = What::Lost(count.try_into().unwrap_or(u32::MAX));
        self.events.push(KernelEvent { ts: ts - 1, cpu, tid: UNKNOWN_ID, pid: UNKNOWN_ID, what });
    }

    /// As [`Self::lose`], for events that are missing after the last of `cpu`. Call it when all events are pushed.
    pub fn lose_end(&mut self, cpu: Option<u16>, count: u64) {
        let Some(window) = self.window else { return };
        let what = What::Lost(count.try_into().unwrap_or(u32::MAX));
        self.events.push(KernelEvent { ts: window.end, cpu, tid: UNKNOWN_ID, pid: UNKNOWN_ID, what });
    }

    /// Marks a loss before the first event of each CPU that starts after the window does and has no such mark yet.
    fn lose_beginnings(&mut self, window: TimeRange) {
        let mut firsts = BTreeMap::<u16, KernelEvent>::new();
        for (cpu, event) in self.events.iter().filter_map(|event| Some((event.cpu?, event))) {
            let first = firsts.entry(cpu).or_insert(*event);
            if event.ts < first.ts {
                *first = *event;
            }
        }
        for first in firsts.values().filter(|first| first.ts > window.start && !matches!(first.what, What::Lost(_))) {
            self.lose(first.cpu, first.ts, 0);
        }
    }

    #[inline]
    pub fn push(&mut self, event: KernelEvent) {
        self.cover(event.ts);
        self.has_switches |= matches!(event.what, What::Switch { .. });
        self.has_wakeups |= matches!(event.what, What::Wake { kind: WakeKind::Wakeup, .. });
        self.events.push(event);
    }
}

impl RunBuilder {
    /// Before the run's clock is settled.
    pub(super) fn cover_kernel_events(&mut self) {
        let Some(window) = self.kernel.window else { return };
        let shifted = window.shifted(self.kernel.clock_offset);
        if shifted.start < -TIME_LIMIT || shifted.end > TIME_LIMIT {
            self.kernel.clock_offset = 0;
        }
        self.cover(window.start + self.kernel.clock_offset);
        self.cover(window.end + self.kernel.clock_offset);
    }

    /// Before the tracks are finished, since it adds to them. Returns what `tracks::draw` needs.
    pub(super) async fn replay_kernel_events(&mut self, frame: Frame, pace: &Pace) -> Vec<QueueChanges> {
        let mut kernel = std::mem::take(&mut self.kernel);
        let Some(window) = kernel.window.filter(|_| kernel.events.count() > 0) else { return Vec::new() };
        if kernel.lacks_beginnings {
            kernel.lose_beginnings(window);
        }
        // The tracks' times are not yet offset, and must not widen the range, which is.
        let range = self.run.range;
        let window = window.shifted(kernel.clock_offset + frame.offset);
        let mut tasks = Tasks::new(&self.run);
        let mut scheduler = Scheduler::new(window, kernel.has_switches, kernel.has_wakeups);
        let mut activity = Activity::default();
        for mut event in kernel.events.into_sorted() {
            event.ts += kernel.clock_offset;
            if event.tid == UNKNOWN_ID && !matches!(event.what, What::Switch { .. }) {
                event.tid = scheduler.running_tid(event.cpu, &tasks);
            }
            tasks.identify(&event, self);
            activity.add(&mut event, &mut tasks, self);
            event.ts += frame.offset;
            scheduler.add(&event, &mut tasks, self);
            if pace.is_due(1) {
                pace.pause().await;
            }
        }
        self.run.range = range;
        tasks.place_rest(&kernel.fallback_pids, self);
        tasks.finish(&kernel.fallback_names, kernel.keeps_names, self);
        let (mut schedule, queues) = scheduler.finish();
        schedule.losses.events += kernel.overwritten;
        let losses = schedule.losses;
        for (problem, count) in [(LOST_EVENTS, losses.events.max(losses.gaps)), (BROKEN_CHAIN, losses.broken_chains)] {
            if count > 0 {
                self.problems.add_many(problem, count, None, String::new);
            }
        }
        if schedule.threads.iter().any(|thread| !thread.stints.is_empty() || !thread.waits.is_empty()) {
            (schedule.numa, schedule.event_counts) = (kernel.numa, kernel.event_counts);
            schedule.event_counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            *self.run.schedule = Some(schedule);
        }
        queues
    }
}
