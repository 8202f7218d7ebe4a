//! The ways in which files arrive: pickers, and a drop anywhere on the page.

use js_sys::{Array, Reflect};
use tracedrop_protocol::session::Settings;
use tracedrop_protocol::{Failure, compare};
use wasm_bindgen::JsValue;
use web_sys::{DataTransfer, DragEvent, File, HtmlInputElement};

use super::dropped::dropped_files;
use super::loader::{Loader, Mode};
use crate::dom::prelude::*;
use crate::dom::{element, handler_element, listen, root_element};
use crate::parts::icons::Icon;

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

#[derive(Clone, Copy)]
pub struct Pickers {
    files: NodeRef,
    folder: NodeRef,
    /// Of the dialog that is open. Files that a script sets on an input are added, as by a drop.
    mode: Signal<Mode>,
}

impl Pickers {
    pub fn new(loader: Loader) -> (Self, View) {
        let this = Self { files: create_node_ref(), folder: create_node_ref(), mode: create_signal(Mode::Add) };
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
}

/// Takes drops on the whole window, and returns the veil that shows while files are held over it.
pub fn drop_layer(loader: Loader) -> View {
    // Entering a child comes before leaving its parent, so the two are counted.
    let depth = create_signal(0);
    // On the Compare page, the left half of the window takes the baseline.
    let (is_split, mode) = (move || loader.app.tab.get() == compare::PAGE, create_signal(Mode::Add));
    let on_files = move |name, handle: fn(Loader, Signal<i32>, DataTransfer, Mode)| {
        listen(&window(), name, move |event: DragEvent| {
            if let Some(transfer) =
                event.data_transfer().filter(|transfer| transfer.types().includes(&"Files".into(), 0))
            {
                event.prevent_default();
                let is_left = (event.client_x() as f64) < f64::from(root_element().client_width()) / 2.0;
                mode.set(if is_split() && is_left { Mode::Baseline } else { Mode::Add });
                handle(loader, depth, transfer, mode.get());
            }
        });
    };
    on_files("dragenter", |_, depth, _, _| depth.update(|depth| *depth += 1));
    on_files("dragleave", |_, depth, _, _| depth.update(|depth| *depth = (*depth - 1).max(0)));
    on_files("dragover", |_, _, transfer, _| transfer.set_drop_effect("copy"));
    on_files("drop", |loader, depth, transfer, mode| {
        depth.set(0);
        drop(loader.open(dropped_files(&transfer), Settings::new(), mode));
    });
    let text = move || {
        if loader.app.summary.with(|summary| summary.sources.is_empty()) {
            "Drop to open"
        } else {
            "Drop to add to what is open"
        }
    };
    let zone =
        |own: Mode, text: View| div().bool_attr("data-idle", move || mode.get() != own).children((Icon::DROP, text));
    let baseline = zone(Mode::Baseline, "Drop as the baseline".into()).hidden(move || !is_split());
    div()
        .class("drop-veil")
        .hidden(move || depth.get() == 0)
        .children((baseline, zone(Mode::Add, View::from_dynamic(text))))
        .into()
}
