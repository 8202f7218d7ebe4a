//! What a trace's metadata says: the layout of its packets and events.

use std::ops::RangeInclusive;
use std::rc::Rc;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug)]
pub struct Integer {
    /// In bits, as is the alignment.
    pub size: u64,
    pub align: u64,
    pub is_signed: bool,
    /// `None` for the trace's own order.
    pub is_big_endian: Option<bool>,
    pub is_text: bool,
    /// It holds the low bits of the stream's clock.
    pub is_clock: bool,
}

#[derive(Debug)]
pub enum Length {
    Fixed(u64),
    /// The value of an earlier field.
    Field(Rc<str>),
}

#[derive(Debug)]
pub enum Type {
    Integer(Integer),
    /// Only skipped, since no event that we know has one.
    Float(Integer),
    Enum(Integer, Vec<(Rc<str>, RangeInclusive<i64>)>),
    String,
    Struct {
        members: Vec<Member>,
        align: u64,
    },
    /// The member that is named as the label of the enum field `tag`.
    Variant {
        tag: Rc<str>,
        members: Rc<[Member]>,
    },
    Array {
        item: Rc<Type>,
        length: Length,
    },
}

#[derive(Debug)]
pub struct Member {
    /// Without the leading underscore that LTTng adds.
    pub name: Rc<str>,
    pub layout: Rc<Type>,
}

impl Type {
    pub fn align(&self) -> u64 {
        match self {
            Self::Integer(integer) | Self::Float(integer) | Self::Enum(integer, _) => integer.align,
            Self::String => 8,
            Self::Struct { align, .. } => *align,
            Self::Variant { .. } => 1,
            Self::Array { item, .. } => item.align(),
        }
    }
}

/// A top-level block, such as `trace`, `stream` or `event`.
#[derive(Default)]
pub struct Block {
    pub values: Vec<(String, String)>,
    pub types: Vec<(String, Rc<Type>)>,
}

impl Block {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.iter().find(|(known, _)| known == key).map(|(_, value)| &**value)
    }

    pub fn number(&self, key: &str) -> Option<i128> {
        number(self.text(key)?)
    }

    fn layout(&self, key: &str) -> Option<Rc<Type>> {
        self.types.iter().find(|(known, _)| known == key).map(|(_, layout)| layout.clone())
    }
}

/// As C writes it.
pub fn number(text: &str) -> Option<i128> {
    let text = text.trim_end_matches(['u', 'U', 'l', 'L']);
    text.strip_prefix("0x").map_or(text.parse().ok(), |hex| i128::from_str_radix(hex, 16).ok())
}

#[derive(Default)]
pub struct StreamClass {
    pub packet_context: Option<Rc<Type>>,
    pub event_header: Option<Rc<Type>>,
    pub event_context: Option<Rc<Type>>,
    pub events: FxHashMap<i64, EventClass>,
}

pub struct EventClass {
    pub name: String,
    pub context: Option<Rc<Type>>,
    pub fields: Option<Rc<Type>>,
}

#[derive(Default)]
pub struct Schema {
    pub is_big_endian: bool,
    pub packet_header: Option<Rc<Type>>,
    pub environment: Block,
    pub streams: FxHashMap<i64, StreamClass>,
    clock: Clock,
}

struct Clock {
    hertz: i128,
    offset_seconds: i128,
    offset_cycles: i128,
}

const NANOSECONDS: i128 = 1_000_000_000;

impl Default for Clock {
    fn default() -> Self {
        Self { hertz: NANOSECONDS, offset_seconds: 0, offset_cycles: 0 }
    }
}

impl Schema {
    pub fn add(&mut self, kind: &str, block: Block) {
        let number = |key| block.number(key).unwrap_or(0) as i64;
        match kind {
            "trace" => {
                self.is_big_endian = matches!(block.text("byte_order"), Some("be" | "network"));
                self.packet_header = block.layout("packet.header");
            }
            "clock" => {
                self.clock = Clock {
                    hertz: block.number("freq").filter(|&hertz| hertz > 0).unwrap_or(NANOSECONDS),
                    offset_seconds: number("offset_s").into(),
                    offset_cycles: number("offset").into(),
                };
            }
            "stream" => {
                let stream = self.streams.entry(number("id")).or_default();
                stream.packet_context = block.layout("packet.context");
                stream.event_header = block.layout("event.header");
                stream.event_context = block.layout("event.context");
            }
            "event" => {
                let name = block.text("name").unwrap_or_default().to_owned();
                let event = EventClass { name, context: block.layout("context"), fields: block.layout("fields") };
                self.streams.entry(number("stream_id")).or_default().events.insert(number("id"), event);
            }
            "env" => self.environment = block,
            _ => {}
        }
    }

    /// Since 1970.
    #[inline]
    pub fn nanoseconds(&self, cycles: u64) -> Option<i64> {
        let Clock { hertz, offset_seconds, offset_cycles } = self.clock;
        let cycles = i128::from(cycles) + offset_cycles;
        let elapsed = if hertz == NANOSECONDS { cycles } else { cycles * NANOSECONDS / hertz };
        (elapsed + offset_seconds * NANOSECONDS).try_into().ok()
    }
}
