//! OTLP as protobuf: `opentelemetry/proto/trace/v1/trace.proto`.
//!
//! The body of a request is a list of `ResourceSpans`. The collector's file exporter writes such bodies one after
//! another, each after its length in four bytes, the highest first.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tracedrop_json::quote_into;
use tracedrop_json::scan::{Scan, Stop};
use tracedrop_model::spans::halves;
use tracedrop_model::{ProblemKind, Problems, StrId};

use super::collector::{Collector, Slot};
use super::draft::{Contents, DEEPEST_VALUE, Draft, KINDS, Status, from_bytes};
use crate::protobuf::{Fields, Wire, or_default, varint};
use crate::window::Window;

const LONGEST_SPAN: usize = 64 << 20;
/// The tag of a request's only field. As the first byte of a length it would mean a batch of over 160 MB.
const RESOURCE_SPANS_TAG: u8 = 0x0a;

const DAMAGED: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "A message is cut off or damaged here. The rest of its batch of spans was skipped.",
};

/// The messages that may be too large to be read whole.
#[derive(Clone, Copy, PartialEq)]
enum Message {
    Request,
    ResourceSpans,
    ScopeSpans,
}

impl Message {
    /// Field 1000 is `instrumentation_library_spans`, from before OTLP 0.15.
    fn inner(self, field: u64) -> Option<Self> {
        match (self, field) {
            (Self::Request, 1) => Some(Self::ResourceSpans),
            (Self::ResourceSpans, 2 | 1000) => Some(Self::ScopeSpans),
            _ => None,
        }
    }
}

/// Of a field that has a length: its number, where its content starts, and that length.
fn header(bytes: &[u8]) -> Option<(u64, usize, u64)> {
    let mut rest = bytes;
    let (tag, length) = (varint(&mut rest).filter(|tag| tag & 7 == 2)?, varint(&mut rest)?);
    Some((tag >> 3, bytes.len() - rest.len(), length))
}

/// It has to lead to a span that starts with a trace id and a span id of the right lengths.
pub fn recognises(head: &[u8]) -> bool {
    let framed = head.get(4..).filter(|_| head[0] != RESOURCE_SPANS_TAG);
    let (mut rest, mut within) = (framed.unwrap_or(head), Message::Request);
    while let Some((field, start, length)) = header(rest) {
        rest = &rest[start..];
        match (within.inner(field), within, field) {
            (Some(inner), ..) => within = inner,
            (_, Message::ScopeSpans, 2) => {
                let mut ids = Fields::new(rest).map(|(number, id)| (number, id.bytes().len()));
                return (ids.next(), ids.next()) == (Some((1, 16)), Some((2, 8)));
            }
            (_, Message::ResourceSpans | Message::ScopeSpans, 1) => {
                rest = usize::try_from(length).ok().and_then(|length| rest.get(length..)).unwrap_or_default();
            }
            _ => break,
        }
    }
    false
}

struct Reader<'a> {
    collector: &'a mut Collector,
    /// The messages that are open, with the offsets of their ends.
    open: Vec<(Message, u64)>,
    slot: Slot,
    scope: Option<StrId>,
    draft: Draft,
}

pub async fn read(mut window: Window<'_>, collector: &mut Collector) -> Problems {
    let mut reader =
        Reader { collector, open: Vec::new(), slot: Slot::default(), scope: None, draft: Draft::default() };
    let mut problems = Problems::default();
    window.fill().await;
    if window.bytes().first() == Some(&RESOURCE_SPANS_TAG) {
        reader.open.push((Message::Request, u64::MAX));
    }
    loop {
        let stop = reader.steps(&mut window);
        if stop == Stop::Incomplete && window.bytes().len() < LONGEST_SPAN && window.fill().await {
            continue;
        } else if window.bytes().is_empty() && reader.open.iter().all(|&(_, end)| end == u64::MAX) {
            break;
        }
        problems.add(DAMAGED, window.offset());
        let Some(&(_, end)) = reader.open.iter().find(|&&(_, end)| end < u64::MAX) else { break };
        while window.offset() < end && (!window.bytes().is_empty() || window.fill().await) {
            window.consume((end - window.offset()).min(window.bytes().len() as u64) as usize);
        }
        reader.open.retain(|&(_, end)| end == u64::MAX);
    }
    window.report_damage(&mut problems);
    problems
}

