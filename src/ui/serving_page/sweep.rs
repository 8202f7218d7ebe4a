//! Latency against throughput, with a point for each open benchmark.

use std::rc::Rc;

use tracedrop_base::RunId;
use tracedrop_base::format::compact;
use tracedrop_base::table::{Cell, ColumnInfo, Table, Unit};
use tracedrop_protocol::curve::{Axis, Mark, Plot, Series, Span};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::serving::{GetSweep, Latency, Statistic, Sweep, SweepPoint};

use super::Serving;
use super::charts::frame;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::chart::{Chart, ChartAxis};
use crate::parts::controls::picker;
use crate::parts::grid::Grid;
use crate::parts::pane::{Side, pane};
use crate::state::{kept_choice, on_change};

pub(super) fn view(page: Serving) -> View {
    let statistic = kept_choice("serving.sweep.statistic", Statistic::P99, &Statistic::ALL.map(|it| (it, it.name())));
    let query = create_query(move || Some(GetSweep { targets: page.targets(), statistic: statistic.get() }));
    let choices = Statistic::ALL.map(|statistic| (statistic, statistic.name().to_owned())).into();
    let choice = picker("Statistic", choices, move || statistic.get(), move |chosen| statistic.set(chosen));
    let verdict = move || query.answer().map(|(wanted, sweep)| verdict(&wanted, &sweep)).unwrap_or_default();
    let toolbar = div().class("toolbar serving-toolbar").children((
        span().class("ellipsis spacer serving-count").role("status").title(verdict).children(verdict),
        label().class("row muted").children(("Judge by", choice)),
    ));

    let charts = [Latency::FirstToken, Latency::PerToken, Latency::EndToEnd].map(|latency| {
        let chart = Chart::new(ChartAxis::default());
        let runs = create_selector(move || query.reply().map(|sweep| sweep.points.len()));
        on_change(runs, move || chart.axis.reset(None));
        chart.pick.set(Some(Rc::new(move |x| {
            let distance = |point: &&SweepPoint| (point.summary.replies_per_second - x).abs();
            let sweep = query.reply();
            let nearest =
                sweep.iter().flat_map(|sweep| &sweep.points).min_by(|a, b| distance(a).total_cmp(&distance(b)));
            page.chosen.set(nearest.map(|point| point.run));
        })));
        create_effect(move || {
            let around_best = query.reply().and_then(|sweep| {
                let (rate, slowest) =
                    (best(&sweep)?.summary.replies_per_second, sweep.points[0].summary.replies_per_second);
                let margin = (sweep.points.last()?.summary.replies_per_second - slowest) / 60.0;
                Some((Span::new(rate - margin, rate + margin), page.app.theme.get().accent))
            });
            chart.bands.set(Vec::from_iter(around_best));
        });
        let plot = move || query.answer().map(|(wanted, sweep)| (Rc::new(plot(&wanted, &sweep, latency)), Mark::Line));
        let heading =
            (h3().title(latency.definition()).children(latency.name()), span().class("muted").children("by replies/s"));
        frame(heading, chart.view(latency.name(), plot))
    });
    let run = |row: &Row| Some(RunId(row.cells.last()?.integer()? as u32));
    let table = Grid::new("Benchmarks")
        .on_select(move |row: &Row| page.chosen.set(run(row)))
        .view(move || query.answer().map(|(wanted, sweep)| table(&wanted, &sweep)));
    let charts = div().class("fill serving-sweep").children((Vec::from(charts), query.status()));
    (toolbar, charts, pane(Side::Bottom, "the table of benchmarks", kept("serving.sweep_height", 210.0), table)).into()
}

fn best(sweep: &Sweep) -> Option<&SweepPoint> {
    sweep.points.iter().find(|point| Some(point.run) == sweep.best)
}

fn verdict(wanted: &GetSweep, sweep: &Sweep) -> String {
    let statistic = wanted.statistic.name();
    match best(sweep) {
        _ if wanted.targets.is_empty() => "Type a target above to find the highest rate that meets it.".into(),
        Some(best) => format!(
            "The highest rate whose {statistic} meets the targets is {} replies/s, with the load \"{}\".",
            compact(best.summary.replies_per_second),
            best.load.as_ref().unwrap_or(&best.name)
        ),
        None if sweep.points.iter().any(|point| point.meets_targets.is_none()) => {
            format!("No benchmark is known to meet the targets: some lack the {statistic} of a latency.")
        }
        None => format!("No benchmark's {statistic} meets the targets."),
    }
}

fn plot(wanted: &GetSweep, sweep: &Sweep, latency: Latency) -> Plot {
    let points =
        || sweep.points.iter().map(|point| &point.summary).filter(|summary| !summary.replies_per_second.is_nan());
    let series = |name: &str, is_reference, ys| Series { name: name.into(), unit: Unit::Duration, is_reference, ys };
    let figures = |statistic: Statistic| {
        let ys = points().map(|summary| statistic.of(summary.latencies[latency as usize]).unwrap_or(f64::NAN));
        series(statistic.name(), false, ys.collect())
    };
    let mut all = vec![figures(Statistic::Median)];
    all.extend((wanted.statistic != Statistic::Median).then(|| figures(wanted.statistic)));
    let target = wanted.targets.iter().find(|(targeted, _)| *targeted == latency);
    all.extend(target.map(|&(_, target)| series("target", true, points().map(|_| target as f64).collect())));
    Plot::new(Axis::Linear(Unit::Count), "Replies/s", points().map(|summary| summary.replies_per_second).collect(), all)
}

fn table(wanted: &GetSweep, sweep: &Sweep) -> Table {
    let latencies = [Latency::FirstToken, Latency::PerToken, Latency::EndToEnd];
    let mut columns = vec![
        ColumnInfo::new("Load", Unit::Plain, "The load that was asked for"),
        ColumnInfo::new("Replies/s", Unit::Count, "Requests that succeeded, over the benchmark's duration").with_bar(),
        ColumnInfo::new("Tokens/s", Unit::Count, "Reply tokens, over the benchmark's duration"),
    ];
    columns.extend(latencies.map(|latency| {
        ColumnInfo::new(format!("{} {}", latency.name(), wanted.statistic.name()), Unit::Duration, latency.definition())
    }));
    columns.extend([
        ColumnInfo::new("Failed", Unit::Count, "Requests that failed or were cancelled"),
        ColumnInfo::new(
            "Targets",
            Unit::Plain,
            "Whether every target is met, with no more than 1% of the requests failing",
        ),
        ColumnInfo::new("Run", Unit::Plain, "The benchmark's run"),
        ColumnInfo::hidden("run_id"),
    ]);
    let row = |point: &SweepPoint| {
        let summary = &point.summary;
        let mut cells: Vec<Cell> = vec![
            point.load.clone().into(),
            ((summary.replies_per_second * 100.0).round() / 100.0).into(),
            summary.tokens_per_second.round().into(),
        ];
        cells.extend(latencies.map(|latency| wanted.statistic.of(summary.latencies[latency as usize]).into()));
        let verdict = point.meets_targets.map(|meets| if meets { "met" } else { "missed" });
        cells.extend([summary.failed.into(), verdict.into(), point.name.clone().into(), point.run.0.into()]);
        cells
    };
    Table { columns, rows: sweep.points.iter().map(row).collect() }
}
