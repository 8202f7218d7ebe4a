//! The link that opens a line in the user's editor.

use crate::dom::prelude::*;
use crate::parts::controls::picker;

const STORAGE_KEY: &str = "tracedrop.editor";

/// Each with the address that it opens a file by.
const EDITORS: [(&str, &str); 6] = [
    ("VS Code", "vscode://file/{path}:{line}"),
    ("Cursor", "cursor://file/{path}:{line}"),
    ("Zed", "zed://file/{path}:{line}"),
    ("IntelliJ IDEA", "idea://open?file=/{path}&line={line}"),
    ("CLion", "clion://open?file=/{path}&line={line}"),
    ("Sublime Text", "subl://open?url=file:///{path}&line={line}"),
];

/// `place` gives a path and a line.
pub(super) fn link(place: ReadSignal<Option<(String, u32)>>) -> View {
    let storage = || window().local_storage().ok().flatten();
    let stored = storage().and_then(|storage| storage.get_item(STORAGE_KEY).ok()?);
    let editor = transient(EDITORS.iter().position(|(name, _)| Some(*name) == stored.as_deref()).unwrap_or(0));
    let choose = move |chosen: usize| {
        editor.set(chosen);
        drop(storage().map(|storage| storage.set_item(STORAGE_KEY, EDITORS[chosen].0)));
    };
    let names = EDITORS.iter().map(|(name, _)| (*name).to_owned()).enumerate().collect();
    let open = a()
        .class("button quiet")
        .attr("href", move || place.get_clone().map(|(path, line)| address(EDITORS[editor.get()].1, &path, line)))
        .title(move || place.get_clone().map(|(path, line)| format!("{path}:{line}")))
        .children(move || format!("Open line {} in", place.get_clone().map_or(0, |(_, line)| line)));
    div()
        .class("editor-link")
        .hidden(move || place.with(Option::is_none))
        .children((open, picker("Editor", names, move || editor.get(), choose)))
        .into()
}

/// The path comes from a file, so it must stay a local path whatever it holds.
fn address(template: &str, path: &str, line: u32) -> String {
    let parts = path.split(['/', '\\']).filter(|part| !part.is_empty());
    let parts: Vec<String> = parts.map(|part| js_sys::encode_uri_component(part).into()).collect();
    template.replace("{line}", &line.to_string()).replace("{path}", &parts.join("/"))
}
