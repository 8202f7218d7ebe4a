//! A drop anywhere on the page.

use tracedrop_base::Settings;
use tracedrop_protocol::compare;
use web_sys::{DataTransfer, DragEvent};

use super::dropped::dropped_files;
use super::loader::{Loader, Mode};
use crate::dom::prelude::*;
use crate::dom::{listen, root_element};
use crate::parts::icons::Icon;

/// Takes drops on the whole window, and returns the veil that shows while files are held over it.
pub fn view(loader: Loader) -> View {
    // Entering a child comes before leaving its parent, so the two are counted.
    let depth = transient(0);
    // On the Compare page, the left half of the window takes the baseline.
    let (is_split, mode) = (move || loader.app.tab.get() == compare::PAGE, transient(Mode::Add));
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
