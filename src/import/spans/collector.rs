//! Gathers the spans of one run, and gives each the track of its service.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use tracedrop_base::TrackKind;
use tracedrop_json::Value;
use tracedrop_model::build::{RunBuilder, Span, TrackKey, is_in_range, place_spans};
use tracedrop_model::spans::{ERROR_COLOR, LLM_REQUEST, TRACK};
use tracedrop_model::{Encoding, Label, OsId, Pace, ProblemKind, Problems, Run, StrId, TrackIx};

use super::draft::{Contents, Draft, Status};

/// What OpenTelemetry's SDKs call a service that was given no name.
const UNKNOWN_SERVICE: &str = "unknown_service";

const NO_TIME: ProblemKind =
    ProblemKind { name: "span_without_time", message: "A span has no usable start or end. It was skipped." };
const NEGATIVE_LENGTH: ProblemKind =
    ProblemKind { name: "negative_duration", message: "A span ends before it starts. It was given no length." };
const MALFORMED_ID: ProblemKind = ProblemKind {
    name: "malformed_span_id",
    message: "A span has an id that is neither hexadecimal nor base64. A number made from it is shown in its place.",
};
const REPEATED: ProblemKind = ProblemKind {
    name: "repeated_span",
    message: "A span is in more than one batch, as after an export was retried. It was loaded once.",
};

/// The place of a service in a file. Jaeger names a span's service only after the span, and OTLP may.
#[derive(Clone, Copy, Default)]
pub struct Slot(u32);

#[derive(Default)]
pub struct Collector {
    pub has_nanoseconds: bool,
    builder: RunBuilder,
    /// Sorted by their ids at the end of each file. Until they become a run, they have a slot in place of a track.
    spans: Vec<Span>,
    slots: Vec<Option<TrackIx>>,
    /// By the resource's attributes. A collector repeats them on every line.
    tracks: FxHashMap<Vec<u8>, TrackIx>,
}

impl Collector {
    pub fn new_slot(&mut self) -> Slot {
        self.slots.push(None);
        Slot(self.slots.len() as u32 - 1)
    }

    pub fn intern(&mut self, text: &str) -> Option<StrId> {
        (!text.is_empty()).then(|| self.builder.run.strings.intern(text))
    }

    /// Says which service, on which host, the spans of `slot` are from.
    pub fn describe(&mut self, slot: Slot, resource: &Contents) {
        let track = self.tracks.get(&resource.0).copied().unwrap_or_else(|| {
            let track = self.track_of(resource);
            self.tracks.insert(resource.0.clone(), track);
            track
        });
        self.slots[slot.0 as usize] = Some(track);
    }

    fn track_of(&mut self, resource: &Contents) -> TrackIx {
        let mut json = Vec::new();
        resource.close_into(b"{}", &mut json);
        let (attributes, builder) = (Value::new(&json).object(), &mut self.builder);
        let service = attributes.get("service.name").map_or(UNKNOWN_SERVICE.into(), Value::text);
        let host = attributes.get("host.name").or(attributes.get("hostname"));
        let on_host = host.map(|host| format!(" on {}", host.text())).unwrap_or_default();
        let pid = OsId::Text(builder.run.strings.intern(&service));
        let (name, process) = (builder.run.strings.intern(&format!("{TRACK}{on_host}")), builder.process(pid));
        let known = builder.run.tracks.len();
        let track = builder.track(TrackKey::new(TrackKind::Async, name, Some(process)));
        if track.index() == known {
            // With an entry for each attribute, a saved page can leave out a command line and keep the rest.
            for (key, value) in Value::new(&json).members().filter(|(key, _)| key != "service.name") {
                builder.run.metadata.push((format!("{service}{on_host}: {key}"), builder.run.args.add(value.raw())));
            }
        }
        track
    }

    /// `scope` is the library that made the span.
    pub fn add(&mut self, draft: &mut Draft, slot: Slot, scope: Option<StrId>, offset: u64) {
        let RunBuilder { run, problems, .. } = &mut self.builder;
        // Times count from 1970, and protobuf has 0 for one that was left out.
        let [Some(start), Some(end)] = [draft.start, draft.end].map(|ts| ts.filter(|&ts| ts > 0 && is_in_range(ts)))
        else {
            return problems.add(NO_TIME, offset);
        };
        if end < start {
            problems.add(NEGATIVE_LENGTH, offset);
        }
        if draft.has_malformed_id {
            problems.add(MALFORMED_ID, offset);
        }
        let label = Label {
            category: if draft.is_llm_request() { Some(run.strings.intern(LLM_REQUEST)) } else { scope },
            color: (draft.status == Status::Error).then(|| run.strings.intern(ERROR_COLOR)),
            ..Label::named(run.strings.intern(&draft.name))
        };
        let (label, args, dur) = (run.labels.intern(label), run.args.add(draft.arguments()), (end - start).max(0));
        self.spans.push(Span { ids: draft.ids, track: TrackIx(slot.0), start, dur, label, args });
        self.builder.cover(start);
        self.builder.cover(start + dur);
    }

    /// Returns the problems of the file's spans.
    pub fn end_file(&mut self) -> Problems {
        for index in 0..self.spans.len() {
            let slot = Slot(self.spans[index].track.0);
            if self.slots[slot.0 as usize].is_none() {
                self.describe(slot, &Contents::default());
            }
        }
        let with_repeats = self.spans.len();
        self.spans.sort_unstable_by_key(|span| (span.ids, span.start, span.args));
        // Zipkin's clients and servers share an id for a call, so the id alone does not make a span the same.
        let identity = |span: &Span| (span.ids, self.slots[span.track.index()], span.start / 1000);
        self.spans.dedup_by(|later, earlier| {
            later.ids.span != 0 && later.track != earlier.track && identity(later) == identity(earlier)
        });
        if self.spans.len() < with_repeats {
            self.builder.problems.add_many(REPEATED, (with_repeats - self.spans.len()) as u64, None, String::new);
        }
        std::mem::take(&mut self.builder.problems)
    }

    pub fn traces(&self) -> impl Iterator<Item = [u64; 2]> {
        self.spans
            .chunk_by(|a, b| a.ids.trace == b.ids.trace)
            .map(|spans| spans[0].ids.trace)
            .filter(|&trace| trace != [0; 2])
    }

    /// The same for every encoding of these spans, so it has their times only to the microsecond.
    pub fn fingerprint(&self) -> u64 {
        let hash =
            |span: &Span| FxBuildHasher.hash_one((span.ids.trace, span.ids.span, span.start / 1000, span.dur / 1000));
        self.spans.iter().map(hash).fold(0, u64::wrapping_add)
    }

    pub async fn into_run(mut self, pace: &Pace) -> Run {
        let encoding = Encoding { fingerprint: self.fingerprint(), richness: self.has_nanoseconds.into() };
        for span in &mut self.spans {
            span.track = self.slots[span.track.index()].expect("its file has ended");
        }
        let (mut run, _) = self.builder.finish(pace).await;
        place_spans(&mut run, &self.spans, pace).await;
        Run { encoding: Some(encoding), ..run }
    }
}
