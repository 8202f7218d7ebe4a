//! The CPU table, and for one CPU its run queue and the threads that ran there.

use tracedrop_protocol::curve::{CurveSource, GetPlot, Mark, Span};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::sched::{CpuTable, Grouping, UsageTree};

use super::state::Sched;
use super::usage::usage_grid;
use crate::dom::prelude::*;
use crate::dom::root_element;
use crate::engine::create_query;
use crate::parts::chart::{Chart, ChartAxis};
use crate::parts::grid::Grid;
use crate::parts::pane::{Side, pane};

pub fn view(sched: Sched) -> View {
    let picked = kept("scheduling.cpu", None::<i64>);
    let cpu = create_selector(move || {
        let queues = sched.info.get_clone()?.run_queues.clone();
        queues.iter().find(|&&(cpu, _)| Some(cpu.into()) == picked.get()).or(queues.first()).copied()
    });
    let pick = move |row: &Row| picked.set(row.cells[0].integer());
    let grid = Grid::new("CPUs")
        .when_empty("This recording does not say which CPU a thread ran on")
        .on_select(pick)
        .view(move || sched.scope().map(CpuTable));
    let heading = move |what: &'static str| {
        let text = move || cpu.get().map(|(cpu, _)| format!("{what} CPU {cpu}")).unwrap_or_default();
        div().class("toolbar sched-heading").children(strong().children(text))
    };

    let chart = Chart::new(ChartAxis::default());
    create_effect(move || {
        let range = sched.scope().and_then(|scope| scope.range).or(sched.info.get_clone().map(|info| info.window));
        chart.axis.whole.set(range.map(Span::from));
    });
    let plot = create_query(move || {
        Some(GetPlot {
            curve: CurveSource::Counter(cpu.get()?.1).into(),
            span: chart.axis.span(),
            buckets: chart.buckets()?,
        })
    });
    let queue = chart.view("Run-queue length", move || Some((plot.reply()?, Mark::Step)));
    let threads =
        usage_grid(sched, "Threads on the CPU", move || Some(UsageTree(sched.scope()?, Grouping::OnCpu(cpu.get()?.0))));
    let side = pane(
        Side::Right,
        "the threads",
        kept("scheduling.cpu_threads_width", 440.0),
        (heading("Threads that ran on"), threads),
    );
    let below = div()
        .class("fill sched-split")
        .children((div().class("fill sched-stack sched-queue").children((heading("Run queue of"), queue)), side));
    let height = kept("scheduling.cpu_height", (f64::from(root_element().client_height()) * 0.46).round());
    (
        div().class("fill").children(grid),
        pane(Side::Bottom, "the CPU's details", height, below).hidden(move || cpu.get().is_none()),
    )
        .into()
}
