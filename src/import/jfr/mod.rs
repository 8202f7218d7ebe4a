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
use self::events::{Events, Meaning};
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::whole::{LARGEST, too_large};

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
    let content = input.seekable(job, &mut builder.problems).await?;
    let mut events = Events::new(builder);
    let (mut offset, mut has_chunks, mut bytes) = (0, false, Vec::new());
    while offset < content.size() {
        let mut start = [0; HEADER_BYTES];
        content.read_at(offset, &mut start)?;
        if offset == 0 && !matches!(start[MAGIC.len()..], [0, 1 | 2, ..]) {
            return Err(Error::Unreadable(
                "it is a Java Flight Recorder file of a version that Tracedrop does not read; \
                record it with OpenJDK 8u262 or a later one"
                    .into(),
            ));
        }
        let Some(header) = Header::parse(&start) else {
            events.builder.problems.add(CUT_OFF, offset);
            break;
        };
        let size = header.size.min(content.size() - offset);
        bytes.resize(usize::try_from(size).ok().filter(|&size| size <= LARGEST).ok_or_else(too_large)?, 0);
        content.read_at(offset, &mut bytes)?;
        let chunk = Chunk::new(header, &bytes);
        has_chunks |= chunk.is_some();
        let is_whole = match &chunk {
            Some(chunk) => read_events(chunk, &mut events, job).await && size == header.size,
            None => false,
        };
        if !is_whole {
            events.builder.problems.add(CUT_OFF, offset);
        }
        offset += size;
        job.advance(size).await;
    }
    if !has_chunks {
        return Err(Error::Unreadable(
            "it is a Java Flight Recorder file that is cut off before it describes its events".into(),
        ));
    }
    Ok(())
}

/// Returns whether the chunk could be read to its end.
async fn read_events(chunk: &Chunk<'_>, events: &mut Events<'_>, job: &Job<'_>) -> bool {
    let meanings = chunk.classes.iter().filter_map(|(&id, class)| Some((id, Meaning::of(&class.name)?)));
    let meanings: FxHashMap<_, _> = meanings.collect();
    events.start_chunk();
    let mut rest = chunk.events;
    while let Some((class, fields)) = rest.event() {
        if let Some(&meaning) = meanings.get(&class)
            && events.add(meaning, chunk.value(class, fields), &chunk.header).is_none()
        {
            events.builder.problems.add(BAD_EVENT, None);
        }
        if job.pace.is_due(4) {
            job.pace.pause().await;
        }
    }
    rest.0.is_empty() && !chunk.has_damaged_constants
}
