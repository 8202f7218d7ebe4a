//! Who called whom, with weights: what every source of a call tree is turned into.

use std::cell::OnceCell;
use std::rc::Rc;

use indexmap::IndexSet;
use tracedrop_base::Failure;
use tracedrop_base::table::ColumnInfo;
use tracedrop_model::{Column, FunctionIdentity, is_finer_detail};
use tracedrop_protocol::call_tree::{Frame, Measure, Step, Weights};
use tracedrop_protocol::ownership::Ownership;
use tracedrop_protocol::profile::Weighting;
use tracedrop_trace::Footprint;

use super::FunctionWeights;
use super::difference::Division;
use crate::profile::OwnCosts;

/// A source's frames, numbered from 0. No two have the same text.
pub trait Frames {
    fn count(&self) -> usize;

    /// The parts of a [`Frame`]: its name and its detail.
    fn text(&self, frame: u32) -> (&str, Option<&str>);

    fn identity(&self, frame: u32) -> FunctionIdentity<'_> {
        FunctionIdentity { name: self.text(frame).0, ..FunctionIdentity::default() }
    }

    fn place(&self, _frame: u32) -> Place<'_> {
        Place::default()
    }

    fn ownership(&self, _frame: u32) -> Option<Ownership<&str>> {
        None
    }
}

/// Where a frame's code is, as far as that is known.
#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    pub module: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

/// Self weights in every way that the samples can be weighed. The tree's own weights are those of `interest`.
pub struct Breakdown {
    pub columns: Vec<(Weighting, ColumnInfo)>,
    pub interest: Weighting,
    pub own: OwnCosts,
    /// The roots are the values of a label, and no threads.
    pub has_labels: bool,
}

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub total: f64,
    pub own: f64,
    pub count: u32,
    pub frame: u32,
    /// Whatever leads the source back to the heaviest occurrence.
    pub origin: u32,
    parent: u32,
    last_child: u32,
    previous_sibling: u32,
}

impl Call {
    /// `None` for a thread.
    pub fn parent(&self) -> Option<u32> {
        (self.parent != NONE).then_some(self.parent)
    }
}

/// A forest whose roots are threads. Parents precede children, and siblings may have the same frame.
pub struct Calls {
    pub measure: Measure,
    pub breakdown: Option<Breakdown>,
    /// A call's count then includes those of its callees, as its total does.
    pub(super) is_of_stacks: bool,
    pub(super) division: Option<Division>,
    pub(super) frames: Rc<dyn Frames>,
    /// Numbered after the source's frames.
    thread_frames: IndexSet<Frame>,
    pub(super) threads: Vec<u32>,
    pub(super) calls: Column<Call>,
    /// Of all threads, which several views ask for.
    pub(super) ranked: OnceCell<Vec<(u32, FunctionWeights)>>,
}

impl Footprint for Calls {
    fn bytes(&self) -> usize {
        self.calls.bytes() + self.ranked.get().map_or(0, |ranked| size_of_val(&ranked[..]))
    }
}

impl Calls {
    #[inline]
    pub(super) fn get(&self, call: u32) -> &Call {
        &self.calls[call as usize]
    }

    pub(super) fn children(&self, call: u32) -> impl Iterator<Item = (u32, &Call)> {
        let found = |call| (call != NONE).then(|| (call, self.get(call)));
        std::iter::successors(found(self.get(call).last_child), move |(_, child)| found(child.previous_sibling))
    }

    /// What is counted for the self weight of `call`.
    #[inline]
    pub(super) fn own_count(&self, call: u32) -> u32 {
        let below = if self.is_of_stacks { self.children(call).map(|(_, child)| child.count).sum() } else { 0 };
        self.get(call).count.saturating_sub(below)
    }

