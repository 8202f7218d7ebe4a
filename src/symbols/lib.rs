//! What binaries, debug files, symbol lists and source files add to a recording: names, lines, unwinding, disassembly.
//!
//! The files are the [`tracedrop_model::Attachment`]s of a trace's sources. None is kept in memory between uses.

mod call_frames;
mod declarations;
mod demangle;
mod disassembly;
mod dwarf;
mod elf;
mod kallsyms;
mod links;
mod matching;
mod perf_map;
mod placing;
mod resolve;
mod saved;
mod sources;
mod symbol_table;
mod unnamed;
mod unwind;

pub use call_frames::Registers;
pub use demangle::demangle;
pub use disassembly::{Instruction, Listing, disassemble};
pub use elf::{Architecture, build_id_of};
pub use kallsyms::{Kallsyms, is_kallsyms};
pub use links::{ElfLinks, source_paths};
pub use matching::{binaries_for, is_same_build, missing_file};
pub use perf_map::is_perf_map;
pub use resolve::{jit_frames, resolve};
pub use saved::{is_saved_frames, is_unwind_tables, saved_frames, write_unwind_tables};
pub use sources::{SourceFiles, place_of_slice, source_text};
pub use unwind::{Cut, Unwinder};

/// The whole of a text file, with invalid UTF-8 replaced.
async fn read_text(stream: tracedrop_model::Stream) -> std::io::Result<String> {
    use futures_lite::AsyncReadExt;
    const LONGEST_TEXT: u64 = 512 << 20;
    let mut bytes = Vec::new();
    stream.take(LONGEST_TEXT).read_to_end(&mut bytes).await?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    Ok(String::from_utf8_lossy(text).into_owned())
}

/// The lines that are not blank, however they end.
fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    // `str::split` decodes every character, which takes most of the time that a kernel's symbols need.
    let ends = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]);
    let lines = ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]));
    lines.filter(|line| !line.trim_ascii().is_empty())
}

/// Whether the first whole lines of a file pass `test`, below a title or a tool's chatter if that is shorter than they are.
fn leading_lines_are(head: &[u8], test: impl Fn(&str) -> bool) -> bool {
    const MOST_LINES_ABOVE: usize = 2;
    let head = String::from_utf8_lossy(&head[..head.len().min(8 << 10)]);
    let whole = head.rsplit_once(['\n', '\r']).map_or(&*head, |(whole, _)| whole);
    let above = lines(whole).take(MOST_LINES_ABOVE).take_while(|line| !test(line)).count();
    let mut entries = lines(whole).skip(above).take(8);
    entries.clone().count() > above && entries.all(test)
}
