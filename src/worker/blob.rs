//! Reads the browser's files.

use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_lite::{AsyncRead, FutureExt};
use js_sys::Uint8Array;
use tracedrop_model::Stream;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, FileReaderSync, ReadableStreamDefaultReader, ReadableStreamReadResult};

use crate::memory::release;

/// Below this, starting a stream costs more than it saves.
const SHORTEST_STREAM: u64 = 1 << 20;

pub fn io_error(error: JsValue) -> io::Error {
    let error: js_sys::Error = error.unchecked_into();
    io::Error::other(format!(
        "the browser could not read it, as happens when a file is changed, moved or deleted while open ({})",
        String::from(error.name())
    ))
}

pub struct BrowserBlob {
    blob: Blob,
    size: u64,
}

impl BrowserBlob {
    pub fn new(blob: Blob) -> Self {
        Self { size: blob.size() as u64, blob }
    }

    fn part(&self, range: Range<u64>) -> Result<Blob, JsValue> {
        self.blob.slice_with_f64_and_f64(range.start as f64, range.end as f64)
    }
}

impl tracedrop_model::Blob for BrowserBlob {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let read = || FileReaderSync::new()?.read_as_array_buffer(&self.part(offset..offset + buffer.len() as u64)?);
        let bytes = Uint8Array::new(&read().map_err(io_error)?.into());
        if bytes.length() as usize != buffer.len() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        bytes.copy_to(buffer);
        release(&bytes);
        Ok(())
    }

    /// The browser reads ahead in another process while we parse.
    fn stream(&self, range: Range<u64>) -> Option<Stream> {
        if range.end - range.start < SHORTEST_STREAM {
            return None;
        }
        let reader: ReadableStreamDefaultReader = self.part(range).ok()?.stream().get_reader().unchecked_into();
        Some(Box::pin(BlobStream {
            next: Some(reader.read().into()),
            reader,
            chunk: Uint8Array::new_with_length(0),
            unread: 0..0,
        }))
    }
}

struct BlobStream {
    reader: ReadableStreamDefaultReader,
    /// `None` after the end.
    next: Option<JsFuture>,
    chunk: Uint8Array,
    unread: Range<u32>,
}

impl AsyncRead for BlobStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        while self.unread.is_empty() {
            let Some(next) = &mut self.next else { return Poll::Ready(Ok(0)) };
            let outcome = ready!(next.poll(context));
            self.next = None;
            let result: ReadableStreamReadResult = outcome.map_err(io_error)?.unchecked_into();
            release(&self.chunk);
            if result.get_done() != Some(true) {
                self.chunk = result.get_value().unchecked_into();
                self.unread = 0..self.chunk.length();
                self.next = Some(self.reader.read().into());
            }
        }
        let (start, length) = (self.unread.start, self.unread.len().min(buffer.len()));
        self.unread.start += length as u32;
        self.chunk.subarray(start, self.unread.start).copy_to(&mut buffer[..length]);
        Poll::Ready(Ok(length))
    }
}

impl Drop for BlobStream {
    fn drop(&mut self) {
        if self.next.is_some() {
            let _ = self.reader.cancel();
        }
    }
}
