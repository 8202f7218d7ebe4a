//! Searches that cost the logarithm of the distance to what they find, and so stay in memory that was just read.

use std::ops::Range;

/// The first place in `places` that is not `is_before`.
#[inline]
pub fn gallop(places: Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut step) = (places.start, 1);
    while low + step <= places.end && is_before(low + step - 1) {
        low += step;
        step *= 2;
    }
    let mut high = (low + step - 1).min(places.end);
    while low < high {
        let middle = low + (high - low) / 2;
        if is_before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

/// As [`gallop`] over `count` places, starting on either side of `near`, which is at most `count`.
pub fn gallop_from(near: usize, count: usize, is_before: impl Fn(usize) -> bool) -> usize {
    match gallop(0..near, |back| !is_before(near - 1 - back)) {
        0 => gallop(near..count, is_before),
        back => near - back,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_place_is_found_from_every_other() {
        for (near, wanted) in (0..=40).flat_map(|near| (0..=40).map(move |wanted| (near, wanted))) {
            assert_eq!(super::gallop_from(near, 40, |place| place < wanted), wanted);
        }
    }
}
