//! One trace: a row for each span, under its parent, with a bar on the trace's own time axis.

use tracedrop_base::SessionRange;
use tracedrop_base::format::{count, counted, duration};
use tracedrop_protocol::spans::{SpanRow, SpanTree};

use crate::app::{Reveal, use_app};
use crate::details::slice_detail;
use crate::dom::aria;
use crate::dom::prelude::*;
use crate::parts::controls::{icon_button, text_button};
use crate::parts::download::copy_text;
use crate::parts::icons::Icon;
use crate::parts::pane::{Side, pane};

/// Deeper spans are indented no further, so that their names stay in view.
const DEEPEST_INDENT: u32 = 14;
const TICKS: i64 = 4;

pub(super) fn view(tree: &SpanTree, detail_width: Signal<f64>) -> View {
    let (app, id, time) = (use_app(), tree.id.clone(), tree.time);
    let slices: Vec<_> = tree.rows.iter().map(|row| row.slice).collect();
    let first = slices.first().copied();
    let has_selected = create_selector(move || app.selected_slice.get().is_some_and(|slice| slices.contains(&slice)));
    let spans = match tree.rows.len() as u32 {
        shown if shown < tree.spans => format!("the longest {} of {}", count(shown), counted(tree.spans, "span")),
        _ => counted(tree.spans, "span"),
    };
    let show = move || {
        let slice = app.selected_slice.get().filter(|_| has_selected.get()).or(first);
        slice.inspect(|&slice| app.reveal(Reveal::Path(slice, time)));
    };
    let heading = div().class("toolbar traces-toolbar").children((
        h2().class("ellipsis").children(tree.rows.first().map(|root| root.name.clone()).unwrap_or_default()),
        span().class("muted").children(format!("{}, {spans}", duration(time.duration()))),
        (tree.errors > 0).then(|| span().class("span-error").children(counted(tree.errors, "error")).into()),
        code().class("muted ellipsis spacer").children(tree.id.clone()),
        icon_button(Icon::COPY, "Copy the trace's id", move || copy_text(&id)),
        text_button((Icon::TIMELINE, "Show on timeline"), show).class("button quiet"),
    ));
    let ticks = (0..TICKS).map(|tick| span().children(duration(time.duration() / TICKS * tick)).into());
    let axis = div().class("span-row span-axis muted").children((
        span().children("Span"),
        span().children("Service"),
        span().class("span-figure").children("Duration"),
        span().class("span-figure").title("The time that none of its children covers").children("Self"),
        span().class("span-lane").children(ticks.collect::<Vec<View>>()),
    ));
    let mut services = Vec::new();
    let rows = tree.rows.iter().map(|row| {
        if !services.contains(&&row.service) {
            services.push(&row.service);
        }
        span_row(row, time, services.iter().position(|service| **service == row.service).unwrap_or(0))
    });
    let rows = div()
        .class("fill span-rows")
        .role("group")
        .attr("aria-label", "Spans")
        .children((axis, rows.collect::<Vec<_>>()));
    let detail = move || {
        has_selected.get().then(|| pane(Side::Right, "the span", detail_width, untrack(|| slice_detail(None))).into())
    };
    (heading, div().class("fill trace-body").children((rows, detail))).into()
}

/// `service` is the place of its service among the trace's, which gives it its colour.
fn span_row(row: &SpanRow, whole: SessionRange, service: usize) -> View {
    let (app, slice, is_error) = (use_app(), row.slice, row.is_error);
    let percent = |length: i64| length as f64 * 100.0 / whole.duration().max(1) as f64;
    let (left, width) = (percent(row.time.start - whole.start), percent(row.time.duration()));
    let color = move || app.theme.get().series(service);
    let bar_style = move || {
        let color = if is_error { app.theme.get().danger } else { color() };
        format!("left:{left}%;width:{width}%;background:{color}")
    };
    let name = span()
        .class("span-name")
        .prop("style", format!("padding-left:{}px", 12 * row.depth.min(DEEPEST_INDENT)))
        .children((
            is_error.then(|| span().class("span-error").title("Its status is an error").children(Icon::WARNING).into()),
            span().class("ellipsis").title(row.name.clone()).children(row.name.clone()),
            row.lacks_parent
                .then(|| span().class("badge").title("Its parent is in no open file").children("no parent").into()),
        ));
    let cells = (
        name,
        span()
            .class("ellipsis span-service")
            .prop("style", move || format!("border-color:{}", color()))
            .children(row.service.clone()),
        span().class("span-figure").children(duration(row.time.duration())),
        span().class("span-figure muted").children(duration(row.own)),
        span().class("span-lane").children(span().class("span-bar").prop("style", bar_style)),
    );
    let is_selected = create_selector(move || app.selected_slice.get() == Some(slice));
    text_button(cells, move || app.selected_slice.set((!is_selected.get()).then_some(slice)))
        .class("span-row")
        .attr("aria-pressed", move || aria(is_selected.get()))
        .into()
}
