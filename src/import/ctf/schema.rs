//! What a trace's metadata declares, in terms that CTF 1.8 (`tsdl`) and CTF 2 (`fragments`) share.

use std::ops::RangeInclusive;
use std::rc::Rc;

/// Everything that walks a type recurses, so this bounds the stack.
pub const DEEPEST_NESTING: usize = 48;
const LARGEST_ALIGNMENT: u64 = 1 << 20;
const NANOSECONDS: i128 = 1_000_000_000;

/// The error names what the metadata lacks, as in "a known type".
pub type Parsed<T> = Result<T, &'static str>;

#[derive(Default)]
pub struct Schema {
    /// CTF 1.8 gives fields their roles by their names, and lets a name start with an underscore that is not part of it.
    pub is_version_1: bool,
    /// For the fields of CTF 1.8 that do not state a byte order.
    pub is_big_endian: bool,
    pub packet_header: Option<Rc<Type>>,
    pub environment: Vec<(String, String)>,
    /// With their names.
    pub clocks: Vec<(String, Clock)>,
    pub streams: Vec<StreamClass>,
    pub events: Vec<EventClass>,
}

impl Schema {
    pub fn variable(&self, key: &str) -> Option<&str> {
        self.environment.iter().find(|(known, _)| known == key).map(|(_, value)| &**value)
    }
}

#[derive(Default)]
pub struct StreamClass {
    pub id: u64,
    /// CTF 1.8 names it in the fields that hold times instead.
    pub clock: Option<String>,
    pub packet_context: Option<Rc<Type>>,
    pub event_header: Option<Rc<Type>>,
    pub event_context: Option<Rc<Type>>,
}

pub struct EventClass {
    pub id: u64,
    /// CTF 1.8 may leave it out when there is only one.
    pub stream: Option<u64>,
    pub name: String,
    pub context: Option<Rc<Type>>,
    pub payload: Option<Rc<Type>>,
}

/// The structures that a packet and each of its events consist of, in the order in which they are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    PacketHeader,
    PacketContext,
    EventHeader,
    CommonContext,
    SpecificContext,
    Payload,
}

/// What an integer outside the payload tells the reader.
#[derive(Clone, Copy)]
pub enum Role {
    Magic,
    StreamClass,
    StreamInstance,
    /// It holds the low bits of the stream's clock.
    Clock,
    ClockAtEnd,
    ContentBits,
    PacketBits,
    DiscardedEvents,
    SequenceNumber,
    EventClass,
    Cpu,
    Tid,
    Pid,
}

impl Role {
    pub const COUNT: usize = Self::Pid as usize + 1;

    /// Its place in a set of roles.
    pub const fn bit(self) -> u16 {
        1 << self as u16
    }
}

pub struct Type {
    pub shape: Shape,
    /// In bits, and a power of two.
    pub align: u64,
    depth: usize,
}

pub enum Shape {
    Number(Number),
    /// With no length it ends at a NUL.
    Text(Option<Length>, Encoding),
    Blob(Length),
    Struct(Vec<Member>),
    /// One of the choices, which an earlier field selects. An optional field of CTF 2 has one choice, or is absent.
    Variant {
        selector: Location,
        choices: Rc<[Choice]>,
        is_optional: bool,
    },
    Array(Rc<Type>, Length),
}

