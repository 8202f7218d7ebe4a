//! Who called whom, with weights: what every source of a call tree is turned into.

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexSet;
use tracedrop_base::Failure;
use tracedrop_base::table::ColumnInfo;
use tracedrop_model::{Column, FunctionIdentity, is_finer_detail};
use tracedrop_protocol::call_tree::{Frame, Measure, Step};
use tracedrop_protocol::ownership::Ownership;
use tracedrop_protocol::profile::Weighting;
use tracedrop_trace::Footprint;

use super::FunctionWeights;
use super::difference::Division;
use super::in_place::InPlace;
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

pub(super) const NONE: u32 = u32::MAX;
/// About a gigabyte, of the four that the page has.
pub(super) const MOST_CALLS: usize = 25_000_000;

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub total: f64,
    pub own: f64,
    pub count: u32,
    pub frame: u32,
    /// Whatever leads the source back to the heaviest occurrence.
    pub origin: u32,
    pub parent: u32,
}

/// A call that is stored, and may stand for many equal ones.
pub(super) struct Merged {
    pub call: Call,
    pub last_child: u32,
    pub previous_sibling: u32,
}

/// What is known of a call without a look at its own callees.
pub(super) struct Callee {
    pub call: u32,
    pub frame: u32,
    pub count: u32,
    pub total: f64,
}

impl Call {
    pub fn thread(frame: u32, origin: u32) -> Self {
        Self { total: 0.0, own: 0.0, count: 0, frame, origin, parent: NONE }
    }

    /// `None` for a thread.
    pub fn parent(&self) -> Option<u32> {
        (self.parent != NONE).then_some(self.parent)
    }
}

/// A forest whose roots are threads. Parents precede children, and siblings may have the same frame.
///
/// Each thread is followed by its calls. The threads that were merged come first, and then those that are read in place.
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
    pub(super) merged: Column<Merged>,
    pub(super) in_place: Vec<InPlace>,
    /// The place in `in_place` that was used last.
    latest_in_place: Cell<usize>,
    /// Of all threads, which several views ask for.
    pub(super) ranked: OnceCell<Vec<(u32, FunctionWeights)>>,
}

impl Footprint for Calls {
    fn bytes(&self) -> usize {
        self.merged.bytes() + self.ranked.get().map_or(0, |ranked| size_of_val(&ranked[..]))
    }
}

impl Calls {
    pub(super) fn new(frames: Rc<dyn Frames>, measure: Measure) -> Self {
        Self {
            measure,
            breakdown: None,
            is_of_stacks: false,
            division: None,
            frames,
            thread_frames: IndexSet::new(),
            threads: Vec::new(),
            merged: Column::default(),
            in_place: Vec::new(),
            latest_in_place: Cell::new(0),
            ranked: OnceCell::new(),
        }
    }

    /// The frame of a thread's title.
    pub(super) fn number_thread(&mut self, title: Frame) -> u32 {
        (self.frames.count() + self.thread_frames.insert_full(title).0) as u32
    }

    pub(super) fn add_in_place(&mut self, title: Frame, origin: u32, mut thread: InPlace) {
        (thread.root, thread.thread_frame, thread.thread_origin) = (self.end(), self.number_thread(title), origin);
        self.threads.push(thread.root);
        self.in_place.push(thread);
    }

    /// The number after that of the last call.
    pub(super) fn end(&self) -> u32 {
        self.in_place.last().map_or(self.merged.len() as u32, |last| last.calls().end)
    }

    /// Calls that are read in place take no memory, so there may be too many for work that keeps something for each.
    pub fn check_size(&self) -> Result<(), Failure> {
        if self.end() as usize > MOST_CALLS { Err(too_many_stacks()) } else { Ok(()) }
    }

    /// For a call that is not among the merged ones.
    #[inline(always)]
    fn in_place_of(&self, call: u32) -> &InPlace {
        let latest = &self.in_place[self.latest_in_place.get()];
        if latest.calls().contains(&call) { latest } else { self.find_in_place(call) }
    }

    /// `None` for a call that is among the merged ones.
    pub(super) fn thread_in_place(&self, call: u32) -> Option<&InPlace> {
        (call as usize >= self.merged.len()).then(|| self.in_place_of(call))
    }

    #[cold]
    fn find_in_place(&self, call: u32) -> &InPlace {
        self.latest_in_place.set(self.in_place.partition_point(|thread| thread.root <= call) - 1);
        &self.in_place[self.latest_in_place.get()]
    }

