//! `perf.data`, as a file or as it was written to a pipe.
//!
//! A file has a header, its events' attributes, the records, and then feature sections. Those are read first, since they
//! name the events and hold the build ids. A pipe has only records.

mod attribute;
mod callchain;
mod deferred;
mod features;
mod fields;
mod memory;
mod order;
mod records;
mod stream;

use tracedrop_base::Role;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{Attachment, Bytes, Pace, ProblemKind, Run, Source};

use self::attribute::Attribute;
use self::fields::{Fields, Words};
use self::records::{MALFORMED_RECORD, Records};
use self::stream::{CUT_OFF, Part, Stream};
use super::recording::Recording;
use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::foreign::SIMPLEPERF_COMMAND;
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::window::Window;

pub const FORMAT: Format = Format {
    name: "perf-data",
    may_hide_commands: true,
    recognises: |head| head.starts_with(MAGIC) || head.starts_with(b"2ELIFREP"),
    reader: Reader::EachFileWith(|input, decoder| Box::pin(read_file(input, decoder))),
};

const NAMES_NOT_READ: ProblemKind = ProblemKind {
    name: "simpleperf_names",
    message: "It was recorded by simpleperf, whose list of function names is not read.",
};

const MAGIC: &[u8] = b"PERFILE2";
const PIPE_HEADER_BYTES: u64 = 16;
const FILE_HEADER_BYTES: u64 = 104;
const LARGEST_SECTION: u64 = 64 << 20;
const MOST_EVENTS: usize = 1 << 16;
/// Above any text's.
const RICHNESS: u32 = 100;

async fn read_file(input: Input, decoder: &mut Decoder<'_>) {
    let mut builder = RunBuilder::default();
    // `--threads` and `--kcore` write a folder, in which the file with the header is always called `data`.
    let folder = input.path.strip_suffix("/data").and_then(|folder| folder.rsplit('/').next());
    builder.run.name = folder.filter(|folder| folder.contains(".data")).unwrap_or(input.file_name()).to_owned();
    let (mut parts, mut files) = (Vec::new(), Vec::new());
    if input.head().await.is_ok_and(|head| has_parts(Words(head.as_chunks().0))) {
        let number = |other: &Input| other.path.strip_prefix(&input.path)?.strip_prefix('.')?.parse::<u32>().ok();
        parts = decoder.take(|other| number(other).is_some());
        parts.sort_by_key(number);
    }
    let outcome = async {
        for file in [&input].into_iter().chain(&parts) {
            files.push(file.seekable(decoder.job, &mut builder.problems).await?);
        }
        read(&files, &mut builder, decoder.binaries, decoder.job).await
    };
    let main = match outcome.await {
        Ok(attachment) => decoder.finish(Source { attachment, ..input.source(Role::Events) }, [builder]).await,
        Err(error) => decoder.list(input.source(error.into())),
    };
    for part in parts {
        decoder.list_companion(main, Source { format: Some(FORMAT.name), ..part.source(Role::Companion) });
    }
}

/// Whether the records are in further files, `data.0`, `data.1` and so on (`perf_data__open_dir` in util/data.c).
fn has_parts(header: Words) -> bool {
    header.get(1) == Some(FILE_HEADER_BYTES)
        && header.get(9).is_some_and(|flags| flags >> features::DIR_FORMAT & 1 == 1)
}

/// Reads the recording that [`Attachment::StackCopies`] keeps, with other binaries than the last time.
pub async fn unwind_again(files: &[Bytes], binaries: &[Source], pace: &Pace) -> Option<Run> {
    let (job, mut builder) = (Job::new(pace), RunBuilder::default());
    job.restart(files.iter().map(Bytes::size).sum());
    read(files, &mut builder, binaries, &job).await.ok()?;
    Some(builder.finish(pace).await.0)
}

