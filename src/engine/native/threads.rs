//! The native command's threads: a pool that decodes files, and one beside a reader that unpacks its file.

use std::cell::Cell;
use std::io::{self, Cursor, Read};
use std::num::NonZero;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::task::{Context, Poll};

use futures_lite::future::{block_on, poll_fn};
use futures_lite::{AsyncRead, AsyncReadExt};
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use tracedrop_model::{Content, Decoding, DecodingSteps, Pace, Source, Stream};

use super::NativeHost;

/// Beyond this, the disk and the one thread that assembles the runs set the pace.
const MOST_THREADS: usize = 32;
/// What a main thread has, so that a file reads alike on either.
const STACK_BYTES: usize = 8 << 20;
/// Small enough to be still in the processor's cache when it is parsed.
const PIECE_BYTES: usize = 256 << 10;
const PIECES_AHEAD: usize = 8;

pub static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS));

/// `None` where the system allows no more threads.
static POOL: LazyLock<Option<ThreadPool>> =
    LazyLock::new(|| ThreadPoolBuilder::new().num_threads(*CORES).stack_size(STACK_BYTES).build().ok());

pub fn decode(file: Source) -> Option<DecodingSteps> {
    let (steps, received) = futures_channel::mpsc::unbounded();
    POOL.as_ref()?.spawn(move || {
        let reports = steps.clone();
        let pace = Pace::new(Rc::new(NativeHost::with_cores(1)), move |progress| {
            reports.unbounded_send(Decoding::Read(progress.fraction.unwrap_or(0.0))).ok();
        });
        let mut work = pin!(tracedrop_import::decode_alone(file, &pace));
        let unless_cancelled =
            poll_fn(
                |context| if steps.is_closed() { Poll::Ready(None) } else { work.as_mut().poll(context).map(Some) },
            );
        if let Some((source, runs)) = block_on(unless_cancelled) {
            steps.unbounded_send(Decoding::Done(Box::new(source), runs)).ok();
        }
    });
    Some(Box::pin(received))
}

/// Unpacked bytes, and how many stored bytes were read for them.
type Piece = io::Result<(Vec<u8>, u64)>;

pub fn unpack(content: Content, stored_read: Rc<Cell<u64>>) -> Option<Stream> {
    let (sender, pieces) = sync_channel(PIECES_AHEAD);
    std::thread::Builder::new().spawn(move || send_pieces(&content, &sender)).ok()?;
    Some(Box::pin(Unpacked { pieces, current: Cursor::default(), stored_read }))
}

/// Ends with the content, with its first error, or when nobody reads any more.
fn send_pieces(content: &Content, sender: &SyncSender<Piece>) {
    let stored_read = Rc::default();
    let mut stream = content.metered_stream(Rc::clone(&stored_read));
    loop {
        let mut bytes = vec![0; PIECE_BYTES];
        let length = block_on(stream.read(&mut bytes));
        let goes_on = matches!(length, Ok(1..));
        let piece = length.map(|length| {
            bytes.truncate(length);
            (bytes, stored_read.take())
        });
        if sender.send(piece).is_err() || !goes_on {
            return;
        }
    }
}

struct Unpacked {
    pieces: Receiver<Piece>,
    current: Cursor<Vec<u8>>,
    stored_read: Rc<Cell<u64>>,
}

impl AsyncRead for Unpacked {
    /// Blocks, as reading a file does.
    fn poll_read(mut self: Pin<&mut Self>, _: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        if self.current.position() == self.current.get_ref().len() as u64
            && let Ok(piece) = self.pieces.recv()
        {
            let (bytes, stored) = piece?;
            self.stored_read.update(|earlier| earlier + stored);
            self.current = Cursor::new(bytes);
        }
        Poll::Ready(self.current.read(buffer))
    }
}
