//! Processes and threads: their names, and which thread belongs to which process.
//!
//! Programs describe themselves in descriptors, and the tracer lists what it finds in /proc in `ProcessTree`s. A program's
//! own word comes first, and the kernel's 15 bytes of a name come last.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{OsId, StrId};

use super::intern;
use crate::protobuf::{Wire, or_default};

/// Where a descriptor came from.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    /// The kernel's id of the process that wrote it.
    pub writer: Option<i64>,
    pub track: u64,
}

/// A process, or a thread in it, as a program knows it. In a container, those are not the kernel's ids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Described {
    pub origin: Origin,
    pid: i64,
    tid: Option<i64>,
}

/// What each `ProcessTree` said, with its time. An entry is added only when the value changes.
type History<T> = Vec<(i64, T)>;

fn record<T: PartialEq>(history: &mut History<T>, ts: i64, value: T) {
    if history.last().is_none_or(|(_, latest)| *latest != value) {
        history.push((ts, value));
    }
}

#[derive(Default)]
pub struct Tasks {
    own_names: BTreeMap<Described, StrId>,
    labels: BTreeMap<Described, StrId>,
    /// By tid.
    pids: FxHashMap<i32, History<i32>>,
    commands: BTreeMap<i64, History<StrId>>,
    /// By pid and tid.
    thread_names: BTreeMap<(i64, i64), StrId>,
    /// The kernel's id of a thread, by the kernel's id of its process and its own id in the innermost pid namespace.
    kernel_ids: FxHashMap<(i64, i64), i64>,
    /// The first time at which a pid that was listed earlier was given to a new process.
    reuses: FxHashMap<i64, i64>,
}

impl Tasks {
    /// A `ProcessDescriptor`.
    pub fn describe_process(&mut self, process: Wire, origin: Origin, builder: &mut RunBuilder) -> Described {
        let [_, pid, _, _, _, _, name] = process.by_number();
        let task = Described { origin, pid: or_default(pid).signed(), tid: None };
        self.own_names.extend(intern(name.or(process.repeated(2).next()), builder).map(|name| (task, name)));
        let labels = process.repeated(8).map(Wire::text).collect::<Vec<_>>().join(", ");
        self.labels.extend(intern(Some(Wire::Bytes(labels.as_bytes())), builder).map(|labels| (task, labels)));
        task
    }

    /// A `ThreadDescriptor`.
    pub fn describe_thread(&mut self, thread: Wire, origin: Origin, builder: &mut RunBuilder) -> Described {
        let [_, pid, tid, _, _, name] = thread.by_number();
        let task = Described { origin, pid: or_default(pid).signed(), tid: Some(or_default(tid).signed()) };
        self.own_names.extend(intern(name, builder).map(|name| (task, name)));
        task
    }

    /// A `ProcessTree`.
    pub fn add_tree(&mut self, tree: Wire, ts: i64, builder: &mut RunBuilder) {
        for (number, entry) in tree.fields() {
            let [_, id, name, group] = entry.by_number();
            let tid = or_default(id).signed();
            let (pid, nested_ids) = match number {
                1 => (tid, 6),
                2 => (or_default(group).signed(), 4),
                _ => continue,
            };
            if pid > 0 {
                record(self.pids.entry(tid as i32).or_default(), ts, pid as i32);
            }
            let innermost = entry.repeated(nested_ids).flat_map(Wire::varints).last();
            self.kernel_ids.extend(innermost.map(|innermost| ((pid, innermost as i64), tid)));
            if number == 2 {
                self.thread_names.extend(intern(name, builder).map(|name| ((pid, tid), name)));
            } else if let Some(program) = intern(program_of(entry), builder) {
                record(self.commands.entry(pid).or_default(), ts, program);
            }
        }
    }

    /// The pid and the tid, if any, as the kernel knows them.
    pub fn ids_of(&self, Described { origin, pid, tid }: Described) -> (i64, Option<i64>) {
        let outermost = |id| origin.writer.and_then(|writer| self.kernel_ids.get(&(writer, id)).copied()).unwrap_or(id);
        (outermost(pid), tid.map(outermost))
    }

    pub fn own_name(&self, task: Described) -> Option<StrId> {
        self.own_names.get(&task).copied()
    }

    /// The tracer lists a thread soon after it first sees it, so of the uses of one tid the nearest in time is meant.
    #[inline]
    pub fn process_of(&self, tid: i32, ts: i64) -> Option<i32> {
        let history = self.pids.get(&tid)?;
        let after = history.partition_point(|&(listed, _)| listed < ts);
        let around = &history[after.saturating_sub(1)..history.len().min(after + 1)];
        around.iter().min_by_key(|(listed, _)| listed.abs_diff(ts)).map(|&(_, pid)| pid)
    }

    /// The kernel has made a task with this id.
    pub fn note_birth(&mut self, id: i64, ts: i64) {
        if self.commands.get(&id).is_some_and(|history| history[0].0 < ts) {
            self.reuses.entry(id).and_modify(|first| *first = ts.min(*first)).or_insert(ts);
        }
    }

    pub fn finish(&self, builder: &mut RunBuilder) {
        // A process keeps its last name, as Android's apps all start as copies of `zygote`. The kernel's events are replayed
        // later, and name the next process that has the same pid.
        let commands = self.commands.iter().filter_map(|(&pid, history)| {
            let end = self.reuses.get(&pid).copied().unwrap_or(i64::MAX);
            Some(((pid, None), history.iter().rfind(|&&(ts, _)| ts < end)?.1))
        });
        let listed = self.thread_names.iter().map(|(&(pid, tid), &name)| ((pid, Some(tid)), name));
        let own = self.own_names.iter().map(|(&task, &name)| (self.ids_of(task), name));
        for ((pid, tid), name) in commands.chain(listed).chain(own) {
            let Some(tid) = tid else {
                let process = builder.process(OsId::Number(pid));
                builder.run.processes[process.index()].name = Some(name);
                continue;
            };
            builder.kernel.fallback_names.insert(tid as i32, name);
            if let Some(thread) = builder.find_thread(OsId::Number(pid), OsId::Number(tid)) {
                builder.run.threads[thread.index()].name = Some(name);
            }
        }
        for (&task, &labels) in &self.labels {
            let process = builder.process(OsId::Number(self.ids_of(task).0));
            builder.run.processes[process.index()].labels = Some(labels);
        }
        builder.kernel.keeps_names = true;
        builder.kernel.fallback_pids = self.pids.iter().filter_map(|(&tid, all)| Some((tid, all.last()?.1))).collect();
    }
}

/// The first word of a process's command line. A program that rewrites its own, as Chrome does, leaves it all in one string.
fn program_of(process: Wire<'_>) -> Option<Wire<'_>> {
    let mut words = process.repeated(3);
    let first = words.next()?.bytes();
    let is_whole_line =
        words.next().is_none() && process.repeated(9).all(|is_short_name| is_short_name.unsigned() == 0);
    Some(Wire::Bytes(if is_whole_line { first.split(|&byte| byte == b' ').next()? } else { first }))
}
