//! The browser's storage, which all tabs share, and which may be full or forbidden.

use sycamore::prelude::*;
use web_sys::{Storage, StorageEvent};

use crate::dom::listen;

fn storage() -> Option<Storage> {
    window().local_storage().ok().flatten()
}

pub fn get(key: &str) -> Option<String> {
    storage()?.get_item(key).ok()?
}

/// Returns whether the browser took it.
pub fn set(key: &str, value: &str) -> bool {
    storage().is_some_and(|storage| storage.set_item(key, value).is_ok())
}

pub fn remove(key: &str) {
    storage().inspect(|storage| storage.remove_item(key).unwrap_or_default());
}

pub fn keys_starting(prefix: &str) -> Vec<String> {
    let Some(storage) = storage() else { return Vec::new() };
    let keys = (0..storage.length().unwrap_or(0)).filter_map(|place| storage.key(place).ok()?);
    keys.filter(|key| key.starts_with(prefix)).collect()
}

/// Calls `changed` with the key and the new value whenever another tab sets or removes an item whose key starts so.
pub fn watch(prefix: &'static str, mut changed: impl FnMut(String, Option<String>) + 'static) {
    listen(&window(), "storage", move |event: StorageEvent| {
        if let Some(key) = event.key().filter(|key| key.starts_with(prefix)) {
            changed(key, event.new_value());
        }
    });
}

/// FNV-1a. Stored keys hold it, so it must be the same in every release, which the standard hasher does not promise.
pub fn hash(text: &str) -> String {
    let hash =
        text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{hash:016x}")
}

/// Copies `what` into storage unless this browser has done so before, so that it stays deleted once the user deletes it.
/// `copy` returns whether the browser took all of it.
pub fn only_once(what: &str, copy: impl FnOnce() -> bool) {
    let key = format!("tracedrop.taken.{}", hash(what));
    if get(&key).is_none() && copy() {
        set(&key, "");
    }
}
