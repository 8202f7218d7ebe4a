//! The bar at the top: tabs, what is open, and the commands that apply everywhere.

use tracedrop_base::format;
use tracedrop_protocol::session::Summary;

use super::assets::Assets;
use super::files::Pickers;
use super::loader::{Loader, Mode};
use super::theme::ThemeChoice;
use crate::app::App;
use crate::dom::prelude::*;
use crate::pages;
use crate::parts::controls::{icon_button, text_button};
use crate::parts::grid::focus_next_table;
use crate::parts::icons::Icon;
use crate::parts::keys::{Keys, key_list};
use crate::parts::popover::Popover;
use crate::parts::search_box::focus_search_box;
use crate::parts::tabs::tab_list;
use crate::share::{Exporter, notes_button};

pub fn view(
    loader: Loader,
    pickers: Pickers,
    theme: ThemeChoice,
    exporter: Exporter,
    assets: Assets,
    is_open: ReadSignal<bool>,
) -> View {
    let app = loader.app;
    let help = Popover::default();
    let tabs = move || pages::supported(&app.summary.get_clone()).map(|page| page.name).collect::<Vec<_>>();
    let turn_page = move |step: isize| {
        let tabs = tabs();
        if let Some(at) = tabs.iter().position(|&name| name == app.tab.get()) {
            app.tab.set(tabs[(at as isize + step).rem_euclid(tabs.len() as isize) as usize]);
        }
    };
    Keys("Everywhere")
        .bind(&["Ctrl+O"], "Open files", move || pickers.pick_files(Mode::Replace))
        .bind(&["/", "Ctrl+F"], "Search", move || search(app))
        .bind(&["G"], "Go to a table", focus_next_table)
        .bind(&["Shift+T"], "Previous tab", move || turn_page(-1))
        .bind(&["T"], "Next tab", move || turn_page(1))
        .bind(&["?"], "Show the help", move || help.set_open(!help.is_open()));
    create_effect(move || {
        let name = title(&app.summary.get_clone());
        document().set_title(&name.map_or("Tracedrop".to_owned(), |name| format!("{name} – Tracedrop")));
    });

    let when_open = move || {
        is_open.get().then(|| -> View {
            (
                tab_list("Pages", tabs, app.tab),
                div().class("spacer"),
                sources_button(app),
                file_buttons(loader, pickers),
                div().class("divider"),
                exporter.button(*loader.investigation),
                notes_button(*loader.investigation),
                icon_button(Icon::SEARCH, "Search", move || search(app)),
            )
                .into()
        })
    };
    header()
        .class("top-bar")
        .children((
            div().class("brand").children((span().class("logo").children(Icon::LOGO), span().children("Tracedrop"))),
            when_open,
            icon_button(Icon::THEME, "Switch between light and dark", move || theme.toggle()),
            help.view(icon_button(Icon::HELP, "Help", || ()), "Help", move || {
                (help_links(assets, is_open.get().then(|| app.tab.get())), key_list()).into()
            }),
        ))
        .into()
}

/// The guide to a page is the file in docs/ that has the page's name.
fn help_links(assets: Assets, page: Option<&str>) -> View {
    let guide = page.map(|page| assets.manual_link(format!("Guide to {page}"), &page.to_lowercase().replace(' ', "-")));
    let manual = assets.manual_link("Manual".into(), "README");
    div().class("row help-links").children((guide.unwrap_or_default(), manual, assets.licenses_button())).into()
}

fn search(app: App) {
    if !focus_search_box() && pages::supported(&app.summary.get_clone()).any(|page| page.name == pages::TIMELINE) {
        app.tab.set(pages::TIMELINE);
        focus_search_box();
    }
}

fn file_buttons(loader: Loader, pickers: Pickers) -> View {
    let menu_button =
        |icon: Icon, verb, meaning: &'static str, mode| pickers.menu_button((icon, verb), verb, mode).title(meaning);
    (
        menu_button(Icon::FOLDER, "Open", "Open other files in place of these", Mode::Replace),
        menu_button(Icon::PLUS, "Add", "Add files to what is open", Mode::Add),
        icon_button(Icon::CLOSE, "Close all", move || loader.close_all()),
    )
        .into()
}

fn sources_button(app: App) -> View {
    let badge = move || {
        let summary = app.summary.get_clone();
        let kinds = summary.sources.iter().map(|source| source.problems.len() as u64).sum::<u64>();
        let meaning = format!("{} of import problem", format::counted(kinds, "kind"));
        (kinds > 0).then(|| span().class("badge warning").title(meaning).children((Icon::WARNING, kinds)).into())
    };
    let name = span().class("ellipsis").children(move || title(&app.summary.get_clone()).unwrap_or_default());
    text_button((name, badge), move || app.tab.set(pages::SOURCES))
        .class("button quiet sources")
        .title("Sources")
        .into()
}

/// What is open, in a few words.
fn title(summary: &Summary) -> Option<String> {
    // Runs come first, since the first file may be a binary, or one of a folder whose files' names say nothing.
    let mut names: Vec<_> = summary.runs.iter().filter(|run| !run.is_from_query).map(|run| &*run.name).collect();
    if names.is_empty() {
        names.extend(summary.sources.iter().filter(|source| source.role.refusal().is_none()).map(|it| it.file_name()));
    }
    Some(match names.split_first()? {
        (name, []) => (*name).to_owned(),
        (name, others) => format!("{name} + {} more", others.len()),
    })
}
