//! Pairs the ranks' parts of each collective, and finds who kept the others waiting.
//!
//! The n-th communication op of each process group and name is the same collective on every rank. All parts end
//! together, so the shortest is the transfer itself, its rank arrived last, and the others' excess is their wait. Only
//! lengths are compared, so the ranks need no common clock.

use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tracedrop_base::format::duration;
use tracedrop_base::{RunId, Shift, TimeRange};
use tracedrop_model::Pace;
use tracedrop_protocol::gpu::Pairing;
use tracedrop_trace::{Footprint, Inputs, Trace};

use super::OpenDevice;
use super::device::{Op, OpKind};
use super::names::without_hccl_serial;

/// One rank's part of a collective.
#[derive(Clone, Copy)]
pub struct Part {
    /// Places in the list of the trace's devices, and in that device's ops.
    pub device: u32,
    pub op: u32,
    pub collective: u32,
    pub wait: i64,
}

impl Part {
    pub fn find(self, devices: &[OpenDevice]) -> (&OpenDevice, &Op) {
        let open = &devices[self.device as usize];
        (open, &open.ops[self.op as usize])
    }
}

pub struct Collective {
    /// Places in [`Collectives::parts`].
    parts: Range<u32>,
    /// The part of the rank that arrived last.
    pub last: Part,
    /// The longest wait, which the last rank is said to have caused.
    pub delay: i64,
}

#[derive(Default)]
pub struct Collectives {
    pub all: Vec<Collective>,
    pub parts: Vec<Part>,
    /// For each device, the number of the job that it belongs to. Only the devices of one job are paired.
    pub jobs: Vec<u32>,
    unpaired_ops: u64,
    /// For each run that is paired with another: the run that stays still, and how far its clock is ahead of this one's.
    offsets: FxHashMap<RunId, (RunId, i64)>,
    /// By job: the median spread of the ends after alignment, if it is so large that the waits mean little.
    pub doubts: FxHashMap<u32, i64>,
}

impl Footprint for Collectives {
    fn bytes(&self) -> usize {
        size_of_val(&*self.all) + size_of_val(&*self.parts)
    }
}

/// Tells apart recordings that are open together but are not of one job, such as a run before and one after a change.
fn jobs_of(devices: &[OpenDevice]) -> Vec<u32> {
    #[derive(PartialEq, Eq, Hash)]
    enum Job {
        /// The n-th recording of each rank.
        Ranked(usize),
        /// Files of one device each that name no rank, as Nsight's do.
        Unranked,
        /// Files of several devices that name no rank, and were recorded at the same time as this one.
        Nodes(RunId),
    }
    let mut runs: Vec<_> = devices.chunk_by(|a, b| a.run.id == b.run.id).map(|own| (&own[0].run, own.len())).collect();
    runs.sort_by_key(|(run, _)| run.range.map(|range| range.start));
    let (mut seen, mut nodes) = (FxHashMap::<u32, usize>::default(), None::<(RunId, TimeRange)>);
    let (mut numbers, mut job_of_run) = (FxHashMap::default(), FxHashMap::default());
    for (run, device_count) in runs {
        let range = run.range.unwrap_or_default();
        let job = match run.rank {
            Some(rank) => Job::Ranked(*seen.entry(rank).and_modify(|earlier| *earlier += 1).or_default()),
            None if device_count == 1 => Job::Unranked,
            None => {
                nodes = nodes.filter(|(_, time)| time.overlap(range) > 0);
                Job::Nodes(nodes.get_or_insert((run.id, range)).0)
            }
        };
        let next = numbers.len() as u32;
        job_of_run.insert(run.id, *numbers.entry(job).or_insert(next));
    }
    devices.iter().map(|open| job_of_run[&open.run.id]).collect()
}

/// The lower of the two middle values.
pub fn median(mut values: Vec<i64>) -> Option<i64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

