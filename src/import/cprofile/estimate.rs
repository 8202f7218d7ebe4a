//! Stacks for a call graph, which knows each function's callers but not theirs.
//!
//! Each function's self time is handed to its callers as the profile divides it, and from there to their callers in
//! proportion to the time that those spent in such calls. Self times therefore stay exact. Without recursion, totals do
//! too, but for the smallest pieces. What remains a guess is which of a function's callers led to which of its callees.

use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{CallFigures, CallGraph, LocationIx, StackId};

/// A piece of the whole time that is smaller than this share is not split off, which bounds the number of stacks.
const SMALLEST_SHARE: f64 = 2e-5;
const DEEPEST: usize = 1000;

/// Who called a function, which is nobody for a call from outside the profile, and the share that it accounts for.
type Shares = Vec<(Option<usize>, f64)>;

pub struct Estimate {
    /// By function, the largest share first: of its self time, and of the time in its callees.
    shares: Vec<[Shares; 2]>,
    smallest: f64,
    locations: Vec<LocationIx>,
    /// By function, the stack that reaches it through the largest caller at each step, once that is needed.
    usual_stacks: Vec<Option<StackId>>,
}

impl Estimate {
    pub fn new(graph: &CallGraph) -> Self {
        let shares = callers_without_cycles(graph).into_iter().map(|callers| {
            let by = |time: fn(&CallFigures) -> f64| {
                let mut shares: Shares = callers.iter().map(|(caller, it)| (*caller, time(it).max(0.0))).collect();
                // The pure Python profiler knows how often each caller called, but not for how long.
                if shares.iter().all(|&(_, time)| time == 0.0) {
                    shares = callers.iter().map(|(caller, it)| (*caller, it.calls.max(1) as f64)).collect();
                }
                shares.sort_by(|a, b| b.1.total_cmp(&a.1));
                let whole: f64 = shares.iter().map(|(_, time)| time).sum();
                shares.into_iter().map(|(caller, time)| (caller, time / whole)).collect()
            };
            [by(|it| it.own), by(|it| it.total - it.own)]
        });
        let whole: f64 = graph.functions.iter().map(|(_, figures)| figures.own).sum();
        let locations = Vec::from_iter(graph.functions.iter().map(|&(location, _)| location));
        Self {
            shares: shares.collect(),
            smallest: whole * SMALLEST_SHARE,
            usual_stacks: vec![None; locations.len()],
            locations,
        }
    }

    /// Visits the stacks that end in `function`, each with its part of `time`. The parts are whole numbers that add up
    /// to `time`.
    pub fn stacks(
        &mut self,
        function: usize,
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
            path.push(self.locations[function]);
            // Every direct caller is kept, however small, since the profile does know those.
            let shares = &self.shares[function][depth.min(1)];
            let is_kept = |&&(_, share): &&(_, f64)| depth == 0 || time * share > self.smallest;
            let mut left = time;
            for &(caller, share) in shares.iter().skip(1).take_while(is_kept) {
                let part = (time * share).round().min(left);
                left -= part;
                pending.push((depth + 1, caller, part));
            }
            pending.push((depth + 1, shares.first().and_then(|&(caller, _)| caller), left));
        }
    }

    fn usual_stack(&mut self, function: usize, builder: &mut StacksBuilder) -> Option<StackId> {
        let (mut next, mut unknown) = (Some(function), Vec::new());
        while let Some(function) = next.filter(|&function| self.usual_stacks[function].is_none()) {
            unknown.push(function);
            next = self.shares[function][1].first().and_then(|&(caller, _)| caller);
        }
        let mut stack = next.and_then(|known| self.usual_stacks[known]);
        for function in unknown.into_iter().rev() {
            stack = Some(builder.push(stack, self.locations[function]));
            self.usual_stacks[function] = stack;
        }
        stack
    }
}

/// The callers of each function. A walk from the roots, heaviest callee first, leaves out each call that closes a cycle.
fn callers_without_cycles(graph: &CallGraph) -> Vec<Vec<(Option<usize>, CallFigures)>> {
    let count = graph.functions.len();
    let (mut callees, mut callers) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    let mut from_outside: Vec<_> = graph.functions.iter().map(|&(_, figures)| figures).collect();
    for edge in &graph.edges {
        callees[edge.caller].push(edge);
        let rest = &mut from_outside[edge.callee];
        rest.calls = rest.calls.saturating_sub(edge.figures.calls);
        (rest.own, rest.total) = (rest.own - edge.figures.own, rest.total - edge.figures.total);
    }
    callees.iter_mut().for_each(|edges| edges.sort_by(|a, b| a.figures.total.total_cmp(&b.figures.total)));
    let mut starts: Vec<_> = (0..count).collect();
    starts.sort_by_key(|&function| (from_outside[function].calls == 0, -(graph.functions[function].1.total as i64)));

    let (mut is_seen, mut is_on_path, mut path) = (vec![false; count], vec![false; count], Vec::new());
    for start in starts {
        if from_outside[start].calls > 0 || !is_seen[start] {
            callers[start].push((None, from_outside[start]));
        }
        path.extend((!is_seen[start]).then_some(start));
        while let Some(&function) = path.last() {
            (is_seen[function], is_on_path[function]) = (true, true);
            match callees[function].pop() {
                Some(edge) if is_on_path[edge.callee] => {}
                Some(edge) => {
                    callers[edge.callee].push((Some(function), edge.figures));
                    path.extend((!is_seen[edge.callee]).then_some(edge.callee));
                }
                None => {
                    is_on_path[function] = false;
                    path.pop();
                }
            }
        }
    }
    callers
}
