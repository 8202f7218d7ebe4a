//! Draws the schedule as ordinary tracks: CPUs, thread states, run queues, and arrows from wakers to the woken.

use rustc_hash::FxHashMap;
use tracedrop_base::{SliceKind, TimeRange, TrackKind};

use super::QueueChanges;
use crate::{
    ArgsId, Column, CpuSchedule, Flow, Label, LabelId, Occupant, Pace, Point, Provenance, Run, Schedule, Slice,
    SliceIx, SliceTrack, State, ThreadIx, ThreadSchedule, Track, TrackData, TrackIx, Wait, Waker,
};

/// The arrows and the schedule's slices have this category.
const CATEGORY: &str = "sched";

pub async fn draw(run: &mut Run, queues: Vec<QueueChanges>, pace: &Pace) {
    let Some(mut schedule) = run.schedule.take() else { return };
    let mut painter = Painter::new(run, schedule.window);
    for (cpu, changes) in schedule.cpus.iter_mut().zip(queues).filter(|_| !schedule.is_partial) {
        let slices = painter.cpu_slices(cpu);
        cpu.track = Some(painter.add_track(TrackKind::Events, Some(format!("CPU {}", cpu.number)), None, slices));
        let lengths = TrackData::Counter(queue_lengths(changes, schedule.window).into());
        let name = Some(format!("CPU {} run queue", cpu.number));
        cpu.run_queue = Some(painter.add_track(TrackKind::Counter, name, None, lengths));
        pace.breathe().await;
    }
    for thread in &mut schedule.threads {
        let states = painter.states(thread);
        thread.track = Some(painter.add_track(TrackKind::ThreadState, None, Some(thread.thread), states));
        if pace.is_due(3 * thread.waits.len()) {
            pace.pause().await;
        }
    }
    painter.add_arrows(&schedule, pace).await;
    *run.schedule = Some(schedule);
}

/// A point wherever the length changes.
fn queue_lengths(changes: QueueChanges, window: TimeRange) -> Column<Point> {
    let mut points = Column::<Point>::default();
    let mut add = |ts, length: i64| {
        if points.last().is_none_or(|last| last.value != length as f64) {
            points.push(Point { ts, value: length as f64 });
        }
    };
    let (mut since, mut length) = (window.start, 0);
    for change in changes.into_sorted() {
        if change.ts() > since {
            add(since, length);
            since = change.ts();
        }
        length += change.step();
    }
    if since < window.end {
        add(since, length);
    }
    points.shrink_to_fit();
    points
}

/// Slices that follow each other on one row.
struct Row {
    slices: Column<Slice>,
    end: i64,
}

impl Row {
    fn new(capacity: usize) -> Self {
        Self { slices: Column::with_capacity(capacity), end: i64::MIN }
    }

    /// CPUs whose clocks differ can make a thread's stretches overlap; the later is then drawn shorter.
    #[inline]
    fn add(&mut self, time: TimeRange, (label, args): Look) {
        let start = time.start.max(self.end);
        self.end = time.end.max(start);
        self.slices.push(Slice::new(TimeRange::new(start, self.end), SliceKind::Span, label, args, None, 0));
    }

    fn finish(mut self) -> TrackData {
        self.slices.shrink_to_fit();
        let rows = (!self.slices.is_empty()).then(|| (0..self.slices.len() as u32).collect()).into_iter().collect();
        TrackData::Slices(SliceTrack { slices: self.slices, rows, ..SliceTrack::default() }.into())
    }
}

type Look = (LabelId, ArgsId);

struct Painter<'a> {
    run: &'a mut Run,
    window: TimeRange,
    /// Of a thread on a CPU's track.
    thread_looks: Vec<Option<Look>>,
    running_looks: FxHashMap<Option<u16>, Look>,
    blocked_looks: [Option<Look>; State::ALL.len()],
    runnable_look: Look,
    /// Each waker, when it sent the wake-up, and the slice that starts when that arrives.
    wakes: Column<(ThreadIx, i64, SliceIx)>,
}

fn look(run: &mut Run, name: &str, color: Option<&str>, args: &str) -> Look {
    let (name, category) = (run.strings.intern(name), Some(run.strings.intern(CATEGORY)));
    let color = color.map(|color| run.strings.intern(color));
    let args = if args.is_empty() { ArgsId::NONE } else { run.args.add(format!("{{{args}}}").as_bytes()) };
    (run.labels.intern(Label { name, category, color, detail: None }), args)
}

impl<'a> Painter<'a> {
    fn new(run: &'a mut Run, window: TimeRange) -> Self {
        Self {
            runnable_look: look(run, "Runnable", Some("thread_state_runnable"), ""),
            thread_looks: vec![None; run.threads.len()],
            run,
            window,
            running_looks: FxHashMap::default(),
            blocked_looks: [None; State::ALL.len()],
            wakes: Column::default(),
        }
    }

