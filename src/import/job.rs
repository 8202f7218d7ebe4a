//! One import's progress, measured in stored bytes read, and the hashes of what it has read.

use std::cell::Cell;
use std::rc::Rc;

use tracedrop_model::{Content, Pace, Stream, metered};

use crate::digests::Digests;

/// In stored bytes. A smaller file is unpacked sooner than another thread could start on it.
const SMALLEST_UNPACKED_BESIDE: u64 = 256 << 10;

pub struct Job<'a> {
    pub pace: &'a Pace,
    pub digests: Digests,
    total: Cell<u64>,
    done: Rc<Cell<u64>>,
}

impl<'a> Job<'a> {
    pub fn new(pace: &'a Pace) -> Self {
        Self { pace, digests: Digests::default(), total: Cell::new(0), done: Rc::default() }
    }

    pub fn restart(&self, total: u64) {
        self.total.set(total);
        self.done.set(0);
    }

    /// `stream`, with what is read from it counted as done.
    pub fn metered(&self, stream: Stream) -> Stream {
        metered(stream, self.done.clone())
    }

    /// `content` from its start, with the stored bytes that are read for it counted as done.
    pub fn unpacked(&self, content: &Content) -> Stream {
        let is_worth_a_thread = !content.layers.is_empty() && content.stored.size() >= SMALLEST_UNPACKED_BESIDE;
        let beside = is_worth_a_thread.then(|| self.pace.host().unpack_beside(content, self.done.clone()));
        beside.flatten().unwrap_or_else(|| content.metered_stream(self.done.clone()))
    }

    /// As [`Self::breathe`], for a file that is read by seeking.
    pub async fn advance(&self, bytes: u64) {
        self.done.set(self.done.get() + bytes);
        self.breathe().await;
    }

    /// Reports progress and lets a cancellation arrive. Call it after each piece of a file.
    pub async fn breathe(&self) {
        self.pace.set_done(self.done.get(), self.total.get());
        self.pace.breathe().await;
    }
}
