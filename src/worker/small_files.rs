//! Reads many small files at once. A read costs a browser far more than the bytes of a small file do.

use js_sys::Array;
use tracedrop_model::{Bytes, Host};
use web_sys::Blob;

use crate::blob::{BrowserBlob, bytes_of};
use crate::host::BrowserHost;

const SMALL_BYTES: f64 = 256e3;
/// Fewer are left where they are.
const FILES_PER_READ: usize = 64;
/// Of all the files that are copied into memory.
const MOST_BYTES: f64 = 128e6;

/// The contents of `files`, in their order.
pub async fn contents(files: Vec<Blob>) -> Vec<Bytes> {
    let mut contents: Vec<_> = files.iter().map(bytes_of).collect();
    // The stand-in for a served file is empty.
    let is_small = |&place: &usize| (1.0..=SMALL_BYTES).contains(&files[place].size());
    let mut room = MOST_BYTES;
    let small = (0..files.len()).filter(is_small).take_while(|&place| {
        room -= files[place].size();
        room >= 0.0
    });
    for places in small.collect::<Vec<_>>().chunks_exact(FILES_PER_READ) {
        // If one of them cannot be read, it says so when it is read alone.
        let Some(together) = read(&places.iter().map(|&place| &files[place]).collect()) else { continue };
        let mut offset = 0;
        for &place in places {
            contents[place] = together.slice(offset, contents[place].size());
            offset += contents[place].size();
        }
        BrowserHost::new().pause().await;
    }
    contents
}

fn read(files: &Array) -> Option<Bytes> {
    let together = Bytes::new(BrowserBlob::new(Blob::new_with_blob_sequence(files).ok()?));
    let mut content = vec![0; together.size() as usize];
    together.read_at(0, &mut content).ok()?;
    Some(Bytes::new(content))
}
