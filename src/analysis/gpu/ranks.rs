//! The ranks side by side: who waited, who was waited for, and what that rank did longer than its peers.

use std::cmp::Reverse;

use indexmap::IndexMap;
use tracedrop_base::{SessionRange, TimeRange};
use tracedrop_model::{Covered, Pace};
use tracedrop_protocol::gpu::{GetRankMap, RankCell, RankMap, StepMeasure};
use tracedrop_protocol::sql::Place;

use super::blocking::BlockingCall;
use super::collectives::{Collective, Collectives, median};
use super::device::{OpKind, stack_at};
use super::idle::blame;
use super::kernels::by_kernel;
use super::names::host_function;
use super::{OpenDevice, recorded_tracks};

/// A rank's part in the collectives of a range.
#[derive(Clone, Copy, Default)]
pub struct Standing<'a> {
    pub collectives: u64,
    pub waited: i64,
    pub times_last: u64,
    pub caused: i64,
    /// The collective at which it caused the longest delay.
    pub worst: Option<&'a Collective>,
}

impl Collectives {
    /// Those that the last rank joins within `range`.
    pub fn within<'a>(
        &'a self,
        devices: &[OpenDevice],
        range: Option<SessionRange>,
    ) -> impl Iterator<Item = &'a Collective> {
        self.all.iter().filter(move |collective| {
            let (open, op) = collective.last.find(devices);
            open.run.own_time(range).contains(op.time.start)
        })
    }

    /// Of the delay that the device at `place` caused, the share during which the waiting device ran no compute.
    pub fn exposed_share(&self, devices: &[OpenDevice], place: usize) -> f64 {
        /// The longest delays stand for all, since each takes a pass over the ops around it.
        const MOST_EXAMINED: usize = 256;
        let mut caused: Vec<_> = self.all.iter().filter(|it| it.last.device as usize == place).collect();
        caused.sort_by_key(|collective| Reverse(collective.delay));
        let longest_waits = caused.iter().filter_map(|it| self.parts_of(it).iter().max_by_key(|part| part.wait));
        let (mut all, mut hidden) = (0.0, 0.0);
        for part in longest_waits.take(MOST_EXAMINED) {
            let (open, op) = part.find(devices);
            all += part.wait as f64;
            hidden += open.time_in(TimeRange::new(op.time.start, op.time.start + part.wait)).compute as f64;
        }
        1.0 - hidden / f64::max(all, 1.0)
    }

    /// For each device.
    pub fn standings(&self, devices: &[OpenDevice], range: Option<SessionRange>) -> Vec<Standing<'_>> {
        let mut standings = vec![Standing::default(); devices.len()];
        for collective in self.within(devices, range) {
            for part in self.parts_of(collective) {
                let standing = &mut standings[part.device as usize];
                standing.collectives += 1;
                standing.waited = standing.waited.saturating_add(part.wait);
            }
            let last = &mut standings[collective.last.device as usize];
            last.times_last += 1;
            last.caused = last.caused.saturating_add(collective.delay);
            if last.worst.is_none_or(|worst| collective.delay > worst.delay) {
                last.worst = Some(collective);
            }
        }
        standings
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activity {
    AllIdle,
    AllKernels,
    /// The device was idle while the host was in a function.
    Host,
    Kernel,
}

/// Something that took a rank longer than it took the median peer.
pub struct Excess {
    pub activity: Activity,
    pub name: String,
    pub own: i64,
    pub peers: i64,
    pub place: Option<Place>,
}

impl Excess {
    pub fn amount(&self) -> i64 {
        self.own.saturating_sub(self.peers)
    }
}

/// Communication is left out, since a rank spends longer in it by being early.
async fn activities(
    open: &OpenDevice,
    range: Option<SessionRange>,
    pace: &Pace,
) -> IndexMap<(Activity, String), (i64, Option<Place>)> {
    let scope = [(open, open.run.own_time(range))];
    let time = open.time_in(scope[0].1);
    let mut spent = IndexMap::from([
        ((Activity::AllIdle, "All idle time".to_owned()), (time.idle(), None)),
        ((Activity::AllKernels, "All kernels and copies".to_owned()), (time.compute + time.exposed_memory, None)),
    ]);
    for blame in blame(&scope, pace).await {
        let place = open.place_of_gap(blame.longest.2);
        spent.entry((Activity::Host, blame.function.into_owned())).or_insert((0, Some(place))).0 += blame.idle;
    }
    for group in
        by_kernel(&scope, pace).await.into_iter().filter(|it| it.tally.longest.1.kind() != OpKind::Communication)
    {
        let place = open.place_of_slice(group.tally.longest.1.slice);
        spent.insert((Activity::Kernel, group.name.into_owned()), (group.tally.time, Some(place)));
    }
    spent
}

/// Others of the job of the device at `place`. The median of a few is close enough to that of hundreds.
fn some_peers<'a>(devices: &'a [OpenDevice], jobs: &[u32], place: usize) -> Vec<&'a OpenDevice> {
    const MOST_PEERS: usize = 16;
    let peers: Vec<_> = (0..devices.len()).filter(|&other| other != place && jobs[other] == jobs[place]).collect();
    peers.iter().step_by(peers.len().div_ceil(MOST_PEERS).max(1)).map(|&peer| &devices[peer]).collect()
}

