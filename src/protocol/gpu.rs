//! The GPU page: where a device's time went, why it was idle, and which rank was late.
//!
//! Every table here starts with the hidden columns that [`place_of_row`] reads.

use serde::{Deserialize, Serialize};
use tracedrop_base::table::Value;
use tracedrop_base::{ProcessId, RunId, SessionRange, SessionTime, SliceRef, TrackId};

use crate::curve::Plot;
use crate::session::Summary;
use crate::sql::Place;
use crate::{call, table_request, tree_request};

pub const PAGE: &str = "GPU";

/// One device, as one process used it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DeviceId {
    pub run: RunId,
    /// Its place among the devices of its run.
    pub index: u32,
}

/// What a view covers. `None` means all devices, or all time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scope {
    pub device: Option<DeviceId>,
    pub range: Option<SessionRange>,
}

/// A part of a whole that is drawn in one colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Portion {
    pub name: &'static str,
    pub meaning: &'static str,
    /// One of the theme's series colours, or `None` for grey.
    pub color: Option<usize>,
}

const fn portion(name: &'static str, color: Option<usize>, meaning: &'static str) -> Portion {
    Portion { name, meaning, color }
}

/// The parts of [`DeviceTime::parts`].
pub const TIME_PARTS: [Portion; 4] = [
    portion("Compute", Some(0), "A compute kernel was running"),
    portion("Exposed communication", Some(1), "Communication was running, and no compute"),
    portion("Exposed memory", Some(2), "Only copies or memsets were running"),
    portion("Idle", None, "Nothing was running, between the device's first and last op"),
];

/// The parts of [`DeviceTime::idle_causes`].
pub const IDLE_CAUSES: [Portion; 5] = [
    portion("Host late", Some(5), "The host had not begun to launch the next op"),
    portion("Launching", Some(3), "The host was inside the call that launches the next op"),
    portion("Queued", Some(6), "The next op was launched, and waited for the driver, an event or another process"),
    portion("In graph", Some(4), "Between two ops of one graph launch"),
    portion("Unknown", None, "The launch of the next op was not recorded"),
];

/// How a device's time divides, in nanoseconds. Ops that overlap count once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceTime {
    pub compute: i64,
    pub exposed_communication: i64,
    pub exposed_memory: i64,
    /// Exposed or not.
    pub communication: i64,
    /// In the order of [`IDLE_CAUSES`].
    pub idle_causes: [i64; 5],
}

impl DeviceTime {
    pub fn idle(&self) -> i64 {
        self.idle_causes.into_iter().fold(0, i64::saturating_add)
    }

    /// In the order of [`TIME_PARTS`].
    pub fn parts(&self) -> [i64; 4] {
        [self.compute, self.exposed_communication, self.exposed_memory, self.idle()]
    }

    /// From the first op's start to the last op's end.
    pub fn span(&self) -> i64 {
        self.parts().into_iter().fold(0, i64::saturating_add)
    }

    /// The share of communication time during which compute ran.
    pub fn overlap(&self) -> Option<f64> {
        (self.communication > 0).then(|| 1.0 - self.exposed_communication as f64 / self.communication as f64)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            compute: self.compute.saturating_add(other.compute),
            exposed_communication: self.exposed_communication.saturating_add(other.exposed_communication),
            exposed_memory: self.exposed_memory.saturating_add(other.exposed_memory),
            communication: self.communication.saturating_add(other.communication),
            idle_causes: std::array::from_fn(|cause| self.idle_causes[cause].saturating_add(other.idle_causes[cause])),
        }
    }
}

