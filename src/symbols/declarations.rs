//! The source file that defines a function: its `DW_AT_decl_file` (DWARF 5, section 2.14), which addr2line does not read.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use addr2line::gimli::{self, AttributeValue, DebugInfoOffset, Dwarf, Unit, UnitHeader, UnitOffset, UnitRef};
use rustc_hash::FxHashMap;

use crate::dwarf::Section;

/// An inlined call refers to its function, and that to its declaration. A longer chain is a cycle in a damaged file.
const MOST_REFERENCES: usize = 8;

/// The units of one file, in order. Each is parsed when something first refers to it.
type Units<'a> = OnceCell<Vec<(UnitHeader<Section<'a>>, OnceCell<Option<Box<Unit<Section<'a>>>>>)>>;

pub struct Declarations<'a> {
    dwarf: Arc<Dwarf<Section<'a>>>,
    own_units: Units<'a>,
    /// Of the file into which `dwz` moved what several debug files have in common.
    shared_units: Units<'a>,
    known: RefCell<FxHashMap<DebugInfoOffset, Option<Rc<str>>>>,
}

impl<'a> Declarations<'a> {
    pub fn new(dwarf: Arc<Dwarf<Section<'a>>>) -> Self {
        Self { dwarf, own_units: OnceCell::new(), shared_units: OnceCell::new(), known: RefCell::default() }
    }

    /// `entry` is a function, or an inlined call of one.
    pub fn file(&self, unit: UnitRef<Section<'a>>, entry: UnitOffset) -> Option<Rc<str>> {
        let mut known = self.known.borrow_mut();
        known.entry(entry.to_debug_info_offset(&unit.header)?).or_insert_with(|| self.follow(unit, entry)).clone()
    }

    fn follow<'b>(&'b self, mut unit: UnitRef<'b, Section<'a>>, mut offset: UnitOffset) -> Option<Rc<str>> {
        let mut is_shared = false;
        for _ in 0..MOST_REFERENCES {
            let entry = unit.entry(offset).ok()?;
            if let Some(AttributeValue::FileIndex(file)) = entry.attr_value(gimli::DW_AT_decl_file) {
                return path_of(unit, file).map(Into::into);
            }
            let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
            (unit, offset) = match origin.or_else(|| entry.attr_value(gimli::DW_AT_specification))? {
                AttributeValue::UnitRef(offset) => (unit, offset),
                // Link-time optimisation inlines functions of other units.
                AttributeValue::DebugInfoRef(offset) => self.find(offset, is_shared)?,
                AttributeValue::DebugInfoRefSup(offset) => {
                    is_shared = true;
                    self.find(offset, is_shared)?
                }
                _ => return None,
            };
        }
        None
    }

    fn find(&self, offset: DebugInfoOffset, is_shared: bool) -> Option<(UnitRef<'_, Section<'a>>, UnitOffset)> {
        let (dwarf, units) =
            if is_shared { (self.dwarf.sup()?, &self.shared_units) } else { (&*self.dwarf, &self.own_units) };
        let units = units.get_or_init(|| {
            let mut headers = dwarf.units();
            std::iter::from_fn(|| Some((headers.next().ok()??, OnceCell::new()))).collect()
        });
        let after = units.partition_point(|(header, _)| header.debug_info_offset() <= Some(offset));
        let (header, unit) = units[..after].last()?;
        let unit = unit.get_or_init(|| dwarf.unit(*header).ok().map(Box::new)).as_ref()?;
        Some((unit.unit_ref(dwarf), offset.to_unit_offset(header)?))
    }
}

/// Spelled as addr2line spells the files of lines: within the unit's folder, unless a later part is absolute.
fn path_of(unit: UnitRef<Section>, file: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(file)?;
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let parts = folder.into_iter().chain([file.path_name()]).filter_map(|part| unit.attr_string(part).ok());
    let mut path = String::new();
    for part in unit.comp_dir.into_iter().chain(parts).map(|part| part.to_string_lossy()) {
        if part.starts_with(['/', '\\']) || matches!(part.get(1..3), Some(":/" | ":\\")) {
            path.clear();
        } else if !path.is_empty() && !path.ends_with('/') {
            path.push('/');
        }
        path += &part;
    }
    Some(path)
}