    #[inline]
    pub(super) fn get(&self, call: u32) -> Call {
        self.merged.get(call as usize).map_or_else(|| self.in_place_of(call).get(call), |merged| merged.call)
    }

    #[inline(always)]
    pub(super) fn frame_of(&self, call: u32) -> u32 {
        match self.merged.get(call as usize) {
            Some(merged) => merged.call.frame,
            None => self.in_place_of(call).frame(call),
        }
    }

    #[inline(always)]
    pub(super) fn own_of(&self, call: u32) -> f64 {
        match self.merged.get(call as usize) {
            Some(merged) => merged.call.own,
            None => self.in_place_of(call).each_callee(call, |_| {}),
        }
    }

    /// `None` for a thread.
    #[inline(always)]
    pub(super) fn parent_of(&self, call: u32) -> Option<u32> {
        match self.merged.get(call as usize) {
            Some(merged) => merged.call.parent(),
            None => self.in_place_of(call).parent(call),
        }
    }

    pub(super) fn thread_of(&self, call: u32) -> u32 {
        self.threads[self.threads.partition_point(|&thread| thread <= call) - 1]
    }

    /// Whether `call`, which has the number `id`, only stands for an instant of a track that is read in place.
    #[inline(always)]
    fn is_instant(&self, id: u32, call: &Call) -> bool {
        call.count == 0 && id as usize >= self.merged.len() && call.parent().is_some()
    }

    /// The calls and threads that have these numbers. Some numbers have none.
    pub(super) fn among(&self, ids: Range<u32>) -> impl DoubleEndedIterator<Item = (u32, Call)> {
        ids.map(|id| (id, self.get(id))).filter(|(id, call)| !self.is_instant(*id, call))
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = (u32, Call)> {
        self.among(0..self.end())
    }

    /// Returns the self weight of `call`.
    #[inline]
    pub(super) fn each_callee(&self, call: u32, mut each: impl FnMut(Callee)) -> f64 {
        let Some(caller) = self.merged.get(call as usize) else {
            return self.in_place_of(call).each_callee(call, each);
        };
        let mut next = caller.last_child;
        while let Some(Merged { call, previous_sibling, .. }) = self.merged.get(next as usize) {
            each(Callee { call: next, frame: call.frame, count: call.count, total: call.total });
            next = *previous_sibling;
        }
        caller.call.own
    }

    /// Visits `top` and all the calls below it, depth first.
    pub(super) fn walk(&self, top: u32, mut visit: impl FnMut(u32, &Call)) {
        if top as usize >= self.merged.len() {
            let later = self.among(top..self.in_place_of(top).calls().end);
            return later.take_while(|(id, call)| *id == top || call.parent >= top).for_each(|(id, it)| visit(id, &it));
        }
        let mut waiting = vec![top];
        while let Some(id) = waiting.pop() {
            visit(id, &self.get(id));
            self.each_callee(id, |callee| waiting.push(callee.call));
        }
    }

    /// What is counted for the self weight of `call`, which has the number `id`.
    #[inline]
    pub(super) fn own_count(&self, id: u32, call: &Call) -> u32 {
        let mut count = call.count;
        if self.is_of_stacks {
            self.each_callee(id, |callee| count = count.saturating_sub(callee.count));
        }
        count
    }

    /// `call`, its caller and so on, ending with its thread.
    pub(super) fn stack(&self, call: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(call), |&call| self.parent_of(call))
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
            let parts = self.ranked().filter(|&(frame, _)| self.was(frame, wanted));
            parts.max_by(|(_, one), (_, other)| one.total.total_cmp(&other.total)).map(|(frame, _)| frame)
        })
    }

    /// For each call, whether it or one of its callers has a frame that `is_wanted`.
    pub(super) fn within(&self, is_wanted: impl Fn(u32) -> bool) -> Vec<bool> {
        let mut within = Vec::with_capacity(self.end() as usize);
        for call in 0..self.end() {
            let is_below = self.parent_of(call).is_some_and(|parent| within[parent as usize]);
            within.push(is_below || is_wanted(self.frame_of(call)));
        }
        within
    }
}

#[cold]
pub(super) fn too_many_stacks() -> Failure {
    Failure::new("There are too many different stacks to hold at once. Select a shorter range.")
}
