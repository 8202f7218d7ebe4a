//! Steps: each training or engine step, and device time against batch size.

use std::rc::Rc;

use tracedrop_protocol::curve::Mark;
use tracedrop_protocol::gpu::{FindStep, GpuChart, GpuList};

use super::Gpu;
use crate::dom::prelude::*;
use crate::parts::chart::{Chart, ChartAxis};
use crate::parts::controls::empty_state;
use crate::parts::grid::Grid;
use crate::parts::pane::{Side, pane};

pub(super) fn view(gpu: Gpu) -> View {
    let has_steps = create_selector(move || gpu.all_devices().iter().any(|info| info.has_steps));
    let advice = "Call prof.step() after each training step, with a schedule, so that PyTorch marks it. Recent versions of vLLM, SGLang and TensorRT-LLM mark their own steps.";
    View::from_dynamic(move || {
        if has_steps.get() { untrack(|| steps(gpu)) } else { empty_state("No steps are marked", advice).into() }
    })
}

fn steps(gpu: Gpu) -> View {
    let charts = [
        (GpuChart::Steps, Mark::Columns, ["Time by step", ""]),
        (GpuChart::Decode, Mark::Scatter, ["Decode", "Busy time against requests"]),
        (GpuChart::Prefill, Mark::Scatter, ["Prefill", "Busy time against tokens, or else requests"]),
    ];
    let charts = charts.map(|(wanted, mark, names)| {
        let chart = Chart::new(ChartAxis::default());
        let reveal = Rc::new(move |x| {
            let request = FindStep { scope: gpu.scope.get_untracked(), chart: wanted, x };
            gpu.app.ask(&request, move |place| place.into_iter().for_each(|place| gpu.app.reveal(place.into())));
        });
        chart.find.set(Some(reveal.clone()));
        chart.pick.set(Some(reveal));
        gpu.chart(chart, names, mark, move || Some(wanted))
    });
    let top = div().class("fill gpu-split gpu-step-charts").children(Vec::from(charts));
    let grid = gpu.linked(
        Grid::new("Steps").when_empty("No step lies in this range"),
        "Step",
        "Show this step on the timeline",
    );
    (pane(Side::Top, "the charts", kept("gpu.step_charts_height", 230.0), top), gpu.table(grid, GpuList::Steps)).into()
}
