//! A call tree in one shape, merged a node at a time.

use std::cmp::Reverse;
use std::ops::Range;

use tracedrop_base::table::Cell;
use tracedrop_protocol::call_tree::{Step, TreeShape, Weights};

use super::Calls;
use super::calls::Call;

/// One of the calls that a node merges. In an inverted tree it carries the weight of the callee that it came from.
#[derive(Clone, Copy)]
struct Member {
    call: u32,
    /// The call whose weight it carries.
    first: u32,
    frame: u32,
    count: u32,
    total: f64,
}

impl Member {
    fn whole(id: u32, call: &Call) -> Self {
        Self { call: id, first: id, frame: call.frame, count: call.count, total: call.total }
    }

    /// `None` for a call that no stack ends in.
    fn own(calls: &Calls, id: u32, call: &Call) -> Option<Self> {
        let count = calls.own_count(id);
        (count > 0 || call.own != 0.0).then(|| Self { total: call.own, count, ..Self::whole(id, call) })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Whole,
    /// Its members are the first calls of a thread or of several.
    Threads,
    Calls,
}

pub struct Node {
    /// `None` for the whole tree and for several frames taken together.
    pub(super) frame: Option<u32>,
    /// `own` is known once the node's children have been asked for.
    pub weights: Weights,
    /// How many different frames it stands for.
    pub frames: u32,
    level: Level,
    members: Vec<Member>,
}

impl Node {
    fn new(frame: Option<u32>, level: Level) -> Self {
        Self { frame, weights: Weights::default(), frames: 0, level, members: Vec::new() }
    }

    pub(super) fn calls(&self) -> impl ExactSizeIterator<Item = u32> {
        self.members.iter().map(|member| member.call)
    }

    /// In an inverted tree, the function `frame` as far as its calls lie in `ranges`.
    pub(super) fn of_self_weight(calls: &Calls, frame: u32, ranges: &[Range<u32>]) -> Self {
        let all = ranges.iter().cloned().flatten().map(|id| (id, calls.get(id)));
        let members = all.filter(|(_, call)| call.frame == frame).filter_map(|(id, call)| Member::own(calls, id, call));
        Self { members: members.collect(), ..Self::new(Some(frame), Level::Calls) }
    }

    /// The calls whose weights it carries.
    pub(super) fn weighed_calls(&self) -> impl Iterator<Item = u32> {
        self.members.iter().map(|member| member.first)
    }

    /// As [`Self::weighed_calls`], with those weights.
    pub(super) fn weighed(&self) -> impl Iterator<Item = (u32, f64)> {
        self.members.iter().map(|member| (member.first, member.total))
    }

    /// Those of its calls that lie in `calls`, with no weights.
    pub(super) fn within(&self, calls: Range<u32>) -> Self {
        let members = self.members.iter().filter(|member| calls.contains(&member.first));
        Self { members: members.copied().collect(), ..Self::new(self.frame, self.level) }
    }

    /// What leads the source back to the heaviest of the calls.
    pub fn origin(&self, calls: &Calls) -> Option<u32> {
        Some(calls.get(self.members.iter().max_by(|a, b| a.total.total_cmp(&b.total))?.first).origin)
    }

    pub(super) fn member_frames(&self) -> impl Iterator<Item = u32> {
        self.members.iter().map(|member| member.frame)
    }
}

pub struct View<'a> {
    pub(super) calls: &'a Calls,
    shape: &'a TreeShape,
    /// For each frame, its place among the children being merged. All `UNSEEN` between merges.
    places: Vec<u32>,
    /// For each call, its thread's frame; only when threads are apart.
    thread_frames: Vec<u32>,
}

const UNSEEN: u32 = u32::MAX;

impl<'a> View<'a> {
    /// Recursion is folded beforehand, by [`Calls::without_recursion`].
    pub fn new(calls: &'a Calls, shape: &'a TreeShape) -> Self {
        let mut thread_frames = Vec::new();
        if shape.by_thread {
            thread_frames.reserve_exact(calls.calls.len());
            for call in calls.calls.iter() {
                thread_frames.push(call.parent().map_or(call.frame, |parent| thread_frames[parent as usize]));
            }
        }
        Self { calls, shape, places: vec![UNSEEN; calls.frame_count()], thread_frames }
    }

