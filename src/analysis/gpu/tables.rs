//! The SQL tables of devices' work.

use std::rc::Rc;

use tracedrop_base::table::Cell;
use tracedrop_base::{Failure, TimeRange};
use tracedrop_model::Pace;
use tracedrop_protocol::gpu::{DeviceTime, Scope};
use tracedrop_trace::Trace;

use super::collectives::{self, Collectives};
use super::device::{Op, name_at};
use super::idle::{HOST_LATE, IN_GRAPH, LAUNCHING, QUEUED, UNKNOWN};
use super::kernels::by_kernel;
use super::names::without_hccl_serial;
use super::{OpenDevice, devices, within};
use crate::tables::Kind::{Duration, Integer, Text};
use crate::tables::Order::AscendingInPart;
use crate::tables::{Builder, Definition, Part, analysed};

pub fn tables() -> Vec<Definition> {
    vec![ops(), times(), kernels(), steps(), collective_parts()]
}

/// The data of a part that is about one device.
struct OfDevice<T>(OpenDevice, T);

fn part<T>(open: &OpenDevice, rows: usize, data: T) -> Part<OfDevice<T>> {
    Part { run: Some(open.run.id), rows, data: OfDevice(open.clone(), data) }
}

async fn each_device(
    trace: &Trace,
    pace: &Pace,
    rows: fn(&OpenDevice) -> usize,
) -> Result<Vec<Part<OfDevice<()>>>, Failure> {
    Ok(devices(trace, pace).await.iter().map(|open| part(open, rows(open), ())).collect())
}

fn with_device<T: 'static>(table: Builder<OfDevice<T>>) -> Builder<OfDevice<T>> {
    table
        .column("upid", Integer, "The process that used the device: process.upid", |OfDevice(open, _), _| {
            open.process.map(|process| open.run.process_id(process).0).into()
        })
        .column("device", Integer, "The device, as that process numbers it", |it, _| it.0.number.into())
}

fn ops() -> Definition {
    let table = analysed("gpu_op", "The kernels, copies and memsets that ran on a GPU or NPU", async |trace, pace| {
        each_device(trace, pace, |open| open.ops.len()).await
    })
    .column("slice_id", Integer, "Its slice: slice.id", |OfDevice(open, ()), row| {
        open.run.slice_id(open.ops[row].slice).into()
    });
    with_device(table)
        .column("stream", Integer, "Its stream", |it, row| it.0.streams[&it.0.ops[row].slice.track].into())
        .column("kind", Text, "compute, communication or memory", |it, row| it.0.ops[row].kind().name().into())
        .column("name", Text, "Its full name", |it, row| it.0.run.name_of(it.0.ops[row].label).into())
        .marked(|it, row| (u64::from(it.0.run.id.0) << 32 | it.0.ops[row].label.index() as u64).into())
        .ordered("ts", AscendingInPart, "When it started", |it, row| it.0.ops[row].time.start.into())
        .column("dur", Duration, "How long it ran", |it, row| it.0.ops[row].time.duration().into())
        .column("launch_id", Integer, "The host's call that launched it: slice.id", |OfDevice(open, ()), row| {
            open.launch_of(&open.ops[row]).map(|launch| open.run.slice_id(launch.slice)).into()
        })
        .column(
            "operator_id",
            Integer,
            "The innermost operator around that call: slice.id",
            |OfDevice(open, ()), row| {
                open.launch_of(&open.ops[row]).and_then(|launch| Some(open.run.slice_id(launch.operator()?))).into()
            },
        )
        .column("step", Integer, "The step that launched it: gpu_step.step", |it, row| {
            it.0.step_of(&it.0.ops[row]).into()
        })
        .column("bytes", Integer, "The size of a copy, or of a collective's message", |it, row| {
            it.0.transfer_of(&it.0.ops[row]).and_then(|moved| moved.bytes).into()
        })
        .finish()
}

