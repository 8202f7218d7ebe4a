//! What a simulation recorded of its mesh network-on-chip: tasks, a folder of counts, or both.
//!
//! Tasks keep Akita's times, seconds as floats, because which frame its tracer picks depends on their rounding.

mod builder;
mod sameness;
pub mod tracer;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::mesh::{Classes, Facet, Link, MeshSize, Part, TRACER_TYPES, Tile};

pub use self::builder::{Plane, Stage, TasksBuilder};
pub use self::sameness::{Fingerprint, Origin};
use crate::TrackIx;

/// It is kept beside its run, since the folder may arrive after the tasks.
#[derive(Clone, Default)]
pub struct Mesh {
    pub tasks: Option<Rc<Tasks>>,
    pub metrics: Option<Rc<Metrics>>,
}

impl Mesh {
    /// A task trace may be of a system with no mesh.
    pub fn has_network(&self) -> bool {
        self.metrics.is_some() || self.tasks.as_ref().is_some_and(|tasks| !tasks.hops.is_empty())
    }
}

#[derive(Default)]
pub struct Tasks {
    pub fingerprint: Fingerprint,
    /// The smallest that holds every switch and endpoint.
    pub size: MeshSize,
    /// The tracer's types, then any others. With several layers or networks, each is a channel.
    pub classes: Classes,
    /// Whether there were no link tasks, so that the hops come from switch tasks.
    pub hops_are_rebuilt: bool,
    /// By link, then start.
    pub hops: Vec<Hop>,
    /// By start.
    pub flits: Vec<Flit>,
    /// Where a switch's or a link's own tasks are drawn.
    pub tracks: FxHashMap<Part, TrackIx>,
}

impl Tasks {
    /// The classes of the tracer's counts. It has no layers, and takes a type that it does not know for its first.
    pub fn traced_classes(&self) -> Classes {
        if self.hops_are_rebuilt { Classes::of_tracer_without_types() } else { Classes::of_tracer() }
    }

    /// `hop`, with its class among [`Self::traced_classes`].
    pub fn traced(&self, hop: &Hop) -> Hop {
        let kind = self.classes.value_of(hop.class, Facet::Type);
        Hop { class: if kind < TRACER_TYPES.len() { kind as u32 } else { 0 }, ..*hop }
    }
}

/// One flit on one link, in its true direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hop {
    pub link: Link,
    pub start: f64,
    pub end: f64,
    pub class: u32,
    pub route: Option<Route>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Route {
    pub source: Tile,
    pub destination: Tile,
}

/// One flit's way through the mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flit {
    pub route: Route,
    pub start: f64,
    pub end: f64,
    pub class: u32,
    pub hops: u32,
    /// In picoseconds; NaN where the tasks do not tell.
    pub latency: Latency,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latency {
    pub total: f64,
    /// Until it is in the first switch.
    pub injection: f64,
    pub switches: f64,
    /// Between switches: on the wire and in the ports' buffers.
    pub links: f64,
    /// After it has left the last switch.
    pub ejection: f64,
}

/// A `meshmetrics` folder.
#[derive(PartialEq)]
pub struct Metrics {
    pub size: MeshSize,
    pub frame_ns: i64,
    /// With the empty ones at the end.
    pub frame_count: u32,
    pub classes: Classes,
    /// In the order of [`Count::key`], and none is zero.
    pub counts: Vec<Count>,
}

impl Metrics {
    /// Whether it has the first layout, which Akita's tracer writes.
    pub fn is_from_tracer(&self) -> bool {
        self.classes.transfers.is_empty()
    }
}

/// The flits of one class on one link in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count {
    pub link: Link,
    pub frame: u32,
    pub class: u32,
    /// Whole, except in an estimate.
    pub flits: f64,
}

impl Count {
    pub fn key(&self) -> (Link, u32, u32) {
        (self.link, self.frame, self.class)
    }

    /// Sorts `counts` and adds up those with the same key.
    pub fn merge(counts: &mut Vec<Self>) {
        counts.sort_unstable_by_key(Self::key);
        counts.dedup_by(|next, kept| {
            let is_same = next.key() == kept.key();
            if is_same {
                kept.flits += next.flits;
            }
            is_same
        });
    }
}

pub fn picoseconds(seconds: f64) -> f64 {
    (seconds * 1e12).round()
}

pub fn seconds(nanoseconds: i64) -> f64 {
    nanoseconds as f64 / 1e9
}
