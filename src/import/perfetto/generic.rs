//! Tracepoints that the tracer was not built to know. Each names its own fields, or since v53 has them described by its bundle.

use crate::kernel::{Field, Payload, add_member};
use crate::protobuf::{Wire, or_default};

/// Twice what Perfetto itself reads.
const MOST_FIELDS: usize = 64;
/// The types `uint64` and `uint32` of protobuf's `FieldDescriptorProto`.
const UNSIGNED_TYPES: [u64; 2] = [4, 13];

type Member<'a> = (Wire<'a>, Result<i128, &'a [u8]>);

/// The fields of one event, with their names.
pub struct Generic<'a>(Vec<Member<'a>>);

impl<'a> Generic<'a> {
    /// The name and the fields of a `GenericFtraceEvent`.
    pub fn with_names(event: Wire<'a>) -> (&'a [u8], Self) {
        let members = event.repeated(2).map(|field| match field.by_number() {
            [_, name, _, _, Some(signed), _] => (or_default(name), Ok(signed.signed().into())),
            [_, name, _, _, _, Some(unsigned)] => (or_default(name), Ok(unsigned.unsigned().into())),
            [_, name, _, text, ..] => (or_default(name), Err(or_default(text).bytes())),
        });
        (or_default(event.by_number::<2>()[1]).bytes(), Self(members.collect()))
    }

    fn get(&self, field: Field) -> Option<Result<i128, &'a [u8]>> {
        self.0.iter().find(|(name, _)| Field::of(name.bytes()) == Some(field)).map(|&(_, value)| value)
    }
}

impl Payload for Generic<'_> {
    fn integer(&self, field: Field) -> Option<i64> {
        self.get(field)?.ok().map(|number| number as i64)
    }

    fn text(&self, field: Field) -> Option<&[u8]> {
        self.get(field)?.err()
    }

    fn describe(&self, json: &mut String) {
        self.0.iter().for_each(|&(name, value)| add_member(json, &name.text(), value));
    }
}

pub struct Descriptor<'a> {
    pub name: &'a [u8],
    /// The name, the number and the type of each.
    fields: Vec<(Wire<'a>, u64, u64)>,
}

impl<'a> Descriptor<'a> {
    /// Of a `GenericEventDescriptor`, with the number of the field of `FtraceEvent` that it describes.
    pub fn with_field(descriptor: Wire<'a>) -> (u64, Self) {
        let [_, number, message] = descriptor.by_number().map(or_default);
        let fields = message.repeated(2).take(MOST_FIELDS).map(|field| {
            let [_, name, _, number, _, kind] = field.by_number().map(or_default);
            (name, number.unsigned(), kind.unsigned())
        });
        (number.unsigned(), Self { name: or_default(message.by_number::<2>()[1]).bytes(), fields: fields.collect() })
    }

    pub fn read(&self, event: Wire<'a>) -> Generic<'a> {
        let members = event.fields().filter_map(|(number, value)| {
            let &(name, _, kind) = self.fields.iter().find(|(_, described, _)| *described == u64::from(number))?;
            let value = match value {
                Wire::Bytes(text) => Err(text),
                _ if UNSIGNED_TYPES.contains(&kind) => Ok(value.unsigned().into()),
                _ => Ok(value.signed().into()),
            };
            Some((name, value))
        });
        Generic(members.take(MOST_FIELDS).collect())
    }
}
