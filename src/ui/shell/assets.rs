//! The files that ship with the page: examples, the manual and licences.

use js_sys::{Array, Function, Promise};
use tracedrop_base::Failure;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;

use crate::app::use_app;
use crate::dom::prelude::*;
use crate::dom::{error_message, spawn};
use crate::parts::controls::text_button;
use crate::parts::download::download_parts;

const LICENSES: &str = "licenses.txt";

#[derive(Clone, Copy)]
pub struct Assets {
    load_assets: Signal<Function>,
    /// A saved page leaves out the examples and the manual.
    pub is_complete: bool,
}

impl Assets {
    pub fn new(load_assets: Function, is_complete: bool) -> Self {
        Self { load_assets: transient(load_assets), is_complete }
    }

    /// An array of the `File`s whose paths start with `prefix`.
    pub fn load(self, prefix: &str) -> impl Future<Output = Result<JsValue, Failure>> + use<> {
        let files = self.load_assets.get_clone_untracked().call1(&JsValue::NULL, &prefix.into());
        let failed = |error| Failure::new(format!("A part of the page could not be loaded: {}", error_message(&error)));
        async move { JsFuture::from(Promise::from(files.map_err(failed)?)).await.map_err(failed) }
    }

    /// The manual opens in another tab, so that a guide's steps can be followed beside the trace. www/loader.js shows it.
    /// `chapter` is the name of a Markdown file without its folder and extension.
    pub fn manual_link(self, label: String, chapter: &str) -> View {
        let link = a().class("button quiet").attr("href", format!("?manual#{chapter}")).attr("target", "_blank");
        if self.is_complete { link.children(label).into() } else { View::default() }
    }

    pub fn licenses_button(self) -> View {
        let app = use_app();
        let save = move || {
            spawn(async move {
                match self.load(LICENSES).await {
                    Ok(files) => download_parts(LICENSES, "text/plain", &Array::from(&files)),
                    Err(failure) => app.notices.error(failure.message),
                }
            });
        };
        text_button("Licences", save).class("button quiet").title("Of Tracedrop and the libraries in it").into()
    }
}
