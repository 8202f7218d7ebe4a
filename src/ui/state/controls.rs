//! The controls of all pages, each under a key and as a list of words. No words is a control's usual state.
//!
//! A page is built when it is first shown, so saved words wait here until their control is made and takes them.

use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use tracedrop_protocol::session::Summary;

use super::Names;
use crate::dom::keep;
use crate::dom::prelude::*;

pub type SavedControls = BTreeMap<String, Vec<String>>;

type Capture = Box<dyn Fn(&Names) -> Vec<String>>;
type Restore = Box<dyn Fn(&Names, &[String])>;

struct Control {
    key: String,
    capture: Capture,
    restore: Restore,
}

#[derive(Clone, Copy)]
pub struct Controls {
    summary: Signal<Rc<Summary>>,
    cached_names: Signal<Option<Rc<Names>>>,
    waiting: Signal<SavedControls>,
    /// In the order in which they were made, since choosing a page's run clears its other controls.
    built: Signal<Vec<Weak<Control>>>,
    /// Is set whenever any control changes.
    pub changed: Signal<()>,
}

impl Controls {
    /// Controls that are made in this scope from now on are part of it.
    pub fn provide(summary: Signal<Rc<Summary>>) -> Self {
        let (waiting, built) = (transient(SavedControls::new()), transient(Vec::new()));
        let this = Self { summary, cached_names: transient(None), waiting, built, changed: transient(()) };
        provide_context(this);
        this
    }

    pub fn names(self) -> Rc<Names> {
        let summary = self.summary.get_clone();
        let cached = self.cached_names.get_clone_untracked().filter(|names| Rc::ptr_eq(&names.summary, &summary));
        let names = cached.unwrap_or_else(|| Rc::new(Names::new(summary)));
        self.cached_names.set_silent(Some(names.clone()));
        names
    }

    fn alive(self) -> impl Iterator<Item = Rc<Control>> {
        self.built.get_clone_untracked().into_iter().filter_map(|control| control.upgrade())
    }

    pub fn capture(self, names: &Names) -> SavedControls {
        // What waiting words name is not known until their control reads them.
        let mut saved = if names.omits_anything() { SavedControls::new() } else { self.waiting.get_clone_untracked() };
        saved.extend(self.alive().map(|control| (control.key.clone(), untrack(|| (control.capture)(names)))));
        saved.retain(|_, words| !words.is_empty());
        saved
    }

    pub fn restore(self, saved: SavedControls) {
        self.waiting.set_silent(saved);
        for control in self.alive() {
            let words = self.waiting.update_silent(|waiting| waiting.remove(&control.key));
            (control.restore)(&self.names(), &words.unwrap_or_default());
        }
        self.changed.set(());
    }
}

/// Puts state into saved views and links, for as long as the current scope lives. `restore` gets words that may come from
/// anyone. Most controls are made with [`super::kept`] instead.
pub fn remember(
    key: &str,
    capture: impl Fn(&Names) -> Vec<String> + 'static,
    restore: impl Fn(&Names, &[String]) + 'static,
) {
    follow(Rc::new(Control { key: key.to_owned(), capture: Box::new(capture), restore: Box::new(restore) }));
}

fn follow(control: Rc<Control>) {
    let controls = use_context::<Controls>();
    if let Some(words) = controls.waiting.update_silent(|waiting| waiting.remove(&control.key)) {
        untrack(|| (control.restore)(&controls.names(), &words));
    }
    controls.built.update_silent(|built| {
        built.retain(|control| control.strong_count() > 0);
        built.push(Rc::downgrade(&control));
    });
    let followed = Rc::downgrade(&control);
    keep(control);
    let mut last = None;
    create_effect(move || {
        let now = followed.upgrade().map(|control| (control.capture)(&controls.names()));
        if last.replace(now.clone()).is_some_and(|last| last != now) {
            controls.changed.set(());
        }
    });
}

/// The tabs that lead to the current scope, each followed by a slash.
#[derive(Clone, Default)]
struct PanelPath(String);

/// Says that what is built in this scope is behind the tab `name`.
pub fn name_panel(name: &str) {
    provide_context(PanelPath(key_in_panel(name) + "/"));
}

/// The key of a part that many pages use, such as a table: `Hotspots/Bottom-up/NAME`.
pub fn key_in_panel(name: &str) -> String {
    try_use_context::<PanelPath>().unwrap_or_default().0 + name
}
