//! ftrace as text: from tracefs, from `trace-cmd report`, inside a systrace page, and inside Chrome JSON.

mod embedded;
mod line;
mod reader;

use memchr::memmem;
use tracedrop_model::ProblemKind;
use tracedrop_model::build::RunBuilder;

pub use self::embedded::SystemTrace;
use self::reader::TextReader;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::lines::{self, Lines};
use crate::window::Window;

pub const TEXT: Format = Format {
    name: "ftrace",
    recognises: is_text,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read_text(input, builder, job))),
};

pub const PAGE: Format = Format {
    name: "systrace",
    // The trace follows megabytes of viewer, so any page has to be tried.
    recognises: is_page,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read_page(input, builder, job))),
};

const EVENTS_IN_JSON: ProblemKind = ProblemKind {
    name: "embedded_json_not_read",
    message: "The page also holds Chrome trace events, which are not shown. Record with systrace's --json to get both.",
};

/// `trace-cmd report` may start with a line for each CPU.
const LINES_TRIED: usize = 1100;
/// Of a tool's chatter.
const MOST_LINES_ABOVE: usize = 20;

fn is_page(head: &[u8]) -> bool {
    let start = head.trim_ascii_start();
    [&b"<!doctype html"[..], b"<html"]
        .iter()
        .any(|tag| start.get(..tag.len()).is_some_and(|ours| ours.eq_ignore_ascii_case(tag)))
}

fn is_text(head: &[u8]) -> bool {
    // perf script writes an exiting thread as `:-1    -1`.
    let is_event =
        |text| line::parse(text, 0).is_some_and(|line| !line.name.ends_with(b" ") && !line.name.contains(&b'"'));
    let lines = || lines::split(head, 0).take(LINES_TRIED).map(|line| line.text);
    let has_header = lines().take(MOST_LINES_ABOVE).any(|text| text.starts_with(b"# tracer: "));
    let (mut events, mut others) = (0, 0);
    for text in lines() {
        match text.trim_ascii() {
            _ if is_event(text) => events += 1,
            [] | [b'#', ..] | [b'=', b'>', ..] | [b'C', b'P', b'U', ..] => {}
            // Manuals and source code quote a few events.
            [b'`', b'`', b'`', ..] if others > 0 => return false,
            _ => others += 1,
        }
    }
    let is_json = head.trim_ascii_start().starts_with(b"{");
    !is_json && !head.contains(&0) && (has_header || events > 0 && others <= (3 * events).max(MOST_LINES_ABOVE))
}

async fn read_text(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let mut lines = Lines::new(Window::over_text(input.stream(job), job).await);
    let mut reader = TextReader::default();
    while let Some(batch) = lines.next_batch().await {
        batch.for_each(|line| reader.add_line(line.text, line.offset, builder));
    }
    lines.finish(&mut builder.problems);
    let advice = match reader.tracer.as_deref() {
        _ if reader.event_count > 0 => {
            reader.finish_run(builder);
            return Ok(());
        }
        Some("nop") | None => {
            "it is an ftrace text with no events; turn some on, as with `echo 1 > events/sched/enable`".into()
        }
        Some(tracer) => {
            format!("it is in the {tracer} tracer's own layout; record with `trace-cmd record -p {tracer}`")
        }
    };
    Err(Error::Unreadable(advice))
}

async fn read_page(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let mut lines = Lines::new(Window::over_text(input.stream(job), job).await);
    let mut reader = TextReader::default();
    // Whether this is inside a block of data, and whether that has shown itself to be ftrace.
    let (mut in_block, mut in_trace) = (false, false);
    let mut in_thread_list = false;
    while let Some(batch) = lines.next_batch().await {
        for line in batch {
            let trimmed = line.text.trim_ascii();
            // Old pages hold the text in a JavaScript string.
            let text = line.text.strip_suffix(br"\n\").unwrap_or(line.text);
            if trimmed.starts_with(br#"<script class="trace-data""#) || trimmed.starts_with(b"var linuxPerfData") {
                (in_block, in_trace, in_thread_list) = (true, false, false);
            } else if trimmed.starts_with(b"</script>") || trimmed.ends_with(br#"\n";"#) {
                in_block = false;
            } else if in_block && !in_trace && trimmed.starts_with(b"USER ") {
                // The list of processes has a header too, with other columns.
                in_thread_list = memmem::find(trimmed, b" TID ").is_some();
            } else if in_block && in_thread_list {
                TextReader::add_listed_thread(trimmed, builder);
            } else if in_block && (in_trace || is_text(text)) {
                in_trace = true;
                reader.add_line(text, line.offset, builder);
            } else if in_block && [&br#""dur""#[..], br#""B""#].iter().any(|key| memmem::find(text, key).is_some()) {
                builder.problems.add(EVENTS_IN_JSON, line.offset);
            }
            in_block &= !trimmed.ends_with(b"</script>");
        }
    }
    lines.finish(&mut builder.problems);
    if reader.event_count == 0 {
        return Err(Error::NoTrace("it is a web page with no ftrace text in it".into()));
    }
    reader.finish_run(builder);
    Ok(())
}