    fn add_track(
        &mut self,
        kind: TrackKind,
        name: Option<String>,
        thread: Option<ThreadIx>,
        data: TrackData,
    ) -> TrackIx {
        let name = name.map(|name| self.run.strings.intern(&name));
        let process = thread.and_then(|thread| self.run.threads[thread.index()].process);
        self.run.tracks.push(Track { kind, name, process, thread, provenance: Provenance::Derived, data });
        TrackIx(self.run.tracks.len() as u32 - 1)
    }

    #[inline]
    fn thread_look(&mut self, thread: ThreadIx) -> Look {
        *self.thread_looks[thread.index()].get_or_insert_with(|| {
            let run = &*self.run;
            let thread = &run.threads[thread.index()];
            let tid = run.os_id_text(thread.tid);
            let name = run.text(thread.name).map_or_else(|| format!("Thread {tid}"), str::to_owned);
            let pid = thread.process.map(|process| run.os_id_text(run.processes[process.index()].pid));
            let args = format!("\"tid\":{tid}{}", pid.map_or(String::new(), |pid| format!(",\"pid\":{pid}")));
            look(self.run, &name, None, &args)
        })
    }

    /// Idle time stays empty.
    fn cpu_slices(&mut self, cpu: &CpuSchedule) -> TrackData {
        let mut row = Row::new(cpu.switches.len());
        let unknown = look(self.run, "Unknown", Some("thread_state_unknown"), "");
        let mut known_until = self.window.start;
        let end = (TimeRange::new(self.window.end, self.window.end), Occupant::Idle);
        for (time, occupant) in cpu.known_in(TimeRange::ALL, self.window).chain([end]) {
            if known_until < time.start {
                row.add(TimeRange::new(known_until, time.start), unknown);
            }
            known_until = time.end;
            if let Occupant::Thread(thread) = occupant {
                row.add(time, self.thread_look(thread));
            }
        }
        row.finish()
    }

    fn states(&mut self, thread: &ThreadSchedule) -> TrackData {
        let mut row = Row::new(thread.stints.len() + 2 * thread.waits.len());
        let mut waits = thread.waits.iter().chain(&thread.last_wait).peekable();
        for stint in thread.stints.iter() {
            while let Some(wait) = waits.next_if(|wait| wait.end <= stint.time.start) {
                self.add_wait(wait, &mut row);
            }
            let look = *self.running_looks.entry(stint.cpu).or_insert_with(|| {
                let args = stint.cpu.map_or(String::new(), |cpu| format!("\"cpu\":{cpu}"));
                look(self.run, "Running", Some("thread_state_running"), &args)
            });
            row.add(stint.time, look);
        }
        waits.for_each(|wait| self.add_wait(wait, &mut row));
        row.finish()
    }

    #[inline]
    fn add_wait(&mut self, wait: &Wait, row: &mut Row) {
        let delay = wait.delay();
        let blocked_until = delay.map_or(wait.end, |delay| delay.start);
        if let Some(off_cpu) = wait.off_cpu().filter(|off_cpu| off_cpu.start < blocked_until) {
            let look = *self.blocked_looks[wait.state as usize].get_or_insert_with(|| {
                let is_stuck = wait.state == State::Uninterruptible;
                let color = if is_stuck { "thread_state_uninterruptible" } else { "thread_state_sleeping" };
                let args = wait.state.letter().map_or(String::new(), |letter| format!("\"state\":\"{letter}\""));
                look(self.run, wait.state.name(), Some(color), &args)
            });
            row.add(TimeRange::new(off_cpu.start, blocked_until), look);
        }
        if let Some(delay) = delay {
            if let (Waker::Thread(waker), Some(sent)) = (wait.waker, wait.wake_sent()) {
                // This row becomes the next track.
                self.wakes.push((
                    waker,
                    sent,
                    SliceIx { track: TrackIx(self.run.tracks.len() as u32), index: row.slices.len() as u32 },
                ));
            }
            row.add(delay, self.runnable_look);
        }
    }

    async fn add_arrows(self, schedule: &Schedule, pace: &Pace) {
        let run = self.run;
        let (label, _) = look(run, "Wake-up", None, "");
        let mut chain = run.flows.last().map_or(0, |flow| flow.chain);
        let mut state_tracks = vec![None; run.threads.len()];
        schedule.threads.iter().for_each(|thread| state_tracks[thread.thread.index()] = thread.track);
        let mut latest = vec![0; run.threads.len()];
        for &(waker, ts, to) in self.wakes.iter() {
            let mut from = || {
                let track = state_tracks[waker.index()]?;
                let states = run.tracks[track.index()].slices()?;
                let index = states.first_from_near(ts, &mut latest[waker.index()]).saturating_sub(1);
                states.get(index).filter(|slice| slice.start <= ts && ts <= slice.end())?;
                Some(SliceIx { track, index })
            };
            if let Some(from) = from() {
                chain += 1;
                run.flows.push(Flow { from, to, label, chain });
            }
            if pace.is_due(4) {
                pace.pause().await;
            }
        }
    }
}
