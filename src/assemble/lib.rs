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

use rustc_hash::FxHashMap;
use tracedrop_import::{Batch, SavedState, is_lone_log, is_source_code};
use tracedrop_model::{Attachment, Bytes, Pace, Source};
use tracedrop_trace::Trace;

use self::assembler::Assembler;
pub use self::baseline::{lend_symbols, set_baseline};
pub use self::close::{close_file, close_run};

/// Adds `files`, as (path, content), to `trace`. Every file ends up among its sources, whether or not it was usable.
pub async fn open(trace: &mut Trace, files: Vec<(String, Bytes)>, pace: &Pace) {
    let SavedState { views, later, baseline: baseline_batches } = add_all(trace, without_namesakes(files), pace).await;
    add_all(trace, later, pace).await;
    if !views.is_empty() {
        trace.saved_views = views.into();
    }
    if !baseline_batches.is_empty() {
        let mut baseline = Trace::default();
        baseline.settings = trace.settings.clone();
        add_all(&mut baseline, baseline_batches, pace).await;
        trace.baseline = Some(baseline.into());
    }
}

/// Whether `source` is of no use yet, but may be when another file is opened.
pub fn is_waiting(source: &Source) -> bool {
    source.run.is_none()
        && match source.attachment {
            Some(Attachment::Binary { .. } | Attachment::KernelSymbols(_) | Attachment::JitSymbols(_)) => true,
            Some(Attachment::Text(_)) => is_source_code(&source.name),
            _ => is_lone_log(source),
        }
}

/// Readers find the files that belong together by their paths, so a file whose path is taken waits for a later batch.
fn without_namesakes(files: Vec<(String, Bytes)>) -> Vec<Batch> {
    let (mut batches, mut counts) = (vec![Batch::default()], FxHashMap::<String, usize>::default());
    for (path, bytes) in files {
        let count = counts.entry(path.clone()).or_default();
        batches.resize_with(batches.len().max(*count + 1), Batch::default);
        batches[*count].files.push((path, bytes.into()));
        *count += 1;
    }
    batches
}

/// Returns what else the saved pages among the files hold.
async fn add_all(trace: &mut Trace, batches: Vec<Batch>, pace: &Pace) -> SavedState {
    let mut saved = SavedState::default();
    for batch in batches {
        let first_new = trace.sources.len();
        let mut assembler = Assembler::new(trace, pace);
        saved.add(assembler.read(batch).await);
        logs::pair_late_logs(&mut assembler, first_new).await;
        assembler.finish().await;
        tracedrop_import::name_folders(&mut trace.sources[first_new..]);
        trace.line_up();
    }
    saved
}
