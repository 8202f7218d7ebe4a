//! The one table component. The table stays in the engine, and only the rows in view reach the page.
//!
//! ```ignore
//! Grid::new("Slices").sorted_by("Wall").on_activate(|row| …).view(move || Some(ListSlices { … }))
//! ```

mod body;
mod export;
mod follow;
mod head;
mod input;
mod letters;
mod saved;
mod state;
mod viewport;
mod widths;

use std::cell::Cell;
use std::rc::Rc;

use tracedrop_base::format;
use tracedrop_protocol::grid::{Arrangement, Fill, HeldTable, Release, Row, Slot, TableRequest};
use web_sys::Element;

use self::state::State;
use crate::app::use_app;
use crate::dom::prelude::*;
use crate::dom::{aria, focus};
use crate::engine::create_query;
use crate::parts::controls::text_button;
use crate::parts::icons::Icon;
use crate::parts::menu::MenuItem;
use crate::state::set_if_changed;

type RowCallback<T> = Option<Box<dyn Fn(&Row) -> T>>;

/// A column whose cells lead somewhere.
struct Link {
    column: &'static str,
    meaning: &'static str,
    follow: Box<dyn Fn(&Row)>,
}

#[derive(Default)]
pub struct Grid {
    name: &'static str,
    /// The column, and whether it descends.
    sorted_by: Option<(String, bool)>,
    shows_filters: bool,
    when_empty: Option<&'static str>,
    opening: RowCallback<bool>,
    faded: RowCallback<bool>,
    following: Option<Box<dyn Fn() -> Option<String>>>,
    on_select: RowCallback<()>,
    on_activate: RowCallback<()>,
    menu: RowCallback<Vec<MenuItem>>,
    links: Vec<Link>,
    told: Option<Signal<Arrangement>>,
}

impl Grid {
    /// `name` is its accessible name, and that of its CSV file.
    pub fn new(name: &'static str) -> Self {
        Self { name, ..Self::default() }
    }

    /// Starts with the largest of this column on top.
    pub fn sorted_by(self, column: impl Into<String>) -> Self {
        Self { sorted_by: Some((column.into(), true)), ..self }
    }

    /// Starts with the least of this column on top.
    pub fn ascending_by(self, column: impl Into<String>) -> Self {
        Self { sorted_by: Some((column.into(), false)), ..self }
    }

    /// Starts with the row of filters open.
    pub fn with_filters(self) -> Self {
        Self { shows_filters: true, ..self }
    }

    /// Keeps `arrangement` up to date with the order and the filters, for a view of the same rows.
    pub fn telling(self, arrangement: Signal<Arrangement>) -> Self {
        Self { told: Some(arrangement), ..self }
    }

    /// What to say in place of "No rows".
    pub fn when_empty(self, text: &'static str) -> Self {
        Self { when_empty: Some(text), ..self }
    }

    /// Opens the rows of a tree that pass `test`, each when it first comes into view.
    pub fn opening(self, test: impl Fn(&Row) -> bool + 'static) -> Self {
        Self { opening: Some(Box::new(test)), ..self }
    }

    /// Tones down the rows that pass `test`.
    pub fn faded(self, test: impl Fn(&Row) -> bool + 'static) -> Self {
        Self { faded: Some(Box::new(test)), ..self }
    }

    /// Selects the row whose first cell is the reactive `title`, and scrolls to it. That does not call `on_select`.
    pub fn following(self, title: impl Fn() -> Option<String> + 'static) -> Self {
        Self { following: Some(Box::new(title)), ..self }
    }

    /// On a click, and when the keys move to a row.
    pub fn on_select(self, callback: impl Fn(&Row) + 'static) -> Self {
        Self { on_select: Some(Box::new(callback)), ..self }
    }

    /// On a double click or Enter.
    pub fn on_activate(self, callback: impl Fn(&Row) + 'static) -> Self {
        Self { on_activate: Some(Box::new(callback)), ..self }
    }

    /// Makes a column's values links. Offer the same in [`Self::menu`], which the keyboard reaches.
    pub fn link(mut self, column: &'static str, meaning: &'static str, follow: impl Fn(&Row) + 'static) -> Self {
        self.links.push(Link { column, meaning, follow: Box::new(follow) });
        self
    }

    /// The items that go above the grid's own in a row's context menu.
    pub fn menu(self, items: impl Fn(&Row) -> Vec<MenuItem> + 'static) -> Self {
        Self { menu: Some(Box::new(items)), ..self }
    }

    /// Shows the table that the reactive `request` asks for. It fills its parent.
    pub fn view<R: TableRequest>(self, mut request: impl FnMut() -> Option<R> + 'static) -> View {
        let slot = use_slot();
        let fill = create_query(move || request().map(|request| Fill { slot, request }));
        self.build(Box::new(move || fill.reply()), fill.status())
    }

