//! Dates and times of day, as tables spell them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// Nanoseconds since 1970. A text with no zone is read as `hours_east` of UTC.
pub fn parse_datetime(text: &str, hours_east: i8) -> Option<i64> {
    // Digits alone would pass as a date in its compact form.
    if !matches!(text.as_bytes().get(4), Some(b'-' | b'/')) {
        return None;
    }
    let mut text = text.replacen('/', "-", 2);
    // The serving profiler puts a colon before the microseconds.
    if text.as_bytes().get(19) == Some(&b':') {
        text.replace_range(19..20, ".");
    }
    let local = |_| Offset::from_hours(hours_east)?.to_timestamp(text.parse::<DateTime>()?);
    text.parse::<Timestamp>().or_else(local).ok()?.as_nanosecond().try_into().ok()
}
