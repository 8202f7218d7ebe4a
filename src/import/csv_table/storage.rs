//! Where a converted table is kept.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tracedrop_model::{Blob, Bytes, Spill};

const PIECE_BYTES: usize = 1 << 20;
/// How many more pieces all open tables together may keep in memory.
static PIECES_LEFT: AtomicUsize = AtomicUsize::new(256);

/// All but the last are full.
#[derive(Default)]
struct Pieces(Vec<Vec<u8>>);

impl Drop for Pieces {
    fn drop(&mut self) {
        PIECES_LEFT.fetch_add(self.0.len(), Relaxed);
    }
}

/// Keeps its bytes in memory while the budget lasts, and spills the rest. A table is read whole as soon as it is open,
/// for its curve, and a browser's round trip through a blob takes as long as converting the table.
pub struct MemoryFirst {
    pieces: Pieces,
    rest: Box<dyn Spill>,
    is_spilling: bool,
}

impl MemoryFirst {
    pub fn new(rest: Box<dyn Spill>) -> Self {
        Self { pieces: Pieces::default(), rest, is_spilling: false }
    }
}

impl Write for MemoryFirst {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Pieces(pieces) = &mut self.pieces;
        if !self.is_spilling && pieces.last().is_none_or(|last| last.len() == PIECE_BYTES) {
            self.is_spilling = PIECES_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err();
            pieces.extend((!self.is_spilling).then(|| Vec::with_capacity(PIECE_BYTES)));
        }
        match pieces.last_mut().filter(|_| !self.is_spilling) {
            Some(last) => last.write(&bytes[..bytes.len().min(PIECE_BYTES - last.len())]),
            None => self.rest.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.rest.flush()
    }
}

impl Spill for MemoryFirst {
    fn finish(mut self: Box<Self>) -> io::Result<Bytes> {
        self.pieces.0.iter_mut().for_each(Vec::shrink_to_fit);
        let held = self.pieces.0.iter().map(|piece| piece.len() as u64).sum();
        Ok(Bytes::new(Stored { pieces: self.pieces, held, rest: self.rest.finish()? }))
    }
}

struct Stored {
    pieces: Pieces,
    /// The length of the pieces.
    held: u64,
    rest: Bytes,
}

impl Blob for Stored {
    fn size(&self) -> u64 {
        self.held + self.rest.size()
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while offset < self.held && !buffer.is_empty() {
            let at = offset as usize;
            offset += buffer.write(&self.pieces.0[at / PIECE_BYTES][at % PIECE_BYTES..])? as u64;
        }
        self.rest.read_at(offset.saturating_sub(self.held), buffer).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_come_back_from_memory_and_from_the_spill() {
        let content: Vec<_> = (0..900_000_u32).flat_map(u32::to_le_bytes).collect();
        let mut storage = Box::new(MemoryFirst::new(Box::new(Vec::new())));
        let (held, spilled) = content.split_at(2 * PIECE_BYTES);
        held.chunks(300_000).for_each(|part| storage.write_all(part).unwrap());
        storage.is_spilling = true;
        storage.write_all(spilled).unwrap();
        let (bytes, mut part) = (storage.finish().unwrap(), vec![0; 1_200_000]);
        assert_eq!(bytes.size(), content.len() as u64);
        for offset in [0, 1_000_001, 2_400_000] {
            assert_eq!(bytes.read_at(offset as u64, &mut part).unwrap(), part.len());
            assert!(part == content[offset..][..part.len()]);
        }
    }
}
