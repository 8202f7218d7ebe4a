//! The weights of each function, wherever it was called from.

use std::ops::Range;

use tracedrop_model::for_each_in_batches;
use tracedrop_protocol::call_tree::Frame;

use super::Calls;
use super::calls::{Call, Callee, Merged};
use crate::profile::Counted;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FunctionWeights {
    pub own: f64,
    /// A recursive function counts once.
    pub total: f64,
    /// The samples in the function itself and those with it on the stack; of slices, both are the calls.
    pub own_count: u64,
    pub total_count: u64,
    /// Whether any of its self weight has a caller.
    pub(super) has_callers: bool,
}

impl Calls {
    /// The weight of the whole tree.
    pub fn total(&self) -> f64 {
        self.threads.iter().map(|&thread| self.get(thread).total).sum()
    }

    /// The functions that occur, the heaviest by self weight first.
    pub fn functions(&self) -> Vec<(Frame, FunctionWeights)> {
        self.ranked().map(|(frame, weights)| (self.frame(frame), weights)).collect()
    }

    /// The profiler's own figures, if it counted every call and no transform has changed the tree.
    pub(super) fn counted(&self) -> Option<&Counted> {
        self.breakdown.as_ref()?.own.counted.as_ref()
    }

    /// Whether any stack holds `frame`.
    pub fn has_weight_in(&self, frame: u32) -> bool {
        !self.is_thread(frame) && self.with_frame(frame, 0..self.end()).next().is_some()
    }

    /// The calls of `frame` among `ids`.
    pub(super) fn with_frame(&self, frame: u32, ids: Range<u32>) -> impl Iterator<Item = (u32, Call)> {
        ids.filter(move |&id| self.frame_of(id) == frame).flat_map(|id| self.among(id..id + 1))
    }

    /// Visits the calls of `frame` that lie within no other call of it.
    pub(super) fn each_outermost(&self, frame: u32, mut visit: impl FnMut(Callee)) {
        let mut within = Vec::with_capacity(self.merged.len());
        for_each_in_batches((0..).zip(self.merged.iter()), |(id, Merged { call, .. })| {
            let is_below = call.parent().map(|parent| within[parent as usize]);
            if call.frame == frame && is_below == Some(false) {
                visit(Callee { call: id, frame, count: call.count, total: call.total });
            }
            within.push(call.frame == frame || is_below == Some(true));
        });
        for thread in &self.in_place {
            let mut open_depth = None;
            thread.each_call(|depth, call| {
                open_depth.take_if(|open| depth <= *open);
                if call.frame == frame && open_depth.is_none() {
                    open_depth = Some(depth);
                    visit(call);
                }
            });
        }
    }

    /// The threads that have any calls.
    pub fn busy_threads(&self) -> usize {
        self.thread_ranges().filter(|ids| self.among(ids.clone()).nth(1).is_some()).count()
    }

    pub(super) fn all(&self) -> [Range<u32>; 1] {
        [Range { start: 0, end: self.end() }]
    }

    /// Each thread's root, followed by its calls.
    pub(super) fn thread_ranges(&self) -> impl Iterator<Item = Range<u32>> {
        let ends = self.threads.iter().skip(1).copied().chain([self.end()]);
        self.threads.iter().zip(ends).map(|(&start, end)| start..end)
    }

    /// As [`Self::functions`], by frame number and for the threads in `ranges`.
    pub(crate) fn ranked_in(&self, ranges: &[Range<u32>]) -> Vec<(u32, FunctionWeights)> {
        if ranges == self.all() { self.ranked().collect() } else { self.rank(ranges) }
    }

    /// As [`Self::functions`], by frame number.
    pub(crate) fn ranked(&self) -> impl Iterator<Item = (u32, FunctionWeights)> {
        self.ranked.get_or_init(|| self.rank(&self.all())).iter().copied()
    }

    fn rank(&self, ranges: &[Range<u32>]) -> Vec<(u32, FunctionWeights)> {
        let mut sums = Sums::new(self);
        for &thread in self.threads.iter().filter(|thread| ranges.iter().any(|range| range.contains(thread))) {
            match self.thread_in_place(thread) {
                Some(thread) => thread.each_call(|depth, call| {
                    let (own, own_count) = (call.total, call.count);
                    if let Some(caller) = sums.add(depth, call, own, own_count) {
                        caller.own -= own;
                    }
                }),
                None => self.add_merged(thread, &mut sums),
            }
        }
        let mut sums = sums.by_frame;
        // Estimated stacks get the totals of recursive functions wrong, and the profile has the true ones.
        for ((sum, _), figures) in sums.iter_mut().zip(self.counted().iter().flat_map(|counted| &counted.functions)) {
            sum.total = figures.total;
        }
        // There may be millions, so they are numbered and sorted where they lie.
        let mut ranked: Vec<_> = sums.into_iter().enumerate().map(|(frame, (sum, _))| (frame as u32, sum)).collect();
        ranked.retain(|(_, sum)| sum.total_count > 0 || sum.total > 0.0);
        ranked.sort_unstable_by(|(first, a), (second, b)| {
            b.own.total_cmp(&a.own).then_with(|| b.total.total_cmp(&a.total)).then(first.cmp(second))
        });
        ranked.shrink_to_fit();
        ranked
    }

    fn add_merged(&self, thread: u32, sums: &mut Sums) {
        let mut waiting = Vec::new();
        self.each_callee(thread, |callee| waiting.push((0, callee)));
        let depth_first = std::iter::from_fn(|| {
            let (depth, call) = waiting.pop()?;
            let mut callees_count = 0_u32;
            let own = self.each_callee(call.call, |callee| {
                callees_count = callees_count.saturating_add(callee.count);
                waiting.push((depth + 1, callee));
            });
            let own_count = call.count.saturating_sub(if self.is_of_stacks { callees_count } else { 0 });
            Some((depth, call, own, own_count))
        });
        for_each_in_batches(depth_first, |(depth, call, own, own_count)| _ = sums.add(depth, call, own, own_count));
    }
}

/// Adds up calls that come depth first.
struct Sums {
    /// Each with how often it is in `path`.
    by_frame: Vec<(FunctionWeights, u32)>,
    /// The frames of the latest call's stack, the outermost first.
    path: Vec<usize>,
    is_of_stacks: bool,
}

impl Sums {
    fn new(calls: &Calls) -> Self {
        let by_frame = vec![Default::default(); calls.frame_count()];
        Self { by_frame, path: Vec::new(), is_of_stacks: calls.is_of_stacks }
    }

    /// Returns the weights of the call's caller.
    #[inline(always)]
    fn add(&mut self, depth: usize, call: Callee, own: f64, own_count: u32) -> Option<&mut FunctionWeights> {
        while self.path.len() > depth {
            self.by_frame[self.path[self.path.len() - 1]].1 -= 1;
            self.path.pop();
        }
        let (frame, caller) = (call.frame as usize, self.path.last().copied());
        let (sum, repeats) = &mut self.by_frame[frame];
        let is_outermost = *repeats == 0;
        sum.own += own;
        sum.own_count += u64::from(own_count);
        sum.has_callers |= own_count > 0 && depth > 0;
        sum.total += if is_outermost { call.total } else { 0.0 };
        sum.total_count += if is_outermost || !self.is_of_stacks { call.count.into() } else { 0 };
        *repeats += 1;
        self.path.push(frame);
        Some(&mut self.by_frame[caller?].0)
    }
}
