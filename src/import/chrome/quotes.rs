//! Repairs an event whose strings hold quotes that are not escaped. Kineto formats its JSON by hand, and with
//! `with_stack=True` it puts Python source into names (`handleActivity` in its output_json.cpp).

use tracedrop_json::scan::{self, Scan, Stop};

/// A name that holds quotes ends at the quote before one of these keys.
const KEYS_AFTER_NAME: [&[u8]; 8] = [b"pid", b"tid", b"ts", b"dur", b"cat", b"ph", b"args", b"id"];

/// Where in an event a string stands, which decides what may follow it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Key,
    Item,
    Value,
    /// The event's name, once it has shown a quote. It is source code, in which anything may follow a quote.
    QuotingName,
}

/// The object that leads `bytes` with its inner quotes escaped, and how many of the bytes it stands for.
pub fn escape_inner_quotes(bytes: &[u8]) -> Scan<(Vec<u8>, usize)> {
    let (mut event, mut open, mut key, mut at) = (Vec::new(), Vec::new(), &[][..], 0);
    let mut follows_colon = false;
    loop {
        let byte = scan::byte_at(bytes, at)?;
        event.push(byte);
        at += 1;
        match byte {
            b'{' | b'[' => open.push(byte),
            b'}' | b']' => drop(open.pop()),
            b'"' => {
                let role = match open.last() {
                    Some(b'[') => Role::Item,
                    _ if follows_colon => Role::Value,
                    _ => Role::Key,
                };
                let is_name = role == Role::Value && open.len() == 1 && key == b"name";
                let close = copy_string(bytes, at, role, is_name, &mut event)?;
                (key, at) = (&bytes[at..close], close + 1);
                // An event that was cut short runs into the next, which is not part of it.
                if role == Role::Key && key == b"ph" && open.len() > 1 {
                    return Err(Stop::Malformed);
                }
            }
            _ => {}
        }
        if open.is_empty() {
            return Ok((event, at));
        }
        follows_colon = byte == b':' || follows_colon && byte <= b' ';
    }
}

/// Copies a string from just after its opening quote, and returns the position of its closing one.
fn copy_string(bytes: &[u8], mut at: usize, mut role: Role, is_name: bool, event: &mut Vec<u8>) -> Scan<usize> {
    loop {
        let (quote, _) = scan::string(bytes, at)?;
        event.extend_from_slice(&bytes[at..quote]);
        if closes(bytes, quote, role)? {
            event.push(b'"');
            return Ok(quote);
        }
        if role == Role::Key || &bytes[at..quote] == b"ph" {
            return Err(Stop::Malformed);
        }
        event.extend_from_slice(b"\\\"");
        at = quote + 1;
        if is_name {
            role = Role::QuotingName;
        }
    }
}

/// Whether what follows the quote fits the end of a string in this role.
fn closes(bytes: &[u8], quote: usize, role: Role) -> Scan<bool> {
    let (next, at) = scan::token(bytes, quote + 1)?;
    Ok(match (role, next) {
        (Role::Key, b':') | (Role::Item, b',' | b']') => true,
        (Role::Value, b'}') => matches!(scan::token(bytes, at + 1)?.0, b',' | b'}' | b']'),
        (Role::QuotingName, b'}') => matches!(scan::item(bytes, at + 1)?.0, b'{' | b']'),
        (Role::Value | Role::QuotingName, b',') => match scan::item(bytes, at)? {
            (b'"', open) => match scan::key(bytes, open) {
                Ok((key, _)) => role == Role::Value || KEYS_AFTER_NAME.contains(&key),
                Err(Stop::Malformed) => false,
                Err(stop) => return Err(stop),
            },
            (other, _) => other == b'}',
        },
        _ => false,
    })
}
