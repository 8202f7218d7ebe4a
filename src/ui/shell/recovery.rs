//! Opens the files again, at the same view: after their worker has died, or to undo closing them.

use std::rc::Rc;

use sycamore::prelude::*;
use tracedrop_base::{Failure, Settings};

use super::closing::Closed;
use super::files::PickedFile;
use super::loader::{Loader, Mode};
use crate::app::App;
use crate::dom::now_ms;
use crate::share::{Investigation, SavedView};
use crate::sql::TrackRecipe;
use crate::state::transient;

/// A worker that dies sooner than this after it was brought back would probably die again, so the user decides.
const STEADY_AFTER_MS: f64 = 30_000.0;

#[derive(Clone)]
enum Step {
    Open { files: Vec<PickedFile>, settings: Settings, mode: Mode },
    Close(Closed),
    AddTrack(TrackRecipe),
}

pub struct Lost {
    loads: Vec<Step>,
    view: SavedView,
}

#[derive(Clone, Copy)]
pub struct Recovery {
    /// Those that made what is open.
    loads: Signal<Vec<Step>>,
    last_ms: Signal<f64>,
    /// Until it is on screen again.
    lost: Signal<Option<Rc<Lost>>>,
}

impl Default for Recovery {
    fn default() -> Self {
        Self { loads: transient(Vec::new()), last_ms: transient(f64::MIN), lost: transient(None) }
    }
}

impl Recovery {
    pub fn remember(self, files: Vec<PickedFile>, settings: Settings, mode: Mode, is_first: bool) {
        self.loads.update(|loads| {
            loads.truncate(if is_first { 0 } else { usize::MAX });
            loads.push(Step::Open { files, settings, mode });
        });
    }

    pub fn remember_track(self, recipe: TrackRecipe) {
        self.loads.update(|loads| loads.push(Step::AddTrack(recipe)));
    }

    pub fn remember_closing(self, closed: Closed) {
        let has_added_it = |step: &Step| match (step, &closed) {
            (Step::AddTrack(recipe), Closed::Run { title }) => recipe.name == *title,
            _ => false,
        };
        match self.loads.with(|loads| loads.iter().position(has_added_it)) {
            Some(place) => self.loads.update(|loads| drop(loads.remove(place))),
            None => self.loads.update(|loads| loads.push(Step::Close(closed))),
        }
    }

    pub fn forget(self) {
        self.loads.set(Vec::new());
    }

    /// The addresses of the open files, if each has one. Once something is closed, they would open too much.
    pub fn links(self) -> Vec<String> {
        let of_step = |step: &Step| match step {
            Step::Open { files, .. } => files.iter().map(|file| file.link.clone()).collect(),
            Step::Close(_) => vec![None],
            Step::AddTrack(_) => Vec::new(),
        };
        self.loads.with::<Option<_>>(|steps| steps.iter().flat_map(of_step).collect()).unwrap_or_default()
    }

    /// `None` when no load had ended.
    pub fn take(self, app: App, investigation: Option<Investigation>) -> Option<Rc<Lost>> {
        let lost = self.lost.get_clone().or_else(|| self.record(app, investigation));
        self.forget();
        lost
    }

    /// What it takes to get back to now.
    pub fn record(self, app: App, investigation: Option<Investigation>) -> Option<Rc<Lost>> {
        let mut loads = self.loads.get_clone();
        let has_baseline = app.summary.with(|summary| summary.baseline.is_some());
        loads.retain(|step| has_baseline || !matches!(step, Step::Open { mode: Mode::Baseline, .. }));
        investigation.filter(|_| !loads.is_empty()).map(|open| Rc::new(Lost { loads, view: open.capture() }))
    }

    pub fn bring_back(self, loader: Loader, lost: Option<Rc<Lost>>, failure: Failure) {
        let notices = loader.app.notices;
        let Some(lost) = lost else { return notices.error(failure.message) };
        if self.lost.with(Option::is_some) || now_ms() - self.last_ms.get() < STEADY_AFTER_MS {
            // The tab may be what kills it.
            let lost = Rc::new(Lost { loads: lost.loads.clone(), view: SavedView { tab: None, ..lost.view.clone() } });
            let reopen = move || self.reopen(loader, lost.clone(), None);
            loader.afterwards(async move {
                notices.error_offering(format!("{failure} Your markers and notes are kept."), "Open again", reopen);
            });
        } else {
            self.reopen(loader, lost, Some(format!("{failure} What was open is back, with your markers and notes.")));
        }
    }

    pub fn offer_undo(self, loader: Loader, lost: Option<Rc<Lost>>, text: String) {
        // Closing is also a step of bringing back what was lost.
        if let Some(lost) = lost.filter(|_| self.lost.with(Option::is_none)) {
            loader.app.notices.offer_undo(text, move || self.go_back(loader, lost.clone()));
        }
    }

    /// Ends the worker, and gets to `lost` in a new one.
    pub fn go_back(self, loader: Loader, lost: Rc<Lost>) {
        loader.forget_all();
        self.reopen(loader, lost, None);
    }

    fn reopen(self, loader: Loader, lost: Rc<Lost>, message: Option<String>) {
        self.lost.set(Some(lost.clone()));
        for step in lost.loads.clone() {
            match step {
                Step::Open { files, settings, mode } => drop(loader.open(async { Ok(files) }, settings, mode)),
                Step::Close(closed) => loader.close(move |summary| closed.find(summary)),
                Step::AddTrack(recipe) => loader.afterwards(self.add_track_again(loader.app, recipe)),
            }
        }
        loader.afterwards(async move {
            if let Some(investigation) = loader.investigation.get() {
                investigation.show(lost.view.clone()).await.unwrap_or_default();
                message.into_iter().for_each(|message| loader.app.notices.error(message));
            }
            self.lost.set(None);
            self.last_ms.set(now_ms());
        });
    }

    async fn add_track_again(self, app: App, recipe: TrackRecipe) {
        match recipe.clone().add_again(app).await {
            Ok(()) => self.remember_track(recipe),
            Err(failure) => app.notices.error(format!("The track {} could not be made again: {failure}", recipe.name)),
        }
    }
}
