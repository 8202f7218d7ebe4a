//! The weights of a run's functions, lines and instructions, as `perf report` and `perf annotate` count them.

use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::Failure;
use tracedrop_model::{LocationIx, Pace};
use tracedrop_protocol::profile::{Samples, Weighting};
use tracedrop_trace::{OpenRun, Trace};

use super::{FramesBy, Tally, tree_of};
use crate::call_tree::{FunctionWeights, SampleFrames};

pub struct FunctionStats {
    pub frames: Rc<SampleFrames>,
    /// By frame, the heaviest first.
    pub ranked: Vec<(u32, FunctionWeights)>,
    /// The weight of all samples.
    pub whole: f64,
    /// A profiler that counts every call takes none.
    pub has_samples: bool,
}

/// Of the physical function, and the line of the innermost one that is inlined there.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line {
    pub function: String,
    pub file: String,
    pub line: u32,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instruction {
    pub function: String,
    pub module: Option<String>,
    pub address: u64,
}

fn recorded(run: &OpenRun) -> Samples {
    let mut samples = Samples::of_run(run.id);
    samples.options.weighting = Some(Weighting::Recorded);
    samples
}

async fn tally(trace: &Trace, run: &OpenRun, pace: &Pace) -> Result<Option<Rc<Tally>>, Failure> {
    if run.sampled.is_empty() { Ok(None) } else { Tally::of(trace, &recorded(run), pace).await.map(Some) }
}

/// For the default event and by the recorded weights. `None` for a run with no samples.
pub async fn function_stats(trace: &Trace, run: &OpenRun, pace: &Pace) -> Result<Option<FunctionStats>, Failure> {
    let Some(tally) = tally(trace, run, pace).await? else { return Ok(None) };
    let frames = SampleFrames::of(trace, run);
    let calls = tree_of(trace, &recorded(run), FramesBy::Function, pace).await?;
    let has_samples = tally.event().call_graph.is_none();
    Ok(Some(FunctionStats { frames, ranked: calls.ranked().collect(), whole: calls.total(), has_samples }))
}

/// With their self samples, the most first.
pub async fn line_stats(trace: &Trace, run: &OpenRun, pace: &Pace) -> Result<Vec<(Line, u64)>, Failure> {
    let frames = run.stacks.frames();
    let line = |at| {
        let (function, frame) = (frames.name(run.stacks.shown_at(at).last()?.function).into(), frames.innermost(at));
        Some(Line { function, file: frames.file(frame)?.into(), line: frame.line?.get() })
    };
    Ok(self_samples(tally(trace, run, pace).await?, line))
}

/// With their self samples, the most first.
pub async fn instruction_stats(trace: &Trace, run: &OpenRun, pace: &Pace) -> Result<Vec<(Instruction, u64)>, Failure> {
    let (stacks, frames) = (&run.stacks, run.stacks.frames());
    let instruction = |at: LocationIx| {
        let module = stacks.module(stacks.locations[at.index()].module).map(|module| module.name().into());
        Some(Instruction { function: frames.name(frames.physical(at)).into(), module, address: frames.address(at)? })
    };
    Ok(self_samples(tally(trace, run, pace).await?, instruction))
}

fn self_samples<Key: Hash + Ord>(
    tally: Option<Rc<Tally>>,
    key_of: impl Fn(LocationIx) -> Option<Key>,
) -> Vec<(Key, u64)> {
    let mut sums = FxHashMap::<_, u64>::default();
    for (location, costs) in tally.iter().flat_map(|tally| tally.by_location()) {
        key_of(location).into_iter().for_each(|key| *sums.entry(key).or_default() += costs[Weighting::Samples] as u64);
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    sums
}
