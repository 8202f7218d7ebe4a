//! The descriptors of tracks, and the model's tracks that they become when first used.

use rustc_hash::{FxHashMap, FxHashSet};
use tracedrop_base::TrackKind;
use tracedrop_model::build::{RunBuilder, TrackKey};
use tracedrop_model::{OsId, ProcessIx, Run, StrId, ThreadIx, TrackIx};

use super::intern;
use super::tasks::{Described, Origin, Tasks};
use crate::protobuf::{Wire, or_default};

/// A damaged file may make a track its own ancestor.
const DEEPEST_NESTING: usize = 32;

#[derive(Clone, Copy, Default)]
struct Descriptor {
    parent: Option<u64>,
    name: Option<StrId>,
    /// Of the track of a process or a thread itself.
    task: Option<Described>,
    counter: Option<Counter>,
}

#[derive(Clone, Copy)]
pub struct Counter {
    pub multiplier: f64,
    pub is_incremental: bool,
}

impl Default for Counter {
    fn default() -> Self {
        Self { multiplier: 1.0, is_incremental: false }
    }
}

#[derive(Default)]
pub struct Tracks {
    descriptors: FxHashMap<u64, Descriptor>,
    slice_tracks: FxHashMap<u64, TrackIx>,
    counter_tracks: FxHashMap<u64, (TrackIx, Counter)>,
    /// A pid or a tid that a second track has is that of another process or thread: it was reused, or is of another container.
    used_tids: FxHashSet<(ProcessIx, i64)>,
    /// With the time at which each was first seen.
    used_processes: FxHashMap<ProcessIx, i64>,
    /// A time at which the process or the thread of a track was alive.
    times: FxHashMap<u64, i64>,
    processes: FxHashMap<u64, (ProcessIx, Described)>,
    threads: Vec<(ThreadIx, Described)>,
}

impl Tracks {
    pub fn describe(&mut self, descriptor: Wire, writer: Option<i64>, tasks: &mut Tasks, builder: &mut RunBuilder) {
        let fields = descriptor.by_number::<14>();
        let [_, uuid, name, process, thread, parent, chrome_process, chrome_thread, counter, ..] = fields;
        let origin = Origin { writer, track: or_default(uuid).unsigned() };
        let type_in = |chrome: Option<Wire>| or_default(or_default(chrome).by_number::<2>()[1]).signed();
        let process = process.map(|process| tasks.describe_process(process, type_in(chrome_process), origin, builder));
        let thread = thread.map(|thread| tasks.describe_thread(thread, type_in(chrome_thread), origin, builder));
        let known = self.descriptors.entry(origin.track).or_default();
        known.name = intern(name.or(fields[10]).or(fields[13]), builder).or(known.name);
        known.parent = parent.map(Wire::unsigned).filter(|&parent| parent != 0).or(known.parent);
        known.task = thread.or(process).or(known.task);
        if let Some(counter) = counter {
            let [_, kind, _, _, multiplier, is_incremental] =
                counter.by_number().map(|value| or_default(value).signed());
            let built_in = ["", "CPU time (ns)", "instructions"].get(kind as usize).copied().unwrap_or_default();
            known.name = known.name.or(intern(Some(Wire::Bytes(built_in.as_bytes())), builder));
            known.counter = Some(Counter { multiplier: multiplier.max(1) as f64, is_incremental: is_incremental != 0 });
        }
    }

    /// The second pass has come to a descriptor with the time `ts`, which says when its process had the pid.
    pub fn date(&mut self, descriptor: Wire, ts: i64, tasks: &Tasks, builder: &mut RunBuilder) {
        if let [_, uuid, _, Some(_)] = descriptor.by_number() {
            self.process(or_default(uuid).unsigned(), ts, tasks, builder);
        }
    }

    pub fn time_of(&self, task: Described) -> Option<i64> {
        self.times.get(&task.origin.track).copied()
    }

    /// The track and its ancestors, innermost first.
    fn lineage(&self, uuid: u64) -> impl Iterator<Item = &Descriptor> {
        let parent = |descriptor: &&Descriptor| self.descriptors.get(&descriptor.parent?);
        std::iter::successors(self.descriptors.get(&uuid), parent).take(DEEPEST_NESTING)
    }

    /// The pid, and the tid if any, of what a track belongs to.
    pub fn owner(&self, uuid: u64, tasks: &Tasks) -> Option<(i64, Option<i64>)> {
        self.lineage(uuid).find_map(|descriptor| descriptor.task).map(|task| tasks.ids_of(task))
    }

    /// Whether the track lies within a thread or a process, and is not that of the thread or process itself.
    pub fn is_child(&self, uuid: u64) -> bool {
        self.descriptors.get(&uuid).is_some_and(|descriptor| descriptor.task.is_none() && descriptor.parent.is_some())
    }

