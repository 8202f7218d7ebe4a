//! A run's key, which is a hash of its files' content.
//!
//! Users store keys, so every release must give the same ones. A file's digest is the 128-bit XXH3 of its unpacked
//! content, with no seed, as `xxhsum -H2` prints it (<https://github.com/Cyan4973/xxHash/blob/dev/doc/xxhash_spec.md>).
//! A run's key is the wrapping sum of its files' digests, so it does not depend on the order in which they arrive.

use std::io;
use std::sync::{Arc, OnceLock};

use futures_lite::AsyncReadExt;
use futures_lite::io::AssertAsync;
use tracedrop_base::RunKey;
use xxhash_rust::xxh3::Xxh3Default;

use crate::{Bytes, Pace, Stream};

const STEP_BYTES: usize = 256 << 10;

/// The hash of as much of a file as has been seen, from its start.
#[derive(Clone, Default)]
pub struct Digest {
    hasher: Xxh3Default,
    length: u64,
}

impl Digest {
    /// For something that is told apart by its place, as the second run of a file is: the digest of the key's 16
    /// big-endian bytes followed by `place`.
    pub fn of_place(key: RunKey, place: &str) -> RunKey {
        let mut digest = Self::default();
        digest.add(0, &[&key.0.to_be_bytes(), place.as_bytes()].concat());
        digest.key()
    }

    /// How many bytes have been hashed.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Hashes the part of `bytes`, which lie at `offset` in the file, that continues what has been hashed.
    pub fn add(&mut self, offset: u64, bytes: &[u8]) {
        let seen = self.length.checked_sub(offset).and_then(|seen| usize::try_from(seen).ok());
        if let Some(new) = seen.and_then(|seen| bytes.get(seen..)) {
            self.hasher.update(new);
            self.length += new.len() as u64;
        }
    }

    /// Hashes the rest of the file from `stream`, which has reached `offset`.
    pub async fn add_rest(&mut self, mut offset: u64, mut stream: Stream, pace: &Pace) -> io::Result<()> {
        let mut buffer = vec![0; STEP_BYTES];
        while let length @ 1.. = stream.read(&mut buffer).await? {
            self.add(offset, &buffer[..length]);
            offset += length as u64;
            pace.breathe().await;
        }
        Ok(())
    }

    pub fn key(&self) -> RunKey {
        RunKey(self.hasher.digest128())
    }
}

/// A key that may not have been worked out yet. A large database is opened without reading it, and so its key waits
/// until something needs it.
#[derive(Clone, Default)]
pub struct LazyKey {
    known: Arc<OnceLock<RunKey>>,
    unread: Vec<Bytes>,
}

impl From<RunKey> for LazyKey {
    fn from(key: RunKey) -> Self {
        Self { known: Arc::new(key.into()), unread: Vec::new() }
    }
}

impl LazyKey {
    pub fn of_unread(files: Vec<Bytes>) -> Self {
        Self { known: Arc::default(), unread: files }
    }

    /// `None` for a large database whose key has not been [read](Self::read), and for a run that is no recording.
    pub fn known(&self) -> Option<RunKey> {
        self.known.get().copied()
    }

    /// Reads the files if that is still needed. `None` if they can no longer be read.
    pub async fn read(&self, pace: &Pace) -> Option<RunKey> {
        if self.unread.is_empty() || self.known().is_some() {
            return self.known();
        }
        let mut key = RunKey::default();
        for file in &self.unread {
            let mut digest = Digest::default();
            digest.add_rest(0, Box::pin(AssertAsync::new(file.reader())), pace).await.ok()?;
            key = key + digest.key();
        }
        Some(*self.known.get_or_init(|| key))
    }
}