/// The time that a device's host spent in `function`, without its waits for the device.
async fn host_time(open: &OpenDevice, function: &str, pace: &Pace) -> i64 {
    let run = &open.run;
    let is_wanted: Vec<_> = run.labels.iter().map(|(label, _)| host_function(run.name_of(label)) == function).collect();
    let mut time = 0_i64;
    for (_, slices) in recorded_tracks(run).filter(|(track, _)| run.tracks[track.index()].process == open.process) {
        let mut union = Covered::default();
        let calls = slices.slices.iter().filter(|slice| is_wanted[slice.label.index()]);
        time = time.saturating_add(calls.map(|slice| union.add(slice.time())).sum());
        pace.advance(slices.slices.len() / 4, 0, 1).await;
    }
    let is_inside = |call: &&BlockingCall| stack_at(run, call.slice).any(|(_, slice)| is_wanted[slice.label.index()]);
    open.blocking_calls.iter().filter(is_inside).fold(time, |time, call| time.saturating_sub(call.time.duration()))
}

/// Whether the peers' hosts spend nearly as long in `function` as that of the device at `place`. When every host is
/// too slow, only the slowest has an idle device, since the others' devices wait inside collectives.
pub async fn is_slow_everywhere(
    devices: &[OpenDevice],
    jobs: &[u32],
    place: usize,
    function: &str,
    pace: &Pace,
) -> bool {
    let mut theirs = Vec::new();
    for peer in some_peers(devices, jobs, place) {
        theirs.push(host_time(peer, function, pace).await);
    }
    let own = host_time(&devices[place], function, pace).await;
    own > 0 && median(theirs).is_some_and(|peers| peers >= own / 4 * 3)
}

/// What the device at `place` did longer than the others of its job, the largest excess first.
pub async fn excess(
    devices: &[OpenDevice],
    jobs: &[u32],
    place: usize,
    range: Option<SessionRange>,
    pace: &Pace,
) -> Vec<Excess> {
    let mut theirs = Vec::new();
    for peer in some_peers(devices, jobs, place) {
        theirs.push(activities(peer, range, pace).await);
    }
    let found = activities(&devices[place], range, pace).await.into_iter().filter_map(|(key, (own, place))| {
        let peers = median(theirs.iter().map(|spent| spent.get(&key).map_or(0, |&(time, _)| time)).collect())?;
        (own > peers).then_some(Excess { activity: key.0, name: key.1, own, peers, place })
    });
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|excess| Reverse(excess.amount()));
    found
}

/// For each device, its cells in the range: one for each step, or one for all its time if it has no steps.
fn cells_by_device(devices: &[OpenDevice], collectives: &Collectives, request: &GetRankMap) -> Vec<Vec<RankCell>> {
    let mut waits: Vec<_> = devices.iter().map(|open| vec![0_i64; open.steps.len().max(1)]).collect();
    for collective in
        collectives.all.iter().filter(|_| matches!(request.measure, StepMeasure::Wait | StepMeasure::DelayCaused))
    {
        let is_wait = request.measure == StepMeasure::Wait;
        for part in if is_wait { collectives.parts_of(collective) } else { std::slice::from_ref(&collective.last) } {
            let (open, op) = part.find(devices);
            let is_in_range = || open.run.own_time(request.range).contains(op.time.start);
            let Some(step) = open.step_of(op).or((open.steps.is_empty() && is_in_range()).then_some(0)) else {
                continue;
            };
            let sum = &mut waits[part.device as usize][step as usize];
            *sum = sum.saturating_add(if is_wait { part.wait } else { collective.delay });
        }
    }
    let cells = devices.iter().zip(waits).map(|(open, waits)| {
        let range = open.run.own_time(request.range);
        let cell = |step: Option<u32>, place, [idle, compute, span]: [i64; 3]| {
            let value = match request.measure {
                StepMeasure::DelayCaused | StepMeasure::Wait => waits[step.unwrap_or(0) as usize],
                StepMeasure::Idle => idle,
                StepMeasure::Compute => compute,
                StepMeasure::Span => span,
            };
            RankCell { device: open.id, step, value, place }
        };
        if open.steps.is_empty() {
            let time = open.time_in(range);
            let first = open.ops.get(open.starting_in(range).start).unwrap_or(&open.ops[0]);
            let place = open.place_of_time(first.slice, open.extent.clipped(range));
            return Vec::from_iter(
                (time.span() > 0).then(|| cell(None, place, [time.idle(), time.compute, time.span()])),
            );
        }
        open.steps_in(range)
            .map(|(number, step)| cell(Some(number), open.place_of_step(step), [step.idle, step.compute, step.span()]))
            .collect()
    });
    cells.collect()
}

pub fn rank_map(devices: &[OpenDevice], collectives: &Collectives, request: &GetRankMap) -> RankMap {
    let by_device = cells_by_device(devices, collectives, request);
    let steps = || by_device.iter().flatten().map(|cell| cell.step.unwrap_or(0) as usize);
    let Some((first, last)) = steps().min().zip(steps().max()) else { return RankMap::default() };
    let devices_a_row = devices.len().div_ceil(request.rows.max(1) as usize);
    let steps_a_column = (last + 1 - first).div_ceil(request.columns.max(1) as usize);
    let rows: Vec<_> = devices.iter().step_by(devices_a_row).map(|open| open.title.to_string()).collect();
    let columns: Vec<_> = (first as u32..=last as u32).step_by(steps_a_column).collect();
    let mut cells = vec![None::<RankCell>; rows.len() * columns.len()];
    for (device, own) in by_device.iter().enumerate() {
        for cell in own {
            let column = (cell.step.unwrap_or(0) as usize - first) / steps_a_column;
            let kept = &mut cells[device / devices_a_row * columns.len() + column];
            if kept.is_none_or(|kept| cell.value > kept.value) {
                *kept = Some(*cell);
            }
        }
    }
    RankMap { rows, columns, cells }
}
