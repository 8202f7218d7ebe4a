//! Traffic on a mesh network-on-chip. Time is cut into *frames*, numbered from simulated time 0.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tracedrop_base::mesh::{Classes, Facet, Filter, Link, MeshSize, Part};
use tracedrop_base::{RunId, SessionRange, SessionTime, Shift, SliceRef};

use crate::{call, table_request};

pub const PAGE: &str = "Mesh";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Counting {
    /// Each hop once, in the direction that it went.
    Physical,
    /// As Akita's tracer counts: each hop in two frames or more, and from receiver to sender.
    Recorded,
}

/// How far counts can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Basis {
    LinkTasks,
    /// Hops are rebuilt from the switches that each flit went through.
    SwitchTasks,
    /// The tracer's numbers, halved and turned around.
    Estimate,
    /// The tracer's numbers.
    Tracer,
    /// The numbers of a later layout, whose writers are not known to count twice.
    Folder,
}

#[derive(Serialize, Deserialize)]
pub struct DescribeMesh {
    pub run: RunId,
    pub counting: Counting,
}
call!(DescribeMesh => MeshInfo);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeshInfo {
    pub size: MeshSize,
    pub basis: Basis,
    pub classes: Classes,
    /// For each class, whether any flit has it.
    pub occurring: Vec<bool>,
    /// From the first frame with traffic to the last, within `counted`.
    pub frames: Range<u32>,
    /// The time on the run's own clock whose traffic was all counted. A window narrows it.
    pub counted: Range<i64>,
    pub frame_ns: i64,
    /// Of the run. Frame 0 starts at zero on its own clock.
    pub shift: Shift,
    /// The flits that one channel of a link can carry in a frame.
    pub channel_capacity: f64,
    pub has_tasks: bool,
    /// Whether the tasks tell where flits came from and went to.
    pub has_flits: bool,
}

impl MeshInfo {
    pub fn time_of(&self, frames: &Range<u32>) -> SessionRange {
        let edge = |frame: u32| self.shift.to_session(self.frame_ns.saturating_mul(frame.into()));
        SessionRange::new(edge(frames.start), edge(frames.end))
    }

    /// Those of [`Self::frames`] that `range` touches.
    pub fn frames_in(&self, range: Option<SessionRange>) -> Range<u32> {
        let range = self.shift.to_own(range.unwrap_or(SessionRange::ALL));
        let clamped = |frame: i64| frame.clamp(self.frames.start.into(), self.frames.end.into()) as u32;
        let last = range.end.saturating_sub(1).max(range.start);
        clamped(range.start.div_euclid(self.frame_ns))..clamped(last.div_euclid(self.frame_ns).saturating_add(1))
    }

    /// How long `frames` last, in frames, without the parts that a window cuts off.
    pub fn length_of(&self, frames: &Range<u32>) -> f64 {
        let edge = |frame: u32| self.frame_ns.saturating_mul(frame.into());
        match edge(frames.end).min(self.counted.end) - edge(frames.start).max(self.counted.start) {
            length @ 1.. => length as f64 / self.frame_ns as f64,
            _ => frames.len().max(1) as f64,
        }
    }

    /// The flits that the channels of a link that pass `filter` can carry in a frame.
    pub fn capacity(&self, filter: &Filter) -> f64 {
        let channels = self.classes.channels.iter().filter(|channel| !filter.hides(Facet::Channel, channel));
        self.channel_capacity * channels.count().max(1) as f64
    }
}

/// Which flits are counted, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub run: RunId,
    pub counting: Counting,
    pub filter: Filter,
}

/// Traffic in some frames.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Period {
    pub traffic: Traffic,
    pub frames: Range<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct GetLinkLoads(pub Period);
call!(GetLinkLoads => LinkLoads);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkLoads {
    /// Those that carried anything, in order, with their flits.
    pub links: Vec<(Link, f64)>,
    /// The flits that a link could have carried.
    pub capacity: f64,
}

/// Flits over time, in at most `most_bars` bars of whole frames, on one part or the whole mesh.
#[derive(Serialize, Deserialize)]
pub struct GetTrafficHistory {
    pub period: Period,
    pub part: Option<Part>,
    pub stacked_by: Facet,
    pub most_bars: u32,
}
call!(GetTrafficHistory => History);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub frames: Range<u32>,
    /// The last bar may have fewer.
    pub frames_per_bar: u32,
    /// One for each value that occurs anywhere in the run, so that every history has the same.
    pub layers: Vec<Layer>,
    /// For each bar, the highest utilisation of one link in one frame.
    pub saturation: Vec<f64>,
    /// The flits that the links concerned can carry in a frame.
    pub capacity: f64,
}

impl History {
    pub fn bar_frames(&self, bar: usize) -> Range<u32> {
        let start = self.frames.start + bar as u32 * self.frames_per_bar;
        start..start.saturating_add(self.frames_per_bar).min(self.frames.end)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub name: String,
    /// For each bar, the mean flits in a frame.
    pub flits: Vec<f64>,
}

/// Links by load. The hidden columns `source` and `target` hold node ids.
#[derive(Clone, Serialize, Deserialize)]
pub struct RankLinks(pub Period);
table_request!(RankLinks);

/// The load across the middle of the mesh, each way.
#[derive(Clone, Serialize, Deserialize)]
pub struct ListBisections(pub Period);
table_request!(ListBisections);

/// Flits by where they entered and left the mesh: those that crossed `through`, or else all.
/// The hidden columns `source` and `target` hold node ids.
#[derive(Clone, Serialize, Deserialize)]
pub struct ListMeshFlows {
    pub period: Period,
    pub through: Option<Part>,
}
table_request!(ListMeshFlows);

#[derive(Serialize, Deserialize)]
pub struct GetTrafficMatrix(pub Period);
call!(GetTrafficMatrix => Matrix);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    /// On a large mesh rows and columns are blocks, this many tiles across.
    pub block_side: u16,
    pub blocks: MeshSize,
    /// A row for each source and a column for each destination, by id.
    pub flits: Vec<u32>,
}

/// The reply has the number of flits that made 0, 1, 2… hops.
#[derive(Serialize, Deserialize)]
pub struct GetHopCounts(pub Period);
call!(GetHopCounts => Vec<u64>);

/// Percentiles of the flits' latency and of its parts.
#[derive(Clone, Serialize, Deserialize)]
pub struct ListFlitLatencies(pub Period);
table_request!(ListFlitLatencies);

/// The first task of a part from `from` on, or else its last.
#[derive(Serialize, Deserialize)]
pub struct FindMeshTask {
    pub run: RunId,
    pub part: Part,
    pub from: SessionTime,
}
call!(FindMeshTask => Option<SliceRef>);

/// The reply is a zip archive of a `meshmetrics` folder.
#[derive(Serialize, Deserialize)]
pub struct ExportMeshMetrics(pub RunId);
call!(ExportMeshMetrics => Vec<u8>);
