//! Rows of slices. Each row is painted into one line of pixels, which the surface stretches to the row's height, so a
//! frame costs the same whether a row holds one slice or one for each pixel.

use std::rc::Rc;

use tracedrop_base::{SessionRange, SliceKind, TrackId};
use tracedrop_protocol::paint::Paint;
use tracedrop_protocol::timeline::{Lane, LaneData, Piece};

use super::layout::{ROW_HEIGHT, TRACK_PADDING};
use super::{Content, Item, Scale, Scene};
use crate::{Color, Point, Rect, Surface, TextStyle, Theme};

pub(super) const SLICE_HEIGHT: f64 = ROW_HEIGHT - 1.0;
pub(super) const ARROWHEAD_REACH: f64 = 5.0;
const LABELLED_FROM: f64 = 22.0;
/// A slice this wide gives up its last pixel, to part it from the next.
const PARTED_FROM: f64 = 4.0;
const THIN_UNDER: f64 = 3.0;
const FADE_WIDTH: f64 = 48.0;

/// Those of `pieces` that may show between two x.
pub(super) fn pieces_between(pieces: &[Piece], scale: Scale, left: f64, right: f64) -> &[Piece] {
    let pieces = &pieces[pieces.partition_point(|piece| scale.x(piece.end()) < left)..];
    &pieces[..pieces.partition_point(|piece| scale.x(piece.start - piece.lead) <= right)]
}

/// The outline of an instant in the row whose top is `top`.
pub(super) fn arrowhead(x: f64, top: f64) -> [Point; 4] {
    let (reach, bottom) = (ARROWHEAD_REACH - 0.5, top + SLICE_HEIGHT - 1.0);
    [(x, top + 1.0), (x + reach, bottom), (x, bottom - 4.0), (x - reach, bottom)].map(|(x, y)| Point::new(x, y))
}

/// The colour of each paint.
struct Palette {
    fills: [Color; 256],
    /// Toward one grey, so that a hairline stands out and a crowd of them is calm.
    thin_fills: [Color; 256],
    is_dimmed: bool,
}

impl Palette {
    fn new(theme: &Theme, is_dimmed: bool) -> Self {
        let fill = |paint| theme.paint(Paint(paint as u8));
        let dimmed = theme.muted.mix(theme.background, 0.84);
        let fills = std::array::from_fn(|paint| if is_dimmed { dimmed } else { fill(paint) });
        let thin_fills = if is_dimmed { fills } else { fills.map(|fill| fill.mix(theme.muted, 0.24)) };
        Self { fills, thin_fills, is_dimmed }
    }

    fn fill(&self, piece: &Piece) -> Color {
        self.fills[usize::from(piece.paint.0)]
    }
}

/// What is drawn over the rows' pixels.
#[derive(Default)]
struct Details<'a> {
    arrowheads: Vec<([Point; 4], Color)>,
    labels: Vec<(Color, &'a str, Rect)>,
}

