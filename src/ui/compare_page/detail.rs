//! The chosen row: all its measures, above the durations of both sides.

use std::rc::Rc;

use tracedrop_protocol::compare::{DescribeChange, SIDES, Total};
use tracedrop_protocol::curve::Mark;

use super::Comparing;
use super::totals::sign;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::chart::{Chart, ChartAxis};

/// `timed` names the durations.
pub fn view(page: Comparing, timed: String) -> View {
    let query = create_query(move || Some(DescribeChange { changes: page.changes(), name: page.chosen.get_clone() }));
    let detail = create_selector(move || Option::clone(&*query.reply()?).map(Rc::new));
    let title = move || detail.get_clone().map(|detail| detail.name.to_string()).unwrap_or_default();
    let rows = move || detail.get_clone().iter().flat_map(|detail| &detail.measures).map(row).collect::<Vec<View>>();
    let headings = ["", SIDES[0], SIDES[1], "Change", "Relative"].map(|name| View::from(tags::th().children(name)));
    let head = tags::thead().children(tags::tr().children(Vec::from(headings)));
    let measures = tags::table().attr("aria-label", "Measures").children((head, tags::tbody().children(rows)));

    let axis = ChartAxis::default();
    create_effect(on(detail, move || axis.reset(None)));
    let shown = move || Some((Rc::new(detail.get_clone()?.durations.clone()), Mark::Histogram));
    let has_none = move || detail.get_clone().is_none_or(|detail| detail.durations.xs.is_empty());
    let chart = div()
        .class("compare-durations")
        .hidden(has_none)
        .children((h3().children(timed), Chart::new(axis).view("Histogram of both sides", shown)));
    let name = h2().class("ellipsis").title(title).children(title);
    div().class("fill compare-detail").children((name, measures, chart, query.progress())).into()
}

fn row(Total { info, change }: &Total) -> View {
    let cells = change.texts(info.unit).into_iter().enumerate();
    let cells =
        cells.map(|(place, text)| tags::td().attr("data-sign", sign(*change).filter(|_| place >= 2)).children(text));
    let name = tags::th().title(info.description.clone()).children(info.name.clone());
    tags::tr().children((name, cells.map(View::from).collect::<Vec<View>>())).into()
}
