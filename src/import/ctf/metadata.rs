//! The `metadata` file: text in either version's language, which LTTng cuts into packets.

use futures_lite::AsyncReadExt;

use super::fragments::{self, RECORD_SEPARATOR};
use super::layout::{self, TraceLayout};
use super::schema::Schema;
use super::tsdl;
use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;
use crate::kernel::unsigned;

const MAGIC: u32 = 0x75d1_1d57;
const LONGEST: u64 = 64 << 20;
/// Of a packet in CTF 1.8 (section 7.1). LTTng's kernel tracer uses the same for CTF 2.
const HEADER_BYTES: usize = 37;
/// Of a packet in CTF2-PMETA-1.0, whose header ends with its own size.
const LONG_HEADER_BYTES: usize = 44;

pub fn is_metadata(head: &[u8]) -> bool {
    let is_json = head.first() == Some(&RECORD_SEPARATOR) && memchr::memmem::find(head, b"\"preamble\"").is_some();
    super::starts_with(head, MAGIC) || head.starts_with(b"/* CTF 1.") || is_json
}

pub async fn read(input: &Input, job: &Job<'_>) -> Result<(Schema, TraceLayout)> {
    let mut bytes = Vec::new();
    input.stream(job).take(LONGEST).read_to_end(&mut bytes).await?;
    let text = if super::starts_with(&bytes, MAGIC) { unpack(&bytes) } else { bytes };
    let schema = match text.first() {
        Some(&RECORD_SEPARATOR) => fragments::parse(&text),
        _ => tsdl::parse(String::from_utf8_lossy(&text).trim_start_matches('\u{feff}')),
    };
    let schema = schema.map_err(Error::Unreadable)?;
    let layout = layout::compile(&schema)
        .map_err(|expected| Error::Unreadable(format!("its metadata is damaged: it lacks {expected}")))?;
    Ok((schema, layout))
}

fn unpack(mut rest: &[u8]) -> Vec<u8> {
    let (is_big_endian, mut text) = (rest.starts_with(&MAGIC.to_be_bytes()), Vec::new());
    while rest.len() >= HEADER_BYTES {
        let size_at = |at: usize| rest.get(at..at + 4).map_or(0, |bits| unsigned(bits, is_big_endian) as usize / 8);
        let header = if size_at(40) == LONG_HEADER_BYTES { LONG_HEADER_BYTES } else { HEADER_BYTES };
        let [content, packet] = [24, 28].map(|at| size_at(at).clamp(header, rest.len()));
        text.extend_from_slice(&rest[header..content]);
        rest = &rest[packet.max(content)..];
    }
    text
}