    /// A track with no name takes that of its first event.
    #[inline]
    pub fn of_slices(
        &mut self,
        uuid: u64,
        ts: i64,
        event_name: StrId,
        tasks: &Tasks,
        builder: &mut RunBuilder,
    ) -> TrackIx {
        self.slice_tracks.get(&uuid).copied().unwrap_or_else(|| {
            let descriptor = self.descriptors.get(&uuid).copied().unwrap_or_default();
            let track = if let Some(thread) = descriptor.task.and_then(|task| self.add_thread(task, ts, tasks, builder))
            {
                builder.thread_track(thread)
            } else {
                let key = self.key(TrackKind::Async, uuid, ts, descriptor.name.unwrap_or(event_name), tasks, builder);
                builder.add_track(key)
            };
            *self.slice_tracks.entry(uuid).or_insert(track)
        })
    }

    #[inline]
    pub fn of_counter(&mut self, uuid: u64, ts: i64, tasks: &Tasks, builder: &mut RunBuilder) -> (TrackIx, Counter) {
        self.counter_tracks.get(&uuid).copied().unwrap_or_else(|| {
            let descriptor = self.descriptors.get(&uuid).copied().unwrap_or_default();
            let name = descriptor.name.unwrap_or_else(|| builder.run.strings.intern("Counter"));
            let key = self.key(TrackKind::Counter, uuid, ts, name, tasks, builder);
            *self.counter_tracks.entry(uuid).or_insert((builder.add_track(key), descriptor.counter.unwrap_or_default()))
        })
    }

    /// The process that a track lies in, which has an event at `ts`.
    fn process(&mut self, uuid: u64, ts: i64, tasks: &Tasks, builder: &mut RunBuilder) -> Option<ProcessIx> {
        let pid = self.owner(uuid, tasks)?.0;
        let described =
            self.lineage(uuid).find_map(|track| track.task.filter(|&task| tasks.ids_of(task) == (pid, None)));
        let pid = OsId::Number(pid);
        let Some(task) = described else { return Some(builder.process_at(pid, ts)) };
        let known = self.processes.entry(task.origin.track).or_insert_with(|| {
            let mut process = builder.process_at(pid, ts);
            if let Some(&others_ts) = self.used_processes.get(&process) {
                // Packets are not in the order of time, so the other may be the later process.
                builder.give_pid(pid, others_ts, Some(process));
                process = builder.add_process(pid);
                builder.give_pid(pid, ts, Some(process));
            }
            self.used_processes.insert(process, ts);
            self.times.insert(task.origin.track, ts);
            (process, task)
        });
        Some(known.0)
    }

    /// `None` if `task` is a process.
    fn add_thread(&mut self, task: Described, ts: i64, tasks: &Tasks, builder: &mut RunBuilder) -> Option<ThreadIx> {
        let tid = tasks.ids_of(task).1?;
        let process = self.process(task.origin.track, ts, tasks, builder)?;
        let (is_first, tid) = (self.used_tids.insert((process, tid)), OsId::Number(tid));
        let thread = if is_first { builder.thread_in(process, tid) } else { builder.add_thread(Some(process), tid) };
        self.threads.push((thread, task));
        self.times.insert(task.origin.track, ts);
        Some(thread)
    }

    /// Gives each process and thread the name from its own track, where its ids alone may mean several.
    pub fn name_tasks(&self, tasks: &Tasks, run: &mut Run) {
        for &(process, task) in self.processes.values() {
            let name = &mut run.processes[process.index()].name;
            *name = tasks.own_name(task).or(*name);
        }
        for &(thread, task) in &self.threads {
            let name = &mut run.threads[thread.index()].name;
            *name = tasks.own_name(task).or(*name);
        }
    }

    /// Tracks are flat within a process, so a name starts with those of the thread and the groups around it.
    fn key(
        &mut self,
        kind: TrackKind,
        uuid: u64,
        ts: i64,
        name: StrId,
        tasks: &Tasks,
        builder: &mut RunBuilder,
    ) -> TrackKey {
        let strings = &mut builder.run.strings;
        let groups = self.lineage(uuid).skip(1).filter_map(|group| match group.task {
            Some(task) => {
                let tid = tasks.ids_of(task).1?;
                Some(tasks.own_name(task).map_or(format!("Thread {tid}"), |name| strings[name].to_owned()))
            }
            None => Some(strings[group.name?].to_owned()),
        });
        let name = groups.fold(strings[name].to_owned(), |inner, group| format!("{group} / {inner}"));
        let name = strings.intern(&name);
        TrackKey::new(kind, name, self.process(uuid, ts, tasks, builder))
    }
}
