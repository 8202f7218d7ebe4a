//! One line of tracefs or of `trace-cmd report`: `NAME-TID [(PID)] [CPU] [FLAGS] SECONDS: BODY`.
//!
//! A name may hold anything, so a line is found by its `[CPU] SECONDS:` and read leftwards from there. The kernel prints
//! it in kernel/trace/trace_output.c.

use tracedrop_model::build::TIME_LIMIT;
use tracedrop_model::build::kernel::UNKNOWN_ID;

use crate::kernel::{Header, cpu_number, integer};
use crate::short_search::{find, skip_spaces};

/// Before the CPU: a name, with that of a trace-cmd instance, and two ids.
const LONGEST_TASK: usize = 100;
const SECOND: i64 = 1_000_000_000;
/// By the number of decimals.
const LAST_DIGIT_NS: [i64; 10] = [SECOND, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];

pub struct EventLine<'a> {
    pub header: Header,
    /// The thread's name when the text was printed.
    pub name: &'a [u8],
    /// The time has no point: it counts cycles or events.
    pub has_counter_clock: bool,
    pub body: &'a [u8],
}

#[inline(never)]
pub fn parse(text: &[u8], offset: u64) -> Option<EventLine<'_>> {
    let mut from = 0;
    while let Some(bracket) = find(&text[..text.len().min(LONGEST_TASK)], from, [b'[']) {
        from = bracket + 1;
        if let Some((cpu, [b']', rest @ ..])) = digits(&text[from..])
            && let Some(line) = around(&text[..bracket], cpu, rest, offset)
        {
            return Some(line);
        }
    }
    with_latency_columns(text, offset)
}

/// `trace-cmd report -l` and the kernel's `latency-format` join CPU and flags, as in `sh-137  2d..2.  6.089772: …`.
#[cold]
fn with_latency_columns(text: &[u8], offset: u64) -> Option<EventLine<'_>> {
    memchr::memchr_iter(b' ', &text[..text.len().min(LONGEST_TASK)]).find_map(|space| {
        let (cpu, rest) =
            digits(&text[space + 1..]).filter(|(_, rest)| matches!(rest, [b'.' | b'd' | b'b' | b'D' | b'X', ..]))?;
        around(&text[..space], cpu, rest, offset).filter(|line| !line.has_counter_clock)
    })
}

/// The number that leads `text`, and the rest.
#[inline(always)]
fn digits(text: &[u8]) -> Option<(i64, &[u8])> {
    let (mut value, mut length) = (0_u64, 0);
    while let Some(digit @ 0..=9) = text.get(length).map(|byte| byte.wrapping_sub(b'0')) {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        length += 1;
    }
    (1..=19).contains(&length).then_some((i64::try_from(value).ok()?, &text[length..]))
}

#[inline(always)]
fn around<'a>(task: &'a [u8], cpu: i64, rest: &'a [u8], offset: u64) -> Option<EventLine<'a>> {
    let mut rest = skip_spaces(rest);
    let mut in_interrupt = false;
    if !rest.first()?.is_ascii_digit() {
        let (flags, after) = rest.split_at(find(rest, 0, [b' '])?);
        in_interrupt = flags.iter().any(|flag| matches!(flag | 0x20, b'h' | b's' | b'z'));
        rest = skip_spaces(after);
    }
    let (whole, rest) = digits(rest)?;
    let (ts, rest, has_counter_clock) = match rest {
        [b'.', fraction @ ..] => {
            let (value, rest) = digits(fraction)?;
            let digit = LAST_DIGIT_NS.get(fraction.len() - rest.len()).filter(|_| whole <= TIME_LIMIT / SECOND)?;
            (whole * SECOND + value * digit, rest, false)
        }
        // `latency-format` counts microseconds from the trace's start, and then has a mark for the time to the next.
        [b'u', b's', _, rest @ ..] => (whole.checked_mul(1000)?, rest, false),
        _ => (whole, rest, true),
    };
    let body = skip_spaces(rest.strip_prefix(b":").filter(|_| ts <= TIME_LIMIT)?);

    let mut task = task.trim_ascii_end();
    let mut pid = UNKNOWN_ID;
    if let [before @ .., b')'] = task {
        let open = before.iter().rposition(|&byte| byte == b'(')?;
        pid = integer(skip_spaces(&before[open + 1..])).and_then(|pid| pid.try_into().ok()).unwrap_or(UNKNOWN_ID);
        task = before[..open].trim_ascii_end();
    }
    let dash = task.iter().rposition(|&byte| byte == b'-')?;
    let (name, tid) = (&task[..dash], integer(&task[dash + 1..])?.try_into().ok()?);
    let header = Header { ts, cpu: Some(cpu_number(cpu)?), tid, pid, in_interrupt, offset };
    Some(EventLine { header, name, has_counter_clock, body })
}

/// The event's name and its payload.
#[inline]
pub fn split_body(body: &[u8]) -> (&[u8], &[u8]) {
    let (name, rest) = body.split_at(find(body, 0, *b": (").unwrap_or(body.len()));
    match rest {
        [b':', payload @ ..] => (name, skip_spaces(payload).trim_ascii_end()),
        _ if body.starts_with(b"<stack trace") => (b"kernel_stack", b""),
        _ if body.starts_with(b"<user stack trace") => (b"user_stack", b""),
        // tracefs prints a system call as `sys_read(fd: 3)` and `sys_read -> 0x1`.
        [b' ', b'-', b'>', ..] => (b"sys_exit", &rest[1..]),
        [b'(', arguments @ .., b')'] => (if name == b"sys_exit" { b"sys_enter_exit" } else { name }, arguments),
        // `trace-cmd report --ts-diff` leads with `(+12)`.
        [b'(', b'+', ..] if name.is_empty() => {
            let event = memchr::memchr(b')', rest).map_or(&[][..], |close| skip_spaces(&rest[close + 1..]));
            if event.starts_with(b"(") { (name, event) } else { split_body(event) }
        }
        _ => (name, skip_spaces(rest)),
    }
}
