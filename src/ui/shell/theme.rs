//! Light and dark. The page follows the system until the user picks the other one.

use tracedrop_render::{Color, Theme};

use crate::dom::prelude::*;
use crate::dom::{listen, root_element};

const STORAGE_KEY: &str = "tracedrop.theme";

#[derive(Clone, Copy)]
pub struct ThemeChoice {
    system_is_dark: Signal<bool>,
    chosen_is_dark: Signal<Option<bool>>,
}

/// A locked-down browser may deny storage.
fn storage() -> Option<web_sys::Storage> {
    window().local_storage().ok().flatten()
}

impl ThemeChoice {
    pub fn restore() -> Self {
        let system_is_dark = transient(false);
        if let Ok(Some(query)) = window().match_media("(prefers-color-scheme: dark)") {
            system_is_dark.set(query.matches());
            listen(&query.clone(), "change", move |_: web_sys::Event| system_is_dark.set(query.matches()));
        }
        let stored = storage().and_then(|storage| storage.get_item(STORAGE_KEY).ok().flatten());
        Self { system_is_dark, chosen_is_dark: transient(stored.map(|name| name == name_of(true))) }
    }

    fn is_dark(self) -> bool {
        self.chosen_is_dark.get().unwrap_or(self.system_is_dark.get())
    }

    pub fn toggle(self) {
        let chosen = Some(!self.is_dark()).filter(|&is_dark| is_dark != self.system_is_dark.get());
        self.chosen_is_dark.set(chosen);
        drop(storage().map(|storage| match chosen {
            Some(is_dark) => storage.set_item(STORAGE_KEY, name_of(is_dark)),
            None => storage.remove_item(STORAGE_KEY),
        }));
    }

    /// Applies the theme to the page, and reads back the colours that the style sheet gives it.
    pub fn colors(self) -> ReadSignal<Theme> {
        create_selector(move || {
            let is_dark = self.is_dark();
            root_element().set_attribute("data-theme", name_of(is_dark)).unwrap_or_default();
            let style = window().get_computed_style(&root_element()).ok().flatten();
            let color = |name| {
                let value = style.as_ref().and_then(|style| style.get_property_value(name).ok());
                value.as_deref().and_then(Color::parse).unwrap_or_default()
            };
            Theme {
                is_dark,
                background: color("--background"),
                panel: color("--panel"),
                grid: color("--grid"),
                border: color("--border"),
                text: color("--text"),
                muted: color("--muted"),
                accent: color("--accent"),
                highlight: color("--highlight"),
                danger: color("--danger"),
            }
        })
    }
}

fn name_of(is_dark: bool) -> &'static str {
    if is_dark { "dark" } else { "light" }
}
