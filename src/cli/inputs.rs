//! Opens the paths that a command names, with the symbols that this machine has for them.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueHint};
use futures_lite::future::block_on;
use tracedrop_base::{Problem, Role, Settings, format};
use tracedrop_engine::Engine;
use tracedrop_engine::native::NativeHost;
use tracedrop_protocol::domain::CheckSettings;
use tracedrop_protocol::session::{Opened, SourceInfo, Summary};

use crate::files::Files;
use crate::local;
use crate::progress::with_bar;
use crate::terminal::warn;

/// A folder may hold thousands of other files.
const MOST_SKIPPED_NAMED: usize = 5;

#[derive(Args)]
pub struct Inputs {
    /// Files, folders or archives; - is standard input
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
pub struct Options {
    /// Binaries, debug files or symbol lists, or a folder or archive of them; may be repeated
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    symbols: Vec<PathBuf>,
    /// Do not search this machine for the recorded programs' symbols and sources
    #[arg(long)]
    pub no_local_symbols: bool,
    /// Supply what a file does not say; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    settings: Vec<(String, String)>,
}

fn setting(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).context("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub struct Session {
    pub engine: Rc<Engine>,
    /// It leaves out the symbol files that were offered and not needed.
    pub summary: Summary,
    /// Those that were named, and those that were found.
    pub files: Files,
}

impl Inputs {
    pub fn open(&self) -> Result<Session> {
        self.options.open(Files::read(&self.paths)?, &self.options.read_symbols()?)
    }
}

fn summary_of(opened: Opened) -> Result<Summary> {
    match opened.error {
        Some(error) => bail!(error),
        None => Ok(opened.summary),
    }
}

/// A folder of binaries mostly holds others than the recorded ones too, and that is no news.
fn hide_spare(summary: &mut Summary, offered: &Files) {
    let is_unused = |source: &SourceInfo| matches!(source.role, Role::Skipped(_));
    let is_used = |name: &str| summary.sources.iter().any(|it| !is_unused(it) && it.file_name() == name);
    // A file that was refused as another build is news, unless the right one is there too.
    let is_spare = |source: &SourceInfo| {
        is_unused(source) && offered.holds(&source.name) && (source.problems.is_empty() || is_used(source.file_name()))
    };
    summary.sources = summary.sources.iter().filter(|source| !is_spare(source)).cloned().collect();
}

/// glibc keeps what a thread has freed for that thread. The pool's threads are done, so it would lie unused.
/// An analysis makes a few large lists, and glibc returns those when they are freed only if its threshold is fixed.
fn return_free_memory_from_now_on() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: neither touches memory that is in use.
    unsafe {
        libc::malloc_trim(0);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
    }
}

impl Options {
    pub fn settings(&self) -> Settings {
        self.settings.iter().cloned().collect()
    }

    pub fn read_symbols(&self) -> Result<Files> {
        Files::read(&self.symbols)
    }

    pub fn open(&self, mut files: Files, symbols: &Files) -> Result<Session> {
        let engine = Engine::new(NativeHost::default());
        let open =
            |files: &Files| with_bar("Opening", |report| engine.open(files.contents.clone(), self.settings(), report));
        files.append(symbols.clone());
        let mut summary = summary_of(open(&files))?;
        let found = if self.no_local_symbols { Files::default() } else { local::find_symbols(&engine.trace(), &files) };
        if !found.contents.is_empty() {
            summary = open(&found).summary;
        }
        [symbols, &found].into_iter().for_each(|offered| hide_spare(&mut summary, offered));
        block_on(engine.ask(CheckSettings))?;
        files.append(found);
        return_free_memory_from_now_on();
        Ok(Session { engine, summary, files })
    }

    /// Makes `files` what the session is compared with, and describes them.
    pub fn open_baseline(&self, engine: &Engine, mut files: Files, symbols: &Files) -> Result<Summary> {
        let open = |files: &Files| with_bar("Opening", |report| engine.open_baseline(files.contents.clone(), report));
        files.append(symbols.clone());
        let mut both = summary_of(open(&files))?;
        let searched = engine.trace().baseline.clone().filter(|_| !self.no_local_symbols);
        let found = searched.map(|baseline| local::find_symbols(&baseline, &files)).unwrap_or_default();
        if !found.contents.is_empty() {
            both = open(&found).summary;
        }
        let mut summary = *both.baseline.context("the base holds no recording")?;
        [symbols, &found].into_iter().for_each(|offered| hide_spare(&mut summary, offered));
        Ok(summary)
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
