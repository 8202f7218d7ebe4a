//! The Flame graph page: the slices or samples of the selection as a call tree.

use crate::dom::prelude::*;
use crate::pages::{Fit, Page};
use crate::parts::flame::FlameGraph;
use crate::parts::profile_bar::ProfileBar;

pub const PAGE: Page = Page {
    name: "Flame graph",
    fit: |summary| if summary.is_bare_profile() { Fit::Best } else { Fit::Available.when(summary.has_slices()) },
    follows_selection: true,
    view,
};

fn view() -> View {
    let bar = ProfileBar::new(false);
    let advice = "No sample, and no slice with a duration, passes the selection and the filters. Widen or clear them.";
    FlameGraph::new("flame", move || bar.source()).view_with(bar.view(), advice)
}
