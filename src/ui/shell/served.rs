//! The files of `tracedrop open`, which lists them in the page that it serves.

use js_sys::{Array, JSON, Object, Reflect};
use sycamore::prelude::{document, window};
use tracedrop_base::Settings;
use tracedrop_protocol::served::{LIST_ID, STAND_IN_TYPE, ServedFile, ServedFiles};
use wasm_bindgen::prelude::*;
use web_sys::{File, Url};

use super::files::PickedFile;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = File)]
    type TypedFile;
    #[wasm_bindgen(constructor, js_class = File)]
    fn new(parts: &Array, name: &str, options: &Object) -> TypedFile;
}

/// `None` unless the command has served this page.
pub fn served_files() -> Option<(Vec<PickedFile>, Settings)> {
    let list = JSON::parse(&document().get_element_by_id(LIST_ID)?.text_content()?).ok()?;
    let ServedFiles { files, settings } = serde_wasm_bindgen::from_value(list).ok()?;
    let (page, options) = (window().location().href().ok()?, Object::new());
    Reflect::set(&options, &"type".into(), &STAND_IN_TYPE.into()).ok()?;
    let stand_in = |ServedFile { name, bytes, url }| {
        let url = Url::new_with_base(&url, &page).ok()?.href();
        let file: File = TypedFile::new(&Array::new(), &format!("{bytes} {url}"), &options).unchecked_into();
        Some(PickedFile { path: name, file, link: None })
    };
    Some((files.into_iter().map(stand_in).collect::<Option<_>>()?, settings.into_iter().collect()))
}
