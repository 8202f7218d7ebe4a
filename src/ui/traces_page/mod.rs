//! The Traces page: distributed traces listed by duration and error, and one of them as a waterfall.

mod waterfall;

use tracedrop_base::SliceRef;
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::search::TextSearch;
use tracedrop_protocol::spans::{self, GetTrace, ListTraces};

use crate::app::{App, use_app};
use crate::details::{fact, link};
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::pages::{Fit, Page};
use crate::parts::controls::{checkbox, empty_state};
use crate::parts::grid::Grid;
use crate::parts::pane::{Side, pane};
use crate::parts::search_box::search_box;
use crate::state::{kept_in_parts, on_change, remember};

pub const PAGE: Page = Page {
    name: spans::PAGE,
    fit: |summary| Fit::Tailored.when(summary.runs.iter().any(|run| run.has(spans::PAGE))),
    follows_selection: true,
    view,
};

pub fn is_span(app: App, slice: SliceRef) -> bool {
    let summary = app.summary.get_clone_untracked();
    summary
        .runs
        .iter()
        .filter(|run| run.has(PAGE.name))
        .flat_map(|run| run.tracks())
        .any(|track| track.id == slice.track)
}

/// Opens the page on the trace that `span` is in.
pub fn show_trace(app: App, span: SliceRef) {
    app.selected_slice.set(Some(span));
    app.tab.set(PAGE.name);
}

/// For Slice Detail: the way from a span to its trace.
pub fn trace_fact(slice: SliceRef) -> View {
    let app = use_app();
    View::from_dynamic(move || {
        let is_elsewhere = is_span(app, slice) && app.tab.get() != PAGE.name;
        is_elsewhere.then(|| {
            fact("Trace", "All the spans of its request", link("Open in Traces".into(), move || show_trace(app, slice)))
        })
    })
}

fn view() -> View {
    let (app, search, only_errors) =
        (use_app(), kept("traces.search", TextSearch::default()), kept("traces.only_errors", false));
    let range = create_selector(move || app.selection.with(|selection| selection.range));
    let list = move || ListTraces { range: range.get(), search: search.get_clone(), only_errors: only_errors.get() };
    // Until the user picks a trace, the longest of the list is shown.
    let picked = kept_in_parts(None);
    let query = create_query(move || Some(picked.get_clone().unwrap_or_else(|| GetTrace::Longest(list()))));
    let tree = create_selector(move || query.reply());
    let shown_id = move || tree.get_clone().and_then(|tree| Some(tree.as_ref().as_ref()?.id.clone()));
    create_effect(on(app.selected_slice, move || {
        let is_shown = |slice| {
            tree.get_clone().is_some_and(|tree| tree.iter().flat_map(|tree| &tree.rows).any(|row| row.slice == slice))
        };
        if let Some(slice) = app.selected_slice.get().filter(|&slice| is_span(app, slice) && !is_shown(slice)) {
            picked.set(Some(GetTrace::Around(slice)));
        }
    }));
    remember(
        "traces.trace",
        move |names| match picked.get_clone().filter(|_| !names.omits_anything()) {
            Some(GetTrace::WithId(id)) => vec![id],
            other => Vec::from_iter(other.and(shown_id())),
        },
        move |_, words| picked.set(words.first().cloned().map(GetTrace::WithId)),
    );
    on_change(only_errors, move || picked.set(None));

    let toolbar = div().class("toolbar traces-toolbar").children((
        search_box("Search names, services and ids", search, move |_| picked.set(None)),
        checkbox("Only with errors", move || only_errors.get(), move |is_on| only_errors.set(is_on)),
    ));
    let table = Grid::new("Traces")
        .sorted_by("Duration")
        .when_empty("No trace matches")
        .on_select(move |row: &Row| picked.set(row.cells.last().map(|id| GetTrace::WithId(id.text().into()))))
        .view(move || Some(list()));
    let detail_width = kept("traces.span_width", 380.0);
    let waterfall = move || -> Option<View> {
        Some(match &*tree.get_clone()? {
            Some(tree) => untrack(|| waterfall::view(tree, detail_width)),
            None => empty_state("No trace to show", "Click a trace in the list to see its spans.").into(),
        })
    };
    let list = pane(Side::Top, "the list of traces", kept("traces.list_height", 230.0), table);
    (toolbar, list, div().class("fill trace").children((waterfall, query.status()))).into()
}
