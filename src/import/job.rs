//! One import's progress, measured in stored bytes read, and the hashes of what it has read.

use std::cell::Cell;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use futures_lite::AsyncRead;
use tracedrop_model::{Pace, Stream};

use crate::digests::Digests;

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
        Box::pin(Metered { stream, done: self.done.clone() })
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

struct Metered {
    stream: Stream,
    done: Rc<Cell<u64>>,
}

impl AsyncRead for Metered {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        self.stream.as_mut().poll_read(context, buffer).map_ok(|length| {
            self.done.set(self.done.get() + length as u64);
            length
        })
    }
}
