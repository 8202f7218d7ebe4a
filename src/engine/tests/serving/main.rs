//! Serving captures, spans and benchmarks, against the values of the simulators that made them.

mod findings;
mod grouping;
mod quirks;
mod requests;
mod sources;
mod spans;
mod support;
mod views;
