//! The markers and notes that belong to what is open.
//!
//! Each has *owners*, and shows only while all of them are open. An owner is a run's key or, for a run that came in a saved
//! page, `KEY@PAGE`. So a saved page shows what its sender put there and what its reader added, and never mixes with notes
//! on the same recording from elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tracedrop_base::{RunId, SessionRange, format};
use tracedrop_protocol::session::{RunInfo, Summary};

use super::entries::{Content, Entries, Keyed};
use super::saved_view::{Marker, Note};
use crate::app::App;
use crate::dom::prelude::*;
use crate::state::{Controls, run_word};

/// A marker on the time axis. Its runs go by their keys.
#[derive(Clone, PartialEq)]
pub struct ShownMarker {
    pub marker: Marker,
    pub time: SessionRange,
    entry: Keyed,
}

/// A note on a set of open runs, which go by their keys.
#[derive(Clone, PartialEq)]
pub struct ShownNote {
    pub note: Note,
    /// Several if tabs edited it at the same moment.
    entries: Vec<Keyed>,
}

/// The hash of a saved page's view, or `None` for a recording's own files.
type Origin = Option<String>;

/// The markers that were deleted last, until that is undone. It outlives the files, as closing them can be undone too.
#[derive(Clone, Copy)]
pub struct DeletedMarkers(Signal<Vec<Keyed>>);

impl DeletedMarkers {
    pub fn provide() {
        provide_context(Self(transient(Vec::new())));
    }
}

#[derive(Clone, Copy)]
pub struct Annotations {
    app: App,
    controls: Controls,
    entries: Entries,
    /// By key, the ways in which each open run has come.
    origins: Signal<BTreeMap<String, BTreeSet<Origin>>>,
    /// From every key that an open run is known by to the one that it has now.
    current_keys: ReadSignal<Rc<BTreeMap<String, String>>>,
    pub markers: ReadSignal<Vec<ShownMarker>>,
    pub notes: ReadSignal<Vec<ShownNote>>,
    deleted: Signal<Vec<Keyed>>,
}

/// What is open, and then its baseline.
pub fn all_runs(summary: &Summary) -> impl Iterator<Item = &RunInfo> {
    summary.sides().flat_map(|(side, _)| &side.runs)
}

/// The runs that a new note is about. Tables that lay in a recording's folder are no part of its subject.
pub fn subjects(summary: &Summary) -> Vec<&RunInfo> {
    let recordings: Vec<_> =
        summary.sides().flat_map(|(side, _)| side.recordings()).filter(|run| run.key.is_some()).collect();
    if recordings.is_empty() { all_runs(summary).filter(|run| run.range.is_none()).collect() } else { recordings }
}

pub fn sorted(runs: impl IntoIterator<Item = String>) -> Vec<String> {
    BTreeSet::from_iter(runs).into_iter().collect()
}

fn current_keys(summary: &Summary, entries: &[Keyed]) -> BTreeMap<String, String> {
    let mut keys: BTreeMap<_, _> = all_runs(summary).map(|run| (run_word(run), run_word(run))).collect();
    let pairs = entries.iter().filter_map(|(_, entry)| match &entry.content {
        Content::Same(one, other) => Some([(one, other), (other, one)]),
        _ => None,
    });
    let pairs: Vec<_> = pairs.flatten().collect();
    while let Some((known, new)) =
        pairs.iter().find(|(known, new)| keys.contains_key(*known) && !keys.contains_key(*new))
    {
        keys.insert((*new).clone(), keys[*known].clone());
    }
    keys
}

impl Annotations {
    pub fn provide(app: App, stores: bool) -> Self {
        let (entries, origins) = (Entries::new(app.notices, stores), transient(BTreeMap::new()));
        let current_keys = create_selector(move || Rc::new(current_keys(&app.summary.get_clone(), &entries.all())));
        let (markers, notes) = (*transient(Vec::new()), *transient(Vec::new()));
        let DeletedMarkers(deleted) = use_context();
        let mut this = Self { app, controls: use_context(), entries, origins, current_keys, markers, notes, deleted };
        this.markers = create_selector(move || this.find_markers(None));
        this.notes = create_selector(move || this.find_notes(None));
        this.follow_keys();
        provide_context(this);
        this
    }

    /// A run gets another key when a richer encoding or a further file of it is opened, and its markers and notes go along.
    fn follow_keys(self) {
        let mut before = Rc::<Summary>::default();
        create_effect(on(self.app.summary, move || {
            let now = self.app.summary.get_clone();
            for (run, key) in now.runs.iter().filter_map(|run| Some((run, run.key?))) {
                let earlier =
                    before.run(run.id).and_then(|run| run.key).into_iter().chain(run.other_keys.iter().copied());
                earlier.filter(|&other| other != key).for_each(|other| self.equate(other.to_string(), key.to_string()));
            }
            before = now;
        }));
    }

