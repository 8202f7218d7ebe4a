//! Finds the symbols and sources of a recording on this machine, in the places where perf looks (`dso__read_binary_type_filename`
//! in its util/dso.c). It never uses the network.
//!
//! A recording can name any path, and a program may have been rebuilt since. So a file is taken only when it is of the
//! kind that is looked for and is shown to be the recorded build.

mod binaries;
mod kernel;
mod sources;

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tracedrop_base::Role;
use tracedrop_engine::native::files_at;
use tracedrop_model::{Attachment, Bytes, Module, ModuleKind};
use tracedrop_symbols::{binaries_for, is_perf_map};
use tracedrop_trace::{OpenRun, Trace};

use self::kernel::RunningKernel;
pub use self::sources::find_sources;
use crate::files::Files;
use crate::terminal::warn;

/// A file of this machine that a recording has led to.
#[derive(Clone)]
struct Found {
    path: PathBuf,
    content: Bytes,
}

impl Found {
    /// Only a plain file is opened, as reading a device or a named pipe may never end.
    fn at(path: &Path) -> Option<Self> {
        let real = path.is_absolute().then(|| path.canonicalize().ok())??;
        let is_plain = real.is_file() && !real.starts_with("/proc") && !real.starts_with("/sys");
        let (_, content) = is_plain.then(|| files_at(&real).ok()?.pop())??;
        Some(Self { path: path.to_owned(), content })
    }

    fn add_to(self, files: &mut Files) {
        // Names go into reports and saved pages, which need not tell whose cache a file came from.
        let in_cache =
            perf_cache().and_then(|cache| Some(Path::new("~/.debug").join(self.path.strip_prefix(cache).ok()?)));
        let name = in_cache.as_ref().unwrap_or(&self.path).to_string_lossy().into_owned();
        if !files.holds(&name) {
            files.add(name, self.path, self.content);
        }
    }
}

/// Where `perf record` keeps a copy of each binary that it has sampled.
fn perf_cache() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".debug"))
}

/// `ROOT/.build-id/ab/cdef…`, the place of a build in perf's cache and among a distribution's debug files.
fn place_of_build(root: &Path, build_id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = build_id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(root.join(format!(".build-id/{first:02x}/{rest}")))
}

/// The files that would add to what `trace` knows of its code. `given` are those that it was opened from.
pub fn find_symbols(trace: &Trace, given: &Files) -> Files {
    // On Windows a path can name another machine, and perf does not run there.
    if cfg!(windows) {
        return Files::default();
    }
    let mut found = Vec::new();
    let mut unverified = Vec::new();
    let kernel = RunningKernel::default();
    for run in trace.runs() {
        let sources = || trace.sources.iter().filter(|source| source.run == Some(run.id));
        let recordings = sources().filter(|source| source.role == Role::Events);
        let written_at = recordings.filter_map(|source| given.written_at(&source.name)).min();
        let recorded_by = written_at.unwrap_or_else(SystemTime::now);
        // Until its stacks are unwound, a recording does not show which of its modules they pass through.
        let is_unwound_here = sources().any(|source| matches!(source.attachment, Some(Attachment::StackCopies(_))));
        let (mut wants_kernel, mut wants_modules) = (false, false);
        for (index, (module, is_sampled)) in run.stacks.modules.iter().zip(sampled_modules(run)).enumerate() {
            let has_names = run.stacks.frames().bindings.get(index).is_some_and(|binding| binding.symbols.is_some());
            match module.kind {
                ModuleKind::Kernel => wants_kernel |= is_sampled && !has_names,
                ModuleKind::KernelModule => wants_modules |= is_sampled && !has_names,
                ModuleKind::Jit if is_sampled && !has_names => found.extend(jit_map(module, run)),
                ModuleKind::User if is_sampled || is_unwound_here => {
                    let open = binaries_for(module, &trace.sources).into_iter().map(|id| &trace.sources[id.0 as usize]);
                    let vdso = || kernel.vdso(module, run);
                    match binaries::find(module, open, recorded_by, vdso) {
                        Some(files) => found.extend(files),
                        None => unverified.extend(is_sampled.then_some(module)),
                    }
                }
                _ => {}
            }
        }
        found.extend((wants_kernel || wants_modules).then(|| kernel.symbols(run, wants_modules)).flatten());
    }
    warn_of_other_builds(&unverified);
    // A module with no build id takes any binary that has its name, and so must not be offered another module's.
    let would_mislead = |file: &Found| {
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        unverified.iter().any(|module| module.build_id.is_empty() && module.name() == name.trim_end_matches(".debug"))
    };
    let mut files = Files::default();
    found.into_iter().filter(|file| !would_mislead(file)).for_each(|file| file.add_to(&mut files));
    files
}

/// For each module, whether some stack has an address in it.
fn sampled_modules(run: &OpenRun) -> Vec<bool> {
    let mut is_sampled = vec![false; run.stacks.modules.len()];
    let modules = run.stacks.locations.iter().filter_map(|location| location.address.and(location.module));
    modules.for_each(|module| is_sampled[module.index()] = true);
    is_sampled
}

/// perf would name the functions of these from the file at their path, so users will wonder why we do not.
fn warn_of_other_builds(modules: &[&Module]) {
    let with_a_file =
        modules.iter().filter(|module| module.code_offset.is_some() && Found::at(module.path.as_ref()).is_some());
    let paths: std::collections::BTreeSet<_> = with_a_file.map(|module| &module.path).collect();
    for path in paths {
        warn(&format!("{path} on this machine is not the recorded file. Name the recorded build with --symbols."));
    }
}

fn is_this_host(name: &str) -> bool {
    fs::read_to_string("/proc/sys/kernel/hostname").is_ok_and(|own| own.trim_end() == name)
}

/// The map in which a JIT compiler named its code. It has no build id, so it is taken only on the recorded host.
fn jit_map(module: &Module, run: &OpenRun) -> Option<Found> {
    module.path.strip_prefix("/tmp/perf-")?.strip_suffix(".map")?.parse::<u32>().ok()?;
    // Anybody can write to /tmp. Like perf, we trust only our own files and root's there, and we follow no link.
    let is_trusted = fs::symlink_metadata(&module.path).is_ok_and(|file| file.is_file() && is_ours_or_roots(&file));
    let map =
        Found::at(module.path.as_ref()).filter(|_| is_trusted && run.host.as_deref().is_some_and(is_this_host))?;
    let mut head = [0; 8 << 10];
    let length = map.content.read_at(0, &mut head).ok()?;
    is_perf_map(&head[..length]).then_some(map)
}

#[cfg(unix)]
fn is_ours_or_roots(file: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.uid() == 0 || fs::metadata("/proc/self").is_ok_and(|own| own.uid() == file.uid())
}

#[cfg(not(unix))]
fn is_ours_or_roots(_: &Metadata) -> bool {
    false
}
