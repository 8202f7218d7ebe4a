//! Searching text, and slices by their text.

use serde::{Deserialize, Serialize};
use tracedrop_base::{SessionTime, SliceRef};

use crate::{call, table_request};

/// What a search box holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextSearch {
    pub text: String,
    pub match_case: bool,
    pub whole_word: bool,
    pub regex: bool,
}

/// Its hits are ordered by start, and numbered from 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SliceSearch {
    pub text: TextSearch,
    /// Looks in the keys and values of arguments as well as in names and categories.
    pub in_arguments: bool,
}

#[derive(Serialize, Deserialize)]
pub struct CountHits {
    pub search: SliceSearch,
    pub selected: Option<SliceRef>,
}
call!(CountHits => HitCount);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HitCount {
    pub total: u64,
    /// The number of the selected slice, if it is a hit.
    pub selected: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct GetHit {
    pub search: SliceSearch,
    pub which: WhichHit,
}
call!(GetHit => Option<SliceRef>);

/// Stepping past either end leads to the other.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum WhichHit {
    Numbered(u64),
    After(SliceRef),
    Before(SliceRef),
    FirstFrom(SessionTime),
    LastBefore(SessionTime),
}

/// The hits as a table, whose first two columns are hidden and hold the [`SliceRef`].
#[derive(Clone, Serialize, Deserialize)]
pub struct ListHits(pub SliceSearch);
table_request!(ListHits);
