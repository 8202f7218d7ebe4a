//! Opening and closing files, the worker's life, and `<html data-state>`.

use std::future::pending;
use std::rc::Rc;

use futures_channel::oneshot;
use futures_lite::FutureExt;
use js_sys::Function;
use tracedrop_base::{Failure, Progress, Role, Settings, format};
use tracedrop_protocol::compare;
use tracedrop_protocol::session::{ChangeSettings, Close, Open, Opened, SourceInfo, Summary};
use tracedrop_protocol::share::GetSavedViews;
use tracedrop_render::Theme;
use wasm_bindgen_futures::spawn_local;
use web_sys::File;

use super::closing::{Closed, let_go};
use super::files::{PickedFile, ask_sizes};
use super::preview::{PreviewWork, open_beginning};
use super::recovery::Recovery;
use super::saved_pages::{files_of_page, find_page, with_pages_apart};
use crate::app::App;
use crate::dom::prelude::*;
use crate::dom::{Queue, next_task, root_element};
use crate::engine::Client;
use crate::parts::busy;
use crate::parts::controls::{progress_bar, text_button};
use crate::share::{Address, Arrived, Awaited, Investigation, Routed};
use crate::{flame_page, pages};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Add,
    /// The files go to a new worker, so what is open stays if they cannot be read.
    Replace,
    /// The files are for the baseline of the Compare page.
    Baseline,
}

#[derive(Clone, Copy)]
pub struct Loader {
    pub app: App,
    /// While files are open.
    pub investigation: Signal<Option<Investigation>>,
    pub awaited: Awaited,
    previewed: PreviewWork,
    pub(super) recovery: Recovery,
    spawn_worker: Signal<Function>,
    worker_changed: Signal<()>,
    /// Those that wait their turn too.
    loads: Signal<u32>,
    queue: Queue,
    cancel: Signal<Option<oneshot::Sender<()>>>,
    progress: Signal<Option<Progress>>,
    /// Whether what is shown is only the beginning of the files that are loading.
    pub is_preview: Signal<bool>,
    failed: Signal<bool>,
}

fn new_client(spawn_worker: &Function, changed: Signal<()>) -> Client {
    Client::new(spawn_worker.clone(), move || changed.set(()))
}

impl Loader {
    pub fn start(spawn_worker: Function, theme: ReadSignal<Theme>) -> Self {
        let (worker_changed, investigation) = (transient(()), transient(None));
        let this = Self {
            app: App::new(new_client(&spawn_worker, worker_changed), theme),
            investigation,
            awaited: Awaited::provide(*investigation),
            previewed: PreviewWork::default(),
            recovery: Recovery::default(),
            spawn_worker: transient(spawn_worker),
            worker_changed,
            loads: transient(0),
            queue: Queue::default(),
            cancel: transient(None),
            progress: transient(None),
            is_preview: transient(false),
            failed: transient(false),
        };
        create_effect(on(worker_changed, move || this.notice_crash()));
        let state = create_selector(move || this.state());
        create_effect(move || {
            state.get().inspect(|state| root_element().set_attribute("data-state", state).unwrap_or_default());
        });
        this
    }

