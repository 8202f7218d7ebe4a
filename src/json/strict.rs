//! Rewrites what our lenient reader takes as JSON that any reader takes.

use crate::{quote_into, unescape};

fn is_number(word: &[u8]) -> bool {
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let rest = || {
        let unsigned = word.strip_prefix(b"-").unwrap_or(word);
        let mut rest = unsigned.strip_prefix(b"0").or_else(|| after_digits(unsigned))?;
        if let [b'.', fraction @ ..] = rest {
            rest = after_digits(fraction)?;
        }
        match rest {
            [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => after_digits(exponent),
            rest => Some(rest),
        }
    };
    rest().is_some_and(<[u8]>::is_empty)
}

/// Appends `raw` with its strings escaped properly, words such as `NaN` quoted, and no stray commas or white space.
pub fn strict_into(json: &mut String, mut raw: &[u8]) {
    let mut follows_value = false;
    while let [first, rest @ ..] = raw {
        if first.is_ascii_whitespace() || *first == b',' {
            raw = rest;
            continue;
        }
        if follows_value && !b":]}".contains(first) {
            json.push(',');
        }
        follows_value = !b":[{".contains(first);
        let length = match first {
            b':' | b'[' | b'{' | b']' | b'}' => {
                json.push(char::from(*first));
                1
            }
            b'"' => {
                let mut is_escaped = false;
                let is_end = |&byte: &u8| {
                    !std::mem::replace(&mut is_escaped, false) && {
                        is_escaped = byte == b'\\';
                        byte == b'"'
                    }
                };
                let end = rest.iter().position(is_end).unwrap_or(rest.len());
                quote_into(json, &unescape(&rest[..end]));
                raw.len().min(end + 2)
            }
            _ => {
                let ends_word = |byte: &u8| byte.is_ascii_whitespace() || b",:]}".contains(byte);
                let word = raw.split(ends_word).next().unwrap_or(raw);
                let text = String::from_utf8_lossy(word);
                if is_number(word) || matches!(word, b"true" | b"false" | b"null") {
                    json.push_str(&text);
                } else {
                    quote_into(json, &text);
                }
                word.len()
            }
        };
        raw = &raw[length..];
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_other_readers_refuse_is_repaired() {
        let mut json = String::new();
        let lenient = b"{,\"a\\\\\" : [1.5e-3, NaN,,-inf, 007, -0, true,], \"C:\\dir\n\\\"\":{\"x\":\"\xff\"},}";
        super::strict_into(&mut json, lenient);
        assert_eq!(json, r#"{"a\\":[1.5e-3,"NaN","-inf","007",-0,true],"C:\\dir\u000a\"":{"x":"�"}}"#);
    }
}
