//! Stacks for a call graph, which knows each function's callers but not theirs.
//!
//! Each function's self time is handed to its callers as the profile divides it, and from there to their callers in
//! proportion to the time that those spent in such calls. Self times therefore stay exact. Without recursion, totals do
//! too, but for the smallest pieces. What remains a guess is which of a function's callers led to which of its callees.

use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{CallEdge, CallFigures, CallGraph, LocationIx, StackId};

/// A piece of the whole time that is smaller than this share is not split off, which bounds the number of stacks.
const SMALLEST_SHARE: f64 = 2e-5;
const DEEPEST: usize = 1000;
/// Each pair of caller and callee gives at least one stack, and no flame graph can show the light ones among so many.
const MOST_EDGES: usize = 100_000;

/// Who called a function, which is nobody for a call from outside the profile, and the share that it accounts for.
type Share = (Option<u32>, f64);

/// As a [`CallEdge`], which may come from outside the profile.
struct Call {
    caller: Option<u32>,
    callee: u32,
    figures: CallFigures,
}

pub struct Estimate {
    /// By function, the largest share first: of its self time, and of the time in its callees.
    shares: [Vec<Share>; 2],
    /// Where each function's shares start, and where the last one's end.
    bounds: Vec<u32>,
    smallest: f64,
    locations: Vec<LocationIx>,
    /// By function, the stack that reaches it through the largest caller at each step, once that is needed.
    usual_stacks: Vec<Option<StackId>>,
}

impl Estimate {
    pub fn new(graph: &CallGraph) -> Self {
        let mut calls = calls_without_cycles(graph);
        calls.sort_by_key(|call| call.callee);
        let (mut shares, mut bounds) = ([Vec::new(), Vec::new()], vec![0]);
        for callers in calls.chunk_by(|one, other| one.callee == other.callee) {
            add_shares(callers, |it| it.own, &mut shares[0]);
            add_shares(callers, |it| it.total - it.own, &mut shares[1]);
            bounds.push(shares[0].len() as u32);
        }
        let whole: f64 = graph.functions.iter().map(|(_, figures)| figures.own).sum();
        let locations = Vec::from_iter(graph.functions.iter().map(|&(location, _)| location));
        Self { shares, bounds, smallest: whole * SMALLEST_SHARE, usual_stacks: vec![None; locations.len()], locations }
    }

    /// Never empty.
    fn shares(&self, function: u32, is_of_own_time: bool) -> &[Share] {
        let [start, end] = [0, 1].map(|next| self.bounds[function as usize + next] as usize);
        &self.shares[usize::from(!is_of_own_time)][start..end]
    }

    /// Visits the stacks that end in `function`, each with its part of `time`. The parts are whole numbers that add up
    /// to `time`.
    pub fn stacks(
        &mut self,
        function: u32,
        time: f64,
        builder: &mut StacksBuilder,
        mut visit: impl FnMut(Option<StackId>, f64),
    ) {
        let (mut path, mut pending) = (Vec::new(), vec![(0, Some(function), time)]);
        while let Some((depth, function, time)) = pending.pop() {
            path.truncate(depth);
            // A piece that will not be split again goes on through the largest callers.
            let Some(function) = function.filter(|_| depth == 0 || depth < DEEPEST && time > self.smallest) else {
                let outer = function.and_then(|function| self.usual_stack(function, builder));
                visit(path.iter().rev().fold(outer, |stack, &at| Some(builder.push(stack, at))), time);
                continue;
            };
            path.push(self.locations[function as usize]);
            // A direct caller is kept however small it is, since the profile does know those.
            let shares = self.shares(function, depth == 0);
            let is_kept = |&&(_, share): &&(_, f64)| depth == 0 || time * share > self.smallest;
            let mut left = time;
            for &(caller, share) in shares.iter().skip(1).take_while(is_kept) {
                let part = (time * share).round().min(left);
                left -= part;
                pending.push((depth + 1, caller, part));
            }
            pending.push((depth + 1, shares[0].0, left));
        }
    }

    fn usual_stack(&mut self, function: u32, builder: &mut StacksBuilder) -> Option<StackId> {
        let (mut next, mut unknown) = (Some(function), Vec::new());
        while let Some(function) = next.filter(|&function| self.usual_stacks[function as usize].is_none()) {
            unknown.push(function as usize);
            next = self.shares(function, false)[0].0;
        }
        let mut stack = next.and_then(|known| self.usual_stacks[known as usize]);
        for function in unknown.into_iter().rev() {
            stack = Some(builder.push(stack, self.locations[function]));
            self.usual_stacks[function] = stack;
        }
        stack
    }
}

