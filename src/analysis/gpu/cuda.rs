//! Finds the ops of CUDA and ROCm devices, and joins them to their launches by correlation id. PyTorch's traces and the
//! Nsight importer's runs have the same categories and arguments.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tracedrop_base::SliceKind;
use tracedrop_json::Value;
use tracedrop_model::{ArgsId, Pace, ProcessIx, Run, SliceIx, gallop_from};

use super::device::{DeviceBuilder, OpKind, Transfer, slice_at};
use super::names::{Role, mentions_op_category, operator_around};
use super::number_of;
use super::shapes::element_size;

/// Each process has one. The limit keeps a file in which all calls have the same id from taking quadratic time.
const MOST_CALLS_WITH_ONE_ID: usize = 1024;

/// Other producers have a category `kernel` too, so an op must also have an op's arguments.
pub fn has_ops(run: &Run) -> bool {
    /// A stream's track may begin with waits, which are no ops.
    const SLICES_TRIED: usize = 256;
    let first_ops = run.tracks.iter().filter(|track| track.is_in_tables()).filter_map(|track| {
        let mut slices = track.slices()?.slices.iter().take(SLICES_TRIED);
        slices.find(|slice| matches!(Role::of(run, &run.labels[slice.label]), Role::Op(_)))
    });
    let has_op_arguments = |args: Value| ["correlation", "stream"].iter().any(|key| args.get(key).is_some());
    mentions_op_category(run) && { first_ops }.any(|op| has_op_arguments(run.args.read(op.args).value()))
}

/// The numbers under `keys`. It stops reading when it has them all, and they come early in a kernel's long arguments.
fn numbers<const N: usize>(args: Value, keys: [&str; N]) -> [Option<i64>; N] {
    let (mut found, mut missing) = ([None; N], N);
    for (key, value) in args.raw_members() {
        if let Some(place) = keys.iter().position(|wanted| wanted.as_bytes() == key) {
            found[place] = value.scaled(0);
            missing -= 1;
            if missing == 0 {
                break;
            }
        }
    }
    found
}

#[derive(Default)]
struct Texts(FxHashSet<Rc<str>>);

impl Texts {
    fn shared(&mut self, value: Option<Value>) -> Option<Rc<str>> {
        let text = value?.text();
        let shared = self.0.get(&*text).cloned().unwrap_or_else(|| text.into());
        self.0.insert(shared.clone());
        Some(shared)
    }
}

/// The keys of collectives are those of `saveNcclMeta` in PyTorch's `torch/csrc/profiler/util.cpp`.
fn transfer(args: Value, texts: &mut Texts) -> Transfer {
    let args = args.object();
    let count = |key| u64::try_from(args.get(key)?.scaled(0)?).ok();
    // An all-gather's output is its larger side, and a reduce-scatter's input.
    let message =
        || count("In msg nelems").max(count("Out msg nelems"))?.checked_mul(element_size(&args.get("dtype")?.text())?);
    Transfer {
        bytes: count("bytes").or_else(message),
        group: texts.shared(args.get("Process Group Name")),
        group_size: count("Group size").and_then(|size| size.try_into().ok()),
        pattern: texts.shared(args.get("Collective name")),
    }
}

/// The ops and the calls, each in the order in which their arguments are stored, which is that of the file.
async fn ops_and_calls(run: &Run, roles: &[Role], pace: &Pace) -> [Vec<(ArgsId, SliceIx)>; 2] {
    let mut found = [Vec::new(), Vec::new()];
    for (track, slices) in super::recorded_tracks(run) {
        for (index, slice) in (0..).zip(slices.slices.iter()) {
            let list = match roles[slice.label.index()] {
                Role::Op(_) => &mut found[0],
                Role::Call => &mut found[1],
                _ => continue,
            };
            if slice.kind() == SliceKind::Span {
                list.push((slice.args, SliceIx { track, index }));
            }
        }
        pace.advance(slices.slices.len() / 4, track.index(), run.tracks.len()).await;
    }
    for list in &mut found {
        // Each track's are nearly in order, which only the stable sort makes use of.
        list.sort();
        list.shrink_to_fit();
        pace.breathe().await;
    }
    found
}

/// For each track that has any of `list`, how many it has and the first of them.
fn by_track(run: &Run, list: &[(ArgsId, SliceIx)]) -> Vec<(usize, (ArgsId, SliceIx))> {
    let mut tracks = vec![None; run.tracks.len()];
    for &item in list {
        tracks[item.1.track.index()].get_or_insert((0, item)).0 += 1;
    }
    tracks.into_iter().flatten().collect()
}

