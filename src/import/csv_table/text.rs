//! One pass over a file's text, a window at a time.

use std::io;

use csv::ByteRecord;
use tracedrop_model::Problems;

use super::dialect::Dialect;
use crate::error::Result;
use crate::input::{HEAD_BYTES, Input};
use crate::job::Job;
use crate::whole::{LARGEST, too_large};
use crate::window::Window;

/// The rows in this much of the end are held back, since they may be totals or remarks.
const TAIL_BYTES: usize = 32 << 10;

/// Takes a row and its offset.
pub trait EachRow: FnMut(u64, &ByteRecord) -> io::Result<()> {}

impl<Each: FnMut(u64, &ByteRecord) -> io::Result<()>> EachRow for Each {}

pub struct Text<'a> {
    window: Window<'a>,
    /// That of [`Self::bytes`]. It does not count a byte-order mark.
    pub offset: usize,
}

impl<'a> Text<'a> {
    /// It starts with at least the file's head in its bytes.
    pub async fn open(input: &Input, job: &'a Job<'a>) -> Result<Self> {
        if input.stored.size() > LARGEST as u64 {
            return Err(too_large());
        }
        let mut window = Window::over_text(input.stream(job), job).await;
        while window.bytes().len() < HEAD_BYTES && window.fill().await {}
        Ok(Self { window, offset: 0 })
    }

    /// What has been read and not passed.
    pub fn bytes(&self) -> &[u8] {
        self.window.bytes()
    }

    fn consume(&mut self, length: usize) {
        self.window.consume(length);
        self.offset += length;
    }

    /// Reads to the end of the file, and visits all the rows of data but the last ones, which stay in [`Self::bytes`].
    pub async fn read_to_tail(&mut self, dialect: Dialect, each: &mut impl EachRow) -> Result<()> {
        self.consume(dialect.body);
        while self.window.fill().await {
            if self.offset + self.bytes().len() > LARGEST {
                return Err(too_large());
            }
            let content = self.bytes().iter().rposition(|&byte| dialect.is_content(byte)).unwrap_or(0);
            let passed = self.visit(dialect, self.bytes(), content.saturating_sub(TAIL_BYTES), each)?;
            self.consume(passed);
        }
        Ok(())
    }

    /// After [`Self::read_to_tail`], visits the rows before the offset `end`.
    pub fn read_tail(&self, dialect: Dialect, end: usize, each: &mut impl EachRow) -> io::Result<()> {
        let rows = &self.bytes()[..self.bytes().len().min(end.saturating_sub(self.offset))];
        self.visit(dialect, rows, usize::MAX, each).map(drop)
    }

    /// Visits the rows of `text` that end within `limit` bytes, and returns their length. It is a function of its own
    /// because WebAssembly is optimised only between calls.
    #[inline(never)]
    fn visit(&self, dialect: Dialect, text: &[u8], limit: usize, each: &mut impl EachRow) -> io::Result<usize> {
        let (mut rows, mut passed) = (dialect.rows(text), 0);
        while let Some((place, row)) = rows.next_row().filter(|(place, _)| place.end <= limit) {
            each((self.offset + place.start) as u64, row)?;
            passed = place.end;
        }
        Ok(passed)
    }

    pub fn report_damage(&self, problems: &mut Problems) {
        self.window.report_damage(problems);
    }
}

/// Reads the file once more, and visits the rows of data before the offset `end`.
pub async fn read_again(
    input: &Input,
    job: &Job<'_>,
    dialect: Dialect,
    end: usize,
    mut each: impl EachRow,
) -> Result<()> {
    let mut text = Text::open(input, job).await?;
    text.read_to_tail(dialect, &mut each).await?;
    Ok(text.read_tail(dialect, end, &mut each)?)
}
