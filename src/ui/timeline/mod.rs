//! The timeline page, and the activity strip that it shares with the other pages.

mod board;
mod clocks;
mod details;
mod filter;
mod fit;
mod flows;
mod headers;
mod hover;
mod keys;
mod markers;
mod menus;
mod options;
mod pointer;
mod reveal;
mod scrollbar;
mod search;
mod state;
mod strip;
mod toolbar;

use tracedrop_base::format;
use tracedrop_protocol::profile::DrawSamples;
use tracedrop_protocol::session::Summary;

use self::board::Board;
pub use self::state::{Options, Timeline};
pub use self::strip::activity_strip;
use crate::app::use_app;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::pages::{Fit, Page, TIMELINE};

pub const PAGE: Page = Page { name: TIMELINE, fit, follows_selection: true, view };

fn fit(summary: &Summary) -> Fit {
    let fit = if summary.is_bare_profile() { Fit::Available } else { Fit::Best };
    fit.when(summary.runs.iter().any(|run| !run.processes.is_empty()))
}

fn view() -> View {
    let board = Board::new(use_context());
    provide_context(board);
    keys::bind(board);
    hover::show_tips(board);
    fit::follow_view(board);
    let tracks = div().class("timeline-tracks").children((headers::view(board), board.view(), draw_samples()));
    (toolbar::view(board), tracks, details::view(board.timeline.details), announcement(board)).into()
}

/// The tracks of sampled stacks are filled only once the timeline is looked at.
fn draw_samples() -> View {
    let app = use_app();
    let query = create_query(move || app.summary.get_clone().has_stacks_to_draw().then_some(DrawSamples));
    create_effect(move || {
        if let Some(summary) = query.reply() {
            app.summary.set(summary);
        }
    });
    query.status()
}

/// Tells a screen reader what the canvas only outlines.
fn announcement(board: Board) -> View {
    let text = move || board.selected().map(|slice| format!("{} at {}", slice.name, format::time(slice.time.start.0)));
    p().class("visually-hidden")
        .role("status")
        .attr("aria-label", "Selected slice")
        .children(move || text().unwrap_or_default())
        .into()
}
