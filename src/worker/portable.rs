//! Tells another worker where a file's content is, so that it reads the bytes from the browser itself.

use std::io;
use std::ops::Range;

use js_sys::{Array, Uint8Array};
use tracedrop_model::{Blob, Bytes, Content, Layer};
use tracedrop_protocol::{decode, encode};
use wasm_bindgen::JsCast;

use crate::blob::{BrowserBlob, bytes_of};
use crate::served::ServedBlob;

/// The page's file, and where in that the content lies under which layers. `None` if it is in our own memory.
pub fn describe(Content { stored, layers }: &Content) -> Option<Array> {
    let served = || stored.storage_around::<ServedBlob>().map(|(served, range)| (&served.stand_in, range));
    let (file, range) =
        stored.storage_around::<BrowserBlob>().map(|(own, range)| (&own.blob, range)).or_else(served)?;
    Some(Array::of2(file, &Uint8Array::from(&encode(&(range, layers))[..])))
}

/// The content that the engine's worker has described.
pub fn content(description: &Array) -> Content {
    let packing = description.get(1).unchecked_into::<Uint8Array>().to_vec();
    let (range, layers): (Range<u64>, Vec<Layer>) = decode(&packing).expect("the engine is this module");
    let stored = bytes_of(description.get(0).unchecked_ref()).slice(range.start, range.end - range.start);
    Content { stored: read_here(stored), layers }
}

/// The same bytes without a stream of their own, which would start yet another worker.
pub fn read_here(stored: Bytes) -> Bytes {
    Bytes::new(ReadHere(stored))
}

struct ReadHere(Bytes);

impl Blob for ReadHere {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_at(offset, buffer).map(drop)
    }
}
