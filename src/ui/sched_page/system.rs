//! What is known of the machine and of the recording, and the place to supply a NUMA map.

use tracedrop_base::sched::NUMA_SETTING;
use tracedrop_protocol::session::ChangeSettings;

use super::state::Sched;
use crate::dom::prelude::*;
use crate::dom::{input_value, spawn};
use crate::parts::grid::Grid;
use crate::parts::pane::{Side, pane};

pub fn view(sched: Sched) -> View {
    let facts = move || {
        let lists = sched.info.get_clone().map(|info| info.facts.clone()).unwrap_or_default();
        let lists = lists.into_iter().map(|(title, facts)| {
            let facts = facts.into_iter().map(|(name, value)| (dt().children(name), dd().children(value)).into());
            section()
                .children((h3().children(title), dl().class("sched-facts").children(facts.collect::<Vec<View>>())))
                .into()
        });
        lists.collect::<Vec<View>>()
    };
    let events = Grid::new("Events").view(move || Some(sched.info.get_clone()?.events.clone()));
    let side =
        pane(Side::Right, "the events", kept("scheduling.events_width", 340.0), div().class("fill").children(events));
    div()
        .class("fill sched-split")
        .children((div().class("fill sched-system").children((facts, numa_form(sched))), side))
        .into()
}

fn numa_form(sched: Sched) -> View {
    let (app, refusal) = (sched.app, transient(None::<String>));
    let supply = move |event: web_sys::Event| {
        let request = ChangeSettings([(NUMA_SETTING.to_owned(), input_value(&event).trim().to_owned())].into());
        spawn(async move {
            let outcome = app.call(&request).await.map(|summary| app.summary.set(summary.into()));
            refusal.set(outcome.err().map(|failure| failure.message));
        });
    };
    let setting = create_selector(move || {
        app.summary.with(|summary| summary.settings.get(NUMA_SETTING).cloned().unwrap_or_default())
    });
    let field = input()
        .r#type("text")
        .placeholder("0:0-3 1:4-7")
        .attr("aria-label", "NUMA map")
        .attr("spellcheck", "false")
        .prop("value", move || setting.get_clone())
        .on(events::change, supply);
    let advice = (
        "This recording has none. Type each node with its CPUs, or drop the output of ",
        code().children("lscpu"),
        " on the page.",
    );
    let fault = move || refusal.get_clone().or_else(|| sched.info.get_clone()?.numa_fault.clone()).unwrap_or_default();
    let fault = p().class("sched-fault").role("alert").children(fault);
    section()
        .hidden(move || sched.info.get_clone().is_none_or(|info| info.has_nodes))
        .children((h3().children("NUMA map"), p().class("muted").children(advice), field, fault))
        .into()
}
