//! Reads a file by seeking, in few and large reads.

use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;

use futures_lite::AsyncReadExt;
use futures_lite::io::{copy, sink};

use crate::{Bytes, Stream};

/// `Read + Seek` behind a cache of large blocks.
pub struct BlockReader {
    bytes: Bytes,
    position: u64,
    /// The length of a block that follows no other.
    shortest: usize,
    /// Offsets and contents, the latest used last.
    recent: Vec<(u64, Vec<u8>)>,
    /// Where the blocks end that were last read one after another.
    scan_end: Option<u64>,
}

impl BlockReader {
    /// A block that follows a kept one is twice as long. A browser reads the longest four times as fast per byte.
    const BLOCK_BYTES: RangeInclusive<usize> = 256 << 10..=4 << 20;
    const BYTES_KEPT: usize = 8 << 20;

    pub(crate) fn new(bytes: Bytes) -> Self {
        Self { bytes, position: 0, shortest: *Self::BLOCK_BYTES.start(), recent: Vec::new(), scan_end: None }
    }

    /// For a reader that is known to go from start to end.
    pub(crate) fn scanning(bytes: Bytes) -> Self {
        Self { shortest: *Self::BLOCK_BYTES.end(), ..Self::new(bytes) }
    }

    /// What is cached from the position on, which is nothing only at the end.
    fn cached(&mut self) -> io::Result<&[u8]> {
        let holds = |(start, block): &(u64, Vec<u8>)| self.position.wrapping_sub(*start) < block.len() as u64;
        match self.recent.iter().rposition(holds) {
            Some(place) => self.recent[place..].rotate_left(1),
            None if self.position >= self.bytes.size() => return Ok(&[]),
            None => self.fetch()?,
        }
        Ok(self.recent.last().map_or(&[], |(start, block)| &block[(self.position - start) as usize..]))
    }

    fn fetch(&mut self) -> io::Result<()> {
        let (shortest, longest) = (self.shortest, *Self::BLOCK_BYTES.end());
        let start = self.position - self.position % shortest as u64;
        let before = self.recent.iter().rfind(|(earlier, block)| earlier + block.len() as u64 == start);
        let length = before.map_or(shortest, |(_, block)| longest.min(2 * block.len()));
        let mut block = self.free_block(start, length);
        self.bytes.read_at(start, &mut block)?;
        if length >= ReadAhead::BLOCK_BYTES {
            self.scan_end = Some(start + block.len() as u64);
        }
        self.recent.push((start, block));
        Ok(())
    }

    /// Makes room for as much of `length` bytes from `start` as there is.
    fn free_block(&mut self, start: u64, length: usize) -> Vec<u8> {
        let mut block = Vec::new();
        while self.recent.iter().map(|(_, block)| block.len()).sum::<usize>() + length > Self::BYTES_KEPT {
            block = self.recent.remove(0).1;
        }
        block.resize(self.bytes.slice(start, length as u64).size() as usize, 0);
        block.shrink_to_fit();
        block
    }

    /// The end of what a scan has cached, if the scan is close to it.
    fn nearing_end(&self) -> Option<u64> {
        let is_near = |end: u64| end.checked_sub(self.position).is_some_and(|left| left < ReadAhead::LEAD_BYTES);
        self.scan_end.filter(|&end| is_near(end) && end < self.bytes.size())
    }
}

/// Fills a [`BlockReader`]'s cache from a stream, ahead of a scan. A browser prepares a stream's bytes on other threads,
/// while each of the reader's own reads makes it wait.
#[derive(Default)]
pub struct ReadAhead {
    /// With its offset.
    stream: Option<(u64, Stream)>,
}

impl ReadAhead {
    const BLOCK_BYTES: usize = 1 << 20;
    /// An inner page of a SQLite table may lie about this far beyond the leaves that it leads to.
    const LEAD_BYTES: u64 = 3 << 20;