/// Every device, in the order of ranks, with its time in the range.
#[derive(Serialize, Deserialize)]
pub struct GetDevices(pub Option<SessionRange>);
call!(GetDevices => Vec<DeviceInfo>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceInfo {
    pub id: DeviceId,
    pub process: Option<ProcessId>,
    /// Such as "Rank 3 · GPU 3".
    pub title: String,
    /// From its first op to its last, whatever range was asked for.
    pub extent: SessionRange,
    pub time: DeviceTime,
    pub has_steps: bool,
    /// Whether the host recorded Python's calls, which slows it.
    pub has_python_stacks: bool,
}

#[derive(Serialize, Deserialize)]
pub struct GetLaunches(pub Scope);
call!(GetLaunches => Launches);

/// Of the ops that start in a scope.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launches {
    pub ops: u64,
    pub ops_without_launch: u64,
    pub ops_in_graphs: u64,
    pub calls: u64,
    pub graph_calls: u64,
    /// The sum of the calls' lengths.
    pub call_time: i64,
    /// The sum, and the median, of the times from a call's end to its first op's start.
    pub delay: i64,
    pub median_delay: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum GpuChart {
    /// The shares of [`TIME_PARTS`] over time, in so many bins.
    Use(u32),
    /// The ops that are launched and have not started, over time, in so many bins.
    QueueDepth(u32),
    LaunchDelays,
    /// Each step's busy and idle time.
    Steps,
    /// The device time of decode steps, against their requests.
    Decode,
    /// The device time of steps with prefill, against their tokens.
    Prefill,
}

#[derive(Serialize, Deserialize)]
pub struct GetGpuChart(pub Scope, pub GpuChart);
call!(GetGpuChart => Plot);

/// The slowest step at a point of [`GpuChart::Steps`], [`GpuChart::Decode`] or [`GpuChart::Prefill`].
#[derive(Serialize, Deserialize)]
pub struct FindStep {
    pub scope: Scope,
    pub chart: GpuChart,
    pub x: f64,
}
call!(FindStep => Option<Place>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum GpuList {
    IdleByFunction,
    LongestGaps,
    BlockingCalls,
    Kernels,
    Operators,
    Steps,
    Collectives,
    /// Each rank's waits in collectives, and the delay that it caused.
    Ranks,
    /// What the scope's device did longer than its peers.
    Excess,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct GpuTable(pub Scope, pub GpuList);
table_request!(GpuTable);

/// The hidden columns that start each [`GpuTable`].
pub const PLACE_COLUMNS: [&str; 6] = ["track", "index", "start", "end", "run", "device"];

pub fn cells_of_place(place: Option<Place>, device: DeviceId) -> [Value; PLACE_COLUMNS.len()] {
    let (slice, time) = match place {
        Some(Place::Slice(slice)) => (Some(slice), None),
        Some(Place::Time(time) | Place::Thread(_, time)) => (None, Some(time)),
        Some(Place::Both(slice, time)) => (Some(slice), Some(time)),
        None => (None, None),
    };
    [
        slice.map(|slice| slice.track.0).into(),
        slice.map(|slice| slice.index).into(),
        time.map(|time| time.start.0).into(),
        time.map(|time| time.end.0).into(),
        device.run.0.into(),
        device.index.into(),
    ]
}

/// Where a row of a [`GpuTable`] is on the timeline.
pub fn place_of_row(cells: &[Value]) -> Option<Place> {
    let pair = |first: usize| cells.get(first)?.integer().zip(cells.get(first + 1)?.integer());
    let slice = pair(0).map(|(track, index)| SliceRef { track: TrackId(track as u32), index: index as u32 });
    let time = pair(2).map(|(start, end)| SessionRange::new(SessionTime(start), SessionTime(end)));
    slice.map(|slice| time.map_or(Place::Slice(slice), |time| Place::Both(slice, time))).or(time.map(Place::Time))
}

pub fn device_of_row(cells: &[Value]) -> Option<DeviceId> {
    Some(DeviceId { run: RunId(cells.get(4)?.integer()? as u32), index: cells.get(5)?.integer()? as u32 })
}

/// Device time under the host stacks that launched it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceStacks(pub Scope);
tree_request!(DeviceStacks);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum StepMeasure {
    DelayCaused,
    Wait,
    Idle,
    Compute,
    Span,
}

impl StepMeasure {
    pub const ALL: [Self; 5] = [Self::DelayCaused, Self::Wait, Self::Idle, Self::Compute, Self::Span];

    pub fn name(self) -> &'static str {
        match self {
            Self::DelayCaused => "Delay caused",
            Self::Wait => "Wait for others",
            Self::Idle => "Idle",
            Self::Compute => "Compute",
            Self::Span => "Device span",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::DelayCaused => "The longest wait in each collective at which this rank arrived last, added up",
            Self::Wait => "The time that this rank spent in collectives beyond their transfers",
            Self::Idle => "The time that the device was idle before the step's ops",
            Self::Compute => "The time that the step's compute kernels were running",
            Self::Span => "From the start of the step's first op to the end of its last",
        }
    }
}

/// A measure for each rank and step, in a grid of at most `rows` by `columns`.
#[derive(Serialize, Deserialize)]
pub struct GetRankMap {
    pub range: Option<SessionRange>,
    pub measure: StepMeasure,
    pub rows: u32,
    pub columns: u32,
}
call!(GetRankMap => RankMap);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankMap {
    /// The title of each row's first device.
    pub rows: Vec<String>,
    /// The number of each column's first step.
    pub columns: Vec<u32>,
    /// Row by row. A cell that covers several ranks or steps has their largest, so that an outlier always shows.
    pub cells: Vec<Option<RankCell>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankCell {
    pub device: DeviceId,
    /// `None` for a device with no steps, whose whole time is one cell.
    pub step: Option<u32>,
    pub value: i64,
    pub place: Place,
}

#[derive(Serialize, Deserialize)]
pub struct GetPairing;
call!(GetPairing => Pairing);

/// How well the ranks' collectives could be paired.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pairing {
    pub collectives: u64,
    /// Communication ops that have no partner, or of which the ranks have unequal numbers.
    pub unpaired_ops: u64,
    /// The median time between a collective's first and last end, as the runs are drawn now.
    pub end_spread: Option<i64>,
    /// Set when the ends lie far apart even with the ranks aligned, so that the waits mean little.
    pub doubt: Option<String>,
    /// Whether [`AlignRanks`] would bring the ends closer.
    pub can_align: bool,
}

/// Moves the ranks' runs so that their collectives end together.
#[derive(Serialize, Deserialize)]
pub struct AlignRanks;
call!(AlignRanks => Summary);

/// What a slice has to do with a device.
#[derive(Serialize, Deserialize)]
pub struct GetDeviceLinks(pub SliceRef);
call!(GetDeviceLinks => DeviceLinks);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceLinks {
    /// Of an op: the call that launched it, and the operator around that, with their names.
    pub launch: Option<(SliceRef, String)>,
    pub operator: Option<(SliceRef, String)>,
    /// Of a host slice: the first op that was launched within it, how many were, and the sum of their lengths.
    pub launched: Option<(SliceRef, u64, i64)>,
    /// Of a slice of another run, such as a server's step: its time, if a device was recorded then.
    pub meanwhile: Option<SessionRange>,
}
