//! What a GPU's driver reports: counters, and the stages of work in its queues.
//!
//! See protos/perfetto/trace/gpu, and Perfetto's gpu_event_parser.cc.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tracedrop_base::TrackKind;
use tracedrop_model::build::{RunBuilder, TrackKey, is_in_range};
use tracedrop_model::{ArgsId, Label, StrId};

use super::sequence::{Sequence, interned};
use super::tracepoints::number;
use super::{Importer, intern};
use crate::kernel::add_member;
use crate::protobuf::{Wire, or_default};

/// The `ValueDirection` of a counter whose value holds from its time on.
const LOOKS_FORWARDS: u64 = 2;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Counter {
    name: StrId,
    /// Unless it says otherwise, a value is of the time since the one before it.
    looks_forwards: bool,
}

/// By their ids.
pub type Counters = FxHashMap<u64, Counter>;

#[derive(Default)]
pub struct Gpu {
    /// The counters, queues and stages that were described for all sequences.
    counters: Counters,
    queues: Vec<Option<StrId>>,
    stages: Vec<Option<StrId>>,
    values: BTreeMap<Counter, Vec<(i64, f64)>>,
}

/// The names of the first GPU's tracks stand alone, as most machines have only that one.
fn name_on(gpu: Option<Wire>, name: &str, builder: &mut RunBuilder) -> StrId {
    match or_default(gpu).signed() {
        0 => builder.run.strings.intern(name),
        gpu => builder.run.strings.intern(&format!("GPU {gpu} / {name}")),
    }
}

/// Of a `GpuCounterDescriptor`.
fn counters_of(descriptor: Option<Wire>, gpu: Option<Wire>, builder: &mut RunBuilder) -> Counters {
    let counters = or_default(descriptor).repeated(1).filter_map(|specification| {
        let [_, id, name, .., direction] = specification.by_number::<12>();
        let looks_forwards = or_default(direction).unsigned() == LOOKS_FORWARDS;
        Some((id?.unsigned(), Counter { name: name_on(gpu, &name?.text(), builder), looks_forwards }))
    });
    counters.collect()
}

impl Gpu {
    pub fn describe_counters(&mut self, event: Wire, builder: &mut RunBuilder) {
        let [_, descriptor, _, gpu] = event.by_number();
        for (id, counter) in counters_of(descriptor, gpu, builder) {
            self.counters.entry(id).or_insert(counter);
        }
    }

    pub fn describe_stages(&mut self, event: Wire, builder: &mut RunBuilder) {
        let Some(specifications) = event.by_number::<8>()[7] else { return };
        for (number, list) in [(2, &mut self.queues), (3, &mut self.stages)] {
            let names = specifications.repeated(number).map(|entry| intern(entry.by_number::<2>()[1], builder));
            *list = Some(names.collect::<Vec<_>>()).filter(|names| !names.is_empty()).unwrap_or(std::mem::take(list));
        }
    }

    /// A `GpuCounterEvent`.
    pub fn read_counters(&mut self, event: Wire, ts: i64, sequence: &mut Sequence, builder: &mut RunBuilder) {
        let [_, _, _, gpu, descriptor] = event.by_number();
        let counters = match descriptor {
            None => &self.counters,
            Some(id) => {
                if !sequence.gpu_counters.contains_key(&id.unsigned()) {
                    let [_, _, descriptor, gpu] = or_default(sequence.message(interned::GPU_COUNTERS, id)).by_number();
                    let counters = counters_of(descriptor, gpu, builder);
                    sequence.gpu_counters.insert(id.unsigned(), counters);
                }
                &sequence.gpu_counters[&id.unsigned()]
            }
        };
        for value in event.repeated(2) {
            let [_, id, whole, fractional] = value.by_number();
            let Some(value) = whole.map(|whole| whole.signed() as f64).or(fractional.map(Wire::double)) else {
                continue;
            };
            let id = or_default(id).unsigned();
            // A ring buffer may have overwritten the descriptor.
            let unnamed =
                || Counter { name: name_on(gpu, &format!("GPU counter {id}"), builder), looks_forwards: false };
            self.values.entry(counters.get(&id).copied().unwrap_or_else(unnamed)).or_default().push((ts, value));
        }
    }

