//! The key map, which is also what `?` lists. A binding lasts as long as its scope, and rests while its page is behind.

use std::rc::Rc;

use web_sys::{Element, KeyboardEvent};

use crate::dom::listen;
use crate::dom::prelude::*;
use crate::pages::use_shown;

struct Binding {
    group: &'static str,
    keys: &'static [&'static str],
    effect: &'static str,
    shown: ReadSignal<bool>,
    action: Option<Box<dyn Fn()>>,
}

#[derive(Clone, Copy)]
struct KeyMap(Signal<Vec<Rc<Binding>>>);

/// Bindings under one heading of the help.
#[derive(Clone, Copy)]
pub struct Keys(pub &'static str);

impl Keys {
    /// Keys are written as `W`, `?`, `ArrowLeft`, `Shift+Enter` or `Ctrl+Z`; Ctrl also stands for Command.
    /// They do not apply while the user types, nor to an event whose default a focused control has prevented.
    pub fn bind(self, keys: &'static [&'static str], effect: &'static str, action: impl Fn() + 'static) -> Self {
        let scope = use_current_scope();
        self.add(keys, effect, Some(Box::new(move || scope.run_in(&action))))
    }

    /// Lists a gesture, or a key that a control handles itself.
    pub fn describe(self, keys: &'static [&'static str], effect: &'static str) -> Self {
        self.add(keys, effect, None)
    }

    fn add(self, keys: &'static [&'static str], effect: &'static str, action: Option<Box<dyn Fn()>>) -> Self {
        let KeyMap(map) = use_context();
        let binding = Rc::new(Binding { group: self.0, keys, effect, shown: use_shown(), action });
        map.update_silent(|map| map.push(binding.clone()));
        on_cleanup(move || map.update_silent(|map| map.retain(|other| !Rc::ptr_eq(other, &binding))));
        self
    }
}

pub fn provide_key_map() {
    let map = KeyMap(transient(Vec::new()));
    provide_context(map);
    listen(&window(), "keydown", move |event: KeyboardEvent| {
        if event.default_prevented() || belongs_to_target(&event) {
            return;
        }
        let pressed = chord(&event);
        let applies = |binding: &Rc<Binding>| binding.action.is_some() && binding.keys.contains(&&*pressed);
        // The latest binding belongs to the innermost view.
        if let Some(action) =
            map.active().into_iter().rfind(applies).as_ref().and_then(|binding| binding.action.as_ref())
        {
            event.prevent_default();
            action();
        }
    });
}

impl KeyMap {
    fn active(self) -> Vec<Rc<Binding>> {
        self.0.get_clone_untracked().into_iter().filter(|binding| binding.shown.get_untracked()).collect()
    }
}

fn belongs_to_target(event: &KeyboardEvent) -> bool {
    // Escape closes an open panel wherever the focus is, and must do nothing else.
    if event.key() == "Escape" && matches!(document().query_selector(":popover-open, dialog[open]"), Ok(Some(_))) {
        return true;
    }
    let owners = match event.key().as_str() {
        "Enter" | " " => "input, textarea, select, button, a, summary, [contenteditable]",
        _ => "input:not([type=checkbox]), textarea, select, [contenteditable], [popover] *, :has(+ :popover-open)",
    };
    let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
    target.is_some_and(|target| target.matches(owners).unwrap_or_default())
}

/// The key of an event, written as [`Keys::bind`] takes it.
pub fn chord(event: &KeyboardEvent) -> String {
    spell(&event.key(), event.ctrl_key() || event.meta_key(), event.alt_key(), event.shift_key())
}

fn spell(key: &str, control: bool, alt: bool, shift: bool) -> String {
    let is_character = key.chars().count() == 1;
    // Which modifiers a symbol needs depends on the keyboard's layout, so they are no part of its name.
    let is_symbol = is_character && !key.chars().all(|character| character.is_alphabetic() || character == ' ');
    let modifiers =
        [("Ctrl+", control && !(is_symbol && alt)), ("Alt+", alt && !is_symbol), ("Shift+", shift && !is_symbol)];
    let mut chord: String = modifiers.into_iter().filter(|(_, held)| *held).map(|(name, _)| name).collect();
    match key {
        " " => chord.push_str("Space"),
        _ if is_character => chord.push_str(&key.to_uppercase()),
        _ => chord.push_str(key),
    }
    chord
}

/// A key as it is printed on a keyboard.
pub fn key_cap(key: &str) -> View {
    let names = [("ArrowLeft", "←"), ("ArrowRight", "→"), ("ArrowUp", "↑"), ("ArrowDown", "↓"), ("Escape", "Esc")];
    kbd().children(names.iter().fold(key.to_owned(), |key, (name, cap)| key.replace(name, cap))).into()
}

/// The bindings that apply now, by group.
pub fn key_list() -> View {
    let mut groups: Vec<(&str, Vec<View>)> = Vec::new();
    for binding in use_context::<KeyMap>().active() {
        let caps: Vec<View> = binding.keys.iter().map(|key| key_cap(key)).collect();
        let row = div().children((dt().children(binding.effect), dd().children(caps))).into();
        match groups.iter_mut().find(|(group, _)| *group == binding.group) {
            Some((_, rows)) => rows.push(row),
            None => groups.push((binding.group, vec![row])),
        }
    }
    let sections =
        groups.into_iter().map(|(group, rows)| section().children((h3().children(group), dl().children(rows))).into());
    div().class("key-list").children(sections.collect::<Vec<View>>()).into()
}

#[cfg(test)]
mod tests {
    use super::spell;

    #[test]
    fn chords_ignore_caps_lock_and_the_modifiers_that_make_a_symbol() {
        assert_eq!([spell("w", false, false, false), spell("W", false, false, false)], ["W", "W"]);
        assert_eq!(spell("Z", true, false, true), "Ctrl+Shift+Z");
        assert_eq!(spell("?", false, false, true), "?");
        assert_eq!(spell("[", true, true, false), "[");
        assert_eq!(spell("+", true, false, true), "Ctrl++");
        assert_eq!(spell("Enter", false, false, true), "Shift+Enter");
    }
}
