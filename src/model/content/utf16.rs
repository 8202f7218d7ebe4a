//! UTF-16 text, as Windows shells redirect it, streamed as UTF-8. Its byte-order mark becomes that of UTF-8.

use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_lite::io::BufReader;
use futures_lite::{AsyncBufRead, AsyncRead};

use crate::Stream;

const LEADING_SURROGATES: Range<u16> = 0xd800..0xdc00;

pub struct Transcoder {
    source: BufReader<Stream>,
    unit: fn([u8; 2]) -> u16,
    /// The start of a character that the next bytes complete.
    pending: Vec<u8>,
    decoded: Cursor<String>,
}

impl Transcoder {
    pub fn new(source: BufReader<Stream>, unit: fn([u8; 2]) -> u16) -> Self {
        Self { source, unit, pending: Vec::new(), decoded: Cursor::default() }
    }
}

impl AsyncRead for Transcoder {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let Self { source, unit, pending, decoded } = self.get_mut();
        loop {
            let length = decoded.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Poll::Ready(Ok(length));
            }
            let bytes = ready!(Pin::new(&mut *source).poll_fill_buf(context))?;
            if bytes.is_empty() {
                return Poll::Ready(Ok(0));
            }
            let used = bytes.len();
            pending.extend_from_slice(bytes);
            Pin::new(&mut *source).consume(used);
            let mut units: Vec<_> = pending.as_chunks().0.iter().copied().map(*unit).collect();
            units.pop_if(|last| LEADING_SURROGATES.contains(last));
            pending.drain(..2 * units.len());
            *decoded = Cursor::new(String::from_utf16_lossy(&units));
        }
    }
}
