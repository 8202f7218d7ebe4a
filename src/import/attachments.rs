//! Binaries, symbol lists and source files. They belong to whichever runs they match, now or later.

use tracedrop_base::{Role, RunId, SourceId};
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{Attachment, Bytes, ProblemKind, Problems, Source, TextFile, Trace};
use tracedrop_symbols::{
    SourceFiles, binaries_for, build_id_of, is_kallsyms, is_perf_map, is_saved_frames, is_unwind_tables, resolve,
};

use crate::error::{Error, Result};
use crate::input::Input;
use crate::loader::Loader;
use crate::perf;
use crate::registry::{Format, Reader};

pub const ELF: Format = Format {
    name: "elf",
    recognises: |head| head.starts_with(b"\x7fELF"),
    reader: Reader::AllFiles(|inputs, loader| {
        Box::pin(keep_binaries(inputs, loader, |content, build_id| Attachment::Binary { content, build_id }))
    }),
};

pub const UNWIND_TABLES: Format = Format {
    name: "unwind-tables",
    recognises: is_unwind_tables,
    reader: Reader::AllFiles(|inputs, loader| {
        Box::pin(keep_binaries(inputs, loader, |content, build_id| Attachment::UnwindTables { content, build_id }))
    }),
};

pub const SAVED_FRAMES: Format = Format {
    name: "saved-frames",
    recognises: is_saved_frames,
    reader: Reader::AllFiles(|inputs, loader| Box::pin(keep_texts(inputs, loader, Attachment::SavedFrames))),
};

pub const KALLSYMS: Format = Format {
    name: "kallsyms",
    recognises: is_kallsyms,
    reader: Reader::AllFiles(|inputs, loader| Box::pin(keep_texts(inputs, loader, Attachment::KernelSymbols))),
};

pub const PERF_MAP: Format = Format {
    name: "perf-map",
    recognises: is_perf_map,
    reader: Reader::AllFiles(|inputs, loader| Box::pin(keep_texts(inputs, loader, Attachment::JitSymbols))),
};

const WAITING: &str = "no open recording has code from it. It will be used when one is opened";

const OTHER_BUILD: ProblemKind = ProblemKind { name: "other_build", message: "It was not used for" };
const NOT_UNWOUND: ProblemKind = ProblemKind {
    name: "not_unwound_again",
    message: "The file has changed or gone since it was opened, so its stacks were not unwound with the new binaries. Open it again.",
};

async fn keep_binaries(inputs: Vec<Input>, loader: &mut Loader<'_>, attach: fn(Bytes, Vec<u8>) -> Attachment) {
    for input in inputs {
        loader.job.pace.set_activity(format!("Reading {}", input.file_name()));
        loader.job.breathe().await;
        let mut problems = Problems::default();
        let binary: Result<_> = input.seekable(&loader.job, &mut problems).await.and_then(|content| {
            build_id_of(&content).map(|build_id| attach(content, build_id)).map_err(Error::NoTrace)
        });
        loader.trace.sources.push(match binary {
            Ok(binary) => Source { attachment: Some(binary), problems, ..input.source(Role::Companion) },
            Err(error) => input.source(error.into()),
        });
    }
}

async fn keep_texts(inputs: Vec<Input>, loader: &mut Loader<'_>, attach: fn(TextFile) -> Attachment) {
    let kept = |input: &Input| Source { attachment: Some(attach(input.opener())), ..input.source(Role::Companion) };
    loader.trace.sources.extend(inputs.iter().map(kept));
}

/// A file in no known format may be the source code of a profile's functions.
pub fn unrecognised(input: &Input) -> Source {
    let cause = why_unrecognised(&input.path);
    Source { attachment: Some(Attachment::Text(input.opener())), ..input.source(Role::Skipped(cause.into())) }
}

