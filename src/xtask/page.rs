//! Fills in index.html, under a Content-Security-Policy that allows only what was filled in.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

pub struct Page {
    pub template: String,
    pub style: String,
    pub script: String,
    /// www/loader.js shows the manual in this page, so the policy must allow its style too.
    pub manual_style: String,
    pub assets: Vec<Asset>,
}

/// A file that www/loader.js reads by name.
pub struct Asset {
    pub name: String,
    /// With zstd for the two large modules, and otherwise with gzip.
    pub packed: Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum Form {
    /// Assets are inside the page, which makes no request at all.
    SingleFile,
    /// Assets are files beside the page, fetched when needed.
    Site,
}

impl Asset {
    /// Named by content, so that a cache never pairs a page with another build's module.
    /// It does not end in `.gz`, which some hosts would have the browser inflate.
    pub fn url(&self) -> String {
        format!("assets/{:.16x}.bin", Sha256::digest(&self.packed))
    }

    fn block(&self, form: Form) -> String {
        let name = self.name.replace('&', "&amp;").replace('"', "&quot;");
        let tag = format!(r#"<script type="application/octet-stream" data-asset="{name}""#);
        match form {
            Form::SingleFile => format!("{tag} data-base64=\"{}\"></script>\n", BASE64_STANDARD.encode(&self.packed)),
            Form::Site => format!("{tag} data-url=\"{}\"></script>\n", self.url()),
        }
    }
}

impl Page {
    pub fn html(&self, form: Form) -> Result<String> {
        let assets = self.assets.iter().map(|asset| asset.block(form)).collect();
        let ((style, _), (script, _)) = (inline("style", &self.style)?, inline("script", &self.script)?);
        fill(self.frame(form)?, [("saved", String::new()), ("style", style), ("script", script), ("assets", assets)])
    }

    /// With only the policy filled in. www/loader.js fills the other slots when the user saves a page.
    pub fn frame(&self, form: Form) -> Result<String> {
        let ((_, style_source), (_, script_source)) = (inline("style", &self.style)?, inline("script", &self.script)?);
        let (_, manual_style_source) = inline("style", &self.manual_style)?;
        let (connect_source, worker_source) = match form {
            Form::SingleFile => ("'none'", "blob:"),
            Form::Site => ("'self'", "blob: 'self'"),
        };
        let policy = format!(
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; \
             script-src {script_source} 'wasm-unsafe-eval'; style-src {style_source} {manual_style_source}; \
             worker-src {worker_source}; img-src data: blob:; connect-src {connect_source}; \
             base-uri 'none'; form-action 'none'\" />"
        );
        let html = self.template.split_inclusive('\n').filter(|line| !line.contains("data-template-only")).collect();
        fill(html, [("policy", policy)])
    }
}

fn fill(mut html: String, slots: impl IntoIterator<Item = (&'static str, String)>) -> Result<String> {
    for (slot, contents) in slots {
        let marker = format!("<!-- {slot} -->");
        ensure!(html.contains(&marker), "index.html has no {marker}");
        html = html.replacen(&marker, &contents, 1);
    }
    Ok(html)
}

/// An inline element, and the policy source that allows it.
pub fn inline(tag: &str, text: &str) -> Result<(String, String)> {
    // The browser hashes the text after it has normalised line ends. Indentation would only add to the download.
    let text = text.lines().map(str::trim_start).collect::<Vec<_>>().join("\n");
    for ending in [&format!("</{tag}"), "<!--"] {
        ensure!(!text.to_ascii_lowercase().contains(ending), "the page's {tag} holds `{ending}`, so cannot be inlined");
    }
    // With one other character, a browser's developer tools take twice as long to keep their copy of the page.
    ensure!(text.is_ascii(), "the page's {tag} has a character that is not ASCII; write it as an escape");
    let source = format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(&text)));
    Ok((format!("<{tag} id=\"own-{tag}\">{text}</{tag}>"), source))
}

#[cfg(test)]
mod tests {
    use super::inline;

    #[test]
    fn line_ends_do_not_change_the_hash() {
        // printf 'a\nb' | openssl dgst -sha256 -binary | base64
        let expected = "'sha256-fhj3NzEbLcOy8mndeDlrA1HxT7Zu+oefdoyyMYGIPHg='";
        assert_eq!(
            inline("style", "a\r\nb").unwrap(),
            ("<style id=\"own-style\">a\nb</style>".into(), expected.into())
        );
    }

    #[test]
    fn text_that_would_end_its_element_is_refused() {
        assert!(inline("script", "'</SCRIPT>'").is_err());
    }
}
