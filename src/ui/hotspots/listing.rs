//! Lines of code with their weights, and marks of heat beside the scroll bar. Only those in view are in the page.

use std::rc::Rc;

use tracedrop_base::format;
use tracedrop_base::table::Unit;
use tracedrop_protocol::hotspots::Heat;
use web_sys::{KeyboardEvent, MouseEvent};

use super::bar_style;
use super::code::Spot;
use crate::dom::prelude::*;
use crate::dom::{aria, element, handler_element};
use crate::pages::use_shown;

/// As in hotspots.css.
const ROW_HEIGHT: f64 = 19.0;
const HEAD_HEIGHT: f64 = 25.0;
/// Rows come and go this many at a time.
const BATCH: usize = 24;
const MOST_MARKS: usize = 200;
/// In characters.
const LONGEST_PLACE: usize = 24;

pub(super) struct Listing {
    /// Its accessible name.
    pub name: &'static str,
    /// The headings of the first and last columns, and what hovering the last says.
    pub label: &'static str,
    pub title: String,
    pub hint: String,
    pub unit: Unit,
    pub lines: Vec<Line>,
}

#[derive(Default)]
pub(super) struct Line {
    /// `None` for the heading of a basic block.
    pub spot: Option<Spot>,
    pub label: String,
    pub text: String,
    pub heat: Heat,
    /// Its weight is that of other functions in the file.
    pub is_elsewhere: bool,
    /// The file and line of an instruction.
    pub place: Option<String>,
    /// The source lines that an instruction came from.
    pub from_lines: Vec<u32>,
    pub jump: Option<(String, Spot)>,
}

#[derive(Clone, Copy)]
struct Selection {
    spot: ReadSignal<Option<Spot>>,
    /// The source line of `spot`.
    line: ReadSignal<Option<u32>>,
    pick: Signal<Option<Spot>>,
}

impl Selection {
    fn holds(self, line: &Line) -> bool {
        let selected_line = self.line.get();
        match (line.spot, self.spot.get()) {
            (Some(Spot::Line(number)), _) => selected_line == Some(number),
            (Some(_), Some(Spot::Line(number))) => line.from_lines.contains(&number),
            (own, spot) => own.is_some() && own == spot,
        }
    }
}

pub(super) fn view(
    listing: Listing,
    spot: ReadSignal<Option<Spot>>,
    line: ReadSignal<Option<u32>>,
    pick: Signal<Option<Spot>>,
) -> View {
    let (listing, selection, scroller) = (Rc::new(listing), Selection { spot, line, pick }, create_node_ref());
    let weighed = || listing.lines.iter().filter(|line| line.spot.is_some());
    let hottest = weighed().fold(0.0, |hottest, line| line.heat.own.max(hottest));
    let top = transient(0.0);
    let first = create_selector(move || ((top.get() / ROW_HEIGHT) as usize / BATCH).saturating_sub(1) * BATCH);
    let shared = transient(listing.clone());
    let rows = move || {
        let tallest = window().inner_height().ok().and_then(|height| height.as_f64()).unwrap_or_default();
        let places = (first.get()..shared.get_clone().lines.len()).take((tallest / ROW_HEIGHT) as usize + 3 * BATCH);
        places.map(|place| row(shared.get_clone(), place, hottest, selection)).collect::<Vec<View>>()
    };
    // The hottest of the selected rows.
    let current = create_selector(move || {
        let listing = shared.get_clone();
        let held = listing.lines.iter().enumerate().rev().filter(|(_, line)| selection.holds(line));
        held.max_by(|a, b| a.1.heat.own.total_cmp(&b.1.heat.own)).map(|(place, _)| place)
    });
    let shown = use_shown();
    create_effect(move || {
        if let (Some(place), true) = (current.get(), shown.get()) {
            on_mount(move || top.set(reveal(scroller, place)));
        }
    });
    let step = move |event: KeyboardEvent| {
        let (listing, at) = (shared.get_clone(), current.get().unwrap_or(0));
        let next = match &*event.key() {
            "ArrowDown" => listing.lines.iter().skip(at + 1).find_map(|line| line.spot),
            "ArrowUp" => listing.lines[..at].iter().rev().find_map(|line| line.spot),
            _ => return,
        };
        event.prevent_default();
        next.into_iter().for_each(|spot| pick.set(Some(spot)));
    };

    let heading = |text: String, hint: String| span().role("columnheader").title(hint).children(text);
    let head = div().class("code-row head").role("row").children((
        heading(listing.label.into(), String::new()),
        heading("Self".into(), "Spent right here".into()),
        heading("Total".into(), "With what is called or inlined from here".into()),
        heading(listing.title.clone(), listing.hint.clone()),
    ));
    let widest = |text: fn(&Line) -> usize| listing.lines.iter().map(text).max().unwrap_or(0);
    let (label, text) =
        (widest(|line| line.label.len()).max(listing.label.len()), widest(|line| line.text.chars().count()));
    let place = widest(|line| line.place.as_ref().map_or(0, |place| place.len().min(LONGEST_PLACE) + 2));
    let body = div()
        .class("code-body")
        .role("rowgroup")
        .prop("style", format!("height:{}px", listing.lines.len() as f64 * ROW_HEIGHT))
        .children(
            div().prop("style", move || format!("translate:0 {}px", first.get() as f64 * ROW_HEIGHT)).children(rows),
        );
    let scrolling = div()
        .class("code-scroller")
        .r#ref(scroller)
        .role("grid")
        .tabindex("0")
        .attr("aria-label", listing.name)
        .prop("style", format!("--label:{label};--text:{text};--place:{place}"))
        .children((head, body))
        .on(events::scroll, move |event: web_sys::Event| top.set(f64::from(handler_element(&event).scroll_top())))
        .on(events::keydown, step);
    div().class("code-listing").children((scrolling, marks(&listing, hottest, pick))).into()
}

