//! Tools for one pass over a track's slices in order, in memory that follows the depth and not the length.

use rustc_hash::FxHashMap;
use tracedrop_base::TimeRange;

use crate::Slice;

/// A state for each slice that may still get children.
pub struct Ancestors<State> {
    /// The latest slice at each depth: index, end and state.
    latest: Vec<(u32, i64, State)>,
    /// Slices that were still open when another took their depth, with their ends.
    displaced: FxHashMap<u32, (i64, State)>,
    prune_at: usize,
}

impl<State> Default for Ancestors<State> {
    fn default() -> Self {
        Self { latest: Vec::new(), displaced: FxHashMap::default(), prune_at: 0 }
    }
}

impl<State> Ancestors<State> {
    /// The state that `slice`'s parent was entered with. Ask before entering `slice`.
    #[inline]
    pub fn parent(&mut self, slice: &Slice) -> Option<&mut State> {
        let parent = slice.parent()?;
        match self.latest.get_mut(slice.depth() as usize - 1) {
            Some((index, _, state)) if *index == parent => Some(state),
            _ => self.displaced.get_mut(&parent).map(|(_, state)| state),
        }
    }

    /// Call it for every slice of the pass, which must include each slice's parent.
    #[inline]
    pub fn enter(&mut self, index: u32, slice: &Slice, state: State) {
        let entry = (index, slice.end(), state);
        let Some(latest) = self.latest.get_mut(slice.depth() as usize) else { return self.latest.push(entry) };
        let (index, end, state) = std::mem::replace(latest, entry);
        if end > slice.start {
            self.displace(index, end, state, slice.start);
        }
    }

    fn displace(&mut self, index: u32, end: i64, state: State, now: i64) {
        if self.displaced.len() >= self.prune_at {
            self.displaced.retain(|_, (end, _)| *end >= now);
            self.prune_at = 2 * self.displaced.len() + 64;
        }
        self.displaced.insert(index, (end, state));
    }
}

/// The union of ranges that arrive in order of start, such as a slice's children.
#[derive(Clone, Copy)]
pub struct Covered {
    until: i64,
}

impl Default for Covered {
    fn default() -> Self {
        Self { until: i64::MIN }
    }
}

impl Covered {
    /// Adds `range` and returns how much of it was not covered yet.
    #[inline]
    pub fn add(&mut self, range: TimeRange) -> i64 {
        let fresh = TimeRange::new(range.start.max(self.until), range.end).duration().max(0);
        self.until = self.until.max(range.end);
        fresh
    }
}