    /// The key of the open run that is, or once was, known by `key`.
    pub fn current_key(self, key: &str) -> Option<String> {
        self.current_keys.get_clone().get(key).cloned()
    }

    /// Notes that two keys stand for one recording.
    fn equate(self, one: String, other: String) {
        let same = Content::Same(one.clone().min(other.clone()), one.clone().max(other.clone()));
        if let Some(earlier) = self.origins.with_untracked(|origins| origins.get(&one).cloned()) {
            self.origins.update(|origins| origins.entry(other).or_default().extend(earlier));
        }
        if untrack(|| self.entries.all()).iter().all(|(_, entry)| entry.content != same) {
            self.entries.change(vec![self.entries.fresh(same)], &[]);
        }
    }

    /// Says how the runs with these keys have just come, and forgets the runs that have been closed.
    pub fn add_origin(self, keys: &BTreeSet<String>, origin: &Origin) {
        let open = self.current_keys.get_clone();
        self.origins.update(|origins| {
            origins.retain(|key, _| open.contains_key(key));
            keys.iter().for_each(|key| _ = origins.entry(key.clone()).or_default().insert(origin.clone()));
        });
    }

    /// The ways in which a run has come. For what a saved `page` brings, only that page counts, if the run came in it.
    fn origins_of(self, key: &str, page: Option<&str>) -> BTreeSet<Origin> {
        let all = self.origins.with(|origins| origins.get(key).cloned()).unwrap_or_else(|| [None].into());
        let page = page.map(|page| Some(page.to_owned())).filter(|page| all.contains(page));
        page.map_or(all, |page| [page].into())
    }

    /// What is written on a run that came both in a page and as its own files belongs to the files, unless `page` brings it.
    pub fn owner(self, key: &str, page: Option<&str>) -> String {
        self.origins_of(key, page).pop_first().flatten().map_or(key.to_owned(), |page| format!("{key}@{page}"))
    }

    /// The key of the open run that is this owner.
    fn key_of(self, owner: &str, page: Option<&str>) -> Option<String> {
        let (key, origin) = owner.split_once('@').map_or((owner, None), |(key, page)| (key, Some(page.to_owned())));
        self.current_key(key).filter(|key| self.origins_of(key, page).contains(&origin))
    }

    fn keys_of(self, owners: &[String], page: Option<&str>) -> Option<Vec<String>> {
        owners.iter().map(|owner| self.key_of(owner, page)).collect::<Option<Vec<_>>>().map(sorted)
    }

    fn owners(self, keys: &[String], page: Option<&str>) -> Vec<String> {
        sorted(keys.iter().map(|key| self.owner(key, page)))
    }

    fn stored_marker(self, mut marker: Marker, page: Option<&str>) -> Content {
        (marker.time.run, marker.only_with) =
            (self.owner(&marker.time.run, page), self.owners(&marker.only_with, page));
        Content::Marker(marker)
    }

    fn find_markers(self, page: Option<&str>) -> Vec<ShownMarker> {
        let names = self.controls.names();
        let shown = self.entries.all().into_iter().filter_map(|entry| {
            let Content::Marker(mut marker) = entry.1.content.clone() else { return None };
            (marker.time.run, marker.only_with) =
                (self.key_of(&marker.time.run, page)?, self.keys_of(&marker.only_with, page)?);
            Some(ShownMarker { time: names.time(&marker.time)?, marker, entry })
        });
        shown.collect()
    }

    fn find_notes(self, page: Option<&str>) -> Vec<ShownNote> {
        let mut notes: Vec<ShownNote> = Vec::new();
        for entry in self.entries.all() {
            let Content::Note(Note { runs, text }) = entry.1.content.clone() else { continue };
            let Some(runs) = self.keys_of(&runs, page).filter(|runs| !runs.is_empty()) else { continue };
            match notes.iter_mut().find(|shown| shown.note.runs == runs) {
                Some(ShownNote { note, entries }) => {
                    note.text = joined(&note.text, &text);
                    entries.push(entry);
                }
                None => notes.push(ShownNote { note: Note { runs, text }, entries: vec![entry] }),
            }
        }
        notes
    }

    /// Adds those of a link, or of the saved `page`, that are not there yet. Returns whether the browser stored them.
    pub fn add(self, markers: Vec<Marker>, notes: Vec<Note>, page: Option<&str>) -> bool {
        let (shown_markers, shown_notes) = untrack(|| (self.find_markers(page), self.find_notes(page)));
        let markers = markers.into_iter().filter(|marker| shown_markers.iter().all(|shown| shown.marker != *marker));
        let notes = notes.into_iter().filter(|note| shown_notes.iter().all(|shown| !covers(&shown.note, note)));
        let notes = notes.map(|note| Content::Note(Note { runs: self.owners(&note.runs, page), ..note }));
        let all = untrack(|| self.entries.all());
        let new = markers.map(|marker| self.stored_marker(marker, page)).chain(notes);
        let new = new.filter(|content| all.iter().all(|(_, entry)| entry.content != *content));
        self.entries.change(new.map(|content| self.entries.fresh(content)).collect(), &[])
    }

