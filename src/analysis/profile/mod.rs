//! Analyses of sampled stacks. All start from a [`Tally`], so that the page and SQL cannot disagree.

mod busy;
mod cached;
mod call_graph;
mod calls;
mod choices;
mod findings;
mod heat;
mod labels;
mod memory;
mod stack_faults;
pub mod stats;
mod summary;
mod tables;
mod tally;
#[cfg(test)]
mod tests;

pub use busy::Busy;
pub use cached::{FramesBy, inputs_of, tree_of};
pub use call_graph::Counted;
pub(crate) use calls::thread_title;
pub use calls::{OwnCosts, calls_of_samples, sample_place};
pub use choices::choices;
pub use findings::findings;
pub use heat::{FunctionHeat, file_heat, function_heat};
pub use memory::live_memory;
pub use stack_faults::{StackFaults, stack_faults};
pub use summary::{doubt_about, is_part_of_usage, summary_of_samples, summary_of_slices, unnamed_modules};
pub use tables::tables;
pub use tally::{Costs, Tally};
