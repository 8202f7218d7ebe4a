//! The files that the page opens by itself: those saved in it, and those that its address names.

use sycamore::prelude::window;
use tracedrop_protocol::session::Settings;
use web_sys::File;

use super::files::{PickedFile, picked_files};
use super::loader::{Loader, Mode};
use crate::dom::listen;
use crate::share::{Address, fetch_linked};

pub fn open_first(loader: Loader, saved: Option<File>) {
    match saved {
        Some(block) => drop(loader.open(async move { picked_files(&block) }, Settings::new(), Mode::Add)),
        None => open_linked(loader),
    }
    listen(&window(), "popstate", move |_: web_sys::Event| open_linked(loader));
}

fn open_linked(loader: Loader) {
    let links = Address::current().links;
    if links.is_empty() || loader.investigation.get().is_some_and(|open| open.links() == links) {
        return;
    }
    let files = async move {
        let mut files = Vec::new();
        for link in links {
            let file = fetch_linked(&link).await?;
            files.push(PickedFile { path: file.name(), file, link: Some(link) });
        }
        Ok(files)
    };
    drop(loader.open(files, Settings::new(), Mode::Replace));
}