    /// The whole tree.
    pub fn root(&self) -> Node {
        let calls = self.calls;
        let all = (0..).zip(calls.calls.iter());
        let mut root = Node::new(None, Level::Whole);
        root.members = if let Some(focus) = &self.shape.focus {
            let focus = calls.find(focus);
            let within = calls.within(|frame| Some(frame) == focus);
            let is_outermost = |call: &Call| call.parent().is_some_and(|parent| !within[parent as usize]);
            let outermost = all.filter(|(id, call)| within[*id as usize] && is_outermost(call));
            outermost.map(|(id, call)| Member::whole(id, call)).collect()
        } else if self.shape.inverted {
            let mut members = Vec::with_capacity(calls.calls.len());
            let inside_threads = all.filter(|(_, call)| call.parent().is_some());
            members.extend(inside_threads.filter_map(|(id, call)| Member::own(calls, id, call)));
            members
        } else {
            let outermost = calls.threads.iter().flat_map(|&thread| calls.children(thread));
            outermost.map(|(id, call)| Member::whole(id, call)).collect()
        };
        root.weights.total = root.members.iter().map(|member| member.total).sum();
        root.weights.count = root.members.iter().map(|member| u64::from(member.count)).sum();
        root
    }

    pub(super) fn has_children(&self, node: &Node) -> bool {
        let goes_on = |call| match self.shape.inverted {
            true => self.calls.stack(call).nth(2).is_some(),
            false => self.calls.children(call).next().is_some(),
        };
        node.level != Level::Calls || node.calls().any(goes_on)
    }

    /// In a tree that is not inverted, the part of `node` that no child has.
    pub(super) fn own_weight(&self, node: &Node) -> f64 {
        node.calls().filter(|_| node.level == Level::Calls).fold(0.0, |sum, call| sum + self.calls.get(call).own)
    }

    /// Takes the members out of `node`, and returns those of its children.
    fn descend(&self, node: &mut Node) -> (Level, Vec<Member>) {
        let mut members = std::mem::take(&mut node.members);
        let calls = self.calls;
        match node.level {
            Level::Whole if self.shape.by_thread => {
                members.iter_mut().for_each(|member| member.frame = self.thread_frames[member.call as usize]);
                return (Level::Threads, members);
            }
            Level::Whole => {}
            Level::Threads => members.iter_mut().for_each(|member| member.frame = calls.get(member.call).frame),
            Level::Calls if self.shape.inverted => members.retain_mut(|member| {
                member.call = calls.get(member.call).parent().expect("no member is a thread");
                let caller = calls.get(member.call);
                member.frame = caller.frame;
                if caller.parent().is_none() {
                    node.weights.own += member.total;
                }
                caller.parent().is_some()
            }),
            Level::Calls => {
                let mut callees = Vec::new();
                for member in members {
                    node.weights.own += calls.get(member.call).own;
                    callees.extend(calls.children(member.call).map(|(id, call)| Member::whole(id, call)));
                }
                members = callees;
            }
        }
        (Level::Calls, members)
    }

    /// The children whose frame and total `is_apart`, heaviest first, and then all the others as one node.
    /// A node's children can be asked for once.
    pub fn children(&mut self, node: &mut Node, is_apart: impl Fn(u32, f64) -> bool) -> (Vec<Node>, Node) {
        let (level, members) = self.descend(node);
        self.split(level, members, is_apart)
    }

    /// As [`Self::children`], for the frames that `others` itself stands for.
    pub(super) fn take_apart(&mut self, others: Node, is_apart: impl Fn(u32, f64) -> bool) -> (Vec<Node>, Node) {
        self.split(others.level, others.members, is_apart)
    }

