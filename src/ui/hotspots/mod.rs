//! The Hotspots page: from the functions that take the time to their lines and instructions.

mod code;
mod editor;
mod listing;
mod stack_pane;
mod summary;
mod tables;
mod usage;

use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::hotspots::{self, GetHotspots, GetStanding, Standing};
use tracedrop_protocol::profile::ProfileId;

use crate::app::use_app;
use crate::dom::prelude::*;
use crate::dom::spawn;
use crate::engine::{Query, create_query};
use crate::pages::{Fit, Page};
use crate::parts::flame::transforms;
use crate::parts::profile_bar::{Material, ProfileBar};
use crate::parts::tabs::{tab_list, tab_panel};
use crate::state::{kept_tab, on_change};

pub const PAGE: Page = Page {
    name: hotspots::PAGE,
    fit: |summary| Fit::Available.when(summary.has_slices() || summary.first_profile().is_some()),
    follows_selection: true,
    view,
};

const SUMMARY: &str = "Summary";
const BOTTOM_UP: &str = "Bottom-up";
const TOP_DOWN: &str = "Top-down";
const CALLERS: &str = "Callers and callees";
const SOURCE: &str = "Source";
const TABS: [&str; 5] = [SUMMARY, BOTTOM_UP, TOP_DOWN, CALLERS, SOURCE];
const NOTHING_CHOSEN: &str = "Nothing passes the time selection and the filters";

/// What the page's views share.
#[derive(Clone, Copy)]
struct Hotspots {
    bar: ProfileBar,
    tab: Signal<&'static str>,
    chosen: Signal<Option<Frame>>,
    /// That of `chosen`, once it is known.
    standing: ReadSignal<Option<Standing>>,
    /// Where in the function's code the user is; `None` is its hottest place.
    spot: Signal<Option<code::Spot>>,
    summary: Query<GetHotspots>,
}

impl Hotspots {
    /// The function that was chosen last, or else the hottest.
    fn function(self) -> Option<Frame> {
        let chosen = self.chosen.get_clone().filter(|_| self.standing.get() != Some(Standing::Gone));
        chosen.or_else(|| Some(self.summary.reply()?.top.first()?.function.clone()))
    }

    fn choose(self, function: Frame) {
        if self.chosen.with(|chosen| chosen.as_ref() != Some(&function)) {
            batch(|| {
                self.chosen.set(Some(function));
                self.spot.set(None);
            });
        }
    }

    fn show_callers(self, function: Frame) {
        batch(|| {
            self.choose(function);
            self.tab.set(CALLERS);
        });
    }

    fn show_code(self, function: Frame, line: Option<u32>) {
        batch(|| {
            self.choose(function);
            self.spot.set(line.map(code::Spot::Line));
            self.tab.set(SOURCE);
        });
    }
}

fn view() -> View {
    let (bar, tab, chosen) = (ProfileBar::new(true), kept_tab("hotspots.tab", &TABS), kept("hotspots.function", None));
    let shows_function = create_selector(move || [CALLERS, SOURCE].contains(&tab.get()));
    let standing =
        create_query(move || Some(GetStanding(bar.source(), chosen.get_clone().filter(|_| shows_function.get())?)));
    let standing = create_selector(move || {
        standing.answer().filter(|(asked, _)| chosen.get_clone().as_ref() == Some(&asked.1)).map(|(_, reply)| *reply)
    });
    let summary = create_query(move || {
        let needs_hottest =
            shows_function.get() && (chosen.with(Option::is_none) || standing.get() == Some(Standing::Gone));
        (tab.get() == SUMMARY || needs_hottest).then(|| GetHotspots(bar.source()))
    });
    let page = Hotspots { bar, tab, chosen, standing, spot: kept("hotspots.spot", None), summary };
    on_change(bar.material(), move || chosen.set(None));
    on_change(standing, move || {
        if standing.get() == Some(Standing::Gone) {
            page.spot.set(None);
        }
    });
    follow_other_pages(page);
    let tabs = tab_list("Hotspot views", || TABS.into(), tab);
    (
        div().class("toolbar hotspot-tabs").children((tabs, div().class("spacer"), bar.view())),
        transforms::view(use_app().transforms),
        tab_panel(SUMMARY, tab, move || summary::view(page)),
        tab_panel(BOTTOM_UP, tab, move || tables::bottom_up(page)),
        tab_panel(TOP_DOWN, tab, move || tables::top_down(page)),
        tab_panel(CALLERS, tab, move || tables::callers_and_callees(page)),
        tab_panel(SOURCE, tab, move || code::view(page)),
    )
        .into()
}

fn follow_other_pages(page: Hotspots) {
    let app = use_app();
    create_effect(on(app.finding, move || {
        if let Some(finding) = app.finding.get_clone().filter(|finding| finding.page == hotspots::PAGE) {
            page.bar.reset(Material::Samples(ProfileId { run: finding.run, event: finding.event }));
            app.transforms.set(Vec::new());
            page.tab.set(SUMMARY);
        }
    }));
    create_effect(on(app.opening_code, move || {
        let Some(function) = app.opening_code.take_silent() else { return };
        // With both to choose from, the flame graph starts on slices and this page on samples.
        if app.profile.with(|choice| choice.material.is_none()) && app.summary.get_clone().has_slices() {
            page.bar.reset(Material::Slices);
        }
        spawn(async move { page.show_code(function, None) });
    }));
}

/// The inline style that gives an element a bar, as the grid's cells have.
fn bar_style(part: f64, whole: f64) -> String {
    format!("--bar:{:.4}", if whole > 0.0 { (part / whole).clamp(0.0, 1.0) } else { 0.0 })
}
