//! A call tree in one shape, merged a node at a time.

use std::cmp::Reverse;
use std::ops::Range;

use tracedrop_base::table::Cell;
use tracedrop_model::for_each_in_batches;
use tracedrop_protocol::call_tree::{Step, TreeShape, Weights};

use super::Calls;
use super::calls::{Call, Callee};
use super::in_place::InPlace;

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

    fn of_callee(Callee { call, frame, count, total }: Callee) -> Self {
        Self { call, first: call, frame, count, total }
    }

    /// `None` for a call that no stack ends in.
    fn own(calls: &Calls, id: u32, call: &Call) -> Option<Self> {
        let count = calls.own_count(id, call);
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
        let all = ranges.iter().flat_map(|ids| calls.with_frame(frame, ids.clone()));
        let members = all.filter_map(|(id, call)| Member::own(calls, id, &call));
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
    /// By those places, each frame with its weights and its number of members. Empty between merges.
    sums: Vec<(u32, f64, u64, u32)>,
}

const UNSEEN: u32 = u32::MAX;
/// So few that their calls stay in the processor's cache between two passes.
const STEPPED_TOGETHER: usize = 256;

impl<'a> View<'a> {
    /// Recursion is folded beforehand, by [`Calls::without_recursion`].
    pub fn new(calls: &'a Calls, shape: &'a TreeShape) -> Self {
        Self { calls, shape, places: vec![UNSEEN; calls.frame_count()], sums: Vec::new() }
    }

    /// The whole tree.
    pub fn root(&self) -> Node {
        let calls = self.calls;
        let mut root = Node::new(None, Level::Whole);
        let members = &mut root.members;
        if let Some(focus) = &self.shape.focus {
            if let Some(frame) = calls.find(focus) {
                calls.each_outermost(frame, |call| members.push(Member::of_callee(call)));
            }
        } else if self.shape.inverted {
            members.reserve_exact(calls.end() as usize);
            let inside_threads = calls.among(0..calls.merged.len() as u32).filter(|(_, call)| call.parent().is_some());
            inside_threads.filter_map(|(id, call)| Member::own(calls, id, &call)).for_each(|it| members.push(it));
            // By depth, the places of the latest call and its callers. Each gives up its callees' totals.
            let mut path = Vec::<usize>::new();
            for thread in &calls.in_place {
                thread.each_call(|depth, call| {
                    path.truncate(depth);
                    if let Some(&caller) = path.last() {
                        members[caller].total -= call.total;
                    }
                    path.push(members.len());
                    members.push(Member::of_callee(call));
                });
            }
        } else {
            for &thread in &calls.threads {
                calls.each_callee(thread, |callee| members.push(Member::of_callee(callee)));
            }
        }
        root.weights.total = root.members.iter().map(|member| member.total).sum();
        root.weights.count = root.members.iter().map(|member| u64::from(member.count)).sum();
        root
    }

    pub(super) fn has_children(&self, node: &Node) -> bool {
        let goes_on = |call| match self.shape.inverted {
            true => self.calls.stack(call).nth(2).is_some(),
            false => {
                let mut has_callees = false;
                self.calls.each_callee(call, |_| has_callees = true);
                has_callees
            }
        };
        node.level != Level::Calls || node.calls().any(goes_on)
    }

    /// All the children, each with its self weight. In an inverted tree that is its total, since no table of callers has a
    /// column for the true one, which can take a second to add up.
    pub(super) fn children_with_own(&mut self, node: &mut Node) -> Vec<(f64, Node)> {
        let (level, members) = self.descend(node);
        let mut own = vec![0.0; self.calls.frame_count()];
        if level == Level::Calls && !self.shape.inverted {
            // Until they are split by frame, the calls are in the order in which they lie in memory.
            for_each_in_batches(&members, |member| own[member.frame as usize] += self.calls.own_of(member.call));
        }
        let (children, _) = self.split(level, members, |_, _| true);
        let own_of = |child: &Node| match child.frame {
            Some(frame) if !self.shape.inverted => own[frame as usize],
            _ => child.weights.total,
        };
        children.into_iter().map(|child| (own_of(&child), child)).collect()
    }

