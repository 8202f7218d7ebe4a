//! The GPU page: where a device's time went, why it was idle, and which rank was late.

mod idle;
mod kernels;
mod links;
mod rank_map;
mod ranks;
mod steps;
mod summary;

use std::rc::Rc;

use tracedrop_base::{RunId, SessionRange, format};
use tracedrop_protocol::curve::Mark;
use tracedrop_protocol::gpu::{
    self, DeviceId, DeviceInfo, DeviceTime, GetDevices, GetGpuChart, GpuChart, GpuList, GpuTable, Portion, Scope,
    place_of_row,
};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::session::Summary;
use tracedrop_render::{Color, Theme};

pub use self::links::{device_facts, device_work_link};
use crate::app::{App, use_app};
use crate::dom::prelude::*;
use crate::engine::{Query, create_query};
use crate::pages::{Fit, Page};
use crate::parts::chart::Chart;
use crate::parts::controls::{empty_state, picker, text_button};
use crate::parts::grid::Grid;
use crate::parts::icons::Icon;
use crate::parts::tabs::{tab_list, tab_panel};
use crate::parts::tooltip::swatch;
use crate::state::kept_tab;

pub const PAGE: Page = Page { name: gpu::PAGE, fit, follows_selection: true, view };

const SUMMARY: &str = "Summary";
const IDLE: &str = "Idle";
const RANKS: &str = "Ranks";

