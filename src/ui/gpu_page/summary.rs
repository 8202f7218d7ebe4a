//! Summary: how each device's time divides, its use over time, and the findings.

use std::cmp::Reverse;
use std::rc::Rc;

use tracedrop_base::{SessionTime, format};
use tracedrop_protocol::curve::{Mark, Span};
use tracedrop_protocol::finding::{Finding, GetFindings};
use tracedrop_protocol::gpu::{DeviceInfo, GpuChart, TIME_PARTS};

use super::{Gpu, PAGE, divided_bar, figure, portion_figures};
use crate::app::Reveal;
use crate::dom::aria;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::overview_page::finding_summary;
use crate::parts::chart::{Chart, ChartAxis};
use crate::parts::controls::{empty_state, picker, text_button};
use crate::parts::pane::{Side, pane};
use crate::state::kept_choice;

const PIXELS_PER_BIN: u32 = 6;

pub(super) fn view(gpu: Gpu) -> View {
    let figures = move || {
        let (time, devices) = gpu.time();
        let mut figures = portion_figures(&TIME_PARTS, &time.parts(), devices, &gpu.app.theme.get());
        let (overlap, note) = match time.overlap() {
            Some(overlap) => (format::share(overlap), "of communication"),
            None => ("–".into(), "no communication"),
        };
        figures.push(figure(
            "Overlap",
            "The share of communication time during which compute ran",
            overlap,
            note.into(),
        ));
        figures
    };
    let chart = time_chart(gpu);
    let names = ["Use over time", "The rest is idle. Drag to select a range"];
    let usage = gpu.chart(chart, names, Mark::Columns, move || Some(GpuChart::Use(chart.buckets()? / PIXELS_PER_BIN)));
    let main = div().class("fill gpu-stack").children((bars(gpu), usage));
    let side = pane(Side::Right, "the findings", kept("gpu.findings_width", 380.0), findings(gpu));
    (div().class("figures gpu-figures").children(figures), div().class("fill gpu-split").children((main, side))).into()
}

/// A chart of the selected time. Zooming it selects less.
pub(super) fn time_chart(gpu: Gpu) -> Chart {
    let chart = Chart::new(ChartAxis::of_selection(gpu.app));
    create_effect(move || chart.axis.whole.set(gpu.shown_time().map(Span::from)));
    chart.find.set(Some(Rc::new(move |x| gpu.app.reveal(Reveal::Time(SessionTime::at_x(x))))));
    chart
}

/// A bar for each device. They are on one scale, so a rank that was recorded for longer has a longer bar.
fn bars(gpu: Gpu) -> View {
    let orders =
        [(None, "Rank"), (Some(3), "Most idle"), (Some(1), "Most exposed communication"), (Some(0), "Most compute")];
    let order = kept_choice("gpu.order", None::<usize>, &orders);
    let rows = move || {
        let (mut devices, theme) = (gpu.all_devices().to_vec(), gpu.app.theme.get());
        order.get().inspect(|&part| devices.sort_by_key(|info| Reverse(info.time.parts()[part])));
        let longest = devices.iter().map(|info| info.time.span()).max().unwrap_or(0);
        let row = |DeviceInfo { id, title, time, .. }| -> View {
            let is_picked = move || gpu.scope.get().device == Some(id);
            let idle =
                (time.span() > 0).then(|| format!("{} idle", format::share(time.idle() as f64 / time.span() as f64)));
            let content = (
                span().class("ellipsis").title(title.clone()).children(title),
                divided_bar(&TIME_PARTS, &time.parts(), longest, &theme),
                span().children(format::duration(time.span())),
                span().class("muted").children(idle.unwrap_or_default()),
            );
            text_button(content, move || gpu.pick((!is_picked()).then_some(id)))
                .class("gpu-device")
                .attr("aria-pressed", move || aria(is_picked()))
                .into()
        };
        devices.into_iter().map(row).collect::<Vec<_>>()
    };
    let is_alone = move || gpu.all_devices().len() < 2;
    let heading = header().class("row").children((
        h3().children("Device time"),
        span()
            .class("muted ellipsis spacer")
            .children(move || if is_alone() { "" } else { "Click a device to look at it alone" }),
        picker(
            "Order",
            orders.map(|(part, name)| (part, name.into())).into(),
            move || order.get(),
            move |part| order.set(part),
        )
        .hidden(is_alone),
    ));
    section()
        .class("gpu-devices")
        .children((heading, div().role("group").attr("aria-label", "Devices").children(rows)))
        .into()
}

fn findings(gpu: Gpu) -> View {
    let query = create_query(|| Some(GetFindings));
    let entry = move |finding: &Finding| -> View {
        let followed = finding.clone();
        let explain = text_button("Look into it", move || gpu.follow(&followed)).class("link");
        let reveal = Reveal::of_finding(finding)
            .map(|place| text_button("Show on timeline", move || gpu.app.reveal(place)).class("link").into());
        li().class("finding")
            .children((finding_summary(finding), div().class("row finding-actions").children((explain, reveal))))
            .into()
    };
    let list = move || {
        let entries: Vec<_> = query.reply()?.iter().filter(|finding| finding.page == PAGE.name).map(entry).collect();
        let advice = "No device is idle or waits for communication for long, and no rank is late. Kernels shows where the time goes.";
        Some(match entries.is_empty() {
            true => View::from(empty_state("Nothing stands out", advice)),
            false => ul().attr("aria-label", "GPU findings").children(entries).into(),
        })
    };
    let heading = div().class("toolbar").children(h2().children("Findings"));
    (heading, div().class("fill gpu-findings").children((list, query.status()))).into()
}
