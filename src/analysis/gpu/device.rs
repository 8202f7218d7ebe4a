//! The one model of a device's work, whichever profiler recorded it. It is built once for each run.
//!
//! An *op* is a kernel, copy or memset on a device. Its *launch* is the host call that queued it, and its *operator* is
//! the framework's function around that call. Times are on the run's own clock.

use std::cell::OnceCell;
use std::num::NonZeroU32;
use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tracedrop_base::TimeRange;
use tracedrop_model::{LabelId, ProcessIx, Run, Slice, SliceIx, TrackIx};
use tracedrop_protocol::gpu::DeviceTime;

use super::blocking::BlockingCall;
use super::idle::Gap;
use super::names::is_graph_launch;
use super::steps::Step;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OpKind {
    Compute,
    Communication,
    Memory,
}

impl OpKind {
    /// SQL's `gpu_op.kind`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Communication => "communication",
            Self::Memory => "memory",
        }
    }
}

/// An index that no list reaches. A job has millions of ops and launches, which an `Option` would make larger.
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Op {
    pub time: TimeRange,
    pub slice: SliceIx,
    pub label: LabelId,
    /// The place of its launch plus one, or else 0. Then a bit for [`Self::is_first`], and two for its kind.
    launch_and_kind: u32,
}

const _: () = assert!(size_of::<Op>() == 32 && size_of::<Launch>() == 24);

impl Op {
    const FIRST: u32 = 1 << 2;
    const LAUNCH_SHIFT: u32 = 3;

    /// Whether it is the earliest op of a launch.
    pub fn is_first(&self) -> bool {
        self.launch_and_kind & Self::FIRST != 0
    }

    #[inline]
    pub fn kind(&self) -> OpKind {
        match self.launch_and_kind & 3 {
            kind if kind == OpKind::Compute as u32 => OpKind::Compute,
            kind if kind == OpKind::Communication as u32 => OpKind::Communication,
            _ => OpKind::Memory,
        }
    }

    /// Its launch's place in [`Device::launches`].
    #[inline]
    pub fn launch_index(&self) -> Option<usize> {
        (self.launch_and_kind as usize >> Self::LAUNCH_SHIFT).checked_sub(1)
    }
}

/// What a copy or a collective moved, as far as that was recorded.
#[derive(PartialEq, Eq, Hash)]
pub struct Transfer {
    pub bytes: Option<u64>,
    pub group: Option<Rc<str>>,
    pub group_size: Option<u32>,
    /// The kind of collective, such as `allreduce`.
    pub pattern: Option<Rc<str>>,
}

pub struct Launch {
    pub slice: SliceIx,
    operator: SliceIx,
    step: u32,
    /// The number of ops, if it launched a graph.
    pub graph_ops: Option<NonZeroU32>,
}

impl Launch {
    pub fn is_graph(&self) -> bool {
        self.graph_ops.is_some()
    }

    pub fn operator(&self) -> Option<SliceIx> {
        (self.operator.index != NONE).then_some(self.operator)
    }

    pub fn set_step(&mut self, step: Option<u32>) {
        self.step = step.unwrap_or(NONE);
    }

    /// The host slice whose ancestors are the stack that asked for the launch. On Ascend a second thread makes the
    /// calls, so there it is the operator.
    pub fn caller(&self) -> SliceIx {
        self.operator().filter(|operator| operator.track != self.slice.track).unwrap_or(self.slice)
    }
}

/// One device, as one process used it.
#[derive(Default)]
pub struct Device {
    /// "GPU" or "NPU".
    pub noun: &'static str,
    pub number: Option<i64>,
    /// The process that launched its ops, or else the one that holds their tracks.
    pub process: Option<ProcessIx>,
    /// By start, then by end.
    pub ops: Vec<Op>,
    pub launches: Vec<Launch>,
    pub streams: FxHashMap<TrackIx, Option<i64>>,
    pub steps: Vec<Step>,
    /// In time order.
    pub gaps: Vec<Gap>,
    /// The host slices that gaps are blamed on.
    pub culprits: Vec<SliceIx>,
    pub blocking_calls: Vec<BlockingCall>,
    /// From the first op's start to the last op's end.
    pub extent: TimeRange,
    pub has_python_stacks: bool,
    /// How all its time divides, which most views ask for.
    pub whole_time: OnceCell<DeviceTime>,
    run: Rc<Run>,
    /// The same few come again and again.
    transfers: IndexSet<Transfer, FxBuildHasher>,
    transfer_places: FxHashMap<SliceIx, u32>,
    longest_op: i64,
}

impl Device {
    #[inline]
    pub fn launch_of(&self, op: &Op) -> Option<&Launch> {
        self.launches.get(op.launch_index()?)
    }

    /// When the host made the call.
    #[inline]
    pub fn time_of(&self, launch: &Launch) -> TimeRange {
        slice_at(&self.run, launch.slice).time()
    }

    pub fn transfer_of(&self, op: &Op) -> Option<&Transfer> {
        let place = (op.kind() != OpKind::Compute).then(|| self.transfer_places.get(&op.slice))??;
        self.transfers.get_index(*place as usize)
    }

    pub fn step_of(&self, op: &Op) -> Option<u32> {
        Some(self.launch_of(op)?.step).filter(|&step| step != NONE)
    }

