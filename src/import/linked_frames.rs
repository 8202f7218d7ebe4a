//! Stacks from frames that name their callers, in any order.

use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{LocationIx, StackId};

/// The place of a frame's caller among the frames, and its own location. One with no location, such as V8's `(root)`, adds
/// nothing to a stack.
pub type Link = (Option<u32>, Option<LocationIx>);

/// The stack that ends at each frame. A caller that closes a cycle is left out.
pub fn stacks_of(links: &[Link], builder: &mut StacksBuilder) -> Vec<Option<StackId>> {
    let (mut stacks, mut is_seen, mut path) = (vec![None; links.len()], vec![false; links.len()], Vec::new());
    for first in 0..links.len() {
        let mut next = Some(first);
        while let Some(place) = next.filter(|&place| !std::mem::replace(&mut is_seen[place], true)) {
            path.push(place);
            next = links[place].0.map(|caller| caller as usize);
        }
        let mut stack = next.and_then(|place| stacks[place]);
        for place in path.drain(..).rev() {
            stack = links[place].1.map(|location| builder.push(stack, location)).or(stack);
            stacks[place] = stack;
        }
    }
    stacks
}
