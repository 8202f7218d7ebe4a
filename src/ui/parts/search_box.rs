//! A search field with toggles for case, whole word and regular expression.

use sycamore::web::tags::HtmlDiv;
use tracedrop_protocol::search::TextSearch;
use web_sys::{HtmlInputElement, KeyboardEvent};

use super::controls::toggle_button;
use super::icons::Icon;
use crate::dom::prelude::*;
use crate::dom::{focus, handler_element, input_value};

/// `on_enter` gets 1 for Enter and -1 for Shift+Enter. Children that the caller adds follow the toggles.
pub fn search_box(name: &'static str, search: Signal<TextSearch>, mut on_enter: impl FnMut(i32) + 'static) -> HtmlDiv {
    let toggle = |icon, name, field: fn(&mut TextSearch) -> &mut bool| {
        let flip = move || search.update(|search| *field(search) ^= true);
        toggle_button(icon, name, move || *field(&mut search.get_clone()), flip)
    };
    let field = input()
        .r#type("search")
        .placeholder(name)
        .attr("aria-label", name)
        .attr("spellcheck", "false")
        .prop("value", move || search.with(|search| search.text.clone()))
        .on(events::input, move |event: web_sys::Event| search.update(|search| search.text = input_value(&event)))
        .on(events::keydown, move |event: KeyboardEvent| match event.key().as_str() {
            "Enter" => on_enter(if event.shift_key() { -1 } else { 1 }),
            "Escape" => {
                // Leaving the field keeps the search, so that the keys can move among its hits.
                event.prevent_default();
                handler_element(&event).blur().unwrap_or_default();
            }
            _ => {}
        });
    div().class("search-box").role("search").children((
        Icon::SEARCH,
        field,
        toggle(Icon::MATCH_CASE, "Match case", |search| &mut search.match_case),
        toggle(Icon::WHOLE_WORD, "Whole word", |search| &mut search.whole_word),
        toggle(Icon::REGEX, "Regular expression", |search| &mut search.regex),
    ))
}

/// Focuses the first search box of the page in front, and returns whether it has one.
pub fn focus_search_box() -> bool {
    let field = document().query_selector(".page:not([hidden]) .search-box input").ok().flatten();
    field
        .inspect(|field| {
            focus(field);
            field.unchecked_ref::<HtmlInputElement>().select();
        })
        .is_some()
}
