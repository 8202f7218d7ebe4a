//! Keeps a grid's selection on the row that another view has chosen.

use tracedrop_protocol::grid::FindRow;

use super::state::State;
use crate::dom::prelude::*;
use crate::engine::create_query;

pub fn follow(state: State) {
    if state.options().following.is_none() {
        return;
    }
    let found = create_query(move || {
        let title = state.options().following.as_ref().and_then(|title| title())?;
        Some(FindRow { table: state.table.get()?, arrangement: state.arrangement.get_clone(), title })
    });
    let count = create_selector(move || state.count());
    create_effect(move || match found.reply().and_then(|place| *place).filter(|&place| place < count.get()) {
        Some(place) => untrack(|| state.select_quietly(place)),
        None => state.selection.set(None),
    });
}
