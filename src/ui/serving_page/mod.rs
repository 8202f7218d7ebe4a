//! The Serving page: how fast an LLM server answered, and why a request was slow.

mod account;
mod charts;
mod figures;
mod over_time;
mod system_view;
mod waterfall;

use std::rc::Rc;

use tracedrop_base::{RunId, SessionRange};
use tracedrop_protocol::finding::{Finding, GetFindings};
use tracedrop_protocol::serving::PAGE as SERVING;
use tracedrop_protocol::serving::{self, Account, GetRequest};

pub use self::account::listed_request;
use crate::app::{App, use_app};
use crate::dom::prelude::*;
use crate::engine::{Query, create_query};
use crate::gpu_page::device_work_link;
use crate::overview_page::finding_summary;
use crate::pages::{Fit, Page};
use crate::parts::controls::{empty_state, icon_button, picker, text_button};
use crate::parts::icons::Icon;
use crate::parts::pane::{Side, pane};
use crate::parts::tabs::{tab_list, tab_panel};
use crate::state::{kept_in_parts, kept_tab, remember};

pub const PAGE: Page = Page {
    name: serving::PAGE,
    fit: |summary| Fit::Available.when(summary.runs.iter().any(|run| run.has(SERVING))),
    follows_selection: true,
    view,
};

const SYSTEM_VIEW: &str = "System View";

