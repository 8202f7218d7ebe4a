//! Finds the committed pages of a write-ahead log, as <https://www.sqlite.org/fileformat2.html#walformat> defines them.

use std::io::{self, Read};

use rustc_hash::FxHashMap;
use tracedrop_model::Bytes;

use crate::overlay::{Overlay, is_page_size, word};

const HEADER: usize = 32;
const FRAME_HEADER: usize = 24;
/// The lowest bit is set when checksums read big-endian words.
const MAGIC: u32 = 0x377f_0682;

pub fn is_wal(head: &[u8]) -> bool {
    head.len() >= 4 && word(head, 0) & !1 == MAGIC
}

struct Checksum {
    big_endian: bool,
    sums: [u32; 2],
}

impl Checksum {
    fn add(&mut self, bytes: &[u8]) {
        let [mut first, mut second] = self.sums;
        for pair in bytes.as_chunks::<8>().0 {
            let [a, b] =
                [word(pair, 0), word(pair, 4)].map(|word| if self.big_endian { word } else { word.swap_bytes() });
            first = first.wrapping_add(a).wrapping_add(second);
            second = second.wrapping_add(b).wrapping_add(first);
        }
        self.sums = [first, second];
    }

    fn is(&self, stored: &[u8]) -> bool {
        self.sums == [word(stored, 0), word(stored, 4)]
    }
}

/// `None` when it holds no commit. The log ends at its first frame that is cut, stale or damaged, as in SQLite.
pub fn read(bytes: &Bytes) -> io::Result<Option<Overlay>> {
    let mut reader = bytes.reader();
    let mut header = [0; HEADER];
    if bytes.size() < HEADER as u64 {
        return Ok(None);
    }
    reader.read_exact(&mut header)?;
    let mut checksum = Checksum { big_endian: word(&header, 0) & 1 == 1, sums: [0; 2] };
    checksum.add(&header[..24]);
    let page_size = word(&header, 8);
    if !is_wal(&header) || !is_page_size(page_size) || !checksum.is(&header[24..]) {
        return Ok(None);
    }

    let mut wal =
        Overlay { bytes: bytes.clone(), page_size: page_size.into(), page_count: 0, pages: FxHashMap::default() };
    let mut frame = vec![0; FRAME_HEADER + page_size as usize];
    let mut uncommitted = Vec::new();
    for number in 0..(bytes.size() - HEADER as u64) / frame.len() as u64 {
        reader.read_exact(&mut frame)?;
        checksum.add(&frame[..8]);
        checksum.add(&frame[FRAME_HEADER..]);
        let (page, pages_after_commit, salts) = (word(&frame, 0), word(&frame, 4), &frame[8..16]);
        if page == 0 || salts != &header[16..24] || !checksum.is(&frame[16..]) {
            break;
        }
        uncommitted.push((page.into(), (HEADER + FRAME_HEADER) as u64 + number * frame.len() as u64));
        if pages_after_commit != 0 {
            wal.pages.extend(uncommitted.drain(..));
            wal.page_count = pages_after_commit.into();
        }
    }
    Ok((wal.page_count > 0).then_some(wal))
}
