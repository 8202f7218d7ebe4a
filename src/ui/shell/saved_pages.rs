//! Finds the saved pages among picked files. Each is loaded by itself, so that its notes are the same whatever comes with it.

use std::collections::BTreeSet;

use js_sys::Uint8Array;
use tracedrop_base::saved::is_page;
use tracedrop_protocol::session::SourceInfo;
use wasm_bindgen_futures::JsFuture;

use super::files::PickedFile;

/// The view and the files come before the style and the script, so they start well within this.
const HEAD_BYTES: i32 = 16 << 10;

async fn is_saved_page(picked: &PickedFile) -> bool {
    // To look into each of thousands of files would take seconds.
    if !picked.path.to_ascii_lowercase().contains(".htm") {
        return false;
    }
    let Ok(head) = picked.file.slice_with_i32_and_i32(0, HEAD_BYTES) else { return false };
    JsFuture::from(head.array_buffer()).await.is_ok_and(|head| is_page(&Uint8Array::new(&head).to_vec()))
}

/// The path of the saved page, if there is one.
pub async fn find_page(picked: &[PickedFile]) -> Option<String> {
    for file in picked {
        if is_saved_page(file).await {
            return Some(file.path.clone());
        }
    }
    None
}

/// The names of those of the `added` files that came out of the saved page among `picked`. They are under no picked path.
pub fn files_of_page<'a>(added: impl Iterator<Item = &'a SourceInfo>, picked: &[PickedFile]) -> Vec<String> {
    let paths = BTreeSet::from_iter(picked.iter().map(|file| &*file.path));
    added.filter(|it| !it.paths().any(|path| paths.contains(path))).map(|it| it.name.clone()).collect()
}

/// The files to load together. The first saved page goes with the other files, and each further one by itself.
pub async fn with_pages_apart(picked: Vec<PickedFile>) -> Vec<Vec<PickedFile>> {
    let (mut loads, mut has_page) = (vec![Vec::new()], false);
    for file in picked {
        if is_saved_page(&file).await && std::mem::replace(&mut has_page, true) {
            loads.push(vec![file]);
        } else {
            loads[0].push(file);
        }
    }
    loads
}
