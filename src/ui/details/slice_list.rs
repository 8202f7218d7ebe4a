//! Slice List: statistics of the selected area by name, beside the histogram and the slices of the chosen row.

use std::rc::Rc;

use tracedrop_base::{Selection, format};
use tracedrop_protocol::area::{Area, AreaSummary, GetAreaSummary, GetHistogram, Occurrences};
use tracedrop_protocol::curve::{Mark, Plot};
use tracedrop_protocol::grid::Row;

use crate::app::{Reveal, use_app};
use crate::dom::prelude::*;
use crate::dom::{input_value, root_element};
use crate::engine::create_query;
use crate::parts::chart::{Chart, ChartAxis};
use crate::parts::controls::{empty_state, icon_button, text_button};
use crate::parts::grid::Grid;
use crate::parts::icons::Icon;
use crate::parts::pane::{Side, pane};
use crate::parts::tabs::{tab_list, tab_panel};
use crate::state::{kept_as, kept_tab, value_in, words_of};
use crate::timeline::Timeline;

const HISTOGRAM: &str = "Histogram";
const OCCURRENCES: &str = "Occurrences";
const SUGGESTIONS: &str = "argument-names";

/// A row of the table, which means nothing in another area.
#[derive(Clone, PartialEq)]
struct Chosen {
    area: Area,
    group: u32,
    title: String,
}

/// For a flex column.
pub fn slice_list() -> View {
    let selection = use_app().selection;
    let has_area = create_selector(move || selection.with(|selection| *selection != Selection::default()));
    let (argument, side_tab) = (kept("slices.argument", None), kept_tab("slices.tab", &[HISTOGRAM, OCCURRENCES]));
    let side_width = kept("slices.side_width", (f64::from(root_element().client_width()) * 0.32).round());
    View::from_dynamic(move || match has_area.get() {
        true => untrack(|| statistics(argument, side_tab, side_width)),
        false => empty_state("No area is selected", "Drag over the tracks to see statistics of their slices.").into(),
    })
}

fn statistics(argument: Signal<Option<String>>, side_tab: Signal<&'static str>, side_width: Signal<f64>) -> View {
    let selection = use_app().selection;
    let area = create_selector(move || Area { selection: selection.get_clone(), argument: argument.get_clone() });
    let summary = create_query(move || Some(GetAreaSummary(area.get_clone())));
    let chosen = kept_as(
        "slices.group",
        None::<Chosen>,
        move |names, chosen| {
            let chosen = chosen.clone().filter(|chosen| chosen.area == area.get_clone());
            words_of(names, &chosen.map(|chosen| (chosen.group, chosen.title)))
        },
        move |names, words| {
            value_in(names, words).map(|(group, title)| Some(Chosen { area: area.get_clone(), group, title }))
        },
    );

    let suggestions = move || {
        let names = summary.reply().map(|summary| summary.arguments.clone()).unwrap_or_default();
        names.into_iter().map(|name| option().value(name).into()).collect::<Vec<View>>()
    };
    let group_by = input()
        .r#type("search")
        .placeholder("Group by an argument")
        .attr("aria-label", "Group by an argument")
        .attr("list", SUGGESTIONS)
        .prop("value", argument.get_clone().unwrap_or_default())
        .on(events::change, move |event: web_sys::Event| {
            argument.set(Some(input_value(&event).trim().to_owned()).filter(|path| !path.is_empty()))
        });
    let toolbar = div().class("toolbar").children((
        span().role("status").children(move || summary.reply().map(|summary| counts(&summary)).unwrap_or_default()),
        hidden_tracks(),
        div().class("spacer"),
        group_by,
        tags::datalist().id(SUGGESTIONS).children(suggestions),
    ));
    let grid = Grid::new("Slices by name")
        .sorted_by("Wall")
        .on_select(move |row: &Row| {
            let title = row
                .cells
                .iter()
                .take(2)
                .map(|cell| cell.text())
                .filter(|text| !text.is_empty())
                .collect::<Vec<_>>()
                .join(", ");
            chosen.set(Some(Chosen { area: area.get_clone(), group: row.number, title }));
            side_tab.set(OCCURRENCES);
        })
        .view(move || Some(area.get_clone()));
    let table = div().class("fill slice-groups").children((toolbar, div().class("fill").children(grid)));
    div()
        .class("fill slice-list")
        .children((table, pane(Side::Right, "the occurrences", side_width, side(area, chosen, side_tab))))
        .into()
}

