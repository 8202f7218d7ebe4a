//! Keeps markers and notes in this browser, with each run under the fingerprint of its file.

use sycamore::prelude::*;
use tracedrop_base::RunId;

use super::saved_view::Marker;
use super::{Investigation, SavedView};

fn key(fingerprint: u64) -> String {
    format!("tracedrop.view.{fingerprint:x}")
}

/// The stored views of those of `runs` that have one, with the runs named as they are now.
pub fn load(investigation: Investigation, runs: &[(RunId, u64)]) -> Vec<SavedView> {
    let Ok(Some(storage)) = window().local_storage() else { return Vec::new() };
    let stored = runs.iter().filter_map(|&(run, fingerprint)| {
        let mut view = SavedView::parse(&storage.get_item(&key(fingerprint)).ok()??).ok()?;
        view.markers
            .iter_mut()
            .for_each(|marker| marker.time.run = investigation.names().of_run(run).unwrap_or_default());
        Some(view)
    });
    stored.collect()
}

/// Returns whether the browser took them.
pub fn store(investigation: Investigation) -> bool {
    let Ok(Some(storage)) = window().local_storage() else { return false };
    let (names, SavedView { markers, notes, .. }) = (investigation.names(), investigation.capture());
    investigation.fingerprints.get_clone().into_iter().all(|(run, fingerprint)| {
        let is_own = |marker: &&Marker| Some(&marker.time.run) == names.of_run(run).as_ref();
        let markers = markers.iter().filter(is_own).cloned().collect();
        let view = SavedView { markers, notes: notes.clone(), ..SavedView::new() };
        storage.set_item(&key(fingerprint), &view.to_json()).is_ok()
    })
}

pub fn follow(investigation: Investigation) {
    let mut has_warned = false;
    create_effect(on((investigation.timeline.markers, investigation.app.notes), move || {
        if investigation.is_settled.get() && !store(investigation) && !std::mem::replace(&mut has_warned, true) {
            let warning = "This browser does not let the page keep markers and notes. Export, Save as HTML keeps them.";
            investigation.app.notices.note(warning);
        }
    }));
}
