//! Renders README.md and docs/ as one HTML file with no script, so that the browser's own search covers the whole manual.

mod document;
#[cfg(test)]
mod links;

use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use pulldown_cmark::html::push_html;
use pulldown_cmark::{Event, Tag, TagEnd};

use self::document::{Document, Target};
use crate::page::inline;
use crate::workspace::{files_under, read};

const README: &str = "README.md";

/// The contents of the `html` element, which www/loader.js puts in place of the app's.
pub fn html(root: &Path, style: &str) -> Result<String> {
    let chapters = chapters(root)?;
    let (mut contents, mut articles) = (String::new(), String::new());
    for chapter in &chapters {
        let id = element_id(&chapter.path, "");
        let first = chapter.headings().into_iter().next().with_context(|| format!("{} has no title", chapter.path))?;
        let link = [markup(format!("<a href=\"#{id}\">")), Event::Text(first.title.into()), markup("</a>".into())];
        push_html(&mut contents, link.into_iter());
        articles += &format!("<article id=\"{id}\">{}</article>", render(root, chapter)?);
    }
    let (style, _) = inline("style", style)?;
    Ok(format!(
        "<title>Tracedrop manual</title>\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">{style}\
         <nav aria-label=\"Contents\">{contents}</nav><main>{articles}</main>"
    ))
}

/// The README, then the pages of docs/ in the order that its tables list them.
fn chapters(root: &Path) -> Result<Vec<Document>> {
    let readme = Document::read(root, README.into())?;
    let listed = listed_in_tables(&readme);
    let mut paths: Vec<_> = files_under(&root.join("docs"))?.iter().map(|name| format!("docs/{name}")).collect();
    paths.retain(|path| is_chapter(path));
    paths.sort_by_key(|path| listed.iter().position(|listed| listed == path).unwrap_or(usize::MAX));
    [Ok(readme)].into_iter().chain(paths.into_iter().map(|path| Document::read(root, path))).collect()
}

fn listed_in_tables(document: &Document) -> Vec<String> {
    let (mut paths, mut is_in_table) = (Vec::new(), false);
    for event in document.events() {
        match event {
            Event::Start(Tag::Table(_)) | Event::End(TagEnd::Table) => is_in_table = !is_in_table,
            Event::Start(Tag::Link { dest_url, .. }) if is_in_table => {
                if let Target::File { path, .. } = document.target(&dest_url) {
                    paths.push(path);
                }
            }
            _ => {}
        }
    }
    paths
}

fn is_chapter(path: &str) -> bool {
    path == README || (path.starts_with("docs/") && path.ends_with(".md"))
}

/// A chapter's id is its file's name, such as `flame-graph`. The page's help relies on that.
fn element_id(path: &str, anchor: &str) -> String {
    let name = path.trim_start_matches("docs/").trim_end_matches(".md");
    if anchor.is_empty() { name.into() } else { format!("{name}.{anchor}") }
}

fn render(root: &Path, chapter: &Document) -> Result<String> {
    let mut anchors = chapter.headings().into_iter().map(|heading| element_id(&chapter.path, &heading.anchor));
    let (mut events, mut rendered) = (chapter.events(), Vec::new());
    while let Some(mut event) = events.next() {
        match &mut event {
            Event::Start(Tag::Heading { id, .. }) => *id = anchors.next().map(Into::into),
            // The README's pictures are in the guides too, and a second copy would only add to the page's size.
            Event::Start(Tag::Image { .. }) if chapter.path == README => {
                events.find(|event| *event == Event::End(TagEnd::Image));
                continue;
            }
            Event::Start(Tag::Image { dest_url, .. }) => {
                if let Target::File { path, .. } = chapter.target(dest_url) {
                    let extension = path.rsplit('.').next().unwrap_or_default();
                    *dest_url = data_url(&format!("image/{extension}"), &root.join(&path))?.into();
                }
            }
            Event::Start(Tag::Link { dest_url, .. }) => match chapter.target(dest_url) {
                Target::Web => {}
                Target::File { path, anchor } if is_chapter(&path) => {
                    *dest_url = format!("#{}", element_id(&path, &anchor)).into();
                }
                Target::File { path, .. } => event = markup(link_to_file(root, &path)?),
            },
            Event::Html(html) | Event::InlineHtml(html) if !html.starts_with("<!--") => {
                event = Event::Text(html.clone());
            }
            _ => {}
        }
        rendered.push(event);
    }
    let mut html = String::new();
    push_html(&mut html, rendered.into_iter());
    Ok(html)
}

/// The start tag of a link that saves a recipe. The project's other files are not shipped, so links to them are inert.
fn link_to_file(root: &Path, path: &str) -> Result<String> {
    Ok(match path.strip_prefix("docs/recipes/") {
        Some(name) => format!("<a download=\"{name}\" href=\"{}\">", data_url("text/plain", &root.join(path))?),
        None => format!("<a title=\"{path} in Tracedrop's source\">"),
    })
}

fn data_url(media_type: &str, file: &Path) -> Result<String> {
    Ok(format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(read(file)?)))
}

fn markup(html: String) -> Event<'static> {
    Event::InlineHtml(html.into())
}
