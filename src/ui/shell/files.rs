//! The files that the user picks.

use js_sys::{Array, Reflect};
use sycamore::web::tags::HtmlButton;
use tracedrop_base::{Failure, Settings};
use wasm_bindgen::JsValue;
use web_sys::{File, HtmlInputElement, MouseEvent};

use super::loader::{Loader, Mode};
use crate::dom::prelude::*;
use crate::dom::{element, handler_element, listen, sleep};
use crate::parts::controls::text_button;
use crate::parts::menu::{MenuItem, open_menu};

#[derive(Clone)]
pub struct PickedFile {
    pub path: String,
    pub file: File,
    /// The address that it was fetched from.
    pub link: Option<String>,
}

/// The files of an array or a `FileList`.
pub fn picked_files(list: &JsValue) -> Result<Vec<PickedFile>, Failure> {
    let not_files = || Failure::new("Expected a list of File objects.");
    let items = if list.is_instance_of::<File>() {
        Array::of1(list)
    } else if list.is_object() {
        Array::from(list)
    } else {
        return Err(not_files());
    };
    let picked = items.iter().map(|item| {
        let file: File = item.dyn_into().map_err(|_| not_files())?;
        let path = Reflect::get(&file, &"webkitRelativePath".into()).ok().and_then(|path| path.as_string());
        Ok(PickedFile { path: path.filter(|path| !path.is_empty()).unwrap_or_else(|| file.name()), file, link: None })
    });
    picked.collect()
}

/// The browser looks each file up on the disk, once, while the page waits. Posting thousands would do so in one task.
pub async fn ask_sizes(files: &[File]) {
    const FILES_PER_TASK: usize = 100;
    for (number, file) in (1..).zip(files) {
        file.size();
        if number % FILES_PER_TASK == 0 {
            sleep(0).await;
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pickers {
    files: NodeRef,
    folder: NodeRef,
    /// Of the dialog that is open. Files that a script sets on an input are added, as by a drop.
    mode: Signal<Mode>,
}

impl Pickers {
    pub fn new(loader: Loader) -> (Self, View) {
        let this = Self { files: create_node_ref(), folder: create_node_ref(), mode: transient(Mode::Add) };
        let picker = |id, node| {
            let on_change = move |event: web_sys::Event| {
                let input: HtmlInputElement = handler_element(&event).unchecked_into();
                let files = picked_files(&input.files().into());
                // The same file can then be picked again.
                input.set_value("");
                drop(loader.open(async { files }, Settings::new(), this.mode.replace(Mode::Add)));
            };
            let picker = input().id(id).r#type("file").multiple(true).hidden(true).r#ref(node);
            listen(&element(node), "cancel", move |_: web_sys::Event| this.mode.set(Mode::Add));
            picker.on(events::change, on_change)
        };
        (
            this,
            (picker("open-files", this.files), picker("open-folder", this.folder).bool_attr("webkitdirectory", true))
                .into(),
        )
    }

    pub fn pick_files(self, mode: Mode) {
        self.mode.set(mode);
        element(self.files).click();
    }

    pub fn pick_folder(self, mode: Mode) {
        self.mode.set(mode);
        element(self.folder).click();
    }

    /// A button whose menu offers both pickers, under `verb`.
    pub fn menu_button(self, content: impl Into<View>, verb: &'static str, mode: Mode) -> HtmlButton {
        let open = move |event: MouseEvent| {
            let files = MenuItem::new(format!("{verb} files…"), move || self.pick_files(mode));
            open_menu(&event, vec![files, MenuItem::new(format!("{verb} folder…"), move || self.pick_folder(mode))]);
        };
        text_button(content, || ()).class("button quiet").attr("aria-haspopup", "menu").on(events::click, open)
    }
}
