//! The output of Android's `atrace -z`: a line `TRACE:`, and then ftrace text as a zlib stream.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_lite::io::BufReader;
use futures_lite::{AsyncBufRead, AsyncRead};

use crate::Stream;

const MARK: &[u8] = b"TRACE:\n";
/// Of what atrace and adb print above the mark, such as "capturing trace... done".
const LONGEST_PREAMBLE: usize = 512;

/// How many bytes lead the zlib stream, if `head` is such an output.
pub fn text_length(head: &[u8]) -> Option<usize> {
    let length = head.windows(MARK.len()).take(LONGEST_PREAMBLE).position(|bytes| bytes == MARK)? + MARK.len();
    // An archive that stores such a file has the mark too, but after bytes that no text has.
    (!head[..length].contains(&0) && matches!(head[length..], [0x78, 0x01 | 0x9c | 0xda, ..])).then_some(length)
}

/// A stream without its first bytes.
pub struct Skipping {
    pub source: BufReader<Stream>,
    pub left: usize,
}

impl AsyncRead for Skipping {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let Self { source, left } = self.get_mut();
        while let skipped @ 1.. = ready!(Pin::new(&mut *source).poll_fill_buf(context))?.len().min(*left) {
            Pin::new(&mut *source).consume(skipped);
            *left -= skipped;
        }
        Pin::new(source).poll_read(context, buffer)
    }
}