/// The figures of collectives are unknown where none could be paired.
struct Times {
    time: DeviceTime,
    waited: Option<i64>,
    caused: Option<i64>,
}

fn times() -> Definition {
    fn idle<const CAUSE: usize>(device: &OfDevice<Times>, _: usize) -> Cell<'_> {
        device.1.time.idle_causes[CAUSE].into()
    }
    let table = analysed("gpu_time", "How the time of each process's device divides", async |trace, pace| {
        let mut parts = Vec::new();
        let devices = devices(trace, pace).await;
        let collectives = Collectives::of(trace, &devices, pace).await;
        for (open, standing) in devices.iter().zip(collectives.standings(&devices, None)) {
            let [waited, caused] =
                [standing.waited, standing.caused].map(|it| (standing.collectives > 0).then_some(it));
            parts.push(part(open, 1, Times { time: open.time_in(TimeRange::ALL), waited, caused }));
            pace.breathe().await;
        }
        Ok(parts)
    });
    with_device(table)
        .column("span_ns", Duration, "From its first op's start to its last op's end", |it, _| it.1.time.span().into())
        .column("compute_ns", Duration, "When a compute kernel ran", |it, _| it.1.time.compute.into())
        .column("exposed_comm_ns", Duration, "When communication ran and no compute", |it, _| {
            it.1.time.exposed_communication.into()
        })
        .column("exposed_memory_ns", Duration, "When only copies or memsets ran", |it, _| {
            it.1.time.exposed_memory.into()
        })
        .column("idle_ns", Duration, "When nothing ran; the sum of the next five", |it, _| it.1.time.idle().into())
        .column("host_late_ns", Duration, "Idle before the next op's launch began", idle::<HOST_LATE>)
        .column("launching_ns", Duration, "Idle during that launch", idle::<LAUNCHING>)
        .column("queued_ns", Duration, "Idle after that launch returned", idle::<QUEUED>)
        .column("in_graph_ns", Duration, "Idle between two ops of one graph launch", idle::<IN_GRAPH>)
        .column("unknown_ns", Duration, "Idle before an op whose launch was not recorded", idle::<UNKNOWN>)
        .column("comm_ns", Duration, "When communication ran, exposed or not", |it, _| it.1.time.communication.into())
        .column("waited_ns", Duration, "Its waits for other ranks: the sum of collective.wait_ns", |it, _| {
            it.1.waited.into()
        })
        .column(
            "delay_caused_ns",
            Duration,
            "The sum of the longest wait in each collective that it joined last",
            |it, _| it.1.caused.into(),
        )
        .column("name", Text, "What the GPU page calls it", |it, _| (&*it.0.title).into())
        .finish()
}

struct Kernel {
    name: String,
    kind: &'static str,
    ops: u64,
    time: i64,
    longest: i64,
}

fn kernels() -> Definition {
    let description =
        "Device time by kernel, with templates folded, over all runs; run_id is NULL when they are several";
    analysed("gpu_kernel", description, async |trace, pace| {
        let devices = devices(trace, pace).await;
        let groups = by_kernel(&within(&devices, Scope::default()), pace).await;
        let kernels = groups.into_iter().map(|group| {
            let (tally, (_, longest)) = (group.tally, group.tally.longest);
            let (kind, longest) = (longest.kind().name(), longest.time.duration());
            Kernel { name: group.name.into_owned(), kind, ops: tally.ops, time: tally.time, longest }
        });
        let kernels: Vec<_> = kernels.collect();
        let run = devices.first().map(|open| open.run.id).filter(|&run| devices.iter().all(|open| open.run.id == run));
        Ok(vec![Part { run, rows: kernels.len(), data: kernels }])
    })
    .column("name", Text, "Its name without template arguments and parameters", |all, row| {
        all[row].name.as_str().into()
    })
    .column("kind", Text, "compute, communication or memory", |all, row| all[row].kind.into())
    .column("ops", Integer, "How often it ran", |all, row| all[row].ops.into())
    .column("total_ns", Duration, "The sum of its lengths", |all, row| all[row].time.into())
    .column("max_ns", Duration, "Its longest run", |all, row| all[row].longest.into())
    .finish()
}

