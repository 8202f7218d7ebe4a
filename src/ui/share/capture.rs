//! From the page's state to a [`SavedView`].

use std::collections::BTreeSet;
use std::rc::Rc;

use tracedrop_base::{Selection, SessionRange, SessionTime, TrackId};
use tracedrop_protocol::curve::CurveSource;
use tracedrop_protocol::paint::Coloring;
use tracedrop_protocol::search::TextSearch;
use tracedrop_protocol::session::{RunInfo, Summary};
use tracedrop_protocol::share::cropped_name;
use tracedrop_protocol::timeline::{Misses, Node};
use tracedrop_render::timeline::{Arrangement, CounterMode};

use super::Investigation;
use super::saved_view::*;
use crate::state::{Names, Omissions};
use crate::timeline::Options;

/// Names only what lies within a crop.
struct Capture {
    names: Rc<Names>,
    range: SessionRange,
    nodes: Option<BTreeSet<Node>>,
}

impl Capture {
    fn cropped(names: Names, crop: &Selection) -> Self {
        let nodes = crop.tracks.as_ref().map(|tracks| {
            let (tracks, mut nodes) = (BTreeSet::from_iter(tracks), BTreeSet::new());
            for (run, process) in
                names.summary.runs.iter().flat_map(|run| run.processes.iter().map(move |it| (run, it)))
            {
                for track in process.tracks.iter().filter(|track| tracks.contains(&track.id)) {
                    nodes.extend([Node::Run(run.id), Node::Process(run.id, process.id), Node::Track(track.id)]);
                }
            }
            nodes
        });
        Self { names: Rc::new(names), range: crop.range.unwrap_or(SessionRange::ALL), nodes }
    }

    fn place(&self, node: Node) -> Option<Place> {
        self.names.place(Some(node).filter(|node| self.nodes.as_ref().is_none_or(|nodes| nodes.contains(node)))?)
    }

    fn tracks(&self, tracks: &[TrackId]) -> Vec<Place> {
        tracks.iter().filter_map(|&track| self.place(Node::Track(track))).collect()
    }

    fn span(&self, time: SessionRange) -> Option<Span> {
        let time = Some(time.clipped(self.range)).filter(|time| time.duration() >= 0)?;
        let is_kept = |id| self.nodes.as_ref().is_none_or(|nodes| nodes.contains(&Node::Run(id)));
        let nearest = self.names.run_at(time).into_iter();
        self.names.span_in(nearest.chain(&self.names.summary.runs).find(|run| is_kept(run.id))?, time)
    }

    fn arrangement(&self, tracks: &Arrangement) -> Tracks {
        let places = |nodes: &BTreeSet<Node>| nodes.iter().filter_map(|&node| self.place(node)).collect();
        let moves =
            tracks.moves.iter().filter_map(|&(node, to)| Some(Move { moved: self.place(node)?, to: self.place(to)? }));
        let combined = tracks.counter_groups.iter().map(|(counters, mode)| Combined {
            counters: self.tracks(counters),
            stacked: *mode == CounterMode::Stacked,
        });
        Tracks {
            pinned: self.tracks(&tracks.pinned),
            hidden: places(&tracks.hidden),
            collapsed: places(&tracks.collapsed),
            filter: tracks.filter.clone(),
            moves: moves.collect(),
            combined: combined.collect(),
        }
    }

    fn curve(&self, source: CurveSource) -> Option<Curve> {
        let none = Curve::default();
        match source {
            CurveSource::Counter(track) => Some(Curve { counter: Some(self.place(Node::Track(track))?), ..none }),
            _ if self.range != SessionRange::ALL => None,
            CurveSource::Database(table) => {
                let source = self.names.summary.sources.iter().find(|source| source.id == table.source)?;
                Some(Curve { schema: source.sql_schema.clone(), name: table.table, ..none })
            }
            CurveSource::Domain(run, name) => Some(Curve { run: Some(self.names.of_run(run)?), name, ..none }),
            _ => None,
        }
    }
}

fn display(options: Options) -> Display {
    let misses = match options.misses {
        Misses::Dim => "",
        Misses::Hide => "hide",
        Misses::Keep => "keep",
    };
    Display {
        color_by_category: options.coloring == Coloring::Category,
        color_by_argument: if let Coloring::Argument(path) = options.coloring { Some(path) } else { None },
        misses: misses.into(),
        search_arguments: options.searches_arguments,
        drag_freely: options.drags_freely,
        all_flows: options.flows.all,
        flow_categories: options.flows.categories.into_iter().collect(),
    }
}

