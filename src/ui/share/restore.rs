//! From a [`SavedView`], which may come from anyone, to the page's state. What names nothing open is passed over.

use std::collections::BTreeSet;
use std::rc::Rc;

use tracedrop_base::{Failure, Selection, SessionTime, Shift, SliceRef, TrackId};
use tracedrop_protocol::curve::CurveSource;
use tracedrop_protocol::paint::Coloring;
use tracedrop_protocol::profile::DrawSamples;
use tracedrop_protocol::search::TextSearch;
use tracedrop_protocol::session::{ArrangeRuns, ChangeSettings, Follow, RunInfo, SetShift, TrackShape};
use tracedrop_protocol::share::FindSlice;
use tracedrop_protocol::sql::DatabaseTable;
use tracedrop_protocol::timeline::{FlowChoice, Misses};
use tracedrop_render::timeline::{Arrangement, CounterMode, Scroll, Viewport};

use super::Investigation;
use super::profile::THREAD_KEY;
use super::saved_view::*;
use crate::pages;
use crate::state::{Names, set_if_changed};

use crate::timeline::Options;

/// Without repeats.
fn tracks(names: &Names, places: &[Place]) -> Vec<TrackId> {
    let mut seen = BTreeSet::new();
    places.iter().filter_map(|place| names.track(place)).filter(|&track| seen.insert(track)).collect()
}

fn counters(names: &Names) -> BTreeSet<TrackId> {
    let all = names.summary.tracks();
    all.filter(|track| matches!(track.shape, TrackShape::Counter { .. })).map(|track| track.id).collect()
}

fn arrangement(names: &Names, saved: Tracks) -> Arrangement {
    let nodes = |places: &[Place]| places.iter().filter_map(|place| names.node(place)).collect();
    let mut arrangement = Arrangement {
        pinned: tracks(names, &saved.pinned),
        hidden: nodes(&saved.hidden),
        collapsed: nodes(&saved.collapsed),
        filter: saved.filter,
        moves: saved.moves.iter().filter_map(|step| names.node(&step.moved).zip(names.node(&step.to))).collect(),
        counter_groups: Vec::new(),
    };
    let counters = counters(names);
    for group in saved.combined {
        let mut members = tracks(names, &group.counters);
        members.retain(|track| counters.contains(track));
        if members.len() > 1 {
            arrangement.combine(members, if group.stacked { CounterMode::Stacked } else { CounterMode::Overlaid });
        }
    }
    arrangement
}

fn options(saved: Display) -> Options {
    let plain = if saved.color_by_category { Coloring::Category } else { Coloring::Name };
    Options {
        coloring: saved.color_by_argument.map_or(plain, Coloring::Argument),
        misses: match &*saved.misses {
            "hide" => Misses::Hide,
            "keep" => Misses::Keep,
            _ => Misses::Dim,
        },
        searches_arguments: saved.search_arguments,
        drags_freely: saved.drag_freely,
        flows: FlowChoice { all: saved.all_flows, categories: saved.flow_categories.into_iter().collect() },
    }
}

fn curve(names: &Names, saved: Curve, example: Option<SliceRef>) -> Option<CurveSource> {
    if let Some(slice) = example {
        Some(if saved.name == GAPS { CurveSource::Bubbles(slice) } else { CurveSource::Durations(slice) })
    } else if let Some(place) = saved.counter {
        names.track(&place).filter(|track| counters(names).contains(track)).map(CurveSource::Counter)
    } else if let Some(run) = saved.run.as_ref().filter(|_| saved.schema.is_none()) {
        let run = names.run(run).filter(|run| run.domains.iter().any(|domain| domain.curves.contains(&saved.name)))?;
        Some(CurveSource::Domain(run.id, saved.name))
    } else {
        let schema = Some(saved.schema?);
        // Namesakes get their schemas' names in the order in which they are opened.
        let run = saved.run.and_then(|run| Some(names.run(&run)?.id));
        let databases = names.summary.sources.iter().filter(|source| source.sql_schema.is_some());
        let databases = databases.filter(|source| source.sql_schema == schema || run.is_some() && source.run == run);
        let source = databases.min_by_key(|source| (source.run != run, source.sql_schema != schema))?;
        Some(CurveSource::Database(DatabaseTable { source: source.id, table: saved.name }))
    }
}