    /// `call`, its caller and so on, ending with its thread.
    pub(super) fn stack(&self, call: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(call), |&call| self.get(call).parent())
    }

    pub(super) fn frame_count(&self) -> usize {
        self.frames.count() + self.thread_frames.len()
    }

    fn thread_frame(&self, frame: u32) -> Option<&Frame> {
        self.thread_frames.get_index((frame as usize).checked_sub(self.frames.count())?)
    }

    pub(crate) fn text(&self, frame: u32) -> (&str, Option<&str>) {
        self.thread_frame(frame)
            .map_or_else(|| self.frames.text(frame), |thread| (&thread.name, thread.detail.as_deref()))
    }

    pub(crate) fn frame(&self, frame: u32) -> Frame {
        let (name, detail) = self.text(frame);
        Frame { name: name.into(), detail: detail.map(Into::into) }
    }

    pub(super) fn is_thread(&self, frame: u32) -> bool {
        self.thread_frame(frame).is_some()
    }

    pub(crate) fn place(&self, frame: u32) -> Place<'_> {
        if self.is_thread(frame) { Place::default() } else { self.frames.place(frame) }
    }

    pub(super) fn ownership(&self, frame: u32) -> Option<Ownership> {
        let Ownership { kind, library } = (!self.is_thread(frame)).then(|| self.frames.ownership(frame))??;
        Some(Ownership { kind, library: library.into() })
    }

    pub(super) fn step_to(&self, frame: u32) -> Step {
        self.thread_frame(frame).cloned().map_or_else(|| Step::Frame(self.frame(frame)), Step::Thread)
    }

    pub(super) fn is(&self, frame: u32, wanted: &Frame) -> bool {
        self.text(frame) == (&wanted.name, wanted.detail.as_deref())
    }

    /// Whether `wanted`, which no frame is, may have been the name of the function `frame` together with its namesakes.
    pub(super) fn was(&self, frame: u32, wanted: &Frame) -> bool {
        let (name, detail) = self.text(frame);
        let is_function = self.is_of_stacks && !self.is_thread(frame);
        // Version 0.1.0 kept the file and line of py-spy's folded frames in their names.
        let place = wanted.name.strip_prefix(name).and_then(|rest| rest.strip_prefix(" ("));
        let had_place = || place.zip(self.place(frame).file).is_some_and(|(place, file)| place.starts_with(file));
        is_function && (name == wanted.name && is_finer_detail(detail, wanted.detail.as_deref()) || had_place())
    }

    /// The frame that a view names. If that has turned out to be several functions, it is the heaviest of them.
    pub fn find(&self, wanted: &Frame) -> Option<u32> {
        (0..self.frame_count() as u32).find(|&frame| self.is(frame, wanted)).or_else(|| {
            let parts = self.ranked(&self.all()).into_iter().filter(|&(frame, _)| self.was(frame, wanted));
            parts.max_by(|(_, one), (_, other)| one.total.total_cmp(&other.total)).map(|(frame, _)| frame)
        })
    }

    /// For each call, whether it or one of its callers has a frame that `is_wanted`.
    pub(super) fn within(&self, is_wanted: impl Fn(u32) -> bool) -> Vec<bool> {
        let mut within = Vec::with_capacity(self.calls.len());
        for call in self.calls.iter() {
            within.push(call.parent().is_some_and(|parent| within[parent as usize]) || is_wanted(call.frame));
        }
        within
    }
}

#[cold]
fn too_many_stacks() -> Failure {
    Failure::new("There are too many different stacks to hold at once. Select a shorter range.")
}

#[derive(Clone, Copy)]
struct Recent {
    parent: u32,
    frame: u32,
    call: u32,
    heaviest: f32,
}

/// Merges a call with an equal one that it has seen lately. That is nearly all of them in a real program, and unlike a
/// full hash table it stays in the processor's cache when stacks do not repeat.
pub struct CallsBuilder {
    pub(super) built: Calls,
    recent: Vec<Recent>,
}

