//! The view in the address's fragment: Back and Forward, and links to a trace on the page's own site.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use js_sys::{decode_uri_component, encode_uri_component};
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use sycamore::prelude::*;

use super::saved_view::{File, to_json};
use super::{Investigation, SavedView};
use crate::dom::{listen, now_ms, sleep, spawn};
use crate::state::transient;

/// Steps that follow each other faster than this, as in a drag, are one entry in the history.
const SHORTEST_STEP_MS: f64 = 500.0;
const WRITE_AFTER_MS: u32 = 200;
/// A longer view is compressed, as browsers and chat programs cut long addresses.
const LONGEST_PLAIN_VIEW: usize = 10_000;
/// A link may come from anyone, and deflate can make a thousand bytes of one.
const LONGEST_UNPACKED_VIEW: usize = 256 << 20;
const DEFLATE_LEVEL: u8 = 6;
/// The state of the history's entries that this page wrote, as opposed to a link that was followed.
const OWN_ENTRY: &str = "tracedrop";

/// `#trace=URL&trace=URL&view=JSON`, or for a long view `packed_view=` and the URL-safe base64 of its deflated JSON.
#[derive(Default)]
pub struct Address {
    pub links: Vec<String>,
    pub view: Option<String>,
}

fn unpack(text: &str) -> Option<String> {
    let deflated = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
    String::from_utf8(decompress_to_vec_with_limit(&deflated, LONGEST_UNPACKED_VIEW).ok()?).ok()
}

impl Address {
    pub fn current() -> Self {
        let (fragment, mut address) = (window().location().hash().unwrap_or_default(), Self::default());
        for (key, value) in fragment.trim_start_matches('#').split('&').filter_map(|pair| pair.split_once('=')) {
            let value = decode_uri_component(value).map_or(value.to_owned(), String::from);
            match key {
                "trace" => address.links.push(value),
                "view" => address.view = Some(value),
                "packed_view" => address.view = Some(unpack(&value).unwrap_or_default()),
                _ => {}
            }
        }
        address
    }

    fn url(&self) -> String {
        let view = self.view.iter().map(|json| match json.len() {
            ..=LONGEST_PLAIN_VIEW => format!("view={}", encode_uri_component(json)),
            _ => format!(
                "packed_view={}",
                BASE64_URL_SAFE_NO_PAD.encode(compress_to_vec(json.as_bytes(), DEFLATE_LEVEL))
            ),
        });
        let pairs: Vec<_> =
            self.links.iter().map(|link| format!("trace={}", encode_uri_component(link))).chain(view).collect();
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
        let (summary, mut files) = (self.app.summary.get_clone(), Vec::new());
        for (side, baseline) in summary.sides() {
            let keyed = BTreeSet::from_iter(side.runs.iter().filter(|run| run.key.is_some()).map(|run| run.id));
            files.extend(side.sources.iter().filter(|source| source.role.refusal().is_none()).map(|source| {
                let has_keyed_run = source.run.is_some_and(|run| keyed.contains(&run)) && source.is_recording;
                let page = self.pages_of_files.with(|pages| pages.get(&source.name).cloned());
                File {
                    name: source.name.clone(),
                    bytes: source.bytes,
                    baseline,
                    extra: !has_keyed_run,
                    page,
                    batch: source.batch,
                }
            }));
        }
        Address {
            links: self.links.get_clone(),
            view: Some(to_json(&SavedView { files, queries: Vec::new(), ..view })),
        }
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
        drop(self.change(async move { self.follow_address(&json, is_own, false).await }));
    }
}

/// A new tab, selection or jump is a step to go back from. Panning and all else only update the current step.
pub fn follow(investigation: Investigation) {
    let Investigation { app, timeline, .. } = investigation;
    listen(&window(), "popstate", move |_: web_sys::Event| investigation.go_to_address());
    let (mut last_step, mut last_step_ms, is_unwritten) = (None, f64::MIN, transient(false));
    create_effect(move || {
        // While files are awaited the address keeps their view, so that another reload does not lose it.
        if !investigation.is_settled.get() || investigation.awaited.view.with(Option::is_some) {
            (last_step, last_step_ms) = (None, f64::MIN);
            return;
        }
        let step = (app.tab.get(), app.selection.get_clone(), app.selected_slice.get(), timeline.jumps.get());
        // Reading the rest would be as much work as writing it, for each frame of a pan.
        on((timeline.viewport, timeline.scroll, timeline.arrangement, timeline.options), || ())();
        on((app.summary, timeline.shifts, app.search, app.curve, app.query, investigation.controls.changed), || ())();
        drop((investigation.selected.reply(), investigation.charted.reply()));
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
