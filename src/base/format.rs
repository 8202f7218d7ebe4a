//! Numbers, sizes and times as people read them.

use crate::table::Unit;

const TIME_UNITS: [(&str, i64); 4] = [("ns", 1), ("µs", 1_000), ("ms", 1_000_000), ("s", 1_000_000_000)];

/// `1,234,567`.
pub fn count(value: impl Into<i128>) -> String {
    grouped(&value.into().to_string())
}

/// `1 slice`, `1,200 slices`, for a noun whose plural adds an s.
pub fn counted(value: impl Into<i128>, noun: &str) -> String {
    let value = value.into();
    format!("{} {noun}{}", count(value), if value == 1 { "" } else { "s" })
}

/// At most so many characters, and then an ellipsis.
pub fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// The first of `name`, `name_2`, `name_3` and so on that `is_free`.
pub fn unique_name(name: &str, is_free: &mut dyn FnMut(&str) -> bool) -> String {
    let mut candidates = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}_{number}")));
    candidates.find(|candidate| is_free(candidate)).unwrap_or_default()
}

/// A number of unknown meaning: every whole digit, and decimals up to six significant digits.
pub fn number(value: f64) -> String {
    if !value.is_finite() || value == 0.0 {
        return (value + 0.0).to_string();
    }
    if !(1e-6..1e18).contains(&value.abs()) {
        return format!("{value:.3e}");
    }
    let decimals = (5.0 - value.abs().log10().floor()).max(0.0) as usize;
    grouped(without_trailing_zeros(&format!("{value:.decimals$}")))
}

/// Three significant digits, for axes and tight places: `1.23 M`.
pub fn compact(value: f64) -> String {
    if !(1e-3..1e15).contains(&value.abs()) {
        return number(value);
    }
    scaled(value, &["", "k", "M", "G", "T"]).trim_end().to_owned()
}

/// Three significant digits: `1.24 ms`. Minutes and hours are spelled out: `2 min 5 s`.
pub fn duration(nanoseconds: i64) -> String {
    fractional_duration(nanoseconds as f64)
}

/// As [`duration`], for a mean or another figure that is no whole number.
pub fn fractional_duration(nanoseconds: f64) -> String {
    let seconds = (nanoseconds.abs() / 1e9).round() as u64;
    let sign = if nanoseconds < 0.0 { "-" } else { "" };
    match seconds {
        ..100 => scaled(nanoseconds, &TIME_UNITS.map(|(name, _)| name)),
        100..3600 => format!("{sign}{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{sign}{} h {} min", count(seconds / 3600), seconds / 60 % 60),
    }
}

/// A time or length to the nanosecond, in the largest unit that it fills: `1.234567 ms`.
pub fn time(nanoseconds: i64) -> String {
    let size = nanoseconds.unsigned_abs();
    let (name, unit) = TIME_UNITS.into_iter().rfind(|&(_, unit)| size >= unit as u64).unwrap_or(TIME_UNITS[0]);
    let (unit, sign) = (unit as u64, if nanoseconds < 0 { "-" } else { "" });
    let digits = format!("{}.{:02$}", size / unit, size % unit, unit.ilog10() as usize);
    format!("{sign}{} {name}", grouped(without_trailing_zeros(&digits)))
}

/// As [`time`], but from a millisecond on only to the microsecond: `93.339 ms`. That tells events apart, and the
/// further digits of a mean, or of a time that was picked with the pointer, would mean nothing.
pub fn rounded_time(nanoseconds: i64) -> String {
    if nanoseconds.unsigned_abs() < 1_000_000 {
        return time(nanoseconds);
    }
    time(nanoseconds.saturating_add(500 * nanoseconds.signum()) / 1000 * 1000)
}

/// Reads what [`time`] writes, and what people type: `-1.5ms`, `20 us`. A bare number is nanoseconds.
pub fn parse_time(text: &str) -> Option<i64> {
    let text = text.trim().to_lowercase().replace(['u', 'μ'], "µ");
    let (digits, unit) =
        TIME_UNITS.iter().find_map(|&(name, unit)| Some((text.strip_suffix(name)?, unit))).unwrap_or((&text, 1));
    let (whole, fraction) = digits.trim_end().split_once('.').unwrap_or((digits.trim_end(), ""));
    // A comma that does not group thousands may be a decimal comma, and no guess is made.
    if whole.split(',').skip(1).any(|group| group.len() != 3) {
        return None;
    }
    let mantissa: i128 = format!("{}{fraction}", whole.replace(',', "")).parse().ok()?;
    (mantissa.checked_mul(unit.into())? / 10i128.checked_pow(fraction.len() as u32)?).try_into().ok()
}

