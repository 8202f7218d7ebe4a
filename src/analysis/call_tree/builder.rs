//! Collects [`Calls`], and merges those that repeat.

use std::rc::Rc;

use tracedrop_base::Failure;
use tracedrop_model::for_each_in_batches;
use tracedrop_protocol::call_tree::{Frame, Measure, Weights};

use super::calls::{Call, MOST_CALLS, Merged, NONE, too_many_stacks};
use super::{Calls, Frames};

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
    pub(super) const RECENT_BITS: u32 = 14;

    pub fn new(frames: Rc<dyn Frames>, measure: Measure) -> Self {
        let empty = Recent { parent: NONE, frame: NONE, call: NONE, heaviest: 0.0 };
        Self { built: Calls::new(frames, measure), recent: vec![empty; 1 << Self::RECENT_BITS] }
    }

    /// For calls that are given only their self weights and counts; the totals follow from those.
    pub(super) fn of_stacks(frames: Rc<dyn Frames>, measure: Measure) -> Self {
        let mut builder = Self::new(frames, measure);
        builder.built.is_of_stacks = true;
        builder
    }

    /// Adds a root, to be the parent of a thread's outermost calls.
    pub fn thread(&mut self, title: Frame, origin: u32) -> u32 {
        let frame = self.built.number_thread(title);
        let call = self.push(Call::thread(frame, origin), NONE);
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
            if self.built.merged.len() >= MOST_CALLS {
                return Err(too_many_stacks());
            }
            *recent = Recent { parent, frame, call: self.built.merged.len() as u32, heaviest };
            let sibling = std::mem::replace(&mut self.built.merged[parent as usize].last_child, recent.call);
            let Weights { total, own, count } = weights;
            return Ok(self.push(Call { total, own, count: count as u32, frame, origin, parent }, sibling));
        } else if heaviest > recent.heaviest {
            recent.heaviest = heaviest;
            self.built.merged[recent.call as usize].call.origin = origin;
        }
        let call = recent.call;
        self.add_weights(call, weights);
        Ok(call)
    }

    #[inline(always)]
    fn push(&mut self, call: Call, previous_sibling: u32) -> u32 {
        self.built.merged.push(Merged { call, last_child: NONE, previous_sibling });
        self.built.merged.len() as u32 - 1
    }

    #[inline(always)]
    pub fn add_weights(&mut self, call: u32, weights: Weights) {
        let call = &mut self.built.merged[call as usize].call;
        call.total += weights.total;
        call.own += weights.own;
        call.count = call.count.saturating_add(weights.count as u32);
    }

    pub fn add_total(&mut self, call: u32, total: f64) {
        self.add_weights(call, Weights { total, ..Weights::default() });
    }

    pub fn finish(mut self) -> Calls {
        if self.built.is_of_stacks {
            let merged = &mut self.built.merged;
            for_each_in_batches(0..merged.len(), |id| merged[id].call.total = merged[id].call.own);
            // Callees come after their callers, so going backwards each call is complete when it is reached.
            for_each_in_batches((0..merged.len()).rev(), |id| {
                let call = merged[id].call;
                if let Some(caller) = call.parent() {
                    let caller = &mut merged[caller as usize].call;
                    (caller.total, caller.count) = (caller.total + call.total, caller.count.saturating_add(call.count));
                }
            });
        }
        for &thread in &self.built.threads {
            let mut total = 0.0;
            self.built.each_callee(thread, |callee| total += callee.total);
            self.built.merged[thread as usize].call.total = total;
        }
        self.built
    }
}
