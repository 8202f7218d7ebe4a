//! The panel of colouring and other choices.

use tracedrop_protocol::paint::Coloring;
use tracedrop_protocol::timeline::Misses;

use super::board::Board;
use super::toolbar::panel_button;
use crate::dom::input_value;
use crate::dom::prelude::*;
use crate::parts::controls::{checkbox, picker};
use crate::parts::icons::Icon;
use crate::parts::popover::Popover;

pub fn button(board: Board) -> View {
    Popover::default().view(panel_button(Icon::SLIDERS, "View", || None), "View", move || panel(board))
}

fn panel(board: Board) -> View {
    let options = board.timeline.options;
    let color_by = move |coloring| options.update(|options| options.coloring = coloring);
    let argument = create_selector(move || match options.get_clone().coloring {
        Coloring::Argument(path) => Some(path),
        _ => None,
    });
    let any_argument = || Coloring::Argument(String::new());
    let colorings = vec![
        (Coloring::Name, "Name".into()),
        (Coloring::Category, "Category".into()),
        (any_argument(), "Argument".into()),
    ];
    let coloring = move || if argument.with(Option::is_some) { any_argument() } else { options.get_clone().coloring };
    let path = input()
        .placeholder("such as rid, or a.b")
        .prop("value", move || argument.get_clone().unwrap_or_default())
        .on(events::input, move |event: web_sys::Event| color_by(Coloring::Argument(input_value(&event))));
    let treatments = vec![(Misses::Dim, "Dim".into()), (Misses::Hide, "Hide".into()), (Misses::Keep, "Keep".into())];
    let misses = picker(
        "Slices that a search misses",
        treatments,
        move || options.with(|options| options.misses),
        move |misses| {
            options.update(|options| options.misses = misses);
        },
    );
    let snap = checkbox(
        "Snap a selection to slice edges",
        move || !options.with(|options| options.drags_freely),
        move |snaps| {
            options.update(|options| options.drags_freely = !snaps);
        },
    );
    let field = |name: &'static str, control: View| label().class("field").children((span().children(name), control));
    div()
        .class("panel")
        .children((
            field("Colour by", picker("Colour by", colorings, coloring, color_by).into()),
            field("Argument", path.into()).hidden(move || argument.with(Option::is_none)),
            field("Slices that a search misses", misses.into()),
            snap,
            checkbox(
                "Fit deep tracks to what is in view",
                move || board.timeline.fitting.is_on.get(),
                move |on| board.timeline.fitting.is_on.set(on),
            ),
        ))
        .into()
}
