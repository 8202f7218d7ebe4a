//! pprof's profiles, as proto/profile.proto in google/pprof defines them. Each sample type is an event.

mod labels;
mod pruning;
mod recognition;
mod sample_types;

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use tracedrop_model::build::{RunBuilder, StacksBuilder};
use tracedrop_model::{FrameText, Location, ModuleKind, ProblemKind, Sample};
use tracedrop_symbols::demangle;

use self::labels::LabelSets;
use self::pruning::{Pruning, Step};
use self::recognition::recognises;
use self::sample_types::ValueType;
use crate::build_id;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::protobuf::{Fields, Wire, or_default};
use crate::stack_paths::StackPaths;

pub const FORMAT: Format = Format {
    name: "pprof",
    may_hide_commands: false,
    recognises,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

// The fields of the `Profile` message.
const SAMPLE_TYPE: u32 = 1;
const SAMPLE: u32 = 2;
const MAPPING: u32 = 3;
const LOCATION: u32 = 4;
const FUNCTION: u32 = 5;
const STRING: u32 = 6;
const DROP_FRAMES: u32 = 7;
const KEEP_FRAMES: u32 = 8;
const TIME: u32 = 9;
const PERIOD_TYPE: u32 = 11;
const PERIOD: u32 = 12;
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
const BAD_PATTERN: ProblemKind = ProblemKind {
    name: "bad_pattern",
    message: "The profile names frames to drop with a regular expression that cannot be read. All frames are kept.",
};

/// Everything but the samples, which refer to it and may come before it.
#[derive(Default)]
struct Tables<'a> {
    strings: Vec<Cow<'a, str>>,
    sample_types: Vec<Wire<'a>>,
    mappings: FxHashMap<u64, Wire<'a>>,
    functions: FxHashMap<u64, Wire<'a>>,
    locations: FxHashMap<u64, Wire<'a>>,
    /// The fields that occur once, by number.
    settings: FxHashMap<u32, Wire<'a>>,
}

impl<'a> Tables<'a> {
    fn read(fields: &mut Fields<'a>) -> Result<Self> {
        let mut tables = Self::default();
        for (number, value) in fields {
            let id = || or_default(value.by_number::<2>()[1]).unsigned();
            match number {
                SAMPLE => {}
                SAMPLE_TYPE => tables.sample_types.push(value),
                MAPPING => tables.mappings.extend([(id(), value)]),
                FUNCTION => tables.functions.extend([(id(), value)]),
                STRING => tables.strings.push(value.text()),
                // Each profile numbers its locations and strings from the start, so a second would take the first's names.
                LOCATION if tables.locations.insert(id(), value).is_some() => return Err(concatenated()),
                TIME if tables.settings.contains_key(&TIME) => return Err(concatenated()),
                DROP_FRAMES..=DEFAULT_SAMPLE_TYPE => tables.settings.extend([(number, value)]),
                _ => {}
            }
        }
        if tables.strings.is_empty() {
            return Err(Error::Unreadable("it is a pprof profile that is cut off before its names".into()));
        }
        Ok(tables)
    }

    fn text(&self, index: Option<Wire>) -> &str {
        let index = usize::try_from(or_default(index).unsigned()).ok();
        index.and_then(|index| self.strings.get(index)).map_or("", |text| text)
    }

