//! Compressions and text encodings.

use async_compression::futures::bufread::{BzDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder};
use async_compression::zstd::DParameter;
use futures_lite::AsyncReadExt;
use futures_lite::io::{BufReader, Cursor};
use serde::{Deserialize, Serialize};

use super::atrace;
use super::utf16::Transcoder;
use crate::Stream;

const BUFFER_BYTES: usize = 128 << 10;
/// `zstd --long=30`, the most that a 32-bit decoder takes.
const ZSTD_WINDOW_LOG: u32 = 30;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Layer {
    Gzip,
    Zstd,
    Bzip2,
    /// What `atrace -z` writes: zlib, after so many bytes of text.
    Atrace(usize),
    /// A member of a zip, with the sum and the size that it has to unpack to unless it is cut off.
    Deflate(Option<(u32, u64)>),
    Utf16LittleEndian,
    Utf16BigEndian,
}

impl Layer {
    pub fn around(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            // pzstd starts with a frame that decoders skip.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Some(Self::Bzip2),
            [0xff, 0xfe, ..] => Some(Self::Utf16LittleEndian),
            [0xfe, 0xff, ..] => Some(Self::Utf16BigEndian),
            _ => atrace::text_length(head).map(Self::Atrace),
        }
    }

    /// Undoes `layers`, of which the outermost is first.
    pub fn decode_all(layers: &[Self], stored: Stream) -> Stream {
        layers.iter().fold(stored, |stream, layer| layer.decode(stream))
    }

    pub fn decode(self, stream: Stream) -> Stream {
        let buffered = |stream: Stream| BufReader::with_capacity(BUFFER_BYTES, stream);
        match self {
            Self::Gzip => {
                let mut decoder = GzipDecoder::new(buffered(stream));
                decoder.multiple_members(true);
                Box::pin(decoder)
            }
            Self::Zstd => {
                let mut decoder =
                    ZstdDecoder::with_params(buffered(stream), &[DParameter::window_log_max(ZSTD_WINDOW_LOG)]);
                decoder.multiple_members(true);
                Box::pin(decoder)
            }
            Self::Bzip2 => {
                let mut decoder = BzDecoder::new(buffered(stream));
                decoder.multiple_members(true);
                Box::pin(decoder)
            }
            Self::Atrace(left) => {
                Box::pin(ZlibDecoder::new(buffered(Box::pin(atrace::Skipping { source: buffered(stream), left }))))
            }
            // Framed as gzip, whose decoder then checks the sum and the size.
            Self::Deflate(whole) => {
                let header = Cursor::new([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0]);
                let trailer = whole.map(|(crc, size)| [crc.to_le_bytes(), (size as u32).to_le_bytes()].concat());
                Self::Gzip.decode(Box::pin(header.chain(stream).chain(Cursor::new(trailer.unwrap_or_default()))))
            }
            Self::Utf16LittleEndian => Box::pin(Transcoder::new(buffered(stream), u16::from_le_bytes)),
            Self::Utf16BigEndian => Box::pin(Transcoder::new(buffered(stream), u16::from_be_bytes)),
        }
    }
}
