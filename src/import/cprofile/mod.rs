//! The files of Python's `cProfile` and `profile`, which `pstats` reads (Lib/pstats.py in CPython).
//!
//! Such a file is one dictionary: `{(file, line, name): (primitive calls, calls, self time, total time, callers)}`.

mod estimate;
mod marshal;

use rustc_hash::FxHashMap;
use tracedrop_base::table::Unit;
use tracedrop_model::build::{RunBuilder, StacksBuilder, TIME_LIMIT};
use tracedrop_model::{
    CallEdge, CallFigures, CallGraph, FrameText, Location, LocationIx, ProblemKind, Sample, SampledEvent,
};

use self::estimate::Estimate;
use self::marshal::{IS_REFERRED_TO, Value};
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;

pub const FORMAT: Format = Format {
    name: "cprofile",
    may_hide_commands: false,
    recognises,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

const CUT_OFF: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "The profile is damaged or cut off. The functions that come after this place are missing.",
};

/// The file name of a function that is written in C.
const BUILT_IN: &[u8] = b"~";

/// A dictionary whose first key is a tuple of three that starts with a string.
fn recognises(head: &[u8]) -> bool {
    let codes: Vec<_> = head.iter().take(7).map(|code| code & !IS_REFERRED_TO).collect();
    matches!(codes[..], [b'{', b')', 3, code, ..] | [b'{', b'(', 3, 0, 0, 0, code] if b"stuaAzZ".contains(&code))
}

struct GraphBuilder<'a> {
    graph: CallGraph,
    known: FxHashMap<LocationIx, usize>,
    stacks: &'a mut StacksBuilder,
}

impl GraphBuilder<'_> {
    fn function(&mut self, key: &Value) -> Option<usize> {
        let Value::Tuple(key) = key else { return None };
        let &[Value::Text(file), Value::Number(line), Value::Text(name)] = &key[..] else { return None };
        let [name, file] = [name, if file == BUILT_IN { b"" } else { file }].map(String::from_utf8_lossy);
        let frame = FrameText { name: &name, file: &file, first_line: line as u32, ..FrameText::default() };
        let location = self.stacks.location(Location::default(), &[frame]);
        Some(*self.known.entry(location).or_insert_with(|| {
            self.graph.functions.push((location, CallFigures::default()));
            self.graph.functions.len() - 1
        }))
    }

    fn add(&mut self, key: &Value, value: &Value) -> Option<()> {
        let Value::Tuple(value) = value else { return None };
        let [primitive_calls, calls, own, total, Value::Dict(callers)] = &value[..] else { return None };
        let callee = self.function(key)?;
        self.graph.functions[callee].1 += figures([calls, primitive_calls, own, total]);
        for (caller, value) in callers.iter() {
            let figures = match value {
                // Here the two counts are the other way round.
                Value::Tuple(value) => figures(<&[_; 4]>::try_from(&value[..]).ok()?.each_ref()),
                calls => figures([calls, calls, &Value::None, &Value::None]),
            };
            let caller = self.function(caller)?;
            self.graph.edges.push(CallEdge { caller, callee, figures });
        }
        Some(())
    }
}

fn figures(values: [&Value; 4]) -> CallFigures {
    let [calls, primitive_calls, own, total] = values.map(|value| match *value {
        Value::Number(number) if number > 0.0 => number,
        _ => 0.0,
    });
    let [own, total] = [own, total].map(|seconds| (seconds * 1e9).round().min(TIME_LIMIT as f64));
    CallFigures { calls: calls as u64, primitive_calls: primitive_calls as u64, own, total }
}

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let file = input.whole(job, &mut builder.problems).await?;
    let mut entries = marshal::Reader::new(&file);
    let mut graph =
        GraphBuilder { graph: CallGraph::default(), known: FxHashMap::default(), stacks: &mut builder.stacks };
    while let Some((key, value)) = entries.entry() {
        // An entry of another shape is no function. Python 3.15's sampling profiler marks its files with one.
        graph.add(&key, &value);
        if job.pace.is_due(16) {
            job.pace.pause().await;
        }
    }
    let graph = graph.graph;
    if graph.functions.is_empty() {
        return Err(Error::Unreadable("it is Python's marshal data, but is cut off or no profile".into()));
    } else if !entries.rest().starts_with(b"0") {
        builder.problems.add(CUT_OFF, (file.len() - entries.rest().len()) as u64);
    }

    // The default timer is a wall clock.
    let event = SampledEvent { name: "time".into(), unit: Unit::Duration, ..SampledEvent::default() };
    let event = builder.add_event(SampledEvent { call_graph: Some(graph.clone()), ..event });
    let (mut estimate, thread, mut pieces) = (Estimate::new(&graph), builder.add_merged_thread(), Vec::new());
    for (function, (_, figures)) in graph.functions.iter().enumerate() {
        estimate.stacks(function, figures.own, &mut builder.stacks, |stack, weight| pieces.push((stack, weight)));
        job.pace.spend(16 * pieces.len()).await;
        for (stack, weight) in pieces.drain(..) {
            builder.sample(event, Sample { ts: 0, weight, stack, thread, cpu: None, is_idle: false });
        }
    }
    Ok(())
}