fn steps() -> Definition {
    let table = analysed("gpu_step", "The training or engine steps of each process's device", async |trace, pace| {
        each_device(trace, pace, |open| open.steps.len()).await
    });
    with_device(table)
        .column("step", Integer, "Its number on its device, from 0", |_, row| row.into())
        .column("name", Text, "The name of its annotation", |it, row| {
            name_at(&it.0.run, it.0.steps[row].annotation).into()
        })
        .ordered("ts", AscendingInPart, "When its annotation began", |it, row| it.0.steps[row].host_time.start.into())
        .column("ops", Integer, "The ops launched from then until the next step began", |it, row| {
            it.0.steps[row].ops.into()
        })
        .column("busy_ns", Duration, "When any of those ran", |it, row| it.0.steps[row].busy.into())
        .column("span_ns", Duration, "From the first one's start to the last one's end", |it, row| {
            it.0.steps[row].span().into()
        })
        .column("idle_ns", Duration, "The device's gaps that those ops ended", |it, row| it.0.steps[row].idle.into())
        .column("host_ns", Duration, "The length of its annotation", |it, row| {
            it.0.steps[row].host_time.duration().into()
        })
        .column("phase", Text, "Prefill, Decode or Mixed, for an engine's step", |it, row| {
            it.0.steps[row].batch.and_then(|batch| Some(batch.phase?.name())).into()
        })
        .column("requests", Integer, "The requests in its batch", |it, row| {
            it.0.steps[row].batch.map(|it| it.requests).into()
        })
        .column("tokens", Integer, "The tokens that it processed", |it, row| {
            it.0.steps[row].batch.and_then(|it| it.tokens).into()
        })
        .finish()
}

/// One device's parts of collectives.
type OwnParts = OfDevice<(Rc<Collectives>, Vec<collectives::Part>)>;

impl OwnParts {
    fn part(&self, row: usize) -> collectives::Part {
        self.1.1[row]
    }

    fn op(&self, row: usize) -> &Op {
        &self.0.ops[self.part(row).op as usize]
    }
}

fn collective_parts() -> Definition {
    let table =
        analysed("collective", "Each rank's part of each collective that could be paired", async |trace, pace| {
            let devices = devices(trace, pace).await;
            let (all, mut own) = (Collectives::of(trace, &devices, pace).await, vec![Vec::new(); devices.len()]);
            all.parts.iter().for_each(|part| own[part.device as usize].push(*part));
            Ok(devices.iter().zip(own).map(|(open, own)| part(open, own.len(), (all.clone(), own))).collect())
        })
        .column("id", Integer, "The same for all parts of one collective", |it: &OwnParts, row| {
            it.part(row).collective.into()
        })
        .column("slice_id", Integer, "Its op: slice.id", |it, row| it.0.run.slice_id(it.op(row).slice).into())
        .column("name", Text, "The name of its op", |it, row| {
            without_hccl_serial(it.0.run.name_of(it.op(row).label)).into()
        })
        .column("process_group", Text, "Its process group, where that is recorded", |it, row| {
            it.0.transfer_of(it.op(row)).and_then(|moved| moved.group.as_deref()).into()
        })
        .column("ts", Integer, "When this rank arrived", |it, row| it.op(row).time.start.into())
        .column("dur", Duration, "How long this part ran", |it, row| it.op(row).time.duration().into())
        .column("wait_ns", Duration, "How much longer that is than the shortest part", |it, row| {
            it.part(row).wait.into()
        })
        .column("is_last", Integer, "1 for the shortest part, whose rank arrived last", |it, row| {
            let part = it.part(row);
            u32::from(it.1.0.all[part.collective as usize].last.device == part.device).into()
        });
    with_device(table).finish()
}
