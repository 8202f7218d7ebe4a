//! The state of the pages' controls, each under a key and as a list of words. No words is the usual state.
//!
//! Pages are built when they are first shown, so the words wait here until their control asks for them.

use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use tracedrop_base::RunId;

use super::{Investigation, Names};
use crate::dom::keep;
use crate::dom::prelude::*;

pub type Words = BTreeMap<String, Vec<String>>;
type Restore = dyn Fn(&Names, &[String]);

#[derive(Clone, Copy)]
pub struct Controls {
    pub words: Signal<Words>,
    /// In the order in which they were made, since a page's run clears its other controls.
    built: Signal<Vec<(String, Weak<Restore>)>>,
}

impl Default for Controls {
    fn default() -> Self {
        Self { words: create_signal(Words::new()), built: create_signal(Vec::new()) }
    }
}

impl Controls {
    pub fn restore(self, names: &Names, saved: &Words) {
        self.words.set(saved.clone());
        for (key, restore) in self.built.get_clone_untracked() {
            restore.upgrade().inspect(|restore| restore(names, saved.get(&key).map_or(&[], Vec::as_slice)));
        }
    }
}

/// Puts a control into saved views and links. `restore` gets words that may come from anyone.
pub fn remember(
    key: &str,
    capture: impl Fn(&Names) -> Vec<String> + 'static,
    restore: impl Fn(&Names, &[String]) + 'static,
) {
    follow(key.to_owned(), Box::new(capture), Rc::new(restore));
}

type Capture = Box<dyn Fn(&Names) -> Vec<String>>;

fn follow(key: String, capture: Capture, restore: Rc<Restore>) {
    let investigation = use_context::<Investigation>();
    let Controls { words, built } = investigation.controls;
    if let Some(saved) = words.with_untracked(|words| words.get(&key).cloned()) {
        untrack(|| restore(&investigation.names(), &saved));
    }
    built.update_silent(|built| {
        built.retain(|(_, restore)| restore.strong_count() > 0);
        built.push((key.clone(), Rc::downgrade(&restore)));
    });
    keep(restore);
    create_effect(move || {
        let now = Some(capture(&investigation.names())).filter(|now| !now.is_empty());
        if words.with_untracked(|words| words.get(&key) != now.as_ref()) {
            words.update(|words| match now {
                Some(now) => words.insert(key.clone(), now),
                None => words.remove(&key),
            });
        }
    });
}

/// Restoring a control to what it is must not set off what a change does.
pub fn set_if_changed<T: PartialEq>(signal: Signal<T>, value: T) {
    if signal.with_untracked(|now| *now != value) {
        signal.set(value);
    }
}

/// For a signal that holds its usual value now, and otherwise one of `choices`.
pub fn remember_choice<T: Copy + PartialEq>(key: &str, chosen: Signal<T>, choices: &[(T, &'static str)]) {
    let (usual, known, values) = (chosen.get_untracked(), choices.to_vec(), choices.to_vec());
    let place = move || known.iter().position(|&(value, _)| value == chosen.get() && value != usual);
    let choose = move |place: Option<usize>| set_if_changed(chosen, place.map_or(usual, |place| values[place].0));
    remember_place(key, choices.iter().map(|&(_, name)| name).collect(), Box::new(place), Box::new(choose));
}

fn remember_place(
    key: &str,
    names: Rc<[&'static str]>,
    place: Box<dyn Fn() -> Option<usize>>,
    choose: Box<dyn Fn(Option<usize>)>,
) {
    let known = names.clone();
    remember(
        key,
        move |_| Vec::from_iter(place().map(|place| known[place].to_owned())),
        move |_, words| choose(names.iter().position(|name| words == [*name])),
    );
}

pub fn remember_tab(key: &str, tab: Signal<&'static str>, names: &[&'static str]) {
    remember_choice(key, tab, &names.iter().map(|&name| (name, name)).collect::<Vec<_>>());
}

pub fn remember_text(key: &str, text: Signal<String>) {
    remember(
        key,
        move |_| Vec::from_iter(Some(text.get_clone()).filter(|text| !text.is_empty())),
        move |_, words| set_if_changed(text, words.concat()),
    );
}

pub fn remember_run(key: &str, chosen: Signal<Option<RunId>>) {
    remember(
        key,
        move |names| Vec::from_iter(chosen.get().map(|run| names.of_run(run))),
        move |names, words| set_if_changed(chosen, words.first().and_then(|name| Some(names.run(name)?.id))),
    );
}

/// For the fields of `state` that are on or off, by the names of those that are on.
pub fn remember_flags<T: Clone + PartialEq>(key: &str, state: Signal<T>, flags: &'static [Flag<T>]) {
    let capture = move |_: &Names| {
        let mut state = state.get_clone();
        flags.iter().filter(|(_, flag)| *flag(&mut state)).map(|(name, _)| (*name).to_owned()).collect()
    };
    remember(key, capture, move |_, words| {
        let mut restored = state.get_clone();
        flags.iter().for_each(|(name, flag)| *flag(&mut restored) = words.iter().any(|word| word == name));
        set_if_changed(state, restored);
    });
}

pub type Flag<T> = (&'static str, fn(&mut T) -> &mut bool);