    /// The places of the ops that start in `range`.
    pub fn starting_in(&self, range: TimeRange) -> Range<usize> {
        let before = |ts: i64| self.ops.partition_point(|op| op.time.start < ts);
        before(range.start)..before(range.end.max(range.start))
    }

    /// Every op that touches `range`, and some that end just before it.
    pub fn near(&self, range: TimeRange) -> &[Op] {
        &self.ops[self.starting_in(TimeRange::new(range.start.saturating_sub(self.longest_op), range.end))]
    }

    /// Roughly, for the cache.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.ops) + size_of_val(&*self.launches) + size_of_val(&*self.gaps)
    }
}

/// A device whose ops are still being found.
pub struct DeviceBuilder {
    pub device: Device,
    /// The process whose host slices are about this device, or `None` if those of the whole run are.
    pub host: Option<ProcessIx>,
    /// Ops come nearly in the order of their calls. For each host track, these are the launches that kept that order.
    ordered_launches: FxHashMap<TrackIx, Vec<u32>>,
    other_launches: FxHashMap<SliceIx, u32>,
}

impl DeviceBuilder {
    pub fn new(run: &Rc<Run>, noun: &'static str, number: Option<i64>, host: Option<ProcessIx>) -> Self {
        let device = Device { noun, number, run: run.clone(), ..Device::default() };
        Self { device, host, ordered_launches: FxHashMap::default(), other_launches: FxHashMap::default() }
    }

    /// Lists that grow by doubling leave holes as large as themselves.
    pub fn reserve(&mut self, ops: usize, launches: usize) {
        self.device.ops.reserve_exact(ops);
        self.device.launches.reserve_exact(launches);
    }

    /// Notes that `call` queued an op. `find_operator` is asked once for each call.
    pub fn launch(&mut self, call: SliceIx, find_operator: impl FnOnce() -> Option<SliceIx>) -> u32 {
        let Device { run, launches, .. } = &mut self.device;
        let (ordered, new) = (self.ordered_launches.entry(call.track).or_default(), launches.len() as u32);
        let index_of = |launch: &u32| launches[*launch as usize].slice.index;
        let place = match ordered.last().map(index_of) < Some(call.index) {
            true => {
                ordered.push(new);
                new
            }
            false => match ordered.binary_search_by_key(&call.index, index_of) {
                Ok(found) => ordered[found],
                Err(_) => *self.other_launches.entry(call).or_insert(new),
            },
        };
        if place == new {
            launches.push(Launch {
                slice: call,
                operator: find_operator().unwrap_or(SliceIx { index: NONE, ..call }),
                step: NONE,
                graph_ops: is_graph_launch(name_at(run, call)).then_some(NonZeroU32::MIN),
            });
        }
        place
    }

    /// `launch` comes from [`Self::launch`].
    pub fn add_op(&mut self, place: SliceIx, kind: OpKind, launch: Option<u32>, moved: Option<Transfer>) {
        let Device { run, ops, transfers, transfer_places, .. } = &mut self.device;
        if let Some(moved) = moved {
            transfer_places.insert(place, transfers.insert_full(moved).0 as u32);
        }
        let (slice, launch_and_kind) =
            (slice_at(run, place), launch.map_or(0, |launch| launch + 1) << Op::LAUNCH_SHIFT | kind as u32);
        ops.push(Op { time: slice.time(), slice: place, label: slice.label, launch_and_kind });
    }

    /// Sorts the ops, of which there is at least one. Those with equal times keep the order in which they were added.
    pub fn finish(self) -> Device {
        let mut device = self.device;
        device.ops.sort_by_key(|op| (op.time.start, op.time.end));
        device.ops.shrink_to_fit();
        device.launches.shrink_to_fit();
        device.extent = device.ops[0].time;
        let mut has_op = vec![false; device.launches.len()];
        for op in &mut device.ops {
            device.extent = device.extent.union(op.time);
            device.longest_op = device.longest_op.max(op.time.duration());
            let Some(launch) = op.launch_index() else { continue };
            if !std::mem::replace(&mut has_op[launch], true) {
                op.launch_and_kind |= Op::FIRST;
            } else if let Some(count) = &mut device.launches[launch].graph_ops {
                *count = count.saturating_add(1);
            }
        }
        let owner = device.launches.first().map_or(device.ops[0].slice, Launch::caller);
        device.process = device.run.tracks[owner.track.index()].process;
        device
    }
}

/// The slice at a place that was found in this run.
#[inline]
pub fn slice_at(run: &Run, place: SliceIx) -> &Slice {
    let slices = run.tracks[place.track.index()].slices().expect("the place is that of a slice");
    &slices.slices[place.index as usize]
}

pub fn name_at(run: &Run, place: SliceIx) -> &str {
    run.name_of(slice_at(run, place).label)
}

/// The slice at `place`, then its parent, and so on.
pub fn stack_at(run: &Run, place: SliceIx) -> impl Iterator<Item = (SliceIx, &Slice)> {
    let found = move |place| (place, slice_at(run, place));
    std::iter::successors(Some(found(place)), move |&(inner, slice)| {
        Some(found(SliceIx { index: slice.parent()?, ..inner }))
    })
}
