//! Unpacks a compressed file in the reading worker, so that the engine's worker only parses.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use futures_lite::AsyncReadExt;
use js_sys::{Array, Uint8Array};
use serde::{Deserialize, Serialize};
use tracedrop_model::Content;
use tracedrop_protocol::encode;

use crate::channel::Channel;

const PIECE_BYTES: usize = 1 << 20;
pub const PIECES_AHEAD: usize = 8;

/// What the reading worker says between the pieces of a file.
#[derive(Serialize, Deserialize)]
pub enum Note {
    /// The stored bytes that were read for the next piece.
    Read(u64),
    EndsEarly,
    Failed(String),
}

impl Note {
    /// The stored bytes that were read, or the error that unpacking ended with.
    pub fn into_result(self) -> io::Result<u64> {
        match self {
            Self::Read(bytes) => Ok(bytes),
            Self::EndsEarly => Err(io::ErrorKind::UnexpectedEof.into()),
            Self::Failed(cause) => Err(io::Error::other(cause)),
        }
    }
}

pub async fn send_pieces(content: Content, mut channel: Channel) {
    let stored_read = Rc::<Cell<u64>>::default();
    let (mut stream, mut piece, mut ending) = (content.metered_stream(stored_read.clone()), vec![0; PIECE_BYTES], None);
    while let Some(used) = channel.next_request().await {
        let mut length = 0;
        while length < piece.len() && ending.is_none() {
            match stream.read(&mut piece[length..]).await {
                Ok(more @ 1..) => length += more,
                last => ending = Some(last),
            }
        }
        let note = match &ending {
            Some(Err(error)) if length == 0 && error.kind() == io::ErrorKind::UnexpectedEof => Note::EndsEarly,
            Some(Err(error)) if length == 0 => Note::Failed(error.to_string()),
            _ => Note::Read(stored_read.take()),
        };
        channel.send(&Uint8Array::from(&encode(&note)[..]));
        channel.send(&batch_of(&piece[..length], used));
    }
}

/// Fills the array of a `used` batch again if it fits, since a new one has to be mapped and zeroed first.
fn batch_of(bytes: &[u8], used: Vec<Uint8Array>) -> Array {
    match &used[..] {
        _ if bytes.is_empty() => Array::new(),
        [array] if array.length() as usize == bytes.len() => {
            array.copy_from(bytes);
            Array::of1(array)
        }
        _ => Array::of1(&Uint8Array::from(bytes)),
    }
}
