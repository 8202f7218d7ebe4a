//! What a grid shows, and what the user has done to it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use tracedrop_base::table::ColumnInfo;
use tracedrop_protocol::grid::{Arrangement, GetRows, HeldTable, Row, RowsPage, Sort, TableId};

use super::Grid;
use super::viewport::{ROW_HEIGHT, Viewport};
use super::widths::Widths;
use crate::dom::prelude::*;
use crate::dom::{element, focus, on_resize};
use crate::engine::{Query, create_query};
use crate::state::kept_in_parts;

/// Places in the arranged table.
#[derive(Clone, Copy, PartialEq)]
pub struct Selection {
    pub anchor: u32,
    pub cursor: u32,
}

impl Selection {
    pub fn places(self) -> Range<u32> {
        self.anchor.min(self.cursor)..self.anchor.max(self.cursor) + 1
    }
}

#[derive(Clone, Copy)]
pub struct State {
    options: Signal<Rc<Grid>>,
    scope: NodeHandle,
    pub table: Signal<Option<TableId>>,
    pub columns: Signal<Rc<[ColumnInfo]>>,
    pub arrangement: Signal<Arrangement>,
    pub rows: Query<GetRows>,
    /// The last rows that came; they stay until the next do.
    pub page: Signal<Rc<RowsPage>>,
    pub widths: Signal<Widths>,
    pub shows_filters: Signal<bool>,
    pub selection: Signal<Option<Selection>>,
    /// The keys may move to a row that has not come yet, and `on_select` waits for it.
    unannounced: Signal<bool>,
    /// The rows that opened by themselves, and so stay as the user leaves them.
    pub opened_once: Signal<BTreeSet<u64>>,
    pub viewport: Signal<Viewport>,
    pub scroller: NodeRef,
    /// The most that the scroller has been high. Rows are kept when it shrinks or is hidden.
    tallest: Signal<f64>,
    number: u32,
}

impl State {
    pub fn new(options: Grid, source: Box<dyn Fn() -> Option<Rc<HeldTable>>>) -> Self {
        let (table, arrangement) = (transient(None), kept_in_parts(Arrangement::default()));
        let viewport = transient(Viewport::default());
        let tallest = transient(0.0);
        let places = create_selector(move || viewport.get().places(tallest.get()));
        let rows = create_query(move || {
            Some(GetRows { table: table.get()?, arrangement: arrangement.get_clone(), places: places.get_clone() })
        });
        let this = Self {
            shows_filters: kept_in_parts(options.shows_filters),
            options: transient(Rc::new(options)),
            scope: use_current_scope(),
            table,
            columns: transient(Rc::from([])),
            arrangement,
            rows,
            page: transient(Rc::default()),
            widths: transient(Widths::default()),
            selection: transient(None),
            opened_once: kept_in_parts(BTreeSet::new()),
            unannounced: transient(false),
            viewport,
            scroller: create_node_ref(),
            tallest,
            number: (js_sys::Math::random() * 1e9) as u32,
        };
        on_mount(move || {
            this.measure();
            on_resize(&element(this.scroller), move || this.measure());
        });
        let source = create_selector(source);
        create_effect(on(source, move || batch(|| this.show(source.get_clone()))));
        create_effect(move || {
            if let Some((request, reply)) = rows.answer() {
                untrack(|| batch(|| this.receive(&request, &reply)));
            } else if rows.failure().is_some() {
                // The last rows would pass for the answer to what was cancelled.
                this.page.set(Rc::default());
            }
        });
        create_effect(move || {
            if let (true, Some((_, row))) = (this.unannounced.get(), this.cursor_row()) {
                this.unannounced.set_silent(false);
                this.call(|options| options.on_select.as_ref().map(|callback| callback(&row)));
            }
        });
        this
    }

    fn measure(self) {
        let height = f64::from(element(self.scroller).client_height());
        if height > self.tallest.get_untracked() {
            self.tallest.set(height);
        }
    }

    pub fn options(self) -> Rc<Grid> {
        self.options.get_clone_untracked()
    }

    /// Runs a feature's callback, outside of any effect of ours.
    pub fn call<T>(self, callback: impl FnOnce(&Grid) -> T) -> T {
        let options = self.options();
        untrack(|| self.scope.run_in(|| callback(&options)))
    }

    pub fn usual_sort(self, columns: &[ColumnInfo]) -> Option<Sort> {
        let (name, descending) = self.options().sorted_by.clone()?;
        Some(Sort { column: columns.iter().position(|column| column.name == name)?, descending })
    }

    fn show(self, table: Option<Rc<HeldTable>>) {
        self.table.set(table.as_ref().map(|table| table.id));
        self.selection.set(None);
        let Some(table) = table else { return self.page.set(Rc::default()) };
        // A table that is made again, as when the time selection moves, keeps its order and filters.
        if *self.columns.get_clone() != *table.columns {
            self.arrangement.set(Arrangement { sort: self.usual_sort(&table.columns), ..Arrangement::default() });
            self.opened_once.set(BTreeSet::new());
            self.columns.set(table.columns.clone().into());
            self.widths.set(Widths::new(&table.columns));
            self.page.set(Rc::default());
        }
        if self.arrangement.with(|arrangement| arrangement.open.is_empty()) {
            self.scroll_to(0.0);
        }
    }

