//! The slices of a selection, in pieces that a tight loop can run over between pauses.

use tracedrop_base::{Selection, TimeRange};
use tracedrop_model::Slice;
use tracedrop_trace::{OpenTrack, Trace};

pub struct Piece<'a> {
    pub open: OpenTrack<'a>,
    pub starts_track: bool,
    /// The selected time, on the run's own clock.
    pub range: TimeRange,
    /// The index of the first of `slices` on their track.
    pub first: u32,
    pub slices: &'a [Slice],
    /// The number of slices in the pieces before it.
    pub earlier: usize,
}

impl<'a> Piece<'a> {
    /// Track by track.
    pub fn all(trace: &'a Trace, selection: &'a Selection) -> impl Iterator<Item = Self> {
        let pieces = trace.selected_tracks(selection).into_iter().flat_map(|(open, track)| {
            let range = open.run.own_time(selection.range);
            track.pieces_touching(range).enumerate().map(move |(place, (first, slices))| Self {
                open,
                starts_track: place == 0,
                range,
                first,
                slices,
                earlier: 0,
            })
        });
        pieces.scan(0, |count, piece| {
            Some(Self { earlier: std::mem::replace(count, *count + piece.slices.len()), ..piece })
        })
    }

    pub fn count(trace: &Trace, selection: &Selection) -> usize {
        Piece::all(trace, selection).map(|piece| piece.slices.len()).sum()
    }
}
