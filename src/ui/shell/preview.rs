//! Shows the beginning of a long load while the rest is read.
//!
//! Every importer opens a file that is cut off, so a second worker simply opens the first part of each file.

use js_sys::Array;
use tracedrop_protocol::session::{Open, Summary};
use web_sys::File;

use crate::dom::prelude::*;
use crate::dom::sleep;
use crate::engine::Client;
use crate::share::{Investigation, SavedView};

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

/// The path and the size of each file.
type FileList = Vec<(String, f64)>;

fn file_list(paths: &[String], files: &[File]) -> FileList {
    paths.iter().cloned().zip(files.iter().map(|file| file.size())).collect()
}

/// What the user does on a preview. It goes on to the whole files, also if their load is cancelled and tried again.
#[derive(Clone, Copy)]
pub struct PreviewWork {
    /// With the view as the preview first showed it.
    begun: Signal<Option<(FileList, SavedView)>>,
    done: Signal<Option<(FileList, SavedView)>>,
}

impl Default for PreviewWork {
    fn default() -> Self {
        Self { begun: transient(None), done: transient(None) }
    }
}

impl PreviewWork {
    pub fn begin(self, preview: Option<Investigation>, paths: &[String], files: &[File]) {
        let Some(preview) = preview else { return };
        self.begun.set(Some((file_list(paths, files), preview.capture())));
        if let Some(earlier) = self.done.get_clone().filter(|(list, _)| *list == file_list(paths, files)) {
            drop(preview.show_previewed(earlier.1));
        }
    }

    pub fn end(self, preview: Option<Investigation>) {
        let Some(((list, first), mut last)) = self.begun.take().zip(preview.map(Investigation::capture)) else {
            return;
        };
        // A zoom and clocks that the user left alone fit only the beginning.
        last.zoom.take_if(|zoom| Some(&*zoom) == first.zoom.as_ref());
        last.clocks.retain(|clock| !first.clocks.contains(clock));
        if (SavedView { zoom: None, clocks: Vec::new(), ..first }) != last {
            self.done.set(Some((list, last)));
        }
    }

    pub fn take_for(self, paths: &[String], files: &[File]) -> Option<SavedView> {
        self.done.update(|done| done.take_if(|(list, _)| *list == file_list(paths, files))).map(|(_, view)| view)
    }
}
