//! Everything that is open: runs on one time axis, with ids that are unique across them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::rc::Rc;

use tracedrop_base::{
    ProcessId, RunId, Selection, SessionRange, SessionTime, Settings, Shift, SliceRef, SourceId, ThreadId, TimeRange,
    TrackId,
};
use tracedrop_model::mesh::Mesh;
use tracedrop_model::{ProcessIx, Provenance, Run, Slice, SliceIx, SliceTrack, Source, ThreadIx, Track, TrackIx};

use crate::AnalysisCache;

/// Cloning is cheap: a change is made on a clone, which then replaces the original.
#[derive(Clone, Default)]
pub struct Trace {
    /// In the order of their tracks' ids.
    runs: Vec<OpenRun>,
    /// A source's id is its index.
    pub sources: Vec<Source>,
    /// Of the runs that are Akita simulations.
    pub meshes: BTreeMap<RunId, Mesh>,
    pub settings: Settings,
    /// What the Compare page sets this against. It has ids and a time axis of its own, and no other page sees it.
    pub baseline: Option<Rc<Trace>>,
    /// The views in the saved pages that were opened last, as JSON. An archive may hold several.
    pub saved_views: Rc<[String]>,
    pub cache: AnalysisCache,
    next_run: u32,
    next: FirstIds,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct FirstIds {
    process: u32,
    thread: u32,
    track: u32,
    slice: u64,
}

impl FirstIds {
    /// For a run that starts with these ids: that of each track's first slice, and those that follow its own.
    fn after(self, run: &Run) -> (Rc<[u64]>, Self) {
        let mut slice = self.slice;
        let first_slices = run.tracks.iter().map(|track| {
            slice += track.slice_rows() as u64;
            slice - track.slice_rows() as u64
        });
        let first_slices = first_slices.collect();
        let process = self.process + run.processes.len() as u32;
        let (thread, track) = (self.thread + run.threads.len() as u32, self.track + run.tracks.len() as u32);
        (first_slices, Self { process, thread, track, slice })
    }

    /// Leaves ids unused for a run that may grow.
    fn with_room(self) -> Self {
        Self {
            process: self.process + (1 << 10),
            thread: self.thread + (1 << 14),
            track: self.track + (1 << 14),
            slice: self.slice + (1 << 28),
        }
    }

    fn max(self, other: Self) -> Self {
        Self {
            process: self.process.max(other.process),
            thread: self.thread.max(other.thread),
            track: self.track.max(other.track),
            slice: self.slice.max(other.slice),
        }
    }
}

#[derive(Clone)]
pub struct OpenRun {
    pub id: RunId,
    pub run: Rc<Run>,
    /// The title to show: [`Run::name`], with whatever tells it from the other open runs of that name.
    pub name: String,
    /// Users see the runs in the order of this number.
    pub listed_at: u32,
    /// Runs with the same number share a clock.
    pub clock: u32,
    /// For a query's track, the recording that its rows are of. The two have one place on the time axis.
    pub follows: Option<RunId>,
    /// The time on this run's clock that is drawn at zero, unless the user moves it.
    origin: i64,
    moved_by: i64,
    first: FirstIds,
    /// The ids from `first` up to these are its own, whether it uses them or not.
    limit: FirstIds,
    /// SQL's id of each track's first slice.
    first_slices: Rc<[u64]>,
}

#[derive(Clone, Copy)]
pub struct OpenTrack<'a> {
    pub id: TrackId,
    pub run: &'a OpenRun,
    pub track: &'a Track,
    /// SQL's id of slice 0 of this track; the others follow.
    pub first_slice_id: u64,
}

impl Deref for OpenRun {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

impl OpenRun {
    /// Where this run lies on the shared axis.
    #[inline]
    pub fn shift(&self) -> Shift {
        Shift::placing(self.origin, SessionTime(self.moved_by))
    }

    /// A range of session time on this run's own clock; `None` is all time.
    pub fn own_time(&self, range: Option<SessionRange>) -> TimeRange {
        range.map_or(TimeRange::ALL, |range| self.shift().to_own(range))
    }

    /// For a query's track, the name of the query, which may have given a track to each of several recordings.
    pub fn query_name(&self) -> Option<Cow<'_, str>> {
        self.tracks.first().filter(|_| self.is_from_query).map(|track| self.track_name(track))
    }

    pub(crate) fn has_ids_of(&self, other: &Self) -> bool {
        self.first == other.first
    }

