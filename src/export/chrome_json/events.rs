//! Slices and counters.

use std::io;

use tracedrop_analysis::titles::track_title;
use tracedrop_base::{SliceKind, TimeRange, TrackKind};
use tracedrop_json::{Kind, quote_into, strict_into};
use tracedrop_model::{Column, LabelId, Point, Slice, SliceIx, SliceTrack, Track, TrackData, TrackIx};
use tracedrop_trace::OpenRun;

use super::Crop;
use super::flows::Anchors;
use super::writer::Writer;

pub async fn write_track(
    writer: &mut Writer<'_>,
    crop: &Crop<'_>,
    track: TrackIx,
    anchors: &Anchors,
) -> io::Result<()> {
    match &crop.run.tracks[track.index()] {
        Track { data: TrackData::Slices(slices), .. } => write_slices(writer, crop, track, slices, anchors).await,
        track @ Track { data: TrackData::Counter(points), .. } => write_counter(writer, crop, track, points).await,
    }
}

pub fn write_label(writer: &mut Writer, run: &OpenRun, label: LabelId) {
    let label = run.labels[label];
    for (key, text) in [("name", Some(label.name)), ("cat", label.category), ("cname", label.color)] {
        if let Some(text) = run.text(text) {
            writer.text(key, text);
        }
    }
}

fn write_arguments(writer: &mut Writer, run: &OpenRun, slice: &Slice, time: TimeRange) {
    let arguments = run.args.of_part(slice, time);
    if arguments.value().kind() == Kind::Object {
        strict_into(&mut writer.raw(r#""args":"#).members, arguments.value().raw());
    }
}

/// Parents come before their children, which is how readers tell them apart when both fill the crop.
async fn write_slices(
    writer: &mut Writer<'_>,
    crop: &Crop<'_>,
    track_ix: TrackIx,
    slices: &SliceTrack,
    anchors: &Anchors,
) -> io::Result<()> {
    let (run, track) = (crop.run, &crop.run.tracks[track_ix.index()]);
    let mut within = slices.touching(crop.range).peekable();
    if within.peek().is_none() {
        return Ok(());
    }
    let is_async = track.kind == TrackKind::Async;
    let ids = if is_async { writer.process(run, track.process)? } else { writer.track(run, track_ix)? };
    let track_id = writer.new_id();
    for (index, slice) in within {
        let Some(time) = crop.time_of(slice) else { continue };
        let phase = match (slice.kind(), is_async) {
            (SliceKind::Span, false) => r#""ph":"X""#,
            (SliceKind::Instant, false) => r#""ph":"i","s":"t""#,
            (SliceKind::Unfinished, false) => r#""ph":"B""#,
            (SliceKind::Instant, true) => r#""ph":"n""#,
            (_, true) => r#""ph":"b""#,
        };
        let begin = |writer: &mut Writer, phase: &str, ts| {
            write_label(writer.raw(phase).at(run, ts, &ids), run, slice.label);
            if is_async {
                let root = std::iter::successors(Some(index), |&child| slices.get(child)?.parent()).last();
                writer.formatted(format_args!(r#""tid":0,"id":"0x{track_id:x}{:08x}""#, root.unwrap_or(index)));
            }
        };
        begin(writer, phase, time.start);
        if slice.kind() == SliceKind::Span && !is_async {
            writer.duration("dur", time.duration());
        }
        if let Some(anchor) = anchors.get(&SliceIx { track: track_ix, index }) {
            writer.formatted(anchor);
        }
        write_arguments(writer, run, slice, time);
        writer.end().await?;
        if slice.kind() == SliceKind::Span && is_async {
            begin(writer, r#""ph":"e""#, time.end);
            writer.end().await?;
        }
    }
    Ok(())
}

async fn write_counter(
    writer: &mut Writer<'_>,
    crop: &Crop<'_>,
    track: &Track,
    points: &Column<Point>,
) -> io::Result<()> {
    let (run, mut within) = (crop.run, points.within(crop.range).peekable());
    if within.peek().is_none() {
        return Ok(());
    }
    let (ids, title) = (writer.process(run, track.process)?, track_title(run, track));
    let id = (!writer.counters.insert((ids.clone(), title.clone()))).then(|| writer.new_id());
    // Readers join the event's name and the argument's with a space.
    let (name, key) = title.rsplit_once(' ').unwrap_or((&title, ""));
    let mut quoted_key = String::new();
    quote_into(&mut quoted_key, key);
    for point in within {
        writer.raw(r#""ph":"C""#).at(run, point.ts, &ids).text("name", name);
        if let Some(id) = id {
            writer.formatted(format_args!(r#""id":{id}"#));
        }
        let quote = if point.value.is_finite() { "" } else { "\"" };
        writer.formatted(format_args!(r#""args":{{{quoted_key}:{quote}{}{quote}}}"#, point.value)).end().await?;
    }
    Ok(())
}
