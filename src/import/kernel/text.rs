//! Payloads as text: the kernel's `key=value` form, and the shorter ones of trace-cmd's plugins.
//!
//! A thread's name is any 15 bytes, spaces and `=` included, so it is found by the key that must follow it.

use std::borrow::Cow;

use memchr::{memchr, memmem, memrchr};

use super::payload::{Field, Kind, Payload, add_member};
use crate::short_search::{find, marks};

/// Keeps an end that is worked out from it within the model's limits.
const LONGEST_CALL: i64 = 1 << 50;

pub struct TextPayload<'a> {
    whole: &'a [u8],
    fields: [Option<&'a [u8]>; Field::COUNT],
}

/// A decimal that may be negative, and has nothing else.
#[inline]
pub fn integer(text: &[u8]) -> Option<i64> {
    let (sign, digits) = if let [b'-', digits @ ..] = text { (-1, digits) } else { (1, text) };
    if !(1..=18).contains(&digits.len()) {
        return None;
    }
    let add = |value: i64, digit: &u8| digit.is_ascii_digit().then(|| value * 10 + i64::from(digit - b'0'));
    digits.iter().try_fold(0, add).map(|value| sign * value)
}

/// The end of the name that starts at `start` and is followed by `key`.
#[inline(always)]
fn name_end<const N: usize>(text: &[u8], start: usize, key: &[u8; N]) -> Option<usize> {
    // A name may hold the key itself, so the last place within its reach counts.
    let mut spaces = if start < text.len() { marks(text, start, [b' ']) } else { 0 };
    while let Some(last) = spaces.checked_ilog2() {
        if text[start + last as usize..].first_chunk() == Some(key) {
            return Some(start + last as usize);
        }
        spaces ^= 1 << last;
    }
    // It is longer than the kernel's where its bytes have been replaced or escaped.
    memmem::find(&text[start..], key).map(|length| start + length)
}

impl<'a> TextPayload<'a> {
    #[inline]
    pub fn new(whole: &'a [u8]) -> Self {
        Self { whole, fields: [None; Field::COUNT] }
    }

    #[inline]
    fn set(&mut self, field: Field, value: &'a [u8]) {
        self.fields[field as usize] = Some(value);
    }

    /// Finds the fields that an event of this kind is asked for.
    #[inline]
    pub fn split(&mut self, kind: Kind) {
        let whole = self.whole;
        match kind {
            Kind::Other | Kind::Stack | Kind::InterruptExit | Kind::SystemCallEntry | Kind::SystemCallExit => None,
            Kind::Switch if !whole.starts_with(b"prev_comm=") => self.split_plugin_switch(),
            Kind::Wake(_) if !whole.starts_with(b"comm=") => self.split_plugin_wake(),
            Kind::Marker => {
                self.set(Field::Message, message(whole));
                None
            }
            Kind::NumberedSystemCall if whole.starts_with(b"NR ") => {
                whole[3..].split(|&byte| byte == b' ').next().map(|number| self.set(Field::Id, number))
            }
            Kind::FunctionEntry if !whole.starts_with(b"func=") => memchr(b'|', whole).and_then(|bar| {
                let call = whole[bar + 1..].trim_ascii();
                call.split(|&byte| byte == b'(').next().map(|function| self.set(Field::Function, function))
            }),
            Kind::NewTask => self.split_new_task(),
            Kind::Identity(Field::NewComm) => self.split_rename(),
            Kind::Switch => self.split_usual_switch().or_else(|| self.split_pairs()),
            Kind::Wake(_) => self.split_usual_wake().or_else(|| self.split_pairs()),
            _ => self.split_pairs(),
        };
    }

    /// Takes the word after `key`, if that is at `at`, and returns where it ends.
    #[inline(always)]
    fn word_after<const N: usize>(&mut self, at: usize, key: &[u8; N], field: Field) -> Option<usize> {
        self.whole[at..].first_chunk().filter(|&found| found == key)?;
        let end = find(self.whole, at + N, [b' ']).unwrap_or(self.whole.len());
        self.set(field, &self.whole[at + N..end]);
        Some(end)
    }

    /// Takes the name that begins at `start` and the tid that follows it after `key`, and returns where that ends.
    #[inline(always)]
    fn task<const N: usize>(&mut self, start: usize, key: &[u8; N], [name, tid]: [Field; 2]) -> Option<usize> {
        let end = name_end(self.whole, start, key)?;
        self.set(name, &self.whole[start..end]);
        self.word_after(end, key, tid)
    }

    /// Nearly all lines are switches and wakes, whose keys are quicker to expect than to look up.
    #[inline(never)]
    fn split_usual_switch(&mut self) -> Option<()> {
        const NEXT: &[u8; 15] = b" ==> next_comm=";
        let at = self.task("prev_comm=".len(), b" prev_pid=", [Field::PrevComm, Field::PrevTid])?;
        let at = self.word_after(at, b" prev_prio=", Field::PrevPriority)?;
        let at = self.word_after(at, b" prev_state=", Field::PrevState)?;
        self.whole[at..].first_chunk().filter(|&found| found == NEXT)?;
        let at = self.task(at + NEXT.len(), b" next_pid=", [Field::NextComm, Field::NextTid])?;
        self.word_after(at, b" next_prio=", Field::NextPriority).map(drop)
    }

    #[inline(never)]
    fn split_usual_wake(&mut self) -> Option<()> {
        let at = self.task("comm=".len(), b" pid=", [Field::Comm, Field::Tid])?;
        let at = find(self.whole, at + 1, [b' '])?;
        self.word_after(at, b" target_cpu=", Field::TargetCpu).map(drop)
    }

