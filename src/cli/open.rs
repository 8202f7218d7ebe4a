//! Opens the paths that a command names.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use clap::Args;
use futures_lite::future::block_on;
use tracedrop_base::{Problem, Role, format};
use tracedrop_engine::Engine;
use tracedrop_engine::native::{NativeHost, files_at};
use tracedrop_model::Bytes;
use tracedrop_protocol::mesh::{Counting, DescribeMesh};
use tracedrop_protocol::session::Summary;

use crate::terminal::{printable, warn};

/// A folder may hold thousands of other files.
const MOST_SKIPPED_NAMED: usize = 5;

#[derive(Args)]
pub struct Inputs {
    /// Files, folders or archives
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Args)]
pub struct Settings {
    /// Supply what a file does not say; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pairs: Vec<(String, String)>,
}

fn setting(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).context("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub fn read_paths<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<Vec<(String, Bytes)>> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(files_at(path).with_context(|| format!("Cannot open {}", printable(&path.to_string_lossy())))?);
    }
    Ok(files)
}

impl Inputs {
    pub fn open(&self) -> Result<(Rc<Engine>, Summary)> {
        self.settings.open(read_paths(&self.paths)?)
    }
}

impl Settings {
    pub fn open(&self, files: Vec<(String, Bytes)>) -> Result<(Rc<Engine>, Summary)> {
        let engine = Engine::new(NativeHost::default());
        let opened = block_on(engine.open(files, self.pairs.iter().cloned().collect(), |_| {}));
        if let Some(error) = opened.error {
            bail!(error);
        }
        // Only the files can show that a mesh's size or frame does not fit them.
        for run in opened.summary.runs.iter().filter(|run| run.has_mesh && !self.pairs.is_empty()) {
            block_on(engine.ask(DescribeMesh { run: run.id, counting: Counting::Physical }))?;
        }
        Ok((engine, opened.summary))
    }
}

pub fn describe_problem(problem: &Problem) -> String {
    let place = problem.first_offset.map(|offset| format!(", first at byte {offset}")).unwrap_or_default();
    format!("{} ({}{place}): {}", problem.kind, format::counted(problem.count, "time"), problem.message)
}

/// Tells on standard error what was not read, or not read whole.
pub fn warn_of_problems(summary: &Summary) {
    let mut skipped = 0;
    for source in &summary.sources {
        skipped += usize::from(matches!(source.role, Role::Skipped(_)));
        match &source.role {
            Role::Skipped(reason) if skipped <= MOST_SKIPPED_NAMED => {
                warn(&format!("{}: skipped: {reason}", source.name))
            }
            Role::Unreadable(cause) => warn(&format!("{}: unreadable: {cause}", source.name)),
            _ => {}
        }
        source.problems.iter().for_each(|problem| warn(&format!("{}: {}", source.name, describe_problem(problem))));
    }
    if skipped > MOST_SKIPPED_NAMED {
        warn(&format!("{skipped} files were skipped in all; `tracedrop report` lists them"));
    }
}
