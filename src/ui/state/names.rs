//! Between the ids and session times of what is open, and the titles and own clocks that are saved.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use tracedrop_base::format::unique_name;
use tracedrop_base::{RunId, SessionRange, SessionTime, ThreadId, TimeRange, TrackId};
use tracedrop_protocol::session::{RunInfo, Summary};
use tracedrop_protocol::timeline::Node;

use crate::share::saved_view::{Nanoseconds, Place, Span};

/// Leaves room to add and subtract times from a link without overflow.
const FURTHEST: i64 = 1 << 60;

/// A run, with the titles of a process and a track in it.
type Path = (RunId, Option<String>, Option<String>);

/// What the user has chosen not to send. It has no name, so nothing that is saved can mention it.
#[derive(Clone, Default)]
pub struct Omissions {
    pub nodes: BTreeSet<Node>,
    /// Searches, filters, and the names of what was picked.
    pub text: bool,
}

pub struct Names {
    pub summary: Rc<Summary>,
    runs: Vec<String>,
    omissions: Omissions,
    /// Made only when a track is named, as there may be a hundred thousand.
    nodes: OnceCell<(BTreeMap<Node, Path>, BTreeMap<Path, Node>)>,
}

fn told_apart(titles: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    let mut counts = HashMap::new();
    titles.map(move |title| match *counts.entry(title.clone()).and_modify(|count| *count += 1).or_insert(1) {
        1 => title,
        count => format!("{title} #{count}"),
    })
}

impl Names {
    pub fn new(summary: Rc<Summary>) -> Self {
        Self::renamed(summary, str::to_owned)
    }

    pub fn without(self, omissions: Omissions) -> Self {
        Self { omissions, ..self }
    }

    pub fn omits_anything(&self) -> bool {
        self.omissions.text || !self.omissions.nodes.is_empty()
    }

    pub fn quote(&self, text: &str) -> Option<String> {
        (!self.omissions.text).then(|| text.to_owned())
    }

    /// `rename` gives the name that a run will have where the view is opened.
    pub fn renamed(summary: Rc<Summary>, rename: fn(&str) -> String) -> Self {
        let runs = told_apart(summary.runs.iter().map(|run| rename(&run.name))).collect();
        Self { summary, runs, omissions: Omissions::default(), nodes: OnceCell::new() }
    }

    /// With the names that its runs have in a later summary.
    pub fn renamed_as_in(&self, next: &Summary) -> Self {
        let later: Vec<_> = told_apart(next.runs.iter().map(|run| run.name.clone())).collect();
        let name = |run: &RunInfo| Some(later[next.runs.iter().position(|it| it.id == run.id)?].clone());
        let runs = self.summary.runs.iter().map(|run| name(run).unwrap_or_default()).collect();
        Self { summary: self.summary.clone(), runs, omissions: Omissions::default(), nodes: OnceCell::new() }
    }

    fn nodes(&self) -> &(BTreeMap<Node, Path>, BTreeMap<Path, Node>) {
        self.nodes.get_or_init(|| {
            let mut paths = BTreeMap::new();
            for run in &self.summary.runs {
                paths.insert(Node::Run(run.id), (run.id, None, None));
                for (process, title) in
                    run.processes.iter().zip(told_apart(run.processes.iter().map(|it| it.title.clone())))
                {
                    paths.insert(Node::Process(run.id, process.id), (run.id, Some(title.clone()), None));
                    for (track, name) in
                        process.tracks.iter().zip(told_apart(process.tracks.iter().map(|it| it.title.clone())))
                    {
                        paths.insert(Node::Track(track.id), (run.id, Some(title.clone()), Some(name)));
                    }
                }
            }
            let nodes = paths.iter().map(|(node, path)| (path.clone(), *node)).collect();
            (paths, nodes)
        })
    }

    pub fn of_run(&self, id: RunId) -> Option<String> {
        let at = self.summary.runs.iter().position(|run| run.id == id)?;
        (!self.omissions.nodes.contains(&Node::Run(id))).then(|| self.runs[at].clone())
    }

