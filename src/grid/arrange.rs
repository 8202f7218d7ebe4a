//! The order in which a table's rows are shown.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHasher;
use tracedrop_base::Failure;
use tracedrop_base::table::{Cell, Rows, Unit, Value};
use tracedrop_model::Pace;
use tracedrop_protocol::grid::{Arrangement, Branch, Row, RowsPage};

use super::filter::Filter;
use super::sort::sorted;

/// Few scroll further, and finding these is far quicker than sorting millions.
const FIRST_SORTED: u32 = 20_000;
const MEASURED_TOGETHER: u32 = 1024;

/// A row as it stands in a tree.
#[derive(Clone, Copy)]
pub struct Placed {
    pub row: u32,
    pub depth: u32,
    parent_key: u64,
}

impl Placed {
    fn at_top(row: u32) -> Self {
        Self { row, depth: 0, parent_key: 0 }
    }

    /// Names a row by its path, so that it stays open when the table is made again with other numbers.
    fn branch_key(self, rows: &dyn Rows) -> Option<u64> {
        rows.has_children(self.row as usize).then(|| {
            let mut hasher = FxHasher::default();
            (self.parent_key, self.depth).hash(&mut hasher);
            for (column, _) in rows.columns().iter().enumerate().filter(|(_, info)| info.unit == Unit::Plain) {
                rows.cell(self.row as usize, column).text().hash(&mut hasher);
            }
            hasher.finish()
        })
    }
}

/// The top-level rows, filtered and sorted.
struct Top {
    unfiltered: u32,
    complete: bool,
    /// `None` is all rows as they are.
    order: Option<Vec<u32>>,
    /// The places from here on are not in order yet.
    sorted: u32,
    sums: Vec<Value>,
    bar_scales: Vec<f64>,
    refusals: BTreeMap<usize, String>,
}

impl Top {
    async fn new(rows: &dyn Rows, arrangement: &Arrangement, enough: u32, pace: &Pace) -> Result<Self, Failure> {
        let (unfiltered, complete) = (rows.row_count() as u32, rows.is_complete());
        let (order, sums, bar_scales, refusals) = Default::default();
        let mut top = Self { unfiltered, complete, order, sorted: u32::MAX, sums, bar_scales, refusals };
        for (&column, text) in &arrangement.filters {
            let Some(info) = rows.columns().get(column) else { continue };
            let filter = Filter::new(text, info)?;
            if !applies(&filter, rows, column, pace).await {
                top.refusals.insert(column, filter.refusal);
                continue;
            }
            pace.set_activity("Filtering");
            let mut passing = Vec::new();
            for place in 0..top.len() {
                if filter.judge(&rows.cell(top.row(place) as usize, column)) == Some(true) {
                    passing.push(top.row(place));
                }
                if pace.is_due(4) {
                    pace.set_done(place.into(), top.len().into());
                    pace.pause().await;
                }
            }
            top.order = Some(passing);
        }
        for column in 0..rows.columns().len() {
            top.measure(rows, column, pace).await;
        }
        if let Some(sort) = arrangement.sort.filter(|sort| sort.column < rows.columns().len()) {
            let order = sorted(rows, &mut (0..top.len()).map(|place| top.row(place)), sort, enough, pace).await;
            (top.sorted, top.order) = (if enough < top.len() { enough } else { u32::MAX }, Some(order));
        }
        Ok(top)
    }

    fn len(&self) -> u32 {
        self.order.as_ref().map_or(self.unfiltered, |order| order.len() as u32)
    }

    fn row(&self, place: u32) -> u32 {
        self.order.as_ref().map_or(place, |order| order[place as usize])
    }

    async fn measure(&mut self, rows: &dyn Rows, column: usize, pace: &Pace) {
        let info = &rows.columns()[column];
        let mut measure = Measure { sum: Cell::Null, largest: 0.0 };
        for first in (0..self.len()).step_by(MEASURED_TOGETHER as usize).take_while(|_| info.bar || info.summed) {
            let places = first..self.len().min(first.saturating_add(MEASURED_TOGETHER));
            measure.add(places.map(|place| rows.cell(self.row(place) as usize, column)));
            pace.spend(MEASURED_TOGETHER as usize).await;
        }
        self.sums.push(if info.summed { measure.sum } else { Cell::Null });
        self.bar_scales.push(measure.largest);
    }
}

/// Of the numbers in a column.
struct Measure {
    sum: Value,
    /// Without its sign.
    largest: f64,
}

