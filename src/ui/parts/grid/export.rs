//! Copies rows, and saves them as CSV. The engine writes the text, a part at a time.

use std::ops::Range;

use js_sys::Array;
use tracedrop_base::{Failure, format};
use tracedrop_protocol::grid::{ExportRows, Separator};

use super::state::State;
use crate::app::use_app;
use crate::dom::spawn;
use crate::parts::busy::Busy;
use crate::parts::download::{copy_text, download_parts};

const PART_ROWS: u32 = 20_000;
const MOST_ROWS_COPIED: u32 = 100_000;

/// Passes the text of the rows at `places` to `each`, as they are arranged now.
async fn write(
    state: State,
    places: Range<u32>,
    separator: Separator,
    mut with_header: bool,
    mut each: impl FnMut(String),
) -> Result<(), Failure> {
    let _busy = Busy::begin();
    let (app, arrangement) = (use_app(), state.arrangement.get_clone());
    let Some(table) = state.table.get() else { return Ok(()) };
    for first in places.clone().step_by(PART_ROWS as usize) {
        let places = first..first.saturating_add(PART_ROWS).min(places.end);
        let text =
            app.call(&ExportRows { table, arrangement: arrangement.clone(), places, separator, with_header }).await?;
        if text.is_empty() {
            break;
        }
        with_header = false;
        each(text);
    }
    Ok(())
}

pub fn copy(state: State) {
    state.call(|_| {
        spawn(async move {
            let (notices, page) = (use_app().notices, state.page.get_clone());
            let places = state.selection.get().map_or(0..page.count.max(1), |selection| selection.places());
            if places.len() > MOST_ROWS_COPIED as usize || !page.complete && state.selection.get().is_none() {
                let most = format::count(MOST_ROWS_COPIED);
                return notices.note(format!("Select up to {most} rows to copy, or save the table as CSV."));
            }
            let with_header = places.len() > 1 || state.selection.get().is_none();
            let mut text = String::new();
            match write(state, places, Separator::Tab, with_header, |part| text += &part).await {
                Ok(()) => copy_text(&text),
                Err(failure) => notices.error(failure.message),
            }
        });
    });
}

pub fn save(state: State) {
    state.call(|options| {
        let name = format!("{}.csv", options.name.to_lowercase().replace(' ', "-"));
        spawn(async move {
            let notices = use_app().notices;
            if state.page.with(|page| !page.complete || page.count > 10 * PART_ROWS) {
                notices.note(format!("Writing {name}…"));
            }
            // Without a byte-order mark, Excel misreads all text that is not ASCII.
            let parts = Array::of1(&"\u{feff}".into());
            match write(state, 0..u32::MAX, Separator::Comma, true, |part| _ = parts.push(&part.into())).await {
                Ok(()) => download_parts(&name, "text/csv", &parts),
                Err(failure) => notices.error(failure.message),
            }
        });
    });
}
