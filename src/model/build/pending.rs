//! One track's events, from their arrival until the run is finished.

use super::nesting::{Frame, Interval, Nesting};
use super::pairing::{Edge, Pairing};
use super::rows::RowEnds;
use super::unsorted::{Keyed, Unsorted};
use super::zero_times::move_from_zero;
use crate::{Column, Pace, Point, Problems, Run, SliceTrack};

const BATCH: usize = 4096;

#[derive(Default)]
pub struct PendingTrack {
    spans: Unsorted<Interval>,
    pub instants: Unsorted<Interval>,
    pub edges: Unsorted<Edge>,
    /// The edges of another writer, which pair only among themselves.
    earlier_edges: Unsorted<Edge>,
    pub points: Unsorted<Point>,
    pub is_unnested: bool,
    latest_start: Option<i64>,
    /// Whether a span began before the one written ahead of it, as parents do when spans are written as they end.
    children_come_first: bool,
}

impl Keyed for Point {
    type Key = i64;

    fn key(&self) -> i64 {
        self.ts
    }
}

impl PendingTrack {
    #[inline]
    pub fn add_span(&mut self, span: Interval) {
        self.children_come_first |= Some(span.start) < self.latest_start;
        self.latest_start = Some(span.start);
        self.spans.push(span);
    }

    /// Keeps the edges so far from pairing with later ones, as a program's own slices must not with its markers in ftrace.
    pub fn set_edges_aside(&mut self) {
        self.earlier_edges = std::mem::take(&mut self.edges);
    }

    pub fn move_from_zero(&mut self, to: i64) {
        move_from_zero(&mut self.spans, to, |span| &mut span.start);
        move_from_zero(&mut self.instants, to, |instant| &mut instant.start);
        move_from_zero(&mut self.edges, to, |edge| &mut edge.ts);
        move_from_zero(&mut self.points, to, |point| &mut point.ts);
    }

    pub fn into_points(self, frame: Frame) -> Column<Point> {
        self.points.into_sorted().map(|point| Point { ts: point.ts + frame.offset, ..point }).collect()
    }

    pub async fn into_slices(
        mut self,
        frame: Frame,
        pairing: &mut Pairing,
        run: &mut Run,
        problems: &mut Problems,
        pace: &Pace,
    ) -> SliceTrack {
        let mut paired = Column::with_capacity((self.earlier_edges.count() + self.edges.count()) / 2);
        for edges in [self.earlier_edges, self.edges] {
            for edge in edges.into_sorted() {
                pairing.add(edge, &mut paired, run, problems);
                if pace.is_due(1) {
                    pace.pause().await;
                }
            }
            pairing.end_stack(problems);
        }

        // Of two slices with the same start and length the earlier in this list becomes the parent.
        let mut intervals = Unsorted::from(paired);
        if self.children_come_first {
            self.spans.reverse();
        }
        intervals.append(self.spans);
        intervals.append(self.instants);

        let mut nesting = Nesting::new(frame, intervals.count());
        let mut bands = self.is_unnested.then(RowEnds::default);
        let mut intervals = intervals.into_sorted();
        loop {
            let count = nest_batch(&mut intervals, &mut nesting, &mut bands);
            if pace.is_due(count) {
                pace.pause().await;
            }
            if count < BATCH {
                break;
            }
        }
        nesting.finish()
    }
}

/// Returns how many it took. A loop with no `await` in it keeps its values in registers.
#[inline(never)]
fn nest_batch(
    intervals: &mut impl Iterator<Item = Interval>,
    nesting: &mut Nesting,
    bands: &mut Option<RowEnds>,
) -> usize {
    for count in 0..BATCH {
        let Some(interval) = intervals.next() else { return count };
        nesting.add(interval, bands.as_mut().map_or(0, |bands| bands.occupy(0, interval.start, interval.end())));
    }
    BATCH
}
