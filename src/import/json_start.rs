//! Where the JSON starts in a file that may have a tool's chatter above it.

use tracedrop_json::scan::{self, Scan};
use tracedrop_json::{Object, Value};
use tracedrop_model::{ProblemKind, Problems};

use crate::input::HEAD_BYTES;

const MOST_LINES_ABOVE: usize = 50;
const MOST_LINES_BELOW: usize = 5;

pub const CUT_OFF: ProblemKind =
    ProblemKind { name: "cut_off", message: "The JSON is cut off or damaged. Its parts before this place are loaded." };

/// Tells `[{` and `{"` from chatter such as `[INFO]`.
pub fn opens_document(bytes: &[u8]) -> Scan<bool> {
    Ok(match scan::byte_at(bytes, 0)? {
        b'[' => matches!(scan::item(bytes, 1)?.0, b'{' | b']'),
        b'{' => scan::item(bytes, 1)?.0 == b'"',
        _ => false,
    })
}

/// `text` from its JSON on, or nothing if it has none.
pub fn json_in(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii_start();
    if opens_document(text) == Ok(true) {
        return text;
    }
    let head = &text[..text.len().min(HEAD_BYTES)];
    let mut starts = memchr::memchr_iter(b'\n', head).take(MOST_LINES_ABOVE).map(|newline| newline + 1);
    let start = starts.find(|&start| opens_document(&head[start..]) == Ok(true));
    start.filter(|&start| !is_quotation(&head[..start], &head[start..])).map_or(&[], |start| &text[start..])
}

/// Manuals and source code quote JSON, and then go on.
fn is_quotation(above: &[u8], json: &[u8]) -> bool {
    let mut end = 0;
    while let Ok((b'{' | b'[', start)) = scan::item(json, end) {
        match scan::value(json, start) {
            Ok(next) => end = next,
            Err(_) => return false,
        }
    }
    let is_in_manual = above.starts_with(b"# ") && memchr::memmem::find(above, b"\n```").is_some();
    is_in_manual || memchr::memchr_iter(b'\n', &json[end..]).count() > MOST_LINES_BELOW && end < json.len() / 2
}

/// The members of the object that a whole file holds. If it is not closed, `problems` says so.
pub fn whole_object<'a>(text: &'a [u8], problems: &mut Problems) -> Object<'a> {
    let json = json_in(text);
    let object = Value::new(json).object();
    let read = object.last().map_or(&json[..json.len().min(1)], Value::raw).as_ptr_range().end.addr();
    let end = read.saturating_sub(text.as_ptr().addr());
    if !matches!(scan::item(text, end), Ok((b'}', _))) {
        problems.add(CUT_OFF, end as u64);
    }
    object
}
