//! The pointer, the wheel and the keys.

use sycamore::web::tags::HtmlDiv;
use tracedrop_base::table::Cell;
use tracedrop_protocol::grid::Row;
use web_sys::{Element, Event, KeyboardEvent, MouseEvent, WheelEvent};

use super::export;
use super::state::{Selection, State};
use super::viewport::{ROW_HEIGHT, is_scaled};
use crate::dom::prelude::*;
use crate::parts::download::copy_text;
use crate::parts::keys::chord;
use crate::parts::menu::{MenuItem, open_menu};

/// Rows come and go with every scroll, so the handlers sit on the element around them.
pub fn attach(scroller: HtmlDiv, state: State) -> HtmlDiv {
    scroller
        .on(events::scroll, move |_| state.follow_scroll_bar())
        .on(events::wheel, move |event: WheelEvent| {
            // The browser would move the scroll bar, and so leap over thousands of rows.
            if is_scaled(state.count())
                && !event.ctrl_key()
                && event.delta_y().abs() > event.delta_x().abs()
                && !event.shift_key()
            {
                event.prevent_default();
                let unit = if event.delta_mode() == WheelEvent::DOM_DELTA_PIXEL { 1.0 } else { ROW_HEIGHT };
                state.scroll_to(state.viewport.get().offset + event.delta_y() * unit);
            }
        })
        .on(events::click, move |event: MouseEvent| {
            let Some((place, row)) = row_under(state, &event) else { return };
            match row.branch.filter(|_| closest(&event, ".grid-toggle").is_some()) {
                Some(branch) => state.set_open(place, branch.key, !branch.open),
                None => state.select(place, event.shift_key()),
            }
            if let Some(column) = closest(&event, ".link").and(number_in(&event, "data-column")) {
                let (options, columns) = (state.options(), state.columns.get_clone());
                let links = options.links.iter().filter(|link| link.column == columns[column as usize].name);
                links.for_each(|link| (link.follow)(&row));
            }
        })
        .on(events::dblclick, move |event: MouseEvent| {
            if let Some((place, row)) = row_under(state, &event).filter(|_| closest(&event, ".grid-toggle").is_none()) {
                activate(state, place, &row);
            }
        })
        .on(events::contextmenu, move |event: MouseEvent| context_menu(state, &event))
        .on(events::keydown, move |event: KeyboardEvent| {
            if event.target() == event.current_target() && press(state, &chord(&event)).is_some() {
                event.prevent_default();
            }
        })
}

fn closest(event: &Event, selector: &str) -> Option<Element> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()?
}

fn number_in(event: &Event, attribute: &str) -> Option<u32> {
    closest(event, &format!("[{attribute}]"))?.get_attribute(attribute)?.parse().ok()
}

fn row_under(state: State, event: &Event) -> Option<(u32, Row)> {
    let place = number_in(event, "aria-rowindex")?.checked_sub(2)?;
    Some((place, state.row_at(place)?))
}

fn activate(state: State, place: u32, row: &Row) {
    let was_handled = state.call(|options| options.on_activate.as_ref().map(|callback| callback(row))).is_some();
    if let Some(branch) = row.branch.filter(|_| !was_handled) {
        state.set_open(place, branch.key, !branch.open);
    }
}

/// `None` for a key that means nothing here.
fn press(state: State, chord: &str) -> Option<()> {
    let last = state.count().checked_sub(1)?;
    let cursor = state.selection.get().map(|selection| selection.cursor);
    let page = (state.room() / ROW_HEIGHT - 1.0).max(1.0) as i32;
    let step = |by: i32| {
        cursor.map_or((state.viewport.get().offset / ROW_HEIGHT).ceil() as u32, |at| at.saturating_add_signed(by))
    };
    let place = match chord.trim_start_matches("Ctrl+").trim_start_matches("Shift+") {
        "ArrowDown" => step(1),
        "ArrowUp" => step(-1),
        "PageDown" => step(page),
        "PageUp" => step(-page),
        "Home" => 0,
        "End" => last,
        _ => return command(state, chord, last),
    };
    state.select(place.min(last), chord.contains("Shift+"));
    Some(())
}

fn command(state: State, chord: &str, last: u32) -> Option<()> {
    match (chord, state.cursor_row()) {
        ("Ctrl+A", _) => state.selection.set(Some(Selection { anchor: last, cursor: 0 })),
        ("Ctrl+C", _) => export::copy(state),
        ("Enter", Some((place, row))) => activate(state, place, &row),
        ("ArrowRight", Some((place, Row { branch: Some(branch), .. }))) => match branch.open {
            true => state.select((place + 1).min(last), false),
            false => state.set_open(place, branch.key, true),
        },
        ("ArrowLeft", Some((place, Row { branch: Some(branch), .. }))) if branch.open => {
            state.set_open(place, branch.key, false);
        }
        ("ArrowLeft", Some((place, row))) if row.depth > 0 => {
            // The parent may lie above the rows at hand; the next press then goes on from there.
            let page = state.page.get_clone();
            let parent = page.rows[..(place - page.first) as usize].iter().rposition(|above| above.depth < row.depth);
            state.select(page.first + parent.unwrap_or(0) as u32, false);
        }
        _ => return None,
    }
    Some(())
}

fn context_menu(state: State, event: &MouseEvent) {
    let by_key = || state.cursor_row().filter(|_| event.target() == event.current_target());
    let Some((place, row)) = row_under(state, event).or_else(by_key) else { return };
    if !state.selection.get().is_some_and(|selection| selection.places().contains(&place)) {
        // Not announced: a feature that jumps away on selection would take the menu with it.
        state.selection.set(Some(Selection { anchor: place, cursor: place }));
    }
    let mut items = state.call(|options| options.menu.as_ref().map(|items| items(&row))).unwrap_or_default();
    let first_own = items.len();
    if let Some(column) = number_in(event, "data-column").map(|column| column as usize) {
        let text = row.cells[column].text().into_owned();
        let filter = match &row.cells[column] {
            Cell::Null => Some("=null".to_owned()),
            Cell::Text(_) | Cell::Integer(_) if row.depth == 0 && !text.trim().is_empty() => Some(format!("={text}")),
            _ => None,
        };
        items.push(MenuItem::new("Copy cell", move || copy_text(&text)));
        items.extend(filter.map(|filter| {
            MenuItem::new("Filter by this value", move || {
                state.shows_filters.set(true);
                state.set_filter(column, filter.clone());
            })
        }));
    }
    let is_one = state.selection.get().is_some_and(|selection| selection.anchor == selection.cursor);
    items.push(MenuItem::new(if is_one { "Copy row" } else { "Copy rows" }, move || export::copy(state)).key("Ctrl+C"));
    items.push(MenuItem::new("Save all as CSV", move || export::save(state)));
    items[first_own] = items[first_own].clone().starts_group();
    open_menu(event, items);
}
