//! The files that the page opens by itself: those saved in it, those of `tracedrop open`, and those that its address names.

use js_sys::{Array, Promise, decode_uri_component};
use sycamore::prelude::{document, window};
use tracedrop_base::{Failure, Settings};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, File, Url};

use super::files::{PickedFile, picked_files};
use super::loader::{Loader, Mode};
use super::served::served_files;
use crate::dom::{error_message, listen};
use crate::share::Address;

pub fn open_first(loader: Loader, saved: Option<File>) {
    match (saved, served_files()) {
        (Some(block), _) => drop(loader.open(async move { picked_files(&block) }, Settings::new(), Mode::Add)),
        (_, Some((files, settings))) => drop(loader.open(async { Ok(files) }, settings, Mode::Add)),
        _ => open_linked(loader),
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

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = fetch)]
    fn fetch_url(url: &str) -> Promise;

    type Response;
    #[wasm_bindgen(method, getter)]
    fn status(this: &Response) -> u16;
    #[wasm_bindgen(method)]
    fn blob(this: &Response) -> Promise;
}

/// The page's policy refuses other origins too, and so a redirect to one.
async fn fetch_linked(link: &str) -> Result<File, Failure> {
    let refused = |cause: &str| Failure::new(format!("Cannot open {link}: {cause}."));
    let failed = |error| refused(&error_message(&error));
    let location = window().location();
    let url = Url::new_with_base(link, &location.href().map_err(failed)?).map_err(failed)?;
    if !url.protocol().starts_with("http") || url.origin() != location.origin().map_err(failed)? {
        return Err(refused("a link can only name a file on the site that hosts this page"));
    } else if document().query_selector("script[data-url]").ok().flatten().is_none() {
        return Err(refused("this single file makes no requests. Host the site to link to traces"));
    }
    let response: Response = JsFuture::from(fetch_url(&url.href())).await.map_err(failed)?.unchecked_into();
    if response.status() != 200 {
        return Err(refused(&format!("the server answered {}", response.status())));
    }
    let content: Blob = JsFuture::from(response.blob()).await.map_err(failed)?.unchecked_into();
    let path = url.pathname();
    let name = path.rsplit('/').next().unwrap_or_default();
    File::new_with_blob_sequence(
        &Array::of1(&content),
        &decode_uri_component(name).map_or(name.to_owned(), String::from),
    )
    .map_err(failed)
}
