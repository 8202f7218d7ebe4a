//! The CPU usage histogram, and its target.

use std::rc::Rc;

use tracedrop_base::format;
use tracedrop_base::table::Unit;
use tracedrop_protocol::curve::{Axis, Mark, Plot, Series};
use tracedrop_protocol::hotspots::CpuUsage;
use tracedrop_protocol::profile::Band;

use super::Hotspots;
use super::summary::card;
use crate::dom::input_value;
use crate::dom::prelude::*;
use crate::parts::chart::{Chart, ChartAxis};
use crate::parts::profile_bar::MOST_CPUS;

/// For each band, of the theme's series: grey, red, amber and green.
const COLORS: [Option<usize>; 4] = [None, Some(5), Some(1), Some(2)];

pub(super) fn view(page: Hotspots, usage: ReadSignal<Option<CpuUsage>>) -> View {
    let usage = move || usage.get_clone().unwrap_or_default();
    let target = input()
        .r#type("number")
        .attr("min", "1")
        .attr("max", MOST_CPUS.to_string())
        .prop("value", move || usage().target.to_string())
        .on(events::change, move |event: web_sys::Event| {
            let target = input_value(&event).parse().ok().map(|target: u32| target.clamp(1, MOST_CPUS));
            page.bar.change(|options| options.target = target);
        });
    let target = label()
        .class("row muted")
        .title("The number of busy CPUs that is ideal. Empty it for all of the machine's, or 1 for a single thread.")
        .children(("Target CPUs", target));
    let chart = Chart::new(ChartAxis::default())
        .view("Elapsed time by the number of busy CPUs", move || Some((Rc::new(plot(&usage())), Mark::Columns)));
    let caption = move || {
        let usage = usage();
        let what = if usage.is_share { "The chosen samples' share of the elapsed time" } else { "Elapsed time" };
        let how = if usage.is_measured { "from context switches" } else { "estimated from samples" };
        let remark =
            if usage.is_single_threaded { " One thread did the work, so it can use only one CPU." } else { "" };
        format!("{what} by the number of busy CPUs, {how}.{remark}")
    };
    card("CPU usage", target, (chart, p().class("muted").children(caption))).class("hotspot-card usage").into()
}

fn plot(usage: &CpuUsage) -> Plot {
    let bins = (usage.histogram.len() as u32).max(usage.target.min(MOST_CPUS) + 1);
    let whole = usage.histogram.iter().sum::<f64>().max(1.0);
    let series = Band::ALL.map(|band| {
        let time = |busy: u32| usage.histogram.get(busy as usize).filter(|_| Band::of(busy, usage.target) == band);
        let share = format::share((0..bins).filter_map(time).fold(0.0, |sum, time| sum + time) / whole);
        let ys = (0..=bins).map(|busy| time(busy).copied().unwrap_or(f64::NAN)).collect();
        Series { name: format!("{} {share}", band.name()), unit: Unit::Duration, is_reference: false, ys }
    });
    let edges = (0..=bins).map(|busy| f64::from(busy) - 0.5).collect();
    let labels = (0..bins).map(|busy| format::counted(busy, "CPU")).collect();
    Plot { labels, colors: COLORS.into(), ..Plot::new(Axis::Labels, "Busy CPUs", edges, series.into()) }
}
