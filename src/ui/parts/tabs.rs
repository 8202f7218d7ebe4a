//! Tabs, and the panels that they switch between.

use sycamore::web::tags::HtmlDiv;
use web_sys::KeyboardEvent;

use crate::dom::prelude::*;
use crate::dom::{aria, focus, handler_element};
use crate::pages::{Shown, use_shown};
use crate::state::name_panel;

pub fn tab_list<Tab: AsRef<str> + Clone + PartialEq + 'static>(
    name: &'static str,
    tabs: impl Fn() -> Vec<Tab> + 'static,
    current: Signal<Tab>,
) -> HtmlDiv {
    let tabs = create_selector(tabs);
    let tab = move |tab: Tab| {
        let (text, chosen) = (tab.as_ref().to_owned(), tab.clone());
        let is_current = create_selector(move || current.with(|current| *current == tab));
        let is_reached = move || is_current.get() || current.with(|current| current.as_ref().is_empty());
        button()
            .class("tab")
            .role("tab")
            .attr("aria-selected", move || aria(is_current.get()))
            .tabindex(move || if is_reached() { "0" } else { "-1" })
            .children(text)
            .on(events::click, move |_| current.set(chosen.clone()))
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
            let at = tabs.iter().position(|tab| *tab == current.get_clone()).unwrap_or_default();
            current.set(tabs[(at + step) % tabs.len()].clone());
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
