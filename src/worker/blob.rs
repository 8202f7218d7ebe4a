//! Reads the browser's files.

use std::io;
use std::ops::Range;

use js_sys::Uint8Array;
use tracedrop_model::{Bytes, Stream};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, FileReaderSync};

use crate::memory::release;
use crate::reader::BlobStream;
use crate::served::ServedBlob;

/// Below this, starting a stream costs more than it saves.
const SHORTEST_STREAM: u64 = 4 << 20;

/// WebKit lets the worker of a `file://` page read no blob, not even one of its own.
fn can_read_blobs() -> bool {
    let own = Blob::new_with_str_sequence(&js_sys::Array::of1(&"text".into()));
    own.and_then(|own| FileReaderSync::new()?.read_as_array_buffer(&own)).is_ok()
}

pub fn io_error(error: JsValue) -> io::Error {
    if !can_read_blobs() {
        return io::Error::other(
            "this browser lets a page that was opened from a disk read no files. Open the page in Chrome or Firefox, or \
             from a web server",
        );
    }
    let error: js_sys::Error = error.unchecked_into();
    io::Error::other(format!(
        "the browser could not read it, as happens when a file is changed, moved or deleted while open ({})",
        String::from(error.name())
    ))
}

/// The content of a file that the page has given us.
pub fn bytes_of(file: &Blob) -> Bytes {
    ServedBlob::behind(file).map_or_else(|| Bytes::new(BrowserBlob::new(file.clone())), Bytes::new)
}

pub struct BrowserBlob {
    pub blob: Blob,
    size: u64,
}

impl BrowserBlob {
    pub fn new(blob: Blob) -> Self {
        Self { size: blob.size() as u64, blob }
    }

    fn part(&self, range: Range<u64>) -> Result<Blob, JsValue> {
        if range == (0..self.size) {
            return Ok(self.blob.clone());
        }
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

    fn stream(&self, range: Range<u64>) -> Option<Stream> {
        let part = (range.end - range.start >= SHORTEST_STREAM).then(|| self.part(range).ok())??;
        Some(Box::pin(BlobStream::plain(&part)))
    }
}
