//! Holds the tables that the page's grids show, and sorts, filters, pages and exports them.

mod arrange;
mod export;
mod filter;
mod sort;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::Failure;
use tracedrop_base::table::Rows;
use tracedrop_model::Pace;
use tracedrop_protocol::grid::{Arrangement, ExportRows, FindRow, GetRows, HeldTable, RowsPage, Slot, TableId};

use self::arrange::Arranged;
pub use self::export::SheetWriter;

/// The table that each grid of the page shows. These outlive changes to the trace.
#[derive(Default)]
pub struct Grids {
    held: RefCell<FxHashMap<Slot, Rc<Held>>>,
    last_serial: Cell<u32>,
}

struct Held {
    id: TableId,
    rows: Rc<dyn Rows>,
    /// The same table, for the feature that knows its type.
    typed: Rc<dyn Any>,
    last: RefCell<Option<Rc<Arranged>>>,
}

impl Grids {
    /// Puts a table in a slot, in place of the last.
    pub fn hold(&self, slot: Slot, rows: impl Rows + 'static) -> HeldTable {
        let rows = Rc::new(rows);
        self.last_serial.update(|serial| serial + 1);
        let table =
            HeldTable { id: TableId { slot, serial: self.last_serial.get() }, columns: rows.columns().to_vec() };
        let held = Held { id: table.id, rows: rows.clone(), typed: rows, last: RefCell::default() };
        self.held.borrow_mut().insert(slot, Rc::new(held));
        table
    }

    pub fn release(&self, slot: Slot) {
        self.held.borrow_mut().remove(&slot);
    }

    fn find(&self, id: TableId) -> Result<Rc<Held>, Failure> {
        self.held.borrow().get(&id.slot).filter(|held| held.id == id).cloned().ok_or_else(gone)
    }

    /// The table that was given to [`Self::hold`].
    pub fn held<T: 'static>(&self, id: TableId) -> Result<Rc<T>, Failure> {
        self.find(id)?.typed.clone().downcast().map_err(|_| gone())
    }

    /// `None` if the slot has been filled again.
    pub async fn page(&self, request: GetRows, pace: &Pace) -> Result<Option<RowsPage>, Failure> {
        let Ok(held) = self.find(request.table) else { return Ok(None) };
        Ok(Some(held.arranged(&request.arrangement, &request.places, pace).await?.page(&*held.rows, request.places)))
    }

    /// The numbers of the rows that the grid shows, in its order.
    pub async fn row_numbers(&self, id: TableId, arrangement: &Arrangement, pace: &Pace) -> Result<Vec<u32>, Failure> {
        let (held, all) = (self.find(id)?, 0..u32::MAX);
        Ok(held.arranged(arrangement, &all, pace).await?.rows_at(all).map(|placed| placed.row).collect())
    }

    pub async fn place_of(&self, request: FindRow, pace: &Pace) -> Result<Option<u32>, Failure> {
        let (Ok(held), all) = (self.find(request.table), 0..u32::MAX) else { return Ok(None) };
        let arranged = held.arranged(&request.arrangement, &all, pace).await?;
        let place = arranged.rows_at(all).position(|at| held.rows.cell(at.row as usize, 0).text() == request.title);
        Ok(place.map(|place| place as u32))
    }

    pub async fn export(&self, request: ExportRows, pace: &Pace) -> Result<String, Failure> {
        let held = self.find(request.table)?;
        let arranged = held.arranged(&request.arrangement, &request.places, pace).await?;
        export::text(&*held.rows, arranged.rows_at(request.places), request.separator, request.with_header)
            .map_err(|error| Failure::new(format!("The rows could not be written: {error}")))
    }
}

fn gone() -> Failure {
    Failure::new("That table is no longer open.")
}

/// Reads a table until it has `wanted` rows or ends.
pub async fn read_until(rows: &dyn Rows, wanted: usize, pace: &Pace) -> Result<(), Failure> {
    while !rows.is_complete() && rows.row_count() < wanted {
        rows.read_more()?;
        pace.set_activity(format!("Read {} rows", tracedrop_base::format::count(rows.row_count() as u64)));
        pace.breathe().await;
    }
    Ok(())
}

impl Held {
    async fn arranged(&self, wanted: &Arrangement, places: &Range<u32>, pace: &Pace) -> Result<Rc<Arranged>, Failure> {
        let needs_all = wanted.sort.is_some() || !wanted.filters.is_empty();
        read_until(&*self.rows, if needs_all { usize::MAX } else { places.end as usize }, pace).await?;
        let last = self.last.borrow().clone();
        let arranged = Arranged::new(&*self.rows, wanted, places.end, last, pace).await?;
        self.last.replace(Some(arranged.clone()));
        Ok(arranged)
    }
}

#[cfg(test)]
mod tests;
