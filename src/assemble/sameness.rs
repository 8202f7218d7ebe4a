//! The one rule for "the same recording".
//!
//! Two runs are the same recording if they have the same key, or if their content proves that they are two encodings of
//! the same events. Two files of one format that hold equally much and still differ are never one recording.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use tracedrop_base::{Role, RunId, SourceId};
use tracedrop_import::Detail;
use tracedrop_model::{Pace, Run, Source};
use tracedrop_trace::{OpenRun, Trace};

use crate::{mesh, serving};

/// A recording whose files are listed, and which is in no run yet.
pub struct Arrival {
    pub run: Run,
    pub files: Vec<SourceId>,
    pub detail: Detail,
}

/// What an arrival is compared with.
pub struct Open<'a> {
    pub trace: &'a Trace,
    /// Runs that are about to be replaced, and do not count.
    pub vacant: &'a [RunId],
    /// The sources that were decoded together with the arrival.
    pub changed: &'a BTreeSet<SourceId>,
}

/// How an arrival stands to the open run of the same recording.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    /// It has the same key.
    Copy,
    Poorer,
    Equal,
    Richer,
    /// Each has something that the other lacks.
    Completes,
}

impl From<Ordering> for Likeness {
    fn from(arrival_to_open: Ordering) -> Self {
        match arrival_to_open {
            Ordering::Less => Self::Poorer,
            Ordering::Equal => Self::Equal,
            Ordering::Greater => Self::Richer,
        }
    }
}

pub type Match = Option<(RunId, Likeness)>;

/// The ways in which content proves that two encodings hold the same events.
const PROOFS: [fn(&Open, &mut Arrival) -> Match; 5] =
    [same_as_snapshot, same_fingerprint, mesh::same_simulation, serving::same_capture, serving::same_system_trace];

impl<'a> Open<'a> {
    pub fn runs(&self) -> impl Iterator<Item = &'a OpenRun> + Clone {
        self.trace.runs().iter().filter(|run| !run.is_from_query && !self.vacant.contains(&run.id))
    }

    pub fn source(&self, id: SourceId) -> &'a Source {
        &self.trace.sources[id.0 as usize]
    }
}

pub async fn find(open: &Open<'_>, arrival: &mut Arrival, pace: &Pace) -> Match {
    read_keys_of_lookalikes(open, arrival, pace).await;
    let key = arrival.run.key.known();
    if let Some(copy) = open.runs().find(|run| key.is_some() && run.key.known() == key) {
        return Some((copy.id, Likeness::Copy));
    }
    let (run, likeness) = PROOFS.iter().find_map(|prove| prove(open, arrival))?;
    let first = open.source(arrival.files[0]);
    let is_rival = |source: &Source| source.is_of(run) && source.role == Role::Events && source.format == first.format;
    // The runs of one file are different recordings too, however alike they are.
    let is_different = first.is_of(run) || likeness == Likeness::Equal && open.trace.sources.iter().any(is_rival);
    (!is_different).then_some((run, likeness))
}

/// A large database has no key until it is read whole, which only another of the very same size makes worthwhile.
async fn read_keys_of_lookalikes(open: &Open<'_>, arrival: &Arrival, pace: &Pace) {
    let size = |source: &Source| Some(source.database.as_ref().filter(|_| source.role == Role::Tables)?.main.size());
    let Some(own) = size(open.source(arrival.files[0])) else { return };
    for source in open.trace.sources.iter().filter(|source| size(source) == Some(own)) {
        if let Some(run) = open.runs().find(|run| source.run == Some(run.id)) {
            run.key.read(pace).await;
            arrival.run.key.read(pace).await;
        }
    }
}

/// The encodings of a perf or ftrace recording have a fingerprint of the times and threads of their events.
fn same_fingerprint(open: &Open, arrival: &mut Arrival) -> Match {
    let new = arrival.run.encoding?;
    let mut encodings = open.runs().filter_map(|run| Some((run.id, run.encoding?)));
    let (run, known) = encodings.find(|(_, known)| known.fingerprint == new.fingerprint)?;
    Some((run, new.richness.cmp(&known.richness).into()))
}

/// A saved page may hold a snapshot in place of a recording's own files, which have more.
fn same_as_snapshot(open: &Open, arrival: &mut Arrival) -> Match {
    let stands_for =
        |snapshot: &Run, other: &Run| snapshot.snapshot_of.is_some() && snapshot.snapshot_of == other.key.known();
    open.runs().find_map(|run| {
        let poorer = stands_for(&arrival.run, run).then_some(Likeness::Poorer);
        poorer.or(stands_for(run, &arrival.run).then_some(Likeness::Richer)).map(|likeness| (run.id, likeness))
    })
}
