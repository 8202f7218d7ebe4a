//! The Sources page: what became of each file, what was wrong with it, and what its run says of itself.

use tracedrop_base::table::{ColumnInfo, Table, Unit};
use tracedrop_base::{Role, RunId, SourceId, format};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::session::{Close, GetMetadata, RunInfo, SourceInfo, Summary};

use crate::app::use_app;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::pages::{Fit, Page, SOURCES};
use crate::parts::controls::{empty_state, picker, text_button};
use crate::parts::grid::Grid;
use crate::parts::menu::MenuItem;
use crate::parts::pane::{Side, pane};
use crate::shell::Closer;

pub const PAGE: Page = Page { name: SOURCES, fit: |_| Fit::Available, follows_selection: false, view };

/// Choosing a file shows its own.
const MOST_PROBLEMS_LISTED: usize = 200;
const CLOSE_COLUMN: &str = "Action";

fn view() -> View {
    let summary = use_app().summary;
    let (file, run) = (transient(None::<SourceId>), kept("sources.run", None::<RunId>));
    let closer: Closer = use_context();
    let source_in = move |row: &Row| summary.with(|summary| summary.sources.get(row.number as usize).cloned());
    let choose = move |row: &Row| {
        let Some(source) = source_in(row) else { return };
        file.set(Some(source.id));
        source.run.inspect(|&its_run| run.set(Some(its_run)));
    };
    let close = move |row: &Row| source_in(row).into_iter().for_each(|source| closer.close(Close::File(source.id)));
    let files = Grid::new("Files").on_select(choose).link(CLOSE_COLUMN, "Close this file, and keep the others", close);
    let menu = move |row: &Row| {
        let item = |source: SourceInfo| MenuItem::new("Close this file", move || closer.close(Close::File(source.id)));
        source_in(row).map(item).into_iter().collect()
    };
    let files = files.menu(menu).view(move || Some(file_table(&summary.get_clone())));
    let problems = move || problems(&summary.get_clone(), file);
    let problems = div().class("fill sources-problems").children(problems);
    let below = (problems, pane(Side::Right, "the run", kept("sources.run_width", 420.0), run_panel(run)));
    (
        div().class("fill").children(files),
        pane(Side::Bottom, "the details", kept("sources.details_height", 290.0), below)
            .class("pane at-bottom sources-details"),
    )
        .into()
}

fn describe_role(role: &Role) -> String {
    match role {
        Role::Events => "Supplies its run's events".to_owned(),
        Role::Tables => "Supplies tables".to_owned(),
        Role::Companion => "Completes another file".to_owned(),
        Role::OtherEncoding => "Another encoding of its run; counted once".to_owned(),
        Role::Skipped(reason) => format!("Skipped: {reason}"),
        Role::Unreadable(cause) => format!("Unreadable: {cause}"),
    }
}

fn file_table(summary: &Summary) -> Table {
    let columns = vec![
        ColumnInfo::new("File", Unit::Plain, "Its name"),
        ColumnInfo {
            hidden: summary.sources.iter().all(|source| !source.name.contains('/')),
            ..ColumnInfo::new("Folder", Unit::Plain, "The folder or archive that it was in")
        },
        ColumnInfo::new("Format", Unit::Plain, "What its content was recognised as"),
        ColumnInfo::new("Size", Unit::Bytes, "As stored, before any decompression"),
        ColumnInfo::new("Problems", Unit::Count, "Damaged or repaired items"),
        ColumnInfo::new("Role", Unit::Plain, "What became of it, and why"),
        ColumnInfo::new("Run", Unit::Plain, "The recording that it belongs to"),
        ColumnInfo::new("In SQL", Unit::Plain, "The name under which a query reads its tables"),
        ColumnInfo::new(CLOSE_COLUMN, Unit::Plain, "Closes the file, and keeps the others"),
    ];
    let rows = summary.sources.iter().map(|source| {
        let runs = source.run.iter().chain(&source.further_runs).filter_map(|&run| summary.run(run));
        let runs = runs.map(|run| run.name.clone()).reduce(|all, name| format!("{all}, {name}"));
        let problems = source.problems.iter().map(|problem| problem.count).reduce(u64::saturating_add);
        let (folder, name) = source.name.rsplit_once('/').unwrap_or(("", &source.name));
        vec![
            name.to_owned().into(),
            folder.to_owned().into(),
            source.format.clone().into(),
            source.bytes.into(),
            problems.into(),
            describe_role(&source.role).into(),
            runs.into(),
            source.sql_schema.clone().into(),
            "Close".to_owned().into(),
        ]
    });
    Table { columns, rows: rows.collect() }
}

