//! How the page's grid reads a table that stays in the engine.
//!
//! Each grid owns a [`Slot`]. A [`Fill`] puts a table there in place of the last, and the grid then asks for the rows
//! in view, in the order and with the filters that the user chose.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracedrop_base::table::{ColumnInfo, Table, Value};

use crate::{Call, call};

/// A request whose answer is a table. Declare one with [`table_request!`](crate::table_request).
pub trait TableRequest: Clone + Serialize + DeserializeOwned + 'static {
    const NAME: &'static str;
}

#[macro_export]
macro_rules! table_request {
    ($request:ident) => {
        impl $crate::grid::TableRequest for $request {
            const NAME: &'static str = concat!("Fill", stringify!($request));
        }
    };
}

// A small table that the page made itself is sorted and exported by the same code as any other.
table_request!(Table);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot(pub u32);

/// One filling of a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TableId {
    pub slot: Slot,
    pub serial: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Fill<R> {
    pub slot: Slot,
    pub request: R,
}

impl<R: TableRequest> Call for Fill<R> {
    const NAME: &'static str = R::NAME;
    type Reply = HeldTable;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldTable {
    pub id: TableId,
    pub columns: Vec<ColumnInfo>,
}

/// Frees a slot's table.
#[derive(Serialize, Deserialize)]
pub struct Release(pub Slot);
call!(Release => ());

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sort {
    pub column: usize,
    pub descending: bool,
}

/// What the user has done to a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrangement {
    pub sort: Option<Sort>,
    /// By column, as typed. In a tree they apply to the top-level rows.
    pub filters: BTreeMap<usize, String>,
    /// The [`Branch::key`]s of the open rows of a tree.
    pub open: BTreeSet<u64>,
}

/// The rows at `places`, counted from the top of the arranged table; `None` if the slot has been filled again.
#[derive(Serialize, Deserialize)]
pub struct GetRows {
    pub table: TableId,
    pub arrangement: Arrangement,
    pub places: Range<u32>,
}
call!(GetRows => Option<RowsPage>);

/// The place, in the arranged table, of the first row whose first cell is `title`.
#[derive(Serialize, Deserialize)]
pub struct FindRow {
    pub table: TableId,
    pub arrangement: Arrangement,
    pub title: String,
}
call!(FindRow => Option<u32>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RowsPage {
    pub first: u32,
    pub rows: Vec<Row>,
    /// The number of places in the arranged table.
    pub count: u32,
    /// The numbers of top-level rows after and before filtering.
    pub passing: u32,
    pub unfiltered: u32,
    /// False when more rows follow `count`; asking for them reads on.
    pub complete: bool,
    /// For each column, its sum if it is `summed`, and otherwise NULL.
    pub sums: Vec<Value>,
    /// For each column, the magnitude that fills a cell's bar.
    pub bar_scales: Vec<f64>,
    /// By column, why its filter was not understood, and so was not applied.
    pub refusals: BTreeMap<usize, String>,
}

impl RowsPage {
    /// Whether any of its rows has children or a parent.
    pub fn shows_tree(&self) -> bool {
        self.rows.iter().any(|row| row.branch.is_some() || row.depth > 0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// Its number in the table as it was made, whatever the arrangement.
    pub number: u32,
    /// Hidden columns too.
    pub cells: Vec<Value>,
    pub depth: u32,
    pub branch: Option<Branch>,
}

/// A row of a tree that has children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    pub key: u64,
    pub open: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Separator {
    /// For a CSV file.
    Comma,
    /// For the clipboard.
    Tab,
}

/// The rows at `places` as text for a spreadsheet; empty past the last row.
#[derive(Serialize, Deserialize)]
pub struct ExportRows {
    pub table: TableId,
    pub arrangement: Arrangement,
    pub places: Range<u32>,
    pub separator: Separator,
    pub with_header: bool,
}
call!(ExportRows => String);
