//! Pure functions of the model and a selection.

pub mod area;
pub mod arguments;
pub mod call_tree;
pub mod compare;
pub mod curve;
pub mod distribution;
pub mod explanations;
pub mod gpu;
pub mod matcher;
pub mod mesh;
pub mod names;
mod pieces;
pub mod profile;
pub mod sched;
pub mod serving;
pub mod slice_detail;
pub mod slow_slices;
pub mod spans;
pub mod tables;
#[cfg(test)]
mod testing;
pub mod timeline;
pub mod titles;
