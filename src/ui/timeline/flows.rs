//! The panel that chooses which flows are drawn.

use tracedrop_base::format;
use tracedrop_protocol::timeline::{FlowChoice, GetFlowCategories};

use super::Timeline;
use super::toolbar::panel_button;
use crate::dom::input_value;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::{checkbox, text_button};
use crate::parts::icons::Icon;
use crate::parts::popover::Popover;

pub fn button(timeline: Timeline) -> View {
    let choice = create_selector(move || timeline.options.with(|options| options.flows.clone()));
    let badge = move || {
        choice.with(|choice| {
            if choice.all {
                Some("all".to_owned())
            } else {
                (!choice.categories.is_empty()).then(|| choice.categories.len().to_string())
            }
        })
    };
    let total =
        move || timeline.app.summary.with(|summary| summary.runs.iter().map(|run| run.totals.flows).sum::<u64>());
    let trigger = panel_button(Icon::FLOW, "Flows", badge).hidden(move || total() == 0);
    Popover::default().view(trigger, "Flows", move || {
        let text = transient(String::new());
        let categories = create_query(move || Some(GetFlowCategories(text.get_clone())));
        let list = move || {
            let found = categories.reply().unwrap_or_default();
            let rows: Vec<View> =
                found.listed.iter().map(|(name, count)| row(timeline, choice, name.clone(), *count)).collect();
            let more = (found.left_out > 0)
                .then(|| format!("{} more; type to narrow the list", format::count(found.left_out)));
            (rows, more.map(|more| p().class("muted").children(more).into()))
        };
        let all = checkbox(
            counted("All flows".to_owned(), total()),
            move || choice.with(|choice| choice.all),
            move |all| {
                timeline.options.update(|options| options.flows.all = all);
            },
        );
        div()
            .class("panel")
            .children((
                p().class("muted").children("Flows through the selected slice are always drawn."),
                input()
                    .r#type("search")
                    .placeholder("Category")
                    .attr("aria-label", "Filter flow categories")
                    .on(events::input, move |event: web_sys::Event| text.set(input_value(&event))),
                div().class("choices").children((all, list)),
                div().class("row").children(text_button("Clear", move || {
                    timeline.options.update(|options| options.flows = FlowChoice::default())
                })),
            ))
            .into()
    })
}

fn counted(name: String, count: u64) -> View {
    (span().class("ellipsis spacer").children(name), " ", span().class("muted").children(format::count(count))).into()
}

fn row(timeline: Timeline, choice: ReadSignal<FlowChoice>, name: String, count: u64) -> View {
    let (text, chosen) = (counted(name.clone(), count), name.clone());
    let set = move |is_on| {
        timeline.options.update(|options| {
            if is_on { options.flows.categories.insert(name.clone()) } else { options.flows.categories.remove(&name) }
        });
    };
    checkbox(text, move || choice.with(|choice| choice.categories.contains(&chosen)), set).into()
}
