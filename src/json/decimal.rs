//! Decimal digits straight to scaled integers. An `f64` holds epoch microseconds only to 250 ns.

const POWERS_OF_TEN: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The digits that lead the eight bytes at `at`: their value and their number.
#[inline(always)]
fn eight_digits(bytes: &[u8], at: usize) -> Option<(u64, usize)> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let digits = u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?) ^ (EACH * 0x30);
    let others = (digits | digits.wrapping_add(EACH * 0x76)) & (EACH * 0x80);
    let count = others.trailing_zeros() / 8;
    let aligned = digits.checked_shl(64 - 8 * count).unwrap_or(0);
    let pairs = (aligned.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, count as usize))
}

/// The fast case of [`scaled`]: at `at`, up to 16 digits and up to `decimals` (at most 3) more after a point.
/// Gives the value and where the digits end, or `None` for any other number and near the end of `bytes`.
#[inline(always)]
pub fn plain_scaled(bytes: &[u8], start: usize, decimals: usize) -> Option<(i64, usize)> {
    let (mut whole, count) = eight_digits(bytes, start)?;
    let mut at = start + count;
    if count == 8 {
        let (low, count) = eight_digits(bytes, at)?;
        whole = whole * POWERS_OF_TEN[count] + low;
        at += count;
    }
    let mut value = whole * POWERS_OF_TEN[decimals];
    if decimals > 0 && *bytes.get(at)? == b'.' {
        let (fraction, count) = eight_digits(bytes, at + 1)?;
        value += fraction * POWERS_OF_TEN[decimals.checked_sub(count)?];
        at += 1 + count;
    }
    let ends = matches!(bytes.get(at)?, b',' | b'"' | b'}' | ..=b' ');
    if count == 0 || !ends { None } else { Some((i64::try_from(value).ok()?, at)) }
}

/// The value of the up to nine digits that lead `text`, and their number.
#[inline(always)]
pub fn short_whole(text: &[u8]) -> (u32, usize) {
    let (mut value, mut count) = (0, 0);
    while let (Some(digit @ b'0'..=b'9'), ..9) = (text.get(count), count) {
        (value, count) = (value * 10 + u32::from(digit - b'0'), count + 1);
    }
    (value, count)
}

/// `text` × 10^`decimals`, rounded half away from zero. `None` when it is no finite number or does not fit.
pub fn scaled(text: &[u8], decimals: u32) -> Option<i64> {
    short_scaled(text, decimals as usize).or_else(|| any_scaled(text, decimals))
}

/// For the usual number, which has no sign and no exponent, and needs no rounding.
#[inline]
fn short_scaled(text: &[u8], decimals: usize) -> Option<i64> {
    let (whole, count @ 1..) = short_whole(text) else { return None };
    let fraction_text = if count == text.len() { &[] } else { text[count..].strip_prefix(b".")? };
    let (fraction, places) = short_whole(fraction_text);
    let [unit, last_place] = [*POWERS_OF_TEN.get(decimals)?, POWERS_OF_TEN[decimals.checked_sub(places)?]];
    let value = u64::from(whole) * unit + u64::from(fraction) * last_place;
    (places == fraction_text.len()).then_some(value.cast_signed())
}

fn any_scaled(text: &[u8], decimals: u32) -> Option<i64> {
    let (negative, text) = match text.trim_ascii() {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] | rest => (false, rest),
    };
    let digits_of = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (whole, rest) = text.split_at(digits_of(text));
    let (fraction, rest) = if let [b'.', rest @ ..] = rest { rest.split_at(digits_of(rest)) } else { (&[][..], rest) };
    let exponent = match rest {
        _ if whole.is_empty() && fraction.is_empty() => return None,
        [] => 0,
        [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse::<i32>().ok()?,
        _ => return None,
    };
    let digit = |place: usize| {
        let digit = whole.get(place).or_else(|| fraction.get(place - whole.len()));
        digit.map_or(0, |digit| i64::from(digit - b'0'))
    };
    // Twenty places past the last digit, anything but zero has overflowed.
    let kept = (whole.len() as i64 + i64::from(exponent) + i64::from(decimals)).min(text.len() as i64 + 20);
    let mut value = 0i64;
    for place in 0..kept {
        // In WebAssembly, `checked_mul` is a call.
        value = (value <= i64::MAX / 10).then(|| value * 10)?.checked_add(digit(place as usize))?;
    }
    if kept >= 0 && digit(kept as usize) >= 5 {
        value = value.checked_add(1)?;
    }
    Some(if negative { -value } else { value })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_numbers_are_read_as_any_other() {
        let parts = ["", "0", "7", "012", "999999999", "1000000000"];
        let texts = parts.iter().flat_map(|whole| parts.map(|fraction| format!("{whole}.{fraction}")));
        for text in texts.chain(parts.map(String::from)).chain(["1.5e1", "1 ", "1..", "2x"].map(String::from)) {
            for decimals in 0..=9 {
                assert_eq!(scaled(text.as_bytes(), decimals), any_scaled(text.as_bytes(), decimals), "{text}");
            }
        }
        assert_eq!(short_scaled(b"12.05", 3), Some(12_050));
    }

    #[test]
    fn every_spelling_is_exact() {
        for (text, nanoseconds) in [
            ("1781000000000709.8", Some(1_781_000_000_000_709_800)),
            ("1.700000000000000123e15", Some(1_700_000_000_000_000_123)),
            ("-2.5", Some(-2_500)),
            ("0.0005", Some(1)),
            ("0.000499", Some(0)),
            ("5E-4", Some(1)),
            ("5e-9", Some(0)),
            ("0e999999999", Some(0)),
            (" 7. ", Some(7_000)),
            ("9223372036854775.807", Some(i64::MAX)),
            ("9223372036854775.808", None),
            ("1e16", None),
            ("NaN", None),
            ("-Infinity", None),
            ("1.2.3", None),
            ("", None),
        ] {
            assert_eq!(scaled(text.as_bytes(), 3), nanoseconds, "{text}");
        }
    }

    #[test]
    fn the_fast_case_is_exact_for_every_length() {
        for whole_digits in 1..=16 {
            for fraction in ["", ".", ".4", ".45", ".456"] {
                let whole = &"1234567890123456"[..whole_digits];
                let expected = format!("{whole}{:0<3}", fraction.trim_start_matches('.')).parse().unwrap();
                let text = format!("{whole}{fraction},          ");
                assert_eq!(plain_scaled(text.as_bytes(), 0, 3), Some((expected, whole_digits + fraction.len())));
            }
        }
        for other in ["1e3", "-1", "1.2345", "12345678901234567", "9999999999999999", "x"] {
            assert_eq!(plain_scaled(format!("{other},          ").as_bytes(), 0, 3), None, "{other}");
        }
    }
}
