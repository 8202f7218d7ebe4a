//! The tables that a capture's `profiler.db` lists, a tab for each.

use tracedrop_protocol::curve::{Curve, CurveSource, LocateOnCurve, OnCurve, XColumn};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::serving::{GetRequest, GetSystemView, SystemTable};

use super::Serving;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::empty_state;
use crate::parts::grid::Grid;
use crate::parts::tabs::tab_list;
use crate::state::{kept_in_parts, once, remember};

pub(super) fn view(page: Serving) -> View {
    let (query, current) = (create_query(move || page.run.get().map(GetSystemView)), kept_in_parts(""));
    // Tabs have static names, so each name is leaked, once.
    let mut leaked = std::collections::BTreeSet::<&'static str>::new();
    let names = create_memo(move || {
        let mut name_of = |name: &str| {
            let known = leaked.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
            leaked.insert(known);
            known
        };
        query.reply().unwrap_or_default().iter().map(|tab| name_of(&tab.name)).collect::<Vec<_>>()
    });
    create_effect(move || {
        let names = names.get_clone();
        if let Some(first) = names.first().filter(|_| !names.contains(&current.get_untracked())) {
            current.set(first);
        }
    });
    once(create_selector(move || !names.with(Vec::is_empty)), move || {
        remember(
            "serving.table",
            move |_| {
                Vec::from_iter((names.get_clone().first() != Some(&current.get())).then(|| current.get().to_owned()))
            },
            move |_, words| {
                names.get_clone().into_iter().filter(|name| words == [*name]).for_each(|name| current.set(name))
            },
        );
    });
    let tab = create_selector(move || {
        let current = current.get();
        query.reply()?.iter().find(|tab| tab.name == current).cloned()
    });
    let description = move || tab.get_clone().map(|tab| tab.description).unwrap_or_default();
    let table = move || -> View {
        match tab.get_clone() {
            Some(tab) => untrack(|| grid(page, tab)),
            None if query.reply().is_some_and(|tabs| tabs.is_empty()) => {
                let advice = "These tables are in profiler.db. Drop it here to add it to this capture; the other views need only the slices.";
                empty_state("No tables", advice).into()
            }
            None => View::new(),
        }
    };
    let toolbar = div().class("toolbar serving-toolbar").hidden(move || names.with(Vec::is_empty)).children((
        tab_list("Tables", move || names.get_clone(), current),
        span().class("muted ellipsis spacer serving-count").title(description).children(description),
    ));
    (toolbar, div().class("fill").children((table, query.status()))).into()
}

/// A click on a request's row shows its account. A double click on any row finds its time on the timeline.
fn grid(page: Serving, SystemTable { table, time_column, .. }: SystemTable) -> View {
    let (lists_requests, curve) = (table.table.starts_with("request"), CurveSource::Database(table.clone()));
    let curve = Curve { x: time_column.map(XColumn::Column), ..curve.into() };
    let pick = move |row: &Row| {
        let named = page.run.get().zip(row.cells.first()).filter(|_| lists_requests);
        page.picked.set(named.map(|(run, id)| GetRequest::WithId(run, id.text().into())));
    };
    let locate = move |row: &Row| match page.account.get_clone().filter(|_| lists_requests) {
        Some(account) => super::account::show_path(page.app, &account),
        None => {
            let wanted = LocateOnCurve { curve: curve.clone(), at: OnCurve::Row(row.cells.clone()) };
            page.app.ask(&wanted, move |place| page.app.reveal(place.into()));
        }
    };
    Grid::new("System View").with_filters().on_select(pick).on_activate(locate).view(move || Some(table.clone()))
}
