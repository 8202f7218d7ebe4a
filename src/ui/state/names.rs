//! Between the ids and session times of what is open, and the keys, titles and own clocks that are saved.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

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

pub fn told_apart(titles: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    let mut counts = HashMap::new();
    titles.map(move |title| match *counts.entry(title.clone()).and_modify(|count| *count += 1).or_insert(1) {
        1 => title,
        count => format!("{title} #{count}"),
    })
}

/// What stands for a run in a saved view: its key, if it has one.
pub fn run_word(run: &RunInfo) -> String {
    match run.key {
        Some(key) => key.to_string(),
        None if run.is_from_query => format!("query {}", run.plain_name),
        None => format!("database {}", run.name),
    }
}

impl Names {
    pub fn new(summary: Rc<Summary>) -> Self {
        let runs = summary.runs.iter().map(run_word).collect();
        Self { summary, runs, omissions: Omissions::default(), nodes: OnceCell::new() }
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

    pub fn run(&self, word: &str) -> Option<&RunInfo> {
        self.runs.iter().position(|known| known == word).map(|at| &self.summary.runs[at])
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
        let Some(thread) = thread else { return Vec::new() };
        let tracks = self.summary.tracks().filter(|track| track.thread == Some(thread));
        tracks.map(|track| self.node_words(Node::Track(track.id))).find(|words| !words.is_empty()).unwrap_or_default()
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
        let sent = self
            .summary
            .runs
            .iter()
            .filter(|run| run.key.is_some() && !self.omissions.nodes.contains(&Node::Run(run.id)));
        let timed = sent.filter_map(|run| Some((run, run.range?)));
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
