//! Binaries and symbol lists. They are only kept here, and the assembler gives them to the runs that they match.

use tracedrop_base::Role;
use tracedrop_model::{Attachment, Bytes, Content, Problems, Source};
use tracedrop_symbols::{build_id_of, is_kallsyms, is_perf_map, is_saved_frames, is_unwind_tables};

use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;

pub const ELF: Format = Format {
    name: "elf",
    may_hide_commands: false,
    recognises: |head| head.starts_with(b"\x7fELF"),
    reader: Reader::EachFileWith(|input, decoder| {
        Box::pin(keep_binary(input, decoder, |content, build_id| Attachment::Binary { content, build_id }))
    }),
};

pub const UNWIND_TABLES: Format = Format {
    name: "unwind-tables",
    may_hide_commands: false,
    recognises: is_unwind_tables,
    reader: Reader::EachFileWith(|input, decoder| {
        Box::pin(keep_binary(input, decoder, |content, build_id| Attachment::UnwindTables { content, build_id }))
    }),
};

pub const SAVED_FRAMES: Format = Format {
    name: "saved-frames",
    may_hide_commands: false,
    recognises: is_saved_frames,
    reader: Reader::EachFileWith(|input, decoder| Box::pin(keep_text(input, decoder, Attachment::SavedFrames))),
};

pub const KALLSYMS: Format = Format {
    name: "kallsyms",
    may_hide_commands: false,
    recognises: is_kallsyms,
    reader: Reader::EachFileWith(|input, decoder| Box::pin(keep_text(input, decoder, Attachment::KernelSymbols))),
};

pub const PERF_MAP: Format = Format {
    name: "perf-map",
    may_hide_commands: false,
    recognises: is_perf_map,
    reader: Reader::EachFileWith(|input, decoder| Box::pin(keep_text(input, decoder, Attachment::JitSymbols))),
};

async fn keep_binary(input: Input, decoder: &mut Decoder<'_>, attach: fn(Bytes, Vec<u8>) -> Attachment) {
    let mut problems = Problems::default();
    let binary: Result<_> = input
        .seekable(decoder.job, &mut problems)
        .await
        .and_then(|content| build_id_of(&content).map(|build_id| attach(content, build_id)).map_err(Error::NoTrace));
    decoder.list(match binary {
        Ok(binary) => Source { attachment: Some(binary), problems, ..input.source(Role::Companion) },
        Err(error) => input.source(error.into()),
    });
}

async fn keep_text(input: Input, decoder: &mut Decoder<'_>, attach: fn(Content) -> Attachment) {
    decoder.list(Source { attachment: Some(attach(input.content())), ..input.source(Role::Companion) });
}

const SOURCE_CODE_EXTENSIONS: &str = "c h cc cpp cxx hh hpp inc cu cuh s asm f f90 rs go zig swift py pyx js mjs cjs jsx ts tsx java kt scala cs rb php jl";

fn has_extension(path: &str, wanted: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case(wanted))
}

pub fn is_source_code(path: &str) -> bool {
    SOURCE_CODE_EXTENSIONS.split(' ').any(|extension| has_extension(path, extension))
}

/// Why a file that no format recognises is skipped.
pub fn why_unrecognised(path: &str) -> &'static str {
    if is_source_code(path) {
        "it is source code that nothing open refers to. It will be used when its recording and binary are open"
    } else if has_extension(path, "csv") {
        "it has no rows of data, which need two or more columns and mostly hold a number"
    } else {
        "it is in no format that Tracedrop reads"
    }
}
