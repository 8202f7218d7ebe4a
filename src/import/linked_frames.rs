//! Stacks from frames that name their callers by id, in any order.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{LocationIx, StackId};

/// A frame's id, its caller's, and its location. One with no location, such as V8's `(root)`, adds nothing to a stack.
pub type Link<Id> = (Id, Option<Id>, Option<LocationIx>);

/// The stack that ends at each frame. A caller that is missing, or that closes a cycle, is left out.
pub fn stacks_of<Id: Copy + Eq + Hash>(
    links: &[Link<Id>],
    builder: &mut StacksBuilder,
) -> FxHashMap<Id, Option<StackId>> {
    let mut waiting: FxHashMap<_, _> = links.iter().map(|&(id, parent, location)| (id, (parent, location))).collect();
    let mut stacks = FxHashMap::default();
    let mut path = Vec::new();
    for &(id, ..) in links {
        let mut next = Some(id);
        while let Some((id, (parent, location))) = next.and_then(|id| waiting.remove_entry(&id)) {
            path.push((id, location));
            next = parent;
        }
        let mut stack = next.and_then(|id| stacks.get(&id).copied()).flatten();
        for (id, location) in path.drain(..).rev() {
            stack = location.map(|location| builder.push(stack, location)).or(stack);
            stacks.insert(id, stack);
        }
    }
    stacks
}
