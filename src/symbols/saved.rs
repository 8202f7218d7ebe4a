//! What a saved page keeps of binaries that it leaves out: the frames resolved from them, and their unwinding tables.

use std::fmt::Write as _;
use std::io::{self, Read, Write};

use object::read::elf::FileHeader;
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;
use tracedrop_base::Role;
use tracedrop_json::{Value, quote_into};
use tracedrop_model::{Bytes, FrameText, LocationIx, ModuleIx, Source, Stacks};
use tracedrop_trace::OpenRun;

use crate::elf::{self, Elf};

const FRAMES_START: &str = r#"{"tracedrop_frames":"#;
/// In the padding of an ELF file's identification.
const TABLES_MARK: (usize, &[u8]) = (9, b"unwind\0");
const KEPT_SECTIONS: [&str; 5] = [".shstrtab", ".note.gnu.build-id", ".eh_frame", ".eh_frame_hdr", ".debug_frame"];

pub fn is_saved_frames(head: &[u8]) -> bool {
    head.starts_with(FRAMES_START.as_bytes())
}

pub fn is_unwind_tables(head: &[u8]) -> bool {
    head.starts_with(b"\x7fELF") && head.get(TABLES_MARK.0..).is_some_and(|rest| rest.starts_with(TABLES_MARK.1))
}

/// The name of the file that supplies `run`'s events.
fn recording_of<'a>(run: &OpenRun, sources: &'a [Source]) -> &'a str {
    let is_recording = |source: &&Source| source.run == Some(run.id) && source.role == Role::Events;
    sources.iter().find(is_recording).map_or("", |source| &source.name)
}

/// The locations that can be resolved, each with its module's path, its address and whether that is a return address.
fn places(stacks: &Stacks) -> impl Iterator<Item = (LocationIx, ModuleIx, (&str, u64, bool))> {
    (0..).map(LocationIx).zip(&stacks.locations).filter_map(|(at, location)| {
        let module = location.module?;
        Some((at, module, (&*stacks.modules[module.index()].path, location.address?, location.is_return)))
    })
}

/// JSON with every location of `run` that other files said more of, if there are any.
pub fn saved_frames(run: &OpenRun, sources: &[Source]) -> Option<String> {
    let (stacks, resolved) = (&run.stacks, run.stacks.resolved.as_ref()?);
    let mut json = FRAMES_START.to_owned();
    quote_into(&mut json, recording_of(run, sources));
    json += r#","locations":["#;
    let empty = json.len();
    for (at, _, (module, recorded, is_return)) in places(stacks) {
        let frames = resolved.at(at).iter().map(|&frame| resolved.text(frame));
        let address = resolved.address(at).unwrap_or(recorded);
        if address == recorded && frames.clone().eq(stacks.recorded.at(at).iter().map(|&it| stacks.recorded.text(it))) {
            continue;
        }
        json += if json.len() == empty { r#"{"module":"# } else { r#",{"module":"# };
        quote_into(&mut json, module);
        write!(json, r#","recorded":"{recorded:x}","is_return":{is_return},"address":"{address:x}","frames":["#)
            .ok()?;
        for (number, frame) in frames.enumerate() {
            json += if number == 0 { r#"{"name":"# } else { r#",{"name":"# };
            quote_into(&mut json, frame.name);
            json += r#","file":"#;
            quote_into(&mut json, frame.file);
            json += r#","function_file":"#;
            quote_into(&mut json, frame.function_file.unwrap_or(frame.file));
            write!(json, r#","line":{}}}"#, frame.line).ok()?;
        }
        json += "]}";
    }
    (json.len() > empty).then(|| json + "]}")
}

pub struct SavedLocation {
    pub location: LocationIx,
    pub module: ModuleIx,
    pub address: u64,
    /// Never empty.
    pub frames: Vec<SavedFrame>,
}

pub struct SavedFrame {
    name: String,
    file: String,
    /// Empty in a page that version 0.1.0 saved.
    function_file: String,
    line: u32,
}

impl SavedFrame {
    pub fn text(&self) -> FrameText<'_> {
        let Self { name, file, function_file, line } = self;
        FrameText { name, file, line: *line, first_line: 0, function_file: Some(function_file) }
    }
}

/// What `json`, from [`saved_frames`], says of `run`.
pub fn read_frames(json: &str, run: &OpenRun, sources: &[Source]) -> Vec<SavedLocation> {
    let document = Value::new(json.as_bytes());
    if document.get("tracedrop_frames").is_none_or(|name| name.text() != recording_of(run, sources)) {
        return Vec::new();
    }
    let known: FxHashMap<_, _> = places(&run.stacks).map(|(at, module, place)| (place, (at, module))).collect();
    let read = |saved: Value| {
        let address = |key| u64::from_str_radix(&saved.get(key)?.text(), 16).ok();
        let (path, is_return) = (saved.get("module")?.text(), saved.get("is_return")?.raw() == b"true");
        let &(location, module) = known.get(&(&*path, address("recorded")?, is_return))?;
        let frames = saved.get("frames")?.items().map(|frame| {
            let text = |key| Some(frame.get(key)?.text().into_owned());
            Some(SavedFrame {
                name: text("name")?,
                file: text("file")?,
                function_file: text("function_file").unwrap_or_default(),
                line: frame.get("line")?.integer()?.try_into().ok()?,
            })
        });
        let frames = frames.collect::<Option<Vec<_>>>().filter(|frames| !frames.is_empty())?;
        Some(SavedLocation { location, module, address: address("address")?, frames })
    };
    document.get("locations").into_iter().flat_map(Value::items).filter_map(read).collect()
}

/// Copies a binary with all but its headers, build id and unwinding tables made zero: no code, data or symbols.
pub fn write_unwind_tables(binary: &Bytes, output: &mut dyn Write) -> io::Result<()> {
    let cache = elf::cache(binary);
    let file = Elf::parse(&cache).map_err(io::Error::other)?.file;
    let (header, endian) = (file.elf_header(), file.endian());
    let mut kept = vec![
        (16, 48),
        (header.e_phoff(endian), size_of_val(file.elf_program_headers()) as u64),
        (header.e_shoff(endian), file.elf_section_table().len() as u64 * 64),
    ];
    kept.extend(KEPT_SECTIONS.iter().filter_map(|name| file.section_by_name(name)?.file_range()));
    kept.sort_unstable();
    io::copy(&mut binary.slice(0, TABLES_MARK.0 as u64).reader(), output)?;
    output.write_all(TABLES_MARK.1)?;
    let mut written = 16;
    for (offset, length) in kept {
        let start = offset.clamp(written, binary.size());
        written += io::copy(&mut io::repeat(0).take(start - written), output)?;
        written +=
            io::copy(&mut binary.slice(start, offset.saturating_add(length).saturating_sub(start)).reader(), output)?;
    }
    io::copy(&mut io::repeat(0).take(binary.size() - written), output).map(drop)
}
