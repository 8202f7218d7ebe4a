//! The timeline page, and the activity strip that it shares with the other pages.

mod board;
mod clocks;
mod details;
mod filter;
mod flows;
mod headers;
mod hover;
mod keys;
mod markers;
mod menus;
mod options;
mod pointer;
mod scrollbar;
mod search;
mod state;
mod strip;
mod toolbar;

use tracedrop_protocol::format;
use tracedrop_protocol::session::Summary;

use self::board::Board;
pub use self::state::Timeline;
pub use self::strip::activity_strip;
use crate::dom::prelude::*;
use crate::pages::{Fit, Page, TIMELINE};

pub const PAGE: Page = Page { name: TIMELINE, fit, follows_selection: true, view };

fn fit(summary: &Summary) -> Fit {
    Fit::Best.when(summary.runs.iter().any(|run| !run.processes.is_empty()))
}

fn view() -> View {
    let board = Board::new(use_context());
    provide_context(board);
    keys::bind(board);
    hover::show_tips(board);
    let tracks = div().class("timeline-tracks").children((headers::view(board), board.view()));
    (toolbar::view(board), tracks, details::view(board.timeline.details), announcement(board)).into()
}

/// Tells a screen reader what the canvas only outlines.
fn announcement(board: Board) -> View {
    let text = move || board.selected().map(|slice| format!("{} at {}", slice.name, format::time(slice.time.start)));
    p().class("visually-hidden")
        .role("status")
        .attr("aria-label", "Selected slice")
        .children(move || text().unwrap_or_default())
        .into()
}
