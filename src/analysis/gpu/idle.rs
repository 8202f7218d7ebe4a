//! The gaps in which a device ran nothing, each split by the state of the launch of the op that ends it.
//!
//! ```text
//! host                  [ launch ]
//! device   [ op ]                          [ next op ]
//!                host late | launching | queued
//! ```

use std::borrow::Cow;
use std::cmp::Reverse;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tracedrop_base::TimeRange;
use tracedrop_model::{Pace, Run, SliceIx, TrackIx};

use super::OpenDevice;
use super::device::{Device, Launch, Op, slice_at, stack_at};
use super::names::{Role, host_function};

/// Places in `DeviceTime::idle_causes`.
pub const HOST_LATE: usize = 0;
pub const LAUNCHING: usize = 1;
pub const QUEUED: usize = 2;
pub const IN_GRAPH: usize = 3;
pub const UNKNOWN: usize = 4;

/// What stands for a culprit where no recorded function covers most of the host's lateness.
pub const NO_CULPRIT: &str = "(short calls, or code that is not recorded)";

pub struct Gap {
    pub time: TimeRange,
    /// The place of the op that ends it.
    next_op: u32,
    /// A place in [`Device::culprits`], or one of the two marks.
    blame: u32,
}

impl Gap {
    const NO_CULPRIT: u32 = u32::MAX;
    /// It lies between two ops of one graph launch.
    const IN_GRAPH: u32 = u32::MAX - 1;
}

impl Device {
    pub fn op_after(&self, gap: &Gap) -> &Op {
        &self.ops[gap.next_op as usize]
    }

    /// The host function that was running while the host was late.
    pub fn culprit_of(&self, gap: &Gap) -> Option<SliceIx> {
        self.culprits.get(gap.blame as usize).copied()
    }

    /// The cause of most of the part of `gap` that lies in `range`.
    pub fn main_cause(&self, gap: &Gap, range: TimeRange) -> usize {
        let causes = self.causes(gap, range);
        (0..causes.len()).max_by_key(|&cause| causes[cause]).unwrap_or_default()
    }

    /// The slice that best explains `gap`: its culprit, or else the launch or the op that ends it.
    pub fn slice_behind(&self, gap: &Gap) -> SliceIx {
        let next = self.op_after(gap);
        match (self.main_cause(gap, gap.time), self.launch_of(next)) {
            (HOST_LATE, Some(launch)) => self.culprit_of(gap).unwrap_or(launch.slice),
            (LAUNCHING, Some(launch)) => launch.slice,
            _ => next.slice,
        }
    }

    /// The gaps that reach into `range`.
    pub fn gaps_in(&self, range: TimeRange) -> &[Gap] {
        let rest = &self.gaps[self.gaps.partition_point(|gap| gap.time.end <= range.start)..];
        &rest[..rest.partition_point(|gap| gap.time.start < range.end)]
    }

    /// The part of `gap` that lies in `range`, by cause.
    pub fn causes(&self, gap: &Gap, range: TimeRange) -> [i64; 5] {
        let (mut causes, time) = ([0; 5], gap.time.clipped(range));
        let until = |end: i64| time.overlap(TimeRange::new(time.start, end));
        match self.launch_of(self.op_after(gap)) {
            None => causes[UNKNOWN] = until(time.end),
            Some(_) if gap.blame == Gap::IN_GRAPH => causes[IN_GRAPH] = until(time.end),
            Some(launch) => {
                let call = self.time_of(launch);
                causes[HOST_LATE] = until(call.start);
                causes[LAUNCHING] = until(call.end) - until(call.start);
                causes[QUEUED] = until(time.end) - until(call.end);
            }
        }
        causes
    }

    /// The part of `gap` in `range` that a faster host would have avoided.
    pub fn waiting_for_host(&self, gap: &Gap, range: TimeRange) -> i64 {
        let causes = self.causes(gap, range);
        causes[HOST_LATE] + causes[LAUNCHING]
    }
}

/// The innermost slice of `track` that covers over half of `time`. A step's annotation explains nothing.
fn covering(run: &Run, roles: &[Role], track: TrackIx, time: TimeRange) -> Option<SliceIx> {
    let middle = time.start + time.duration() / 2;
    let index = run.tracks[track.index()].slices()?.first_from(middle + 1).checked_sub(1)?;
    let mut stack = stack_at(run, SliceIx { track, index });
    let (place, slice) = stack.find(|(_, slice)| slice.time().overlap(time) > time.duration() / 2)?;
    (!matches!(roles[slice.label.index()], Role::Step(_))).then_some(place)
}

