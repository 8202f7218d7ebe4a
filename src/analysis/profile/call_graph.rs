//! The tables of a profiler that counts every call, as Python's `pstats` prints them.

use tracedrop_base::table::{Cell, Value};
use tracedrop_model::{CallFigures, CallGraph};
use tracedrop_trace::{OpenRun, Trace};

use crate::tables::Kind::{Duration, Integer, Text};
use crate::tables::{Builder, Definition, Part, define};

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
        if self.are_edges { (graph.edges[row].callee, graph.edges[row].figures) } else { (row, graph.functions[row].1) }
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
        self.cells(self.graph().edges[row].caller)[column].clone()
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
