//! What an ELF file says about the other files that describe its code. A program that can search a disk follows these.

use object::Object;
use tracedrop_model::{Bytes, Source};

use crate::dwarf::Sections;
use crate::elf::{self, Elf};
use crate::resolve::ModuleFiles;

pub struct ElfLinks {
    /// Empty if the file has none.
    pub build_id: Vec<u8>,
    /// A separate debug file has none.
    pub has_code: bool,
    pub has_lines: bool,
    /// `.gnu_debuglink`: the name of its debug file, and the CRC-32 of that file.
    pub debug_file: Option<(String, u32)>,
    /// `.gnu_debugaltlink`: the path and the build id of the file into which `dwz` moved some debug information.
    pub shared_file: Option<(String, Vec<u8>)>,
}

impl ElfLinks {
    /// `None` for anything but an ELF file that we can read.
    pub fn read(content: &Bytes) -> Option<Self> {
        let cache = elf::cache(content);
        let elf = Elf::parse(&cache).ok()?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Some(Self {
            build_id: elf.file.build_id().ok().flatten().unwrap_or_default().to_vec(),
            has_code: elf.has_code(),
            has_lines: elf.has_section(".debug_line"),
            debug_file: elf.file.gnu_debuglink().ok().flatten().map(|(name, crc)| (text(name), crc)),
            shared_file: elf.file.gnu_debugaltlink().ok().flatten().map(|(path, id)| (text(path), id.to_vec())),
        })
    }
}

/// The source files that the debug information in `content` names for the code at `addresses`, each once.
pub fn source_paths(content: &Bytes, addresses: impl Iterator<Item = u64>, sources: &[Source]) -> Vec<String> {
    let cache = elf::cache(content);
    let Ok(elf) = Elf::parse(&cache) else { return Vec::new() };
    let shared = ModuleFiles::shared_by(Some(&elf), sources);
    let shared = shared.parse();
    let sections = Sections::read(&elf, shared.first().map(|(_, elf)| elf));
    let Some(lines) = sections.lines() else { return Vec::new() };
    let frames = addresses.flat_map(|address| lines.frames(address));
    let paths: std::collections::BTreeSet<_> = frames.map(|frame| frame.file).collect();
    paths.into_iter().map(str::to_owned).collect()
}