/// Divides one function's `time` among its `callers`.
fn add_shares(callers: &[Call], time: fn(&CallFigures) -> f64, shares: &mut Vec<Share>) {
    // The pure Python profiler knows how often each caller called, but not for how long.
    let has_times = callers.iter().any(|call| time(&call.figures) > 0.0);
    let weight = |call: &Call| if has_times { time(&call.figures).max(0.0) } else { call.figures.calls.max(1) as f64 };
    let (start, whole) = (shares.len(), callers.iter().map(weight).sum::<f64>());
    shares.extend(callers.iter().map(|call| (call.caller, weight(call) / whole)));
    shares[start..].sort_by(|one, other| other.1.total_cmp(&one.1));
}

/// All of them, or else the heaviest and that of each function's heaviest caller.
fn edges_to_follow(graph: &CallGraph) -> Vec<CallEdge> {
    if graph.edges.len() <= MOST_EDGES {
        return graph.edges.iter().copied().collect();
    }
    let mut totals = Vec::with_capacity(graph.edges.len());
    graph.edges.iter().for_each(|edge| totals.push(edge.figures.total as f32));
    let light = *totals.select_nth_unstable_by(MOST_EDGES, |a, b| b.total_cmp(a)).1;
    let is_heavy = |edge: &&CallEdge| edge.figures.total as f32 > light;
    let (mut edges, mut heaviest) = (Vec::new(), vec![None::<&CallEdge>; graph.functions.len()]);
    graph.edges.iter().filter(|edge| edge.caller != edge.callee).for_each(|edge| {
        if is_heavy(&edge) {
            edges.push(*edge);
        }
        let known = &mut heaviest[edge.callee as usize];
        if known.is_none_or(|known| known.figures.total < edge.figures.total) {
            *known = Some(edge);
        }
    });
    edges.extend(heaviest.into_iter().flatten().filter(|edge| !is_heavy(edge)));
    edges
}

/// At least one call of each function. A walk from the roots, heaviest callee first, leaves out each that closes a cycle.
fn calls_without_cycles(graph: &CallGraph) -> Vec<Call> {
    let count = graph.functions.len();
    let mut from_outside: Vec<_> = graph.functions.iter().map(|&(_, figures)| figures).collect();
    graph.edges.iter().for_each(|edge| {
        let rest = &mut from_outside[edge.callee as usize];
        rest.calls = rest.calls.saturating_sub(edge.figures.calls);
        (rest.own, rest.total) = (rest.own - edge.figures.own, rest.total - edge.figures.total);
    });
    let mut edges = edges_to_follow(graph);
    edges.sort_by_cached_key(|edge| (edge.caller, edge.figures.total as i64));
    // For each function, the places of the edges to its callees that the walk has yet to take.
    let mut callees = vec![0..0_u32; count];
    for (place, edge) in (0..).zip(&edges) {
        let callees = &mut callees[edge.caller as usize];
        *callees = if callees.end == 0 { place } else { callees.start }..place + 1;
    }
    let mut starts: Vec<_> = (0..count).collect();
    starts.sort_by_cached_key(|&function| {
        (from_outside[function].calls == 0, -(graph.functions[function].1.total as i64))
    });

    let (mut is_seen, mut is_on_path, mut path) = (vec![false; count], vec![false; count], Vec::new());
    let mut calls = Vec::with_capacity(edges.len());
    for start in starts {
        if !is_seen[start] || from_outside[start].calls > 0 {
            calls.push(Call { caller: None, callee: start as u32, figures: from_outside[start] });
        }
        path.extend((!is_seen[start]).then_some(start));
        while let Some(&function) = path.last() {
            (is_seen[function], is_on_path[function]) = (true, true);
            match callees[function].next_back().map(|place| edges[place as usize]) {
                Some(edge) if is_on_path[edge.callee as usize] => {}
                Some(CallEdge { caller, callee, figures }) => {
                    calls.push(Call { caller: Some(caller), callee, figures });
                    path.extend((!is_seen[callee as usize]).then_some(callee as usize));
                }
                None => {
                    is_on_path[function] = false;
                    path.pop();
                }
            }
        }
    }
    calls
}
