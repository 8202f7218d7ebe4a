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
        let (mut path, mut shared) = (path, 0);
        let first_other = path.find(|&step| {
            let is_shared = self.previous.get(shared).is_some_and(|&(known, _)| known == step);
            shared += usize::from(is_shared);
            !is_shared
        });
        let mut stack = shared.checked_sub(1).map(|last| self.previous[last].1);
        if let Some(first_other) = first_other {
            self.previous.truncate(shared);
            let mut next = Some(first_other);
            while let Some(step) = next {
                let location = locate(step, stacks);
                self.previous.push((step, *stack.insert(stacks.push(stack, location))));
                next = path.next();
            }
        }
        stack
    }
}

/// A stack is most like the previous one of its own thread. Threads whose tids end alike share a memory.
#[derive(Default)]
pub struct ByThread<Memory>([Memory; 32]);

impl<Memory> ByThread<Memory> {
    #[inline]
    pub fn of(&mut self, tid: i32) -> &mut Memory {
        &mut self.0[tid as usize % 32]
    }
}
