//! Between a JSON string's bytes and text.

use std::borrow::Cow;
use std::fmt::Write;

/// The text of a string's inside. Invalid UTF-8 and lone surrogates become U+FFFD. A string with an escape that JSON lacks
/// was written with no escaping, most likely as a Windows path, and keeps all its backslashes.
pub fn unescape(raw: &[u8]) -> Cow<'_, str> {
    if memchr::memchr(b'\\', raw).is_none() {
        // The strict check is several times as fast as the lossy one.
        return str::from_utf8(raw).map_or_else(|_| String::from_utf8_lossy(raw), Cow::from);
    }
    decode_escapes(raw).unwrap_or_else(|| literal(raw)).into()
}

/// The text of a string whose writer escaped nothing but, perhaps, quotes.
pub fn literal(raw: &[u8]) -> String {
    String::from_utf8_lossy(raw).replace("\\\"", "\"")
}

fn decode_escapes(mut raw: &[u8]) -> Option<String> {
    let mut text = String::with_capacity(raw.len());
    while let Some(at) = memchr::memchr(b'\\', raw) {
        text.push_str(&String::from_utf8_lossy(&raw[..at]));
        raw = &raw[at..];
        let (character, length) = match raw.get(1) {
            Some(b'n') => ('\n', 2),
            Some(b't') => ('\t', 2),
            Some(b'r') => ('\r', 2),
            Some(b'b') => ('\u{8}', 2),
            Some(b'f') => ('\u{c}', 2),
            Some(&byte @ (b'"' | b'\\' | b'/')) => (char::from(byte), 2),
            // The text was cut within an escape.
            None => ('\\', 1),
            _ => unicode_escape(raw)?,
        };
        text.push(character);
        raw = &raw[length..];
    }
    text.push_str(&String::from_utf8_lossy(raw));
    Some(text)
}

fn unicode_escape(raw: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = raw.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0u16, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    let decoded = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?;
    let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((character, 6 * character.len_utf16()))
}

/// Appends `text` as a JSON string.
pub fn quote_into(json: &mut String, mut text: &str) {
    json.push('"');
    while let Some(at) = text.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
        json.push_str(&text[..at]);
        match text.as_bytes()[at] {
            control @ ..b' ' => write!(json, "\\u{control:04x}").expect("a String takes any text"),
            mark => json.extend(['\\', char::from(mark)]),
        }
        text = &text[at + 1..];
    }
    json.push_str(text);
    json.push('"');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_stays_readable() {
        assert_eq!(unescape(br"C:\Users\ux\dir"), r"C:\Users\ux\dir");
        assert_eq!(unescape(br"\\host\new\dir\tmp"), r"\\host\new\dir\tmp");
        assert_eq!(unescape(br"\ud83d\ude00 \ud83d \ude00\u0041"), "😀 \u{fffd} \u{fffd}A");
        assert_eq!(unescape(b"a\xff\x01\nb\\"), "a\u{fffd}\u{1}\nb\\");
    }
}
