//! What the tabs of the Scheduling page share.

use std::rc::Rc;

use tracedrop_base::sched::State;
use tracedrop_base::{RunId, SessionRange, SessionTime, ThreadId};
use tracedrop_protocol::finding::Finding;
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::sched::PAGE as SCHEDULING;
use tracedrop_protocol::sched::{ColdWeight, DescribeSchedule, ScheduleInfo, Scope, WaitRef};
use tracedrop_protocol::session::Summary;

use super::{COLD, TABS, THREADS, WAITS, reveal_wait};
use crate::app::{App, use_app};
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::icon_button;
use crate::parts::icons::Icon;
use crate::state::{kept_choice, kept_in_parts, remember};

/// The tab until it is known which suits the recording.
const UNDECIDED: &str = "";

#[derive(Clone, PartialEq)]
pub struct Chosen {
    pub id: ThreadId,
    pub title: String,
}

#[derive(Clone, Copy)]
pub struct Sched {
    pub app: App,
    pub run: ReadSignal<Option<RunId>>,
    pub info: ReadSignal<Option<Rc<ScheduleInfo>>>,
    pub tab: Signal<&'static str>,
    /// The one thread that the cold flame graph and the waits are narrowed to.
    pub thread: Signal<Option<Chosen>>,
    /// What the cold flame graph weighs, and the one state that it is narrowed to.
    pub weight: Signal<ColdWeight>,
    pub state: Signal<Option<State>>,
    /// Whether the waits are measured by their delays, and the lengths that their list is narrowed to.
    pub by_delay: Signal<bool>,
    pub lengths: Signal<Option<(i64, i64)>>,
    /// Is set when a figure of the thread table is opened in another tab.
    pub figure_opened: Signal<()>,
    /// The thread whose path is drawn.
    pub followed: Signal<Option<ThreadId>>,
    /// The wait that is explained.
    pub wait: Signal<Option<WaitRef>>,
    chosen_run: Signal<Option<RunId>>,
}

pub fn hosts(summary: &Summary) -> Vec<(Option<RunId>, String)> {
    let runs = summary.runs.iter().filter(|run| run.has(SCHEDULING));
    runs.map(|run| (Some(run.id), run.host.as_ref().map_or(run.name.clone(), |host| format!("{host} · {}", run.name))))
        .collect()
}

/// The wait that a finding of this page is about, if it is about one.
pub fn wait_of(finding: &Finding) -> Option<WaitRef> {
    let (thread, time) = finding.thread.zip(finding.time).filter(|_| finding.page == super::PAGE.name)?;
    Some(WaitRef::Ending { run: finding.run, thread, at: time.end })
}

/// The thread in a row's first cell.
pub fn thread_in(row: &Row) -> Option<ThreadId> {
    Some(ThreadId(row.cells.first()?.integer()? as u32))
}

impl Sched {
    pub fn new() -> Self {
        let (app, chosen_run) = (use_app(), kept("scheduling.run", None));
        let run = create_selector(move || {
            let hosts = hosts(&app.summary.get_clone());
            hosts.iter().find(|(run, _)| *run == chosen_run.get()).or(hosts.first())?.0
        });
        let description = create_query(move || run.get().map(DescribeSchedule));
        let weights = [(ColdWeight::Switches, "switches"), (ColdWeight::OnAndOffCpu, "on_and_off_cpu")];
        let sched = Self {
            app,
            run,
            info: create_selector(move || description.reply()),
            tab: kept_in_parts(UNDECIDED),
            weight: kept_choice("scheduling.weight", ColdWeight::Time, &weights),
            state: kept_choice("scheduling.state", None, &State::ALL.map(|state| (Some(state), state.name()))),
            by_delay: kept_choice("scheduling.measure", true, &[(false, "off_cpu")]),
            lengths: kept("scheduling.lengths", None),
            figure_opened: transient(()),
            thread: kept_in_parts(None),
            followed: kept_in_parts(None),
            wait: kept_in_parts(None),
            chosen_run,
        };
        sched.remember_all();
        create_effect(move || {
            if let (UNDECIDED, Some(first)) = (sched.tab.get(), sched.first_tab()) {
                sched.tab.set(first);
            }
        });
        create_effect(on(app.finding, move || sched.show_finding()));
        sched
    }

