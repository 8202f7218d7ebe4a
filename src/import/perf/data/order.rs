//! Puts records in time order, so that a sample meets the mappings and names of its own time.
//!
//! perf writes one CPU's buffer after another, and marks the end of each round of them. No record is older than the
//! newest of the round before last, so two rounds are all that has to be held.

use super::fields::Record;

/// A file with no rounds is cut into ones of this size.
const LONGEST_ROUND: usize = 256 << 20;

#[derive(Clone, Copy)]
struct Entry {
    ts: i64,
    /// In the file, for messages.
    offset: u64,
    start: u32,
    round: u8,
}

#[derive(Default)]
pub struct Order {
    rounds: [Vec<u8>; 2],
    current: u8,
    entries: Vec<Entry>,
    newest: i64,
    newest_of_last_round: i64,
}

impl Order {
    /// `record` is all of its bytes.
    #[inline]
    pub fn push(&mut self, ts: i64, offset: u64, record: &[u8]) {
        let round = &mut self.rounds[usize::from(self.current)];
        self.entries.push(Entry { ts, offset, start: round.len() as u32, round: self.current });
        round.extend_from_slice(record);
        self.newest = self.newest.max(ts);
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.rounds[usize::from(self.current)].len() >= LONGEST_ROUND
    }

    /// Hands on what can no longer be overtaken. Twice in a row, it hands on everything.
    pub fn end_round(&mut self, mut deliver: impl FnMut(Record, u64)) {
        self.entries.sort_by_key(|entry| entry.ts);
        let ready = self.entries.partition_point(|entry| entry.ts <= self.newest_of_last_round);
        for entry in self.entries.drain(..ready) {
            if let Ok(record) = Record::starting(&self.rounds[usize::from(entry.round)][entry.start as usize..]) {
                deliver(record, entry.offset);
            }
        }
        self.newest_of_last_round = self.newest;
        self.current ^= 1;
        self.rounds[usize::from(self.current)].clear();
    }
}
