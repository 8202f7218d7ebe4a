//! The line that starts a sample: `COMM [PID/]TID [CPU] SECONDS: [PERIOD] EVENT: PAYLOAD`.
//!
//! `-F` can leave out any field, and COMM may hold anything, so the line is read outwards from its time.

use tracedrop_model::build::TIME_LIMIT;

use crate::perf::recording::{Context, OFF_CPU_TIMES};
use crate::perf::threads::UNKNOWN;

#[derive(Debug, PartialEq)]
pub struct Header<'a> {
    pub name: &'a [u8],
    pub at: Context,
    pub has_nanoseconds: bool,
    pub period: Option<u64>,
    /// Without its colon. Empty for a `PERF_RECORD_…` line, and when it was not printed.
    pub event: &'a [u8],
    pub payload: &'a [u8],
}

/// What is before the last word, with its spaces, and that word.
fn last_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_end();
    text.split_at(text.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1))
}

pub fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()))
}

pub fn number(digits: &[u8]) -> Option<u64> {
    // So few digits cannot overflow, and checking for it is slow in WebAssembly.
    let digits = Some(digits).filter(|digits| matches!(digits.len(), 1..=19))?;
    digits.iter().try_fold(0, |number, digit| digit.is_ascii_digit().then(|| number * 10 + u64::from(digit - b'0')))
}

pub fn id(word: &[u8]) -> Option<i32> {
    if word == b"-1" { Some(UNKNOWN) } else { number(word)?.try_into().ok() }
}

/// `COMM [PID/]TID [CPU]`
fn thread(text: &[u8]) -> Option<(&[u8], Context)> {
    let (mut rest, mut word) = last_word(text);
    // `-F +tod` adds a date and a time of day.
    if matches!(word, [_, _, b':', _, _, b':', _, _, b'.', ..]) {
        (rest, word) = last_word(last_word(rest).0);
    }
    // `-F +misc` adds letters such as `U` and `Sp`.
    if matches!(word.len(), 1..=3) && word.iter().all(|letter| b"KUHGgMESp".contains(letter)) {
        (rest, word) = last_word(rest);
    }
    let mut cpu = None;
    if let [b'[', digits @ .., b']'] = word {
        cpu = number(digits.strip_prefix(b"-").unwrap_or(digits)).map(|cpu| cpu.try_into().ok())?;
        cpu = cpu.filter(|_| digits[0] != b'-');
        (rest, word) = last_word(rest);
    }
    let (pid, tid) = match word.iter().position(|&byte| byte == b'/') {
        Some(slash) => (id(&word[..slash])?, id(&word[slash + 1..])?),
        None => (UNKNOWN, id(word)?),
    };
    Some((rest.trim_ascii(), Context { ts: None, cpu, pid, tid }))
}

/// `[PERIOD] EVENT: PAYLOAD`
fn rest_of(text: &[u8]) -> (Option<u64>, &[u8], &[u8]) {
    let (first, after_first) = first_word(text);
    let (second, after_second) = first_word(after_first);
    match (number(first), first, second) {
        (_, [event @ .., b':'], _) if !first.starts_with(b"PERF_RECORD_") => (None, event, after_first.trim_ascii()),
        (Some(period), _, [event @ .., b':']) => (Some(period), event, after_second.trim_ascii()),
        // With no event, a lone number is the period, but one before a symbol is an address.
        (Some(period), ..) if second.iter().all(u8::is_ascii_hexdigit) => (Some(period), b"", after_first.trim_ascii()),
        _ => (None, b"", text.trim_ascii()),
    }
}

