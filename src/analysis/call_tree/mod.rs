//! The one call tree.
//!
//! A source records who called whom as [`Calls`], in one pass and without merging equal stacks exactly. A [`View`]
//! merges them a node at a time, and only where someone looks: a trace of two million different stacks has a few
//! thousand boxes that can be seen, and its inverted tree would not fit in memory. Slices whose stacks do
//! not repeat are not even recorded, but read in place.

mod builder;
mod calls;
mod columns;
mod difference;
mod flame;
mod folded;
mod functions;
mod in_place;
mod ownership;
mod ranked_stacks;
mod recursion;
mod slices;
mod spans;
mod stacks;
mod table;
#[cfg(test)]
mod tests;
mod transform;
mod view;

pub use builder::CallsBuilder;
pub use calls::{Breakdown, Calls, Frames, Place};
pub use difference::Share;
pub use flame::flame;
pub use folded::write_folded;
pub use functions::FunctionWeights;
pub(crate) use ownership::{is_system, ownership};
pub use ranked_stacks::RankedStacks;
pub use slices::{calls_of_slices, longest_slice};
pub use stacks::{SampleFrames, StackCalls};
pub use table::CallTable;
pub use view::{Node, View};
