//! Recorded stacks as the source of a call tree.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use tracedrop_base::Failure;
use tracedrop_model::{DistinctFunctions, FunctionIdentity, FunctionIx, LocationIx, Run, StackId};
use tracedrop_protocol::call_tree::{Frame, Measure, Weights};
use tracedrop_protocol::ownership::Ownership;
use tracedrop_trace::{Footprint, Inputs, OpenRun, Trace};

use super::{Calls, CallsBuilder, Frames, Place, ownership};

const NO_STACK: &str = "[no stack]";

/// A run's functions as frames. Those of one name are told apart by their details.
pub struct SampleFrames {
    run: Rc<Run>,
    /// By [`FunctionIx`]. Two builds of one library share their numbers.
    numbers: Vec<u32>,
    named: Vec<Named>,
    /// When there are any, these are the frames: one for each line of each function.
    lines: IndexSet<tracedrop_model::Frame, FxBuildHasher>,
    /// Frames that are no functions. They come last, and the first stands for a missing stack.
    marks: Vec<String>,
}

impl Footprint for SampleFrames {
    fn bytes(&self) -> usize {
        self.numbers.bytes() + size_of_val(&self.named[..])
    }
}

struct Named {
    /// With the function's file, or else the best guess at it.
    frame: tracedrop_model::Frame,
    detail: Option<String>,
}

impl SampleFrames {
    /// As [`Self::new`], from the cache.
    pub fn of(trace: &Trace, run: &OpenRun) -> Rc<Self> {
        trace.cache.get_now(run.id, Inputs::SYMBOLS.of_run(run.id), || Self::new(&run.run))
    }

    pub fn new(run: &Rc<Run>) -> Self {
        let (frames, DistinctFunctions { numbers, functions }) = (run.stacks.frames(), run.stacks.distinct_functions());
        let named = functions.into_iter().map(|(function, detail)| Named {
            frame: tracedrop_model::Frame { function, file: frames.function(function).file, line: None },
            detail,
        });
        let mut named: Vec<_> = named.collect();
        // Where only the files of lines are known, the function's first lines are the likeliest to be its own.
        let mut lowest = vec![None; named.len()];
        for (at, location) in (0..).map(LocationIx).zip(&run.stacks.locations) {
            for frame in frames.at(at).iter().filter(|frame| frame.file.is_some()) {
                let number = numbers[frame.function.index()] as usize;
                let place = location.symbol_offset.map(u64::from).or(location.address);
                let is_placed = frames.function(named[number].frame.function).file.is_some();
                if !is_placed && lowest[number].is_none_or(|lowest| place < lowest) {
                    (lowest[number], named[number].frame.file) = (Some(place), frame.file);
                }
            }
        }
        Self { run: run.clone(), numbers, named, lines: IndexSet::default(), marks: vec![NO_STACK.into()] }
    }

    /// Whether [`Self::by_line`] would tell any more than the functions do.
    pub fn has_lines(run: &Run) -> bool {
        all_frames(run).any(|frame| frame.line.is_some() || frame.file.is_some())
    }

    /// Keeps the lines of a function apart. Such frames share their texts, so they are not for a [`super::View`].
    pub fn by_line(self) -> Self {
        Self { lines: all_frames(&self.run).collect(), ..self }
    }

    /// Adds the frames that [`StackCalls::add_marked`] refers to.
    pub fn with_marks(mut self, marks: impl Iterator<Item = String>) -> Self {
        self.marks.extend(marks);
        self
    }

    fn first_mark(&self) -> usize {
        if self.lines.is_empty() { self.named.len() } else { self.lines.len() }
    }

    #[inline]
    pub fn number(&self, function: FunctionIx) -> u32 {
        self.numbers[function.index()]
    }

    /// `None` for the frame of the samples that have no stack.
    pub fn function(&self, number: u32) -> Option<FunctionIx> {
        Some(self.named.get(number as usize)?.frame.function)
    }

    #[inline]
    fn number_of_frame(&self, frame: tracedrop_model::Frame) -> u32 {
        self.lines.get_index_of(&frame).map_or_else(|| self.number(frame.function), |index| index as u32)
    }

