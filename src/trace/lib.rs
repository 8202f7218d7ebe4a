//! Everything that is open, and the cache of its analyses.
//!
//! A [`Trace`] has the sources and the runs made from them. It is changed only on a copy, so a load can be dropped at
//! any point and a long analysis can hold on to what it started with. Times in a run are on the file's own clock, and
//! [`OpenRun::shift`] leads to the session time that the page uses.
//!
//! It is a crate of its own so that `tracedrop_import` can do without it: a reader cannot even name what is open.

mod cache;
mod changes;
mod trace;

pub use cache::{AnalysisCache, Footprint};
pub use changes::Inputs;
pub use trace::{OpenRun, OpenTrack, Trace};
