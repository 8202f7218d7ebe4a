//! Turns files into runs: containers are opened, each file is recognised by its content, and its format reads it.
//!
//! Importers only decode. What the events mean is worked out by the builders of `tracedrop_model::build`.

mod akita;
mod ascend;
mod attachments;
mod baseline;
mod chrome;
mod container;
mod csv_table;
mod ctf;
mod encodings;
mod error;
mod firefox;
mod folded;
mod foreign;
mod ftrace;
mod input;
mod job;
mod json_list;
mod json_start;
mod kernel;
mod lines;
mod linked_frames;
mod loader;
mod lscpu;
mod meshmetrics;
mod perf;
mod perfetto;
mod pprof;
mod protobuf;
mod registry;
mod serving;
mod short_search;
mod speedscope;
mod sqlite;
mod stack_paths;
mod trace_dat;
mod v8;
mod whole;
mod window;

pub use baseline::lend_symbols;
pub use loader::import;
