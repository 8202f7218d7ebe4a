//! Applies a [`Transform`]: one pass that moves each call to its place in a new tree.

use std::rc::Rc;

use tracedrop_base::Failure;
use tracedrop_model::{FunctionIdentity, Pace};
use tracedrop_protocol::call_tree::{Frame, Weights};
use tracedrop_protocol::ownership::{CodeKind, Ownership};
use tracedrop_protocol::transform::Transform;

use super::{Breakdown, Calls, CallsBuilder, Frames, Place};

/// Has the self weight of a merged function that nothing called, so that the whole stays the same.
const NO_CALLER: &str = "[no caller]";

/// A source's frames, and after them one that a transform adds.
struct WithFrame {
    frames: Rc<dyn Frames>,
    name: String,
    ownership: Option<Ownership>,
}

impl WithFrame {
    fn source_of(&self, frame: u32) -> Option<&dyn Frames> {
        ((frame as usize) < self.frames.count()).then_some(&*self.frames)
    }
}

impl Frames for WithFrame {
    fn count(&self) -> usize {
        self.frames.count() + 1
    }

    fn text(&self, frame: u32) -> (&str, Option<&str>) {
        self.source_of(frame).map_or((&self.name, None), |frames| frames.text(frame))
    }

    fn identity(&self, frame: u32) -> FunctionIdentity<'_> {
        let added = FunctionIdentity { name: &self.name, ..FunctionIdentity::default() };
        self.source_of(frame).map_or(added, |frames| frames.identity(frame))
    }

    fn place(&self, frame: u32) -> Place<'_> {
        self.source_of(frame).map_or_else(Place::default, |frames| frames.place(frame))
    }

    fn ownership(&self, frame: u32) -> Option<Ownership<&str>> {
        let added = self.ownership.as_ref().map(|it| Ownership { kind: it.kind, library: &*it.library });
        self.source_of(frame).map_or(added, |frames| frames.ownership(frame))
    }
}

/// What becomes of a call.
#[derive(Clone, Copy)]
enum Fate {
    /// It stays, as this frame.
    Stays(u32),
    /// It stays, and has the weight of its callees as its own.
    Swallows,
    /// Its self weight and its callees become its caller's.
    Merges,
    /// Its caller has its weight already.
    Swallowed,
    /// Its self weight is left out. Those of its callees that stay have no caller.
    Goes,
}

impl Calls {
    pub async fn transformed(&self, transform: &Transform, pace: &Pace) -> Result<Self, Failure> {
        self.check_size()?;
        let is_target = self.targets_of(transform);
        let (frames, added) = self.frames_after(transform, &is_target);
        let is_target = |frame: u32| is_target.get(frame as usize) == Some(&true);
        let within = self.within(is_target);
        let held = self.weights_of_outermost(&within);
        let mut built = CallsBuilder::new(frames, self.measure.clone());
        (built.built.is_of_stacks, built.built.division) = (self.is_of_stacks, self.division);

        // For each call, the new call that has its self weight. That also has its callees, unless it is a merged root.
        let mut moved: Vec<Option<u32>> = vec![None; self.end() as usize];
        let (mut thread, mut is_merged_root) = (0, vec![false; moved.len()]);
        for (id, call) in self.iter() {
            let Some(caller) = call.parent() else {
                thread = built.thread(self.frame(call.frame), call.origin);
                moved[id as usize] = Some(thread);
                continue;
            };
            let parent = moved[caller as usize].filter(|_| !is_merged_root[caller as usize]).unwrap_or(thread);
            let is_below_target = within[caller as usize];
            let (is_within, (held_total, held_count)) = (within[id as usize], held[id as usize]);
            let holds_nothing_else = held_count == call.count && held_total >= call.total * (1.0 - 1e-12);
            let own_count = self.own_count(id, &call).into();
            let mut weights = Weights { total: call.total, own: call.own, count: own_count };
            let fate = match transform {
                Transform::Merge(_) if is_target(call.frame) => Fate::Merges,
                Transform::CollapseLibrary(_) if is_target(call.frame) => {
                    if is_target(self.frame_of(caller)) {
                        Fate::Merges
                    } else {
                        Fate::Stays(added)
                    }
                }
                Transform::Collapse(_) | Transform::FocusOnCallers(_) if is_below_target => Fate::Swallowed,
                Transform::Collapse(_) | Transform::FocusOnCallers(_) if is_within => Fate::Swallows,
                Transform::Focus(_) if !is_within => Fate::Goes,
                Transform::Drop(_) if is_within || self.is_of_stacks && holds_nothing_else => Fate::Goes,
                Transform::Drop(_) => {
                    weights.total = (call.total - held_total).max(call.own);
                    Fate::Stays(call.frame)
                }
                Transform::FocusOnCallers(_) if held_count == 0 && held_total == 0.0 => Fate::Goes,
                Transform::FocusOnCallers(_) => {
                    weights =
                        Weights { total: held_total, own: 0.0, count: if self.is_of_stacks { 0 } else { own_count } };
                    Fate::Stays(call.frame)
                }
                _ => Fate::Stays(call.frame),
            };
            let own = Weights { total: 0.0, own: call.own, count: if self.is_of_stacks { own_count } else { 0 } };
            moved[id as usize] = match fate {
                Fate::Stays(frame) => Some(built.call(parent, frame, weights, call.origin)?),
                Fate::Swallows => {
                    let whole = Weights { total: call.total, own: call.total, count: call.count.into() };
                    Some(built.call(parent, call.frame, whole, call.origin)?)
                }
                Fate::Merges if parent == thread && (own.own != 0.0 || own.count > 0) => {
                    is_merged_root[id as usize] = true;
                    Some(built.call(thread, added, Weights { total: call.own, ..weights }, call.origin)?)
                }
                Fate::Merges => Some(parent).inspect(|&parent| built.add_weights(parent, own)),
                Fate::Swallowed => Some(parent),
                Fate::Goes => None,
            };
            if pace.is_due(2) {
                pace.set_done(id.into(), self.end().into());
                pace.pause().await;
            }
        }
        let keeps_own = |call: u32| within[call as usize] || !matches!(transform, Transform::FocusOnCallers(_));
        let mut calls = built.finish();
        calls.breakdown = self.breakdown_after(|call| moved[call as usize].filter(|_| keeps_own(call)));
        Ok(calls)
    }

