//! The JSON that Jaeger's page downloads and its `/api/traces` returns: `internal/uimodel/model.go` in its source.

use rustc_hash::FxHashMap;
use tracedrop_json::scan::Scan;
use tracedrop_json::{Kind, Value};
use tracedrop_model::StrId;
use tracedrop_model::spans::{STATUS_MESSAGE, halves};

use super::collector::{Collector, Slot};
use super::draft::{Contents, Draft, KINDS, Status};
use crate::json_walk::{Cursor, Visitor, has_key};

pub fn recognises(head: &[u8]) -> bool {
    ["spans", "spanID", "operationName"].iter().all(|key| has_key(head, key))
}

#[derive(Clone, Copy)]
pub enum Place {
    Traces,
    /// A trace, or the document that lists traces under `data`.
    Trace,
    Spans,
    Processes,
}

pub struct Reader<'a> {
    collector: &'a mut Collector,
    /// By the ids of the current trace's processes.
    slots: FxHashMap<Vec<u8>, Slot>,
    draft: Draft,
}

impl Visitor for Reader<'_> {
    type Place = Place;
    const FILE: Place = Place::Traces;

    fn enter(&mut self, within: Place, key: &[u8], is_array: bool) -> Option<Place> {
        Some(match (within, key, is_array) {
            (Place::Traces, _, true) | (Place::Trace, b"data", true) => Place::Traces,
            (Place::Traces, _, false) => Place::Trace,
            (Place::Trace, b"spans", true) => Place::Spans,
            (Place::Trace, b"processes", false) => Place::Processes,
            _ => return None,
        })
    }

    fn read(&mut self, within: Place, key: &[u8], cursor: &mut Cursor, offset: u64) -> Scan<()> {
        match within {
            Place::Spans => self.span(cursor, offset),
            Place::Processes => {
                let (resource, slot) = (process(cursor)?, self.slot(key));
                self.collector.describe(slot, &resource);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn leave(&mut self, place: Place) {
        if matches!(place, Place::Trace) {
            self.slots.clear();
        }
    }
}

impl<'a> Reader<'a> {
    pub fn new(collector: &'a mut Collector) -> Self {
        Self { collector, slots: FxHashMap::default(), draft: Draft::default() }
    }

    fn slot(&mut self, process: &[u8]) -> Slot {
        let known = self.slots.get(process).copied();
        known.unwrap_or_else(|| *self.slots.entry(process.into()).or_insert(self.collector.new_slot()))
    }

    fn span(&mut self, cursor: &mut Cursor, offset: u64) -> Scan<()> {
        let Self { draft, collector, .. } = self;
        draft.clear();
        let (mut dur, mut process_id, mut own_process, mut references) = (None, Value::NULL, None, Value::NULL);
        let mut scope = None::<StrId>;
        cursor.members(|key, cursor| {
            match key {
                b"traceID" => {
                    let id = cursor.value()?;
                    (draft.ids.trace, draft.has_short_trace_id) = (halves(draft.id(id)), id.bare().len() <= 16);
                }
                b"spanID" => draft.ids.span = draft.id(cursor.value()?) as u64,
                b"parentSpanID" => draft.ids.parent = draft.id(cursor.value()?) as u64,
                b"operationName" => draft.name.push_str(&cursor.value()?.text()),
                b"startTime" => draft.start = cursor.value()?.scaled(3),
                b"duration" => dur = cursor.value()?.scaled(3),
                b"references" => references = cursor.value()?,
                b"processID" => process_id = cursor.value()?,
                b"process" => own_process = Some(process(cursor)?).filter(|process| !process.0.is_empty()),
                b"tags" => tags(cursor, |key, value| match key {
                    b"otel.scope.name" | b"otel.library.name" => scope = collector.intern(&value.text()),
                    _ => tag(draft, key, value),
                })?,
                b"logs" => cursor.items(|cursor| log(cursor, draft))?,
                _ => {}
            }
            Ok(())
        })?;
        draft.end = draft.start.zip(dur).and_then(|(start, dur)| start.checked_add(dur));
        add_references(draft, references);
        let slot = if own_process.is_some() { self.collector.new_slot() } else { self.slot(process_id.bare()) };
        own_process.inspect(|resource| self.collector.describe(slot, resource));
        self.collector.add(&mut self.draft, slot, scope, offset);
        Ok(())
    }
}

/// The parent is the first `CHILD_OF` in the span's own trace, or else the first `FOLLOWS_FROM`, as Jaeger has it in
/// `Span.ParentSpanID`. The other references are links.
fn add_references(draft: &mut Draft, references: Value) {
    let read = |reference: Value| {
        let members = reference.object();
        let trace = members.get("traceID").map_or(draft.ids.trace, |id| halves(draft.id(id)));
        (members.value("refType").bare() != b"CHILD_OF", trace, draft.id(members.value("spanID")) as u64)
    };
    let all: Vec<_> = references.items().map(read).collect();
    let parent = all.iter().filter(|(_, trace, _)| *trace == draft.ids.trace).min_by_key(|(follows, ..)| follows);
    parent.inspect(|(.., span)| draft.ids.parent = *span);
    for &(_, [high, low], span) in all.iter().filter(|&reference| Some(reference) != parent) {
        draft.link(u128::from(high) << 64 | u128::from(low), span, &Contents::default());
    }
}

fn tag(draft: &mut Draft, key: &[u8], value: Value) {
    let kind = || KINDS.into_iter().find(|kind| kind.as_bytes() == value.bare());
    match key {
        b"span.kind" if kind().is_some() => draft.kind = kind(),
        b"otel.status_code" if draft.status != Status::Error => draft.status = Status::of(value.bare()),
        b"otel.status_code" => {}
        b"error" if value.bare() == b"true" => {
            draft.status = Status::Error;
            draft.attribute(key, value.raw());
        }
        _ if key == STATUS_MESSAGE.as_bytes() => draft.status_message = value.raw().into(),
        _ => draft.attribute(key, value.raw()),
    }
}

fn tags<'a>(cursor: &mut Cursor<'a>, mut add: impl FnMut(&[u8], Value<'a>)) -> Scan<()> {
    cursor.items(|cursor| {
        let (mut name, mut value) = (Value::NULL, Value::NULL);
        cursor.members(|key, cursor| match key {
            b"key" => cursor.value().map(|found| name = found),
            b"value" => cursor.value().map(|found| value = found),
            _ => Ok(()),
        })?;
        if name.kind() == Kind::String {
            add(name.bare(), value);
        }
        Ok(())
    })
}

fn log(cursor: &mut Cursor, draft: &mut Draft) -> Scan<()> {
    let (mut name, mut ts, mut fields) = (None, None, Contents::default());
    cursor.members(|key, cursor| match key {
        b"timestamp" => cursor.value().map(|time| ts = time.scaled(3)),
        b"fields" => tags(cursor, |key, value| match key {
            b"event" => name = Some(value.raw()),
            _ => fields.member(key, value.raw()),
        }),
        _ => Ok(()),
    })?;
    draft.event(name, ts, &fields);
    Ok(())
}

/// As the attributes of an OpenTelemetry resource.
fn process(cursor: &mut Cursor) -> Scan<Contents> {
    let mut resource = Contents::default();
    cursor.members(|key, cursor| match key {
        b"serviceName" => cursor.value().map(|name| resource.member(b"service.name", name.raw())),
        b"tags" => tags(cursor, |key, value| resource.member(key, value.raw())),
        _ => Ok(()),
    })?;
    Ok(resource)
}