fn unless_usual<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

impl Investigation {
    pub fn capture(self) -> SavedView {
        self.capture_with(&Capture { names: self.names(), range: SessionRange::ALL, nodes: None })
    }

    /// For a page that holds only `crop`. Its runs stay where they are on the time axis.
    pub(super) fn capture_crop(self, crop: &Selection) -> SavedView {
        let names = Names::renamed(self.app.summary.get_clone(), cropped_name)
            .without(Omissions { text: true, ..Omissions::default() });
        let view = self.capture_with(&Capture::cropped(names, crop));
        SavedView { selection: None, selected_tracks: None, scroll: 0, settings: Default::default(), ..view }
    }

    /// What to show again once `next` is open, if a richer file has replaced the tracks of a run.
    pub fn capture_for(self, next: &Summary) -> Option<SavedView> {
        let first_track = |run: &RunInfo| run.tracks().map(|track| track.id).min();
        let now = self.names();
        let is_renewed = |run: &RunInfo| {
            let later = next.run(run.id);
            first_track(run).is_some() && later.is_some_and(|later| first_track(later) > first_track(run))
        };
        now.summary.runs.iter().any(is_renewed).then(|| {
            let names = Rc::new(now.renamed_as_in(next));
            let mut view = self.capture_with(&Capture { names: names.clone(), range: SessionRange::ALL, nodes: None });
            for word in view.controls.iter_mut().flatten().filter_map(|(_, words)| words.first_mut()) {
                if let Some(run) = now.summary.runs.iter().find(|run| now.of_run(run.id).as_ref() == Some(word)) {
                    *word = names.of_run(run.id).unwrap_or_default();
                }
            }
            SavedView { clocks: Vec::new(), ..view.without_annotations() }
        })
    }

    fn capture_with(self, capture: &Capture) -> SavedView {
        let (Self { app, timeline, .. }, summary) = (self, &capture.names.summary);
        let (selection, shifts) = (app.selection.get_clone(), timeline.shifts.get_clone());
        let slice = self.selected.reply().filter(|located| Some(located.slice) == app.selected_slice.get());
        let slice = slice.filter(|slice| slice.time.clipped(capture.range).duration() >= 0).and_then(|slice| {
            let run = summary.run(slice.run)?;
            let time = capture.names.span_in(run, slice.time.clipped(capture.range))?;
            Some(Slice { track: capture.place(Node::Track(slice.slice.track))?, name: slice.name.clone(), time })
        });
        let markers = timeline.markers.get_clone().into_iter().filter_map(|marker| {
            Some(Marker { time: capture.span(marker.time)?, name: marker.name, color: marker.color as u16 })
        });
        let has_clocks = capture.range != SessionRange::ALL || shifts.values().any(|&shift| shift != 0);
        let is_kept = |run| capture.place(Node::Run(run)).is_some();
        let clocks = summary.runs.iter().filter(|run| has_clocks && run.range.is_some() && is_kept(run.id));
        let clocks = clocks.map(|run| Clock {
            run: capture.names.of_run(run.id).unwrap_or_default(),
            zero: Nanoseconds(run.shift.to_own(SessionTime::ZERO)),
            moved_by: Nanoseconds(shifts.get(&run.id).copied().unwrap_or(0)),
        });
        let TextSearch { text, match_case, whole_word, regex } = app.search.get_clone();
        SavedView {
            tab: Some(app.tab.get().to_owned()),
            zoom: capture.span(timeline.viewport.get().range()),
            selection: selection.range.and_then(|range| capture.span(range)),
            selected_tracks: selection.tracks.map(|tracks| capture.tracks(&tracks)),
            slice,
            curve: app.curve.get_clone().and_then(|source| capture.curve(source)),
            scroll: timeline.scroll.get().rest as u32,
            tracks: unless_usual(capture.arrangement(&timeline.arrangement.get_clone())),
            display: unless_usual(display(timeline.options.get_clone())),
            search: unless_usual(Search { text, match_case, whole_word, regex }),
            markers: markers.collect(),
            notes: self.app.notes.get_clone(),
            query: app.query.get_clone(),
            queries: app.queries.get_clone(),
            settings: summary.settings.clone(),
            clocks: clocks.collect(),
            controls: unless_usual(self.controls.capture(&capture.names)),
            ..SavedView::new()
        }
    }
}
