//! The different stacks behind a function's self weight.

use rustc_hash::FxHashMap;
use tracedrop_base::Failure;
use tracedrop_model::Pace;
use tracedrop_protocol::hotspots::{RankedStack, StackFrame, Subject};
use tracedrop_trace::Footprint;

use super::Calls;

const UNSEEN: u32 = u32::MAX;
const MOST_CALLS_UNASKED: u32 = 1_000_000;
/// Each becomes an element of the page.
const MOST_FRAMES: usize = 1000;

/// Stacks that differ only in their thread, or in the line of their leaf, are one.
pub struct RankedStacks {
    /// The weight of each, and its heaviest leaf. The heaviest stack is first.
    stacks: Vec<(f64, u32)>,
}

impl Footprint for RankedStacks {
    fn bytes(&self) -> usize {
        self.stacks.bytes()
    }
}

impl RankedStacks {
    /// Ranking all the stacks of a large tree takes seconds, and so waits until a row is chosen.
    pub fn wait_for_a_row(calls: &Calls, subject: &Subject) -> bool {
        *subject == Subject::default() && calls.end() > MOST_CALLS_UNASKED
    }

    /// A subject with no function stands for all those of its group.
    pub async fn new(calls: &Calls, subject: &Subject, pace: &Pace) -> Result<Self, Failure> {
        calls.check_size()?;
        let group = subject.group.as_ref();
        let is_leaf = |frame| calls.is_in(frame, group) && subject.frames.first().is_none_or(|it| calls.is(frame, it));
        let is_leaf: Vec<_> = (0..calls.frames.count() as u32).map(is_leaf).collect();
        // The lines of a function are frames of one text. Each is counted as the first of them.
        let mut firsts = FxHashMap::default();
        let first = |frame| *firsts.entry(calls.text(frame)).or_insert(frame);
        let functions: Vec<_> = (0..calls.frames.count() as u32).map(first).collect();
        let mut paths =
            Paths { calls, numbers: vec![UNSEEN; calls.end() as usize], known: Default::default(), new: Vec::new() };
        let mut sums = FxHashMap::default();
        for (id, call) in calls.ranges_of(group).into_iter().flat_map(|ids| calls.among(ids)) {
            if pace.is_due(1) {
                pace.set_done(id.into(), calls.end().into());
                pace.pause().await;
            }
            let Some(caller) = call.parent().filter(|_| call.own > 0.0 && is_leaf[call.frame as usize]) else {
                continue;
            };
            let mut callers = calls.stack(caller).map(|up| calls.frame_of(up));
            if subject.frames.iter().skip(1).all(|wanted| callers.next().is_some_and(|frame| calls.is(frame, wanted))) {
                let function = subject.frames.is_empty().then(|| functions[call.frame as usize]);
                let (weight, leaf) = sums.entry((paths.number(caller), function)).or_insert((0.0, id));
                *weight += call.own;
                *leaf = if call.own > calls.get(*leaf).own { id } else { *leaf };
            }
        }
        let mut stacks: Vec<(f64, u32)> = sums.into_values().collect();
        stacks.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        Ok(Self { stacks })
    }

    /// `calls` are those that it was made of.
    pub fn get(&self, calls: &Calls, rank: u32) -> Option<RankedStack> {
        let rank = rank.min((self.stacks.len() as u32).checked_sub(1)?);
        let (weight, leaf) = self.stacks[rank as usize];
        let mut inside_thread = calls.stack(leaf).map(|call| calls.get(call)).filter(|call| call.parent().is_some());
        let frames = inside_thread.by_ref().take(MOST_FRAMES).map(|call| {
            let place = calls.place(call.frame);
            let (module, file) = (place.module.map(Into::into), place.file.map(Into::into));
            StackFrame { function: calls.frame(call.frame), module, file, line: place.line }
        });
        Some(RankedStack {
            rank,
            stacks: self.stacks.len() as u32,
            unit: calls.measure.unit,
            weight,
            row_weight: self.stacks.iter().map(|(weight, _)| weight).sum(),
            frames: frames.collect(),
            more_frames: inside_thread.count() as u32,
        })
    }
}

/// One number for all the calls that have the same frames above them.
struct Paths<'a> {
    calls: &'a Calls,
    numbers: Vec<u32>,
    known: FxHashMap<(u32, u32), u32>,
    new: Vec<u32>,
}

impl Paths<'_> {
    /// It is a function of its own because WebAssembly is optimised only between calls.
    #[inline(never)]
    fn number(&mut self, mut call: u32) -> u32 {
        while let (UNSEEN, Some(parent)) = (self.numbers[call as usize], self.calls.parent_of(call)) {
            self.new.push(std::mem::replace(&mut call, parent));
        }
        let mut number = self.numbers[call as usize];
        while let Some(call) = self.new.pop() {
            let next = self.known.len() as u32;
            number = *self.known.entry((number, self.calls.frame_of(call))).or_insert(next);
            self.numbers[call as usize] = number;
        }
        number
    }
}
