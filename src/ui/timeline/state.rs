//! The timeline's state. It outlives the page's view, as other pages reveal places on it and the strip shows it.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tracedrop_base::{Failure, RunId, SessionRange, SessionTime, Shift, TrackId};
use tracedrop_protocol::Call;
use tracedrop_protocol::paint::Coloring;
use tracedrop_protocol::session::{SetShift, Summary};
use tracedrop_protocol::timeline::{FlowChoice, Misses};
use tracedrop_render::timeline::{Arrangement, Depths, Layout, Marker, Scroll, Viewport, ZoomHistory};

use super::details::Details;
use super::fit::Fitting;
use crate::app::App;
use crate::dom::prelude::*;
use crate::dom::{Queue, now_ms};
use crate::parts::busy::Busy;
use crate::parts::popover::Popover;
use crate::share::{Annotations, ShownMarker};
use crate::shell::Closer;
use crate::state::kept_in_parts;

/// The room on each side of what a zoom fits, as a share of its length.
const FIT_MARGIN: f64 = 0.05;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub coloring: Coloring,
    pub misses: Misses,
    pub searches_arguments: bool,
    /// Whether a selection's edges stay where they are dragged, and do not snap.
    pub drags_freely: bool,
    pub flows: FlowChoice,
}

#[derive(Clone, Copy)]
pub struct Timeline {
    pub(super) app: App,
    pub(super) closer: Closer,
    pub viewport: Signal<Viewport>,
    pub arrangement: Signal<Arrangement>,
    pub scroll: Signal<Scroll>,
    pub(super) annotations: Annotations,
    /// Those of `annotations`, as they are drawn.
    pub(super) markers: ReadSignal<Vec<Marker>>,
    pub options: Signal<Options>,
    /// How far the user has moved each run from where it lined up.
    pub shifts: Signal<BTreeMap<RunId, i64>>,
    /// Counts the zooms that are a step of their own, as a pan is not.
    pub jumps: Signal<u32>,
    pub(super) marker_list: Popover,
    pub(super) header_width: Signal<f64>,
    pub(super) details: Details,
    pub(super) history: Signal<ZoomHistory>,
    /// How much of each deep track is shown.
    pub(super) depths: Signal<Depths>,
    pub(super) fitting: Fitting,
    pub(super) layout: ReadSignal<Rc<Layout>>,
    /// A track's row that stays on screen while panes open, until the user scrolls.
    pub(super) kept_in_view: Signal<Option<(TrackId, u32)>>,
    /// The last time that was revealed, until something else is selected.
    pub(super) moment: Signal<Option<SessionTime>>,
    tasks: Queue,
}

impl Timeline {
    pub fn new(app: App) -> Self {
        let depths = transient(Depths::new());
        let arrangement = kept_in_parts(Arrangement::default());
        let annotations: Annotations = use_context();
        let drawn = |shown: &ShownMarker| Marker {
            name: shown.marker.name.clone(),
            color: shown.marker.color.into(),
            time: shown.time,
        };
        let viewport = Viewport::whole(app.summary.get_clone_untracked().focus);
        let this = Self {
            app,
            closer: use_context(),
            viewport: kept_in_parts(viewport),
            arrangement,
            scroll: kept_in_parts(Scroll::default()),
            annotations,
            markers: create_memo(move || annotations.markers.with(|shown| shown.iter().map(drawn).collect())),
            options: kept_in_parts(Options::default()),
            shifts: kept_in_parts(BTreeMap::new()),
            jumps: transient(0),
            marker_list: Popover::default(),
            header_width: kept("timeline.header_width", 230.0),
            details: Details::default(),
            history: transient(ZoomHistory::default()),
            depths,
            fitting: Fitting::new(app, viewport.range()),
            layout: create_memo(move || {
                Rc::new(Layout::fitted(&app.summary.get_clone(), &arrangement.get_clone(), &depths.get_clone()))
            }),
            kept_in_view: transient(None),
            moment: transient(None),
            tasks: Queue::default(),
        };
        let mut before = app.summary.get_clone_untracked();
        create_effect(on(app.summary, move || {
            let now = app.summary.get_clone();
            this.follow(&before, &now);
            before = now;
        }));
        create_effect(on((app.selection, app.selected_slice, app.summary), move || this.moment.set(None)));
        create_effect(on((app.tab, app.summary, app.selection), move || app.notices.forget_failure()));
        create_effect(on(app.revealing, move || {
            app.revealing.take_silent().inspect(|&target| this.reveal(target));
        }));
        this
    }

