//! Where a table starts in its file, and what separates its cells.

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::numbers::is_number;
use crate::input::HEAD_BYTES;

/// SQLite's limit.
pub const MOST_COLUMNS: usize = 2000;
const MOST_TITLE_ROWS: usize = 20;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    /// The offset of the header, or of the first row if there is no header.
    start: usize,
    has_header: bool,
}

impl Dialect {
    /// `None` unless nearly all rows have as many cells as the first, and some hold numbers: prose has commas too.
    pub fn of(head: &[u8]) -> Option<Self> {
        if head.contains(&0) || matches!(head.trim_ascii_start(), [b'{' | b'[' | b'<', ..]) {
            return None;
        }
        // A comma may also be decimal, so on a tie it loses.
        let candidates = [b',', b'|', b';', b'\t'].into_iter().filter_map(|delimiter| Self::with(head, delimiter));
        candidates.max_by_key(|&(score, _)| score).map(|(_, dialect)| dialect)
    }

    fn with(head: &[u8], delimiter: u8) -> Option<((usize, usize), Self)> {
        let mut reader = Self { delimiter, start: 0, has_header: false }.rows(head);
        let mut rows: Vec<_> =
            std::iter::from_fn(|| reader.next_row().map(|(offset, row)| (offset, row.clone()))).collect();
        if head.len() + 3 >= HEAD_BYTES && rows.len() > 2 {
            rows.pop();
        }
        let width = rows.get(rows.len() / 2)?.1.len();
        // A spreadsheet pads a title to the table's width.
        let is_full = |row: &ByteRecord| {
            row.iter().filter(|cell| !cell.trim_ascii().is_empty()).count() >= 2.min(width - 1).max(width / 2)
        };
        let first = rows.iter().take(MOST_TITLE_ROWS).position(|(_, row)| row.len() == width && is_full(row))?;
        let ((start, header), body) = rows[first..].split_first()?;
        let even = body.iter().filter(|(_, row)| row.len() == width);
        let with_numbers = even.clone().filter(|(_, row)| row.iter().any(is_number)).count();
        // A C header's `#define` lines are lined up with tabs.
        let defines = even.clone().filter(|(_, row)| row[0].starts_with(b"#define")).count();
        let is_table = defines == 0
            && (2..=MOST_COLUMNS).contains(&width)
            && even.count() * 10 >= body.len() * 8
            && with_numbers * 2 >= body.len();
        let has_header = header.iter().filter(|cell| is_number(cell)).count() * 2 < width;
        let dialect = Self { delimiter, start: *start as usize, has_header };
        (is_table && !body.is_empty()).then_some(((usize::from(has_header), with_numbers), dialect))
    }

    /// A name, perhaps empty, for each column.
    pub fn header(self, text: &[u8]) -> Vec<String> {
        let mut rows = Self { has_header: false, ..self }.rows(text);
        let name = |cell: &[u8]| {
            if self.has_header { String::from_utf8_lossy(cell).trim().replace('\0', "") } else { String::new() }
        };
        rows.next_row().map_or(Vec::new(), |(_, row)| row.iter().map(name).collect())
    }

    pub fn rows(self, text: &[u8]) -> Rows<'_> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.delimiter).flexible(true).has_headers(self.has_header);
        Rows {
            reader: builder.from_reader(text.get(self.start..).unwrap_or_default()),
            start: self.start as u64,
            row: ByteRecord::new(),
        }
    }
}

pub struct Rows<'a> {
    reader: Reader<&'a [u8]>,
    start: u64,
    row: ByteRecord,
}

impl Rows<'_> {
    /// The next row that has any content, with its offset.
    pub fn next_row(&mut self) -> Option<(u64, &ByteRecord)> {
        while self.reader.read_byte_record(&mut self.row).ok()? {
            if !self.row.as_slice().trim_ascii().is_empty() {
                return Some((self.start + self.row.position()?.byte(), &self.row));
            }
        }
        None
    }
}
