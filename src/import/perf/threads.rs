//! Which thread a tid means. Records come in time order, and a fork starts a new life for its tid.

use rustc_hash::FxHashMap;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{OsId, StrId, ThreadIx};

/// For a pid or tid that was not recorded.
pub const UNKNOWN: i32 = -1;

#[derive(Clone, Copy)]
struct Task {
    pid: i32,
    name: Option<StrId>,
    /// Made on first use: a recording of a whole system names every thread, and most never run.
    thread: Option<ThreadIx>,
}

impl Task {
    const NEW: Self = Self { pid: UNKNOWN, name: None, thread: None };
}

#[derive(Default)]
pub struct Threads(FxHashMap<i32, Task>);

impl Threads {
    fn task(&mut self, pid: i32, tid: i32) -> &mut Task {
        let task = self.0.entry(tid).or_insert(Task::NEW);
        if pid != UNKNOWN && tid != UNKNOWN && task.pid != pid {
            // In another process, the same tid is another thread.
            *task = Task { pid, ..if task.pid == UNKNOWN { *task } else { Task::NEW } };
        }
        task
    }

    #[inline]
    pub fn thread(&mut self, pid: i32, tid: i32, builder: &mut RunBuilder) -> ThreadIx {
        let task = self.task(pid, tid);
        let thread = *task.thread.get_or_insert_with(|| builder.add_thread(None, OsId::Number(tid.into())));
        builder.run.threads[thread.index()].name = task.name;
        if task.pid != UNKNOWN && builder.run.threads[thread.index()].process.is_none() {
            builder.run.threads[thread.index()].process = Some(builder.process(OsId::Number(task.pid.into())));
        }
        thread
    }

    #[inline]
    pub fn rename(&mut self, pid: i32, tid: i32, name: &[u8], builder: &mut RunBuilder) {
        let task = self.task(pid, tid);
        // perf prints `:TID` for a name that it does not know.
        let is_placeholder = matches!(name, [] | [b':', b'-' | b'0'..=b'9', ..]);
        if !is_placeholder && !task.name.is_some_and(|known| builder.run.strings.is(known, name)) {
            task.name = Some(builder.run.strings.intern_bytes(name));
            if let Some(thread) = task.thread {
                builder.run.threads[thread.index()].name = task.name;
            }
        }
    }

    pub fn fork(&mut self, pid: i32, tid: i32, parent_tid: i32) {
        let name = self.0.get(&parent_tid).and_then(|parent| parent.name);
        self.0.insert(tid, Task { pid, name, thread: None });
    }

    /// A process has the name of its first thread.
    pub fn finish(self, builder: &mut RunBuilder) {
        for process in &mut builder.run.processes {
            if let OsId::Number(pid) = process.pid {
                process.name = process.name.or(self.0.get(&(pid as i32)).and_then(|task| task.name));
            }
        }
    }
}
