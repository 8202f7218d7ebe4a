use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_lite::AsyncRead;
use futures_lite::future::block_on;
use tracedrop_base::SliceKind;
use tracedrop_model::{Blob, Bytes, Pace, SliceIx, Stream};
use tracedrop_trace::{OpenRun, Trace};

pub fn open_files(files: Vec<(&str, Bytes)>) -> Trace {
    let mut trace = Trace::default();
    let files = files.into_iter().map(|(name, bytes)| (name.to_owned(), bytes)).collect();
    block_on(tracedrop_assemble::open(&mut trace, files, &Pace::uninterrupted()));
    trace
}

pub fn open(content: impl AsRef<[u8]>) -> Trace {
    open_files(vec![("file", Bytes::new(content.as_ref().to_vec()))])
}

/// Opens a list of events, written with `'` for `"`.
pub fn events(list: &str) -> Trace {
    open(format!("[{}]", list.replace('\'', "\"")))
}

/// Opens `content` as a stream whose chunks have `sizes`, over and over.
pub fn open_in_chunks(content: &[u8], sizes: &[usize]) -> Trace {
    open_files(vec![("file", Bytes::new(Chunked { content: content.to_vec(), sizes: sizes.to_vec() }))])
}

struct Chunked {
    content: Vec<u8>,
    sizes: Vec<usize>,
}

impl Blob for Chunked {
    fn size(&self) -> u64 {
        self.content.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.content.read_at(offset, buffer)
    }

    fn stream(&self, range: Range<u64>) -> Option<Stream> {
        let content = self.content[range.start as usize..range.end as usize].to_vec();
        Some(Box::pin(Self { content, sizes: self.sizes.clone() }))
    }
}

impl AsyncRead for Chunked {
    fn poll_read(mut self: Pin<&mut Self>, _: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        self.sizes.rotate_left(1);
        let length = self.sizes[0].min(buffer.len()).min(self.content.len());
        buffer[..length].copy_from_slice(self.content.drain(..length).as_slice());
        Poll::Ready(Ok(length))
    }
}

/// Each track and what is on it, with children indented and times in microseconds.
pub fn outline(trace: &Trace) -> Vec<String> {
    let mut lines = Vec::new();
    let micros = |nanoseconds: i64| nanoseconds as f64 / 1000.0;
    for open in trace.tracks() {
        lines.push(format!("{}:", open.run.track_name(open.track)));
        for slice in open.track.slices().iter().flat_map(|track| track.slices.iter()) {
            let end = match slice.kind() {
                SliceKind::Span => format!("..{}", micros(slice.end())),
                SliceKind::Instant => String::new(),
                SliceKind::Unfinished => "..".to_owned(),
            };
            let (indent, name) = ("  ".repeat(slice.depth() as usize), open.run.name_of(slice.label));
            lines.push(format!("{indent}{name} {}{end}", micros(slice.start)));
        }
        let points = open.track.points().into_iter().flat_map(|points| points.iter());
        lines.extend(points.map(|point| format!("{} = {}", micros(point.ts), point.value)));
    }
    lines
}

pub fn arrows(trace: &Trace) -> Vec<String> {
    fn name(run: &OpenRun, slice: SliceIx) -> &str {
        run.name_of(run.tracks[slice.track.index()].slices().unwrap().get(slice.index).unwrap().label)
    }
    let flows = trace.runs().iter().flat_map(|run| run.flows.iter().map(move |flow| (run, flow)));
    flows.map(|(run, flow)| format!("{} > {}", name(run, flow.from), name(run, flow.to))).collect()
}

/// Each slice's arguments, as they are kept.
pub fn arguments(trace: &Trace) -> Vec<String> {
    let slices = trace.tracks().filter_map(|open| Some((open.run, open.track.slices()?)));
    let args = slices.flat_map(|(run, track)| track.slices.iter().map(|slice| run.args.read(slice.args)));
    args.map(|args| args.value().text().replace('"', "'")).collect()
}

pub fn problems(trace: &Trace) -> Vec<String> {
    let problems = trace.sources.iter().flat_map(|source| source.problems.list());
    let mut counts: Vec<_> = problems.map(|problem| format!("{} {}", problem.count, problem.kind)).collect();
    counts.sort();
    counts
}

pub const NONE: [&str; 0] = [];

/// Each sample of the default event, as `root;leaf weight`, with its time in microseconds if it has one.
pub fn samples(trace: &Trace) -> Vec<String> {
    let run = &trace.runs()[0];
    let event = &run.sampled[0];
    let line = |sample: &tracedrop_model::Sample| {
        let mut names: Vec<_> = run.stacks.names_of(sample.stack).collect();
        names.reverse();
        let time = if event.has_times { format!(" at {}", sample.ts as f64 / 1000.0) } else { String::new() };
        format!("{} {}{time}", names.join(";"), sample.weight)
    };
    event.samples.iter().map(line).collect()
}

pub fn corpus_file(path: &str) -> Vec<u8> {
    std::fs::read(tracedrop_testing::corpus(path)).unwrap()
}

/// Writes protobuf fields; a message is their concatenation.
pub mod proto {
    pub fn varint(value: u64) -> Vec<u8> {
        if value < 0x80 { vec![value as u8] } else { [vec![value as u8 | 0x80], varint(value >> 7)].concat() }
    }

    pub fn number(field: u64, value: u64) -> Vec<u8> {
        [varint(field << 3), varint(value)].concat()
    }

    pub fn text(field: u64, value: impl AsRef<[u8]>) -> Vec<u8> {
        [&varint(field << 3 | 2), &varint(value.as_ref().len() as u64), value.as_ref()].concat()
    }

    pub fn nested(field: u64, fields: &[Vec<u8>]) -> Vec<u8> {
        text(field, fields.concat())
    }

    pub fn packed(field: u64, values: &[u64]) -> Vec<u8> {
        text(field, values.iter().flat_map(|&value| varint(value)).collect::<Vec<_>>())
    }
}
