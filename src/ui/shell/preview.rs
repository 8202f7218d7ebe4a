//! Shows the beginning of a long load while the rest is read.
//!
//! Every importer opens a file that is cut off, so a second worker simply opens the first part of each file.

use js_sys::Array;
use tracedrop_protocol::session::{Open, Summary};
use web_sys::File;

use crate::dom::sleep;
use crate::engine::Client;

const PATIENCE_MS: u32 = 1200;
/// A load that has come further than this by then is about to end.
const NEARLY_DONE: f32 = 0.5;
/// Of all files together; more would delay the preview and the load itself.
const MOST_BYTES: f64 = 48e6;
const MOST_FILES: usize = 100;

/// The worker that holds the beginning of `files`, unless the load is quick or a beginning makes no sense by itself.
pub async fn open_beginning(
    request: &Open,
    files: &[File],
    fraction_read: impl Fn() -> Option<f32>,
    new_client: impl Fn() -> Client,
) -> Option<(Client, Summary)> {
    sleep(PATIENCE_MS).await;
    let read = fraction_read().filter(|&fraction| fraction < NEARLY_DONE)?;
    let total: f64 = files.iter().map(|file| file.size()).sum();
    let files = &files[..files.len().min(MOST_FILES)];
    // The load's own speed tells how much of a compressed file can be read in a fraction of a second.
    let bytes = (total * f64::from(read) / 4.0).min(MOST_BYTES);
    let share = bytes / files.iter().map(|file| file.size()).sum::<f64>();
    let beginning = |file: &File| {
        let part = file.slice_with_f64_and_f64(0.0, (file.size() * share).ceil()).ok()?;
        File::new_with_blob_sequence(&Array::of1(&part), &file.name()).ok()
    };
    let beginnings = files.iter().map(beginning).collect::<Option<Vec<_>>>()?;
    let client = new_client();
    let summary = client.open(request, &beginnings, drop).await.ok()?.summary;
    summary.runs.iter().any(|run| run.range.is_some()).then_some((client, summary))
}
