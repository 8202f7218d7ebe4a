//! Builders that interpret what importers decode: thread identity, pairing, nesting and flows are written once, here.
//!
//! Events may come in any order. Times must lie within [`TIME_LIMIT`] of zero, which keeps all arithmetic on them safe.

mod async_slices;
mod flow_order;
mod flows;
pub mod kernel;
mod nesting;
mod pairing;
mod pending;
mod pid_reuse;
mod rows;
mod samples;
mod spans;
mod stacks;
mod unsorted;
mod zero_times;

use rustc_hash::FxHashMap;
use tracedrop_base::{TimeRange, TrackKind};

use self::async_slices::AsyncSlices;
pub use self::async_slices::{AsyncKey, AsyncPhase};
use self::flows::Flows;
pub use self::flows::{FlowId, FlowLink, FlowPhase};
use self::kernel::KernelEvents;
use self::nesting::{Frame, Interval};
use self::pairing::Pairing;
pub use self::pairing::{Edge, UNFINISHED};
use self::pending::PendingTrack;
use self::pid_reuse::PidReuse;
pub use self::samples::EventKey;
use self::samples::PendingEvent;
pub use self::spans::{Span, place_spans};
pub use self::stacks::StacksBuilder;
pub use self::unsorted::{Keyed, Unsorted};
use self::zero_times::ZeroTimes;
use crate::{
    ArgsId, LabelId, OsId, Pace, Point, ProblemKind, Problems, ProcessIx, Provenance, Run, StrId, Task, Thread,
    ThreadIx, Track, TrackData, TrackIx, outlined,
};

/// The year 2112, as nanoseconds since 1970.
pub const TIME_LIMIT: i64 = 4_500_000_000_000_000_000;

/// Whether the builders can take this time.
#[inline(always)]
pub fn is_in_range(ts: i64) -> bool {
    (-TIME_LIMIT..=TIME_LIMIT).contains(&ts)
}

const CLOCK_OUT_OF_RANGE: ProblemKind = ProblemKind {
    name: "clock_out_of_range",
    message: "The file's base time would put its events beyond the year 2112, and was ignored.",
};

/// What identifies a track.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TrackKey {
    pub kind: TrackKind,
    pub name: Option<StrId>,
    pub process: Option<ProcessIx>,
    pub thread: Option<ThreadIx>,
    pub provenance: Provenance,
}

impl TrackKey {
    /// A recorded track of a process, or of the whole run.
    pub fn new(kind: TrackKind, name: StrId, process: Option<ProcessIx>) -> Self {
        Self { kind, name: Some(name), process, thread: None, provenance: Provenance::Recorded }
    }
}

#[derive(Default)]
pub struct RunBuilder {
    /// Importers fill in names, strings, labels, arguments and metadata directly.
    pub run: Run,
    pub problems: Problems,
    pub stacks: StacksBuilder,
    pub kernel: KernelEvents,
    /// Added to every time when the run is finished, since a file may state it after its events.
    pub clock_offset: i64,
    processes: FxHashMap<OsId, ProcessIx>,
    threads: FxHashMap<(OsId, OsId), ThreadIx>,
    pid_reuse: PidReuse,
    thread_tracks: Vec<Option<TrackIx>>,
    tracks: FxHashMap<TrackKey, TrackIx>,
    pending: Vec<PendingTrack>,
    async_slices: AsyncSlices,
    flows: Flows,
    events: Vec<PendingEvent>,
    zero_times: Option<ZeroTimes>,
}

impl RunBuilder {
    pub fn process(&mut self, pid: OsId) -> ProcessIx {
        self.find_process(pid).unwrap_or_else(|| {
            let process = self.add_process(pid);
            *self.processes.entry(pid).or_insert(process)
        })
    }

    #[inline]
    pub fn thread(&mut self, pid: OsId, tid: OsId) -> ThreadIx {
        self.find_thread(pid, tid).unwrap_or_else(|| {
            let process = self.process(pid);
            let thread = self.add_thread(Some(process), tid);
            self.threads.insert((pid, tid), thread);
            thread
        })
    }

    /// A new thread, for importers that keep track of identity themselves because tids are reused.
    pub fn add_thread(&mut self, process: Option<ProcessIx>, tid: OsId) -> ThreadIx {
        self.run.threads.push(Thread { tid, process, name: default_name(tid), sort_index: None });
        self.thread_tracks.push(None);
        ThreadIx(self.run.threads.len() as u32 - 1)
    }

    pub fn find_process(&self, pid: OsId) -> Option<ProcessIx> {
        self.processes.get(&pid).copied()
    }

    #[inline]
    pub fn find_thread(&self, pid: OsId, tid: OsId) -> Option<ThreadIx> {
        self.threads.get(&(pid, tid)).copied()
    }

    /// A track of kind `Counter` takes points, and any other takes slices.
    pub fn track(&mut self, key: TrackKey) -> TrackIx {
        self.tracks.get(&key).copied().unwrap_or_else(|| {
            let track = self.add_track(key);
            self.tracks.insert(key, track);
            track
        })
    }

