//! Saving, sharing and coming back to an investigation.
//!
//! One [`SavedView`] goes into saved pages, the address and the browser's storage, and outlives a crashed worker.

mod address;
mod capture;
mod export;
mod notes;
mod png;
mod profile;
mod restore;
mod save_dialog;
pub mod saved_view;
mod storage;

use std::collections::BTreeMap;
use std::rc::Rc;

use futures_channel::oneshot;
use sycamore::prelude::*;
use tracedrop_base::{Failure, RunId};
use tracedrop_protocol::share::Origins;
use tracedrop_protocol::timeline::LocateSlice;

pub use self::address::Address;
pub use self::export::Exporter;
pub use self::notes::notes_button;
pub use self::saved_view::SavedView;
use crate::app::App;
use crate::dom::Queue;
use crate::engine::{Query, create_query};
use crate::parts::busy::Busy;
use crate::state::{Controls, Names, transient};
use crate::timeline::Timeline;

/// What the user has made of the open files. It lives as long as they are open.
#[derive(Clone, Copy)]
pub struct Investigation {
    app: App,
    pub timeline: Timeline,
    selected: Query<LocateSlice>,
    controls: Controls,
    /// A run has one for each set of files that it has been read from.
    fingerprints: Signal<Vec<(RunId, u64)>>,
    /// The addresses that all the files came from, if they did.
    links: Signal<Vec<String>>,
    /// That of the saved page that was opened last.
    page_view: Signal<Option<String>>,
    /// False while a view is being put back, so that a half of it is recorded nowhere.
    is_settled: Signal<bool>,
    /// False for a moment when a view is restored. The pages are then built afresh, and their controls start from it.
    pub has_pages: Signal<bool>,
    tasks: Queue,
}

impl Investigation {
    pub fn new(app: App, timeline: Timeline) -> Self {
        let this = Self {
            app,
            timeline,
            selected: create_query(move || app.selected_slice.get().map(LocateSlice)),
            controls: use_context(),
            fingerprints: transient(Vec::new()),
            links: transient(Vec::new()),
            page_view: transient(None),
            is_settled: transient(false),
            has_pages: transient(true),
            tasks: Queue::default(),
        };
        provide_context(this);
        profile::follow(app.profile);
        storage::follow(this);
        address::follow(this);
        this
    }

    fn names(self) -> Rc<Names> {
        self.controls.names()
    }

    /// Stands for the open recordings, whatever their names and order.
    fn identity(self) -> String {
        let latest = BTreeMap::from_iter(self.fingerprints.get_clone());
        format!("{:x}", latest.values().fold(0, |sum, one| one.wrapping_add(sum)))
    }

    /// Runs a change after those before it. The receiver ends when it has, or when the files are closed.
    fn change(self, change: impl Future<Output = Result<(), Failure>> + 'static) -> oneshot::Receiver<()> {
        let ((running, ended), busy) = (oneshot::channel(), Busy::begin());
        self.tasks.push(async move {
            self.is_settled.set(false);
            if let Err(failure) = change.await {
                self.app
                    .notices
                    .error(format!("The view was not restored: {}.", failure.message.trim_end_matches('.')));
            }
            self.is_settled.set(true);
            drop((running, busy));
        });
        ended
    }

    pub fn show(self, view: SavedView) -> oneshot::Receiver<()> {
        self.change(self.restore(view))
    }

    /// Brings back what belongs to the files that were just opened: from their saved page, storage and the address.
    pub fn welcome(
        self,
        origins: impl Future<Output = Result<Origins, Failure>> + 'static,
        links: Vec<String>,
    ) -> oneshot::Receiver<()> {
        self.change(async move {
            let origins = origins.await?;
            let known = self.fingerprints.get_clone();
            let mut added = origins.fingerprints;
            // What is stored for a run that has been closed is to stay as it is.
            self.fingerprints.update(|all| all.retain(|(run, _)| added.iter().any(|(open, _)| open == run)));
            added.retain(|fingerprint| !known.contains(fingerprint));
            self.fingerprints.update(|all| all.extend(&added));
            self.links.set(links.clone());

            let is_new_page = self.page_view.replace(origins.saved_view.clone()) != origins.saved_view;
            let stored = storage::load(self, &added);
            // What is stored for a saved page began as the page's own markers and notes.
            let is_stored = !stored.is_empty();
            stored.into_iter().for_each(|view| self.restore_annotations(&view));
            if let Some(json) = origins.saved_view.filter(|_| is_new_page) {
                let view = SavedView::parse(&json)?;
                self.restore(if is_stored { view.without_annotations() } else { view }).await?;
            }
            if added.iter().any(|(run, _)| known.iter().any(|(earlier, _)| earlier == run)) {
                storage::store(self);
            }
            if let Some(view) = Address::current().view.filter(|_| known.is_empty()) {
                let view = SavedView::parse(&view)?;
                if !links.is_empty() || view.recording == Some(self.identity()) {
                    self.restore(view).await?;
                }
            }
            Ok(())
        })
    }
}