impl Investigation {
    /// Changes what the rest of the view refers to: the order of the runs, their clocks, and which tracks there are.
    async fn prepare(self, view: &SavedView) -> Result<(), Failure> {
        let app = self.app;
        if app.summary.with(|summary| view.settings.iter().any(|(key, value)| summary.settings.get(key) != Some(value)))
        {
            app.change(ChangeSettings(view.settings.clone())).await;
        }
        let names = self.names();
        let order = Vec::from_iter(
            view.runs.iter().filter(|run| !run.baseline).filter_map(|run| Some(names.run(&run.key)?.id)),
        );
        let known = BTreeSet::from_iter(&order);
        if !names.summary.runs.iter().map(|run| &run.id).filter(|id| known.contains(id)).eq(&order) {
            app.change(ArrangeRuns(order)).await;
        }
        for clock in &view.clocks {
            let names = self.names();
            let Some(&RunInfo { id: run, shift, follows, .. }) = names.run(&clock.run) else { continue };
            let leader = clock.follows.as_ref().and_then(|leader| Some(names.run(leader)?.id));
            let saved = Shift::placing(clock.zero.0, SessionTime::ZERO);
            match (follows, leader) {
                (None, Some(leader)) => app.change(Follow { run, leader }).await,
                (None, None) if shift != saved => app.change(SetShift { run, shift: saved }).await,
                _ => {}
            }
            self.timeline.shifts.update(|shifts| shifts.insert(run, clock.moved_by.0.clamp(-1 << 58, 1 << 58)));
        }
        let names_thread = view.controls.as_ref().is_some_and(|controls| controls.contains_key(THREAD_KEY));
        let names_tracks =
            names_thread || view.tracks.is_some() || view.selected_tracks.is_some() || view.slice.is_some();
        if names_tracks && app.summary.with(|summary| summary.has_stacks_to_draw()) {
            app.summary.set(Rc::new(app.call(&DrawSamples).await?));
        }
        Ok(())
    }

    async fn find_slice(self, saved: Option<Slice>) -> Result<Option<SliceRef>, Failure> {
        let names = self.names();
        let find = |slice: Slice| {
            Some(FindSlice { track: names.track(&slice.track)?, time: names.time(&slice.time)?, name: slice.name })
        };
        let Some(request) = saved.and_then(find) else { return Ok(None) };
        self.app.call(&request).await
    }

    /// Its markers and notes are added to those that there are.
    pub(super) async fn restore(self, mut view: SavedView) -> Result<(), Failure> {
        let current = |run: &Run| Some((run.key.clone(), self.annotations.current_key(&run.key)?));
        view.rekey(&view.runs.iter().filter_map(current).collect());
        self.prepare(&view).await?;
        self.annotations.add(view.markers, view.notes, None);
        let (Self { app, timeline, .. }, names) = (self, self.names());
        view.tracks.into_iter().for_each(|saved| timeline.arrangement.set(arrangement(&names, saved)));
        view.display.into_iter().for_each(|saved| timeline.options.set(options(saved)));
        if let Some(Search { text, match_case, whole_word, regex }) = view.search {
            app.search.set(TextSearch { text, match_case, whole_word, regex });
        }
        if !view.query.is_empty() {
            app.query.set(view.query);
        }
        let mut seen = BTreeSet::new();
        let queries = app.queries.get_clone().into_iter().chain(view.queries).filter(|sql| seen.insert(sql.clone()));
        app.queries.set(queries.collect());
        let example = self.find_slice(view.curve.as_ref().and_then(|saved| saved.slice.clone())).await?;
        if let Some(source) = view.curve.and_then(|saved| curve(&names, saved, example)) {
            app.curve.set(Some(source));
        }
        if let Some(range) = view.zoom.and_then(|span| names.time(&span)) {
            timeline.show(Viewport::around(range, 0.0));
        }
        timeline.scroll_to(Scroll { rest: view.scroll.into(), ..timeline.scroll.get() });
        let selected =
            view.selected_tracks.map(|places| BTreeSet::from_iter(tracks(&names, &places)).into_iter().collect());
        let selection = Selection { range: view.selection.and_then(|span| names.time(&span)), tracks: selected };
        if app.selection.get_clone() != selection {
            app.selection.set(selection);
        }
        let slice = self.find_slice(view.slice).await?;
        if app.selected_slice.get() != slice {
            app.selected_slice.set(slice);
        }
        if let Some(saved) = view.controls {
            self.has_pages.set(false);
            self.controls.restore(saved);
        }
        if let Some(page) = pages::supported(&names.summary).find(|page| Some(page.name) == view.tab.as_deref()) {
            app.tab.set(page.name);
        }
        set_if_changed(self.has_pages, true);
        Ok(())
    }
}
