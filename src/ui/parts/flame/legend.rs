//! What a flame graph's colours mean.

use tracedrop_render::flame::{growth_color, legend};

use super::FlameGraph;
use crate::dom::prelude::*;
use crate::parts::tooltip::swatch;

pub(super) fn view(graph: FlameGraph) -> View {
    let entries =
        create_selector(move || graph.flame().map(|flame| legend(&flame, &graph.app.theme.get())).unwrap_or_default());
    let entry = |(name, meaning, color): (&'static str, &'static str, _)| -> View {
        li().title(meaning).children((swatch(color), name)).into()
    };
    let entries = move || entries.get_clone().into_iter().map(entry).collect::<Vec<View>>();
    (ul().class("flame-legend").attr("aria-label", "Colours").children(entries), move || scale(graph)).into()
}

/// The colours of a difference.
fn scale(graph: FlameGraph) -> Option<View> {
    let theme = graph.is_difference().then(|| graph.app.theme.get())?;
    let colors = [-1.0, -0.5, 0.0, 0.5, 1.0].map(|growth| growth_color(growth, &theme).to_string()).join(",");
    let ramp = span().prop("style", format!("background:linear-gradient(to right,{colors})"));
    let meaning = "A box is as wide as both sides together. Grey is no change, or one within sampling noise";
    Some(div().class("flame-scale").title(meaning).children(("gone", ramp, "new")).into())
}
