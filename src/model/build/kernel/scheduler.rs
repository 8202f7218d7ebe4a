//! Follows every thread and CPU through the switches, wakes and migrations, in time order.
//!
//! Nothing is credited until it is confirmed. A slice counts when its own thread ends it and no loss came between, and
//! time in a run queue counts when the thread moves on from there or the window ends.

use rustc_hash::FxHashMap;
use tracedrop_base::TimeRange;

use super::tasks::{LifeIx, Tasks};
use super::{KernelEvent, Task, UNKNOWN_ID, WakeKind, What};
use crate::build::{Keyed, RunBuilder, Unsorted};
use crate::{CpuSchedule, Losses, Occupant, Schedule, StackId, State, Stint, Switch, ThreadSchedule, Wait, Waker};

/// A thread joins or leaves a run queue: the time, doubled, plus one for joining.
#[derive(Clone, Copy)]
pub struct QueueChange(i64);

impl QueueChange {
    pub fn ts(self) -> i64 {
        self.0 >> 1
    }

    pub fn step(self) -> i64 {
        (self.0 & 1) * 2 - 1
    }
}

impl Keyed for QueueChange {
    type Key = i64;

    #[inline]
    fn key(&self) -> i64 {
        self.0
    }
}

pub type QueueChanges = Unsorted<QueueChange>;

/// A CPU. Where the CPU was not recorded, each thread has a lane of its own.
#[derive(Default)]
struct Lane {
    cpu: Option<u16>,
    schedule: CpuSchedule,
    /// Who the latest switch was to, if that is a thread.
    running: Option<LifeIx>,
    /// Since the latest switch.
    has_lost: bool,
    queue: QueueChanges,
    /// The latest stretch in the queue, which is not among the changes yet. A thread's delay is followed by its stint,
    /// and joining the two leaves half as many changes to sort.
    queued: TimeRange,
}

impl Lane {
    #[inline]
    fn count_in_queue(&mut self, time: TimeRange) {
        if time.start < time.end {
            if self.queued.end != time.start {
                self.close_stretch();
                self.queued.start = time.start;
            }
            self.queued.end = time.end;
        }
    }

    #[inline]
    fn close_stretch(&mut self) {
        let TimeRange { start, end } = std::mem::take(&mut self.queued);
        if start < end {
            self.queue.push(QueueChange(start << 1 | 1));
            self.queue.push(QueueChange(end << 1));
        }
    }

    #[inline]
    fn credit(&mut self, time: TimeRange, thread: Option<&mut Progress>) {
        if let Some(thread) = thread {
            thread.schedule.stints.push(Stint { time, cpu: self.cpu });
            self.count_in_queue(time);
        }
    }
}

/// Where one thread stands.
struct Progress {
    schedule: ThreadSchedule,
    /// The lane that it is known to be running in.
    lane: Option<usize>,
    wait: Wait,
    /// The lane that it is queued in, and since when.
    queued: Option<(usize, i64)>,
    /// Its latest switch, wake or migration.
    last_seen: i64,
    waking: Option<Waking>,
}

/// A wake-up that was sent (`sched_waking`) and has not arrived yet.
#[derive(Clone, Copy)]
struct Waking {
    waker: Waker,
    ts: i64,
    /// The thread was still on a CPU then.
    was_running: bool,
}

pub struct Scheduler {
    window: TimeRange,
    /// The event that makes a thread runnable; a recording may have both.
    wake_kind: WakeKind,
    has_whole_switches: bool,
    lanes: Vec<Lane>,
    cpu_lanes: Vec<Option<usize>>,
    own_lanes: FxHashMap<LifeIx, usize>,
    /// By life.
    threads: Vec<Option<Progress>>,
    losses: Losses,
    gaps: Vec<TimeRange>,
}

/// One side of a switch.
#[derive(Clone, Copy)]
struct Side {
    occupant: Occupant,
    life: Option<LifeIx>,
    priority: Option<i16>,
}

const UNRECORDED: Side = Side { occupant: Occupant::Unrecorded, life: None, priority: None };

impl Scheduler {
    pub fn new(window: TimeRange, has_whole_switches: bool, has_wakeups: bool) -> Self {
        let wake_kind = if has_wakeups { WakeKind::Wakeup } else { WakeKind::Waking };
        let (lanes, cpu_lanes, own_lanes, threads, losses, gaps) = Default::default();
        Self { window, wake_kind, has_whole_switches, lanes, cpu_lanes, own_lanes, threads, losses, gaps }
    }

