//! The Overview page: what is open at a glance, and the findings of every analysis, the costliest first.

use tracedrop_base::{Role, Selection, Totals, format};
use tracedrop_protocol::area::{Area, GetLongest, Occurrences};
use tracedrop_protocol::finding::{Finding, GetFindings};
use tracedrop_protocol::session::{RunInfo, Summary};

use crate::app::{App, Reveal, use_app};
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::pages::{self, Fit, Page, SOURCES};
use crate::parts::controls::text_button;
use crate::parts::grid::Grid;
use crate::parts::icons::Icon;
use crate::sched_page;

pub const PAGE: Page = Page {
    name: "Overview",
    fit: |summary| Fit::Available.when(recordings(summary).next().is_some()),
    follows_selection: false,
    view,
};

/// The Sources page has them all.
const MOST_LISTED: usize = 8;

/// A plain database or a query's track is a run too, but no recording.
fn recordings(summary: &Summary) -> impl Iterator<Item = &RunInfo> + Clone {
    let has_events =
        |run: &&RunInfo| summary.sources.iter().any(|source| source.is_of(run.id) && source.role == Role::Events);
    summary.runs.iter().filter(has_events)
}

fn view() -> View {
    let app = use_app();
    let has_slices =
        create_selector(move || app.summary.with(|summary| summary.runs.iter().any(|run| run.totals.slices > 0)));
    let main = div()
        .class("overview-main")
        .children((findings(app), move || has_slices.get().then(|| untrack(|| busiest(app)))));
    let side = move || -> View {
        let summary = app.summary.get_clone();
        (runs(&summary), problems(app, &summary)).into()
    };
    let columns = div().class("overview-columns").children((main, div().class("overview-side").children(side)));
    (
        div().class("figures").children(move || figures(&app.summary.get_clone())),
        div().class("fill overview").children(columns),
    )
        .into()
}

fn figures(summary: &Summary) -> Vec<View> {
    let processes = || recordings(summary).flat_map(|run| &run.processes);
    let total = |part: fn(&Totals) -> u64| recordings(summary).map(|run| part(&run.totals)).sum();
    let counts = [
        ("Runs", "Recordings, each of one system", recordings(summary).count() as u64),
        ("Processes", "Those with events", processes().filter(|process| process.id.is_some()).count() as u64),
        ("Tracks", "Rows of the timeline", processes().map(|process| process.tracks.len() as u64).sum()),
        ("Slices", "Spans and instants", total(|totals| totals.slices)),
        ("Samples", "Sampled call stacks", total(|totals| totals.samples)),
        ("Counter points", "Values of all counters", total(|totals| totals.counter_points)),
        ("Flows", "Arrows between slices", total(|totals| totals.flows)),
    ];
    let counts = counts
        .into_iter()
        .filter(|&(.., count)| count > 0)
        .map(|(name, meaning, count)| (name, meaning, format::count(count)));
    let duration = Some(summary.focus.duration()).filter(|&duration| duration > 0);
    let duration =
        duration.map(|duration| ("Duration", "From the first event to the last", format::duration(duration)));
    let size =
        ("Size", "Of all files, as stored", format::bytes(summary.sources.iter().map(|source| source.bytes).sum()));
    let tile = |(name, meaning, figure): (&'static str, &'static str, String)| {
        section()
            .class("figure")
            .children(div().children((h3().title(meaning).children(name), strong().children(figure))))
            .into()
    };
    duration.into_iter().chain(counts).chain([size]).map(tile).collect()
}

fn heading(title: &'static str, note: impl Into<View>) -> View {
    header().class("row").children((h2().children(title), note.into())).into()
}

fn findings(app: App) -> View {
    let query = create_query(|| Some(GetFindings));
    let list = move || -> Option<View> {
        let findings = query.reply()?;
        let Some(costliest) = findings.first().map(|finding| finding.impact_ns.max(1)) else {
            let advice = "Nothing stands out. Findings come from captures of LLM servers, scheduling traces, sampled profiles and meshes.";
            return Some(p().class("overview-note").children((Icon::CHECK, advice)).into());
        };
        let entries: Vec<_> = findings.iter().map(|finding| entry(app, finding, costliest)).collect();
        Some(ul().class("overview-findings").attr("aria-label", "Findings").children(entries).into())
    };
    let note = span().class("muted").children("ranked by the time that they cost");
    section().children((heading("Findings", note), list, query.status())).into()
}

