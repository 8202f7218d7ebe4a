//! Scans one event into its fields, without allocating. Most of an import's time is spent here.

use tracedrop_json::scan::{self, Scan, Stop};
use tracedrop_json::{Kind, Value, plain_scaled};

/// Times are microseconds, and we keep nanoseconds.
const TIME_DECIMALS: usize = 3;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Time {
    #[default]
    Missing,
    Bad,
    Nanoseconds(i64),
}

impl Time {
    pub fn or_zero(self) -> i64 {
        if let Self::Nanoseconds(ts) = self { ts } else { 0 }
    }
}

#[derive(Clone, Copy)]
pub enum Id<'a> {
    Number(i64),
    Other(Value<'a>),
}

impl Default for Id<'_> {
    fn default() -> Self {
        Self::Number(0)
    }
}

/// A string's inside, or another value as it is written. Empty when missing.
#[derive(Clone, Copy, Default)]
pub struct Text<'a> {
    pub raw: &'a [u8],
    pub escaped: bool,
}

#[derive(Default)]
pub struct Event<'a> {
    pub has_keys: bool,
    pub phase: Text<'a>,
    pub name: Text<'a>,
    pub category: Text<'a>,
    pub color: Text<'a>,
    pub instant_scope: Text<'a>,
    pub binding_point: Text<'a>,
    pub id_scope: Text<'a>,
    pub ts: Time,
    pub dur: Time,
    pub pid: Id<'a>,
    pub tid: Id<'a>,
    pub args: Option<Value<'a>>,
    pub id: Option<Value<'a>>,
    pub id2: Option<Value<'a>>,
    pub bind_id: Option<Value<'a>>,
    pub flow_in: bool,
    pub flow_out: bool,
}

#[derive(Clone, Copy)]
enum Key {
    Phase,
    Ts,
    Pid,
    Tid,
    Name,
    Category,
    Dur,
    Args,
    Id,
    Other,
}

/// Defines two look-ups from one list: a fast one on the eight bytes after the quote, and one on the key's text.
macro_rules! common_keys {
    ($($text:literal => $key:ident,)*) => {
        /// Each branch knows its key's length, so the processor can go on before the bytes are compared.
        #[inline(always)]
        fn key_in_word(word: u64) -> Option<(Key, usize)> {
            $({
                const SPELLING: &[u8] = concat!($text, "\":").as_bytes();
                if word & (u64::MAX >> (64 - 8 * SPELLING.len())) == const { pack(SPELLING) } {
                    return Some((Key::$key, SPELLING.len()));
                }
            })*
            None
        }

        fn key_named(name: &[u8]) -> Key {
            $(if name == $text.as_bytes() {
                return Key::$key;
            })*
            Key::Other
        }
    };
}

common_keys! {
    "ph" => Phase, "ts" => Ts, "pid" => Pid, "tid" => Tid, "name" => Name, "cat" => Category, "dur" => Dur,
    "args" => Args, "id" => Id,
}

const fn pack(bytes: &[u8]) -> u64 {
    match bytes {
        [] => 0,
        [first, rest @ ..] => *first as u64 | pack(rest) << 8,
    }
}

impl<'a> Event<'a> {
    /// Scans the object at `open` into this empty event, and returns the position after it. Keys that we do not know
    /// are appended to `extras` as they are written, each followed by a comma.
    #[inline(always)]
    pub fn scan(&mut self, bytes: &'a [u8], open: usize, extras: &mut Vec<u8>) -> Scan<usize> {
        let (mut byte, mut at) = scan::item(bytes, open + 1)?;
        self.has_keys = byte == b'"';
        while byte == b'"' {
            let quote = at;
            let word = bytes.get(at + 1..).and_then(<[u8]>::first_chunk).map(|word| u64::from_le_bytes(*word));
            let (key, name, start) = match word.and_then(key_in_word) {
                Some((key, length)) => (key, &[][..], scan::token(bytes, at + 1 + length)?.1),
                None => scan::key(bytes, at).map(|(name, start)| (key_named(name), name, start))?,
            };
            match key {
                Key::Phase => (self.phase, at) = letter(bytes, start)?,
                Key::Ts => (self.ts, at) = time(bytes, start)?,
                Key::Dur => (self.dur, at) = time(bytes, start)?,
                Key::Pid => (self.pid, at) = id(bytes, start)?,
                Key::Tid => (self.tid, at) = id(bytes, start)?,
                Key::Name => (self.name, at) = text(bytes, start)?,
                Key::Category => (self.category, at) = text(bytes, start)?,
                Key::Args => (self.args, at) = value(bytes, start)?,
                Key::Id => (self.id, at) = value(bytes, start)?,
                Key::Other => at = self.scan_other(bytes, quote, name, start, extras)?,
            }
            (byte, at) = match scan::token(bytes, at)? {
                (b',', comma) => scan::item(bytes, comma + 1)?,
                (b'}', close) => return Ok(close + 1),
                _ => return Err(Stop::Malformed),
            };
        }
        if byte == b'}' { Ok(at + 1) } else { Err(Stop::Malformed) }
    }

