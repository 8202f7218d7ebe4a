//! Whole lines of a text stream, in batches, so that a parser's inner loop has no `await` in it.

use tracedrop_model::{ProblemKind, Problems};

use crate::window::Window;

/// A folded stack of deep C++ templates runs to megabytes.
const LONGEST_LINE: usize = 16 << 20;

const LONG_LINE: ProblemKind =
    ProblemKind { name: "long_line", message: "A line is longer than 16 MB. It was skipped." };

#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Without its LF or CRLF, or in a file that has no LF, its CR.
    pub text: &'a [u8],
    pub offset: u64,
    /// The file ends with no newline after it, so it may have been cut off.
    pub is_unterminated: bool,
}

pub struct Lines<'a> {
    window: Window<'a>,
    /// How much of the window the latest batch has.
    handed_out: usize,
    long_lines: u64,
    first_long_line: Option<u64>,
}

impl<'a> Lines<'a> {
    pub fn new(window: Window<'a>) -> Self {
        Self { window, handed_out: 0, long_lines: 0, first_long_line: None }
    }

    /// At least one line, or `None` at the end.
    pub async fn next_batch(&mut self) -> Option<impl Iterator<Item = Line<'_>>> {
        self.window.consume(self.handed_out);
        self.handed_out = loop {
            let bytes = self.window.bytes();
            let within = &bytes[..bytes.len().min(LONGEST_LINE + 1)];
            // A CR at the very end may be half of a CRLF.
            let last_return = || memchr::memrchr(b'\r', within.split_last()?.1);
            if let Some(last) = memchr::memrchr(b'\n', within).or_else(last_return) {
                break last + 1;
            } else if bytes.len() > LONGEST_LINE {
                self.skip_line().await;
            } else if !self.window.fill().await {
                break self.window.bytes().len();
            }
        };
        (self.handed_out > 0).then(|| split(&self.window.bytes()[..self.handed_out], self.window.offset()))
    }

    async fn skip_line(&mut self) {
        self.long_lines += 1;
        self.first_long_line.get_or_insert(self.window.offset());
        loop {
            let newline = memchr::memchr(b'\n', self.window.bytes());
            self.window.consume(newline.map_or(self.window.bytes().len(), |newline| newline + 1));
            if newline.is_some() || !self.window.fill().await {
                return;
            }
        }
    }

    /// Reports the lines that were skipped, and a stream that failed before its end.
    pub fn finish(self, problems: &mut Problems) {
        self.window.report_damage(problems);
        if self.long_lines > 0 {
            problems.add_many(LONG_LINE, self.long_lines, self.first_long_line, String::new);
        }
    }
}

/// The lines of `bytes`, which start at `offset` in their file.
#[inline]
pub fn split(bytes: &[u8], offset: u64) -> impl Iterator<Item = Line<'_>> {
    let newline = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    let mut newlines = memchr::memchr_iter(newline, bytes);
    let mut start = 0;
    std::iter::from_fn(move || {
        let end = newlines.next().or((start < bytes.len()).then_some(bytes.len()))?;
        let text = &bytes[start..end];
        let offset = offset + std::mem::replace(&mut start, end + 1) as u64;
        Some(Line { text: text.strip_suffix(b"\r").unwrap_or(text), offset, is_unterminated: end == bytes.len() })
    })
}
