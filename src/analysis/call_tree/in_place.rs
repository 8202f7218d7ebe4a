//! A track's slices, read as calls where they lie.
//!
//! Merging a track whose stacks hardly ever repeat would only copy it. If its slices simply nest, the rows on which they
//! are drawn lead from a slice to its children, so a view pays only for the nodes that it opens and nothing is stored.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use tracedrop_base::{SliceKind, TimeRange};
use tracedrop_model::{Pace, Shared, Slice, SliceTrack, gallop_from};

use super::calls::{Call, Callee};

/// The selected slices on one row, which all have that depth.
struct Row {
    /// Places in the track's row.
    places: Range<usize>,
    /// Where the latest search ended. The next one is mostly close to it.
    latest: Cell<usize>,
}

/// The thread is call `root`, and the selected slices follow in their order, which is depth first.
pub(super) struct InPlace {
    pub root: u32,
    pub thread_frame: u32,
    pub thread_origin: u32,
    track: Shared<SliceTrack>,
    /// By label.
    frames: Rc<[u32]>,
    range: TimeRange,
    /// By depth, the slices that reach into the range from before it.
    reaching: Vec<u32>,
    /// The slices that start in the range.
    inside: Range<u32>,
    rows: Vec<Row>,
    /// The total of the thread, and then by depth that of each unfinished slice, which weighs what its children weigh.
    open_totals: Vec<f64>,
}

impl InPlace {
    /// `None` unless the slices in `range` simply nest.
    pub async fn new(track: &Shared<SliceTrack>, frames: &Rc<[u32]>, range: TimeRange, pace: &Pace) -> Option<Self> {
        let mut this = Self {
            root: 0,
            thread_frame: 0,
            thread_origin: 0,
            track: track.clone(),
            frames: frames.clone(),
            range,
            reaching: Vec::new(),
            inside: track.first_from(range.start)..track.first_from(range.end),
            rows: Vec::new(),
            open_totals: vec![0.0],
        };
        let mut path = Vec::new();
        for (first, slices) in track.pieces_touching(range) {
            this.survey(first, slices, &mut path)?;
            pace.spend(slices.len()).await;
        }
        for depth in (1..this.open_totals.len()).rev() {
            this.open_totals[depth - 1] += this.open_totals[depth];
        }
        Some(this)
    }

    /// Checks that each slice is on the row of its depth, and lies within the latest slice of the row above. `path` has
    /// the index and the end of the latest slice and of its ancestors.
    ///
    /// It is a function of its own because WebAssembly is optimised only between calls.
    #[inline(never)]
    fn survey(&mut self, first: u32, slices: &[Slice], path: &mut Vec<(u32, i64)>) -> Option<()> {
        let rows = &self.track.rows[..];
        for (index, slice) in (first..).zip(slices) {
            let depth = slice.depth() as usize;
            path.truncate(depth);
            let is_nested = match path.last() {
                Some(&(parent, end)) => slice.parent() == Some(parent) && slice.end() <= end,
                None => true,
            };
            if !is_nested || path.len() < depth {
                return None;
            }
            path.push((index, slice.end()));

            if depth == self.rows.len() {
                let place = rows.get(depth)?.binary_search(&index).ok()?;
                self.rows.push(Row { places: place..place, latest: Cell::new(0) });
            }
            let end = &mut self.rows[depth].places.end;
            (rows[depth].get(*end) == Some(&index)).then(|| *end += 1)?;
            if index < self.inside.start {
                (self.reaching.len() == depth).then(|| self.reaching.push(index))?;
            }

            // Unfinished slices stay open to the end, so all later slices lie within them.
            let unfinished = self.open_totals.len() - 1;
            match slice.kind() {
                SliceKind::Unfinished if depth == unfinished => self.open_totals.push(0.0),
                SliceKind::Unfinished => return None,
                _ if depth == unfinished => self.open_totals[depth] += slice.time().overlap(self.range) as f64,
                _ if depth < unfinished => return None,
                _ => {}
            }
        }
        Some(())
    }

    /// With the thread.
    #[inline]
    pub fn calls(&self) -> Range<u32> {
        self.root..self.root + 1 + (self.reaching.len() + self.inside.len()) as u32
    }

    /// The index of the slice of `call`, and that slice. `None` for the thread.
    #[inline(always)]
    fn slice(&self, call: u32) -> Option<(u32, &Slice)> {
        let place = (call - self.root).checked_sub(1)?;
        let later = || self.inside.start + (place - self.reaching.len() as u32);
        let index = self.reaching.get(place as usize).copied().unwrap_or_else(later);
        Some((index, &self.track.slices[index as usize]))
    }

