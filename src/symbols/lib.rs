//! What binaries, debug files, symbol lists and source files add to a recording: names, lines, unwinding, disassembly.
//!
//! The files are the [`tracedrop_model::Attachment`]s of a trace's sources. None is kept in memory between uses.

mod demangle;
mod disassembly;
mod dwarf;
mod elf;
mod kallsyms;
mod matching;
mod perf_map;
mod placing;
mod resolve;
mod saved;
mod sources;
mod symbol_table;
mod unwind;

pub use demangle::demangle;
pub use disassembly::{Instruction, Listing, disassemble};
pub use elf::{Architecture, build_id_of};
pub use kallsyms::{Kallsyms, is_kallsyms};
pub use matching::{binaries_for, is_same_build, missing_file};
pub use perf_map::is_perf_map;
pub use resolve::{jit_frames, resolve};
pub use saved::{is_saved_frames, is_unwind_tables, saved_frames, write_unwind_tables};
pub use sources::{SourceFiles, place_of_slice, source_text};
pub use unwind::{Registers, Unwinder};

/// The whole of a text file, with invalid UTF-8 replaced.
async fn read_text(stream: tracedrop_model::Stream) -> std::io::Result<String> {
    use futures_lite::AsyncReadExt;
    const LONGEST_TEXT: u64 = 512 << 20;
    let mut bytes = Vec::new();
    stream.take(LONGEST_TEXT).read_to_end(&mut bytes).await?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    Ok(String::from_utf8_lossy(text).into_owned())
}

/// Whether the first whole lines of a file, of which there is at least one, all pass `test`.
fn leading_lines_are(head: &[u8], test: impl Fn(&str) -> bool) -> bool {
    let head = String::from_utf8_lossy(&head[..head.len().min(8 << 10)]);
    let whole = head.rsplit_once('\n').map_or(&*head, |(whole, _)| whole);
    let mut lines = whole.lines().filter(|line| !line.is_empty()).take(8).peekable();
    lines.peek().is_some() && lines.all(test)
}
