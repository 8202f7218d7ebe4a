//! Stacks from formats that spell out each sample's whole path.

use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{LocationIx, StackId};

/// Remembers the previous path: neighbouring samples share most of theirs, which then needs no look-up.
pub struct StackPaths<Step = LocationIx> {
    previous: Vec<(Step, StackId)>,
}

impl<Step> Default for StackPaths<Step> {
    fn default() -> Self {
        Self { previous: Vec::new() }
    }
}

impl StackPaths {
    /// `path` has the root first.
    #[inline]
    pub fn stack(&mut self, path: impl Iterator<Item = LocationIx>, stacks: &mut StacksBuilder) -> Option<StackId> {
        self.located_stack(path, stacks, |location, _| location)
    }
}

impl<Step: Copy + PartialEq> StackPaths<Step> {
    /// As [`StackPaths::stack`], where `locate` is asked only about the steps that are not shared.
    #[inline]
    pub fn located_stack(
        &mut self,
        path: impl Iterator<Item = Step>,
        stacks: &mut StacksBuilder,
        mut locate: impl FnMut(Step, &mut StacksBuilder) -> LocationIx,
    ) -> Option<StackId> {
        path.enumerate().fold(None, |parent, (depth, step)| match self.previous.get(depth) {
            Some(&(known, stack)) if known == step => Some(stack),
            _ => {
                let location = locate(step, stacks);
                let stack = stacks.push(parent, location);
                self.previous.truncate(depth);
                self.previous.push((step, stack));
                Some(stack)
            }
        })
    }
}

/// A stack is most like the previous one of its own thread. Threads whose tids end alike share a memory.
pub struct ThreadPaths<Step = LocationIx>([StackPaths<Step>; 32]);

impl<Step> Default for ThreadPaths<Step> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<Step> ThreadPaths<Step> {
    #[inline]
    pub fn of(&mut self, tid: i32) -> &mut StackPaths<Step> {
        &mut self.0[tid as usize % 32]
    }
}
