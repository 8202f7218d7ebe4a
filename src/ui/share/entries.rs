//! All the markers and notes that this browser holds, as a set that several tabs can change at once.
//!
//! Each entry is an item of the storage under the hash of its content, and is never overwritten. An edit adds the new entry
//! and removes the one that it was made from. So no tab can replace what it has not read: when two edit one note at the same
//! moment, both versions remain.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tracedrop_base::saved::VERSION;

use super::saved_view::{Marker, Note, from_value, parse_versioned, to_json};
use crate::dom::prelude::*;
use crate::parts::notices::Notices;
use crate::state::kept_in_parts;
use crate::storage;

const PREFIX: &str = "tracedrop.entry.";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    version: u64,
    /// Milliseconds since 1970. Entries are listed in this order, and an edit keeps it.
    pub made: f64,
    pub content: Content,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Marker(Marker),
    Note(Note),
    /// Two keys of one recording, as `perf.data` and its `perf script` text have.
    Same(String, String),
}

/// An entry with its key in the storage.
pub type Keyed = (String, Rc<Entry>);

impl Entry {
    pub fn with(&self, content: Content) -> Self {
        Self { content, ..*self }
    }

    fn parse(json: &str) -> Option<Rc<Self>> {
        from_value(parse_versioned(json).ok()?.0).ok().map(Rc::new)
    }
}

#[derive(Clone, Copy)]
pub struct Entries {
    by_key: Signal<BTreeMap<String, Rc<Entry>>>,
    /// False for the preview of a long load, whose runs have keys that no whole file has.
    stores: bool,
    latest: Signal<f64>,
    notices: Notices,
    has_warned: Signal<bool>,
}

impl Entries {
    pub fn new(notices: Notices, stores: bool) -> Self {
        let read = |key: String| Entry::parse(&storage::get(&key)?).map(|entry| (key, entry));
        let by_key =
            kept_in_parts(storage::keys_starting(PREFIX).into_iter().filter_map(read).collect::<BTreeMap<_, _>>());
        storage::watch(PREFIX, move |key, json| {
            by_key.update(|entries| match json.as_deref().and_then(Entry::parse) {
                Some(entry) => entries.insert(key, entry),
                None => entries.remove(&key),
            });
        });
        Self { by_key, stores, latest: transient(0.0), notices, has_warned: transient(false) }
    }

    /// The oldest first.
    pub fn all(self) -> Vec<Keyed> {
        let mut all: Vec<Keyed> = self.by_key.get_clone().into_iter().collect();
        all.sort_by(|(_, a), (_, b)| a.made.total_cmp(&b.made));
        all
    }

    pub fn fresh(self, content: Content) -> Entry {
        // Those that are made within one millisecond keep their order too.
        self.latest.set(js_sys::Date::now().max(self.latest.get_untracked() + 1.0));
        Entry { version: VERSION, made: self.latest.get_untracked(), content }
    }

    /// Returns whether the browser stored all that were added. If not, they last as long as this tab does, and the storage
    /// keeps those that they replace.
    pub fn change(self, added: Vec<Entry>, removed: &[Keyed]) -> bool {
        let with_json = added.into_iter().map(|entry| (to_json(&entry), entry));
        let added: Vec<_> =
            with_json.map(|(json, entry)| (format!("{PREFIX}{}", storage::hash(&json)), json, entry)).collect();
        let removed: Vec<_> =
            removed.iter().map(|(key, _)| key).filter(|&key| added.iter().all(|it| it.0 != *key)).collect();
        let is_stored = !self.stores || added.iter().all(|(key, json, _)| storage::set(key, json));
        if is_stored && self.stores {
            removed.iter().for_each(|key| storage::remove(key));
        }
        let is_users = added.iter().any(|(.., entry)| !matches!(entry.content, Content::Same(..)));
        self.by_key.update(|entries| {
            removed.into_iter().for_each(|key| _ = entries.remove(key));
            entries.extend(added.into_iter().map(|(key, _, entry)| (key, Rc::new(entry))));
        });
        if !is_stored && is_users && !self.has_warned.replace_silent(true) {
            self.notices
                .note("This browser does not let the page keep markers and notes. Export, Save as HTML keeps them.");
        }
        is_stored
    }
}
