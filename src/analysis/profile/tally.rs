//! The chosen samples, summed by thread and stack in one pass.

use std::ops::{AddAssign, Index};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::Failure;
use tracedrop_base::table::{ColumnInfo, Unit};
use tracedrop_model::{Column, CpuTime, LocationIx, Pace, SampledEvent, StackId, Stacks, StrId, ThreadIx};
use tracedrop_protocol::ownership::CodeKind;
use tracedrop_protocol::profile::{Band, ProfileId, Samples, Weighting};
use tracedrop_trace::{Footprint, OpenRun, Trace};

use super::{Busy, labels};
use crate::call_tree::{is_system, ownership};

/// Some samples, in every [`Weighting`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Costs([f64; Weighting::COUNT]);

impl Index<Weighting> for Costs {
    type Output = f64;

    #[inline]
    fn index(&self, weighting: Weighting) -> &f64 {
        &self.0[weighting as usize]
    }
}

impl AddAssign for Costs {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, cost)| *sum += cost);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// The stack that the samples are charged to.
    pub stack: Option<StackId>,
    pub first_sample: u32,
    pub costs: Costs,
}

pub struct Tally {
    pub run: OpenRun,
    pub request: Samples,
    /// Those that were summed, in the order of a table's columns.
    pub columns: Vec<(Weighting, ColumnInfo)>,
    /// The column of interest.
    pub weighting: Weighting,
    pub costs: Costs,
    /// In a profile with labels, the threads that have the same value for this key are summed as the first of them.
    pub(super) label_key: Option<StrId>,
    /// By [`ThreadIx`].
    pub(super) entries: Rc<[Column<Entry>]>,
    /// These samples' share of the elapsed time, by the number of busy CPUs. Empty unless bands were asked for.
    pub(super) elapsed_by_busy: Vec<f64>,
}

impl Footprint for Tally {
    fn bytes(&self) -> usize {
        self.entries.iter().map(Column::bytes).sum()
    }
}

pub(super) fn find(trace: &Trace, profile: ProfileId) -> Result<(&OpenRun, &SampledEvent), Failure> {
    let found = trace.run(profile.run).and_then(|run| Some((run, run.sampled.get(profile.event as usize)?)));
    found.ok_or_else(|| Failure::new("That profile is no longer open."))
}