    fn setting(&self, number: u32) -> Option<Wire<'a>> {
        self.settings.get(&number).copied()
    }

    fn value_type(&self, message: Wire) -> ValueType<'_> {
        let [_, name, unit] = message.by_number().map(|index| self.text(index));
        ValueType { name, unit }
    }

    fn place(&self, location: Wire, stacks: &mut StacksBuilder) -> Location {
        let [_, _, mapping, address] = location.by_number().map(|value| or_default(value).unsigned());
        let [_, _, start, _, file_offset, path, build] = or_default(self.mappings.get(&mapping).copied()).by_number();
        let path = Some(self.text(path)).filter(|path| !path.is_empty());
        let module = path.map(|path| stacks.module(path, &build_id::from_hex(self.text(build))));
        let offset =
            address.wrapping_sub(or_default(start).unsigned()).wrapping_add(or_default(file_offset).unsigned());
        // kallsyms and perf maps list addresses in memory.
        let is_in_file = stacks.built.module(module).is_none_or(|module| module.kind == ModuleKind::User);
        let address = (address != 0).then_some(if is_in_file { offset } else { address });
        Location { module, address, ..Location::default() }
    }

    /// It runs once for each location, and would only swell the loop over the frames of all samples.
    #[inline(never)]
    fn step(&self, location: Wire, pruning: Option<&Pruning>, stacks: &mut StacksBuilder) -> Step {
        let lines = location.fields().filter(|&(number, _)| number == 4).map(|(_, line)| {
            let [_, function, line] = line.by_number().map(|value| or_default(value).unsigned());
            let [_, _, name, system_name, file] = or_default(self.functions.get(&function).copied()).by_number();
            let name = Some(self.text(name)).filter(|name| !name.is_empty()).unwrap_or(self.text(system_name));
            (demangle(name), self.text(file), line.try_into().unwrap_or(0))
        });
        let lines: Vec<_> = lines.collect();
        let place = self.place(location, stacks);
        // The file has the innermost of the inlined functions first.
        let frames =
            lines.iter().rev().map(|(name, file, line)| FrameText { file, line: *line, ..FrameText::named(name) });
        let frames: Vec<_> = frames.collect();
        stacks.built.splits_inlined |= frames.len() > 1;
        match pruning.and_then(|pruning| frames.iter().position(|frame| pruning.drops(frame.name))) {
            None => Step::Kept(stacks.location(place, &frames)),
            Some(0) => Step::Dropped(stacks.location(place, &frames)),
            Some(dropped) => Step::Last(stacks.location(place, &frames[..dropped])),
        }
    }
}

fn concatenated() -> Error {
    Error::Unreadable(
        "it holds several pprof profiles, one after the other; merge the separate files with \
         `go tool pprof -proto a.pb.gz b.pb.gz > merged.pb.gz`"
            .into(),
    )
}

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let profile = input.whole(job, &mut builder.problems).await?;
    let mut fields = Fields::new(&profile);
    let tables = Tables::read(&mut fields)?;
    if !fields.rest().is_empty() {
        builder.problems.add(CUT_OFF, (profile.len() - fields.rest().len()) as u64);
    }
    let types: Vec<_> = tables.sample_types.iter().map(|&message| tables.value_type(message)).collect();
    if types.is_empty() {
        return Err(Error::Unreadable("it is a pprof profile that does not say what its samples measure".into()));
    }
    let period =
        (tables.value_type(or_default(tables.setting(PERIOD_TYPE))), or_default(tables.setting(PERIOD)).unsigned());
    let types = sample_types::add_events(&types, tables.text(tables.setting(DEFAULT_SAMPLE_TYPE)), period, builder);
    let [drop, keep] = [DROP_FRAMES, KEEP_FRAMES].map(|number| tables.text(tables.setting(number)));
    let pruning = Pruning::new(drop, keep).inspect_err(|_| builder.problems.add(BAD_PATTERN, None)).unwrap_or(None);

    // Most writers number their locations from 1, and those need no hashing.
    let (mut low_steps, mut high_steps) = (vec![None; tables.locations.len() + 1], FxHashMap::default());
    let mut labels = LabelSets::default();
    let (mut paths, mut path, mut values) = (StackPaths::default(), Vec::new(), Vec::new());
    for (_, sample) in Fields::new(&profile).filter(|&(number, _)| number == SAMPLE) {
        path.clear();
        values.clear();
        let mut step = |id: u64| {
            let low = usize::try_from(id).ok().and_then(|id| low_steps.get_mut(id));
            *low.unwrap_or_else(|| high_steps.entry(id).or_default()).get_or_insert_with(|| {
                let location = tables.locations.get(&id).copied();
                if location.is_none() {
                    builder.problems.add(MISSING_LOCATION, None);
                }
                tables.step(or_default(location), pruning.as_ref(), &mut builder.stacks)
            })
        };
        for (number, value) in sample.fields() {
            match number {
                1 => value.varints().for_each(|id| path.push(step(id))),
                2 => values.extend(value.varints()),
                3 => labels.add(value, &tables),
                _ => {}
            }
        }
        let kept = if pruning.is_some() { pruning::pruned(&path) } else { &path };
        let stack = paths.stack(kept.iter().rev().map(|step| step.location()), &mut builder.stacks);
        let thread = labels.finish_sample(builder);
        for (column, &value) in types.iter().zip(&values).filter(|&(_, &value)| value != 0) {
            let weight = value.cast_signed() as f64 * column.scale;
            let sample = Sample { ts: 0, weight, stack, thread, cpu: None, is_idle: false };
            builder.merged_sample(column.event, sample, column.count(value, &values));
        }
        if job.pace.is_due(path.len()) {
            job.pace.pause().await;
        }
    }
    labels.finish(builder);
    Ok(())
}