    /// A lone run answers to any name, since its file may have been renamed.
    pub fn run(&self, name: &str) -> Option<&RunInfo> {
        let at = self.runs.iter().position(|known| known == name).or((self.runs.len() == 1).then_some(0));
        let at = at.or_else(|| self.numbered_names().position(|known| known == name));
        at.map(|at| &self.summary.runs[at])
    }

    /// Version 0.1.0 told namesakes apart by numbering them: `perf.data #2`, and for a serving capture `capture_2`.
    fn numbered_names(&self) -> impl Iterator<Item = String> {
        let mut taken = BTreeSet::new();
        told_apart(self.summary.runs.iter().map(move |run| {
            unique_name(&run.plain_name, &mut |name| {
                taken.insert(name.to_owned()) || !run.has(tracedrop_protocol::serving::PAGE)
            })
        }))
    }

    pub fn place(&self, node: Node) -> Option<Place> {
        let (run, process, track) =
            self.nodes().0.get(&node).filter(|_| !self.omissions.nodes.contains(&node))?.clone();
        Some(Place { run: self.of_run(run)?, process, track })
    }

    pub fn node(&self, Place { run, process, track }: &Place) -> Option<Node> {
        self.nodes().1.get(&(self.run(run)?.id, process.clone(), track.clone())).copied()
    }

    pub fn track(&self, place: &Place) -> Option<TrackId> {
        if let Node::Track(track) = self.node(place)? { Some(track) } else { None }
    }

    /// A place as a control's words.
    pub fn node_words(&self, node: Node) -> Vec<String> {
        self.place(node).into_iter().flat_map(|place| [Some(place.run), place.process, place.track]).flatten().collect()
    }

    pub fn node_in(&self, words: &[String]) -> Option<Node> {
        self.node(&Place { run: words.first()?.clone(), process: words.get(1).cloned(), track: words.get(2).cloned() })
    }

    /// The three words of a thread's first track.
    pub fn thread_words(&self, thread: Option<ThreadId>) -> Vec<String> {
        let track = thread.and_then(|thread| self.summary.tracks().find(|track| track.thread == Some(thread)));
        track.map_or(Vec::new(), |track| self.node_words(Node::Track(track.id)))
    }

    pub fn thread_in(&self, words: &[String]) -> Option<ThreadId> {
        let node = self.node_in(words)?;
        self.summary.tracks().find(|track| Node::Track(track.id) == node)?.thread
    }

    /// A span as a control's three words.
    pub fn time_words(&self, run: Option<RunId>, time: SessionRange) -> Vec<String> {
        let run = self.summary.run(run).or(self.run_at(time));
        run.and_then(|run| self.span_in(run, time))
            .map_or(Vec::new(), |it| vec![it.run, it.start.into(), it.end.into()])
    }

    pub fn time_in(&self, words: &[String]) -> Option<SessionRange> {
        let [run, start, end] = words.last_chunk()?.clone();
        self.time(&Span { run, start: start.try_into().ok()?, end: end.try_into().ok()? })
    }

    /// The run that a time is tied to: the first that lasts over it, or else the nearest.
    pub fn run_at(&self, time: SessionRange) -> Option<&RunInfo> {
        let timed = self.summary.runs.iter().filter_map(|run| Some((run, run.range?)));
        timed
            .min_by_key(|(_, range)| (time.start - time.start.clamp(range.start, range.end)).unsigned_abs())
            .map(|(run, _)| run)
    }

    pub fn span_in(&self, run: &RunInfo, time: SessionRange) -> Option<Span> {
        let TimeRange { start, end } = run.shift.to_own(time);
        Some(Span { run: self.of_run(run.id)?, start: Nanoseconds(start), end: Nanoseconds(end) })
    }

    pub fn time(&self, span: &Span) -> Option<SessionRange> {
        let shift = self.run(&span.run)?.shift;
        let [start, end] =
            [span.start, span.end].map(|time| SessionTime(shift.to_session(time.0).0.clamp(-FURTHEST, FURTHEST)));
        Some(SessionRange::new(start, end.max(start)))
    }
}
