//! The text of `perf script`: for each sample a header line, and then its call chain if it has one.

mod chain;
mod header;

use memchr::memmem;
use rustc_hash::FxHashMap;
use tracedrop_model::build::{EventKey, RunBuilder};
use tracedrop_model::{ProblemKind, State};

use self::chain::{Chains, FrameLine, frame_among_fields};
use self::header::{Header, first_word, id, number};
use super::event_name::OFF_CPU;
use super::recording::{Context, EventFacts, Recording};
use crate::error::Result;
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::kernel::EventIx;
use crate::lines::{self, Line, Lines};
use crate::window::Window;

pub const FORMAT: Format = Format {
    name: "perf-script",
    may_hide_commands: false,
    recognises,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

const MALFORMED_LINE: ProblemKind =
    ProblemKind { name: "malformed_line", message: "A line is neither a sample nor a frame. It was skipped." };
const CUT_OFF: ProblemKind =
    ProblemKind { name: "cut_off", message: "The file ends in the middle of a line. Only that line was dropped." };

const LINES_TRIED: usize = 200;
/// More are not from perf, which reads them from a small list.
const MOST_EVENTS: usize = 4096;

/// From `-F +srccode,+insnlen,+insn,+uregs` and `--show-round-events`.
const UNUSED_LINES: [&[u8]; 5] = [b"|", b" ABI:", b" ilen: ", b" insn: ", b"PERF_RECORD_"];

fn recognises(head: &[u8]) -> bool {
    let lines = lines::split(head, 0).map(|line| line.text).filter(|line| !line.starts_with(b"#"));
    let lines: Vec<_> = lines.skip_while(|line| line.trim_ascii().is_empty()).take(LINES_TRIED).collect();
    let is_json = lines.first().is_some_and(|line| matches!(line.trim_ascii(), [b'{', ..] | [b'['] | [b'[', b'{', ..]));
    if is_json {
        return false;
    }
    let frame = |text: &[u8]| FrameLine::parse(&String::from_utf8_lossy(text)).map(|frame| frame.module.is_some());
    let starts_sample = |(index, line): (usize, &&[u8])| {
        let next = lines.get(index + 1);
        let has_chain = next.is_some_and(|next| frame(next).is_some_and(|has_module| has_module || next[0] == b'\t'));
        // ftrace's lines differ in having `NAME-TID`.
        let timed =
            Header::with_time(line).filter(|header| header.at.tid != -1 || header.name.starts_with(b":") || has_chain);
        match timed.or_else(|| Header::without_time(line)) {
            Some(header) if header.at.ts.is_some() => {
                has_chain
                    || !header.event.is_empty()
                    || header.payload.starts_with(b"PERF_RECORD_")
                    || frame(header.payload).is_some()
            }
            Some(header) => has_chain || !header.event.is_empty() && frame(header.payload) == Some(true),
            None => false,
        }
    };
    let has_header = head.starts_with(b"# ========") && memmem::find(head, b"# captured on").is_some();
    let samples = lines.iter().enumerate().filter(|&line| starts_sample(line)).count();
    // perf's warnings come first when both of its outputs go to one file, but source code may quote a sample.
    let in_chains = lines.iter().filter(|line| line.trim_ascii().is_empty() || frame(line).is_some()).count();
    has_header && lines.is_empty() || samples > 0 && (samples + in_chains) * 3 > lines.len()
}

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let mut script = Script {
        recording: Recording::new(builder),
        chains: Chains::default(),
        events: FxHashMap::default(),
        frequencies: FxHashMap::default(),
        open: None,
        payload: Vec::new(),
        has_nanoseconds: false,
        has_pids: false,
    };
    let mut lines = Lines::new(Window::over_text(input.stream(job), job).await);
    while let Some(batch) = lines.next_batch().await {
        batch.for_each(|line| script.line(line));
    }
    script.end_sample();
    let merits = [script.has_nanoseconds, script.has_pids, script.chains.has_lines];
    script.recording.finish(merits.into_iter().map(u32::from).sum());
    lines.finish(&mut builder.problems);
    Ok(())
}

