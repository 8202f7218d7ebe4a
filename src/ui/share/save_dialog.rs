//! The dialog of Save as HTML, which says what goes into the file.

use tracedrop_base::{Selection, format};
use tracedrop_protocol::share::{FileKind, GetSavableFiles, MOST_SAVED_BYTES, SavableFile, WriteExport};
use web_sys::HtmlDialogElement;

use super::{Investigation, SavedView};
use crate::dom::element;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::{checkbox, text_button};
use crate::parts::icons::Icon;

const MOST_LISTED: usize = 200;

fn item(title: impl Into<View>, aside: impl Into<View>, detail: impl Into<View>) -> View {
    li().children((title.into(), span().class("muted").children(aside), div().class("detail").children(detail))).into()
}

fn always(title: &'static str) -> View {
    span().class("check").children((Icon::CHECK, title)).into()
}

fn file_item(title: View, files: &[&SavableFile], remark: &'static str) -> Option<View> {
    let row = |file: &&SavableFile| {
        let name = if file.is_baseline { format!("{} (baseline)", file.name) } else { file.name.clone() };
        let size = (files.len() > 1).then(|| span().children(format::bytes(file.bytes)).into());
        li().children((span().class("ellipsis").title(name.clone()).children(name), size)).into()
    };
    let more = (files.len() > MOST_LISTED).then(|| format!("and {} more", files.len() - MOST_LISTED));
    let rows: Vec<View> =
        files.iter().take(MOST_LISTED).map(row).chain(more.map(|more| li().children(more).into())).collect();
    let bytes: u64 = files.iter().map(|file| file.bytes).sum();
    let aside = format!("{} · {}", format::counted(files.len() as u64, "file"), format::bytes(bytes));
    let detail = (ul().class("saved-files").children(rows), (!remark.is_empty()).then(|| p().children(remark).into()));
    (!files.is_empty()).then(|| item(title, aside, detail))
}

fn describe_view(view: &SavedView) -> String {
    let pins = view.tracks.as_ref().map_or(0, |tracks| tracks.pinned.len());
    let queries = view.queries.len()
        + usize::from(!view.query.is_empty() && !view.queries.iter().any(|sql| sql == view.query.trim()));
    let counts = [(pins, "pinned track"), (view.markers.len(), "marker"), (queries, "SQL statement")];
    let counts =
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| format::counted(count as u64, noun));
    let parts = ["Tab, zoom, selection and filters".to_owned()].into_iter().chain(counts);
    parts.chain((!view.notes.is_empty()).then(|| "your notes".to_owned())).collect::<Vec<_>>().join(" · ")
}

fn describe_crop(selection: &Selection) -> String {
    let tracks =
        selection.tracks.as_ref().map_or("all tracks".into(), |tracks| format::counted(tracks.len() as u64, "track"));
    selection.range.map_or(tracks.clone(), |range| format!("{} of {tracks}", format::duration(range.duration())))
}

pub fn view(
    investigation: Investigation,
    is_open: Signal<bool>,
    save: impl Fn(WriteExport, SavedView) + 'static,
) -> View {
    let (node, files) = (create_node_ref(), create_query(|| Some(GetSavableFiles)));
    let selection = investigation.app.selection.get_clone();
    let (has_selection, crop_text) = (selection != Selection::default(), describe_crop(&selection));
    let [crops, binaries, sources] = [(); 3].map(|()| transient(false));
    let tick =
        |text: &'static str, ticked: Signal<bool>| checkbox(text, move || ticked.get(), move |to| ticked.set(to));
    let saved_view = create_memo({
        let selection = selection.clone();
        move || if crops.get() { investigation.capture_crop(&selection) } else { investigation.capture() }
    });
    let data = move || -> View {
        if crops.get() {
            let detail = "Its slices, counters, flows and samples, and nothing outside it. \
                          The pages that need the original files, such as Serving and Mesh, are left out.";
            return item(always("The selection"), crop_text.clone(), detail);
        }
        let files = files.reply().unwrap_or_default();
        let of = |kind| files.iter().filter(|file| file.kind == kind).collect::<Vec<_>>();
        let resolved = "The function names and lines that came from them go in either way.";
        (
            file_item(always("Recordings"), &of(FileKind::Recording), ""),
            file_item(tick("Binaries and symbol files", binaries).into(), &of(FileKind::Binary), resolved),
            file_item(tick("Source files", sources).into(), &of(FileKind::SourceCode), ""),
        )
            .into()
    };
    let close = move || element(node).unchecked_into::<HtmlDialogElement>().close();
    let confirm = move || {
        let kinds =
            [(true, FileKind::Recording), (binaries.get(), FileKind::Binary), (sources.get(), FileKind::SourceCode)];
        let kinds = kinds.into_iter().filter_map(|(is_ticked, kind)| is_ticked.then_some(kind)).collect();
        let files = if crops.get() { WriteExport::CroppedFiles(selection.clone()) } else { WriteExport::Files(kinds) };
        save(files, saved_view.get_clone());
        close();
    };
    let crop = if has_selection {
        View::from(tick("Crop to the selection", crops))
    } else {
        span().class("muted").children("Select a range first to save only a part.").into()
    };
    let limit = format!(
        "One file that opens in a browser with no network. It holds up to {} of compressed data.",
        format::bytes(MOST_SAVED_BYTES)
    );
    on_mount(move || element(node).unchecked_into::<HtmlDialogElement>().show_modal().unwrap_or_default());
    tags::dialog()
        .class("floating save-dialog")
        .attr("aria-label", "Save as HTML")
        .r#ref(node)
        .on(events::close, move |_| is_open.set(false))
        .on(events::keydown, |event: web_sys::KeyboardEvent| event.stop_propagation())
        .children((
            header().children((h2().children("Save as HTML"), p().class("muted").children(limit))),
            ul().class("saved-items").children((
                data,
                item(always("Your view"), "", move || saved_view.with(describe_view)),
                item(always("The viewer"), "", "This version of Tracedrop, which sends nothing anywhere."),
            )),
            tags::footer().class("row").children((
                crop,
                div().class("spacer"),
                text_button("Cancel", close),
                text_button("Save", confirm).class("button primary").bool_attr("autofocus", true),
            )),
        ))
        .into()
}