    /// Marks a time of the run `about`. With none, it is a time of all the runs that last over it, on the first one's clock.
    pub fn add_marker(self, time: SessionRange, about: Option<RunId>) {
        let (names, shown) = (self.controls.names(), self.markers.get_clone());
        let recorded = || names.summary.runs.iter().filter(|run| run.key.is_some());
        let lasts_over =
            |run: &&RunInfo| run.range.is_some_and(|range| range.start <= time.end && time.start <= range.end);
        let about = recorded().find(|run| Some(run.id) == about);
        let mut runs = about.into_iter().chain(recorded().filter(lasts_over).filter(|_| about.is_none()));
        let Some(span) = runs.next().or(names.run_at(time)).and_then(|run| names.span_in(run, time)) else { return };
        let name = |number| format!("Marker {number}");
        let number =
            (shown.len() + 1..).find(|&number| shown.iter().all(|it| it.marker.name != name(number))).unwrap_or(1);
        if shown.iter().all(|it| it.marker.time != span) {
            let only_with = sorted(runs.map(run_word));
            self.add(
                vec![Marker { name: name(number), color: number as u16, time: span, only_with }],
                Vec::new(),
                None,
            );
        }
    }

    /// `number` is a place in [`Self::markers`].
    pub fn edit_marker(self, number: usize, edit: impl FnOnce(&mut Marker)) {
        if let Some(ShownMarker { mut marker, entry, .. }) = self.markers.with(|markers| markers.get(number).cloned()) {
            edit(&mut marker);
            self.entries.change(vec![entry.1.with(self.stored_marker(marker, None))], &[entry]);
        }
    }

    pub fn delete_markers(self, is_deleted: impl Fn(usize) -> bool) {
        let markers = self.markers.get_clone().into_iter().enumerate();
        let deleted: Vec<_> = markers.filter(|(number, _)| is_deleted(*number)).map(|(_, shown)| shown.entry).collect();
        self.entries.change(Vec::new(), &deleted);
        let text = format!("Deleted {}.", format::counted(deleted.len() as u64, "marker"));
        self.deleted.set(deleted);
        self.app.notices.offer_undo(text, move || self.undo_deleting());
    }

    pub fn can_undo_deleting(self) -> bool {
        let is_of_open_run = |(_, entry): &Keyed| matches!(&entry.content, Content::Marker(it) if self.key_of(&it.time.run, None).is_some());
        self.deleted.with(|deleted| deleted.iter().any(is_of_open_run))
    }

    pub fn undo_deleting(self) {
        // The notice that offers this may outlive the files.
        if self.origins.is_alive() {
            self.entries.change(self.deleted.take().into_iter().map(|(_, entry)| (*entry).clone()).collect(), &[]);
        }
    }

    /// Replaces the note on `runs` that is on screen. Empty text deletes it.
    pub fn write_note(self, runs: &[String], text: String) {
        let shown = self.notes.get_clone().into_iter().find(|shown| shown.note.runs == runs);
        let (read, is_empty) = (shown.map(|shown| shown.entries).unwrap_or_default(), text.is_empty());
        let content = Content::Note(Note { runs: self.owners(runs, None), text });
        let entry =
            read.first().map_or_else(|| self.entries.fresh(content.clone()), |(_, it)| it.with(content.clone()));
        self.entries.change(Vec::from_iter((!is_empty).then_some(entry)), &read);
    }

    /// The titles of the runs with these keys, for a label.
    pub fn titles<'a>(self, keys: impl IntoIterator<Item = &'a String>) -> String {
        const MOST_NAMED: usize = 3;
        let (summary, keys) = (self.app.summary.get_clone(), BTreeSet::from_iter(keys));
        let titles: Vec<_> =
            all_runs(&summary).filter(|run| keys.contains(&run_word(run))).map(|run| &*run.name).collect();
        match titles.len() {
            ..=MOST_NAMED => titles.join(", "),
            count => format!("{} and {} more", titles[0], count - 1),
        }
    }
}

/// Whether `shown` already says what `note` does, about its runs or some of them.
fn covers(shown: &Note, note: &Note) -> bool {
    shown.text.contains(&note.text) && shown.runs.iter().all(|run| note.runs.contains(run))
}

/// Two versions of one note, of which one often just goes on from the other.
fn joined(earlier: &str, later: &str) -> String {
    match (earlier.contains(later), later.contains(earlier)) {
        (true, _) => earlier.to_owned(),
        (_, true) => later.to_owned(),
        _ => format!("{earlier}\n\n{later}"),
    }
}
