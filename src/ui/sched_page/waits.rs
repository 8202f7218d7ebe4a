//! The two tables that lead to single waits: by length under their histogram, and by who woke whom.

use std::rc::Rc;

use tracedrop_base::format;
use tracedrop_protocol::curve::{Mark, Plot, Span};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::sched::{GetWaitHistogram, WaitTable, Waits, WakeTable};

use super::state::Sched;
use super::story;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::chart::{Brush, Chart, ChartAxis};
use crate::parts::controls::{icon_button, picker};
use crate::parts::grid::Grid;
use crate::parts::icons::Icon;
use crate::parts::pane::{Side, pane};
use crate::state::{key_in_panel, on_change};

/// Of the hidden cell with a wait's end.
const END: usize = 1;

pub fn view(sched: Sched) -> View {
    let lengths = sched.lengths;
    let has_delays = create_selector(move || sched.info.get_clone().is_none_or(|info| info.has_delays));
    let by_delay = create_selector(move || sched.by_delay.get() && has_delays.get());
    let waits = create_selector(move || {
        Some(Waits { scope: sched.scope()?, thread: sched.thread_id(), by_delay: by_delay.get() })
    });
    let histogram = create_query(move || waits.get().map(GetWaitHistogram));
    let chart = Chart::new(ChartAxis::default());
    on_change(waits, move || {
        lengths.set(None);
        chart.axis.reset(None);
    });
    // A click or a drag takes whole bins.
    let select = Rc::new(move |span: Span| {
        let Some(edges) = histogram.reply().map(|histogram| histogram.edges.clone()) else { return };
        let after = |length: f64| edges.partition_point(|&edge| edge as f64 <= length);
        let (low, high) = (edges.get(after(span.low).saturating_sub(1)), edges.get(after(span.high)).or(edges.last()));
        lengths.set(low.zip(high).map(|(&low, &high)| (low, high - 1)).filter(|(low, high)| low <= high));
    });
    let selected = create_selector(move || lengths.get().map(|(low, high)| Span::new(low as f64, (high + 1) as f64)));
    chart.brush.set(Some(Brush { selected, select }));

    let measures = vec![(true, "Scheduling delays".to_owned()), (false, "Off-CPU waits".to_owned())];
    let hint = move || match lengths.get() {
        Some((low, high)) => {
            let text = span().children(format!("{} to {}", format::duration(low), format::duration(high + 1)));
            View::from(
                div()
                    .class("flame-focus")
                    .children((text, icon_button(Icon::CLOSE, "Show all lengths", move || lengths.set(None)))),
            )
        }
        None => span().class("muted ellipsis").children("Click or drag over the bars to list only those").into(),
    };
    let bar = div().class("toolbar").children((
        picker("Measure", measures, move || by_delay.get(), move |choice| sched.by_delay.set(choice))
            .hidden(move || !has_delays.get()),
        h2().hidden(move || has_delays.get()).children("Off-CPU waits"),
        sched.thread_chip(),
        div().class("spacer"),
        hint,
    ));
    let picture = chart.view("Histogram of waits", move || {
        Some((Rc::new(Plot::histogram(&*histogram.reply()?, "Waits")), Mark::Histogram))
    });
    let grid = explaining(sched, Grid::new("Longest waits"))
        .when_empty("No such wait was recorded here")
        .view(move || Some(WaitTable { waits: waits.get()?, lengths: lengths.get() }));
    let top = pane(
        Side::Top,
        "the histogram",
        kept("scheduling.histogram_height", 190.0),
        (bar, picture, histogram.status()),
    );
    beside_story(
        sched,
        (top, div().class("fill").children(grid)).into(),
        "Choose a wait to see who ended it, and who had the CPU meanwhile.",
    )
}

pub fn wakes_view(sched: Sched) -> View {
    let grid = explaining(sched, Grid::new("Who wakes whom"))
        .sorted_by("Wake-ups")
        .when_empty("No wake-ups were recorded here. Record sched_waking or sched_wakeup too.")
        .view(move || sched.scope().map(WakeTable));
    beside_story(sched, div().class("fill").children(grid).into(), "Choose a row to see the longest of its waits.")
}

fn explaining(sched: Sched, grid: Grid) -> Grid {
    grid.on_select(move |row: &Row| sched.wait.set(sched.wait_in(row, END)))
        .on_activate(move |row: &Row| sched.reveal(sched.wait_in(row, END)))
}

fn beside_story(sched: Sched, main: View, advice: &'static str) -> View {
    let side =
        pane(Side::Right, "the wait", kept(&key_in_panel("story_width"), 400.0), story::view(sched.wait, advice));
    div().class("fill sched-split").children((div().class("fill sched-stack").children(main), side)).into()
}