impl Measure {
    /// It is a function of its own because WebAssembly is optimised only between calls.
    #[inline(never)]
    fn add<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) {
        for cell in cells {
            let Some(real) = cell.real() else { continue };
            self.largest = self.largest.max(real.abs());
            self.sum = match (&self.sum, cell) {
                (Cell::Null, first) => first.number().into(),
                (Cell::Integer(a), Cell::Integer(b)) if a.checked_add(b).is_some() => Cell::Integer(a + b),
                (sum, _) => Cell::Real(sum.real().unwrap_or(0.0) + real),
            };
        }
    }
}

/// Whether `filter` can be applied to any cell of the column. One that cannot would hide every row for no good reason.
async fn applies(filter: &Filter, rows: &dyn Rows, column: usize, pace: &Pace) -> bool {
    for row in 0..rows.row_count() {
        if filter.judge(&rows.cell(row, column)).is_some() {
            return true;
        }
        pace.spend(4).await;
    }
    rows.row_count() == 0
}

pub struct Arranged {
    arrangement: Arrangement,
    top: Rc<Top>,
    /// Every visible row, when some are open.
    unfolded: Option<Vec<Placed>>,
}

impl Arranged {
    /// Serves the places before `end`, and does again only what differs from `last`.
    pub async fn new(
        rows: &dyn Rows,
        arrangement: &Arrangement,
        end: u32,
        last: Option<Rc<Self>>,
        pace: &Pace,
    ) -> Result<Rc<Self>, Failure> {
        let last = last.filter(|last| {
            (last.top.unfiltered as usize, last.top.complete) == (rows.row_count(), rows.is_complete())
                && (last.arrangement.sort, &last.arrangement.filters) == (arrangement.sort, &arrangement.filters)
                && last.top.sorted >= end
        });
        let enough = if end <= FIRST_SORTED { FIRST_SORTED } else { u32::MAX };
        let top = match last {
            Some(last) if last.arrangement.open == arrangement.open => return Ok(last),
            Some(last) => last.top.clone(),
            None => Rc::new(Top::new(rows, arrangement, enough, pace).await?),
        };
        let unfolded =
            if arrangement.open.is_empty() { None } else { Some(unfold(rows, &top, arrangement, pace).await) };
        Ok(Rc::new(Self { arrangement: arrangement.clone(), top, unfolded }))
    }

    fn len(&self) -> u32 {
        self.unfolded.as_ref().map_or(self.top.len(), |all| all.len() as u32)
    }

    pub fn rows_at(&self, places: Range<u32>) -> impl Iterator<Item = Placed> {
        (places.start..places.end.min(self.len())).map(|place| match &self.unfolded {
            Some(all) => all[place as usize],
            None => Placed::at_top(self.top.row(place)),
        })
    }

    pub fn page(&self, rows: &dyn Rows, places: Range<u32>) -> RowsPage {
        let describe = |placed: Placed| Row {
            number: placed.row,
            cells: (0..rows.columns().len())
                .map(|column| rows.cell(placed.row as usize, column).into_owned())
                .collect(),
            depth: placed.depth,
            branch: placed.branch_key(rows).map(|key| Branch { key, open: self.arrangement.open.contains(&key) }),
        };
        RowsPage {
            first: places.start,
            rows: self.rows_at(places).map(describe).collect(),
            count: self.len(),
            passing: self.top.len(),
            unfiltered: self.top.unfiltered,
            complete: self.top.complete,
            sums: self.top.sums.clone(),
            bar_scales: self.top.bar_scales.clone(),
            refusals: self.top.refusals.clone(),
        }
    }
}

async fn unfold(rows: &dyn Rows, top: &Top, arrangement: &Arrangement, pace: &Pace) -> Vec<Placed> {
    let mut unfolded = Vec::new();
    let mut waiting: Vec<_> = (0..top.len()).rev().map(|place| Placed::at_top(top.row(place))).collect();
    while let Some(placed) = waiting.pop() {
        unfolded.push(placed);
        if let Some(parent_key) = placed.branch_key(rows).filter(|key| arrangement.open.contains(key)) {
            let mut children = rows.children(placed.row as usize).map(|child| child as u32);
            let children = match arrangement.sort.filter(|sort| sort.column < rows.columns().len()) {
                Some(sort) => sorted(rows, &mut children, sort, u32::MAX, pace).await,
                None => children.collect(),
            };
            waiting.extend(children.into_iter().rev().map(|row| Placed { row, depth: placed.depth + 1, parent_key }));
        }
        if pace.is_due(4) {
            pace.pause().await;
        }
    }
    unfolded
}
