//! Binaries, symbol lists and source files belong to whichever runs they match, now or later.

use std::collections::BTreeSet;

use tracedrop_base::{Role, RunId, SourceId};
use tracedrop_import::why_unrecognised;
use tracedrop_model::{Attachment, Pace, ProblemKind, Run, Source};
use tracedrop_symbols::{SourceFiles, binaries_for, resolve};
use tracedrop_trace::{OpenRun, Trace};

const WAITING: &str = "no open recording has code from it. It will be used when one is opened";

const OTHER_BUILD: ProblemKind = ProblemKind { name: "other_build", message: "It was not used for" };
const UNVERIFIED: ProblemKind = ProblemKind {
    name: "unverified_binary",
    message: "The recording has no build id for it, so its names and lines are right only if it is the very build that ran.",
};
const NOT_UNWOUND: ProblemKind = ProblemKind {
    name: "not_unwound_again",
    message: "The file has changed or gone since it was opened, so its stacks were not unwound with the new binaries. Open it again.",
};

/// Whether stacks can be unwound with it.
pub fn is_binary(source: &Source) -> bool {
    matches!(source.attachment, Some(Attachment::Binary { .. } | Attachment::UnwindTables { .. }))
}

/// Whether it may change the names of a run's functions.
pub fn gives_names(source: &Source) -> bool {
    !matches!(
        source.attachment,
        None | Some(Attachment::Text(_) | Attachment::Setting { .. } | Attachment::StackCopies(_))
    )
}

/// Applies the attachments to the runs, after the sources `changed` were added or read again.
pub async fn apply(trace: &mut Trace, changed: &BTreeSet<SourceId>, pace: &Pace) {
    if trace.sources.iter().all(|source| source.attachment.is_none()) {
        return;
    }
    // A recording that came with its binaries was unwound with them already.
    for recording in unwound_with(trace, changed).into_iter().filter(|recording| !changed.contains(recording)) {
        unwind_again(trace, recording, pace).await;
    }
    let new = || changed.iter().map(|id| &trace.sources[id.0 as usize]);
    let has_new_names = new().any(gives_names);
    let affected = trace.runs().iter().filter(|run| has_new_names || new().any(|source| source.is_of(run.id)));
    let affected = affected.map(|run| run.id).collect();
    name_functions(trace, affected, pace).await;
}

/// Gives `runs` the names and lines that the open files have for them.
pub async fn name_functions(trace: &mut Trace, runs: Vec<RunId>, pace: &Pace) {
    for id in runs {
        resolve_run(trace, id, pace).await;
        // Stacks are unwound before a binary can be judged, and another build's tables lead to wrong callers.
        let refused = trace.run(id).map(|run| refused_binaries(run, &trace.sources)).unwrap_or_default();
        for recording in unwound_with(trace, &refused) {
            if trace.sources[recording.0 as usize].run == Some(id) {
                unwind_without(trace, recording, &refused, pace).await;
                resolve_run(trace, id, pace).await;
            }
        }
    }
    describe_roles(trace);
}

async fn resolve_run(trace: &mut Trace, id: RunId, pace: &Pace) {
    let Some(open) = trace.run(id).filter(|run| !run.stacks.modules.is_empty()) else { return };
    let resolved = resolve(open, &trace.sources, pace).await;
    if resolved != *open.stacks.resolved {
        let mut named = Run::clone(open);
        named.stacks.resolved = resolved.into();
        trace.replace_run(id, named);
    }
}

/// The binaries that have the name of one of `run`'s modules, and have proved to be other builds.
fn refused_binaries(run: &OpenRun, sources: &[Source]) -> BTreeSet<SourceId> {
    let modules = run.stacks.modules.iter().zip(&run.stacks.frames().bindings);
    let refused = modules.filter(|(_, binding)| binding.refusal.is_some());
    refused.flat_map(|(module, _)| binaries_for(module, sources)).collect()
}

