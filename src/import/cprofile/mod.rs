//! The files of Python's `cProfile` and `profile`, which `pstats` reads (Lib/pstats.py in CPython).
//!
//! Such a file is one dictionary: `{(file, line, name): (primitive calls, calls, self time, total time, callers)}`.

mod estimate;
mod marshal;

use tracedrop_base::table::Unit;
use tracedrop_model::build::{RunBuilder, StacksBuilder, TIME_LIMIT};
use tracedrop_model::{CallEdge, CallFigures, CallGraph, FrameText, Location, ProblemKind, Sample, SampledEvent};

use self::estimate::Estimate;
use self::marshal::{IS_REFERRED_TO, Token};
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
    file: marshal::Reader<'a>,
    graph: CallGraph,
    /// Each function, by the number of its key. A key is mostly written once, and then referred to.
    known_keys: Vec<Option<u32>>,
    /// Of the entry that is being read.
    edges: Vec<CallEdge>,
    stacks: &'a mut StacksBuilder,
}

impl<'a> GraphBuilder<'a> {
    /// The function whose key comes next, or `Some(None)` at the end of a dictionary.
    #[inline]
    fn function(&mut self) -> Option<Option<u32>> {
        let (number, token) = match (self.file.next_number(), self.file.token()?) {
            (_, Token::DictEnd) => return Some(None),
            (_, token @ Token::Reference(number)) => (Some(number), token),
            written_out => written_out,
        };
        if let Some(&Some(known)) = number.and_then(|number| self.known_keys.get(number)) {
            return Some(Some(known));
        }
        let function = self.add_function(token)?;
        if let Some(number) = number {
            self.known_keys.resize(self.known_keys.len().max(number + 1), None);
            self.known_keys[number] = Some(function);
        }
        Some(Some(function))
    }

    fn add_function(&mut self, key: Token<'a>) -> Option<u32> {
        let key = self.file.follow(key, |file, key| matches!(key, Token::Tuple(3)).then(|| file.plain_values())?)?;
        let [Token::Text(file), Token::Number(line), Token::Text(name)] = key else { return None };
        let [name, file] = [name, if file == BUILT_IN { b"" } else { file }].map(String::from_utf8_lossy);
        let frame = FrameText { name: &name, file: &file, first_line: line as u32, ..FrameText::default() };
        let location = self.stacks.location(Location::default(), &[frame]);
        // The run has no other locations, so they are numbered as the functions are.
        if location.index() == self.graph.functions.len() {
            self.graph.functions.push((location, CallFigures::default()));
        }
        Some(location.0)
    }

    /// Adds the next entry of the file's dictionary, if it is whole and is that of a function.
    fn add_entry(&mut self) -> Option<()> {
        let callee = self.function()??;
        let Token::Tuple(5) = self.file.token()? else { return None };
        let [primitive_calls, calls, own, total] = self.file.plain_values()?;
        // Were the callers allowed to be a reference, a small file could stand for a huge one.
        let Token::Dict = self.file.token()? else { return None };
        self.edges.clear();
        while let Some(caller) = self.function()? {
            let token = self.file.token()?;
            let values = self.file.follow(token, |file, token| match token {
                // Here the two counts are the other way round.
                Token::Tuple(4) => file.plain_values(),
                Token::Number(_) => Some([token, token, Token::None, Token::None]),
                _ => None,
            })?;
            self.edges.push(CallEdge { caller, callee, figures: figures(values) });
        }
        self.graph.functions[callee as usize].1 += figures([calls, primitive_calls, own, total]);
        self.graph.edges.extend(self.edges.drain(..));
        Some(())
    }
}

#[inline]
fn figures(values: [Token; 4]) -> CallFigures {
    let [calls, primitive_calls, own, total] = values.map(|value| match value {
        Token::Number(number) if number > 0.0 => number,
        _ => 0.0,
    });
    let [own, total] = [own, total].map(|seconds| ((seconds * 1e9 + 0.5) as i64).min(TIME_LIMIT) as f64);
    CallFigures { calls: calls as u64, primitive_calls: primitive_calls as u64, own, total }
}

async fn read_graph(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<CallGraph> {
    let content = input.whole(job, &mut builder.problems).await?;
    let (graph, known_keys, edges) = Default::default();
    let file = marshal::Reader::new(&content);
    let mut reader = GraphBuilder { file, graph, known_keys, edges, stacks: &mut builder.stacks };
    let (_dictionary, mut has_functions) = (reader.file.token(), false);
    while content.get(reader.file.offset() as usize) != Some(&b'0') {
        let start = reader.file.offset();
        if reader.add_entry().is_some() {
            has_functions = true;
        } else {
            // An entry of another shape is no function. Python 3.15's sampling profiler marks its files with one.
            reader.file.seek(start);
            if reader.file.skip(Token::Tuple(2), 0).is_none() {
                builder.problems.add(CUT_OFF, u64::from(start));
                break;
            }
        }
        job.pace.spend(1 + (reader.file.offset() - start) as usize / 16).await;
    }
    let cause = "it is Python's marshal data, but is cut off or no profile";
    if has_functions { Ok(reader.graph) } else { Err(Error::Unreadable(cause.into())) }
}

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let graph = read_graph(input, builder, job).await?;
    let (mut estimate, mut pieces) = (Estimate::new(&graph), Vec::new());
    let own_times = Vec::from_iter(graph.functions.iter().map(|(_, figures)| figures.own));
    // The default timer is a wall clock.
    let event = SampledEvent { name: "time".into(), unit: Unit::Duration, ..SampledEvent::default() };
    let (event, thread) =
        (builder.add_event(SampledEvent { call_graph: Some(graph), ..event }), builder.add_merged_thread());
    for (function, own) in (0..).zip(own_times) {
        estimate.stacks(function, own, &mut builder.stacks, |stack, weight| pieces.push((stack, weight)));
        job.pace.spend(16 * pieces.len()).await;
        for (stack, weight) in pieces.drain(..) {
            builder.sample(event, Sample { ts: 0, weight, stack, thread, cpu: None, is_idle: false });
        }
    }
    Ok(())
}
