//! The WebAssembly module of the page.
//!
//! [`shell`] is the frame around the [`pages`], which are composed from [`parts`]. They share the state in
//! [`app::App`] and reach the worker through [`engine`]. [`state`] says how a control becomes part of the saved view.
//!
//! Two rules of the page's policy and of Sycamore: set styles with `.prop("style", …)`, never as an attribute; and
//! inside `signal.with(…)` touch no other signal, so keep large values in an `Rc` and clone that.

mod app;
mod compare_page;
mod curves;
mod details;
mod dom;
mod engine;
mod flame_page;
mod gpu_page;
mod hotspots;
mod memo;
mod mesh_page;
mod overview_page;
mod pages;
mod parts;
mod sched_page;
mod serving_page;
mod share;
mod shell;
mod sources_page;
mod sql;
mod state;
mod storage;
mod timeline;
mod traces_page;

use js_sys::Function;
use wasm_bindgen::prelude::*;

/// Called once by the loader. `spawn_worker(port)` returns a new `Worker` that is starting the engine, or with a port its
/// reader. `load_assets(prefix)` returns a promise of shipped files, and `wrap_in_viewer(block)` one of the parts of a saved page.
/// `saved` is the block of this page, if it is a saved one.
#[wasm_bindgen]
pub fn start(spawn_worker: Function, load_assets: Function, wrap_in_viewer: Function, saved: Option<web_sys::File>) {
    std::panic::set_hook(Box::new(|panic| web_sys::console::error_1(&panic.to_string().into())));
    sycamore::render(|| shell::view(spawn_worker, load_assets, wrap_in_viewer, saved));
}
