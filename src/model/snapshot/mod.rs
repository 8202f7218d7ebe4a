//! A snapshot: one run, or a part of it, as Tracedrop understood it.
//!
//! A saved page holds one in place of a run's own files whenever something in those must stay out. Unlike Chrome JSON it
//! keeps units, functions, lines, the schedule and the mesh, so every page gives the figures that the sender saw.
//!
//! The file is [`MAGIC`] and then blocks. A block is its length, as four bytes with the lowest first, and that many bytes
//! of records in postcard's wire format.
//!
//! Each part of a run has a module that writes and reads it. They take the model's structs apart field by field, so that a
//! new field does not compile until it has been given a place or left out on purpose.

mod arguments;
mod block;
mod mesh;
mod read;
mod records;
mod samples;
mod schedule;
mod stacks;
mod tracks;
mod write;

pub use self::mesh::SavedMesh;
pub use self::read::{Damaged, Snapshot, SnapshotReader};
pub use self::write::{Part, write};

pub const MAGIC: &[u8] = b"TRACEDROP SNAPSHOT 1\n";
