//! The runs that are open, and what was wrong with their files.

use tracedrop_base::{Role, format};
use tracedrop_protocol::session::{RunInfo, Summary};

use super::{heading, recordings};
use crate::app::App;
use crate::dom::prelude::*;
use crate::pages::SOURCES;
use crate::parts::controls::text_button;
use crate::parts::icons::Icon;

/// The Sources page has them all.
const MOST_LISTED: usize = 8;

pub(super) fn view(app: App) -> View {
    let summary = app.summary.get_clone();
    (problems(app, &summary), runs(&summary)).into()
}

/// The first few of `items`, and how many more there are.
fn short_list<Item>(items: impl Iterator<Item = Item>, view: impl Fn(Item) -> View) -> View {
    let mut items = items.fuse();
    let mut shown: Vec<_> = items.by_ref().take(MOST_LISTED).map(view).collect();
    shown.extend(
        Some(items.count() as u64)
            .filter(|&more| more > 0)
            .map(|more| li().class("muted").children(format!("and {} more", format::count(more))).into()),
    );
    ul().class("overview-list").children(shown).into()
}

fn runs(summary: &Summary) -> View {
    let entry = |run: &RunInfo| -> View {
        let own = || summary.sources.iter().filter(|source| source.is_of(run.id));
        let format = own().find(|source| source.role == Role::Events).and_then(|source| source.format.clone());
        let size = format::bytes(own().map(|source| source.bytes).sum());
        let facts = [format, Some(format::counted(own().count() as u64, "file")), Some(size), run.host.clone()];
        let length = run.range.map(|range| format::duration(range.duration())).unwrap_or_default();
        let title = div()
            .class("row")
            .children((strong().class("ellipsis spacer").title(run.name.clone()).children(run.name.clone()), length));
        li().children((title, p().class("muted").children(facts.into_iter().flatten().collect::<Vec<_>>().join(" · "))))
            .into()
    };
    section().children((heading("Runs", View::new()), short_list(recordings(summary), entry))).into()
}

fn problems(app: App, summary: &Summary) -> View {
    let entry = |(kind, file, message): (String, &str, &str)| -> View {
        let name = span()
            .class("muted ellipsis")
            .title(file.to_owned())
            .children(file.rsplit('/').next().unwrap_or_default().to_owned());
        li().children((
            div().class("row").children((span().class("badge warning").children(kind), name)),
            p().children(message.to_owned()),
        ))
        .into()
    };
    let entries = summary.sources.iter().flat_map(|source| {
        let unreadable = source.role.refusal().filter(|_| matches!(source.role, Role::Unreadable(_)));
        let problems = source.problems.iter().map(|problem| {
            (format!("{} × {}", format::count(problem.count), problem.kind), &*source.name, &*problem.message)
        });
        unreadable.map(|cause| ("unreadable".into(), &*source.name, cause)).into_iter().chain(problems)
    });
    let mut entries = entries.peekable();
    let list = match entries.peek() {
        Some(_) => short_list(entries, entry),
        None => p().class("overview-note").children((Icon::CHECK, "Nothing was damaged or repaired.")).into(),
    };
    let all = text_button("All sources", move || app.tab.set(SOURCES)).class("link");
    section().children((heading("Import problems", (div().class("spacer"), all)), list)).into()
}
