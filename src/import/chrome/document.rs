//! Finds the events in the stream: the list, the object around it, and the way back in after damage.
//!
//! The result must not depend on where chunks end, so each step either decides from the bytes it has or asks for more.

use tracedrop_json::scan::{self, Scan, Stop};
use tracedrop_json::{Value, unescape};
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{ProblemKind, outlined};

use super::event::Event;
use super::header::{self, KEYS_AFTER_EVENTS};
use super::phases::Importer;
use super::problems::{CUT_OFF, MALFORMED_EVENT, STRAY_TEXT, UNESCAPED_QUOTE};
use super::quotes::escape_inner_quotes;
use crate::error::{Error, Result};
use crate::input::{HEAD_BYTES, Input};
use crate::job::Job;
use crate::json_start::opens_document;
use crate::v8::Profile;
use crate::window::Window;

/// Of an event, or of a value beside the events.
const LONGEST_VALUE: usize = 256 << 20;
/// An unclosed bracket is found only by reading to the limit. Each one lowers the limit, down to this, so that a file
/// full of them is not read over and over.
const LONGEST_EVENT_AFTER_RUNAWAYS: usize = 4 << 10;
/// Of an event whose quotes are repaired.
const LONGEST_REPAIRED_EVENT: usize = 64 << 10;
/// A bare list is taken for other JSON when this many objects lead it and none has a phase.
const OBJECTS_TRIED: u64 = 100;
const SYSTEM_TRACE: &str = "systemTraceEvents";

pub async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let window = Window::over_text(input.stream(job), job).await;
    let is_profile = input.format == Some(super::CPU_PROFILE.name);
    let mut document = Document::new(window, Importer::new(builder), is_profile);
    document.read_all().await;
    let Document { importer, is_trace, .. } = document;
    let is_trace = is_trace || importer.saw_phase;
    importer.finish();
    let is_damaged = builder.problems.list().iter().any(|problem| problem.kind == CUT_OFF.name);
    match (is_trace, is_damaged) {
        (true, _) => Ok(()),
        (false, true) => Err(Error::Unreadable("it is JSON that is cut off before any whole trace event".into())),
        (false, false) => Err(Error::NoTrace("it is JSON with no trace events".into())),
    }
}

/// Adds the events of one of several documents that make a run.
pub async fn add_document<'a>(window: Window<'a>, importer: Importer<'a>) -> Importer<'a> {
    let mut document = Document::new(window, importer, false);
    document.read_all().await;
    document.importer
}

struct Document<'a> {
    window: Window<'a>,
    importer: Importer<'a>,
    longest_event: usize,
    /// Whether a key was seen that only traces have.
    is_trace: bool,
    is_profile: bool,
    /// How many objects are open around the one that is being read.
    wrappers: usize,
    /// Whether one of the header's keys may still follow damage. A search that fails is long, and so is not repeated.
    may_be_in_header: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Outside,
    InObject,
    InList,
    End,
}

impl<'a> Document<'a> {
    fn new(window: Window<'a>, importer: Importer<'a>, is_profile: bool) -> Self {
        let longest_event = LONGEST_VALUE;
        Self { window, importer, longest_event, is_trace: is_profile, is_profile, wrappers: 0, may_be_in_header: true }
    }

    async fn read_all(&mut self) {
        let mut place = Place::Outside;
        let mut around_list = Place::Outside;
        while place != Place::End {
            place = match place {
                Place::InList => outlined(self.read_list(around_list)).await,
                Place::InObject => outlined(self.read_member()).await,
                _ => outlined(self.read_outside()).await,
            };
            if place != Place::InList {
                around_list = place;
            }
        }
        self.window.report_damage(&mut self.importer.builder.problems);
    }

    /// Runs `step` on the window, with more bytes for as long as it needs them and they stay within `limit`.
    async fn attempt<T>(&mut self, limit: usize, step: impl Fn(&[u8]) -> Scan<T>) -> Scan<T> {
        loop {
            let bytes = self.window.bytes();
            match step(&bytes[..bytes.len().min(limit)]) {
                Err(Stop::Incomplete) if bytes.len() < limit && self.window.fill().await => {}
                outcome => return outcome,
            }
        }
    }

