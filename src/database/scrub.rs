//! Copies a database with everything that it no longer uses set to zero.
//!
//! SQLite deletes a row by marking its bytes as free, so they stay in the file for anyone to read. `VACUUM` would need the
//! whole copy in memory and could not pause, and it fails on a database that uses an extension. This works page by page,
//! from <https://www.sqlite.org/fileformat2.html>, sections 1.5 to 1.8. Free space is in four places: pages on the free
//! list, the gap in a b-tree page, the holes between its cells, and the end of the last page of an overflow chain.

use std::io::{self, Write};
use std::ops::Range;

use rustc_hash::FxHashMap;
use tracedrop_model::{DatabaseFiles, Pace};

use crate::image::Image;

const FILE_HEADER: usize = 100;
const TABLE_INTERIOR: u8 = 5;
const TABLE_LEAF: u8 = 13;
const INDEX_INTERIOR: u8 = 2;
const INDEX_LEAF: u8 = 10;

/// What a page holds, if it is reached from the schema or is needed for the file to be sound.
#[derive(Clone, Copy)]
enum Use {
    Tree,
    /// So many bytes from its start.
    Start(u32),
}

struct Pages<'a> {
    image: Image,
    size: usize,
    /// Without the bytes at the end of each page that an extension has reserved.
    usable: usize,
    count: u32,
    uses: FxHashMap<u32, Use>,
    pace: &'a Pace,
}

struct Cell {
    bytes: Range<usize>,
    child: Option<u32>,
    /// The first overflow page, and how much of the payload is in the chain.
    overflow: Option<(u32, u64)>,
}

/// The parts of a b-tree page.
struct TreePage {
    /// The headers and the pointers to the cells.
    head: Range<usize>,
    cells: Vec<Cell>,
    right_child: Option<u32>,
    /// Where each free block starts, with four bytes that link it to the next.
    free_blocks: Vec<usize>,
}

