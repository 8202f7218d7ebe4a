//! Handing data to the user: as a file, or on the clipboard.

use gloo::timers::callback::Timeout;
use js_sys::{Array, Uint8Array};
use sycamore::prelude::{document, window};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Blob, BlobPropertyBag, HtmlAnchorElement, Url};

use crate::app::use_app;

/// A download that has begun does not need its URL, but a browser may first ask where to save.
const URL_LIFETIME_MS: u32 = 60_000;

/// What is open, as the start of a file's name.
pub fn file_stem() -> String {
    let summary = use_app().summary.get_clone_untracked();
    let name = summary.runs.first().and_then(|run| run.name.split('.').find(|part| !part.is_empty()));
    name.unwrap_or("tracedrop").to_owned()
}

pub fn download(file_name: &str, media_type: &str, bytes: &[u8]) {
    download_parts(file_name, media_type, &Array::of1(&Uint8Array::from(bytes)));
}

/// A file made of strings or byte arrays, which may add up to more than this module's memory.
pub fn download_parts(file_name: &str, media_type: &str, parts: &Array) {
    let options = BlobPropertyBag::new();
    options.set_type(media_type);
    let blob = Blob::new_with_u8_array_sequence_and_options(parts, &options);
    let Ok(url) = blob.and_then(|blob| Url::create_object_url_with_blob(&blob)) else {
        return use_app().notices.error(format!("The browser had no room for {file_name}."));
    };
    let link: HtmlAnchorElement = document().create_element("a").expect("a legal name").unchecked_into();
    link.set_href(&url);
    link.set_download(file_name);
    link.click();
    Timeout::new(URL_LIFETIME_MS, move || Url::revoke_object_url(&url).unwrap_or_default()).forget();
}

pub fn copy_text(text: &str) {
    let notices = use_app().notices;
    let refused = move || notices.error("The browser does not let this page write to the clipboard.");
    // A page that is served over plain HTTP has no clipboard.
    if !window().is_secure_context() {
        return refused();
    }
    let written = JsFuture::from(window().navigator().clipboard().write_text(text));
    spawn_local(async move { written.await.map_or_else(|_| refused(), drop) });
}
