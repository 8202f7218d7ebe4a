//! A table of the GPU page. Each row leads to the timeline, and may have rows below it.

use std::ops::Range;

use tracedrop_base::table::{Cell, ColumnInfo, Rows, Unit, Value};
use tracedrop_protocol::gpu::{PLACE_COLUMNS, cells_of_place};
use tracedrop_protocol::sql::Place;

use super::OpenDevice;

pub struct Line(Vec<Value>);

impl Line {
    pub fn new(open: &OpenDevice, place: impl Into<Option<Place>>, cells: Vec<Cell>) -> Self {
        let own = cells.into_iter().map(Cell::into_owned);
        Self(cells_of_place(place.into(), open.id).into_iter().chain(own).collect())
    }
}

pub struct Listing {
    columns: Vec<ColumnInfo>,
    top: Vec<(Line, Range<usize>)>,
    below: Vec<Line>,
}

pub fn column(name: &str, unit: Unit, meaning: &str) -> ColumnInfo {
    ColumnInfo::new(name, unit, meaning)
}

impl Listing {
    pub fn new(columns: Vec<ColumnInfo>) -> Self {
        let columns = PLACE_COLUMNS.into_iter().map(ColumnInfo::hidden).chain(columns).collect();
        Self { columns, top: Vec::new(), below: Vec::new() }
    }

    pub fn add(&mut self, line: Line) {
        self.add_with_children(line, []);
    }

    pub fn add_with_children(&mut self, line: Line, children: impl IntoIterator<Item = Line>) {
        let first = self.below.len();
        self.below.extend(children);
        self.top.push((line, first..self.below.len()));
    }

    /// Hides the columns that this recording has no values for.
    pub fn without_empty_columns(mut self) -> Self {
        for (place, column) in self.columns.iter_mut().enumerate().filter(|_| !self.top.is_empty()) {
            column.hidden |= self.top.iter().all(|(line, _)| line.0[place] == Cell::Null);
        }
        self
    }
}

impl Rows for Listing {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.top.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.top.get(row).map_or_else(|| &self.below[row - self.top.len()], |(line, _)| line).0[column].borrowed()
    }

    fn has_children(&self, row: usize) -> bool {
        !self.children(row).is_empty()
    }

    fn children(&self, row: usize) -> Range<usize> {
        self.top.get(row).map_or(0..0, |(_, below)| self.top.len() + below.start..self.top.len() + below.end)
    }
}