impl CallsBuilder {
    const RECENT_BITS: u32 = 14;
    /// About a gigabyte, of the four that the page has.
    const MOST_CALLS: usize = 25_000_000;

    pub fn new(frames: Rc<dyn Frames>, measure: Measure) -> Self {
        let (thread_frames, threads, calls) = Default::default();
        let built = Calls {
            measure,
            breakdown: None,
            is_of_stacks: false,
            division: None,
            frames,
            thread_frames,
            threads,
            calls,
            ranked: OnceCell::new(),
        };
        let empty = Recent { parent: NONE, frame: NONE, call: NONE, heaviest: 0.0 };
        Self { built, recent: vec![empty; 1 << Self::RECENT_BITS] }
    }

    /// For calls that are given only their self weights and counts; the totals follow from those.
    pub(super) fn of_stacks(frames: Rc<dyn Frames>, measure: Measure) -> Self {
        let mut builder = Self::new(frames, measure);
        builder.built.is_of_stacks = true;
        builder
    }

    /// Adds a root, to be the parent of a thread's outermost calls.
    pub fn thread(&mut self, title: Frame, origin: u32) -> u32 {
        let frame = self.built.frames.count() + self.built.thread_frames.insert_full(title).0;
        let call = self.push(NONE, frame as u32, NONE, origin, Weights::default());
        self.built.threads.push(call);
        call
    }

    /// Adds a call, and returns the parent for its callees.
    #[inline(always)]
    pub fn call(&mut self, parent: u32, frame: u32, weights: Weights, origin: u32) -> Result<u32, Failure> {
        let hash = (parent.wrapping_mul(0x85EB_CA6B) ^ frame).wrapping_mul(0x9E37_79B1);
        let slot = (hash >> (u32::BITS - Self::RECENT_BITS)) as usize;
        let heaviest = weights.total as f32;
        let recent = &mut self.recent[slot];
        if (recent.parent, recent.frame) != (parent, frame) {
            if self.built.calls.len() >= Self::MOST_CALLS {
                return Err(too_many_stacks());
            }
            *recent = Recent { parent, frame, call: self.built.calls.len() as u32, heaviest };
            let sibling = std::mem::replace(&mut self.built.calls[parent as usize].last_child, recent.call);
            return Ok(self.push(parent, frame, sibling, origin, weights));
        } else if heaviest > recent.heaviest {
            recent.heaviest = heaviest;
            self.built.calls[recent.call as usize].origin = origin;
        }
        let call = recent.call;
        self.add_weights(call, weights);
        Ok(call)
    }

    #[inline]
    fn push(&mut self, parent: u32, frame: u32, previous_sibling: u32, origin: u32, weights: Weights) -> u32 {
        let Weights { total, own, count } = weights;
        let call = Call { total, own, count: count as u32, frame, origin, parent, last_child: NONE, previous_sibling };
        self.built.calls.push(call);
        self.built.calls.len() as u32 - 1
    }

    #[inline]
    pub fn add_weights(&mut self, call: u32, weights: Weights) {
        let call = &mut self.built.calls[call as usize];
        call.total += weights.total;
        call.own += weights.own;
        call.count = call.count.saturating_add(weights.count as u32);
    }

    pub fn add_total(&mut self, call: u32, total: f64) {
        self.add_weights(call, Weights { total, ..Weights::default() });
    }

    pub fn finish(mut self) -> Calls {
        if self.built.is_of_stacks {
            for id in (0..self.built.calls.len() as u32).rev() {
                let (mut total, mut count) = (self.built.get(id).own, self.built.get(id).count);
                for (_, child) in self.built.children(id) {
                    (total, count) = (total + child.total, count.saturating_add(child.count));
                }
                let call = &mut self.built.calls[id as usize];
                (call.total, call.count) = (total, count);
            }
        }
        for &thread in &self.built.threads {
            self.built.calls[thread as usize].total = self.built.children(thread).map(|(_, child)| child.total).sum();
        }
        self.built
    }
}
