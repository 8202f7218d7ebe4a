//! Millions of short lists and a few long ones, with no allocation for each.

const SHARED_BLOCK_ITEMS: usize = 16 << 10;

/// Where a list is. The default is an empty one.
#[derive(Clone, Copy, Default)]
pub struct Span {
    block: u32,
    start: u32,
    end: u32,
}

pub struct Arena<T> {
    blocks: Vec<Vec<T>>,
    /// The block that takes new lists.
    shared: usize,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { blocks: vec![Vec::new()], shared: 0 }
    }
}

impl<T: Copy> Arena<T> {
    #[inline]
    pub fn get(&self, list: Span) -> &[T] {
        &self.blocks[list.block as usize][list.start as usize..list.end as usize]
    }

    /// A list that is added to a second time moves to a block of its own, and grows there.
    #[inline]
    pub fn extend(&mut self, list: &mut Span, items: &[T]) {
        if list.start == list.end {
            if self.blocks[self.shared].spare_capacity_mut().len() < items.len() {
                self.shared = self.blocks.len();
                self.blocks.push(Vec::with_capacity(SHARED_BLOCK_ITEMS.max(items.len())));
            }
            (list.block, list.start) = (self.shared as u32, self.blocks[self.shared].len() as u32);
        } else if list.block as usize == self.shared || list.end as usize != self.blocks[list.block as usize].len() {
            self.blocks.push(self.get(*list).to_vec());
            (list.block, list.start) = (self.blocks.len() as u32 - 1, 0);
        }
        let block = &mut self.blocks[list.block as usize];
        block.extend_from_slice(items);
        list.end = block.len() as u32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_that_grow_in_turn_keep_their_items() {
        let (mut arena, mut spans, mut lists) = (Arena::default(), [Span::default(); 40], vec![Vec::new(); 40]);
        for turn in 0..300_usize {
            let (list, items) = (turn * turn % 37, vec![turn; turn * 7919 % 5 * 2500]);
            arena.extend(&mut spans[list], &items);
            lists[list].extend(items);
        }
        assert!(spans.iter().zip(&lists).all(|(&span, list)| arena.get(span) == list));
    }
}
