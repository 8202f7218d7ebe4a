//! Slices that belong to an operation and not to a thread.
//!
//! Events pair and nest within their key. An outermost slice and all inside it are a *family*; families share a track by
//! process and name, each in a band of rows of its own while it lasts.

use rustc_hash::{FxHashMap, FxHashSet};
use tracedrop_base::TrackKind;

use super::nesting::{Frame, Interval, Nesting};
use super::pairing::{Edge, Pairing};
use super::rows::RowEnds;
use super::unsorted::{Keyed, Unsorted};
use super::zero_times::move_from_zero;
use super::{FlowId, RunBuilder};
use crate::{Column, Pace, Problems, ProcessIx, Provenance, Run, StrId, Track, TrackData};

/// Above this many names in one category, as with a name per request, the category names the track.
const MOST_TRACKS_IN_CATEGORY: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AsyncKey {
    /// What the id is unique within, such as a category.
    pub namespace: StrId,
    pub id: FlowId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsyncPhase {
    /// A begin or an end, as the edge says.
    Edge,
    Instant,
    /// A stage that lasts until the next step or end.
    StepInto,
    /// A stage that has lasted since the previous step or begin.
    StepPast,
}

#[derive(Clone, Copy)]
struct Event {
    key: AsyncKey,
    edge: Edge,
    process: ProcessIx,
    phase: AsyncPhase,
    /// Whether this is an end that directly follows its begin in the file.
    follows_begin: bool,
}

impl Keyed for Event {
    type Key = AsyncKey;

    fn key(&self) -> AsyncKey {
        self.key
    }
}

#[derive(Clone, Copy)]
struct Member {
    interval: Interval,
    family: u32,
}

impl Keyed for Member {
    type Key = <Interval as Keyed>::Key;

    fn key(&self) -> Self::Key {
        self.interval.key()
    }
}

#[derive(Default)]
pub(super) struct AsyncSlices {
    events: Unsorted<Event>,
    previous: Option<Event>,
}

impl RunBuilder {
    /// For an instant or a step, `edge` is a begin.
    pub fn async_event(&mut self, key: AsyncKey, phase: AsyncPhase, process: ProcessIx, edge: Edge) {
        self.cover_event(edge.ts, 0, if edge.is_end() { -1 } else { (phase == AsyncPhase::Edge).into() });
        let name = |edge: &Edge| self.run.labels[edge.label].name;
        let follows_begin = edge.is_end()
            && self.async_slices.previous.is_some_and(|begin| {
                let is_begin = begin.phase == AsyncPhase::Edge && !begin.edge.is_end();
                is_begin && begin.key == key && begin.edge.ts <= edge.ts && name(&begin.edge) == name(&edge)
            });
        let event = Event { key, edge, process, phase, follows_begin };
        self.async_slices.events.push(event);
        self.async_slices.previous = Some(event);
    }
}

impl AsyncSlices {
    pub fn move_from_zero(&mut self, to: i64) {
        move_from_zero(&mut self.events, to, |event| &mut event.edge.ts);
    }

    pub async fn finish(
        self,
        frame: Frame,
        pairing: &mut Pairing,
        run: &mut Run,
        problems: &mut Problems,
        pace: &Pace,
    ) {
        let mut members = Column::default();
        let mut roots = Vec::new();
        let mut events = self.events.into_sorted().peekable();
        let mut of_key = Vec::new();
        while let Some(first) = events.next() {
            of_key.clear();
            of_key.push(first);
            of_key.extend(std::iter::from_fn(|| events.next_if(|event| event.key == first.key)));
            let mut intervals = pair(&mut of_key, pairing, run, problems);
            intervals.sort_by_key(|(interval, _)| interval.key());
            let mut root_end = i64::MIN;
            for (interval, process) in intervals {
                if !interval.is_within(root_end) {
                    root_end = interval.end();
                    roots.push((process, run.labels[interval.label]));
                }
                members.push(Member { interval, family: roots.len() as u32 - 1 });
            }
            if pace.is_due(of_key.len()) {
                pace.pause().await;
            }
        }

        let mut names: FxHashMap<_, FxHashSet<StrId>> = FxHashMap::default();
        for (process, label) in &roots {
            let names = names.entry((process, label.category)).or_default();
            if names.len() <= MOST_TRACKS_IN_CATEGORY {
                names.insert(label.name);
            }
        }
        let mut track_numbers = FxHashMap::default();
        let mut tracks = Vec::new();
        let mut families = Vec::with_capacity(roots.len());
        for (process, label) in &roots {
            let name = match label.category {
                _ if names[&(process, label.category)].len() <= MOST_TRACKS_IN_CATEGORY => label.name,
                Some(category) => category,
                None => run.strings.intern("Async"),
            };
            let track = *track_numbers.entry((*process, name)).or_insert_with(|| {
                tracks.push((*process, name, Nesting::new(frame, 0), RowEnds::default()));
                tracks.len() - 1
            });
            families.push((track, None));
        }

        for Member { interval, family } in Unsorted::from(members).into_sorted() {
            let (track, band) = &mut families[family as usize];
            let (_, _, nesting, bands) = &mut tracks[*track];
            // The first of a family is its root.
            nesting.add(interval, *band.get_or_insert_with(|| bands.occupy(0, interval.start, interval.end())));
            if pace.is_due(1) {
                pace.pause().await;
            }
        }
        run.tracks.extend(tracks.into_iter().map(|(process, name, nesting, _)| Track {
            kind: TrackKind::Async,
            name: Some(name),
            process: Some(process),
            thread: None,
            provenance: Provenance::Recorded,
            data: TrackData::Slices(nesting.finish().into()),
        }));
    }
}

/// The intervals of one key's events, which are in file order, each with the process that began it.
fn pair(
    events: &mut [Event],
    pairing: &mut Pairing,
    run: &mut Run,
    problems: &mut Problems,
) -> Vec<(Interval, ProcessIx)> {
    // clang writes every include as an adjacent pair with id 0, which sorting would cross at equal times.
    let (pairs, odd) = events.as_chunks::<2>();
    if !(odd.is_empty() && pairs.iter().all(|[_, end]| end.follows_begin)) {
        events.sort_by_key(|event| event.edge.ts);
    }
    let mut intervals = Column::<Interval>::default();
    let mut processes = Vec::new();
    let mut open_stage = None;
    let mut previous_ts = None;
    for &Event { edge, process, phase, .. } in &*events {
        if let Some(stage) = open_stage.take_if(|_| phase != AsyncPhase::Instant) {
            let stage: &mut Interval = &mut intervals[stage];
            stage.dur = edge.ts - stage.start;
        }
        match phase {
            AsyncPhase::Edge => pairing.add(edge.only_of_its_name(), &mut intervals, run, problems),
            AsyncPhase::Instant => intervals.push(Interval { dur: Interval::INSTANT, ..edge.open_interval() }),
            AsyncPhase::StepInto => {
                open_stage = Some(intervals.len());
                intervals.push(edge.open_interval());
            }
            AsyncPhase::StepPast => {
                let start = previous_ts.unwrap_or(edge.ts);
                intervals.push(Interval { start, dur: edge.ts - start, ..edge.open_interval() });
            }
        }
        processes.resize(intervals.len(), process);
        previous_ts = Some(edge.ts);
    }
    pairing.end_stack(problems);
    intervals.iter().copied().zip(processes).collect()
}
