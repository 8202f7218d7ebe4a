//! The formats that can be opened. A format is one module and one entry here.

use std::pin::Pin;

use tracedrop_model::build::RunBuilder;

use crate::error::Result;
use crate::input::Input;
use crate::job::Job;
use crate::loader::Loader;
use crate::{
    akita, attachments, chrome, csv_table, ctf, firefox, folded, ftrace, lscpu, meshmetrics, perf, perfetto, pprof,
    speedscope, sqlite, trace_dat,
};

/// A file goes to the first format that recognises it, and formats read in this order.
pub const FORMATS: &[&Format] = &[
    &sqlite::FORMAT,
    &trace_dat::FORMAT,
    &ctf::FORMAT,
    &ftrace::PAGE,
    &ftrace::TEXT,
    &akita::CSV_FORMAT,
    &akita::JSON_FORMAT,
    &meshmetrics::FORMAT,
    // Before the recordings whose stacks are unwound with them.
    &attachments::UNWIND_TABLES,
    &attachments::SAVED_FRAMES,
    &attachments::ELF,
    &attachments::KALLSYMS,
    &attachments::PERF_MAP,
    &perf::data::FORMAT,
    &pprof::FORMAT,
    &perfetto::FORMAT,
    &speedscope::FORMAT,
    &firefox::FORMAT,
    &perf::script::FORMAT,
    &chrome::CPU_PROFILE,
    &lscpu::FORMAT,
    &folded::FORMAT,
    // After all other JSON, because it has to try any: `traceEvents` may come after megabytes of other data.
    &chrome::FORMAT,
    // Last, after the serving captures that some tables belong to.
    &csv_table::FORMAT,
];

pub struct Format {
    /// SQL's `source.format`.
    pub name: &'static str,
    /// Looks at the first [`crate::input::HEAD_BYTES`], decompressed, and as UTF-8 without a mark if they are text.
    pub recognises: fn(&[u8]) -> bool,
    pub reader: Reader,
}

pub type Reading<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

pub enum Reader {
    /// Each file is a run.
    EachFile(for<'a> fn(&'a Input, &'a mut RunBuilder, &'a Job) -> Reading<'a, Result<()>>),
    /// Gets all the files of its format at once, and decides what runs they make. It may take others from the loader.
    AllFiles(for<'a> fn(Vec<Input>, &'a mut Loader) -> Reading<'a, ()>),
}