    /// By frame.
    fn targets_of(&self, transform: &Transform) -> Vec<bool> {
        let frames = 0..self.frames.count() as u32;
        match transform {
            Transform::CollapseLibrary(library) => {
                frames.map(|frame| self.frames.ownership(frame).is_some_and(|it| it.library == library)).collect()
            }
            Transform::Merge(function)
            | Transform::Drop(function)
            | Transform::Collapse(function)
            | Transform::Focus(function)
            | Transform::FocusOnCallers(function) => {
                let target = self.find(function);
                frames.map(|frame| Some(frame) == target).collect()
            }
        }
    }

    /// The frames of the new tree, and the number of the one that `transform` may need besides those of this tree.
    fn frames_after(&self, transform: &Transform, is_target: &[bool]) -> (Rc<dyn Frames>, u32) {
        let (name, ownership) = match transform {
            Transform::CollapseLibrary(library) => {
                let first = is_target.iter().position(|&is_target| is_target);
                let kind =
                    first.and_then(|frame| self.frames.ownership(frame as u32)).map_or(CodeKind::User, |it| it.kind);
                (format!("[{}]", library.trim_matches(['[', ']'])), Some(Ownership { kind, library: library.clone() }))
            }
            _ => (NO_CALLER.into(), None),
        };
        let (count, wanted) = (self.frames.count() as u32, Frame { name, detail: None });
        match (0..count).find(|&frame| self.is(frame, &wanted)) {
            Some(existing) => (self.frames.clone(), existing),
            None => (Rc::new(WithFrame { frames: self.frames.clone(), name: wanted.name, ownership }), count),
        }
    }

    /// For each call that is not `within`, the total and the count of the outermost calls below it that are.
    fn weights_of_outermost(&self, within: &[bool]) -> Vec<(f64, u32)> {
        let mut held = vec![(0.0, 0_u32); within.len()];
        for (id, call) in self.iter().rev() {
            let (total, count) = if within[id as usize] { (call.total, call.count) } else { held[id as usize] };
            if let Some(sum) = call.parent().map(|parent| &mut held[parent as usize]) {
                *sum = (sum.0 + total, sum.1.saturating_add(count));
            }
        }
        held
    }

    fn breakdown_after(&self, moved: impl Fn(u32) -> Option<u32>) -> Option<Breakdown> {
        let Breakdown { columns, interest, own, has_labels } = self.breakdown.as_ref()?;
        Some(Breakdown {
            columns: columns.clone(),
            interest: *interest,
            own: own.moved(moved),
            has_labels: *has_labels,
        })
    }
}
