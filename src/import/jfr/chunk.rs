//! One chunk of a recording, and its values, which are read only when they are asked for (ChunkParser.java).
//!
//! A chunk stands alone: it has its own clock, declares its own types, and has pools of constants such as stack traces.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Text};
use super::metadata::{Class, Layout, Metadata};

pub const MAGIC: &[u8] = b"FLR\0";
pub const HEADER_BYTES: usize = 68;
const METADATA_EVENT: i64 = 0;
const CONSTANTS_EVENT: i64 = 1;
/// Of values within values. A class could hold itself.
const DEEPEST: usize = 16;

/// See ChunkHeader.java.
#[derive(Clone, Copy)]
pub struct Header {
    pub size: u64,
    metadata_offset: u64,
    start_ns: i64,
    start_ticks: i64,
    ticks_per_second: i64,
}

impl Header {
    pub fn parse(bytes: &[u8; HEADER_BYTES]) -> Option<Self> {
        let word = |index: usize| i64::from_be_bytes(bytes.as_chunks().0[index]);
        let [size, metadata_offset] = [1, 3].map(|index| word(index).cast_unsigned());
        let is_sound = bytes.starts_with(MAGIC) && size >= HEADER_BYTES as u64 && word(7) > 0;
        is_sound.then(|| Self {
            size,
            metadata_offset,
            start_ns: word(4),
            start_ticks: word(6),
            ticks_per_second: word(7),
        })
    }

    pub fn duration(&self, ticks: i64) -> Option<i64> {
        (i128::from(ticks) * 1_000_000_000 / i128::from(self.ticks_per_second)).try_into().ok()
    }

    /// In nanoseconds since 1970.
    pub fn time(&self, ticks: i64) -> Option<i64> {
        self.duration(ticks.checked_sub(self.start_ticks)?)?.checked_add(self.start_ns)
    }
}

pub struct Chunk<'a> {
    pub header: Header,
    pub classes: &'a FxHashMap<i64, Class>,
    /// By class and key.
    constants: FxHashMap<(i64, i64), Cursor<'a>>,
    pub events: Cursor<'a>,
    pub has_damaged_constants: bool,
}

/// A place in a chunk, and what lies there.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    chunk: &'a Chunk<'a>,
    class: i64,
    is_pooled: bool,
    is_array: bool,
    at: Cursor<'a>,
}

impl<'a> Chunk<'a> {
    pub fn new(header: Header, bytes: &'a [u8], metadata: &'a mut Metadata) -> Option<Self> {
        let (kind, event) = Cursor(bytes.get(usize::try_from(header.metadata_offset).ok()?..)?).event()?;
        let classes = metadata.classes(event).filter(|_| kind == METADATA_EVENT)?;
        let mut events = Cursor(bytes.get(HEADER_BYTES..)?);
        let mut chunk = Self { header, classes, constants: FxHashMap::default(), events, has_damaged_constants: false };
        while let Some((kind, event)) = events.event() {
            chunk.has_damaged_constants |= kind == CONSTANTS_EVENT && chunk.add_constants(event).is_none();
        }
        Some(chunk)
    }

    fn add_constants(&mut self, mut event: Cursor<'a>) -> Option<()> {
        let (_start, _duration, _previous, _purpose) =
            (event.integer()?, event.integer()?, event.integer()?, event.bytes(1)?);
        for _ in 0..event.count()? {
            let class = event.integer()?;
            for _ in 0..event.count()? {
                let (key, start) = (event.integer()?, event);
                self.skip(class, false, false, &mut event, 0)?;
                self.constants.entry((class, key)).or_insert(start);
            }
        }
        Some(())
    }

    /// Moves `at` past one value. That takes at least a byte for each step, so it ends in a damaged file too.
    fn skip(&self, class: i64, is_pooled: bool, is_array: bool, at: &mut Cursor, depth: usize) -> Option<()> {
        let count = if is_array { at.count()? } else { 1 };
        if is_pooled || count == 0 {
            return at.skip_integers(count);
        }
        let class = self.classes.get(&class)?;
        (0..count).try_for_each(|_| self.skip_one(class, at, depth))
    }

    #[inline]
    fn skip_one(&self, class: &Class, at: &mut Cursor, depth: usize) -> Option<()> {
        match class.layout {
            Layout::Integer => at.skip_integers(1),
            Layout::IntegerFields => at.skip_integers(class.fields.len()),
            Layout::Bytes(length) => at.bytes(length).map(drop),
            Layout::Text => at.text().map(drop),
            Layout::Fields if class.fields.is_empty() || depth == DEEPEST => None,
            Layout::Fields => {
                class.fields.iter().try_for_each(|it| self.skip(it.class, it.is_pooled, it.is_array, at, depth + 1))
            }
        }
    }

    pub fn value(&'a self, class: i64, at: Cursor<'a>) -> Value<'a> {
        Value { chunk: self, class, is_pooled: false, is_array: false, at }
    }
}

impl<'a> Value<'a> {
    /// Its key, if it is in a constant pool.
    pub fn key(mut self) -> Option<i64> {
        self.at.integer().filter(|_| self.is_pooled)
    }

    /// The value itself in place of its key. A key that the pool lacks stands for null.
    fn resolved(self) -> Option<(&'a Class, Cursor<'a>)> {
        let at = if self.is_pooled { *self.chunk.constants.get(&(self.class, self.key()?))? } else { self.at };
        Some((self.chunk.classes.get(&self.class).filter(|_| !self.is_array)?, at))
    }

    /// Also 0 or 1 for a boolean.
    pub fn integer(self) -> Option<i64> {
        let (class, mut at) = self.resolved()?;
        match class.layout {
            Layout::Integer => at.integer(),
            Layout::Bytes(1) => at.0.first().map(|&byte| byte.into()),
            _ => None,
        }
    }

    /// A string, or that of a class whose first field is one, such as `Symbol`.
    pub fn text(mut self) -> Option<Cow<'a, str>> {
        for _ in 0..DEEPEST {
            let (class, mut at) = self.resolved()?;
            self = match class.fields.first() {
                Some(first) => {
                    Self { class: first.class, is_pooled: first.is_pooled, is_array: first.is_array, at, ..self }
                }
                None => match at.text().filter(|_| class.layout == Layout::Text)? {
                    Text::Own(text) => return Some(text),
                    Text::Pooled(key) => self.chunk.value(self.class, *self.chunk.constants.get(&(self.class, key))?),
                },
            };
        }
        None
    }

    pub fn fields<const N: usize>(self, names: [&str; N]) -> [Option<Self>; N] {
        let mut found = [None; N];
        let Some((class, mut at)) = self.resolved() else { return found };
        for field in &class.fields {
            let value = Self { class: field.class, is_pooled: field.is_pooled, is_array: field.is_array, at, ..self };
            if self.chunk.skip(field.class, field.is_pooled, field.is_array, &mut at, 0).is_none() {
                break;
            }
            if let Some(place) = names.iter().position(|name| *name == field.name) {
                found[place] = Some(value);
            }
        }
        found
    }

    /// Each with the bytes that it is written as.
    pub fn items(mut self) -> impl Iterator<Item = (Self, &'a [u8])> {
        let count = self.at.count().filter(|_| self.is_array).unwrap_or(0);
        (0..count).map_while(move |_| {
            let item = Self { is_array: false, ..self };
            self.chunk.skip(self.class, self.is_pooled, false, &mut self.at, 0)?;
            Some((item, &item.at.0[..item.at.0.len() - self.at.0.len()]))
        })
    }
}