    /// Takes the members out of `node`, and returns those of its children.
    fn descend(&self, node: &mut Node) -> (Level, Vec<Member>) {
        let mut members = std::mem::take(&mut node.members);
        let calls = self.calls;
        match node.level {
            Level::Whole if self.shape.by_thread => {
                members.iter_mut().for_each(|member| member.frame = calls.frame_of(calls.thread_of(member.call)));
                return (Level::Threads, members);
            }
            Level::Whole => {}
            Level::Threads => members.iter_mut().for_each(|member| member.frame = calls.frame_of(member.call)),
            Level::Calls if self.shape.inverted => {
                let mut rest = &mut members[..];
                while !rest.is_empty() {
                    let stepped = step_to_callers(calls, rest);
                    rest = &mut rest[stepped..];
                }
                let first_thread_frame = calls.frames.count() as u32;
                members.retain(|member| {
                    if member.frame >= first_thread_frame {
                        node.weights.own += member.total;
                    }
                    member.frame < first_thread_frame
                });
            }
            Level::Calls => {
                let mut callees = Vec::new();
                for member in members {
                    node.weights.own += calls.each_callee(member.call, |it| callees.push(Member::of_callee(it)));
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

    /// It is a function of its own because WebAssembly is optimised only between calls.
    #[inline(never)]
    fn split(
        &mut self,
        level: Level,
        mut members: Vec<Member>,
        is_apart: impl Fn(u32, f64) -> bool,
    ) -> (Vec<Node>, Node) {
        let sums = &mut self.sums;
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
        for (frame, total, count, length) in sums.drain(..) {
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
        members.shrink_to_fit();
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
        let is_call_match = |frame: u32| is_match[frame as usize] && !calls.is_thread(frame);
        let below_match = self.shape.inverted.then(|| calls.within(is_call_match));
        let matched = |member: &Member| match &below_match {
            _ if self.shape.by_thread && is_match[calls.frame_of(calls.thread_of(member.call)) as usize] => {
                member.total
            }
            Some(below_match) if below_match[member.call as usize] => member.total,
            Some(_) => 0.0,
            None => matched_from(calls, member.call, is_match),
        };
        root.members.iter().map(matched).sum()
    }
}

/// Moves some of the first `members` to their callers, and returns how many.
#[inline(never)]
fn step_to_callers(calls: &Calls, members: &mut [Member]) -> usize {
    /// The calls lie far apart. In two short loops, the processor waits for the memory of many at once.
    #[inline(always)]
    fn step(members: &mut [Member], parent: impl Fn(u32) -> Option<u32>, frame: impl Fn(u32) -> u32) {
        members.iter_mut().for_each(|member| member.call = parent(member.call).expect("no member is a thread"));
        members.iter_mut().for_each(|member| member.frame = frame(member.call));
    }
    let thread = calls.thread_in_place(members[0].call);
    let alike = thread.map_or(0..calls.merged.len() as u32, InPlace::calls);
    let count = members.iter().take(STEPPED_TOGETHER).take_while(|member| alike.contains(&member.call)).count();
    match thread {
        Some(thread) => step(&mut members[..count], |call| thread.parent(call), |call| thread.frame(call)),
        None => step(&mut members[..count], |call| calls.parent_of(call), |call| calls.frame_of(call)),
    }
    count
}

/// The part of the total of `top` that it or its callees spend in a frame which `is_match`.
fn matched_from(calls: &Calls, top: u32, is_match: &[bool]) -> f64 {
    /// A call whose callees are still being visited.
    struct Open {
        call: u32,
        total: f64,
        matched: f64,
    }
    // Callees that overlap can weigh more than their caller.
    let close = |open: Open| open.matched.min(open.total);
    let mut path = Vec::<Open>::new();
    calls.walk(top, |id, call| {
        while let Some(matched) = path.pop_if(|open| Some(open.call) != call.parent()).map(close) {
            path.last_mut().expect("the top stays open").matched += matched;
        }
        let matched = if is_match[call.frame as usize] { call.total } else { 0.0 };
        path.push(Open { call: id, total: call.total, matched });
    });
    path.into_iter().rfold(0.0, |below, open| close(Open { matched: open.matched + below, ..open })).max(0.0)
}
