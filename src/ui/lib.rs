//! The WebAssembly module of the page.

use wasm_bindgen::prelude::*;

/// Called once by the loader. `spawn_worker()` returns a new `Worker` that is starting the engine.
#[wasm_bindgen]
pub fn start(spawn_worker: js_sys::Function) -> Result<(), JsValue> {
    spawn_worker.call0(&JsValue::NULL).map(drop)
}
