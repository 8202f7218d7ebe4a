//! Lines and inlined functions from DWARF.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use addr2line::gimli::{self, DwarfSections, EndianSlice, LittleEndian, SectionId};
use tracedrop_model::FrameText;

use crate::declarations::Declarations;
use crate::demangle;
use crate::elf::Elf;

pub type Section<'a> = EndianSlice<'a, LittleEndian>;

/// The sections that [`Lines`] borrows.
pub struct Sections<'a> {
    own: DwarfSections<Cow<'a, [u8]>>,
    shared: Option<DwarfSections<Cow<'a, [u8]>>>,
}

pub struct Lines<'a> {
    context: addr2line::Context<Section<'a>>,
    declarations: Declarations<'a>,
}

#[derive(Default)]
pub struct SourceFrame<'a> {
    pub name: String,
    pub file: &'a str,
    pub line: u32,
    /// The file that defines the function, where the debug information says so.
    function_file: Option<Rc<str>>,
}

impl SourceFrame<'_> {
    pub fn text(&self) -> FrameText<'_> {
        let function_file = Some(self.function_file.as_deref().unwrap_or_default());
        FrameText { name: &self.name, file: self.file, line: self.line, first_line: 0, function_file }
    }
}

impl<'a> Sections<'a> {
    /// `shared` is the file into which `dwz` moved what several debug files have in common.
    pub fn read(elf: &Elf<'a>, shared: Option<&Elf<'a>>) -> Self {
        Self { own: load(elf), shared: shared.map(load) }
    }

    pub fn lines(&self) -> Option<Lines<'_>> {
        let dwarf = self.own.borrow_with_sup(self.shared.as_ref(), |section| EndianSlice::new(section, LittleEndian));
        let dwarf = Arc::new(dwarf);
        let context = addr2line::Context::from_arc_dwarf(dwarf.clone()).ok()?;
        Some(Lines { context, declarations: Declarations::new(dwarf) })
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
            let place = self.context.find_location(address).ok().flatten();
            place.map(|place| frame(String::new(), Some(place))).into_iter().collect()
        })
    }

    /// The file of the function that starts at `address`. Assembly code declares no functions, but it has lines.
    pub fn file_at(&self, address: u64) -> Rc<str> {
        let physical = self.frames(address).into_iter().next().unwrap_or_default();
        physical.function_file.unwrap_or_else(|| physical.file.into())
    }

    fn inlined_frames(&self, address: u64) -> gimli::Result<Vec<SourceFrame<'_>>> {
        let mut found = self.context.find_frames(address).skip_all_loads()?;
        let (unit, mut frames) = (self.context.find_dwarf_and_unit(address).skip_all_loads(), Vec::new());
        while let Some(next) = found.next()? {
            let name = next.function.as_ref().map(|function| function.raw_name()).transpose()?.unwrap_or_default();
            let declared = unit.zip(next.dw_die_offset).and_then(|(unit, entry)| self.declarations.file(unit, entry));
            frames.push(SourceFrame { function_file: declared, ..frame(demangle(&name).into_owned(), next.location) });
        }
        frames.reverse();
        Ok(frames)
    }
}

fn frame(name: String, place: Option<addr2line::Location>) -> SourceFrame {
    let (file, line) = place.map_or((None, None), |place| (place.file, place.line));
    SourceFrame { name, file: file.unwrap_or_default(), line: line.unwrap_or(0), function_file: None }
}
