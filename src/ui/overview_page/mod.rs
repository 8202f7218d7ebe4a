//! The Overview page. It leads with the figures, findings, main table and picture of the kind of file that is open.

mod files;
mod findings;
mod picture;
mod table;

use std::collections::BTreeSet;

use tracedrop_base::table::Unit;
use tracedrop_base::{Role, RunId, Selection, format};
use tracedrop_protocol::call_tree::TreeSource;
use tracedrop_protocol::domain::{Figure, GetGlance, Relevance, RunDomain};
use tracedrop_protocol::hotspots;
use tracedrop_protocol::profile::Samples;
use tracedrop_protocol::session::{RunInfo, SourceInfo, Summary};

pub use self::findings::finding_summary;
use crate::app::use_app;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::pages::{Fit, Page};
use crate::parts::controls::picker;

pub const PAGE: Page = Page {
    name: "Overview",
    fit: |summary| Fit::Available.when(recordings(summary).next().is_some()),
    follows_selection: false,
    view,
};

/// A plain database or a query's track is a run too, but no recording.
fn recordings(summary: &Summary) -> impl Iterator<Item = &RunInfo> + Clone {
    let with_events = summary.sources.iter().filter(|source| source.role == Role::Events).flat_map(SourceInfo::runs);
    let with_events = BTreeSet::from_iter(with_events);
    summary.runs.iter().filter(move |run| with_events.contains(&run.id) && !run.is_from_query)
}

/// The run that the figures, the table and the picture are about.
#[derive(Clone, PartialEq)]
struct Subject {
    run: RunId,
    /// What it was recorded for. `None` is a plain trace.
    domain: Option<RunDomain>,
    /// Its stacks, if it is a profile or a plain trace with slices.
    stacks: Option<TreeSource>,
}

impl Subject {
    fn of(run: &RunInfo, summary: &Summary) -> Self {
        let main = run.domains.iter().find(|domain| domain.relevance == Relevance::Main);
        // A profile may have a few slices beside its samples, as a Java recording has its pauses.
        let is_profile = run.totals.samples > run.totals.slices;
        let domain = main.or(run.domains.iter().find(|domain| domain.name == hotspots::PAGE && is_profile));
        let own_tracks = || run.tracks().filter(|track| track.is_in_statistics).map(|track| track.id).collect();
        let slices = Selection { range: None, tracks: (summary.runs.len() > 1).then(own_tracks) };
        let stacks = match domain {
            Some(domain) => (domain.name == hotspots::PAGE).then(|| TreeSource::Samples(Samples::of_run(run.id))),
            None => (run.totals.slices > 0).then_some(TreeSource::Slices(slices)),
        };
        Self { run: run.id, domain: domain.cloned(), stacks }
    }
}

fn view() -> View {
    let (app, chosen) = (use_app(), kept("overview.run", None::<RunId>));
    let subject = create_selector(move || {
        let summary = app.summary.get_clone();
        let run = summary.run(chosen.get()).or_else(|| recordings(&summary).next());
        run.map(|run| Subject::of(run, &summary))
    });
    let glance = create_query(move || {
        subject.get_clone().and_then(|it| Some(GetGlance { domain: it.domain?.name, run: it.run }))
    });
    let figures = move || -> Option<View> {
        let (summary, subject) = (app.summary.get_clone(), subject.get_clone()?);
        let figures = match subject.domain {
            Some(_) => glance.reply()?.figures.clone(),
            None => plain_figures(summary.run(subject.run)?),
        };
        Some(Vec::from_iter(figures.into_iter().map(tile)).into())
    };
    let run_picker = move || -> Option<View> {
        let runs = Vec::from_iter(recordings(&app.summary.get_clone()).map(|run| (Some(run.id), run.name.clone())));
        let shown = move || subject.with(|subject| Some(subject.as_ref()?.run));
        (runs.len() > 1).then(|| {
            let title = h3().title("The run that the figures, the table and the picture are about").children("Run");
            let choice = picker("Run", runs, shown, move |run| chosen.set(run));
            section().class("figure overview-run").children(div().children((title, choice))).into()
        })
    };
    let of_subject =
        move |part: fn(Subject) -> View| move || subject.get_clone().map(|subject| untrack(|| part(subject)));
    let main = div().class("overview-main").children((findings::view(app), of_subject(table::view)));
    let side = div().class("overview-side").children((picture::view(subject, glance), move || files::view(app)));
    (
        div().class("figures").children((run_picker, figures)),
        div()
            .class("fill overview")
            .children((div().class("overview-columns").children((main, side)), glance.status())),
    )
        .into()
}

fn plain_figures(run: &RunInfo) -> Vec<Figure> {
    let processes = run.processes.iter().filter(|process| process.id.is_some());
    let (samples, samples_meaning) = run.samples_heading();
    let all = [
        (
            "Duration",
            "From the first event to the last",
            run.range.map_or(0, |range| range.duration() as u64),
            Unit::Duration,
        ),
        ("Slices", "Spans and instants", run.totals.slices, Unit::Count),
        ("Processes", "Those with events", processes.count() as u64, Unit::Count),
        ("Tracks", "Rows of the timeline", run.tracks().count() as u64, Unit::Count),
        (samples, samples_meaning, run.totals.samples, Unit::Count),
        ("Counter points", "Values of all counters", run.totals.counter_points, Unit::Count),
        ("Flows", "Arrows between slices", run.totals.flows, Unit::Count),
    ];
    let figures = all.into_iter().filter(|&(_, _, value, _)| value > 0).map(|(name, meaning, value, unit)| Figure {
        name: name.into(),
        meaning: meaning.into(),
        text: format::quantity(value as f64, unit),
    });
    figures.collect()
}

fn tile(Figure { name, meaning, text }: Figure) -> View {
    section()
        .class("figure")
        .children(div().children((h3().title(meaning).children(name), strong().children(text))))
        .into()
}

fn heading(title: impl Into<View>, note: impl Into<View>) -> View {
    header().class("row").children((h2().children(title), note.into())).into()
}