/// Applies the attachments to the runs, after an import that added the sources from `first_new` on.
pub async fn apply(loader: &mut Loader<'_>, first_new: usize) {
    if loader.trace.sources.iter().all(|source| source.attachment.is_none()) {
        return;
    }
    unwind_again(loader, first_new).await;
    let Loader { trace, job, .. } = loader;
    let new = &trace.sources[first_new..];
    let has_new_symbols = new.iter().any(|source| !matches!(source.attachment, None | Some(Attachment::Text(_))));
    let affected = trace.runs().iter().filter(|run| !run.stacks.modules.is_empty());
    let affected = affected.filter(|run| has_new_symbols || new.iter().any(|source| source.run == Some(run.id)));
    for id in affected.map(|run| run.id).collect::<Vec<_>>() {
        let Some(run) = trace.run(id) else { continue };
        let resolved = resolve(run, &trace.sources, job.pace).await;
        if resolved != run.stacks.resolved {
            trace.change_run(id, |run| run.stacks.resolved = resolved);
        }
    }
    describe_roles(trace);
}

/// Copies of stacks are too large to keep, so an earlier recording is read again when one of its binaries arrives.
async fn unwind_again(loader: &mut Loader<'_>, first_new: usize) {
    for index in 0..first_new {
        let sources = &loader.trace.sources;
        let Source { attachment: Some(Attachment::StackCopies(content)), run: Some(id), role: Role::Events, .. } =
            &sources[index]
        else {
            continue;
        };
        let Some(open) = loader.trace.run(*id) else { continue };
        let mut binaries = open.stacks.modules.iter().flat_map(|module| binaries_for(module, sources));
        if !binaries.any(|binary| binary.0 as usize >= first_new) {
            continue;
        }
        loader.job.restart(content.size());
        loader.job.pace.set_activity(format!("Unwinding the stacks of {}", open.name));
        let mut builder = RunBuilder::default();
        builder.run.name = open.name.clone();
        let outcome = perf::data::read(content, &mut builder, sources, &loader.job).await;
        let (again, _) = builder.finish(loader.job.pace).await;
        let is_same = again.encoding == open.encoding
            && (again.threads.len(), again.tracks.len()) == (open.threads.len(), open.tracks.len());
        if outcome.is_ok() && is_same {
            loader.trace.change_run(*id, |run| *run = again);
        } else {
            loader.trace.sources[index].problems.add(NOT_UNWOUND, None);
        }
    }
}

/// Says of each attachment which run uses it, or why none does.
fn describe_roles(trace: &mut Trace) {
    let mut users: Vec<Option<RunId>> = vec![None; trace.sources.len()];
    let mut refusals: Vec<Option<(String, String)>> = vec![None; trace.sources.len()];
    let mut used = |SourceId(source), run| users[source as usize] = users[source as usize].or(Some(run));
    let source_files = SourceFiles::of(trace);
    for run in trace.runs() {
        let frames = run.stacks.frames();
        for (module, binding) in run.stacks.modules.iter().zip(&frames.bindings) {
            if let Some((SourceId(source), reason)) = &binding.refusal {
                refusals[*source as usize] = Some((run.name.clone(), reason.clone()));
            } else if let Some(symbols) = binding.symbols {
                binaries_for(module, &trace.sources)
                    .into_iter()
                    .chain([symbols])
                    .for_each(|source| used(source, run.id));
            }
        }
        frames.files().filter_map(|path| source_files.get(path)).for_each(|source| used(source, run.id));
    }
    for ((source, user), refusal) in trace.sources.iter_mut().zip(users).zip(refusals) {
        let unused = match source.attachment {
            Some(Attachment::Binary { .. } | Attachment::KernelSymbols(_) | Attachment::JitSymbols(_)) => WAITING,
            Some(Attachment::Text(_)) => why_unrecognised(&source.name),
            _ => continue,
        };
        source.run = user;
        source.problems.remove(OTHER_BUILD);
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

fn why_unrecognised(path: &str) -> &'static str {
    match path.to_ascii_lowercase().ends_with(".csv") {
        true => "it has no rows of data, which need two or more columns and mostly hold a number",
        false => "it is in no format that Tracedrop reads",
    }
}
