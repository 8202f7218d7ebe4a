//! Buttons and other small controls. Each returns its element, so that the caller can add to it.

use sycamore::web::tags::{HtmlButton, HtmlDiv, HtmlLabel, HtmlProgress, HtmlSelect};
use web_sys::HtmlOptionElement;

use super::busy::Busy;
use super::icons::Icon;
use crate::dom::prelude::*;
use crate::dom::{aria, element, input_value, is_checked, next_task, spawn};

/// A list of thousands is filled in steps, as it would be a long task.
const OPTIONS_PER_TASK: usize = 250;

pub fn text_button(text: impl Into<View>, mut action: impl FnMut() + 'static) -> HtmlButton {
    button().r#type("button").class("button").children(text).on(events::click, move |_| action())
}

/// A button that shows only an icon. `name` is its tooltip and its accessible name.
pub fn icon_button(icon: Icon, name: impl Into<String>, action: impl FnMut() + 'static) -> HtmlButton {
    let name = name.into();
    text_button(icon, action).class("button quiet square").title(name.clone()).attr("aria-label", name)
}

/// An [`icon_button`] that stays pressed while `is_on`.
pub fn toggle_button(
    icon: Icon,
    name: impl Into<String>,
    is_on: impl Fn() -> bool + 'static,
    toggle: impl FnMut() + 'static,
) -> HtmlButton {
    icon_button(icon, name, toggle).attr("aria-pressed", move || aria(is_on()))
}

/// A [`text_button`] with a switch, which is on while `is_on`. `meaning` is its tooltip.
pub fn text_toggle(
    text: &'static str,
    meaning: &'static str,
    is_on: impl Fn() -> bool + 'static,
    toggle: impl FnMut() + 'static,
) -> HtmlButton {
    text_button(text, toggle).class("button quiet toggle").title(meaning).attr("aria-pressed", move || aria(is_on()))
}

pub fn checkbox(
    text: impl Into<View>,
    is_on: impl Fn() -> bool + 'static,
    mut set: impl FnMut(bool) + 'static,
) -> HtmlLabel {
    let on_change = move |event: web_sys::Event| set(is_checked(&event));
    let tick = input().r#type("checkbox").prop("checked", is_on).on(events::change, on_change);
    label().class("check").children((tick, span().children(text)))
}

/// A drop-down list of `choices`, each a value and its text. `name` is its accessible name.
pub fn picker<T: Clone + PartialEq + 'static>(
    name: &str,
    choices: Vec<(T, String)>,
    chosen: impl Fn() -> T + 'static,
    mut choose: impl FnMut(T) + 'static,
) -> HtmlSelect {
    let (values, texts): (Vec<T>, Vec<String>) = choices.into_iter().unzip();
    let (node, all_added, known) = (create_node_ref(), transient(()), values.clone());
    let mut options = texts.into_iter().enumerate();
    let first = options.by_ref().take(OPTIONS_PER_TASK);
    let first: Vec<View> = first.map(|(index, text)| option().value(index.to_string()).children(text).into()).collect();
    if options.len() > 0 {
        let busy = Busy::begin();
        spawn(async move {
            append_options(node, options).await;
            all_added.set(());
            drop(busy);
        });
    }
    let chosen_index = move || {
        all_added.track();
        let chosen = chosen();
        known.iter().position(|value| *value == chosen).map_or(-1, |index| index as i32)
    };
    select().r#ref(node).attr("aria-label", name.to_owned()).children(first).prop("selectedIndex", chosen_index).on(
        events::change,
        move |event: web_sys::Event| {
            if let Some(value) = input_value(&event).parse().ok().and_then(|index: usize| values.get(index)) {
                choose(value.clone());
            }
        },
    )
}

async fn append_options(select: NodeRef, options: impl Iterator<Item = (usize, String)>) {
    for (index, text) in options {
        if index % OPTIONS_PER_TASK == 0 {
            next_task().await;
        }
        let option = HtmlOptionElement::new_with_text_and_value(&text, &index.to_string()).expect("pages have options");
        element(select).append_child(&option).expect("a select takes options");
    }
}

/// `None` is progress of unknown length.
pub fn progress_bar(fraction: impl Fn() -> Option<f32> + 'static) -> HtmlProgress {
    progress().attr("aria-label", "Progress").attr("value", move || fraction().map(|fraction| fraction.to_string()))
}

/// Fills a view that has nothing to show, and says how to change that.
pub fn empty_state(title: impl Into<View>, advice: impl Into<View>) -> HtmlDiv {
    div().class("empty-state").children((strong().children(title), p().children(advice)))
}
