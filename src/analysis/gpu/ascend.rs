//! Finds the ops of Ascend NPUs, in runs made from `trace_view.json` or from the profiler's databases.
//!
//! Ops are chosen as msprof's Overlap Analysis chooses them. A collective is one slice of the process `HCCL` or
//! `Communication`. The tasks that carry it out, and those that only wait or signal, are no ops.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use tracedrop_base::{SliceKind, TimeRange};
use tracedrop_json::Object;
use tracedrop_model::{Pace, Process, Run, SliceIx, Track};

use super::device::{DeviceBuilder, OpKind, Transfer, slice_at};
use super::names::{Role, operator_around, without_hccl_serial};
use super::number_of;
use super::shapes::element_size;

const HARDWARE: &str = "Ascend Hardware";

fn is_named(run: &Run, process: &Process, starts: &[&str]) -> bool {
    run.text(process.name).is_some_and(|name| starts.iter().any(|start| name.starts_with(start)))
}

pub fn has_ops(run: &Run) -> bool {
    run.processes.iter().any(|process| is_named(run, process, &[HARDWARE]))
}

#[derive(Clone, Copy, PartialEq)]
enum Layer {
    Calls,
    Tasks,
    Collectives,
}

fn layer_of(run: &Run, track: &Track) -> Option<Layer> {
    let process = &run.processes[track.process?.index()];
    let is_group = || run.track_name(track).starts_with("Group ") || run.track_name(track).ends_with("Communication");
    if is_named(run, process, &[HARDWARE]) {
        Some(Layer::Tasks)
    } else if is_named(run, process, &["HCCL", "Communication"]) && is_group() {
        Some(Layer::Collectives)
    } else {
        is_named(run, process, &["CANN"]).then_some(Layer::Calls)
    }
}

/// A database's processes, and newer files' labels, end in `NPU 3`. Otherwise it is the pid's lowest five bits.
fn device_number(run: &Run, process: &Process) -> Option<i64> {
    let mut texts = [process.name, process.labels].into_iter().filter_map(|text| run.text(text));
    let stated = texts.find_map(|text| text.rsplit_once("NPU ")?.1.parse().ok());
    stated.or(number_of(process.pid).map(|pid| pid & 31))
}

fn kind_of_task(name: &str, task_type: &str) -> Option<OpKind> {
    const CORES: [&str; 7] = ["AI_CORE", "AICORE", "AIVEC", "AI_VECTOR", "AI_CPU", "AICPU", "MIX_"];
    const CONTROL: [&str; 8] = ["WAIT", "RECORD", "NOTIFY", "DMA", "WRITE", "PLACE_HOLDER", "COMMUNICATION", "HCCL"];
    let (task_type, upper_case) = (task_type.to_ascii_uppercase(), name.to_ascii_uppercase());
    let is_type = |words: &[&str]| words.iter().any(|word| task_type.contains(word));
    // A task that is no kernel is named after its type, as in `Notify Wait`, or as a constant, as in `MODEL_EXECUTE`.
    let is_control = is_type(&CONTROL) || name == upper_case && name.contains('_');
    let serves_collective = name.starts_with("hcom_") || name.ends_with("AicpuKernel");
    if name.starts_with("MEMCPY") {
        Some(OpKind::Memory)
    } else if upper_case == task_type || serves_collective {
        None
    } else {
        (is_type(&CORES) || !is_control).then_some(OpKind::Compute)
    }
}

fn message(name: &str, args: &Object, track_name: &str) -> Transfer {
    let kind = without_hccl_serial(name);
    // The name holds the end of the group's hash, which all its ranks share. A track's number is only its own.
    let group = name[kind.len()..].split('_').find(|part| !part.is_empty()).unwrap_or(track_name);
    let bytes = || {
        let count = u64::try_from(args.get("count")?.integer()?).ok()?;
        count.checked_mul(element_size(&args.get("data_type")?.text())?)
    };
    Transfer { bytes: bytes(), group: Some(group.into()), group_size: None, pattern: Some(kind.into()) }
}

