//! speedscope's own JSON. Each profile is a thread: an evented one gives slices, and a sampled one samples.
//!
//! The format is defined by src/lib/file-format-spec.ts in jlfwong/speedscope.

use memchr::memmem;
use rustc_hash::FxHashMap;
use tracedrop_base::table::Unit;
use tracedrop_json::{Object, Value};
use tracedrop_model::build::{Edge, EventKey, RunBuilder, TIME_LIMIT, is_in_range};
use tracedrop_model::{
    ArgsId, FrameText, Label, LabelId, Location, LocationIx, OsId, ProblemKind, Sample, SampleCounts, SampledEvent,
    ThreadIx,
};

use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::json_start::{json_in, whole_object};
use crate::stack_paths::StackPaths;

pub const FORMAT: Format = Format {
    name: "speedscope",
    may_hide_commands: false,
    recognises,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

const BAD_ENTRY: ProblemKind = ProblemKind {
    name: "bad_entry",
    message: "An event or a sample names a frame that the file lacks, or has no usable time or weight. It was skipped.",
};

/// `$schema` may come last, so the shape counts too.
fn recognises(head: &[u8]) -> bool {
    let has = |text: &str| memmem::find(head, text.as_bytes()).is_some();
    json_in(head).starts_with(b"{")
        && !has("\"traceEvents\"")
        && (has("speedscope.app/file-format-schema")
            || has("\"shared\"") && has("\"frames\"") && !has("\"meta\"")
            || has("\"profiles\"") && (has("\"evented\"") || has("\"sampled\"") || has("\"endValue\"")))
}

/// The unit of weights, and the number of decimals that turn a value into it.
fn unit_of(name: &str) -> (Unit, u32) {
    match name {
        "nanoseconds" => (Unit::Duration, 0),
        "microseconds" => (Unit::Duration, 3),
        "milliseconds" => (Unit::Duration, 6),
        "seconds" => (Unit::Duration, 9),
        "bytes" => (Unit::Bytes, 0),
        _ => (Unit::Count, 0),
    }
}

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let text = input.whole(job, &mut builder.problems).await?;
    let file = whole_object(&text, &mut builder.problems);
    let (Some(frames), Some(profiles)) = (file.value("shared").get("frames"), file.get("profiles")) else {
        return Err(Error::Unreadable(
            "it is a speedscope file that lacks its frames or profiles, or is cut off".into(),
        ));
    };
    let mut reader =
        Profiles { builder, job, file: &text, labels: Vec::new(), locations: Vec::new(), events: FxHashMap::default() };
    // The format means `line` to be where a function starts. Samplers such as py-spy put the running line there.
    let exporter = file.value("exporter").bare();
    let has_first_lines = exporter.starts_with(b"speedscope") || exporter.starts_with(b"pyinstrument");
    frames.items().for_each(|frame| reader.add_frame(&frame.object(), has_first_lines));
    for (number, profile) in (1..).zip(profiles.items().map(Value::object)) {
        let thread = reader.builder.add_thread(None, OsId::Number(number));
        let name = profile.get("name").map(|name| reader.builder.run.strings.intern(&name.text()));
        reader.builder.run.threads[thread.index()].name = name;
        let (unit, decimals) = unit_of(&profile.value("unit").text());
        match profile.get("events") {
            Some(events) => reader.read_events(events, thread, decimals).await,
            None => reader.read_samples(&profile, thread, unit, decimals).await,
        }
    }
    Ok(())
}

struct Profiles<'a> {
    builder: &'a mut RunBuilder,
    job: &'a Job<'a>,
    file: &'a [u8],
    /// Both by frame number.
    labels: Vec<LabelId>,
    locations: Vec<LocationIx>,
    events: FxHashMap<Unit, EventKey>,
}

fn time(value: Value, decimals: u32) -> Option<i64> {
    value.scaled(decimals).filter(|&ts| is_in_range(ts))
}

impl Profiles<'_> {
    fn add_frame(&mut self, frame: &Object, has_first_lines: bool) {
        let (name, file) = (frame.value("name").text(), frame.get("file").map(Value::text).unwrap_or_default());
        let line = frame.value("line").integer().and_then(|line| line.try_into().ok()).unwrap_or(0);
        let (line, first_line) = if has_first_lines { (0, line) } else { (line, 0) };
        let frame = FrameText { name: &name, file: &file, line, first_line, function_file: None };
        self.locations.push(self.builder.stacks.location(Location::default(), &[frame]));
        let run = &mut self.builder.run;
        self.labels.push(run.labels.intern(Label::named(run.strings.intern(&name))));
    }

    fn offset_of(&self, value: Value) -> u64 {
        (value.raw().as_ptr().addr() - self.file.as_ptr().addr()) as u64
    }

    async fn read_events(&mut self, events: Value<'_>, thread: ThreadIx, decimals: u32) {
        let track = self.builder.thread_track(thread);
        for event in events.items() {
            let (mut opens, mut ts, mut label) = (false, None, None);
            for (key, value) in event.raw_members() {
                match key {
                    b"type" => opens = value.bare() == b"O",
                    b"at" => ts = time(value, decimals),
                    b"frame" => label = value.index().and_then(|frame| self.labels.get(frame)),
                    _ => {}
                }
            }
            let (edge, offset) = (if opens { Edge::begin } else { Edge::end }, self.offset_of(event));
            match ts.zip(label) {
                Some((ts, &label)) => self.builder.edge(track, edge(ts, label, ArgsId::NONE, offset)),
                None => self.builder.problems.add(BAD_ENTRY, offset),
            }
            if self.job.pace.is_due(4) {
                self.job.pace.pause().await;
            }
        }
    }

    /// Where weights are times, each sample starts when the one before it ends.
    async fn read_samples(&mut self, profile: &Object<'_>, thread: ThreadIx, unit: Unit, decimals: u32) {
        let has_times = unit == Unit::Duration;
        let event = *self.events.entry(unit).or_insert_with(|| {
            // The format does not name its clock, and profilers such as py-spy also write the time that threads sleep.
            let (name, counts) = match unit {
                Unit::Duration => ("time", SampleCounts::One),
                Unit::Bytes => ("bytes", SampleCounts::One),
                _ => ("samples", SampleCounts::Weights),
            };
            self.builder.add_event(SampledEvent {
                name: name.into(),
                unit,
                counts,
                has_times,
                ..SampledEvent::default()
            })
        });
        let mut ts = time(profile.value("startValue"), decimals).filter(|_| has_times).unwrap_or(0);
        let mut weights = profile.value("weights").items();
        let (mut paths, mut path) = (StackPaths::default(), Vec::new());
        for sample in profile.value("samples").items() {
            let weight = match weights.next() {
                Some(weight) if has_times => time(weight, decimals).map(|weight| weight as f64),
                weight => weight.and_then(Value::real),
            };
            path.clear();
            let is_known = sample.indexes().all(|frame| {
                frame.and_then(|frame| self.locations.get(frame)).map(|&location| path.push(location)).is_some()
            });
            let Some(weight) = weight.filter(|weight| is_known && (0.0..=f64::MAX).contains(weight)) else {
                self.builder.problems.add(BAD_ENTRY, self.offset_of(sample));
                continue;
            };
            let stack = paths.stack(path.iter().copied(), &mut self.builder.stacks);
            self.builder.sample(event, Sample { ts, weight, stack, thread, cpu: None, is_idle: false });
            if has_times {
                ts = ts.saturating_add(weight as i64).min(TIME_LIMIT);
                self.builder.cover(ts);
            }
            if self.job.pace.is_due(path.len()) {
                self.job.pace.pause().await;
            }
        }
    }
}
