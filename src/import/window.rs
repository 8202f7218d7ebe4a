//! A moving view of a stream, for parsers that work on whole records in a byte slice.

use std::io;

use futures_lite::AsyncReadExt;
use tracedrop_model::{ProblemKind, Problems, Stream};

use crate::error::describe;
use crate::input::UTF8_MARK;
use crate::job::Job;

/// Small enough that the bytes are still in the processor's cache when they are parsed.
const WINDOW_BYTES: usize = 256 << 10;

const READ_ERROR: ProblemKind =
    ProblemKind { name: "read_error", message: "The file could not be read to its end. What came before is loaded." };

pub struct Window<'a> {
    stream: Option<Stream>,
    job: &'a Job<'a>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The stream offset of `buffer[0]`.
    base: u64,
    error: Option<io::Error>,
}

impl<'a> Window<'a> {
    pub fn new(stream: Stream, job: &'a Job<'a>) -> Self {
        Self { stream: Some(stream), job, buffer: Vec::new(), start: 0, end: 0, base: 0, error: None }
    }

    /// For a stream that is the part of a file from `offset` on.
    pub fn starting_at(self, offset: u64) -> Self {
        Self { base: offset, ..self }
    }

    /// As [`Self::new`], past any byte-order mark.
    pub async fn over_text(stream: Stream, job: &'a Job<'a>) -> Self {
        let mut window = Self::new(stream, job);
        while window.bytes().len() < UTF8_MARK.len() && window.fill().await {}
        if window.bytes().starts_with(UTF8_MARK) {
            window.consume(UTF8_MARK.len());
        }
        window
    }

    /// What has been read and not consumed. It may end anywhere.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// The stream offset of [`Self::bytes`].
    pub fn offset(&self) -> u64 {
        self.base + self.start as u64
    }

    pub fn consume(&mut self, length: usize) {
        self.start = (self.start + length).min(self.end);
    }

    /// Adds bytes, or returns false at the end. It at least doubles them, so parsing a long record again and again from
    /// its start stays linear. The caller bounds how much it leaves unconsumed.
    pub async fn fill(&mut self) -> bool {
        self.job.breathe().await;
        let Some(stream) = &mut self.stream else { return false };
        let kept = self.end - self.start;
        self.buffer.copy_within(self.start..self.end, 0);
        self.base += self.start as u64;
        (self.start, self.end) = (0, kept);
        self.buffer.resize(self.buffer.len().max(2 * kept).max(WINDOW_BYTES), 0);
        while self.end < (2 * kept).max(1) {
            match stream.read(&mut self.buffer[self.end..]).await {
                Ok(length @ 1..) => self.end += length,
                ended => {
                    (self.stream, self.error) = (None, ended.err());
                    break;
                }
            }
        }
        self.end > kept
    }

    /// Says so if the stream failed before its end, as a cut-off gzip file does.
    pub fn report_damage(&self, problems: &mut Problems) {
        if let Some(error) = &self.error {
            problems
                .add_many(READ_ERROR, 1, Some(self.base + self.end as u64), || format!("Cause: {}.", describe(error)));
        }
    }
}