#[derive(Clone, Default)]
pub struct Number {
    pub kind: NumberKind,
    /// In bits. A number without a size is LEB128.
    pub size: Option<u64>,
    /// `None` for the trace's own order.
    pub is_big_endian: Option<bool>,
    /// Its bits are in the opposite order to the usual one for its byte order.
    pub is_reversed: bool,
    /// An array of these is text.
    pub is_character: bool,
    pub labels: Rc<[(Rc<str>, Values)]>,
    pub roles: u16,
    /// The clock that CTF 1.8 maps it to.
    pub clock: Option<Rc<str>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum NumberKind {
    #[default]
    Unsigned,
    Signed,
    Boolean,
    Float,
}

pub type Values = RangeInclusive<i128>;

/// UTF-8, UTF-16 or UTF-32, by the bytes of a code unit.
#[derive(Clone, Copy)]
pub struct Encoding {
    pub unit: usize,
    pub is_big_endian: bool,
}

impl Encoding {
    pub const UTF8: Self = Self { unit: 1, is_big_endian: false };
}

#[derive(Clone)]
pub enum Length {
    Fixed(u64),
    Field(Location),
}

/// Where an earlier field is.
#[derive(Clone, Default)]
pub struct Location {
    /// `None` starts at the structure around the field that refers to it.
    pub origin: Option<Scope>,
    /// Names of members. `None` goes out to the enclosing structure.
    pub path: Rc<[Option<Rc<str>>]>,
}

pub struct Member {
    pub name: Rc<str>,
    pub layout: Rc<Type>,
}

pub enum Choice {
    /// For the values whose label is the member's name, as in CTF 1.8.
    Named(Member),
    ForValues(Vec<Values>, Rc<Type>),
}

impl Type {
    /// `align` is the least. A structure or an array is also as aligned as what it holds.
    pub fn new(shape: Shape, align: u64) -> Parsed<Rc<Self>> {
        let inner: Vec<&Self> = match &shape {
            Shape::Number(_) | Shape::Text(..) | Shape::Blob(_) => Vec::new(),
            Shape::Struct(members) => members.iter().map(|member| &*member.layout).collect(),
            Shape::Array(item, _) => vec![item],
            Shape::Variant { choices, .. } => choices.iter().map(Choice::layout).collect(),
        };
        let depth = 1 + inner.iter().map(|inner| inner.depth).max().unwrap_or(0);
        if depth > DEEPEST_NESTING {
            return Err("an end to its nesting");
        } else if !align.is_power_of_two() || align > LARGEST_ALIGNMENT {
            return Err("a possible alignment");
        } else if matches!(shape, Shape::Number(Number { size: Some(0), .. })) {
            return Err("the size of a number");
        }
        let is_variant = matches!(shape, Shape::Variant { .. });
        let align = inner.iter().filter(|_| !is_variant).fold(align, |align, inner| align.max(inner.align));
        Ok(Rc::new(Self { shape, align, depth }))
    }
}

impl Choice {
    pub fn layout(&self) -> &Type {
        let (Self::Named(Member { layout, .. }) | Self::ForValues(_, layout)) = self;
        layout
    }
}

#[derive(Clone, Copy)]
pub struct Clock {
    hertz: i128,
    offset_seconds: i64,
    offset_cycles: i64,
}

impl Default for Clock {
    fn default() -> Self {
        Self { hertz: NANOSECONDS, offset_seconds: 0, offset_cycles: 0 }
    }
}

impl Clock {
    pub fn new(hertz: Option<i128>, offset_seconds: Option<i128>, offset_cycles: Option<i128>) -> Parsed<Self> {
        let hertz = Some(hertz.unwrap_or(NANOSECONDS)).filter(|&hertz| hertz > 0).ok_or("a clock's frequency")?;
        // Some versions of LTTng print a negative offset as an unsigned number, which the cast undoes.
        let [offset_seconds, offset_cycles] = [offset_seconds, offset_cycles].map(|offset| offset.unwrap_or(0) as i64);
        Ok(Self { hertz, offset_seconds, offset_cycles })
    }

    /// Since the clock's origin, which for LTTng is 1970.
    #[inline]
    pub fn nanoseconds(&self, cycles: u64) -> Option<i64> {
        let cycles = i128::from(cycles) + i128::from(self.offset_cycles);
        let elapsed = if self.hertz == NANOSECONDS { cycles } else { (cycles * NANOSECONDS).div_euclid(self.hertz) };
        (elapsed + i128::from(self.offset_seconds) * NANOSECONDS).try_into().ok()
    }
}
