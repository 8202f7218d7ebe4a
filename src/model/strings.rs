//! Interned text.

use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::ops::Index;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StrId(NonZeroU32);

impl StrId {
    pub const EMPTY: Self = Self(NonZeroU32::MIN);

    /// Below [`Strings::count`], for tables indexed by string.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }
}

#[derive(Clone)]
pub struct Strings {
    text: String,
    /// String `i` is `text[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<usize>,
    /// Each entry keeps its hash, so that growing the table touches no text.
    table: HashTable<(StrId, u32)>,
}

impl Default for Strings {
    fn default() -> Self {
        let mut strings = Self { text: String::new(), bounds: vec![0], table: HashTable::new() };
        strings.intern("");
        strings
    }
}

impl PartialEq for Strings {
    fn eq(&self, other: &Self) -> bool {
        (&self.bounds, &self.text) == (&other.bounds, &other.text)
    }
}

#[inline]
fn hash(bytes: &[u8]) -> u32 {
    FxBuildHasher.hash_one(bytes) as u32
}

/// The table reads the top bits and the bottom bits of a word, which is 32 or 64 bits wide.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Strings {
    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn iter(&self) -> impl Iterator<Item = (StrId, &str)> {
        (0..self.count()).map(StrId::at).map(|id| (id, &self[id]))
    }

    pub fn find(&self, text: &str) -> Option<StrId> {
        self.find_hashed(text.as_bytes(), hash(text.as_bytes()))
    }

    #[inline]
    fn find_hashed(&self, bytes: &[u8], hash: u32) -> Option<StrId> {
        let found = self.table.find(widen(hash), |&(id, known)| known == hash && self.is(id, bytes));
        found.map(|&(id, _)| id)
    }

    /// Whether string `id` is exactly `bytes`.
    #[inline]
    pub fn is(&self, id: StrId, bytes: &[u8]) -> bool {
        &self.text.as_bytes()[self.bounds[id.index()]..self.bounds[id.index() + 1]] == bytes
    }

    pub fn intern(&mut self, text: &str) -> StrId {
        self.intern_bytes(text.as_bytes())
    }

    /// Invalid UTF-8 becomes U+FFFD. Only a new string is checked.
    #[inline]
    pub fn intern_bytes(&mut self, bytes: &[u8]) -> StrId {
        let hash = hash(bytes);
        self.find_hashed(bytes, hash).unwrap_or_else(|| self.insert(bytes, hash))
    }

    #[inline(never)]
    fn insert(&mut self, bytes: &[u8], hash: u32) -> StrId {
        let Ok(text) = str::from_utf8(bytes) else { return self.intern(&String::from_utf8_lossy(bytes)) };
        let id = StrId::at(self.count());
        self.text.push_str(text);
        self.bounds.push(self.text.len());
        self.table.insert_unique(widen(hash), (id, hash), |&(_, hash)| widen(hash));
        id
    }
}

impl Index<StrId> for Strings {
    type Output = str;

    #[inline]
    fn index(&self, id: StrId) -> &str {
        &self.text[self.bounds[id.index()]..self.bounds[id.index() + 1]]
    }
}
