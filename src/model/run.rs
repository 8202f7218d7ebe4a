//! One recording of one system.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use tracedrop_base::{RunKey, TimeRange, Totals, TrackKind};

use crate::cpu_time::Streak;
use crate::{
    ArgsId, ArgsStore, Column, LabelId, Labels, LazyKey, Point, SampledEvent, Schedule, Shared, SliceTrack,
    StackTracks, Stacks, StrId, Strings,
};

macro_rules! indexes {
    ($($name:ident),*) => {$(
        /// A place in its run's list, and so not unique across runs as the ids of an open run are.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

pub(crate) use indexes;

indexes!(ProcessIx, ThreadIx, TrackIx);

/// A pid or tid as the file has it. It is a label: it may be 0, negative or a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OsId {
    Number(i64),
    Text(StrId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub pid: OsId,
    pub name: Option<StrId>,
    /// What tells processes of one name apart, such as "GPU 0".
    pub labels: Option<StrId>,
    pub sort_index: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub tid: OsId,
    pub process: Option<ProcessIx>,
    pub name: Option<StrId>,
    pub sort_index: Option<i64>,
}

/// A label of samples, such as Go's `pprof.Do` gives. Each set of labels is a thread, in a format that has no others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ThreadLabel {
    pub thread: ThreadIx,
    pub key: StrId,
    pub value: StrId,
}

/// Where a track's contents come from, and so where they count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Provenance {
    Recorded,
    /// The producer's own sums, such as clang's `Total …`: in SQL, but left out of statistics.
    Sums,
    /// Worked out by us to be drawn: in neither SQL's `slice` and `counter` nor statistics.
    Derived,
    /// The producer's values, which are wrong: in SQL, while a derived track is drawn in its place.
    Superseded,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Track {
    pub kind: TrackKind,
    /// A thread's own track has none.
    pub name: Option<StrId>,
    pub process: Option<ProcessIx>,
    pub thread: Option<ThreadIx>,
    pub provenance: Provenance,
    pub data: TrackData,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum TrackData {
    Slices(Shared<SliceTrack>),
    /// By time.
    Counter(Shared<Column<Point>>),
}

impl Track {
    #[inline]
    pub fn slices(&self) -> Option<&SliceTrack> {
        match &self.data {
            TrackData::Slices(slices) => Some(slices),
            _ => None,
        }
    }

    pub fn points(&self) -> Option<&Column<Point>> {
        match &self.data {
            TrackData::Counter(points) => Some(points),
            _ => None,
        }
    }

    /// Whether SQL's `slice` and `counter` hold this track's contents.
    pub fn is_in_tables(&self) -> bool {
        self.provenance != Provenance::Derived
    }

    /// The number of rows that this track gives SQL's `slice`.
    pub fn slice_rows(&self) -> usize {
        self.slices().filter(|_| self.is_in_tables()).map_or(0, |track| track.slices.len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SliceIx {
    pub track: TrackIx,
    pub index: u32,
}

/// An arrow between two slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flow {
    pub from: SliceIx,
    pub to: SliceIx,
    pub label: LabelId,
    /// Arrows with the same number form one chain; they are consecutive and in time order.
    pub chain: u32,
}

/// Tells that two files of different formats hold one recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    /// A hash of what all its encodings have.
    pub fingerprint: u64,
    /// The encoding with the highest supplies the events.
    pub richness: u32,
}

/// A clone shares the events, samples, stacks and arguments, so symbols or drawn stacks are added to a clone.
#[derive(Clone, Default)]
pub struct Run {
    /// What its reader calls it, mostly after its file. Another run may have the same.
    pub name: String,
    pub key: LazyKey,
    /// Its number among the processes of a distributed job.
    pub rank: Option<u32>,
    pub host: Option<String>,
    pub encoding: Option<Encoding>,
    /// It was made from a query's result, to be drawn, and is no recording.
    pub is_from_query: bool,
    /// More of its files may be opened later, so ids are left free for what they hold.
    pub may_grow: bool,
    /// From the first event to the end of the last, both included. `None` when there are no events.
    pub range: Option<TimeRange>,
    /// When the recording proper began, if stray events precede it.
    pub recording_start: Option<i64>,
    pub strings: Strings,
    pub labels: Labels,
    pub args: ArgsStore,
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    /// By thread.
    pub thread_labels: Vec<ThreadLabel>,
    pub tracks: Vec<Track>,
    pub flows: Shared<Column<Flow>>,
    /// What the file holds beside its events, by key.
    pub metadata: Vec<(String, ArgsId)>,
    pub stacks: Stacks,
    /// Each has samples, and the first is the default.
    pub sampled: Shared<Vec<SampledEvent>>,
    /// If switches were recorded.
    pub schedule: Shared<Option<Schedule>>,
    pub stack_tracks: StackTracks,
    pub span_families: crate::spans::Families,
    /// In a crop, the threads that samples from just before it had on a CPU when it began.
    pub lead_in: Vec<(ThreadIx, Streak)>,
    /// In a crop, what [`Self::single_threaded`] gave for the whole recording.
    pub single_threaded_when_whole: Option<Vec<Option<ProcessIx>>>,
    /// In a snapshot with all the events of a recording, the key of that recording.
    pub snapshot_of: Option<RunKey>,
}

impl Run {
    /// The number of rows that this run gives SQL's `flow`. The arrows between derived tracks come after those.
    pub fn flow_rows(&self) -> usize {
        self.flows.partition_point(|flow| self.tracks[flow.from.track.index()].is_in_tables())
    }

    pub fn totals(&self) -> Totals {
        let in_tables = self.tracks.iter().filter(|track| track.is_in_tables());
        Totals {
            slices: self.tracks.iter().map(|track| track.slice_rows() as u64).sum(),
            counter_points: in_tables.filter_map(Track::points).map(|points| points.len() as u64).sum(),
            flows: self.flow_rows() as u64,
            samples: self.sample_count(),
        }
    }

    fn sample_count(&self) -> u64 {
        let counts = |shares| self.sampled.iter().filter(move |event| event.shares_samples == shares);
        let [own, shared] = [false, true].map(|shares| counts(shares).map(SampledEvent::total_count));
        own.sum::<u64>() + shared.max().unwrap_or(0)
    }

    #[inline]
    pub fn name_of(&self, label: LabelId) -> &str {
        &self.strings[self.labels[label].name]
    }

    pub fn text(&self, id: Option<StrId>) -> Option<&str> {
        id.map(|id| &self.strings[id])
    }

    pub fn labels_of(&self, thread: ThreadIx) -> &[ThreadLabel] {
        let before = |thread: u32| self.thread_labels.partition_point(|label| label.thread.0 < thread);
        &self.thread_labels[before(thread.0)..before(thread.0 + 1)]
    }

    pub fn os_id_text(&self, id: OsId) -> Cow<'_, str> {
        match id {
            OsId::Number(number) => number.to_string().into(),
            OsId::Text(text) => self.strings[text].into(),
        }
    }

    /// SQL's `track.name`.
    pub fn track_name(&self, track: &Track) -> Cow<'_, str> {
        let thread = track.thread.map(|thread| &self.threads[thread.index()]);
        match (self.text(track.name.or(thread.and_then(|thread| thread.name))), thread) {
            (None, Some(thread)) => format!("Thread {}", self.os_id_text(thread.tid)).into(),
            (name, _) => name.unwrap_or_default().into(),
        }
    }

    /// The names of the call stack whose leaf is the frame `id`, leaf first. A slice's `sf` and `esf` are such ids.
    pub fn stack_from(&self, id: &str) -> Vec<&str> {
        let stack = self.strings.find(id).and_then(|id| self.stacks.named.get(&id));
        self.stacks.names_of(stack.copied()).collect()
    }
}