fn problem_entries(source: &SourceInfo, is_chosen: bool) -> impl Iterator<Item = View> {
    let entry = |kind: &str, figures: String, message: &str| -> View {
        let heading = div().class("row").children((
            span().class("badge warning").children(kind.to_owned()),
            span().children(figures),
            span().class("muted ellipsis").children(source.name.clone()),
        ));
        li().children((heading, p().children(message.to_owned()))).into()
    };
    // A file that is no trace is no problem, but the user may ask why it was skipped.
    let refusal = source.role.refusal().filter(|_| is_chosen || matches!(source.role, Role::Unreadable(_)));
    let problems = source.problems.iter().map(move |problem| {
        let place = problem.first_offset.map(|offset| format!(", first at byte {}", format::count(offset)));
        entry(&problem.kind, format::counted(problem.count, "time") + &place.unwrap_or_default(), &problem.message)
    });
    refusal.map(|cause| entry(source.role.name(), String::new(), cause)).into_iter().chain(problems)
}

fn problems(summary: &Summary, file: Signal<Option<SourceId>>) -> View {
    let chosen = file.get().and_then(|file| summary.source(file));
    let sources = chosen.map_or(&summary.sources[..], std::slice::from_ref);
    let entries = sources.iter().flat_map(|source| problem_entries(source, chosen.is_some()));
    let mut entries: Vec<_> = entries.take(MOST_PROBLEMS_LISTED).collect();
    if entries.len() == MOST_PROBLEMS_LISTED {
        entries.push(li().class("muted").children("There may be more. Choose a file to see its own.").into());
    }
    let scope = chosen.map(|source| -> View {
        let name = span().class("muted ellipsis spacer").children(format!("of {}", source.name));
        (name, text_button("Show all", move || file.set(None)).class("button quiet")).into()
    });
    let list: View = match entries.is_empty() {
        true => empty_state("No problems", "Nothing was damaged, and nothing had to be repaired.").into(),
        false => {
            ul().class("problem-list").attr("aria-label", "Import problems").tabindex("0").children(entries).into()
        }
    };
    (div().class("toolbar").children((h2().children("Import problems"), scope)), list).into()
}

fn run_panel(chosen: Signal<Option<RunId>>) -> View {
    let summary = use_app().summary;
    // A query's track is a run too, but no file's.
    let runs = create_selector(move || {
        let summary = summary.get_clone();
        summary
            .runs
            .iter()
            .filter(|run| !run.is_from_query)
            .map(|run| (Some(run.id), run.name.clone()))
            .collect::<Vec<_>>()
    });
    let current = create_selector(move || {
        let chosen = chosen.get();
        let timed = summary.with(|summary| summary.runs.iter().find(|run| run.range.is_some()).map(|run| run.id));
        runs.with(|runs| runs.iter().find(|(id, _)| *id == chosen.or(timed)).or(runs.first())?.0)
    });
    let metadata = create_query(move || current.get().map(GetMetadata));
    let picker = move || View::from(picker("Run", runs.get_clone(), move || current.get(), move |run| chosen.set(run)));
    let facts = move || {
        let summary = summary.get_clone();
        summary.run(current.get()).map(|run| pairs("run-facts", facts(run)))
    };
    let metadata = move || {
        let entries = metadata.reply().filter(|entries| !entries.is_empty())?;
        Some(View::from((h3().children("Metadata"), pairs("run-metadata", entries.to_vec()))))
    };
    let details =
        section().class("run-details").attr("aria-label", "Run details").tabindex("0").children((facts, metadata));
    let closer: Closer = use_context();
    let close =
        text_button("Close run", move || current.get().into_iter().for_each(|run| closer.close(Close::Run(run))))
            .title("Close this run and its files, and keep the others")
            .disabled(move || current.get().is_none());
    (div().class("toolbar").children((h2().children("Run"), picker, close)), details).into()
}

fn facts(run: &RunInfo) -> Vec<(String, String)> {
    let counted = |count: u64| (count > 0).then(|| format::count(count));
    let facts = [
        ("Host", run.host.clone()),
        ("Rank", run.rank.map(|rank| rank.to_string())),
        ("Length", run.range.map(|range| format::rounded_time(range.duration()))),
        ("First event", run.range.map(|range| format!("{} ns", run.shift.to_own(range.start)))),
        ("Processes", counted(run.processes.iter().filter(|process| process.id.is_some()).count() as u64)),
        ("Tracks", counted(run.processes.iter().map(|process| process.tracks.len() as u64).sum())),
        ("Slices", counted(run.totals.slices)),
        ("Counter points", counted(run.totals.counter_points)),
        ("Flows", counted(run.totals.flows)),
        (run.samples_heading().0, counted(run.totals.samples)),
        ("Key", run.key.map(|key| key.to_string())),
        ("Events", run.range.is_none().then(|| "None with a time".to_owned())),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

fn pairs(class: &'static str, pairs: Vec<(String, String)>) -> View {
    let pairs = pairs.into_iter().map(|(name, value)| (dt().children(name), dd().children(value)).into());
    dl().class(class).children(pairs.collect::<Vec<View>>()).into()
}
