//! Which threads and processes of a scheduler trace a user wants to see first.

use std::cmp::Reverse;

use tracedrop_model::{ProcessIx, Run, ThreadIx};

/// Traces do not say which threads are the kernel's, but their names do.
const KERNEL_THREADS: [&str; 17] = [
    "cpuhp/",
    "idle_inject/",
    "irq/",
    "jbd2/",
    "kauditd",
    "kcompactd",
    "kdevtmpfs",
    "khugepaged",
    "khungtaskd",
    "ksmd",
    "ksoftirqd/",
    "kswapd",
    "kthreadd",
    "kworker/",
    "migration/",
    "rcu_",
    "watchdog/",
];

/// The least comes first: programs before the kernel, and then the most time on a CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    is_kernel: bool,
    on_cpu: Reverse<i64>,
}

/// In a run with no schedule, all rank the same.
pub struct Prominence {
    threads: Vec<Rank>,
    processes: Vec<Rank>,
}

impl Prominence {
    pub fn of(run: &Run) -> Self {
        let mut threads = vec![Rank::default(); run.threads.len()];
        let mut processes = vec![Rank::default(); run.processes.len()];
        for scheduled in run.schedule.iter().flat_map(|schedule| &schedule.threads) {
            let thread = &run.threads[scheduled.thread.index()];
            let name = run.text(thread.name).unwrap_or_default();
            let is_kernel = KERNEL_THREADS.iter().any(|start| name.starts_with(start));
            let on_cpu = scheduled.stints.iter().map(|stint| stint.time.duration()).fold(0, i64::saturating_add);
            threads[scheduled.thread.index()] = Rank { is_kernel, on_cpu: Reverse(on_cpu) };
            if let Some(process) = thread.process.map(|process| &mut processes[process.index()]) {
                *process = Rank { is_kernel, on_cpu: Reverse(process.on_cpu.0.saturating_add(on_cpu)) };
            }
        }
        Self { threads, processes }
    }

    pub fn of_thread(&self, thread: ThreadIx) -> Rank {
        self.threads[thread.index()]
    }

    pub fn of_process(&self, process: ProcessIx) -> Rank {
        self.processes[process.index()]
    }
}
