//! The curves to choose from: those made from slices, each database's tables, and each run's counters and
//! domains.

use tracedrop_base::{TrackKind, format};
use tracedrop_protocol::curve::CurveSource;
use tracedrop_protocol::session::{RunInfo, SourceInfo};
use tracedrop_protocol::sql::{DatabaseTable, GetSchema};

use crate::app::use_app;
use crate::dom::prelude::*;
use crate::dom::{aria, input_value};
use crate::engine::create_query;
use crate::parts::controls::text_button;
use crate::parts::icons::Icon;

/// A run may have ten thousand counters. The filter finds those beyond this many.
const MOST_LISTED: usize = 200;
/// With more groups than this, only the first starts open.
const FEW_GROUPS: usize = 4;

#[derive(Clone, PartialEq)]
pub(super) struct Entry {
    source: CurveSource,
    name: String,
    /// Tells it from others of its name.
    note: String,
}

impl Entry {
    pub fn new(source: CurveSource, name: &str, note: &str) -> Self {
        Self { source, name: name.into(), note: note.into() }
    }

    /// Adds `entry`, in place of one that reads the same: any slice of a name leads to the same curve.
    pub fn put(entries: &mut Vec<Self>, entry: Self) {
        match entries
            .iter_mut()
            .find(|other| other.source == entry.source || (&other.name, &other.note) == (&entry.name, &entry.note))
        {
            Some(other) => *other = entry,
            None => entries.push(entry),
        }
    }
}

pub(super) fn view(from_slices: ReadSignal<Vec<Entry>>) -> View {
    let (app, filter) = (use_app(), kept("curves.filter", String::new()));
    let groups = move || {
        let summary = app.summary.get_clone();
        let databases = summary.sources.iter().filter(|source| source.sql_schema.is_some());
        let (databases, raw): (Vec<_>, Vec<_>) = databases.partition(|source| source.has_curves);
        let runs: Vec<_> = summary.runs.iter().filter(|run| run.totals.counter_points > 0).collect();
        let are_few = databases.len() + runs.len() <= FEW_GROUPS;
        let mut opening = (0..).map(|place| transient(are_few || place == 0));
        untrack(|| {
            let mut groups: Vec<_> =
                databases.iter().zip(&mut opening).map(|(source, is_open)| tables(source, is_open, *filter)).collect();
            let is_first = databases.is_empty();
            groups.extend(runs.iter().zip(opening).map(|(run, is_open)| counters(run, is_open, *filter, is_first)));
            groups.extend(summary.runs.iter().flat_map(|run| of_domains(run, are_few, *filter)));
            groups.extend(raw.iter().map(|source| tables(source, transient(false), *filter)));
            groups
        })
    };
    let field = input()
        .r#type("search")
        .placeholder("Filter curves")
        .attr("aria-label", "Filter curves")
        .prop("value", filter.get_clone())
        .on(events::input, move |event: web_sys::Event| filter.set(input_value(&event).to_lowercase()));
    let made = group("From slices".into(), transient(true), *filter, move || from_slices.get_clone());
    let made = div().hidden(move || from_slices.with(Vec::is_empty)).children(made);
    (
        div().class("toolbar").children(field),
        nav().class("curve-list").attr("aria-label", "Curves").children((made, groups)),
    )
        .into()
}

fn choose_if_none(entry: Option<&Entry>) {
    let curve = use_app().curve;
    if let Some(entry) = entry.filter(|_| curve.with_untracked(Option::is_none)) {
        curve.set(Some(entry.source.clone()));
    }
}

fn tables(source: &SourceInfo, is_open: Signal<bool>, filter: ReadSignal<String>) -> View {
    let id = source.id;
    let schema = create_query(move || (is_open.get() || !filter.with(String::is_empty)).then_some(GetSchema(Some(id))));
    let entries = create_selector(move || {
        let tables = schema.reply().unwrap_or_default();
        let entry = |name: &String| {
            Entry::new(CurveSource::Database(DatabaseTable { source: id, table: name.clone() }), name, "")
        };
        let mut entries: Vec<_> = tables.iter().map(|table| entry(&table.name)).collect();
        // The serving profiler marks the views that it means to be drawn.
        entries.sort_by_key(|entry| !entry.name.ends_with("_curve"));
        entries
    });
    create_effect(move || choose_if_none(entries.get_clone().first()));
    let failure = move || schema.failure().map(|failure| p().class("muted").children(failure.message).into());
    // The list is narrow, so the folder shows only where it tells two files apart.
    let name = source.file_name();
    let is_namesake = |other: &SourceInfo| other.id != id && other.file_name() == name;
    let title = if use_app().summary.with(|it| it.sources.iter().any(is_namesake)) { &source.name } else { name };
    (group(title.to_owned(), is_open, filter, move || entries.get_clone()), failure).into()
}

fn counters(run: &RunInfo, is_open: Signal<bool>, filter: ReadSignal<String>, may_choose: bool) -> View {
    let entries = run.processes.iter().flat_map(|process| {
        let tracks = process.tracks.iter().filter(|track| track.kind == TrackKind::Counter);
        tracks.map(|track| Entry::new(CurveSource::Counter(track.id), &track.title, &process.title))
    });
    let entries: Vec<_> = entries.collect();
    choose_if_none(entries.first().filter(|_| may_choose));
    group(format!("Counters of {}", run.name), is_open, filter, move || entries.clone())
}

fn of_domains(run: &RunInfo, is_open: bool, filter: ReadSignal<String>) -> impl Iterator<Item = View> {
    run.domains.iter().filter(|domain| !domain.curves.is_empty()).map(move |domain| {
        let entry = |name: &String| Entry::new(CurveSource::Domain(run.id, name.clone()), name, "");
        let entries: Vec<_> = domain.curves.iter().map(entry).collect();
        group(format!("{}, {}", domain.name, run.name), transient(is_open), filter, move || entries.clone())
    })
}

fn group(
    title: String,
    is_open: Signal<bool>,
    filter: ReadSignal<String>,
    entries: impl Fn() -> Vec<Entry> + 'static,
) -> View {
    let is_listed = move || is_open.get() || !filter.with(String::is_empty);
    let rows = move || {
        let (mut entries, filter) = (if is_listed() { entries() } else { Vec::new() }, filter.get_clone());
        entries.retain(|entry| [&entry.name, &entry.note].iter().any(|text| text.to_lowercase().contains(&filter)));
        let more = (entries.len() > MOST_LISTED).then(|| {
            p().class("muted")
                .children(format!("{} more: type to filter", format::count((entries.len() - MOST_LISTED) as u64)))
                .into()
        });
        entries.into_iter().take(MOST_LISTED).map(row).chain(more).collect::<Vec<View>>()
    };
    let heading = text_button((Icon::RIGHT, span().class("ellipsis").children(title.clone())), move || {
        is_open.set(!is_open.get())
    });
    section()
        .children((heading.class("curve-group").title(title).attr("aria-expanded", move || aria(is_listed())), rows))
        .into()
}

fn row(Entry { source, name, note }: Entry) -> View {
    let (curve, current) = (use_app().curve, Some(source.clone()));
    let title = format!("{name}\n{note}").trim_end().to_owned();
    let content = (span().class("ellipsis").children(name), span().class("muted ellipsis").children(note));
    text_button(content, move || curve.set(Some(source.clone())))
        .class("curve-entry")
        .title(title)
        .attr("aria-current", move || aria(curve.with(|curve| *curve == current)))
        .into()
}
