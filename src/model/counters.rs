//! A counter's values.

/// A value holds until the next point, and the last until the run ends. NaN is a gap.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub ts: i64,
    pub value: f64,
}

/// By bits, so that a gap equals a gap.
impl PartialEq for Point {
    fn eq(&self, other: &Self) -> bool {
        (self.ts, self.value.to_bits()) == (other.ts, other.value.to_bits())
    }
}
