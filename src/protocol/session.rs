//! Opening files, and the description of what is open.

use serde::{Deserialize, Serialize};
use tracedrop_base::{
    Problem, ProcessId, Role, RunId, RunKey, SessionRange, Settings, Shift, SourceId, ThreadId, Totals, TrackId,
    TrackKind,
};

use crate::call;
use crate::domain::{Relevance, RunDomain};

/// Adds files to what is open. `paths` has one entry for each file, with `/` between folders.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Open {
    pub paths: Vec<String>,
    pub settings: Settings,
    /// The files become the baseline or, if they hold no recording, are added to it.
    pub is_baseline: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Opened {
    pub summary: Summary,
    /// The sources that this call added, unreadable and skipped ones too.
    pub added: Vec<SourceId>,
    /// Set when none of them could be used. It names the files and the causes.
    pub error: Option<String>,
}

/// Closes one thing that is open. The other runs keep their ids and their places on the time axis.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Close {
    /// With the files that hold it. Its binaries and source files stay. A query's tracks go together.
    Run(RunId),
    /// What is left is what the other files would have given by themselves.
    File(SourceId),
}
call!(Close => Summary);

/// Moves one run along the time axis.
#[derive(Serialize, Deserialize)]
pub struct SetShift {
    pub run: RunId,
    pub shift: Shift,
}
call!(SetShift => Summary);

/// Keeps a query's track where its recording is on the time axis.
#[derive(Serialize, Deserialize)]
pub struct Follow {
    pub run: RunId,
    pub leader: RunId,
}
call!(Follow => Summary);

/// Lists these runs in this order. A page that is about one run starts with the first that suits it.
#[derive(Serialize, Deserialize)]
pub struct ArrangeRuns(pub Vec<RunId>);
call!(ArrangeRuns => Summary);

/// Changes settings; an empty value removes its key.
#[derive(Serialize, Deserialize)]
pub struct ChangeSettings(pub Settings);
call!(ChangeSettings => Summary);

/// The top-level keys of a run's file that are not events, as (key, text).
#[derive(Serialize, Deserialize)]
pub struct GetMetadata(pub RunId);
call!(GetMetadata => Vec<(String, String)>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Covers every event.
    pub range: SessionRange,
    /// Where the view opens: `range` without the stray events that precede a recording.
    pub focus: SessionRange,
    /// As they were opened, unless [`ArrangeRuns`] has said otherwise.
    pub runs: Vec<RunInfo>,
    /// By id. Closing a file leaves a gap in the ids.
    pub sources: Vec<SourceInfo>,
    pub settings: Settings,
    pub baseline: Option<Box<Summary>>,
}

impl Summary {
    pub fn run(&self, id: impl Into<Option<RunId>>) -> Option<&RunInfo> {
        let id = id.into()?;
        self.runs.iter().find(|run| run.id == id)
    }

    pub fn source(&self, id: SourceId) -> Option<&SourceInfo> {
        self.sources.iter().find(|source| source.id == id)
    }

    /// What is open and then its baseline, each with whether it is the baseline.
    pub fn sides(&self) -> impl Iterator<Item = (&Self, bool)> {
        [(self, false)].into_iter().chain(self.baseline.as_deref().map(|baseline| (baseline, true)))
    }

    /// The runs that have events, as opposed to queries' tracks and tables that are only there to be queried.
    pub fn recordings(&self) -> impl Iterator<Item = &RunInfo> {
        self.runs.iter().filter(|run| !run.is_from_query).filter(|run| {
            run.range.is_some() || run.totals.samples > 0 || run.has(crate::mesh::PAGE) || run.has(crate::serving::PAGE)
        })
    }

