//! The Flame graph page: the slices or samples of the selection as a call tree, above their top functions.

use tracedrop_protocol::call_tree::{GetFlame, Room, Tree, TreeSource};
use tracedrop_protocol::profile::Samples;
use tracedrop_protocol::session::Summary;

use crate::app::use_app;
use crate::dom::prelude::*;
use crate::pages::{self, Fit, Page};
use crate::parts::flame::FlameGraph;
use crate::parts::pane::{Side, pane};
use crate::parts::profile_bar::ProfileBar;

pub const PAGE: Page = Page {
    name: "Flame graph",
    fit: |summary| if summary.is_bare_profile() { Fit::Best } else { Fit::Available.when(summary.has_slices()) },
    follows_selection: true,
    view,
};

/// If the files are a profile that opens here, a request that leaves their call tree in the engine's cache.
pub fn preparation(summary: &Summary) -> Option<GetFlame> {
    let profile = summary.first_profile().filter(|_| pages::opening(summary).is_some_and(|it| it.name == PAGE.name))?;
    let tree = Tree { source: TreeSource::Samples(Samples::of_run(profile.run)), shape: Default::default() };
    Some(GetFlame { tree, zoom: Vec::new(), room: Room { columns: 1, depth: 0 }, search: None })
}

fn view() -> View {
    let bar = ProfileBar::new(false);
    let advice = "No sample, and no slice with a duration, passes the selection, the filters and the transforms. Widen or clear them.";
    let graph = FlameGraph::sharing("flame", use_app().transforms, move || bar.base_source());
    let functions = pane(Side::Bottom, "the top functions", kept("flame.functions_height", 220.0), graph.functions());
    (graph.view_with(bar.view(), move || bar.has_labels(), advice), functions).into()
}
