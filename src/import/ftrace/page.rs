//! The pages of systrace and trace2html: a viewer, and then a `<script>` for each tracer's data.
//!
//! See systrace/output_generator.py and tracing_build/trace2html.py in Catapult. Like their viewer, we make one run of all the data.

use std::io::Write;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;
use regex::bytes::Regex;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{Bytes, Layer, ProblemKind, Problems, Stream};

use super::is_text;
use super::reader::TextReader;
use crate::chrome;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::json_start::opens_document;
use crate::lines::Lines;
use crate::window::Window;

pub const FORMAT: Format = Format {
    name: "systrace",
    may_hide_commands: false,
    // The trace follows megabytes of viewer, so any page has to be tried.
    recognises,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

/// What comes before data. The viewer's own code names these too, but never at the start of a line.
static DATA_START: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?-u)\n[ \t]{0,40}(<script (class="trace-data"|id="viewer-data")[^>]{0,80}>|var linuxPerfData)"#;
    Regex::new(pattern).expect("the pattern is valid")
});
static DATA_END: LazyLock<Regex> = LazyLock::new(|| Regex::new("</script>").expect("the pattern is valid"));
/// Longer than anything that either pattern matches.
const LONGEST_MARK: usize = 200;

const UNREAD_DATA: ProblemKind = ProblemKind {
    name: "embedded_data_not_read",
    message: "Some of the page's data is damaged, or is neither text nor JSON. It is not shown.",
};

fn recognises(head: &[u8]) -> bool {
    let start = head.trim_ascii_start();
    [&b"<!doctype html"[..], b"<html"]
        .iter()
        .any(|tag| start.get(..tag.len()).is_some_and(|ours| ours.eq_ignore_ascii_case(tag)))
}

/// One tracer's data.
struct Block {
    content: Input,
    /// Where it starts in the page. It is 0 for packed data, whose offsets are into its own text.
    offset: u64,
}

impl Block {
    fn window<'a>(&self, job: &'a Job<'a>) -> Window<'a> {
        Window::new(self.content.unmetered_stream(), job).starting_at(self.offset)
    }
}

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let page = input.seekable(job, &mut builder.problems).await?;
    // Unpacking a compressed page has counted as its progress already.
    let stream = if input.layers.is_empty() { job.metered(page.stream()) } else { page.stream() };
    let (mut reader, mut documents) = (TextReader::default(), Vec::new());
    for block in blocks(&page, stream, &mut builder.problems, job).await? {
        let head = block.content.head().await;
        match head.as_ref().map(|head| head.trim_ascii_start()) {
            Ok(head) if is_of_controller(head) => {}
            Ok(head) if opens_document(head) == Ok(true) => documents.push(block),
            Ok(head) if !head.contains(&0) => read_text(block.window(job), &mut reader, builder).await,
            _ => builder.problems.add(UNREAD_DATA, None),
        }
    }
    if documents.is_empty() {
        if reader.event_count == 0 && builder.problems.list().is_empty() {
            return Err(Error::NoTrace("it is a web page with no trace in it".into()));
        }
        reader.finish_run(builder);
        return Ok(());
    }
    let mut importer = chrome::Importer::new(builder);
    importer.system_trace.reader = reader;
    for block in documents {
        importer = chrome::add_document(block.window(job), importer).await;
    }
    importer.finish();
    Ok(())
}

/// systrace adds a trace of itself, on the clock of the computer that the device was plugged into.
fn is_of_controller(head: &[u8]) -> bool {
    memmem::find(head, br#""clock-domain": "SYSTRACE""#).is_some()
}

/// `stream` reads `page`.
async fn blocks(page: &Bytes, stream: Stream, problems: &mut Problems, job: &Job<'_>) -> Result<Vec<Block>> {
    let (mut window, mut blocks) = (Window::new(stream, job), Vec::new());
    while let Some(mark) = skip_to(&DATA_START, &mut window).await {
        let is_packed = memmem::find(&window.bytes()[..mark], b"viewer-data").is_some();
        window.consume(mark);
        let offset = window.offset();
        skip_to(&DATA_END, &mut window).await;
        let data = page.slice(offset, window.offset() - offset);
        blocks.push(if is_packed {
            let mut content = Input::new(String::new(), without_base64(&data, problems, job).await?);
            content.layers.extend(content.head().await.ok().and_then(|head| Layer::around(&head)));
            Block { content, offset: 0 }
        } else {
            Block { content: Input::new(String::new(), data), offset }
        });
    }
    window.report_damage(problems);
    Ok(blocks)
}

/// Moves to the next match and returns its length, or else moves to the end.
async fn skip_to(pattern: &Regex, window: &mut Window<'_>) -> Option<usize> {
    loop {
        if let Some(found) = pattern.find(window.bytes()).map(|found| found.range()) {
            window.consume(found.start);
            return Some(found.len());
        }
        window.consume(window.bytes().len().saturating_sub(LONGEST_MARK));
        if !window.fill().await {
            window.consume(LONGEST_MARK);
            return None;
        }
    }
}

/// The bytes up to the first damage.
async fn without_base64(data: &Bytes, problems: &mut Problems, job: &Job<'_>) -> Result<Bytes> {
    let (mut window, mut spill, mut letters) = (Window::new(data.stream(), job), job.pace.host().spill()?, Vec::new());
    while window.fill().await {
        letters.extend(window.bytes().iter().filter(|letter| !letter.is_ascii_whitespace()));
        window.consume(window.bytes().len());
        let whole_groups = letters.len() / 4 * 4;
        let Ok(bytes) = BASE64_STANDARD.decode(letters.drain(..whole_groups)) else {
            problems.add(UNREAD_DATA, None);
            break;
        };
        spill.write_all(&bytes)?;
    }
    Ok(spill.finish()?)
}

/// ftrace text, or the output of `ps`. Other text, such as a list of control groups, holds no events.
async fn read_text(window: Window<'_>, reader: &mut TextReader, builder: &mut RunBuilder) {
    let mut lines = Lines::new(window);
    let (mut in_trace, mut in_thread_list) = (false, false);
    'block: while let Some(batch) = lines.next_batch().await {
        for line in batch {
            // Old pages hold the text in a JavaScript string.
            let (trimmed, text) = (line.text.trim_ascii(), line.text.strip_suffix(br"\n\").unwrap_or(line.text));
            if trimmed.ends_with(br#"\n";"#) {
                break 'block;
            } else if !in_trace && trimmed.starts_with(b"USER ") {
                // The list of processes has a header too, with other columns.
                in_thread_list = memmem::find(trimmed, b" TID ").is_some();
            } else if in_thread_list {
                TextReader::add_listed_thread(trimmed, builder);
            } else if in_trace || is_text(text) {
                in_trace = true;
                reader.add_line(text, line.offset, builder);
            }
        }
    }
    lines.finish(&mut builder.problems);
}