    /// For tracers that do not say whose an event is.
    pub fn running_tid(&self, cpu: Option<u16>, tasks: &Tasks) -> i32 {
        let lane = cpu.and_then(|cpu| *self.cpu_lanes.get(usize::from(cpu))?).map(|lane| &self.lanes[lane]);
        match lane.filter(|lane| !lane.has_lost).and_then(|lane| Some((lane.running, lane.schedule.switches.last()?))) {
            Some((Some(life), _)) => tasks.lives[life].tid,
            Some((None, switch)) if switch.next == Occupant::Idle => 0,
            _ => UNKNOWN_ID,
        }
    }

    #[inline]
    fn cpu_lane(&mut self, cpu: u16) -> usize {
        let number = usize::from(cpu);
        self.cpu_lanes.get(number).copied().flatten().unwrap_or_else(|| {
            self.cpu_lanes.resize(self.cpu_lanes.len().max(number + 1), None);
            self.lanes.push(Lane { cpu: Some(cpu), ..Lane::default() });
            *self.cpu_lanes[number].insert(self.lanes.len() - 1)
        })
    }

    #[inline]
    fn lane(&mut self, cpu: Option<u16>, life: Option<LifeIx>) -> Option<usize> {
        cpu.map(|cpu| self.cpu_lane(cpu)).or_else(|| {
            Some(*self.own_lanes.entry(life?).or_insert_with(|| {
                self.lanes.push(Lane::default());
                self.lanes.len() - 1
            }))
        })
    }

    /// Starts to follow the thread, if it is one.
    #[inline]
    fn side(&mut self, task: Task, priority: Option<i16>, tasks: &mut Tasks, builder: &mut RunBuilder) -> Side {
        let Some(life) = tasks.named(task) else {
            return if task.tid == 0 { Side { occupant: Occupant::Idle, life: None, priority } } else { UNRECORDED };
        };
        if life >= self.threads.len() {
            self.threads.resize_with(life + 1, || None);
        }
        let progress = self.threads[life].get_or_insert_with(|| Progress {
            schedule: ThreadSchedule::new(tasks.thread(life, builder)),
            lane: None,
            wait: Wait::since(None, State::Sleeping),
            queued: None,
            last_seen: self.window.start,
            waking: None,
        });
        progress.schedule.priority = priority.or(progress.schedule.priority);
        Side { occupant: Occupant::Thread(progress.schedule.thread), life: Some(life), priority }
    }

    #[inline]
    pub fn add(&mut self, event: &KernelEvent, tasks: &mut Tasks, builder: &mut RunBuilder) {
        let KernelEvent { ts, cpu, tid, .. } = *event;
        match event.what {
            What::Switch { prev: prev_task, next, priorities, state, stack } => {
                let prev = self.side(prev_task, Some(priorities[0]), tasks, builder);
                if state.is_dead() {
                    tasks.end(prev_task.tid);
                }
                let next =
                    if cpu.is_some() { self.side(next, Some(priorities[1]), tasks, builder) } else { UNRECORDED };
                if let Some(lane) = self.lane(cpu, prev.life) {
                    self.switch_out(lane, ts, prev, state, stack);
                    self.switch_in(lane, ts, next);
                }
            }
            // A whole switch tells more, and is recorded whenever this is.
            What::SwitchOut(_) if self.has_whole_switches => {}
            What::SwitchIn | What::SwitchOut(_) => self.half_switch(event, tasks, builder),
            What::Wake { kind, task, target, in_interrupt } => {
                let waker = match tasks.life(tid) {
                    _ if in_interrupt || tid == 0 => Waker::Interrupt,
                    Some(life) => Waker::Thread(tasks.thread(life, builder)),
                    None => Waker::None,
                };
                let life = self.side(task, None, tasks, builder).life;
                life.into_iter().for_each(|life| self.wake(life, ts, kind, target, waker));
            }
            What::Migrate { task, to } => {
                let (life, to) = (self.side(task, None, tasks, builder).life, self.cpu_lane(to));
                let Some(thread) = progress(&mut self.threads, life) else { return };
                thread.last_seen = ts;
                if let Some((from, since)) = thread.queued {
                    self.lanes[from].count_in_queue(TimeRange::new(since, ts));
                    thread.schedule.moves.extend(self.lanes[from].cpu.map(|cpu| (ts, cpu)));
                    thread.queued = Some((to, ts));
                }
            }
            What::WaitStack { tid, stack } => {
                if let Some(thread) = progress(&mut self.threads, tasks.find(tid)) {
                    thread.wait.stack.get_or_insert(stack);
                }
            }
            What::Lost(count) => self.lose(ts, cpu, count),
            _ => {}
        }
    }