type Tab = (&'static str, fn(Gpu) -> View);
const TABS: [Tab; 5] = [
    (SUMMARY, summary::view),
    (IDLE, idle::view),
    ("Kernels", kernels::view),
    ("Steps", steps::view),
    (RANKS, ranks::view),
];

/// Joining kernels to their launches adds about half to the time and the memory of opening. Larger traces therefore open
/// on the timeline, which can be drawn at once.
const MOST_SLICES_ANALYSED_FIRST: u64 = 500_000;

/// Beside a server's capture, the devices are not what the files are mainly about.
fn fit(summary: &Summary) -> Fit {
    let has_any = |page| summary.runs.iter().any(|run| run.has(page));
    let is_large = summary.runs.iter().map(|run| run.totals.slices).sum::<u64>() > MOST_SLICES_ANALYSED_FIRST;
    if is_large || has_any(tracedrop_protocol::serving::PAGE) { Fit::Available } else { Fit::Tailored }
        .when(has_any(gpu::PAGE))
}

/// What the page's views share.
#[derive(Clone, Copy)]
struct Gpu {
    app: App,
    tab: Signal<&'static str>,
    idle_tab: Signal<&'static str>,
    /// The run and the index of the device that the user picked.
    picked: Signal<Option<(RunId, u32)>>,
    devices: Query<GetDevices>,
    scope: ReadSignal<Scope>,
}

impl Gpu {
    fn new() -> Self {
        let (app, picked) = (use_app(), kept("gpu.device", None::<(RunId, u32)>));
        let range = create_selector(move || app.selection.with(|selection| selection.range));
        let scope = create_selector(move || {
            // The picked run may have been closed.
            let open = picked.get().filter(|&(run, _)| app.summary.with(|summary| summary.run(run).is_some()));
            Scope { device: open.map(|(run, index)| DeviceId { run, index }), range: range.get() }
        });
        Self {
            app,
            tab: kept_tab("gpu.tab", &TABS.map(|(name, _)| name)),
            idle_tab: kept_tab("gpu.idle", &idle::TABS.map(|(name, _)| name)),
            picked,
            devices: create_query(move || Some(GetDevices(range.get()))),
            scope,
        }
    }

    fn all_devices(self) -> Rc<Vec<DeviceInfo>> {
        self.devices.reply().unwrap_or_default()
    }

    fn pick(self, device: Option<DeviceId>) {
        self.picked.set(device.map(|id| (id.run, id.index)));
    }

    fn devices_in_scope(self) -> Vec<DeviceInfo> {
        let picked = self.scope.get().device;
        self.all_devices().iter().filter(|info| picked.is_none_or(|id| id == info.id)).cloned().collect()
    }

    /// The sum over the devices in scope, and their number.
    fn time(self) -> (DeviceTime, usize) {
        let devices = self.devices_in_scope();
        (devices.iter().map(|info| info.time).fold(DeviceTime::default(), DeviceTime::plus), devices.len())
    }

    /// The selected range, or else the time of all devices' ops.
    fn shown_time(self) -> Option<SessionRange> {
        self.scope
            .get()
            .range
            .or_else(|| self.devices_in_scope().iter().map(|info| info.extent).reduce(SessionRange::union))
    }

    /// Makes each of `grid`'s rows lead to the timeline, and its cells in `column` links there.
    fn linked(self, grid: Grid, column: &'static str, meaning: &'static str) -> Grid {
        let reveal =
            move |row: &Row| place_of_row(&row.cells).into_iter().for_each(|place| self.app.reveal(place.into()));
        grid.link(column, meaning, reveal).on_activate(reveal)
    }

    fn table(self, grid: Grid, list: GpuList) -> View {
        div().class("fill").children(grid.view(move || Some(GpuTable(self.scope.get(), list)))).into()
    }

    /// A chart under its heading. `wanted` may read signals.
    fn chart(
        self,
        chart: Chart,
        [name, hint]: [&'static str; 2],
        mark: Mark,
        wanted: impl Fn() -> Option<GpuChart> + 'static,
    ) -> View {
        let plot = create_query(move || Some(GetGpuChart(self.scope.get(), wanted()?)));
        let heading = header()
            .class("row")
            .children((h3().children(name), span().class("muted ellipsis").title(hint).children(hint)));
        let picture = chart.view(name, move || Some((plot.reply()?, mark)));
        let is_empty = move || plot.reply().is_none_or(|plot| plot.xs.is_empty());
        section()
            .class("gpu-chart")
            .hidden(move || mark == Mark::Scatter && is_empty())
            .children((heading, picture, plot.status()))
            .into()
    }

    /// Opens the view that explains a finding, on the device that it is about and over the whole recording.
    fn follow(self, finding: &tracedrop_protocol::finding::Finding) {
        let devices = self.all_devices();
        let own = devices.iter().find(|info| info.id.run == finding.run && info.process == finding.process);
        batch(|| {
            self.app.select_range(None);
            self.pick(own.filter(|_| devices.len() > 1).map(|info| info.id));
            self.idle_tab.set(if finding.kind == "blocking_sync" { idle::BLOCKING } else { idle::TABS[0].0 });
            self.tab.set(match &*finding.kind {
                "gpu_idle" | "blocking_sync" => IDLE,
                _ if devices.len() > 1 => RANKS,
                _ => SUMMARY,
            });
        });
    }
}

fn view() -> View {
    let gpu = Gpu::new();
    let has_devices = create_selector(move || gpu.devices.reply().map(|devices| !devices.is_empty()));
    let followed = create_selector(move || {
        gpu.app.finding.get_clone().filter(|it| it.page == PAGE.name && has_devices.get().is_some())
    });
    create_effect(on(followed, move || {
        if let Some(finding) = followed.get_clone() {
            gpu.follow(&finding);
            on_mount(move || gpu.app.finding.set(None));
        }
    }));
    let choices = create_selector(move || {
        gpu.all_devices().iter().map(|info| (Some(info.id), info.title.clone())).collect::<Vec<_>>()
    });
    let device_list = move || -> View {
        let choices = choices.get_clone();
        if let [(_, only)] = &choices[..] {
            return span().class("muted").children(only.clone()).into();
        }
        let all = (None, format!("All {}", format::counted(choices.len() as u64, "device")));
        let choices = std::iter::once(all).chain(choices).collect();
        picker("Device", choices, move || gpu.scope.get().device, move |device| gpu.pick(device)).into()
    };
    let bar = div().class("toolbar gpu-bar").children((
        tab_list("GPU views", || TABS.map(|(name, _)| name).into(), gpu.tab),
        div().class("spacer"),
        text_button((Icon::RESET, "Whole trace"), move || gpu.app.select_range(None))
            .class("button quiet")
            .hidden(move || gpu.scope.get().range.is_none()),
        device_list,
    ));
    let nothing = move || {
        let advice =
            "The trace names a device, but no kernel or copy ran on it. Record with the device's activities on.";
        (has_devices.get() == Some(false)).then(|| empty_state("No device work", advice).into())
    };
    let body = div()
        .class("fill gpu-stack")
        .hidden(move || has_devices.get() == Some(false))
        .children(panels(gpu, &TABS, gpu.tab));
    (bar, div().class("fill gpu-stack").children((body, nothing, gpu.devices.status()))).into()
}

fn panels(gpu: Gpu, tabs: &'static [Tab], current: Signal<&'static str>) -> Vec<View> {
    tabs.iter().map(|&(name, view)| tab_panel(name, current, move || view(gpu)).into()).collect()
}

/// A second row of tabs, within a view.
fn inner_tabs(gpu: Gpu, name: &'static str, tabs: &'static [Tab], current: Signal<&'static str>) -> View {
    let list = tab_list(name, || tabs.iter().map(|&(name, _)| name).collect(), current);
    (div().class("toolbar gpu-bar gpu-inner").children(list), panels(gpu, tabs, current)).into()
}

fn color_of(portion: Portion, theme: &Theme) -> Color {
    portion.color.map_or(theme.muted.mix(theme.background, 0.7), |color| theme.series(color))
}

/// One bar that is divided among `portions`, and is as long as their share of `longest`.
fn divided_bar(portions: &[Portion], amounts: &[i64], longest: i64, theme: &Theme) -> View {
    let whole: f64 = amounts.iter().map(|&amount| amount as f64).sum();
    let parts = portions.iter().zip(amounts).filter(|(_, amount)| **amount > 0).map(|(&portion, &amount)| {
        let width = 100.0 * amount as f64 / longest.max(1) as f64;
        span()
            .title(format!("{}: {}, {}", portion.name, format::duration(amount), format::share(amount as f64 / whole)))
            .prop("style", format!("width:{width:.3}%;background:{}", color_of(portion, theme)))
            .into()
    });
    span().class("gpu-divided").children(parts.collect::<Vec<View>>()).into()
}

/// One of a row of figures, with its definition on hover.
fn figure(name: impl Into<View>, meaning: &'static str, value: String, note: String) -> View {
    let content = (h3().class("row").children(name), strong().children(value), span().class("muted").children(note));
    section().class("figure").title(meaning).children(div().children(content)).into()
}

/// A figure for each of `portions`: its share of them all, and its time on one device of `devices`.
fn portion_figures(portions: &[Portion], amounts: &[i64], devices: usize, theme: &Theme) -> Vec<View> {
    let whole: f64 = amounts.iter().map(|&amount| amount as f64).sum();
    let each = if devices > 1 { " a device" } else { "" };
    let figures = portions.iter().zip(amounts).map(|(&portion, &amount)| {
        let share = if whole > 0.0 { format::share(amount as f64 / whole) } else { "–".into() };
        let time = format::fractional_duration(amount as f64 / devices.max(1) as f64);
        figure((swatch(color_of(portion, theme)), portion.name), portion.meaning, share, format!("{time}{each}"))
    });
    figures.collect()
}

/// A line of advice along the bottom of a view, while `text` gives one.
fn note(text: impl Fn() -> Option<String> + 'static) -> View {
    let text = create_selector(text);
    View::from_dynamic(move || text.get_clone().map(|text| View::from(p().class("gpu-note").children(text))))
}
