//! Follows one path in many values.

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
        self.search(value.raw()).unwrap_or_else(|| value.at(&self.text))
    }

    /// `None` when a search cannot tell: the key may be escaped, repeated, in an inner object, or a value.
    fn search<'a>(&self, raw: &'a [u8]) -> Option<Option<Value<'a>>> {
        let (key, inside) = (self.key.as_ref()?, raw.strip_prefix(b"{")?);
        if memchr::memchr(b'\\', inside).is_some() {
            return None;
        }
        let Some(quote) = key.find(inside) else { return Some(None) };
        let (_, start) = scan::key(inside, quote).ok()?;
        let end = scan::value(inside, start).ok()?;
        let is_only = memchr::memchr(b'{', &inside[..quote]).is_none() && key.find(&inside[end..]).is_none();
        is_only.then(|| Some(Value::new(&inside[start..end])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_member_of_the_outermost_object_counts() {
        for (json, expected) in [
            (r#"{"x": [1, 2], "key" : 7 }"#, Some("7")),
            (r#"{"key": {"key": 1}}"#, Some(r#"{"key": 1}"#)),
            (r#"{"key": 1, "key": 2}"#, Some("2")),
            (r#"{"key": 1, "a": {"key": 2}}"#, Some("1")),
            (r#"{"a": "key", "key": 3}"#, Some("3")),
            (r#"{"k\u0065y": 4}"#, Some("4")),
            (r#"{"a": [{"key": 1}]}"#, None),
            (r#"{"a": "\"key\": 1"}"#, None),
            (r#"{"a": ["key"], "keys": 1}"#, None),
        ] {
            let found = Path::new("key").find(Value::new(json.as_bytes()));
            assert_eq!(found.map(Value::raw), expected.map(str::as_bytes), "{json}");
        }
    }
}
