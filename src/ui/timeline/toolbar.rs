//! The bar above the tracks.

use tracedrop_base::format;

use super::board::Board;
use super::{clocks, filter, flows, markers, options, search};
use crate::dom::prelude::*;
use crate::parts::controls::icon_button;
use crate::parts::icons::Icon;

pub fn view(board: Board) -> View {
    let timeline = board.timeline;
    let zoom = move |factor| timeline.jump(timeline.viewport.get().zoomed(factor, board.zoom_anchor()));
    let visible = create_selector(move || format::fractional_duration(timeline.viewport.get().span()));
    let can_undo = create_selector(move || timeline.history.with(|history| history.can_undo()));
    let panels = (
        markers::button(board),
        filter::button(timeline),
        flows::button(timeline),
        clocks::button(timeline),
        options::button(board),
    );
    let zooming = (
        icon_button(Icon::UNDO, "Undo zoom", move || timeline.undo_zoom()).disabled(move || !can_undo.get()),
        icon_button(Icon::FIT, "Reset zoom", move || timeline.reset_zoom()),
        icon_button(Icon::MINUS, "Zoom out", move || zoom(2.0)),
        span().class("visible-span").title("Visible span").children(visible),
        icon_button(Icon::PLUS, "Zoom in", move || zoom(0.5)),
    );
    div()
        .class("toolbar timeline-toolbar")
        .children((panels, div().class("divider"), search::view(board), div().class("spacer"), zooming))
        .into()
}

/// The button of a panel. It shows `badge` while that says something.
pub fn panel_button(icon: Icon, name: &'static str, badge: impl Fn() -> Option<String> + 'static) -> tags::HtmlButton {
    let badge = create_selector(badge);
    let badge = move || badge.get_clone().map(|text| span().class("badge").children(text).into());
    button().r#type("button").class("button quiet").children((icon, name, badge))
}
