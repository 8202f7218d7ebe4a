//! The `meshmetrics` folder that Akita's tracer writes for Vis4Mesh, and the two later layouts of it.
//!
//! ```text
//! meta.json  nodes.json  flat.json  range/FRAME.json  edge_prefix_sum/FRAME.json  edgehis/…
//! ```
//!
//! Either edge folder holds all the traffic. Only the name of a file says which frame it is.

mod edges;
mod meta;

use std::collections::BTreeMap;
use std::sync::Arc;

use tracedrop_base::{Role, TimeRange};
use tracedrop_json::Value;
use tracedrop_model::build::TIME_LIMIT;
use tracedrop_model::mesh::Metrics;
use tracedrop_model::{ProblemKind, Problems, Run, Source};

use self::edges::Edges;
use self::meta::{Meta, is_meta};
use crate::decoded::Detail;
use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::{Input, UTF8_MARK};
use crate::job::Job;
use crate::json_list::{first_object, read_objects};
use crate::window::Window;

pub const FORMAT: Format = Format {
    name: "meshmetrics",
    may_hide_commands: false,
    recognises: |head| is_meta(head) || first_object(head).is_some_and(is_row),
    reader: Reader::AllFiles(|inputs, decoder| Box::pin(read(inputs, decoder))),
};

const MISSING_FRAMES: ProblemKind = ProblemKind {
    name: "missing_frames",
    message: "Frames have no usable file. Their traffic is missing, or counted in the next frame that has one.",
};

/// Of an edge file, of `flat.json`, or of `nodes.json`.
fn is_row(row: Value) -> bool {
    let has = |keys: &[&str]| keys.iter().all(|key| row.get(key).is_some());
    // The counts of a link may be longer than the head.
    has(&["source", "target"])
        && row.get("value").is_none_or(|counts| counts.raw().starts_with(b"["))
        && memchr::memmem::find(row.raw(), b"\"value\"").is_some()
        || has(&["id", "type", "group", "count"])
        || has(&["id", "label", "detail"])
}

/// With its last `/`.
fn folder_of(input: &Input) -> &str {
    &input.path[..input.path.len() - input.file_name().len()]
}

fn stem(input: &Input) -> &str {
    input.file_name().split('.').next().unwrap_or_default()
}

fn is_in(root: &str, input: &Input) -> bool {
    folder_of(input).strip_prefix(root).is_some_and(|below| below.matches('/').count() <= 1)
}

async fn read(inputs: Vec<Input>, decoder: &mut Decoder<'_>) {
    let (mut metas, mut others) = (Vec::new(), Vec::new());
    for input in inputs {
        let is_named_otherwise = stem(&input).parse::<i64>().is_ok() || folder_of(&input).ends_with("edgehis/");
        let head = if is_named_otherwise { Arc::default() } else { input.head().await.unwrap_or_default() };
        match head.strip_prefix(UTF8_MARK).unwrap_or(&head) {
            head if is_meta(head) => metas.push((Meta::parse(Value::new(head)), input)),
            _ => others.push(input),
        }
    }
    // A folder inside another takes its files first.
    metas.sort_by_key(|(_, input)| std::cmp::Reverse(input.path.matches('/').count()));
    for (meta, input) in metas {
        let root = folder_of(&input);
        let mut files: Vec<_> = others.extract_if(.., |file| is_in(root, file)).collect();
        // An empty list, or a damaged file, looks like nothing in particular.
        let is_ours = |file: &Input| {
            ["range/", "edge_prefix_sum/", "edgehis/"].contains(&&folder_of(file)[root.len()..]) || stem(file) == "flat"
        };
        files.extend(decoder.take(|file| is_in(root, file) && is_ours(file)));
        let name = root.strip_suffix('/').unwrap_or("meshmetrics");
        decoder.job.pace.set_activity(format!("Reading {name}"));
        let main = match read_folder(meta, &files, decoder.job).await {
            Ok((metrics, problems)) => {
                let main = decoder.list(Source { problems, ..input.source(Role::Events) });
                let range = Some(TimeRange::new(0, metrics.frame_ns * i64::from(metrics.frame_count)));
                let run = Run { name: name.to_owned(), range, ..Run::default() };
                decoder.add(run, vec![main], Detail::MeshMetrics(metrics));
                main
            }
            Err(error) => decoder.list(input.source(error.into())),
        };
        for file in &files {
            let source = Source { format: Some(FORMAT.name), ..file.source(Role::Companion) };
            decoder.list_companion_at(main, source, Some(stem(file)));
        }
    }
    let cause = "it looks like part of a meshmetrics folder, with no readable meta.json; open the whole folder";
    for file in others {
        decoder.list(file.source(Role::Skipped(cause.into())));
    }
}

