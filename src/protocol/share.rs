//! Writing what is open to a file, and finding it again.

use serde::{Deserialize, Serialize};
use tracedrop_base::{RunId, Selection, SessionRange, SliceRef, TrackId};

use crate::call;
use crate::call_tree::Tree;

/// Of a saved page's files together, compressed. A browser holds their base64 as one string.
pub const MOST_SAVED_BYTES: u64 = 250_000_000;

/// The name of the file, and so of the run, that holds a crop of the run `name`.
pub fn cropped_name(name: &str) -> String {
    format!("{}.crop.json", name.trim_end_matches(".crop.json").replace('/', "-"))
}

/// The files that a saved page can hold. Those that were not used are never among them.
#[derive(Serialize, Deserialize)]
pub struct GetSavableFiles;
call!(GetSavableFiles => Vec<SavableFile>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavableFile {
    pub name: String,
    /// As stored now.
    pub bytes: u64,
    pub kind: FileKind,
    pub is_baseline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileKind {
    Recording,
    /// With symbol lists.
    Binary,
    SourceCode,
}

/// Asks for a file, which is written outside the engine's memory.
#[derive(Clone, Serialize, Deserialize)]
pub enum WriteExport {
    ChromeJson(Selection),
    /// The lines of a saved page that hold the files of these kinds, and the symbols that were resolved.
    Files(Vec<FileKind>),
    /// The same lines for a crop, with Chrome JSON for each run.
    CroppedFiles(Selection),
    /// A line `root;…;leaf weight` for each stack.
    Folded(Box<Tree>),
    /// A database with every SQL table that has rows.
    Sqlite,
}

#[derive(Serialize, Deserialize)]
pub struct GetOrigins;
call!(GetOrigins => Origins);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origins {
    /// For each run, a hash of its file's content. The file's name plays no part.
    pub fingerprints: Vec<(RunId, u64)>,
    /// The view in the saved page that was opened last, as JSON.
    pub saved_view: Option<String>,
}

/// The slice of this name that comes nearest to `time`, among those that touch it.
#[derive(Serialize, Deserialize)]
pub struct FindSlice {
    pub track: TrackId,
    pub time: SessionRange,
    /// It may go on with the slice's detail.
    pub name: String,
}
call!(FindSlice => Option<SliceRef>);