    fn state(self) -> Option<&'static str> {
        self.worker_changed.track();
        if self.is_loading() {
            Some("loading")
        } else if self.failed.get() {
            Some("error")
        } else if self.app.summary.with(|summary| !summary.sources.is_empty()) {
            Some("ready")
        } else {
            (!self.app.client.with(Client::is_starting)).then_some("empty")
        }
    }

    pub fn is_loading(self) -> bool {
        self.loads.get() > 0
    }

    fn new_client(self) -> Client {
        new_client(&self.spawn_worker.get_clone_untracked(), self.worker_changed)
    }

    /// A worker that held nothing is replaced only by the next load, so one that cannot start is not tried for ever.
    fn notice_crash(self) {
        let Some(failure) = self.app.client.get_clone_untracked().crash() else { return };
        self.failed.set(true);
        if self.app.summary.with_untracked(|summary| summary.sources.is_empty()) {
            return self.app.notices.error(failure.message);
        }
        untrack(|| {
            let lost = self.recovery.take(self.app, self.investigation.get());
            self.app.start_over(self.new_client(), Summary::default());
            self.recovery.bring_back(self, lost, failure);
        });
    }

    pub fn close_all(self) {
        let before = self.recovery.record(self.app, self.investigation.get()).filter(|_| !self.is_preview.get());
        self.forget_all();
        self.recovery.offer_undo(self, before, "Closed all files.".to_owned());
    }

    pub fn close_and_reopen_all(self) {
        if let Some(now) = self.recovery.record(self.app, self.investigation.get()) {
            self.recovery.go_back(self, now);
        }
    }

    pub(super) fn forget_all(self) {
        self.awaited.forget();
        self.cancel.set(None);
        self.app.notices.clear();
        self.app.start_over(self.new_client(), Summary::default());
        self.failed.set(false);
        self.recovery.forget();
        Address::default().show();
    }

    /// Loads the files after any that are loading already. The outcome, which is also shown, comes when the first
    /// complete frame is on screen; the load goes on if nobody waits for it.
    pub fn open(
        self,
        files: impl Future<Output = Result<Vec<PickedFile>, Failure>> + 'static,
        settings: Settings,
        mode: Mode,
    ) -> oneshot::Receiver<Result<(), Failure>> {
        let (report, outcome) = oneshot::channel();
        self.loads.update(|loads| *loads += 1);
        self.queue.push(async move {
            self.app.notices.clear();
            self.progress.set(Some(Progress { activity: "Opening".to_owned(), fraction: None }));
            let result = self.unless_cancelled(self.load(files, settings, mode)).await;
            self.progress.set(None);
            if self.is_preview.replace(false) {
                self.previewed.end(self.investigation.get());
                self.app.start_over(self.new_client(), Summary::default());
            }
            self.failed.set(matches!(result, Some(Err(_))));
            match &result {
                Some(Ok(())) => busy::settled().await,
                Some(Err(failure)) => self.report(failure),
                None => self.catch_up().await,
            }
            self.loads.update(|loads| *loads -= 1);
            drop(report.send(result.unwrap_or_else(|| Err(Failure::new("Opening was cancelled.")))));
        });
        outcome
    }

    /// Closes what `find` picks from the files that are open once the loads before it have ended.
    pub fn close(self, find: impl FnOnce(&Summary) -> Option<Close> + 'static) {
        self.afterwards(async move {
            let before = self.app.summary.get_clone_untracked();
            let Some((what, closed)) = find(&before).and_then(|what| Some((what, Closed::new(what, &before)?))) else {
                return;
            };
            self.app.notices.clear();
            self.failed.set(false);
            let earlier = self.recovery.record(self.app, self.investigation.get());
            match self.app.call(&what).await {
                Ok(summary) if summary.sources.is_empty() => self.close_all(),
                Ok(summary) => {
                    self.recovery.offer_undo(self, earlier, format!("Closed {}.", closed.title()));
                    self.recovery.remember_closing(closed);
                    let saved_views = self.app.call(&GetSavedViews);
                    self.carry_view_to(summary).await;
                    if let Some(investigation) = self.investigation.get() {
                        investigation
                            .welcome(saved_views, self.recovery.links(), Arrived::default())
                            .await
                            .unwrap_or_default();
                    }
                }
                Err(failure) => self.report(&failure),
            }
        });
    }

    pub fn close_baseline(self) {
        self.afterwards(async move {
            let earlier = self.recovery.record(self.app, self.investigation.get());
            self.app.change(compare::CloseBaseline).await;
            self.recovery.offer_undo(self, earlier, "Closed the baseline.".to_owned());
        });
    }

    /// Shows `summary`, with the pins and selections moved to any tracks that have been read anew.
    async fn carry_view_to(self, summary: Summary) {
        let carried = self.investigation.get().and_then(|open| Some((open, open.capture_for(&summary)?)));
        let_go(self.app, &summary);
        self.show(summary).await;
        if let Some((investigation, view)) = carried {
            investigation.show(view).await.unwrap_or_default();
        }
    }

    /// Runs `task` after the loads that have been asked for so far, as a part of loading.
    pub fn afterwards(self, task: impl Future<Output = ()> + 'static) {
        self.loads.update(|loads| *loads += 1);
        self.queue.push(async move {
            task.await;
            busy::settled().await;
            self.loads.update(|loads| *loads -= 1);
        });
    }

    /// Ends when the loads that have been asked for so far have.
    pub async fn idle(self) {
        let (report, ended) = oneshot::channel();
        self.queue.push(async { report.send(()).unwrap_or_default() });
        ended.await.unwrap_or_default();
    }

    fn report(self, failure: &Failure) {
        self.app.notices.error(failure.message.clone());
    }

    async fn unless_cancelled<T>(self, work: impl Future<Output = T>) -> Option<T> {
        let (cancel, cancelled) = oneshot::channel();
        self.cancel.set(Some(cancel));
        async { cancelled.await.ok().and(None) }.or(async { Some(work.await) }).await
    }

    async fn load(
        self,
        files: impl Future<Output = Result<Vec<PickedFile>, Failure>>,
        settings: Settings,
        mode: Mode,
    ) -> Result<(), Failure> {
        let picked = files.await?;
        if picked.is_empty() {
            return Err(Failure::new("There are no files to open."));
        } else if mode == Mode::Baseline {
            return self.load_picked(picked, settings, mode).await;
        }
        let is_anything_open = self.app.summary.with_untracked(|summary| !summary.sources.is_empty());
        let replaces = mode == Mode::Replace && is_anything_open;
        let Routed { open, baseline } = match replaces {
            true => Routed { open: vec![picked], baseline: Vec::new() },
            false => self.awaited.route(picked, is_anything_open),
        };
        let mut batches = Vec::new();
        for picked in open.into_iter().filter(|batch| !batch.is_empty()) {
            batches.extend(with_pages_apart(picked).await);
        }
        let baseline = (!baseline.is_empty()).then_some((baseline, Mode::Baseline));
        let modes = replaces.then_some(Mode::Replace).into_iter().chain(std::iter::repeat(Mode::Add));
        let mut outcome = Ok(());
        for (picked, mode) in batches.into_iter().zip(modes).chain(baseline) {
            let loaded = self.load_picked(picked, settings.clone(), mode).await;
            // What was to take the place of the open files must not be added to them.
            if mode == Mode::Replace { loaded? } else { outcome = outcome.and(loaded) }
        }
        outcome
    }

    async fn load_picked(self, picked: Vec<PickedFile>, settings: Settings, mode: Mode) -> Result<(), Failure> {
        let (paths, files): (Vec<_>, Vec<_>) = picked.iter().map(|it| (it.path.clone(), it.file.clone())).unzip();
        ask_sizes(&files).await;
        let page = find_page(&picked).await;
        let app = self.app;
        let current = app.client.get_clone_untracked();
        let was_open = app.summary.with_untracked(|summary| !summary.sources.is_empty());
        let starts_over = current.crash().is_some() || (was_open && mode == Mode::Replace);
        let client = if starts_over { self.new_client() } else { current };
        let on_progress = move |progress| self.progress.set(Some(progress));
        let request = Open { paths, settings, is_baseline: mode == Mode::Baseline && was_open };
        let preview = async {
            if !was_open {
                self.show_preview(&request, &files).await;
            }
            pending().await
        };
        let opened = client.open(&request, &files, on_progress).or(preview).await?;
        if let Some(error) = opened.error.clone() {
            let is_mismatched = |source: &SourceInfo| opened.added.contains(&source.id) && !source.problems.is_empty();
            if !was_open {
                // The refused files are not to be listed beside those that are opened next.
                app.client.set(self.new_client());
                self.awaited.hold_waiting(picked, &opened.summary);
            } else if !starts_over && opened.summary.sources.iter().any(is_mismatched) {
                // A refused binary is listed beside the module that it was meant for.
                app.summary.set(opened.summary.into());
            }
            return Err(Failure::new(error));
        }
        if let Some(text) = describe_problems(&opened) {
            app.notices.offer(text, "Details", move || app.tab.set(pages::SOURCES));
        }
        // Asked for now, so that the worker is not idle while the pages are built.
        let saved_views = client.call(&GetSavedViews);
        if let Some(request) = flame_page::preparation(&opened.summary).filter(|_| !was_open) {
            // Dropping the reply would cancel the work. A failure shows when the page asks for itself.
            let reply = client.call(&request);
            spawn_local(async { drop(reply.await) });
        }
        // With many tracks, decoding and building would be one long task.
        next_task().await;
        if self.is_preview.get() {
            self.previewed.end(self.investigation.get());
        }
        let previewed = self.previewed.take_for(&request.paths, &files);
        if self.is_preview.replace(false) || starts_over {
            app.start_over(client, Summary::default());
        }
        let added = opened.added.iter().filter(|_| !request.is_baseline).filter_map(|&id| opened.summary.source(id));
        let page = page.map(|path| (path, files_of_page(added, &picked)));
        self.carry_view_to(opened.summary).await;
        if request.is_baseline {
            app.tab.set(compare::PAGE);
        }
        self.recovery.remember(picked, request.settings, mode, starts_over || !was_open);
        if let Some(investigation) = self.investigation.get() {
            let sources = if request.is_baseline { Vec::new() } else { opened.added };
            investigation
                .welcome(saved_views, self.recovery.links(), Arrived { has_files: true, page, sources })
                .await
                .unwrap_or_default();
            if let Some(view) = previewed {
                investigation.show_previewed(view).await.unwrap_or_default();
            }
        }
        Ok(())
    }

    async fn show_preview(self, request: &Open, files: &[File]) {
        let fraction_read = || self.progress.with_untracked(|progress| progress.as_ref()?.fraction);
        if let Some((client, summary)) = open_beginning(request, files, fraction_read, || self.new_client()).await {
            self.is_preview.set(true);
            self.app.start_over(client, Summary::default());
            self.show(summary).await;
            self.previewed.begin(self.investigation.get(), &request.paths, files);
        }
    }

    async fn show(self, summary: Summary) {
        let app = self.app;
        let stays = pages::supported(&summary).any(|page| page.name == app.tab.get_untracked());
        let opening = pages::opening(&summary).filter(|_| !stays);
        app.summary.set(Rc::new(summary));
        // Building the frame and the first page would be one long task.
        if app.tab.get_untracked().is_empty() {
            next_task().await;
        }
        opening.inspect(|page| app.tab.set(page.name));
    }

    /// A cancel may reach the worker after it has finished.
    async fn catch_up(self) {
        let shown = self.app.summary.get_clone_untracked();
        if shown.sources.is_empty() {
            self.app.client.set(self.new_client());
        } else if let Ok(summary) = self.app.call(&ChangeSettings(Settings::new())).await
            && (summary != *shown || self.app.tab.get_untracked().is_empty())
        {
            self.show(summary).await;
        }
    }

    /// What is being read, a bar and a cancel button, while files load.
    pub fn progress_view(self, class: &'static str) -> View {
        let is_reading = create_selector(move || self.progress.with(Option::is_some));
        let progress = move || self.progress.get_clone().unwrap_or_default();
        View::from_dynamic(move || {
            is_reading.get().then(|| -> View {
                let content = (
                    p().children(move || {
                        let aside = if self.is_preview.get() { ". Only its beginning is shown so far." } else { "" };
                        progress().activity + aside
                    }),
                    progress_bar(move || progress().fraction),
                    text_button("Cancel", move || self.cancel.set(None)),
                );
                div().class(class).role("status").children(content).into()
            })
        })
    }
}

