//! Closing one run or one file, and letting go of what the page had chosen in it.

use std::collections::BTreeSet;

use tracedrop_base::{Selection, TrackId};
use tracedrop_protocol::curve::CurveSource;
use tracedrop_protocol::session::{Close, RunInfo, Summary};

use super::loader::Loader;
use crate::app::App;
use crate::parts::profile_bar::{Material, ProfileChoice};

#[derive(Clone, Copy)]
pub struct Closer(pub(super) Loader);

impl Closer {
    pub fn close(self, what: Close) {
        self.0.close(move |_| Some(what));
    }

    pub fn close_baseline(self) {
        self.0.close_baseline();
    }

    /// The only way to end work that does not pause.
    pub fn close_and_reopen_all(self) {
        self.0.close_and_reopen_all();
    }
}

/// What was closed, in terms that also hold in another worker, which may give the same files other ids.
#[derive(Clone)]
pub enum Closed {
    Run {
        title: String,
    },
    /// `namesakes` is the number of files of that name which come before it.
    File {
        name: String,
        namesakes: usize,
    },
}

/// A query's tracks close together, under its name.
fn title_of(run: &RunInfo) -> &str {
    run.query_name().unwrap_or(&run.name)
}

impl Closed {
    pub fn new(what: Close, summary: &Summary) -> Option<Self> {
        Some(match what {
            Close::Run(run) => Self::Run { title: title_of(summary.run(run)?).to_owned() },
            Close::File(file) => {
                let name = summary.source(file)?.name.clone();
                let namesakes = summary.sources.iter().filter(|other| other.name == name && other.id < file).count();
                Self::File { name, namesakes }
            }
        })
    }

    pub fn title(&self) -> &str {
        let (Self::Run { title } | Self::File { name: title, .. }) = self;
        title
    }

    pub fn find(&self, summary: &Summary) -> Option<Close> {
        Some(match self {
            Self::Run { title } => Close::Run(summary.runs.iter().find(|run| title_of(run) == title)?.id),
            Self::File { name, namesakes } => {
                Close::File(summary.sources.iter().filter(|source| source.name == *name).nth(*namesakes)?.id)
            }
        })
    }
}

/// Unselects whatever `next` no longer has, so that no page asks the engine for it.
pub fn let_go(app: App, next: &Summary) {
    let tracks: BTreeSet<_> = next.tracks().map(|track| track.id).collect();
    let is_open = |track: &TrackId| tracks.contains(track);
    if app.selected_slice.get().is_some_and(|slice| !is_open(&slice.track)) {
        app.selected_slice.set(None);
    }
    let selection = app.selection.get_clone();
    if let Some(selected) = selection.tracks.as_ref().filter(|selected| !selected.iter().all(is_open)) {
        let left: Vec<_> = selected.iter().copied().filter(is_open).collect();
        let rest = (!left.is_empty()).then_some(Selection { tracks: Some(left), ..selection });
        app.selection.set(rest.unwrap_or_default());
    }
    let has_curve = match app.curve.get_clone() {
        Some(CurveSource::Counter(track)) => is_open(&track),
        Some(CurveSource::Durations(slice) | CurveSource::Bubbles(slice)) => is_open(&slice.track),
        Some(CurveSource::Database(table)) => next.source(table.source).is_some(),
        Some(CurveSource::Domain(run, _)) => next.run(run).is_some(),
        _ => true,
    };
    if !has_curve {
        app.curve.set(None);
    }
    let ProfileChoice { material, options } = app.profile.get_clone();
    let mut processes = next.runs.iter().flat_map(|run| &run.processes);
    if matches!(material, Some(Material::Samples(profile)) if next.run(profile.run).is_none())
        || options.process.is_some() && processes.all(|process| process.id != options.process)
        || options.thread.is_some() && next.tracks().all(|track| track.thread != options.thread)
    {
        app.profile.set(ProfileChoice::default());
    }
    if app.finding.with(|finding| finding.as_ref().is_some_and(|finding| next.run(finding.run).is_none())) {
        app.finding.set(None);
    }
}
