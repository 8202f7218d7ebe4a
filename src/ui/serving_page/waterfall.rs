//! Every request: as a waterfall, and as a table.

use std::rc::Rc;

use tracedrop_base::{SessionRange, SessionTime, format};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::search::TextSearch;
use tracedrop_protocol::serving::{Bar, GetRequest, GetWaterfall, Phase, RequestFilter};
use tracedrop_render::Rect;
use tracedrop_render::waterfall::{WaterfallLayout, phase_color};
use web_sys::{MouseEvent, PointerEvent};

use super::Serving;
use super::account::show_path;
use crate::dom::handler_element;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::canvas::Canvas;
use crate::parts::controls::checkbox;
use crate::parts::grid::Grid;
use crate::parts::pane::{Side, pane};
use crate::parts::search_box::search_box;
use crate::parts::tooltip::{Tip, hide_tooltip, pointer_position, show_tooltip, swatch};

const SHORTEST_DRAG: f64 = 4.0;

pub(super) fn view(page: Serving) -> View {
    let (search, canvas) = (kept("serving.search", TextSearch::default()), Canvas::default());
    // An id is looked for in the whole capture.
    let range =
        create_selector(move || page.range.get().filter(|_| search.with(|search| search.text.trim().is_empty())));
    let only_failed = kept("serving.only_failed", false);
    let filter = move || {
        Some(RequestFilter {
            run: page.run.get()?,
            range: range.get(),
            search: search.get_clone(),
            only_failed: only_failed.get(),
        })
    };
    let has_times = create_selector(move || !page.source_is(|source| !source.has_times));
    let selected = create_selector(move || page.account.with(|account| Some(account.as_ref()?.bar.number)));
    let query = create_query(move || {
        // With no time axis there is no picture, and one bar is enough for Enter in the search box.
        let rows =
            if has_times.get() { Some(WaterfallLayout::rows(canvas.size())).filter(|&rows| rows > 0)? } else { 1 };
        Some(GetWaterfall { filter: filter()?, rows, selected: selected.get() })
    });
    let layout = create_memo(move || {
        let (request, waterfall) = query.answer()?;
        let bars = waterfall.bars.iter().map(|bar| bar.time).reduce(SessionRange::union);
        let time = request.filter.range.or(bars).unwrap_or_else(|| page.shown_time());
        Some(Rc::new(WaterfallLayout::new(waterfall, time, canvas.size())))
    });
    let pick = move |number| page.picked.set(page.run.get().map(|run| GetRequest::Numbered(run, number)));
    let pick_first =
        move |_| query.reply().and_then(|found| Some(found.bars.first()?.number)).into_iter().for_each(pick);

    let count = move || {
        query.reply().map_or(String::new(), |found| match found.bars.len() as u32 {
            bars if bars < found.requests && has_times.get() => {
                format!("{bars} of {}; zoom in for all", format::counted(found.requests, "request"))
            }
            _ => format::counted(found.requests, "request"),
        })
    };
    let legend = move || {
        let theme = page.app.theme.get();
        let entry = |phase: Phase| {
            span().title(phase.definition()).children((swatch(phase_color(phase, &theme)), phase.name())).into()
        };
        let waterfall = query.reply().filter(|_| has_times.get()).unwrap_or_default();
        let is_drawn = |phase: &Phase| waterfall.bars.iter().any(|bar| bar.phases[*phase as usize] > 0);
        Phase::ALL.into_iter().filter(is_drawn).map(entry).collect::<Vec<View>>()
    };
    let toolbar = div().class("toolbar").children((
        search_box("Search by request id", search, pick_first),
        checkbox("Only failed", move || only_failed.get(), move |is_on| only_failed.set(is_on))
            .hidden(move || page.source_is(|source| source.is_capture) && !only_failed.get()),
        span()
            .class("muted ellipsis spacer serving-count")
            .role("status")
            .title("Where rows are too few, each is the slowest of its neighbours")
            .children(count),
        div().class("serving-legend").children(legend),
    ));
    let number = |row: &Row| row.cells.last()?.integer().map(|number| number as u32);
    let table = Grid::new("Requests")
        .sorted_by("TTFT")
        .when_empty("No request matches")
        .on_select(move |row: &Row| number(row).into_iter().for_each(pick))
        .on_activate(move |row: &Row| {
            page.account
                .get_clone()
                .filter(|account| Some(account.bar.number) == number(row))
                .inspect(|account| show_path(page.app, account));
        })
        .view(filter);
    let picture = div().children((picture(page, canvas, layout, selected, pick), query.status()));
    let table = pane(Side::Bottom, "the table of requests", kept("serving.table_height", 190.0), table);
    (toolbar, picture.class("fill serving-waterfall").hidden(move || !has_times.get()), table).into()
}

fn tip(bar: &Bar) -> Tip {
    let phases = Phase::ALL.into_iter().zip(bar.phases).filter(|&(_, time)| time > 0);
    let tip = Tip::new(&bar.id).row("In all", format::duration(bar.time.duration()));
    phases.fold(tip, |tip, (phase, time)| tip.row(phase.name(), format::duration(time)))
}

/// A click picks a request, a drag selects a range of time, and a right-click selects none.
fn picture(
    page: Serving,
    canvas: Canvas,
    layout: ReadSignal<Option<Rc<WaterfallLayout>>>,
    selected: ReadSignal<Option<u32>>,
    pick: impl Fn(u32) + 'static,
) -> View {
    let drag = transient(None::<(f64, f64)>);
    let dragged = move || {
        drag.get().map(|(from, to)| (from.min(to), from.max(to))).filter(|(left, right)| right - left >= SHORTEST_DRAG)
    };
    canvas
        .view("Waterfall of requests", move |surface| {
            let (Some(layout), theme) = (layout.get_clone(), page.app.theme.get()) else { return };
            layout.draw(surface, &theme, selected.get());
            if let Some((left, right)) = dragged() {
                surface.fill_rect(
                    Rect { x: left, width: right - left, ..layout.chart.area },
                    theme.accent.with_alpha(0.14),
                );
            }
        })
        .class("canvas chart-overlay")
        .on(events::pointerdown, move |event: PointerEvent| {
            handler_element(&event).set_pointer_capture(event.pointer_id()).unwrap_or_default();
            let x = canvas.position(&event).x;
            drag.set((event.button() == 0).then_some((x, x)));
        })
        .on(events::pointermove, move |event: PointerEvent| {
            let (Some(layout), at) = (layout.get_clone(), canvas.position(&event)) else { return };
            if let Some((from, _)) = drag.get() {
                drag.set(Some((from, at.x)));
            }
            match layout.bar_at(at).filter(|_| dragged().is_none()) {
                Some(bar) => show_tooltip(pointer_position(&event), tip(bar)),
                None => hide_tooltip(),
            }
        })
        .on(events::pointerup, move |event: PointerEvent| {
            let (band, Some(layout)) = (dragged(), layout.get_clone().filter(|_| drag.get().is_some())) else { return };
            drag.set(None);
            match band {
                Some((left, right)) => page.app.select_range(Some(SessionRange::new(
                    SessionTime::at_x(layout.chart.x_at(left)),
                    SessionTime::at_x(layout.chart.x_at(right)),
                ))),
                None => layout.bar_at(canvas.position(&event)).into_iter().for_each(|bar| pick(bar.number)),
            }
        })
        .on(events::pointercancel, move |_| drag.set(None))
        .on(events::pointerleave, |_| hide_tooltip())
        .on(events::contextmenu, move |event: MouseEvent| {
            event.prevent_default();
            page.app.select_range(None);
        })
        .into()
}
