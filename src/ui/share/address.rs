//! The view in the address's fragment: Back and Forward, and links to a trace on the page's own site.

use js_sys::{decode_uri_component, encode_uri_component};
use sycamore::prelude::*;
use tracedrop_base::Failure;

use super::{Investigation, SavedView};
use crate::dom::{listen, now_ms, sleep, spawn};
use crate::state::transient;

/// Steps that follow each other faster than this, as in a drag, are one entry in the history.
const SHORTEST_STEP_MS: f64 = 500.0;
const WRITE_AFTER_MS: u32 = 200;
/// A longer view goes without its lists of tracks and its controls.
const LONGEST_VIEW: usize = 30_000;
/// The state of the history's entries that this page wrote, as opposed to a link that was followed.
const OWN_ENTRY: &str = "tracedrop";

/// `#trace=URL&trace=URL&view=JSON`
#[derive(Default)]
pub struct Address {
    pub links: Vec<String>,
    pub view: Option<String>,
}

impl Address {
    pub fn current() -> Self {
        let (fragment, mut address) = (window().location().hash().unwrap_or_default(), Self::default());
        for (key, value) in fragment.trim_start_matches('#').split('&').filter_map(|pair| pair.split_once('=')) {
            let value = decode_uri_component(value).map_or(value.to_owned(), String::from);
            match key {
                "trace" => address.links.push(value),
                "view" => address.view = Some(value),
                _ => {}
            }
        }
        address
    }

    fn url(&self) -> String {
        let pairs = self.links.iter().map(|link| ("trace", link)).chain(self.view.iter().map(|view| ("view", view)));
        let pairs: Vec<_> = pairs.map(|(key, value)| format!("{key}={}", encode_uri_component(value))).collect();
        let here = window().location().href().unwrap_or_default();
        let page = here.split('#').next().unwrap_or_default();
        if pairs.is_empty() { page.to_owned() } else { format!("{page}#{}", pairs.join("&")) }
    }

    /// Takes the place of the current entry. A page in a sandbox has no history, and goes without.
    pub fn show(&self) {
        drop(
            window()
                .history()
                .and_then(|history| history.replace_state_with_url(&OWN_ENTRY.into(), "", Some(&self.url()))),
        );
    }
}

impl Investigation {
    fn address(self, view: SavedView) -> Address {
        let view = SavedView { recording: Some(self.identity()), queries: Vec::new(), ..view };
        let json = Some(view.to_json()).filter(|json| json.len() <= LONGEST_VIEW);
        let json =
            json.unwrap_or_else(|| SavedView { tracks: None, selected_tracks: None, controls: None, ..view }.to_json());
        Address { links: self.links.get_clone(), view: Some(json) }
    }

    /// Unlike the address bar, which browsers keep and copy to other machines, it has the markers and notes.
    pub(super) fn link(self) -> String {
        self.address(self.capture()).url()
    }

    pub fn links(self) -> Vec<String> {
        self.links.get_clone()
    }

    fn go_to_address(self) {
        let Address { links, view: Some(json) } = Address::current() else { return };
        let is_own = window().history().and_then(|history| history.state()).is_ok_and(|state| state == OWN_ENTRY);
        if !links.is_empty() && links != self.links() {
            return;
        }
        drop(self.change(async move {
            let view = SavedView::parse(&json)?;
            if links.is_empty() && view.recording.as_ref().is_some_and(|recording| *recording != self.identity()) {
                return if is_own { Ok(()) } else { Err(Failure::new("the link is for other files")) };
            }
            self.restore(if is_own { view.place_only() } else { view }).await
        }));
    }
}

/// A new tab, selection or jump is a step to go back from. Panning and all else only update the current step.
pub fn follow(investigation: Investigation) {
    let Investigation { app, timeline, .. } = investigation;
    listen(&window(), "popstate", move |_: web_sys::Event| investigation.go_to_address());
    let (mut last_step, mut last_step_ms, is_unwritten) = (None, f64::MIN, transient(false));
    create_effect(move || {
        if !investigation.is_settled.get() {
            (last_step, last_step_ms) = (None, f64::MIN);
            return;
        }
        let step = (app.tab.get(), app.selection.get_clone(), app.selected_slice.get(), timeline.jumps.get());
        // Reading the rest would be as much work as writing it, for each frame of a pan.
        on((timeline.viewport, timeline.scroll, timeline.arrangement, timeline.options), || ())();
        on((app.summary, app.search, app.curve, app.query, investigation.controls.changed), || ())();
        investigation.selected.reply();
        match last_step.replace(step.clone()) {
            None => is_unwritten.set_silent(true),
            Some(last) if last == step => {}
            Some(last) => {
                let is_apart = last.0 != step.0 || now_ms() - last_step_ms > SHORTEST_STEP_MS;
                last_step_ms = now_ms();
                if is_apart && !is_unwritten.replace_silent(true) {
                    drop(window().history().and_then(|history| history.push_state(&OWN_ENTRY.into(), "")));
                }
            }
        }
        spawn(async move {
            sleep(if is_unwritten.get_untracked() { 0 } else { WRITE_AFTER_MS }).await;
            is_unwritten.set_silent(false);
            investigation.address(investigation.capture().without_annotations()).show();
        });
    });
}
