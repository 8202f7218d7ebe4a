//! The page while nothing is open.

use tracedrop_base::Settings;

use super::assets::Assets;
use super::examples::{EXAMPLES, Example};
use super::files::{Pickers, picked_files};
use super::loader::{Loader, Mode};
use crate::dom::prelude::*;
use crate::parts::controls::text_button;
use crate::parts::icons::Icon;

/// The tools whose files people most often have, the most common first. docs/formats.md lists all formats.
const TOOLS: &str = "PyTorch Profiler, perf, Chrome and Node.js, py-spy, cProfile, pprof, Nsight Systems, Perfetto, \
    OpenTelemetry, Jaeger, vLLM, SGLang, Java Flight Recorder, speedscope, samply, ftrace, LTTng, msServiceProfiler and Akita";

pub fn view(loader: Loader, pickers: Pickers, assets: Assets) -> View {
    let invitation = div().class("invitation").hidden(move || loader.is_loading()).children((
        div().class("drop-mark").children(Icon::DROP),
        h1().children("Drop a trace or a profile"),
        p().class("tools")
            .children(format!("Opens files, folders and archives from {TOOLS}, and any SQLite or CSV table.")),
        div().class("row").children((
            text_button((Icon::FILE, "Open files"), move || pickers.pick_files(Mode::Add))
                .class("button primary large"),
            text_button((Icon::FOLDER, "Open folder"), move || pickers.pick_folder(Mode::Add)).class("button large"),
            assets.manual_link("All formats".into(), "formats"),
        )),
    ));
    let privacy =
        p().class("privacy").children((Icon::LOCK, "Files are read in this tab. Nothing leaves this machine."));
    let cards: Vec<View> =
        EXAMPLES.iter().filter(|_| assets.is_complete).map(|example| card(example, loader, assets)).collect();
    let drop_zone = section().class("drop-zone").children((invitation, loader.progress_view("loading"), privacy));
    let awaited =
        div().hidden(move || loader.is_loading()).children(loader.awaited.notice(loader.app.summary, "awaited"));
    div().class("welcome").children((awaited, drop_zone, ul().class("cards").children(cards))).into()
}

fn card(example: &'static Example, loader: Loader, assets: Assets) -> View {
    let load = move |folder: &str, mode| {
        let files = assets.load(&format!("examples/{folder}/"));
        let files = async { picked_files(&files.await?) };
        drop(loader.open(files, Settings::new(), mode));
    };
    let open = move || {
        load(example.folder, Mode::Add);
        example.baseline().inspect(|folder| load(folder, Mode::Baseline));
    };
    let open = text_button("Open example", open)
        .attr("aria-label", format!("Open example: {}", example.title))
        .disabled(move || loader.is_loading());
    li().class("card")
        .children((
            h2().children((example.icon, example.title)),
            p().children(example.summary),
            code().title("Records such a file").children(unbroken_words(example.command)),
            open,
        ))
        .into()
}

/// A line would otherwise break at a hyphen, in the middle of an option.
fn unbroken_words(command: &'static str) -> Vec<View> {
    let word = |(place, word)| ((place > 0).then(|| View::from(" ")), span().children(word)).into();
    command.split(' ').enumerate().map(word).collect()
}