    fn split(
        &mut self,
        level: Level,
        mut members: Vec<Member>,
        is_apart: impl Fn(u32, f64) -> bool,
    ) -> (Vec<Node>, Node) {
        // Each frame with its weights and its number of members.
        let mut sums: Vec<(u32, f64, u64, u32)> = Vec::new();
        for member in &members {
            let place = &mut self.places[member.frame as usize];
            if *place == UNSEEN {
                *place = sums.len() as u32;
                sums.push((member.frame, 0.0, 0, 0));
            }
            let (_, total, count, length) = &mut sums[*place as usize];
            *total += member.total;
            *count += u64::from(member.count);
            *length += 1;
        }

        let (mut apart, mut others) = (Vec::new(), Node::new(None, level));
        for (frame, total, count, length) in sums {
            let node = if is_apart(frame, total) {
                self.places[frame as usize] = apart.len() as u32;
                apart.push(Node { members: Vec::with_capacity(length as usize), ..Node::new(Some(frame), level) });
                apart.last_mut().expect("it was just added")
            } else {
                self.places[frame as usize] = UNSEEN;
                &mut others
            };
            node.weights.total += total;
            node.weights.count += count;
            node.frames += 1;
        }
        if !apart.is_empty() {
            members.retain(|member| {
                let node = apart.get_mut(self.places[member.frame as usize] as usize);
                node.map(|node| node.members.push(*member)).is_none()
            });
        }
        others.members = members;

        apart.iter().filter_map(|node| node.frame).for_each(|frame| self.places[frame as usize] = UNSEEN);
        apart.sort_by_cached_key(|node| {
            let heaviness = Cell::Real(node.weights.total).number_key();
            (Reverse(heaviness), node.frame.map(|frame| self.calls.text(frame)))
        });
        (apart, others)
    }

    /// `None` when `step` leads nowhere.
    pub fn child(&mut self, node: &mut Node, step: &Step) -> Option<Node> {
        let calls = self.calls;
        match step {
            Step::Frame(wanted) | Step::Thread(wanted) => {
                let is_meant = |frame| calls.is(frame, wanted) || calls.was(frame, wanted);
                let (meant, _) = self.children(node, |frame, total| total > 0.0 && is_meant(frame));
                // The first is the heaviest.
                meant.into_iter().min_by_key(|child| child.frame.is_none_or(|frame| !calls.is(frame, wanted)))
            }
            Step::Others { below } => {
                Some(self.children(node, |_, total| total >= *below).1).filter(|others| others.weights.total > 0.0)
            }
        }
    }

    pub fn find(&mut self, path: &[Step]) -> Option<Node> {
        path.iter().try_fold(self.root(), |mut node, step| self.child(&mut node, step))
    }

    /// The weight of the stacks under `root` that hold a frame which `is_match`. A stack counts once.
    pub(super) fn matched(&self, root: &Node, is_match: &[bool]) -> f64 {
        let calls = self.calls;
        let is_thread_match = |call: usize| self.thread_frames.get(call).is_some_and(|&frame| is_match[frame as usize]);
        let is_call_match = |call: &Call| call.parent().is_some() && is_match[call.frame as usize];
        // For each call, the share of its weight that matches: by its callers, or else by its callees.
        let mut shares = vec![0.0; calls.calls.len()];
        if self.shape.inverted {
            for (id, call) in calls.calls.iter().enumerate() {
                let inherited = call.parent().map_or(0.0, |parent| shares[parent as usize]);
                shares[id] = if is_call_match(call) { 1.0 } else { inherited };
            }
        } else {
            for (id, call) in (0..shares.len()).rev().zip(calls.calls.iter().rev()) {
                // Callees that overlap can weigh more than their caller.
                let weight = if is_call_match(call) { call.total } else { call.total.min(shares[id]) };
                shares[id] = if weight > 0.0 { weight / call.total } else { 0.0 };
                if let Some(parent) = call.parent() {
                    shares[parent as usize] += weight;
                }
            }
        }
        let share = |call: usize| if is_thread_match(call) { 1.0 } else { shares[call] };
        root.members.iter().map(|member| member.total * share(member.call as usize)).sum()
    }
}
