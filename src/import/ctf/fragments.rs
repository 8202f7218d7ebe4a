//! The metadata of CTF 2: JSON objects that each follow a record separator (CTF2-SPEC-2.0, section 5).

use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_json::{Kind, Value, scan};

use super::schema::{
    Choice, Clock, DEEPEST_NESTING, Encoding, EventClass, Length, Location, Member, Number, NumberKind, Parsed, Role,
    Schema, Scope, Shape, StreamClass, Type, Values,
};

pub const RECORD_SEPARATOR: u8 = 0x1e;

/// The error says what is missing, and in which fragment.
pub fn parse(text: &[u8]) -> Result<Schema, String> {
    let mut parser = Parser::default();
    // The last packet of the metadata may be padded with NULs.
    let fragments = text.split(|&byte| byte == RECORD_SEPARATOR || byte == 0).map(<[u8]>::trim_ascii);
    for (number, fragment) in (1..).zip(fragments.filter(|fragment| !fragment.is_empty())) {
        let whole = scan::value(fragment, 0).map(|_| Value::new(fragment)).map_err(|_| "its end");
        // A reader must not go on without an extension that the trace declares: it may change how data is stored.
        let mut extensions = whole.iter().filter(|_| number == 1).filter_map(|preamble| preamble.get("extensions"));
        if let Some((namespace, _)) = extensions.next().and_then(|extensions| extensions.members().next()) {
            return Err(format!("it needs an extension of CTF 2, from {namespace}, that Tracedrop does not know"));
        }
        whole
            .and_then(|fragment| parser.add(fragment))
            .map_err(|expected| format!("its metadata is damaged or cut off: fragment {number} lacks {expected}"))?;
    }
    Ok(parser.schema)
}

#[derive(Default)]
struct Parser {
    schema: Schema,
    aliases: FxHashMap<String, Rc<Type>>,
}

/// Ranges and ids use all of both the signed and the unsigned 64-bit numbers.
fn integer(value: Value) -> Option<i128> {
    str::from_utf8(value.raw()).ok()?.parse().ok()
}

fn count(object: Value, key: &str) -> Option<u64> {
    integer(object.get(key)?)?.try_into().ok()
}

fn text(object: Value, key: &str) -> Option<String> {
    object.get(key).map(|value| value.text().into_owned())
}

fn items<'a>(object: Value<'a>, key: &str) -> impl Iterator<Item = Value<'a>> {
    object.get(key).into_iter().flat_map(Value::items)
}

fn ranges(set: Value) -> Parsed<Vec<Values>> {
    let range = |pair: Value| {
        let mut ends = pair.items().map(integer);
        Some(ends.next()??..=ends.next()??)
    };
    set.items().map(|pair| range(pair).ok_or("the ends of a range")).collect()
}

impl Parser {
    fn add(&mut self, fragment: Value) -> Parsed<()> {
        let scope = |key| fragment.get(key).map(|class| self.field_class(class, 0)).transpose();
        let id = count(fragment, "id").unwrap_or(0);
        match &*text(fragment, "type").ok_or("a type")? {
            "preamble" if count(fragment, "version") != Some(2) => return Err("the version 2"),
            "field-class-alias" => {
                let class = scope("field-class")?.ok_or("a field class")?;
                self.aliases.insert(text(fragment, "name").ok_or("a name")?, class);
            }
            "trace-class" => {
                self.schema.packet_header = scope("packet-header-field-class")?;
                let variables = fragment.get("environment").into_iter().flat_map(Value::members);
                self.schema.environment = variables.map(|(key, value)| (key.into(), value.text().into())).collect();
            }
            "clock-class" => {
                let offset = |key| integer(fragment.get("offset-from-origin")?.get(key)?);
                let clock =
                    Clock::new(fragment.get("frequency").and_then(integer), offset("seconds"), offset("cycles"));
                self.schema.clocks.push((text(fragment, "id").ok_or("an id")?, clock?));
            }
            "data-stream-class" => {
                let class = StreamClass {
                    id,
                    clock: text(fragment, "default-clock-class-id"),
                    packet_context: scope("packet-context-field-class")?,
                    event_header: scope("event-record-header-field-class")?,
                    event_context: scope("event-record-common-context-field-class")?,
                };
                self.schema.streams.push(class);
            }
            "event-record-class" => {
                let class = EventClass {
                    id,
                    stream: Some(count(fragment, "data-stream-class-id").unwrap_or(0)),
                    name: text(fragment, "name").unwrap_or_default(),
                    context: scope("specific-context-field-class")?,
                    payload: scope("payload-field-class")?,
                };
                self.schema.events.push(class);
            }
            _ => {}
        }
        Ok(())
    }

