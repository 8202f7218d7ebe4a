//! The three views that are tables of the call tree: bottom-up, top-down, and callers and callees.

use tracedrop_protocol::call_tree::{Frame, Tree, TreeShape};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::hotspots::{BottomUp, Functions, Grouping, Standing, Subject, TreeRows};

use super::{Hotspots, NOTHING_CHOSEN, stack_pane};
use crate::app::use_app;
use crate::dom::prelude::*;
use crate::parts::controls::{empty_state, picker, text_button, text_toggle};
use crate::parts::flame::transforms::{self, OFFERS};
use crate::parts::flame::{remember_shape, roots_toggle};
use crate::parts::grid::Grid;
use crate::parts::menu::MenuItem;
use crate::parts::pane::{Side, pane};
use crate::state::{kept_choice, kept_in_parts, on_change};

/// A top-down tree starts with the rows open that have this share of the whole.
const OPEN_FROM: f64 = 0.1;
const DEEPEST_OPENED: u32 = 40;

fn function_of(row: &Row) -> Option<Frame> {
    Subject::function_of_row(&row.cells)
}

/// A grid whose rows lead to their function's code.
fn grid(page: Hotspots, name: &'static str) -> Grid {
    let menu = move |row: &Row| {
        let Some(function) = function_of(row) else { return Vec::new() };
        let item = |text, action: fn(Hotspots, Frame)| {
            let function = function.clone();
            MenuItem::new(text, move || action(page, function.clone()))
        };
        let steps = OFFERS.iter().map(|offer| {
            let step = (offer.make)(function.clone());
            MenuItem::new(offer.text, move || transforms::add(use_app().transforms, step.clone()))
        });
        let views = [
            item("Source and assembly", |page, function| page.show_code(function, None)).key("Enter"),
            item("Callers and callees", Hotspots::show_callers),
            item("Mark in the flame graph", |_, function| {
                use_app().search.update(|search| (search.text, search.regex) = (function.name, false));
                use_app().tab.set(crate::flame_page::PAGE.name);
            }),
        ];
        views.into_iter().chain(steps).collect()
    };
    Grid::new(name)
        .when_empty(NOTHING_CHOSEN)
        .on_activate(move |row| function_of(row).into_iter().for_each(|function| page.show_code(function, None)))
        .menu(menu)
}

fn hint(text: &'static str) -> View {
    (div().class("spacer"), span().class("muted ellipsis").children(text)).into()
}

pub(super) fn bottom_up(page: Hotspots) -> View {
    let groupings = [(Grouping::Thread, "thread"), (Grouping::Module, "module"), (Grouping::File, "file")];
    let grouping = kept_choice("hotspots.grouping", Grouping::Function, &groupings);
    let (splits_bands, subject) = (kept("hotspots.bands", false), kept("hotspots.row", Subject::default()));
    on_change((grouping, page.bar.material()), move || subject.set(Subject::default()));
    let source = move || {
        let mut source = page.bar.source();
        if let Some(samples) = source.samples_mut() {
            samples.options.splits_bands = splits_bands.get();
        }
        source
    };
    let groupings = move || -> View {
        let all = [Grouping::Function, Grouping::Thread, Grouping::Module, Grouping::File];
        let offered = all[..if page.bar.has_samples() { all.len() } else { 2 }].iter();
        let offered = offered.map(|&grouping| (grouping, grouping.title(page.bar.has_labels()).to_owned())).collect();
        picker("Grouping", offered, move || grouping.get(), move |chosen| grouping.set(chosen)).into()
    };
    let bands = text_toggle(
        "CPU time by utilisation",
        "Tell apart the CPU time spent while few, some or nearly all CPUs were busy",
        move || splits_bands.get(),
        move || splits_bands.set(!splits_bands.get()),
    )
    .hidden(move || !page.bar.choices().weightings.iter().any(|(weighting, _)| weighting.is_band()));
    let controls = (label().class("row muted").children(("Group by", groupings)), bands);
    let rows = grid(page, "Bottom-up")
        .on_select(move |row| {
            subject.set(Subject::of_row(&row.cells).unwrap_or_default());
            function_of(row).into_iter().for_each(|function| page.choose(function));
        })
        .view(move || Some(BottomUp(source(), grouping.get())));
    let toolbar = div().class("toolbar").children((controls, hint("Double-click a function for its source")));
    let stacks = pane(
        Side::Right,
        "the call stack",
        kept("hotspots.stack_width", 340.0),
        stack_pane::view(page, source, *subject),
    );
    div().class("hotspot-split").children((div().class("tab-panel").children((toolbar, rows)), stacks)).into()
}

pub(super) fn top_down(page: Hotspots) -> View {
    let shape = kept_in_parts(TreeShape::default());
    remember_shape("hotspots.top_down", shape, TreeShape::default);
    let toggle = move |name, meaning, field: fn(&mut TreeShape) -> &mut bool| {
        text_toggle(
            name,
            meaning,
            move || *field(&mut shape.get_clone()),
            move || shape.update(|it| *field(it) ^= true),
        )
    };
    let toolbar = div().class("toolbar").children((
        move || roots_toggle(page.bar.has_labels(), toggle),
        toggle("Fold recursion", "Merge a call into the same function further up", |shape| &mut shape.fold_recursion),
        hint("Double-click a function for its source"),
    ));
    let rows = grid(page, "Top-down")
        .opening(|row| row.depth < DEEPEST_OPENED && row.cells[TreeRows::SHARE].real() >= Some(OPEN_FROM))
        .on_select(move |row| function_of(row).into_iter().for_each(|function| page.choose(function)))
        .view(move || Some(TreeRows(Tree { source: page.bar.source(), shape: shape.get_clone() })));
    (toolbar, rows).into()
}

pub(super) fn callers_and_callees(page: Hotspots) -> View {
    let function = create_selector(move || page.function());
    let functions = grid(page, "Functions")
        .on_select(move |row| function_of(row).into_iter().for_each(|function| page.choose(function)))
        .view(move || Some(Functions(page.bar.source())));
    let relatives = move |name, inverted, nothing| {
        let follow = move |row: &Row| function_of(row).into_iter().for_each(|function| page.choose(function));
        grid(page, name).when_empty(nothing).on_activate(follow).view(move || {
            let shape = TreeShape { inverted, focus: Some(function.get_clone()?), ..TreeShape::default() };
            Some(TreeRows(Tree { source: page.bar.source(), shape }))
        })
    };
    let name = move || function.get_clone().map(|function| function.to_string()).unwrap_or_default();
    let open = move || function.get_clone().into_iter().for_each(|function| page.show_code(function, None));
    let focus = div().class("toolbar hotspot-focus").children((
        h2().class("ellipsis").title(name).children(name),
        hint("Double-click a caller or callee to go to it"),
        text_button("Source", open).disabled(move || function.with(Option::is_none)),
    ));
    let is_filtered_out = move || page.standing.get() == Some(Standing::FilteredOut);
    let unless_filtered_out = move |grid: View| div().class("tab-panel").hidden(is_filtered_out).children(grid);
    let callers = unless_filtered_out(relatives("Callers", true, "Nothing calls it here"));
    let callees = unless_filtered_out(relatives("Callees", false, "It calls nothing here"));
    let absence = empty_state("It did not run within the time selection and the filters", "Widen or clear them.")
        .hidden(move || !is_filtered_out());
    let around = div().class("tab-panel").children((callers, focus, callees, absence));
    div()
        .class("hotspot-split")
        .children((pane(Side::Left, "the functions", kept("hotspots.functions_width", 560.0), functions), around))
        .into()
}
