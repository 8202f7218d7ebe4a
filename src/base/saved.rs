//! The version and the landmarks of a saved page, which the page writes and the importer reads.

use crate::Failure;

/// Of everything that users save. A new optional field needs no new version.
pub const VERSION: u64 = 2;

/// The line of a saved page after which its view and its files follow.
pub const BLOCK_START: &str = r#"<script type="application/octet-stream" id="tracedrop-saved">"#;
pub const BLOCK_END: &str = "</script>";

pub fn starts_block(line: &[u8]) -> bool {
    line.trim_ascii() == BLOCK_START.as_bytes()
}

/// Whether a file that starts with `head` is a saved page.
pub fn is_page(head: &[u8]) -> bool {
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    head.starts_with(b"<") && head.split(|&byte| byte == b'\n').any(starts_block)
}

pub fn check_version(version: Option<u64>) -> Result<(), Failure> {
    match version {
        Some(1..=VERSION) => Ok(()),
        Some(later @ 3..) => Err(Failure::new(format!(
            "it was saved by a later Tracedrop, in format {later}, and this one reads up to format {VERSION}"
        ))),
        _ => Err(Failure::new("it is damaged or cut off")),
    }
}
