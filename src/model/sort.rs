//! Sorts millions of items in steps. Each item is one integer, its key above its number, so that a comparison touches
//! no other memory and equal keys keep their order.

use crate::Pace;

/// A key of up to 96 bits, and the number of the item that has it.
#[inline]
pub fn entry(key: u128, number: u32) -> u128 {
    key << u32::BITS | u128::from(number)
}

#[inline]
pub fn key_and_number(entry: u128) -> (u128, u32) {
    (entry >> u32::BITS, entry as u32)
}

/// Sorts as far as the first `enough` entries. It splits at medians until the pieces are quick to sort.
pub async fn sort_entries(entries: &mut [u128], enough: usize, pace: &Pace) {
    const QUICK: usize = 1 << 18;
    let (all, mut done) = (entries.len().min(enough), 0);
    if enough < entries.len() {
        entries.select_nth_unstable(enough);
    }
    let mut pieces = vec![&mut entries[..all]];
    while let Some(piece) = pieces.pop() {
        let length = piece.len();
        if length <= QUICK || piece.is_sorted() {
            piece.sort_unstable();
            done += length;
        } else {
            let (low, _, high) = piece.select_nth_unstable(length / 2);
            pieces.extend([high, low]);
        }
        pace.advance(length, done, all).await;
    }
}

/// Byte strings in one buffer, numbered from 0.
#[derive(Default)]
pub struct Keys {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Keys {
    /// The bytes that one round of sorting looks at. A twelfth holds their number, or one more if the string goes on.
    const DIGIT: usize = 11;

    pub fn bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..])
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// Adds `parts` as one string, and returns its number.
    #[inline]
    pub fn push(&mut self, parts: &[&[u8]]) -> u32 {
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        self.ends.push(self.bytes.len());
        self.ends.len() as u32 - 1
    }

    #[inline]
    pub fn get(&self, number: usize) -> &[u8] {
        &self.bytes[number.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[number]]
    }

    /// The numbers by their strings, and then ascending.
    pub async fn order(&self, pace: &Pace) -> Vec<u32> {
        let mut entries: Vec<_> = (0..self.count() as u128).collect();
        let mut ties = vec![(0..entries.len(), 0)];
        while let Some((places, from)) = ties.pop() {
            let tied = &mut entries[places.clone()];
            self.set_digits(tied, from);
            sort_entries(tied, usize::MAX, pace).await;
            let mut start = places.start;
            for same in tied.chunk_by(|&left, &right| key_and_number(left).0 == key_and_number(right).0) {
                if same.len() > 1 && usize::from(key_and_number(same[0]).0 as u8) > Self::DIGIT {
                    ties.push((start..start + same.len(), from + Self::DIGIT));
                }
                start += same.len();
            }
        }
        entries.into_iter().map(|entry| key_and_number(entry).1).collect()
    }

    fn set_digits(&self, entries: &mut [u128], from: usize) {
        for place in entries {
            let number = key_and_number(*place).1;
            let (rest, mut digit) = (&self.get(number as usize)[from..], [0; 16]);
            digit[4..15].iter_mut().zip(rest).for_each(|(to, &byte)| *to = byte);
            digit[15] = rest.len().min(Self::DIGIT + 1) as u8;
            *place = entry(u128::from_be_bytes(digit), number);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_lite::future::block_on;

    use super::*;

    #[test]
    fn keys_come_in_the_order_of_a_stable_sort() {
        let endings: [&[u8]; 6] = [b"", b"\0", b"\0\0", b"a", b"\xff", b"a"];
        let all: Vec<_> =
            (0..36).rev().flat_map(|length| endings.map(|end| [&vec![b'a'; length], end].concat())).collect();
        let mut keys = Keys::default();
        let mut expected: Vec<_> = all.iter().map(|key| keys.push(&[key])).collect();
        expected.sort_by_key(|&number| &all[number as usize]);
        assert_eq!(block_on(keys.order(&Pace::uninterrupted())), expected);
    }
}
