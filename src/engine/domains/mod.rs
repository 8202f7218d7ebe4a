//! The domains: the kinds of recording that have an analysis and a page of their own.

pub mod hotspots;
pub mod mesh;
pub mod sched;
pub mod serving;
