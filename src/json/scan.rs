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
    // Each stored argument is a slice of its own, so ends are met often. A copy of any length is a call in WebAssembly.
    Ok(match bytes.last_chunk::<LANES>() {
        Some(&last) => {
            let places = u8x16::from_array(std::array::from_fn(|lane| lane as u8));
            u8x16::from_array(last).shuffle_zeroing(places + u8x16::splat((LANES - tail.len()) as u8)).to_array()
        }
        None => std::array::from_fn(|lane| tail.get(lane).copied().unwrap_or(0)),
    })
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

/// A bit for each of 32 bytes, the first byte's lowest.
struct Marks {
    quotes: u32,
    backslashes: u32,
    brackets: u32,
    /// Colons and commas.
    separators: u32,
}

impl Marks {
    const WIDTH: usize = 2 * LANES;

    #[inline(always)]
    fn at(bytes: &[u8], at: usize) -> Scan<Self> {
        let (low, high) = (load(bytes, at)?, load(bytes, at + LANES).unwrap_or(u8x16::ZERO));
        let bits = |test: fn(u8x16) -> u8x16| test(low).to_bitmask() | test(high).to_bitmask() << LANES;
        Ok(Self {
            quotes: bits(|block| equal(block, b'"')),
            backslashes: bits(|block| equal(block, b'\\')),
            // Setting this bit turns `[` into `{` and `]` into `}`.
            brackets: bits(|block| equal(block | u8x16::splat(0x20), b'{') | equal(block | u8x16::splat(0x20), b'}')),
            separators: bits(|block| equal(block, b':') | equal(block, b',')),
        })
    }

    /// The bytes that have an odd number of quotes up to and including them.
    #[inline(always)]
    fn after_odd_quotes(&self) -> u32 {
        [1, 2, 4, 8, 16].into_iter().fold(self.quotes, |odd, distance| odd ^ odd << distance)
    }
}

/// Counts brackets outside strings. It also checks what follows each string, for after one unescaped quote inside and
/// outside are swapped, and the container would swallow the rest of the file.
///
/// Most strings have no escape and are followed at once by a separator. Those are passed without being visited.
#[inline(never)]
fn container(bytes: &[u8], mut base: usize) -> Scan<usize> {
    let (mut depth, mut starts_in_string) = (0usize, false);
    'blocks: loop {
        let marks = Marks::at(bytes, base)?;
        // Each string from its opening quote up to its closing one. It is right only as far as the first backslash.
        let in_string = marks.after_odd_quotes() ^ u32::from(starts_in_string).wrapping_neg();
        let doubtful_ends = marks.quotes & !(marks.separators >> 1);
        let mut visits = (doubtful_ends | marks.brackets) & !in_string | marks.backslashes;
        while visits != 0 {
            let place = visits.trailing_zeros();
            let at = base + place as usize;
            visits &= visits - 1;
            match byte_at(bytes, at)? {
                b'"' if matches!(token(bytes, at + 1)?.0, b':' | b',' | b'}' | b']') => {}
                b'"' => return Err(Stop::Malformed),
                b'\\' => {
                    (base, starts_in_string) = (at + 2, in_string >> place & 1 == 1);
                    continue 'blocks;
                }
                b'{' | b'[' => depth += 1,
                _ if depth <= 1 => return Ok(at + 1),
                _ => depth -= 1,
            }
        }
        (base, starts_in_string) = (base + Marks::WIDTH, in_string >> (Marks::WIDTH - 1) == 1);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn container_byte_by_byte(bytes: &[u8]) -> Scan<usize> {
        let (mut at, mut depth, mut in_string) = (0, 0, false);
        loop {
            match byte_at(bytes, at)? {
                b'\\' => at += 1,
                b'"' if in_string && !b":,}]".contains(&token(bytes, at + 1)?.0) => return Err(Stop::Malformed),
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'{' | b'[' => depth += 1,
                b'}' | b']' if depth == 1 => return Ok(at + 1),
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            at += 1;
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5000, ..Default::default() })]

        #[test]
        fn a_container_ends_where_a_scan_byte_by_byte_ends(
            text in r#"\[\[("([a\]{,]|\\["\\]){0,20}" ?[:,\]]|[1 \[{}]){0,30}["\\]?("a*"[:,\]]|\]){0,9}"#,
        ) {
            prop_assert_eq!(container(text.as_bytes(), 0), container_byte_by_byte(text.as_bytes()));
        }
    }
}
