//! LTTng's traces in the Common Trace Format 1.8: a folder with a `metadata` file that describes its stream files.

mod decoder;
mod schema;
mod stream;
mod tsdl;

use std::collections::BTreeMap;

use futures_lite::AsyncReadExt;
use tracedrop_base::Role;
use tracedrop_model::build::RunBuilder;

use self::schema::Schema;
use self::stream::StreamReader;
use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::kernel::{Tracepoints, note, unsigned};
use crate::window::Window;

pub const FORMAT: Format = Format {
    name: "ctf",
    recognises: |head| Part::of(head).is_some(),
    reader: Reader::AllFiles(|inputs, decoder| Box::pin(read(inputs, decoder))),
};

const METADATA_MAGIC: u32 = 0x75d1_1d57;
const STREAM_MAGIC: u32 = 0xc1fc_1fc1;
const INDEX_MAGIC: u32 = 0xc1f1_dcc1;
const METADATA_HEADER_BYTES: usize = 37;
const LONGEST_METADATA: u64 = 64 << 20;
/// What the JSON metadata of CTF 2 starts with.
const RECORD_SEPARATOR: u8 = 0x1e;

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Metadata,
    Stream,
    Index,
}

impl Part {
    fn of(head: &[u8]) -> Option<Self> {
        let starts_with = |magic: u32| head.starts_with(&magic.to_le_bytes()) || head.starts_with(&magic.to_be_bytes());
        let is_json = head.first() == Some(&RECORD_SEPARATOR) && memchr::memmem::find(head, b"\"preamble\"").is_some();
        let is_metadata = starts_with(METADATA_MAGIC) || head.starts_with(b"/* CTF 1.") || is_json;
        let parts = [
            (is_metadata, Self::Metadata),
            (starts_with(STREAM_MAGIC), Self::Stream),
            (starts_with(INDEX_MAGIC), Self::Index),
        ];
        parts.into_iter().find_map(|(is_it, part)| is_it.then_some(part))
    }
}

#[derive(Default)]
struct Folder {
    metadata: Option<Input>,
    streams: Vec<Input>,
}

async fn read(inputs: Vec<Input>, decoder: &mut Decoder<'_>) {
    let mut folders = BTreeMap::<String, Folder>::new();
    for input in inputs {
        let folder =
            folders.entry(input.path.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned()).or_default();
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
    for (path, Folder { metadata, streams }) in folders {
        let Some(metadata) = metadata else {
            let cause = "it is one stream of an LTTng trace; open the whole folder, with its `metadata` file";
            for stream in streams {
                decoder.list(stream.source(Role::Unreadable(cause.into())));
            }
            continue;
        };
        let main = match read_trace(&path, &metadata, &streams, decoder).await {
            Ok(builder) => decoder.finish(metadata.source(Role::Events), [builder]).await,
            Err(error) => decoder.list(metadata.source(error.into())),
        };
        streams.iter().for_each(|stream| decoder.list_companion(main, stream.source(Role::Companion)));
    }
}

async fn read_trace(path: &str, metadata: &Input, streams: &[Input], decoder: &Decoder<'_>) -> Result<RunBuilder> {
    if streams.is_empty() {
        return Err(Error::Unreadable(
            "it is the metadata of an LTTng trace; open the whole folder, with its streams".into(),
        ));
    }
    let mut bytes = Vec::new();
    metadata.stream(decoder.job).take(LONGEST_METADATA).read_to_end(&mut bytes).await?;
    let text = unpack(bytes);
    if text.first() == Some(&RECORD_SEPARATOR) {
        return Err(Error::Unreadable(
            "it is CTF 2, and only CTF 1.8 is read; record with `lttng create --trace-format=ctf-1.8`".into(),
        ));
    }
    let schema = tsdl::parse(&String::from_utf8_lossy(&text)).map_err(Error::Unreadable)?;
    let (mut builder, mut tracepoints) = (RunBuilder::default(), Tracepoints::default());
    describe(path, &schema, &mut builder);
    for stream in streams {
        decoder.job.pace.set_activity(format!("Reading {}", stream.file_name()));
        let window = Window::new(stream.stream(decoder.job), decoder.job);
        StreamReader::new(&schema, &mut tracepoints, &mut builder).read(window).await;
    }
    tracepoints.finish(&mut builder);
    Ok(builder)
}

/// The text of metadata that may be cut into packets.
fn unpack(bytes: Vec<u8>) -> Vec<u8> {
    let is_big_endian = bytes.starts_with(&METADATA_MAGIC.to_be_bytes());
    if !is_big_endian && !bytes.starts_with(&METADATA_MAGIC.to_le_bytes()) {
        return bytes;
    }
    let (mut text, mut rest) = (Vec::new(), &bytes[..]);
    while rest.len() >= METADATA_HEADER_BYTES {
        let size_at = |at: usize| {
            (unsigned(&rest[at..at + 4], is_big_endian) as usize / 8).clamp(METADATA_HEADER_BYTES, rest.len())
        };
        let (content, packet) = (size_at(24), size_at(28));
        text.extend_from_slice(&rest[METADATA_HEADER_BYTES..content]);
        rest = &rest[packet.max(content)..];
    }
    text
}

fn describe(path: &str, schema: &Schema, builder: &mut RunBuilder) {
    // LTTng's own folder is always called `kernel`, inside one that is named after the session.
    let name = path.rsplit('/').find(|folder| !["kernel", ""].contains(folder));
    builder.run.name = name.unwrap_or("LTTng trace").to_owned();
    builder.run.host = schema.environment.text("hostname").map(str::to_owned);
    schema.environment.values.iter().for_each(|(key, value)| note(key, value, builder));
}
