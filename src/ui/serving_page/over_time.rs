//! Latency and load on one time axis. Its zoom is the time selection.

use std::rc::Rc;

use tracedrop_base::SessionTime;
use tracedrop_protocol::curve::{CurveSource, GetPlot, Mark, Span};
use tracedrop_protocol::serving::{GetRequest, Latency, ServingCurve};

use super::Serving;
use super::charts::frame;
use crate::app::Reveal;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::chart::{Chart, ChartAxis};
use crate::parts::controls::picker;
use crate::state::kept_choice;

pub(super) fn view(page: Serving) -> View {
    let latencies = Latency::ALL.map(|latency| (latency, latency.name()));
    let (axis, latency) =
        (ChartAxis::of_selection(page.app), kept_choice("serving.latency", Latency::FirstToken, &latencies));
    create_effect(move || axis.whole.set(Some(Span::from(page.whole_time()))));

    let choices = Latency::ALL.map(|latency| (latency, latency.name().to_owned())).into();
    let choice = picker("Latency", choices, move || latency.get(), move |chosen| latency.set(chosen))
        .title(move || ServingCurve::Latency(latency.get()).definition());
    let hint = span().class("muted").children("Click a request to see where its time went");
    let latencies = frame(
        (choice, hint),
        chart(page, axis, latency, "Latency over time", move || ServingCurve::Latency(latency.get())),
    );
    let is_capture = create_selector(move || page.source_is(|source| source.is_capture));
    let lacks_kv_size = create_selector(move || page.source_is(|source| source.lacks_kv_size));
    let loads = move || -> Vec<View> {
        let is_recorded = |curve: &ServingCurve| match curve {
            ServingCurve::Queue | ServingCurve::Throughput => true,
            ServingCurve::KvCache => is_capture.get() && !lacks_kv_size.get(),
            ServingCurve::FreeBlocks => lacks_kv_size.get(),
            _ => is_capture.get(),
        };
        let load = |curve: ServingCurve| {
            let heading = h3().title(curve.definition()).children(curve.name());
            untrack(|| frame(heading, chart(page, axis, latency, curve.name(), move || curve)))
        };
        ServingCurve::LOAD.into_iter().filter(is_recorded).map(load).collect()
    };
    div().class("fill serving-over-time").children((latencies, loads)).into()
}

fn chart(
    page: Serving,
    axis: ChartAxis,
    latency: Signal<Latency>,
    name: &'static str,
    curve: impl Fn() -> ServingCurve + Copy + 'static,
) -> View {
    let (mut chart, is_latency) = (Chart::new(axis), matches!(untrack(curve), ServingCurve::Latency(_)));
    chart.is_between = !is_latency && ServingCurve::LOAD.last() != Some(&untrack(curve));
    let plot = create_query(move || {
        Some(GetPlot {
            curve: CurveSource::Domain(page.run.get()?, curve().name().into()).into(),
            span: axis.span(),
            buckets: chart.buckets()?,
        })
    });
    chart.find.set(Some(Rc::new(move |x| page.app.reveal(Reveal::Time(SessionTime::at_x(x))))));
    chart.pick.set(Some(Rc::new(move |x| {
        page.picked.set(page.run.get().map(|run| match is_latency {
            true => GetRequest::ArrivedAt(run, SessionTime::at_x(x)),
            false => GetRequest::SlowestAt(run, SessionTime::at_x(x), latency.get()),
        }));
    })));
    create_effect(move || {
        let theme = page.app.theme.get();
        let found =
            page.own_findings().into_iter().filter_map(|finding| Some((Span::from(finding.time?), theme.danger)));
        let picked = page.account.with(|account| Some((Span::from(account.as_ref()?.bar.time), theme.accent)));
        chart.bands.set(found.chain(picked).collect());
    });
    let mark = if is_latency { Mark::Scatter } else { Mark::Step };
    let missing = move || {
        plot.reply()
            .is_some_and(|plot| plot.xs.is_empty())
            .then(|| p().class("serving-missing muted").children("This was not recorded.").into())
    };
    (chart.view(name, move || Some((plot.reply()?, mark))), missing, plot.status()).into()
}
