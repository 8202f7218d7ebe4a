//! Searches that end within a few bytes, as those between a line's fields do. `memchr` is made for long ones.

use wide::u8x16;

pub const WIDTH: usize = 16;

/// A bit for each of the sixteen bytes from `at` that is one of `wanted`. `at` is within `text`.
#[inline(always)]
pub fn marks<const N: usize>(text: &[u8], at: usize, wanted: [u8; N]) -> u32 {
    // Near the end, the block starts earlier.
    let start = at.min(text.len().saturating_sub(WIDTH));
    let block = u8x16::from_array(text[start..].first_chunk().copied().unwrap_or_else(|| padded(text)));
    wanted.into_iter().fold(u8x16::ZERO, |found, byte| found | block.simd_eq(u8x16::splat(byte))).to_bitmask()
        >> (at - start)
}

#[cold]
fn padded(text: &[u8]) -> [u8; WIDTH] {
    std::array::from_fn(|at| text.get(at).copied().unwrap_or(0))
}

/// The first position from `at` on that holds one of `wanted`, none of which is 0.
#[inline(always)]
pub fn find<const N: usize>(text: &[u8], mut at: usize, wanted: [u8; N]) -> Option<usize> {
    while at < text.len() {
        match marks(text, at, wanted) {
            0 => at += WIDTH,
            found => return Some(at + found.trailing_zeros() as usize),
        }
    }
    None
}

/// `text` from its first byte that is no space.
#[inline(always)]
pub fn skip_spaces(mut text: &[u8]) -> &[u8] {
    while text.first() == Some(&b' ') {
        text = &text[marks(text, 0, [b' ']).trailing_ones() as usize..];
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn equals_a_search_byte_by_byte(text in " {0,20}a{0,20}[a =]{0,20}", at in 0..60_usize) {
            let expected = text.bytes().enumerate().skip(at).find(|&(_, byte)| byte != b'a').map(|(at, _)| at);
            prop_assert_eq!(find(text.as_bytes(), at, *b" ="), expected);
            prop_assert_eq!(skip_spaces(text.as_bytes()), text.trim_start().as_bytes());
        }
    }
}
