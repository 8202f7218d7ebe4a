//! Holds copies of files, for a worker that cannot read them in place.
//!
//! WebKit lets the worker of a `file://` page read no blob, not even one of its own. The page can, so it sends the bytes.

use std::io;

use futures_lite::StreamExt;
use js_sys::{Array, Uint8Array};
use tracedrop_model::Bytes;
use tracedrop_protocol::message::FromWorker;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, FileReaderSync};

use crate::channel::Channel;
use crate::server::ask_page;

pub fn are_needed() -> bool {
    thread_local! {
        static CAN_READ_BLOBS: bool = Blob::new_with_str_sequence(&Array::of1(&"text".into()))
            .and_then(|own| FileReaderSync::new()?.read_as_array_buffer(&own))
            .is_ok();
    }
    !CAN_READ_BLOBS.with(|&can| can)
}

/// The contents of `files`, in their order.
pub async fn contents(files: Vec<Blob>) -> Vec<Bytes> {
    let mut contents = Vec::new();
    for file in files {
        let mut channel = Channel::new(ask_page(&FromWorker::NeedsCopy, &file));
        let buffer = channel.received.next().await.filter(JsValue::is_object);
        contents.push(Bytes::new(Copied { size: file.size() as u64, bytes: buffer.map(|it| Uint8Array::new(&it)) }));
    }
    contents
}

/// It stays outside WebAssembly's memory, which ends at 4 GB and never shrinks.
struct Copied {
    size: u64,
    /// `None` if the page could not read the file.
    bytes: Option<Uint8Array>,
}

impl tracedrop_model::Blob for Copied {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let cause = "the browser could not copy it into memory. Open a file this large in a page that comes from a web \
                     server, or with tracedrop open";
        let bytes = self.bytes.as_ref().filter(|bytes| u64::from(bytes.length()) == self.size);
        let bytes = bytes.ok_or_else(|| io::Error::other(cause))?;
        bytes.subarray(offset as u32, offset as u32 + buffer.len() as u32).copy_to(buffer);
        Ok(())
    }
}
