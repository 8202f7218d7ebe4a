//! The calls of two sides as one tree. A node then weighs both together, so what only one side has is seen too.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use tracedrop_base::Failure;
use tracedrop_model::{FunctionIdentity, Pace};
use tracedrop_protocol::call_tree::{Frame, Measure, Weights};
use tracedrop_protocol::compare::Change;

use super::{Calls, CallsBuilder, Frames, FunctionWeights, Node};

/// How joined calls divide into the side before and the side after.
#[derive(Clone, Copy)]
pub struct Division {
    /// They come first.
    threads_before: usize,
    /// See [`Change::sampled`].
    grains: Option<[f64; 2]>,
}

/// The calls of one side, or of one of its runs.
pub struct Share<'a> {
    pub calls: &'a Calls,
    pub is_after: bool,
    /// Multiplies its weights.
    pub scale: f64,
}

type Matched = IndexSet<Frame, FxBuildHasher>;

impl Frames for Matched {
    fn count(&self) -> usize {
        self.len()
    }

    fn text(&self, frame: u32) -> (&str, Option<&str>) {
        let frame = &self[frame as usize];
        (&frame.name, frame.detail.as_deref())
    }
}

impl Calls {
    /// Of each frame of the source, whether or not a call has it.
    pub fn identities(&self) -> impl Iterator<Item = FunctionIdentity<'_>> {
        (0..self.frames.count() as u32).map(|frame| self.frames.identity(frame))
    }

    /// Frames merge when `rename` makes them equal, and threads by their names. The side before comes first. `rename`
    /// is given the place of the share, and the frame's number in it.
    pub async fn joined(
        shares: &[Share<'_>],
        rename: impl Fn(usize, u32, Frame) -> Frame,
        measure: Measure,
        grains: Option<[f64; 2]>,
        pace: &Pace,
    ) -> Result<Self, Failure> {
        let mut matched = Matched::default();
        let numbers = shares.iter().enumerate().map(|(share, Share { calls, .. })| {
            let renamed = (0..calls.frames.count() as u32).map(|frame| rename(share, frame, calls.frame(frame)));
            Vec::from_iter(renamed.map(|frame| matched.insert_full(frame).0 as u32))
        });
        let numbers: Vec<_> = numbers.collect();
        let mut builder = CallsBuilder::new(Rc::new(matched), measure);
        for (Share { calls, scale, .. }, numbers) in shares.iter().zip(numbers) {
            calls.check_size()?;
            let mut moved = vec![0; calls.end() as usize];
            for (id, call) in calls.iter() {
                let weights = Weights { total: call.total * scale, own: call.own * scale, count: call.count.into() };
                moved[id as usize] = match call.parent() {
                    Some(up) => builder.call(moved[up as usize], numbers[call.frame as usize], weights, call.origin)?,
                    None => builder.thread(Frame { detail: None, ..calls.frame(call.frame) }, call.origin),
                };
                if pace.is_due(1) {
                    pace.pause().await;
                }
            }
        }
        let mut joined = builder.finish();
        let threads_before = shares.iter().filter(|share| !share.is_after).map(|share| share.calls.threads.len()).sum();
        joined.is_of_stacks = shares.iter().any(|share| share.calls.is_of_stacks);
        joined.division = Some(Division { threads_before, grains });
        Ok(joined)
    }

    pub fn thread_count(&self) -> usize {
        self.threads.len()
    }

    /// The first call of the thread at `place`, or the end of all.
    fn start_of_thread(&self, place: usize) -> u32 {
        self.threads.get(place).copied().unwrap_or(self.end())
    }

    /// As [`Self::functions`], for each side of joined calls.
    pub fn functions_by_side(&self) -> [Vec<(Frame, FunctionWeights)>; 2] {
        let first_after = self.start_of_thread(self.division.map_or(0, |division| division.threads_before));
        [0..first_after, first_after..self.end()].map(|side| {
            self.ranked_in(&[side]).into_iter().map(|(frame, weights)| (self.frame(frame), weights)).collect()
        })
    }

    /// The weight of `node` on each side, if these calls were joined.
    pub(super) fn change_of(&self, node: &Node) -> Option<Change> {
        let Division { threads_before, grains } = self.division?;
        let (first_after, mut sums) = (self.start_of_thread(threads_before), [0.0; 2]);
        node.weighed().for_each(|(call, weight)| sums[usize::from(call >= first_after)] += weight);
        Some(Change::sampled(sums[0], sums[1], grains))
    }

    /// The part of `node` that the threads at `places` have.
    pub fn part_of(&self, node: &Node, places: std::ops::Range<usize>) -> Node {
        node.within(self.start_of_thread(places.start)..self.start_of_thread(places.end))
    }
}
