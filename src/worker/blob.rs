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

pub fn io_error(error: JsValue) -> io::Error {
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
