//! What the timeline draws, at the resolution of its pixels.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tracedrop_base::{Buckets, ProcessId, RunId, SessionRange, SessionTime, SliceKind, SliceRef, TrackId};

use crate::call;
use crate::paint::{Coloring, Paint};
use crate::search::SliceSearch;

/// An entry in the tree of runs, processes and tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Node {
    Run(RunId),
    Process(RunId, Option<ProcessId>),
    Track(TrackId),
}

/// One horizontal band of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Lane {
    Row(TrackId, u32),
    Counter(TrackId),
    /// The one of [`GetLanes::stacks`] that starts with this counter.
    Stack(TrackId),
    /// `None` is everything that is open.
    Activity(Option<Node>),
}

#[derive(Serialize, Deserialize)]
pub struct GetLanes {
    pub buckets: Buckets,
    /// Ascending.
    pub lanes: Vec<Lane>,
    /// The counters of each stack, from the bottom.
    pub stacks: Vec<Vec<TrackId>>,
    pub coloring: Coloring,
    pub search: Option<(SliceSearch, Misses)>,
}
call!(GetLanes => Lanes);

/// What becomes of the slices that a search does not find.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Misses {
    #[default]
    Dim,
    Hide,
    Keep,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lanes {
    pub buckets: Buckets,
    /// In the order of the request.
    pub lanes: Vec<(Lane, LaneData)>,
    pub labels: Vec<String>,
}

impl Lanes {
    pub fn get(&self, lane: Lane) -> Option<&LaneData> {
        self.lanes.binary_search_by_key(&lane, |&(lane, _)| lane).ok().map(|index| &self.lanes[index].1)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LaneData {
    /// `dimmed` lies behind `pieces`. Each is in order of time.
    Row { pieces: Vec<Piece>, dimmed: Vec<Piece> },
    /// The first step may precede the buckets. The last value holds until `end`.
    Counter { steps: Vec<Step>, end: SessionTime },
    /// For each counter, its sum with those below it, at the moments when the whole stack is lowest and highest. `range`
    /// holds these sums at all times.
    Stack { levels: Vec<Vec<Step>>, end: SessionTime, range: (f64, f64) },
    /// For each bucket, how many slices and counter points are in it.
    Activity(Vec<u32>),
}

/// The slices of a row that start in one bucket, shown as the last of them: no other can reach beyond the bucket.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub index: u32,
    pub start: SessionTime,
    pub dur: i64,
    pub kind: SliceKind,
    pub paint: Paint,
    /// Into [`Lanes::labels`], for a slice that may be wide enough to carry it.
    pub label: Option<u32>,
    pub count: u32,
    /// How long before `start` the first of them starts.
    pub lead: i64,
}

impl Piece {
    pub fn end(&self) -> SessionTime {
        self.start + self.dur
    }
}

/// The points of a counter in one bucket. NaN is a gap.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// Of the first.
    pub ts: SessionTime,
    pub low: f64,
    pub high: f64,
    pub last: f64,
}

#[derive(Serialize, Deserialize)]
pub struct LocateSlice(pub SliceRef);
call!(LocateSlice => LocatedSlice);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LocatedSlice {
    pub slice: SliceRef,
    pub run: RunId,
    pub row: u32,
    pub time: SessionRange,
    pub kind: SliceKind,
    /// With its detail.
    pub name: String,
    pub category: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct GetNeighbour {
    pub slice: SliceRef,
    pub toward: Toward,
    /// The flow to stay on where several pass through the slice.
    pub chain: Option<u32>,
}
call!(GetNeighbour => Option<Neighbour>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Toward {
    Parent,
    FirstChild,
    /// On the same row.
    Previous,
    Next,
    FlowSource,
    FlowTarget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Neighbour {
    pub slice: SliceRef,
    pub chain: Option<u32>,
}

/// The slices at the other ends of a slice's own arrows.
#[derive(Serialize, Deserialize)]
pub struct GetFlowEnds(pub SliceRef);
call!(GetFlowEnds => FlowEnds);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FlowEnds {
    pub sources: SomeSlices,
    pub targets: SomeSlices,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SomeSlices {
    /// The earliest few.
    pub listed: Vec<LocatedSlice>,
    pub left_out: u64,
}

/// How deep each track of more than `least` rows is within `range`.
#[derive(Serialize, Deserialize)]
pub struct GetDepths {
    pub range: SessionRange,
    pub least: u32,
}
call!(GetDepths => Vec<(TrackId, Depth)>);

/// Numbers of rows, from the top of a track.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Depth {
    /// Down to the last that has any slice in view.
    pub occupied: u32,
    /// Those that are worth their height. The slices of further rows are few, and lie under those of the last of these.
    pub shown: u32,
}

/// The flows to draw beside those through the selected slice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlowChoice {
    pub all: bool,
    pub categories: BTreeSet<String>,
}

/// The arrows that cross `range`: the chains `through` a slice, and those chosen that have an end on one of `tracks`.
#[derive(Serialize, Deserialize)]
pub struct GetArrows {
    pub range: SessionRange,
    /// Ascending.
    pub tracks: Vec<TrackId>,
    pub through: Option<SliceRef>,
    pub choice: FlowChoice,
}
call!(GetArrows => Arrows);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arrows {
    /// From and to the slice itself.
    pub own: Vec<Arrow>,
    /// The rest of its chains.
    pub through: Vec<Arrow>,
    pub chosen: Vec<Arrow>,
    /// Where there are too many to read, an even sample is given, and this counts the rest.
    pub left_out: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrow {
    pub from: ArrowEnd,
    pub to: ArrowEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArrowEnd {
    pub track: TrackId,
    pub row: u32,
    pub ts: SessionTime,
}

/// The flow categories whose name holds this text. A flow that has no category goes by its name.
#[derive(Serialize, Deserialize)]
pub struct GetFlowCategories(pub String);
call!(GetFlowCategories => FlowCategories);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FlowCategories {
    /// With their numbers of arrows, the largest first.
    pub listed: Vec<(String, u64)>,
    pub left_out: u64,
}
