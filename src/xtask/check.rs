//! Every check and test, the quick ones first.

use std::process::Command;
use std::{env, path};

use anyhow::Result;

use crate::modules::{self, SELECTION};
use crate::package::{self, Options};
use crate::workspace::{Workspace, files_under, run};

pub fn everything(workspace: &Workspace) -> Result<()> {
    for words in [
        "cargo fmt --all --check",
        "node_modules/.bin/eslint --max-warnings 0",
        "node_modules/.bin/tsc",
        "node_modules/.bin/tsc --project www/tsconfig.offline.json",
        "target/tools/lint/bin/ruff check --config bench/pyproject.toml bench docs/recipes .github",
        "target/tools/lint/bin/mypy --config-file bench/pyproject.toml",
        "cargo clippy --workspace --all-targets -- --deny warnings",
        &format!("cargo clippy {SELECTION} --all-targets -- --deny warnings"),
    ] {
        run(&mut workspace.command(words))?;
    }

    // Cargo runs each crate's tests in that crate's folder, where a relative path means something else.
    let corpus = env::var_os("TRACEDROP_CORPUS").map(path::absolute).transpose()?;
    let mut tests = rust_tests(workspace)?;
    if let Some(corpus) = corpus {
        // The only tests that are ignored are those that need the corpus.
        tests.env("TRACEDROP_CORPUS", corpus).args(["--", "--include-ignored"]);
    }
    run(&mut tests)?;

    package::everything(workspace, Options::default())?;
    let browser_tests = files_under(&workspace.root.join("tests/browser"))?
        .into_iter()
        .filter(|name| name.ends_with(".test.mjs"))
        .map(|name| format!("tests/browser/{name}"));
    run(workspace.command("node --test --test-concurrency=1 --test-reporter=spec").args(browser_tests))
}

/// Builds the module with which the damage tests also run in WebAssembly, and returns the command for the Rust tests.
pub fn rust_tests(workspace: &Workspace) -> Result<Command> {
    let mut tests = workspace.command("cargo test --workspace");
    tests.env("DAMAGE_MODULE", modules::build_damage_tests(workspace)?);
    Ok(tests)
}