    /// Without call stacks, the cold flame graph says less than the table does.
    fn first_tab(self) -> Option<&'static str> {
        self.info.get_clone().map(|info| if info.has_stacks { COLD } else { THREADS })
    }

    fn remember_all(self) {
        remember(
            "scheduling.tab",
            move |_| {
                let tab = Some(self.tab.get()).filter(|&tab| tab != UNDECIDED && Some(tab) != self.first_tab());
                Vec::from_iter(tab.map(str::to_owned))
            },
            move |_, words| {
                self.tab.set(TABS.iter().map(|&(name, _)| name).find(|&name| words == [name]).unwrap_or(UNDECIDED));
            },
        );
        remember(
            "scheduling.thread",
            move |names| {
                let title = self.thread.get_clone().map(|thread| thread.title);
                let place = names.thread_words(self.thread_id());
                let title = title.filter(|_| !place.is_empty());
                [place, Vec::from_iter(title)].concat()
            },
            move |names, words| {
                self.thread
                    .set(names.thread_in(words).zip(words.last().cloned()).map(|(id, title)| Chosen { id, title }));
            },
        );
        remember(
            "scheduling.links",
            move |names| names.thread_words(self.followed.get()),
            move |names, words| self.followed.set(names.thread_in(words)),
        );
        remember(
            "scheduling.wait",
            move |names| {
                let Some(WaitRef::Ending { run, thread, at }) = self.wait.get() else { return Vec::new() };
                [names.thread_words(Some(thread)), names.time_words(Some(run), SessionRange::new(at, at))].concat()
            },
            move |names, words| {
                let wait = || {
                    let (thread, at) = (names.thread_in(words)?, names.time_in(words)?.end);
                    Some(WaitRef::Ending { run: self.run.get()?, thread, at })
                };
                self.wait.set(wait());
            },
        );
    }

    fn show_finding(self) {
        let Some(finding) = self.app.finding.get_clone().filter(|finding| finding.page == super::PAGE.name) else {
            return;
        };
        self.choose_run(Some(finding.run));
        match wait_of(&finding) {
            Some(wait) => {
                self.wait.set(Some(wait));
                self.tab.set(WAITS);
            }
            None => {
                self.followed.set(finding.thread);
                self.tab.set(THREADS);
            }
        }
    }

    /// Opens `tab` on one thread, with every control as the figures of the thread table have it.
    pub fn open_figure(self, thread: Option<Chosen>, tab: &'static str) {
        batch(|| {
            self.thread.set(thread);
            self.weight.set(ColdWeight::Time);
            self.state.set(None);
            self.by_delay.set(true);
            self.lengths.set(None);
            self.figure_opened.set(());
            self.tab.set(tab);
        });
    }

    pub fn choose_run(self, run: Option<RunId>) {
        batch(|| {
            self.thread.set(None);
            self.followed.set(None);
            self.wait.set(None);
            self.chosen_run.set(run);
        });
    }

    pub fn scope(self) -> Option<Scope> {
        Some(Scope { run: self.run.get()?, range: self.app.selection.with(|selection| selection.range) })
    }

    pub fn thread_id(self) -> Option<ThreadId> {
        self.thread.with(|thread| Some(thread.as_ref()?.id))
    }

    /// The wait of a row's thread that ends at the time in `column`.
    pub fn wait_in(self, row: &Row, column: usize) -> Option<WaitRef> {
        Some(WaitRef::Ending {
            run: self.run.get_untracked()?,
            thread: thread_in(row)?,
            at: SessionTime(row.cells[column].integer()?),
        })
    }

    pub fn reveal(self, wait: Option<WaitRef>) {
        wait.inspect(|&wait| reveal_wait(self.app, wait));
    }

    /// Says which thread a view is narrowed to, and offers the way back.
    pub fn thread_chip(self) -> View {
        View::from_dynamic(move || match self.thread.get_clone() {
            Some(Chosen { title, .. }) => {
                let clear = icon_button(Icon::CLOSE, "Show all threads", move || self.thread.set(None));
                View::from(div().class("flame-focus").children((span().class("ellipsis").children(title), clear)))
            }
            None => View::new(),
        })
    }
}