    /// Moves to the first byte that `find` finds, and returns it.
    async fn skip_to(&mut self, find: impl Fn(&[u8]) -> Option<usize>) -> Option<u8> {
        loop {
            let found = find(self.window.bytes());
            self.window.consume(found.unwrap_or(self.window.bytes().len()));
            if found.is_some() || !self.window.fill().await {
                return self.window.bytes().first().copied();
            }
        }
    }

    async fn next_item(&mut self) -> Option<u8> {
        self.skip_to(|bytes| scan::item(bytes, 0).ok().map(|(_, at)| at)).await
    }

    /// Before, between and after documents: files are concatenated, or hold an event a line, or a tool's chatter.
    async fn read_outside(&mut self) -> Place {
        let Some(first) = self.next_item().await else { return Place::End };
        if self.attempt(LONGEST_VALUE, opens_document).await != Ok(true) {
            self.importer.builder.problems.add(STRAY_TEXT, self.window.offset());
            if self.importer.saw_phase {
                return self.find_next_event().await;
            }
            self.skip_to(|bytes| memchr::memchr(b'\n', bytes)).await;
            return Place::Outside;
        }
        if first == b'{' && self.attempt(HEAD_BYTES, has_phase).await == Ok(true) {
            return Place::InList;
        }
        self.window.consume(1);
        if first == b'{' { Place::InObject } else { Place::InList }
    }

    async fn read_member(&mut self) -> Place {
        let Some(first) = self.next_item().await else { return self.end_within_object() };
        if first == b'}' {
            self.window.consume(1);
            let Some(wrappers) = self.wrappers.checked_sub(1) else { return Place::Outside };
            self.wrappers = wrappers;
            return Place::InObject;
        }
        if !self.importer.saw_phase
            && let Ok(Some(open)) = self.attempt(HEAD_BYTES, wrapped_trace).await
        {
            self.window.consume(open + 1);
            self.wrappers += 1;
            return Place::InObject;
        }
        let is_profile = self.is_profile;
        let member = self.attempt(LONGEST_VALUE, |bytes| {
            let (key, start) = if first == b'"' { scan::key(bytes, 0)? } else { return Err(Stop::Malformed) };
            let is_long = matches!(key, b"traceEvents" | b"samples") || is_profile && Profile::has_list(key);
            let is_streamed = match bytes[start] {
                b'[' => is_long,
                b'{' => is_profile && key == b"head",
                b'"' => key == SYSTEM_TRACE.as_bytes(),
                _ => false,
            };
            Ok((unescape(key).into_owned(), start, if is_streamed { None } else { Some(scan::value(bytes, start)?) }))
        });
        match member.await {
            Ok((key, start, end)) if key == SYSTEM_TRACE => {
                self.is_trace = true;
                let (offset, Importer { builder, system_trace, .. }) = (self.window.offset(), &mut self.importer);
                self.window.consume(end.unwrap_or(start + 1));
                if end.is_some() {
                    system_trace.skip(offset);
                } else if !system_trace.read(&mut self.window, builder).await {
                    builder.problems.add(CUT_OFF, self.window.offset());
                    return Place::End;
                }
                Place::InObject
            }
            Ok((key, start, None)) if key != "traceEvents" => {
                self.window.consume(start + 1);
                if key == "head" { self.read_head().await } else { self.read_samples(key.as_bytes()).await }
            }
            Ok((_, start, None)) => {
                self.is_trace = true;
                self.window.consume(start + 1);
                Place::InList
            }
            Ok((key, start, Some(end))) => {
                let value = Value::new(&self.window.bytes()[start..end]);
                if is_profile {
                    self.importer.samples.whole.add_member(key.as_bytes(), value, &mut self.importer.builder.stacks);
                } else {
                    self.is_trace |= header::read(self.importer.builder, key, value, self.window.offset());
                }
                self.window.consume(end);
                Place::InObject
            }
            Err(Stop::Malformed) if self.skip_to_header_key().await => Place::InObject,
            Err(stop) => self.recover(stop, STRAY_TEXT).await,
        }
    }

