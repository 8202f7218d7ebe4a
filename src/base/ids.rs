//! Ids that are unique across the open runs, and keys that outlast a session. SQL shows the same values.

use std::fmt;
use std::num::ParseIntError;
use std::ops::Add;
use std::str::FromStr;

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

/// Stands for a recording whenever and wherever it is opened, as it comes from the content of its files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunKey(pub u128);

/// The key of two sets of files together.
impl Add for RunKey {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

/// SQL's `run.key`: 32 hexadecimal digits.
impl fmt::Display for RunKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

impl FromStr for RunKey {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        u128::from_str_radix(text, 16).map(Self)
    }
}
