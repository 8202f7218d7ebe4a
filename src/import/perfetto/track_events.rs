//! `TrackEvent`: slices, instants, counters and flows.

use tracedrop_model::build::{Edge, FlowId, FlowLink};
use tracedrop_model::{ArgsId, Label, OsId, StrId, TrackIx};

use super::Importer;
use super::annotations::Annotations;
use super::clocks::MONOTONIC;
use super::legacy::Legacy;
use super::sequence::{Sequence, interned};
use crate::protobuf::Wire;

const BEGIN: u64 = 1;
const END: u64 = 2;
const INSTANT: u64 = 3;
const COUNTER: u64 = 4;

/// Each further category interns the whole list again.
const LONGEST_CATEGORIES: usize = 1 << 10;

/// Lists that one event fills and the next reuses.
#[derive(Default)]
pub struct Scratch {
    json: String,
    flows: Vec<(u64, FlowLink)>,
    /// The tracks and the values of extra counters: whole ones, then fractional ones.
    counter_tracks: [Vec<u64>; 2],
    counter_values: [Vec<f64>; 2],
}

impl Importer<'_> {
    pub(super) fn read_track_event(&mut self, event: Wire, mut ts: Option<i64>, sequence: &mut Sequence) {
        let Scratch { json, flows, counter_tracks, counter_values } = &mut self.scratch;
        json.clear();
        json.push('{');
        flows.clear();
        counter_tracks.iter_mut().for_each(Vec::clear);
        counter_values.iter_mut().for_each(Vec::clear);
        let strings = &mut self.events.builder.run.strings;
        let (mut kind, mut track, mut value, mut legacy) = (0, sequence.default_track, 0.0, None);
        let mut label = Label::named(StrId::EMPTY);
        for (number, field) in event.fields() {
            match number {
                9 => kind = field.unsigned(),
                11 => track = Some(field.unsigned()),
                10 => label.name = sequence.text(interned::EVENT_NAME, field).unwrap_or(StrId::EMPTY),
                23 => label.name = strings.intern_bytes(field.bytes()),
                3 | 22 => {
                    let inline = (number == 22).then(|| strings.intern_bytes(field.bytes()));
                    let ids = field.varints().filter(|_| number == 3);
                    for category in
                        ids.filter_map(|id| sequence.text(interned::CATEGORY, Wire::Varint(id))).chain(inline)
                    {
                        if label.category.is_some_and(|earlier| strings[earlier].len() > LONGEST_CATEGORIES) {
                            break;
                        }
                        let joined =
                            label.category.map(|earlier| format!("{},{}", &strings[earlier], &strings[category]));
                        label.category = Some(joined.map_or(category, |joined| strings.intern(&joined)));
                    }
                }
                30 => value = field.signed() as f64,
                44 => value = field.double(),
                31 => counter_tracks[0].extend(field.varints()),
                45 => counter_tracks[1].extend(field.varints()),
                12 => counter_values[0].extend(field.varints().map(|value| value as i64 as f64)),
                46 => counter_values[1].extend(field.fixed64s().map(f64::from_bits)),
                36 => flows.extend(field.varints().map(|id| (id, FlowLink::Passes))),
                47 => flows.extend(field.fixed64s().map(|id| (id, FlowLink::Passes))),
                42 => flows.extend(field.varints().map(|id| (id, FlowLink::Ends))),
                48 => flows.extend(field.fixed64s().map(|id| (id, FlowLink::Ends))),
                1 | 16 => {
                    let from = if number == 1 { sequence.thread_clock_us } else { 0 };
                    let now = from.saturating_add(field.signed());
                    if number == 1 {
                        sequence.thread_clock_us = now;
                    }
                    ts = Some(self.clocks.trace_time(MONOTONIC, now.saturating_mul(1000)));
                }
                6 => legacy = Some(Legacy::new(field)),
                _ => Annotations { json, sequence, strings }.add(number, field),
            }
        }
        json.push('}');
        if let Some(legacy) = &legacy {
            label.name = legacy.name.and_then(|id| sequence.text(interned::EVENT_NAME, id)).unwrap_or(label.name);
            flows.extend(legacy.flow());
        }
        // Metadata has a time of 0, which converts to anything.
        let is_metadata = legacy.as_ref().is_some_and(|legacy| legacy.phase == b'M');
        let Some(ts) = (if is_metadata { Some(0) } else { self.usable(ts) }) else { return };
        self.read_extra_counters(ts, sequence);

        let owner = |importer: &Self| {
            let of_track = track.map(|track| importer.tracks.owner(track));
            of_track.or(sequence.thread.map(|(pid, tid)| (Some(pid), Some(tid)))).unwrap_or_default()
        };
        match (kind, legacy) {
            (COUNTER, _) => self.add_count(track.unwrap_or(0), ts, value, sequence),
            (BEGIN | END | INSTANT, legacy) => {
                let own_thread = legacy
                    .and_then(|legacy| legacy.overridden(owner(self)))
                    .or(sequence.thread.filter(|_| track.is_none()));
                let builder = &mut *self.events.builder;
                let track = match own_thread {
                    Some((pid, tid)) => {
                        let thread = builder.thread(OsId::Number(pid), OsId::Number(tid));
                        builder.thread_track(thread)
                    }
                    None => self.tracks.of_slices(track.unwrap_or(0), label.name, builder),
                };
                self.add_slice_event(kind, track, ts, label);
            }
            (_, Some(legacy)) => {
                let owner = owner(self);
                let ids = legacy.overridden(owner).unwrap_or((owner.0.unwrap_or(0), owner.1.unwrap_or(0)));
                legacy.import(ts, ids, label, &self.scratch.json, self.offset, &mut self.events);
            }
            _ => self.problem(super::UNREAD_PACKET),
        }
    }

    #[inline]
    fn add_slice_event(&mut self, kind: u64, track: TrackIx, ts: i64, label: Label) {
        let (builder, Scratch { json, flows, .. }) = (&mut *self.events.builder, &self.scratch);
        let args = if json == "{}" && flows.is_empty() { ArgsId::NONE } else { builder.run.args.add(json.as_bytes()) };
        for &(id, link) in flows {
            let id = FlowId::wide(id, &mut builder.run.strings);
            builder.flow_anchor(args, ts, id, link, self.offset);
        }
        // An end closes the innermost slice, whatever it is called.
        let label = builder.run.labels.intern(if kind == END { Label::named(StrId::EMPTY) } else { label });
        match kind {
            BEGIN => builder.edge(track, Edge::begin(ts, label, args, self.offset)),
            END => builder.edge(track, Edge::end(ts, label, args, self.offset)),
            _ => builder.instant(track, ts, label, args),
        }
    }

    #[inline]
    fn read_extra_counters(&mut self, ts: i64, sequence: &mut Sequence) {
        for kind in 0..2 {
            for index in 0..self.scratch.counter_values[kind].len() {
                let own = &self.scratch.counter_tracks[kind];
                let tracks = if own.is_empty() { &sequence.default_counters[kind] } else { own };
                if let Some(&track) = tracks.get(index) {
                    self.add_count(track, ts, self.scratch.counter_values[kind][index], sequence);
                }
            }
        }
    }

    #[inline]
    fn add_count(&mut self, uuid: u64, ts: i64, value: f64, sequence: &mut Sequence) {
        let (track, counter) = self.tracks.of_counter(uuid, self.events.builder);
        let mut value = value * counter.multiplier;
        if counter.is_incremental {
            value = *sequence.totals.entry(uuid).and_modify(|total| *total += value).or_insert(value);
        }
        self.events.builder.counter(track, ts, value);
    }
}
