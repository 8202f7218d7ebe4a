//! Where a table starts in its file, and what separates its cells.

use std::ops::Range;

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::margins::{holds_units, is_under_groups, numeric_columns};
use super::numbers::is_number;
use crate::input::HEAD_BYTES;

const MOST_TITLE_ROWS: usize = 20;
const ROWS_SAMPLED: usize = 20;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    /// How many cells a row has.
    pub width: usize,
    /// The offsets of the header, of a row of units, and of the first row of data.
    header: Option<usize>,
    pub units: Option<usize>,
    pub body: usize,
}

impl Dialect {
    /// `None` unless nearly all rows have as many cells as the first, and some hold numbers: prose has commas too.
    pub fn of(head: &[u8]) -> Option<Self> {
        let is_binary = memchr::memchr_iter(0, head).count() > 1 + head.len() / 1000;
        if is_binary || matches!(head.trim_ascii_start(), [b'{' | b'[' | b'<', ..]) {
            return None;
        }
        // A comma may also be decimal, so on a tie it loses.
        let candidates = [b',', b'|', b';', b'\t'].into_iter().filter_map(|delimiter| Self::with(head, delimiter));
        candidates.max_by_key(|&(score, _)| score).map(|(_, dialect)| dialect)
    }

    fn with(head: &[u8], delimiter: u8) -> Option<((usize, usize), Self)> {
        let mut reader = Self { delimiter, width: 0, header: None, units: None, body: 0 }.rows(head);
        let mut rows: Vec<_> =
            std::iter::from_fn(|| reader.next_row().map(|(place, row)| (place.start, row.clone()))).collect();
        if head.len() + 3 >= HEAD_BYTES && rows.len() > 2 {
            rows.pop();
        }
        let typical = &rows.get(rows.len() / 2)?.1;
        let width = typical.len();
        // Some programs end each cell with the delimiter, in the header alone or in all but the header.
        let fits = |row: &ByteRecord| match row.len() {
            length if length == width + 1 => row[width].is_empty(),
            length if length + 1 == width => typical[length].is_empty(),
            length => length == width,
        };
        // A spreadsheet pads a title to the table's width.
        let is_full = |row: &ByteRecord| {
            row.iter().filter(|cell| !cell.trim_ascii().is_empty()).count() >= 2.min(width - 1).max(width / 2)
        };
        let first = rows.iter().take(MOST_TITLE_ROWS).position(|(_, row)| fits(row) && is_full(row))?;
        let ((_, header), body) = rows[first..].split_first()?;
        let even = body.iter().filter(|(_, row)| row.len() == width);
        let with_numbers = even.clone().filter(|(_, row)| row.iter().any(is_number)).count();
        // A C header's `#define` lines are lined up with tabs.
        let defines = even.clone().filter(|(_, row)| row[0].starts_with(b"#define")).count();
        let is_table =
            defines == 0 && width >= 2 && even.count() * 10 >= body.len() * 8 && with_numbers * 2 >= body.len();
        let has_header = header.iter().filter(|cell| is_number(cell)).count() * 2 < width;
        (is_table && !body.is_empty()).then(|| {
            ((usize::from(has_header), with_numbers), Self::laid_out(&rows[first..], delimiter, width, has_header))
        })
    }

    /// `rows` start with the first of the table.
    fn laid_out(mut rows: &[(usize, ByteRecord)], delimiter: u8, width: usize, has_header: bool) -> Self {
        let offset = |(offset, _): &(usize, ByteRecord)| *offset;
        let (mut header, mut units) = (None, None);
        if has_header {
            let sample = rows.iter().skip(2).take(ROWS_SAMPLED).map(|(_, row)| row);
            let numeric = numeric_columns(sample.filter(|row| row.iter().any(is_number)), width);
            if matches!(rows, [(_, above), (_, row), _, ..] if is_under_groups(above, row, &numeric)) {
                rows = &rows[1..];
            }
            header = rows.split_off_first().map(offset);
            if matches!(rows, [(_, row), _, ..] if holds_units(row, &numeric)) {
                units = rows.split_off_first().map(offset);
            }
        }
        Self { delimiter, width, header, units, body: offset(&rows[0]) }
    }

    /// The columns' names, of which some may be empty or missing.
    pub fn names(self, text: &[u8]) -> Vec<String> {
        let row = self.header.and_then(|offset| self.first_row(&text[offset..])).unwrap_or_default();
        row.iter().map(|cell| String::from_utf8_lossy(cell).trim().replace('\0', "")).collect()
    }

    pub fn first_row(self, text: &[u8]) -> Option<ByteRecord> {
        self.rows(text).next_row().map(|(_, row)| row.clone())
    }

    /// Whether `byte` keeps a row from being empty.
    pub fn is_content(self, byte: u8) -> bool {
        !byte.is_ascii_whitespace() && byte != self.delimiter
    }

    /// `text` starts with a row.
    pub fn rows(self, text: &[u8]) -> Rows<'_> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.delimiter).flexible(true).has_headers(false);
        Rows { reader: builder.from_reader(text), row: ByteRecord::new() }
    }
}

pub struct Rows<'a> {
    reader: Reader<&'a [u8]>,
    row: ByteRecord,
}

impl Rows<'_> {
    /// The next row that has any content, with its place in the text.
    #[inline]
    pub fn next_row(&mut self) -> Option<(Range<usize>, &ByteRecord)> {
        while self.reader.read_byte_record(&mut self.row).ok()? {
            if !self.row.as_slice().trim_ascii().is_empty() {
                return Some((self.row.position()?.byte() as usize..self.reader.position().byte() as usize, &self.row));
            }
        }
        None
    }
}
