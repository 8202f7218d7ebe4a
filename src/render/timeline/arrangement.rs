//! What the user has done to the tree of tracks.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tracedrop_base::TrackId;
use tracedrop_protocol::session::Summary;
use tracedrop_protocol::timeline::Node;

use super::Layout;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arrangement {
    /// From the top.
    pub pinned: Vec<TrackId>,
    pub hidden: BTreeSet<Node>,
    pub collapsed: BTreeSet<Node>,
    /// Only tracks whose run, process or own title holds this text are shown, in any case.
    pub filter: String,
    /// Each node takes the place of a sibling, in turn.
    pub moves: Vec<(Node, Node)>,
    /// Each is drawn as one, in the place of its first counter.
    pub counter_groups: Vec<(Vec<TrackId>, CounterMode)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CounterMode {
    Overlaid,
    Stacked,
}

/// Puts the entry `node` where `target` is, pushing that toward where `node` was.
fn take_place<T>(entries: &mut [T], node_of: impl Fn(&T) -> Node, node: Node, target: Node) {
    let place = |wanted| entries.iter().position(|entry| node_of(entry) == wanted);
    match place(node).and_then(|from| Some((from, place(target)?))) {
        Some((from, to)) if from < to => entries[from..=to].rotate_left(1),
        Some((from, to)) => entries[to..=from].rotate_right(1),
        None => {}
    }
}

impl Arrangement {
    pub fn toggle_collapsed(&mut self, node: Node) {
        if !self.collapsed.remove(&node) {
            self.collapsed.insert(node);
        }
    }

    pub fn toggle_pinned(&mut self, track: TrackId) {
        if self.pinned.contains(&track) {
            self.pinned.retain(|&pinned| pinned != track)
        } else {
            self.pinned.push(track)
        }
    }

    /// Moves a node to the place of a sibling, or a pinned track to that of another.
    pub fn move_to(&mut self, node: Node, target: Node) {
        if self.pinned.iter().any(|&track| Node::Track(track) == node) {
            take_place(&mut self.pinned, |&track| Node::Track(track), node, target);
        } else {
            self.moves.push((node, target));
        }
    }

    pub(super) fn ordered<'a, T>(&self, siblings: &'a [T], node_of: impl Fn(&T) -> Node) -> Vec<&'a T> {
        let mut siblings: Vec<&T> = siblings.iter().collect();
        for &(node, target) in &self.moves {
            take_place(&mut siblings, |sibling| node_of(sibling), node, target);
        }
        siblings
    }

    /// Draws counters as one, taking them from any other group.
    pub fn combine(&mut self, counters: Vec<TrackId>, mode: CounterMode) {
        self.separate(&counters);
        self.pinned.retain(|track| !counters.iter().skip(1).any(|counter| counter == track));
        self.counter_groups.push((counters, mode));
    }

    pub fn separate(&mut self, counters: &[TrackId]) {
        self.counter_groups.iter_mut().for_each(|(group, _)| group.retain(|track| !counters.contains(track)));
        self.counter_groups.retain(|(group, _)| group.len() > 1);
    }

    pub fn hide(&mut self, node: Node) {
        self.pinned.retain(|&track| Node::Track(track) != node);
        self.hidden.insert(node);
    }

    pub fn is_filtered(&self) -> bool {
        !self.hidden.is_empty() || !self.filter.is_empty()
    }

    pub fn show_all(&mut self) {
        self.hidden.clear();
        self.filter.clear();
    }

    /// Hides all that is neither above `node` nor under it.
    pub fn show_only(&mut self, summary: &Summary, node: Node) {
        self.show_all();
        let path = path_to(summary, node);
        for run in &summary.runs {
            self.hidden.insert(Node::Run(run.id));
            for process in run.processes.iter().filter(|_| path.len() > 1 && path[0] == Node::Run(run.id)) {
                let group = Node::Process(run.id, process.id);
                self.hidden.insert(group);
                if path.len() > 2 && path[1] == group {
                    self.hidden.extend(process.tracks.iter().map(|track| Node::Track(track.id)));
                }
            }
        }
        self.hidden.retain(|node| !path.contains(node));
    }

    /// Undoes whatever keeps the slices of `track` from being drawn.
    pub fn uncover(&mut self, summary: &Summary, track: TrackId) {
        for node in path_to(summary, Node::Track(track)) {
            self.hidden.remove(&node);
            self.collapsed.remove(&node);
        }
        if !self.filter.is_empty() && Layout::new(summary, self).item_of(track).is_none() {
            self.filter.clear();
        }
    }

    pub fn collapse_processes(&mut self, summary: &Summary) {
        for run in &summary.runs {
            self.collapsed.extend(run.processes.iter().map(|process| Node::Process(run.id, process.id)));
        }
    }
}

/// From the run down to `node`.
fn path_to(summary: &Summary, node: Node) -> Vec<Node> {
    match node {
        Node::Run(_) => vec![node],
        Node::Process(run, _) => vec![Node::Run(run), node],
        Node::Track(id) => {
            let mut processes =
                summary.runs.iter().flat_map(|run| run.processes.iter().map(|process| (run.id, process)));
            let found = processes.find(|(_, process)| process.tracks.iter().any(|track| track.id == id));
            found.map_or(Vec::new(), |(run, process)| vec![Node::Run(run), Node::Process(run, process.id), node])
        }
    }
}