impl Reader<'_> {
    /// Reads as much of the window as is whole.
    #[inline(never)]
    fn steps(&mut self, window: &mut Window) -> Stop {
        loop {
            match self.step(window.bytes(), window.offset()) {
                Ok(length) => window.consume(length),
                Err(stop) => return stop,
            }
        }
    }

    /// Reads one field, or only the header of one that is gone into, and returns how long that is.
    fn step(&mut self, bytes: &[u8], offset: u64) -> Scan<usize> {
        while self.open.pop_if(|&mut (_, end)| end <= offset).is_some() {}
        let Some(&(within, end)) = self.open.last() else {
            let length = u32::from_be_bytes(*bytes.first_chunk().ok_or(Stop::Incomplete)?);
            self.open.push((Message::Request, offset + 4 + u64::from(length)));
            return Ok(4);
        };
        let has_all = bytes.len() as u64 >= end - offset;
        let bytes = if has_all { &bytes[..(end - offset) as usize] } else { bytes };
        if let Some((field, start, length)) = header(bytes)
            && let Some(inner) = within.inner(field)
        {
            let inner_end = (offset + start as u64)
                .checked_add(length)
                .filter(|&inner_end| inner_end <= end && inner_end < u64::MAX);
            self.open.push((inner, inner_end.ok_or(Stop::Malformed)?));
            self.scope = None;
            if inner == Message::ResourceSpans {
                self.slot = self.collector.new_slot();
            }
            return Ok(start);
        }
        let mut fields = Fields::new(bytes);
        match (within, fields.next().ok_or(if has_all { Stop::Malformed } else { Stop::Incomplete })?) {
            (Message::ResourceSpans, (1, resource)) => self.collector.describe(self.slot, &attributes(resource, 1, 0)),
            (Message::ScopeSpans, (1, scope)) => {
                self.scope = scope.repeated(1).last().and_then(|name| self.collector.intern(&name.text()));
            }
            (Message::ScopeSpans, (2, content)) => {
                span(content, &mut self.draft)?;
                self.collector.add(&mut self.draft, self.slot, self.scope, offset);
            }
            _ => {}
        }
        Ok(bytes.len() - fields.rest().len())
    }
}

fn span(content: Wire, draft: &mut Draft) -> Scan<()> {
    let id = |id: Wire| from_bytes(id.bytes()).ok_or(Stop::Malformed);
    let (mut fields, mut key, mut json) = (content.fields(), String::new(), Vec::new());
    draft.clear();
    for (number, value) in &mut fields {
        match number {
            1 => draft.ids.trace = halves(id(value)?),
            2 => draft.ids.span = id(value)? as u64,
            4 => draft.ids.parent = id(value)? as u64,
            5 => draft.name.push_str(&value.text()),
            6 => draft.kind = (1..).zip(KINDS).find(|&(number, _)| number == value.unsigned()).map(|(_, kind)| kind),
            7 => draft.start = Some(value.signed()),
            8 => draft.end = Some(value.signed()),
            9 => draft.attribute(key_value(value, &mut key, &mut json, 0), &json),
            11 => {
                let [_, ts, name] = value.by_number();
                draft.event(
                    name.map(quoted).as_deref().map(str::as_bytes),
                    ts.map(Wire::signed),
                    &attributes(value, 3, 0),
                );
            }
            13 => {
                let [_, trace, span] = value.by_number().map(or_default);
                draft.link(id(trace)?, id(span)? as u64, &attributes(value, 4, 0));
            }
            15 => {
                let [_, _, message, code] = value.by_number();
                draft.status = code.map_or(Status::Unset, |code| Status::of(code.unsigned().to_string().as_bytes()));
                draft.status_message = message.map(quoted).unwrap_or_default().into();
            }
            _ => {}
        }
    }
    if fields.rest().is_empty() { Ok(()) } else { Err(Stop::Malformed) }
}

fn quoted(text: Wire) -> String {
    let mut json = String::new();
    quote_into(&mut json, &text.text());
    json
}

/// The `KeyValue`s in a message's `field`.
fn attributes(message: Wire, field: u32, depth: u32) -> Contents {
    let (mut all, mut key, mut json) = (Contents::default(), String::new(), Vec::new());
    for attribute in message.repeated(field) {
        all.member(key_value(attribute, &mut key, &mut json, depth), &json);
    }
    all
}

/// Replaces `json` with the value, and returns the escaped key. `buffer` is where text is escaped.
fn key_value<'a>(attribute: Wire, buffer: &'a mut String, json: &mut Vec<u8>, depth: u32) -> &'a [u8] {
    let [_, key, value] = attribute.by_number().map(or_default);
    json.clear();
    any_value(value, buffer, json, depth);
    buffer.clear();
    quote_into(buffer, &key.text());
    &buffer.as_bytes()[1..buffer.len() - 1]
}

/// Appends an `AnyValue` to `json`.
fn any_value(value: Wire, buffer: &mut String, json: &mut Vec<u8>, depth: u32) {
    let written = match value.fields().last().filter(|_| depth < DEEPEST_VALUE) {
        Some((1, text)) => {
            buffer.clear();
            quote_into(buffer, &text.text());
            json.write_all(buffer.as_bytes())
        }
        Some((2, truth)) => write!(json, "{}", truth.unsigned() != 0),
        Some((3, integer)) => write!(json, "{}", integer.signed()),
        Some((4, real)) if real.double().is_finite() => write!(json, "{:?}", real.double()),
        Some((4, real)) => write!(json, "\"{}\"", real.double()),
        Some((5, list)) => {
            let mut items = Contents::default();
            list.repeated(1).for_each(|item| any_value(item, buffer, items.item(), depth + 1));
            return items.close_into(b"[]", json);
        }
        Some((6, map)) => return attributes(map, 1, depth + 1).close_into(b"{}", json),
        Some((7, bytes)) => write!(json, "\"{}\"", STANDARD.encode(bytes.bytes())),
        _ => json.write_all(b"null"),
    };
    written.expect("a Vec takes any bytes");
}
