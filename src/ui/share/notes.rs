//! The user's notes on what is open.

use crate::dom::input_value;
use crate::dom::prelude::*;
use crate::parts::controls::icon_button;
use crate::parts::icons::Icon;
use crate::parts::popover::Popover;

pub fn notes_button(notes: Signal<String>) -> View {
    let trigger =
        icon_button(Icon::NOTE, "Notes", || ()).bool_attr("data-dot", move || notes.with(|text| !text.is_empty()));
    Popover::default().view(trigger, "Notes", move || {
        let area = tags::textarea()
            .attr("aria-label", "Notes")
            .attr("placeholder", "What you found, and what is left to check")
            .bool_attr("autofocus", true)
            .prop("value", notes.get_clone())
            .on(events::input, move |event: web_sys::Event| notes.set(input_value(&event)));
        let advice = p().class("muted").children("Kept in this browser with these files, and in a saved HTML file.");
        div().class("panel notes").children((area, advice)).into()
    })
}
