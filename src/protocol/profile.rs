//! Which samples a view is made of, and how they are weighed.

use serde::{Deserialize, Serialize};
use tracedrop_base::table::ColumnInfo;
use tracedrop_base::{ProcessId, RunId, Selection, SessionTime, ThreadId};

use crate::call;
use crate::curve::Plot;
use crate::session::Summary;

/// The samples of one event of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProfileId {
    pub run: RunId,
    /// 0 is the run's default event.
    pub event: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    pub profile: ProfileId,
    /// Its tracks stand for their threads.
    pub selection: Selection,
    pub options: SampleOptions,
}

impl Samples {
    /// Every sample of the run's default event, as `perf report` counts them.
    pub fn of_run(run: RunId) -> Self {
        Self { profile: ProfileId { run, event: 0 }, selection: Selection::default(), options: Default::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SampleOptions {
    pub process: Option<ProcessId>,
    pub thread: Option<ThreadId>,
    /// The keys and values of labels that a sample must all have. An empty value asks for no label of that key.
    pub labels: Vec<(String, String)>,
    /// The key of the labels whose values take the place of threads; `None` is the profile's first.
    pub label_key: Option<String>,
    /// The name of the module that a sample is charged to.
    pub module: Option<String>,
    /// The column of interest; `None` is the event's usual one.
    pub weighting: Option<Weighting>,
    /// Samples in system libraries and the kernel count for the user function that called them.
    pub charges_callers: bool,
    pub splits_inlined: bool,
    /// CPU time is also told apart by [`Band`], which costs a look at every thread.
    pub splits_bands: bool,
    /// The number of busy CPUs that is ideal; `None` is all that the machine has.
    pub target: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Weighting {
    /// The period or value that each sample was recorded with.
    Recorded,
    CpuTime,
    /// CPU time in one [`Band`]. A sampled thread is busy, so there is none in the idle band.
    Poor,
    Ok,
    Ideal,
    /// For a profiler that cannot tell whether a thread ran or was blocked.
    WallTime,
    Samples,
}

impl Weighting {
    pub const COUNT: usize = Self::Samples as usize + 1;

    pub fn is_band(self) -> bool {
        matches!(self, Self::Poor | Self::Ok | Self::Ideal)
    }
}

/// How well the CPUs were used at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Band {
    Idle,
    Poor,
    Ok,
    Ideal,
}

impl Band {
    pub const ALL: [Self; 4] = [Self::Idle, Self::Poor, Self::Ok, Self::Ideal];

    pub fn of(busy: u32, target: u32) -> Self {
        match (u64::from(busy) * 100, u64::from(target)) {
            (0, _) => Self::Idle,
            (percent, target) if percent <= 50 * target => Self::Poor,
            (percent, target) if percent <= 85 * target => Self::Ok,
            _ => Self::Ideal,
        }
    }

    pub fn name(self) -> &'static str {
        ["Idle", "Poor", "OK", "Ideal"][self as usize]
    }

    pub fn meaning(self) -> &'static str {
        [
            "no CPU was busy",
            "at most half of the target CPUs were busy",
            "over half and up to 85% of the target CPUs were busy",
            "over 85% of the target CPUs were busy",
        ][self as usize]
    }
}

/// What the controls above a profile offer.
#[derive(Serialize, Deserialize)]
pub struct GetProfileChoices(pub Option<ProfileId>);
call!(GetProfileChoices => ProfileChoices);

/// Each list but the first is about the profile that was asked for, and has its heaviest entries first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProfileChoices {
    pub profiles: Vec<(ProfileId, String)>,
    pub processes: Vec<(ProcessId, String)>,
    pub threads: Vec<(ThreadId, Option<ProcessId>, String)>,
    pub labels: Vec<LabelChoices>,
    pub modules: Vec<String>,
    /// The usual one first.
    pub weightings: Vec<(Weighting, ColumnInfo)>,
    pub has_system_code: bool,
    pub has_inlined_code: bool,
    /// The profiler recorded callers but no stacks, as cProfile does.
    pub has_estimated_stacks: bool,
    /// The samples are sums over the whole recording, so no range of time narrows them.
    pub lacks_times: bool,
}

/// The labels of one key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LabelChoices {
    pub key: String,
    /// Each with its title, which tells its cost. The empty one stands for the samples that lack the key.
    pub values: Vec<(String, String)>,
}

/// What is wrong with most of a profile's stacks, each as a sentence and the step that mends it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct GetStackAdvice(pub ProfileId);
call!(GetStackAdvice => Vec<(String, String)>);

/// The memory of these samples' threads over the whole run, in so many buckets. `None` for any other kind of event.
#[derive(Serialize, Deserialize)]
pub struct GetLiveMemory(pub Samples, pub u32);
call!(GetLiveMemory => Option<LiveMemory>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LiveMemory {
    pub plot: Plot,
    /// The highest point of the selection, which is the moment that the call tree shows.
    pub peak_time: SessionTime,
    pub peak: f64,
    pub at_end: f64,
}

/// Fills the timeline's tracks of sampled stacks, which opening leaves empty. Ask while
/// [`Summary::has_stacks_to_draw`].
#[derive(Serialize, Deserialize)]
pub struct DrawSamples;
call!(DrawSamples => Summary);

impl Summary {
    pub fn has_stacks_to_draw(&self) -> bool {
        self.runs.iter().any(|run| run.has_stacks_to_draw)
    }

    pub fn has_slices(&self) -> bool {
        self.runs.iter().any(|run| run.totals.slices > 0)
    }

    /// The default event of the first run that has samples.
    pub fn first_profile(&self) -> Option<ProfileId> {
        self.runs.iter().find(|run| run.totals.samples > 0).map(|run| ProfileId { run: run.id, event: 0 })
    }

    pub fn is_bare_profile(&self) -> bool {
        self.first_profile().is_some() && !self.has_slices()
    }
}
