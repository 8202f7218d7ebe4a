//! From the page's state to a [`SavedView`].

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tracedrop_base::{Role, SessionRange, SessionTime, TrackId};
use tracedrop_protocol::curve::CurveSource;
use tracedrop_protocol::paint::Coloring;
use tracedrop_protocol::search::TextSearch;
use tracedrop_protocol::session::{RunInfo, Summary};
use tracedrop_protocol::timeline::{LocatedSlice, Misses, Node};
use tracedrop_render::timeline::{Arrangement, CounterMode};

use super::Investigation;
use super::annotations::ShownMarker;
use super::saved_view::*;
use crate::state::{Names, run_word};
use crate::timeline::Options;

/// Names only what `names` does not leave out, and only times within `range`.
struct Capture {
    names: Rc<Names>,
    range: SessionRange,
}

impl Capture {
    fn place(&self, node: Node) -> Option<Place> {
        self.names.place(node)
    }

    fn tracks(&self, tracks: &[TrackId]) -> Vec<Place> {
        tracks.iter().filter_map(|&track| self.place(Node::Track(track))).collect()
    }

    fn span(&self, time: SessionRange) -> Option<Span> {
        let time = Some(time.clipped(self.range)).filter(|time| time.duration() >= 0)?;
        self.names.span_in(self.names.run_at(time)?, time)
    }

    fn slice(&self, located: &LocatedSlice) -> Option<Slice> {
        let time = Some(located.time.clipped(self.range)).filter(|time| time.duration() >= 0)?;
        let time = self.names.span_in(self.names.summary.run(located.run)?, time)?;
        Some(Slice { track: self.place(Node::Track(located.slice.track))?, name: located.name.clone(), time })
    }

    /// One that reaches beyond the range is cut there.
    fn marker(&self, ShownMarker { marker, time, .. }: ShownMarker) -> Option<Marker> {
        let time = Some(time.clipped(self.range)).filter(|time| time.duration() >= 0)?;
        Some(Marker { time: self.names.span_in(self.names.run(&marker.time.run)?, time)?, ..marker })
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
            filter: self.names.quote(&tracks.filter).unwrap_or_default(),
            moves: moves.collect(),
            combined: combined.collect(),
        }
    }

    /// `example` is the slice that a curve of durations or gaps was made from.
    fn curve(&self, source: CurveSource, example: Option<Slice>) -> Option<Curve> {
        let none = Curve::default();
        match source {
            CurveSource::Counter(track) => Some(Curve { counter: Some(self.place(Node::Track(track))?), ..none }),
            CurveSource::Durations(_) => Some(Curve { slice: Some(example?), name: DURATIONS.into(), ..none }),
            CurveSource::Bubbles(_) => Some(Curve { slice: Some(example?), name: GAPS.into(), ..none }),
            CurveSource::Database(table) => {
                let source = self.names.summary.sources.iter().find(|source| source.id == table.source)?;
                let run = Some(self.names.of_run(source.run?)?);
                Some(Curve { schema: source.sql_schema.clone(), run, name: table.table, ..none })
            }
            CurveSource::Domain(run, name) => Some(Curve { run: Some(self.names.of_run(run)?), name, ..none }),
            CurveSource::Query(..) => None,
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

/// The runs that have a key, of what is open and of its baseline.
fn runs(summary: &Summary) -> Vec<Run> {
    let mut runs = Vec::new();
    for (side, baseline) in summary.sides() {
        let mut first_files = BTreeMap::new();
        for source in side.sources.iter().filter(|source| matches!(source.role, Role::Events | Role::Tables)) {
            source.runs().for_each(|run| _ = first_files.entry(run).or_insert(&source.name));
        }
        runs.extend(side.runs.iter().filter(|run| run.key.is_some()).map(|run| {
            let file = first_files.get(&run.id).map_or(run.plain_name.clone(), |&name| name.clone());
            Run { key: run_word(run), name: run.plain_name.clone(), file, baseline }
        }));
    }
    runs
}

impl Investigation {
    pub fn capture(self) -> SavedView {
        self.capture_within(self.names(), SessionRange::ALL)
    }

    /// What to show again once `next` is open, if a richer file has replaced the tracks of a run or emptied its drawn stacks.
    pub fn capture_for(self, next: &Summary) -> Option<SavedView> {
        let is_renewed = |run: &RunInfo| {
            let later = next.run(run.id).map(|later| BTreeSet::from_iter(later.tracks().map(|track| track.id)));
            later.is_some_and(|later| !run.tracks().all(|track| later.contains(&track.id)))
        };
        let is_any_renewed = self.app.summary.get_clone().runs.iter().any(is_renewed);
        is_any_renewed.then(|| SavedView { clocks: Vec::new(), ..self.capture().without_annotations() })
    }

    pub(super) fn capture_within(self, names: Rc<Names>, range: SessionRange) -> SavedView {
        let (Self { app, timeline, annotations, .. }, capture) = (self, Capture { names: names.clone(), range });
        let (selection, shifts) = (app.selection.get_clone(), timeline.shifts.get_clone());
        let slice = self.selected.reply().filter(|located| Some(located.slice) == app.selected_slice.get());
        let example = self.charted.reply().and_then(|located| capture.slice(&located));
        let clocks = names.summary.runs.iter().filter(|run| run.range.is_some()).filter_map(|run| {
            let (zero, moved_by) = (run.shift.to_own(SessionTime::ZERO), shifts.get(&run.id).copied().unwrap_or(0));
            let follows = run.follows.and_then(|leader| names.of_run(leader));
            Some(Clock {
                run: names.of_run(run.id)?,
                zero: Nanoseconds(zero),
                moved_by: Nanoseconds(moved_by),
                follows,
            })
        });
        let TextSearch { text, match_case, whole_word, regex } = app.search.get_clone();
        SavedView {
            runs: runs(&names.summary),
            tab: Some(app.tab.get().to_owned()),
            zoom: capture.span(timeline.viewport.get().range()),
            selection: selection.range.and_then(|range| capture.span(range)),
            selected_tracks: selection.tracks.map(|tracks| capture.tracks(&tracks)),
            slice: slice.and_then(|located| capture.slice(&located)),
            curve: app.curve.get_clone().and_then(|source| capture.curve(source, example)),
            scroll: timeline.scroll.get().rest as u32,
            tracks: unless_usual(capture.arrangement(&timeline.arrangement.get_clone())),
            display: unless_usual(display(timeline.options.get_clone())),
            search: names.quote(&text).and_then(|text| unless_usual(Search { text, match_case, whole_word, regex })),
            markers: annotations.markers.get_clone().into_iter().filter_map(|shown| capture.marker(shown)).collect(),
            notes: annotations.notes.get_clone().into_iter().map(|shown| shown.note).collect(),
            query: app.query.get_clone(),
            queries: app.queries.get_clone(),
            settings: names.summary.settings.clone(),
            clocks: clocks.collect(),
            controls: unless_usual(self.controls.capture(&names)),
            ..SavedView::new()
        }
    }
}
