//! The WebAssembly module that runs the engine in a web worker.

mod blob;
mod channel;
mod copies;
mod decoder;
mod host;
mod memory;
mod pool;
mod portable;
mod reader;
mod served;
mod server;
mod small_files;
mod unpacking;
mod warm_up;

use wasm_bindgen::prelude::*;

/// Called once by the loader, inside the engine's worker.
#[wasm_bindgen(js_name = serveEngine)]
pub fn serve_engine() {
    server::listen();
}
