//! Gives sorted intervals their parents and the rows they are drawn on.
//!
//! A parent wholly contains its child. A slice that merely overlaps another keeps its times and moves down a row:
//!
//! ```text
//! row 0   [ a        ]
//! row 1     [ c ] [ b       ]      c is a's child; b has no parent
//! ```

use std::cmp::Reverse;

use tracedrop_base::{SliceKind, TimeRange};

use super::rows::RowEnds;
use super::unsorted::Keyed;
use crate::{ArgsId, Column, LabelId, Slice, SliceTrack};

#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub start: i64,
    /// A length, or one of the two marks, which sort as the shortest and the longest.
    pub dur: i64,
    pub label: LabelId,
    pub args: ArgsId,
}

impl Interval {
    pub const INSTANT: i64 = -1;
    pub const UNFINISHED: i64 = i64::MAX;

    #[inline]
    pub fn end(&self) -> i64 {
        if self.dur == Self::UNFINISHED { i64::MAX } else { self.start + self.dur.max(0) }
    }

    /// Whether this sorted interval lies in an earlier one that ends at `end`. One that starts there is its sibling.
    #[inline]
    pub fn is_within(&self, end: i64) -> bool {
        self.start < end && self.end() <= end
    }
}

impl Keyed for Interval {
    type Key = (i64, Reverse<i64>);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.start, Reverse(self.dur))
    }
}

/// What is known about a run's time only when all of it has been read.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub offset: i64,
    /// The latest time in the run, before the offset.
    pub last: i64,
}

struct Open {
    end: i64,
    index: u32,
    row: usize,
}

/// Neighbouring rows whose slices nest among themselves. A thread has one; async families that overlap get one each.
#[derive(Default)]
struct Band {
    open: Vec<Open>,
    ends: RowEnds,
    rows: Vec<Vec<u32>>,
}

pub(super) struct Nesting {
    frame: Frame,
    slices: Column<Slice>,
    bands: Vec<Band>,
}

impl Nesting {
    pub fn new(frame: Frame, count: usize) -> Self {
        Self { frame, slices: Column::with_capacity(count), bands: Vec::new() }
    }

    /// Intervals come in the order of their keys.
    #[inline(always)]
    pub fn add(&mut self, interval: Interval, band: usize) {
        if band >= self.bands.len() {
            self.bands.resize_with(band + 1, Band::default);
        }
        let Band { open, ends, rows } = &mut self.bands[band];
        while open.pop_if(|open| !interval.is_within(open.end)).is_some() {}
        let parent = open.last();
        let (index, end) = (self.slices.len() as u32, interval.end());

        let row = ends.occupy(parent.map_or(0, |parent| parent.row + 1), interval.start, end);
        if row == rows.len() {
            rows.push(Vec::new());
        }
        rows[row].push(index);

        let kind = match interval.dur {
            Interval::INSTANT => SliceKind::Instant,
            Interval::UNFINISHED => SliceKind::Unfinished,
            _ => SliceKind::Span,
        };
        let Frame { offset, last } = self.frame;
        let time = TimeRange::new(interval.start + offset, end.min(last) + offset);
        let parent = parent.map(|parent| parent.index);
        self.slices.push(Slice::new(time, kind, interval.label, interval.args, parent, open.len() as u32));
        open.push(Open { end, index, row });
    }

    /// As [`Self::add`], for a span whose `parent` is stated: its index and its row in `band`. Returns the span's own row.
    pub fn add_under(&mut self, interval: Interval, band: usize, parent: Option<(u32, usize)>) -> usize {
        if band >= self.bands.len() {
            self.bands.resize_with(band + 1, Band::default);
        }
        let Band { ends, rows, .. } = &mut self.bands[band];
        let row = ends.occupy(parent.map_or(0, |(_, row)| row + 1), interval.start, interval.end());
        rows.resize_with(rows.len().max(row + 1), Vec::new);
        rows[row].push(self.slices.len() as u32);
        let (time, parent) = (TimeRange::new(interval.start, interval.end()), parent.map(|(index, _)| index));
        let depth = parent.map_or(0, |parent| self.slices[parent as usize].depth() + 1);
        self.slices.push(Slice::new(time, SliceKind::Span, interval.label, interval.args, parent, depth));
        row
    }

    pub fn finish(mut self) -> SliceTrack {
        self.slices.shrink_to_fit();
        let mut rows: Vec<_> = self.bands.into_iter().flat_map(|band| band.rows).collect();
        rows.iter_mut().for_each(Vec::shrink_to_fit);
        SliceTrack { slices: self.slices, rows, self_durs: Default::default() }
    }
}
