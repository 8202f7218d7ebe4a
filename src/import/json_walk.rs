//! Streams JSON documents of any size, one after another or one on each line.
//!
//! A [`Visitor`] goes into the containers that may be large, and reads each of the small values within them whole.

use memchr::memmem;
use tracedrop_json::Value;
use tracedrop_json::scan::{self, Scan, Stop};
use tracedrop_model::{ProblemKind, Problems};

use crate::json_start::{CUT_OFF, json_in};
use crate::window::Window;

const LONGEST_VALUE: usize = 64 << 20;
/// A visitor's places may lead back to themselves, as with an array of arrays of documents.
const DEEPEST: usize = 32;
/// How much of its start tells a line that begins a document from one that goes on with the last.
const OPENING_BYTES: usize = 12;

const MALFORMED: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "The JSON is cut off or damaged here. What follows was skipped, up to the next line that starts a document.",
};

/// Whether the start of a file is JSON that has `key`, and is no Chrome trace that merely mentions it.
pub fn has_key(head: &[u8], key: &str) -> bool {
    let json = json_in(head);
    let has = |key: &str| {
        let quoted = format!("\"{key}\"");
        memmem::find_iter(json, &quoted).any(|at| matches!(scan::token(json, at + quoted.len()), Ok((b':', _))))
    };
    has(key) && !has("traceEvents") && !has("ph")
}

/// Reads a value in one pass. It fails with [`Stop::Incomplete`] where the bytes end too early.
pub struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn value(&mut self) -> Scan<Value<'a>> {
        let start = self.at;
        self.at = scan::value(self.bytes, start)?;
        Ok(Value::new(&self.bytes[start..self.at]))
    }

    /// Calls `read` at the value of each member, and skips those that it leaves unread. Any other value is skipped.
    #[inline]
    pub fn members(&mut self, mut read: impl FnMut(&'a [u8], &mut Self) -> Scan<()>) -> Scan<()> {
        self.contents(*b"{}", |cursor| {
            let (key, start) = key_at(cursor.bytes, cursor.at)?;
            cursor.at = start;
            cursor.read_or_skip(|cursor| read(key, cursor))
        })
    }

    /// As [`Self::members`], for the items of an array.
    #[inline]
    pub fn items(&mut self, mut read: impl FnMut(&mut Self) -> Scan<()>) -> Scan<()> {
        self.contents(*b"[]", |cursor| cursor.read_or_skip(&mut read))
    }

    #[inline]
    fn contents(&mut self, [open, close]: [u8; 2], mut read: impl FnMut(&mut Self) -> Scan<()>) -> Scan<()> {
        if scan::byte_at(self.bytes, self.at)? != open {
            return self.value().map(drop);
        }
        self.at += 1;
        loop {
            let (first, start) = scan::item(self.bytes, self.at)?;
            self.at = start + usize::from(first == close);
            if first == close {
                return Ok(());
            }
            read(self)?;
        }
    }

    #[inline]
    fn read_or_skip(&mut self, read: impl FnOnce(&mut Self) -> Scan<()>) -> Scan<()> {
        let start = self.at;
        read(self)?;
        if self.at == start { self.value().map(drop) } else { Ok(()) }
    }
}

#[inline]
fn key_at(bytes: &[u8], at: usize) -> Scan<(&[u8], usize)> {
    if bytes[at] == b'"' { scan::key(bytes, at) } else { Err(Stop::Malformed) }
}

/// In both methods `key` is empty for an item of an array, and for a whole document.
pub trait Visitor {
    /// A container that the visitor has gone into.
    type Place: Copy;
    /// Where the documents are.
    const FILE: Self::Place;

    /// Whether to go into the object or array that starts here. If not, it is handed to [`Self::read`].
    fn enter(&mut self, within: Self::Place, key: &[u8], is_array: bool) -> Option<Self::Place>;

    /// If the cursor runs out of bytes, this is called again for the same value, so it must keep nothing until it has
    /// read all that it wants. A value that it leaves unread is skipped.
    fn read(&mut self, within: Self::Place, key: &[u8], cursor: &mut Cursor, offset: u64) -> Scan<()>;

    /// Called for every place that was entered, also when the file is cut off within it.
    fn leave(&mut self, place: Self::Place);
}