    fn half_switch(&mut self, event: &KernelEvent, tasks: &mut Tasks, builder: &mut RunBuilder) {
        let own = self.side(Task { tid: event.tid, name: None }, None, tasks, builder);
        let Some(lane) = self.lane(event.cpu, own.life) else { return };
        let occupant = self.lanes[lane].schedule.switches.last().map(|switch| switch.next);
        if let What::SwitchOut(state) = event.what {
            self.switch_out(lane, event.ts, own, state, None);
            self.switch_in(lane, event.ts, UNRECORDED);
            if state.is_dead() {
                tasks.end(event.tid);
            }
        } else if occupant != Some(own.occupant) {
            self.abandon(lane);
            self.switch_in(lane, event.ts, own);
        }
    }

    /// The thread that the lane last switched to can no longer be taken as running there.
    fn abandon(&mut self, lane: usize) {
        if let Some(thread) = progress(&mut self.threads, self.lanes[lane].running) {
            thread.lane.take_if(|own| *own == lane);
        }
    }

    /// Whatever the lane did between its latest switch and `ts` may be missing.
    fn note_gap(&mut self, lane: usize, ts: i64) {
        let ts = ts.max(self.window.start);
        let mut start = self.lanes[lane].schedule.switches.last().map_or(self.window.start, |switch| switch.ts);
        while let Some(earlier) = self.gaps.pop_if(|earlier| earlier.end >= start) {
            start = start.min(earlier.start);
        }
        self.gaps.push(TimeRange::new(start, ts));
    }

    /// For the moment at which the record of a CPU whose beginning was overwritten starts. Any thread that seems to be
    /// waiting may have run there, perhaps for most of the recording, so its wait is as unknown as one from before it.
    fn forget_open_waits(&mut self) {
        for thread in self.threads.iter_mut().flatten().filter(|thread| thread.lane.is_none()) {
            (thread.wait, thread.queued, thread.waking) = (Wait::since(None, State::Sleeping), None, None);
        }
    }

    fn lose(&mut self, ts: i64, cpu: Option<u16>, count: u32) {
        self.losses.gaps += 1;
        self.losses.events += u64::from(count);
        let only = cpu.map(|cpu| self.cpu_lane(cpu));
        if only.is_some_and(|lane| self.lanes[lane].schedule.switches.is_empty() && !self.lanes[lane].has_lost) {
            self.forget_open_waits();
        }
        for lane in only.map_or(0..self.lanes.len(), |lane| lane..lane + 1) {
            self.lanes[lane].has_lost = true;
            self.abandon(lane);
            self.note_gap(lane, ts);
        }
    }

    #[inline]
    fn switch_out(&mut self, index: usize, ts: i64, prev: Side, state: State, stack: Option<StackId>) {
        let latest = self.lanes[index].schedule.switches.last().map(|switch| switch.next);
        if latest.is_some_and(|latest| latest != prev.occupant) {
            if prev.occupant != Occupant::Unrecorded {
                self.losses.broken_chains += 1;
                self.note_gap(index, ts);
            }
            self.abandon(index);
        }
        let lane = &mut self.lanes[index];
        let mut thread = progress(&mut self.threads, prev.life);
        match lane.schedule.switches.len().checked_sub(1) {
            None if !lane.has_lost && prev.occupant != Occupant::Unrecorded => {
                // perf moves from CPU to CPU as it starts, and would otherwise run on all of them at once.
                let time = TimeRange::new(thread.as_ref().map_or(self.window.start, |thread| thread.last_seen), ts);
                lane.schedule.head = Some((time, prev.occupant));
                lane.credit(time, thread.as_deref_mut());
            }
            Some(last) if !lane.has_lost && latest == Some(prev.occupant) => {
                let switch = &mut lane.schedule.switches[last];
                switch.is_known = prev.occupant != Occupant::Unrecorded;
                switch.end_state = prev.life.map(|_| state);
                let time = TimeRange::new(switch.ts, ts);
                lane.credit(time, thread.as_deref_mut());
            }
            _ => {}
        }
        let Some(thread) = thread else { return };
        (thread.lane, thread.last_seen, thread.queued, thread.schedule.has_exited) = (None, ts, None, state.is_dead());
        thread.wait = Wait::since(Some(ts), state);
        thread.wait.stack = stack;
        thread.waking.take_if(|waking| !waking.was_running || state.is_runnable());
        if state.is_runnable() {
            thread.wait.become_runnable(ts);
            thread.queued = Some((index, ts));
        }
    }