struct OpenSample {
    event: EventKey,
    at: Context,
    period: Option<u64>,
    /// Its header ends with an address. If a chain follows, that is not the sampled one but that of the data.
    has_own_frame: bool,
    /// If it tells about scheduling; with its offset.
    tracepoint: Option<(EventIx, u64)>,
}

struct Script<'a> {
    recording: Recording<'a>,
    chains: Chains,
    events: FxHashMap<Box<[u8]>, EventKey>,
    frequencies: FxHashMap<String, u64>,
    /// The sample whose chain is being read.
    open: Option<OpenSample>,
    /// Its fields, if it is such a tracepoint.
    payload: Vec<u8>,
    has_nanoseconds: bool,
    has_pids: bool,
}

impl Script<'_> {
    #[inline]
    fn line(&mut self, line: Line) {
        let is_frame = line.text.starts_with(b"\t") && !line.is_unterminated && self.open.is_some();
        if is_frame && self.open.as_mut().is_some_and(|open| std::mem::take(&mut open.has_own_frame)) {
            self.chains.clear();
        }
        if !(is_frame && self.chains.push(line.text)) {
            self.other_line(line);
        }
    }

    #[inline(never)]
    fn other_line(&mut self, line: Line) {
        let text = line.text;
        if text.trim_ascii().is_empty() {
            return self.end_sample();
        }
        if UNUSED_LINES.iter().any(|start| text.starts_with(start)) && Header::with_time(text).is_none() {
            return;
        }
        let is_indented = text[0].is_ascii_whitespace();
        let may_be_frame = is_indented && self.open.as_ref().is_some_and(|open| !open.has_own_frame);
        let header = Header::with_time(text);
        if header.is_none() && text[0] == b'#' {
            return self.comment(&String::from_utf8_lossy(&text[1..]));
        }
        let header = header.or_else(|| {
            Header::without_time(text).filter(|header| !(may_be_frame || is_indented && header.event.is_empty()))
        });
        let lacks_module = self.chains.has_modules && !text.trim_ascii_end().ends_with(b")");
        let is_cut = || match &header {
            Some(header) => lacks_module && !header.is_tracepoint() && !header.payload.starts_with(b"PERF_RECORD_"),
            None => lacks_module && (text[0] != b' ' || !self.chains.has_lines),
        };
        match header {
            _ if line.is_unterminated && is_cut() => self.problem(CUT_OFF, line),
            Some(header) => self.header(&header, line),
            // Text that was pasted from a web page or a mail may have lost its indentation.
            None if (is_indented || text.ends_with(b")")) && self.open.is_some() && self.chains.push(text) => {}
            None => self.problem(MALFORMED_LINE, line),
        }
    }

    fn problem(&mut self, kind: ProblemKind, line: Line) {
        self.recording.builder.problems.add(kind, line.offset);
    }

    fn comment(&mut self, comment: &str) {
        let Some((key, value)) = comment.split_once(": ").map(|(key, value)| (key.trim(), value.trim())) else {
            return;
        };
        if key == "event" {
            let field = |key| value.split_once(key).and_then(|(_, rest)| rest.split(", ").next());
            let frequency =
                field("sample_freq } = ").filter(|_| value.contains(" freq = 1")).and_then(|rate| rate.parse().ok());
            self.frequencies.extend(field("name = ").map(str::to_owned).zip(frequency));
        }
        const FACTS: [&str; 10] = [
            "captured on",
            "hostname",
            "os release",
            "perf version",
            "arch",
            "nrcpus online",
            "cpudesc",
            "cpuid",
            "total memory",
            "cmdline",
        ];
        if FACTS.contains(&key) || key.ends_with(" cpu list") {
            self.recording.fact(key, value);
        }
    }

    fn header(&mut self, header: &Header, line: Line) {
        self.end_sample();
        let &Header { name, mut at, period, payload, .. } = header;
        if header.event == OFF_CPU.as_bytes() {
            at = at.without_moment();
        }
        if let Some(record) = payload.strip_prefix(b"PERF_RECORD_").filter(|_| header.event.is_empty()) {
            return self.record(header, record, line.offset);
        }
        let Some(event) = self.event(header) else { return self.problem(MALFORMED_LINE, line) };
        self.recording.threads.rename(at.pid, at.tid, name, self.recording.builder);
        self.recording.notice(at);
        self.has_nanoseconds |= header.has_nanoseconds;
        self.has_pids |= at.pid > 0;
        let own_frame = match header.is_tracepoint() {
            true => frame_among_fields(payload).filter(|frame| frame.starts_with(b" ")),
            false => frame_among_fields(payload).or(Some(payload)),
        };
        let has_own_frame = own_frame.is_some_and(|frame| !frame.is_empty() && self.chains.push(frame));
        let tracepoint = self.recording.scheduler.event(header.event, self.recording.builder).map(|event| {
            payload.trim_ascii().clone_into(&mut self.payload);
            (event, line.offset)
        });
        self.open = Some(OpenSample { event, at, period, has_own_frame, tracepoint });
    }

    fn event(&mut self, header: &Header) -> Option<EventKey> {
        self.events.get(header.event).copied().or_else(|| {
            let name = String::from_utf8_lossy(header.event);
            let facts = EventFacts {
                name: if name.is_empty() { "samples" } else { &name },
                generic_name: None,
                is_tracepoint: header.is_tracepoint(),
                has_times: header.at.ts.is_some(),
                has_periods: header.period.is_some(),
                frequency: self.frequencies.get(&*name).copied(),
            };
            let event = (self.events.len() < MOST_EVENTS).then(|| self.recording.add_event(facts))?;
            self.events.insert(header.event.into(), event);
            Some(event)
        })
    }

    fn end_sample(&mut self) {
        if let Some(OpenSample { event, at, period, tracepoint, .. }) = self.open.take() {
            let stack = self.chains.take(at.tid, &mut self.recording.builder.stacks);
            self.recording.sample(event, at, period, stack);
            if let Some((event, offset)) = tracepoint {
                self.recording.scheduler.add_text(event, at, &self.payload, stack, offset, self.recording.builder);
            }
        }
    }

    /// What `--show-switch-events`, `--show-task-events` and `--show-lost-events` add.
    fn record(&mut self, header: &Header, record: &[u8], offset: u64) {
        let (recording, at) = (&mut self.recording, header.at);
        // As in `FORK(145:147):(145:145)`: a pid and a tid, then the parent's.
        let ids = || record.split(|byte| b"():".contains(byte)).filter_map(id).collect::<Vec<_>>();
        let (kind, rest) = first_word(record);
        let (second, rest_after_second) = first_word(rest);
        match kind {
            b"SWITCH" | b"SWITCH_CPU_WIDE" => {
                recording.threads.rename(at.pid, at.tid, header.name, recording.builder);
                let state =
                    if first_word(rest_after_second).0 == b"preempt" { State::Preempted } else { State::Sleeping };
                recording.switch(at, (second == b"OUT").then_some(state));
            }
            b"COMM" | b"COMM:" => {
                let is_exec = second == b"exec:";
                let named = (if is_exec { rest_after_second } else { rest }).trim_ascii();
                let Some(colon) = memchr::memrchr(b':', named) else { return };
                if let [Some(pid), Some(tid)] =
                    named[colon + 1..].split(|&byte| byte == b'/').map(id).collect::<Vec<_>>()[..]
                {
                    recording.threads.rename(pid, tid, &named[..colon], recording.builder);
                    if is_exec {
                        recording.exec(Context { pid, tid, ..at });
                    }
                }
            }
            b"LOST" => recording.lost(at, number(rest_after_second.trim_ascii()).unwrap_or(0), offset),
            _ => match (kind.first_chunk(), &ids()[..]) {
                (Some(b"FORK"), &[pid, tid, _, parent]) => recording.threads.fork(pid, tid, parent),
                (Some(b"EXIT"), &[pid, tid, ..]) => recording.exit(Context { pid, tid, ..at }),
                _ => {}
            },
        }
    }
}
