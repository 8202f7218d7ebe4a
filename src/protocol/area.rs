//! Statistics of the slices in a selected area.

use serde::{Deserialize, Serialize};
use tracedrop_base::table::Value;
use tracedrop_base::{Selection, SliceRef, TrackId};

use crate::{call, table_request};

/// Slices, and how they are divided into groups. As a table it has a row for each group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Area {
    pub selection: Selection,
    /// A path such as `a.b`. A group is the slices of one name, and of one value of this argument.
    pub argument: Option<String>,
}
table_request!(Area);

#[derive(Serialize, Deserialize)]
pub struct GetAreaSummary(pub Area);
call!(GetAreaSummary => AreaSummary);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AreaSummary {
    pub kinds: KindCounts,
    pub counter_points: u64,
    /// The names of some of the slices' arguments, to suggest for grouping.
    pub arguments: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KindCounts {
    pub spans: u64,
    pub instants: u64,
    pub unfinished: u64,
}

/// The slices of one row of an area's table, or with `None` of all. As a table it has a row for each slice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrences {
    pub area: Area,
    pub group: Option<u32>,
}
table_request!(Occurrences);

impl Occurrences {
    /// The slice in a row of this table, whose last two cells are hidden.
    pub fn slice(cells: &[Value]) -> Option<SliceRef> {
        let [track, index] = cells.last_chunk()?;
        Some(SliceRef { track: TrackId(track.integer()? as u32), index: index.integer()? as u32 })
    }
}

/// The longest of the slices, and of several as long the first.
#[derive(Serialize, Deserialize)]
pub struct GetLongest(pub Occurrences);
call!(GetLongest => Option<SliceRef>);

#[derive(Serialize, Deserialize)]
pub struct GetHistogram(pub Occurrences);
call!(GetHistogram => Histogram);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    /// Bin `i` runs from `edges[i]` up to `edges[i + 1]`.
    pub edges: Vec<i64>,
    pub counts: Vec<u64>,
    pub is_logarithmic: bool,
}
