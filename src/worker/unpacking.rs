//! Unpacks a compressed file in the reading worker, so that the engine's worker only parses.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use futures_lite::AsyncReadExt;
use js_sys::{Array, Uint8Array};
use tracedrop_model::Content;

use crate::channel::Channel;
use crate::reader::{Note, PIECE_BYTES};

pub async fn send_pieces(content: Content, mut channel: Channel) {
    let stored_read = Rc::<Cell<u64>>::default();
    let mut stream = content.metered_stream(stored_read.clone());
    let (mut piece, mut ending) = (vec![0; PIECE_BYTES as usize], None);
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
        note.send(&channel);
        let array = used.filter(|used| used.length() as usize == length);
        let array = array.unwrap_or_else(|| Uint8Array::new_with_length(length as u32));
        array.copy_from(&piece[..length]);
        channel.send(&Array::of1(&array));
    }
}
