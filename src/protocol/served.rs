//! How `tracedrop open` tells the page of its files, and how the page tells the worker.

use serde::Deserialize;

/// The id of the element in the served page that holds a [`ServedFiles`] as JSON.
pub const LIST_ID: &str = "tracedrop-served";

/// The page passes a served file on as an empty `File` of this media type, whose name is its size, a space and its URL.
/// A file that a user picks cannot have this type, since browsers give types by the endings of names.
pub const STAND_IN_TYPE: &str = "application/x-tracedrop-served";

#[derive(Deserialize)]
pub struct ServedFiles {
    pub files: Vec<ServedFile>,
    pub settings: Vec<(String, String)>,
}

#[derive(Deserialize)]
pub struct ServedFile {
    pub name: String,
    pub bytes: u64,
    /// Relative to the page.
    pub url: String,
}