    /// A new track, even if another has the same key.
    pub fn add_track(&mut self, key: TrackKey) -> TrackIx {
        let TrackKey { kind, name, process, thread, provenance } = key;
        let data = TrackData::Slices(Default::default());
        self.run.tracks.push(Track { kind, name, process, thread, provenance, data });
        self.pending.push(PendingTrack::default());
        TrackIx(self.pending.len() as u32 - 1)
    }

    /// Makes every slice of `track` a root, also one that lies within another.
    pub fn keep_unnested(&mut self, track: TrackIx) {
        self.pending[track.index()].is_unnested = true;
    }

    pub fn is_unnested(&self, track: TrackIx) -> bool {
        self.pending[track.index()].is_unnested
    }

    /// The key of a thread's own track, from which those of its other tracks can be made.
    pub fn thread_key(&self, thread: ThreadIx) -> TrackKey {
        let process = self.run.threads[thread.index()].process;
        TrackKey {
            kind: TrackKind::Thread,
            name: None,
            process,
            thread: Some(thread),
            provenance: Provenance::Recorded,
        }
    }

    #[inline]
    pub fn thread_track(&mut self, thread: ThreadIx) -> TrackIx {
        self.thread_tracks[thread.index()].unwrap_or_else(|| {
            let track = self.track(self.thread_key(thread));
            *self.thread_tracks[thread.index()].insert(track)
        })
    }

    /// Widens the run's range to include `ts`. The methods that add events do this themselves.
    #[inline]
    pub fn cover(&mut self, ts: i64) {
        let range = self.run.range.get_or_insert(TimeRange::new(ts, ts));
        *range = range.union(TimeRange::new(ts, ts));
    }

    /// A slice whose length is known, or with `None` one that never ended. `dur` is not negative.
    #[inline]
    pub fn span(&mut self, track: TrackIx, start: i64, dur: Option<i64>, label: LabelId, args: ArgsId) {
        self.cover_event(start, dur.unwrap_or(0), dur.is_none().into());
        self.pending[track.index()].add_span(Interval { start, dur: dur.unwrap_or(Interval::UNFINISHED), label, args });
    }

    #[inline]
    pub fn instant(&mut self, track: TrackIx, ts: i64, label: LabelId, args: ArgsId) {
        self.cover_event(ts, 0, 0);
        self.pending[track.index()].instants.push(Interval { start: ts, dur: Interval::INSTANT, label, args });
    }

    /// A begin or an end on the track's stack.
    #[inline]
    pub fn edge(&mut self, track: TrackIx, edge: Edge) {
        self.cover_event(edge.ts, 0, if edge.is_end() { -1 } else { 1 });
        self.pending[track.index()].edges.push(edge);
    }

    /// A value that is not finite is a gap.
    #[inline]
    pub fn counter(&mut self, track: TrackIx, ts: i64, value: f64) {
        self.cover_event(ts, 0, 0);
        self.pending[track.index()].points.push(Point { ts, value: if value.is_finite() { value } else { f64::NAN } });
    }

    /// Sorts, pairs and nests track by track, handing each track's memory on to the next.
    pub fn finish(self, pace: &Pace) -> Task<'_, (Run, Problems)> {
        outlined(self.arrange(pace))
    }

    async fn arrange(mut self, pace: &Pace) -> (Run, Problems) {
        self.cover_kernel_events();
        self.settle_zero_times();
        let frame = self.settle_clock();
        self.pending.iter_mut().for_each(PendingTrack::set_edges_aside);
        let run_queues = outlined(self.replay_kernel_events(frame, pace)).await;
        self.run.stacks = std::mem::take(&mut self.stacks).built;
        *self.run.sampled = outlined(samples::finish(std::mem::take(&mut self.events), frame.offset, pace)).await;
        let mut pairing = Pairing::new(self.run.strings.count());
        let pending = std::mem::take(&mut self.pending);
        for (index, pending) in pending.into_iter().enumerate() {
            self.run.tracks[index].data = if self.run.tracks[index].kind == TrackKind::Counter {
                TrackData::Counter(pending.into_points(frame).into())
            } else {
                TrackData::Slices(
                    pending.into_slices(frame, &mut pairing, &mut self.run, &mut self.problems, pace).await.into(),
                )
            };
        }
        outlined(self.async_slices.finish(frame, &mut pairing, &mut self.run, &mut self.problems, pace)).await;
        outlined(self.flows.bind(frame, &self.thread_tracks, &mut self.run, &mut self.problems, pace)).await;
        outlined(self.run.add_sample_tracks(pace)).await;
        outlined(kernel::tracks::draw(&mut self.run, run_queues, pace)).await;
        self.run.args.seal();
        (self.run, self.problems)
    }

    fn settle_clock(&mut self) -> Frame {
        let range = self.run.range.unwrap_or_default();
        let shifted = range.shifted(self.clock_offset);
        if shifted.start < -TIME_LIMIT || shifted.end > TIME_LIMIT {
            self.problems.add(CLOCK_OUT_OF_RANGE, None);
            self.clock_offset = 0;
        }
        self.run.range = self.run.range.map(|range| range.shifted(self.clock_offset));
        self.run.recording_start = self.run.recording_start.map(|ts| ts + self.clock_offset);
        Frame { offset: self.clock_offset, last: range.end }
    }
}

fn default_name(id: OsId) -> Option<StrId> {
    match id {
        OsId::Number(_) => None,
        OsId::Text(text) => Some(text),
    }
}