impl<'a> Header<'a> {
    pub fn with_time(line: &'a [u8]) -> Option<Self> {
        let mut without_thread = None;
        for colon in memchr::memchr_iter(b':', line).take(16) {
            let (before, time) = last_word(&line[..colon]);
            let Some(point) = time.iter().position(|&byte| byte == b'.') else { continue };
            let decimals = time.len() - point - 1;
            let (Some(seconds), Some(fraction), 3..=9) = (number(&time[..point]), number(&time[point + 1..]), decimals)
            else {
                continue;
            };
            let is_real = seconds < TIME_LIMIT as u64 / 1_000_000_000;
            if !is_real && seconds != OFF_CPU_TIMES / 1_000_000_000
                || line.get(colon + 1).is_some_and(|next| !next.is_ascii_whitespace())
            {
                continue;
            }
            let ts = is_real.then(|| (seconds * 1_000_000_000 + fraction * 10_u64.pow(9 - decimals as u32)) as i64);
            let (period, event, payload) = rest_of(&line[colon + 1..]);
            let header = |name, at| Self {
                name,
                at: Context { ts, ..at },
                has_nanoseconds: decimals == 9,
                period,
                event,
                payload,
            };
            match thread(before) {
                Some((name, at)) => return Some(header(name, at)),
                None if before.trim_ascii().len() < 16 => {
                    without_thread.get_or_insert(header(
                        before.trim_ascii(),
                        Context { ts: None, cpu: None, pid: UNKNOWN, tid: UNKNOWN },
                    ));
                }
                None => {}
            }
        }
        without_thread
    }

    /// Old versions print no time for a recording of one process.
    pub fn without_time(line: &'a [u8]) -> Option<Self> {
        /// A period is right-aligned in so many columns, which tells it from a tid after a name that ends in a number.
        const PERIOD_COLUMNS: usize = 10;
        let ends_word = |&colon: &usize| line.get(colon + 1).is_none_or(u8::is_ascii_whitespace);
        let events = memchr::memchr_iter(b':', line).filter(ends_word).take(4).map(|colon| {
            let (before, event) = last_word(&line[..colon]);
            (before, event, line[colon + 1..].trim_ascii())
        });
        events.chain([(line, &b""[..], &b""[..])]).find_map(|(before, event, payload)| {
            let (rest, word) = last_word(before);
            let is_wide = rest.len() - rest.trim_ascii_end().len() + word.len() > PERIOD_COLUMNS;
            let with_period = number(word).filter(|_| is_wide).and_then(|period| Some((thread(rest)?, Some(period))));
            let ((name, at), period) = with_period.or_else(|| Some((thread(before)?, None)))?;
            (name.len() <= 32).then_some(Self { name, at, has_nanoseconds: false, period, event, payload })
        })
    }

    /// A tracepoint is `group:name`, while another event has only modifiers after a colon, as in `cycles:uppp`.
    pub fn is_tracepoint(&self) -> bool {
        let after_colon = self.event.split(|&byte| byte == b':').nth(1).unwrap_or_default();
        !self.event.contains(&b'/') && !after_colon.iter().all(|letter| b"ukhpPGHISDWebRX".contains(letter))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> String {
        let header = Header::with_time(line.as_bytes()).or_else(|| Header::without_time(line.as_bytes())).unwrap();
        let Header { name, at: Context { ts, cpu, pid, tid }, period, event, payload, .. } = header;
        let [name, event, payload] = [name, event, payload].map(String::from_utf8_lossy);
        format!("{name}|{pid}/{tid}|{cpu:?}|{ts:?}|{period:?}|{event}|{payload}")
    }

    #[test]
    fn any_field_may_be_missing_and_a_name_may_hold_anything() {
        for (line, fields) in [
            (
                "Pool 1 Worker 3 7/8 [001] 31.501000:    1000 cycles:u: ",
                "Pool 1 Worker 3|7/8|Some(1)|Some(31501000000)|Some(1000)|cycles:u|",
            ),
            (
                "q ==> 7 [002] x   9 [003] 1.000000002: sched:sched_waking: comm=a",
                "q ==> 7 [002] x|-1/9|Some(3)|Some(1000000002)|None|sched:sched_waking|comm=a",
            ),
            (
                "    :-1    -1 [-01] 2.500000: PERF_RECORD_COMM: a:1/1",
                ":-1|-1/-1|None|Some(2500000000)|None||PERF_RECORD_COMM: a:1/1",
            ),
            ("app 5 U 2.500000:  401000 main (/app)", "app|-1/5|None|Some(2500000000)|None||401000 main (/app)"),
            ("  app 2.500000: cycles: ", "app|-1/-1|None|Some(2500000000)|None|cycles|"),
            ("Worker 3  3244 cpu-clock: ", "Worker 3|-1/3244|None|None|None|cpu-clock|"),
            ("java  3244     250000 cpu-clock: ", "java|-1/3244|None|None|Some(250000)|cpu-clock|"),
            ("java 12/13 ", "java|12/13|None|None|None||"),
        ] {
            assert_eq!(read(line), fields);
        }
    }
}
