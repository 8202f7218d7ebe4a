//! The tree of runs, processes and tracks as a list of items, each with its height.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::TrackId;
use tracedrop_protocol::session::{ProcessInfo, RunInfo, Summary, TrackInfo, TrackShape};
use tracedrop_protocol::timeline::{Depth, Node};

use super::{Arrangement, CounterMode};

pub(super) const ROW_HEIGHT: f64 = 18.0;
/// Above a track's first row, and below its last.
pub(super) const TRACK_PADDING: f64 = 3.0;
const GROUP_HEIGHT: f64 = 24.0;
const COUNTER_HEIGHT: f64 = 42.0;
const LEGEND_LINE: f64 = 16.0;

/// A track that is not listed shows all of its rows.
pub type Depths = BTreeMap<TrackId, Depth>;

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub node: Node,
    /// Items with the same parent can change places. Runs and pinned tracks have none.
    pub parent: Option<Node>,
    pub level: u8,
    pub title: String,
    /// The title of the process that holds it, or else of the run.
    pub context: Rc<str>,
    pub explanation: Option<String>,
    pub is_pinned: bool,
    /// `None` where there is nothing to collapse.
    pub collapsed: Option<bool>,
    pub content: Content,
    /// The rows below those of `content` that have slices in view.
    pub folded_rows: u32,
    /// The tracks that it shows or, collapsed, stands for.
    pub tracks: Vec<TrackId>,
    /// From the top of its section.
    pub top: f64,
    pub height: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Heading,
    Activity,
    Rows(TrackId, u32),
    Counters(Vec<Series>, CounterMode),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub track: TrackId,
    pub title: String,
    pub min: f64,
    pub max: f64,
}

impl Item {
    pub fn bottom(&self) -> f64 {
        self.top + self.height
    }

    pub fn is_group(&self) -> bool {
        !matches!(self.node, Node::Track(_))
    }
}

#[derive(Debug, Default)]
pub struct Layout {
    /// The pinned come first.
    pub items: Vec<Rc<Item>>,
    pub(super) pinned: usize,
    by_track: FxHashMap<TrackId, usize>,
}

impl Layout {
    pub fn new(summary: &Summary, arrangement: &Arrangement) -> Self {
        Self::fitted(summary, arrangement, &Depths::new())
    }

    pub fn fitted(summary: &Summary, arrangement: &Arrangement, depths: &Depths) -> Self {
        let mut builder = Builder::new(summary, arrangement, depths);
        let mut layout = Self::default();
        layout.append(arrangement.pinned.iter().filter_map(|&track| builder.pinned(track)));
        layout.pinned = layout.items.len();
        builder.shows_runs = summary.runs.iter().filter(|run| !run.processes.is_empty()).count() > 1;
        let runs = arrangement.ordered(&summary.runs, |run| Node::Run(run.id));
        layout.append(runs.into_iter().flat_map(|run| builder.run(run)));
        layout
    }

    fn append(&mut self, items: impl Iterator<Item = Item>) {
        let mut top = 0.0;
        for item in items {
            self.by_track.extend(item.tracks.iter().map(|&track| (track, self.items.len())));
            let item = Item { top, ..item };
            top = item.bottom();
            self.items.push(Rc::new(item));
        }
    }

    /// The item that shows `track` or stands for it.
    pub fn item_of(&self, track: TrackId) -> Option<&Rc<Item>> {
        self.by_track.get(&track).map(|&place| &self.items[place])
    }

    /// The counters of each stack, from the bottom.
    pub fn stacks(&self) -> Vec<Vec<TrackId>> {
        let stacks =
            self.items.iter().filter(|item| matches!(item.content, Content::Counters(_, CounterMode::Stacked)));
        stacks.map(|item| item.tracks.clone()).collect()
    }

    pub fn place_of(&self, node: Node) -> Option<usize> {
        self.items.iter().position(|item| item.node == node)
    }

    /// The item before (-1) or after (1) `item` among those that it can change places with.
    pub fn sibling(&self, item: &Item, step: isize) -> Option<&Rc<Item>> {
        let mut places = std::iter::successors(self.place_of(item.node), |place| place.checked_add_signed(step))
            .skip(1)
            .map_while(|place| self.items.get(place));
        places.find(|other| (other.parent, other.is_pinned) == (item.parent, item.is_pinned))
    }

    /// The tracks of the items from one place to another, ascending.
    pub fn tracks_between(&self, one: usize, other: usize) -> Vec<TrackId> {
        let items = self.items.iter().take(one.max(other) + 1).skip(one.min(other));
        let mut tracks: Vec<_> = items.flat_map(|item| item.tracks.iter().copied()).collect();
        tracks.sort_unstable();
        tracks
    }
}

struct Builder<'a> {
    arrangement: &'a Arrangement,
    depths: &'a Depths,
    filter: String,
    shows_runs: bool,
    /// The tracks that are pinned or in a group of counters, which are drawn away from their own place.
    displaced: FxHashMap<TrackId, (&'a RunInfo, &'a ProcessInfo, &'a TrackInfo)>,
    groups: FxHashMap<TrackId, &'a (Vec<TrackId>, CounterMode)>,
}

impl<'a> Builder<'a> {
    fn new(summary: &'a Summary, arrangement: &'a Arrangement, depths: &'a Depths) -> Self {
        let members =
            arrangement.counter_groups.iter().flat_map(|group| group.0.iter().map(move |&track| (track, group)));
        let groups: FxHashMap<_, _> = members.collect();
        let mut displaced = FxHashMap::default();
        for (run, process) in
            summary.runs.iter().flat_map(|run| run.processes.iter().map(move |process| (run, process)))
        {
            let tracks = process
                .tracks
                .iter()
                .filter(|track| groups.contains_key(&track.id) || arrangement.pinned.contains(&track.id));
            displaced.extend(tracks.map(|track| (track.id, (run, process, track))));
        }
        Self { arrangement, depths, filter: arrangement.filter.to_lowercase(), shows_runs: false, displaced, groups }
    }

