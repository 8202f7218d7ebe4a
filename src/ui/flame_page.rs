//! The Flame graph page: the slices of the selection as a call tree.

use sycamore::prelude::View;
use tracedrop_protocol::call_tree::TreeSource;

use crate::app::use_app;
use crate::pages::{Fit, Page};
use crate::parts::flame::FlameGraph;

pub const PAGE: Page = Page {
    name: "Flame graph",
    fit: |summary| Fit::Available.when(summary.runs.iter().any(|run| run.totals.slices > 0)),
    follows_selection: true,
    view,
};

fn view() -> View {
    let selection = use_app().selection;
    FlameGraph::new(move || TreeSource::Slices(selection.get_clone())).view(
        "No slice with a duration lies in the selection. Select another range, or clear it to see the whole trace.",
    )
}