/// The launching thread may have had nothing to do, as autograd's has while the main thread loads data. The thread that
/// launched the op before the gap is then the one that was busy.
fn culprit(run: &Run, roles: &[Role], late: TimeRange, next: &Launch, previous: Option<&Launch>) -> Option<SliceIx> {
    let tracks = [Some(next.caller().track), Some(next.slice.track), previous.map(|launch| launch.caller().track)];
    let untried = (0..tracks.len()).filter(|&place| !tracks[..place].contains(&tracks[place]));
    untried.into_iter().find_map(|place| covering(run, roles, tracks[place]?, late))
}

/// Gives `device` its gaps and their culprits.
pub async fn add_gaps(run: &Run, roles: &[Role], device: &mut Device, pace: &Pace) {
    let (mut gaps, mut culprits) = (Vec::with_capacity(device.ops.len()), Vec::new());
    let mut furthest = &device.ops[0];
    for (index, op) in (0..).zip(&device.ops) {
        if op.time.start > furthest.time.end {
            let (time, launch) = (TimeRange::new(furthest.time.end, op.time.start), device.launch_of(op));
            let is_in_graph =
                launch.is_some_and(|launch| launch.is_graph()) && op.launch_index() == furthest.launch_index();
            let culprit = launch.filter(|_| !is_in_graph).and_then(|launch| {
                let late = TimeRange::new(time.start, device.time_of(launch).start.min(time.end));
                (late.end > late.start).then(|| culprit(run, roles, late, launch, device.launch_of(furthest)))?
            });
            let mark = if is_in_graph { Gap::IN_GRAPH } else { Gap::NO_CULPRIT };
            gaps.push(Gap { time, next_op: index, blame: culprit.map_or(mark, |_| culprits.len() as u32) });
            culprits.extend(culprit);
            pace.advance(4, index as usize, device.ops.len()).await;
        }
        if op.time.end > furthest.time.end {
            furthest = op;
        }
    }
    gaps.shrink_to_fit();
    culprits.shrink_to_fit();
    (device.gaps, device.culprits) = (gaps, culprits);
}

/// The idle time during one host function.
pub struct Blame<'a> {
    pub function: Cow<'a, str>,
    /// [`HOST_LATE`], or [`LAUNCHING`] for a call that launches.
    pub cause: usize,
    pub idle: i64,
    pub gaps: u64,
    /// Of its longest gap: the part that it is blamed for, the device, the gap, and its own slice.
    pub longest: (i64, &'a OpenDevice, &'a Gap, Option<SliceIx>),
}

/// What the host was doing while the devices waited for it, the costliest first.
pub async fn blame<'a>(scope: &[(&'a OpenDevice, TimeRange)], pace: &Pace) -> Vec<Blame<'a>> {
    let mut blamed = IndexMap::<_, Blame, FxBuildHasher>::default();
    for (done, &(open, range)) in scope.iter().enumerate() {
        // Names are looked up once for each label, and not for each gap.
        let mut rows = FxHashMap::default();
        for gap in open.gaps_in(range) {
            let (causes, launch) = (open.causes(gap, range), open.launch_of(open.op_after(gap)));
            for (cause, slice) in [(HOST_LATE, open.culprit_of(gap)), (LAUNCHING, launch.map(|launch| launch.slice))] {
                if causes[cause] == 0 {
                    continue;
                }
                let (label, part) =
                    (slice.map(|slice| slice_at(&open.run, slice).label), (causes[cause], open, gap, slice));
                let row = *rows.entry((label, cause)).or_insert_with(|| {
                    let function = label.map_or(NO_CULPRIT.into(), |label| host_function(open.run.name_of(label)));
                    let entry = blamed.entry((function.clone(), cause));
                    let row = entry.index();
                    entry.or_insert(Blame { function, cause, idle: 0, gaps: 0, longest: part });
                    row
                });
                let blame = &mut blamed[row];
                blame.idle = blame.idle.saturating_add(causes[cause]);
                blame.gaps += 1;
                if part.0 > blame.longest.0 {
                    blame.longest = part;
                }
            }
            pace.advance(2, done, scope.len()).await;
        }
    }
    let mut blamed: Vec<_> = blamed.into_values().collect();
    blamed.sort_by_key(|blame| Reverse(blame.idle));
    blamed
}
