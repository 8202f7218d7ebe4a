//! The flow arrows in view.

use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tracedrop_base::{TimeRange, TrackId};
use tracedrop_model::{Flow, Pace, Run, SliceIx, StrId};
use tracedrop_protocol::timeline::{Arrow, ArrowEnd, Arrows, FlowCategories, GetArrows};
use tracedrop_trace::{Footprint, Inputs, OpenRun, Trace};

/// More make a solid block, and are slow to draw.
const MOST_ARROWS: usize = 600;
const MOST_CATEGORIES: usize = 200;

/// For each run and flow, when its arrow starts and ends on the run's clock. Scanning these touches no slice.
struct Times(Vec<Vec<(i64, i64)>>);

impl Footprint for Times {
    fn bytes(&self) -> usize {
        self.0.iter().map(Vec::bytes).sum()
    }
}

impl Times {
    async fn of(trace: &Trace, pace: &Pace) -> Rc<Self> {
        trace.cache.get((), Inputs::EVENTS, Self::new(trace, pace)).await
    }

    async fn new(trace: &Trace, pace: &Pace) -> Self {
        let mut runs = Vec::new();
        for run in trace.runs() {
            let mut times = Vec::with_capacity(run.flows.len());
            for flows in run.flows.pieces(0..run.flows.len()) {
                times.extend(flows.iter().map(|flow| {
                    let (from, to) = (time_of(run, flow.from), time_of(run, flow.to));
                    // It leaves its source as late as it can without pointing backwards.
                    (to.start.clamp(from.start, from.end), to.start)
                }));
                pace.breathe().await;
            }
            runs.push(times);
        }
        Self(runs)
    }
}

fn time_of(run: &Run, slice: SliceIx) -> TimeRange {
    let track = run.tracks[slice.track.index()].slices();
    track.and_then(|track| track.get(slice.index)).map(|slice| slice.time()).unwrap_or_default()
}

fn category(run: &Run, flow: &Flow) -> StrId {
    let label = &run.labels[flow.label];
    label.category.filter(|&category| category != StrId::EMPTY).unwrap_or(label.name)
}

/// Keeps every `stride`th item, and doubles the stride whenever it holds too many.
struct Sample<T> {
    kept: Vec<T>,
    seen: usize,
    stride: usize,
}

impl<T> Sample<T> {
    fn new() -> Self {
        Self { kept: Vec::new(), seen: 0, stride: 1 }
    }

    fn add(&mut self, item: T) {
        if self.seen & (self.stride - 1) == 0 {
            self.kept.push(item);
        }
        self.seen += 1;
        if self.kept.len() > MOST_ARROWS {
            self.kept = std::mem::take(&mut self.kept).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
    }
}

pub async fn arrows(trace: &Trace, request: &GetArrows, pace: &Pace) -> Arrows {
    let times = Times::of(trace, pace).await;
    let [mut own, mut through, mut chosen] = std::array::from_fn(|_| Sample::new());
    for (run, times) in trace.runs().iter().zip(&times.0).filter(|(_, times)| !times.is_empty()) {
        let range = run.own_time(Some(request.range));
        let selected = request.through.and_then(|slice| {
            let open = trace.track(slice.track).filter(|open| open.run.id == run.id)?;
            Some(SliceIx { track: open.ix(), index: slice.index })
        });
        let touching = selected
            .iter()
            .flat_map(|&slice| run.flows.iter().filter(move |flow| flow.from == slice || flow.to == slice));
        let chains: FxHashSet<u32> = touching.map(|flow| flow.chain).collect();
        let categories: FxHashSet<StrId> =
            request.choice.categories.iter().filter_map(|name| run.strings.find(name)).collect();
        let mut joined = FxHashSet::default();
        let is_shown = |id: TrackId| request.tracks.binary_search(&id).is_ok();
        let shown: Vec<bool> = run.open_tracks().map(|open| is_shown(open.id)).collect();
        for (flow, &(from, to)) in run.flows.iter().zip(times) {
            if pace.is_due(1) {
                pace.pause().await;
            }
            if from.max(to) < range.start || from.min(to) >= range.end || flow.from == flow.to {
                continue;
            }
            if chains.contains(&flow.chain) {
                // The requests of a batch each have an arrow between the same two slices.
                if joined.insert((flow.from, flow.to)) {
                    let is_own = [flow.from, flow.to].map(Some).contains(&selected);
                    if is_own { &mut own } else { &mut through }.add((run, flow, from, to));
                }
            } else if (shown[flow.from.track.index()] || shown[flow.to.track.index()])
                && (request.choice.all || (!categories.is_empty() && categories.contains(&category(run, flow))))
            {
                chosen.add((run, flow, from, to));
            }
        }
    }
    let left_out = [&own, &through, &chosen].iter().map(|sample| (sample.seen - sample.kept.len()) as u64).sum();
    let arrow = |(run, flow, from, to): (&OpenRun, &Flow, i64, i64)| Arrow {
        from: end(run, flow.from, from),
        to: end(run, flow.to, to),
    };
    let [own, through, chosen] = [own, through, chosen].map(|sample| sample.kept.into_iter().map(arrow).collect());
    Arrows { own, through, chosen, left_out }
}

fn end(run: &OpenRun, slice: SliceIx, ts: i64) -> ArrowEnd {
    let open = run.track(slice.track);
    let row = open.track.slices().and_then(|track| track.row_of(slice.index)).unwrap_or(0);
    ArrowEnd { track: open.id, row, ts: run.shift().to_session(ts) }
}

pub async fn categories(trace: &Trace, filter: &str, pace: &Pace) -> FlowCategories {
    let mut counts: FxHashMap<&str, u64> = FxHashMap::default();
    for run in trace.runs() {
        for flows in run.flows.pieces(0..run.flows.len()) {
            for same in flows.chunk_by(|left, right| left.label == right.label) {
                *counts.entry(&run.strings[category(run, &same[0])]).or_default() += same.len() as u64;
            }
            pace.breathe().await;
        }
    }
    let filter = filter.to_lowercase();
    let mut found: Vec<_> = counts.into_iter().filter(|(name, _)| name.to_lowercase().contains(&filter)).collect();
    found.sort_by_key(|&(name, count)| (Reverse(count), name));
    let listed = found.iter().take(MOST_CATEGORIES).map(|&(name, count)| (name.to_owned(), count)).collect();
    FlowCategories { listed, left_out: found.len().saturating_sub(MOST_CATEGORIES) as u64 }
}
