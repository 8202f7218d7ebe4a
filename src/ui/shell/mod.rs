//! The frame around the pages: opening files, the top bar, and the empty page.

mod api;
mod assets;
mod closing;
mod drop_layer;
mod dropped;
mod examples;
mod files;
mod links;
mod loader;
mod preview;
mod recovery;
mod saved_pages;
mod served;
mod theme;
mod top_bar;
mod welcome;

use js_sys::Function;
use web_sys::File;

use self::assets::Assets;
pub use self::closing::Closer;
pub use self::files::{PickedFile, Pickers};
use self::loader::Loader;
pub use self::loader::Mode;
pub use self::recovery::Recovery;
use self::theme::ThemeChoice;
use crate::dom::prelude::*;
use crate::pages::{PAGES, Page};
use crate::parts::keys::provide_key_map;
use crate::parts::menu::menu_layer;
use crate::parts::tabs::tab_panel;
use crate::parts::tooltip::tooltip_layer;
use crate::share::{Annotations, DeletedMarkers, Exporter, Investigation};
use crate::state::Controls;
use crate::timeline::{Timeline, activity_strip};

pub fn view(spawn_worker: Function, load_assets: Function, wrap_in_viewer: Function, saved: Option<File>) -> View {
    crate::memo::provide_sweep();
    let theme = ThemeChoice::restore();
    let loader = Loader::start(spawn_worker, theme.colors());
    let app = loader.app;
    provide_context(app);
    provide_key_map();
    DeletedMarkers::provide();
    api::install(loader);
    let layers = (tooltip_layer(), menu_layer(), drop_layer::view(loader));
    let (pickers, inputs) = Pickers::new(loader);
    provide_context(pickers);
    provide_context(Closer(loader));
    provide_context(loader.recovery);
    let exporter = Exporter::new(app, wrap_in_viewer);
    let assets = Assets::new(load_assets, saved.is_none());
    links::open_first(loader, saved);

    let is_open = create_selector(move || app.summary.with(|summary| !summary.sources.is_empty()));
    let top_bar = top_bar::view(loader, pickers, theme, exporter, assets, is_open);
    let content = move || {
        if is_open.get() { untrack(|| workspace(loader, exporter)) } else { welcome::view(loader, pickers, assets) }
    };
    let progress = move || is_open.get().then(|| loader.progress_view("notice floating"));
    let awaited = move || is_open.get().then(|| loader.awaited.notice(app.summary, "notice floating awaited"));
    let notices = div().class("notices").children((awaited, app.notices.view(), progress, exporter.progress_view()));
    (top_bar, tags::main().children(content), notices, inputs, layers).into()
}

fn workspace(loader: Loader, exporter: Exporter) -> View {
    let app = loader.app;
    Controls::provide(app.summary);
    Annotations::provide(app, !loader.is_preview.get());
    let timeline = Timeline::new(app);
    provide_context(timeline);
    let investigation = Investigation::new(app, timeline);
    loader.investigation.set(Some(investigation));
    on_cleanup(move || loader.investigation.set(None));
    let pages = move || {
        let pages = PAGES.iter().filter(|_| investigation.has_pages.get());
        let panel = |page: &Page| untrack(|| tab_panel(page.name, app.tab, page.view).class("tab-panel page").into());
        pages.map(panel).collect::<Vec<View>>()
    };
    (activity_strip(timeline), pages, exporter.dialog(investigation)).into()
}
