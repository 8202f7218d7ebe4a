//! UTF-16 text, as Windows shells redirect it, streamed as UTF-8.

use std::io::{self, Cursor, Read};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use encoding_rs::{Decoder, Encoding};
use futures_lite::io::BufReader;
use futures_lite::{AsyncBufRead, AsyncRead};
use tracedrop_model::Stream;

pub struct Transcoder {
    source: BufReader<Stream>,
    decoder: Decoder,
    decoded: Cursor<String>,
}

impl Transcoder {
    pub fn new(source: BufReader<Stream>, encoding: &'static Encoding) -> Self {
        Self { source, decoder: encoding.new_decoder(), decoded: Cursor::default() }
    }
}

impl AsyncRead for Transcoder {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let Self { source, decoder, decoded } = self.get_mut();
        loop {
            let length = decoded.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Poll::Ready(Ok(length));
            }
            let bytes = ready!(Pin::new(&mut *source).poll_fill_buf(context))?;
            if bytes.is_empty() {
                return Poll::Ready(Ok(0));
            }
            let mut text = String::with_capacity(2 * bytes.len() + 8);
            let (_, used, _) = decoder.decode_to_string(bytes, &mut text, false);
            Pin::new(&mut *source).consume(used);
            *decoded = Cursor::new(text);
        }
    }
}
