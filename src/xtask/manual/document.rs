//! One Markdown file, with its headings' anchors and its links' targets worked out as GitHub does.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::workspace::read_text;

pub struct Document {
    /// From the project's root, with forward slashes.
    pub path: String,
    pub text: String,
}

pub struct Heading {
    pub title: String,
    pub anchor: String,
}

/// Where a link or a picture points.
#[derive(Debug, PartialEq)]
pub enum Target {
    Web,
    /// `path` is from the project's root. `anchor` is empty for the top of the file.
    File {
        path: String,
        anchor: String,
    },
}

impl Document {
    pub fn read(root: &Path, path: String) -> Result<Self> {
        Ok(Self { text: read_text(&root.join(&path))?, path })
    }

    pub fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    pub fn headings(&self) -> Vec<Heading> {
        let mut headings = Vec::new();
        let mut uses = HashMap::<String, usize>::new();
        let mut events = self.events();
        while events.any(|event| matches!(event, Event::Start(Tag::Heading { .. }))) {
            let inside = events.by_ref().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
            let title: String = inside
                .filter_map(|event| match event {
                    Event::Text(text) | Event::Code(text) => Some(text.into_string()),
                    _ => None,
                })
                .collect();
            let mut anchor = title.to_lowercase().replace(' ', "-");
            anchor.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
            let earlier = *uses.entry(anchor.clone()).and_modify(|count| *count += 1).or_default();
            headings.push(Heading { title, anchor: if earlier == 0 { anchor } else { format!("{anchor}-{earlier}") } });
        }
        headings
    }

    pub fn target(&self, address: &str) -> Target {
        if address.contains("://") {
            return Target::Web;
        }
        let (relative, anchor) = address.split_once('#').unwrap_or((address, ""));
        let mut parts: Vec<_> = self.path.split('/').collect();
        if !relative.is_empty() {
            parts.pop();
        }
        for part in relative.split('/').filter(|part| !["", "."].contains(part)) {
            if part != ".." || parts.pop().is_none() {
                parts.push(part);
            }
        }
        Target::File { path: parts.join("/"), anchor: anchor.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::{Document, Target};

    #[test]
    fn anchors_lose_punctuation_and_repeats_are_numbered() {
        let text = "# PyTorch's `perf.data`, and I/O\n## Limits\n\n    # a comment\n## Limits".into();
        let headings = Document { path: "a.md".into(), text }.headings();
        let anchors: Vec<_> = headings.iter().map(|heading| &heading.anchor).collect();
        assert_eq!(anchors, ["pytorchs-perfdata-and-io", "limits", "limits-1"]);
    }

    #[test]
    fn links_are_relative_to_their_file() {
        let document = Document { path: "docs/a.md".into(), text: String::new() };
        let file = |path: &str, anchor: &str| Target::File { path: path.into(), anchor: anchor.into() };
        assert_eq!(document.target("#top"), file("docs/a.md", "top"));
        assert_eq!(document.target("b.md#end"), file("docs/b.md", "end"));
        assert_eq!(document.target("../README.md"), file("README.md", ""));
        assert_eq!(document.target("https://example.org/#a"), Target::Web);
    }
}
