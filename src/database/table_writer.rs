//! Writes a new database of one table, page by page. `INSERT` takes several times as long, and needs the whole database
//! in memory. The layout is that of <https://www.sqlite.org/fileformat2.html>, sections 1.6 and 2.1.

use std::io::{self, BufWriter, Write};

use rusqlite::{Connection, MAIN_DB};
use tracedrop_base::table::Cell;
use tracedrop_model::{Blob, Bytes, Spill};

const PAGE_BYTES: usize = 4096;
/// The first table that is made gets the page after the schema's first.
const ROOT: u32 = 2;
/// SQLite keeps the page at 1 GB free for its locks.
const LOCK_PAGE: u32 = (1 << 30) / PAGE_BYTES as u32 + 1;
const PAGE_COUNT_AT: usize = 28;

const LEAF: u8 = 13;
const INTERIOR: u8 = 5;
/// How much of a row's record a leaf holds at most, and at least if the record overflows.
const MOST_LOCAL_BYTES: usize = PAGE_BYTES - 35;
const LEAST_LOCAL_BYTES: usize = (PAGE_BYTES - 12) * 32 / 255 - 23;
const OVERFLOW_BYTES: usize = PAGE_BYTES - 4;
/// A child takes at most 15 bytes of its parent.
const MOST_CHILDREN: usize = 256;

pub struct TableWriter {
    /// The empty database, as SQLite made it.
    head: Vec<u8>,
    rest: BufWriter<Box<dyn Spill>>,
    page_count: u32,
    leaf: Page,
    /// The number of each leaf that has been written, and its last row.
    leaves: Vec<(u32, u64)>,
    row_count: u64,
    /// The two parts of a record and its cell, kept for their memory.
    buffers: [Vec<u8>; 3],
}

impl TableWriter {
    /// `create_table` is the statement that makes the table, which has no key and no index.
    pub fn new(create_table: &str, spill: Box<dyn Spill>) -> rusqlite::Result<Self> {
        let mut connection = Connection::open_in_memory()?;
        connection.pragma_update(None, "page_size", PAGE_BYTES as u32)?;
        connection.execute(create_table, [])?;
        let head = connection.serialize(MAIN_DB)?.to_vec();
        let (page_count, rest) = ((head.len() / PAGE_BYTES) as u32, BufWriter::with_capacity(64 * PAGE_BYTES, spill));
        Ok(Self {
            head,
            rest,
            page_count,
            leaf: Page::new(LEAF),
            leaves: Vec::new(),
            row_count: 0,
            buffers: Default::default(),
        })
    }

    /// Each cell has the type of its column already, since no affinity is applied.
    #[inline]
    pub fn add_row<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> io::Result<()> {
        let [types, values, _] = &mut self.buffers;
        types.clear();
        values.clear();
        cells.for_each(|cell| push_varint(types, push_value(values, &cell)));
        self.add_record()
    }

    #[inline]
    fn add_record(&mut self) -> io::Result<()> {
        let [types, values, mut cell] = std::mem::take(&mut self.buffers);
        // The header's length includes the bytes that spell it.
        let header = types.len() + varint_length(types.len() + varint_length(types.len()));
        let length = header + values.len();
        cell.clear();
        push_varint(&mut cell, length as u64);
        push_varint(&mut cell, self.row_count + 1);
        let start = cell.len();
        push_varint(&mut cell, header as u64);
        cell.extend_from_slice(&types);
        cell.extend_from_slice(&values);
        if length > MOST_LOCAL_BYTES {
            let filling = LEAST_LOCAL_BYTES + (length - LEAST_LOCAL_BYTES) % OVERFLOW_BYTES;
            let local = if filling <= MOST_LOCAL_BYTES { filling } else { LEAST_LOCAL_BYTES };
            let first = self.write_overflow(&cell[start + local..])?;
            cell.splice(start + local.., first.to_be_bytes());
        }
        if !self.leaf.has_room_for(&cell) {
            self.write_leaf()?;
        }
        self.leaf.push(&cell);
        (self.buffers, self.row_count) = ([types, values, cell], self.row_count + 1);
        Ok(())
    }

