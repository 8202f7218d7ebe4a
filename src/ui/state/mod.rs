//! The page's state, and which of it belongs to the view that is saved, linked and restored.
//!
//! Clippy forbids Sycamore's `create_signal` here, so that nothing can be left out of the view by being forgotten. Every
//! signal is made by one of these, which says what becomes of it:
//!
//! | Made by | For |
//! |---|---|
//! | [`kept`] and its relatives | A control that changes a figure or a picture. That is all it takes to save and restore it. |
//! | [`kept_in_parts`] | The same, where a [`remember`] for each part, or a field of the saved view, holds it. |
//! | [`transient`] | What nobody would miss after a reload: a hover, a drag, an answer that can be asked for again. |

mod controls;
mod names;
mod words;

use sycamore::prelude::*;

pub use self::controls::{Controls, SavedControls, key_in_panel, name_panel, remember};
pub use self::names::{Names, Omissions, run_word, told_apart};
pub use self::words::{Keep, Words, value_in, words_of};

#[allow(clippy::disallowed_methods, reason = "this is the one place that makes signals")]
pub fn transient<T>(value: T) -> Signal<T> {
    create_signal(value)
}

/// A signal that its owner passes to [`remember`], or that `share::capture` reads.
pub fn kept_in_parts<T>(value: T) -> Signal<T> {
    transient(value)
}

/// A control's value, which starts as the saved view has it under `key`, or else as `usual`.
///
/// Users keep what was saved, so a key and its words never change their meaning. docs/sharing.md lists them.
pub fn kept<T: Keep>(key: &str, usual: T) -> Signal<T> {
    kept_as(key, usual, words_of, value_in)
}

/// As [`kept`], for a value with words of its own. `read` gets words that may come from anyone.
pub fn kept_as<T: Clone + PartialEq>(
    key: &str,
    usual: T,
    write: impl Fn(&Names, &T) -> Vec<String> + 'static,
    read: impl Fn(&Names, &[String]) -> Option<T> + 'static,
) -> Signal<T> {
    let (signal, otherwise) = (transient(usual.clone()), usual.clone());
    remember(
        key,
        move |names| Some(signal.get_clone()).filter(|now| *now != usual).map_or(Vec::new(), |now| write(names, &now)),
        move |names, words| {
            let saved = if words.is_empty() { None } else { read(names, words) };
            set_if_changed(signal, saved.unwrap_or_else(|| otherwise.clone()));
        },
    );
    signal
}

/// As [`kept`], for a value that is `usual` or one of `choices`, each of which is saved as the word beside it.
pub fn kept_choice<T: Copy + PartialEq>(key: &str, usual: T, choices: &[(T, &'static str)]) -> Signal<T> {
    let (written, read) = (choices.to_vec(), choices.to_vec());
    kept_as(
        key,
        usual,
        move |_, now| written.iter().filter(|(value, _)| value == now).map(|(_, word)| (*word).to_owned()).collect(),
        move |_, words| read.iter().find(|(_, word)| words == [*word]).map(|&(value, _)| value),
    )
}

/// The name of the tab in front, which is the first of `tabs` at the start.
pub fn kept_tab(key: &str, tabs: &[&'static str]) -> Signal<&'static str> {
    kept_choice(key, tabs[0], &tabs.iter().map(|&tab| (tab, tab)).collect::<Vec<_>>())
}

/// Text that names nothing in the recording, such as a latency target. Unlike a search, it goes into a crop.
pub fn kept_setting(key: &str) -> Signal<String> {
    kept_as(key, String::new(), |_, text| vec![text.clone()], |_, words| Some(words.concat()))
}

/// Saves the fields of `state` that the user has turned away from `usual`: as `NAME` if on, and `no_NAME` if off. The other
/// fields follow `usual`, which may read signals.
pub fn remember_flags<T: Clone + PartialEq>(
    key: &str,
    state: Signal<T>,
    usual: impl Fn() -> T + Copy + 'static,
    flags: &'static [Flag<T>],
) {
    let word = |name: &str, is_on: bool| if is_on { name.to_owned() } else { format!("no_{name}") };
    let chosen = transient(Vec::<String>::new());
    let with_choices = move || {
        let (mut state, mut usual, chosen) = (state.get_clone_untracked(), usual(), chosen.get_clone());
        for (name, flag) in flags {
            let is_usually_on = *flag(&mut usual);
            *flag(&mut state) = is_usually_on != chosen.contains(&word(name, !is_usually_on));
        }
        state
    };
    let restore = move |_: &Names, words: &[String]| {
        let known = flags.iter().flat_map(|(name, _)| [true, false].map(|is_on| word(name, is_on)));
        set_if_changed(chosen, known.filter(|word| words.contains(word)).collect());
        set_if_changed(state, untrack(with_choices));
    };
    remember(key, move |_| chosen.get_clone(), restore);
    create_effect(move || set_if_changed(state, with_choices()));
    on_change(state, move || {
        let (mut now, mut usual) = (state.get_clone(), usual());
        if now != with_choices() {
            let flags = flags.iter().map(|(name, flag)| (name, *flag(&mut now), *flag(&mut usual)));
            chosen.set(flags.filter(|(_, now, usual)| now != usual).map(|(name, now, _)| word(name, now)).collect());
        }
    });
}

pub type Flag<T> = (&'static str, fn(&mut T) -> &mut bool);

/// Restoring a control to what it is must not set off what a change does.
pub fn set_if_changed<T: PartialEq>(signal: Signal<T>, value: T) {
    if signal.with_untracked(|now| *now != value) {
        signal.set(value);
    }
}

/// Runs `react` whenever `trigger` changes, but not at the start, where it would undo a value that was just restored.
pub fn on_change(trigger: impl Trackable + 'static, mut react: impl FnMut() + 'static) {
    let mut is_start = true;
    create_effect(on(trigger, move || {
        if !std::mem::take(&mut is_start) {
            react();
        }
    }));
}

/// Runs `then` in the current scope, the first time that `is_ready`.
pub fn once(is_ready: ReadSignal<bool>, then: impl FnOnce() + 'static) {
    let (scope, mut then) = (use_current_scope(), Some(then));
    create_effect(on(is_ready, move || {
        if let Some(then) = then.take_if(|_| is_ready.get()) {
            scope.run_in(then);
        }
    }));
}