    #[inline(always)]
    fn call_at(&self, index: u32, depth: u32) -> u32 {
        self.root + 1 + index.checked_sub(self.inside.start).map_or(depth, |later| self.reaching.len() as u32 + later)
    }

    #[inline(always)]
    fn parent_of(&self, slice: &Slice) -> u32 {
        slice.parent().map_or(self.root, |parent| self.call_at(parent, slice.depth() - 1))
    }

    #[inline(always)]
    fn total_of(&self, slice: &Slice) -> f64 {
        match slice.kind() {
            SliceKind::Unfinished => self.open_totals[slice.depth() as usize + 1],
            _ => slice.time().overlap(self.range) as f64,
        }
    }

    /// An instant is no call, and has a count of 0.
    #[inline]
    pub fn get(&self, call: u32) -> Call {
        let Some((index, slice)) = self.slice(call) else {
            return Call { total: self.open_totals[0], ..Call::thread(self.thread_frame, self.thread_origin) };
        };
        Call {
            total: self.total_of(slice),
            own: self.each_child(index, slice, |_| {}),
            count: (slice.kind() != SliceKind::Instant).into(),
            frame: self.frames[slice.label.index()],
            origin: index,
            parent: self.parent_of(slice),
        }
    }

    #[inline(always)]
    pub fn frame(&self, call: u32) -> u32 {
        self.slice(call).map_or(self.thread_frame, |(_, slice)| self.frames[slice.label.index()])
    }

    #[inline(always)]
    pub fn parent(&self, call: u32) -> Option<u32> {
        self.slice(call).map(|(_, slice)| self.parent_of(slice))
    }

    /// Visits every call but the thread, depth first and with its depth. It is several times as fast as [`Self::get`]
    /// on each, since it leaves the self weights to the visitor.
    pub fn each_call(&self, mut visit: impl FnMut(usize, Callee)) {
        for (first, slices) in self.track.pieces_touching(self.range) {
            self.each_call_of(first, slices, &mut visit);
        }
    }

    /// It is a function of its own because WebAssembly is optimised only between calls.
    #[inline(never)]
    fn each_call_of(&self, first: u32, slices: &[Slice], visit: &mut impl FnMut(usize, Callee)) {
        for (index, slice) in (first..).zip(slices) {
            if slice.kind() != SliceKind::Instant {
                visit(slice.depth() as usize, self.callee(index, slice));
            }
        }
    }

    #[inline(always)]
    fn callee(&self, index: u32, slice: &Slice) -> Callee {
        let (call, frame) = (self.call_at(index, slice.depth()), self.frames[slice.label.index()]);
        Callee { call, frame, count: 1, total: self.total_of(slice) }
    }

    /// Returns the self weight of `call`.
    #[inline]
    pub fn each_callee(&self, call: u32, each: impl FnMut(Callee)) -> f64 {
        match self.slice(call) {
            Some((index, slice)) => self.each_child(index, slice, each),
            None => self.open_totals[0] - self.each_on_row(0, None, each),
        }
    }

    #[inline(always)]
    fn each_child(&self, index: u32, slice: &Slice, each: impl FnMut(Callee)) -> f64 {
        let is_leaf = self.track.get(index + 1).is_none_or(|next| next.parent() != Some(index));
        self.total_of(slice) - if is_leaf { 0.0 } else { self.each_on_row(slice.depth() + 1, Some(index), each) }
    }

    /// Visits the children of the slice `parent`, which have `depth`, and returns their total.
    fn each_on_row(&self, depth: u32, parent: Option<u32>, mut each: impl FnMut(Callee)) -> f64 {
        let Some(Row { places, latest }) = self.rows.get(depth as usize) else { return 0.0 };
        let row = &self.track.rows[depth as usize][places.clone()];
        let (mut place, mut sum) = (gallop_from(latest.get(), row.len(), |place| Some(row[place]) < parent), 0.0);
        while let Some(&index) = row.get(place) {
            let slice = &self.track.slices[index as usize];
            if slice.parent() != parent {
                break;
            } else if slice.kind() != SliceKind::Instant {
                let callee = self.callee(index, slice);
                sum += callee.total;
                each(callee);
            }
            place += 1;
        }
        latest.set(place);
        sum
    }
}
