//! Which process a pid means at each time, for a format that says when a pid passed to a new one.

use rustc_hash::FxHashMap;

use super::RunBuilder;
use crate::{OsId, Process, ProcessIx, ThreadIx};

#[derive(Clone, Copy)]
struct Holder {
    from: i64,
    /// Made when it is first needed, as most pids have no holder before the birth that was recorded.
    process: Option<ProcessIx>,
}

#[derive(Default)]
pub(super) struct PidReuse {
    /// By pid, in the order of time. The first has held it since before any time.
    holders: FxHashMap<OsId, Vec<Holder>>,
    /// Of the processes that [`RunBuilder::process`] does not find.
    threads: FxHashMap<(ProcessIx, OsId), ThreadIx>,
}

fn place_at(holders: &[Holder], ts: i64) -> usize {
    holders.partition_point(|holder| holder.from <= ts) - 1
}

impl RunBuilder {
    /// From the time `from` on, `pid` means `process`, or with `None` a new one. An importer that calls this must look
    /// its processes and threads up by time.
    pub fn give_pid(&mut self, pid: OsId, from: i64, process: Option<ProcessIx>) {
        let first = Holder { from: i64::MIN, process: self.find_process(pid) };
        let holders = self.pid_reuse.holders.entry(pid).or_insert_with(|| vec![first]);
        holders.insert(place_at(holders, from) + 1, Holder { from, process });
    }

    /// A new process, even if another has the same pid.
    pub fn add_process(&mut self, pid: OsId) -> ProcessIx {
        self.run.processes.push(Process { pid, name: super::default_name(pid), labels: None, sort_index: None });
        ProcessIx(self.run.processes.len() as u32 - 1)
    }

    pub fn process_at(&mut self, pid: OsId, ts: i64) -> ProcessIx {
        self.find_process_at(pid, ts).unwrap_or_else(|| {
            let process = if self.find_process(pid).is_none() { self.process(pid) } else { self.add_process(pid) };
            if let Some(holders) = self.pid_reuse.holders.get_mut(&pid) {
                let place = place_at(holders, ts);
                holders[place].process = Some(process);
            }
            process
        })
    }

    fn find_process_at(&self, pid: OsId, ts: i64) -> Option<ProcessIx> {
        match self.pid_reuse.holders.get(&pid) {
            Some(holders) => holders[place_at(holders, ts)].process,
            None => self.find_process(pid),
        }
    }

    /// Whether `process` may be the one that has its pid at `ts`.
    pub(super) fn holds_its_pid(&self, process: ProcessIx, ts: i64) -> bool {
        let holders = self.pid_reuse.holders.get(&self.run.processes[process.index()].pid);
        holders.is_none_or(|holders| holders[place_at(holders, ts)].process == Some(process))
    }

    #[inline]
    pub fn thread_at(&mut self, pid: OsId, tid: OsId, ts: i64) -> ThreadIx {
        if self.pid_reuse.holders.is_empty() {
            return self.thread(pid, tid);
        }
        let process = self.process_at(pid, ts);
        self.thread_in(process, tid)
    }

    pub fn thread_in(&mut self, process: ProcessIx, tid: OsId) -> ThreadIx {
        let pid = self.run.processes[process.index()].pid;
        if self.find_process(pid) == Some(process) {
            return self.thread(pid, tid);
        }
        self.pid_reuse.threads.get(&(process, tid)).copied().unwrap_or_else(|| {
            let thread = self.add_thread(Some(process), tid);
            *self.pid_reuse.threads.entry((process, tid)).or_insert(thread)
        })
    }

    pub fn find_thread_at(&self, pid: OsId, tid: OsId, ts: i64) -> Option<ThreadIx> {
        match self.find_process_at(pid, ts)? {
            first if self.find_process(pid) == Some(first) => self.find_thread(pid, tid),
            later => self.pid_reuse.threads.get(&(later, tid)).copied(),
        }
    }
}
