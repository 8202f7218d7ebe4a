//! The entries of a zip: from the directory at its end or, if that is lost, from the header before each.

use std::io::{self, Read, Seek, SeekFrom};

use tracedrop_model::{Bytes, Layer};
use zip::result::{ZipError, ZipResult};
use zip::{CompressionMethod, ZipArchive};

use super::MOST_FILES;
use crate::job::Job;
use crate::kernel::unsigned;
use crate::window::Window;

pub const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const LOCAL_HEADER_BYTES: usize = 30;
const IS_ENCRYPTED: u64 = 1;
/// A zip that was written to a stream has each member's sum and sizes after it.
const HAS_DESCRIPTOR: u64 = 1 << 3;
const DESCRIPTOR: &[u8] = b"PK\x07\x08";
const DESCRIPTOR_BYTES: usize = 16;
/// The extra field with sizes of 64 bits.
const WIDE_SIZES: &[u8] = &[1, 0, 16, 0];

pub struct Entry {
    pub name: Vec<u8>,
    pub stored: Bytes,
    method: u16,
    is_encrypted: bool,
    /// The sum and the size of the content, unless the member is cut off.
    whole: Option<(u32, u64)>,
}

impl Entry {
    /// The error is why it cannot be unpacked.
    pub fn layer(&self) -> Result<Option<Layer>, String> {
        match self.method {
            _ if self.is_encrypted => Err("it is encrypted; unpack the archive with its password first".into()),
            0 => Ok(None),
            8 => Ok(Some(Layer::Deflate(self.whole))),
            93 => Ok(Some(Layer::Zstd)),
            method => Err(format!("it is packed with zip method {method}; unpack the archive first")),
        }
    }
}

pub fn by_directory(content: &Bytes) -> ZipResult<Vec<Entry>> {
    // By number, since the crate names only the methods that it is built to decode.
    #[expect(deprecated)]
    let number = CompressionMethod::to_u16;
    let mut archive = ZipArchive::new(content.reader())?;
    // This directory is that of a zip inside ours.
    if archive.offset() > 0 {
        return Err(ZipError::FileNotFound);
    }
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index)?;
        let Some(start) = file.data_start().filter(|_| file.is_file()) else { continue };
        entries.push(Entry {
            name: file.name()?.as_bytes().to_vec(),
            stored: content.slice(start, file.compressed_size()),
            method: number(file.compression()),
            is_encrypted: file.encrypted(),
            whole: Some((file.crc32(), file.size())),
        });
    }
    Ok(entries)
}

/// The entries up to the damage, and the offset of that.
pub async fn by_local_headers(content: &Bytes, job: &Job<'_>) -> (Vec<Entry>, u64) {
    let (mut reader, mut entries, mut reached) = (content.reader(), Vec::new(), 0);
    while entries.len() <= MOST_FILES
        && let Ok(header) = LocalHeader::read(&mut reader, reached)
    {
        let rest = content.slice(header.end, u64::MAX);
        let sizes = if header.flags & HAS_DESCRIPTOR == 0 { Some(header.sizes) } else { descriptor(&rest, job).await };
        let sizes = sizes.filter(|sizes| sizes.stored <= rest.size());
        let stored = rest.slice(0, sizes.map_or(u64::MAX, |sizes| sizes.stored));
        reached = header.end + stored.size() + sizes.map_or(0, |sizes| sizes.descriptor);
        if !header.name.ends_with(b"/") {
            entries.push(Entry {
                name: header.name,
                stored,
                method: header.method,
                is_encrypted: header.flags & IS_ENCRYPTED != 0,
                whole: sizes.map(|sizes| (sizes.crc, sizes.unpacked)),
            });
        }
        job.breathe().await;
    }
    (entries, reached)
}

#[derive(Clone, Copy)]
struct Sizes {
    crc: u32,
    stored: u64,
    unpacked: u64,
    descriptor: u64,
}

struct LocalHeader {
    flags: u64,
    method: u16,
    sizes: Sizes,
    name: Vec<u8>,
    end: u64,
}

fn number(bytes: &[u8], at: usize, length: usize) -> u64 {
    bytes.get(at..at + length).map_or(0, |bytes| unsigned(bytes, false))
}

impl LocalHeader {
    fn read(reader: &mut (impl Read + Seek), offset: u64) -> io::Result<Self> {
        reader.seek(SeekFrom::Start(offset))?;
        let mut fixed = [0; LOCAL_HEADER_BYTES];
        reader.read_exact(&mut fixed)?;
        if !fixed.starts_with(LOCAL_HEADER) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let [mut name, mut extra] = [26, 28].map(|at| vec![0; number(&fixed, at, 2) as usize]);
        reader.read_exact(&mut name)?;
        reader.read_exact(&mut extra)?;
        let [crc, mut stored, mut unpacked] = [14, 18, 22].map(|at| number(&fixed, at, 4));
        if let Some(field) = memchr::memmem::find(&extra, WIDE_SIZES).filter(|_| stored == u32::MAX.into()) {
            [unpacked, stored] = [4, 12].map(|at| number(&extra, field + at, 8));
        }
        let sizes = Sizes { crc: crc as u32, stored, unpacked, descriptor: 0 };
        let (flags, method) = (number(&fixed, 6, 2), number(&fixed, 8, 2) as u16);
        Ok(Self { flags, method, sizes, name, end: reader.stream_position()? })
    }
}

/// Finds the end of the member that leads `rest`: the first descriptor that states its own distance from the start.
async fn descriptor(rest: &Bytes, job: &Job<'_>) -> Option<Sizes> {
    let mut window = Window::new(rest.stream(), job);
    while window.fill().await {
        let (bytes, offset) = (window.bytes(), window.offset());
        let is_own = |at: &usize| {
            at + DESCRIPTOR_BYTES <= bytes.len() && number(bytes, at + 8, 4) as u32 == (offset + *at as u64) as u32
        };
        if let Some(at) = memchr::memmem::find_iter(bytes, DESCRIPTOR).find(is_own) {
            let (stored, mut fields) = (offset + at as u64, [0; 24]);
            let length = rest.read_at(stored, &mut fields).ok()?;
            // Only what follows tells how wide its sizes are.
            let width = if length == fields.len() && !fields[DESCRIPTOR_BYTES..].starts_with(b"PK") { 8 } else { 4 };
            let (crc, unpacked) = (number(&fields, 4, 4) as u32, number(&fields, 8 + width, width));
            return Some(Sizes { crc, stored, unpacked, descriptor: 8 + 2 * width as u64 });
        }
        window.consume(bytes.len().saturating_sub(DESCRIPTOR_BYTES));
    }
    None
}
