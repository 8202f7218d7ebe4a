//! The Mesh page: where the traffic of a network-on-chip jams, and who causes it.

mod legend;
mod pinned;
mod playback;
mod saved;
mod state;
mod tables;
mod time_bar;
mod toolbar;
mod view;

use self::state::{Mesh, runs_with_mesh};
use crate::dom::prelude::*;
use crate::pages::{Fit, Page};
use crate::parts::pane::{Side, pane};

pub const PAGE: Page = Page {
    name: tracedrop_protocol::mesh::PAGE,
    fit: |summary| Fit::Tailored.when(!runs_with_mesh(summary).is_empty()),
    // The time bar takes the place of the activity strip.
    follows_selection: false,
    view,
};

fn view() -> View {
    let mesh = Mesh::new();
    let picture = div().class("mesh-picture").children((legend::view(mesh), view::view(mesh)));
    let time_bar = pane(Side::Bottom, "the time bar", kept("mesh.time_bar_height", 212.0), time_bar::view(mesh));
    let details = pane(Side::Right, "the details", kept("mesh.details_width", 440.0), tables::view(mesh));
    let main = div().class("mesh-main").children((picture, time_bar));
    (toolbar::view(mesh), div().class("mesh-body").children((main, details))).into()
}