    /// `pid=8 comm=NAME clone_flags=3d0f00 oom_score_adj=0`
    fn split_new_task(&mut self) -> Option<()> {
        let at = self.word_after(0, b"pid=", Field::Tid)?;
        self.whole[at..].strip_prefix(b" comm=")?;
        self.task(at + " comm=".len(), b" clone_flags=", [Field::Comm, Field::CloneFlags]).map(drop)
    }

    /// `pid=8 oldcomm=NAME newcomm=NAME oom_score_adj=0`. Some kernels leave out the `pid`.
    fn split_rename(&mut self) -> Option<()> {
        self.word_after(0, b"pid=", Field::Tid);
        let start = memmem::find(self.whole, b" newcomm=")? + " newcomm=".len();
        self.set(Field::NewComm, &self.whole[start..name_end(self.whole, start, b" oom_score_adj=")?]);
        Some(())
    }

    #[inline(never)]
    fn split_pairs(&mut self) -> Option<()> {
        let (text, mut at) = (self.whole, 0);
        loop {
            let key_end = find(text, at, *b"= ")?;
            let (field, start) = (Field::of(&text[at..key_end]), key_end + 1);
            let end = match field {
                _ if text[key_end] == b' ' => key_end,
                Some(Field::Comm) => name_end(text, start, b" pid=")?,
                Some(Field::PrevComm) => name_end(text, start, b" prev_pid=")?,
                Some(Field::NextComm) => name_end(text, start, b" next_pid=")?,
                Some(Field::ChildComm) => name_end(text, start, b" child_pid=")?,
                Some(Field::Name) => text.len(),
                _ => find(text, start, [b' ']).unwrap_or(text.len()),
            };
            if let Some((field, value)) = field.zip(text.get(start..end)) {
                self.set(field, value);
            }
            at = end + 1;
        }
    }

    /// `NAME:TID [PRIORITY] STATE ==> NAME:TID [PRIORITY]`
    fn split_plugin_switch(&mut self) -> Option<()> {
        let whole = self.whole;
        let (prev, state, arrow) = memchr::memchr_iter(b'>', whole).find_map(|arrow| {
            let left = whole[..arrow].strip_suffix(b" ==")?;
            let space = memrchr(b' ', left)?;
            Some((plugin_task(&left[..space])?, &left[space + 1..], arrow))
        })?;
        let next = plugin_task(whole[arrow + 1..].strip_prefix(b" ")?)?;
        let fields = [Field::PrevComm, Field::PrevTid, Field::PrevPriority];
        let fields = fields.into_iter().chain([Field::NextComm, Field::NextTid, Field::NextPriority, Field::PrevState]);
        fields.zip(prev.into_iter().chain(next).chain([state])).for_each(|(field, value)| self.set(field, value));
        Some(())
    }

    /// `NAME:TID [PRIORITY] success=1 CPU:003`, with or without the last two.
    fn split_plugin_wake(&mut self) -> Option<()> {
        let (task, rest) = self.whole.split_at(memrchr(b']', self.whole)? + 1);
        let [name, tid, _] = plugin_task(task)?;
        self.set(Field::Comm, name);
        self.set(Field::Tid, tid);
        self.set(Field::TargetCpu, &rest[memrchr(b':', rest)? + 1..]);
        Some(())
    }
}

/// The parts of `NAME:TID [PRIORITY]`.
fn plugin_task(text: &[u8]) -> Option<[&[u8]; 3]> {
    let bracket = memrchr(b'[', text)?;
    let priority = text[bracket + 1..].strip_suffix(b"]")?;
    let left = text[..bracket].strip_suffix(b" ")?;
    let colon = memrchr(b':', left)?;
    integer(&left[colon + 1..]).and(integer(priority))?;
    Some([&left[..colon], &left[colon + 1..], priority])
}

/// trace-cmd puts the writer's function, or its address, before a marker.
fn message(text: &[u8]) -> &[u8] {
    let after = |separator: &[u8]| memmem::find(text, separator).map(|at| &text[at + separator.len()..]);
    match text {
        [b'i', b'p', b'=', ..] => after(b" buf="),
        [b'0', b'x', b'f' | b'c', ..] => after(b": "),
        _ => text.strip_prefix(b"tracing_mark_write: "),
    }
    .unwrap_or(text)
}

impl Payload for TextPayload<'_> {
    #[inline(always)]
    fn integer(&self, field: Field) -> Option<i64> {
        integer(self.fields[field as usize]?)
    }

    #[inline(always)]
    fn text(&self, field: Field) -> Option<&[u8]> {
        self.fields[field as usize]
    }

    fn describe(&self, json: &mut String) {
        match self.whole.strip_prefix(b"-> ") {
            Some(result) => add_member(json, "result", Err(result)),
            None if self.whole.is_empty() => {}
            None => add_member(json, "fields", Err(self.whole)),
        }
    }

    fn flags(&self, field: Field) -> Option<i64> {
        let digits = str::from_utf8(self.text(field)?).ok()?;
        u64::from_str_radix(digits.trim_start_matches("0x"), 16).ok().map(u64::cast_signed)
    }

    fn symbol(&self, field: Field) -> Option<Cow<'_, str>> {
        self.text(field)?.split(|&byte| byte == b'+').next().map(String::from_utf8_lossy)
    }

    /// From `+ 12.500 us |  function();`
    fn leaf_duration(&self) -> Option<i64> {
        let microseconds = self.whole[..memmem::find(self.whole, b" us ")?].rsplit(|&byte| byte == b' ').next()?;
        tracedrop_json::scaled(microseconds, 3).filter(|duration| (0..LONGEST_CALL).contains(duration))
    }
}
