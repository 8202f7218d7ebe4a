//! The licences of everything that is compiled into the page, or into the native command.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::workspace::{Workspace, files_under, output, read};

const HEADING: &str = "Tracedrop is under the MIT licence or the Apache licence 2.0, at your option.
It holds SQLite, which is in the public domain, and the libraries below.";

/// Each library with its licence's name, then each distinct text once, under the libraries that carry it.
/// `selection` is Cargo's options for the packages, and `platform` their target.
pub fn notice(workspace: &Workspace, selection: &str, platform: &str) -> Result<String> {
    let tree = format!("cargo tree {selection} --edges normal,no-proc-macro --prefix none --format {{p}}");
    let tree = output(&mut workspace.command(&tree))?;
    let used: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata = &format!("cargo metadata --format-version 1 --filter-platform {platform}");
    let metadata: Value = serde_json::from_str(&output(&mut workspace.command(metadata))?)?;

    let mut notice = format!("{HEADING}\n\n");
    let mut texts = BTreeMap::<String, Vec<String>>::new();
    let mut add_texts = |folder: &Path, owner: &str| -> Result<()> {
        for file in files_under(folder)?.iter().filter(|file| is_licence(file)) {
            let text = String::from_utf8_lossy(&read(&folder.join(file))?).trim().replace("\r\n", "\n");
            texts.entry(text).or_default().push(owner.to_owned());
        }
        Ok(())
    };
    for package in metadata["packages"].as_array().context("cargo listed no packages")? {
        let text = |key: &str| package[key].as_str().unwrap_or_default();
        let library = format!("{} v{}", text("name"), text("version"));
        if used.contains(&*library) {
            writeln!(notice, "{library}: {} {}", text("license"), text("repository"))?;
            add_texts(Path::new(text("manifest_path")).parent().context("a manifest has no folder")?, &library)?;
        }
    }
    for own in ["LICENSE-MIT", "LICENSE-APACHE"] {
        texts
            .entry(String::from_utf8(read(&workspace.root.join(own))?)?.trim().into())
            .or_default()
            .push("Tracedrop".into());
    }
    for (text, owners) in texts {
        write!(notice, "\n{}\n{}\n\n{text}\n", "=".repeat(80), owners.join(", "))?;
    }
    Ok(notice)
}

/// At the top of a crate, or one folder down, where a crate keeps the C library that it wraps.
fn is_licence(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default().to_ascii_uppercase();
    path.matches('/').count() <= 1
        && ["LICENSE", "LICENCE", "NOTICE", "UNLICENSE"].iter().any(|start| name.starts_with(start))
}
