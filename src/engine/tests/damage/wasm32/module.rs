//! The damage tests' work as a WebAssembly module. It is an example of the worker's crate, which has the bindings.
#![cfg(target_arch = "wasm32")]

#[path = "../exercise.rs"]
mod exercise;
mod outcome;

use js_sys::Uint8Array;
use tracedrop_model::Bytes;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(start)]
fn print_panics() {
    std::panic::set_hook(Box::new(|panic| web_sys::console::error_1(&panic.to_string().into())));
}

/// Imports, analyses and scans the files, and describes the outcome.
#[wasm_bindgen]
pub fn open(names: Vec<String>, contents: Vec<Uint8Array>) -> String {
    let contents = contents.into_iter().map(|content| Bytes::new(content.to_vec()));
    let (engine, opened) = exercise::open(names.into_iter().zip(contents).collect());
    exercise::scan_tables(&engine);
    outcome::describe(&opened)
}
