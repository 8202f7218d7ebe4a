//! A file's content: the bytes that are stored, and the compressions and encodings that it is wrapped in.

mod atrace;
mod layer;
mod utf16;

pub use self::layer::Layer;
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

    /// Whether `stored` is a compressed file by itself, which a member of a zip is not.
    pub fn is_compressed(&self) -> bool {
        matches!(self.layers.first(), Some(Layer::Gzip | Layer::Zstd | Layer::Bzip2))
    }
}