    #[inline(never)]
    fn scan_other(
        &mut self,
        bytes: &'a [u8],
        quote: usize,
        name: &[u8],
        start: usize,
        extras: &mut Vec<u8>,
    ) -> Scan<usize> {
        let (found, end) = value(bytes, start)?;
        let is_set = || found.is_some_and(|flag| matches!(flag.bare(), b"true" | b"1"));
        match name {
            b"s" => self.instant_scope = Text::of(found),
            b"bp" => self.binding_point = Text::of(found),
            b"cname" => self.color = Text::of(found),
            b"scope" => self.id_scope = Text::of(found),
            b"id2" => self.id2 = found,
            b"bind_id" => self.bind_id = found,
            b"flow_in" => self.flow_in = is_set(),
            b"flow_out" => self.flow_out = is_set(),
            _ => {
                extras.extend_from_slice(&bytes[quote..end]);
                extras.push(b',');
            }
        }
        Ok(end)
    }
}

impl<'a> Text<'a> {
    pub fn of(value: Option<Value<'a>>) -> Self {
        value.map_or_else(Self::default, |value| Self { raw: value.bare(), escaped: value.bare().contains(&b'\\') })
    }
}

/// Null is the same as missing.
#[inline(never)]
fn value(bytes: &[u8], start: usize) -> Scan<(Option<Value<'_>>, usize)> {
    let end = scan::value(bytes, start)?;
    Ok((Some(Value::new(&bytes[start..end])).filter(|value| value.kind() != Kind::Null), end))
}

#[inline(always)]
fn text(bytes: &[u8], start: usize) -> Scan<(Text<'_>, usize)> {
    if bytes.get(start) != Some(&b'"') {
        return value(bytes, start).map(|(value, end)| (Text::of(value), end));
    }
    let (close, escaped) = scan::string(bytes, start + 1)?;
    Ok((Text { raw: &bytes[start + 1..close], escaped }, close + 1))
}

/// As [`text`], and faster when the text is one letter.
#[inline(always)]
fn letter(bytes: &[u8], start: usize) -> Scan<(Text<'_>, usize)> {
    match bytes.get(start..start + 3) {
        Some(quoted @ [b'"', b'A'..=b'Z' | b'a'..=b'z', b'"']) => {
            Ok((Text { raw: &quoted[1..2], escaped: false }, start + 3))
        }
        _ => value(bytes, start).map(|(value, end)| (Text::of(value), end)),
    }
}

/// Plain digits, bare or in quotes.
#[inline(always)]
fn plain_number(bytes: &[u8], start: usize, decimals: usize) -> Option<(i64, usize)> {
    if *bytes.get(start)? != b'"' {
        return plain_scaled(bytes, start, decimals);
    }
    let (number, close) = plain_scaled(bytes, start + 1, decimals)?;
    (*bytes.get(close)? == b'"').then_some((number, close + 1))
}

#[inline(always)]
fn time(bytes: &[u8], start: usize) -> Scan<(Time, usize)> {
    if let Some((nanoseconds, end)) = plain_number(bytes, start, TIME_DECIMALS) {
        return Ok((Time::Nanoseconds(nanoseconds), end));
    }
    let (found, end) = value(bytes, start)?;
    let exact = |value: Value| value.scaled(TIME_DECIMALS as u32).map_or(Time::Bad, Time::Nanoseconds);
    Ok((found.map_or(Time::Missing, exact), end))
}

#[inline(always)]
fn id(bytes: &[u8], start: usize) -> Scan<(Id<'_>, usize)> {
    match plain_number(bytes, start, 0) {
        Some((number, end)) => Ok((Id::Number(number), end)),
        None => value(bytes, start).map(|(value, end)| (value.map_or_else(Id::default, Id::Other), end)),
    }
}
