//! GPUs and NPUs: where a device's time went, why it was idle, and which rank was late.
//!
//! `cuda` and `ascend` read a run's slices into the one model in `device`, once. Everything else is a pass over that
//! model's compact lists, and reads no arguments but those of operators' shapes.

mod ascend;
mod blocking;
mod collectives;
mod compare;
mod cuda;
mod device;
mod findings;
mod idle;
mod kernels;
mod links;
mod listing;
mod lists;
mod meanwhile;
mod names;
mod ranks;
mod shapes;
mod stacks;
mod step_charts;
mod steps;
mod tables;
mod usage;

use std::ops::Deref;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::table::Unit;
use tracedrop_base::{SessionRange, SliceKind, TimeRange};
use tracedrop_model::{OsId, Pace, Provenance, Run, SliceIx, SliceTrack, TrackIx};
use tracedrop_protocol::curve::{Plot, Series};
use tracedrop_protocol::gpu::{DeviceId, DeviceInfo, GpuChart, Scope};
use tracedrop_protocol::sql::Place;
use tracedrop_trace::{Footprint, Inputs, OpenRun, Trace};

pub use self::collectives::Collectives;
pub use self::compare::{DEVICE_TIME, KERNELS, OPERATORS};
use self::device::Device;
pub use self::findings::findings;
use self::idle::Gap;
pub use self::links::device_links;
pub use self::lists::list;
pub use self::meanwhile::steps_during;
use self::names::Role;
pub use self::ranks::rank_map;
pub use self::stacks::calls_of_launches;
pub use self::step_charts::find_step;
use self::steps::Step;
pub use self::tables::tables;
pub use self::usage::launches;

/// It looks at only a few slices of each track.
pub fn has_device_ops(run: &Run) -> bool {
    ascend::has_ops(run) || cuda::has_ops(run)
}

fn recorded_tracks(run: &Run) -> impl Iterator<Item = (TrackIx, &SliceTrack)> {
    let recorded = (0..).zip(&run.tracks).filter(|(_, track)| track.provenance == Provenance::Recorded);
    recorded.filter_map(|(index, track)| Some((TrackIx(index), track.slices()?)))
}

fn number_of(id: OsId) -> Option<i64> {
    if let OsId::Number(number) = id { Some(number) } else { None }
}

/// For each slice that a flow of `category` ends at, where that flow starts.
fn flow_sources(run: &Run, category: &str) -> FxHashMap<SliceIx, SliceIx> {
    let category = run.strings.find(category);
    let flows = run.flows.iter().filter(|flow| category.is_some() && run.labels[flow.label].category == category);
    flows.map(|flow| (flow.to, flow.from)).collect()
}

/// The devices of one run, by process and number.
struct RunDevices(Vec<Rc<Device>>);

impl Footprint for RunDevices {
    fn bytes(&self) -> usize {
        self.0.iter().map(|device| device.bytes()).sum()
    }
}

impl RunDevices {
    async fn of(trace: &Trace, run: &OpenRun, pace: &Pace) -> Rc<Self> {
        if !has_device_ops(run) {
            return Rc::new(Self(Vec::new()));
        }
        trace.cache.get(run.id, Inputs::EVENTS.of_run(run.id), Self::read(&run.run, pace)).await
    }

    async fn read(run: &Rc<Run>, pace: &Pace) -> Self {
        pace.set_activity("Joining kernels to their launches");
        let roles = Role::of_labels(run);
        let builders = match ascend::has_ops(run) {
            true => ascend::read(run, &roles, pace).await,
            false => cuda::read(run, &roles, pace).await,
        };

        let is_wait: Vec<_> = run.labels.iter().map(|(label, _)| blocking::always_blocks(run.name_of(label))).collect();
        let (mut annotations, mut waits) = (Vec::new(), Vec::new());
        for (track, slices) in recorded_tracks(run) {
            for (index, slice) in (0..).zip(slices.slices.iter()).filter(|(_, slice)| slice.kind() == SliceKind::Span) {
                if let Role::Step(family) = roles[slice.label.index()] {
                    annotations.push((family, SliceIx { track, index }));
                } else if is_wait[slice.label.index()] {
                    waits.push(SliceIx { track, index });
                }
            }
            pace.advance(slices.slices.len() / 4, track.index(), run.tracks.len()).await;
        }

        let mut devices = Vec::new();
        for builder in builders {
            let host = builder.host;
            let is_of_host = |place: &SliceIx| host.is_none() || run.tracks[place.track.index()].process == host;
            let mut device = builder.finish();
            device.has_python_stacks = roles.contains(&Role::Python);
            idle::add_gaps(run, &roles, &mut device, pace).await;
            let own_annotations: Vec<_> = annotations.iter().copied().filter(|(_, place)| is_of_host(place)).collect();
            steps::add_steps(run, &mut device, &own_annotations);
            device.blocking_calls =
                blocking::find_blocking_calls(run, &device, waits.iter().copied().filter(is_of_host));
            devices.push(Rc::new(device));
            pace.breathe().await;
        }
        let pid = |device: &Device| device.process.and_then(|it| number_of(run.processes[it.index()].pid));
        devices.sort_by_key(|device| (pid(device), device.number));
        Self(devices)
    }
}

