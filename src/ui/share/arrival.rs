//! Brings back what belongs to files as they are opened: from their saved page, the browser's storage and the address.

use std::collections::{BTreeMap, BTreeSet};

use futures_channel::oneshot;
use tracedrop_base::{Failure, RunKey, SourceId};
use tracedrop_protocol::session::{RunInfo, SourceInfo, Summary};
use tracedrop_protocol::share::{ReadKeys, snapshot_ending};

use super::annotations::{all_runs, sorted, subjects};
use super::awaited::missing;
use super::format_1::{self, OldView};
use super::saved_view::{Run, from_value, parse_versioned};
use super::{Address, Investigation, SavedView};
use crate::state::run_word;
use crate::storage;

/// What a load has just added. Closing a file adds nothing.
#[derive(Default)]
pub struct Arrived {
    pub has_files: bool,
    /// The path of the saved page among them, and the names of the files that came out of it.
    pub page: Option<(String, Vec<String>)>,
    /// Without those of a baseline.
    pub sources: Vec<SourceId>,
}

/// The key of the item which says that a database of this size has been given notes.
fn noted_key(source: &SourceInfo) -> String {
    format!("tracedrop.noted-size.{}", source.bytes)
}

/// The files of the large databases that a note would be on, and whose keys have not been read.
fn unread_files(summary: &Summary) -> Vec<&SourceInfo> {
    let unread: Vec<_> = subjects(summary).into_iter().filter(|run| run.key.is_none()).map(|run| run.id).collect();
    summary.sources.iter().filter(|source| source.run.is_some_and(|run| unread.contains(&run))).collect()
}

/// The open run that came from the file, or the snapshot, that `saved` names.
fn find_by_file<'a>(summary: &'a Summary, saved: &Run, taken: &BTreeSet<String>) -> Option<&'a RunInfo> {
    let (side, _) = summary.sides().find(|&(_, is_baseline)| is_baseline == saved.baseline)?;
    let ending = snapshot_ending(saved.key.parse::<RunKey>().ok()?);
    let files = side.sources.iter().filter(|source| source.name.ends_with(&ending));
    let files = files.chain(side.sources.iter().filter(|source| source.name == saved.file));
    let mut runs = files.flat_map(SourceInfo::runs).filter_map(|run| side.run(run));
    runs.find(|run| run.plain_name == saved.name && !taken.contains(&run_word(run)))
}

impl Investigation {
    fn is_open(self, key: &str) -> bool {
        self.annotations.current_key(key).is_some()
    }

    /// A view of either format. A view of format 1 comes with whether it is for the open files, if it says.
    async fn parse(self, json: &str) -> Result<(SavedView, Option<bool>), Failure> {
        let (value, version) = parse_versioned(json)?;
        if version > 1 {
            return Ok((from_value(value)?, None));
        }
        let old = OldView::new(value)?;
        let (is_for_these, summary) = (old.is_for_open_files(self.app).await?, self.app.summary.get_clone());
        Ok((old.migrate(&summary, sorted(subjects(&summary).into_iter().map(run_word))), is_for_these))
    }

    /// For a view whose files are known to be the open ones, though their content differs: a snapshot, a database without
    /// its deleted rows, or the whole of what a preview showed the beginning of. Returns whether any did differ.
    fn follow_files(self, view: &mut SavedView, prefers_files: bool) -> bool {
        let (summary, mut renamed) = (self.app.summary.get_clone(), BTreeMap::new());
        let is_settled = |run: &&Run| !prefers_files && self.is_open(&run.key);
        let mut taken: BTreeSet<_> =
            view.runs.iter().map(|run| run.key.clone()).filter(|key| self.is_open(key)).collect();
        for saved in view.runs.iter().filter(|run| !is_settled(run)) {
            if let Some(key) = find_by_file(&summary, saved, &taken).map(run_word) {
                taken.insert(key.clone());
                renamed.insert(saved.key.clone(), key);
            }
        }
        view.rekey(&renamed);
        !renamed.is_empty()
    }

    /// Shows what the user did on the preview of the files that are now open.
    pub fn show_previewed(self, mut view: SavedView) -> oneshot::Receiver<()> {
        self.follow_files(&mut view, false);
        self.show(view)
    }

    /// Notes need the keys of what they are on, and a large database has none until it has been read whole.
    pub(super) fn read_keys_for_notes(self) {
        let summary = self.app.summary.get_clone_untracked();
        if !unread_files(&summary).is_empty() {
            unread_files(&summary).into_iter().for_each(|source| _ = storage::set(&noted_key(source), ""));
            self.tasks.push(self.app.change(ReadKeys));
        }
    }

