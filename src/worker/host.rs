//! The engine's host in a worker.

use std::cell::Cell;
use std::io::{self, Write};
use std::rc::Rc;

use futures_lite::future::BoxedLocal;
use js_sys::{Array, Promise, Uint8Array};
use tracedrop_model::{Bytes, Content, DecodingSteps, Host, MemoryHost, Source, Spill, Stream};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, DedicatedWorkerGlobalScope, MessageChannel, Performance};

use crate::blob::{BrowserBlob, io_error};
use crate::memory::release;
use crate::reader::BlobStream;

const SPILL_PIECE_BYTES: usize = 4 << 20;

pub fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

pub struct BrowserHost(Performance);

impl BrowserHost {
    pub fn new() -> Self {
        Self(scope().performance().expect_throw("workers have a clock"))
    }
}

impl Host for BrowserHost {
    fn now_ms(&self) -> f64 {
        self.0.now()
    }

    /// Waits for a message to ourselves, which queues behind the page's. A timer would wait 4 ms.
    fn pause(&self) -> BoxedLocal<()> {
        let channel = MessageChannel::new().expect_throw("workers have channels");
        let arrival = Promise::new(&mut |resolve, _| channel.port1().set_onmessage(Some(&resolve)));
        channel.port2().post_message(&JsValue::NULL).expect_throw("null can be posted");
        Box::pin(async move {
            JsFuture::from(arrival).await.ok();
            channel.port1().close();
        })
    }

    fn looks_beside_files(&self) -> bool {
        false
    }

    fn spill(&self) -> io::Result<Box<dyn Spill>> {
        if crate::copies::are_needed() {
            return MemoryHost.spill();
        }
        Ok(Box::new(BlobSpill { pieces: Array::new(), pending: Vec::new() }))
    }

    fn unpack_beside(&self, content: &Content, stored_read: Rc<Cell<u64>>) -> Option<Stream> {
        Some(Box::pin(BlobStream::unpacked(content, stored_read)?))
    }

    fn pool_size(&self) -> usize {
        crate::pool::size()
    }

    fn decode_in_pool(&self, file: Source) -> Option<DecodingSteps> {
        crate::pool::decode(file)
    }
}

/// What was written to one of the host's spills, for the page.
pub fn spilled_blob(spilled: &Bytes) -> Blob {
    match spilled.storage::<Vec<u8>>() {
        Some(bytes) => Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(&bytes[..])))
            .expect_throw("bytes make a blob"),
        None => spilled.storage::<BrowserBlob>().expect("our host wrote it").blob.clone(),
    }
}

/// The browser keeps blobs outside wasm memory, and on disk when they grow large.
struct BlobSpill {
    pieces: Array,
    pending: Vec<u8>,
}

impl Write for BlobSpill {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= SPILL_PIECE_BYTES {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let piece = Uint8Array::from(&self.pending[..]);
        self.pieces.push(&Blob::new_with_u8_array_sequence(&Array::of1(&piece)).map_err(io_error)?.into());
        release(&piece);
        self.pending.clear();
        Ok(())
    }
}

impl Spill for BlobSpill {
    fn finish(mut self: Box<Self>) -> io::Result<Bytes> {
        self.flush()?;
        Ok(Bytes::new(BrowserBlob::new(Blob::new_with_blob_sequence(&self.pieces).map_err(io_error)?)))
    }
}
