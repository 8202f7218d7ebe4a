//! `window.tracedrop`, the interface for scripts.

use js_sys::{Array, Error, Object, Promise, Reflect};
use sycamore::prelude::*;
use tracedrop_protocol::Failure;
use tracedrop_protocol::session::Settings;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use super::files::picked_files;
use super::loader::{Loader, Mode};

pub fn install(loader: Loader) {
    let api = Object::new();
    add_method(&api, "open", move |files, settings| async move {
        let files = picked_files(&files);
        let outcome = loader.open(async { files }, read_settings(&settings), Mode::Add).await;
        outcome.expect("a load always reports").map(|()| JsValue::UNDEFINED)
    });
    Reflect::set(&window(), &"tracedrop".into(), &api).expect("the window takes properties");
}

/// Adds a method of up to two arguments, which returns a promise. A failure rejects it with an `Error`.
fn add_method<F: Future<Output = Result<JsValue, Failure>> + 'static>(
    api: &Object,
    name: &str,
    method: impl Fn(JsValue, JsValue) -> F + 'static,
) {
    let method = Closure::<dyn Fn(JsValue, JsValue) -> Promise>::new(move |first, second| {
        let outcome = method(first, second);
        future_to_promise(async { outcome.await.map_err(|failure| Error::new(&failure.message).into()) })
    });
    Reflect::set(api, &name.into(), &method.into_js_value()).expect("a plain object takes properties");
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = String)]
    fn to_text(value: &JsValue) -> String;
}

fn read_settings(settings: &JsValue) -> Settings {
    let entries = settings.dyn_ref::<Object>().map(Object::entries).unwrap_or_default();
    entries.iter().map(Array::unchecked_from_js).map(|entry| (to_text(&entry.get(0)), to_text(&entry.get(1)))).collect()
}