struct Walk<'a, V: Visitor> {
    visitor: &'a mut V,
    /// The containers that are open, and whether each is an array.
    open: Vec<(V::Place, bool)>,
    /// How the latest document began.
    opening: Option<[u8; OPENING_BYTES]>,
}

impl<V: Visitor> Walk<'_, V> {
    /// Reads one value, or one bracket, and returns where it ends.
    fn step(&mut self, bytes: &[u8], offset: u64) -> Scan<usize> {
        let (first, mut start) = scan::item(bytes, 0)?;
        let (within, is_in_array) = self.open.last().copied().unwrap_or((V::FILE, true));
        if !self.open.is_empty() && first == if is_in_array { b']' } else { b'}' } {
            self.open.pop();
            self.visitor.leave(within);
            return Ok(start + 1);
        }
        if self.open.is_empty() {
            self.opening = bytes[start..].first_chunk().copied();
        }
        // The writer may have been stopped between two tokens of a line, and later gone on with a new line.
        let restarts = |at: usize| {
            bytes[..at].ends_with(b"\n")
                && !self.open.is_empty()
                && self.opening.is_some_and(|opening| bytes[at..].starts_with(&opening))
        };
        let mut key = &[][..];
        if !is_in_array {
            (key, start) = key_at(bytes, start)?;
        }
        if restarts(start) {
            return Err(Stop::Malformed);
        }
        let is_array = bytes[start] == b'[';
        let is_container = is_array || bytes[start] == b'{';
        if is_container
            && self.open.len() < DEEPEST
            && let Some(place) = self.visitor.enter(within, key, is_array)
        {
            self.open.push((place, is_array));
            return Ok(start + 1);
        } else if self.open.is_empty() && !is_container {
            return Err(Stop::Malformed);
        }
        let mut cursor = Cursor { bytes, at: start };
        cursor.read_or_skip(|cursor| self.visitor.read(within, key, cursor, offset + start as u64))?;
        Ok(cursor.at)
    }

    /// Reads as much of the window as is whole. It is a function of its own because WebAssembly is optimised only
    /// between calls.
    #[inline(never)]
    fn steps(&mut self, window: &mut Window) -> Stop {
        loop {
            match self.step(window.bytes(), window.offset()) {
                Ok(end) => window.consume(end),
                Err(stop) => return stop,
            }
        }
    }

    fn leave_all(&mut self) {
        while let Some((place, _)) = self.open.pop() {
            self.visitor.leave(place);
        }
    }
}

pub async fn walk(mut window: Window<'_>, visitor: &mut impl Visitor) -> Problems {
    let (mut walk, mut problems) = (Walk { visitor, open: Vec::new(), opening: None }, Problems::default());
    while window.bytes().len() < crate::input::HEAD_BYTES && window.fill().await {}
    let json = json_in(window.bytes());
    window.consume(if json.is_empty() { 0 } else { window.bytes().len() - json.len() });
    loop {
        let stop = walk.steps(&mut window);
        if stop == Stop::Incomplete && window.bytes().len() < LONGEST_VALUE && window.fill().await {
            continue;
        }
        let (offset, was_within_document) = (window.offset(), !walk.open.is_empty());
        if !was_within_document && scan::item(window.bytes(), 0).is_err() && window.bytes().len() < LONGEST_VALUE {
            break;
        }
        walk.leave_all();
        if !was_within_document {
            // The document that failed must not be found again.
            window.consume(scan::item(window.bytes(), 0).map_or(1, |(_, start)| start + 1));
        }
        let has_more = skip_to_document(&mut window).await;
        problems.add(if has_more { MALFORMED } else { CUT_OFF }, offset);
        if !has_more {
            break;
        }
    }
    window.report_damage(&mut problems);
    problems
}

/// Moves to the next line that starts with a brace, and returns whether there is one.
async fn skip_to_document(window: &mut Window<'_>) -> bool {
    loop {
        if let Some(newline) = memmem::find(window.bytes(), b"\n{") {
            window.consume(newline + 1);
            return true;
        }
        window.consume(window.bytes().len().saturating_sub(1));
        if !window.fill().await {
            return false;
        }
    }
}