    /// Returns the number of the first page of the chain.
    fn write_overflow(&mut self, bytes: &[u8]) -> io::Result<u32> {
        let (first, mut pieces) = (page_after(self.page_count), bytes.chunks(OVERFLOW_BYTES));
        while let Some(piece) = pieces.next() {
            let (mut page, next) = ([0; PAGE_BYTES], page_after(page_after(self.page_count)));
            page[..4].copy_from_slice(&(if pieces.len() > 0 { next } else { 0 }).to_be_bytes());
            page[4..][..piece.len()].copy_from_slice(piece);
            self.write_page(&page)?;
        }
        Ok(first)
    }

    fn write_leaf(&mut self) -> io::Result<()> {
        let leaf = std::mem::replace(&mut self.leaf, Page::new(LEAF));
        let number = self.write_page(&leaf.finish())?;
        self.leaves.push((number, self.row_count));
        Ok(())
    }

    /// Returns its number.
    fn write_page(&mut self, page: &[u8; PAGE_BYTES]) -> io::Result<u32> {
        if self.page_count + 1 == LOCK_PAGE {
            self.rest.write_all(&[0; PAGE_BYTES])?;
        }
        self.page_count = page_after(self.page_count);
        self.rest.write_all(page).map(|()| self.page_count)
    }

    pub fn finish(mut self) -> io::Result<Bytes> {
        let root = self.write_all_but_root()?;
        self.head[(ROOT as usize - 1) * PAGE_BYTES..][..PAGE_BYTES].copy_from_slice(&root.finish());
        self.head[PAGE_COUNT_AT..][..4].copy_from_slice(&self.page_count.to_be_bytes());
        Ok(Bytes::new(Joined(Bytes::new(self.head), self.rest.into_inner()?.finish()?)))
    }

    fn write_all_but_root(&mut self) -> io::Result<Page> {
        if self.leaves.is_empty() {
            return Ok(std::mem::replace(&mut self.leaf, Page::new(LEAF)));
        }
        self.write_leaf()?;
        let mut level = std::mem::take(&mut self.leaves);
        while level.len() > MOST_CHILDREN {
            // They are shared out evenly, as an interior page needs at least two children.
            let children = std::mem::take(&mut level);
            let mut rest = &children[..];
            for parents_left in (1..=children.len().div_ceil(MOST_CHILDREN)).rev() {
                let (own, later) = rest.split_at(rest.len() / parents_left);
                level.push((self.write_page(&Page::over(own).finish())?, own[own.len() - 1].1));
                rest = later;
            }
        }
        Ok(Page::over(&level))
    }
}

fn page_after(page: u32) -> u32 {
    page + 1 + u32::from(page + 1 == LOCK_PAGE)
}

/// A page of the table's B-tree. Pointers to its cells fill it from the front, and the cells from the back.
struct Page {
    bytes: [u8; PAGE_BYTES],
    cell_count: u16,
    pointers_end: usize,
    cells_start: usize,
}

impl Page {
    fn new(kind: u8) -> Self {
        let mut bytes = [0; PAGE_BYTES];
        bytes[0] = kind;
        Self { bytes, cell_count: 0, pointers_end: if kind == LEAF { 8 } else { 12 }, cells_start: PAGE_BYTES }
    }

    /// The parent of `children`, each a page and its last row.
    fn over(children: &[(u32, u64)]) -> Self {
        let (mut page, (rightmost, others)) = (Self::new(INTERIOR), children.split_last().expect("it has children"));
        page.bytes[8..12].copy_from_slice(&rightmost.0.to_be_bytes());
        for &(child, last_row) in others {
            let mut cell = child.to_be_bytes().to_vec();
            push_varint(&mut cell, last_row);
            page.push(&cell);
        }
        page
    }

    fn has_room_for(&self, cell: &[u8]) -> bool {
        self.pointers_end + 2 + cell.len() <= self.cells_start
    }

    fn push(&mut self, cell: &[u8]) {
        self.cells_start -= cell.len();
        self.bytes[self.cells_start..][..cell.len()].copy_from_slice(cell);
        self.bytes[self.pointers_end..][..2].copy_from_slice(&(self.cells_start as u16).to_be_bytes());
        (self.pointers_end, self.cell_count) = (self.pointers_end + 2, self.cell_count + 1);
    }

    fn finish(mut self) -> [u8; PAGE_BYTES] {
        self.bytes[3..5].copy_from_slice(&self.cell_count.to_be_bytes());
        self.bytes[5..7].copy_from_slice(&(self.cells_start as u16).to_be_bytes());
        self.bytes
    }
}

