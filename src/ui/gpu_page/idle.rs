//! Idle: why the device ran nothing, and what the host was doing meanwhile.

use tracedrop_base::format::{self, counted};
use tracedrop_protocol::curve::Mark;
use tracedrop_protocol::gpu::{GetLaunches, GpuChart, GpuList, IDLE_CAUSES, Launches};

use super::summary::time_chart;
use super::{Gpu, Tab, divided_bar, figure, inner_tabs, note, portion_figures};
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::chart::{Chart, ChartAxis};
use crate::parts::grid::Grid;

pub(super) const BLOCKING: &str = "Blocking calls";
pub(super) const TABS: [Tab; 4] =
    [("By host function", by_function), ("Longest gaps", gaps), (BLOCKING, blocking_calls), ("Launches", launches)];

pub(super) fn view(gpu: Gpu) -> View {
    let causes = move || -> View {
        let ((time, devices), theme) = (gpu.time(), gpu.app.theme.get());
        let share = format!("{} of the time", format::share(time.idle() as f64 / time.span().max(1) as f64));
        let all = figure("All idle time", "The sum over the chosen devices", format::duration(time.idle()), share);
        let figures = (all, portion_figures(&IDLE_CAUSES, &time.idle_causes, devices, &theme));
        let bar = divided_bar(&IDLE_CAUSES, &time.idle_causes, time.idle(), &theme);
        (div().class("figures gpu-figures").children(figures), div().class("gpu-causes").children(bar)).into()
    };
    let advice = move || {
        let (time, _) = gpu.time();
        let [host_late, launching, .., unknown] = time.idle_causes;
        if unknown > time.idle() / 2 {
            Some("Most launches were not recorded, so the causes are unknown. Record the host too, with ProfilerActivity.CPU or nsys profile -t cuda,nvtx.".into())
        } else {
            let is_inflated =
                host_late + launching > 0 && gpu.devices_in_scope().iter().any(|info| info.has_python_stacks);
            is_inflated.then(|| "Python stacks were recorded, which slows the host and lengthens these gaps. To confirm their size, set with_stack=False.".into())
        }
    };
    (causes, inner_tabs(gpu, "Idle views", &TABS, gpu.idle_tab), note(advice)).into()
}

fn by_function(gpu: Gpu) -> View {
    let grid = Grid::new("Idle time by host function").when_empty("The device never waited for the host here");
    gpu.table(gpu.linked(grid, "Longest", "Show this gap on the timeline"), GpuList::IdleByFunction)
}

fn gaps(gpu: Gpu) -> View {
    let grid = Grid::new("Longest gaps").when_empty("The device was never idle here");
    gpu.table(gpu.linked(grid, "Start", "Show this gap on the timeline"), GpuList::LongestGaps)
}

fn blocking_calls(gpu: Gpu) -> View {
    let grid = Grid::new("Blocking calls").when_empty("No thread that launches ops waited for the device here");
    gpu.table(gpu.linked(grid, "Call", "Show the costliest on the timeline"), GpuList::BlockingCalls)
}

fn launch_figures(all: &Launches) -> Vec<View> {
    let delay = all.median_delay.map_or("–".into(), format::fractional_duration);
    vec![
        figure(
            "Launch calls",
            "The host's calls that queued ops",
            format::count(all.calls),
            format!("took {}", format::duration(all.call_time)),
        ),
        figure(
            "Graph launches",
            "The calls that replayed a graph",
            format::count(all.graph_calls),
            format!("of {}", counted(all.ops_in_graphs, "op")),
        ),
        figure("Median delay", "From a call's end to its first op's start", delay, "long is healthy".into()),
        figure(
            "Ops with no launch",
            "Their calls were not recorded, as when they came before the recording began",
            format::count(all.ops_without_launch),
            format!("of {}", format::count(all.ops)),
        ),
    ]
}

fn launches(gpu: Gpu) -> View {
    let query = create_query(move || Some(GetLaunches(gpu.scope.get())));
    let figures = move || query.reply().map(|all| launch_figures(&all)).unwrap_or_default();
    let over_time = time_chart(gpu);
    let names = ["Queue depth", "Ops that are launched and have not started. At zero the device depends on the host"];
    let depth =
        gpu.chart(over_time, names, Mark::Histogram, move || Some(GpuChart::QueueDepth(over_time.buckets()? / 3)));
    let names = ["Launch delay", "From a call's end to its first op's start"];
    let delays = gpu.chart(Chart::new(ChartAxis::default()), names, Mark::Histogram, || Some(GpuChart::LaunchDelays));
    (
        div().class("figures gpu-figures").children(figures),
        div().class("fill gpu-split").children((depth, delays)),
        query.status(),
    )
        .into()
}
