//! What a cached analysis was made from, and which of that a change to the trace has touched.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::RunId;
use tracedrop_model::{Provenance, Run, TrackData};

use crate::{OpenRun, Trace};

const EVENTS: u8 = 1;
const SYMBOLS: u8 = 1 << 1;
const DRAWN: u8 = 1 << 2;
const SHIFT: u8 = 1 << 3;
const SETTINGS: u8 = 1 << 4;
/// The list of files, the baseline and all else, which every change is taken to touch.
const OTHER: u8 = 1 << 5;

/// The parts of a trace that an analysis reads. Each includes [`Self::EVENTS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inputs {
    parts: u8,
    /// `None` is all runs, and so also which runs there are.
    run: Option<RunId>,
}

impl Inputs {
    /// What was recorded, on its own clock, with the ids of its processes, threads, tracks and slices.
    pub const EVENTS: Self = Self::with(EVENTS);
    /// The stacks of samples and the names of their frames, which change when a binary is added.
    pub const SYMBOLS: Self = Self::with(SYMBOLS);
    /// The tracks that sampled stacks are drawn on, and their labels.
    pub const DRAWN: Self = Self::with(DRAWN);
    /// Where runs lie on the shared axis. Whatever takes or gives session time reads these.
    pub const SHIFTS: Self = Self::with(SHIFT);
    pub const SETTINGS: Self = Self::with(SETTINGS);
    /// For what no change may outlast.
    pub const ALL: Self = Self::with(u8::MAX);

    const fn with(parts: u8) -> Self {
        Self { parts: parts | EVENTS, run: None }
    }

    pub const fn and(self, other: Self) -> Self {
        Self::with(self.parts | other.parts)
    }

    /// The same parts of one run alone.
    pub const fn of_run(self, run: RunId) -> Self {
        Self { run: Some(run), ..self }
    }
}

/// The parts that differ between two states of a trace.
pub(crate) struct Changes {
    /// For the runs that both have.
    by_run: FxHashMap<RunId, u8>,
    of_any_run: u8,
}

impl Changes {
    pub fn between(earlier: &Trace, later: &Trace) -> Self {
        let of_trace = OTHER | if earlier.settings == later.settings { 0 } else { SETTINGS };
        let runs = later.runs().iter().filter_map(|run| {
            let mesh_parts = |trace: &Trace| {
                let mesh = trace.meshes.get(&run.id)?;
                Some((mesh.tasks.as_ref().map(Rc::as_ptr), mesh.metrics.as_ref().map(Rc::as_ptr)))
            };
            let of_mesh = if mesh_parts(earlier) == mesh_parts(later) { 0 } else { EVENTS };
            Some((run.id, of_trace | of_mesh | differences(earlier.run(run.id)?, run)))
        });
        let by_run: FxHashMap<_, _> = runs.collect();
        let has_same_runs = earlier.runs().iter().map(|run| run.id).eq(later.runs().iter().map(|run| run.id));
        let of_any_run = by_run.values().fold(of_trace, |all, parts| all | parts);
        Self { by_run, of_any_run: if has_same_runs { of_any_run } else { u8::MAX } }
    }

    pub fn affect(&self, inputs: Inputs) -> bool {
        let changed = inputs.run.map_or(self.of_any_run, |run| self.by_run.get(&run).copied().unwrap_or(u8::MAX));
        changed & inputs.parts != 0
    }
}

/// A change to a run is made on a copy, which goes on sharing the big parts that it leaves alone.
fn differences(earlier: &OpenRun, later: &OpenRun) -> u8 {
    let mut parts = if earlier.shift() == later.shift() { 0 } else { SHIFT };
    if earlier.name != later.name || !earlier.has_ids_of(later) {
        parts |= EVENTS;
    }
    if Rc::ptr_eq(&earlier.run, &later.run) {
        return parts;
    }
    if !has_same_events(earlier, later) {
        parts |= EVENTS;
    }
    if !earlier.stacks.resolved.is(&later.stacks.resolved) {
        parts |= SYMBOLS;
    }
    for (before, after) in earlier.tracks.iter().zip(&later.tracks) {
        parts |= match (&before.data, &after.data) {
            (TrackData::Slices(before), TrackData::Slices(after)) if before.is(after) => 0,
            (TrackData::Counter(before), TrackData::Counter(after)) if before.is(after) => 0,
            (TrackData::Slices(_), _) if before.provenance == Provenance::Derived => DRAWN,
            _ => EVENTS,
        };
    }
    parts
}

/// Apart from the contents of their tracks.
fn has_same_events(earlier: &Run, later: &Run) -> bool {
    (earlier.sampled.is(&later.sampled) && earlier.schedule.is(&later.schedule) && earlier.flows.is(&later.flows))
        && (earlier.rank, earlier.range, earlier.tracks.len()) == (later.rank, later.range, later.tracks.len())
        && (&earlier.processes, &earlier.threads, &earlier.metadata)
            == (&later.processes, &later.threads, &later.metadata)
}
