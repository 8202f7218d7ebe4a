//! The weights of each function, wherever it was called from.

use std::ops::Range;

use tracedrop_protocol::call_tree::Frame;

use super::Calls;
use super::calls::Call;
use super::in_place::InPlace;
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
        self.ranked(&self.all()).into_iter().map(|(frame, weights)| (self.frame(frame), weights)).collect()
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

    /// The threads that have any calls.
    pub fn busy_threads(&self) -> usize {
        self.thread_ranges().filter(|ids| self.among(ids.clone()).nth(1).is_some()).count()
    }

    pub(crate) fn all(&self) -> [Range<u32>; 1] {
        [Range { start: 0, end: self.end() }]
    }

    /// Each thread's root, followed by its calls.
    pub(super) fn thread_ranges(&self) -> impl Iterator<Item = Range<u32>> {
        let ends = self.threads.iter().skip(1).copied().chain([self.end()]);
        self.threads.iter().zip(ends).map(|(&start, end)| start..end)
    }

    /// As [`Self::functions`], by frame number and for the threads in `ranges`.
    pub(crate) fn ranked(&self, ranges: &[Range<u32>]) -> Vec<(u32, FunctionWeights)> {
        if ranges == self.all() { self.ranked.get_or_init(|| self.rank(ranges)).clone() } else { self.rank(ranges) }
    }

    fn rank(&self, ranges: &[Range<u32>]) -> Vec<(u32, FunctionWeights)> {
        let mut sums = vec![FunctionWeights::default(); self.frame_count()];
        let mut depths = vec![0u32; self.frame_count()];
        let is_wanted = |thread: &u32| ranges.iter().any(|range| range.contains(thread));
        for thread in self.in_place.iter().filter(|thread| is_wanted(&thread.root)) {
            add_in_place(thread, &mut sums, &mut depths);
        }
        let threads = self.threads.iter().filter(|&thread| (*thread as usize) < self.merged.len() && is_wanted(thread));
        // The latest call and its callers, each with its frame.
        let mut path = Vec::<(u32, u32)>::new();
        for &thread in threads {
            self.walk(thread, |id, call| {
                while let Some((_, frame)) = path.pop_if(|(caller, _)| Some(*caller) != call.parent()) {
                    depths[frame as usize] -= 1;
                }
                if id == thread {
                    return;
                }
                let (sum, depth) = (&mut sums[call.frame as usize], &mut depths[call.frame as usize]);
                sum.own += call.own;
                let own_count = self.own_count(id, call);
                sum.own_count += u64::from(own_count);
                sum.has_callers |= own_count > 0 && call.parent() != Some(thread);
                if *depth == 0 {
                    sum.total += call.total;
                }
                if *depth == 0 || !self.is_of_stacks {
                    sum.total_count += u64::from(call.count);
                }
                *depth += 1;
                path.push((id, call.frame));
            });
        }
        // Estimated stacks get the totals of recursive functions wrong, and the profile has the true ones.
        for (sum, figures) in sums.iter_mut().zip(self.counted().iter().flat_map(|counted| &counted.functions)) {
            sum.total = figures.total;
        }
        let mut ranked: Vec<_> = (0..).zip(sums).filter(|(_, sum)| sum.total_count > 0 || sum.total > 0.0).collect();
        ranked.sort_by(|(_, a), (_, b)| b.own.total_cmp(&a.own).then(b.total.total_cmp(&a.total)));
        ranked
    }
}

/// `depths` counts how often each frame is on the stack, and is all zeros before and after.
fn add_in_place(thread: &InPlace, sums: &mut [FunctionWeights], depths: &mut [u32]) {
    let mut path = Vec::<usize>::new();
    thread.each_call(|depth, call| {
        while path.len() > depth {
            depths[path[path.len() - 1]] -= 1;
            path.pop();
        }
        if let Some(&caller) = path.last() {
            sums[caller].own -= call.total;
        }
        let frame = call.frame as usize;
        let sum = &mut sums[frame];
        sum.own += call.total;
        sum.total += if depths[frame] == 0 { call.total } else { 0.0 };
        (sum.own_count, sum.total_count) = (sum.own_count + 1, sum.total_count + 1);
        sum.has_callers |= depth > 0;
        depths[frame] += 1;
        path.push(frame);
    });
    path.into_iter().for_each(|frame| depths[frame] -= 1);
}
