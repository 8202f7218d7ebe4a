//! Streams files from a second worker. Taking a file's chunks from the browser and freeing them would otherwise be a
//! quarter of the engine's work.
//!
//! Each stream has a channel. The engine asks for a chunk by handing back a used one, and is answered with the next,
//! with nothing at the end, or with an error.

use std::cell::OnceCell;
use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_channel::mpsc::{self, UnboundedReceiver};
use futures_lite::{AsyncRead, StreamExt};
use gloo::events::EventListener;
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    Blob, MessageChannel, MessageEvent, MessagePort, ReadableStreamDefaultReader, ReadableStreamReadResult, Worker,
};

use crate::blob::io_error;
use crate::host::scope;
use crate::memory::release;

/// Each has up to 2 MB.
const CHUNKS_AHEAD: usize = 3;

thread_local! {
    /// It ends with the worker that started it.
    static READER: OnceCell<Worker> = const { OnceCell::new() };
}

/// In the engine's worker, names the one that [`serve`]s it.
pub fn connect(reader: Worker) {
    READER.with(|known| known.set(reader)).expect_throw("a worker starts once");
}

struct Channel {
    port: MessagePort,
    received: UnboundedReceiver<JsValue>,
    _listener: EventListener,
}

impl Channel {
    fn new(port: MessagePort) -> Self {
        let (sender, received) = mpsc::unbounded();
        let keep =
            move |event: &web_sys::Event| drop(sender.unbounded_send(event.unchecked_ref::<MessageEvent>().data()));
        let _listener = EventListener::new(&port, "message", keep);
        port.start();
        Self { port, received, _listener }
    }

    fn send(&self, message: &JsValue) {
        let transferred: Array = message.dyn_ref().map(Uint8Array::buffer).into_iter().collect();
        self.port.post_message_with_transferable(message, &transferred).expect_throw("bytes and errors can be posted");
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.send(&JsValue::UNDEFINED);
        self.port.close();
    }
}

/// Makes this worker the reader.
#[wasm_bindgen(js_name = serveReading)]
pub fn serve() {
    let start_stream = |event: &web_sys::Event| {
        let event: &MessageEvent = event.unchecked_ref();
        spawn_local(send_chunks(event.data().unchecked_into(), Channel::new(event.ports().get(0).unchecked_into())));
    };
    EventListener::new(&scope(), "message", start_stream).forget();
}

async fn send_chunks(blob: Blob, mut channel: Channel) {
    let reader: ReadableStreamDefaultReader = blob.stream().get_reader().unchecked_into();
    while let Some(used) = channel.received.next().await.filter(|used| !used.is_undefined()) {
        release(used.unchecked_ref());
        match JsFuture::from(reader.read()).await {
            Ok(result) => channel.send(&result.unchecked_into::<ReadableStreamReadResult>().get_value()),
            Err(error) => return channel.send(&error),
        }
    }
    JsFuture::from(reader.cancel()).await.ok();
}

pub struct BlobStream {
    channel: Channel,
    chunk: Uint8Array,
    unread: Range<u32>,
    /// Of the blob, after `chunk`.
    bytes_to_come: u64,
}

impl BlobStream {
    pub fn new(blob: &Blob) -> Self {
        let ends = MessageChannel::new().expect_throw("workers have channels");
        let post = |reader: &Worker| reader.post_message_with_transfer(blob, &Array::of1(&ends.port2())).ok();
        READER.with(|reader| reader.get().and_then(post)).expect_throw("there is a reader to post to");
        let (channel, nothing) = (Channel::new(ends.port1()), || Uint8Array::new_with_length(0));
        (0..CHUNKS_AHEAD).for_each(|_| channel.send(&nothing()));
        Self { channel, chunk: nothing(), unread: 0..0, bytes_to_come: blob.size() as u64 }
    }
}

impl AsyncRead for BlobStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        while self.unread.is_empty() {
            if self.bytes_to_come == 0 {
                return Poll::Ready(Ok(0));
            }
            let next = ready!(self.channel.received.poll_next(context)).unwrap_or_default();
            let next: Uint8Array = next.dyn_into().map_err(|error| {
                self.bytes_to_come = 0;
                if error.is_undefined() { io::ErrorKind::UnexpectedEof.into() } else { io_error(error) }
            })?;
            self.unread = 0..next.length();
            self.bytes_to_come = self.bytes_to_come.saturating_sub(next.length().into());
            let used = std::mem::replace(&mut self.chunk, next);
            self.channel.send(&used);
        }
        let (start, length) = (self.unread.start, self.unread.len().min(buffer.len()));
        self.unread.start += length as u32;
        self.chunk.subarray(start, self.unread.start).copy_to(&mut buffer[..length]);
        Poll::Ready(Ok(length))
    }
}
