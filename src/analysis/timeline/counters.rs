//! A counter's extremes in each bucket, so that a spike among millions of points survives.

use std::ops::Range;

use tracedrop_base::Buckets;
use tracedrop_model::{Column, Point};
use tracedrop_protocol::timeline::Step;
use tracedrop_trace::{Inputs, OpenTrack, Trace};

use super::buckets::by_bucket;

const BLOCK: usize = 64;

/// The least and the greatest value. `f64::min` and `max` pass over gaps.
pub(super) type Extremes = (f64, f64);

fn widest(extremes: impl Iterator<Item = Extremes>) -> Extremes {
    extremes.fold((f64::NAN, f64::NAN), |(low, high), other| (low.min(other.0), high.max(other.1)))
}

fn scan(points: &Column<Point>, places: Range<usize>) -> Extremes {
    widest(points.pieces(places).flatten().map(|point| (point.value, point.value)))
}

/// The extremes of each whole block.
pub(super) fn blocks_of(points: &Column<Point>) -> Vec<Extremes> {
    (0..points.len() / BLOCK).map(|block| scan(points, block * BLOCK..(block + 1) * BLOCK)).collect()
}

/// The first point from `place` on that has `value`. There has to be one.
pub(super) fn find(points: &Column<Point>, blocks: &[Extremes], mut place: usize, value: f64) -> Point {
    while points[place].value != value {
        let is_elsewhere = blocks.get(place / BLOCK).is_some_and(|&(low, high)| value < low || value > high);
        place = if is_elsewhere { (place / BLOCK + 1) * BLOCK } else { place + 1 };
    }
    points[place]
}

pub(super) fn extremes(points: &Column<Point>, blocks: &[Extremes], places: Range<usize>) -> Extremes {
    let whole = places.start.div_ceil(BLOCK)..places.end / BLOCK;
    if whole.is_empty() {
        return scan(points, places);
    }
    let ends = [scan(points, places.start..whole.start * BLOCK), scan(points, whole.end * BLOCK..places.end)];
    widest(blocks[whole].iter().copied().chain(ends))
}

pub(super) fn steps(trace: &Trace, open: OpenTrack, points: &Column<Point>, buckets: Buckets) -> Vec<Step> {
    let blocks = trace.cache.get_now(open.id, Inputs::EVENTS.of_run(open.run.id), || blocks_of(points));
    let shift = open.run.shift();
    let steps = by_bucket(points.len(), shift.to_own(buckets), |place| points[place].ts).map(|places| {
        let (low, high) = extremes(points, &blocks, places.clone());
        Step { ts: shift.to_session(points[places.start].ts), low, high, last: points[places.end - 1].value }
    });
    steps.collect()
}
