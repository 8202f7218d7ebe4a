//! What the timeline shows, in work that follows pixels and not events.

mod activity;
mod buckets;
mod counters;
mod depths;
pub mod flows;
mod hit_table;
mod lanes;
pub mod neighbours;
pub mod search;
mod stacks;
mod styles;
#[cfg(test)]
mod tests;

pub use depths::depths;
pub use hit_table::HitTable;
pub use lanes::lanes;