/// The first of `files` has the header. Unwinds with the binaries among `sources`, and returns what must be kept to do
/// that again with more.
async fn read(
    files: &[Bytes],
    builder: &mut RunBuilder,
    sources: &[Source],
    job: &Job<'_>,
) -> Result<Option<Attachment>> {
    let (content, parts) = (&files[0], &files[1..]);
    let header = section(content, 0, FILE_HEADER_BYTES)?;
    if !header.starts_with(MAGIC) {
        return Err(Error::Unreadable(
            "it was recorded on a big-endian machine. Open the output of perf script instead".into(),
        ));
    }
    let header = Words(header.as_chunks().0);
    if has_parts(header) && parts.is_empty() {
        let advice = "it was recorded with --threads, so its samples are in the files beside it. Open the whole folder";
        return Err(Error::Unreadable(advice.into()));
    }
    let mut records = Records::new(Recording::new(builder), sources);
    let (start, length) = if header.get(1) == Some(PIPE_HEADER_BYTES) {
        (PIPE_HEADER_BYTES, u64::MAX)
    } else {
        read_header(header, content, &mut records)?
    };
    let part = |bytes: &Bytes, base| Part::new(Window::new(job.metered(bytes.stream()), job), base);
    let parts =
        [part(&content.slice(start, length), start)].into_iter().chain(parts.iter().map(|bytes| part(bytes, 0)));
    Stream::new(&mut records).read(parts.collect(), job).await;
    let copies_stacks = records.events.iter().any(|event| event.attribute.needs_unwinding());
    records.recording.finish(RICHNESS);
    Ok(copies_stacks.then(|| Attachment::StackCopies(files.into())))
}

/// As much of it as the file has.
fn section(content: &Bytes, offset: u64, length: u64) -> Result<Vec<u8>> {
    let part = content.slice(offset, length.min(LARGEST_SECTION));
    let mut bytes = vec![0; part.size() as usize];
    part.read_at(0, &mut bytes)?;
    Ok(bytes)
}

/// Returns where the records start, and their length.
fn read_header(header: Words, content: &Bytes, records: &mut Records) -> Result<(u64, u64)> {
    let damaged = || Error::Unreadable("its header is damaged or cut off".into());
    let [_, _, entry_bytes, events_at, events_bytes, start, length, _, _, flags, ..] =
        header.iter().collect::<Vec<_>>()[..]
    else {
        return Err(damaged());
    };
    // simpleperf numbers its own features from 128.
    if header.get(11).is_some_and(|flags| flags != 0) {
        let advice = || format!("To have them, open the output of `{SIMPLEPERF_COMMAND}`.");
        records.recording.builder.problems.add_many(NAMES_NOT_READ, 1, None, advice);
    }
    let entries = section(content, events_at, events_bytes)?;
    let entry_bytes = usize::try_from(entry_bytes).ok().filter(|&bytes| bytes >= 16).ok_or_else(damaged)?;
    let mut room_for_ids = LARGEST_SECTION;
    for entry in entries.chunks_exact(entry_bytes).take(MOST_EVENTS) {
        let (attribute, _) = Attribute::parse(entry).ok_or_else(damaged)?;
        let mut place = Fields(&entry[entry_bytes - 16..]);
        let (offset, length) = place.u64().zip(place.u64()).ok_or_else(damaged)?;
        room_for_ids = room_for_ids.checked_sub(length).ok_or_else(damaged)?;
        records.add_event(attribute, Words(section(content, offset, length)?.as_chunks().0).iter());
    }
    if records.events.is_empty() {
        return Err(damaged());
    }
    // perf fills in the length when it ends, so one that was killed leaves 0.
    let end = start.checked_add(length).filter(|&end| length > 0 && end <= content.size());
    let is_whole = match end {
        Some(end) => read_features(flags, &section(content, end, 64 * 16)?, content, records)?,
        None => false,
    };
    if !is_whole {
        records.recording.builder.problems.add(CUT_OFF, content.size());
    }
    Ok((start, if end.is_some() { length } else { u64::MAX }))
}

/// `table` has the place of each feature in `flags`. Returns whether the file holds them all.
fn read_features(flags: u64, table: &[u8], content: &Bytes, records: &mut Records) -> Result<bool> {
    let mut table = Fields(table);
    for feature in (0..64).filter(|feature| flags >> feature & 1 == 1) {
        let place = table.u64().zip(table.u64());
        let Some((offset, length)) = place.filter(|&(offset, length)| offset.saturating_add(length) <= content.size())
        else {
            return Ok(false);
        };
        if features::is_wanted(feature)
            && features::read(feature, &section(content, offset, length)?, records).is_none()
        {
            records.recording.builder.problems.add(MALFORMED_RECORD, offset);
        }
    }
    Ok(true)
}