/// The recordings that hold copies of stacks, and have code from one of `binaries`.
pub fn unwound_with(trace: &Trace, binaries: &BTreeSet<SourceId>) -> Vec<SourceId> {
    let uses_one = |run: &OpenRun| {
        let mut own = run.stacks.modules.iter().flat_map(|module| binaries_for(module, &trace.sources));
        own.any(|binary| binaries.contains(&binary))
    };
    let copies = trace.sources().filter(|(_, source)| matches!(source.attachment, Some(Attachment::StackCopies(_))));
    copies
        .filter(|(_, source)| source.run.and_then(|run| trace.run(run)).is_some_and(uses_one))
        .map(|(id, _)| id)
        .collect()
}

/// Copies of stacks are too large to keep, so their recording is read again when one of its binaries comes or goes.
pub async fn unwind_again(trace: &mut Trace, recording: SourceId, pace: &Pace) {
    unwind_without(trace, recording, &BTreeSet::new(), pace).await;
}

async fn unwind_without(trace: &mut Trace, recording: SourceId, refused: &BTreeSet<SourceId>, pace: &Pace) {
    let source = &trace.sources[recording.0 as usize];
    let Some(Attachment::StackCopies(content)) = &source.attachment else { return };
    let Some(open) = source.run.and_then(|run| trace.run(run)) else { return };
    pace.set_activity(format!("Unwinding the stacks of {}", open.name));
    let usable = trace.sources().filter(|(id, source)| is_binary(source) && !refused.contains(id));
    let binaries: Vec<_> = usable.map(|(_, source)| source.clone()).collect();
    let again = tracedrop_import::unwind_again(content, &binaries, pace).await;
    match again.filter(|again| again.encoding == open.encoding && again.starts_with(open)) {
        Some(again) => trace.replace_run(open.id, Run { name: open.run.name.clone(), key: open.key.clone(), ..again }),
        None => trace.sources[recording.0 as usize].problems.add(NOT_UNWOUND, None),
    }
}

/// Says of each attachment which run uses it, or why none does.
fn describe_roles(trace: &mut Trace) {
    let mut users: Vec<Option<RunId>> = vec![None; trace.sources.len()];
    let mut refusals: Vec<Option<(String, String)>> = vec![None; trace.sources.len()];
    let mut unverified = BTreeSet::new();
    let mut used = |SourceId(source), run| users[source as usize] = users[source as usize].or(Some(run));
    let source_files = SourceFiles::of(trace);
    for run in trace.runs() {
        let frames = run.stacks.frames();
        for (module, binding) in run.stacks.modules.iter().zip(&frames.bindings) {
            if let Some((SourceId(source), reason)) = &binding.refusal {
                refusals[*source as usize] = Some((run.name.clone(), reason.clone()));
            } else if let Some(symbols) = binding.symbols {
                unverified.extend(binding.is_unverified.then_some(symbols));
                binaries_for(module, &trace.sources)
                    .into_iter()
                    .chain([symbols])
                    .for_each(|source| used(source, run.id));
            }
        }
        frames.files().filter_map(|path| source_files.get(path)).for_each(|source| used(source, run.id));
    }
    for (((source, id), user), refusal) in trace.sources.iter_mut().zip((0..).map(SourceId)).zip(users).zip(refusals) {
        let unused = match source.attachment {
            Some(Attachment::Binary { .. } | Attachment::KernelSymbols(_) | Attachment::JitSymbols(_)) => WAITING,
            Some(Attachment::Text(_)) => why_unrecognised(&source.name),
            _ => continue,
        };
        source.run = user;
        source.problems.remove(OTHER_BUILD);
        source.problems.remove(UNVERIFIED);
        if unverified.contains(&id) {
            source.problems.add(UNVERIFIED, None);
        }
        source.role = match refusal {
            _ if user.is_some() => Role::Companion,
            Some((run, reason)) => {
                source.problems.add_many(OTHER_BUILD, 1, None, || format!("{run}: {reason}."));
                Role::Skipped(reason)
            }
            None => Role::Skipped(unused.into()),
        };
    }
}