    fn frame(&self, number: u32) -> Option<tracedrop_model::Frame> {
        match self.lines.is_empty() {
            true => self.named.get(number as usize).map(|named| named.frame),
            false => self.lines.get_index(number as usize).copied(),
        }
    }
}

fn all_frames(run: &Run) -> impl Iterator<Item = tracedrop_model::Frame> {
    (0..run.stacks.locations.len() as u32).flat_map(|location| run.stacks.frames().at(LocationIx(location))).copied()
}

impl Frames for SampleFrames {
    fn count(&self) -> usize {
        self.first_mark() + self.marks.len()
    }

    fn text(&self, frame: u32) -> (&str, Option<&str>) {
        let mark = || (&*self.marks[frame as usize - self.first_mark()], None);
        self.frame(frame).map_or_else(mark, |frame| {
            let detail = self.named[self.number(frame.function) as usize].detail.as_deref();
            (self.run.stacks.frames().name(frame.function), detail)
        })
    }

    fn identity(&self, frame: u32) -> FunctionIdentity<'_> {
        let mark = || FunctionIdentity { name: self.text(frame).0, ..FunctionIdentity::default() };
        self.frame(frame).map_or_else(mark, |frame| self.run.stacks.identity(frame.function))
    }

    fn ownership(&self, frame: u32) -> Option<Ownership<&str>> {
        ownership(&self.run.stacks, self.frame(frame)?.function)
    }

    fn place(&self, frame: u32) -> Place<'_> {
        let (stacks, frames) = (&self.run.stacks, self.run.stacks.frames());
        self.frame(frame).map_or_else(Place::default, |frame| {
            let function = frames.function(frame.function);
            Place {
                module: stacks.module(function.module).map(|module| module.name()),
                file: frames.file(frame),
                line: frame.line.or(function.first_line).map(Into::into),
            }
        })
    }
}

/// Makes [`Calls`] of weighted stacks, a thread at a time.
pub struct StackCalls {
    builder: CallsBuilder,
    frames: Rc<SampleFrames>,
    splits_inlined: bool,
    thread: u32,
    /// For each stack, its latest call. One that precedes `thread` belongs to an earlier thread.
    placed: Vec<u32>,
    unplaced: Vec<StackId>,
}

impl StackCalls {
    pub fn new(frames: Rc<SampleFrames>, measure: Measure, splits_inlined: bool) -> Self {
        let (builder, placed) = (CallsBuilder::of_stacks(frames.clone(), measure), vec![0; frames.run.stacks.count()]);
        Self { builder, frames, splits_inlined, thread: 0, placed, unplaced: Vec::new() }
    }

    /// The stacks that follow are this thread's.
    pub fn thread(&mut self, title: Frame) {
        self.thread = self.builder.thread(title, 0);
    }

    /// Returns the call of the stack's leaf.
    pub fn add(&mut self, stack: Option<StackId>, own: f64, count: u64, origin: u32) -> Result<u32, Failure> {
        self.add_marked(stack, None, own, count, origin)
    }

    /// As [`Self::add`], with one of the frames' marks as the leaf.
    pub fn add_marked(
        &mut self,
        stack: Option<StackId>,
        mark: Option<usize>,
        own: f64,
        count: u64,
        origin: u32,
    ) -> Result<u32, Failure> {
        let (stacks, mut call) = (&self.frames.run.stacks, self.thread);
        for stack in std::iter::successors(stack, |&stack| stacks.get(stack).parent) {
            if self.placed[stack.index()] > self.thread {
                call = self.placed[stack.index()];
                break;
            }
            self.unplaced.push(stack);
        }
        while let Some(stack) = self.unplaced.pop() {
            let frames = stacks.frames().at(stacks.get(stack).location);
            for &frame in if self.splits_inlined { frames } else { &frames[..1] } {
                call = self.builder.call(call, self.frames.number_of_frame(frame), Weights::default(), origin)?;
            }
            self.placed[stack.index()] = call;
        }
        if let Some(mark) = mark.map(|mark| mark + 1).or(stack.is_none().then_some(0)) {
            call = self.builder.call(call, (self.frames.first_mark() + mark) as u32, Weights::default(), origin)?;
        }
        self.builder.add_weights(call, Weights { total: own, own, count });
        Ok(call)
    }

    pub fn finish(self) -> Calls {
        self.builder.finish()
    }
}
