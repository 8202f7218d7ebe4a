//! Samples, and their stacks with a row for each inlined function.
//!
//! In the model, a stack ends at a location, which may stand for several frames. Its innermost keeps the model's index as
//! its row, so that a sample's `stack_id` does not change when symbols arrive. The outer ones follow after all those.

use std::collections::BTreeMap;

use tracedrop_analysis::tables::Kind::{Any, Integer, Text};
use tracedrop_analysis::tables::Order::Id;
use tracedrop_analysis::tables::{Definition, Part, define, weight};
use tracedrop_base::table::Value;
use tracedrop_model::{Frame, LocationIx, Sample, StackId};
use tracedrop_trace::{Inputs, OpenRun, Trace};

pub fn tables() -> Vec<Definition> {
    [sample(), stack(), frame()].map(|table| table.made_from(Inputs::SYMBOLS)).into()
}

/// A run's stacks may be unwound again and grow in number, so each run has its own range of ids.
fn id(run: &OpenRun, row: usize) -> u64 {
    u64::from(run.id.0) << 32 | row as u64
}

/// In the order of the ids that [`id`] gives.
fn runs(trace: &Trace) -> impl Iterator<Item = &OpenRun> {
    BTreeMap::from_iter(trace.runs().iter().map(|run| (run.id, run))).into_values()
}

struct EventRows {
    run: OpenRun,
    event: usize,
}

impl EventRows {
    #[inline]
    fn get(&self, row: usize) -> &Sample {
        &self.run.sampled[self.event].samples[row]
    }
}

fn sample() -> Definition {
    let parts = |trace: &Trace, _: &[Value]| {
        let events = trace.runs().iter().flat_map(|run| run.sampled.iter().enumerate().map(move |event| (run, event)));
        let part = |(run, (event, sampled)): (&OpenRun, (_, &tracedrop_model::SampledEvent))| Part {
            run: Some(run.id),
            rows: sampled.samples.len(),
            data: EventRows { run: run.clone(), event },
        };
        Ok(events.map(part).collect())
    };
    define("sample", "Sampled stacks, of every event", parts)
        .column("ts", Integer, "When, in ns on the file's clock; NULL in a profile with no times", |rows, row| {
            rows.run.sampled[rows.event].has_times.then_some(rows.get(row).ts).into()
        })
        .column("utid", Integer, "Its thread: thread.utid", |rows, row| {
            rows.run.thread_id(rows.get(row).thread).0.into()
        })
        .column("cpu", Integer, "The CPU that it ran on", |rows, row| rows.get(row).cpu.map(u32::from).into())
        .column("event", Text, "What triggered it, such as cpu-clock", |rows, _| {
            rows.run.sampled[rows.event].name.as_str().into()
        })
        .column("stack_id", Integer, "Its innermost frame: stack.id", |rows, row| {
            rows.get(row).stack.map(|stack| id(&rows.run, stack.index())).into()
        })
        .column("weight", Any, "The period (perf), the value (folded stacks, pprof) or 1", |rows, row| {
            weight(rows.get(row).weight)
        })
        .column("samples", Integer, "How many samples the row stands for; 1 if the file does not say", |rows, row| {
            (rows.run.sampled[rows.event].count_at(row, rows.get(row)) as i64).into()
        })
        .finish()
}

/// Numbers the frames of items that each have one or more: first every item's innermost, then all the others.
struct Numbering {
    /// For each item, how many outer frames the items before it have; and at the end, how many there are.
    outer_before: Vec<u32>,
}

impl Numbering {
    fn new(frame_counts: impl Iterator<Item = usize>) -> Self {
        let mut outer_before = vec![0];
        frame_counts.for_each(|count| outer_before.push(outer_before[outer_before.len() - 1] + count as u32 - 1));
        Self { outer_before }
    }

    fn items(&self) -> usize {
        self.outer_before.len() - 1
    }

    fn rows(&self) -> usize {
        self.items() + self.outer_before[self.items()] as usize
    }

    fn outer_count(&self, item: usize) -> usize {
        (self.outer_before[item + 1] - self.outer_before[item]) as usize
    }

