//! The rows that stay on top: headings, filters and totals.

use tracedrop_base::table::{Cell, ColumnInfo, Unit};
use tracedrop_protocol::grid::Sort;
use web_sys::{HtmlElement, KeyboardEvent, PointerEvent};

use super::body::{cell, cell_of};
use super::state::State;
use crate::dom::prelude::*;
use crate::dom::{aria, element, focus, handler_element, input_value};
use crate::parts::icons::Icon;
use crate::parts::keys::chord;

const KEY_STEP: f64 = 24.0;
const FILTER_HELP: &str = "text: contains it\n!text: does not contain it\n=text, !=text, =null: the whole cell\n\
                           >10, <=2ms: compares numbers\n>2025-01-09 15:48: compares dates";

pub fn view(state: State) -> View {
    let row = move |class, cell: &dyn Fn(usize, &ColumnInfo) -> View| -> View {
        let columns = state.columns.get_clone();
        let shown = columns.iter().enumerate().filter(|(_, info)| !info.hidden);
        let cells: Vec<View> = shown.map(|(column, info)| untrack(|| cell(column, info))).collect();
        if cells.is_empty() { View::new() } else { div().class(class).role("row").children(cells).into() }
    };
    let headings = move || row("grid-row headings", &|column, info| heading(state, column, info));
    let filters =
        move || state.shows_filters.get().then(|| row("grid-row filters", &|column, info| filter(state, column, info)));
    let sums = create_selector(move || state.page.with(|page| page.sums.clone()));
    let totals = move || {
        let (sums, first) = (sums.get_clone(), state.columns.with(|all| all.iter().position(|info| !info.hidden)));
        let total = |column, info: &ColumnInfo| match sums.get(column).unwrap_or(&Cell::Null) {
            Cell::Null if Some(column) == first => cell(&"Total".into(), Unit::Plain).into(),
            Cell::Null => cell(&"".into(), Unit::Plain).into(),
            sum => cell_of(sum, info).into(),
        };
        sums.iter().any(|sum| *sum != Cell::Null).then(|| row("grid-row totals", &total))
    };
    div().class("grid-head").role("rowgroup").children((headings, filters, totals)).into()
}

fn heading(state: State, column: usize, info: &ColumnInfo) -> View {
    let descending = create_selector(move || {
        state.arrangement.with(|all| all.sort.filter(|sort| sort.column == column).map(|sort| sort.descending))
    });
    // Of an amount, the largest are what people look for. Names, ids and times are read from the first.
    let descends_first = !matches!(info.measure().0, Unit::Plain | Unit::Time);
    let cycle = move |_| {
        let next = descending.get().map_or(Some(descends_first), |now| (now == descends_first).then_some(!now));
        state.rearrange(|arrangement| arrangement.sort = next.map(|descending| Sort { column, descending }));
    };
    let bounds = |child: HtmlElement| child.parent_element().expect("it is in a heading").get_bounding_client_rect();
    let resize = move |to| state.widths.update(|widths| widths.drag(column, to));
    let arrow = move || descending.get().map(|descending| View::from(if descending { Icon::DOWN } else { Icon::UP }));
    let sorter = button()
        .r#type("button")
        .title(if info.description.is_empty() { info.name.clone() } else { info.description.clone() })
        .children((span().class("ellipsis").children(info.name.clone()), arrow))
        .on(events::click, cycle)
        .on(events::keydown, move |event: KeyboardEvent| {
            let growth = match &*chord(&event) {
                "Shift+ArrowLeft" => -KEY_STEP,
                "Shift+ArrowRight" => KEY_STEP,
                _ => return,
            };
            event.prevent_default();
            resize(Some(bounds(handler_element(&event)).width() + growth));
        });
    let edge = div()
        .class("grid-edge")
        .on(events::pointerdown, |event: PointerEvent| {
            event.prevent_default();
            handler_element(&event).set_pointer_capture(event.pointer_id()).unwrap_or_default();
        })
        .on(events::pointermove, move |event: PointerEvent| {
            if handler_element(&event).has_pointer_capture(event.pointer_id()) {
                resize(Some(event.client_x() as f64 - bounds(handler_element(&event)).left()));
            }
        })
        .on(events::dblclick, move |_| resize(None));
    div()
        .role("columnheader")
        .class(move || state.widths.with(|widths| if widths.holds_numbers(column) { "number" } else { "" }))
        .attr("aria-sort", move || {
            descending.get().map(|descending| if descending { "descending" } else { "ascending" })
        })
        .children((sorter, edge))
        .into()
}

fn filter(state: State, column: usize, info: &ColumnInfo) -> View {
    let text =
        create_selector(move || state.arrangement.with(|all| all.filters.get(&column).cloned().unwrap_or_default()));
    let example = match info.measure().0 {
        Unit::Duration | Unit::Time => "> 1 ms",
        Unit::Share => "> 5%",
        _ => "Filter",
    };
    let field = input()
        .r#type("text")
        .attr("aria-label", format!("Filter {}", info.name))
        .attr("spellcheck", "false")
        .attr("aria-invalid", move || aria(state.page.with(|page| page.refusals.contains_key(&column))))
        .title(FILTER_HELP)
        .placeholder(example)
        .prop("value", move || text.get_clone())
        .on(events::input, move |event: web_sys::Event| state.set_filter(column, input_value(&event)))
        .on(events::keydown, move |event: KeyboardEvent| match &*event.key() {
            "Escape" => state.set_filter(column, String::new()),
            "Enter" | "ArrowDown" => focus(&element(state.scroller)),
            _ => {}
        });
    div().role("gridcell").children(field).into()
}
