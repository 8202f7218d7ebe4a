//! The panel that chooses which runs, processes and tracks are shown.

use tracedrop_base::format;
use tracedrop_protocol::session::Summary;
use tracedrop_protocol::timeline::Node;

use super::Timeline;
use super::toolbar::panel_button;
use crate::dom::input_value;
use crate::dom::prelude::*;
use crate::parts::controls::{checkbox, text_button};
use crate::parts::icons::Icon;
use crate::parts::popover::Popover;

const MOST_LISTED: usize = 300;

pub fn button(timeline: Timeline) -> View {
    let is_filtered = create_selector(move || timeline.arrangement.with(|tracks| tracks.is_filtered()));
    let trigger = panel_button(Icon::FILTER, "Filter", move || is_filtered.get().then(|| "on".to_owned()));
    Popover::default().view(trigger, "Filter", move || {
        let text = create_selector(move || timeline.arrangement.with(|tracks| tracks.filter.clone()));
        let field = input()
            .r#type("search")
            .bool_attr("autofocus", true)
            .placeholder("Run, process or track")
            .attr("aria-label", "Filter tracks")
            .prop("value", move || text.get_clone())
            .on(events::input, move |event: web_sys::Event| {
                timeline.arrange(|tracks, _| tracks.filter = input_value(&event))
            });
        let list = move || {
            let summary = timeline.app.summary.get_clone();
            let entries = entries(&summary, &text.get_clone().to_lowercase());
            let rows: Vec<View> = entries.iter().take(MOST_LISTED).map(|entry| row(timeline, entry)).collect();
            let more = entries
                .len()
                .checked_sub(MOST_LISTED + 1)
                .map(|more| format!("{} more; type to narrow the list", format::count(more as u64 + 1)));
            (rows, more.map(|more| p().class("muted").children(more).into()))
        };
        let show_all = text_button("Show all", move || timeline.arrange(|tracks, _| tracks.show_all()))
            .disabled(move || !is_filtered.get());
        div()
            .class("panel")
            .children((field, div().class("choices").children(list), div().class("row").children(show_all)))
            .into()
    })
}

struct Entry<'a> {
    node: Node,
    level: u8,
    title: &'a str,
}

/// The tree, without the branches in which no title holds `text`.
fn entries<'a>(summary: &'a Summary, text: &str) -> Vec<Entry<'a>> {
    let shows_runs = summary.runs.iter().filter(|run| !run.processes.is_empty()).count() > 1;
    let holds = |title: &str| text.is_empty() || title.to_lowercase().contains(text);
    let headed =
        |heading: Entry<'a>, under: Vec<Entry<'a>>| (!under.is_empty()).then_some(heading).into_iter().chain(under);
    let runs = summary.runs.iter().flat_map(|run| {
        let level = u8::from(shows_runs);
        let processes = run.processes.iter().flat_map(|process| {
            let whole = (shows_runs && holds(&run.name)) || holds(&process.title);
            let tracks = process.tracks.iter().filter(|track| whole || holds(&track.title));
            let tracks =
                tracks.map(|track| Entry { node: Node::Track(track.id), level: level + 1, title: &track.title });
            headed(Entry { node: Node::Process(run.id, process.id), level, title: &process.title }, tracks.collect())
        });
        headed(Entry { node: Node::Run(run.id), level: 0, title: &run.name }, processes.collect())
            .skip(usize::from(!shows_runs))
    });
    runs.collect()
}

fn row(timeline: Timeline, entry: &Entry) -> View {
    let node = entry.node;
    let is_shown = move || timeline.arrangement.with(|tracks| !tracks.hidden.contains(&node));
    let set = move |shown| {
        timeline
            .arrange(|tracks, _| if shown { tracks.hidden.retain(|&hidden| hidden != node) } else { tracks.hide(node) })
    };
    checkbox(entry.title.to_owned(), is_shown, set).prop("style", format!("--level:{}", entry.level)).into()
}