/// In powers of 1,000: `362 MB`.
pub fn bytes(size: u64) -> String {
    quantity(size as f64, Unit::Bytes)
}

/// A share from 0 to 1 as `12.3%`. One that is not quite nothing never reads as nothing.
pub fn share(fraction: f64) -> String {
    if fraction > 0.0 && fraction < 0.0005 { "<0.1%".to_owned() } else { format!("{:.1}%", fraction * 100.0) }
}

/// A change: `+1.24 ms`, `−12.3%`.
pub fn signed(value: f64, unit: Unit) -> String {
    let sign = if value > 0.0 {
        "+"
    } else if value < 0.0 {
        "−"
    } else {
        ""
    };
    match (unit, value.abs()) {
        (Unit::Share, size @ 5e-5..5e-4) => format!("{sign}{:.2}%", size * 100.0),
        (Unit::Share, f64::MIN_POSITIVE..5e-5) => "≈0%".into(),
        (_, size) => format!("{sign}{}", quantity(size, unit)),
    }
}

pub fn quantity(value: f64, unit: Unit) -> String {
    match unit {
        _ if !value.is_finite() => number(value),
        Unit::Plain | Unit::Count => number(value),
        Unit::Duration => fractional_duration(value),
        Unit::Time => rounded_time(value.round() as i64),
        Unit::Bytes => scaled(value, &["B", "kB", "MB", "GB", "TB"]),
        Unit::Share => share(value),
    }
}

/// Three significant digits, in the first of `units` that needs no more. Each is 1,000 times the one before.
fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.abs() >= 999.5 && unit + 1 < units.len() {
        value /= 1000.0;
        unit += 1;
    }
    let decimals = match value.abs() {
        99.95.. => 0,
        9.995.. => 1,
        0.9995.. => 2,
        _ => 3,
    };
    format!("{} {}", without_trailing_zeros(&format!("{value:.decimals$}")), units[unit])
}

fn without_trailing_zeros(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}

fn grouped(digits: &str) -> String {
    let mut text = digits.to_owned();
    let first = usize::from(digits.starts_with('-'));
    let point = digits.find('.').unwrap_or(digits.len());
    for at in (first + 1..point).rev().filter(|at| (point - at).is_multiple_of(3)) {
        text.insert(at, ',');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_three_digits_and_round_into_the_next_unit() {
        let shown = [0, 999, 1_240_000, 999_600, -15_500, 99_400_000_000, 125_000_000_000, 7_260_000_000_000];
        let expected = ["0 ns", "999 ns", "1.24 ms", "1 ms", "-15.5 µs", "99.4 s", "2 min 5 s", "2 h 1 min"];
        assert_eq!(shown.map(duration), expected);
    }

    #[test]
    fn times_are_exact_and_read_back() {
        assert_eq!(
            [0, 1_000, -1_234_567, 86_030_000_000_001].map(time),
            ["0 ns", "1 µs", "-1.234567 ms", "86,030.000000001 s"]
        );
        for nanoseconds in [0, 7, -500, 1_050, -1_234_567, i64::MAX, i64::MIN] {
            assert_eq!(parse_time(&time(nanoseconds)), Some(nanoseconds));
        }
    }

    #[test]
    fn rounded_times_stop_at_the_microsecond() {
        assert_eq!(
            [999_999, 93_339_389, -1_000_500, 999_999_600, 1_460_691_250].map(rounded_time),
            ["999.999 µs", "93.339 ms", "-1.001 ms", "1 s", "1.460691 s"]
        );
    }

    #[test]
    fn typed_times() {
        assert_eq!([" -.5MS", "+20 us", "12"].map(parse_time), [Some(-500_000), Some(20_000), Some(12)]);
        assert_eq!(["", "ms", "1,5 ms", "3 days", "99999999999 s"].map(parse_time), [None; 5]);
    }

    #[test]
    fn numbers() {
        assert_eq!([0, 999, -1000, -100, 1_234_567].map(count), ["0", "999", "-1,000", "-100", "1,234,567"]);
        assert_eq!(
            [0.1 + 0.2, 1234.5678, -2e9, 1e-9, f64::NAN].map(number),
            ["0.3", "1,234.57", "-2,000,000,000", "1.000e-9", "NaN"]
        );
        assert_eq!([0.0, 0.25, 12.0, 1_234_567.0].map(compact), ["0", "0.25", "12", "1.23 M"]);
        assert_eq!([bytes(362_400_000), share(0.1234), share(1e-6)], ["362 MB", "12.3%", "<0.1%"]);
        assert_eq!([counted(1, "file"), counted(1200, "file")], ["1 file", "1,200 files"]);
    }
}
