//! The page that `open` serves and `export` saves: the single file that `./run build` writes.

use std::borrow::Cow;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueHint};

#[cfg(feature = "page")]
const BUILT_IN: Option<&str> = Some(include_str!("../../pkg/tracedrop.html"));
#[cfg(not(feature = "page"))]
const BUILT_IN: Option<&str> = None;

/// Landmarks that src/xtask/page.rs writes. Data goes in before the style, so that it is near the start of the file.
const STYLE_START: &str = r#"<style id="own-style">"#;
const EXAMPLE_START: &str = r#"<script type="application/octet-stream" data-asset="examples/"#;
const MANUAL_START: &str = r#"<script type="application/octet-stream" data-asset="manual.html""#;
const NO_REQUESTS: &str = "connect-src 'none'";

#[derive(Args)]
pub struct PageOption {
    /// This release's tracedrop.html, for a command that was built without the page
    #[arg(long, value_name = "FILE", env = "TRACEDROP_PAGE", value_hint = ValueHint::FilePath)]
    page: Option<PathBuf>,
}

/// The page's HTML, cut in two where data can be put in.
pub struct Page {
    pub before: String,
    pub after: String,
}

impl PageOption {
    pub fn load(&self) -> Result<Page> {
        let html: Cow<str> = match &self.page {
            Some(path) => fs::read_to_string(path).with_context(|| format!("Cannot open {}", path.display()))?.into(),
            None => BUILT_IN.map(Cow::from).context(concat!(
                "This command was built without the page. Download tracedrop.html from release ",
                env!("CARGO_PKG_VERSION"),
                ", or build it with ./run build, and name it with --page FILE or in TRACEDROP_PAGE."
            ))?,
        };
        // A saved page would bring its own files along.
        let is_bare = |(before, _): &(&str, &str)| before.contains(NO_REQUESTS) && !before.contains("<script");
        let parts = html.find(STYLE_START).map(|place| html.split_at(place)).filter(is_bare);
        let (before, after) = parts.context("The file that --page names is not a release's tracedrop.html.")?;
        Ok(Page { before: before.to_owned(), after: after.to_owned() })
    }
}

impl Page {
    pub fn without_examples_and_manual(self) -> Self {
        let is_left_out = |line: &str| line.starts_with(EXAMPLE_START) || line.starts_with(MANUAL_START);
        let lines = self.after.split_inclusive('\n').filter(|line| !is_left_out(line));
        Self { after: lines.collect(), ..self }
    }

    /// Lets the page read from the server that it came from, and still from nowhere else.
    pub fn with_own_requests(self) -> Self {
        Self { before: self.before.replace(NO_REQUESTS, "connect-src 'self'"), ..self }
    }
}
