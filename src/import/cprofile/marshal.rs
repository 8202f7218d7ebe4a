//! The part of Python's `marshal` format that `pstats` files use, after Python/marshal.c in CPython.
//!
//! It is read as plain data. Code objects, and every other type that a profile has no use for, are refused.

use std::rc::Rc;

/// The bit of a type code that says that later values may refer to this one.
pub const IS_REFERRED_TO: u8 = 0x80;
const DEEPEST: usize = 8;

#[derive(Clone, Default)]
pub enum Value<'a> {
    #[default]
    None,
    Number(f64),
    Text(&'a [u8]),
    Tuple(Rc<[Value<'a>]>),
    Dict(Rc<[(Value<'a>, Value<'a>)]>),
}

pub struct Reader<'a> {
    rest: &'a [u8],
    referred_to: Vec<Value<'a>>,
    /// Python 2 refers to interned strings by a list of their own.
    interned: Vec<&'a [u8]>,
}

impl<'a> Reader<'a> {
    /// For a file that is one dictionary.
    pub fn new(file: &'a [u8]) -> Self {
        let has_own_place = file.first().is_some_and(|code| code & IS_REFERRED_TO != 0);
        let referred_to = vec![Value::None; has_own_place.into()];
        Self { rest: file.get(1..).unwrap_or_default(), referred_to, interned: Vec::new() }
    }

    /// The next key and value of the file's dictionary. `None` at its end, and where it is damaged.
    pub fn entry(&mut self) -> Option<(Value<'a>, Value<'a>)> {
        let start = self.rest;
        let entry = self.value(0).and_then(|key| Some((key, self.value(0)?)));
        entry.or_else(|| (self.rest = start, None).1)
    }

    /// What follows the last whole entry.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.rest.split_off(..N)?.try_into().ok()
    }

    /// A length of one byte or of four.
    fn length(&mut self, is_short: bool) -> Option<usize> {
        if is_short { Some(self.array::<1>()?[0].into()) } else { u32::from_le_bytes(self.array()?).try_into().ok() }
    }

    fn value(&mut self, depth: usize) -> Option<Value<'a>> {
        let [code] = self.array().filter(|_| depth < DEEPEST)?;
        let place = (code & IS_REFERRED_TO != 0).then(|| {
            self.referred_to.push(Value::None);
            self.referred_to.len() - 1
        });
        let value = match code & !IS_REFERRED_TO {
            b'N' => Value::None,
            b'i' => Value::Number(i32::from_le_bytes(self.array()?).into()),
            b'I' => Value::Number(i64::from_le_bytes(self.array()?) as f64),
            b'g' => Value::Number(f64::from_le_bytes(self.array()?)),
            b'l' => {
                let signed_length = i32::from_le_bytes(self.array()?);
                let digits = self.rest.split_off(..(signed_length.unsigned_abs() as usize).checked_mul(2)?)?;
                let digits = digits.as_chunks().0.iter().rev().map(|&digit| f64::from(u16::from_le_bytes(digit)));
                Value::Number(digits.fold(0.0, |number, digit| number * 32768.0 + digit).copysign(signed_length.into()))
            }
            code @ (b's' | b't' | b'u' | b'a' | b'A' | b'z' | b'Z') => {
                let length = self.length(matches!(code, b'z' | b'Z'))?;
                let text = self.rest.split_off(..length)?;
                self.interned.extend((code == b't').then_some(text));
                Value::Text(text)
            }
            code @ (b'(' | b')') => {
                let length = self.length(code == b')')?;
                Value::Tuple((0..length).map(|_| self.value(depth + 1)).collect::<Option<_>>()?)
            }
            b'{' => {
                let mut entries = Vec::new();
                while *self.rest.first()? != b'0' {
                    entries.push((self.value(depth + 1)?, self.value(depth + 1)?));
                }
                self.rest = &self.rest[1..];
                Value::Dict(entries.into())
            }
            b'r' => self.length(false).and_then(|place| self.referred_to.get(place))?.clone(),
            b'R' => Value::Text(self.length(false).and_then(|place| self.interned.get(place))?),
            _ => return None,
        };
        // Only a function's key, and what it holds, is ever shared. Sharing more would let a small file stand for a huge one.
        let is_plain = |value: &Value| !matches!(value, Value::Tuple(_) | Value::Dict(_));
        if let Some(place) =
            place.filter(|_| is_plain(&value) || matches!(&value, Value::Tuple(items) if items.iter().all(is_plain)))
        {
            self.referred_to[place] = value.clone();
        }
        Some(value)
    }
}
