//! The WebAssembly module that runs the engine in a web worker.

mod blob;
mod host;
mod memory;
mod server;
mod warm_up;

use wasm_bindgen::prelude::*;

/// Called once by the loader, inside the worker.
#[wasm_bindgen]
pub fn start() {
    server::listen();
}
