//! Stacks from formats that spell out each sample's whole path.

use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{LocationIx, StackId};

/// Remembers the previous path: neighbouring samples share most of theirs, which then needs no look-up.
#[derive(Default)]
pub struct StackPaths {
    previous: Vec<(LocationIx, StackId)>,
}

impl StackPaths {
    /// `path` has the root first.
    #[inline]
    pub fn stack(&mut self, path: impl Iterator<Item = LocationIx>, stacks: &mut StacksBuilder) -> Option<StackId> {
        let mut stack = None;
        for (depth, location) in path.enumerate() {
            if self.previous.get(depth).is_none_or(|&(known, _)| known != location) {
                self.previous.truncate(depth);
                self.previous.push((location, stacks.push(stack, location)));
            }
            stack = Some(self.previous[depth].1);
        }
        stack
    }
}
