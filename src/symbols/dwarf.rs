//! Lines and inlined functions from DWARF.

use std::borrow::Cow;

use addr2line::gimli::{self, DwarfSections, EndianSlice, LittleEndian, SectionId};

use crate::demangle;
use crate::elf::Elf;

/// The sections that [`Lines`] borrows.
pub struct Sections<'a> {
    own: DwarfSections<Cow<'a, [u8]>>,
    shared: Option<DwarfSections<Cow<'a, [u8]>>>,
}

pub struct Lines<'a>(addr2line::Context<EndianSlice<'a, LittleEndian>>);

#[derive(Default)]
pub struct SourceFrame<'a> {
    pub name: String,
    pub file: &'a str,
    pub line: u32,
}

impl<'a> Sections<'a> {
    /// `shared` is the file into which `dwz` moved what several debug files have in common.
    pub fn read(elf: &Elf<'a>, shared: Option<&Elf<'a>>) -> Self {
        Self { own: load(elf), shared: shared.map(load) }
    }

    pub fn lines(&self) -> Option<Lines<'_>> {
        let dwarf = self.own.borrow_with_sup(self.shared.as_ref(), |section| EndianSlice::new(section, LittleEndian));
        addr2line::Context::from_dwarf(dwarf).ok().map(Lines)
    }
}

fn load<'a>(elf: &Elf<'a>) -> DwarfSections<Cow<'a, [u8]>> {
    use SectionId::*;
    let Ok(sections) = DwarfSections::load(|id| {
        let is_needed = !matches!(id, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugTypes | DebugNames);
        Ok::<_, std::convert::Infallible>(is_needed.then(|| elf.section(id.name())).flatten().unwrap_or_default())
    });
    sections
}

impl Lines<'_> {
    /// The physical function first, then each that is inlined into the one before. Empty when nothing is known.
    pub fn frames(&self, address: u64) -> Vec<SourceFrame<'_>> {
        // Where the functions cannot be read, as with split DWARF, the line table may still be whole.
        self.inlined_frames(address).unwrap_or_else(|_| {
            let place = self.0.find_location(address).ok().flatten();
            place.map(|place| frame(String::new(), Some(place))).into_iter().collect()
        })
    }

    fn inlined_frames(&self, address: u64) -> gimli::Result<Vec<SourceFrame<'_>>> {
        let mut found = self.0.find_frames(address).skip_all_loads()?;
        let mut frames = Vec::new();
        while let Some(next) = found.next()? {
            let name = next.function.as_ref().map(|function| function.raw_name()).transpose()?.unwrap_or_default();
            frames.push(frame(demangle(&name).into_owned(), next.location));
        }
        frames.reverse();
        Ok(frames)
    }
}

fn frame(name: String, place: Option<addr2line::Location>) -> SourceFrame {
    let (file, line) = place.map_or((None, None), |place| (place.file, place.line));
    SourceFrame { name, file: file.unwrap_or_default(), line: line.unwrap_or(0) }
}
