//! Follows one path in many values.

use std::ops::Range;

use memchr::memmem::Finder;

use crate::{Value, scan};

/// Gives what [`Value::at`] does. A path that is one plain key is searched for, and the other members are not parsed.
pub struct Path {
    text: String,
    /// The key in its quotes.
    key: Option<Finder<'static>>,
}

impl Path {
    pub fn new(text: &str) -> Self {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_- ".contains(&byte);
        let is_key = text.starts_with(char::is_alphabetic) && text.bytes().all(is_plain);
        Self { text: text.to_owned(), key: is_key.then(|| Finder::new(&format!("\"{text}\"")).into_owned()) }
    }

    pub fn find<'a>(&self, value: Value<'a>) -> Option<Value<'a>> {
        self.find_in_each(value.raw(), std::iter::once(0..value.raw().len())).next()?
    }

    /// Follows it in the values at these `places` of `bytes`, which ascend. One search passes over many that lack the key.
    pub fn find_in_each<'a>(
        &self,
        bytes: &'a [u8],
        places: impl Iterator<Item = Range<usize>>,
    ) -> impl Iterator<Item = Option<Value<'a>>> {
        let after = |from: usize, found: Option<usize>| found.map_or(usize::MAX, |at| from + at);
        let key_from = move |from| after(from, self.key.as_ref().and_then(|key| key.find(&bytes[from..])));
        let escape_from = move |from| after(from, memchr::memchr(b'\\', &bytes[from..]));
        let (mut next_key, mut next_escape) = (key_from(0), escape_from(0));
        places.map(move |Range { start, end }| {
            if next_key < start {
                next_key = key_from(start);
            }
            if next_escape < start {
                next_escape = escape_from(start);
            }
            // A search cannot tell when the key may be escaped, repeated, in an inner object, or a value.
            if self.key.is_some() && next_escape >= end {
                if next_key >= end {
                    return None;
                } else if let Some(value) = outermost_member(&bytes[start..end], next_key - start) {
                    next_key = key_from(start + value.end);
                    if next_key >= end {
                        return Some(Value::new(&bytes[start..][value]));
                    }
                }
            }
            Value::new(&bytes[start..end]).at(&self.text)
        })
    }
}

/// The place of the value whose key opens at `quote`, if no inner object comes before it.
fn outermost_member(object: &[u8], quote: usize) -> Option<Range<usize>> {
    let before = object[..quote].strip_prefix(b"{")?;
    let (_, start) = scan::key(object, quote).ok()?;
    let end = scan::value(object, start).ok()?;
    memchr::memchr(b'{', before).is_none().then_some(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_member_of_the_outermost_object_counts() {
        let cases = [
            (r#"{"x": [1, 2], "key" : 7 }"#, Some("7")),
            (r#"{"key": {"key": 1}}"#, Some(r#"{"key": 1}"#)),
            (r#"{"key": 1, "key": 2}"#, Some("2")),
            (r#"{"key": 1, "a": {"key": 2}}"#, Some("1")),
            (r#"{"a": "key", "key": 3}"#, Some("3")),
            (r#"{"k\u0065y": 4}"#, Some("4")),
            (r#"{"a": [{"key": 1}]}"#, None),
            (r#"{"a": "\"key\": 1"}"#, None),
            (r#"{"a": ["key"], "keys": 1}"#, None),
            ("null", None),
        ];
        for (json, expected) in cases {
            let found = Path::new("key").find(Value::new(json.as_bytes()));
            assert_eq!(found.map(Value::raw), expected.map(str::as_bytes), "{json}");
        }
        // What lies between the values must not matter.
        let (mut bytes, mut places) = (String::new(), Vec::new());
        for (between, (json, _)) in
            ["", "\\", r#""key":9"#].into_iter().flat_map(|between| cases.map(|case| (between, case)))
        {
            bytes.extend([between, json]);
            places.push(bytes.len() - json.len()..bytes.len());
        }
        let path = Path::new("key");
        let found =
            Vec::from_iter(path.find_in_each(bytes.as_bytes(), places.into_iter()).map(|found| found.map(Value::raw)));
        assert_eq!(found, cases.map(|(_, expected)| expected.map(str::as_bytes)).repeat(3));
    }
}