/// Brings a row to the middle unless it is in view with some of its neighbours, and returns the scroll position.
fn reveal(scroller: NodeRef, place: usize) -> f64 {
    let scroller = element(scroller);
    let (top, room) = (f64::from(scroller.scroll_top()), f64::from(scroller.client_height()) - HEAD_HEIGHT);
    let at = place as f64 * ROW_HEIGHT;
    let context = 3.0 * ROW_HEIGHT;
    if at - context < top || at + ROW_HEIGHT + context > top + room {
        scroller.set_scroll_top((at - room / 2.0) as _);
    }
    f64::from(scroller.scroll_top())
}

fn row(listing: Rc<Listing>, place: usize, hottest: f64, selection: Selection) -> View {
    let line = &listing.lines[place];
    let cell = || span().role("gridcell");
    let weight = |weight: f64| {
        cell().children(if weight > 0.0 { format::quantity(weight, listing.unit) } else { String::new() })
    };
    let jump = line.jump.clone().map(|(text, to)| -> View {
        let follow = move |event: MouseEvent| {
            event.stop_propagation();
            selection.pick.set(Some(to));
        };
        button().class("hotspot-link").tabindex("-1").children(format!("→ {text}")).on(events::click, follow).into()
    });
    let spot = line.spot;
    let origin = line.place.clone().map(|text| span().class("code-place").title(text.clone()).children(text).into());
    let is_elsewhere = line.is_elsewhere;
    let cells = (
        cell().children(line.label.clone()),
        weight(line.heat.own).prop("style", bar_style(if spot.is_some() { line.heat.own } else { 0.0 }, hottest)),
        weight(line.heat.total),
        cell().children((origin, line.text.clone(), jump)),
    );
    div()
        .class(if spot.is_some() { "code-row" } else { "code-row block" })
        .role("row")
        .bool_attr("data-elsewhere", is_elsewhere)
        .attr("aria-selected", move || aria(selection.holds(&listing.lines[place])))
        .children(cells)
        .on(events::click, move |_| spot.into_iter().for_each(|spot| selection.pick.set(Some(spot))))
        .into()
}

fn marks(listing: &Listing, hottest: f64, pick: Signal<Option<Spot>>) -> View {
    let mut hot: Vec<_> =
        listing.lines.iter().enumerate().filter(|(_, it)| it.spot.is_some() && it.heat.own > 0.0).collect();
    hot.sort_by(|a, b| b.1.heat.own.total_cmp(&a.1.heat.own));
    let marks = hot.into_iter().take(MOST_MARKS).rev().map(|(place, line)| {
        let (spot, at) = (line.spot, (place as f64 + 0.5) / listing.lines.len() as f64);
        span()
            .title(format!("{}: {}", line.label, format::quantity(line.heat.own, listing.unit)))
            .prop("style", format!("top:{:.3}%;{}", at * 100.0, bar_style(line.heat.own, hottest)))
            .on(events::click, move |_| pick.set(spot))
            .into()
    });
    // A listing that does not scroll has each mark beside its row.
    let style = format!("max-height:{}px", listing.lines.len() as f64 * ROW_HEIGHT);
    let marks = div().prop("style", style).children(marks.collect::<Vec<View>>());
    div().class("code-marks").attr("aria-hidden", "true").children(marks).into()
}
