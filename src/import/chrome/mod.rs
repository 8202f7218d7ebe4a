//! Chrome trace-event JSON, as its many producers really write it.
//!
//! `document` finds the events in the stream, `event` scans one into its fields, and `phases` hands it to the builders.

mod counters;
mod document;
mod event;
mod fields;
mod header;
mod names;
mod phases;
mod problems;
mod samples;
mod stack_frames;

use memchr::memmem;
use tracedrop_json::scan;

pub use self::event::{Event, Id, Text, Time};
pub use self::phases::Importer;
use crate::registry::{Format, Reader};

pub const FORMAT: Format = Format {
    name: "chrome-json",
    recognises,
    reader: Reader::EachFile(|input, builder, job| Box::pin(document::read(input, builder, job))),
};

/// It is read as a document with no events.
pub const CPU_PROFILE: Format = Format { name: "cpuprofile", recognises: is_cpu_profile, ..FORMAT };

fn is_cpu_profile(head: &[u8]) -> bool {
    let has = |key: &str| memmem::find(head, format!("\"{key}\"").as_bytes()).is_some();
    head.trim_ascii_start().starts_with(b"{")
        && (has("functionName") && (has("nodes") || has("head")) || has("timeDeltas"))
        && !(has("ph") || has("traceEvents"))
}

/// How many lines of a tool's chatter may come before the JSON.
const MOST_LINES_ABOVE: usize = 50;

fn recognises(head: &[u8]) -> bool {
    let names_events = || [&b"\"traceEvents\""[..], b"\"ph\""].iter().any(|key| memmem::find(head, key).is_some());
    let mut later_lines = memchr::memchr_iter(b'\n', head).take(MOST_LINES_ABOVE).map(|newline| &head[newline + 1..]);
    opens_document(head.trim_ascii_start()) == Ok(true)
        || later_lines.any(|line| opens_document(line) == Ok(true)) && names_events()
}

/// Tells `[{` and `{"` from chatter such as `[INFO]`.
fn opens_document(bytes: &[u8]) -> scan::Scan<bool> {
    Ok(match scan::byte_at(bytes, 0)? {
        b'[' => matches!(scan::item(bytes, 1)?.0, b'{' | b']'),
        b'{' => scan::item(bytes, 1)?.0 == b'"',
        _ => false,
    })
}