    /// `depth` is 0 for the physical function.
    fn row(&self, item: usize, depth: usize) -> usize {
        if depth == self.outer_count(item) { item } else { self.items() + self.outer_before[item] as usize + depth }
    }

    fn item_and_depth(&self, row: usize) -> (usize, usize) {
        let Some(outer) = row.checked_sub(self.items()) else { return (row, self.outer_count(row)) };
        let item = self.outer_before.partition_point(|&before| before as usize <= outer) - 1;
        (item, outer - self.outer_before[item] as usize)
    }
}

struct FrameRows {
    run: OpenRun,
    numbering: Numbering,
}

impl FrameRows {
    fn of(run: &OpenRun) -> Self {
        let counts =
            (0..run.stacks.locations.len() as u32).map(|location| run.stacks.frames().at(LocationIx(location)).len());
        Self { run: run.clone(), numbering: Numbering::new(counts) }
    }

    fn location(&self, row: usize) -> LocationIx {
        LocationIx(self.numbering.item_and_depth(row).0 as u32)
    }

    fn get(&self, row: usize) -> Frame {
        self.run.stacks.frames().at(self.location(row))[self.numbering.item_and_depth(row).1]
    }
}

struct StackRows {
    frames: FrameRows,
    numbering: Numbering,
}

fn stack() -> Definition {
    let part = |run: &OpenRun| {
        let numbering =
            Numbering::new(run.stacks.iter().map(|(_, stack)| run.stacks.frames().at(stack.location).len()));
        Part { run: Some(run.id), rows: numbering.rows(), data: StackRows { frames: FrameRows::of(run), numbering } }
    };
    define("stack", "Call stacks, each a frame and the stack that called it", move |trace, _| {
        Ok(runs(trace).map(part).collect())
    })
    .ordered("id", Id, "The stack's id", |rows, row| id(&rows.frames.run, row).into())
    .column("parent_id", Integer, "Its caller: stack.id", |StackRows { frames, numbering }, row| {
        let parent = match numbering.item_and_depth(row) {
            (stack, 0) => frames.run.stacks.get(StackId::at(stack)).parent.map(StackId::index),
            (stack, depth) => Some(numbering.row(stack, depth - 1)),
        };
        parent.map(|row| id(&frames.run, row)).into()
    })
    .column("frame_id", Integer, "Its innermost frame: frame.id", |StackRows { frames, numbering }, row| {
        let (stack, depth) = numbering.item_and_depth(row);
        id(&frames.run, frames.numbering.row(frames.run.stacks.get(StackId::at(stack)).location.index(), depth)).into()
    })
    .finish()
}

fn frame() -> Definition {
    let part = |rows: FrameRows| Part { run: Some(rows.run.id), rows: rows.numbering.rows(), data: rows };
    define("frame", "Places in the code", move |trace, _| Ok(runs(trace).map(FrameRows::of).map(part).collect()))
        .ordered("id", Id, "The frame's id", |rows, row| id(&rows.run, row).into())
        .column("name", Text, "Its function, or [unknown]", |rows, row| {
            rows.run.stacks.frames().name(rows.get(row).function).into()
        })
        .column("module", Text, "The file name of its binary or script", |rows, row| {
            let stacks = &rows.run.stacks;
            stacks.module(stacks.locations[rows.location(row).index()].module).map(|module| module.name()).into()
        })
        .column("file", Text, "Its source file", |rows, row| rows.run.stacks.frames().file(rows.get(row)).into())
        .column("line", Integer, "Its line; in a caller, that of the call", |rows, row| {
            rows.get(row).line.map(u32::from).into()
        })
        .column("inlined", Integer, "1 if it was inlined into its caller", |rows, row| {
            let is_inlined = rows.run.stacks.locations[rows.location(row).index()].is_inlined;
            u32::from(is_inlined || rows.numbering.item_and_depth(row).1 > 0).into()
        })
        .column(
            "address",
            Integer,
            "Its address in the module; negative in the kernel, so use printf('%x')",
            |rows, row| rows.run.stacks.frames().address(rows.location(row)).map(|address| address as i64).into(),
        )
        .finish()
}