async fn read_folder(meta: Result<Meta>, files: &[Input], job: &Job<'_>) -> Result<(Metrics, Problems)> {
    let meta = meta?;
    let mut totals = BTreeMap::new();
    if let Some(flat) = files.iter().find(|file| stem(file) == "flat") {
        let window = Window::over_text(flat.stream(job), job).await;
        let add = |row: Value, _| {
            let frame = row.get("id").and_then(|id| u32::try_from(id.integer()?).ok());
            if let (Some(frame), Some(count)) = (frame, row.get("count").and_then(Value::real)) {
                *totals.entry(frame).or_default() += count;
            }
        };
        read_objects(window, &mut Problems::default(), add).await;
    }

    // Files that were picked one by one have lost their folders, and so come in pairs of one name.
    let mut sets: Vec<(&str, BTreeMap<u32, &Input>)> = Vec::new();
    for (frame, file) in
        files.iter().filter_map(|file| Some((stem(file).parse().ok().filter(|&frame| frame < u32::MAX)?, file)))
    {
        match sets.iter_mut().find(|(folder, set)| *folder == folder_of(file) && !set.contains_key(&frame)) {
            Some((_, set)) => set.extend([(frame, file)]),
            None => sets.push((folder_of(file), [(frame, file)].into())),
        }
    }
    let is_range = |folder: &str| folder.rsplit('/').nth(1) == Some("range");
    sets.sort_by_key(|(folder, set)| (std::cmp::Reverse(set.len()), !is_range(folder)));
    let last_frame = sets.iter().filter_map(|(_, set)| set.keys().last()).max().copied();
    let last_frame = last_frame.ok_or_else(|| {
        Error::Unreadable("its folders range and edge_prefix_sum are missing; open the whole folder".into())
    })?;

    let mut best = Edges::default();
    for (folder, set) in &sets {
        if best.classes.is_none() || best.sound_files < set.len() {
            let edges = Edges::read(set, !is_range(folder), &totals, &meta, job).await;
            if best.classes.is_none() || edges.classes.is_some() && best.sound_files < edges.sound_files {
                best = edges;
            }
        }
    }
    let Edges { classes, counts, mut problems, sound_files, .. } = best;
    let classes = classes.ok_or_else(|| {
        Error::Unreadable(
            "none of its edge files is whole and has as many counts for a link as meta.json implies".into(),
        )
    })?;
    let frame_count = meta.frame_count.max(last_frame + 1);
    if meta.frame_ns.saturating_mul(frame_count.into()) > TIME_LIMIT {
        return Err(Error::Unreadable("by its slice, its frames last longer than a century".into()));
    }
    let metrics = Metrics { size: meta.size, frame_ns: meta.frame_ns, frame_count, classes, counts };
    // The later layouts leave idle frames out.
    if metrics.is_from_tracer() && sound_files < frame_count as usize {
        problems.add_many(MISSING_FRAMES, u64::from(frame_count) - sound_files as u64, None, String::new);
    }
    Ok((metrics, problems))
}