/// A time that was selected on the ruler covers every track, also those that the user has hidden.
fn hidden_tracks() -> View {
    let (app, timeline) = (use_app(), use_context::<Timeline>());
    let parts = create_selector(move || {
        let (summary, selected) = (app.summary.get_clone(), app.selection.get_clone().tracks);
        let mut counted =
            selected.unwrap_or_else(|| summary.tracks().filter(|it| it.is_in_statistics).map(|it| it.id).collect());
        counted.sort_unstable();
        counted.into_iter().partition::<Vec<_>, _>(|&track| timeline.shows(track))
    });
    View::from_dynamic(move || {
        let (shown, hidden) = parts.get_clone();
        (!hidden.is_empty()).then(|| -> View {
            let note = format!("Includes {}", format::counted(hidden.len() as u64, "hidden track"));
            let leave_out = move || app.selection.update(|selection| selection.tracks = Some(shown.clone()));
            (span().class("badge warning").children(note), text_button("Leave out", leave_out).class("link")).into()
        })
    })
}

fn counts(summary: &AreaSummary) -> String {
    let kinds = [
        (summary.kinds.spans, "slice"),
        (summary.kinds.instants, "instant"),
        (summary.kinds.unfinished, "unfinished slice"),
        (summary.counter_points, "counter point"),
    ];
    let found: Vec<_> =
        kinds.into_iter().filter(|&(count, _)| count > 0).map(|(count, noun)| format::counted(count, noun)).collect();
    if found.is_empty() { "No events in this area".into() } else { found.join(", ") }
}

fn side(area: ReadSignal<Area>, picked: Signal<Option<Chosen>>, tab: Signal<&'static str>) -> View {
    let app = use_app();
    let chosen = create_selector(move || picked.get_clone().filter(|chosen| chosen.area == area.get_clone()));
    let slices = create_selector(move || Occurrences {
        area: area.get_clone(),
        group: chosen.get_clone().map(|chosen| chosen.group),
    });
    let title = move || chosen.get_clone().map_or("All slices".into(), |chosen| chosen.title);
    let toolbar = div().class("toolbar").children((
        strong().class("ellipsis").title(title).children(title),
        icon_button(Icon::CLOSE, "Show all slices", move || picked.set(None))
            .hidden(move || chosen.with(Option::is_none)),
        div().class("spacer"),
        tab_list("The chosen slices", || vec![HISTOGRAM, OCCURRENCES], tab),
    ));
    let histogram = move || {
        let (query, axis) = (create_query(move || Some(GetHistogram(slices.get_clone()))), ChartAxis::default());
        create_effect(on(slices, move || axis.reset(None)));
        let shown =
            move || query.reply().map(|histogram| (Rc::new(Plot::histogram(&histogram, "Slices")), Mark::Histogram));
        Chart::new(axis).view("Histogram of durations", shown)
    };
    let occurrences = move || {
        let jump = move |row: &Row| {
            Occurrences::slice(&row.cells).into_iter().for_each(|slice| app.reveal(Reveal::Slice(slice)))
        };
        div()
            .class("fill")
            .children(Grid::new("Occurrences").on_select(jump).view(move || Some(slices.get_clone())))
            .into()
    };
    (toolbar, tab_panel(HISTOGRAM, tab, histogram), tab_panel(OCCURRENCES, tab, occurrences)).into()
}
