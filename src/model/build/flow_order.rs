//! Puts the points that share a flow id into the order in which they are joined.
//!
//! That is time order, except where the files of several ranks were merged, where an id is reused early, or where two clocks are slightly apart.

use rustc_hash::FxHashMap;

use super::flows::{FlowPhase, FlowPoint};
use crate::{ProcessIx, Thread};

/// How long before its start an end may lie and still belong to it. A device's clock is often some microseconds off the host's.
const LARGEST_CLOCK_ERROR: i64 = 10_000_000;

/// Takes the points of one id and label in time order.
#[inline]
pub(super) fn arrange(points: &mut [FlowPoint], threads: &[Thread]) {
    let process_of = |point: &FlowPoint| threads[point.thread.index()].process;
    put_starts_first(points);
    let mut starts = points.iter().enumerate().filter(|(_, point)| point.phase == FlowPhase::Start);
    let Some((place, first)) = starts.next() else { return };
    let mut others = starts.peekable();
    if others.peek().is_none() {
        if place > 0 {
            adopt_early_ends(points, place, process_of);
        }
    } else {
        if others.any(|(_, other)| process_of(other) != process_of(first)) {
            separate_ranks(points, process_of);
        }
        pair_in_turn(points);
    }
}

/// Chrome may use an id again while its first flow is under way. When several starts are followed by as many ends, the first
/// end belongs to the first start.
fn pair_in_turn(points: &mut [FlowPoint]) {
    for flows in points.chunk_by_mut(|a, b| a.phase == FlowPhase::Start || b.phase != FlowPhase::Start) {
        let (starts, ends) = flows.split_at(flows.partition_point(|point| point.phase == FlowPhase::Start));
        if starts.len() > 1 && starts.len() == ends.len() && ends.iter().all(|point| point.phase.is_end()) {
            let in_turn: Vec<_> = starts.iter().zip(ends).flat_map(|(&start, &end)| [start, end]).collect();
            flows.copy_from_slice(&in_turn);
        }
    }
}

/// Threads flush separately, so an end may be written before a start of the same time. It belongs to that start unless
/// an earlier chain still waits for its end.
fn put_starts_first(points: &mut [FlowPoint]) {
    let mut awaits_end = false;
    for simultaneous in points.chunk_by_mut(|a, b| a.ts == b.ts) {
        if !awaits_end && let Some(start) = simultaneous.iter().position(|point| point.phase == FlowPhase::Start) {
            simultaneous[..=start].rotate_right(1);
        }
        awaits_end = simultaneous.last().is_some_and(|last| !last.phase.is_end());
    }
}

/// Moves the only start, which is at `place`, before the ends that another clock has put slightly ahead of it. An end in the
/// start's own process may be that of an earlier use of the id, so it counts only if the start has no later one.
fn adopt_early_ends(points: &mut [FlowPoint], place: usize, process_of: impl Fn(&FlowPoint) -> Option<ProcessIx>) {
    let (start, is_last) = (points[place], place + 1 == points.len());
    let belongs = |point: &&FlowPoint| {
        let is_elsewhere = if is_last { point.thread != start.thread } else { process_of(point) != process_of(&start) };
        point.phase.is_end() && is_elsewhere && start.ts - point.ts <= LARGEST_CLOCK_ERROR
    };
    let adopted = points[..place].iter().rev().take_while(belongs).count();
    points[place - adopted..=place].rotate_right(1);
}

/// Each rank of a job counts its ids from the same number, so in a merged file their flows are mixed in time.
///
/// A process that starts the flow is taken for a rank. Any other, such as a GPU, joins the rank whose start is nearest in the file.
/// The points are grouped by rank only if each rank then has a whole flow, which an id that passes between processes does not give.
#[cold]
fn separate_ranks(points: &mut [FlowPoint], process_of: impl Fn(&FlowPoint) -> Option<ProcessIx>) {
    let starts = points.iter().filter(|point| point.phase == FlowPhase::Start);
    let mut starts: Vec<_> = starts.map(|start| (start.offset(), process_of(start).map(ProcessIx::index))).collect();
    starts.sort_unstable();
    let mut ranks: FxHashMap<_, _> = starts.iter().map(|&(_, process)| (process, process)).collect();
    let mut rank_of = |point: &FlowPoint| {
        *ranks.entry(process_of(point).map(ProcessIx::index)).or_insert_with(|| {
            let after = starts.partition_point(|&(offset, _)| offset < point.offset());
            let around = &starts[after.saturating_sub(1)..starts.len().min(after + 1)];
            around.iter().min_by_key(|(offset, _)| offset.abs_diff(point.offset())).and_then(|&(_, rank)| rank)
        })
    };
    let mut order: Vec<_> = points.iter().enumerate().map(|(place, point)| (rank_of(point), place)).collect();
    order.sort_unstable();
    let is_whole = |of_rank: &[(_, usize)]| {
        let phase = |at: usize| points[of_rank[at].1].phase;
        phase(0) == FlowPhase::Start && phase(of_rank.len() - 1) != FlowPhase::Start
    };
    if order.chunk_by(|a, b| a.0 == b.0).all(is_whole) {
        let grouped: Vec<_> = order.iter().map(|&(_, place)| points[place]).collect();
        points.copy_from_slice(&grouped);
    }
}
