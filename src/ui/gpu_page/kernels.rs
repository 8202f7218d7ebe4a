//! Kernels: device time by kernel, by operator, and under the stacks that launched it.

use tracedrop_protocol::gpu::{DeviceStacks, GpuList};

use super::{Gpu, Tab, inner_tabs};
use crate::dom::prelude::*;
use crate::parts::flame::FlameGraph;
use crate::parts::grid::Grid;
use crate::state::kept_tab;

const TABS: [Tab; 3] = [("By name", by_name), ("By operator", by_operator), ("By launching stack", by_stack)];
const NO_OPS: &str = "No op starts in this range";

pub(super) fn view(gpu: Gpu) -> View {
    inner_tabs(gpu, "Kernel views", &TABS, kept_tab("gpu.kernels", &TABS.map(|(name, _)| name)))
}

fn by_name(gpu: Gpu) -> View {
    gpu.table(
        gpu.linked(Grid::new("Kernels").when_empty(NO_OPS), "Max", "Show the longest on the timeline"),
        GpuList::Kernels,
    )
}

fn by_operator(gpu: Gpu) -> View {
    let grid = gpu.linked(Grid::new("Operators").when_empty(NO_OPS), "Ops", "Show the longest on the timeline");
    let advice = "Open an operator for its input shapes. Shapes and FLOP/s need record_shapes=True, and kernels in graphs have neither.";
    (gpu.table(grid, GpuList::Operators), p().class("gpu-note").children(advice)).into()
}

fn by_stack(gpu: Gpu) -> View {
    FlameGraph::new("gpu.flame", move || DeviceStacks(gpu.scope.get()).into())
        .view("No op starts in this range. Select a longer one.")
}
