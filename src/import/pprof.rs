//! pprof's `profile.proto`. Each sample type is an event, and the file's default comes first.

use rustc_hash::FxHashMap;
use tracedrop_base::SortFew;
use tracedrop_base::table::Unit;
use tracedrop_model::build::{EventKey, RunBuilder, StacksBuilder};
use tracedrop_model::{CpuTime, FrameText, Location, LocationIx, ProblemKind, Sample, SampledEvent};

use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::{HEAD_BYTES, Input};
use crate::job::Job;
use crate::protobuf::{Fields, Wire, or_default};
use crate::stack_paths::StackPaths;

pub const FORMAT: Format = Format {
    name: "pprof",
    recognises,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

const SAMPLE_TYPE: u32 = 1;
const SAMPLE: u32 = 2;
const MAPPING: u32 = 3;
const LOCATION: u32 = 4;
const FUNCTION: u32 = 5;
const STRING: u32 = 6;
const PERIOD_TYPE: u32 = 11;
const COMMENT: u32 = 13;
const DEFAULT_SAMPLE_TYPE: u32 = 14;

const CUT_OFF: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "The profile is damaged or cut off. Names come last in it, so they may be missing.",
};
const MISSING_LOCATION: ProblemKind = ProblemKind {
    name: "missing_location",
    message: "A sample refers to a location that the profile lacks. That frame is shown as unknown.",
};

fn recognises(head: &[u8]) -> bool {
    let is_value_type = |value: Wire| value.fields().all(|field| matches!(field, (1 | 2, Wire::Varint(_))));
    let mut fields = Fields::new(head);
    let mut has_types = false;
    let is_sound = fields.all(|(number, value)| match (number, value) {
        (SAMPLE_TYPE | PERIOD_TYPE, Wire::Bytes([8, ..])) => {
            has_types = true;
            is_value_type(value)
        }
        (SAMPLE..=STRING | PERIOD_TYPE | COMMENT, Wire::Bytes(_)) | (7..=15, Wire::Varint(_)) => true,
        _ => false,
    });
    is_sound && has_types && fields.rest().len() < HEAD_BYTES / 2
}

/// Everything but the samples, which refer to it and may come before it.
#[derive(Default)]
struct Tables<'a> {
    strings: Vec<std::borrow::Cow<'a, str>>,
    sample_types: Vec<Wire<'a>>,
    default_type: Option<Wire<'a>>,
    mappings: FxHashMap<u64, Wire<'a>>,
    functions: FxHashMap<u64, Wire<'a>>,
    locations: Vec<Wire<'a>>,
}

impl Tables<'_> {
    fn text(&self, index: Option<Wire>) -> &str {
        usize::try_from(or_default(index).unsigned())
            .ok()
            .and_then(|index| self.strings.get(index))
            .map_or("", |text| text)
    }

    /// One for each sample type, in the file's order.
    fn events(&self, builder: &mut RunBuilder) -> Vec<EventKey> {
        let types: Vec<_> = self.sample_types.iter().map(|value_type| value_type.by_number::<3>()).collect();
        let named = types.iter().position(|[_, name, _]| self.text(*name) == self.text(self.default_type));
        let default = named.unwrap_or(types.len().saturating_sub(1));
        let mut order: Vec<_> = (0..types.len()).collect();
        order.sort_few_by_key(|&index| index != default);
        let events = order.into_iter().map(|index| {
            let [_, name, unit] = types[index].map(|index| self.text(index));
            let unit = match unit {
                "nanoseconds" => Unit::Duration,
                "bytes" => Unit::Bytes,
                _ => Unit::Count,
            };
            let cpu_time = if name == "cpu" && unit == Unit::Duration { CpuTime::Weight } else { CpuTime::Unknown };
            (index, builder.add_event(SampledEvent { name: name.into(), unit, cpu_time, ..SampledEvent::default() }))
        });
        let mut events: Vec<_> = events.collect();
        events.sort_few_by_key(|&(index, _)| index);
        events.into_iter().map(|(_, event)| event).collect()
    }

    fn location(&self, location: Wire, stacks: &mut StacksBuilder) -> (u64, LocationIx) {
        let [_, id, mapping, address] = location.by_number().map(|value| or_default(value).unsigned());
        let [_, _, start, _, file_offset, path, _] = or_default(self.mappings.get(&mapping).copied()).by_number();
        let module = Some(self.text(path)).filter(|path| !path.is_empty()).map(|path| stacks.module(path, &[]));
        let offset =
            address.wrapping_sub(or_default(start).unsigned()).wrapping_add(or_default(file_offset).unsigned());
        let lines = location.fields().filter(|&(number, _)| number == 4).map(|(_, line)| {
            let [_, function, line] = line.by_number().map(|value| or_default(value).unsigned());
            let [_, _, name, system_name, file] = or_default(self.functions.get(&function).copied()).by_number();
            let name = Some(self.text(name)).filter(|name| !name.is_empty()).unwrap_or(self.text(system_name));
            FrameText { name, file: self.text(file), line: line as u32, ..FrameText::default() }
        });
        // The file has the innermost of the inlined functions first.
        let mut frames: Vec<_> = lines.collect();
        frames.reverse();
        (
            id,
            stacks.location(
                Location { module, address: (address != 0).then_some(offset), ..Location::default() },
                &frames,
            ),
        )
    }
}

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let profile = input.whole(job, &mut builder.problems).await?;
    let mut tables = Tables::default();
    let mut fields = Fields::new(&profile);
    let id_of = |value: Wire| or_default(value.by_number::<2>()[1]).unsigned();
    for (number, value) in &mut fields {
        match number {
            SAMPLE_TYPE => tables.sample_types.push(value),
            MAPPING => tables.mappings.extend([(id_of(value), value)]),
            FUNCTION => tables.functions.extend([(id_of(value), value)]),
            LOCATION => tables.locations.push(value),
            STRING => tables.strings.push(value.text()),
            DEFAULT_SAMPLE_TYPE => tables.default_type = Some(value),
            _ => {}
        }
    }
    if tables.strings.is_empty() {
        return Err(Error::Unreadable("it is a pprof profile that is cut off before its names".into()));
    } else if !fields.rest().is_empty() {
        builder.problems.add(CUT_OFF, (profile.len() - fields.rest().len()) as u64);
    }

    let events = tables.events(builder);
    let locations: FxHashMap<_, _> =
        tables.locations.iter().map(|&location| tables.location(location, &mut builder.stacks)).collect();
    let unknown = builder.stacks.location(Location::default(), &[]);
    let thread = builder.add_merged_thread();
    let (mut paths, mut path, mut values) = (StackPaths::default(), Vec::new(), Vec::new());
    for (_, sample) in Fields::new(&profile).filter(|&(number, _)| number == SAMPLE) {
        path.clear();
        values.clear();
        for (number, value) in sample.fields() {
            match number {
                1 => path.extend(value.varints().map(|id| locations.get(&id).copied())),
                2 => values.extend(value.varints()),
                _ => {}
            }
        }
        if path.contains(&None) {
            builder.problems.add(MISSING_LOCATION, None);
        }
        let stack = paths.stack(path.iter().rev().map(|location| location.unwrap_or(unknown)), &mut builder.stacks);
        for (&event, &value) in events.iter().zip(&values).filter(|&(_, &value)| value != 0) {
            builder
                .sample(event, Sample { ts: 0, weight: value as i64 as f64, stack, thread, cpu: None, is_idle: false });
        }
        if job.pace.is_due(path.len()) {
            job.pace.pause().await;
        }
    }
    Ok(())
}
