//! Writing what is open to a file, and finding it again.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tracedrop_base::{RunId, RunKey, Selection, SessionRange, SliceRef, SourceId, TrackId};

use crate::call;
use crate::call_tree::{Step, Tree};
use crate::session::Summary;

/// Of a saved page's files together, compressed. A browser holds their base64 as one string.
pub const MOST_SAVED_BYTES: u64 = 250_000_000;

/// How the name of a snapshot's file ends. A saved page has one in place of the files of a run that it holds in part.
pub fn snapshot_ending(of_run: RunKey) -> String {
    format!(".{:.8}.snapshot", of_run.to_string())
}

/// Everything that a saved page could hold, or with a selection everything that a crop to it could.
#[derive(Serialize, Deserialize)]
pub struct ListSavable(pub Option<Selection>);
call!(ListSavable => SavableList);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavableList {
    pub items: Vec<Savable>,
    /// The tracks that have nothing in the selection's time, which a crop leaves out.
    pub tracks_outside: Vec<TrackId>,
    /// The runs that the selection does not touch. One that is ticked all the same goes in whole.
    pub runs_outside: Vec<RunId>,
}

/// The runs that would go in as snapshots, and not as their own files.
#[derive(Serialize, Deserialize)]
pub struct ListSnapshots(pub Saving);
call!(ListSnapshots => BTreeSet<Item>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Savable {
    pub item: Item,
    pub kind: Kind,
    pub title: String,
    /// Its files, or the keys of its metadata.
    pub parts: Vec<String>,
    /// Of its files, as they are stored now.
    pub bytes: u64,
    /// The host that the names of its files or tracks give away, whatever else is left out.
    pub named_host: Option<String>,
    /// It goes in unless the user says otherwise.
    pub is_usual: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Item {
    Run {
        id: RunId,
        is_baseline: bool,
    },
    File {
        id: SourceId,
        is_baseline: bool,
    },
    EmbeddedSource,
    /// With environments, and the prompts and replies of a benchmark.
    CommandLines,
    /// The rest of what files say beside their events, such as the host's name.
    OtherMetadata,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Recording,
    /// No recording came from it.
    OtherFile,
    /// With symbol lists.
    Binary,
    SourceCode,
    /// Something inside the recordings.
    Contents,
}

/// What goes into a saved page. Nothing else does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Saving {
    pub items: BTreeSet<Item>,
    /// It does not apply to the baseline.
    pub crop: Option<Selection>,
    pub without_tracks: BTreeSet<TrackId>,
}

/// Asks for a file, which is written outside the engine's memory.
#[derive(Clone, Serialize, Deserialize)]
pub enum WriteExport {
    ChromeJson(Selection),
    /// The lines of a saved page that hold its files.
    PageFiles(Saving),
    /// A line `root;…;leaf weight` for each stack that goes through the node at the end of the path.
    Folded(Box<Tree>, Vec<Step>),
    /// A database with every SQL table that has rows.
    Sqlite,
}

/// The views in the saved pages that were opened last, as JSON. An archive may hold several.
#[derive(Serialize, Deserialize)]
pub struct GetSavedViews;
call!(GetSavedViews => Vec<String>);

/// For each run, the hash under which version 0.1.0 stored its markers and notes. It reads parts of each file again.
#[derive(Serialize, Deserialize)]
pub struct GetFormat1Fingerprints;
call!(GetFormat1Fingerprints => Vec<(RunId, u64)>);

/// Works out the keys of the large databases, which are not read whole when they are opened.
#[derive(Serialize, Deserialize)]
pub struct ReadKeys;
call!(ReadKeys => Summary);

/// The slice of this name that comes nearest to `time`, among those that touch it.
#[derive(Serialize, Deserialize)]
pub struct FindSlice {
    pub track: TrackId,
    pub time: SessionRange,
    /// It may go on with the slice's detail.
    pub name: String,
}
call!(FindSlice => Option<SliceRef>);
