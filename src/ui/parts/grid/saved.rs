//! A table's order, filters and open rows, as controls of a saved view. Columns go by name.

use std::collections::BTreeSet;

use tracedrop_protocol::grid::Sort;

use super::state::State;
use crate::dom::prelude::*;
use crate::state::{key_in_panel, once, remember, value_in, words_of};

const UNSORTED: &str = "unsorted";
const ASCENDING: &str = "ascending";
const DESCENDING: &str = "descending";

/// The first table that comes resets the arrangement, so a saved one is taken after that.
pub fn remember_arrangement(state: State) {
    once(create_selector(move || state.columns.with(|columns| !columns.is_empty())), move || {
        let key = |part| key_in_panel(&format!("{}.{part}", state.options().name));
        remember(&key("sort"), move |_| sort_words(state), move |_, words| restore_sort(state, words));
        remember(
            &key("filters"),
            move |names| words_of(names, &named_filters(state)),
            move |names, words| restore_filters(state, value_in(names, words).unwrap_or_default()),
        );
        // The row of filters is a part of the picture even while it is empty.
        let is_usual = move || state.shows_filters.get() == state.options().shows_filters;
        remember(
            &key("filter_row"),
            move |names| if is_usual() { Vec::new() } else { words_of(names, &state.shows_filters.get()) },
            move |names, words| value_in(names, words).into_iter().for_each(|shows| state.shows_filters.set(shows)),
        );
        remember(&key("toggled"), move |_| toggled_rows(state), move |_, words| restore_toggled_rows(state, words));
    });
}

fn column_named(state: State, name: &str) -> Option<usize> {
    state.columns.with(|columns| columns.iter().position(|column| column.name == name && !column.hidden))
}

fn sort_words(state: State) -> Vec<String> {
    let (columns, sort) = (state.columns.get_clone(), state.arrangement.with(|arrangement| arrangement.sort));
    match sort.and_then(|sort| Some((columns.get(sort.column)?, sort.descending))) {
        _ if sort == state.usual_sort(&columns) => Vec::new(),
        Some((column, descending)) => vec![if descending { DESCENDING } else { ASCENDING }.into(), column.name.clone()],
        None => vec![UNSORTED.into()],
    }
}

fn restore_sort(state: State, words: &[String]) {
    let sort = match words {
        [order, name] => column_named(state, name).map(|column| Sort { column, descending: order == DESCENDING }),
        _ => None,
    };
    if sort.is_some() || words == [UNSORTED] {
        state.arrangement.update(|arrangement| arrangement.sort = sort);
    }
}

/// As (column, text).
fn named_filters(state: State) -> Vec<(String, String)> {
    let (columns, filters) = (state.columns.get_clone(), state.arrangement.with(|all| all.filters.clone()));
    filters.into_iter().filter_map(|(column, text)| Some((columns.get(column)?.name.clone(), text))).collect()
}

fn restore_filters(state: State, named: Vec<(String, String)>) {
    for (column, text) in named.into_iter().filter_map(|(name, text)| Some((column_named(state, &name)?, text))) {
        state.shows_filters.set(true);
        state.arrangement.update(|arrangement| arrangement.filters.insert(column, text));
    }
}

/// The rows that the user opened, as `+KEY`, and those that opened by themselves and the user closed, as `-KEY`.
fn toggled_rows(state: State) -> Vec<String> {
    let (open, by_themselves) = (state.arrangement.with(|all| all.open.clone()), state.opened_once.get_clone());
    let opened = open.difference(&by_themselves).map(|key| format!("+{key:x}"));
    opened.chain(by_themselves.difference(&open).map(|key| format!("-{key:x}"))).collect()
}

fn restore_toggled_rows(state: State, words: &[String]) {
    let keys = |sign: char| -> BTreeSet<u64> {
        words.iter().filter_map(|word| u64::from_str_radix(word.strip_prefix(sign)?, 16).ok()).collect()
    };
    state.opened_once.update(|opened| opened.extend(keys('-')));
    state.arrangement.update(|arrangement| arrangement.open.extend(keys('+')));
}
