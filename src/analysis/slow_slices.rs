//! The finding `slow_slice`: a slice that took far longer than the others of its name.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use tracedrop_base::format::{count, duration, shortened};
use tracedrop_base::{Selection, SliceKind, SliceRef, TimeRange};
use tracedrop_model::{Pace, Provenance};
use tracedrop_protocol::finding::Finding;
use tracedrop_trace::{OpenRun, OpenTrack, Trace};

use crate::names::{Names, full_name};
use crate::pieces::Piece;

/// Fewer slices do not say what is usual.
const FEWEST: u64 = 8;
const TIMES_THE_MEDIAN: i64 = 5;
/// A name whose slices vary widely anyway, as one that all kinds of work share does, has no outliers.
const TIMES_THE_90TH_PERCENTILE: i64 = 3;
/// The share of the run's length that the slice must have cost.
const COSTLY_FROM: f64 = 0.02;
/// The names whose durations are kept, which are those with the longest slices.
const MOST_SUSPECTS: usize = 64;
const MOST_FINDINGS: usize = 3;

struct Outlier<'a> {
    name: u32,
    time: TimeRange,
    open: OpenTrack<'a>,
    median: i64,
    others: u64,
    /// How many of the others are outliers too.
    similar: usize,
}

impl Outlier<'_> {
    fn excess(&self) -> i64 {
        self.time.duration() - self.median
    }

    /// Whether this one is slow mostly because it holds `inner`.
    fn is_explained_by(&self, inner: &Self) -> bool {
        let holds = self.open.id == inner.open.id && inner.time.overlap(self.time) == inner.time.duration();
        holds && (self.time != inner.time || self.name < inner.name) && inner.excess() >= self.excess() / 2
    }
}

/// The number of a name's slices in one run, and their total duration.
type Sum = (u64, i64);

pub async fn findings(trace: &Trace, runs: &[&OpenRun], pace: &Pace) -> Vec<Finding> {
    if runs.is_empty() {
        return Vec::new();
    }
    let (names, mut found) = (Names::of(trace, pace).await, Vec::new());
    // Thousands of runs may each have names of their own, so they all use one table.
    let mut sums = vec![Sum::default(); names.count()];
    for run in runs {
        names.numbers(run.id).iter().for_each(|&name| sums[name as usize] = Sum::default());
        found.extend(in_run(trace, run, &names, &mut sums, pace).await);
    }
    found
}

async fn in_run(trace: &Trace, run: &OpenRun, names: &Names, sums: &mut [Sum], pace: &Pace) -> Vec<Finding> {
    let tracks =
        run.open_tracks().filter(|open| open.track.provenance == Provenance::Recorded && open.track.slices().is_some());
    let selection = Selection { range: None, tracks: Some(tracks.map(|open| open.id).collect()) };
    let length = run.range.map_or(0, |range| range.duration());
    let (numbers, least_cost) = (names.numbers(run.id), ((length as f64 * COSTLY_FROM) as i64).max(1));

    // A trace may have millions of names, and only those of long slices need more than a count.
    let mut longest = FxHashMap::<u32, (TimeRange, OpenTrack)>::default();
    for piece in Piece::all(trace, &selection) {
        for slice in piece.slices.iter().filter(|slice| slice.kind() == SliceKind::Span) {
            let name = numbers[slice.label.index()];
            let (count, total) = &mut sums[name as usize];
            (*count, *total) = (*count + 1, total.saturating_add(slice.dur));
            if slice.dur >= least_cost && longest.get(&name).is_none_or(|(time, _)| time.duration() < slice.dur) {
                longest.insert(name, (slice.time(), piece.open));
            }
        }
        pace.spend(piece.slices.len()).await;
    }
    let mut suspects = Vec::from_iter(longest.into_iter().filter(|&(name, (time, _))| {
        let (count, total) = sums[name as usize];
        count >= FEWEST && time.duration() / 2 >= total / count as i64
    }));
    suspects.sort_by_key(|&(name, (time, _))| (Reverse(time.duration()), name));
    suspects.truncate(MOST_SUSPECTS);
    if suspects.is_empty() {
        return Vec::new();
    }

    // By label, the place of its name among the suspects.
    let places: FxHashMap<_, _> = suspects.iter().map(|&(name, _)| name).zip(0..).collect();
    let places = Vec::from_iter(numbers.iter().map(|name| places.get(name).copied().unwrap_or(u8::MAX)));
    let mut durations = vec![Vec::new(); suspects.len()];
    for piece in Piece::all(trace, &selection) {
        for slice in piece.slices.iter().filter(|slice| slice.kind() == SliceKind::Span) {
            if let Some(all) = durations.get_mut(usize::from(places[slice.label.index()])) {
                all.push(slice.dur);
            }
        }
        pace.spend(piece.slices.len()).await;
    }
    let outliers = suspects.into_iter().zip(durations).filter_map(|((name, (time, open)), mut all)| {
        let others = all.len() - 1;
        let [median, high] = [others / 2, others * 9 / 10].map(|rank| *all.select_nth_unstable(rank).1);
        let limit = median.saturating_mul(TIMES_THE_MEDIAN).max(high.saturating_mul(TIMES_THE_90TH_PERCENTILE));
        let is_outlier = |length: i64| length >= limit && length - median >= least_cost;
        let similar = all.iter().filter(|&&length| is_outlier(length)).count().checked_sub(1)?;
        Some(Outlier { name, time, open, median, others: others as u64, similar })
    });
    let outliers: Vec<_> = outliers.collect();
    let mut innermost: Vec<_> =
        outliers.iter().filter(|outer| !outliers.iter().any(|it| outer.is_explained_by(it))).collect();
    innermost.sort_by_key(|outlier| Reverse(outlier.excess()));
    innermost.into_iter().take(MOST_FINDINGS).map(|outlier| describe(outlier, run, names)).collect()
}

fn describe(outlier: &Outlier, run: &OpenRun, names: &Names) -> Finding {
    let Outlier { name, time, open, median, others, similar } = *outlier;
    let name = shortened(&full_name(names.text(name)), 120);
    let title = format!("One {name} took {}, where {} is usual", duration(time.duration()), duration(median));
    let more = match similar {
        0 => "none of them is nearly as slow".into(),
        1 => "one of them is also far too slow".into(),
        _ => format!("{similar} of them are also far too slow"),
    };
    let detail =
        format!("It is on {}. There are {} others of its name, and {more}.", run.track_name(open.track), count(others));
    let mut around = open.track.slices().into_iter().flat_map(|track| track.touching(time));
    let slice =
        around.find(|(_, slice)| slice.time() == time && names.numbers(run.id)[slice.label.index()] == outlier.name);
    Finding {
        slice: slice.map(|(index, _)| SliceRef { track: open.id, index }),
        time: Some(run.shift().to_session(time)),
        process: open.track.process.map(|process| run.process_id(process)),
        thread: open.track.thread.map(|thread| run.thread_id(thread)),
        ..Finding::new(run.id, "slow_slice", "Timeline", outlier.excess(), title, detail)
    }
}
