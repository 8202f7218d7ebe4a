//! The pane under the tracks. It is only its tabs until something is selected.

use super::search::hit_list;
use crate::details::{slice_detail, slice_list};
use crate::dom::aria;
use crate::dom::prelude::*;
use crate::parts::controls::icon_button;
use crate::parts::icons::Icon;
use crate::parts::pane::{Side, pane};
use crate::parts::tabs::{tab_list, tab_panel};
use crate::state::kept_tab;

use tracedrop_protocol::sched::PAGE as SCHEDULING;

pub const SLICE_DETAIL: &str = "Slice Detail";
pub const SLICE_LIST: &str = "Slice List";
pub const FIND: &str = "Find";
const WAIT: &str = "Wait";
const CLOSED: &str = "";

type Tab = (&'static str, fn() -> View);

/// In the order of the tabs.
const DETAILS: &[Tab] = &[
    (SLICE_DETAIL, || slice_detail(Some(crate::serving_page::listed_request))),
    (SLICE_LIST, slice_list),
    (WAIT, crate::sched_page::wait_of_selected_slice),
    (FIND, hit_list),
];

#[derive(Clone, Copy)]
pub struct Details {
    tab: Signal<&'static str>,
    /// The tab that opening returns to.
    last: ReadSignal<&'static str>,
    height: Signal<f64>,
}

impl Default for Details {
    fn default() -> Self {
        let (tab, mut last) =
            (kept_tab("timeline.details", &[CLOSED, SLICE_DETAIL, SLICE_LIST, WAIT, FIND]), SLICE_DETAIL);
        let last = create_memo(move || {
            last = if tab.get() == CLOSED { last } else { tab.get() };
            last
        });
        let room = crate::dom::root_element().client_height();
        Self { tab, last, height: kept("timeline.details_height", (f64::from(room) * 0.33).round()) }
    }
}

impl Details {
    pub fn is_open(self) -> bool {
        self.tab.get() != CLOSED
    }

    pub fn show(self, tab: &'static str) {
        self.tab.set(tab);
    }

    pub fn open(self) {
        self.show(self.last.get_untracked());
    }

    pub fn toggle(self) {
        if self.is_open() { self.show(CLOSED) } else { self.open() }
    }
}

pub fn view(details: Details) -> View {
    let toggle = icon_button(Icon::DOWN, "Details", move || details.toggle())
        .attr("aria-expanded", move || aria(details.is_open()));
    let summary = crate::app::use_app().summary;
    let is_offered =
        move |name: &&str| *name != WAIT || summary.with(|summary| summary.runs.iter().any(|run| run.has(SCHEDULING)));
    let tabs =
        tab_list("Details", move || DETAILS.iter().map(|&(name, _)| name).filter(is_offered).collect(), details.tab);
    let bar = div().class("toolbar details-bar").children((tabs, div().class("spacer"), toggle));
    let panels: Vec<View> = DETAILS.iter().map(|&(name, view)| tab_panel(name, details.tab, view).into()).collect();
    pane(Side::Bottom, "details", details.height, (bar, panels))
        .bool_attr("data-closed", move || !details.is_open())
        .class("pane at-bottom details")
        .into()
}
