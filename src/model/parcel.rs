//! Carries a decoded file from one of the page's workers to another, as they share no memory.
//!
//! A parcel has a run's parts as they lie in memory, with the arguments still packed, so that every id in them keeps its
//! meaning. Only this program writes parcels and none is ever saved, so unlike a snapshot it is neither checked nor stable.

use serde::{Deserialize, Serialize};
use tracedrop_base::{Role, RunKey, TimeRange};

use crate::args::StoredArgs;
use crate::{ArgsId, Column, Flow, Labels, Problems, Process, Run, Shared, Source, Strings, Thread, Track};

#[derive(Serialize, Deserialize)]
struct Parcel<'a> {
    role: Role,
    problems: Problems,
    digest: Option<RunKey>,
    #[serde(borrow)]
    run: Option<Events<'a>>,
}

/// The fields of a [`Run`] that has no stacks and no schedule.
#[derive(Serialize, Deserialize)]
struct Events<'a> {
    name: String,
    key: RunKey,
    rank: Option<u32>,
    host: Option<String>,
    range: Option<TimeRange>,
    recording_start: Option<i64>,
    /// In the order of their ids.
    #[serde(borrow)]
    strings: Vec<&'a str>,
    labels: Labels,
    args: StoredArgs<'a>,
    processes: Vec<Process>,
    threads: Vec<Thread>,
    tracks: Vec<Track>,
    flows: Shared<Column<Flow>>,
    metadata: Vec<(String, ArgsId)>,
}

impl<'a> Events<'a> {
    /// The run is taken apart field by field, so that a new field does not compile until it has been given a place.
    fn of(run: &'a Run) -> Option<Self> {
        #[rustfmt::skip]
        let Run {
            name, key, rank, host, range, recording_start, strings, labels, args, processes, threads, tracks, flows,
            metadata, stacks, sampled, schedule, encoding: None, is_from_query: false, may_grow: false, snapshot_of: None,
            // Only a run with samples or a schedule has these.
            thread_labels: _, stack_tracks: _, lead_in: _, single_threaded_when_whole: _,
            // Worked out when first asked for.
            span_families: _,
        } = run else { return None };
        if !sampled.is_empty() || schedule.is_some() || !stacks.locations.is_empty() {
            return None;
        }
        Some(Self {
            name: name.clone(),
            key: key.known()?,
            rank: *rank,
            host: host.clone(),
            range: *range,
            recording_start: *recording_start,
            strings: strings.iter().map(|(_, text)| text).collect(),
            labels: labels.clone(),
            args: args.stored(),
            processes: processes.clone(),
            threads: threads.clone(),
            tracks: tracks.clone(),
            flows: flows.clone(),
            metadata: metadata.clone(),
        })
    }

    fn into_run(self) -> Run {
        let mut strings = Strings::default();
        self.strings.iter().for_each(|text| _ = strings.intern(text));
        Run {
            name: self.name,
            key: self.key.into(),
            rank: self.rank,
            host: self.host,
            range: self.range,
            recording_start: self.recording_start,
            strings,
            labels: self.labels,
            args: self.args.into(),
            processes: self.processes,
            threads: self.threads,
            tracks: self.tracks,
            flows: self.flows,
            metadata: self.metadata,
            ..Run::default()
        }
    }
}

/// `None` for a run that has more than events, and for several runs.
pub fn pack(source: &Source, runs: &[Run]) -> Option<Vec<u8>> {
    let run = match runs {
        [] => None,
        [run] => Some(Events::of(run)?),
        _ => return None,
    };
    let parcel = Parcel { role: source.role.clone(), problems: source.problems.clone(), digest: source.digest, run };
    postcard::to_stdvec(&parcel).ok()
}

/// `file` is the source as it was before it was decoded.
pub fn unpack(file: &Source, parcel: &[u8]) -> (Source, Vec<Run>) {
    let Parcel { role, problems, digest, run } = postcard::from_bytes(parcel).expect("this program packed it");
    let format = file.format.filter(|_| !matches!(role, Role::Skipped(_)));
    (Source { role, problems, digest, format, ..file.clone() }, run.into_iter().map(Events::into_run).collect())
}
