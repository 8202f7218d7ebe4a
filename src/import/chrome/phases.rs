//! What each phase means.

use rustc_hash::FxHashMap;
use tracedrop_base::TrackKind;
use tracedrop_json::scan::{self, Scan, Stop};
use tracedrop_model::build::{
    AsyncKey, AsyncPhase, Edge, FlowId, FlowLink, FlowPhase, RunBuilder, TrackKey, UNFINISHED, is_in_range,
};
use tracedrop_model::{ArgsId, Label, OsId, ProblemKind, ProcessIx, Provenance, StrId, ThreadIx, TrackIx};

use super::counters::Series;
use super::event::{Event, Text, Time};
use super::names::Names;
use super::problems::*;
use super::samples::Samples;
use crate::ftrace::SystemTrace;

/// A `dur` of -1 µs means that the slice never ended.
const NEVER_ENDED: i64 = -1000;
/// The years 2001 to 2096, as nanoseconds since 1970.
const DATES: std::ops::Range<i64> = 1_000_000_000_000_000_000..4_000_000_000_000_000_000;

pub struct Importer<'a> {
    pub builder: &'a mut RunBuilder,
    pub system_trace: SystemTrace,
    pub saw_phase: bool,
    pub without_phase: u64,
    /// Of the current event.
    pub(super) offset: u64,
    pub(super) extras: Vec<u8>,
    pub(super) combined: Vec<u8>,
    pub(super) latest_category: StrId,
    pub(super) latest_thread: Option<((OsId, OsId), ThreadIx)>,
    pub(super) scoped_ids: FxHashMap<(FlowId, StrId, Option<ProcessIx>), FlowId>,
    pub(super) series: Series,
    pub(super) names: Names,
    pub(super) samples: Samples,
}

impl<'a> Importer<'a> {
    pub fn new(builder: &'a mut RunBuilder) -> Self {
        builder.distrust_time_zero();
        Self {
            builder,
            system_trace: SystemTrace::default(),
            saw_phase: false,
            without_phase: 0,
            offset: 0,
            extras: Vec::new(),
            combined: Vec::new(),
            latest_category: StrId::EMPTY,
            latest_thread: None,
            scoped_ids: FxHashMap::default(),
            series: Series::default(),
            names: Names::default(),
            samples: Samples::default(),
        }
    }

    pub fn finish(self) {
        self.samples.finish(self.builder);
        self.names.apply(self.builder);
        super::device_tracks::settle_ascend_tracks(self.builder);
        self.system_trace.finish(self.builder);
    }

    /// Imports the whole events that lead `bytes`, which start at `offset` in the file. Returns how many bytes that
    /// used, and `Ok` if they ended with the list's `]`.
    pub fn read_events(&mut self, bytes: &[u8], offset: u64, longest_event: usize) -> (usize, Scan<()>) {
        let mut at = 0;
        loop {
            let open = match scan::item(bytes, at) {
                Ok((b'{', open)) => open,
                Ok((b']', close)) => return (close + 1, Ok(())),
                Ok((_, other)) => return (other, Err(Stop::Malformed)),
                Err(stop) => return (bytes.len(), Err(stop)),
            };
            let mut event = Event::default();
            self.extras.clear();
            at = match event.scan(&bytes[..bytes.len().min(open + longest_event)], open, &mut self.extras) {
                Ok(end) => end,
                Err(stop) => return (open, Err(stop)),
            };
            self.offset = offset + open as u64;
            self.import(&event);
        }
    }

    /// For an event that was not scanned from JSON.
    pub fn import_at(&mut self, event: &Event, offset: u64) {
        // The same ids may mean another thread by now.
        (self.offset, self.latest_thread) = (offset, None);
        self.import(event);
    }

    pub(super) fn problem(&mut self, kind: ProblemKind) {
        self.builder.problems.add(kind, self.offset);
    }

    #[inline(always)]
    fn import(&mut self, event: &Event) {
        let phase = match event.phase.raw {
            [] if !event.has_keys => return,
            [] => {
                self.without_phase += 1;
                return self.problem(MISSING_PHASE);
            }
            [phase] => *phase,
            _ => 0,
        };
        self.saw_phase = true;
        match (phase, event.ts) {
            (b'M', _) => self.metadata(event),
            (b'X', Time::Nanoseconds(ts)) if is_in_range(ts) => self.complete(event, ts),
            (b'B' | b'E', Time::Nanoseconds(ts)) if is_in_range(ts) => self.begin_or_end(event, ts, phase == b'B'),
            (_, Time::Nanoseconds(ts)) if is_in_range(ts) => self.other_phase(event, ts, phase),
            _ => self.problem(BAD_TIMESTAMP),
        }
    }

