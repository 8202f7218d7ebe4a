//! A file's contents, wherever they are, and the two ways to read them: as a stream, or by seeking.

use std::any::Any;
use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;

use futures_lite::AsyncRead;
use futures_lite::io::AssertAsync;

use crate::BlockReader;

pub type Stream = Pin<Box<dyn AsyncRead>>;

/// Storage that the host provides: a browser's `Blob`, a file on disk, or memory.
pub trait Blob: Any + Send + Sync {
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
    blob: Arc<dyn Blob>,
    range: Range<u64>,
}

impl Bytes {
    pub fn new(blob: impl Blob) -> Self {
        Self { range: 0..blob.size(), blob: Arc::new(blob) }
    }

    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Equal for clones of these bytes and for no others, for as long as one of them lives.
    pub fn place(&self) -> (usize, Range<u64>) {
        (Arc::as_ptr(&self.blob).addr(), self.range.clone())
    }

    /// The host's own storage, if that is a `T` and these are all of its bytes.
    pub fn storage<T: Blob>(&self) -> Option<&T> {
        self.storage_around().map(|(storage, _)| storage).filter(|_| self.size() == self.blob.size())
    }

    /// The host's own storage, if that is a `T`, and where these bytes lie in it.
    pub fn storage_around<T: Blob>(&self) -> Option<(&T, Range<u64>)> {
        Some(((&*self.blob as &dyn Any).downcast_ref()?, self.range.clone()))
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
        self.fast_stream().unwrap_or_else(|| Box::pin(AssertAsync::new(BlockReader::scanning(self.clone()))))
    }

    /// `None` unless a stream is faster than [`Self::read_at`].
    pub fn fast_stream(&self) -> Option<Stream> {
        self.blob.stream(self.range.clone())
    }

    pub fn reader(&self) -> BlockReader {
        BlockReader::new(self.clone())
    }
}
