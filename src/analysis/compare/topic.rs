//! What a domain declares to have its rows compared.

use tracedrop_base::Failure;
use tracedrop_model::{Pace, Task};
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::compare::{ComparedStacks, TopicInfo};
use tracedrop_trace::{OpenRun, Trace};

use super::{Pair, Part, Sheet, functions, slices};

/// A tab of the Compare page, and a section of `tracedrop diff`.
pub struct Topic {
    /// Saved views and the JSON of `diff` use it, so it never changes.
    pub name: &'static str,
    /// The heading of the rows' names.
    pub row_name: &'static str,
    /// What a side needs, in words that follow "the side before has".
    pub holds: &'static str,
    pub applies: fn(&Trace, &OpenRun) -> bool,
    pub sheet: for<'a> fn(&'a Pair, &'a Pace) -> Task<'a, Result<Sheet, Failure>>,
    pub durations: Option<Durations>,
    /// What its flame graph shows, if it has one.
    pub stacks: Option<ComparedStacks>,
}

/// The durations behind a row, whose histograms the page lays over each other.
pub struct Durations {
    pub title: &'static str,
    pub of_row: for<'a> fn(RowSide<'a>, &'a Pace) -> Task<'a, Vec<i64>>,
}

/// One side of one row.
pub struct RowSide<'a> {
    pub name: &'a Frame,
    pub part: &'a Part,
    /// 0 before, and 1 after.
    pub side: usize,
    pub sheet: &'a Sheet,
}

impl Topic {
    pub(super) fn info(&self) -> TopicInfo {
        TopicInfo {
            name: self.name.into(),
            row_name: self.row_name.into(),
            durations: self.durations.as_ref().map(|durations| durations.title.into()),
            stacks: self.stacks,
        }
    }

    pub(super) fn is_of_samples(&self) -> bool {
        self.stacks == Some(ComparedStacks::Samples)
    }
}

pub const FUNCTIONS: Topic = Topic {
    name: "Functions",
    row_name: "Function",
    holds: "sampled stacks",
    applies: |_, run| !run.sampled.is_empty(),
    sheet: |pair, pace| Box::pin(functions::sheet(&pair.parts, &pair.events[pair.event], pace)),
    durations: None,
    stacks: Some(ComparedStacks::Samples),
};

/// It belongs to no domain, since any trace may have slices.
pub const SLICES: Topic = Topic {
    name: "Slices",
    row_name: "Name",
    holds: "slices",
    applies: |_, run| slices::has_recorded(run),
    sheet: |pair, pace| Box::pin(async { Ok(slices::sheet(&pair.parts, pace).await) }),
    durations: Some(Durations {
        title: "Durations",
        of_row: |row, _| Box::pin(async move { slices::durations(&row.sheet.areas[row.side], row.name) }),
    }),
    stacks: Some(ComparedStacks::Slices),
};
