//! The Export menu, and the writing of the files that the engine makes.

use std::rc::Rc;

use js_sys::{Array, Function, Promise};
use tracedrop_base::saved::{BLOCK_END, BLOCK_START};
use tracedrop_base::{Failure, Progress, Selection};
use tracedrop_protocol::share::{Saving, WriteExport};
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, MouseEvent};

use super::saved_view::to_json;
use super::{Investigation, SavedView, png, save_dialog};
use crate::app::App;
use crate::dom::prelude::*;
use crate::dom::{error_message, spawn};
use crate::parts::busy::{self, Busy};
use crate::parts::controls::{progress_bar, text_button};
use crate::parts::download::{copy_text, download_parts, file_stem};
use crate::parts::exports::Offers;
use crate::parts::icons::Icon;
use crate::parts::menu::{MenuItem, open_menu};

#[derive(Clone)]
enum Job {
    File { name: String, media_type: &'static str, request: WriteExport },
    Page(Saving, Box<SavedView>),
    Picture,
}

#[derive(Clone, Copy)]
pub struct Exporter {
    app: App,
    offers: Offers,
    /// Given the parts of a saved block, promises those of a whole page.
    wrap_in_viewer: Signal<Function>,
    is_asking: Signal<bool>,
    job: Signal<Option<Job>>,
    progress: Signal<Option<Progress>>,
}

fn failed(error: JsValue) -> Failure {
    Failure::new(format!("Nothing was saved: {}.", error_message(&error).trim_end_matches('.')))
}

impl Exporter {
    pub fn new(app: App, wrap_in_viewer: Function) -> Self {
        let (wrap_in_viewer, offers) = (transient(wrap_in_viewer), Offers::provide());
        let this = Self {
            app,
            offers,
            wrap_in_viewer,
            is_asking: transient(false),
            job: transient(None),
            progress: transient(None),
        };
        provide_context(this);
        create_effect(move || {
            this.progress.set(None);
            let Some(job) = this.job.get_clone() else { return };
            let busy = Busy::begin();
            spawn(async move {
                this.run(job).await.unwrap_or_else(|failure| app.notices.error(failure.message));
                drop(busy);
                this.job.set(None);
            });
        });
        this
    }

    /// The text stays in blobs, outside the memory of both modules.
    async fn written(self, request: &WriteExport) -> Result<Blob, Failure> {
        let client = self.app.client.get_clone_untracked();
        client.export(request, Rc::new(move |progress| self.progress.set(Some(progress)))).await
    }

    /// Has the engine write a file, and hands it out.
    pub fn save(self, name: String, media_type: &'static str, request: WriteExport) {
        self.job.set(Some(Job::File { name, media_type, request }));
    }

    async fn run(self, job: Job) -> Result<(), Failure> {
        let stem = file_stem();
        match job {
            Job::File { name, media_type, request } => {
                download_parts(&name, media_type, &Array::of1(&self.written(&request).await?.into()));
            }
            Job::Page(saving, view) => {
                let start = format!("{BLOCK_START}\n{}\n", to_json(&view));
                let files = self.written(&WriteExport::PageFiles(saving)).await?;
                let block = Array::of3(&start.into(), &files, &BLOCK_END.into());
                let page = self.wrap_in_viewer.get_clone().call1(&JsValue::NULL, &block).map_err(failed)?;
                let page = JsFuture::from(Promise::from(page)).await.map_err(failed)?;
                download_parts(&format!("{stem}.html"), "text/html", page.unchecked_ref());
            }
            Job::Picture => {
                let main = document().query_selector("main").ok().flatten().expect("the shell has one");
                let picture = png::picture_of(&main).await.map_err(failed)?;
                let name = format!("{stem}-{}.png", self.app.tab.get().to_lowercase().replace(' ', "-"));
                download_parts(&name, "image/png", &Array::of1(&picture));
            }
        }
        Ok(())
    }

    fn menu(self, investigation: Investigation) -> Vec<MenuItem> {
        let (app, selection) = (self.app, self.app.selection.get_clone());
        let has_events = app.summary.with(|summary| summary.runs.iter().any(|run| run.range.is_some()));
        let json =
            if selection == Selection::default() { "Everything as Chrome JSON" } else { "Selection as Chrome JSON" };
        let name = format!("{}.crop.json", file_stem());
        let save_json = move || self.save(name.clone(), "application/json", WriteExport::ChromeJson(selection.clone()));
        let name = format!("{}.sqlite", file_stem());
        let save_sqlite = move || self.save(name.clone(), "application/vnd.sqlite3", WriteExport::Sqlite);
        let copy_link = move || {
            app.notices.note(match investigation.links().is_empty() {
                true => "The link is copied. It shows this view once the same files are open.",
                false => "The link is copied.",
            });
            copy_text(&investigation.link());
        };
        let picture = move || {
            spawn(async move {
                busy::settled().await;
                self.job.set(Some(Job::Picture));
            });
        };
        let mut items = vec![
            MenuItem::new("Save as HTML…", move || self.is_asking.set(true)),
            MenuItem::new(json, save_json).enabled(has_events),
            MenuItem::new("SQL tables as SQLite", save_sqlite),
            MenuItem::new("Copy link to this view", copy_link),
            MenuItem::new("This view as PNG", picture).starts_group(),
        ];
        items.extend(self.offers.items());
        items
    }

    /// For as long as `investigation` lives.
    pub fn dialog(self, investigation: Investigation) -> View {
        self.is_asking.set(false);
        let save = move |saving, view| self.job.set(Some(Job::Page(saving, Box::new(view))));
        View::from_dynamic(move || {
            self.is_asking.get().then(|| untrack(|| save_dialog::view(investigation, self.is_asking, save)))
        })
    }

    pub fn button(self, investigation: ReadSignal<Option<Investigation>>) -> View {
        text_button((Icon::EXPORT, "Export"), || ())
            .class("button quiet")
            .title("Save or share what is open")
            .attr("aria-haspopup", "menu")
            .on(events::click, move |event: MouseEvent| {
                investigation.get().inspect(|&investigation| open_menu(&event, self.menu(investigation)));
            })
            .into()
    }

    pub fn progress_view(self) -> View {
        let is_shown = create_selector(move || self.progress.with(Option::is_some));
        let progress = move || self.progress.get_clone().unwrap_or_default();
        View::from_dynamic(move || {
            is_shown.get().then(|| -> View {
                let cancel = text_button("Cancel", move || self.job.set(None));
                let content =
                    (p().children(move || progress().activity), progress_bar(move || progress().fraction), cancel);
                div().class("notice floating").role("status").children(content).into()
            })
        })
    }
}
