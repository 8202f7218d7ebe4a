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
use tracedrop_base::table::{Rows, Table};
use tracedrop_model::Pace;
use tracedrop_protocol::grid::{
    Arrangement, ExportRows, Fill, GetRows, HeldTable, Release, RowsPage, Slot, TableId, TableRequest,
};

use self::arrange::Arranged;
pub use self::export::SheetWriter;
use crate::router::Router;
use crate::{Answer, Context};

pub(crate) fn routes(router: &mut Router) {
    router.add::<Fill<Table>>();
    router.add::<Release>();
    router.add::<GetRows>();
    router.add::<ExportRows>();
}

/// All that a feature supplies for a grid. Its route is `router.add::<Fill<Request>>()`.
pub trait MakeTable: TableRequest {
    fn table(self, context: &Context) -> impl Future<Output = Result<impl Rows + 'static, Failure>>;
}

impl MakeTable for Table {
    async fn table(self, _: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(self)
    }
}

impl<Request: MakeTable> Answer for Fill<Request> {
    async fn answer(self, context: &Context) -> Result<HeldTable, Failure> {
        Ok(hold(context, self.slot, self.request.table(context).await?))
    }
}

#[derive(Default)]
struct Slots {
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

fn slots(context: &Context) -> Rc<Slots> {
    context.engine.kept.get_or_make(Slots::default)
}

/// Puts a table in a slot, for a request whose reply holds more than the table.
pub fn hold(context: &Context, slot: Slot, rows: impl Rows + 'static) -> HeldTable {
    let (slots, rows) = (slots(context), Rc::new(rows));
    slots.last_serial.update(|serial| serial + 1);
    let table = HeldTable { id: TableId { slot, serial: slots.last_serial.get() }, columns: rows.columns().to_vec() };
    let held = Held { id: table.id, rows: rows.clone(), typed: rows, last: RefCell::default() };
    slots.held.borrow_mut().insert(slot, Rc::new(held));
    table
}

fn gone() -> Failure {
    Failure::new("That table is no longer open.")
}

fn find(context: &Context, id: TableId) -> Result<Rc<Held>, Failure> {
    slots(context).held.borrow().get(&id.slot).filter(|held| held.id == id).cloned().ok_or_else(gone)
}

/// The table that was given to [`hold`].
pub fn held<T: 'static>(context: &Context, id: TableId) -> Result<Rc<T>, Failure> {
    find(context, id)?.typed.clone().downcast().map_err(|_| gone())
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

impl Answer for Release {
    async fn answer(self, context: &Context) -> Result<(), Failure> {
        slots(context).held.borrow_mut().remove(&self.0);
        Ok(())
    }
}

impl Answer for GetRows {
    async fn answer(self, context: &Context) -> Result<Option<RowsPage>, Failure> {
        let Ok(held) = find(context, self.table) else { return Ok(None) };
        Ok(Some(held.arranged(&self.arrangement, &self.places, &context.pace).await?.page(&*held.rows, self.places)))
    }
}

impl Answer for ExportRows {
    async fn answer(self, context: &Context) -> Result<String, Failure> {
        let held = find(context, self.table)?;
        let arranged = held.arranged(&self.arrangement, &self.places, &context.pace).await?;
        export::text(&*held.rows, arranged.rows_at(self.places), self.separator, self.with_header)
            .map_err(|error| Failure::new(format!("The rows could not be written: {error}")))
    }
}

#[cfg(test)]
mod tests;
