//! The spans of distributed traces: OpenTelemetry's OTLP, as JSON or protobuf, and Jaeger's JSON.
//!
//! Each decoder fills a `Draft` for a span and hands it to the `Collector`, which makes the run.

mod collector;
mod draft;
mod jaeger;
mod otlp_json;
mod otlp_protobuf;

use rustc_hash::FxHashMap;
use tracedrop_base::Role;
use tracedrop_base::format::counted;
use tracedrop_model::{Problems, Source};

use self::collector::Collector;
use crate::decoded::Detail;
use crate::decoder::Decoder;
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::json_walk::walk;
use crate::window::Window;

const READER: Reader = Reader::AllFiles(|inputs, decoder| Box::pin(read(inputs, decoder)));
pub const OTLP_JSON: Format =
    Format { name: "otlp-json", may_hide_commands: false, recognises: otlp_json::recognises, reader: READER };
pub const OTLP_PROTOBUF: Format =
    Format { name: "otlp-protobuf", may_hide_commands: false, recognises: otlp_protobuf::recognises, reader: READER };
pub const JAEGER: Format =
    Format { name: "jaeger-json", may_hide_commands: false, recognises: jaeger::recognises, reader: READER };

/// A file is a run, except that files which hold parts of the same traces are one run together.
async fn read(mut inputs: Vec<Input>, decoder: &mut Decoder<'_>) {
    inputs.extend(
        decoder.take(|input| [OTLP_JSON, OTLP_PROTOBUF, JAEGER].iter().any(|own| input.format == Some(own.name))),
    );
    let mut alone = Vec::new();
    for input in &inputs {
        alone.push(Some(collect(&[input], decoder.job).await));
    }
    let groups = groups(&Vec::from_iter(alone.iter().flatten().map(|(collector, _)| collector)));
    for group in groups {
        let inputs: Vec<_> = group.iter().map(|&file| &inputs[file]).collect();
        // Each collector has names and arguments of its own, so a group's files are read again into one.
        let single = group.iter().filter_map(|&file| alone[file].take()).last().filter(|_| group.len() == 1);
        let (collector, problems) = match single {
            Some(read) => read,
            None => collect(&inputs, decoder.job).await,
        };
        decoder.job.pace.set_activity(format!("Arranging {}", inputs[0].file_name()));
        let mut run = collector.into_run(decoder.job.pace).await;
        run.name = match inputs.len() as u64 - 1 {
            0 => inputs[0].file_name().into(),
            more => format!("{} and {}", inputs[0].file_name(), counted(more, "more file")),
        };
        let sources =
            inputs.iter().zip(problems).map(|(input, problems)| Source { problems, ..input.source(Role::Events) });
        let files: Vec<_> = sources.map(|source| decoder.list(source)).collect();
        match run.range {
            Some(_) => decoder.add(run, files, Detail::None),
            None => decoder.refuse_as_empty(files[0], "spans"),
        }
    }
}

/// The spans of `inputs`, and the problems of each.
async fn collect(inputs: &[&Input], job: &Job<'_>) -> (Collector, Vec<Problems>) {
    let (mut collector, mut all) = (Collector::default(), Vec::new());
    for input in inputs {
        job.pace.set_activity(format!("Reading {}", input.file_name()));
        let (stream, is_jaeger) = (input.stream(job), input.format == Some(JAEGER.name));
        let mut problems = if input.format == Some(OTLP_PROTOBUF.name) {
            otlp_protobuf::read(Window::new(stream, job), &mut collector).await
        } else if is_jaeger {
            walk(Window::over_text(stream, job).await, &mut jaeger::Reader::new(&mut collector)).await
        } else {
            walk(Window::over_text(stream, job).await, &mut otlp_json::Reader::new(&mut collector)).await
        };
        // Jaeger cuts times to microseconds.
        collector.has_nanoseconds |= !is_jaeger;
        problems.append(collector.end_file());
        all.push(problems);
    }
    (collector, all)
}

/// Groups the files that share a trace. Two with the very same spans are encodings of one recording, and stay apart.
fn groups(files: &[&Collector]) -> Vec<Vec<usize>> {
    let mut group_of: Vec<_> = (0..files.len()).collect();
    let (mut first_with_trace, mut fingerprints) = (FxHashMap::default(), Vec::new());
    for (file, collector) in files.iter().enumerate().filter(|_| files.len() > 1) {
        if fingerprints.contains(&collector.fingerprint()) {
            continue;
        }
        fingerprints.push(collector.fingerprint());
        for trace in collector.traces() {
            let (own, other) = (group_of[file], group_of[*first_with_trace.entry(trace).or_insert(file)]);
            if own != other {
                group_of.iter_mut().filter(|group| **group == own.max(other)).for_each(|group| *group = own.min(other));
            }
        }
    }
    let mut groups = vec![Vec::new(); files.len()];
    group_of.into_iter().enumerate().for_each(|(file, group)| groups[group].push(file));
    groups.retain(|group| !group.is_empty());
    groups
}
