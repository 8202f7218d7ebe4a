//! What is open: the keys and titles of runs, closing, and the memory that a change takes.

#[path = "../damage/allocator.rs"]
mod allocator;
mod closing;
mod databases;
mod identity;
mod memory;
mod support;
mod threads;