impl Scene<'_> {
    /// The dimmed pieces of a row, and those in front of them.
    pub(super) fn row(&self, track: TrackId, row: u32) -> [&[Piece]; 2] {
        match self.lane(Lane::Row(track, row)) {
            Some(LaneData::Row { pieces, dimmed }) => [dimmed, pieces],
            _ => [&[], &[]],
        }
    }

    pub(super) fn draw_slices(&self, surface: &mut dyn Surface, theme: &Theme, items: &[Rc<Item>]) {
        let columns = (self.scale.width * surface.pixel_ratio()).round() as usize;
        let palettes = [Palette::new(theme, true), Palette::new(theme, false)];
        let (mut strips, mut cells, mut details) = (Vec::new(), Vec::new(), Details::default());
        for item in items {
            let Content::Rows(track, rows) = item.content else { continue };
            for row in self.stage.visible_rows(item, rows) {
                let layers = self.row(track, row).map(|pieces| {
                    pieces_between(pieces, self.scale, -ARROWHEAD_REACH, self.scale.width + ARROWHEAD_REACH)
                });
                if layers.iter().all(|pieces| pieces.is_empty()) {
                    continue;
                }
                let top = self.stage.top_of(item) + TRACK_PADDING + ROW_HEIGHT * f64::from(row);
                strips.push(self.band(top, SLICE_HEIGHT));
                let first = cells.len();
                cells.resize(first + columns, Color::CLEAR);
                for (pieces, palette) in layers.into_iter().zip(&palettes) {
                    self.paint_row(&mut cells[first..], pieces, palette);
                    let covered = if palette.is_dimmed { layers[1] } else { &[] };
                    self.collect_details(&mut details, pieces, covered, palette, theme, top);
                }
            }
        }
        surface.fill_strips(&strips, columns, &cells);
        for (points, color) in details.arrowheads {
            surface.fill_polygon(&points, color);
        }
        details.labels.sort_by_key(|&(ink, ..)| ink);
        for (ink, text, within) in details.labels {
            surface.label(text, within, TextStyle::label(ink));
        }
    }

    fn paint_row(&self, cells: &mut [Color], pieces: &[Piece], palette: &Palette) {
        let ratio = cells.len() as f64 / self.scale.width;
        for piece in pieces {
            let (left, right) = (self.scale.x(piece.start - piece.lead) * ratio, self.scale.x(piece.end()) * ratio);
            if right < 0.0 {
                continue;
            }
            let parting = if right - left >= PARTED_FROM * ratio { 1.0 } else { 0.0 };
            let first = (left + 0.5) as usize;
            let end = ((right + 0.5 - parting) as usize).max(first.saturating_add(1)).min(cells.len());
            let Some(cells) = cells.get_mut(first..end) else { break };
            let is_thin = right - left < THIN_UNDER * ratio;
            let fill = if is_thin { palette.thin_fills[usize::from(piece.paint.0)] } else { palette.fill(piece) };
            cells.fill(fill);
            if piece.kind == SliceKind::Unfinished {
                let fade = (FADE_WIDTH * ratio).min((right - left) / 2.0).max(1.0);
                for (cell, x) in cells.iter_mut().zip(first..) {
                    *cell = fill.with_alpha(((right - x as f64) / fade).clamp(0.2, 1.0));
                }
            }
        }
    }

    /// `covered` are the pieces that lie in front of these.
    fn collect_details<'a>(
        &'a self,
        details: &mut Details<'a>,
        pieces: &[Piece],
        covered: &[Piece],
        palette: &Palette,
        theme: &Theme,
        top: f64,
    ) {
        let mut last_instant = f64::NEG_INFINITY;
        for piece in pieces {
            if piece.kind == SliceKind::Instant {
                // Instants that crowd stay as lines.
                let x = self.scale.x(piece.start);
                if x - std::mem::replace(&mut last_instant, x) >= ARROWHEAD_REACH {
                    let strength = if palette.is_dimmed { 0.0 } else { 0.3 };
                    details.arrowheads.push((arrowhead(x + 0.5, top), palette.fill(piece).mix(theme.text, strength)));
                }
            } else if let Some(text) = piece.label.and_then(|label| self.lanes?.labels.get(label as usize)) {
                let (left, right) = self.scale.extent(SessionRange::new(piece.start, piece.end()));
                let (left, right) = (left.max(0.0), right.min(self.scale.width));
                if right - left >= LABELLED_FROM
                    && covered.binary_search_by_key(&piece.index, |other| other.index).is_err()
                {
                    let ink = if palette.is_dimmed {
                        theme.muted.mix(theme.background, 0.3)
                    } else {
                        palette.fill(piece).ink()
                    };
                    details.labels.push((ink, text, Rect::new(left + 4.0, top, right - left - 7.0, SLICE_HEIGHT)));
                }
            }
        }
    }
}
