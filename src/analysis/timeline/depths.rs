//! How many of a deep track's rows the time in view needs.

use tracedrop_base::{Buckets, TrackId};
use tracedrop_model::{Pace, SliceTrack};
use tracedrop_protocol::timeline::{Depth, GetDepths};
use tracedrop_trace::Trace;

use super::buckets::{bucket_of, row_by_bucket};

/// The view is divided into this many columns.
const COLUMNS: u64 = 100;
/// A row is worth its height if its slices touch this many of them.
const FEWEST_TOUCHED: u32 = 25;
/// Folding fewer rows than this would save next to nothing.
const FEWEST_FOLDED: u32 = 4;

pub async fn depths(trace: &Trace, request: &GetDepths, pace: &Pace) -> Vec<(TrackId, Depth)> {
    let length = request.range.duration().max(1) as u64;
    let width = length.div_ceil(COLUMNS);
    let buckets = Buckets { start: request.range.start, width: width as i64, count: length.div_ceil(width) as u32 };
    let mut depths = Vec::new();
    for open in trace.tracks() {
        let Some(track) = open.track.slices().filter(|track| track.rows.len() > request.least as usize) else {
            continue;
        };
        let buckets = open.run.shift().to_own(buckets);
        let down_to_last = |fewest: u32| {
            track.rows.iter().rposition(|row| touched(track, row, buckets) >= fewest).map_or(0, |row| row as u32 + 1)
        };
        let occupied = down_to_last(1).max(1);
        // One more row shows where the deeper calls are.
        let worthwhile =
            (down_to_last((FEWEST_TOUCHED * buckets.count).div_ceil(COLUMNS as u32)) + 1).max(request.least);
        let shown = if worthwhile + FEWEST_FOLDED <= occupied { worthwhile } else { occupied };
        depths.push((open.id, Depth { occupied, shown }));
        pace.spend(track.rows.len() * COLUMNS as usize).await;
    }
    depths
}

/// The number of buckets that hold a part of any slice of `row`.
fn touched(track: &SliceTrack, row: &[u32], buckets: Buckets<i64>) -> u32 {
    let (mut touched, mut next) = (0, 0);
    for indexes in row_by_bucket(track, row, buckets) {
        let last = &track.slices[indexes[indexes.len() - 1] as usize];
        let [first, end] = [last.start, last.end()].map(|ts| bucket_of(buckets, ts.max(buckets.start)));
        let end = (end + 1).min(buckets.count);
        touched += end.saturating_sub(first.max(next));
        next = next.max(end);
    }
    touched
}
