//! ftrace as text: from tracefs, from `trace-cmd report`, inside a systrace page, and inside Chrome JSON.

mod embedded;
mod line;
mod page;
mod reader;

use tracedrop_model::build::RunBuilder;

pub use self::embedded::SystemTrace;
pub use self::page::FORMAT as PAGE;
use self::reader::TextReader;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::lines::{self, Lines};
use crate::window::Window;

pub const TEXT: Format = Format {
    name: "ftrace",
    may_hide_commands: false,
    recognises: is_text,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read_text(input, builder, job))),
};

/// `trace-cmd report` may start with a line for each CPU.
const LINES_TRIED: usize = 1100;
/// Of a tool's chatter.
const MOST_LINES_ABOVE: usize = 20;

fn is_text(head: &[u8]) -> bool {
    if head.trim_ascii_start().starts_with(b"{") || head.contains(&0) {
        return false;
    }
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
    has_header || events > 0 && others <= (3 * events).max(MOST_LINES_ABOVE)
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