    #[inline(never)]
    fn other_phase(&mut self, event: &Event, ts: i64, phase: u8) {
        match phase {
            b'i' | b'I' if event.name.raw == b"CpuProfile" => self.profile_event(event, ts),
            b'i' | b'I' | b'R' => self.instant(event, ts),
            b'c' => {
                event.args.into_iter().for_each(|args| self.system_trace.add_sync(ts, args));
                self.instant(event, ts);
            }
            b'C' => self.counter(event, ts),
            b's' | b't' | b'f' => self.flow(event, ts, phase),
            b'T' if event.id.or(event.id2).is_none() && event.dur != Time::Missing => self.thread_state(event, ts),
            b'b' | b'e' | b'n' | b'S' | b'T' | b'p' | b'F' => self.async_event(event, ts, phase),
            b'N' | b'O' | b'D' => self.object(event, ts, phase),
            b'P' => self.profile_event(event, ts),
            _ => {
                let example = || format!("The first has the phase {:?}.", String::from_utf8_lossy(event.phase.raw));
                self.builder.problems.add_many(UNKNOWN_PHASE, 1, Some(self.offset), example);
            }
        }
    }

    #[inline(always)]
    pub(super) fn thread_track(&mut self, event: &Event) -> TrackIx {
        let thread = self.thread(event);
        self.builder.thread_track(thread)
    }

    /// The arguments of a slice, through which a flow that is given on the slice itself finds it later.
    #[inline(always)]
    fn slice_args(&mut self, event: &Event, ts: i64) -> ArgsId {
        let args = self.args(event);
        if let Some(id) = event.bind_id.filter(|_| event.flow_in || event.flow_out) {
            let id = self.opaque_id(id);
            let link = match (event.flow_in, event.flow_out) {
                (true, true) => FlowLink::Passes,
                (true, false) => FlowLink::Enters,
                _ => FlowLink::Leaves,
            };
            self.builder.flow_anchor(args, ts, id, link, self.offset);
        }
        args
    }

    #[inline(always)]
    fn complete(&mut self, event: &Event, ts: i64) {
        if event.dur == Time::Missing && is_stray_flow_point(event) {
            return self.problem(STRAY_FLOW_EVENT);
        }
        let track = self.complete_track(event);
        if ts == 0 { self.complete_at_zero(event, track) } else { self.span(event, ts, track) }
    }

    #[cold]
    #[inline(never)]
    fn complete_at_zero(&mut self, event: &Event, track: TrackIx) {
        if event.name.raw.starts_with(b"Total ") && event.args.is_some_and(|args| args.get("avg ms").is_some()) {
            self.builder.run.tracks[track.index()].provenance = Provenance::Sums;
        }
        // Kineto subtracts a start that it does not know, which is 0, from an end that is a date.
        let dur = if matches!(event.dur, Time::Nanoseconds(dur) if DATES.contains(&dur)) {
            self.problem(DATE_AS_DURATION);
            Time::Nanoseconds(0)
        } else {
            event.dur
        };
        self.span(&Event { dur, ..*event }, 0, track);
    }

    #[inline(always)]
    fn span(&mut self, event: &Event, ts: i64, track: TrackIx) {
        let dur = match event.dur {
            Time::Nanoseconds(dur @ 0..) if ts.checked_add(dur).is_some_and(is_in_range) => Some(dur),
            unusual => self.unusual_duration(unusual),
        };
        let (label, args) = (self.label(event), self.slice_args(event, ts));
        self.builder.span(track, ts, dur, label, args);
    }

    #[cold]
    fn unusual_duration(&mut self, dur: Time) -> Option<i64> {
        let (problem, dur) = match dur {
            Time::Missing | Time::Nanoseconds(NEVER_ENDED) => (UNFINISHED, None),
            Time::Nanoseconds(..0) => (NEGATIVE_DURATION, Some(0)),
            _ => (BAD_DURATION, None),
        };
        self.problem(problem);
        dur
    }

    #[inline(always)]
    fn begin_or_end(&mut self, event: &Event, ts: i64, begins: bool) {
        let (track, label, args) = (self.thread_track(event), self.label(event), self.slice_args(event, ts));
        let edge =
            if begins { Edge::begin(ts, label, args, self.offset) } else { Edge::end(ts, label, args, self.offset) };
        self.builder.edge(track, edge);
    }