    /// Kineto breaks a value of the user's that holds quotes, and writes the rank and the base time after it.
    async fn skip_to_header_key(&mut self) -> bool {
        if self.may_be_in_header
            && !self.importer.saw_phase
            && let Ok(Some(key)) = self.attempt(HEAD_BYTES, header::next_needed_key).await
        {
            self.importer.builder.problems.add(STRAY_TEXT, self.window.offset());
            self.window.consume(key);
            return true;
        }
        self.may_be_in_header = false;
        false
    }

    /// A trace may end after its events. A profile's parts need each other.
    fn end_within_object(&mut self) -> Place {
        if self.is_profile {
            self.importer.builder.problems.add(CUT_OFF, self.window.offset());
        }
        Place::End
    }

    /// The nested nodes of a profile, from after the first one's brace.
    async fn read_head(&mut self) -> Place {
        let (tree, stacks) = (self.importer.samples.whole.head(), &mut self.importer.builder.stacks);
        tree.open_node();
        loop {
            let (used, outcome) = tree.read(self.window.bytes(), stacks);
            self.window.consume(used);
            match outcome {
                Ok(()) => return Place::InObject,
                Err(Stop::Incomplete) if self.window.bytes().len() < LONGEST_VALUE && self.window.fill().await => {}
                Err(stop) => {
                    tree.close_all(stacks);
                    return self.recover(stop, STRAY_TEXT).await;
                }
            }
        }
    }

    /// The items of `samples`, or of another list of a profile, one at a time.
    async fn read_samples(&mut self, key: &[u8]) -> Place {
        loop {
            let (bytes, mut used) = (self.window.bytes(), 0);
            let outcome = loop {
                let item = scan::item(bytes, used).and_then(|(first, start)| match first {
                    b']' => Ok(Err(start + 1)),
                    _ => Ok(Ok(start..scan::value(bytes, start)?)),
                });
                let item = match item {
                    Ok(Ok(item)) => item,
                    Ok(Err(end)) => break Ok(end),
                    Err(stop) => break Err(stop),
                };
                (self.importer.offset, used) = (self.window.offset() + item.start as u64, item.end);
                if self.is_profile {
                    self.importer.samples.whole.add_item(
                        key,
                        Value::new(&bytes[item]),
                        &mut self.importer.builder.stacks,
                    );
                } else {
                    self.is_trace |= self.importer.listed_sample(Value::new(&bytes[item]));
                }
            };
            self.window.consume(outcome.unwrap_or(used));
            match outcome {
                Ok(_) => return Place::InObject,
                Err(Stop::Incomplete) if self.window.bytes().len() < self.longest_event && self.window.fill().await => {
                }
                Err(stop) => return self.recover(stop, MALFORMED_EVENT).await,
            }
        }
    }

    async fn read_list(&mut self, around: Place) -> Place {
        loop {
            let (used, outcome) =
                self.importer.read_events(self.window.bytes(), self.window.offset(), self.longest_event);
            self.window.consume(used);
            if !self.is_trace && !self.importer.saw_phase && self.importer.without_phase >= OBJECTS_TRIED {
                return Place::End;
            }
            let stop = match outcome {
                Ok(()) => return around,
                Err(Stop::Incomplete) if self.window.bytes().len() < self.longest_event && self.window.fill().await => {
                    continue;
                }
                // A list that is never closed is legal: the process was killed, or still runs.
                Err(_) if self.window.bytes().is_empty() => return Place::End,
                Err(Stop::Malformed) if outlined(self.repair_event()).await => continue,
                Err(stop) => stop,
            };
            match outlined(self.recover(stop, MALFORMED_EVENT)).await {
                Place::InList => {}
                place => return place,
            }
        }
    }