/// A folder is expected to hold files that are no traces, so those are only listed among the sources.
fn describe_problems(opened: &Opened) -> Option<String> {
    let for_baseline = opened.summary.baseline.iter().flat_map(|baseline| &baseline.sources);
    let is_lent = |name: &String| for_baseline.clone().any(|lent| lent.role == Role::Companion && lent.name == *name);
    let added = || opened.summary.sources.iter().filter(|it| opened.added.contains(&it.id) && !is_lent(&it.name));
    let unexpected = added().filter(|source| matches!(source.role, Role::Unreadable(_)) || !source.name.contains('/'));
    let refused: Vec<_> = unexpected.filter_map(|source| Some((&source.name, source.role.refusal()?))).collect();
    let problems: Vec<_> = added().flat_map(|source| &source.problems).collect();
    match (&refused[..], &problems[..]) {
        ([(name, cause)], _) => Some(format!("{name} was not opened: {}.", cause.trim_end_matches('.'))),
        ([_, ..], _) => Some(format!("{} files were not opened.", refused.len())),
        ([], [only]) => Some(format!("{} ({})", only.message, format::counted(only.count, "time"))),
        ([], [_, ..]) => Some(format!("The import met {} kinds of problem, and loaded the rest.", problems.len())),
        ([], []) => None,
    }
}
