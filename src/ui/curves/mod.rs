//! The Curves page: a list of what can be drawn, beside the chosen curve and its table.

mod list;
mod view;

use tracedrop_protocol::curve::CurveSource;
use tracedrop_protocol::session::Summary;

use self::list::Entry;
pub use self::view::{CurveView, CurveZoom};
use crate::app::{App, use_app};
use crate::dom::prelude::*;
use crate::dom::root_element;
use crate::pages::{Fit, Page};
use crate::parts::controls::empty_state;
use crate::parts::pane::{Side, pane};

pub const PAGE: Page = Page { name: "Curves", fit, follows_selection: true, view };

fn fit(summary: &Summary) -> Fit {
    let has_events = summary.runs.iter().any(|run| run.totals.slices + run.totals.counter_points > 0);
    let has_tables = summary.sources.iter().any(|source| source.sql_schema.is_some());
    if summary.runs.iter().all(|run| run.range.is_none()) { Fit::Best } else { Fit::Available }
        .when(has_events || has_tables)
}

/// Brings the page to the front, with `source` on it.
pub fn show_curve(app: App, source: CurveSource) {
    app.curve.set(Some(source));
    app.tab.set(PAGE.name);
}

fn view() -> View {
    let (app, zoom) = (use_app(), CurveZoom::default());
    let table_height = kept("curves.table_height", (f64::from(root_element().client_height()) * 0.3).round());
    let chosen = create_selector(move || app.curve.get_clone());
    let from_slices = transient(Vec::<Entry>::new());
    let curve = move |source: CurveSource| -> View {
        let curve = CurveView::new(source.clone(), zoom);
        if matches!(source, CurveSource::Durations(_) | CurveSource::Bubbles(_)) {
            create_effect(move || {
                let Some(info) = curve.info() else { return };
                from_slices
                    .update(|entries| Entry::put(entries, Entry::new(source.clone(), &info.title, &info.description)));
            });
        }
        (curve.chart(), pane(Side::Bottom, "the table", table_height, curve.table())).into()
    };
    let content = move || match chosen.get_clone() {
        Some(source) => untrack(|| curve(source)),
        None => {
            let advice = "Counters and the tables of a SQLite file are listed here. For the durations of a slice, or the gaps \
                          between them, right-click one in the timeline.";
            empty_state("No curve is chosen", advice).into()
        }
    };
    let list = pane(Side::Left, "the list of curves", kept("curves.list_width", 230.0), list::view(*from_slices));
    div().class("fill curves").children((list, div().class("fill curve").children(content))).into()
}
