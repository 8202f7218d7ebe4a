//! Kernels, copies, memsets and graphs, on a track for each stream.

use rustc_hash::{FxHashMap, FxHashSet};
use tracedrop_base::TrackKind;
use tracedrop_base::table::Cell;
use tracedrop_model::build::{FlowId, FlowLink, TrackKey};
use tracedrop_model::{LabelId, TrackIx};

use super::{GlobalId, Reader};

/// Correlation ids repeat across processes.
pub(super) fn flow_id(owner: GlobalId, correlation: &Cell) -> Option<FlowId> {
    FlowId::number((owner.pid as u64) << 32 | u64::from(u32::try_from(correlation.integer()?).ok()?))
}

#[derive(Default)]
struct Streams {
    /// By pid, device and stream.
    tracks: FxHashMap<(i32, Option<i64>, Option<i64>), TrackIx>,
    launched: FxHashSet<FlowId>,
}

/// The columns that every table of ops has, and then `own`.
fn columns<const OWN: usize, const ALL: usize>(own: [&'static str; OWN]) -> [&'static str; ALL] {
    const COMMON: [&str; 6] = ["start", "end", "globalPid", "deviceId", "streamId", "correlationId"];
    std::array::from_fn(|place| COMMON.get(place).copied().unwrap_or_else(|| own[place - COMMON.len()]))
}

/// As PyTorch words it: `HtoD (Pageable -> Device)`. The numbers are CUPTI's `CUpti_ActivityMemcpyKind`, and Nsight's
/// `ENUM_CUDA_MEM_KIND`.
fn describe_copy(kind: &Cell, from: &Cell, to: &Cell) -> String {
    const KINDS: [&str; 14] = [
        "",
        "HtoD",
        "DtoH",
        "HtoA",
        "AtoH",
        "AtoA",
        "AtoD",
        "DtoA",
        "DtoD",
        "HtoH",
        "PtoP",
        "Unified HtoD",
        "Unified DtoH",
        "Unified DtoD",
    ];
    const MEMORIES: [&str; 7] = ["Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static"];
    let name = |names: &[&'static str], id: &Cell| names.get(usize::try_from(id.integer()?).ok()?).copied();
    let memories = name(&MEMORIES, from).zip(name(&MEMORIES, to)).map(|(from, to)| format!(" ({from} -> {to})"));
    format!("{}{}", name(&KINDS, kind).unwrap_or_default(), memories.unwrap_or_default())
}

impl Reader<'_> {
    /// Returns the flows that end at an op.
    pub(super) async fn read_ops(&mut self) -> FxHashSet<FlowId> {
        let (tables, pace, mut streams) = (self.tables, self.pace, Streams::default());

        let add_kernel = |row: [Cell; 16]| {
            let [.., demangled, short, registers, graph_node, grid_x, grid_y, grid_z, block_x, block_y, block_z] = &row;
            let name = if *demangled == Cell::Null { short } else { demangled };
            let label = self.label_by_id(name, "kernel", |name| name);
            self.add_op(&mut streams, &row, label, |reader| {
                reader.number("registers per thread", registers);
                reader.number("graph node id", graph_node);
                for (key, sizes) in [("grid", [grid_x, grid_y, grid_z]), ("block", [block_x, block_y, block_z])] {
                    if let [Some(x), Some(y), Some(z)] = sizes.map(Cell::integer) {
                        reader.member(key, format_args!("[{x},{y},{z}]"));
                    }
                }
            });
        };
        let own = [
            "demangledName",
            "shortName",
            "registersPerThread",
            "graphNodeId",
            "gridX",
            "gridY",
            "gridZ",
            "blockX",
            "blockY",
            "blockZ",
        ];
        tables.scan("CUPTI_ACTIVITY_KIND_KERNEL", columns(own), pace, add_kernel).await;

        let add_copy = |row: [Cell; 10]| {
            let [.., bytes, kind, from, to] = &row;
            let label = self.label("Memcpy", "gpu_memcpy", Some(&describe_copy(kind, from, to)));
            self.add_op(&mut streams, &row, label, |reader| reader.number("bytes", bytes));
        };
        tables
            .scan("CUPTI_ACTIVITY_KIND_MEMCPY", columns(["bytes", "copyKind", "srcKind", "dstKind"]), pace, add_copy)
            .await;

        let add_memset = |row: [Cell; 7]| {
            let label = self.label("Memset", "gpu_memset", None);
            self.add_op(&mut streams, &row, label, |reader| reader.number("bytes", &row[6]));
        };
        tables.scan("CUPTI_ACTIVITY_KIND_MEMSET", columns(["bytes"]), pace, add_memset).await;

        // Without `--cuda-graph-trace=node` a graph is one row, and its kernels are not recorded.
        let add_graph = |row: [Cell; 7]| {
            let label = self.label(format!("CUDA graph {}", row[6].text()).trim_end(), "gpu_graph", None);
            self.add_op(&mut streams, &row, label, |_| {});
        };
        tables.scan("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", columns(["graphId"]), pace, add_graph).await;

        self.read_rank(&streams).await;
        streams.launched
    }

    /// `row` starts with the common [`columns`], and `describe` adds the arguments of its own.
    fn add_op(&mut self, streams: &mut Streams, row: &[Cell], label: LabelId, describe: impl FnOnce(&mut Self)) {
        let [start, end, owner, device, stream, correlation, ..] = row else { return };
        let Some((start, dur, owner)) = self.placed(start, end, owner) else { return };
        let track = *streams.tracks.entry((owner.pid, device.integer(), stream.integer())).or_insert_with(|| {
            let name = self.builder.run.strings.intern(&format!("GPU {} stream {}", device.text(), stream.text()));
            let process = self.process(owner);
            let track = self.builder.add_track(TrackKey::new(TrackKind::Async, name, Some(process)));
            self.builder.keep_unnested(track);
            track
        });
        for (key, cell) in [("device", device), ("stream", stream), ("correlation", correlation)] {
            self.number(key, cell);
        }
        describe(self);
        let args = self.args();
        self.builder.span(track, start, Some(dur), label, args);
        if let Some(id) = flow_id(owner, correlation) {
            self.builder.flow_anchor(args, start, id, FlowLink::Enters, 0);
            streams.launched.insert(id);
        }
    }

    /// A launcher that starts `nsys` once for each rank leaves the rank in the environment. A file of several processes
    /// is no one rank's.
    async fn read_rank(&mut self, streams: &Streams) {
        const VARIABLES: [&str; 4] = ["RANK=", "OMPI_COMM_WORLD_RANK=", "PMI_RANK=", "SLURM_PROCID="];
        let (mut ranks, pids) = ([None; VARIABLES.len()], FxHashSet::from_iter(streams.tracks.keys().map(|key| key.0)));
        let find = |[value]: [Cell; 1]| {
            for (rank, variable) in ranks.iter_mut().zip(VARIABLES) {
                *rank = rank.or_else(|| value.text().strip_prefix(variable)?.trim_matches('"').parse().ok());
            }
        };
        self.tables.scan("META_DATA_CAPTURE", ["value"], self.pace, find).await;
        self.builder.run.rank = ranks.into_iter().flatten().next().filter(|_| pids.len() == 1);
    }
}