    #[inline]
    fn switch_in(&mut self, index: usize, ts: i64, next: Side) {
        let lane = &mut self.lanes[index];
        let Side { occupant, life, priority } = next;
        lane.schedule.switches.push(Switch { ts, next: occupant, priority, end_state: None, is_known: false });
        (lane.running, lane.has_lost) = (life, false);
        let Some(thread) = progress(&mut self.threads, life) else { return };
        let mut wait = std::mem::replace(&mut thread.wait, Wait::since(None, State::Sleeping));
        (wait.end, wait.cpu) = (ts, lane.cpu);
        // Woken as it went to sleep, so it never stopped being runnable.
        let waking = thread.waking.take().filter(|waking| waking.was_running);
        if let (Some(waking), None, Some(off_cpu)) = (waking, wait.delay(), wait.off_cpu()) {
            wait.wake(waking.waker, waking.ts, off_cpu.start);
            thread.queued = Some((index, off_cpu.start));
        }
        if let Some((queue, since)) = thread.queued.take() {
            self.lanes[queue].count_in_queue(TimeRange::new(since, ts));
            thread.schedule.moves.extend(self.lanes[queue].cpu.filter(|_| queue != index).map(|cpu| (ts, cpu)));
        }
        thread.schedule.waits.push(wait);
        (thread.lane, thread.last_seen) = (Some(index), ts);
    }

    #[inline]
    fn wake(&mut self, life: LifeIx, ts: i64, kind: WakeKind, target: Option<u16>, waker: Waker) {
        let queue = target.map(|cpu| self.cpu_lane(cpu));
        let Some(thread) = progress(&mut self.threads, Some(life)) else { return };
        thread.last_seen = ts;
        if kind == WakeKind::Waking {
            let was_running = thread.lane.is_some() || thread.waking.is_some_and(|earlier| earlier.was_running);
            thread.waking = Some(Waking { waker, ts, was_running });
        }
        if thread.lane.is_some() || thread.wait.delay().is_some() || kind != self.wake_kind && kind != WakeKind::New {
            return;
        } else if kind == WakeKind::New {
            thread.wait = Wait::since(Some(ts), State::New);
        }
        // `sched_wakeup` often fires on the thread's own CPU, far from who woke it.
        let (waker, sent) = thread.waking.take().map_or((waker, ts), |waking| (waking.waker, waking.ts));
        thread.wait.wake(waker, sent, ts);
        thread.queued = queue.map(|queue| (queue, ts));
    }

    /// The schedule, and the changes of each of its CPUs' run queues.
    pub fn finish(mut self) -> (Schedule, Vec<QueueChanges>) {
        let end = self.window.end;
        for (index, lane) in self.lanes.iter_mut().enumerate().filter(|(_, lane)| !lane.has_lost) {
            let Some(last) = lane.schedule.switches.len().checked_sub(1) else { continue };
            let (switch, thread) = (&mut lane.schedule.switches[last], progress(&mut self.threads, lane.running));
            switch.is_known =
                thread.as_ref().map_or(switch.next == Occupant::Idle, |thread| thread.lane == Some(index));
            if switch.is_known {
                let time = TimeRange::new(switch.ts, end);
                lane.credit(time, thread);
            }
        }
        let threads = self.threads.into_iter().flatten().map(|mut thread| {
            if let Some((queue, since)) = thread.queued {
                self.lanes[queue].count_in_queue(TimeRange::new(since, end));
                thread.wait.cpu = self.lanes[queue].cpu;
            }
            thread.wait.end = end;
            let is_waiting = !thread.schedule.has_exited && thread.wait.off_cpu().or(thread.wait.delay()).is_some();
            thread.schedule.last_wait = is_waiting.then_some(thread.wait);
            thread.schedule.stints.shrink_to_fit();
            thread.schedule.waits.shrink_to_fit();
            thread.schedule
        });
        let mut threads: Vec<_> = threads.collect();
        threads.sort_by_key(|thread| thread.thread);
        self.lanes.sort_by_key(|lane| lane.cpu);
        self.lanes.iter_mut().for_each(Lane::close_stretch);
        let cpus = self.lanes.into_iter();
        let (cpus, queues) =
            cpus.filter_map(|lane| Some((CpuSchedule { number: lane.cpu?, ..lane.schedule }, lane.queue))).unzip();
        (
            Schedule {
                window: self.window,
                cpus,
                threads,
                losses: self.losses,
                gaps: self.gaps,
                is_partial: !self.has_whole_switches,
                ..Schedule::default()
            },
            queues,
        )
    }
}

#[inline]
fn progress(threads: &mut [Option<Progress>], life: Option<LifeIx>) -> Option<&mut Progress> {
    threads.get_mut(life?)?.as_mut()
}