fn connection(args: &Object) -> Option<i64> {
    args.get("connection_id").or(args.get("connectionId"))?.integer()
}

pub async fn read(run: &Rc<Run>, roles: &[Role], pace: &Pace) -> Vec<DeviceBuilder> {
    let mut wanted = Vec::new();
    for (track, slices) in super::recorded_tracks(run) {
        let Some(layer) = layer_of(run, &run.tracks[track.index()]) else { continue };
        let spans = (0..).zip(slices.slices.iter()).filter(|(_, slice)| slice.kind() == SliceKind::Span);
        wanted.extend(spans.map(|(index, slice)| (layer as u8, slice.args, SliceIx { track, index }, layer)));
        pace.breathe().await;
    }
    // Calls come first, so that ops find them, and each layer's arguments are read in the order of their storage.
    wanted.sort_unstable_by_key(|&(order, args, place, _)| (order, args, place));

    let [calls_by_flow, operators_by_flow] =
        ["HostToDevice", "async_npu"].map(|category| super::flow_sources(run, category));
    let mut calls = FxHashMap::default();
    let mut read_args = run.args.in_order();
    let mut found = Vec::new();
    for (done, &(_, args, place, layer)) in wanted.iter().enumerate() {
        pace.advance(32, done, wanted.len()).await;
        let (track, label) = (&run.tracks[place.track.index()], run.labels[slice_at(run, place).label]);
        let (name, args) = (&run.strings[label.name], read_args(args));
        let args = args.value().object();
        let (kind, moved) = match layer {
            Layer::Calls => {
                calls.extend(connection(&args).map(|connection| (connection, place)));
                continue;
            }
            Layer::Tasks => {
                let task_type = args.get("Task Type").map(|value| value.text());
                let task_type = task_type.as_deref().or(run.text(label.category)).unwrap_or_default();
                let Some(kind) = kind_of_task(name, task_type) else { continue };
                (kind, None)
            }
            Layer::Collectives => (OpKind::Communication, Some(message(name, &args, &run.track_name(track)))),
        };
        let call = connection(&args).and_then(|connection| calls.get(&connection)).or(calls_by_flow.get(&place));
        found.push((place, kind, moved, call.copied()));
    }

    // The Overlap Analysis runs from the first kernel or collective to the last, and so does a device's span here.
    let work = found.iter().filter(|op| op.1 != OpKind::Memory).map(|op| slice_at(run, op.0).time());
    let span = work.reduce(TimeRange::union).unwrap_or(TimeRange::ALL);
    found.retain(|op| slice_at(run, op.0).time().union(span) == span);

    let mut devices = IndexMap::<_, DeviceBuilder>::default();
    for (place, kind, moved, call) in found {
        let (track, is_task) = (&run.tracks[place.track.index()], kind != OpKind::Communication);
        let stated = track.process.and_then(|process| device_number(run, &run.processes[process.index()]));
        // A database does not say which device a collective ran on, and each holds one rank.
        let is_known = is_task || devices.contains_key(&stated);
        let number = if is_known { stated } else { devices.first().map_or(stated, |(&number, _)| number) };
        let builder = devices.entry(number).or_insert_with(|| DeviceBuilder::new(run, "NPU", number, None));
        let stream = track.thread.filter(|_| is_task).and_then(|thread| number_of(run.threads[thread.index()].tid));
        builder.device.streams.insert(place.track, stream);

        let operator = operators_by_flow.get(&place).map(|&from| operator_around(run, roles, from).unwrap_or(from));
        // The lowest level of profiling records no calls, and the operator is then the nearest thing to a launch.
        let launch = call.or(operator).map(|call| builder.launch(call, || operator));
        builder.add_op(place, kind, launch, moved);
        pace.advance(8, 1, 1).await;
    }
    devices.into_values().collect()
}
