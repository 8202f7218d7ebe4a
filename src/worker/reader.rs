//! Streams files from a second worker. Taking a file's bytes from the browser would otherwise be a quarter of the engine's
//! work.
//!
//! Each stream has a channel. The engine asks for a piece of the file by handing back a used one, whose memory is filled
//! again, since new memory has to be mapped and zeroed first. The answer is the next piece, which is empty at the end.
//! [`Note`]s may come between pieces. A compressed file comes [unpacked](crate::unpacking).

use std::cell::Cell;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures_lite::{AsyncRead, StreamExt};
use gloo::events::EventListener;
use js_sys::{Array, ArrayBuffer, Uint8Array};
use serde::{Deserialize, Serialize};
use tracedrop_model::{Bytes, Content};
use tracedrop_protocol::message::Helper;
use tracedrop_protocol::{decode, encode};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Blob, MessageChannel, MessageEvent, MessagePort, ReadableStreamByobReader, ReadableStreamReadResult};

use crate::blob::{BrowserBlob, io_error};
use crate::channel::Channel;
use crate::server::ask_for_helper;
use crate::{portable, unpacking};

/// Each message wakes a thread, so a piece is much longer than the 64 KB that a browser may read at a time.
pub const PIECE_BYTES: u32 = 1 << 20;
const PIECES_AHEAD: usize = 8;

/// What the reading worker says between the pieces of a file.
#[derive(Serialize, Deserialize)]
pub enum Note {
    /// The stored bytes that were read for the next piece.
    Read(u64),
    EndsEarly,
    Failed(String),
}

impl Note {
    pub fn send(&self, channel: &Channel) {
        channel.send(&Uint8Array::from(&encode(self)[..]));
    }

    /// The stored bytes that were read, or the error that reading ended with.
    fn into_result(self) -> io::Result<u64> {
        match self {
            Self::Read(bytes) => Ok(bytes),
            Self::EndsEarly => Err(io::ErrorKind::UnexpectedEof.into()),
            Self::Failed(cause) => Err(io::Error::other(cause)),
        }
    }
}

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
            1 => spawn_local(send_plain(request.get(0).unchecked_into(), channel)),
            _ => spawn_local(unpacking::send_pieces(portable::content(&request), channel)),
        }
    };
    EventListener::new(port, "message", start_stream).forget();
    port.start();
}

/// Has the browser write straight into the pieces ("bring your own buffer"), which takes under half the processor time
/// of a plain stream. Safari cannot do that, and gets the way that compressed files take.
async fn send_plain(blob: Blob, mut channel: Channel) {
    let Ok(reader) = ReadableStreamByobReader::new(&blob.stream()) else {
        let stored = portable::read_here(Bytes::new(BrowserBlob::new(blob)));
        return unpacking::send_pieces(stored.into(), channel).await;
    };
    while let Some(used) = channel.next_request().await {
        match fill(used.map_or_else(|| ArrayBuffer::new(PIECE_BYTES), |used| used.buffer()), &reader).await {
            Ok(piece) => channel.send(&Array::of1(&piece)),
            Err(error) => Note::Failed(io_error(error).to_string()).send(&channel),
        }
    }
    JsFuture::from(reader.cancel()).await.ok();
}

/// Each read takes the buffer away, and its result brings it back.
async fn fill(mut buffer: ArrayBuffer, reader: &ReadableStreamByobReader) -> Result<Uint8Array, JsValue> {
    let (mut length, mut has_ended) = (0, false);
    while length < buffer.byte_length() && !has_ended {
        let read = reader.read_with_array_buffer_view(&Uint8Array::new_with_byte_offset(&buffer, length));
        let result: ReadableStreamReadResult = JsFuture::from(read).await?.unchecked_into();
        let filled: Uint8Array = result.get_value().unchecked_into();
        (buffer, length, has_ended) = (filled.buffer(), length + filled.length(), result.get_done() == Some(true));
    }
    Ok(Uint8Array::new_with_byte_offset_and_length(&buffer, 0, length))
}

pub struct BlobStream {
    channel: Channel,
    piece: Option<Uint8Array>,
    /// The place of the next byte in the piece.
    at: u32,
    stored_read: Rc<Cell<u64>>,
}

impl BlobStream {
    pub fn plain(blob: &Blob) -> Self {
        Self::new(&Array::of1(blob), Rc::default())
    }

    /// `None` if the other worker cannot reach the content.
    pub fn unpacked(content: &Content, stored_read: Rc<Cell<u64>>) -> Option<Self> {
        Some(Self::new(&portable::describe(content)?, stored_read))
    }

    fn new(request: &Array, stored_read: Rc<Cell<u64>>) -> Self {
        let ends = MessageChannel::new().expect_throw("workers have channels");
        let posted = READER.with(|reader| reader.post_message_with_transferable(request, &Array::of1(&ends.port2())));
        posted.expect_throw("a blob can be posted");
        let channel = Channel::new(ends.port1());
        (0..PIECES_AHEAD).for_each(|_| channel.send(&Array::new()));
        Self { channel, piece: None, at: 0, stored_read }
    }
}

impl AsyncRead for BlobStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let at = self.at;
        if let Some(used) = self.piece.take_if(|piece| piece.length() == at) {
            self.channel.send(&Array::of1(&used));
        }
        let piece = loop {
            if let Some(piece) = &self.piece {
                break piece.clone();
            }
            match ready!(self.channel.received.poll_next(context)).unwrap_or_default().dyn_into::<Uint8Array>() {
                Ok(note) => {
                    let read = decode::<Note>(&note.to_vec()).expect("the reader is this module").into_result()?;
                    self.stored_read.update(|earlier| earlier + read);
                }
                Err(message) => {
                    let message: Array = message.dyn_into().map_err(io_error)?;
                    (self.piece, self.at) = (Some(message.get(0).unchecked_into()), 0);
                }
            }
        };
        let length = buffer.len().min((piece.length() - self.at) as usize);
        piece.subarray(self.at, self.at + length as u32).copy_to(&mut buffer[..length]);
        self.at += length as u32;
        Poll::Ready(Ok(length))
    }
}