impl Tally {
    pub async fn new(trace: &Trace, request: &Samples, pace: &Pace) -> Result<Self, Failure> {
        const UNSEEN: u32 = u32::MAX;
        let ((run, event), options) = (find(trace, request.profile)?, &request.options);
        let mut columns = weightings(event);
        let is_offered = |asked| columns.iter().any(|&(offered, _)| offered == asked);
        let weighting = options.weighting.filter(|&asked| asked == Weighting::Recorded || is_offered(asked));
        let weighting = weighting.unwrap_or(columns[0].0);
        if !is_offered(weighting) {
            columns.insert(0, recorded(event));
        }
        columns.retain(|(column, _)| !column.is_band() || options.splits_bands || weighting.is_band());
        let busy = match columns.iter().any(|(column, _)| column.is_band()) {
            true => Some(Busy::of(trace, run, options.process, pace).await),
            false => None,
        };
        let target = busy.as_ref().map_or(0, |busy| busy.target(options.target));
        let mut busy_at = busy.as_deref().map(Busy::cursor);
        let mut elapsed_by_busy = vec![0.0; busy.as_ref().map_or(0, |busy| busy.peak.max(1) as usize + 1)];

        let is_chosen = chosen_threads(trace, run, request);
        let mut counted_for = Vec::from_iter((0..).zip(&is_chosen).map(|(index, is)| is.then_some(ThreadIx(index))));
        let label_key = labels::grouping_key(run, options);
        label_key.into_iter().for_each(|key| labels::merge_threads(run, key, &mut counted_for));
        let mut entries: Vec<_> = run.threads.iter().map(|_| Column::<Entry>::default()).collect();
        // Most stacks belong to one thread, so the first thread's entry is found without hashing.
        let (mut firsts, mut others) = (vec![(ThreadIx(0), UNSEEN); run.stacks.count() + 1], FxHashMap::default());
        let charged = options.charges_callers.then(|| user_stacks(&run.stacks));
        let in_module = options.module.as_ref().map(|name| locations_in(&run.stacks, name));
        let range = run.own_time(request.selection.range);
        let indexes = match event.is_balance {
            true => 0..event.peak_in(range, |sample| is_chosen[sample.thread.index()]).samples,
            false => event.indexes_in(range),
        };
        let mut next = indexes.start as u32;
        for piece in event.samples.pieces(indexes) {
            for (index, sample) in (next..).zip(piece) {
                let (Some(thread), mut stack) = (counted_for[sample.thread.index()], sample.stack) else { continue };
                if let (Some(charged), Some(own)) = (&charged, stack) {
                    stack = charged[own.index()].or(stack);
                }
                if let Some(in_module) = &in_module
                    && !stack.is_some_and(|stack| in_module[run.stacks.get(stack).location.index()])
                {
                    continue;
                }
                let entries = &mut entries[thread.index()];
                let place = match &mut firsts[stack.map_or(0, |stack| stack.index() + 1)] {
                    (first, place) if *place == UNSEEN || *first == thread => {
                        *first = thread;
                        place
                    }
                    _ => others.entry((thread, stack)).or_insert(UNSEEN),
                };
                if *place == UNSEEN {
                    *place = entries.len() as u32;
                    entries.push(Entry { stack, first_sample: index, costs: Costs::default() });
                }
                let (costs, time) = (&mut entries[*place as usize].costs.0, event.cpu_time_of(sample).unwrap_or(0.0));
                costs[Weighting::Recorded as usize] += sample.weight;
                costs[Weighting::CpuTime as usize] += time;
                costs[Weighting::WallTime as usize] += event.wall_time_of(sample).unwrap_or(0.0);
                costs[Weighting::Samples as usize] +=
                    if event.is_balance { sample.weight.signum() } else { event.count_at(index as usize, sample) };
                if let Some(busy_at) = &mut busy_at {
                    let busy = busy_at(sample.ts).max(1);
                    costs[weighting_of(Band::of(busy, target)) as usize] += time;
                    elapsed_by_busy[busy as usize] += time / f64::from(busy);
                }
            }
            next += piece.len() as u32;
            if pace.is_due(piece.len()) {
                pace.pause().await;
            }
        }
        for entries in entries.iter_mut().filter(|_| event.is_balance) {
            *entries = entries.iter().filter(|entry| entry.costs[Weighting::Samples] > 0.0).copied().collect();
        }
        let (entries, mut costs) = (Rc::<[_]>::from(entries), Costs::default());
        entries.iter().flat_map(Column::iter).for_each(|entry| costs += entry.costs);
        let mut request = request.clone();
        request.options.splits_inlined |= run.stacks.splits_inlined;
        Ok(Self { run: run.clone(), request, columns, weighting, costs, label_key, entries, elapsed_by_busy })
    }

    /// Those that have any samples.
    pub(super) fn threads(&self) -> impl Iterator<Item = (ThreadIx, &Column<Entry>)> {
        (0..).map(ThreadIx).zip(self.entries.iter()).filter(|(_, entries)| !entries.is_empty())
    }

    pub(super) fn thread_weights(&self, weighting: Weighting) -> impl Iterator<Item = (ThreadIx, f64)> {
        self.threads().map(move |(thread, entries)| (thread, entries.iter().map(|entry| entry.costs[weighting]).sum()))
    }

    /// A stack comes once for each thread that has it.
    pub(super) fn stacks(&self) -> impl Iterator<Item = (StackId, &Costs)> {
        self.entries.iter().flat_map(Column::iter).filter_map(|entry| Some((entry.stack?, &entry.costs)))
    }

    pub fn event(&self) -> &SampledEvent {
        &self.run.sampled[self.request.profile.event as usize]
    }

    /// The column of interest.
    pub fn column(&self) -> &ColumnInfo {
        &self.columns.iter().find(|(column, _)| *column == self.weighting).expect("it was chosen from these").1
    }

    /// The costs of the locations that samples are charged to.
    pub(super) fn by_location(&self) -> FxHashMap<LocationIx, Costs> {
        let mut sums = FxHashMap::<_, Costs>::default();
        for (stack, &costs) in self.stacks() {
            *sums.entry(self.run.stacks.get(stack).location).or_default() += costs;
        }
        sums
    }
}

fn weighting_of(band: Band) -> Weighting {
    match band {
        Band::Idle | Band::Poor => Weighting::Poor,
        Band::Ok => Weighting::Ok,
        Band::Ideal => Weighting::Ideal,
    }
}

