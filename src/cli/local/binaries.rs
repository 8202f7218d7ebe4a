//! The binary of a module and its debug files.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use flate2::CrcWriter;
use tracedrop_model::{Attachment, Inode, Module, Source};
use tracedrop_symbols::{ElfLinks, is_same_build};

use super::{Found, perf_cache, place_of_build};

/// Where distributions install debug files.
const DEBUG_ROOT: &str = "/usr/lib/debug";

/// The files of `module` that are not among those `open` for it already, or `None` if there are none of either.
pub fn find<'a>(
    module: &Module,
    open: impl Iterator<Item = &'a Source>,
    recorded_by: SystemTime,
    vdso: impl FnOnce() -> Option<Found>,
) -> Option<Vec<Found>> {
    let links = |source: &Source| match &source.attachment {
        Some(Attachment::Binary { content, .. }) => ElfLinks::read(content),
        _ => None,
    };
    let mut search = Search { known: open.filter_map(links).collect(), found: Vec::new() };
    let path = Path::new(&module.path);
    if !search.known.iter().any(|known| known.has_code) {
        let is_recorded = |file: &Found, links: &ElfLinks| match &module.build_id[..] {
            [] => module.inode.is_some_and(|inode| is_unchanged(&file.path, inode, recorded_by)),
            build_id => is_same_build(build_id, &links.build_id),
        };
        let copies = ["elf", "vdso"].into_iter().filter_map(|name| in_cache(&module.build_id, name));
        let candidates = [path.to_owned()].into_iter().chain(copies).filter_map(|path| Found::at(&path));
        if !search.take_first(candidates, |file, links| links.has_code && is_recorded(file, links)) {
            search.take_first(vdso().into_iter(), |_, links| {
                module.build_id.is_empty() || is_same_build(&module.build_id, &links.build_id)
            });
        }
    }
    if !search.known.iter().any(|known| known.has_lines) {
        search.find_debug_file(module);
    }
    search.find_shared_file();
    (!search.known.is_empty()).then_some(search.found)
}

fn in_cache(build_id: &[u8], name: &str) -> Option<PathBuf> {
    Some(place_of_build(&perf_cache()?, build_id)?.join(name))
}

fn installed(build_id: &[u8]) -> Option<PathBuf> {
    Some(place_of_build(DEBUG_ROOT.as_ref(), build_id)?.with_extension("debug"))
}

struct Search {
    /// Of the files that were open and of those that were found.
    known: Vec<ElfLinks>,
    found: Vec<Found>,
}

impl Search {
    fn take_first(
        &mut self,
        candidates: impl Iterator<Item = Found>,
        fits: impl Fn(&Found, &ElfLinks) -> bool,
    ) -> bool {
        let mut elves = candidates.filter_map(|file| Some((ElfLinks::read(&file.content)?, file)));
        let Some((links, file)) = elves.find(|(links, file)| fits(file, links)) else { return false };
        self.known.push(links);
        self.found.push(file);
        true
    }

    /// The places are those of "Debugging Information in Separate Files" in GDB's manual, and perf's own.
    fn find_debug_file(&mut self, module: &Module) {
        let binary = self.known.iter().find(|known| known.has_code);
        let build_id = binary.map_or(&module.build_id, |binary| &binary.build_id).clone();
        let link = binary.and_then(|binary| binary.debug_file.clone());
        let folder = Path::new(&module.path).parent().unwrap_or(Path::new(""));
        let mirror = Path::new(DEBUG_ROOT).join(folder.strip_prefix("/").unwrap_or(folder));
        let mut paths = Vec::from_iter(installed(&build_id).into_iter().chain(in_cache(&build_id, "debug")));
        if let Some((name, _)) = &link {
            paths.extend([folder.join(name), folder.join(".debug").join(name), mirror.join(name)]);
        }
        paths.extend([mirror.join(format!("{}.debug", module.name())), mirror.join(module.name())]);
        // A link may have the binary's own name, for a file in one of the other folders.
        let others = paths.iter().filter(|path| **path != Path::new(&module.path));
        self.take_first(others.filter_map(|path| Found::at(path)), |file, links| match &build_id[..] {
            [] => link.as_ref().is_some_and(|(_, crc)| crc_of(file).is_ok_and(|own| own == *crc)),
            build_id => is_same_build(build_id, &links.build_id),
        });
    }

    fn find_shared_file(&mut self) {
        let Some((path, build_id)) = self.known.iter().find_map(|known| known.shared_file.clone()) else { return };
        // A relative path starts from the debug file's own folder, and that file is often reached through a link.
        let debug_file = self.found.last().and_then(|file| file.path.canonicalize().ok()).unwrap_or_default();
        let paths = installed(&build_id).into_iter().chain([debug_file.with_file_name(path)]);
        self.take_first(paths.filter_map(|path| Found::at(&path)), |_, links| {
            is_same_build(&build_id, &links.build_id)
        });
    }
}

fn crc_of(file: &Found) -> io::Result<u32> {
    let mut sum = CrcWriter::new(io::sink());
    io::copy(&mut file.content.reader(), &mut sum)?;
    Ok(sum.crc().sum())
}

/// Whether `path` is still the very file that the recorded process had mapped. This stands in for a build id, which perf
/// leaves out for a module that is only a caller, and for all modules when it compresses, writes to a pipe or is killed.
#[cfg(target_os = "linux")]
fn is_unchanged(path: &Path, recorded: Inode, recorded_by: SystemTime) -> bool {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;

    let Ok(file) = std::fs::File::open(path) else { return false };
    // A file system gives the number of a deleted file to the next one, but with another generation. Not all tell it.
    let mut generation: libc::c_long = 0;
    // SAFETY: the descriptor is open, and this request writes at most one `long` to the address that it is given.
    let has_generation = unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_GETVERSION, &mut generation) } == 0;
    let is_reused = has_generation && recorded.generation != 0 && recorded.generation as u32 != generation as u32;
    let is_same =
        |now: std::fs::Metadata| now.ino() == recorded.number && now.modified().is_ok_and(|at| at <= recorded_by);
    !is_reused && file.metadata().is_ok_and(is_same)
}

#[cfg(not(target_os = "linux"))]
fn is_unchanged(_: &Path, _: Inode, _: SystemTime) -> bool {
    false
}
