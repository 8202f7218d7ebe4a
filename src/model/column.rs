//! A growable array in chunks of one size. Wasm memory never shrinks and fresh pages are slow to touch, so a `Vec` that
//! doubles is costly, while a freed chunk fits the next one exactly.

use std::ops::{Index, IndexMut, Range};

use serde::{Deserialize, Serialize};

pub(crate) const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column<T> {
    /// All but the last are full.
    chunks: Vec<Vec<T>>,
    len: usize,
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Self { chunks: Vec::new(), len: 0 }
    }
}

impl<T> Column<T> {
    const CHUNK: usize = CHUNK_BYTES / size_of::<T>().next_power_of_two();

    /// Avoids growing the first chunk step by step.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { chunks: vec![Vec::with_capacity(capacity.min(Self::CHUNK))], len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The memory that its items take.
    pub fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        match self.chunks.last_mut() {
            Some(chunk) if chunk.len() < Self::CHUNK => chunk.push(item),
            _ => self.push_to_new_chunk(item),
        }
        self.len += 1;
    }

    #[cold]
    fn push_to_new_chunk(&mut self, item: T) {
        // There may be 100,000 tracks, so the first chunk starts small.
        let mut chunk = Vec::with_capacity(if self.chunks.is_empty() { 4 } else { Self::CHUNK });
        chunk.push(item);
        self.chunks.push(chunk);
    }

    pub fn shrink_to_fit(&mut self) {
        if let Some(chunk) = self.chunks.last_mut() {
            chunk.shrink_to_fit();
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        self.chunks.get(index / Self::CHUNK)?.get(index % Self::CHUNK)
    }

    pub fn last(&self) -> Option<&T> {
        self.chunks.last()?.last()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.chunks.iter().flatten()
    }

    /// The items at `range`, as consecutive pieces: a tight loop can run over each.
    pub fn pieces(&self, range: Range<usize>) -> impl Iterator<Item = &[T]> + Clone {
        let Range { mut start, end } = range;
        std::iter::from_fn(move || {
            let rest = self.chunks.get(start / Self::CHUNK)?.get(start % Self::CHUNK..)?;
            let piece = &rest[..rest.len().min(end.saturating_sub(start))];
            start += piece.len();
            (!piece.is_empty()).then_some(piece)
        })
    }

    /// As `slice::partition_point`.
    pub fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        let whole = self.chunks.partition_point(|chunk| chunk.last().is_some_and(&is_before));
        self.chunks.get(whole).map_or(self.len, |chunk| whole * Self::CHUNK + chunk.partition_point(is_before))
    }

    pub fn into_chunks(self) -> Vec<Vec<T>> {
        self.chunks
    }
}

impl<T> Index<usize> for Column<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        &self.chunks[index / Self::CHUNK][index % Self::CHUNK]
    }
}

impl<T> IndexMut<usize> for Column<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.chunks[index / Self::CHUNK][index % Self::CHUNK]
    }
}

/// Frees each chunk as it is left, so that what the items are turned into can take its place.
impl<T> IntoIterator for Column<T> {
    type Item = T;
    type IntoIter = std::iter::Flatten<std::vec::IntoIter<Vec<T>>>;

    fn into_iter(self) -> Self::IntoIter {
        self.chunks.into_iter().flatten()
    }
}

impl<T> Extend<T> for Column<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push(item));
    }
}

impl<T> FromIterator<T> for Column<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut column = Self::default();
        column.extend(items);
        column.shrink_to_fit();
        column
    }
}

/// For `#[serde(with)]`: sends the chunks as they lie in memory, which only another copy of this program can read.
pub(crate) mod as_bytes {
    use bytemuck::Pod;
    use serde::{Deserialize, Deserializer, Serializer};
    use serde_bytes::Bytes;

    use super::Column;

    pub fn serialize<T: Pod, S: Serializer>(column: &Column<T>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(column.chunks.iter().map(|chunk| Bytes::new(bytemuck::cast_slice(chunk))))
    }

    pub fn deserialize<'a, T: Pod, D: Deserializer<'a>>(deserializer: D) -> Result<Column<T>, D::Error> {
        let chunks = Vec::<&Bytes>::deserialize(deserializer)?;
        let chunks: Vec<Vec<T>> = chunks.into_iter().map(|bytes| bytemuck::pod_collect_to_vec(bytes)).collect();
        Ok(Column { len: chunks.iter().map(Vec::len).sum(), chunks })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_a_vec_across_chunks() {
        let chunk = Column::<u64>::CHUNK;
        for len in [0, 1, chunk, 2 * chunk + 5] {
            let plain: Vec<u64> = (0..len as u64).collect();
            let column: Column<u64> = plain.iter().copied().collect();
            for at in [0, 1, chunk - 1, chunk, chunk + 1, len].map(|at| at.min(len)) {
                assert_eq!(column.get(at), plain.get(at));
                assert_eq!(column.partition_point(|&item| item < at as u64), at);
                assert_eq!(column.pieces(at / 2..at).collect::<Vec<_>>().concat(), plain[at / 2..at]);
            }
        }
    }
}