    fn passes(&self, title: &str) -> bool {
        self.filter.is_empty() || title.to_lowercase().contains(&self.filter)
    }

    fn is_shown(&self, node: Node) -> bool {
        !self.arrangement.hidden.contains(&node)
    }

    fn pinned(&self, track: TrackId) -> Option<Item> {
        let &(run, process, track) = self.displaced.get(&track)?;
        let context = if process.id.is_some() { &process.title } else { &run.name };
        Some(Item { is_pinned: true, ..self.track(track, None, 0, context.as_str().into()) })
    }

    fn run(&self, run: &RunInfo) -> Vec<Item> {
        let node = Node::Run(run.id);
        if !self.is_shown(node) {
            return Vec::new();
        }
        let passes = self.shows_runs && self.passes(&run.name);
        let processes = self.arrangement.ordered(&run.processes, |process| Node::Process(run.id, process.id));
        let items = processes.into_iter().flat_map(|process| self.process(run, process, passes)).collect();
        if self.shows_runs { self.group(node, None, &run.name, "", items) } else { items }
    }

    fn process(&self, run: &RunInfo, process: &ProcessInfo, run_passes: bool) -> Vec<Item> {
        let node = Node::Process(run.id, process.id);
        if !self.is_shown(node) {
            return Vec::new();
        }
        let passes = run_passes || self.passes(&process.title);
        let context: Rc<str> = process.title.as_str().into();
        let tracks =
            self.arrangement.ordered(&process.tracks, |track| Node::Track(track.id)).into_iter().filter(|track| {
                let leads = self.groups.get(&track.id).is_none_or(|(members, _)| members[0] == track.id);
                leads && self.is_shown(Node::Track(track.id)) && !self.arrangement.pinned.contains(&track.id)
            });
        // A query's one track needs no second heading.
        let has_heading = !(run.is_from_query && self.shows_runs);
        let parent = if has_heading { node } else { Node::Run(run.id) };
        let level = u8::from(self.shows_runs) + u8::from(has_heading);
        let items = tracks.map(|track| self.track(track, Some(parent), level, context.clone()));
        let items = items.filter(|item| passes || self.passes(&item.title)).collect();
        if has_heading { self.group(node, Some(Node::Run(run.id)), &process.title, &run.name, items) } else { items }
    }

    /// A heading with `items` under it, or in their place if it is collapsed; nothing if there are none.
    fn group(&self, node: Node, parent: Option<Node>, title: &str, context: &str, mut items: Vec<Item>) -> Vec<Item> {
        if items.is_empty() {
            return items;
        }
        let collapsed = self.arrangement.collapsed.contains(&node);
        let heading = Item {
            node,
            parent,
            level: u8::from(self.shows_runs && parent.is_some()),
            title: title.to_owned(),
            context: context.into(),
            explanation: None,
            is_pinned: false,
            collapsed: Some(collapsed),
            content: if collapsed { Content::Activity } else { Content::Heading },
            folded_rows: 0,
            tracks: if collapsed { items.drain(..).flat_map(|item| item.tracks).collect() } else { Vec::new() },
            top: 0.0,
            height: GROUP_HEIGHT,
        };
        items.insert(0, heading);
        items
    }

    fn track(&self, track: &TrackInfo, parent: Option<Node>, level: u8, context: Rc<str>) -> Item {
        let node = Node::Track(track.id);
        let mut item = Item {
            node,
            parent,
            level,
            title: track.title.clone(),
            context,
            explanation: track.explanation.clone(),
            is_pinned: false,
            collapsed: None,
            content: Content::Activity,
            folded_rows: 0,
            tracks: vec![track.id],
            top: 0.0,
            height: ROW_HEIGHT + 2.0 * TRACK_PADDING,
        };
        if let TrackShape::Slices { rows, .. } = track.shape {
            item.collapsed = (rows > 1).then(|| self.arrangement.collapsed.contains(&node));
            if item.collapsed != Some(true) {
                let depth = self.depths.get(&track.id).copied().unwrap_or(Depth { occupied: rows, shown: rows });
                item.content = Content::Rows(track.id, depth.shown);
                item.folded_rows = depth.occupied.saturating_sub(depth.shown);
                item.height += ROW_HEIGHT * f64::from(depth.shown.saturating_sub(1));
            }
            return item;
        }
        let (series, mode): (Vec<_>, _) = match self.groups.get(&track.id) {
            Some((members, mode)) => {
                (members.iter().filter_map(|id| series(self.displaced.get(id)?.2)).collect(), *mode)
            }
            None => (series(track).into_iter().collect(), CounterMode::Overlaid),
        };
        item.title = series.iter().map(|series| series.title.as_str()).collect::<Vec<_>>().join(", ");
        item.tracks = series.iter().map(|series| series.track).collect();
        item.height =
            if series.len() > 1 { LEGEND_LINE * series.len().clamp(4, 12) as f64 + 8.0 } else { COUNTER_HEIGHT };
        Item { content: Content::Counters(series, mode), ..item }
    }
}

fn series(track: &TrackInfo) -> Option<Series> {
    let TrackShape::Counter { min, max, .. } = track.shape else { return None };
    Some(Series { track: track.id, title: track.title.clone(), min, max })
}
