//! Serving captures, against the values of the simulator that made them.

mod findings;
mod grouping;
mod quirks;
mod requests;
mod support;
mod views;
