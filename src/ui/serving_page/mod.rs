//! The Serving page: how fast an LLM server answered, and why a request was slow.

mod account;
mod charts;
mod figures;
mod over_time;
mod sweep;
mod system_view;
mod waterfall;

use std::rc::Rc;

use tracedrop_base::{RunId, SessionRange};
use tracedrop_protocol::finding::{Finding, GetFindings};
use tracedrop_protocol::serving::PAGE as SERVING;
use tracedrop_protocol::serving::{self, Account, GetRequest, GetServingSource, Latency, ServingSource};
use tracedrop_protocol::session::{RunInfo, Summary};
use tracedrop_protocol::spans::PAGE as TRACES;

pub use self::account::listed_request;
use crate::app::{App, Reveal, use_app};
use crate::dom::prelude::*;
use crate::engine::{Query, create_query};
use crate::gpu_page::device_work_link;
use crate::overview_page::finding_summary;
use crate::pages::{Fit, Page};
use crate::parts::controls::{empty_state, icon_button, picker, text_button};
use crate::parts::icons::Icon;
use crate::parts::pane::{Side, pane};
use crate::parts::tabs::{tab_list, tab_panel};
use crate::state::{kept_in_parts, kept_setting, kept_tab, remember};

pub const PAGE: Page = Page { name: serving::PAGE, fit, follows_selection: true, view };

const SWEEP: &str = "Sweep";
const SYSTEM_VIEW: &str = "System View";