    /// Imports the event at the window's start if all that is wrong with it is unescaped quotes.
    async fn repair_event(&mut self) -> bool {
        let Some((event, length)) = self.repaired_event().await else { return false };
        let offset = self.window.offset();
        self.importer.builder.problems.add(UNESCAPED_QUOTE, offset);
        _ = self.importer.read_events(&event, offset, event.len());
        self.window.consume(length);
        true
    }

    async fn repaired_event(&mut self) -> Option<(Vec<u8>, usize)> {
        self.window.bytes().first().filter(|&&first| first == b'{')?;
        let repaired = self.attempt(LONGEST_REPAIRED_EVENT.min(self.longest_event), escape_inner_quotes).await;
        repaired
            .inspect_err(|&stop| self.note_runaway(stop))
            .ok()
            .filter(|(event, _)| is_whole_event(event) == Ok(true))
    }

    /// Counts what could not be scanned at the window's start, and moves to where reading can go on.
    async fn recover(&mut self, stop: Stop, kind: ProblemKind) -> Place {
        let offset = self.window.offset();
        self.note_runaway(stop);
        self.window.consume(1);
        let place = self.find_next_event().await;
        let is_cut = stop == Stop::Incomplete && place == Place::End;
        self.importer.builder.problems.add(if is_cut { CUT_OFF } else { kind }, offset);
        place
    }

    fn note_runaway(&mut self, stop: Stop) {
        if stop == Stop::Incomplete {
            self.longest_event = (self.longest_event / 2).max(LONGEST_EVENT_AFTER_RUNAWAYS);
        }
    }

    /// Moves to the next object that has a phase, or to a key that is known to follow the events.
    async fn find_next_event(&mut self) -> Place {
        let mut follows_object = false;
        while let Some(byte) = self.skip_to(|bytes| memchr::memchr3(b'{', b'}', b']', bytes)).await {
            if byte == b'{' {
                match self.attempt(self.longest_event, is_whole_event).await {
                    Ok(true) => return Place::InList,
                    Ok(false) => {}
                    Err(stop) => {
                        self.note_runaway(stop);
                        if follows_object && self.attempt(LONGEST_EVENT_AFTER_RUNAWAYS, has_phase).await != Ok(false) {
                            self.importer.builder.problems.add(MALFORMED_EVENT, self.window.offset());
                        }
                    }
                }
            }
            self.window.consume(1);
            let next = self.next_item().await;
            follows_object = byte == b'}' && next == Some(b'{');
            if byte == b']' && next == Some(b'"') {
                let is_known =
                    |bytes: &[u8]| Ok(KEYS_AFTER_EVENTS.map(str::as_bytes).contains(&scan::key(bytes, 0)?.0));
                if self.attempt(LONGEST_EVENT_AFTER_RUNAWAYS, is_known).await == Ok(true) {
                    return Place::InObject;
                }
            }
        }
        Place::End
    }
}

/// The position of the `{` if this member's value is a whole trace, as when a tool has put Chrome's answer under a key of its own.
fn wrapped_trace(bytes: &[u8]) -> Scan<Option<usize>> {
    let (key, open) = scan::key(bytes, 0)?;
    let first_key = || scan::key(bytes, scan::item(bytes, open + 1)?.1);
    let holds_list = |(key, start): (&[u8], usize)| key == b"traceEvents" && matches!(bytes[start], b'[' | b'{');
    Ok((bytes[open] == b'{' && (key == b"traceEvents" || holds_list(first_key()?))).then_some(open))
}

fn is_whole_event(bytes: &[u8]) -> Scan<bool> {
    let mut event = Event::default();
    event.scan(bytes, 0, &mut Vec::new())?;
    Ok(!event.phase.raw.is_empty())
}

/// Whether the object has a phase, even if it is damaged further on.
fn has_phase(bytes: &[u8]) -> Scan<bool> {
    let mut event = Event::default();
    let outcome = event.scan(bytes, 0, &mut Vec::new());
    if event.phase.raw.is_empty() { outcome.map(|_| false) } else { Ok(true) }
}
