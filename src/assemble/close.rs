//! Closes one run or one file. The other runs keep their ids and their places on the time axis.

use std::collections::BTreeSet;

use tracedrop_base::{Role, RunId, SourceId};
use tracedrop_import::is_log_of;
use tracedrop_model::{Attachment, Pace, Source};
use tracedrop_trace::Trace;

use crate::assembler::Assembler;
use crate::{symbols, titles};

/// Closes a run and the files that hold it. Its binaries and source files stay, for other runs now or later.
pub async fn close_run(trace: &mut Trace, run: RunId, pace: &Pace) {
    let key = trace.run(run).and_then(|open| open.key.known());
    // The names that a saved page kept are of this run alone.
    let bindings = trace.run(run).into_iter().flat_map(|open| &open.stacks.frames().bindings);
    for file in bindings.filter_map(|binding| binding.symbols).collect::<BTreeSet<_>>() {
        let source = &mut trace.sources[file.0 as usize];
        if matches!(source.attachment, Some(Attachment::SavedFrames(_))) {
            forget(source);
        }
    }
    for source in trace.sources.iter_mut().filter(|source| source.is_recording() && source.is_of(run)) {
        let mut others: Vec<_> = source.runs().filter(|&other| other != run).collect();
        if others.is_empty() {
            forget(source);
        } else {
            (source.run, source.further_runs) = (Some(others.remove(0)), others);
            source.closed_runs.extend(key);
        }
    }
    trace.remove_run(run);
    titles::tell_apart(trace);
    symbols::name_functions(trace, Vec::new(), pace).await;
}

/// Closes a file. What is left is what the other files would have given by themselves.
pub async fn close_file(trace: &mut Trace, file: SourceId, pace: &Pace) {
    let unwound = symbols::unwound_with(trace, &BTreeSet::from([file]));
    let Some(closed) = trace.sources.get_mut(file.0 as usize).map(forget) else { return };
    if let Some(Attachment::Setting { key, value }) = &closed.attachment {
        trace.settings.retain(|known, current| (known.as_str(), &*current) != (key, value));
    }
    if shapes_its_run(trace, &closed) {
        rebuild(trace, closed.runs().collect(), pace).await;
    }
    for recording in unwound {
        symbols::unwind_again(trace, recording, pace).await;
    }
    let renamed = trace.runs().iter().filter(|_| symbols::gives_names(&closed)).map(|run| run.id).collect();
    symbols::name_functions(trace, renamed, pace).await;
}

/// Returns what `source` was.
fn forget(source: &mut Source) -> Source {
    let nothing = Source::new(String::new(), Role::Skipped("it was closed".into()));
    std::mem::replace(source, Source { is_closed: true, ..nothing })
}

/// Whether the run would be another without `source`, as it would not be without a spare encoding or a capture's table.
fn shapes_its_run(trace: &Trace, source: &Source) -> bool {
    let Some(run) = source.run.and_then(|run| trace.run(run)).filter(|_| source.is_recording()) else { return false };
    match source.role {
        Role::OtherEncoding => trace.meshes.contains_key(&run.id),
        Role::Tables => run.tracks.is_empty() || trace.sources.iter().any(|log| is_log_of(&log.name, &source.name)),
        _ => true,
    }
}

async fn rebuild(trace: &mut Trace, runs: Vec<RunId>, pace: &Pace) {
    let is_companion = |source: &Source| {
        source.role == Role::Companion && source.is_recording() && source.runs().any(|run| runs.contains(&run))
    };
    let companions: Vec<_> = trace.sources().filter(|(_, source)| is_companion(source)).map(|(id, _)| id).collect();
    let known: BTreeSet<_> = trace.runs().iter().map(|run| run.id).collect();
    let mut assembler = Assembler::new(trace, pace);
    assembler.read_again(runs, Vec::new()).await;
    assembler.finish().await;
    // A log or a stream is of no use without its main file, and goes with it.
    for id in companions {
        let companion = &mut trace.sources[id.0 as usize];
        if companion.run.is_none() {
            forget(companion);
        }
    }
    // The files that are left may have fallen apart into several runs, and the new ones have no place yet.
    if trace.runs().iter().any(|run| run.range.is_some() && !known.contains(&run.id)) {
        trace.line_up();
    }
}
