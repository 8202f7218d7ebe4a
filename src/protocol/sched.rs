//! The Scheduling page's requests.

use serde::{Deserialize, Serialize};
use tracedrop_base::sched::State;
use tracedrop_base::table::Table;
use tracedrop_base::{RunId, SessionRange, SessionTime, SliceRef, ThreadId, TrackId};

use crate::area::Histogram;
use crate::curve::Plot;
use crate::{call, table_request, tree_request};

pub const PAGE: &str = "Scheduling";

/// One run, in a range of session time or else in all of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub run: RunId,
    pub range: Option<SessionRange>,
}

#[derive(Serialize, Deserialize)]
pub struct DescribeSchedule(pub RunId);
call!(DescribeSchedule => ScheduleInfo);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduleInfo {
    pub window: SessionRange,
    pub cpus: u32,
    pub threads: u32,
    pub switches: u64,
    /// Summed over the CPUs, if events were lost.
    pub lost_time: Option<i64>,
    pub has_stacks: bool,
    /// It says of some wait when the thread became ready to run.
    pub has_delays: bool,
    /// Samples of CPU time were recorded too.
    pub has_samples: bool,
    /// One for each [`State::name`] that a thread left a CPU in.
    pub states: Vec<State>,
    pub has_processes: bool,
    /// Each CPU, with the track of its run queue.
    pub run_queues: Vec<(u16, TrackId)>,
    /// The recording has a NUMA map of its own.
    pub has_nodes: bool,
    /// What is wrong with the one that the user gave.
    pub numa_fault: Option<String>,
    /// Titled lists of names and values.
    pub facts: Vec<(String, Vec<(String, String)>)>,
    pub events: Table,
}

/// The source of the cold flame graph.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColdStacks {
    pub scope: Scope,
    pub thread: Option<ThreadId>,
    /// It stands for every state of its name.
    pub state: Option<State>,
    pub weight: ColdWeight,
}
tree_request!(ColdStacks);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ColdWeight {
    Time,
    Switches,
    /// With the sampled stacks beside the waiting ones.
    OnAndOffCpu,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ThreadTable(pub Scope);
table_request!(ThreadTable);

impl ThreadTable {
    /// The hidden columns, which follow the thread's id: the moments at which the two longest waits end.
    pub const LONGEST_WAIT: usize = 1;
    pub const LONGEST_DELAY: usize = 2;
    /// The names of the columns that lead somewhere.
    pub const TID: &str = "TID";
    pub const OFF_CPU: &str = "Off-CPU";
    pub const MAX_OFF_CPU: &str = "Max off-CPU";
    pub const MAX_DELAY: &str = "Max delay";
}

/// Each row starts with the CPU's number.
#[derive(Clone, Serialize, Deserialize)]
pub struct CpuTable(pub Scope);
table_request!(CpuTable);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Grouping {
    /// Process, thread, CPU.
    ByProcess,
    /// CPU, process, thread.
    ByCpu,
    /// The threads of one CPU.
    OnCpu(u16),
}

/// Each row starts with its thread, hidden, if it is of one.
#[derive(Clone, Serialize, Deserialize)]
pub struct UsageTree(pub Scope, pub Grouping);
table_request!(UsageTree);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stacking {
    Process,
    Thread,
    Cpu,
}

#[derive(Serialize, Deserialize)]
pub struct GetUsagePlot {
    pub scope: Scope,
    pub stacking: Stacking,
    pub buckets: u32,
}
call!(GetUsagePlot => Plot);

/// Where a thread ran.
#[derive(Serialize, Deserialize)]
pub struct GetLinks(pub Scope, pub ThreadId);
call!(GetLinks => Links);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Links {
    pub thread: String,
    /// The first stops of the CPU link; the NUMA link is the same with repeated nodes collapsed.
    pub stops: Vec<Stop>,
    pub cpu_switchovers: u64,
    pub numa_switchovers: Option<u64>,
}

/// Stints that follow each other on one CPU.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub cpu: u16,
    pub node: Option<u16>,
    pub time: SessionRange,
    pub on_cpu: i64,
    pub stints: u32,
}

/// The waits that reach into a scope, measured whole.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waits {
    pub scope: Scope,
    pub thread: Option<ThreadId>,
    /// By their delays, or else by their time off the CPU.
    pub by_delay: bool,
}

#[derive(Serialize, Deserialize)]
pub struct GetWaitHistogram(pub Waits);
call!(GetWaitHistogram => Histogram);

/// The longest waits whose length is within `lengths`. Each row starts with its thread and its end, hidden.
#[derive(Clone, Serialize, Deserialize)]
pub struct WaitTable {
    pub waits: Waits,
    pub lengths: Option<(i64, i64)>,
}
table_request!(WaitTable);

/// Who woke whom. Each row starts with the woken thread and the end of its longest such wait, hidden.
#[derive(Clone, Serialize, Deserialize)]
pub struct WakeTable(pub Scope);
table_request!(WakeTable);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum WaitRef {
    Ending {
        run: RunId,
        thread: ThreadId,
        at: SessionTime,
    },
    /// The wait that a slice of a thread's states is part of, or that leads up to a slice on a CPU.
    Behind(SliceRef),
}

#[derive(Serialize, Deserialize)]
pub struct ExplainWait(pub WaitRef);
call!(ExplainWait => Option<WaitStory>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaitStory {
    pub wait: WaitFacts,
    /// Leaf first.
    pub stack: Vec<String>,
    /// Who ended this wait, who had woken that thread in the meantime, and so on.
    pub wakers: Vec<WakeLink>,
    /// Who had the CPUs that it was queued on, the longest first.
    pub holders: Vec<Holder>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaitFacts {
    pub thread: String,
    pub state: Option<State>,
    pub time: SessionRange,
    pub delay: Option<i64>,
    /// Events were lost meanwhile, so the thread may have run.
    pub spans_gap: bool,
    pub cpu: Option<u16>,
    /// Its last part on the timeline.
    pub slice: Option<SliceRef>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WakeLink {
    pub ts: SessionTime,
    pub waker: String,
    /// The waker's own wait that had ended just before.
    pub after: Option<(WaitRef, WaitFacts)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub name: String,
    pub cpu: u16,
    pub time: i64,
}