    /// Shows a table that some other request has put in a slot from [`use_slot`].
    pub fn view_held(self, table: HeldTable) -> View {
        let table = Rc::new(table);
        self.build(Box::new(move || Some(table.clone())), View::new())
    }

    fn build(self, table: Box<dyn Fn() -> Option<Rc<HeldTable>>>, status: View) -> View {
        let (name, when_empty) = (self.name, self.when_empty.unwrap_or("No rows"));
        let state = State::new(self, table);
        saved::remember_arrangement(state);
        if let Some(told) = state.options().told {
            create_effect(move || set_if_changed(told, state.arrangement.get_clone()));
        }
        follow::follow(state);
        let is_tree = move || state.page.with(|page| page.shows_tree());
        let empty = move || {
            let page = state.page.get_clone();
            let text = if page.unfiltered > 0 { "No row passes the filters" } else { when_empty };
            (page.complete && page.count == 0).then(|| div().class("grid-empty").children(text).into())
        };
        let scroller = div()
            .class("grid-scroller")
            .r#ref(state.scroller)
            .attr("role", move || if is_tree() { "treegrid" } else { "grid" })
            .tabindex("0")
            .attr("aria-label", name)
            .attr("aria-multiselectable", "true")
            .attr("aria-rowcount", move || {
                state.page.with(|page| if page.complete { i64::from(page.count) + 1 } else { -1 }).to_string()
            })
            .attr("aria-activedescendant", move || state.cursor_row().map(|(place, _)| state.row_id(place)))
            .prop("style", move || state.widths.with(|widths| widths.style()))
            .children((head::view(state), body::view(state, create_selector(is_tree))));
        let parts = (input::attach(scroller, state), empty, refusals(state), foot(state), status, state.rows.status());
        div().class("grid").children(parts).into()
    }
}

/// A place in the engine for one table at a time.
pub fn new_slot() -> Slot {
    thread_local!(static LAST: Cell<u32> = const { Cell::new(0) });
    Slot(LAST.replace(LAST.get() + 1))
}

/// A slot that is freed with the current scope.
pub fn use_slot() -> Slot {
    let (slot, client) = (new_slot(), use_app().client);
    on_cleanup(move || {
        let release = client.get_clone_untracked().call(&Release(slot));
        wasm_bindgen_futures::spawn_local(async { release.await.unwrap_or_default() });
    });
    slot
}

fn refusals(state: State) -> View {
    let texts = create_selector(move || state.page.with(|page| Vec::from_iter(page.refusals.values().cloned())));
    let line =
        |text| p().class("grid-refusal").role("alert").children(format!("This filter is not applied. {text}")).into();
    View::from_dynamic(move || texts.get_clone().into_iter().map(line).collect::<Vec<View>>())
}

/// Moves the keyboard's focus to the first heading of the next table on the page in front.
pub fn focus_next_table() {
    let Ok(tables) = document().query_selector_all(".grid-scroller:not([hidden] *)") else { return };
    let tables: Vec<Element> = (0..tables.length()).filter_map(|at| tables.item(at)?.dyn_into().ok()).collect();
    let current = tables.iter().position(|table| table.matches(":focus-within").unwrap_or_default());
    let next = tables.get(current.map_or(0, |at| at + 1)).or(tables.first());
    next.and_then(|table| table.query_selector("button").ok()?).inspect(focus);
}

fn foot(state: State) -> View {
    let count = move || {
        let page = state.page.get_clone();
        let all = format::counted(page.unfiltered, if page.shows_tree() { "top-level row" } else { "row" });
        match (page.complete, page.passing < page.unfiltered) {
            (false, _) if page.unfiltered == 0 => String::new(),
            (false, _) => format!("First {all}; scroll for more"),
            (_, true) => format!("{} of {all}", format::count(page.passing)),
            _ => all,
        }
    };
    let selected = move || {
        let count = state.selection.get().map_or(0, |selection| selection.places().len());
        if count > 1 { format!("{} selected", format::count(count as u64)) } else { String::new() }
    };
    let action = |icon: Icon, text, meaning, action: fn(State)| {
        text_button((icon, text), move || action(state))
            .class("button quiet")
            .title(meaning)
            .disabled(move || state.table.with(Option::is_none))
    };
    div()
        .class("grid-foot")
        .children((
            span().class("grid-count").children(count),
            span().class("ellipsis spacer").children(selected),
            action(Icon::FILTER, "Filter", "Filter by column", State::toggle_filters)
                .attr("aria-pressed", move || aria(state.shows_filters.get())),
            action(Icon::COPY, "Copy", "Copy the selected rows, or all", export::copy),
            action(Icon::DROP, "CSV", "Save these rows as CSV", export::save),
        ))
        .into()
}