/// A device, with the run that it is in.
#[derive(Clone)]
pub struct OpenDevice {
    id: DeviceId,
    run: OpenRun,
    device: Rc<Device>,
    /// What people call it, such as "Rank 3 · GPU 3". No two of a trace have the same.
    title: Rc<str>,
}

impl Deref for OpenDevice {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

impl OpenDevice {
    fn session_extent(&self) -> SessionRange {
        self.run.shift().to_session(self.extent)
    }

    fn place_of_slice(&self, slice: SliceIx) -> Place {
        Place::Slice(self.run.slice_ref(slice))
    }

    /// A time alone would leave the timeline on whichever rank it showed before.
    fn place_of_time(&self, slice: SliceIx, time: TimeRange) -> Place {
        Place::Both(self.run.slice_ref(slice), self.run.shift().to_session(time))
    }

    fn place_of_gap(&self, gap: &Gap) -> Place {
        self.place_of_time(self.slice_behind(gap), gap.time)
    }

    fn place_of_step(&self, step: &Step) -> Place {
        self.place_of_time(step.annotation, step.time())
    }

    pub fn describe(&self, range: Option<SessionRange>) -> DeviceInfo {
        DeviceInfo {
            id: self.id,
            process: self.process.map(|process| self.run.process_id(process)),
            title: self.title.to_string(),
            extent: self.session_extent(),
            time: self.time_in(self.run.own_time(range)),
            has_steps: !self.steps.is_empty(),
            has_python_stacks: self.has_python_stacks,
        }
    }
}

/// Every device of `trace`, in the order of ranks.
pub async fn devices(trace: &Trace, pace: &Pace) -> Vec<OpenDevice> {
    let mut runs = Vec::new();
    for run in trace.runs() {
        runs.extend(Some((run, RunDevices::of(trace, run, pace).await)).filter(|(_, found)| !found.0.is_empty()));
    }
    runs.sort_by_key(|(run, _)| (run.rank.is_none(), run.rank, run.id));
    let mut runs_of_rank = FxHashMap::<_, usize>::default();
    runs.iter().for_each(|(run, _)| *runs_of_rank.entry(run.rank).or_default() += 1);
    let mut all = Vec::new();
    for (run, found) in &runs {
        let owner = match run.rank {
            Some(rank) if runs_of_rank[&run.rank] == 1 => Some(format!("Rank {rank}")),
            _ => (runs.len() > 1).then(|| run.name.to_string()),
        };
        let has_several_processes = found.0.iter().any(|device| device.process != found.0[0].process);
        for (index, device) in (0..).zip(&found.0) {
            let process = device.process.filter(|_| has_several_processes);
            let pid = process.map(|process| format!("pid {}", run.os_id_text(run.processes[process.index()].pid)));
            let name = device.number.map_or(device.noun.into(), |number| format!("{} {number}", device.noun));
            let title = [owner.clone(), pid, Some(name)].into_iter().flatten().collect::<Vec<_>>().join(" · ");
            let id = DeviceId { run: run.id, index };
            all.push(OpenDevice { id, run: (*run).clone(), device: device.clone(), title: title.into() });
        }
    }
    all
}

/// The devices of a [`Scope`], each with the scope's range on its own clock.
pub type Scoped<'a> = [(&'a OpenDevice, TimeRange)];

pub fn within(devices: &[OpenDevice], scope: Scope) -> Vec<(&OpenDevice, TimeRange)> {
    let chosen = devices.iter().filter(|open| scope.device.is_none_or(|id| id == open.id));
    chosen.map(|open| (open, open.run.own_time(scope.range))).collect()
}

pub async fn chart(devices: &[OpenDevice], scope: Scope, chart: GpuChart, pace: &Pace) -> Plot {
    let scoped = within(devices, scope);
    match chart {
        GpuChart::Use(buckets) => usage::use_over_time(&scoped, scope.range, buckets, pace).await,
        GpuChart::QueueDepth(buckets) => usage::queue_depth(&scoped, scope.range, buckets, pace).await,
        GpuChart::LaunchDelays => usage::launch_delays(&scoped),
        GpuChart::Steps => step_charts::time_by_step(&scoped),
        GpuChart::Decode | GpuChart::Prefill => step_charts::time_by_batch(&scoped, chart),
    }
}

fn series(name: &str, unit: Unit, ys: Vec<f64>) -> Series {
    Series { name: name.into(), unit, is_reference: false, ys }
}

/// `None` of nothing.
fn share_of(part: i64, whole: i64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