    pub fn tracks(&self) -> impl Iterator<Item = &TrackInfo> {
        self.runs.iter().flat_map(RunInfo::tracks)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunInfo {
    pub id: RunId,
    /// Its title, which tells it from every other open recording: `before/perf.data`.
    pub name: String,
    /// Its title if it had no namesakes: `perf.data`.
    pub plain_name: String,
    /// `None` for a query's track, and for a large database of plain tables until something has asked for its key.
    pub key: Option<RunKey>,
    /// If it is open in several encodings, the keys that the poorer ones would have by themselves.
    pub other_keys: Vec<RunKey>,
    /// It was made from a query's result, to be drawn, and is no recording.
    pub is_from_query: bool,
    /// For a query's track, the recording that its rows are of. Shifting one shifts both.
    pub follows: Option<RunId>,
    /// Its number among the processes of a distributed job.
    pub rank: Option<u32>,
    pub host: Option<String>,
    /// Turns the file's own times into session time, and back.
    pub shift: Shift,
    /// Runs with the same number share a clock and line up. Each clock is drawn from its own first event.
    pub clock: u32,
    /// `None` for a run with no events, such as a plain database.
    pub range: Option<SessionRange>,
    pub totals: Totals,
    /// The file does not tell how many samples there were, so `totals.samples` counts weighted stacks.
    pub counts_stacks: bool,
    /// Its tracks of sampled stacks are empty, or have names from before a binary came.
    pub has_stacks_to_draw: bool,
    /// Those that apply to it.
    pub domains: Vec<RunDomain>,
    /// In display order.
    pub processes: Vec<ProcessInfo>,
}

impl RunInfo {
    /// Whether the domain of this name applies to it.
    pub fn has(&self, domain: &str) -> bool {
        self.domains.iter().any(|own| own.name == domain)
    }

    /// Whether it was recorded for what the domain of this name shows.
    pub fn is_about(&self, domain: &str) -> bool {
        self.domains.iter().any(|own| own.name == domain && own.relevance == Relevance::Main)
    }

    /// For a query's track, the name of the query, which may have given a track to each of several recordings.
    pub fn query_name(&self) -> Option<&str> {
        self.tracks().next().filter(|_| self.is_from_query).map(|track| &*track.title)
    }

    /// The heading of `totals.samples`, and what it means.
    pub fn samples_heading(&self) -> (&'static str, &'static str) {
        if self.counts_stacks { ("Stacks", "Call stacks with a weight") } else { ("Samples", "Sampled call stacks") }
    }

    pub fn tracks(&self) -> impl Iterator<Item = &TrackInfo> {
        self.processes.iter().flat_map(|process| &process.tracks)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessInfo {
    /// `None` for the group of tracks that belong to the whole run.
    pub id: Option<ProcessId>,
    /// With the pid and any labels, ready to show.
    pub title: String,
    /// In display order, and never empty.
    pub tracks: Vec<TrackInfo>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrackInfo {
    pub id: TrackId,
    /// With the tid, ready to show.
    pub title: String,
    /// What a track of a known producer shows.
    pub explanation: Option<String>,
    pub kind: TrackKind,
    pub thread: Option<ThreadId>,
    pub shape: TrackShape,
    /// It has recorded slices, which count when no tracks are selected.
    pub is_in_statistics: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TrackShape {
    Slices {
        count: u32,
        rows: u32,
    },
    /// `min` and `max` are 0 when every point is a gap.
    Counter {
        count: u32,
        min: f64,
        max: f64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceInfo {
    pub id: SourceId,
    /// Of a file that holds several runs, the first.
    pub run: Option<RunId>,
    pub further_runs: Vec<RunId>,
    /// The path as it was opened; a member of an archive is under the archive's path.
    pub name: String,
    /// `None` when it was not recognised.
    pub format: Option<String>,
    /// As stored, so before any decompression.
    pub bytes: u64,
    /// Files that were opened together have the same number, and later ones a higher.
    pub batch: u32,
    pub role: Role,
    /// It holds a part of its run, as opposed to a binary or a source file that only describes one.
    pub is_recording: bool,
    /// It is of no use yet, but may be when another file is opened, as a binary is with its recording.
    pub is_waiting: bool,
    pub sql_schema: Option<String>,
    /// Its tables are worth charting, as those of a collector's raw events are not.
    pub has_curves: bool,
    pub problems: Vec<Problem>,
}

impl SourceInfo {
    pub fn runs(&self) -> impl Iterator<Item = RunId> {
        self.run.into_iter().chain(self.further_runs.iter().copied())
    }

    pub fn is_of(&self, run: RunId) -> bool {
        self.run == Some(run) || self.further_runs.contains(&run)
    }

    /// Its own path and those above it. The file that the user picked is one of them, unless that was a saved page.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.name.match_indices('/').map(|(end, _)| &self.name[..end]).chain([&*self.name])
    }

    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }
}