/// A tab's name, whether a source has what it shows, and its content.
type Tab = (&'static str, fn(&ServingSource) -> bool, fn(Serving) -> View);
const TABS: [Tab; 6] = [
    ("Over time", |source| source.has_times, over_time::view),
    ("Requests", |source| source.has_requests, waterfall::view),
    ("Distributions", |source| source.has_requests, charts::distributions),
    ("Step time", |source| source.is_capture, charts::step_times),
    (SWEEP, |source| source.benchmarks > 1 || !source.has_requests && !source.is_capture, sweep::view),
    (SYSTEM_VIEW, |source| source.is_capture, system_view::view),
];

/// A capture opens on its threads. Spans and benchmarks have none, and are about their requests.
fn fit(summary: &Summary) -> Fit {
    let of_run =
        |run: &RunInfo| if run.tracks().any(|track| track.thread.is_some()) { Fit::Available } else { Fit::Tailored };
    summary.runs.iter().filter(|run| run.has(SERVING)).map(of_run).max().unwrap_or(Fit::Unsupported)
}

/// What the page's parts share.
#[derive(Clone, Copy)]
struct Serving {
    app: App,
    /// The run that the user picked, and the one that is shown.
    chosen: Signal<Option<RunId>>,
    run: ReadSignal<Option<RunId>>,
    source: ReadSignal<Option<Rc<ServingSource>>>,
    /// As they were typed.
    typed_targets: [(Latency, Signal<String>); 3],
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
            // A client's requests have the server's spans in them, so they tell more.
            let fullest = captures().min_by_key(|&run| summary.run(run).is_some_and(|run| run.has(TRACES)));
            captures().find(|&run| Some(run) == chosen).or(fullest)
        });
        let source = create_query(move || run.get().map(GetServingSource));
        let source: ReadSignal<Option<Rc<ServingSource>>> = create_selector(move || source.reply());
        let range = create_selector(move || {
            let has_times = app.summary.with(|summary| summary.run(run.get()).is_some_and(|run| run.range.is_some()));
            app.selection.with(|selection| selection.range).filter(|_| has_times)
        });
        let typed_targets = [Latency::FirstToken, Latency::PerToken, Latency::EndToEnd]
            .map(|latency| (latency, kept_setting(&format!("serving.target.{}", latency.name()))));
        let picked = kept_in_parts(None);
        create_effect(on(run, move || picked.set(None)));
        let account = create_query(move || picked.get_clone());
        let account: ReadSignal<Option<Account>> = create_selector(move || Rc::unwrap_or_clone(account.reply()?));
        // The timeline draws the flows through the selected slice, and those of this one are the request's path.
        let first_slice = create_selector(move || account.with(|account| account.as_ref()?.first_slice));
        create_effect(move || {
            if let Some(slice) = first_slice.get() {
                app.selected_slice.set(Some(slice));
            }
        });
        Self {
            app,
            chosen,
            run,
            source,
            typed_targets,
            range,
            picked,
            account,
            findings: create_query(|| Some(GetFindings)),
        }
    }

    /// False until the source is known.
    fn source_is(self, test: fn(&ServingSource) -> bool) -> bool {
        self.source.with(|source| source.as_deref().is_some_and(test))
    }

    fn targets(self) -> Vec<(Latency, i64)> {
        let parsed =
            |(latency, text): &(_, Signal<String>)| Some((*latency, figures::parse_target(&text.get_clone())?));
        self.typed_targets.iter().filter_map(parsed).collect()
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

    /// With those of the servers that it is joined to, from its own time.
    fn own_findings(self) -> Vec<Finding> {
        let (findings, run) = (self.findings.reply().unwrap_or_default(), self.run.get());
        let (source, whole) = (self.source.get_clone(), self.whole_time());
        let is_of_server = |finding: &Finding| {
            source.as_ref().is_some_and(|source| source.servers.contains(&finding.run))
                && finding.time.is_some_and(|time| time.overlap(whole) > 0)
        };
        let own = findings.iter().filter(|finding| Some(finding.run) == run || is_of_server(finding));
        own.filter(|finding| finding.page == PAGE.name).cloned().collect()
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
        (use_app(), kept("serving.run", None), kept_tab("serving.tab", &TABS.map(|(name, ..)| name)));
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
        let name = if page.source_is(|source| !source.is_capture) { "Run" } else { "Rank ID" };
        let choice = picker(name, captures.collect(), move || page.run.get(), move |run| chosen.set(run));
        label().class("row muted").children((name, choice)).into()
    };
    let tabs = create_selector(move || {
        let supported = TABS.into_iter().filter(|&(_, is_supported, _)| page.source_is(is_supported));
        supported.map(|(name, ..)| name).collect::<Vec<_>>()
    });
    create_effect(move || {
        let tabs = tabs.get_clone();
        if let Some(first) = tabs.first().filter(|_| !tabs.contains(&tab.get())) {
            tab.set(first);
        }
    });
    let toolbar = div().class("toolbar serving-toolbar").children((
        tab_list("Serving views", move || tabs.get_clone(), tab),
        div().class("spacer"),
        text_button((Icon::RESET, "Whole capture"), move || app.select_range(None))
            .class("button quiet")
            .hidden(move || page.range.get().is_none()),
        rank,
    ));
    let panels: Vec<View> =
        TABS.into_iter().map(|(name, _, view)| tab_panel(name, tab, move || view(page)).into()).collect();
    let side = pane(Side::Right, "the request", kept("serving.request_width", 320.0), side(page)).hidden(move || {
        tab.get() == SWEEP && page.source_is(|source| source.has_requests)
            || tab.get() == SYSTEM_VIEW && page.account.with(Option::is_none)
    });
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
        let summary = finding_summary(&finding);
        let actions = finding.time.zip(Reveal::of_finding(&finding)).map(|(time, place)| -> View {
            let look = text_button("Zoom in", move || page.look_at(time)).class("link");
            let reveal = text_button("Show on timeline", move || page.app.reveal(place)).class("link");
            div().class("row finding-actions").children((look, reveal, device_work_link(page.app, time))).into()
        });
        li().class("finding").children((summary, actions)).into()
    };
    let list = move || -> View {
        let findings = page.own_findings();
        if page.findings.reply().is_some() && findings.is_empty() {
            if page.source_is(|source| source.unknown.is_empty()) {
                let advice =
                    "No stall, slow worker or lack of KV cache. Click a request on a chart to see where its time went.";
                return empty_state("Nothing stands out", advice).into();
            }
            let has_times = page.source_is(|source| source.has_times);
            let text =
                if has_times { "Nothing stands out in what was recorded." } else { "Findings need start times." };
            return p().class("finding muted").children(text).into();
        }
        ul().attr("aria-label", "Serving findings").children(findings.into_iter().map(entry).collect::<Vec<_>>()).into()
    };
    div().class("fill serving-side").children((list, move || unknown(page), page.findings.status())).into()
}

/// What the source did not record, and how to record it.
fn unknown(page: Serving) -> Option<View> {
    let source = page.source.get_clone().filter(|source| !source.unknown.is_empty())?;
    let entry = |(what, advice): &(String, String)| {
        (dt().children(what.clone()), dd().class("muted").children(advice.clone())).into()
    };
    let entries: Vec<View> = source.unknown.iter().map(entry).collect();
    let content = (h3().children("Not recorded"), dl().children(entries));
    Some(section().class("serving-unknown").attr("aria-label", "Not recorded").children(content).into())
}
