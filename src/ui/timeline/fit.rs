//! Keeps deep tracks as tall as what is in view needs, so that a moment of deep calls does not fill the screen with
//! empty rows.

use std::rc::Rc;

use tracedrop_base::SessionRange;
use tracedrop_protocol::session::{Summary, TrackShape};
use tracedrop_protocol::timeline::GetDepths;
use tracedrop_render::timeline::{Depths, Layout, Stage};

use super::board::Board;
use crate::app::App;
use crate::dom::prelude::*;
use crate::dom::{sleep, spawn};
use crate::engine::{Query, create_query};
use crate::pages::{self, Shown, use_shown};
use crate::parts::busy::Busy;
use crate::state::{on_change, set_if_changed};

/// Heights change only once the view has been still for this long, so that nothing jumps during a zoom.
const REST_MS: u32 = 200;
/// A track this shallow never changes its height.
const FEWEST_ROWS: u32 = 6;
/// About a screenful, which the tracks share. A few tracks may therefore be deep without being folded.
const ROWS_ON_SCREEN: u32 = 36;

/// How many rows each track may have whatever they hold, or `None` if no track has more.
fn allowance(summary: &Summary) -> Option<u32> {
    let rows = summary.tracks().filter_map(|track| match track.shape {
        TrackShape::Slices { rows, .. } => Some(rows),
        TrackShape::Counter { .. } => None,
    });
    let (tracks, deepest) = rows.fold((0, 0), |(tracks, deepest), rows| (tracks + 1, rows.max(deepest)));
    Some((ROWS_ON_SCREEN / tracks.max(1)).max(FEWEST_ROWS)).filter(|&least| deepest > least)
}

/// What is asked of the engine. It is made before the page, so that the first heights arrive while that is being built.
#[derive(Clone, Copy)]
pub struct Fitting {
    /// Whether deep tracks are only as tall as what is in view needs.
    pub is_on: Signal<bool>,
    least: ReadSignal<Option<u32>>,
    at_rest: Signal<SessionRange>,
    is_shown: Signal<bool>,
    query: Query<GetDepths>,
}

impl Fitting {
    pub fn new(app: App, range: SessionRange) -> Self {
        let (is_on, at_rest) = (kept("timeline.fit_tracks", true), transient(range));
        let least = create_selector(move || allowance(&app.summary.get_clone()).filter(|_| is_on.get()));
        let opening = pages::opening(&app.summary.get_clone_untracked());
        let is_shown = transient(opening.is_some_and(|page| page.name == pages::TIMELINE));
        let query = create_child_scope(|| provide_context(Shown(*is_shown)))
            .run_in(|| create_query(move || Some(GetDepths { range: at_rest.get(), least: least.get()? })));
        Self { is_on, least, at_rest, is_shown, query }
    }
}

pub fn follow_view(board: Board) {
    let timeline = board.timeline;
    let (Fitting { least, at_rest, is_shown, query, .. }, page_is_shown) = (timeline.fitting, use_shown());
    set_if_changed(at_rest, timeline.viewport.get_untracked().range());
    create_effect(move || set_if_changed(is_shown, page_is_shown.get()));
    // A scroll that is set after the view has moved, as by a saved view, is meant for the new heights.
    let scroll_when_moved = transient(None);
    on_change(timeline.viewport, move || scroll_when_moved.set(Some(timeline.scroll.get())));
    on_change((timeline.viewport, least), move || {
        if least.get().is_some() {
            let busy = Busy::begin();
            spawn(async move {
                sleep(REST_MS).await;
                at_rest.set(timeline.viewport.get().range());
                drop(busy);
            });
        }
    });
    let depths = create_selector(move || {
        let mut depths: Depths = query.reply().unwrap_or_default().iter().copied().collect();
        let (is_searching, selected) = (board.search.with(Option::is_some), board.selected());
        for (&track, depth) in &mut depths {
            let hides_selected = selected.as_ref().is_some_and(|it| it.slice.track == track && it.row >= depth.shown);
            if is_searching || hides_selected {
                depth.shown = depth.occupied;
            }
        }
        depths
    });
    create_effect(on(depths, move || {
        let is_anchored = scroll_when_moved.take() == Some(timeline.scroll.get());
        let (before, y) = (board.stage.get_clone(), board.pointer.get().map(|at| at.y));
        let (summary, arrangement) = (board.app.summary.get_clone(), timeline.arrangement.get_clone());
        if is_anchored {
            let after = Rc::new(Layout::fitted(&summary, &arrangement, &depths.get_clone()));
            let after = Stage::new(after, board.canvas.size().height, timeline.scroll.get());
            timeline.scroll.set(after.scrolled_like(&before, y));
        }
        set_if_changed(timeline.depths, depths.get_clone());
    }));
    // Any sooner, and the rows of the layout before it would be fetched in vain.
    create_effect(move || {
        if !query.is_pending() && depths.with(|depths| timeline.depths.with(|shown| shown == depths)) {
            set_if_changed(board.has_heights, true);
        }
    });
}
