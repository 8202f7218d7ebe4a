//! A 64-bit ELF file, of which only the parts that are asked for are read.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{CompressionFormat, Endianness, Object, ObjectKind, ObjectSection, ReadCache, ReadRef, SectionKind};
use tracedrop_model::{BlockReader, Bytes};

const PAGE: u64 = 4096;
/// A page has 4 GB in all.
const LARGEST_SECTION: u64 = 1500 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    AArch64,
}

/// Keeps what an [`Elf`] has read, so that it can lend it out.
pub type Cache = ReadCache<BlockReader>;

pub fn cache(content: &Bytes) -> Cache {
    ReadCache::new(content.reader())
}

pub struct Elf<'a> {
    pub file: ElfFile64<'a, Endianness, &'a Cache>,
    /// The executable ones.
    segments: Vec<Segment>,
    lowest_address: u64,
    has_code: bool,
}

/// A binary that BOLT has optimised has several pieces of code, each at its own distance from its place in the file.
#[derive(Default)]
pub struct Layout(Vec<Segment>);

impl Layout {
    /// The address that symbols use for the code at `offset` in the file.
    #[inline]
    pub fn address(&self, offset: u64) -> Option<u64> {
        self.0.iter().find_map(|segment| {
            let address = segment.addresses.start.checked_add(offset.checked_sub(segment.offset)?)?;
            segment.addresses.contains(&address).then_some(address)
        })
    }
}

#[derive(Clone)]
struct Segment {
    addresses: Range<u64>,
    offset: u64,
}

/// Empty if the file has none. The error completes "cannot be used: ".
pub fn build_id_of(content: &Bytes) -> Result<Vec<u8>, String> {
    let cache = cache(content);
    Ok(Elf::parse(&cache)?.file.build_id().ok().flatten().unwrap_or_default().to_vec())
}

impl<'a> Elf<'a> {
    pub fn parse(cache: &'a Cache) -> Result<Self, String> {
        if cache.read_bytes_at(4, 2).is_ok_and(|class| class != [2, 1]) {
            return Err("it is a 32-bit or big-endian binary, and only 64-bit little-endian ones are read".into());
        }
        let file = ElfFile64::<Endianness, _>::parse(cache)
            .map_err(|error| format!("it is a binary that is damaged or cut off ({error})"))?;
        if file.kind() == ObjectKind::Relocatable {
            return Err("it is an object file. Drop the linked binary, or kallsyms for a kernel module".into());
        }
        let endian = file.endian();
        let loaded = file.elf_program_headers().iter().filter(|header| header.p_type(endian) == object::elf::PT_LOAD);
        let lowest_address = loaded.clone().map(|header| header.p_vaddr(endian)).min().unwrap_or(0);
        let segments = loaded.filter(|header| header.p_flags(endian).contains(object::elf::PF_X)).map(|header| {
            let start = header.p_vaddr(endian);
            Segment { addresses: start..start.saturating_add(header.p_memsz(endian)), offset: header.p_offset(endian) }
        });
        let has_code = file
            .section_by_name(".text")
            .is_none_or(|text| text.kind() != SectionKind::UninitializedData && text.file_range().is_some());
        Ok(Self { segments: segments.collect(), lowest_address, has_code, file })
    }

    pub fn architecture(&self) -> Option<Architecture> {
        match self.file.architecture() {
            object::Architecture::X86_64 => Some(Architecture::X86_64),
            object::Architecture::Aarch64 => Some(Architecture::AArch64),
            _ => None,
        }
    }

    /// The lowest address of all its segments.
    pub fn base_address(&self) -> u64 {
        self.lowest_address
    }

    /// A separate debug file has none.
    pub fn has_code(&self) -> bool {
        self.has_code
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.file.section_by_name(name).is_some_and(|section| section.file_range().is_some())
    }

    /// Decompressed.
    pub fn section(&self, name: &str) -> Option<Cow<'a, [u8]>> {
        let section = self.file.section_by_name(name).filter(|section| section.size() <= LARGEST_SECTION)?;
        let stored = section.compressed_data().ok().filter(|stored| stored.uncompressed_size <= LARGEST_SECTION)?;
        let reader: Box<dyn Read> = match stored.format {
            CompressionFormat::None => return Some(stored.data.into()),
            CompressionFormat::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(stored.data)),
            CompressionFormat::Zstandard => Box::new(zstd::Decoder::with_buffer(stored.data).ok()?),
            _ => return None,
        };
        let mut plain = Vec::new();
        plain.try_reserve_exact(stored.uncompressed_size as usize).ok()?;
        reader.take(stored.uncompressed_size).read_to_end(&mut plain).ok()?;
        Some(plain.into())
    }

    pub fn section_addresses(&self, name: &str) -> Option<Range<u64>> {
        let section = self.file.section_by_name(name)?;
        Some(section.address()..section.address().checked_add(section.size())?)
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.segments.iter().any(|segment| segment.addresses.contains(&address))
    }

    /// Where the code lies in the binary's file. A debug file has lost that, so it needs `code_offset`: where the
    /// recording saw the code's first page.
    pub fn layout(&self, code_offset: Option<u64>) -> Layout {
        let mut segments = self.segments.clone();
        if !self.has_code {
            let first_page = segments.first().map_or(0, |first| first.addresses.start / PAGE * PAGE);
            let bias = code_offset.map_or(self.lowest_address, |offset| first_page.wrapping_sub(offset));
            segments.iter_mut().for_each(|segment| segment.offset = segment.addresses.start.wrapping_sub(bias));
        }
        Layout(segments)
    }

    pub fn code(&self, addresses: &Range<u64>) -> Option<&'a [u8]> {
        let segment = self.segments.iter().find(|segment| segment.addresses.contains(&addresses.start))?;
        let offset = segment.offset.checked_add(addresses.start - segment.addresses.start)?;
        self.file.data().read_bytes_at(offset, addresses.end.min(segment.addresses.end) - addresses.start).ok()
    }
}
