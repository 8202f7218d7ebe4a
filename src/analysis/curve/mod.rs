//! Any table as a curve: which columns to draw, what its x means, and its points reduced to those that can be seen.

mod layout;
mod points;
mod tracks;
mod x_reader;

pub use layout::{CurveLayout, CurveStyle};
pub use points::Points;
pub use tracks::{BlockRows, CounterRows};
