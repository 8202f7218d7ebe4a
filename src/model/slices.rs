//! The slices of one track.

use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use tracedrop_base::{SliceKind, TimeRange};

use crate::gallop::gallop_from;
use crate::{Ancestors, ArgsId, Column, Covered, LabelId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Slice {
    pub start: i64,
    /// 0 for an instant. An unfinished slice lasts until its run ends.
    pub dur: i64,
    pub label: LabelId,
    pub args: ArgsId,
    parent: u32,
    depth_and_kind: u32,
}

const _: () = assert!(size_of::<Slice>() == 32);

impl Slice {
    const NO_PARENT: u32 = u32::MAX;

    #[inline]
    pub(crate) fn new(
        time: TimeRange,
        kind: SliceKind,
        label: LabelId,
        args: ArgsId,
        parent: Option<u32>,
        depth: u32,
    ) -> Self {
        let parent = parent.unwrap_or(Self::NO_PARENT);
        Self {
            start: time.start,
            dur: time.end - time.start,
            label,
            args,
            parent,
            depth_and_kind: depth << 2 | kind as u32,
        }
    }

    #[inline]
    pub fn end(&self) -> i64 {
        self.start + self.dur
    }

    #[inline]
    pub fn time(&self) -> TimeRange {
        TimeRange::new(self.start, self.end())
    }

    /// The index of the innermost slice that wholly contains this one; always below this one's.
    #[inline]
    pub fn parent(&self) -> Option<u32> {
        (self.parent != Self::NO_PARENT).then_some(self.parent)
    }

    /// The number of ancestors. A slice that overlaps another is drawn on a later row than this.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.depth_and_kind >> 2
    }

    #[inline]
    pub fn kind(&self) -> SliceKind {
        match self.depth_and_kind & 3 {
            kind if kind == SliceKind::Span as u32 => SliceKind::Span,
            kind if kind == SliceKind::Instant as u32 => SliceKind::Instant,
            _ => SliceKind::Unfinished,
        }
    }
}

/// Siblings may overlap, and on an async track families interleave, so the order is not always that of a tree walk.
/// [`Ancestors`] follows parents in any case.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SliceTrack {
    /// By start, the longer first.
    #[serde(with = "crate::column::as_bytes")]
    pub slices: Column<Slice>,
    /// Where slices are drawn: for each row, the indexes of slices that do not overlap, ascending.
    pub rows: Vec<Vec<u32>>,
    #[serde(skip)]
    pub(crate) self_durs: OnceLock<Column<i64>>,
}

impl SliceTrack {
    #[inline]
    pub fn get(&self, index: u32) -> Option<&Slice> {
        self.slices.get(index as usize)
    }

    /// The index of the first slice that starts at or after `ts`.
    pub fn first_from(&self, ts: i64) -> u32 {
        self.slices.partition_point(|slice| slice.start < ts) as u32
    }

    /// As [`Self::first_from`], for a series of times that are mostly close. `latest` keeps the result for the next.
    pub(crate) fn first_from_near(&self, ts: i64, latest: &mut u32) -> u32 {
        *latest = gallop_from(*latest as usize, self.slices.len(), |index| self.slices[index].start < ts) as u32;
        *latest
    }

    /// The slices that start in `range` or reach into it, with their indexes, in order. Parents come with children.
    pub fn touching(&self, range: TimeRange) -> impl Iterator<Item = (u32, &Slice)> {
        self.pieces_touching(range).flat_map(|(first, piece)| (first..).zip(piece))
    }

    /// As [`Self::touching`], in pieces that a tight loop can run over, each with the index of its first slice.
    pub fn pieces_touching(&self, range: TimeRange) -> impl Iterator<Item = (u32, &[Slice])> {
        let (first, end) = (self.first_from(range.start), self.first_from(range.end));
        let latest_before =
            self.rows.iter().filter_map(|row| row[..row.partition_point(|&index| index < first)].last());
        let mut reaching: Vec<_> =
            latest_before.copied().filter(|&index| self.slices[index as usize].end() > range.start).collect();
        reaching.sort_unstable();
        let reaching = reaching.into_iter().map(|index| (index, std::slice::from_ref(&self.slices[index as usize])));
        reaching.chain(
            self.slices
                .pieces(first as usize..end as usize)
                .scan(first, |next, piece| Some((std::mem::replace(next, *next + piece.len() as u32), piece))),
        )
    }

    pub fn row_of(&self, index: u32) -> Option<u32> {
        self.find_row(index, |_, row| row.partition_point(|&other| other < index))
    }

    /// As [`Self::row_of`], for many slices that each lie close to the last.
    pub fn rows_in_order(&self) -> impl FnMut(u32) -> Option<u32> {
        let mut latest = vec![0; self.rows.len()];
        move |index| {
            self.find_row(index, |number, row| {
                latest[number] = gallop_from(latest[number], row.len(), |place| row[place] < index);
                latest[number]
            })
        }
    }

    /// `place_in` is given a row with its number, and says where slice `index` would be on it.
    #[inline(never)]
    fn find_row(&self, index: u32, mut place_in: impl FnMut(usize, &[u32]) -> usize) -> Option<u32> {
        let mut rows = self.rows.iter().enumerate().skip(self.get(index)?.depth() as usize);
        rows.find(|&(number, row)| row.get(place_in(number, row)) == Some(&index)).map(|(number, _)| number as u32)
    }

    /// The children of slice `index`, in order. It costs a step for each descendant.
    pub fn children(&self, index: u32) -> impl Iterator<Item = (u32, &Slice)> {
        let end = self.get(index).map_or(i64::MIN, Slice::end);
        let later =
            (index.saturating_add(1)..u32::MAX).zip(self.slices.pieces(index as usize + 1..usize::MAX).flatten());
        later.take_while(move |(_, slice)| slice.start <= end).filter(move |(_, slice)| slice.parent() == Some(index))
    }

    /// For each slice, its length less the union of its children. Worked out when first asked for.
    pub fn self_durs(&self) -> &Column<i64> {
        self.self_durs.get_or_init(|| {
            let mut self_durs = Column::with_capacity(self.slices.len());
            let mut ancestors = Ancestors::<Covered>::default();
            for (index, slice) in (0..).zip(self.slices.iter()) {
                if let (Some(parent), Some(covered)) = (slice.parent(), ancestors.parent(slice)) {
                    self_durs[parent as usize] -= covered.add(slice.time());
                }
                self_durs.push(slice.dur);
                ancestors.enter(index, slice, Covered::default());
            }
            self_durs
        })
    }
}
