//! The figures of a profiler that counts every call, as Python's `pstats` prints them.

use std::rc::Rc;

use indexmap::IndexMap;
use tracedrop_base::table::{Cell, Value};
use tracedrop_model::{CallFigures, CallGraph};
use tracedrop_trace::{OpenRun, Trace};

use super::Tally;
use crate::call_tree::{Frames, SampleFrames};
use crate::tables::Kind::{Duration, Integer, Text};
use crate::tables::{Builder, Definition, Part, define};

/// A call graph, by the frames of a call tree.
pub struct Counted {
    run: OpenRun,
    event: usize,
    frames: Rc<SampleFrames>,
    /// By frame.
    pub functions: Vec<CallFigures>,
}

impl Counted {
    /// `None` if the profile has real stacks.
    pub(super) fn of(tally: &Tally, frames: &Rc<SampleFrames>) -> Option<Self> {
        let (graph, run) = (tally.event().call_graph.as_ref()?, tally.run.clone());
        let mut functions = vec![CallFigures::default(); frames.count()];
        for &(location, figures) in &graph.functions {
            functions[frames.number(run.stacks.frames().physical(location)) as usize] += figures;
        }
        Some(Self { run, event: tally.request.profile.event as usize, frames: frames.clone(), functions })
    }

    /// The callers or else the callees of `frame`, each with the figures of its calls, the heaviest first.
    pub fn relatives(&self, frame: u32, are_callers: bool) -> Vec<(u32, CallFigures)> {
        let Some(graph) = &self.run.sampled[self.event].call_graph else { return Vec::new() };
        let frames = graph.functions.iter().map(|&(at, _)| self.frames.number(self.run.stacks.frames().physical(at)));
        let (frames, mut sums) = (Vec::from_iter(frames), IndexMap::<_, CallFigures>::new());
        for edge in graph.edges.iter() {
            let (own, other) = if are_callers { (edge.callee, edge.caller) } else { (edge.caller, edge.callee) };
            if frames[own as usize] == frame {
                *sums.entry(frames[other as usize]).or_default() += edge.figures;
            }
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by(|(_, one), (_, other)| other.total.total_cmp(&one.total));
        sums
    }
}

struct Rows {
    run: OpenRun,
    event: usize,
    are_edges: bool,
}

impl Rows {
    fn graph(&self) -> &CallGraph {
        self.run.sampled[self.event].call_graph.as_ref().expect("only such events have rows")
    }

    /// The row's function, which in an edge is the callee, and its figures.
    fn get(&self, row: usize) -> (usize, CallFigures) {
        let graph = self.graph();
        if self.are_edges {
            (graph.edges[row].callee as usize, graph.edges[row].figures)
        } else {
            (row, graph.functions[row].1)
        }
    }

    /// A function's name, file and first line.
    fn cells(&self, function: usize) -> [Cell<'_>; 3] {
        let frames = self.run.stacks.frames();
        let frame = frames.innermost(self.graph().functions[function].0);
        let first_line = frames.function(frame.function).first_line.map(u32::from);
        [frames.name(frame.function).into(), frames.file(frame).into(), first_line.into()]
    }

    fn function_cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.cells(self.get(row).0)[column].clone()
    }

    fn caller_cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.cells(self.graph().edges[row].caller as usize)[column].clone()
    }
}

fn table(name: &'static str, description: &'static str, are_edges: bool) -> Builder<Rows> {
    let parts = move |trace: &Trace, _: &[Value]| {
        let parts = trace.runs().iter().filter_map(|run| {
            let (event, graph) =
                run.sampled.iter().enumerate().find_map(|(at, it)| Some((at, it.call_graph.as_ref()?)))?;
            let rows = if are_edges { graph.edges.len() } else { graph.functions.len() };
            Some(Part { run: Some(run.id), rows, data: Rows { run: run.clone(), event, are_edges } })
        });
        Ok(parts.collect())
    };
    define(name, description, parts)
        .column("name", Text, "The function that was called", |rows, row| rows.function_cell(row, 0))
        .column("file", Text, "Its source file; NULL for a built-in", |rows, row| rows.function_cell(row, 1))
        .column("first_line", Integer, "Where it starts", |rows, row| rows.function_cell(row, 2))
        .column("calls", Integer, "How often it was called", |rows, row| rows.get(row).1.calls.into())
        .column("primitive_calls", Integer, "The calls that were not recursive", |rows, row| {
            rows.get(row).1.primitive_calls.into()
        })
        .column("self_dur", Duration, "The ns in the function itself: tottime", |rows, row| {
            (rows.get(row).1.own as i64).into()
        })
        .column("total_dur", Duration, "The ns with its callees: cumtime", |rows, row| {
            (rows.get(row).1.total as i64).into()
        })
}

pub fn call_stats() -> Definition {
    table("call_stats", "The functions of a cProfile file, as pstats has them", false).finish()
}

pub fn call_edge() -> Definition {
    table("call_edge", "The part of a function's figures in call_stats that each of its callers accounts for", true)
        .column("caller", Text, "The function that called it", |rows, row| rows.caller_cell(row, 0))
        .column("caller_file", Text, "That function's source file", |rows, row| rows.caller_cell(row, 1))
        .column("caller_first_line", Integer, "Where that function starts", |rows, row| rows.caller_cell(row, 2))
        .finish()
}
