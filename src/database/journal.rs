//! Finds the pages that a hot rollback journal restores, as <https://www.sqlite.org/fileformat2.html#the_rollback_journal>
//! defines them and `pager_playback` in SQLite's `pager.c` reads them.
//!
//! A writer copies each page to the journal before it changes the database. If it did not commit, those copies are the
//! database's true contents.

use std::io::{self, Read, Seek, SeekFrom};

use rustc_hash::FxHashMap;
use tracedrop_model::Bytes;

use crate::overlay::{Overlay, is_page_size, word};

const MAGIC: [u8; 8] = [0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];
const HEADER: usize = 28;
/// A record's checksum covers one byte in this many.
const CHECKSUM_STRIDE: usize = 200;

/// A journal whose transaction has ended is deleted, emptied, or has zeros for a header.
pub fn is_hot(head: &[u8]) -> bool {
    head.starts_with(&MAGIC)
}

/// `None` when it is not hot. The journal ends at its first record that is cut or damaged, as in SQLite.
pub fn read(bytes: &Bytes) -> io::Result<Option<Overlay>> {
    let header_at = |offset| {
        let mut header = [0; HEADER];
        io::Result::Ok((bytes.read_at(offset, &mut header)? == HEADER && is_hot(&header)).then_some(header))
    };
    let Some(first) = header_at(0)? else { return Ok(None) };
    let (page_count, sector, page_size) = (word(&first, 16), word(&first, 20), word(&first, 24));
    if !is_page_size(page_size) || !sector.is_power_of_two() || !(32..=65536).contains(&sector) {
        return Ok(None);
    }
    let (mut reader, mut pages) = (bytes.reader(), FxHashMap::default());
    // A page's number, its contents and a checksum.
    let mut record = vec![0; 4 + page_size as usize + 4];
    let mut offset = 0;
    // Each segment starts at a sector, with a header that fills one. A count of 0xffffffff reaches to the file's end.
    'segments: while let Some(header) = header_at(offset)? {
        offset += u64::from(sector);
        for _ in 0..word(&header, 8) {
            if offset + record.len() as u64 > bytes.size() {
                break 'segments;
            }
            reader.seek(SeekFrom::Start(offset))?;
            reader.read_exact(&mut record)?;
            let (page, contents) = (word(&record, 0), &record[4..record.len() - 4]);
            let summed = contents.iter().rev().skip(CHECKSUM_STRIDE - 1).step_by(CHECKSUM_STRIDE);
            let checksum = summed.fold(word(&header, 12), |sum, &byte| sum.wrapping_add(byte.into()));
            if page == 0 || checksum != word(&record, record.len() - 4) {
                break 'segments;
            }
            pages.insert(page.into(), offset + 4);
            offset += record.len() as u64;
        }
        offset = offset.next_multiple_of(sector.into());
    }
    Ok(Some(Overlay { bytes: bytes.clone(), page_size: page_size.into(), page_count: page_count.into(), pages }))
}
