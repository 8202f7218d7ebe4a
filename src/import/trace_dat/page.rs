//! One page of the kernel's ring buffer: a time, a length, and events that each add to the time.
//! See libtraceevent's src/kbuffer-parse.c.

use crate::kernel::{TracingData, unsigned};

const EVENTS_WERE_LOST: u64 = 1 << 31;
/// Their number follows the events.
const LOSS_IS_COUNTED: u64 = 1 << 30;
const LENGTH_MASK: u64 = (1 << 27) - 1;

const DELTA_BITS: u32 = 27;
const PADDING: u64 = 29;
const LONG_DELTA: u64 = 30;
const ABSOLUTE_TIME: u64 = 31;

pub struct Page<'a> {
    /// Before this page; 0 when it is not known how many.
    pub lost: Option<u64>,
    events: &'a [u8],
    clock: u64,
    is_big_endian: bool,
}

impl<'a> Page<'a> {
    pub fn new(bytes: &'a [u8], tracing: &TracingData) -> Option<Self> {
        let (commit, data) = (tracing.page_layout.field("commit")?, tracing.page_layout.field("data")?);
        let number = |at: usize, size: usize| Some(unsigned(bytes.get(at..at + size)?, tracing.is_big_endian));
        let flags = number(commit.offset, commit.size)?;
        let end = data.offset + (flags & LENGTH_MASK) as usize;
        let count = number(end, commit.size).filter(|_| flags & LOSS_IS_COUNTED != 0);
        Some(Self {
            lost: (flags & EVENTS_WERE_LOST != 0).then_some(count.unwrap_or(0)),
            events: bytes.get(data.offset..end.min(bytes.len()))?,
            clock: number(0, 8)?,
            is_big_endian: tracing.is_big_endian,
        })
    }

    /// False if the events ended at one that makes no sense.
    pub fn is_used_up(&self) -> bool {
        self.events.is_empty()
    }

    #[inline]
    fn word(&self, at: usize) -> Option<u64> {
        Some(unsigned(self.events.get(at..at + 4)?, self.is_big_endian))
    }
}

impl<'a> Iterator for Page<'a> {
    /// The clock's reading, and the event's bytes.
    type Item = (u64, &'a [u8]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let head = self.word(0)?;
            let (kind, delta) = if self.is_big_endian {
                (head >> DELTA_BITS, head & ((1 << DELTA_BITS) - 1))
            } else {
                (head & 31, head >> 5)
            };
            let long = || Some(self.word(4)? << DELTA_BITS | delta);
            // The length in the second word counts that word too.
            let counted = || (self.word(4)? as usize).checked_add(7).map(|length| length & !3);
            let (clock, start, end) = match kind {
                PADDING if delta == 0 => (self.clock, None, self.events.len()),
                PADDING => (self.clock.wrapping_add(delta), None, counted()?),
                LONG_DELTA => (self.clock.wrapping_add(long()?), None, 8),
                // It has no room for the top five bits.
                ABSOLUTE_TIME => (self.clock & 31 << 59 | long()?, None, 8),
                0 => (self.clock.wrapping_add(delta), Some(8), counted()?),
                words => (self.clock.wrapping_add(delta), Some(4), 4 + 4 * words as usize),
            };
            let (event, rest) = self.events.split_at_checked(end)?;
            (self.clock, self.events) = (clock, rest);
            if let Some(start) = start {
                return Some((clock, event.get(start..).unwrap_or_default()));
            }
        }
    }
}
