//! A track event's arguments, as JSON.

use std::fmt::Write;

use tracedrop_json::{Value, quote_into, scan};
use tracedrop_model::{StrId, Strings};

use super::sequence::{Sequence, interned, source_location};
use crate::protobuf::{Wire, or_default};

const DEEPEST_NESTING: usize = 64;

/// Writes one object's members into `json`, which the caller opens and closes.
pub struct Annotations<'a> {
    pub json: &'a mut String,
    pub sequence: &'a Sequence,
    pub strings: &'a Strings,
}

impl Annotations<'_> {
    /// Adds `TrackEvent`'s field `number`, and returns whether it is one that is read as an argument.
    pub fn add(&mut self, number: u32, value: Wire) -> bool {
        let first = || or_default(value.by_number::<2>()[1]);
        match number {
            4 => self.member(value, 0),
            5 => self.interned("posted_from", self.sequence.text(interned::SOURCE_LOCATION, first())),
            34 => self.interned("source", self.sequence.text(interned::SOURCE_LOCATION, value)),
            21 => self
                .interned("message", self.sequence.text(interned::LOG_MESSAGE, or_default(value.by_number::<3>()[2]))),
            33 => {
                self.key("source");
                quote_into(self.json, &source_location(value));
            }
            _ => return false,
        }
        true
    }

    fn separate(&mut self) {
        if !self.json.ends_with(['{', '[']) {
            self.json.push(',');
        }
    }

    fn key(&mut self, key: &str) {
        self.separate();
        quote_into(self.json, key);
        self.json.push(':');
    }

    fn interned(&mut self, key: &str, text: Option<StrId>) {
        if let Some(text) = text {
            self.key(key);
            quote_into(self.json, &self.strings[text]);
        }
    }

    fn member(&mut self, annotation: Wire, depth: usize) {
        let name = annotation.fields().find_map(|(number, name)| match number {
            1 => Some(self.strings[self.sequence.text(interned::ARGUMENT_NAME, name)?].into()),
            10 => Some(name.text()),
            _ => None,
        });
        self.key(&name.unwrap_or_default());
        self.value(annotation, depth);
    }

    fn print(&mut self, value: impl std::fmt::Display) {
        write!(self.json, "{value}").expect("a String takes any text");
    }

    fn integer(&mut self, value: impl itoa::Integer) {
        self.json.push_str(itoa::Buffer::new().format(value));
    }

    /// Of a `DebugAnnotation`.
    fn value(&mut self, annotation: Wire, depth: usize) {
        let value = annotation.fields().find(|(number, _)| matches!(number, 2..=9 | 11 | 12 | 17));
        match value.filter(|_| depth < DEEPEST_NESTING) {
            Some((2, flag)) => self.print(flag.unsigned() != 0),
            Some((3, number)) => self.integer(number.unsigned()),
            Some((4, number)) => self.integer(number.signed()),
            Some((5, number)) => self.print(number.double()),
            Some((7, pointer)) => self.print(format_args!("\"{:#x}\"", pointer.unsigned())),
            Some((8, nested)) => self.nested_value(nested, depth),
            Some((9, json)) if is_one_value(json.bytes()) => self.json.push_str(&json.text()),
            Some((6 | 9, text)) => quote_into(self.json, &text.text()),
            Some((17, id)) => quote_into(
                self.json,
                self.sequence.text(interned::ARGUMENT_TEXT, id).map_or("", |text| &self.strings[text]),
            ),
            Some((11, _)) => {
                self.json.push('{');
                annotation.repeated(11).for_each(|entry| self.member(entry, depth + 1));
                self.json.push('}');
            }
            Some(_) => self.array(annotation.repeated(12), Self::value, depth),
            None => self.print("null"),
        }
    }

    fn array<'w>(&mut self, items: impl Iterator<Item = Wire<'w>>, write: fn(&mut Self, Wire, usize), depth: usize) {
        self.json.push('[');
        for item in items {
            self.separate();
            write(self, item, depth + 1);
        }
        self.json.push(']');
    }

    /// Of the older `NestedValue`.
    fn nested_value(&mut self, nested: Wire, depth: usize) {
        match nested.by_number::<9>() {
            _ if depth >= DEEPEST_NESTING => self.print("null"),
            [_, Some(Wire::Varint(1)), ..] => {
                self.json.push('{');
                for (key, value) in nested.repeated(2).zip(nested.repeated(3)) {
                    self.key(&key.text());
                    self.nested_value(value, depth + 1);
                }
                self.json.push('}');
            }
            [_, Some(Wire::Varint(2)), ..] => self.array(nested.repeated(4), Self::nested_value, depth),
            [_, _, _, _, _, Some(number), _, _, _] => self.integer(number.signed()),
            [.., Some(number), _, _] => self.print(number.double()),
            [.., Some(flag), _] => self.print(flag.unsigned() != 0),
            [.., text] => quote_into(self.json, &or_default(text).text()),
        }
    }
}

fn is_one_value(json: &[u8]) -> bool {
    let raw = Value::new(json).raw();
    scan::value(raw, 0) == Ok(raw.len())
}
