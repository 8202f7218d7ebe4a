//! The formats that can be opened. A format, or a producer of SQLite databases, is one module and one entry here.

use tracedrop_model::Run;

use crate::format::{Format, Reader};
use crate::sqlite::producer::Producer;
use crate::{
    akita, ascend, attachments, benchmark, chrome, cprofile, csv_table, ctf, firefox, folded, ftrace, jfr, lscpu,
    meshmetrics, nsight, perf, perfetto, pprof, serving, snapshot, spans, speedscope, sqlite, torch_memory, trace_dat,
};

/// A file goes to the first format that recognises it, and formats read in this order.
///
/// The lists here are statics, because every crate that used a constant would compile its own copy of all the readers.
pub static FORMATS: &[&Format] = &[
    &SQLITE,
    &snapshot::FORMAT,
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
    &jfr::FORMAT,
    &cprofile::FORMAT,
    &torch_memory::FORMAT,
    &spans::OTLP_PROTOBUF,
    &pprof::FORMAT,
    &perfetto::FORMAT,
    &speedscope::FORMAT,
    &firefox::FORMAT,
    &spans::OTLP_JSON,
    &spans::JAEGER,
    &benchmark::GUIDELLM,
    &benchmark::AIPERF,
    &benchmark::SGLANG,
    &benchmark::VLLM,
    &perf::script::FORMAT,
    &chrome::CPU_PROFILE,
    &lscpu::FORMAT,
    &folded::FORMAT,
    // After all other JSON, because it has to try any: `traceEvents` may come after megabytes of other data.
    &chrome::FORMAT,
    // Last, after the serving captures that some tables belong to.
    &csv_table::FORMAT,
];

/// A database goes to the first producer that recognises its tables, and producers read in this order.
static PRODUCERS: &[&Producer] = &[
    // Before the database that the parser makes of them, as they are more exact.
    &serving::RAW,
    &akita::DATABASE,
    &serving::PARSED,
    &ascend::DATABASE,
    &nsight::DATABASE,
];

static SQLITE: Format = Format {
    name: "sqlite",
    may_hide_commands: false,
    recognises: sqlite::recognises,
    reader: Reader::AllFiles(|inputs, decoder| Box::pin(sqlite::read(inputs, decoder, PRODUCERS))),
};

/// See [`Format::may_hide_commands`]. `name` is that of a format or a producer.
pub fn may_hide_commands(name: &str) -> bool {
    FORMATS.iter().any(|format| format.name == name && format.may_hide_commands)
        || PRODUCERS.iter().any(|producer| producer.name == name && producer.may_hide_commands)
}

/// Completes a run of a producer that writes several formats, such as Chrome JSON and SQLite. It is given the path of
/// the run's file and those of all the files that came with it, and returns whether the run is its producer's.
type Refiner = fn(&mut Run, &str, &[String]) -> bool;

/// A run goes to each in turn, until one knows it.
pub static REFINERS: &[Refiner] = &[serving::refine, ascend::refine];
