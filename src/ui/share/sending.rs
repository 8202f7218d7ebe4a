//! What the sender of a saved page has chosen, and the view that names nothing else.

use std::collections::BTreeSet;
use std::rc::Rc;

use tracedrop_base::{SessionRange, TrackId};
use tracedrop_protocol::session::{RunInfo, Summary};
use tracedrop_protocol::share::{Item, SavableList, Saving};
use tracedrop_protocol::timeline::Node;
use tracedrop_render::timeline::Arrangement;

use super::saved_view::Note;
use super::{Investigation, SavedView};
use crate::state::{Names, Omissions, run_word};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ViewPart {
    Arrangement,
    Text,
    Markers,
    /// By its place among [`statements`].
    Query(usize),
    /// By its place among the notes that show.
    Note(usize),
}

pub struct Sending {
    pub saving: Saving,
    parts: BTreeSet<ViewPart>,
    /// The runs, processes and tracks that the page will not have.
    absent: BTreeSet<Node>,
}

pub fn hidden_tracks(summary: &Summary, arrangement: &Arrangement) -> BTreeSet<TrackId> {
    let mut tracks = BTreeSet::new();
    for (run, process) in summary.runs.iter().flat_map(|run| run.processes.iter().map(move |process| (run, process))) {
        for track in &process.tracks {
            let path = [Node::Run(run.id), Node::Process(run.id, process.id), Node::Track(track.id)];
            tracks.extend(path.iter().any(|node| arrangement.hidden.contains(node)).then_some(track.id));
        }
    }
    tracks
}

/// The SQL in the editor, and then what was run, without repeats.
pub fn statements(view: &SavedView) -> Vec<String> {
    let mut seen = BTreeSet::from([""]);
    [&view.query]
        .into_iter()
        .chain(&view.queries)
        .map(|sql| sql.trim())
        .filter(|sql| seen.insert(sql))
        .map(str::to_owned)
        .collect()
}

/// Of the runs among `items`.
pub fn keys_of(summary: &Summary, items: &BTreeSet<Item>) -> BTreeSet<String> {
    let runs = summary.sides().flat_map(|(side, is_baseline)| side.runs.iter().map(move |run| (run, is_baseline)));
    runs.filter(|&(run, is_baseline)| items.contains(&Item::Run { id: run.id, is_baseline }))
        .map(|(run, _)| run_word(run))
        .collect()
}

impl Sending {
    /// `None` if no run would be left.
    pub fn new(summary: &Summary, mut saving: Saving, list: &SavableList, parts: BTreeSet<ViewPart>) -> Option<Self> {
        let selected = saving.crop.as_ref().and_then(|crop| crop.tracks.clone()).map(BTreeSet::from_iter);
        let outside = BTreeSet::from_iter(&list.tracks_outside);
        let (mut absent, mut has_runs) = (BTreeSet::new(), false);
        for run in &summary.runs {
            let item = Item::Run { id: run.id, is_baseline: false };
            let goes_whole = list.runs_outside.contains(&run.id);
            let is_absent = |track: TrackId| {
                !saving.items.contains(&item)
                    || saving.without_tracks.contains(&track)
                    || outside.contains(&track)
                    || !goes_whole && selected.as_ref().is_some_and(|selected| !selected.contains(&track))
            };
            for process in &run.processes {
                absent.extend(process.tracks.iter().filter(|it| is_absent(it.id)).map(|it| Node::Track(it.id)));
                absent.extend(
                    process.tracks.iter().all(|it| is_absent(it.id)).then_some(Node::Process(run.id, process.id)),
                );
            }
            if !saving.items.contains(&item) || has_no_track_left(run, &absent) {
                saving.items.remove(&item);
                absent.insert(Node::Run(run.id));
            } else {
                has_runs = true;
            }
        }
        has_runs.then_some(Self { saving, parts, absent })
    }
}

fn has_no_track_left(run: &RunInfo, absent: &BTreeSet<Node>) -> bool {
    !run.processes.is_empty() && run.processes.iter().all(|process| absent.contains(&Node::Process(run.id, process.id)))
}

impl Investigation {
    pub(super) fn capture_sent(self, Sending { saving, parts, absent }: &Sending) -> SavedView {
        let (summary, has) = (self.app.summary.get_clone(), |part| parts.contains(&part));
        let sent = keys_of(&summary, &saving.items);
        let names = Names::new(summary).without(Omissions { nodes: absent.clone(), text: !has(ViewPart::Text) });
        let range = saving.crop.as_ref().and_then(|crop| crop.range).unwrap_or(SessionRange::ALL);
        let mut view = self.capture_within(Rc::new(names), range);
        view.runs.retain(|run| sent.contains(&run.key));
        view.markers.retain(|marker| has(ViewPart::Markers) && marker.runs().all(|run| sent.contains(run)));
        let notes =
            std::mem::take(&mut view.notes).into_iter().enumerate().filter(|&(number, _)| has(ViewPart::Note(number)));
        // A note that the sender ticked though some of its runs stay behind is, for the reader, on those that go.
        let narrowed = notes.map(|(_, Note { runs, text })| {
            let runs: Vec<_> = runs.into_iter().filter(|run| sent.contains(run)).collect();
            Note { runs: if runs.is_empty() { sent.iter().cloned().collect() } else { runs }, text }
        });
        view.notes = narrowed.collect();
        let ticked = statements(&view).into_iter().enumerate().filter(|&(number, _)| has(ViewPart::Query(number)));
        let ticked: BTreeSet<_> = ticked.map(|(_, sql)| sql).collect();
        view.queries.retain(|sql| ticked.contains(sql.trim()));
        if !ticked.contains(view.query.trim()) {
            view.query.clear();
        }
        if has(ViewPart::Arrangement) {
            return view;
        }
        let SavedView { runs, search, markers, notes, query, queries, settings, clocks, .. } = view;
        SavedView { runs, search, markers, notes, query, queries, settings, clocks, ..SavedView::new() }
    }
}
