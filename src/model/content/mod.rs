//! A file's content: the bytes that are stored, and the compressions and encodings that it is wrapped in.

mod atrace;
mod layer;
mod metered;
mod utf16;

use std::cell::Cell;
use std::rc::Rc;

pub use self::layer::Layer;
pub use self::metered::metered;
use crate::{Bytes, Stream};

#[derive(Clone)]
pub struct Content {
    pub stored: Bytes,
    /// Outermost first.
    pub layers: Vec<Layer>,
}

impl From<Bytes> for Content {
    fn from(stored: Bytes) -> Self {
        Self { stored, layers: Vec::new() }
    }
}

impl Content {
    /// The content from its start, unpacked.
    pub fn stream(&self) -> Stream {
        Layer::decode_all(&self.layers, self.stored.stream())
    }

    /// As [`Self::stream`], with the number of stored bytes that were read for it added to `stored_read`.
    pub fn metered_stream(&self, stored_read: Rc<Cell<u64>>) -> Stream {
        Layer::decode_all(&self.layers, metered(self.stored.stream(), stored_read))
    }

    /// A guess at its unpacked size, as traces shrink to about a tenth.
    pub fn likely_size(&self) -> u64 {
        self.stored.size().saturating_mul(if self.layers.is_empty() { 1 } else { 10 })
    }

    /// Whether `stored` is a compressed file by itself, which a member of a zip is not.
    pub fn is_compressed(&self) -> bool {
        matches!(self.layers.first(), Some(Layer::Gzip | Layer::Zstd | Layer::Bzip2))
    }
}
