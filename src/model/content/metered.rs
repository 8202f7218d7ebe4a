//! Counts the bytes that are read from a stream, which is how an import measures its progress.

use std::cell::Cell;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use futures_lite::AsyncRead;

use crate::Stream;

/// `stream`, with the length of what is read from it added to `count`.
pub fn metered(stream: Stream, count: Rc<Cell<u64>>) -> Stream {
    Box::pin(Metered { stream, count })
}

struct Metered {
    stream: Stream,
    count: Rc<Cell<u64>>,
}

impl AsyncRead for Metered {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        self.stream.as_mut().poll_read(context, buffer).map_ok(|length| {
            self.count.update(|earlier| earlier + length as u64);
            length
        })
    }
}
