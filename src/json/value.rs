//! A view of one value's bytes that parses only the part that is asked for.

use std::borrow::Cow;

use crate::decimal::short_whole;
use crate::{scaled, scan, unescape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    /// Any other bare word too, such as `NaN`.
    Number,
    String,
    Array,
    Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value<'a>(&'a [u8]);

impl<'a> Value<'a> {
    pub const NULL: Self = Self(b"null");

    /// `raw` is one whole value. Where it is damaged, its members and items end early.
    #[inline]
    pub fn new(raw: &'a [u8]) -> Self {
        Self(raw.trim_ascii())
    }

    #[inline]
    pub fn raw(self) -> &'a [u8] {
        self.0
    }

    #[inline]
    pub fn kind(self) -> Kind {
        match self.0 {
            [b'"', ..] => Kind::String,
            [b'{', ..] => Kind::Object,
            [b'[', ..] => Kind::Array,
            b"null" | b"" => Kind::Null,
            b"true" | b"false" => Kind::Bool,
            _ => Kind::Number,
        }
    }

    pub fn is_present(self) -> bool {
        self.kind() != Kind::Null
    }

    /// The bytes without a string's quotes, still escaped.
    #[inline]
    pub fn bare(self) -> &'a [u8] {
        match self.0 {
            [b'"', inside @ .., b'"'] => inside,
            raw => raw,
        }
    }

    /// A string's text, or any other value as it is written.
    pub fn text(self) -> Cow<'a, str> {
        if self.kind() == Kind::String { unescape(self.bare()) } else { String::from_utf8_lossy(self.0) }
    }

    /// A whole number that fits, however it is spelled: `7`, `7.0` and `"7"` are all 7.
    pub fn integer(self) -> Option<i64> {
        let whole = scaled(self.bare(), 0)?;
        (self.bare().iter().all(u8::is_ascii_digit) || self.real()? == whole as f64).then_some(whole)
    }

    /// A place in a list. It has at most 32 bits, so that the page and the native command read a file alike.
    #[inline]
    pub fn index(self) -> Option<usize> {
        match short_whole(self.0) {
            (index, digits @ 1..) if digits == self.0.len() => Some(index as usize),
            _ => Some(u32::try_from(self.integer()?).ok()? as usize),
        }
    }

    /// An array's items as [`Self::index`] reads them, faster than through [`Self::items`].
    #[inline]
    pub fn indexes(self) -> impl Iterator<Item = Option<usize>> {
        let mut rest = if let [b'[', inside @ .., b']'] = self.0 { inside } else { &[] };
        std::iter::from_fn(move || {
            while let [b',' | ..=b' ', later @ ..] = rest {
                rest = later;
            }
            let (index, digits) = short_whole(rest);
            if let [b',', later @ ..] = &rest[digits..] {
                rest = later;
                return Some(Some(index as usize));
            }
            let item = rest.split_off(..rest.iter().position(|&byte| byte == b',').unwrap_or(rest.len()))?;
            (!item.is_empty()).then(|| Value::new(item).index())
        })
    }

    /// A number or a numeric string; `NaN` and infinities too.
    pub fn real(self) -> Option<f64> {
        fast_float2::parse(self.bare().trim_ascii()).ok()
    }

    /// A number or a numeric string, times 10^`decimals`, exactly.
    pub fn scaled(self, decimals: u32) -> Option<i64> {
        scaled(self.bare(), decimals)
    }

    /// An object's keys and values in file order; nothing for any other value.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Value<'a>)> {
        self.raw_members().map(|(key, value)| (unescape(key), value))
    }

    /// As [`Self::members`], with the keys still escaped.
    pub fn raw_members(self) -> impl Iterator<Item = (&'a [u8], Value<'a>)> {
        let raw = if self.kind() == Kind::Object { self.0 } else { &[] };
        let mut at = 1;
        std::iter::from_fn(move || {
            let (b'"', quote) = scan::item(raw, at).ok()? else { return None };
            let (key, start) = scan::key(raw, quote).ok()?;
            at = scan::value(raw, start).ok()?;
            Some((key, Value(&raw[start..at])))
        })
    }

    /// For looking up several keys with one pass over the text.
    pub fn object(self) -> Object<'a> {
        Object(self.raw_members().collect())
    }

    /// An array's items; nothing for any other value.
    pub fn items(self) -> impl Iterator<Item = Value<'a>> {
        let raw = if self.kind() == Kind::Array { self.0 } else { &[] };
        let mut at = 1;
        std::iter::from_fn(move || {
            let (_, start) = scan::item(raw, at).ok()?;
            at = scan::value(raw, start).ok()?;
            Some(Value(&raw[start..at]))
        })
    }

    /// The member named `key`; the last, if it is repeated.
    pub fn get(self, key: &str) -> Option<Value<'a>> {
        let is_key =
            |raw: &[u8]| raw == key.as_bytes() || (!raw.is_ascii() || raw.contains(&b'\\')) && unescape(raw) == key;
        self.raw_members().filter(|(raw, _)| is_key(raw)).last().map(|(_, value)| value)
    }

    /// Follows a path such as `a.b`, `a[0].b` or `a.0.b`. A key may itself hold dots and brackets: the longest wins.
    pub fn at(self, mut path: &str) -> Option<Value<'a>> {
        let mut value = self;
        loop {
            let (child, rest) = if value.kind() == Kind::Array {
                let (index, rest) = match path.strip_prefix('[') {
                    Some(inside) => inside.split_once(']')?,
                    None => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
                };
                (value.items().nth(index.parse().ok()?)?, rest)
            } else {
                let steps = value.members().filter_map(|(key, child)| Some((child, path.strip_prefix(&*key)?)));
                let whole_keys = steps.filter(|(_, rest)| rest.is_empty() || rest.starts_with(['.', '[']));
                whole_keys.max_by_key(|(_, rest)| path.len() - rest.len())?
            };
            if rest.is_empty() {
                return Some(child);
            }
            (value, path) = (child, rest.strip_prefix('.').unwrap_or(rest));
        }
    }
}

