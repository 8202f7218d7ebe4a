//! The Scheduling page: who ran where, who waited, and for what.

mod cold;
mod cpus;
mod path;
mod state;
mod story;
mod system;
mod threads;
mod usage;
mod waits;

use tracedrop_base::format;
use tracedrop_protocol::sched::PAGE as SCHEDULING;
use tracedrop_protocol::session::Summary;

pub use self::state::wait_of;
use self::state::{Sched, hosts};
pub use self::story::{reveal_wait, wait_of_selected_slice};
use crate::dom::prelude::*;
use crate::pages::{Fit, Page};
use crate::parts::controls::{picker, text_button};
use crate::parts::icons::Icon;
use crate::parts::tabs::{tab_list, tab_panel};

pub const PAGE: Page = Page { name: SCHEDULING, fit, follows_selection: true, view };

const COLD: &str = "Cold flame graph";
const THREADS: &str = "Threads";
const WAITS: &str = "Waits";
const SYSTEM: &str = "System";

type Tab = (&'static str, fn(Sched) -> View);

const TABS: &[Tab] = &[
    (COLD, cold::view),
    (THREADS, threads::view),
    ("CPUs", cpus::view),
    ("CPU usage", usage::view),
    (WAITS, waits::view),
    ("Wake-ups", waits::wakes_view),
    (SYSTEM, system::view),
];

/// Files that hold an application's slices or samples too are mainly about those.
fn fit(summary: &Summary) -> Fit {
    match summary.runs.iter().any(|run| run.has(SCHEDULING)) {
        true if summary.runs.iter().all(|run| run.is_about(SCHEDULING)) => Fit::Tailored,
        has_schedule => Fit::Available.when(has_schedule),
    }
}

fn view() -> View {
    let sched = Sched::new();
    let hosts = create_selector(move || hosts(&sched.app.summary.get_clone()));
    let host_list = move || {
        let hosts = hosts.get_clone();
        (hosts.len() > 1)
            .then(|| picker("Host", hosts, move || sched.run.get(), move |run| sched.choose_run(run)).into())
    };
    let figures = move || {
        let info = sched.info.get_clone()?;
        let parts = [(info.cpus, "CPU"), (info.threads, "thread")].into_iter().filter(|&(count, _)| count > 0);
        let parts: Vec<_> = parts.map(|(count, noun)| format::counted(count, noun)).collect();
        Some(View::from(format!("{} · {} switches", parts.join(" · "), format::count(info.switches))))
    };
    let loss = move || {
        let text = format!("{} unknown", format::duration(sched.info.get_clone()?.lost_time?));
        let button = text_button((Icon::WARNING, text), move || sched.tab.set(SYSTEM)).class("button quiet sched-loss");
        Some(View::from(button.title("Events were lost. The CPU time around them is credited to nobody.")))
    };
    let tabs = tab_list("Scheduling views", || TABS.iter().map(|&(name, _)| name).collect(), sched.tab);
    let bar = div().class("toolbar sched-bar").children((
        tabs,
        div().class("spacer"),
        span().class("muted").children(figures),
        loss,
        host_list,
    ));
    let panels = TABS.iter().map(|&(name, view)| tab_panel(name, sched.tab, move || view(sched)).into());
    (bar, panels.collect::<Vec<View>>()).into()
}
