//! Tabs, and the panels that they switch between.

use sycamore::web::tags::HtmlDiv;
use web_sys::KeyboardEvent;

use crate::dom::prelude::*;
use crate::dom::{aria, focus, handler_element};
use crate::pages::{Shown, use_shown};
use crate::state::name_panel;

pub fn tab_list(
    name: &'static str,
    tabs: impl Fn() -> Vec<&'static str> + 'static,
    current: Signal<&'static str>,
) -> HtmlDiv {
    let tabs = create_selector(tabs);
    let tab = move |name: &'static str| {
        button()
            .class("tab")
            .role("tab")
            .attr("aria-selected", move || aria(current.get() == name))
            .tabindex(move || if current.get() == name || current.get().is_empty() { "0" } else { "-1" })
            .children(name)
            .on(events::click, move |_| current.set(name))
            .into()
    };
    div()
        .class("tabs")
        .role("tablist")
        .attr("aria-label", name)
        .children(move || tabs.get_clone().into_iter().map(tab).collect::<Vec<View>>())
        .on(events::keydown, move |event: KeyboardEvent| {
            let tabs = tabs.get_clone();
            let step = match event.key().as_str() {
                "ArrowRight" => 1,
                "ArrowLeft" => tabs.len() - 1,
                _ => return,
            };
            event.prevent_default();
            let at = tabs.iter().position(|&name| name == current.get()).unwrap_or_default();
            current.set(tabs[(at + step) % tabs.len()]);
            handler_element(&event).query_selector("[aria-selected=true]").ok().flatten().inspect(focus);
        })
}

/// The panel of the tab `name`. It is built when first shown, and then kept with its state.
pub fn tab_panel(name: &'static str, current: Signal<&'static str>, content: impl Fn() -> View + 'static) -> HtmlDiv {
    let parent_shown = use_shown();
    let shown = create_selector(move || parent_shown.get() && current.get() == name);
    let mut was_shown = false;
    let built = create_selector(move || {
        was_shown |= shown.get();
        was_shown
    });
    div().class("tab-panel").role("tabpanel").attr("aria-label", name).hidden(move || !shown.get()).children(
        move || {
            built.get().then(|| {
                provide_context(Shown(shown));
                name_panel(name);
                untrack(&content)
            })
        },
    )
}
