//! Decodes files: containers are opened, each file is recognised by its content, and its format reads it.
//!
//! Readers only decode. What the events mean is worked out by the builders of `tracedrop_model::build`, and how a
//! recording relates to those that are open is decided by `tracedrop_assemble`.

mod akita;
mod ascend;
mod attachments;
mod benchmark;
mod build_id;
mod chrome;
mod container;
mod cprofile;
mod csv_table;
mod ctf;
mod decoded;
mod decoder;
mod digests;
mod error;
mod firefox;
mod folded;
mod foreign;
mod format;
mod ftrace;
mod input;
mod jfr;
mod job;
mod json_list;
mod json_start;
mod json_walk;
mod kernel;
mod lines;
mod linked_frames;
mod loader;
mod lscpu;
mod meshmetrics;
mod nsight;
mod perf;
mod perfetto;
mod pool;
mod pprof;
mod protobuf;
mod registry;
pub mod serving;
mod short_search;
mod snapshot;
mod spans;
mod speedscope;
mod sqlite;
mod stack_paths;
mod torch_memory;
mod trace_dat;
mod v8;
mod whole;
mod window;

pub use attachments::{is_source_code, why_unrecognised};
pub use decoded::{Decoded, Detail, FileIx, Recording};
pub use foreign::name_folders;
pub use loader::{Batch, Loader, SavedState};
pub use perf::data::unwind_again;
pub use pool::decode_alone;
pub use sqlite::{LOG_SUFFIXES, is_log, is_log_of, is_lone_log};