impl Collectives {
    /// `devices` are all of the trace's.
    pub async fn of(trace: &Trace, devices: &[OpenDevice], pace: &Pace) -> Rc<Self> {
        trace.cache.get((), Inputs::EVENTS, Self::pair(devices, pace)).await
    }

    async fn pair(devices: &[OpenDevice], pace: &Pace) -> Self {
        let mut paired = Self { jobs: jobs_of(devices), ..Self::default() };
        // For each job, group and name: the devices that have such ops, each with their places.
        let mut series = IndexMap::<_, Vec<(u32, Vec<u32>)>, FxBuildHasher>::default();
        for (device, open) in (0..).zip(devices) {
            for (index, op) in (0..).zip(&open.ops).filter(|(_, op)| op.kind() == OpKind::Communication) {
                let name = without_hccl_serial(open.run.name_of(op.label)).split(['(', '<']).next();
                let group = open.transfer_of(op).and_then(|transfer| transfer.group.as_deref());
                let ranks = series.entry((paired.jobs[device as usize], group, name)).or_default();
                match ranks.last_mut() {
                    Some((latest, ops)) if *latest == device => ops.push(index),
                    _ => ranks.push((device, vec![index])),
                }
            }
            pace.advance(open.ops.len(), device as usize, devices.len()).await;
        }
        for ranks in series.values() {
            let count = ranks[0].1.len();
            if ranks.len() < 2 || ranks.iter().any(|(_, ops)| ops.len() != count) {
                paired.unpaired_ops += ranks.iter().map(|(_, ops)| ops.len() as u64).sum::<u64>();
                continue;
            }
            for nth in 0..count {
                paired.add(devices, ranks.iter().map(|(device, ops)| (*device, ops[nth])));
                pace.advance(ranks.len(), nth, count).await;
            }
        }
        paired.find_offsets(devices);
        paired.find_doubts(devices);
        paired
    }

    fn add(&mut self, devices: &[OpenDevice], members: impl Iterator<Item = (u32, u32)>) {
        let (first, collective) = (self.parts.len(), self.all.len() as u32);
        self.parts.extend(members.map(|(device, op)| Part { device, op, collective, wait: 0 }));
        let (parts, length) = (&mut self.parts[first..], |part: &Part| part.find(devices).1.time.duration());
        let last = *parts.iter().min_by_key(|part| length(part)).expect("a collective has several parts");
        let mut delay = 0;
        for part in parts {
            part.wait = length(part) - length(&last);
            delay = delay.max(part.wait);
        }
        self.all.push(Collective { parts: first as u32..self.parts.len() as u32, last, delay });
    }

    pub fn parts_of(&self, collective: &Collective) -> &[Part] {
        &self.parts[collective.parts.start as usize..collective.parts.end as usize]
    }

    /// Takes the median difference between two runs' ends for the difference of their clocks. A run that shares no group
    /// with the first is reached through others.
    fn find_offsets(&mut self, devices: &[OpenDevice]) {
        let mut differences = IndexMap::<_, Vec<i64>, FxBuildHasher>::default();
        for collective in &self.all {
            let mut ends = self.parts_of(collective).iter().map(|part| part.find(devices));
            let Some((first, first_op)) = ends.next() else { continue };
            for (open, op) in ends.filter(|(open, _)| open.run.id != first.run.id) {
                let ahead = first_op.time.end.saturating_sub(op.time.end);
                differences.entry((first.run.id, open.run.id)).or_default().push(ahead);
            }
        }
        let mut neighbours = FxHashMap::<RunId, Vec<(RunId, i64)>>::default();
        for ((first, other), ahead) in differences {
            let ahead = median(ahead).unwrap_or(0);
            neighbours.entry(first).or_default().push((other, ahead));
            neighbours.entry(other).or_default().push((first, ahead.saturating_neg()));
        }
        for still in devices.iter().map(|open| open.run.id).filter(|run| neighbours.contains_key(run)) {
            let mut reached = std::collections::VecDeque::from([(still, 0_i64)]);
            while let Some((run, ahead)) = reached.pop_front() {
                if let std::collections::hash_map::Entry::Vacant(entry) = self.offsets.entry(run) {
                    entry.insert((still, ahead));
                    reached.extend(neighbours[&run].iter().map(|&(next, more)| (next, ahead.saturating_add(more))));
                }
            }
        }
    }

