//! Numbers the values of cells in the order in which they come.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use tracedrop_base::table::Cell;

type Identity = (u64, u32);

/// Interned text is known by its address, which is quicker than hashing and comparing it. So one text at two addresses
/// has two numbers.
#[derive(Default)]
pub struct Numbering {
    count: u32,
    /// By small integer, one more than its number. Ids and codes then need no hashing.
    by_integer: Vec<u32>,
    /// The integers below this are small.
    most_integers: usize,
    by_identity: FxHashMap<Identity, u32>,
    /// Of blobs, and of texts.
    by_content: [FxHashMap<Box<[u8]>, u32>; 2],
    /// Many columns change seldom.
    last: Option<(Identity, u32)>,
}

impl Numbering {
    /// Uses memory in proportion to so many rows.
    pub fn for_rows(rows: usize) -> Self {
        Self { most_integers: rows, ..Self::default() }
    }

    /// A new value gets the number of those before it.
    #[inline]
    pub fn number(&mut self, cell: &Cell) -> u32 {
        let number = self.known_or(cell, self.count);
        self.counted(number)
    }

    /// As [`Self::number`], but one text has one number wherever it lies.
    pub fn number_by_content(&mut self, cell: &Cell) -> u32 {
        let Cell::Text(text) = cell else { return self.number(cell) };
        let number = self.number_content(true, text.as_bytes(), self.count);
        self.counted(number)
    }

    #[inline]
    fn counted(&mut self, number: u32) -> u32 {
        self.count += u32::from(number == self.count);
        number
    }

    #[inline]
    fn known_or(&mut self, cell: &Cell, next: u32) -> u32 {
        let identity = match cell {
            &Cell::Integer(integer) if (integer as u64) < self.most_integers as u64 => {
                if integer as usize >= self.by_integer.len() {
                    self.by_integer.resize(self.most_integers.min(2 * integer as usize + 1), 0);
                }
                let known = &mut self.by_integer[integer as usize];
                *known = if *known == 0 { next + 1 } else { *known };
                return *known - 1;
            }
            Cell::Null => (0, u32::MAX),
            Cell::Integer(integer) => (*integer as u64, u32::MAX - 1),
            Cell::Real(real) => (real.to_bits(), u32::MAX - 2),
            Cell::Text(Cow::Borrowed(text)) if text.len() < 1 << 31 => (text.as_ptr().addr() as u64, text.len() as u32),
            Cell::Text(text) => return self.number_content(true, text.as_bytes(), next),
            Cell::Blob(blob) => return self.number_content(false, blob, next),
        };
        match self.last {
            Some((last, number)) if last == identity => number,
            _ => self.last.insert((identity, *self.by_identity.entry(identity).or_insert(next))).1,
        }
    }

    fn number_content(&mut self, is_text: bool, bytes: &[u8], next: u32) -> u32 {
        let known = &mut self.by_content[usize::from(is_text)];
        known.get(bytes).copied().unwrap_or_else(|| *known.entry(bytes.into()).or_insert(next))
    }
}
