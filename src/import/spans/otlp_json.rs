//! OTLP as JSON: <https://opentelemetry.io/docs/specs/otlp/#json-protobuf-encoding>.
//!
//! The collector's file exporter writes a document on each line. Tempo's and Jaeger's APIs wrap one in `trace` or
//! `result`, and protobuf's own printer may keep the fields' names in snake case.

use tracedrop_json::scan::Scan;
use tracedrop_json::{Kind, Value};
use tracedrop_model::StrId;
use tracedrop_model::spans::halves;

use super::collector::{Collector, Slot};
use super::draft::{Contents, DEEPEST_VALUE, Draft, KINDS, Status};
use crate::json_walk::{Cursor, Visitor, has_key};

pub fn recognises(head: &[u8]) -> bool {
    ["resourceSpans", "resource_spans", "scopeSpans", "instrumentationLibrarySpans"]
        .iter()
        .any(|key| has_key(head, key))
}

#[derive(Clone, Copy)]
pub enum Place {
    Documents,
    Document,
    Resources,
    Resource,
    Scopes,
    Scope,
    Spans,
}

pub struct Reader<'a> {
    collector: &'a mut Collector,
    slot: Slot,
    scope: Option<StrId>,
    draft: Draft,
    /// The value of the attribute that is being read.
    value: Vec<u8>,
}

impl Visitor for Reader<'_> {
    type Place = Place;
    const FILE: Place = Place::Documents;

    fn enter(&mut self, within: Place, key: &[u8], is_array: bool) -> Option<Place> {
        Some(match (within, key, is_array) {
            (Place::Documents, _, true) => Place::Documents,
            (Place::Documents, _, false) | (Place::Document, b"trace" | b"result", false) => Place::Document,
            (Place::Document, b"resourceSpans" | b"resource_spans" | b"batches", true) => Place::Resources,
            (Place::Resources, _, false) => {
                self.slot = self.collector.new_slot();
                Place::Resource
            }
            (Place::Resource, b"scopeSpans" | b"scope_spans" | b"instrumentationLibrarySpans", true) => Place::Scopes,
            (Place::Scopes, _, false) => {
                self.scope = None;
                Place::Scope
            }
            (Place::Scope, b"spans", true) => Place::Spans,
            _ => return None,
        })
    }

    fn read(&mut self, within: Place, key: &[u8], cursor: &mut Cursor, offset: u64) -> Scan<()> {
        match (within, key) {
            (Place::Spans, _) => {
                self.span(cursor)?;
                self.collector.add(&mut self.draft, self.slot, self.scope, offset);
            }
            (Place::Resource, b"resource") => {
                let attributes = attributes_beside(cursor, |_, _| {})?;
                self.collector.describe(self.slot, &attributes);
            }
            (Place::Scope, b"scope" | b"instrumentationLibrary") => {
                self.scope = cursor.value()?.get("name").and_then(|name| self.collector.intern(&name.text()));
            }
            _ => {}
        }
        Ok(())
    }

    fn leave(&mut self, _: Place) {}
}

impl<'a> Reader<'a> {
    pub fn new(collector: &'a mut Collector) -> Self {
        Self { collector, slot: Slot::default(), scope: None, draft: Draft::default(), value: Vec::new() }
    }

