//! The ids, times, tables and small utilities that every other crate shares.
//!
//! Requests and replies are in `tracedrop_protocol`, so that editing one does not rebuild the model or the importers.

pub mod format;
mod ids;
mod kinds;
pub mod mesh;
mod outcome;
pub mod saved;
pub mod sched;
mod source;
pub mod table;
mod time;

use std::collections::BTreeMap;

pub use ids::{ProcessId, RunId, RunKey, SliceRef, SourceId, ThreadId, TrackId};
pub use kinds::{SliceKind, Totals, TrackKind};
pub use outcome::{Failure, Progress};
pub use source::{Problem, Role};
pub use time::{Buckets, Interval, Moment, Selection, SessionRange, SessionTime, Shift, TimeRange};

/// What a file does not say and the user supplies, such as a NUMA map.
pub type Settings = BTreeMap<String, String>;
