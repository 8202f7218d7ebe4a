//! The descriptors of tracks, threads and processes, and the model's tracks that they become when first used.

use rustc_hash::FxHashMap;
use tracedrop_base::TrackKind;
use tracedrop_model::build::{RunBuilder, TrackKey};
use tracedrop_model::{OsId, StrId, TrackIx};

use crate::protobuf::{Wire, or_default};

/// A damaged file may make a track its own ancestor.
const DEEPEST_NESTING: usize = 32;

#[derive(Clone, Copy, Default)]
struct Descriptor {
    parent: Option<u64>,
    name: Option<StrId>,
    pid: Option<i64>,
    tid: Option<i64>,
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
    /// By tid.
    pids: FxHashMap<i32, i32>,
    process_names: FxHashMap<i64, StrId>,
    thread_names: FxHashMap<(i64, i64), StrId>,
}

fn intern(text: Option<Wire>, builder: &mut RunBuilder) -> Option<StrId> {
    text.map(Wire::bytes).filter(|text| !text.is_empty()).map(|text| builder.run.strings.intern_bytes(text))
}

impl Tracks {
    pub fn describe(&mut self, descriptor: Wire, builder: &mut RunBuilder) {
        let fields = descriptor.by_number::<14>();
        let [_, uuid, name, process, thread, parent, _, _, counter, ..] = fields;
        process.into_iter().for_each(|process| self.describe_process(process, builder));
        thread.into_iter().for_each(|thread| self.describe_thread(thread, builder));
        let known = self.descriptors.entry(or_default(uuid).unsigned()).or_default();
        known.name = intern(name.or(fields[10]).or(fields[13]), builder).or(known.name);
        known.parent = parent.map(Wire::unsigned).or(known.parent);
        if let Some(owner) = thread.or(process) {
            let [_, pid, tid] = owner.by_number().map(|id| or_default(id).signed());
            (known.pid, known.tid) = (Some(pid), thread.map(|_| tid));
        }
        if let Some(counter) = counter {
            let [_, kind, _, _, multiplier, is_incremental] =
                counter.by_number().map(|value| or_default(value).signed());
            let built_in = ["", "CPU time (ns)", "instructions"].get(kind as usize).copied().unwrap_or_default();
            known.name = known.name.or(intern(Some(Wire::Bytes(built_in.as_bytes())), builder));
            known.counter = Some(Counter { multiplier: multiplier.max(1) as f64, is_incremental: is_incremental != 0 });
        }
    }

    pub fn describe_process(&mut self, process: Wire, builder: &mut RunBuilder) {
        let [_, pid, _, _, _, _, name] = process.by_number();
        let command = process.fields().find(|&(number, _)| number == 2).map(|(_, command)| command);
        self.process_names.extend(intern(name.or(command), builder).map(|name| (or_default(pid).signed(), name)));
    }

    pub fn describe_thread(&mut self, thread: Wire, builder: &mut RunBuilder) {
        let [_, pid, tid, _, _, name] = thread.by_number();
        self.thread_names
            .extend(intern(name, builder).map(|name| ((or_default(pid).signed(), or_default(tid).signed()), name)));
    }

    /// A `ProcessTree`, which is read from /proc.
    pub fn describe_processes(&mut self, tree: Wire, builder: &mut RunBuilder) {
        for (number, entry) in tree.fields() {
            let [_, id, name, group] = entry.by_number();
            let id = or_default(id).signed();
            self.pids.insert(id as i32, if number == 1 { id } else { or_default(group).signed() } as i32);
            if number == 1 {
                let command = entry.fields().find(|&(number, _)| number == 3).map(|(_, command)| command);
                if let Some(name) = intern(command, builder) {
                    self.process_names.entry(id).or_insert(name);
                }
            } else if let (2, Some(name)) = (number, intern(name, builder)) {
                self.thread_names.entry((or_default(group).signed(), id)).or_insert(name);
            }
        }
    }

