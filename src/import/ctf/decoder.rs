//! Reads values from a packet's bits, as a type lays them out.

use super::schema::{Integer, Length, Type};

const DEEPEST_NESTING: usize = 32;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Integer(i128),
    /// With its label, if it has one.
    Enum(i128, Option<&'a str>),
    Text(&'a [u8]),
}

impl Value<'_> {
    pub fn integer(self) -> Option<i128> {
        match self {
            Self::Integer(integer) | Self::Enum(integer, _) => Some(integer),
            Self::Text(_) => None,
        }
    }
}

pub struct Decoder<'a> {
    pub bytes: &'a [u8],
    /// In bits from the packet's start.
    pub position: u64,
    /// The fields that were read, with nesting flattened. The items of arrays are left out.
    pub fields: Vec<(&'a str, Value<'a>)>,
    /// In cycles. Most events hold only its low bits.
    pub clock: u64,
    is_big_endian: bool,
    /// Types can be empty and repeated without end, so the work is bounded by the packet's size.
    steps_left: u64,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8], is_big_endian: bool, clock: u64) -> Self {
        let steps_left = 16 * bytes.len() as u64 + 4096;
        Self { bytes, position: 0, fields: Vec::new(), clock, is_big_endian, steps_left }
    }

    /// The latest field of this name.
    pub fn find(&self, name: &str) -> Option<Value<'a>> {
        self.fields.iter().rfind(|(known, _)| *known == name).map(|&(_, value)| value)
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.find(name)?.integer().map(|integer| integer as u64)
    }

    /// `None` if the bits end too early or contradict the type.
    pub fn read(&mut self, layout: Option<&'a Type>) -> Option<()> {
        layout.map_or(Some(()), |layout| self.field("", layout, 0))
    }

    fn field(&mut self, name: &'a str, layout: &'a Type, depth: usize) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1).filter(|_| depth < DEEPEST_NESTING)?;
        self.position = self.position.next_multiple_of(layout.align());
        let value = match layout {
            Type::Integer(integer) => {
                let value = self.integer(integer)?;
                // A packet's end is mapped to the clock too, and must not move it.
                if name == "timestamp" || name == "timestamp_begin" || integer.is_clock && name != "timestamp_end" {
                    self.advance_clock(value as u64, integer.size);
                }
                Value::Integer(value)
            }
            Type::Float(integer) => return self.integer(integer).map(drop),
            Type::Enum(integer, labels) => {
                let value = self.integer(integer)?;
                Value::Enum(
                    value,
                    labels.iter().find(|(_, values)| values.contains(&(value as i64))).map(|(label, _)| &**label),
                )
            }
            Type::String => {
                let length = memchr::memchr(0, self.bytes.get(usize::try_from(self.position / 8).ok()?..)?)?;
                self.text(length as u64 + 1)?
            }
            Type::Struct { members, .. } => {
                return members.iter().try_for_each(|member| self.field(&member.name, &member.layout, depth + 1));
            }
            Type::Variant { tag, members } => {
                let Value::Enum(_, Some(label)) = self.find(tag)? else { return None };
                let member = members.iter().find(|member| &*member.name == label)?;
                return self.field(&member.name, &member.layout, depth + 1);
            }
            Type::Array { item, length } => {
                let count = match length {
                    Length::Fixed(count) => *count,
                    Length::Field(name) => self.number(name)?,
                };
                if !matches!(**item, Type::Integer(Integer { is_text: true, align: 8, .. })) {
                    let kept = self.fields.len();
                    return (0..count)
                        .try_for_each(|_| self.field("", item, depth + 1).map(|()| self.fields.truncate(kept)));
                }
                self.text(count)?
            }
        };
        self.fields.push((name, value));
        Some(())
    }

    fn text(&mut self, length: u64) -> Option<Value<'a>> {
        let bytes = self.bytes.get(usize::try_from(self.position / 8).ok()?..)?.get(..usize::try_from(length).ok()?)?;
        self.position += 8 * length;
        bytes.split(|&byte| byte == 0).next().map(Value::Text)
    }

    #[inline]
    fn integer(&mut self, integer: &Integer) -> Option<i128> {
        let (skipped, size) = (self.position % 8, integer.size);
        let bytes =
            self.bytes.get(usize::try_from(self.position / 8).ok()?..)?.get(..(skipped + size).div_ceil(8) as usize)?;
        self.position += size;
        let add = |bits: u128, &byte: &u8| bits << 8 | u128::from(byte);
        let bits = match integer.is_big_endian.unwrap_or(self.is_big_endian) {
            true => bytes.iter().fold(0, add) >> (8 * bytes.len() as u64 - skipped - size),
            false => bytes.iter().rfold(0, add) >> skipped,
        };
        let top = (bits as u64) << (64 - size);
        Some(if integer.is_signed { (top as i64 >> (64 - size)).into() } else { (top >> (64 - size)).into() })
    }

    /// Low bits that are smaller than before have wrapped once.
    fn advance_clock(&mut self, low: u64, size: u64) {
        let mask = u64::MAX >> (64 - size);
        let carry = if low < self.clock & mask { mask.wrapping_add(1) } else { 0 };
        self.clock = (self.clock & !mask | low).wrapping_add(carry);
    }
}
