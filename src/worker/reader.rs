//! Streams files from a second worker. Taking a file's chunks from the browser and freeing them would otherwise be a
//! quarter of the engine's work.
//!
//! Each stream has a channel. The engine asks for a batch of chunks by handing back a used one, and is answered with the
//! next, which is empty at the end, or with an error. A compressed file comes [unpacked](crate::unpacking).

use std::cell::Cell;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures_lite::{AsyncRead, StreamExt};
use gloo::events::EventListener;
use js_sys::{Array, Uint8Array};
use tracedrop_model::Content;
use tracedrop_protocol::decode;
use tracedrop_protocol::message::Helper;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Blob, MessageChannel, MessageEvent, MessagePort, ReadableStreamDefaultReader, ReadableStreamReadResult};

use crate::blob::io_error;
use crate::channel::Channel;
use crate::memory::release;
use crate::portable;
use crate::server::ask_for_helper;
use crate::unpacking::{self, Note};

/// A chunk may have as little as 64 KB, and each message wakes a thread.
const BATCH_BYTES: u32 = 4 << 20;
const BATCHES_AHEAD: usize = 2;

thread_local! {
    /// Small files need no reader, so it is asked for when this is first used.
    static READER: MessagePort = ask_for_helper(Helper::Reader);
}

/// Saves the first stream the wait.
pub fn start_early() {
    READER.with(|_| {});
}

/// Makes this worker the reader for the engine at the other end of `port`.
#[wasm_bindgen(js_name = serveReading)]
pub fn serve(port: &MessagePort) {
    let start_stream = |event: &web_sys::Event| {
        let event: &MessageEvent = event.unchecked_ref();
        let (request, channel): (Array, _) =
            (event.data().unchecked_into(), Channel::new(event.ports().get(0).unchecked_into()));
        match request.length() {
            1 => spawn_local(send_chunks(request.get(0).unchecked_into(), channel)),
            _ => spawn_local(unpacking::send_pieces(portable::content(&request), channel)),
        }
    };
    EventListener::new(port, "message", start_stream).forget();
    port.start();
}

async fn send_chunks(blob: Blob, mut channel: Channel) {
    let reader: ReadableStreamDefaultReader = blob.stream().get_reader().unchecked_into();
    while let Some(used) = channel.next_request().await {
        used.iter().for_each(release);
        channel.send(&read_batch(&reader).await.map_or_else(|error| error, Into::into));
    }
    JsFuture::from(reader.cancel()).await.ok();
}

async fn read_batch(reader: &ReadableStreamDefaultReader) -> Result<Array, JsValue> {
    let (batch, mut length) = (Array::new(), 0);
    while length < BATCH_BYTES {
        let result: ReadableStreamReadResult = match JsFuture::from(reader.read()).await {
            Ok(result) => result.unchecked_into(),
            // The next read fails in the same way, after these chunks have been used.
            Err(_) if length > 0 => break,
            Err(error) => return Err(error),
        };
        let Ok(chunk) = result.get_value().dyn_into::<Uint8Array>() else { break };
        length += chunk.length();
        batch.push(&chunk);
    }
    Ok(batch)
}

pub struct BlobStream {
    channel: Channel,
    batch: Array,
    /// The next byte: its chunk in the batch, and its place in that.
    chunk: u32,
    at: u32,
    stored_read: Rc<Cell<u64>>,
}

impl BlobStream {
    pub fn plain(blob: &Blob) -> Self {
        Self::new(&Array::of1(blob), BATCHES_AHEAD, Rc::default())
    }

    /// `None` if the other worker cannot reach the content.
    pub fn unpacked(content: &Content, stored_read: Rc<Cell<u64>>) -> Option<Self> {
        Some(Self::new(&portable::describe(content)?, unpacking::PIECES_AHEAD, stored_read))
    }

    fn new(request: &Array, batches_ahead: usize, stored_read: Rc<Cell<u64>>) -> Self {
        let ends = MessageChannel::new().expect_throw("workers have channels");
        let posted = READER.with(|reader| reader.post_message_with_transferable(request, &Array::of1(&ends.port2())));
        posted.expect_throw("a blob can be posted");
        let channel = Channel::new(ends.port1());
        (0..batches_ahead).for_each(|_| channel.send(&Array::new()));
        Self { channel, batch: Array::new(), chunk: 0, at: 0, stored_read }
    }
}

impl AsyncRead for BlobStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        while self.chunk == self.batch.length() {
            let next = ready!(self.channel.received.poll_next(context)).unwrap_or_default();
            if let Some(note) = next.dyn_ref::<Uint8Array>() {
                let read = decode::<Note>(&note.to_vec()).expect("the reader is this module").into_result()?;
                self.stored_read.update(|earlier| earlier + read);
                continue;
            }
            self.channel.send(&self.batch);
            (self.batch, self.chunk) = (Array::new(), 0);
            self.batch = next.dyn_into().map_err(io_error)?;
            break;
        }
        let mut filled = 0;
        while filled < buffer.len() && self.chunk < self.batch.length() {
            let chunk: Uint8Array = self.batch.get(self.chunk).unchecked_into();
            let length = (chunk.length() - self.at).min((buffer.len() - filled) as u32);
            chunk.subarray(self.at, self.at + length).copy_to(&mut buffer[filled..][..length as usize]);
            filled += length as usize;
            self.at += length;
            if self.at == chunk.length() {
                (self.chunk, self.at) = (self.chunk + 1, 0);
            }
        }
        Poll::Ready(Ok(filled))
    }
}
