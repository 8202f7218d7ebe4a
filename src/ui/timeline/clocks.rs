//! The panel that shifts a run's clock.

use tracedrop_base::{RunId, format};

use super::Timeline;
use super::toolbar::panel_button;
use crate::dom::prelude::*;
use crate::dom::{aria, input_value};
use crate::parts::icons::Icon;
use crate::parts::popover::Popover;

pub fn button(timeline: Timeline) -> View {
    let summary = timeline.app.summary;
    let runs = create_selector(move || {
        summary.with(|summary| {
            summary
                .runs
                .iter()
                .filter(|run| run.range.is_some() && run.follows.is_none())
                .map(|run| (run.id, run.name.clone()))
                .collect::<Vec<_>>()
        })
    });
    let is_shifted = move || timeline.shifts.with(|shifts| shifts.values().any(|&shift| shift != 0));
    let trigger = panel_button(Icon::CLOCK, "Clocks", move || is_shifted().then(|| "shifted".to_owned()))
        .hidden(move || runs.with(Vec::len) < 2);
    Popover::default().view(trigger, "Clocks", move || {
        let rows = move || runs.get_clone().into_iter().map(|(run, name)| row(timeline, run, name)).collect::<Vec<_>>();
        let advice =
            "Shift a run by a time such as -1.5 ms. Or select a slice, right-click one of another run, and align it.";
        div().class("panel").children((p().class("muted").children(advice), rows)).into()
    })
}

fn row(timeline: Timeline, id: RunId, name: String) -> View {
    let current = move || timeline.shifts.with(|shifts| shifts.get(&id).copied().unwrap_or(0));
    let is_invalid = transient(false);
    let shift = move |event: web_sys::Event| {
        let text = input_value(&event);
        let moved_by = if text.trim().is_empty() { Some(0) } else { format::parse_time(&text) };
        is_invalid.set(moved_by.is_none());
        let Some(moved_by) = moved_by else { return };
        timeline.in_turn(async move { timeline.shift_run(id, moved_by.saturating_sub(current())).await });
    };
    let field = input()
        .attr("aria-invalid", move || aria(is_invalid.get()))
        .prop("value", move || format::time(current()))
        .on(events::change, shift);
    label().class("field").children((span().class("ellipsis").title(name.clone()).children(name), field)).into()
}