    /// In the model a value holds from its time on, so one that looks backwards moves to the time of the one before it.
    pub fn finish(self, builder: &mut RunBuilder) {
        for (counter, mut values) in self.values {
            let track = builder.track(TrackKey::new(TrackKind::Counter, counter.name, None));
            values.sort_by_key(|&(ts, _)| ts);
            for (place, &(ts, _)) in values.iter().enumerate() {
                let held = values.get(place + usize::from(!counter.looks_forwards));
                builder.counter(track, ts, held.map_or(f64::NAN, |&(_, value)| value));
            }
        }
    }
}

impl Importer<'_> {
    /// The kernel's `gpu_frequency`, or its `gpu_mem_total`, which is of the whole GPU when its pid is 0.
    pub(super) fn read_gpu_tracepoint(&mut self, kind: u32, message: Wire, ts: i64) {
        let (name, gpu, pid, value) = match message.by_number() {
            [_, gpu, kilohertz, _] if kind == number::GPU_FREQUENCY => ("GPU frequency (kHz)", gpu, None, kilohertz),
            [_, gpu, pid, bytes] => ("GPU memory (bytes)", gpu, pid.map(Wire::signed).filter(|&pid| pid != 0), bytes),
        };
        let name = name_on(gpu, name, self.events.builder);
        let name = self.events.builder.run.strings[name].to_owned();
        self.count(&name, pid, ts, or_default(value).unsigned() as f64);
    }

    /// A `GpuRenderStageEvent`. One with no id only describes queues and stages.
    pub(super) fn read_render_stage(&mut self, event: Wire, ts: Option<i64>, sequence: &Sequence) {
        let fields = event.by_number::<21>();
        let [_, Some(_), dur, queue, stage, ..] = fields else { return };
        let dur = or_default(dur).signed();
        let Some(ts) = self.usable(ts.filter(|ts| dur >= 0 && ts.checked_add(dur).is_some_and(is_in_range))) else {
            return;
        };
        let builder = &mut *self.events.builder;
        let mut name_of = |interned_id: Option<Wire>, id: Option<Wire>, listed: &[Option<StrId>], what| {
            let number = or_default(interned_id.or(id)).unsigned();
            let known = match interned_id {
                Some(id) => intern(sequence.string(interned::GPU_SPECIFICATION, id), builder),
                None => usize::try_from(number).ok().and_then(|place| *listed.get(place)?),
            };
            known.unwrap_or_else(|| builder.run.strings.intern(&format!("{what} {number}")))
        };
        let queue = name_of(fields[13], queue, &self.gpu.queues, "GPU queue");
        let stage = name_of(fields[14], stage, &self.gpu.stages, "Render stage");
        let name = fields[20].and_then(|id| sequence.text(interned::EVENT_NAME, id)).or(intern(fields[17], builder));
        let queue = builder.run.strings[queue].to_owned();
        let queue = name_on(fields[11], &queue, builder);

        let mut json = String::new();
        for (key, number) in
            [("context_id", 5), ("render_target", 8), ("render_pass", 9), ("submission_id", 10), ("command_buffer", 12)]
        {
            fields[number].into_iter().for_each(|id| add_member(&mut json, key, Ok(id.unsigned().into())));
        }
        for [_, key, value] in event.repeated(6).map(|extra| extra.by_number().map(or_default)) {
            add_member(&mut json, &key.text(), Err(value.bytes()));
        }
        let args = if json.is_empty() { ArgsId::NONE } else { builder.run.args.add((json + "}").as_bytes()) };
        let track = builder.track(TrackKey::new(TrackKind::Async, queue, None));
        let label = builder.run.labels.intern(Label::named(name.unwrap_or(stage)));
        builder.keep_unnested(track);
        builder.span(track, ts, Some(dur), label, args);
    }
}
