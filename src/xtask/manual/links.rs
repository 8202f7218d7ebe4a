//! Checks that the docs' links lead somewhere, and that a reader can find every page.

use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Tag};

use super::document::{Document, Target};
use super::{chapters, listed_in_tables};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn broken_links(document: &Document) -> Vec<String> {
    let has_anchor = |path, anchor: &str| {
        Document::read(&root(), path).is_ok_and(|target| target.headings().iter().any(|it| it.anchor == anchor))
    };
    let is_broken = |address: &str| match document.target(address) {
        Target::Web => false,
        Target::File { path, anchor } if anchor.is_empty() => !root().join(path).exists(),
        Target::File { path, anchor } => !has_anchor(path, &anchor),
    };
    let broken = document.events().filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) if is_broken(&dest_url) => {
            Some(format!("{}: {dest_url}", document.path))
        }
        _ => None,
    });
    broken.collect()
}

#[test]
fn no_link_or_anchor_is_broken() {
    let mut documents = chapters(&root()).unwrap();
    documents.extend(["CONTRIBUTING.md", "CHANGELOG.md"].map(|path| Document::read(&root(), path.into()).unwrap()));
    assert_eq!(documents.iter().flat_map(broken_links).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_missing_file_picture_or_heading_is_found() {
    let text = "[a](sql.md#sql) [b](gone.md) ![c](gone.png) [d](sql.md#gone)".into();
    let broken = broken_links(&Document { path: "docs/x.md".into(), text });
    assert_eq!(broken, ["docs/x.md: gone.md", "docs/x.md: gone.png", "docs/x.md: sql.md#gone"]);
}

#[test]
fn the_readme_lists_every_page() {
    let chapters = chapters(&root()).unwrap();
    let listed = listed_in_tables(&chapters[0]);
    let unlisted =
        chapters[1..].iter().map(|chapter| chapter.path.as_str()).filter(|it| !listed.contains(&(*it).into()));
    assert_eq!(unlisted.collect::<Vec<_>>(), [""; 0]);
}
