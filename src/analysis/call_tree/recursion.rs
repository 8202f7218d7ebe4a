//! Folds recursion, direct or not.

use tracedrop_base::Failure;
use tracedrop_model::Pace;
use tracedrop_protocol::call_tree::Weights;

use super::{Calls, CallsBuilder};

impl Calls {
    /// The same calls, where one to a frame that is on its stack already goes back to that frame.
    pub async fn without_recursion(&self, pace: &Pace) -> Result<Self, Failure> {
        self.check_size()?;
        let mut folded = CallsBuilder::new(self.frames.clone(), self.measure.clone());
        (folded.built.is_of_stacks, folded.built.division) = (self.is_of_stacks, self.division);
        let mut moved = vec![0; self.end() as usize];
        let mut stack = Stack { calls: Vec::new(), depths: vec![0; self.frame_count()], entering: Vec::new() };
        for (id, call) in self.iter() {
            let Some(parent) = call.parent().map(|parent| moved[parent as usize]) else {
                moved[id as usize] = folded.thread(self.frame(call.frame), call.origin);
                continue;
            };
            let weights = Weights { total: call.total, own: call.own, count: self.own_count(id, &call).into() };
            let mut steps = stack.go_to(&folded.built, parent);
            moved[id as usize] = match stack.depth_of(&folded.built, call.frame) {
                Some(depth) => {
                    let (outer, between) = (stack.calls[depth], &stack.calls[depth + 1..]);
                    between.iter().for_each(|&between| folded.add_total(between, -call.total));
                    steps += between.len();
                    folded.add_weights(outer, Weights { total: 0.0, ..weights });
                    outer
                }
                None => folded.call(parent, call.frame, weights, call.origin)?,
            };
            if pace.is_due(steps + 1) {
                pace.set_done(id.into(), self.end().into());
                pace.pause().await;
            }
        }
        Ok(folded.finish())
    }
}

/// A folded call and its callers, in which no frame occurs twice. The next call is most often near.
struct Stack {
    /// The thread first.
    calls: Vec<u32>,
    /// By frame, its place in `calls` when it was last there.
    depths: Vec<u32>,
    entering: Vec<u32>,
}

impl Stack {
    fn depth_of(&self, folded: &Calls, frame: u32) -> Option<usize> {
        let depth = self.depths[frame as usize] as usize;
        self.calls.get(depth).is_some_and(|&call| folded.frame_of(call) == frame).then_some(depth)
    }

    /// Returns the number of calls that it entered.
    fn go_to(&mut self, folded: &Calls, call: u32) -> usize {
        let mut kept = 0;
        for call in folded.stack(call) {
            let depth = self.depths[folded.frame_of(call) as usize] as usize;
            if self.calls.get(depth) == Some(&call) {
                kept = depth + 1;
                break;
            }
            self.entering.push(call);
        }
        self.calls.truncate(kept);
        while let Some(call) = self.entering.pop() {
            self.depths[folded.frame_of(call) as usize] = self.calls.len() as u32;
            self.calls.push(call);
        }
        self.calls.len() - kept
    }
}
