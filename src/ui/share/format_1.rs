//! Migrates what version 0.1.0 saved: the views in pages and links, and the markers and notes in the browser's storage.
//!
//! Format 1 named a run by its title, had one note for all open runs, and knew files by a hash of a few of their pieces.

use std::collections::{BTreeMap, BTreeSet};

use js_sys::Reflect;
use tracedrop_base::format::unique_name;
use tracedrop_base::{Failure, RunId};
use tracedrop_protocol::serving;
use tracedrop_protocol::session::{RunInfo, Summary};
use tracedrop_protocol::share::GetFormat1Fingerprints;
use wasm_bindgen::JsValue;

use super::annotations::Annotations;
use super::saved_view::{Note, SavedView, from_value, parse_versioned, to_json};
use crate::app::App;
use crate::state::{run_word, told_apart};
use crate::storage;

/// In the browser's storage, a run's fingerprint follows it.
const STORED_PREFIX: &str = "tracedrop.view.";

/// The controls that name runs, with the places of the words that do.
const RUN_WORDS: [(&str, &[usize]); 11] = [
    ("profile.event", &[0]),
    ("profile.process", &[0]),
    ("profile.thread", &[0]),
    ("serving.run", &[0]),
    ("scheduling.run", &[0]),
    ("scheduling.thread", &[0]),
    ("scheduling.links", &[0]),
    ("scheduling.wait", &[0, 3]),
    ("mesh.run", &[0]),
    ("compare.before", &[1]),
    ("compare.after", &[1]),
];

/// A view of format 1, whose runs still go by their titles.
pub struct OldView {
    view: SavedView,
    notes: String,
    /// In an address, the sum of the fingerprints of the files that it is for.
    recording: Option<String>,
}

/// The titles that version 0.1.0 gave the open runs: `perf.data #2` for a namesake, or `capture_2` for a serving capture.
fn old_titles(summary: &Summary) -> Vec<(String, &RunInfo)> {
    let mut taken = BTreeSet::new();
    let name = |run: &RunInfo| {
        unique_name(&run.plain_name, &mut |name| taken.insert(name.to_owned()) || !run.has(serving::PAGE))
    };
    told_apart(summary.runs.iter().map(name)).zip(&summary.runs).collect()
}

/// A side of a comparison went by its title in the Compare page's list. It is now `open` or `baseline`, and a run.
fn side_words(title: &str, summary: &Summary) -> [String; 2] {
    let of_baseline = title.strip_suffix(" (baseline)").zip(summary.baseline.as_deref());
    let (side, (title, summary)) = of_baseline.map_or(("open", (title, summary)), |found| ("baseline", found));
    let is_named = |run: &&RunInfo| {
        run.plain_name == title || summary.sources.iter().any(|source| source.is_of(run.id) && source.name == title)
    };
    [side.to_owned(), summary.recordings().find(is_named).map(run_word).unwrap_or_default()]
}

impl OldView {
    pub fn new(value: JsValue) -> Result<Self, Failure> {
        let take = |field: &str| {
            let text = Reflect::get(&value, &field.into()).ok()?.as_string();
            Reflect::delete_property(&value.clone().into(), &field.into()).ok().and(text)
        };
        let (notes, recording) = (take("notes").unwrap_or_default(), take("recording"));
        Ok(Self { view: from_value(value)?, notes, recording })
    }

    /// `None` if it does not say which files it is for.
    pub async fn is_for_open_files(&self, app: App) -> Result<Option<bool>, Failure> {
        let Some(recording) = &self.recording else { return Ok(None) };
        let sum = app.call(&GetFormat1Fingerprints).await?.iter().fold(0, |sum, (_, one)| one.wrapping_add(sum));
        Ok(Some(*recording == format!("{sum:x}")))
    }

    /// For the runs that are open now. Its note is taken to be about all of them.
    pub fn migrate(self, summary: &Summary, note_runs: Vec<String>) -> SavedView {
        let (Self { mut view, notes, .. }, titles) = (self, old_titles(summary));
        let find = |title: &str| titles.iter().find(|(known, _)| known == title);
        // A lone run answered to any name, since its file may have been renamed. It must not take the clocks of the runs
        // that a crop left out, though.
        if view.clocks.len() > 1 {
            view.clocks.retain(|clock| find(&clock.run).is_some());
        }
        let rename = |title: &mut String| {
            if let Some((_, run)) = find(title).or(titles.first().filter(|_| titles.len() == 1)) {
                *title = run_word(run);
            }
        };
        view.run_fields().into_iter().for_each(rename);
        for (key, places) in RUN_WORDS {
            let Some(words) = view.controls.as_mut().and_then(|controls| controls.get_mut(key)) else { continue };
            if *words != ["slices"] {
                words.iter_mut().enumerate().filter(|(place, _)| places.contains(place)).for_each(|(_, it)| rename(it));
            }
            if let Some(side) = words.first().filter(|_| key.starts_with("compare.")).map(|it| side_words(it, summary))
            {
                words.splice(..1, side);
            }
        }
        view.notes.extend((!notes.is_empty()).then_some(Note { runs: note_runs, text: notes }));
        SavedView { version: SavedView::new().version, ..view }
    }
}

/// Those of the open runs, or none if nothing is stored under any. Working them out takes 10 ms for each file.
pub async fn fingerprints_to_look_up(app: App) -> Result<Vec<(RunId, u64)>, Failure> {
    if storage::keys_starting(STORED_PREFIX).is_empty() {
        Ok(Vec::new())
    } else {
        app.call(&GetFormat1Fingerprints).await
    }
}

/// Copies what is stored for the open runs into `annotations`, each thing once, and returns whether anything is stored.
///
/// The old items stay, because a page that version 0.1.0 saved still holds that version, and looks for them.
pub fn take_stored(annotations: Annotations, summary: &Summary, fingerprints: &[(RunId, u64)]) -> bool {
    let (mut notes, mut is_any_stored) = (BTreeMap::<String, Vec<String>>::new(), false);
    for (run, OldView { view, notes: text, .. }) in stored(summary, fingerprints) {
        is_any_stored = true;
        for mut marker in view.markers {
            marker.time.run = run_word(run);
            let what = format!("{} {}", annotations.owner(&marker.time.run, None), to_json(&marker));
            storage::only_once(&what, || annotations.add(vec![marker], Vec::new(), None));
        }
        notes.entry(text).or_default().push(run_word(run));
    }
    // The one note was copied to every run that was open when anything was edited, so the runs that have it are its set.
    for (text, runs) in notes.into_iter().filter(|(text, _)| !text.is_empty()) {
        let owners: BTreeSet<_> = runs.iter().map(|run| annotations.owner(run, None)).collect();
        storage::only_once(&to_json(&(owners, &text)), || annotations.add(Vec::new(), vec![Note { runs, text }], None));
    }
    is_any_stored
}

pub fn stored<'a>(summary: &'a Summary, fingerprints: &[(RunId, u64)]) -> impl Iterator<Item = (&'a RunInfo, OldView)> {
    fingerprints.iter().filter_map(|&(run, fingerprint)| {
        let (value, _) = parse_versioned(&storage::get(&format!("{STORED_PREFIX}{fingerprint:x}"))?).ok()?;
        summary.run(run).zip(OldView::new(value).ok())
    })
}