fn recorded(event: &SampledEvent) -> (Weighting, ColumnInfo) {
    let name = if event.is_balance { "Bytes" } else { &event.name };
    (Weighting::Recorded, ColumnInfo::new(name, event.unit, "The sum of the recorded periods or values"))
}

/// The ways in which an event's samples can be weighed, the usual one first.
pub(super) fn weightings(event: &SampledEvent) -> Vec<(Weighting, ColumnInfo)> {
    let only_counts = event.weighs_by_count();
    let mut columns = Vec::from_iter((event.cpu_time != CpuTime::Weight && !only_counts).then(|| recorded(event)));
    let mut add = |weighting, name: &str, unit, meaning: &str| {
        columns.push((weighting, ColumnInfo::new(name, unit, meaning)));
    };
    if event.cpu_time != CpuTime::Unknown {
        add(Weighting::CpuTime, "CPU time", Unit::Duration, "The time on a CPU that the samples stand for");
        for band in Band::ALL.into_iter().filter(|&band| band != Band::Idle && event.has_times) {
            add(weighting_of(band), band.name(), Unit::Duration, &format!("CPU time while {}", band.meaning()));
        }
    }
    if event.has_only_wall_time() {
        add(
            Weighting::WallTime,
            "Wall time",
            Unit::Duration,
            "The time that the samples stand for, on a CPU or blocked",
        );
    }
    if event.is_balance {
        add(Weighting::Samples, "Blocks", Unit::Count, "The number of allocations that were live");
    } else if event.has_counts() {
        add(Weighting::Samples, "Samples", Unit::Count, "The number of samples");
    }
    columns
}

/// By [`ThreadIx`]. A selected track that has no thread stands for its whole process or run.
pub(super) fn chosen_threads(trace: &Trace, run: &OpenRun, request: &Samples) -> Vec<bool> {
    let mut chosen = vec![request.selection.tracks.is_none(); run.threads.len()];
    let tracks = request.selection.tracks.iter().flatten().filter_map(|&track| trace.track(track));
    let tracks: Vec<_> = tracks.filter(|open| open.run.id == run.id).map(|open| open.track).collect();
    tracks.iter().filter_map(|track| track.thread).for_each(|thread| chosen[thread.index()] = true);
    let wholes: Vec<_> = tracks.iter().filter(|track| track.thread.is_none()).map(|track| track.process).collect();
    let names_threads = wholes.len() < tracks.len();
    for ((index, thread), chosen) in (0..).map(ThreadIx).zip(&run.threads).zip(&mut chosen) {
        *chosen |= !names_threads && (wholes.contains(&None) || wholes.contains(&thread.process));
        *chosen &= request.options.thread.is_none_or(|id| id == run.thread_id(index))
            && request.options.process.is_none_or(|id| Some(id) == thread.process.map(|ix| run.process_id(ix)))
            && labels::has_labels(run, index, &request.options.labels);
    }
    chosen
}

fn locations_in(stacks: &Stacks, name: &str) -> Vec<bool> {
    let is_named = |module| stacks.module(module).is_some_and(|module| module.name() == name);
    stacks.locations.iter().map(|location| is_named(location.module)).collect()
}

/// For each location, whether it is in the kernel, a system library, or a script's runtime or packages.
pub(super) fn system_locations(stacks: &Stacks) -> Vec<bool> {
    let modules: Vec<_> = stacks.modules.iter().map(is_system).collect();
    let is_others = |at| ownership(stacks, stacks.frames().physical(at)).is_some_and(|it| it.kind != CodeKind::User);
    let locations = (0..).map(LocationIx).zip(stacks.locations.iter()).map(|(at, location)| {
        location.module.is_some_and(|module| modules[module.index()]) || location.address.is_none() && is_others(at)
    });
    locations.collect()
}

/// For each stack, the longest part of it that ends in the user's own code.
fn user_stacks(stacks: &Stacks) -> Vec<Option<StackId>> {
    let system = system_locations(stacks);
    let mut charged = Vec::with_capacity(stacks.count());
    for (id, stack) in stacks.iter() {
        let is_system = system[stack.location.index()];
        charged.push(if is_system { stack.parent.and_then(|parent| charged[parent.index()]) } else { Some(id) });
    }
    charged
}
