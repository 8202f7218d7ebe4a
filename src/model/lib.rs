//! The in-memory form of recordings, and the builders that make it.
//!
//! A [`Run`] is one recording, and knows nothing of the others that are open. Its times are integer nanoseconds on
//! the file's own clock, and its events never change once it is built.

mod absorb;
mod args;
mod balance;
mod batches;
mod block_reader;
pub mod build;
mod bytes;
mod call_graph;
mod column;
mod content;
mod counters;
mod cpu_time;
mod datetime;
mod frames;
mod gallop;
mod host;
mod key;
mod labels;
pub mod mesh;
mod namesakes;
mod numa;
pub mod parcel;
mod problems;
mod run;
mod sample_tracks;
mod samples;
mod schedule;
pub mod serving;
mod shared;
mod slices;
pub mod snapshot;
pub mod sort;
mod source;
pub mod spans;
mod stacks;
mod strings;
mod walk;

pub use args::{Args, ArgsId, ArgsStore, ByRecord, MatchingArgs};
pub use balance::{BEFORE_HISTORY, OUT_OF_MEMORY, Peak};
pub use batches::for_each_in_batches;
pub use block_reader::{BlockReader, ReadAhead};
pub use bytes::{Blob, Bytes, Stream};
pub use call_graph::{CallEdge, CallFigures, CallGraph};
pub use column::Column;
pub use content::{Content, Layer, metered};
pub use counters::Point;
pub use datetime::parse_datetime;
pub use frames::{
    Binding, Frame, FrameText, Frames, Function, FunctionIx, UNKNOWN_FUNCTION, is_unnamed, unnamed_function,
};
pub use gallop::{gallop, gallop_from};
pub use host::{Decoding, DecodingSteps, Host, MemoryHost, Pace, Spill, Task, outlined};
pub use key::{Digest, LazyKey};
pub use labels::{Label, LabelId, Labels};
pub use namesakes::{DistinctFunctions, FunctionIdentity, details, is_finer_detail, path_parts};
pub use numa::NumaMap;
pub use problems::{ProblemKind, Problems};
pub use run::{
    Encoding, Flow, OsId, Process, ProcessIx, Provenance, Run, SliceIx, Thread, ThreadIx, ThreadLabel, Track,
    TrackData, TrackIx,
};
pub use sample_tracks::StackTracks;
pub use samples::{CpuTime, Sample, SampleCounts, SampledEvent};
pub use schedule::{
    CpuSchedule, Losses, Occupant, RunningTotal, Schedule, State, Stint, Switch, ThreadSchedule, Wait, Waker,
};
pub use shared::Shared;
pub use slices::{Slice, SliceTrack};
pub use source::{Attachment, DatabaseFiles, Source};
pub use stacks::{Inode, Location, LocationIx, Module, ModuleIx, ModuleKind, Stack, StackId, Stacks};
pub use strings::{StrId, Strings};
pub use walk::{Ancestors, Covered};
