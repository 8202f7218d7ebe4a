//! What is under the pointer.

use tracedrop_base::{SessionTime, SliceKind, SliceRef, TrackId};
use tracedrop_protocol::paint::Paint;
use tracedrop_protocol::timeline::Piece;

use super::layout::{ROW_HEIGHT, TRACK_PADDING};
use super::slices::{ARROWHEAD_REACH, pieces_between};
use super::{Content, Marker, Scene};
use crate::Point;

/// How near the pointer has to be to a slice that is too thin to point at.
const SLICE_REACH: f64 = 3.0;
const SNAP_REACH: f64 = 6.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Hit {
    /// `count` slices share the pixel.
    Slice {
        slice: SliceRef,
        paint: Paint,
        count: u32,
    },
    Counters {
        ts: SessionTime,
        readings: Vec<CounterReading>,
    },
    Marker(usize),
}

/// The values of a counter in one pixel; NaN in a gap.
#[derive(Clone, Debug, PartialEq)]
pub struct CounterReading {
    pub title: String,
    pub low: f64,
    pub high: f64,
}

impl Scene<'_> {
    pub fn hit(&self, at: Point, markers: &[Marker]) -> Option<Hit> {
        if let Some(marker) = markers.iter().rposition(|marker| self.flag(marker).contains(at)) {
            return Some(Hit::Marker(marker));
        }
        if let Some((track, row)) = self.row_at(at.y) {
            // What a search has found comes before what it has dimmed.
            let piece = self.row(track, row).into_iter().rev().find_map(|pieces| self.nearest(pieces, at.x))?;
            return Some(Hit::Slice {
                slice: SliceRef { track, index: piece.index },
                paint: piece.paint,
                count: if at.x - self.scale.x(piece.start) <= SLICE_REACH { piece.count } else { 1 },
            });
        }
        let Content::Counters(series, _) = &self.stage.item_at(at.y)?.content else { return None };
        let readings = series.iter().filter_map(|one| {
            let (low, high) = *self.counter_spans(one.track).get(at.x as usize)?;
            Some(CounterReading { title: one.title.clone(), low, high })
        });
        Some(Hit::Counters { ts: self.scale.time_at(at.x), readings: readings.collect() })
    }

    /// The first slice of the highest row that has one in view.
    pub fn first_slice(&self) -> Option<SliceRef> {
        self.stage.sections.iter().flat_map(|section| self.stage.visible(section)).find_map(|item| {
            let Content::Rows(track, rows) = item.content else { return None };
            let first = |row| pieces_between(self.row(track, row)[1], self.scale, 0.0, self.scale.width).first();
            self.stage.visible_rows(item, rows).find_map(first).map(|piece| SliceRef { track, index: piece.index })
        })
    }

    pub fn row_at(&self, y: f64) -> Option<(TrackId, u32)> {
        let item = self.stage.item_at(y)?;
        let Content::Rows(track, rows) = item.content else { return None };
        Some((track, (((y - self.stage.top_of(item) - TRACK_PADDING) / ROW_HEIGHT) as u32).min(rows.saturating_sub(1))))
    }

    fn nearest<'a>(&self, pieces: &'a [Piece], x: f64) -> Option<&'a Piece> {
        let near =
            pieces_between(pieces, self.scale, x - ARROWHEAD_REACH, x + ARROWHEAD_REACH).iter().filter_map(|piece| {
                let (left, right) = (self.scale.x(piece.start - piece.lead), self.scale.x(piece.end()));
                let distance = (left - x).max(x - right).max(0.0);
                // An arrowhead is drawn over its neighbours, so it is hit before them.
                match piece.kind {
                    SliceKind::Instant => Some((distance - ARROWHEAD_REACH, piece)),
                    _ => (distance <= SLICE_REACH).then_some((distance, piece)),
                }
            });
        near.min_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, piece)| piece)
    }

    /// The time at a point, or else the nearest edge of a marker or of a slice in that row, if one is close.
    pub fn snapped_time(&self, at: Point, markers: &[Marker]) -> SessionTime {
        let layers = self.row_at(at.y).map(|(track, row)| self.row(track, row)).unwrap_or_default();
        let pieces = layers
            .into_iter()
            .flat_map(|pieces| pieces_between(pieces, self.scale, at.x - SNAP_REACH, at.x + SNAP_REACH));
        let edges = pieces.flat_map(|piece| [piece.start, piece.end()]);
        let edges = edges.chain(markers.iter().flat_map(|marker| [marker.time.start, marker.time.end]));
        let distance = |ts: &SessionTime| (self.scale.x(*ts) - at.x).abs();
        let nearest = edges
            .filter(|ts| distance(ts) <= SNAP_REACH)
            .min_by(|left, right| distance(left).total_cmp(&distance(right)));
        nearest.unwrap_or_else(|| self.scale.time_at(at.x))
    }
}
