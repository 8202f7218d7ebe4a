//! A counter's values.

/// A value holds until the next point, and the last until the run ends. NaN is a gap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub ts: i64,
    pub value: f64,
}