/// Returns the value's serial type.
#[inline]
fn push_value(values: &mut Vec<u8>, cell: &Cell) -> u64 {
    let mut push = |bytes: &[u8], serial_type| {
        values.extend_from_slice(bytes);
        serial_type
    };
    match cell {
        Cell::Null => 0,
        &Cell::Integer(integer) if integer == i64::from(integer as i8) => push(&[integer as u8], 1),
        &Cell::Integer(integer) if integer == i64::from(integer as i16) => push(&(integer as i16).to_be_bytes(), 2),
        &Cell::Integer(integer) if integer == i64::from(integer as i32) => push(&(integer as i32).to_be_bytes(), 4),
        Cell::Integer(integer) => push(&integer.to_be_bytes(), 6),
        Cell::Real(real) => push(&real.to_be_bytes(), 7),
        Cell::Blob(blob) => push(blob, 12 + 2 * blob.len() as u64),
        Cell::Text(text) => push(text.as_bytes(), 13 + 2 * text.len() as u64),
    }
}

fn varint_length(number: usize) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

/// Seven bits a byte, the highest first. A number of over 56 bits would need another form, and no length or row has so many.
#[inline]
fn push_varint(bytes: &mut Vec<u8>, number: u64) {
    for group in (1..=(number | 1).ilog2() / 7).rev() {
        bytes.push((number >> (7 * group)) as u8 | 0x80);
    }
    bytes.push(number as u8 & 0x7f);
}

/// The first pages are finished last, and so are not in the spill.
struct Joined(Bytes, Bytes);

impl Blob for Joined {
    fn size(&self) -> u64 {
        self.0.size() + self.1.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let from_first = self.0.read_at(offset, buffer)?;
        self.1.read_at(offset.saturating_sub(self.0.size()), &mut buffer[from_first..]).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use tracedrop_base::table::Value;
    use tracedrop_model::DatabaseFiles;

    use super::*;
    use crate::{Database, cell};

    /// SQLite's own check has to pass, and SQLite has to read the same rows, by a scan and by their ids.
    fn assert_round_trip(width: usize, rows: &[Vec<Value>]) {
        let columns: Vec<_> = (0..width).map(|column| format!("a_column_with_a_long_name_{column}")).collect();
        let create = format!("create table t ({})", columns.join(","));
        let mut writer = TableWriter::new(&create, Box::new(Vec::new())).unwrap();
        rows.iter().for_each(|row| writer.add_row(row.iter().map(Cell::borrowed)).unwrap());
        let files = DatabaseFiles { schema: "t".into(), main: writer.finish().unwrap(), log: None };
        let database = Database::open(&files).unwrap();
        assert_eq!(database.query_row("pragma integrity_check", [], |row| row.get(0)), Ok("ok".to_owned()));
        let mut statement = database.prepare("select b.* from t a cross join t b on b.rowid = a.rowid + 0").unwrap();
        let read =
            statement.query_map([], |row| (0..width).map(|at| Ok(cell(row.get_ref(at)?).into_owned())).collect());
        assert!(read.unwrap().collect::<Result<Vec<Vec<_>>, _>>().unwrap() == rows);
    }

    #[test]
    fn sqlite_reads_every_kind_of_value() {
        let integers =
            (0..64).flat_map(|bit| [1_i64 << bit, !(1 << bit), (1_i64 << bit).wrapping_sub(1)]).map(Cell::Integer);
        let others = [Cell::Null, 1.5.into(), "".into(), "é".into(), Cell::Blob(vec![0, 1].into())];
        assert_round_trip(1, &Vec::from_iter(integers.chain(others).map(|cell| vec![cell])));
        assert_round_trip(1, &[]);
    }

    #[test]
    fn sqlite_reads_long_rows_wide_rows_and_deep_trees() {
        let lengths = (4050..4070).chain(4570..4590).chain(8140..8160).chain([100_000]);
        assert_round_trip(
            2,
            &Vec::from_iter(lengths.map(|length: usize| vec!["x".repeat(length).into(), length.into()])),
        );
        for width in [126, 127, 128, 2000] {
            assert_round_trip(width, &vec![vec![Cell::Integer(7); width]; 3]);
        }
        // Each row fills a leaf.
        for leaves in [2, MOST_CHILDREN, MOST_CHILDREN + 1, 3 * MOST_CHILDREN + 1] {
            assert_round_trip(1, &Vec::from_iter((0..leaves).map(|row| vec![format!("{row:3000}").into()])));
        }
    }
}