    pub fn process_of(&self, tid: i32) -> Option<i32> {
        self.pids.get(&tid).copied()
    }

    /// The track and its ancestors, innermost first.
    fn lineage(&self, uuid: u64) -> impl Iterator<Item = &Descriptor> {
        let parent = |descriptor: &&Descriptor| self.descriptors.get(&descriptor.parent?);
        std::iter::successors(self.descriptors.get(&uuid), parent).take(DEEPEST_NESTING)
    }

    /// The pid and the tid, if any, of what a track belongs to.
    pub fn owner(&self, uuid: u64) -> (Option<i64>, Option<i64>) {
        self.lineage(uuid)
            .find(|descriptor| descriptor.pid.is_some())
            .map_or((None, None), |owner| (owner.pid, owner.tid))
    }

    /// A track with no name takes that of its first event.
    #[inline]
    pub fn of_slices(&mut self, uuid: u64, event_name: StrId, builder: &mut RunBuilder) -> TrackIx {
        self.slice_tracks.get(&uuid).copied().unwrap_or_else(|| {
            let descriptor = self.descriptors.get(&uuid).copied().unwrap_or_default();
            let track = match (descriptor.pid.zip(descriptor.tid), self.owner(uuid)) {
                (Some((pid, tid)), _) => {
                    let thread = builder.thread(OsId::Number(pid), OsId::Number(tid));
                    builder.thread_track(thread)
                }
                (None, (pid, _)) => {
                    let key = self.key(TrackKind::Async, uuid, descriptor.name.unwrap_or(event_name), pid, builder);
                    builder.add_track(key)
                }
            };
            *self.slice_tracks.entry(uuid).or_insert(track)
        })
    }

    #[inline]
    pub fn of_counter(&mut self, uuid: u64, builder: &mut RunBuilder) -> (TrackIx, Counter) {
        self.counter_tracks.get(&uuid).copied().unwrap_or_else(|| {
            let descriptor = self.descriptors.get(&uuid).copied().unwrap_or_default();
            let name = descriptor.name.unwrap_or_else(|| builder.run.strings.intern("Counter"));
            let key = self.key(TrackKind::Counter, uuid, name, self.owner(uuid).0, builder);
            *self.counter_tracks.entry(uuid).or_insert((builder.add_track(key), descriptor.counter.unwrap_or_default()))
        })
    }

    /// Tracks are flat within a process, so a name starts with those of the thread and the groups around it.
    fn key(&self, kind: TrackKind, uuid: u64, name: StrId, pid: Option<i64>, builder: &mut RunBuilder) -> TrackKey {
        let strings = &mut builder.run.strings;
        let groups = self.lineage(uuid).skip(1).filter_map(|group| match (group.pid, group.tid) {
            (Some(pid), Some(tid)) => Some(
                self.thread_names.get(&(pid, tid)).map_or(format!("Thread {tid}"), |&name| strings[name].to_owned()),
            ),
            (Some(_), None) => None,
            _ => Some(strings[group.name?].to_owned()),
        });
        let name = groups.fold(strings[name].to_owned(), |inner, group| format!("{group} / {inner}"));
        let name = strings.intern(&name);
        TrackKey::new(kind, name, pid.map(|pid| builder.process(OsId::Number(pid))))
    }

    pub fn finish(self, builder: &mut RunBuilder) {
        // The kernel's events are replayed later. They find the processes here, and know only 15 bytes of a name.
        builder.kernel.keeps_names = true;
        let mut processes: Vec<_> = self.process_names.into_iter().collect();
        processes.sort_unstable();
        for (pid, name) in processes {
            let process = builder.process(OsId::Number(pid));
            builder.run.processes[process.index()].name = Some(name);
        }
        for ((pid, tid), name) in self.thread_names {
            builder.kernel.fallback_names.insert(tid as i32, name);
            if let Some(thread) = builder.find_thread(OsId::Number(pid), OsId::Number(tid)) {
                builder.run.threads[thread.index()].name = Some(name);
            }
        }
    }
}