    pub fn welcome(
        self,
        saved_views: impl Future<Output = Result<Vec<String>, Failure>> + 'static,
        links: Vec<String>,
        arrived: Arrived,
    ) -> oneshot::Receiver<()> {
        self.change(async move {
            let (views, fingerprints) = (saved_views.await?, format_1::fingerprints_to_look_up(self.app).await?);
            let has_new_pages = !views.is_empty() && self.page_views.replace(views.clone()) != views;
            let summary = self.app.summary.get_clone();
            let has_notes = |source: &&SourceInfo| storage::get(&noted_key(source)).is_some();
            let may_have_notes = has_new_pages
                || unread_files(&summary).iter().any(has_notes)
                || self.awaited.view.with(|view| view.as_ref().is_some_and(|view| !view.runs.is_empty()))
                || format_1::stored(&summary, &fingerprints).next().is_some();
            if may_have_notes && !unread_files(&summary).is_empty() {
                self.app.change(ReadKeys).await;
            }
            let summary = self.app.summary.get_clone();
            let known = self.known_keys.replace(all_runs(&summary).map(run_word).collect());
            let new: BTreeSet<_> = all_runs(&summary).map(run_word).filter(|key| !known.contains(key)).collect();
            self.links.set(links);

            // The engine still has the view of an earlier page when other files are added.
            let is_page = has_new_pages || arrived.page.is_some() && !views.is_empty();
            let origin = is_page.then(|| storage::hash(&String::from_iter(views.iter().map(|json| json.trim()))));
            let sources = summary.sources.iter().filter(|source| arrived.sources.contains(&source.id));
            let runs = sources.filter(|source| source.is_recording).flat_map(SourceInfo::runs);
            let mut keys: BTreeSet<_> = runs.filter_map(|run| summary.run(run)).map(run_word).collect();
            keys.extend(new.iter().filter(|_| arrived.has_files).cloned());
            self.annotations.add_origin(&keys, &origin);
            if let Some((page, files)) = &arrived.page {
                self.pages_of_files.update(|pages| pages.extend(files.iter().map(|name| (name.clone(), page.clone()))));
            }
            let was_edited_in_format_1 = format_1::take_stored(self.annotations, &summary, &fingerprints);
            if let Some((origin, (last, earlier))) = origin.filter(|_| has_new_pages).zip(views.split_last()) {
                for json in earlier {
                    self.take_annotations(json, &origin, false).await?;
                }
                self.restore(self.take_annotations(last, &origin, was_edited_in_format_1).await?).await?;
            }
            match Address::current().view {
                Some(json) if known.is_empty() => self.follow_address(&json, false, true).await,
                _ => self.continue_awaited(&new).await,
            }
        })
    }

    /// Copies the markers and notes of a saved page's view, and returns the rest of it. They are copied once, and from
    /// then on the reader's edits count.
    async fn take_annotations(self, json: &str, origin: &str, is_copied: bool) -> Result<SavedView, Failure> {
        let (mut view, _) = self.parse(json).await?;
        self.follow_files(&mut view, true);
        let (markers, notes) = (std::mem::take(&mut view.markers), std::mem::take(&mut view.notes));
        let owners: Vec<_> = view.runs.iter().map(|run| self.annotations.owner(&run.key, Some(origin))).collect();
        let copy = || is_copied || self.annotations.add(markers, notes, Some(origin));
        storage::only_once(&format!("{} {}", storage::hash(json.trim()), owners.join(" ")), copy);
        Ok(view)
    }

    /// `is_own` is for an entry of this tab's history, and `is_first` for the address that the page was loaded with.
    pub(super) async fn follow_address(self, json: &str, is_own: bool, is_first: bool) -> Result<(), Failure> {
        let (mut view, is_for_these) = self.parse(json).await?;
        // The files of a link may have been recorded anew. The place still makes sense then, but what was written does not.
        if !self.links.with(Vec::is_empty) && self.follow_files(&mut view, false) {
            view = view.without_annotations();
        }
        let summary = self.app.summary.get_clone();
        let missing = missing(&view, &summary, |key| self.is_open(key)).len();
        // The first files of a run do not yet give it its key.
        let recordings = || view.files.iter().filter(|file| !file.extra);
        let has_a_part = || recordings().any(|it| it.is_in(&summary)) && !recordings().all(|it| it.is_in(&summary));
        let has_any = view.runs.iter().any(|run| self.is_open(&run.key))
            || has_a_part()
            || view.runs.is_empty() && missing < view.files.len().max(1);
        if !is_for_these.unwrap_or(has_any) && self.links.with(Vec::is_empty) {
            self.awaited.forget();
            return if is_own || is_first { Ok(()) } else { Err(Failure::new("the link is for other files")) };
        } else if is_own {
            return self.restore(view.place_only()).await;
        }
        let waits = missing > 0 && self.links.with(Vec::is_empty);
        self.awaited.view.set(waits.then(|| view.clone().without_annotations()));
        self.restore(view).await
    }

    /// Shows more of a view that waits for its files, if some of them have come. `new` has the keys of the new runs.
    async fn continue_awaited(self, new: &BTreeSet<String>) -> Result<(), Failure> {
        let Some(mut view) = self.awaited.view.get_clone() else { return Ok(()) };
        let is_new = |key: &str| self.annotations.current_key(key).is_some_and(|key| new.contains(&key));
        if missing(&view, &self.app.summary.get_clone(), |key| self.is_open(key)).is_empty() {
            self.awaited.view.set(None);
        } else if !view.runs.iter().any(|run| is_new(&run.key)) {
            return Ok(());
        }
        // What the user has pinned or hidden while waiting stays.
        let mut tracks = self.capture().tracks.unwrap_or_default();
        tracks.add(view.tracks.take().unwrap_or_default(), is_new);
        self.restore(SavedView { tracks: Some(tracks), ..view }).await
    }
}
