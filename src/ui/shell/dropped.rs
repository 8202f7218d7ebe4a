//! The files of a drop, with those inside its folders.
//!
//! Browsers have two interfaces to a dropped folder. Only Chromium has handles, and only it cannot use entries in a
//! page that was opened from `file://`.

use js_sys::{Array, AsyncIterator, Function, IteratorNext, Promise};
use tracedrop_base::Failure;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DataTransfer, File, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry};

use super::files::PickedFile;
use crate::dom::error_message;

#[wasm_bindgen]
extern "C" {
    type DroppedItem;
    #[wasm_bindgen(method, catch, js_name = getAsFileSystemHandle)]
    fn handle(this: &DroppedItem) -> Result<Promise, JsValue>;

    type Handle;
    #[wasm_bindgen(method, getter)]
    fn kind(this: &Handle) -> String;
    #[wasm_bindgen(method, getter)]
    fn name(this: &Handle) -> String;
    #[wasm_bindgen(method)]
    fn values(this: &Handle) -> AsyncIterator;
    #[wasm_bindgen(method, js_name = getFile)]
    fn file(this: &Handle) -> Promise;
}

enum Unread {
    /// Resolves to a [`Handle`].
    Handle(Promise),
    Entry(FileSystemEntry),
}

enum Read {
    File(File),
    /// With their names.
    Folder(Vec<(String, Unread)>),
}

/// The transfer can be read only during its event; folders are walked afterwards.
pub fn dropped_files(transfer: &DataTransfer) -> impl Future<Output = Result<Vec<PickedFile>, Failure>> + use<> {
    let (mut files, mut unread) = (Vec::new(), Vec::new());
    let items = transfer.items();
    for item in (0..items.length()).filter_map(|index| items.get(index)) {
        match (item.webkit_get_as_entry(), item.get_as_file()) {
            (Ok(Some(entry)), _) if entry.is_directory() => {
                let handle = item.unchecked_ref::<DroppedItem>().handle();
                unread.push((entry.name(), handle.map_or(Unread::Entry(entry), Unread::Handle)));
            }
            (_, Ok(Some(file))) => files.push(PickedFile { link: None, path: file.name(), file }),
            _ => {}
        }
    }
    async move {
        while let Some((path, next)) = unread.pop() {
            let read = match next {
                Unread::Handle(handle) => read_handle(handle).await,
                Unread::Entry(entry) => read_entry(entry).await,
            };
            match read.map_err(|error| Failure::new(format!("{path} could not be read: {}", error_message(&error))))? {
                Read::File(file) => files.push(PickedFile { link: None, path, file }),
                Read::Folder(members) => {
                    unread.extend(members.into_iter().map(|(name, member)| (format!("{path}/{name}"), member)))
                }
            }
        }
        files.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(files)
    }
}

async fn read_handle(handle: Promise) -> Result<Read, JsValue> {
    let handle = JsFuture::from(handle).await?;
    if handle.is_null() {
        return Err("the browser gives no access to it".into());
    }
    let handle: Handle = handle.unchecked_into();
    if handle.kind() == "file" {
        return Ok(Read::File(JsFuture::from(handle.file()).await?.unchecked_into()));
    }
    let (values, mut members) = (handle.values(), Vec::new());
    loop {
        let next: IteratorNext = JsFuture::from(values.next()?).await?.unchecked_into();
        if next.done() {
            return Ok(Read::Folder(members));
        }
        members.push((next.value().unchecked_ref::<Handle>().name(), Unread::Handle(Promise::resolve(&next.value()))));
    }
}

async fn read_entry(entry: FileSystemEntry) -> Result<Read, JsValue> {
    if entry.is_file() {
        let entry: FileSystemFileEntry = entry.unchecked_into();
        return Ok(Read::File(
            called_back(|done, failed| entry.file_with_callback_and_callback(done, failed)).await?.unchecked_into(),
        ));
    }
    let (reader, mut members) = (entry.unchecked_into::<FileSystemDirectoryEntry>().create_reader(), Vec::new());
    // A folder is read in batches, the last of them empty.
    loop {
        let batch = called_back(|done, failed| drop(reader.read_entries_with_callback_and_callback(done, failed)));
        let batch: Array = batch.await?.unchecked_into();
        if batch.length() == 0 {
            return Ok(Read::Folder(members));
        }
        members.extend(
            batch.iter().map(FileSystemEntry::unchecked_from_js).map(|entry| (entry.name(), Unread::Entry(entry))),
        );
    }
}

fn called_back(start: impl Fn(&Function, &Function)) -> JsFuture {
    Promise::new(&mut |done, failed| start(&done, &failed)).into()
}
