//! Ids that are unique across runs and stay the same when more files are added. SQL shows the same numbers.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);
    )*};
}

ids!(
    RunId,
    SourceId,
    /// SQL's `upid`.
    ProcessId,
    /// SQL's `utid`.
    ThreadId,
    TrackId
);

/// A slice by its place: a track's slices are numbered by start, the longer first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SliceRef {
    pub track: TrackId,
    pub index: u32,
}
