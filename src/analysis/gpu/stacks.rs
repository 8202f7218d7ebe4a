//! Device time as a call tree: each op under the Python functions, annotations and operators that launched it.

use std::borrow::Cow;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use tracedrop_base::Failure;
use tracedrop_base::table::Unit;
use tracedrop_model::{Pace, Run, Slice, SliceIx, TrackIx};
use tracedrop_protocol::call_tree::{Frame, Measure, Weights};

use super::device::{Launch, Op, slice_at, stack_at};
use super::names::{Role, function_first, is_python_plumbing, short_op_name};
use super::{OpenDevice, Scoped};
use crate::call_tree::{Calls, CallsBuilder, Frames};

#[derive(Default)]
struct FrameNames(IndexSet<String, FxBuildHasher>);

impl FrameNames {
    fn number(&mut self, name: Cow<str>) -> u32 {
        self.0.get_index_of(&*name).unwrap_or_else(|| self.0.insert_full(name.into_owned()).0) as u32
    }
}

impl Frames for FrameNames {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn text(&self, frame: u32) -> (&str, Option<&str>) {
        (&self.0[frame as usize], None)
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    weights: Weights,
    /// The length of the longest op at or below it, and that op's index on its track.
    longest: (i64, u32),
}

/// The merged stacks of one stream. A node is known by its parent and its frame, and comes after its parent.
#[derive(Default)]
struct StreamTree {
    nodes: IndexMap<(Option<u32>, u32), Node, FxBuildHasher>,
    /// The host slices around the latest launch, the outermost first, with their nodes. A slice that is left out has its
    /// parent's node. The next launch shares most of them.
    latest_stack: Vec<(SliceIx, Option<u32>)>,
}

impl StreamTree {
    fn child(&mut self, parent: Option<u32>, frame: u32) -> u32 {
        let entry = self.nodes.entry((parent, frame));
        let node = entry.index() as u32;
        entry.or_default();
        node
    }

    fn add_op(&mut self, parent: Option<u32>, frame: u32, op: &Op) {
        let leaf = self.child(parent, frame);
        let (node, time) = (&mut self.nodes[leaf as usize], op.time.duration());
        node.weights = Weights {
            total: node.weights.total + time as f64,
            own: node.weights.own + time as f64,
            count: node.weights.count + 1,
        };
        node.longest = node.longest.max((time, op.slice.index));
    }

    fn sum_up(&mut self) {
        for index in (0..self.nodes.len()).rev() {
            let Some((&(Some(parent), _), &child)) = self.nodes.get_index(index) else { continue };
            let parent = &mut self.nodes[parent as usize];
            parent.weights.total += child.weights.total;
            parent.weights.count += child.weights.count;
            parent.longest = parent.longest.max(child.longest);
        }
    }
}

/// How many Python frames stood at the bottom of a thread's stack from before `launch` to the end of the recording, not
/// counting the innermost. In a server these are some twenty frames of start-up, which would fill the screen.
fn trunk_depth(run: &Run, launch: SliceIx) -> u32 {
    let slices = run.tracks[launch.track.index()].slices().map_or(0, |track| track.slices.len() as u32);
    let last = SliceIx { index: slices.saturating_sub(1), ..launch };
    let mut around_both = stack_at(run, last).filter(|(place, _)| place.index <= launch.index);
    let outside_python = |(_, slice): &(_, &Slice)| Role::of(run, &run.labels[slice.label]) != Role::Python;
    let Some((innermost, slice)) = around_both.next() else { return 0 };
    stack_at(run, innermost).filter(outside_python).last().map_or(slice.depth(), |(_, slice)| slice.depth())
}

async fn trees_of(open: &OpenDevice, ops: &[Op], names: &mut FrameNames, pace: &Pace) -> IndexMap<TrackIx, StreamTree> {
    let (run, mut frames, mut host_frames) = (&open.run, FxHashMap::default(), FxHashMap::default());
    let (mut trees, mut unseen) = (IndexMap::<_, StreamTree>::default(), Vec::new());
    let mut trunks = FxHashMap::default();
    for caller in open.launches.iter().map(Launch::caller) {
        trunks.entry(caller.track).or_insert_with(|| trunk_depth(run, caller));
    }
    for (done, op) in ops.iter().enumerate() {
        let tree = trees.entry(op.slice.track).or_default();
        let parent = match open.launch_of(op) {
            None => Some(tree.child(None, names.number("(launch not recorded)".into()))),
            Some(launch) => {
                let is_shared =
                    |place, depth: u32| tree.latest_stack.get(depth as usize).is_some_and(|it| it.0 == place);
                unseen.extend(
                    stack_at(run, launch.caller()).take_while(|(place, slice)| !is_shared(*place, slice.depth())),
                );
                let shared =
                    unseen.last().map_or_else(|| slice_at(run, launch.caller()).depth() + 1, |it| it.1.depth());
                tree.latest_stack.truncate(shared as usize);
                while let Some((place, slice)) = unseen.pop() {
                    let name = run.name_of(slice.label);
                    let frame = || (!is_python_plumbing(name)).then(|| names.number(function_first(name)));
                    let frame = *host_frames.entry(slice.label).or_insert_with(frame);
                    let parent = tree.latest_stack.last().and_then(|&(_, node)| node);
                    let frame = frame.filter(|_| slice.depth() >= trunks[&place.track]);
                    let node = frame.map(|frame| tree.child(parent, frame)).or(parent);
                    tree.latest_stack.push((place, node));
                }
                // `cudaLaunchKernel` would stand above nearly every kernel, and say nothing.
                let is_plain_call =
                    !launch.is_graph() && launch.operator() != Some(launch.slice) && launch.caller() == launch.slice;
                let depth = tree.latest_stack.len() - 1;
                tree.latest_stack[depth.saturating_sub(is_plain_call.into())].1
            }
        };
        let frame = *frames.entry(op.label).or_insert_with(|| names.number(short_op_name(run, &run.labels[op.label])));
        tree.add_op(parent, frame, op);
        pace.advance(4, done, ops.len()).await;
    }
    trees
}

/// The roots are streams and each origin is an op's index, so `call_tree::longest_slice` leads back to the timeline.
pub async fn calls_of_launches(scope: &Scoped<'_>, pace: &Pace) -> Result<Calls, Failure> {
    let (mut names, mut streams) = (FrameNames::default(), Vec::new());
    for &(open, range) in scope {
        let trees = trees_of(open, &open.ops[open.starting_in(range)], &mut names, pace).await;
        streams.extend(trees.into_iter().map(|(track, tree)| (open, open.run.track(track), tree)));
    }
    let mut calls = CallsBuilder::new(Rc::new(names), Measure { unit: Unit::Duration, counted: "Ops".into() });
    for (open, track, mut tree) in streams {
        tree.sum_up();
        let title =
            Frame { name: open.run.track_name(track.track).trim().into(), detail: Some(format!("({})", open.title)) };
        let (root, mut added) = (calls.thread(title, track.id.0), Vec::new());
        for (&(parent, frame), node) in tree.nodes.iter() {
            let parent = parent.map_or(root, |parent| added[parent as usize]);
            added.push(if node.weights.count == 0 {
                parent
            } else {
                calls.call(parent, frame, node.weights, node.longest.1)?
            });
        }
        pace.breathe().await;
    }
    Ok(calls.finish())
}
