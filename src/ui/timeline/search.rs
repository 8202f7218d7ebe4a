//! Searching slices: the box in the toolbar, and going from hit to hit.

use tracedrop_base::{SliceRef, TrackId, format};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::search::{GetHit, ListHits, WhichHit};

use super::board::Board;
use super::details::FIND;
use crate::dom::input_value;
use crate::dom::prelude::*;
use crate::parts::controls::{empty_state, icon_button, toggle_button};
use crate::parts::grid::Grid;
use crate::parts::icons::Icon;
use crate::parts::search_box::search_box;

pub fn view(board: Board) -> View {
    let options = board.timeline.options;
    let in_arguments = toggle_button(
        Icon::BRACES,
        "Search arguments too",
        move || options.with(|options| options.searches_arguments),
        move || options.update(|options| options.searches_arguments ^= true),
    );
    let total = create_selector(move || board.hits.reply().map(|hits| hits.total));
    let has_hits = create_selector(move || total.get().is_some_and(|total| total > 0));
    let outcome = move || match (board.hits.failure(), has_hits.get()) {
        (Some(failure), _) => span().class("ellipsis search-failure").role("alert").children(failure.message).into(),
        (None, true) => stepper(board, total),
        (None, false) => {
            span().class("muted").role("status").children(move || total.get().map_or("", |_| "No hits")).into()
        }
    };
    let field =
        search_box("Search slices", board.app.search, move |direction| step(board, direction)).children(in_arguments);
    (field, div().class("search-outcome").children(outcome)).into()
}

fn stepper(board: Board, total: ReadSignal<Option<u64>>) -> View {
    let current = move || {
        board.hits.reply().and_then(|hits| hits.selected).map(|number| (number + 1).to_string()).unwrap_or_default()
    };
    let go = move |event: web_sys::Event| {
        if let Ok(number) = input_value(&event).trim().replace(',', "").parse::<u64>() {
            go_to_hit(board, move || WhichHit::Numbered(number.min(total.get().unwrap_or(0)).saturating_sub(1)));
        }
    };
    let digits = move || total.get().unwrap_or(0).max(10).ilog10() + 1;
    (
        input()
            .attr("aria-label", "Hit number")
            .inputmode("numeric")
            .placeholder("–")
            .prop("style", move || format!("width:calc({}ch + 16px)", digits()))
            .prop("value", current)
            .on(events::change, go),
        span()
            .class("muted")
            .role("status")
            .children(move || format!("of {}", format::count(total.get().unwrap_or(0)))),
        icon_button(Icon::UP, "Previous hit", move || step(board, -1)),
        icon_button(Icon::DOWN, "Next hit", move || step(board, 1)),
        icon_button(Icon::LIST, "List the hits", move || board.timeline.details.show(FIND)),
    )
        .into()
}

/// To the next hit (1) or the previous (-1), from the selected slice or else from the view.
pub fn step(board: Board, direction: i32) {
    go_to_hit(board, move || {
        let view = board.timeline.viewport.get().range();
        match (board.app.selected_slice.get(), direction > 0) {
            (Some(slice), true) => WhichHit::After(slice),
            (Some(slice), false) => WhichHit::Before(slice),
            (None, true) => WhichHit::FirstFrom(view.start),
            (None, false) => WhichHit::LastBefore(view.end),
        }
    });
}

fn go_to_hit(board: Board, which: impl FnOnce() -> WhichHit + 'static) {
    let Some(search) = board.search.get_clone() else { return };
    board.timeline.in_turn(async move {
        // Why a search fails is shown beside its box.
        let Ok(Some(slice)) = board.app.call(&GetHit { search, which: which() }).await else { return Ok(()) };
        board.timeline.details.open();
        board.timeline.go_to(slice).await
    });
}

/// The Find tab of the details pane.
pub fn hit_list() -> View {
    let board: Board = use_context();
    let go = move |row: &Row| {
        if let [Some(track), Some(index)] = [0, 1].map(|column| row.cells[column].integer()) {
            board
                .timeline
                .in_turn(board.timeline.go_to(SliceRef { track: TrackId(track as u32), index: index as u32 }));
        }
    };
    let searched = create_selector(move || board.hits.answer().map(|(counted, _)| counted.search.clone()));
    let has_search = create_selector(move || searched.with(Option::is_some));
    View::from_dynamic(move || {
        if !has_search.get() {
            return empty_state("No search", "Press / and type to list the slices of a name or a category.").into();
        }
        let grid = Grid::new("Hits").ascending_by("Start").when_empty("No hits").on_select(go);
        untrack(|| grid.view(move || searched.get_clone().map(ListHits)))
    })
}