type Tab = (&'static str, fn(Serving) -> View);
const TABS: [Tab; 5] = [
    ("Over time", over_time::view),
    ("Requests", waterfall::view),
    ("Distributions", charts::distributions),
    ("Step time", charts::step_times),
    (SYSTEM_VIEW, system_view::view),
];

/// What the page's parts share.
#[derive(Clone, Copy)]
struct Serving {
    app: App,
    run: ReadSignal<Option<RunId>>,
    range: ReadSignal<Option<SessionRange>>,
    /// How the user picked a request.
    picked: Signal<Option<GetRequest>>,
    account: ReadSignal<Option<Account>>,
    findings: Query<GetFindings>,
}

impl Serving {
    fn new(app: App, chosen: Signal<Option<RunId>>) -> Self {
        let run = create_selector(move || {
            let (summary, chosen) = (app.summary.get_clone(), chosen.get());
            let captures = || summary.runs.iter().filter(|run| run.has(SERVING)).map(|run| run.id);
            captures().find(|&run| Some(run) == chosen).or(captures().next())
        });
        let range = create_selector(move || app.selection.with(|selection| selection.range));
        let picked = kept_in_parts(None);
        create_effect(on(run, move || picked.set(None)));
        let account = create_query(move || picked.get_clone());
        let account: ReadSignal<Option<Account>> = create_selector(move || Rc::unwrap_or_clone(account.reply()?));
        // The timeline draws the flows through the selected slice, and those of this one are the request's path.
        let first_slice = create_selector(move || account.with(|account| Some(account.as_ref()?.first_slice)));
        create_effect(move || {
            if let Some(slice) = first_slice.get() {
                app.selected_slice.set(Some(slice));
            }
        });
        Self { app, run, range, picked, account, findings: create_query(|| Some(GetFindings)) }
    }

    fn picked_number(self) -> Option<u32> {
        match self.picked.get_clone()? {
            GetRequest::Numbered(_, number) => Some(number),
            _ => self.account.with(|account| Some(account.as_ref()?.bar.number)),
        }
    }

    /// The selected range, or else the whole run.
    fn shown_time(self) -> SessionRange {
        self.range.get().unwrap_or_else(|| self.whole_time())
    }

    fn whole_time(self) -> SessionRange {
        let (summary, id) = (self.app.summary.get_clone(), self.run.get());
        summary.run(id).and_then(|run| run.range).unwrap_or_default()
    }

    fn own_findings(self) -> Vec<Finding> {
        let (findings, run) = (self.findings.reply().unwrap_or_default(), self.run.get());
        findings.iter().filter(|finding| Some(finding.run) == run && finding.page == PAGE.name).cloned().collect()
    }

    /// Selects a finding's time with as much before it, and more after, where its effects are.
    fn look_at(self, time: SessionRange) {
        let (whole, margin) = (self.whole_time(), time.duration());
        let around = SessionRange::new((time.start - margin).max(whole.start), (time.end + 2 * margin).min(whole.end));
        self.app.select_range(Some(around));
    }
}

fn view() -> View {
    let (app, chosen, tab) =
        (use_app(), kept("serving.run", None), kept_tab("serving.tab", &TABS.map(|(name, _)| name)));
    let page = Serving::new(app, chosen);
    remember(
        "serving.request",
        move |_| Vec::from_iter(page.picked_number().map(|number| number.to_string())),
        move |_, words| {
            let number = page.run.get().zip(words.concat().parse().ok());
            page.picked.set(number.map(|(run, number)| GetRequest::Numbered(run, number)));
        },
    );
    create_effect(on(app.finding, move || {
        if let Some(finding) = app.finding.get_clone().filter(|finding| finding.page == PAGE.name) {
            chosen.set(Some(finding.run));
            page.picked.set(None);
            tab.set(TABS[0].0);
            on_mount(move || finding.time.into_iter().for_each(|time| page.look_at(time)));
        }
    }));
    let rank = move || -> View {
        let summary = app.summary.get_clone();
        let captures = summary.runs.iter().filter(|run| run.has(SERVING)).map(|run| (Some(run.id), run.name.clone()));
        picker("Rank ID", captures.collect(), move || page.run.get(), move |run| chosen.set(run)).into()
    };
    let toolbar = div().class("toolbar serving-toolbar").children((
        tab_list("Serving views", || TABS.map(|(name, _)| name).into(), tab),
        div().class("spacer"),
        text_button((Icon::RESET, "Whole capture"), move || app.select_range(None))
            .class("button quiet")
            .hidden(move || page.range.get().is_none()),
        label().class("row muted").children(("Rank ID", rank)),
    ));
    let panels: Vec<View> =
        TABS.into_iter().map(|(name, view)| tab_panel(name, tab, move || view(page)).into()).collect();
    let side = pane(Side::Right, "the request", kept("serving.request_width", 320.0), side(page))
        .hidden(move || tab.get() == SYSTEM_VIEW);
    let main = div().class("fill serving-main").children(panels);
    (figures::view(page), toolbar, div().class("fill serving-body").children((main, side))).into()
}

/// The picked request, or else the findings.
fn side(page: Serving) -> View {
    View::from_dynamic(move || -> View {
        let Some(account) = page.account.get_clone() else {
            return (div().class("toolbar").children(h2().children("Findings")), findings(page)).into();
        };
        let close = icon_button(Icon::CLOSE, "Back to the findings", move || page.picked.set(None));
        let heading = div().class("toolbar").children((h2().class("spacer").children("Request"), close));
        (heading, div().class("serving-side").children(account::view(&account))).into()
    })
}

fn findings(page: Serving) -> View {
    let entry = move |finding: Finding| -> View {
        let (time, summary) = (finding.time, finding_summary(&finding));
        let actions = time.map(|time| -> View {
            let look = text_button("Zoom in", move || page.look_at(time)).class("link");
            let reveal =
                text_button("Show on timeline", move || page.app.reveal(crate::app::Reveal::Range(time))).class("link");
            div().class("row finding-actions").children((look, reveal, device_work_link(page.app, time))).into()
        });
        li().class("finding").children((summary, actions)).into()
    };
    let list = move || -> View {
        let findings = page.own_findings();
        if page.findings.reply().is_some() && findings.is_empty() {
            let advice =
                "No stall, slow worker or lack of KV cache. Click a request on a chart to see where its time went.";
            return empty_state("Nothing stands out", advice).into();
        }
        ul().attr("aria-label", "Serving findings").children(findings.into_iter().map(entry).collect::<Vec<_>>()).into()
    };
    div().class("fill serving-side").children((list, page.findings.status())).into()
}