    fn receive(self, request: &GetRows, page: &Option<RowsPage>) {
        let columns = self.columns.get_clone();
        let Some(page) = page.as_ref().filter(|page| page.sums.len() == columns.len()) else { return };
        if self.table.get().is_none() {
            return;
        }
        // A tree opens a level with each reply. Laying out every one of those would take many times as long as the replies.
        let is_outdated = self.open_by_itself(page);
        if !is_outdated || self.count() == 0 {
            self.widths.update(|widths| widths.fit(&columns, page, request.places.start == 0));
            self.page.set(Rc::new(page.clone()));
        }
    }

    /// Returns whether any row has opened, so that the rows are asked for again.
    fn open_by_itself(self, page: &RowsPage) -> bool {
        let (options, mut has_opened) = (self.options(), false);
        let wanted = page.rows.iter().filter(|row| options.opening.as_ref().is_some_and(|test| test(row)));
        for key in wanted.filter_map(|row| Some(row.branch?.key)) {
            if self.opened_once.update(|opened| opened.insert(key)) {
                has_opened |= self.arrangement.update(|arrangement| arrangement.open.insert(key));
            }
        }
        has_opened
    }

    /// Changes the order or the filters, after which places mean other rows.
    pub fn rearrange(self, change: impl FnOnce(&mut Arrangement)) {
        batch(|| {
            self.arrangement.update(change);
            self.selection.set(None);
            self.scroll_to(0.0);
        });
    }

    pub fn set_filter(self, column: usize, text: String) {
        self.rearrange(|arrangement| match text.is_empty() {
            true => drop(arrangement.filters.remove(&column)),
            false => drop(arrangement.filters.insert(column, text)),
        });
    }

    /// A filter that is out of sight would hide rows without a word, so closing the row clears them.
    pub fn toggle_filters(self) {
        self.shows_filters.set(!self.shows_filters.get());
        if self.arrangement.with(|arrangement| !arrangement.filters.is_empty()) {
            self.rearrange(|arrangement| arrangement.filters.clear());
        }
        element(self.scroller).query_selector("input").ok().flatten().inspect(focus);
    }

    pub fn set_open(self, place: u32, key: u64, open: bool) {
        self.arrangement.update(|arrangement| match open {
            true => arrangement.open.insert(key),
            false => arrangement.open.remove(&key),
        });
        if self.selection.get().is_none_or(|selection| selection.places() != (place..place + 1)) {
            self.select(place, false);
        }
    }

    pub fn row_at(self, place: u32) -> Option<Row> {
        self.page.with(|page| page.rows.get(place.checked_sub(page.first)? as usize).cloned())
    }

    pub fn cursor_row(self) -> Option<(u32, Row)> {
        let place = self.selection.get()?.cursor;
        Some((place, self.row_at(place)?))
    }

    pub fn row_id(self, place: u32) -> String {
        format!("grid-{}-{place}", self.number)
    }

    pub fn select(self, place: u32, extends: bool) {
        let anchor = self.selection.get().filter(|_| extends).map_or(place, |selection| selection.anchor);
        let (offset, top) = (self.viewport.get().offset, f64::from(place) * ROW_HEIGHT);
        let revealing = offset.max(top + ROW_HEIGHT - self.room()).min(top);
        batch(|| {
            if revealing != offset {
                self.scroll_to(revealing);
            }
            self.selection.set(Some(Selection { anchor, cursor: place }));
            self.unannounced.set(!extends);
        });
    }

    /// As [`Self::select`], without telling `on_select`.
    pub fn select_quietly(self, place: u32) {
        if self.selection.get().is_none_or(|selection| selection.cursor != place) {
            batch(|| {
                self.select(place, false);
                self.unannounced.set(false);
            });
        }
    }

    pub fn count(self) -> u32 {
        self.page.with(|page| page.count)
    }

    /// The height in which rows are seen, below the headings.
    pub fn room(self) -> f64 {
        let scroller = element(self.scroller);
        f64::from(scroller.client_height() - scroller.first_element_child().map_or(0, |head| head.client_height()))
    }

    pub fn scroll_to(self, offset: f64) {
        if self.scroller.try_get().is_some() && offset != self.viewport.get().offset {
            let viewport = Viewport::at_offset(offset, self.count(), self.room());
            element(self.scroller).set_scroll_top(viewport.scroll_top as _);
            self.viewport.set(viewport);
        }
    }

    pub fn follow_scroll_bar(self) {
        let scroll_top = f64::from(element(self.scroller).scroll_top());
        // Otherwise the event is the echo of `scroll_to`, which knows the offset more finely than the bar does.
        if (scroll_top - self.viewport.get().scroll_top).abs() > 1.0 {
            self.viewport.set(Viewport::at_scroll_top(scroll_top, self.count(), self.room()));
        }
    }
}