    pub fn process_id(&self, process: ProcessIx) -> ProcessId {
        ProcessId(self.first.process + process.0)
    }

    pub fn thread_id(&self, thread: ThreadIx) -> ThreadId {
        ThreadId(self.first.thread + thread.0)
    }

    pub fn track(&self, track: TrackIx) -> OpenTrack<'_> {
        OpenTrack {
            id: TrackId(self.first.track + track.0),
            run: self,
            track: &self.tracks[track.index()],
            first_slice_id: self.first_slices[track.index()],
        }
    }

    pub fn open_tracks(&self) -> impl Iterator<Item = OpenTrack<'_>> {
        (0..self.tracks.len() as u32).map(|track| self.track(TrackIx(track)))
    }

    pub fn slice_ref(&self, slice: SliceIx) -> SliceRef {
        SliceRef { track: self.track(slice.track).id, index: slice.index }
    }

    /// SQL's `slice.id`.
    pub fn slice_id(&self, slice: SliceIx) -> u64 {
        self.first_slices[slice.track.index()] + u64::from(slice.index)
    }
}

impl OpenTrack<'_> {
    pub fn ix(&self) -> TrackIx {
        TrackIx(self.id.0 - self.run.first.track)
    }
}

impl Trace {
    /// In the order of their tracks' ids. That is not the order of their own, once a run has been numbered anew.
    pub fn runs(&self) -> &[OpenRun] {
        &self.runs
    }

    pub fn run(&self, id: RunId) -> Option<&OpenRun> {
        self.runs.iter().find(|run| run.id == id)
    }

