//! Opens and closes files. `tracedrop_import` decodes them, knowing nothing of what is open. This crate decides which
//! recordings are the same, merges their encodings, gives them symbols, ids and titles, and takes them out again.

mod assembler;
mod baseline;
mod close;
mod logs;
mod mesh;
mod sameness;
mod serving;
mod symbols;
mod titles;

use tracedrop_model::{Bytes, Content, Pace};
use tracedrop_trace::Trace;

use self::assembler::Assembler;
pub use self::baseline::{lend_symbols, set_baseline};
pub use self::close::{close_file, close_run};

/// Adds `files`, as (path, content), to `trace`. Every file ends up among its sources, whether or not it was usable.
pub async fn open(trace: &mut Trace, files: Vec<(String, Bytes)>, pace: &Pace) {
    let saved_baseline = add(trace, files.into_iter().map(|(path, bytes)| (path, bytes.into())).collect(), pace).await;
    if !saved_baseline.is_empty() {
        let mut baseline = Trace::default();
        baseline.settings = trace.settings.clone();
        add(&mut baseline, saved_baseline, pace).await;
        trace.baseline = Some(baseline.into());
    }
}

/// Returns the files of a baseline that came in a saved page.
async fn add(trace: &mut Trace, files: Vec<(String, Content)>, pace: &Pace) -> Vec<(String, Content)> {
    let first_new = trace.sources.len();
    let mut assembler = Assembler::new(trace, pace);
    let saved = assembler.read(files).await;
    logs::pair_late_logs(&mut assembler, first_new).await;
    assembler.finish().await;
    tracedrop_import::name_folders(&mut trace.sources[first_new..]);
    trace.line_up();
    let Some(saved) = saved else { return Vec::new() };
    trace.saved_view = Some(saved.view.into());
    saved.baseline
}
