//! Chrome trace-event JSON, as its many producers really write it.
//!
//! `document` finds the events in the stream, `event` scans one into its fields, and `phases` hands it to the builders.

mod counters;
mod device_tracks;
mod document;
mod event;
mod fields;
mod header;
mod names;
mod phases;
mod problems;
mod quotes;
mod samples;
mod stack_frames;

use memchr::memmem;

pub use self::document::add_document;
pub use self::event::{Event, Id, Text, Time};
pub use self::phases::Importer;
use crate::format::{Format, Reader};
use crate::json_start::json_in;

pub const FORMAT: Format = Format {
    name: "chrome-json",
    may_hide_commands: false,
    recognises,
    reader: Reader::EachFile(|input, builder, job| Box::pin(document::read(input, builder, job))),
};

/// It is read as a document with no events.
pub const CPU_PROFILE: Format = Format { name: "cpuprofile", recognises: is_cpu_profile, ..FORMAT };

fn is_cpu_profile(head: &[u8]) -> bool {
    let has = |key: &str| memmem::find(head, format!("\"{key}\"").as_bytes()).is_some();
    json_in(head).starts_with(b"{")
        && (has("functionName") && (has("nodes") || has("head")) || has("timeDeltas"))
        && !(has("ph") || has("traceEvents"))
}

fn recognises(head: &[u8]) -> bool {
    let json = json_in(head);
    let names_events = || [&b"\"traceEvents\""[..], b"\"ph\""].iter().any(|key| memmem::find(json, key).is_some());
    !json.is_empty() && (json.len() == head.trim_ascii_start().len() || names_events())
}