    pub fn tracks(&self) -> impl Iterator<Item = OpenTrack<'_>> {
        self.runs.iter().flat_map(OpenRun::open_tracks)
    }

    pub fn track(&self, id: TrackId) -> Option<OpenTrack<'_>> {
        let run = self.runs[..self.runs.partition_point(|run| run.first.track <= id.0)].last()?;
        let track = TrackIx(id.0 - run.first.track);
        (track.index() < run.tracks.len()).then(|| run.track(track))
    }

    /// The slice tracks that statistics of `selection` cover: those it names, or else all that were recorded.
    pub fn selected_tracks(&self, selection: &Selection) -> Vec<(OpenTrack<'_>, &SliceTrack)> {
        let tracks: Vec<_> = match &selection.tracks {
            Some(ids) => ids.iter().filter_map(|&id| self.track(id)).collect(),
            None => self.tracks().filter(|open| open.track.provenance == Provenance::Recorded).collect(),
        };
        tracks.into_iter().filter_map(|open| Some((open, open.track.slices()?))).collect()
    }

    pub fn slice(&self, slice: SliceRef) -> Option<(OpenTrack<'_>, &Slice)> {
        let open = self.track(slice.track)?;
        Some((open, open.track.slices()?.get(slice.index)?))
    }

    /// The slice with SQL's `slice.id`.
    pub fn slice_by_id(&self, id: u64) -> Option<SliceRef> {
        let run = self.runs[..self.runs.partition_point(|run| run.first.slice <= id)].last()?;
        let open = run.track(TrackIx(run.first_slices.partition_point(|&first| first <= id).checked_sub(1)? as u32));
        let index = id - open.first_slice_id;
        (index < open.track.slice_rows() as u64).then_some(SliceRef { track: open.id, index: index as u32 })
    }

    /// Those that are not closed.
    pub fn sources(&self) -> impl Iterator<Item = (SourceId, &Source)> {
        (0..).map(SourceId).zip(&self.sources).filter(|(_, source)| !source.is_closed)
    }

    /// In session time, covering every event.
    pub fn range(&self) -> Option<SessionRange> {
        self.runs.iter().filter_map(|run| Some(run.shift().to_session(run.range?))).reduce(SessionRange::union)
    }

    /// Call [`Self::line_up`] after the last.
    pub fn add_run(&mut self, run: Run) -> RunId {
        let id = RunId(self.next_run);
        self.next_run += 1;
        let open = self.number(id, run);
        self.runs.push(open);
        id
    }

    /// Gives what `run` holds ids that have never been used.
    fn number(&mut self, id: RunId, run: Run) -> OpenRun {
        let first = self.next;
        let (first_slices, end) = first.after(&run);
        self.next = if run.may_grow { end.with_room() } else { end };
        let (name, run, limit) = (run.name.clone(), Rc::new(run), self.next);
        let (listed_at, follows) = (id.0, None);
        OpenRun { id, run, name, listed_at, clock: 0, follows, origin: 0, moved_by: 0, first, limit, first_slices }
    }

    /// The run keeps its id, its title and its place on the time axis. Its processes, threads, tracks and slices keep
    /// their ids too if `run` has them all in the same places, and there are ids left for any that it adds.
    pub fn replace_run(&mut self, id: RunId, run: Run) {
        let Some(index) = self.runs.iter().position(|open| open.id == id) else { return };
        let open = &mut self.runs[index];
        let (first_slices, end) = open.first.after(&run);
        let limit = open.limit.max(end);
        if run.starts_with(open) && (limit == open.limit || open.limit == self.next) {
            (open.run, open.first_slices, open.limit) = (Rc::new(run), first_slices, limit);
            self.next = self.next.max(limit);
        } else {
            let OpenRun { name, listed_at, clock, origin, moved_by, .. } = self.runs.remove(index);
            let renumbered = OpenRun { name, listed_at, clock, origin, moved_by, ..self.number(id, run) };
            self.runs.push(renumbered);
        }
    }

    /// Its ids are not used again, and the other runs stay where they are on the time axis.
    pub fn remove_run(&mut self, id: RunId) {
        self.runs.retain(|run| run.id != id);
        self.runs.iter_mut().for_each(|run| _ = run.follows.take_if(|leader| *leader == id));
        self.meshes.remove(&id);
    }

    pub fn set_title(&mut self, id: RunId, title: String) {
        if let Some(run) = self.runs.iter_mut().find(|run| run.id == id) {
            run.name = title;
        }
    }

    /// Lists these runs in this order, in the places that they have now.
    pub fn arrange_runs(&mut self, order: &[RunId]) {
        let wanted: BTreeMap<_, _> = order.iter().zip(0..).collect();
        let mut runs = Vec::from_iter(self.runs.iter_mut().filter(|run| wanted.contains_key(&run.id)));
        let places = BTreeSet::from_iter(runs.iter().map(|run| run.listed_at));
        runs.sort_by_key(|run| wanted[&run.id]);
        runs.into_iter().zip(places).for_each(|(run, place)| run.listed_at = place);
    }

    pub fn set_shift(&mut self, id: RunId, shift: Shift) {
        /// Keeps every shifted time within an `i64`.
        const FURTHEST: i64 = 1 << 58;
        let id = self.run(id).and_then(|run| run.follows).unwrap_or(id);
        for run in self.runs.iter_mut().filter(|run| run.id == id || run.follows == Some(id)) {
            run.moved_by = shift.to_session(run.origin).0.clamp(-FURTHEST, FURTHEST);
        }
    }

    /// From now on the query's track `id` lies where the recording `leader` does.
    pub fn follow(&mut self, id: RunId, leader: RunId) {
        let recording = self.run(leader).filter(|run| !run.is_from_query);
        let Some(&OpenRun { clock, origin, moved_by, .. }) = recording else { return };
        if let Some(run) = self.runs.iter_mut().find(|run| run.id == id && run.is_from_query) {
            (run.follows, run.clock, run.origin, run.moved_by) = (Some(leader), clock, origin, moved_by);
        }
    }

    /// Files do not name their clocks, so runs are taken to share one when they lie near each other: within a minute, or
    /// ten times their length. Each clock is drawn from its first event, or a run since boot and one since 1970 would be
    /// two dots decades apart.
    pub fn line_up(&mut self) {
        const MINUTE: i64 = 60_000_000_000;
        let mut timed: Vec<_> = self.runs.iter_mut().filter_map(|run| Some((run.range?, run))).collect();
        timed.sort_by_key(|(range, _)| range.start);
        let mut clocks: Vec<TimeRange> = Vec::new();
        for (range, run) in timed {
            let reach = |clock: &TimeRange| clock.duration().max(range.duration()).saturating_mul(10).max(MINUTE);
            match clocks.last_mut() {
                Some(clock) if range.start.saturating_sub(clock.end) <= reach(clock) => *clock = clock.union(range),
                _ => clocks.push(range),
            }
            run.clock = clocks.len() as u32 - 1;
            run.origin = clocks[run.clock as usize].start;
        }
        for (id, leader) in Vec::from_iter(self.runs.iter().filter_map(|run| Some((run.id, run.follows?)))) {
            self.follow(id, leader);
        }
    }
}
