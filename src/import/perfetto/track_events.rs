//! `TrackEvent`: slices, instants, counters and flows. See Perfetto's track_event_event_importer.h for how each finds its track.

use rustc_hash::FxHashMap;
use tracedrop_model::build::{Edge, FlowId, FlowLink, is_in_range};
use tracedrop_model::{ArgsId, Label, OsId, ProblemKind, StrId, TrackIx};

use super::Importer;
use super::annotations::Annotations;
use super::clocks::MONOTONIC;
use super::legacy::Legacy;
use super::sequence::{Sequence, interned};
use super::unread::Part;
use crate::protobuf::Wire;

const BEGIN: u64 = 1;
const END: u64 = 2;
const INSTANT: u64 = 3;
const COUNTER: u64 = 4;
const STATE: u64 = 5;
/// Our type for the legacy phase `X`, which has none in Perfetto.
const COMPLETE: u64 = u64::MAX;

const EMPTY_EVENT: ProblemKind = ProblemKind {
    name: "malformed_event",
    message: "A track event has no known type, or is a counter with no value. It was skipped.",
};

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

/// The state that each track of states is in.
pub type States = FxHashMap<TrackIx, StrId>;

impl Importer<'_> {
    pub(super) fn read_track_event(&mut self, event: Wire, mut ts: Option<i64>, sequence: &mut Sequence) {
        let Scratch { json, flows, counter_tracks, counter_values } = &mut self.scratch;
        json.clear();
        json.push('{');
        flows.clear();
        counter_tracks.iter_mut().for_each(Vec::clear);
        counter_values.iter_mut().for_each(Vec::clear);
        let strings = &mut self.events.builder.run.strings;
        let (mut kind, mut track, mut value, mut legacy) = (0, sequence.default_track, None, None);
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
                        label.category = Some(label.category.map_or(category, |earlier| {
                            let join = || strings.intern(&format!("{},{}", &strings[earlier], &strings[category]));
                            *self.joined_categories.entry((earlier, category)).or_insert_with(join)
                        }));
                    }
                }
                30 => value = Some(field.signed() as f64),
                44 => value = Some(field.double()),
                31 => counter_tracks[0].extend(field.varints()),
                45 => counter_tracks[1].extend(field.varints()),
                12 => counter_values[0].extend(field.varints().map(|value| value as i64 as f64)),
                46 => counter_values[1].extend(field.fixed64s().map(f64::from_bits)),
                36 => flows.extend(field.varints().map(|id| (id, FlowLink::Passes))),
                47 => flows.extend(field.fixed64s().map(|id| (id, FlowLink::Passes))),
                42 => flows.extend(field.varints().map(|id| (id, FlowLink::Ends))),
                48 => flows.extend(field.fixed64s().map(|id| (id, FlowLink::Ends))),
                1 => ts = sequence.advance_thread_clock(field.signed(), &self.clocks),
                16 if field.signed() != 0 => {
                    ts = Some(self.clocks.trace_time(MONOTONIC, field.signed().saturating_mul(1000)));
                }
                6 => legacy = Some(Legacy::new(field)),
                16 => {}
                _ if (Annotations { json, sequence, strings }).add(number, field) => {}
                _ => self.unread.add(Part::EventField, number, self.offset),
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

        // The track 0 is no track. An event with a phase then belongs to its writer's thread, and one with a type to the whole trace.
        let uuid = track.unwrap_or(0);
        let mut thread = sequence.thread.filter(|_| track.is_none());
        if let Some(legacy) = legacy {
            let owner = self.tracks.owner(uuid, &self.tasks).filter(|_| uuid != 0);
            let writer = match (owner, sequence.thread) {
                (Some((pid, None)), Some(thread)) if thread.0 == pid => thread,
                (Some((pid, tid)), _) => (pid, tid.unwrap_or(0)),
                (None, thread) => thread.unwrap_or_default(),
            };
            let overridden = legacy.overridden(writer);
            // The JSON importer knows only threads' own tracks, and one flow on a slice.
            let has_flow_ids = self.scratch.flows.len() > usize::from(legacy.flow().is_some());
            match type_of(&legacy)
                .filter(|_| has_flow_ids || !legacy.has_wide_scope() && (kind != 0 || self.tracks.is_child(uuid)))
            {
                Some(same) => (kind, thread) = (same, overridden.or(sequence.thread.filter(|_| uuid == 0))),
                None if legacy.phase == 0 || kind == COUNTER => thread = overridden.or(thread),
                None => {
                    let ids = overridden.unwrap_or(writer);
                    return legacy.import(ts, ids, label, &self.scratch.json, self.offset, &mut self.events);
                }
            }
        }
        match (kind, value) {
            (COUNTER, Some(value)) => self.add_count(uuid, ts, value, sequence),
            (BEGIN | END | INSTANT | COMPLETE | STATE, _) => {
                let builder = &mut *self.events.builder;
                let track = match thread {
                    Some((pid, tid)) => {
                        let thread = builder.thread_at(OsId::Number(pid), OsId::Number(tid), ts);
                        builder.thread_track(thread)
                    }
                    None => self.tracks.of_slices(uuid, ts, label.name, &self.tasks, builder),
                };
                if kind == STATE {
                    self.change_state(track, ts, label)
                } else {
                    self.add_slice_event(kind, track, ts, legacy.and_then(|legacy| legacy.dur()), label)
                }
            }
            _ => self.problem(EMPTY_EVENT),
        }
    }

    /// A state lasts until the track's next one. One with no name leaves the track empty.
    fn change_state(&mut self, track: TrackIx, ts: i64, label: Label) {
        let earlier = self.states.insert(track, label.name).unwrap_or(StrId::EMPTY);
        if earlier != label.name && earlier != StrId::EMPTY {
            let unnamed = self.events.builder.run.labels.intern(Label::named(StrId::EMPTY));
            self.events.builder.edge(track, Edge::end(ts, unnamed, ArgsId::NONE, self.offset));
        }
        if earlier != label.name && label.name != StrId::EMPTY {
            self.add_slice_event(BEGIN, track, ts, None, label);
        }
    }

    #[inline]
    fn add_slice_event(&mut self, kind: u64, track: TrackIx, ts: i64, dur: Option<i64>, label: Label) {
        let (builder, Scratch { json, flows, .. }) = (&mut *self.events.builder, &self.scratch);
        let args = if json == "{}" && flows.is_empty() { ArgsId::NONE } else { builder.run.args.add(json.as_bytes()) };
        for &(id, link) in flows {
            let id = FlowId::wide(id, &mut builder.run.strings);
            builder.flow_anchor(args, ts, id, link, self.offset);
        }
        let label = builder.run.labels.intern(label);
        match kind {
            BEGIN => builder.edge(track, Edge::begin(ts, label, args, self.offset)),
            END => builder.edge(track, Edge::end(ts, label, args, self.offset)),
            COMPLETE => {
                let dur = dur.filter(|&dur| dur >= 0 && ts.checked_add(dur).is_some_and(is_in_range));
                builder.span(track, ts, dur, label, args);
            }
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
        let (track, counter) = self.tracks.of_counter(uuid, ts, &self.tasks, self.events.builder);
        let mut value = value * counter.multiplier;
        if counter.is_incremental {
            value = *sequence.totals.entry(uuid).and_modify(|total| *total += value).or_insert(value);
        }
        self.events.builder.counter(track, ts, value);
    }
}

/// The type of track event that means the same as a legacy event's phase, if there is one.
fn type_of(legacy: &Legacy) -> Option<u64> {
    match legacy.phase {
        b'B' => Some(BEGIN),
        b'E' => Some(END),
        b'i' | b'I' | b'R' => Some(INSTANT),
        b'X' => Some(COMPLETE),
        _ => None,
    }
}