    /// From a collective's first end to its last, when `place` puts each on one axis.
    fn end_spread(
        &self,
        collective: &Collective,
        devices: &[OpenDevice],
        place: impl Fn(&OpenDevice, i64) -> i64,
    ) -> i64 {
        let ends = self.parts_of(collective).iter().map(|part| part.find(devices));
        let ends = ends.map(|(open, op)| place(open, op.time.end)).map(|end| TimeRange::new(end, end));
        ends.reduce(TimeRange::union).map_or(0, TimeRange::duration)
    }

    /// Ends that lie apart even on aligned clocks mean that the parts are not of one collective, or do not wait for each
    /// other. That matters when the spread is as large as the waits that are read from them.
    fn find_doubts(&mut self, devices: &[OpenDevice]) {
        const HARMLESS: i64 = 200_000;
        let aligned =
            |open: &OpenDevice, end: i64| end.saturating_add(self.offsets.get(&open.run.id).map_or(0, |it| it.1));
        let mut by_job = FxHashMap::<u32, (Vec<i64>, f64)>::default();
        for collective in &self.all {
            let (spreads, delays) = by_job.entry(self.jobs[collective.last.device as usize]).or_default();
            spreads.push(self.end_spread(collective, devices, aligned));
            *delays += collective.delay as f64;
        }
        let doubts = by_job.into_iter().filter_map(|(job, (spreads, delays))| {
            let mean_delay = delays / spreads.len() as f64;
            Some((job, median(spreads).filter(|&spread| spread > HARMLESS && spread as f64 > mean_delay / 4.0)?))
        });
        self.doubts = doubts.collect();
    }

    /// The shifts that make collectives end together, for the runs that are not drawn there already.
    pub fn aligning_shifts(&self, trace: &Trace) -> Vec<(RunId, Shift)> {
        let shifts = trace.runs().iter().filter_map(|run| {
            let &(still, ahead) = self.offsets.get(&run.id)?;
            Some((run.id, trace.run(still)?.shift().moved(ahead))).filter(|&(_, shift)| shift != run.shift())
        });
        shifts.collect()
    }

    pub fn pairing(&self, trace: &Trace, devices: &[OpenDevice]) -> Pairing {
        let drawn = |open: &OpenDevice, end: i64| open.run.shift().to_session(end).0;
        let doubt = self.doubts.values().max().map(|&spread| {
            format!(
                "Even on aligned clocks, the parts of a collective end a median {} apart, so the waits mean little. \
                 Open all the ranks of one recording. Sends and receives do not always wait for each other.",
                duration(spread)
            )
        });
        Pairing {
            collectives: self.all.len() as u64,
            unpaired_ops: self.unpaired_ops,
            end_spread: median(self.all.iter().map(|it| self.end_spread(it, devices, drawn)).collect()),
            doubt,
            can_align: !self.aligning_shifts(trace).is_empty(),
        }
    }
}

/// How many times its message a collective sends over each link, as nccl-tests' `PERFORMANCE.md` defines bus bandwidth.
pub fn bus_factor(pattern: &str, ranks: u32) -> Option<f64> {
    let (pattern, others) = (pattern.to_ascii_lowercase().replace('_', ""), 1.0 - 1.0 / f64::from(ranks.max(1)));
    let factors = [
        ("allreduce", 2.0 * others),
        ("allgather", others),
        ("reducescatter", others),
        ("alltoall", others),
        ("broadcast", 1.0),
        ("reduce", 1.0),
    ];
    factors.into_iter().find(|(name, _)| pattern.contains(name)).map(|(_, factor)| factor)
}