    /// Call it between reads. It does nothing unless those have been moving forward.
    pub async fn feed(&mut self, reader: &RefCell<BlockReader>) {
        let wanted = || reader.borrow().nearing_end();
        while let Some(start) = wanted() {
            // After a failure the reader reads for itself, and reports the cause.
            let end = self.add_block(reader, start).await;
            reader.borrow_mut().scan_end = end;
        }
    }

    /// Returns where the block ends.
    async fn add_block(&mut self, reader: &RefCell<BlockReader>, start: u64) -> Option<u64> {
        let is_close = |(offset, _): &(u64, _)| {
            start.checked_sub(*offset).is_some_and(|gap| gap <= BlockReader::BYTES_KEPT as u64)
        };
        let new = || Some((start, reader.borrow().bytes.slice(start, u64::MAX).fast_stream()?));
        let (offset, mut stream) = self.stream.take().filter(is_close).or_else(new)?;
        copy((&mut stream).take(start - offset), sink()).await.ok()?;
        let mut block = reader.borrow_mut().free_block(start, Self::BLOCK_BYTES);
        stream.read_exact(&mut block).await.ok()?;
        let end = start + block.len() as u64;
        reader.borrow_mut().recent.push((start, block));
        self.stream = Some((end, stream));
        Some(end)
    }
}

impl Read for BlockReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = Read::read(&mut self.cached()?, buffer)?;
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

#[cfg(test)]
mod tests {
    use std::ops::Range;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;
    use crate::Blob;

    struct Counting(Vec<u8>, AtomicUsize);

    impl Blob for Counting {
        fn size(&self) -> u64 {
            self.0.size()
        }

        fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
            self.1.fetch_add(1, Relaxed);
            self.0.read_at(offset, buffer)
        }

        fn stream(&self, range: Range<u64>) -> Option<Stream> {
            Some(Box::pin(futures_lite::io::Cursor::new(self.0[range.start as usize..range.end as usize].to_vec())))
        }
    }

    #[test]
    fn a_scan_that_is_fed_stops_reading_for_itself() {
        let content: Vec<_> = (0..8_000_003u32).flat_map(u32::to_le_bytes).collect();
        let bytes = Bytes::new(Counting(content.clone(), AtomicUsize::new(0)));
        let (reader, mut ahead) = (RefCell::new(bytes.reader()), ReadAhead::default());
        let (mut offset, mut page) = (0, [0; 4096]);
        while offset < content.len() {
            let expected = &content[offset..content.len().min(offset + page.len())];
            reader.borrow_mut().seek(SeekFrom::Start(offset as u64)).unwrap();
            reader.borrow_mut().read_exact(&mut page[..expected.len()]).unwrap();
            assert_eq!(&page[..expected.len()], expected);
            // For a while it is not fed, and outruns the stream.
            if !(12 << 20..17 << 20).contains(&offset) {
                futures_lite::future::block_on(ahead.feed(&reader));
            }
            offset += page.len();
        }
        // A quarter, a half and one megabyte show that it is a scan, and two more make up for the break.
        assert_eq!(bytes.storage::<Counting>().unwrap().1.load(Relaxed), 4);
    }

    #[test]
    fn a_scan_takes_few_reads_and_a_seek_finds_the_same_bytes() {
        let content: Vec<_> = (0..5_000_003u32).flat_map(u32::to_le_bytes).collect();
        let bytes = Bytes::new(Counting(content.clone(), AtomicUsize::new(0)));
        let (mut reader, mut read) = (bytes.reader(), Vec::new());
        reader.read_to_end(&mut read).unwrap();
        assert!(read == content);
        // A quarter, a half, one and two megabytes, and then four at a time.
        assert_eq!(bytes.storage::<Counting>().unwrap().1.load(Relaxed), 8);

        let mut page = [0; 5000];
        for offset in (0..200).map(|step| step * 7_654_321 % 19_000_000) {
            reader.seek(SeekFrom::Start(offset as u64)).unwrap();
            reader.read_exact(&mut page).unwrap();
            assert_eq!(page, content[offset..][..page.len()]);
        }
        reader.seek(SeekFrom::End(5)).unwrap();
        assert_eq!(reader.read(&mut page).unwrap(), 0);
    }
}
