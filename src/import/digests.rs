//! Hashes files while their readers read them, so that a run's key costs no second pass over its files.

use std::cell::{Cell, RefCell};
use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use futures_lite::AsyncRead;
use rustc_hash::FxHashMap;
use tracedrop_base::RunKey;
use tracedrop_model::{Blob, Bytes, Content, Digest, Pace, Stream};

/// A reader that seeks forward by no more than this has the bytes between read for it, so that hashing can keep up.
const LONGEST_GAP: u64 = 1 << 20;

/// The files that the current reader has begun to read.
#[derive(Default)]
pub struct Digests(RefCell<Option<FxHashMap<Place, Rc<File>>>>);

type Place = (usize, Range<u64>);

struct File {
    /// Keeps the place from becoming another file's.
    stored: Bytes,
    digest: SharedDigest,
    /// Whether a stream has reached the end, or the damage that ends the content.
    has_ended: Cell<bool>,
    /// A stream that its reader left before the end, with its offset. Starting again would unpack the file twice.
    rest: RefCell<Option<(u64, Stream)>>,
}

/// It is `None` once the reader is done, since the bytes of a database or a binary are read for long after that.
#[derive(Clone)]
struct SharedDigest(Arc<Mutex<Option<Box<Digest>>>>);

impl SharedDigest {
    fn lock(&self) -> MutexGuard<'_, Option<Box<Digest>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, offset: u64, bytes: &[u8]) {
        self.lock().iter_mut().for_each(|digest| digest.add(offset, bytes));
    }
}

impl Digests {
    pub fn begin(&self) {
        self.0.replace(Some(FxHashMap::default()));
    }

    pub fn end(&self) {
        self.0.take().into_iter().flatten().for_each(|(_, file)| *file.digest.lock() = None);
    }

    fn file(&self, stored: &Bytes) -> Option<Rc<File>> {
        let new = || {
            let digest = SharedDigest(Arc::new(Mutex::new(Some(Box::default()))));
            Rc::new(File { stored: stored.clone(), digest, has_ended: Cell::new(false), rest: RefCell::default() })
        };
        Some(self.0.borrow_mut().as_mut()?.entry(stored.place()).or_insert_with(new).clone())
    }

    /// `content` is the unpacked content of `stored`, from its start.
    pub fn watch_stream(&self, stored: &Bytes, content: Stream) -> Stream {
        let Some(file) = self.file(stored) else { return content };
        Box::pin(HashingStream { stream: Some(content), offset: 0, digest: file.digest.clone(), whole: Some(file) })
    }

    /// For a file that has no layers, and is read by seeking.
    pub fn watch_bytes(&self, stored: &Bytes) -> Bytes {
        let Some(file) = self.file(stored) else { return stored.clone() };
        Bytes::new(HashingBlob { bytes: file.stored.clone(), digest: file.digest.clone() })
    }

    pub fn is_whole(&self, content: &Content) -> bool {
        self.file(&content.stored).is_some_and(|file| file.has_ended.get())
    }

    /// Reads what the reader left out. A file that cannot be read to its end is known by what came before the damage.
    pub async fn finish(&self, content: &Content, pace: &Pace) -> RunKey {
        let file = self.file(&content.stored);
        let mut digest = file.as_ref().and_then(|file| file.digest.lock().take()).unwrap_or_default();
        let rest = match file {
            Some(file) if file.has_ended.get() => return digest.key(),
            file => file.and_then(|file| file.rest.take()),
        };
        let (offset, stream) = rest.unwrap_or_else(|| match content.layers[..] {
            [] => (digest.length(), content.stored.slice(digest.length(), u64::MAX).stream()),
            _ => (0, content.stream()),
        });
        drop(digest.add_rest(offset, stream, pace).await);
        digest.key()
    }
}

struct HashingStream {
    /// Taken only when this is dropped.
    stream: Option<Stream>,
    offset: u64,
    digest: SharedDigest,
    /// If the stream runs from the file's start to its end.
    whole: Option<Rc<File>>,
}

impl AsyncRead for HashingStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let Some(stream) = self.stream.as_mut().filter(|_| !buffer.is_empty()) else { return Poll::Ready(Ok(0)) };
        let outcome = ready!(stream.as_mut().poll_read(context, buffer));
        if let Ok(length @ 1..) = outcome {
            self.digest.add(self.offset, &buffer[..length]);
            self.offset += length as u64;
        } else if let Some(file) = &self.whole {
            file.has_ended.set(true);
        }
        Poll::Ready(outcome)
    }
}

impl Drop for HashingStream {
    fn drop(&mut self) {
        if let Some(file) = self.whole.as_ref().filter(|file| !file.has_ended.get()) {
            file.rest.replace(self.stream.take().map(|stream| (self.offset, stream)));
        }
    }
}

struct HashingBlob {
    bytes: Bytes,
    digest: SharedDigest,
}

impl HashingBlob {
    /// If the gap cannot be read, the digest stays behind, and the failure shows when it is finished.
    fn catch_up(&self, offset: u64) {
        if let Some(digest) = &mut *self.digest.lock()
            && let Some(length @ 1..=LONGEST_GAP) = offset.checked_sub(digest.length())
        {
            let (start, mut gap) = (digest.length(), vec![0; length as usize]);
            let filled = self.bytes.read_at(start, &mut gap).unwrap_or(0);
            digest.add(start, &gap[..filled]);
        }
    }
}

impl Blob for HashingBlob {
    fn size(&self) -> u64 {
        self.bytes.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.catch_up(offset);
        self.bytes.read_at(offset, buffer).map(|_| self.digest.add(offset, buffer))
    }

    fn stream(&self, range: Range<u64>) -> Option<Stream> {
        let stream = Some(self.bytes.slice(range.start, range.end - range.start).fast_stream()?);
        self.catch_up(range.start);
        Some(Box::pin(HashingStream { stream, offset: range.start, digest: self.digest.clone(), whole: None }))
    }
}
