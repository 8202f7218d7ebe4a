//! Saving, sharing and coming back to an investigation.
//!
//! One [`SavedView`] goes into saved pages and the address, and outlives a crashed worker. Markers and notes are kept
//! apart from it, in the browser's storage, as [`Annotations`].

mod address;
mod annotations;
mod arrival;
mod awaited;
mod capture;
mod entries;
mod export;
mod format_1;
mod notes;
mod png;
mod profile;
mod restore;
mod save_dialog;
pub mod saved_view;
mod sending;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use futures_channel::oneshot;
use sycamore::prelude::*;
use tracedrop_base::Failure;
use tracedrop_protocol::curve::CurveSource;
use tracedrop_protocol::timeline::LocateSlice;

pub use self::address::Address;
pub use self::annotations::{Annotations, DeletedMarkers, ShownMarker};
pub use self::arrival::Arrived;
pub use self::awaited::{Awaited, Routed};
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
    /// The slice that the curve of durations or gaps was made from.
    charted: Query<LocateSlice>,
    controls: Controls,
    annotations: Annotations,
    awaited: Awaited,
    /// Those of the runs that have been welcomed.
    known_keys: Signal<BTreeSet<String>>,
    /// The addresses that all the files came from, if they did.
    links: Signal<Vec<String>>,
    /// From the name of a file that came in a saved page to the path of that page.
    pages_of_files: Signal<BTreeMap<String, String>>,
    /// Those of the saved pages that were opened last.
    page_views: Signal<Vec<String>>,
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
            charted: create_query(move || match app.curve.get_clone()? {
                CurveSource::Durations(slice) | CurveSource::Bubbles(slice) => Some(LocateSlice(slice)),
                _ => None,
            }),
            controls: use_context(),
            annotations: use_context(),
            awaited: use_context(),
            known_keys: transient(BTreeSet::new()),
            links: transient(Vec::new()),
            pages_of_files: transient(BTreeMap::new()),
            page_views: transient(Vec::new()),
            is_settled: transient(false),
            has_pages: transient(true),
            tasks: Queue::default(),
        };
        provide_context(this);
        profile::follow(app.profile);
        crate::parts::flame::remember_transforms("profile", app.transforms);
        address::follow(this);
        this
    }

    fn names(self) -> Rc<Names> {
        self.controls.names()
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
}
