//! Java Flight Recorder's files, which async-profiler writes too.
//!
//! The format has no specification. The reference is OpenJDK's own reader, in src/jdk.jfr/share/classes/jdk/jfr/internal,
//! whose files the modules here name. A recording is a series of chunks, and only one is in memory at a time.

mod chunk;
mod cursor;
mod events;
mod metadata;
mod stacks;

use rustc_hash::FxHashMap;
use tracedrop_model::ProblemKind;
use tracedrop_model::build::RunBuilder;

use self::chunk::{Chunk, HEADER_BYTES, Header, MAGIC};
use self::events::{Events, KnownKeys, Meaning};
use self::metadata::Metadata;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::whole::{LARGEST, too_large};
use crate::window::Window;

pub const FORMAT: Format = Format {
    name: "jfr",
    may_hide_commands: true,
    recognises: |head| head.starts_with(MAGIC),
    reader: Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

const CUT_OFF: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "A chunk of the recording is cut off or damaged. Its events, or their stacks, may be missing.",
};
const BAD_EVENT: ProblemKind =
    ProblemKind { name: "bad_event", message: "An event has no usable time or thread. It was skipped." };

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let (mut window, mut events) = (Window::new(input.stream(job), job), Events::new(builder));
    let (mut has_chunks, mut bytes, mut metadata) = (false, Vec::new(), Metadata::default());
    while !window.bytes().is_empty() || window.fill().await {
        let offset = window.offset();
        bytes.clear();
        read_until(HEADER_BYTES as u64, &mut bytes, &mut window).await?;
        if offset == 0 && !matches!(bytes.get(MAGIC.len()..), Some([0, 1 | 2, ..])) {
            return Err(Error::Unreadable(
                "it is a Java Flight Recorder file of a version that Tracedrop does not read; \
                record it with OpenJDK 8u262 or a later one"
                    .into(),
            ));
        }
        let Some(header) = bytes.first_chunk().and_then(Header::parse) else {
            events.builder.problems.add(CUT_OFF, offset);
            break;
        };
        read_until(header.size, &mut bytes, &mut window).await?;
        let chunk = Chunk::new(header, &bytes, &mut metadata);
        has_chunks |= chunk.is_some();
        let is_whole = match &chunk {
            Some(chunk) => read_events(chunk, &mut events, job).await && bytes.len() as u64 == header.size,
            None => false,
        };
        if !is_whole {
            events.builder.problems.add(CUT_OFF, offset);
        }
    }
    window.report_damage(&mut builder.problems);
    if !has_chunks {
        return Err(Error::Unreadable(
            "it is a Java Flight Recorder file that is cut off before it describes its events".into(),
        ));
    }
    Ok(())
}

/// Adds to `chunk` until it has `size` bytes, or the file ends.
async fn read_until(size: u64, chunk: &mut Vec<u8>, window: &mut Window<'_>) -> Result<()> {
    while (chunk.len() as u64) < size && (!window.bytes().is_empty() || window.fill().await) {
        let length = (size - chunk.len() as u64).min(window.bytes().len() as u64) as usize;
        if chunk.len() + length > LARGEST {
            return Err(too_large());
        }
        chunk.extend_from_slice(&window.bytes()[..length]);
        window.consume(length);
    }
    Ok(())
}

/// Returns whether the chunk could be read to its end.
async fn read_events(chunk: &Chunk<'_>, events: &mut Events<'_>, job: &Job<'_>) -> bool {
    let meanings = chunk.classes.iter().filter_map(|(&id, class)| Some((id, Meaning::of(&class.name)?)));
    let meanings: FxHashMap<_, _> = meanings.collect();
    let (mut rest, mut known) = (chunk.events, KnownKeys::default());
    while let Some((class, fields)) = rest.event() {
        if let Some(&meaning) = meanings.get(&class)
            && events.add(meaning, chunk.value(class, fields), &chunk.header, &mut known).is_none()
        {
            events.builder.problems.add(BAD_EVENT, None);
        }
        if job.pace.is_due(4) {
            job.pace.pause().await;
        }
    }
    rest.0.is_empty() && !chunk.has_damaged_constants
}
