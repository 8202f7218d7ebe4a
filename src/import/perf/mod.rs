//! Linux perf: its own `perf.data`, and the text that `perf script` prints from it.
//!
//! Both only decode. `recording` turns what they find into threads, events and samples, so that they cannot disagree.

pub mod data;
mod event_name;
mod recording;
mod scheduler;
pub mod script;
mod threads;