    /// A file that starts earlier moves zero, and the zoom and the selection move with the events.
    fn follow(self, before: &Summary, now: &Summary) {
        let mut kept = now
            .runs
            .iter()
            .filter_map(|run| Some((before.runs.iter().find(|old| old.id == run.id && old.range.is_some())?, run)));
        let moved = kept
            .next()
            .filter(|_| now.sources.len() != before.sources.len())
            .map_or(0, |(old, new)| new.shift.since(old.shift));
        if moved != 0 {
            self.app.selection.update(|selection| selection.range = selection.range.map(|range| range.shifted(moved)));
            self.history.set(ZoomHistory::default());
        }
        let viewport = self.viewport.get();
        let starts_afresh = viewport == Viewport::whole(before.focus);
        self.show(if starts_afresh { Viewport::whole(now.focus) } else { viewport.shifted(moved) });
    }

    /// Runs commands that ask the engine one after another, so that quick key presses each start where the last ended.
    pub(super) fn in_turn(self, command: impl Future<Output = Result<(), Failure>> + 'static) {
        let busy = Busy::begin();
        self.tasks.push(async move {
            command.await.unwrap_or_else(|failure| self.app.notices.failure(failure));
            drop(busy);
        });
    }

    pub(super) async fn shift_run(self, run: RunId, by: i64) -> Result<(), Failure> {
        let now = self.app.summary.get_clone().run(run).map_or(Shift::NONE, |run| run.shift);
        self.apply_shifts(SetShift { run, shift: now.moved(by) }).await
    }

    /// Sends a request that moves runs.
    pub fn shift_runs(self, request: impl Call<Reply = Summary>) {
        self.in_turn(self.apply_shifts(request));
    }

    async fn apply_shifts(self, request: impl Call<Reply = Summary>) -> Result<(), Failure> {
        let (before, after) = (self.app.summary.get_clone(), self.app.call(&request).await?);
        let own_clocks = after.runs.iter().filter(|run| run.follows.is_none());
        let moves = own_clocks.filter_map(|run| Some((run.id, run.shift.since(before.run(run.id)?.shift))));
        self.shifts.update(|shifts| moves.for_each(|(run, by)| *shifts.entry(run).or_default() += by));
        self.app.summary.set(Rc::new(after));
        Ok(())
    }

    fn bounded(self, viewport: Viewport) -> Viewport {
        viewport.within(self.app.summary.with_untracked(|summary| summary.range))
    }

    /// Moves the view without a step to undo.
    pub fn show(self, viewport: Viewport) {
        self.viewport.set(self.bounded(viewport));
    }

    pub(super) fn jump(self, viewport: Viewport) {
        let from = self.viewport.get_untracked();
        if self.bounded(viewport) != from {
            self.history.update(|history| history.jump(from));
            self.show(viewport);
            self.jumps.update(|jumps| *jumps += 1);
        }
    }

    /// One step of a continuous zoom about the share `anchor` of the width.
    pub(super) fn glide(self, factor: f64, anchor: f64) {
        let from = self.viewport.get_untracked();
        if self.bounded(from.zoomed(factor, anchor)) != from {
            self.history.update(|history| history.glide(from, now_ms()));
            self.show(from.zoomed(factor, anchor));
        }
    }

    pub(super) fn pan(self, share: f64) {
        self.show(self.viewport.get_untracked().panned(share));
    }

    pub(super) fn zoom_to(self, time: SessionRange) {
        let viewport = self.viewport.get_untracked();
        self.jump(if time.duration() > 0 { Viewport::around(time, FIT_MARGIN) } else { viewport.showing(time) });
    }

    pub(super) fn reset_zoom(self) {
        self.jump(Viewport::whole(self.app.summary.with_untracked(|summary| summary.range)));
    }

    pub(super) fn undo_zoom(self) {
        self.history.update(ZoomHistory::undo).inspect(|&earlier| self.show(earlier));
    }

    pub fn scroll_to(self, scroll: Scroll) {
        self.kept_in_view.set_silent(None);
        self.scroll.set(scroll);
    }

    /// Whether `track` is neither hidden nor filtered out.
    pub fn shows(self, track: TrackId) -> bool {
        self.layout.with(|layout| layout.item_of(track).is_some())
    }

    pub(super) fn arrange(self, change: impl FnOnce(&mut Arrangement, &Summary)) {
        let summary = self.app.summary.get_clone_untracked();
        self.kept_in_view.set_silent(None);
        self.arrangement.update(|arrangement| change(arrangement, &summary));
    }
}
