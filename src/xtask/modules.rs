//! Compiles the WebAssembly modules and binds them to JavaScript.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use wasm_bindgen_cli_support::Bindgen;

use crate::function_order;
use crate::package::Options;
use crate::workspace::{Workspace, read, read_text, run, write};

/// The cargo arguments that select all modules. One call compiles their shared crates once.
pub const SELECTION: &str =
    "--target wasm32-unknown-unknown --package tracedrop-worker --package tracedrop-ui --package tracedrop-unpack";

pub struct Module {
    /// A classic script that defines `wasm_bindgen`.
    pub glue: String,
    pub packed_wasm: Vec<u8>,
}

pub struct Modules {
    pub ui: Module,
    pub worker: Module,
    /// Unpacks the others, and is itself gzipped.
    pub unpack: Module,
}

pub fn build(workspace: &Workspace, options: Options) -> Result<Modules> {
    let (profile, folder) = if options.dev { ("dev", "debug") } else { ("page", "page") };
    let mut cargo = workspace.command(&format!("cargo build --profile {profile} {SELECTION}"));
    run(cargo.args((!options.dev).then(without_own_paths).map(|setting| format!("--config={setting}"))))?;
    let folder = workspace.target.join("wasm32-unknown-unknown").join(folder);
    let module = |name, pack: fn(Options, &[u8]) -> Result<Vec<u8>>| -> Result<Module> {
        let bound = bind(&folder, name, options)?;
        let (wasm, packed) = (bound.with_extension("wasm"), bound.with_extension("packed"));
        if is_outdated(&packed, &wasm) {
            write(&packed, pack(options, &read(&wasm)?)?)?;
        }
        Ok(Module { glue: read_text(&bound.with_extension("js"))?, packed_wasm: read(&packed)? })
    };
    Ok(Modules {
        ui: module("tracedrop_ui", Options::zstd)?,
        worker: module("tracedrop_worker", Options::zstd)?,
        unpack: module("tracedrop_unpack", Options::gzip)?,
    })
}

/// Builds the damage tests' module with overflow checks. Returns the path of its two files, without their extensions.
pub fn build_damage_tests(workspace: &Workspace) -> Result<PathBuf> {
    run(&mut workspace.command(&format!("cargo build {SELECTION} --example damage")))?;
    let folder = workspace.target.join("wasm32-unknown-unknown/debug/examples");
    bind(&folder, "damage", Options { dev: true, names: false })
}

/// Panic messages name their source files, which would put the builder's home folder into every page.
fn without_own_paths() -> String {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let registries = home.and_then(|home| fs::read_dir(home.join("registry/src")).ok()).into_iter().flatten().flatten();
    let flags: Vec<_> = registries.map(|folder| format!("--remap-path-prefix={}=", folder.path().display())).collect();
    format!("target.wasm32-unknown-unknown.rustflags={}", serde_json::json!(flags))
}

/// Binding and packing take seconds, so their results are kept until cargo writes the module again.
fn is_outdated(result: &Path, source: &Path) -> bool {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    modified(result) <= modified(source)
}

/// Returns the path of the module and its glue, without their extensions.
fn bind(folder: &Path, name: &str, options: Options) -> Result<PathBuf> {
    let keep_names = !options.is_for_users();
    let compiled = folder.join(name).with_extension("wasm");
    let bound = folder.join(if keep_names { "bound-with-names" } else { "bound" }).join(name);
    let (glue, bound_wasm) = (bound.with_extension("js"), bound.with_extension("wasm"));
    if is_outdated(&bound_wasm, &compiled) {
        let mut output = Bindgen::new()
            .input_path(&compiled)
            .no_modules(true)?
            .omit_default_module_path(true)
            .remove_producers_section(true)
            .generate_output()
            .with_context(|| format!("wasm-bindgen failed on {}", compiled.display()))?;
        let wasm = output.wasm_mut().emit_wasm();
        write(&glue, output.js())?;
        // Written last, as its time vouches for both files.
        write(&bound_wasm, if keep_names { wasm } else { function_order::by_name(&wasm)? })?;
    }
    Ok(bound)
}