/// An object's members, found once.
pub struct Object<'a>(Vec<(&'a [u8], Value<'a>)>);

impl<'a> Object<'a> {
    /// If `text` is cut off, it has the members before the cut.
    pub fn parse(text: &'a [u8]) -> Self {
        Value::new(text).object()
    }

    /// Null is the same as missing.
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        self.0
            .iter()
            .rfind(|(known, _)| *known == key.as_bytes())
            .map(|&(_, value)| value)
            .filter(|value| value.is_present())
    }

    pub fn last(&self) -> Option<Value<'a>> {
        self.0.last().map(|&(_, value)| value)
    }

    pub fn value(&self, key: &str) -> Value<'a> {
        self.get(key).unwrap_or(Value::NULL)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value as Json;

    use super::*;

    #[test]
    fn paths_reach_into_objects_and_arrays() {
        let value = Value::new(br#"{"a": {"b": [1, {"c": NaN},, 3]}, ".file": "x.rs", "a.z": 9223372036854775807,}"#);
        let at = |path| value.at(path).map(|found| found.text().into_owned());
        assert_eq!(at("a.b[1].c").as_deref(), Some("NaN"));
        assert_eq!(at("a.b.2").as_deref(), Some("3"));
        assert_eq!(at(".file").as_deref(), Some("x.rs"));
        assert_eq!(value.at("a.z").and_then(Value::integer), Some(i64::MAX));
        assert_eq!(at("a.bb"), None);
    }

    #[test]
    fn indexes_are_read_however_they_are_spaced_and_spelled() {
        let list = Value::new(b"[0,12, 7 ,\n\t999999999,4294967295,4294967296,-1,null,3.0,2e1,1.5,8]");
        let large = [Some(999_999_999), Some(u32::MAX as usize), None];
        let expected = [&[Some(0), Some(12), Some(7)], &large[..], &[None, None, Some(3), Some(20), None, Some(8)]];
        assert_eq!(Vec::from_iter(list.indexes()), expected.concat());
        assert_eq!(Value::new(b"[ ]").indexes().count(), 0);
    }

    fn any_json() -> impl Strategy<Value = Json> {
        let text = r#"[\\"{}\[\],: a-c\né😀]{0,40}"#;
        let leaf = prop_oneof![
            Just(Json::Null),
            any::<bool>().prop_map(Json::from),
            any::<i64>().prop_map(Json::from),
            text.prop_map(Json::from)
        ];
        leaf.prop_recursive(4, 40, 5, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..5).prop_map(Json::from),
                prop::collection::vec((text, inner), 0..5).prop_map(Json::from_iter),
            ]
        })
    }

    fn rebuilt(value: Value) -> Json {
        match value.kind() {
            Kind::Null => Json::Null,
            Kind::Bool => (value.raw() == b"true").into(),
            Kind::Number => value.integer().into(),
            Kind::String => value.text().into(),
            Kind::Array => value.items().map(rebuilt).collect(),
            Kind::Object => value.members().map(|(key, child)| (key, rebuilt(child))).collect(),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_serde_json(json in any_json()) {
            for text in [format!("{json} "), format!("{json:#} ")] {
                let end = text.len() - 1;
                prop_assert_eq!(&rebuilt(Value::new(text.as_bytes())), &json);
                prop_assert_eq!(scan::value(text.as_bytes(), 0), Ok(end));
                for cut in 0..end {
                    prop_assert_eq!(scan::value(&text.as_bytes()[..cut], 0), Err(scan::Stop::Incomplete));
                }
            }
        }
    }
}
