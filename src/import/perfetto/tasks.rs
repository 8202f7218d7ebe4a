//! Processes and threads: their names, and which thread belongs to which process.
//!
//! Programs describe themselves in descriptors, and the tracer lists what it finds in /proc in `ProcessTree`s. A program's
//! own word comes first, and the kernel's 15 bytes of a name come last.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{OsId, StrId};

use super::births::{Births, Listing};
use super::intern;
use super::names::{CHROME_PROCESSES, CHROME_THREADS, Names};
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
    /// Each name that a list gave, with its time, and the pid and the tid, if any.
    listed_names: Vec<(i64, (i64, Option<i64>), StrId)>,
    /// The kernel's id of a thread, by the kernel's id of its process and its own id in the innermost pid namespace.
    kernel_ids: FxHashMap<(i64, i64), i64>,
}

impl Tasks {
    /// A `ProcessDescriptor`. `kind` is its type in Chrome, or 0.
    pub fn describe_process(
        &mut self,
        process: Wire,
        kind: i64,
        origin: Origin,
        builder: &mut RunBuilder,
    ) -> Described {
        let [_, pid, _, _, older_kind, _, name] = process.by_number();
        let task = Described { origin, pid: or_default(pid).signed(), tid: None };
        self.own_names.extend(intern(name.or(process.repeated(2).next()), builder).map(|name| (task, name)));
        self.name_after_type(task, older_kind.map_or(kind, Wire::signed), CHROME_PROCESSES, builder);
        let labels = process.repeated(8).map(Wire::text).collect::<Vec<_>>().join(", ");
        self.labels.extend(intern(Some(Wire::Bytes(labels.as_bytes())), builder).map(|labels| (task, labels)));
        task
    }

    /// A `ThreadDescriptor`. `kind` is its type in Chrome, or 0.
    pub fn describe_thread(&mut self, thread: Wire, kind: i64, origin: Origin, builder: &mut RunBuilder) -> Described {
        let [_, pid, tid, _, older_kind, name] = thread.by_number();
        let task = Described { origin, pid: or_default(pid).signed(), tid: Some(or_default(tid).signed()) };
        self.own_names.extend(intern(name, builder).map(|name| (task, name)));
        self.name_after_type(task, older_kind.map_or(kind, Wire::signed), CHROME_THREADS, builder);
        task
    }

    /// A trace that Chrome has cleared of private data has only the types of its threads and processes.
    fn name_after_type(&mut self, task: Described, kind: i64, names: Names, builder: &mut RunBuilder) {
        if kind != 0 && !self.own_names.contains_key(&task) {
            self.own_names.extend(names.get(kind).map(|name| (task, builder.run.strings.intern(name))));
        }
    }

    /// A `ProcessTree`.
    pub fn add_tree(&mut self, tree: Wire, ts: i64, births: &mut Births, builder: &mut RunBuilder) {
        // A process may have been born while the list was made.
        let listed_by = tree.repeated(3).last().map_or(ts, Wire::signed);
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
                self.listed_names.extend(intern(name, builder).map(|name| (listed_by, (pid, Some(tid)), name)));
            } else {
                let ([_, _, parent, .., start], program) = (entry.by_number::<8>(), intern(program_of(entry), builder));
                let listing = Listing { start: start.map(Wire::signed), parent: or_default(parent).signed(), program };
                births.add_listing(pid, listing, ts);
                self.listed_names.extend(program.map(|program| (listed_by, (pid, None), program)));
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

    /// `time_of` gives a time at which a described task was alive. Without one, it is the last that had its ids.
    pub fn finish(&self, time_of: impl Fn(Described) -> Option<i64>, builder: &mut RunBuilder) {
        let time_of = |task| time_of(task).unwrap_or(i64::MAX);
        let own = self.own_names.iter().map(|(&task, &name)| (time_of(task), self.ids_of(task), name));
        // A process keeps its last name, as Android's apps all start as copies of `zygote`.
        for (ts, (pid, tid), name) in self.listed_names.iter().copied().chain(own) {
            let Some(tid) = tid else {
                let process = builder.process_at(OsId::Number(pid), ts);
                builder.run.processes[process.index()].name = Some(name);
                continue;
            };
            builder.kernel.fallback_names.insert(tid as i32, name);
            if let Some(thread) = builder.find_thread_at(OsId::Number(pid), OsId::Number(tid), ts) {
                builder.run.threads[thread.index()].name = Some(name);
            }
        }
        for (&task, &labels) in &self.labels {
            let process = builder.process_at(OsId::Number(self.ids_of(task).0), time_of(task));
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
