//! The Common Trace Format, versions 1.8 and 2, as LTTng writes it: a folder with a `metadata` file that describes its
//! stream files.
//!
//! `tsdl` and `fragments` parse each version's metadata into one `schema`, `layout` resolves its names, and `decoder`
//! reads packets by the result. `stream` walks a file, `events` hands its events on, and `losses` finds what is missing.

mod arguments;
mod decoder;
mod events;
mod fragments;
mod layout;
mod losses;
mod metadata;
mod schema;
mod stream;
mod tokens;
mod tsdl;

use std::collections::BTreeMap;

use tracedrop_base::Role;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{Layer, ProblemKind};

use self::events::Events;
use self::schema::Schema;
use self::stream::StreamReader;
use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::kernel::{Tracepoints, note};
use crate::window::Window;

pub const FORMAT: Format = Format {
    name: "ctf",
    may_hide_commands: false,
    recognises: |head| Part::of(head).is_some(),
    reader: Reader::AllFiles(|inputs, decoder| Box::pin(read(inputs, decoder))),
};

const UNREAD_CHUNK: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "The metadata of one chunk of the rotated session is damaged, so that chunk's events are missing.",
};

const STREAM_MAGIC: u32 = 0xc1fc_1fc1;
const INDEX_MAGIC: u32 = 0xc1f1_dcc1;

/// In either byte order.
fn starts_with(head: &[u8], magic: u32) -> bool {
    head.starts_with(&magic.to_le_bytes()) || head.starts_with(&magic.to_be_bytes())
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Metadata,
    Stream,
    Index,
}

impl Part {
    fn of(head: &[u8]) -> Option<Self> {
        let parts = [
            (metadata::is_metadata(head), Self::Metadata),
            (starts_with(head, STREAM_MAGIC), Self::Stream),
            (starts_with(head, INDEX_MAGIC), Self::Index),
        ];
        parts.into_iter().find_map(|(is_it, part)| is_it.then_some(part))
    }
}

#[derive(Default)]
struct Folder {
    metadata: Option<Input>,
    streams: Vec<Input>,
}

/// One folder of a trace. Only a rotated session has several.
struct Chunk {
    metadata: Input,
    streams: Vec<Input>,
}

fn folder_of(input: &Input) -> &str {
    input.path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Where the trace in `folder` would be had its session never been rotated. `lttng rotate` moves each chunk of
/// `SESSION/kernel` to `SESSION/archives/BEGIN-END-NUMBER/kernel`, with times such as `20260101T120000+0100`.
fn without_rotation(folder: &str) -> String {
    let mut names: Vec<_> = folder.split('/').collect();
    let is_chunk = |name: &str| {
        let shape = name.replace(|letter: char| letter.is_ascii_digit(), "0").replace('+', "-");
        shape.starts_with("00000000T000000-0000-00000000T000000-0000-0")
    };
    if let Some(place) = names.windows(2).rposition(|pair| pair[0] == "archives" && is_chunk(pair[1])) {
        names.drain(place..place + 2);
    }
    names.join("/")
}

async fn read(inputs: Vec<Input>, decoder: &mut Decoder<'_>) {
    let mut folders = BTreeMap::<String, Folder>::new();
    for input in inputs {
        let folder = folders.entry(folder_of(&input).to_owned()).or_default();
        let unneeded = match input.head().await.ok().and_then(|head| Part::of(&head)) {
            Some(Part::Metadata) => {
                folder.metadata.replace(input).map(|other| (other, "its folder has other metadata"))
            }
            Some(Part::Stream) => {
                folder.streams.push(input);
                None
            }
            _ => Some((input, "it is the index of an LTTng stream, which is not needed")),
        };
        if let Some((input, reason)) = unneeded {
            decoder.list(input.source(Role::Skipped(reason.into())));
        }
    }
    let mut traces = BTreeMap::<String, Vec<Chunk>>::new();
    for (path, Folder { metadata, streams }) in folders {
        let Some(metadata) = metadata else {
            let cause = "it is one stream of an LTTng trace; open the whole folder, with its `metadata` file";
            for stream in streams {
                decoder.list(stream.source(Role::Unreadable(cause.into())));
            }
            continue;
        };
        traces.entry(without_rotation(&path)).or_default().push(Chunk { metadata, streams });
    }
    for (path, mut chunks) in traces {
        let main = match read_trace(&path, &mut chunks, decoder).await {
            Ok(builder) => decoder.finish(chunks[0].metadata.source(Role::Events), [builder]).await,
            Err(error) => decoder.list(chunks[0].metadata.source(error.into())),
        };
        let files = chunks.iter().flat_map(|chunk| [&chunk.metadata].into_iter().chain(&chunk.streams));
        files.skip(1).for_each(|file| decoder.list_companion(main, file.source(Role::Companion)));
    }
}

async fn read_trace(path: &str, chunks: &mut [Chunk], decoder: &mut Decoder<'_>) -> Result<RunBuilder> {
    let (mut builder, mut tracepoints, mut packets) = (RunBuilder::default(), Tracepoints::default(), Vec::new());
    let mut is_lttng = false;
    for (number, Chunk { metadata, streams }) in chunks.iter_mut().enumerate() {
        let (schema, layout) = match metadata::read(metadata, decoder.job).await {
            Ok(description) => description,
            Err(error) if number == 0 => return Err(error),
            Err(_) => {
                builder.problems.add_many(UNREAD_CHUNK, 1, None, || format!("The first is {}.", metadata.path));
                continue;
            }
        };
        if number == 0 {
            describe(path, &schema, &mut builder);
            is_lttng = schema.variable("tracer_name").is_some_and(|tracer| tracer.starts_with("lttng"));
        }
        if !layout.has_magic {
            let is_beside = |input: &Input| folder_of(input) == folder_of(metadata);
            let is_stream = |input: &Input| input.format.is_none() && !input.file_name().starts_with('.');
            let taken = decoder.take(|input| is_beside(input) && is_stream(input));
            for mut stream in taken {
                // Its first bytes can be anything, and so can look like a byte-order mark.
                stream.layers.retain(|layer| !matches!(layer, Layer::Utf16LittleEndian | Layer::Utf16BigEndian));
                streams.push(Input { format: metadata.format, known_head: None, ..stream });
            }
        }
        let mut reader = StreamReader::new(&layout, Events::new(&layout, &mut tracepoints, &mut builder), &mut packets);
        for stream in streams {
            decoder.job.pace.set_activity(format!("Reading {}", stream.file_name()));
            reader.read(Window::new(stream.stream(decoder.job), decoder.job)).await;
        }
    }
    if chunks.iter().all(|chunk| chunk.streams.is_empty()) {
        return Err(Error::Unreadable(
            "it is the metadata of an LTTng trace, and no stream with events came with it; open the whole folder"
                .into(),
        ));
    }
    tracepoints.finish(&mut builder);
    losses::report(packets, is_lttng, &mut builder);
    Ok(builder)
}

fn describe(path: &str, schema: &Schema, builder: &mut RunBuilder) {
    // LTTng's own folder is always called `kernel`, inside one that is named after the session.
    let name = path.rsplit('/').find(|folder| !["kernel", ""].contains(folder));
    builder.run.name = name.unwrap_or("LTTng trace").to_owned();
    builder.run.host = schema.variable("hostname").map(str::to_owned);
    schema.environment.iter().for_each(|(key, value)| note(key, value, builder));
}
