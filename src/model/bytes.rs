//! A file's contents, wherever they are, and the two ways to read them: as a stream, or by seeking.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::pin::Pin;
use std::rc::Rc;

use futures_lite::AsyncRead;
use futures_lite::io::AssertAsync;

pub type Stream = Pin<Box<dyn AsyncRead>>;

/// Storage that the host provides: a browser's `Blob`, a file on disk, or memory.
pub trait Blob {
    fn size(&self) -> u64;

    /// Fills all of `buffer`, which lies within the size. In a browser each call costs about a millisecond.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// A way to read `range` from start to end that is faster than [`Self::read_at`], if there is one.
    fn stream(&self, _range: Range<u64>) -> Option<Stream> {
        None
    }
}

impl Blob for Vec<u8> {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        buffer.copy_from_slice(&self[offset as usize..][..buffer.len()]);
        Ok(())
    }
}

/// A range of a [`Blob`]; cheap to clone.
#[derive(Clone)]
pub struct Bytes {
    blob: Rc<dyn Blob>,
    range: Range<u64>,
}

impl Bytes {
    pub fn new(blob: impl Blob + 'static) -> Self {
        Self { range: 0..blob.size(), blob: Rc::new(blob) }
    }

    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// As much of `length` bytes from `offset` as there is.
    pub fn slice(&self, offset: u64, length: u64) -> Self {
        let start = self.range.start + offset.min(self.size());
        Self { blob: self.blob.clone(), range: start..start + length.min(self.range.end - start) }
    }

    /// Fills `buffer` as far as the bytes go, with no cache, and returns how far that was.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let part = self.slice(offset, buffer.len() as u64);
        let length = part.size() as usize;
        if length > 0 {
            self.blob.read_at(part.range.start, &mut buffer[..length])?;
        }
        Ok(length)
    }

    pub fn stream(&self) -> Stream {
        self.blob.stream(self.range.clone()).unwrap_or_else(|| Box::pin(AssertAsync::new(self.reader())))
    }

    pub fn reader(&self) -> BlockReader {
        BlockReader { bytes: self.clone(), position: 0, recent: Vec::new() }
    }
}

/// `Read + Seek` behind a cache of large blocks.
pub struct BlockReader {
    bytes: Bytes,
    position: u64,
    /// Block numbers and contents, the latest used last.
    recent: Vec<(u64, Vec<u8>)>,
}

impl BlockReader {
    const BLOCK: usize = 256 << 10;
    const BLOCKS_KEPT: usize = 32;

    fn block(&mut self, number: u64) -> io::Result<&[u8]> {
        if let Some(place) = self.recent.iter().rposition(|(kept, _)| *kept == number) {
            self.recent[place..].rotate_left(1);
        } else {
            let mut block = if self.recent.len() == Self::BLOCKS_KEPT { self.recent.remove(0).1 } else { Vec::new() };
            let part = self.bytes.slice(number * Self::BLOCK as u64, Self::BLOCK as u64);
            block.resize(part.size() as usize, 0);
            part.read_at(0, &mut block)?;
            self.recent.push((number, block));
        }
        Ok(self.recent.last().map_or(&[], |(_, block)| block))
    }
}

impl Read for BlockReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = if buffer.len() >= Self::BLOCK / 2 {
            self.bytes.read_at(self.position, buffer)?
        } else {
            let (number, within) = (self.position / Self::BLOCK as u64, self.position % Self::BLOCK as u64);
            self.block(number)?.get(within as usize..).unwrap_or_default().read(buffer)?
        };
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for BlockReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.bytes.size().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or_else(|| io::Error::other("it refers to a place outside the file"))?;
        Ok(self.position)
    }
}
