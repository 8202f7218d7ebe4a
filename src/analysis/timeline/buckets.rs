//! Divides what is sorted by time among buckets, with one search for each bucket that is not empty.

use std::ops::Range;

use tracedrop_base::Buckets;
use tracedrop_model::{SliceTrack, gallop};

/// The bucket that holds `ts`, which is not before the first.
#[inline]
pub(super) fn bucket_of(buckets: Buckets<i64>, ts: i64) -> u32 {
    let (offset, width) = (ts.abs_diff(buckets.start), buckets.width.unsigned_abs());
    let bucket = if width.is_power_of_two() { offset >> width.trailing_zeros() } else { offset / width };
    bucket.min(buckets.count.into()) as u32
}

/// The places of the items that start in each bucket, given the time of each of `count` places. The last item before
/// the buckets comes first and alone, since it may last into them.
pub(super) fn by_bucket(
    count: usize,
    buckets: Buckets<i64>,
    time: impl Fn(usize) -> i64,
) -> impl Iterator<Item = Range<usize>> {
    let mut at = gallop(0..count, |place| time(place) < buckets.start);
    let before = at.checked_sub(1).map(|place| place..at);
    before.into_iter().chain(std::iter::from_fn(move || {
        let bucket = (at < count).then(|| bucket_of(buckets, time(at))).filter(|&bucket| bucket < buckets.count)?;
        let (first, edge) = (at, buckets.edge(bucket + 1));
        at = gallop(first + 1..count, |place| time(place) < edge);
        Some(first..at)
    }))
}

/// [`by_bucket`] for slices of one row, as their indexes. One that ends before the buckets is left out.
pub(super) fn row_by_bucket<'a>(
    track: &'a SliceTrack,
    row: &'a [u32],
    buckets: Buckets<i64>,
) -> impl Iterator<Item = &'a [u32]> {
    let slice = |place: usize| &track.slices[row[place] as usize];
    by_bucket(row.len(), buckets, move |place| slice(place).start)
        .skip_while(move |places| {
            slice(places.start).start < buckets.start && slice(places.start).end() <= buckets.start
        })
        .map(|places| &row[places])
}