fn number(bytes: &[u8], at: usize, length: usize) -> Option<u32> {
    Some(bytes.get(at..at + length)?.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
}

fn varint(page: &[u8], at: &mut usize) -> Option<u64> {
    let mut value = 0;
    for place in 0..9 {
        let byte = *page.get(*at)?;
        *at += 1;
        value = if place == 8 { value << 8 | u64::from(byte) } else { value << 7 | u64::from(byte & 0x7f) };
        if byte < 0x80 {
            break;
        }
    }
    Some(value)
}

impl Cell {
    /// `page` is the usable part.
    fn at(page: &[u8], start: usize, kind: u8) -> Option<Self> {
        let is_interior = matches!(kind, TABLE_INTERIOR | INDEX_INTERIOR);
        let child = if is_interior { Some(number(page, start, 4)?) } else { None };
        let mut at = start + if is_interior { 4 } else { 0 };
        let payload = if kind == TABLE_INTERIOR { 0 } else { varint(page, &mut at)? };
        if matches!(kind, TABLE_INTERIOR | TABLE_LEAF) {
            varint(page, &mut at)?;
        }
        let usable = page.len() as u64;
        let most = if kind == TABLE_LEAF { usable - 35 } else { (usable - 12) * 64 / 255 - 23 };
        let least = (usable - 12) * 32 / 255 - 23;
        let (end, overflow) = if payload <= most {
            (at + payload as usize, None)
        } else {
            let local = Some(least + (payload - least) % (usable - 4)).filter(|&local| local <= most).unwrap_or(least);
            let link = at + local as usize;
            (link + 4, Some((number(page, link, 4)?, payload - local)))
        };
        (end <= page.len()).then_some(Self { bytes: start..end, child, overflow })
    }
}

impl TreePage {
    fn parse(page: &[u8], is_first: bool) -> Option<Self> {
        let start = if is_first { FILE_HEADER } else { 0 };
        let (kind, count) = (page[start], number(page, start + 3, 2)? as usize);
        let (pointers, right_child) = match kind {
            TABLE_LEAF | INDEX_LEAF => (start + 8, None),
            TABLE_INTERIOR | INDEX_INTERIOR => (start + 12, Some(number(page, start + 8, 4)?)),
            _ => return None,
        };
        let cells = (0..count).map(|cell| Cell::at(page, number(page, pointers + 2 * cell, 2)? as usize, kind));
        // Free blocks ascend, which also ends a list that a damaged file has bent into a circle.
        let next = |&block: &usize| number(page, block, 2).map(|next| next as usize).filter(|&next| next > block);
        let free_blocks = std::iter::successors(next(&(start + 1)), next).filter(|block| block + 4 <= page.len());
        let (cells, free_blocks) = (cells.collect::<Option<_>>()?, free_blocks.collect());
        Some(Self { head: 0..pointers + 2 * count, cells, right_child, free_blocks })
    }

    fn used(&self) -> impl Iterator<Item = Range<usize>> {
        let cells = self.cells.iter().map(|cell| cell.bytes.clone());
        cells.chain(self.free_blocks.iter().map(|&block| block..block + 4)).chain([self.head.clone()])
    }
}

impl Pages<'_> {
    /// `None` beyond the end of the file.
    fn read(&self, page: u32) -> io::Result<Option<Vec<u8>>> {
        if !(1..=self.count).contains(&page) {
            return Ok(None);
        }
        let mut bytes = vec![0; self.size];
        Ok(self.image.read(&mut bytes, u64::from(page - 1) * self.size as u64)?.map(|_| bytes))
    }

    /// Reads a page that has no use yet, and so visits each once even if the file is damaged.
    fn claim(&mut self, page: u32, purpose: Use) -> io::Result<Option<Vec<u8>>> {
        let bytes = if self.uses.contains_key(&page) { None } else { self.read(page)? };
        self.uses.extend(bytes.is_some().then_some((page, purpose)));
        Ok(bytes)
    }

    async fn find_trees(&mut self, mut unvisited: Vec<u32>) -> io::Result<()> {
        while let Some(page) = unvisited.pop() {
            let Some(bytes) = self.claim(page, Use::Tree)? else { continue };
            let Some(tree) = TreePage::parse(&bytes[..self.usable], page == 1) else { continue };
            unvisited.extend(tree.right_child.into_iter().chain(tree.cells.iter().rev().filter_map(|cell| cell.child)));
            for (mut next, mut left) in tree.cells.iter().filter_map(|cell| cell.overflow) {
                while left > 0 {
                    let held = left.min(self.usable as u64 - 4);
                    let Some(bytes) = self.claim(next, Use::Start(4 + held as u32))? else { break };
                    (next, left) = (number(&bytes, 0, 4).unwrap_or(0), left - held);
                }
            }
            self.pace.advance(self.size / 16, self.uses.len(), self.count as usize).await;
        }
        Ok(())
    }

    /// The list of free pages stays, and so do the maps of pointers in a database with auto-vacuum.
    fn find_bookkeeping(&mut self, header: &[u8]) -> io::Result<()> {
        let mut trunk = number(header, 32, 4).unwrap_or(0);
        while let Some(bytes) = self.claim(trunk, Use::Start(8))? {
            let leaves = number(&bytes, 4, 4).unwrap_or(0).min(self.usable as u32 / 4 - 2);
            self.uses.insert(trunk, Use::Start(8 + 4 * leaves));
            trunk = number(&bytes, 0, 4).unwrap_or(0);
        }
        if number(header, 52, 4) != Some(0) {
            // SQLite leaves the page at 1 GiB unused for its locks, and moves a map that falls there to the next.
            let locked = (1 << 30) / self.size as u32 + 1;
            for map in (2..=self.count).step_by(self.usable / 5 + 1) {
                self.uses.insert(map + u32::from(map == locked), Use::Start(self.usable as u32));
            }
        }
        Ok(())
    }
}

/// Writes the database as it is after its last commit, in one file that needs no log.
pub async fn write_scrubbed(files: &DatabaseFiles, output: &mut dyn Write, pace: &Pace) -> io::Result<()> {
    let database = crate::Database::open(files).map_err(io::Error::other)?;
    let roots = database
        .prepare("SELECT rootpage FROM sqlite_schema WHERE rootpage > 0")
        .and_then(|mut query| query.query_map([], |row| row.get(0))?.chain([Ok(1)]).collect::<Result<Vec<u32>, _>>());
    let roots = roots.map_err(|error| io::Error::other(crate::failure(error)))?;
    let image = Image::new(files).map_err(io::Error::other)?;
    let mut header = [0; FILE_HEADER];
    image.read(&mut header, 0)?;
    let size = image.page_size as usize;
    let count = image.readable_pages();
    let mut pages =
        Pages { image, size, usable: size - usize::from(header[20]), count, uses: FxHashMap::default(), pace };
    pages.find_trees(roots).await?;
    pages.find_bookkeeping(&header)?;

    for page in 1..=count {
        let mut clean = vec![0; size];
        if let Some((&purpose, bytes)) = pages.uses.get(&page).zip(pages.read(page)?) {
            let used: Vec<_> = match purpose {
                Use::Tree => {
                    TreePage::parse(&bytes[..pages.usable], page == 1).iter().flat_map(TreePage::used).collect()
                }
                Use::Start(length) => Vec::from_iter(Some(0..length as usize)),
            };
            used.into_iter().for_each(|range| clean[range.clone()].copy_from_slice(&bytes[range]));
        }
        if page == 1 {
            // The versions that say that commits go to a write-ahead log, which a reader would then miss.
            clean[18..20].fill(1);
        }
        output.write_all(&clean)?;
        pace.advance(size / 16, page as usize, count as usize).await;
    }
    Ok(())
}