    fn span(&mut self, cursor: &mut Cursor) -> Scan<()> {
        let Self { draft, value, .. } = self;
        draft.clear();
        cursor.members(|key, cursor| {
            match key {
                b"traceId" | b"trace_id" => draft.ids.trace = halves(draft.id(cursor.value()?)),
                b"spanId" | b"span_id" => draft.ids.span = draft.id(cursor.value()?) as u64,
                b"parentSpanId" | b"parent_span_id" => draft.ids.parent = draft.id(cursor.value()?) as u64,
                b"name" => draft.name.push_str(&cursor.value()?.text()),
                b"kind" => draft.kind = kind(cursor.value()?),
                b"startTimeUnixNano" | b"start_time_unix_nano" => draft.start = time(cursor.value()?),
                b"endTimeUnixNano" | b"end_time_unix_nano" => draft.end = time(cursor.value()?),
                b"attributes" => attributes(cursor, value, 0, &mut |key, value| draft.attribute(key, value))?,
                b"events" => cursor.items(|cursor| event(cursor, draft))?,
                b"links" => cursor.items(|cursor| link(cursor, draft))?,
                b"status" => {
                    for (key, value) in cursor.value()?.raw_members() {
                        match key {
                            b"code" => draft.status = Status::of(value.bare()),
                            b"message" if value.kind() == Kind::String => draft.status_message = value.raw().into(),
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
            Ok(())
        })
    }
}

#[inline]
fn time(value: Value) -> Option<i64> {
    let digits = value.bare();
    let is_plain = digits.len() <= 19 && digits.iter().all(u8::is_ascii_digit);
    let plain = || digits.iter().fold(0_u64, |time, digit| time * 10 + u64::from(digit - b'0')).try_into().ok();
    if is_plain { plain() } else { value.scaled(0) }
}

fn kind(value: Value) -> Option<&'static str> {
    match value.bare().strip_prefix(b"SPAN_KIND_") {
        Some(name) => KINDS.into_iter().find(|kind| kind.as_bytes().eq_ignore_ascii_case(name)),
        None => KINDS.get(value.index()?.checked_sub(1)?).copied(),
    }
}

fn event(cursor: &mut Cursor, draft: &mut Draft) -> Scan<()> {
    let (mut name, mut ts) = (None, None);
    let attributes = attributes_beside(cursor, |key, value| match key {
        b"name" => name = Some(value.raw()),
        b"timeUnixNano" | b"time_unix_nano" => ts = time(value),
        _ => {}
    })?;
    draft.event(name, ts, &attributes);
    Ok(())
}

fn link(cursor: &mut Cursor, draft: &mut Draft) -> Scan<()> {
    let (mut trace, mut span) = (0, 0);
    let attributes = attributes_beside(cursor, |key, value| match key {
        b"traceId" | b"trace_id" => trace = draft.id(value),
        b"spanId" | b"span_id" => span = draft.id(value) as u64,
        _ => {}
    })?;
    draft.link(trace, span, &attributes);
    Ok(())
}

/// The attributes of an object. Its other members go to `other`.
fn attributes_beside<'a>(cursor: &mut Cursor<'a>, mut other: impl FnMut(&[u8], Value<'a>)) -> Scan<Contents> {
    let mut all = Contents::default();
    cursor.members(|key, cursor| match key {
        b"attributes" => attributes(cursor, &mut Vec::new(), 0, &mut |key, value| all.member(key, value)),
        _ => cursor.value().map(|value| other(key, value)),
    })?;
    Ok(all)
}

/// Calls `add` with each key of a list of `KeyValue`s, and its value as plain JSON. That is written into `json` first.
fn attributes(cursor: &mut Cursor, json: &mut Vec<u8>, depth: u32, add: &mut dyn FnMut(&[u8], &[u8])) -> Scan<()> {
    cursor.items(|cursor| {
        let mut name = Value::NULL;
        json.clear();
        cursor.members(|key, cursor| match key {
            b"key" => cursor.value().map(|key| name = key),
            b"value" => any_value(cursor, json, depth),
            _ => Ok(()),
        })?;
        if name.kind() == Kind::String {
            add(name.bare(), if json.is_empty() { b"null" } else { json });
        }
        Ok(())
    })
}

/// Replaces `json` with an `AnyValue`, or with nothing if that is empty.
fn any_value(cursor: &mut Cursor, json: &mut Vec<u8>, depth: u32) -> Scan<()> {
    cursor.members(|key, cursor| {
        json.clear();
        let is_list = matches!(key, b"arrayValue" | b"array_value");
        if is_list || matches!(key, b"kvlistValue" | b"kvlist_value") {
            let (mut contents, mut inner) = (Contents::default(), Vec::new());
            cursor.members(|_, cursor| match is_list {
                _ if depth >= DEEPEST_VALUE => Ok(()),
                true => cursor.items(|cursor| {
                    inner.clear();
                    any_value(cursor, &mut inner, depth + 1)?;
                    contents.item().extend_from_slice(if inner.is_empty() { b"null" } else { &inner });
                    Ok(())
                }),
                false => attributes(cursor, &mut inner, depth + 1, &mut |key, value| contents.member(key, value)),
            })?;
            contents.close_into(if is_list { b"[]" } else { b"{}" }, json);
        } else {
            // A 64-bit integer is written as a string.
            let value = cursor.value()?;
            let digits = value.bare().strip_prefix(b"-").unwrap_or(value.bare());
            let is_integer = key.starts_with(b"int") && !digits.is_empty() && digits.iter().all(u8::is_ascii_digit);
            json.extend_from_slice(if is_integer { value.bare() } else { value.raw() });
        }
        Ok(())
    })
}