    fn field_class(&self, class: Value, depth: usize) -> Parsed<Rc<Type>> {
        if class.kind() == Kind::String {
            return self.aliases.get(&*class.text()).cloned().ok_or("a known alias");
        } else if depth > DEEPEST_NESTING {
            return Err("an end to its nesting");
        }
        let inner = |object: Value, key| self.field_class(object.get(key).ok_or("a field class")?, depth + 1);
        let kind = text(class, "type").ok_or("the type of a field class")?;
        let length = || match kind.starts_with("static") {
            true => count(class, "length").map(Length::Fixed).ok_or("a length"),
            false => location(class, "length-field-location").map(Length::Field),
        };
        let least_align = count(class, "minimum-alignment").unwrap_or(1);
        let (shape, align) = match &*kind {
            "null-terminated-string" => (Shape::Text(None, encoding(class)?), 8),
            "static-length-string" | "dynamic-length-string" => (Shape::Text(Some(length()?), encoding(class)?), 8),
            "static-length-blob" | "dynamic-length-blob" => (Shape::Blob(length()?), 8),
            "static-length-array" | "dynamic-length-array" => {
                (Shape::Array(inner(class, "element-field-class")?, length()?), least_align)
            }
            "structure" => {
                let members = items(class, "member-classes").map(|member| {
                    let name = text(member, "name").ok_or("a member's name")?.into();
                    Ok(Member { name, layout: inner(member, "field-class")? })
                });
                (Shape::Struct(members.collect::<Parsed<_>>()?), least_align)
            }
            "variant" | "optional" => {
                let is_optional = kind == "optional";
                let choices = if is_optional { vec![class] } else { items(class, "options").collect() };
                let choices = choices.into_iter().map(|choice| {
                    // An optional field that has no ranges is there when a boolean is true.
                    let values = choice.get("selector-field-ranges").map_or(Ok(vec![1..=i128::MAX]), ranges)?;
                    Ok(Choice::ForValues(values, inner(choice, "field-class")?))
                });
                let selector = location(class, "selector-field-location")?;
                (Shape::Variant { selector, choices: choices.collect::<Parsed<_>>()?, is_optional }, 1)
            }
            _ => {
                let number = number(class, &kind)?;
                let align = if number.size.is_some() { count(class, "alignment").unwrap_or(1) } else { 8 };
                (Shape::Number(number), align)
            }
        };
        Type::new(shape, align)
    }
}

fn number(class: Value, kind: &str) -> Parsed<Number> {
    let (size, kind) = match kind.split_once("-length-") {
        Some(("fixed", kind)) => (Some(count(class, "length").unwrap_or(0)), kind),
        Some(("variable", kind)) => (None, kind),
        _ => (None, ""),
    };
    let kind = match kind {
        "unsigned-integer" | "bit-array" | "bit-map" => NumberKind::Unsigned,
        "signed-integer" => NumberKind::Signed,
        "boolean" => NumberKind::Boolean,
        "floating-point-number" => NumberKind::Float,
        _ => return Err("a known type of field class"),
    };
    let is_big_endian = text(class, "byte-order").as_deref() == Some("big-endian");
    let usual_bit_order = if is_big_endian { "last-to-first" } else { "first-to-last" };
    let mut labels = Vec::new();
    for (label, set) in class.get("mappings").into_iter().flat_map(Value::members) {
        let label = Rc::<str>::from(label);
        labels.extend(ranges(set)?.into_iter().map(|values| (label.clone(), values)));
    }
    Ok(Number {
        kind,
        size,
        is_big_endian: Some(is_big_endian),
        is_reversed: text(class, "bit-order").is_some_and(|order| order != usual_bit_order),
        labels: labels.into(),
        roles: items(class, "roles").filter_map(|name| role(&name.text())).fold(0, |roles, role| roles | role.bit()),
        ..Number::default()
    })
}

fn role(name: &str) -> Option<Role> {
    Some(match name {
        "packet-magic-number" => Role::Magic,
        "data-stream-class-id" => Role::StreamClass,
        "data-stream-id" => Role::StreamInstance,
        "default-clock-timestamp" => Role::Clock,
        "packet-end-default-clock-timestamp" => Role::ClockAtEnd,
        "packet-content-length" => Role::ContentBits,
        "packet-total-length" => Role::PacketBits,
        "discarded-event-record-counter-snapshot" => Role::DiscardedEvents,
        "packet-sequence-number" => Role::SequenceNumber,
        "event-record-class-id" => Role::EventClass,
        _ => return None,
    })
}

fn encoding(class: Value) -> Parsed<Encoding> {
    let name = text(class, "encoding");
    let unit = match name.as_deref() {
        None | Some("utf-8") => 1,
        Some("utf-16le" | "utf-16be") => 2,
        Some("utf-32le" | "utf-32be") => 4,
        Some(_) => return Err("a known encoding"),
    };
    Ok(Encoding { unit, is_big_endian: name.is_some_and(|name| name.ends_with("be")) })
}

fn location(class: Value, key: &str) -> Parsed<Location> {
    let location = class.get(key).ok_or("a field location")?;
    let origin = match text(location, "origin").as_deref() {
        None => None,
        Some("packet-header") => Some(Scope::PacketHeader),
        Some("packet-context") => Some(Scope::PacketContext),
        Some("event-record-header") => Some(Scope::EventHeader),
        Some("event-record-common-context") => Some(Scope::CommonContext),
        Some("event-record-specific-context") => Some(Scope::SpecificContext),
        Some("event-record-payload") => Some(Scope::Payload),
        Some(_) => return Err("a known origin of a field location"),
    };
    let mut path = Vec::new();
    for step in items(location, "path") {
        // A null takes back the name before it, which then need not exist.
        if step.kind() == Kind::String || path.pop_if(|last: &mut Option<_>| last.is_some()).is_none() {
            path.push((step.kind() == Kind::String).then(|| step.text().into()));
        }
    }
    Ok(Location { origin, path: path.into() })
}