/// Its title, cost and evidence, for any list of findings.
pub fn finding_summary(finding: &Finding) -> View {
    let place = finding.time.map(|time| format!("at {}", format::duration(time.start.0)));
    let cost = span()
        .class("badge warning")
        .title("The time that it cost")
        .children(format!("cost {}", format::duration(finding.impact_ns)));
    let labels = div().class("row finding-labels").children((
        cost,
        code().children(finding.kind.clone()),
        place.unwrap_or_default(),
    ));
    (h3().children(finding.title.clone()), labels, p().class("muted").children(finding.detail.clone())).into()
}

fn entry(app: App, finding: &Finding, costliest: i64) -> View {
    let summary = app.summary.get_clone();
    let page = |name: &str| pages::supported(&summary).find(|page| page.name == name);
    let own_page = page(&finding.page).map(|page| -> View {
        let finding = finding.clone();
        let open = move || {
            app.select_range(finding.time);
            app.finding.set(Some(finding.clone()));
            app.tab.set(page.name);
        };
        text_button(format!("Open in {}", page.name), open).into()
    });
    let timeline = Reveal::of_finding(finding).filter(|_| page(pages::TIMELINE).is_some()).map(|place| -> View {
        let wait = sched_page::wait_of(finding);
        let show = move || {
            app.reveal(place);
            wait.inspect(|&wait| sched_page::reveal_wait(app, wait));
        };
        text_button("Show on timeline", show).class("button quiet").into()
    });
    let run = recordings(&summary).find(|run| run.id == finding.run).filter(|_| recordings(&summary).count() > 1);
    let run = run.map(|run| span().class("muted ellipsis").children(format!("in {}", run.name)).into());
    li().class("finding")
        .prop("style", format!("--share:{}", finding.impact_ns as f64 / costliest as f64))
        .children((
            div().class("spacer").children((finding_summary(finding), run)),
            div().class("finding-actions").children((own_page, timeline)),
        ))
        .into()
}

fn busiest(app: App) -> View {
    let whole = || Area { selection: Selection::default(), argument: None };
    let find = move |row: &tracedrop_protocol::grid::Row| {
        let slices = Occurrences { area: whole(), group: Some(row.number) };
        app.ask(&GetLongest(slices), move |slice| slice.into_iter().for_each(|slice| app.reveal(Reveal::Slice(slice))));
    };
    let table = Grid::new("Slices by name").sorted_by("Self").on_activate(find);
    let table = table.view(move || Some(whole()));
    let note = span().class("muted").children("double-click a name to see its longest slice");
    section()
        .class("overview-table")
        .children((heading("Where the time went", note), div().class("fill").children(table)))
        .into()
}

/// The first few of `items`, and how many more there are.
fn short_list(items: impl Iterator<Item = View>) -> View {
    let mut items = items.fuse();
    let mut shown: Vec<_> = items.by_ref().take(MOST_LISTED).collect();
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
        let facts = [format, Some(format::counted(own().count() as u64, "file")), run.host.clone()];
        let length = run.range.map(|range| format::duration(range.duration())).unwrap_or_default();
        let title = div()
            .class("row")
            .children((strong().class("ellipsis spacer").title(run.name.clone()).children(run.name.clone()), length));
        li().children((title, p().class("muted").children(facts.into_iter().flatten().collect::<Vec<_>>().join(" · "))))
            .into()
    };
    section().children((heading("Runs", View::new()), short_list(recordings(summary).map(entry)))).into()
}

fn problems(app: App, summary: &Summary) -> View {
    let entry = |kind: String, file: &str, message: &str| -> View {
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
            entry(format!("{} × {}", format::count(problem.count), problem.kind), &source.name, &problem.message)
        });
        unreadable.map(|cause| entry("unreadable".into(), &source.name, cause)).into_iter().chain(problems)
    });
    let mut entries = entries.peekable();
    let list = match entries.peek() {
        Some(_) => short_list(entries),
        None => p().class("overview-note").children((Icon::CHECK, "Nothing was damaged or repaired.")).into(),
    };
    let all = text_button("All sources", move || app.tab.set(SOURCES)).class("link");
    section().children((heading("Import problems", (div().class("spacer"), all)), list)).into()
}
