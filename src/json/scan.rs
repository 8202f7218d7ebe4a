//! Finds where things end, sixteen bytes at a time. Every function takes a position in `bytes` and returns a later one.

use wide::u8x16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The bytes end too early; more may follow.
    Incomplete,
    Malformed,
}

pub type Scan<T> = Result<T, Stop>;

const LANES: usize = 16;

/// The sixteen bytes from `at`, padded with zeros past the end.
#[inline(always)]
fn load(bytes: &[u8], at: usize) -> Scan<u8x16> {
    match bytes.get(at..).and_then(<[u8]>::first_chunk::<LANES>) {
        Some(block) => Ok(u8x16::from_array(*block)),
        None => load_tail(bytes, at).map(u8x16::from_array),
    }
}

#[cold]
fn load_tail(bytes: &[u8], at: usize) -> Scan<[u8; LANES]> {
    let tail = bytes.get(at..).filter(|tail| !tail.is_empty()).ok_or(Stop::Incomplete)?;
    let mut block = [0; LANES];
    block[..tail.len()].copy_from_slice(tail);
    Ok(block)
}

#[inline(always)]
fn equal(block: u8x16, byte: u8) -> u8x16 {
    block.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
pub fn byte_at(bytes: &[u8], at: usize) -> Scan<u8> {
    bytes.get(at).copied().ok_or(Stop::Incomplete)
}

/// The first byte that is not white space, and its position.
#[inline(always)]
pub fn token(bytes: &[u8], mut at: usize) -> Scan<(u8, usize)> {
    loop {
        match byte_at(bytes, at)? {
            ..=b' ' => at += 1,
            byte => return Ok((byte, at)),
        }
    }
}

/// As [`token`], but passes commas too: producers leave them leading, trailing and doubled.
#[inline(always)]
pub fn item(bytes: &[u8], mut at: usize) -> Scan<(u8, usize)> {
    loop {
        match byte_at(bytes, at)? {
            ..=b' ' | b',' => at += 1,
            byte => return Ok((byte, at)),
        }
    }
}

/// From just after an opening quote: the position of the closing quote, and whether the string has escapes.
#[inline(always)]
pub fn string(bytes: &[u8], mut at: usize) -> Scan<(usize, bool)> {
    let mut escaped = false;
    loop {
        let block = load(bytes, at)?;
        let marks = (equal(block, b'"') | equal(block, b'\\')).to_bitmask();
        if marks == 0 {
            at += LANES;
            continue;
        }
        at += marks.trailing_zeros() as usize;
        if byte_at(bytes, at)? == b'"' {
            return Ok((at, escaped));
        }
        escaped = true;
        at += 2;
    }
}

/// From a key's opening quote: the key's raw bytes and the position of its value.
#[inline(always)]
pub fn key(bytes: &[u8], at: usize) -> Scan<(&[u8], usize)> {
    let (end, _) = string(bytes, at + 1)?;
    match token(bytes, end + 1)? {
        (b':', colon) => Ok((&bytes[at + 1..end], token(bytes, colon + 1)?.1)),
        _ => Err(Stop::Malformed),
    }
}

/// From a value's first byte: the position after its last.
#[inline]
pub fn value(bytes: &[u8], at: usize) -> Scan<usize> {
    match byte_at(bytes, at)? {
        b'"' => Ok(string(bytes, at + 1)?.0 + 1),
        b'{' | b'[' => container(bytes, at),
        _ => word(bytes, at),
    }
}

fn word(bytes: &[u8], start: usize) -> Scan<usize> {
    let mut at = start;
    while matches!(byte_at(bytes, at)?, b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'.' | b'-' | b'+') {
        at += 1;
    }
    if at == start { Err(Stop::Malformed) } else { Ok(at) }
}

/// Counts brackets outside strings. It also checks what follows each string, for after one unescaped quote inside and
/// outside are swapped, and the container would swallow the rest of the file.
fn container(bytes: &[u8], mut base: usize) -> Scan<usize> {
    let mut depth = 0usize;
    let mut in_string = false;
    'blocks: loop {
        let block = load(bytes, base)?;
        // Setting this bit turns `[` into `{` and `]` into `}`.
        let folded = block | u8x16::splat(0x20);
        let mut marks =
            (equal(block, b'"') | equal(block, b'\\') | equal(folded, b'{') | equal(folded, b'}')).to_bitmask();
        while marks != 0 {
            let at = base + marks.trailing_zeros() as usize;
            marks &= marks - 1;
            let byte = byte_at(bytes, at)?;
            if byte == b'"' {
                if in_string && !matches!(token(bytes, at + 1)?.0, b':' | b',' | b'}' | b']') {
                    return Err(Stop::Malformed);
                }
                in_string = !in_string;
            } else if byte == b'\\' {
                base = at + 2;
                continue 'blocks;
            } else if in_string {
                continue;
            } else if byte | 0x20 == b'{' {
                depth += 1;
            } else if depth <= 1 {
                return Ok(at + 1);
            } else {
                depth -= 1;
            }
        }
        base += LANES;
    }
}
