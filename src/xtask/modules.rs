//! Compiles the two WebAssembly modules and binds them to JavaScript.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use wasm_bindgen_cli_support::Bindgen;

use crate::package::Options;
use crate::workspace::{Workspace, read, read_text, run, write};

/// The cargo arguments that select both modules. One call compiles their shared crates once.
pub const SELECTION: &str = "--target wasm32-unknown-unknown --package tracedrop-worker --package tracedrop-ui";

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
    let (profile, folder) = if options.dev { ("dev", "debug") } else { ("release", "release") };
    run(&mut workspace.command(&format!("cargo build --profile {profile} {SELECTION}")))?;
    let folder = workspace.target.join("wasm32-unknown-unknown").join(folder);
    Ok(Modules { ui: bind(&folder, "tracedrop_ui", options)?, worker: bind(&folder, "tracedrop_worker", options)? })
}

/// Binding and compressing take seconds, so the result is kept until cargo writes the module again.
fn bind(folder: &Path, name: &str, options: Options) -> Result<Module> {
    let keep_names = options.dev || options.names;
    let compiled = folder.join(name).with_extension("wasm");
    let bound = folder.join(if keep_names { "bound-with-names" } else { "bound" }).join(name);
    let (glue, gzipped_wasm) = (bound.with_extension("js"), bound.with_extension("wasm.gz"));

    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if modified(&glue) <= modified(&compiled) {
        let mut output = Bindgen::new()
            .input_path(&compiled)
            .no_modules(true)?
            .omit_default_module_path(true)
            .remove_name_section(!keep_names)
            .remove_producers_section(true)
            .generate_output()
            .with_context(|| format!("wasm-bindgen failed on {}", compiled.display()))?;
        write(&gzipped_wasm, options.gzip(&output.wasm_mut().emit_wasm())?)?;
        // Written last, as its time vouches for both files.
        write(&glue, output.js())?;
    }
    Ok(Module { glue: read_text(&glue)?, gzipped_wasm: read(&gzipped_wasm)? })
}
