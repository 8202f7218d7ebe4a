//! Memory over time, above the flame graph of what was live. It chooses the moment that the graph shows.

use std::rc::Rc;

use tracedrop_base::table::Unit;
use tracedrop_base::{SessionRange, format};
use tracedrop_protocol::curve::{Mark, Span};
use tracedrop_protocol::profile::GetLiveMemory;

use super::FlameGraph;
use crate::dom::prelude::*;
use crate::engine::{Query, create_query};
use crate::parts::chart::{Brush, Chart, ChartAxis};

const BUCKETS: u32 = 2000;

pub(super) fn view(graph: FlameGraph) -> View {
    let query = create_query(move || Some(GetLiveMemory(graph.source.get_clone().samples()?.clone(), BUCKETS)));
    let is_memory = create_selector(move || query.reply().is_some_and(|memory| memory.is_some()));
    View::from_dynamic(move || is_memory.get().then(|| untrack(|| chart(graph, query))))
}

fn chart(FlameGraph { app, .. }: FlameGraph, query: Query<GetLiveMemory>) -> View {
    let (chart, memory) = (Chart::new(ChartAxis::default()), move || (*query.reply()?).clone());
    let selected = create_selector(move || app.selection.with(|selection| selection.range.map(Span::from)));
    let select = move |span: Span| {
        let time = span.time();
        app.select_range(Some(SessionRange::new(time.start, time.end.max(time.start + 1))));
    };
    chart.brush.set(Some(Brush { selected, select: Rc::new(select) }));
    // A line at the moment that the graph shows. Bands are faint, so it is several on top of each other.
    create_effect(move || {
        let line = memory().map(|memory| {
            let (x, half) = (memory.peak_time.x(), chart.axis.span().unwrap_or(memory.plot.extent).length() / 800.0);
            vec![(Span::new(x - half, x + half), app.theme.get().danger); 8]
        });
        chart.bands.set(line.unwrap_or_default());
    });
    let caption = move || {
        memory().map(|memory| -> View {
            let (bytes, time) = (format::quantity(memory.peak, Unit::Bytes), format::duration(memory.peak_time.0));
            let moment = if selected.with(Option::is_some) { "the highest point of the selection" } else { "the peak" };
            let hint = span().class("muted").children("Click or drag in the chart to see another moment");
            (strong().children(format!("{bytes} live at {moment}, {time} in")), hint).into()
        })
    };
    let picture = chart.view("Memory over time", move || Some((Rc::new(memory()?.plot), Mark::Step)));
    div().class("flame-memory").children((p().class("row").role("status").children(caption), picture)).into()
}
