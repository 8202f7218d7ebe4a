//! The one model of a device's work, whichever profiler recorded it. It is built once for each run.
//!
//! An *op* is a kernel, copy or memset on a device. Its *launch* is the host call that queued it, and its *operator* is
//! the framework's function around that call. Times are on the run's own clock.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::TimeRange;
use tracedrop_model::{LabelId, ProcessIx, Run, Slice, SliceIx, TrackIx};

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

/// An index that no list reaches. It keeps an [`Op`] at 40 bytes, where an `Option` would not.
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Op {
    pub time: TimeRange,
    pub slice: SliceIx,
    pub label: LabelId,
    pub kind: OpKind,
    launch: u32,
    transfer: u32,
}

impl Op {
    /// Its launch's place in [`Device::launches`].
    pub fn launch_index(&self) -> Option<usize> {
        (self.launch != NONE).then_some(self.launch as usize)
    }
}

/// What a copy or a collective moved, as far as that was recorded.
#[derive(Default)]
pub struct Transfer {
    pub bytes: Option<u64>,
    pub group: Option<Rc<str>>,
    pub group_size: Option<u32>,
    /// The kind of collective, such as `allreduce`.
    pub pattern: Option<Rc<str>>,
}

pub struct Launch {
    pub time: TimeRange,
    pub slice: SliceIx,
    pub operator: Option<SliceIx>,
    /// The place in [`Device::ops`] of the first op that it queued, and how many it queued.
    pub first_op: u32,
    pub ops: u32,
    pub step: Option<u32>,
    pub is_graph: bool,
}

impl Launch {
    /// The host slice whose ancestors are the stack that asked for the launch. On Ascend a second thread makes the
    /// calls, so there it is the operator.
    pub fn caller(&self) -> SliceIx {
        self.operator.filter(|operator| operator.track != self.slice.track).unwrap_or(self.slice)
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
    pub blocking_calls: Vec<BlockingCall>,
    /// From the first op's start to the last op's end.
    pub extent: TimeRange,
    pub has_python_stacks: bool,
    transfers: Vec<Transfer>,
    longest_op: i64,
}

impl Device {
    pub fn launch_of(&self, op: &Op) -> Option<&Launch> {
        self.launches.get(op.launch as usize)
    }

    pub fn transfer_of(&self, op: &Op) -> Option<&Transfer> {
        self.transfers.get(op.transfer as usize)
    }

    pub fn step_of(&self, op: &Op) -> Option<u32> {
        self.launch_of(op)?.step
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
    launches_by_call: FxHashMap<SliceIx, u32>,
}

impl DeviceBuilder {
    pub fn new(noun: &'static str, number: Option<i64>, host: Option<ProcessIx>) -> Self {
        Self { device: Device { noun, number, ..Device::default() }, host, launches_by_call: FxHashMap::default() }
    }

    /// Notes that `call` queued an op. `find_operator` is asked once for each call.
    pub fn launch(&mut self, run: &Run, call: SliceIx, find_operator: impl FnOnce() -> Option<SliceIx>) -> u32 {
        let launches = &mut self.device.launches;
        *self.launches_by_call.entry(call).or_insert_with(|| {
            let slice = slice_at(run, call);
            launches.push(Launch {
                time: slice.time(),
                slice: call,
                operator: find_operator(),
                first_op: NONE,
                ops: 0,
                step: None,
                is_graph: is_graph_launch(run.name_of(slice.label)),
            });
            launches.len() as u32 - 1
        })
    }

    /// `launch` comes from [`Self::launch`].
    pub fn add_op(&mut self, run: &Run, place: SliceIx, kind: OpKind, launch: Option<u32>, moved: Option<Transfer>) {
        let (device, slice) = (&mut self.device, slice_at(run, place));
        let transfer = moved.as_ref().map_or(NONE, |_| device.transfers.len() as u32);
        device.transfers.extend(moved);
        let launch = launch.unwrap_or(NONE);
        device.ops.push(Op { time: slice.time(), slice: place, label: slice.label, kind, launch, transfer });
    }

    /// Sorts the ops, of which there is at least one. Those with equal times keep the order in which they were added.
    pub fn finish(self, run: &Run) -> Device {
        let mut device = self.device;
        device.ops.sort_by_key(|op| (op.time.start, op.time.end));
        device.ops.shrink_to_fit();
        device.launches.shrink_to_fit();
        device.extent = device.ops[0].time;
        for (index, op) in (0..).zip(&device.ops) {
            device.extent = device.extent.union(op.time);
            device.longest_op = device.longest_op.max(op.time.duration());
            if let Some(launch) = device.launches.get_mut(op.launch as usize) {
                launch.first_op = launch.first_op.min(index);
                launch.ops += 1;
            }
        }
        let owner = device.launches.first().map_or(device.ops[0].slice, Launch::caller);
        device.process = run.tracks[owner.track.index()].process;
        device
    }
}

/// The slice at a place that was found in this run.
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
