//! The source files of the sampled code.
//!
//! Only the debug information of a binary on this machine's disk is asked for their paths. A recording can name any
//! file as its source, and so can a binary in an archive that came with it.

use std::fs;
use std::path::Path;

use tracedrop_model::{LocationIx, ModuleIx};
use tracedrop_symbols::source_paths;
use tracedrop_trace::Trace;

use super::Found;
use crate::files::Files;
use crate::terminal::warn;

/// Of the languages that compile to ELF with debug information.
const ENDINGS: &str = "c h cc cp cpp cxx c++ hh hpp hxx h++ tcc inl ipp inc cu cuh m mm s asm rs go zig d swift nim odin \
                       f for f77 f90 f95 f03 f08 adb ads pas ml hs kt pyx y l";

/// `given` are the files that `trace` was opened from.
pub fn find_sources(trace: &Trace, given: &Files) -> Files {
    let mut files = Files::default();
    for stacks in trace.runs().iter().map(|run| &run.stacks) {
        let frames = stacks.frames();
        for (module, binding) in (0..).map(ModuleIx).zip(&frames.bindings) {
            let Some(source) = binding.lines.map(|id| &trace.sources[id.0 as usize]) else { continue };
            let Some(binary) = given.paths_of(&source.name).find_map(|path| Found::at(&path.canonicalize().ok()?))
            else {
                continue;
            };
            let locations = (0..).map(LocationIx).zip(&stacks.locations).filter(|(_, at)| at.module == Some(module));
            let addresses = locations.filter_map(|(index, at)| frames.address(index)?.checked_sub(at.is_return.into()));
            let paths = source_paths(&binary.content, addresses, &trace.sources);
            for file in
                paths.iter().filter(|path| is_source_code(path.as_ref())).filter_map(|path| Found::at(path.as_ref()))
            {
                let [edited, built] =
                    [&file, &binary].map(|file| fs::metadata(&file.path).and_then(|it| it.modified()).ok());
                if edited <= built {
                    file.add_to(&mut files);
                } else {
                    let path = file.path.display();
                    warn(&format!("{path} has changed since it was compiled. Name it as a PATH to show it anyway."));
                }
            }
        }
    }
    files
}

/// Links are followed first, so that one with a harmless name leads nowhere else.
fn is_source_code(path: &Path) -> bool {
    let ending = path.canonicalize().ok().and_then(|real| Some(real.extension()?.to_str()?.to_ascii_lowercase()));
    ending.is_some_and(|ending| ENDINGS.split_whitespace().any(|known| known == ending))
}
