//! The rows in view.

use sycamore::web::tags::HtmlDiv;
use tracedrop_base::table::{Cell, ColumnInfo, Unit};
use tracedrop_protocol::grid::{Row, RowsPage};

use super::state::State;
use super::viewport::body_height;
use crate::dom::aria;
use crate::dom::prelude::*;
use crate::parts::icons::Icon;

/// More than a cell or its tooltip can show; copying gives all of it.
const LONGEST_TEXT: usize = 1000;

pub fn view(state: State, is_tree: ReadSignal<bool>) -> View {
    let rows = move || {
        let (page, columns, is_tree) = (state.page.get_clone(), state.columns.get_clone(), is_tree.get());
        let rows = (page.first..).zip(&page.rows).filter(|(_, row)| row.cells.len() == columns.len());
        rows.map(|(place, data)| row(state, &page, &columns, place, data, is_tree)).collect::<Vec<View>>()
    };
    let top = create_selector(move || state.viewport.get().top_of(state.page.with(|page| page.first)));
    let rows =
        div().class("grid-rows").role("rowgroup").prop("style", move || format!("top:{}px", top.get())).children(rows);
    div()
        .class("grid-body")
        .prop("style", move || format!("height:{}px", body_height(state.count())))
        .children(rows)
        .into()
}

fn row(state: State, page: &RowsPage, columns: &[ColumnInfo], place: u32, row: &Row, is_tree: bool) -> View {
    let shown = columns.iter().enumerate().filter(|(_, info)| !info.hidden);
    let options = state.options();
    let cells = shown.enumerate().map(|(position, (column, info))| {
        let value = &row.cells[column];
        let link = options.links.iter().find(|link| link.column == info.name && *value != Cell::Null);
        let view = match value.real().filter(|_| info.bar && page.bar_scales[column] > 0.0) {
            Some(size) => linked_cell(value, info, link)
                .prop("style", format!("--bar:{:.4}", size.abs() / page.bar_scales[column])),
            None if position == 0 && is_tree => branch_cell(row, value, info.unit),
            None if *value == Cell::Null && state.widths.with_untracked(|widths| widths.holds_numbers(column)) => {
                cell(value, info.unit).class("null number")
            }
            None => linked_cell(value, info, link),
        };
        view.attr("data-column", column.to_string()).into()
    });
    let is_selected = move || state.selection.get().is_some_and(|selection| selection.places().contains(&place));
    div()
        .class("grid-row")
        .role("row")
        .bool_attr("data-faded", state.call(|options| options.faded.as_ref().is_some_and(|test| test(row))))
        .id(state.row_id(place))
        .attr("aria-rowindex", (u64::from(place) + 2).to_string())
        .attr("aria-selected", move || aria(is_selected()))
        .attr("aria-level", is_tree.then(|| (row.depth + 1).to_string()))
        .attr("aria-expanded", row.branch.map(|branch| aria(branch.open)))
        .children(cells.collect::<Vec<View>>())
        .into()
}

fn linked_cell(value: &Cell, info: &ColumnInfo, link: Option<&super::Link>) -> HtmlDiv {
    let Some(link) = link else { return cell_of(value, info) };
    let text = span().class("link").role("link").title(link.meaning).children(shortened(&value.shown(info.unit)));
    cell_showing(value, info.unit, String::new()).children(text)
}

fn shortened(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_TEXT)].to_owned()
}

pub fn cell_of(value: &Cell, info: &ColumnInfo) -> HtmlDiv {
    let change = value.real().filter(|&change| info.signed && change != 0.0);
    cell_showing(value, info.unit, shortened(&info.shown(value)))
        .attr("data-sign", change.map(|change| if change > 0.0 { "+" } else { "-" }))
}

pub fn cell(value: &Cell, unit: Unit) -> HtmlDiv {
    cell_showing(value, unit, shortened(&value.shown(unit)))
}

fn cell_showing(value: &Cell, unit: Unit, shown: String) -> HtmlDiv {
    let (class, exact) = match value {
        Cell::Null => ("null", Some("NULL".to_owned())),
        Cell::Text(text) => ("", (text.len() > 8).then(|| shown.clone())),
        Cell::Blob(blob) => ("null", Some(Cell::Blob(blob[..blob.len().min(64)].into()).text().into_owned())),
        _ if matches!(unit, Unit::Duration | Unit::Time) => ("number", Some(format!("{} ns", value.text()))),
        _ => ("number", Some(value.text().into_owned()).filter(|exact| *exact != shown)),
    };
    div().role("gridcell").class(class).title(exact).children(shown)
}

fn branch_cell(row: &Row, value: &Cell, unit: Unit) -> HtmlDiv {
    let arrow = row.branch.map(|branch| View::from(if branch.open { Icon::DOWN } else { Icon::RIGHT }));
    let text = shortened(&value.shown(unit));
    div()
        .role("gridcell")
        .class("branch")
        .title(text.clone())
        .prop("style", format!("--depth:{}", row.depth))
        .children((span().class("grid-toggle").children(arrow), span().class("ellipsis").children(text)))
}