    fn events_track(&mut self, name: &str, process: Option<ProcessIx>) -> TrackIx {
        let name = self.builder.run.strings.intern(name);
        self.builder.track(TrackKey::new(TrackKind::Events, name, process))
    }

    fn instant(&mut self, event: &Event, ts: i64) {
        if is_stray_flow_point(event) {
            return self.problem(STRAY_FLOW_EVENT);
        }
        let track = match event.instant_scope.raw {
            b"g" => self.events_track("Global events", None),
            b"p" => {
                let process = self.process(event);
                self.events_track("Process events", Some(process))
            }
            _ => self.thread_track(event),
        };
        let (label, args) = (self.label(event), self.slice_args(event, ts));
        self.builder.instant(track, ts, label, args);
        match event.name.raw {
            b"TracingStartedInBrowser" => drop(self.builder.run.recording_start.get_or_insert(ts)),
            b"[memory]" => self.allocator_totals(event, ts),
            _ => {}
        }
    }

    fn object(&mut self, event: &Event, ts: i64, phase: u8) {
        let process = self.process(event);
        let track = self.events_track("Objects", Some(process));
        let moment = match phase {
            b'N' => "created",
            b'O' => "snapshot",
            _ => "destroyed",
        };
        let (label, args) = (self.label(event), self.args(event));
        let run = &mut self.builder.run;
        let label = run.labels.intern(Label { detail: Some(run.strings.intern(moment)), ..run.labels[label] });
        self.builder.instant(track, ts, label, args);
    }

    /// Perfetto's export reuses the phase of an async step for what the scheduler did with a thread.
    fn thread_state(&mut self, event: &Event, ts: i64) {
        let thread = self.thread(event);
        let name = Some(self.builder.run.strings.intern("Thread state"));
        let track =
            self.builder.track(TrackKey { kind: TrackKind::ThreadState, name, ..self.builder.thread_key(thread) });
        self.span(event, ts, track);
    }

    fn flow(&mut self, event: &Event, ts: i64, phase: u8) {
        let Some(id) = self.scoped_id(event) else { return self.problem(MISSING_ID) };
        let label = Label { category: self.category(event), ..Label::named(self.text(event.name)) };
        // Old Chrome wrote these categories before there was `bp`.
        let is_old_chrome =
            || ["input", "ipc.flow"].iter().any(|part| self.builder.run.strings[self.latest_category].contains(part));
        let phase = match phase {
            b's' => FlowPhase::Start,
            b't' => FlowPhase::Step,
            _ if event.binding_point.raw == b"e" || label.category.is_some() && is_old_chrome() => FlowPhase::EndWithin,
            _ => FlowPhase::EndAtNext,
        };
        let (label, thread) = (self.builder.run.labels.intern(label), self.thread(event));
        self.builder.flow_point(thread, ts, id, label, phase, self.offset);
    }

    fn async_event(&mut self, event: &Event, ts: i64, phase: u8) {
        let Some(id) = self.scoped_id(event) else { return self.problem(MISSING_ID) };
        let (process, mut label, args) = (self.process(event), self.label(event), self.slice_args(event, ts));
        let own = self.builder.run.labels[label];
        let is_nestable = matches!(phase, b'b' | b'e' | b'n');
        let namespace = if is_nestable { own.category.unwrap_or(StrId::EMPTY) } else { own.name };
        if let (b'T' | b'p', Some(step)) = (phase, event.args.and_then(|args| args.get("step"))) {
            let name = self.text(Text::of(Some(step)));
            label = self.builder.run.labels.intern(Label { name, ..own });
        }
        let edge = if matches!(phase, b'e' | b'F') { Edge::end } else { Edge::begin }(ts, label, args, self.offset);
        let phase = match phase {
            b'n' => AsyncPhase::Instant,
            b'T' => AsyncPhase::StepInto,
            b'p' => AsyncPhase::StepPast,
            _ => AsyncPhase::Edge,
        };
        self.builder.async_event(AsyncKey { namespace, id }, phase, process, edge);
    }
}

/// msServiceProfiler turns a request's events into flow points by changing their phase, and forgets a lone one.
fn is_stray_flow_point(event: &Event) -> bool {
    event.id.is_some_and(|id| event.name.raw.strip_prefix(b"flow_") == Some(id.bare()))
}