pub async fn read(run: &Rc<Run>, roles: &[Role], pace: &Pace) -> Vec<DeviceBuilder> {
    let [ops, calls] = ops_and_calls(run, roles, pace).await;
    let process_of = |place: SliceIx| run.tracks[place.track.index()].process;

    // Correlation ids repeat across processes. Nsight's streams lie in the process that used them. PyTorch's lie in a
    // made-up process for each device, and its file has one real process.
    // In a container that process may have the pid 1, and so be taken for the process of GPU 1.
    let [op_tracks, call_tracks] = [&ops, &calls].map(|list| by_track(run, list));
    let [has_ops, has_calls] = [&op_tracks, &call_tracks]
        .map(|tracks| FxHashSet::from_iter(tracks.iter().map(|&(_, (_, first))| process_of(first))));
    let streams_lie_with_hosts = has_calls.len() > 1 && !has_ops.is_disjoint(&has_calls)
        || ops.first().is_some_and(|(_, op)| run.tracks[op.track.index()].thread.is_none());

    // A sorted list takes a quarter of the memory of a hash map, and a file has its calls nearly in this order.
    let (mut by_correlation, call_count) = (Vec::with_capacity(calls.len()), calls.len());
    let mut read_args = run.args.in_order();
    for (done, (args, call)) in calls.into_iter().enumerate() {
        if let [Some(correlation)] = numbers(read_args(args).value(), ["correlation"]) {
            by_correlation.push((correlation, call));
        }
        pace.advance(8, done, call_count + ops.len()).await;
    }
    by_correlation.sort_by_key(|&(correlation, _)| correlation);
    let (by_correlation, mut latest) = (&by_correlation, 0);
    let mut calls_of = |correlation: i64, host: Option<ProcessIx>| {
        latest = gallop_from(latest, by_correlation.len(), |place| by_correlation[place].0 < correlation);
        let rest = &by_correlation[latest..];
        let same = rest.iter().take(MOST_CALLS_WITH_ONE_ID).take_while(move |(own, _)| *own == correlation);
        same.map(|&(_, call)| call).filter(move |&call| !streams_lie_with_hosts || process_of(call) == host)
    };

    let number_of_device =
        |stated: Option<i64>, op: SliceIx| stated.or_else(|| number_of(run.processes[process_of(op)?.index()].pid));
    let mut op_counts = FxHashMap::<_, usize>::default();
    for (count, (args, op)) in op_tracks {
        let [device] = numbers(read_args(args).value(), ["device"]);
        *op_counts.entry((process_of(op), number_of_device(device, op))).or_default() += count;
    }

    let mut calls_by_flow = None;
    let (mut devices, mut texts) = (IndexMap::<_, DeviceBuilder, FxBuildHasher>::default(), Texts::default());
    for (done, &(args, op)) in ops.iter().enumerate() {
        let Role::Op(kind) = roles[slice_at(run, op).label.index()] else { continue };
        let (args, track) = (read_args(args), &run.tracks[op.track.index()]);
        let [device, stream, correlation] = numbers(args.value(), ["device", "stream", "correlation"]);
        let number = number_of_device(device, op);
        let host = track.process.filter(|_| streams_lie_with_hosts);
        let builder = devices.entry((track.process, number)).or_insert_with(|| {
            let mut builder = DeviceBuilder::new(run, "GPU", number, host);
            let count = op_counts.get(&(track.process, number)).copied().unwrap_or(0);
            builder.reserve(count, count.min(call_count));
            builder
        });
        let own_stream = || stream.or_else(|| number_of(run.threads[track.thread?.index()].tid));
        builder.device.streams.entry(op.track).or_insert_with(own_stream);

        let by_flow = || calls_by_flow.get_or_insert_with(|| super::flow_sources(run, "ac2g")).get(&op).copied();
        let call = correlation.and_then(|correlation| {
            let mut calls = calls_of(correlation, host);
            let first = calls.next()?;
            // In a file that was merged from several, only the flows tell which process's call an op belongs to.
            calls.all(|call| process_of(call) == process_of(first)).then_some(first).or_else(by_flow)
        });
        builder.host = builder.host.or_else(|| process_of(call?));
        let launch = call.map(|call| builder.launch(call, || operator_around(run, roles, call)));
        let mut moved = (kind != OpKind::Compute).then(|| transfer(args.value(), &mut texts));
        if let (OpKind::Memory, Some(Transfer { bytes: bytes @ None, .. }), Some(call)) = (kind, &mut moved, call) {
            // ROCm's copies may have their size only on the call.
            let [size] = numbers(read_args(slice_at(run, call).args).value(), ["bytes"]);
            *bytes = size.and_then(|size| size.try_into().ok());
        }
        builder.add_op(op, kind, launch, moved);
        pace.advance(16, call_count + done, call_count + ops.len()).await;
    }
    devices.into_values().collect()
}
