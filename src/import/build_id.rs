//! Build ids that a format writes as text.

/// Empty, which means unknown, unless all of `text` is pairs of hexadecimal digits.
pub fn from_hex(text: &str) -> Vec<u8> {
    let byte = |at: usize| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
    (0..text.len()).step_by(2).map(byte).collect::<Option<_>>().unwrap_or_default()
}
