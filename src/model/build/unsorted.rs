//! Collects items in any order and hands them back sorted, without ever holding a second copy of a recording.
//!
//! Each chunk is sorted by itself when the merge first reaches it, and freed when the merge leaves it. Recordings are
//! nearly sorted, so few chunks are in use at once and the merge seldom changes chunk.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::{mem, vec};

use crate::Column;
use crate::column::CHUNK_BYTES;

pub trait Keyed: Copy {
    type Key: Ord + Copy;

    fn key(&self) -> Self::Key;
}

pub struct Unsorted<T: Keyed> {
    full: Vec<Full<T>>,
    open: Vec<T>,
}

struct Full<T: Keyed> {
    items: Vec<T>,
    /// Found while the items are still in the processor's cache.
    least: T::Key,
    is_reversed: bool,
}

impl<T: Keyed> Full<T> {
    fn new(items: Vec<T>) -> Option<Self> {
        Some(Self { least: items.iter().map(T::key).min()?, items, is_reversed: false })
    }

    fn sorted(self) -> Vec<T> {
        let mut items = self.items;
        if self.is_reversed {
            items = descending_tree(&items).unwrap_or(items);
            items.reverse();
        }
        items.sort_by_key(T::key);
        items
    }
}

impl<T: Keyed> Default for Unsorted<T> {
    fn default() -> Self {
        Self { full: Vec::new(), open: Vec::new() }
    }
}

impl<T: Keyed> From<Column<T>> for Unsorted<T> {
    fn from(column: Column<T>) -> Self {
        Self { full: column.into_chunks().into_iter().filter_map(Full::new).collect(), open: Vec::new() }
    }
}

impl<T: Keyed> Unsorted<T> {
    #[inline]
    pub fn push(&mut self, item: T) {
        if self.open.len() == self.open.capacity() {
            self.start_chunk();
        }
        self.open.push(item);
    }

    #[cold]
    fn start_chunk(&mut self) {
        // A largest chunk, once freed, has room for a column's.
        let capacity = (self.open.capacity() * 3 / 2).clamp(8, CHUNK_BYTES.div_ceil(size_of::<T>()));
        self.close_chunk();
        self.open = Vec::with_capacity(capacity);
    }

    fn close_chunk(&mut self) {
        self.full.extend(Full::new(mem::take(&mut self.open)));
    }

    pub fn count(&self) -> usize {
        self.full.iter().map(|chunk| chunk.items.len()).sum::<usize>() + self.open.len()
    }

    /// In the order in which they were pushed.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.full.iter().flat_map(|chunk| &chunk.items).chain(&self.open)
    }

    /// Puts `later` after these, as if its items had been pushed.
    pub fn append(&mut self, mut later: Self) {
        self.close_chunk();
        self.full.append(&mut later.full);
        self.open = later.open;
    }

    /// As if the items had been pushed in the opposite order.
    pub fn reverse(&mut self) {
        self.close_chunk();
        self.full.reverse();
        self.full.iter_mut().for_each(|chunk| chunk.is_reversed ^= true);
    }

    /// Items with equal keys keep their order.
    pub fn into_sorted(mut self) -> impl Iterator<Item = T> {
        self.close_chunk();
        let waiting = self.full.iter().enumerate().map(|(rank, chunk)| Reverse((chunk.least, rank)));
        Merge {
            waiting: waiting.collect(),
            chunks: self.full.into_iter().map(Chunk::Unsorted).collect(),
            current: vec::IntoIter::default(),
            current_rank: 0,
        }
    }
}

/// Sorts in one pass, the greatest first, if `items` are a tree whose parents follow their children. Equal items keep
/// their order.
fn descending_tree<T: Keyed>(items: &[T]) -> Option<Vec<T>> {
    let (mut open, mut descending) = (Vec::<T>::new(), Vec::<T>::with_capacity(items.len()));
    for item in items.iter().rev() {
        while let Some(later) = open.pop_if(|open| open.key() > item.key()) {
            descending.push(later);
        }
        if descending.last().is_some_and(|least| least.key() <= item.key()) {
            return None;
        }
        open.push(*item);
    }
    descending.extend(open.into_iter().rev());
    Some(descending)
}

enum Chunk<T: Keyed> {
    Unsorted(Full<T>),
    Sorted(vec::IntoIter<T>),
}

struct Merge<T: Keyed> {
    current: vec::IntoIter<T>,
    current_rank: usize,
    /// The least key and the rank of every other chunk that has items left.
    waiting: BinaryHeap<Reverse<(T::Key, usize)>>,
    chunks: Vec<Chunk<T>>,
}

impl<T: Keyed> Merge<T> {
    #[inline(never)]
    fn change_chunk(&mut self) -> Option<T> {
        let Reverse((_, rank)) = self.waiting.pop()?;
        let next = match mem::replace(&mut self.chunks[rank], Chunk::Sorted(vec::IntoIter::default())) {
            Chunk::Sorted(items) => items,
            Chunk::Unsorted(chunk) => chunk.sorted().into_iter(),
        };
        let left = mem::replace(&mut self.current, next);
        if let Some(head) = left.as_slice().first() {
            self.waiting.push(Reverse((head.key(), self.current_rank)));
            self.chunks[self.current_rank] = Chunk::Sorted(left);
        }
        self.current_rank = rank;
        self.current.next()
    }
}

impl<T: Keyed> Iterator for Merge<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        match (self.current.as_slice().first(), self.waiting.peek()) {
            (Some(head), Some(Reverse(rival))) if (head.key(), self.current_rank) < *rival => self.current.next(),
            (_, None) => self.current.next(),
            _ => self.change_chunk(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    impl Keyed for (u8, usize) {
        type Key = u8;

        fn key(&self) -> u8 {
            self.0
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn equals_a_stable_sort(keys in prop::collection::vec(0..20u8, 0..300)) {
            let mut items: Vec<_> = keys.into_iter().zip(0..).collect();
            let mut unsorted = Unsorted::default();
            items.iter().for_each(|&item| unsorted.push(item));
            items.sort_by_key(Keyed::key);
            prop_assert_eq!(unsorted.into_sorted().collect::<Vec<_>>(), items);
        }

        /// Keys that mostly rise are often such a tree, and often nearly one.
        #[test]
        fn reversed_equals_a_stable_sort_of_the_reverse(steps in prop::collection::vec(0..3u8, 0..60)) {
            let mut items: Vec<_> = steps.into_iter().enumerate().map(|(at, step)| (at as u8 / 2 + step, at)).collect();
            let mut unsorted = Unsorted::default();
            items.iter().for_each(|&item| unsorted.push(item));
            unsorted.reverse();
            items.reverse();
            items.sort_by_key(Keyed::key);
            prop_assert_eq!(unsorted.into_sorted().collect::<Vec<_>>(), items);
        }
    }
}
