//! Compiles the two WebAssembly modules and binds them to JavaScript.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use wasm_bindgen_cli_support::Bindgen;

use crate::function_order;
use crate::package::Options;
use crate::workspace::{Workspace, read, read_text, run, write};

/// The cargo arguments that select both modules. One call compiles their shared crates once.
pub const SELECTION: &str = "--target wasm32-unknown-unknown --package tracedrop-worker --package tracedrop-ui";

const BOUND_WITH_NAMES: &str = "bound-with-names";

pub struct Module {
    /// A classic script that defines `wasm_bindgen`.
    pub glue: String,
    pub gzipped_wasm: Vec<u8>,
}

pub struct Modules {
    pub ui: Module,
    pub worker: Module,
}

pub fn build(workspace: &Workspace, options: Options) -> Result<Modules> {
    let (profile, folder) = if options.dev { ("dev", "debug") } else { ("page", "page") };
    let mut cargo = workspace.command(&format!("cargo build --profile {profile} {SELECTION}"));
    run(cargo.args((!options.dev).then(without_own_paths).map(|setting| format!("--config={setting}"))))?;
    let folder = workspace.target.join("wasm32-unknown-unknown").join(folder);
    Ok(Modules { ui: bind(&folder, "tracedrop_ui", options)?, worker: bind(&folder, "tracedrop_worker", options)? })
}

/// Builds the damage tests' module with overflow checks. Returns the path of its two files, without their extensions.
pub fn build_damage_tests(workspace: &Workspace) -> Result<PathBuf> {
    run(&mut workspace.command(&format!("cargo build {SELECTION} --example damage")))?;
    let folder = workspace.target.join("wasm32-unknown-unknown/debug/examples");
    bind(&folder, "damage", Options { dev: true, names: false })?;
    Ok(folder.join(BOUND_WITH_NAMES).join("damage"))
}

/// Panic messages name their source files, which would put the builder's home folder into every page.
fn without_own_paths() -> String {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let registries = home.and_then(|home| fs::read_dir(home.join("registry/src")).ok()).into_iter().flatten().flatten();
    let flags: Vec<_> = registries.map(|folder| format!("--remap-path-prefix={}=", folder.path().display())).collect();
    format!("target.wasm32-unknown-unknown.rustflags={}", serde_json::json!(flags))
}

/// Binding and compressing take seconds, so the result is kept until cargo writes the module again.
fn bind(folder: &Path, name: &str, options: Options) -> Result<Module> {
    let keep_names = !options.is_for_users();
    let compiled = folder.join(name).with_extension("wasm");
    let bound = folder.join(if keep_names { BOUND_WITH_NAMES } else { "bound" }).join(name);
    let (glue, gzipped_wasm) = (bound.with_extension("js"), bound.with_extension("wasm.gz"));

    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if modified(&glue) <= modified(&compiled) {
        let mut output = Bindgen::new()
            .input_path(&compiled)
            .no_modules(true)?
            .omit_default_module_path(true)
            .remove_producers_section(true)
            .generate_output()
            .with_context(|| format!("wasm-bindgen failed on {}", compiled.display()))?;
        let wasm = output.wasm_mut().emit_wasm();
        write(&gzipped_wasm, options.gzip(&if keep_names { wasm } else { function_order::by_name(&wasm)? })?)?;
        // Written last, as its time vouches for both files.
        write(&glue, output.js())?;
    }
    Ok(Module { glue: read_text(&glue)?, gzipped_wasm: read(&gzipped_wasm)? })
}
