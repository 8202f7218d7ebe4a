//! Which thread and process a tid means at each moment.

use rustc_hash::FxHashMap;

use super::{KernelEvent, Task, UNKNOWN_ID, What};
use crate::build::RunBuilder;
use crate::{OsId, ProcessIx, Run, StrId, ThreadIx};

/// One use of a tid, from its fork or its first event to its death.
pub struct Life {
    pub tid: i32,
    pid: i32,
    name: Option<StrId>,
    process: Option<ProcessIx>,
    /// Made when it is needed: a tracer may list hundreds of threads that never run.
    thread: Option<ThreadIx>,
    /// `task_newtask` has announced it, so the `sched_process_fork` that follows is of the same birth.
    awaits_fork: bool,
}

/// An index of [`Tasks::lives`].
pub type LifeIx = usize;

#[derive(Default)]
pub struct Tasks {
    pub lives: Vec<Life>,
    living: FxHashMap<i32, LifeIx>,
    /// The time of the latest event.
    now: i64,
    /// For each pid and the process that the importer gave it to: its latest process, and the life that leads that, once it is seen.
    processes: FxHashMap<(i32, ProcessIx), (ProcessIx, Option<LifeIx>)>,
    /// The threads that the run had already, by tid, the last first. Lives take them in turn.
    unclaimed: FxHashMap<i64, Vec<ThreadIx>>,
}

impl Tasks {
    pub fn new(run: &Run) -> Self {
        let mut tasks = Self::default();
        for (index, thread) in run.threads.iter().enumerate().rev() {
            if let OsId::Number(tid) = thread.tid {
                tasks.unclaimed.entry(tid).or_default().push(ThreadIx(index as u32));
            }
        }
        tasks
    }

    /// `None` for the idle task, and for a tid that was not recorded.
    #[inline]
    pub fn life(&mut self, tid: i32) -> Option<LifeIx> {
        (tid > 0).then(|| self.find(tid).unwrap_or_else(|| self.begin(tid)))
    }

    #[cold]
    fn begin(&mut self, tid: i32) -> LifeIx {
        self.living.insert(tid, self.lives.len());
        self.lives.push(Life { tid, pid: UNKNOWN_ID, name: None, process: None, thread: None, awaits_fork: false });
        self.lives.len() - 1
    }

    #[inline]
    pub fn named(&mut self, task: Task) -> Option<LifeIx> {
        let life = self.life(task.tid)?;
        self.lives[life].name = task.name.or(self.lives[life].name);
        Some(life)
    }

    #[inline]
    pub fn find(&self, tid: i32) -> Option<LifeIx> {
        self.living.get(&tid).copied()
    }

    /// The next mention of `tid` is a new thread.
    pub fn end(&mut self, tid: i32) {
        self.living.remove(&tid);
    }

    /// Takes what `event` tells of births, names and processes.
    #[inline]
    pub fn identify(&mut self, event: &KernelEvent, builder: &mut RunBuilder) {
        self.now = event.ts;
        // perf gives an exiting thread's last events no tid, but still its pid.
        let tid = if let What::Switch { prev, .. } = event.what { prev.tid } else { event.tid };
        let is_running = !matches!(event.what, What::Lost(_) | What::WaitStack { .. });
        if event.pid > 0 && is_running && (event.tid == tid || event.tid == UNKNOWN_ID) {
            self.place(Task { tid, name: None }, event.pid, builder);
        }
        match event.what {
            What::Fork { child, child_pid } => {
                if !self.find(child.tid).is_some_and(|life| std::mem::take(&mut self.lives[life].awaits_fork)) {
                    self.end(child.tid);
                }
                self.place(child, child_pid, builder);
            }
            What::NewTask { child, is_in_own_process } => {
                let creator = self.find(event.tid).map_or(UNKNOWN_ID, |life| self.lives[life].pid);
                self.end(child.tid);
                self.place(child, if is_in_own_process { child.tid } else { creator }, builder);
                self.find(child.tid).into_iter().for_each(|life| self.lives[life].awaits_fork = true);
            }
            What::Identity { task, pid } => self.place(task, pid, builder),
            _ => {}
        }
    }

    #[inline]
    fn place(&mut self, task: Task, pid: i32, builder: &mut RunBuilder) {
        let Some(life) = self.named(task).filter(|&life| pid > 0 && self.lives[life].pid == UNKNOWN_ID) else { return };
        let id = OsId::Number(pid.into());
        let holder = builder.process_at(id, self.now);
        let (process, leader) = self.processes.entry((pid, holder)).or_insert((holder, None));
        if task.tid == pid && leader.replace(life).is_some() {
            *process = builder.add_process(id);
        }
        (self.lives[life].pid, self.lives[life].process) = (pid, Some(*process));
    }

    /// Places the threads that are still alive and in no process, by a list that was made when the recording ended.
    pub fn place_rest(&mut self, pids: &FxHashMap<i32, i32>, builder: &mut RunBuilder) {
        for life in 0..self.lives.len() {
            let Life { tid, thread, .. } = self.lives[life];
            if let Some(&pid) = pids.get(&tid).filter(|_| thread.is_some() && self.find(tid) == Some(life)) {
                self.place(Task { tid, name: None }, pid, builder);
            }
        }
    }

    #[inline]
    pub fn thread(&mut self, life: LifeIx, builder: &mut RunBuilder) -> ThreadIx {
        self.lives[life].thread.unwrap_or_else(|| self.make_thread(life, builder))
    }

    fn make_thread(&mut self, life: LifeIx, builder: &mut RunBuilder) -> ThreadIx {
        let Life { tid, pid, thread, .. } = &mut self.lives[life];
        let run = &builder.run;
        let fits = |thread: &ThreadIx| {
            run.threads[thread.index()].process.is_none_or(|process| {
                (*pid == UNKNOWN_ID || run.processes[process.index()].pid == OsId::Number((*pid).into()))
                    && builder.holds_its_pid(process, self.now)
            })
        };
        let unclaimed = self.unclaimed.get_mut(&(*tid).into());
        let claimed = unclaimed.and_then(|threads| Some(threads.remove(threads.iter().rposition(fits)?)));
        *thread.insert(claimed.unwrap_or_else(|| builder.add_thread(None, OsId::Number((*tid).into()))))
    }

    /// Gives threads, processes and tracks what was learnt of them, which may have been long after they were made.
    pub fn finish(&self, fallback_names: &FxHashMap<i32, StrId>, keeps_names: bool, builder: &mut RunBuilder) {
        let run = &mut builder.run;
        let rename = |name: &mut Option<StrId>, tid, latest: Option<StrId>| {
            *name = if keeps_names { name.or(latest) } else { latest.or(*name) };
            *name = name.or_else(|| fallback_names.get(&tid).copied());
        };
        for life in &self.lives {
            if let Some(thread) = life.thread {
                let thread = &mut run.threads[thread.index()];
                thread.process = life.process.or(thread.process);
                rename(&mut thread.name, life.tid, life.name);
            }
            if let Some(process) = life.process.filter(|_| life.tid == life.pid) {
                rename(&mut run.processes[process.index()].name, life.pid, life.name);
            }
        }
        for (&(pid, _), &(process, leader)) in &self.processes {
            if leader.is_none() {
                let name = self.find(pid).and_then(|life| self.lives[life].name);
                rename(&mut run.processes[process.index()].name, pid, name);
            }
        }
        for track in &mut run.tracks {
            track.process = track.process.or_else(|| run.threads[track.thread?.index()].process);
        }
    }
}
